"""Writing a file so that its name only ever holds a whole result."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


def is_stream(path: PathLike) -> bool:
    """Whether `path` is ``-``, a pipe or a device: something that cannot be sought or renamed."""
    if os.fspath(path) == "-" or os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def check_output(path: PathLike, *inputs: PathLike | None, seekable: bool = False) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    if is_stream(path):
        if seekable:
            raise ValueError("this cannot be written to a pipe or a device: name a file")
        return
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise ValueError(f"the output {path} is a folder: name a file")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"cannot write {path}: permission denied")
    for source in inputs:
        if source is not None and _is_or_holds(source, target):
            raise ValueError(f"refusing to write {path} over or into the input {source}")


def _is_or_holds(source: PathLike, target: Path) -> bool:
    with suppress(OSError):
        # A shell can redirect standard input from the very file that is to be written.
        status = os.fstat(0) if os.fspath(source) == "-" else os.stat(source)
        places = [place for place in (target, *target.parents) if place.exists()]
        if not status.st_ino:
            # Some network and virtual drives on Windows give every file the inode 0.
            return Path(os.path.realpath(source)) in places
        return any(os.path.samestat(status, place.stat()) for place in places)
    return False


def publish(finished: Path, target: Path) -> None:
    """Give a finished file its final name, keeping the permissions of the file it replaces."""
    with finished.open("r+b") as file:
        os.fsync(file.fileno())
    # There may be no such file, and some file systems (CIFS, WSL's drives) refuse to set a mode.
    with suppress(OSError):
        shutil.copymode(target, finished)
    finished.replace(target)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    if is_stream(path) and os.fspath(path) != "-":
        yield Path(path)
        return
    check_output(path, seekable=True)
    target = Path(os.path.realpath(path))
    prefix = f".{target.name[:50]}."
    # A process that was killed could not delete its temporary file, but it left the lock free.
    for old in target.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 12}.lock"):
        with _locked(old.with_suffix(".tmp")) as held, suppress(OSError):
            if held:
                old.with_suffix(".tmp").unlink()
    temporary = target.with_name(f"{prefix}{secrets.token_hex(6)}.tmp")
    with _locked(temporary):
        try:
            temporary.touch(mode=target.stat().st_mode | 0o600 if target.exists() else 0o666)
            yield temporary
            publish(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


def write_whole(path: PathLike, data: bytes) -> None:
    """Replace `path` by a file that holds `data`."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


@contextmanager
def _locked(temporary: Path) -> Iterator[bool]:
    """Try to lock a file beside `temporary`, and yield whether that worked."""
    from filelock import FileLock

    lock = FileLock(temporary.with_suffix(".lock"))
    # The lock may be taken, or the file system may have no locks. Writing goes ahead regardless.
    with suppress(OSError, NotImplementedError):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()
        if not temporary.exists():
            with suppress(OSError):
                os.unlink(lock.lock_file)
