"""An output that is built in a hidden folder and can be carried on after a crash.

The folder holds a lock, the rows so far, and a state file that says how many of their bytes are
safely on disk. The output's own name is touched once, by a rename, when all rows are there.
"""

import json
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fastncd._base.atomic import PathLike, publish

_SAVE_EVERY = 1.0  # seconds
_STATE_FILE = "state.json"


class Checkpoint:
    """The rows written so far by the job with this `fingerprint`.

    `saved` is what the last run of the same job recorded beside them, or None on a fresh start.
    """

    def __init__(self, folder: Path, target: Path, fingerprint: str) -> None:
        self._rows, self._state = folder / "rows", folder / _STATE_FILE
        self._target, self._fingerprint = target, fingerprint
        self._size = self._crc = 0
        self._saved_at = time.monotonic()
        self.saved: dict[str, Any] | None = None
        self.finished = False
        with suppress(OSError, ValueError, LookupError, TypeError):
            state = json.loads(self._state.read_bytes())
            if state["fingerprint"] == fingerprint and self._holds(state["size"], state["crc"]):
                self._size, self._crc, self.saved = state["size"], state["crc"], state["progress"]
        if self.saved is None:
            self._state.unlink(missing_ok=True)
        with self._rows.open("ab") as file:
            file.truncate(self._size)

    def _holds(self, size: int, crc: int) -> bool:
        found = 0
        with self._rows.open("rb") as file:
            while size > 0 and (block := file.read(min(size, 1 << 20))):
                found, size = zlib.crc32(block, found), size - len(block)
        return size == 0 and found == crc

    def append(self, data: bytes, progress: dict[str, Any], last: bool = False) -> None:
        """Add rows; `progress` is what a later run needs to carry on after them, if it can."""
        due = progress and (last or time.monotonic() - self._saved_at >= _SAVE_EVERY)
        with self._rows.open("ab") as file:
            file.write(data)
            if due:
                file.flush()
                os.fsync(file.fileno())
        self._size, self._crc = self._size + len(data), zlib.crc32(data, self._crc)
        if due:
            state = {"fingerprint": self._fingerprint, "size": self._size, "crc": self._crc}
            draft = self._state.with_suffix(".new")
            draft.write_text(json.dumps(state | {"progress": progress}), encoding="ascii")
            publish(draft, self._state)
            self._saved_at = time.monotonic()

    def finish(self, convert: Callable[[Path], Path]) -> None:
        """Give the rows, or the file that `convert` makes of them, the output's name."""
        if self._rows.stat().st_size != self._size or not self._holds(self._size, self._crc):
            raise ValueError(f"something else changed {self._rows}: run the command again")
        publish(convert(self._rows), self._target)
        self.finished = True


@contextmanager
def checkpoint(path: PathLike, fingerprint: str) -> Iterator[Checkpoint]:
    """Hold the output `path` for one run. The folder stays only if there is work to resume."""
    target = Path(os.path.realpath(path))
    # A name may already be as long as the system allows.
    short = target.name if len(os.fsencode(target.name)) < 200 else _shortened(target.name)
    folder = target.with_name(f".{short}.partial")
    # On Windows, files inherit that mode's owner-only access, and keep it when they are moved out.
    folder.mkdir(mode=0o777 if sys.platform == "win32" else 0o700, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing {path}: wait for it, or stop it") from None
    current = None
    try:
        current = Checkpoint(folder, target, fingerprint)
        yield current
    finally:
        finished = current is not None and current.finished
        disposable = finished or not (folder / _STATE_FILE).exists()
        if disposable:
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        if disposable:
            # Windows cannot delete the lock while it is held.
            with suppress(OSError):
                folder.rmdir()


def _shortened(name: str) -> str:
    return f"{name[:40]}{zlib.crc32(os.fsencode(name)):08x}"
