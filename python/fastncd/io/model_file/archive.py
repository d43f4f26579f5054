"""The container of a saved model: an uncompressed ZIP file with a JSON manifest."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fastncd._base.atomic import PathLike
from fastncd._base.saved_state import FORMAT_VERSION
from fastncd._native import __version__

FORMAT = "fastncd-model"
MAX_MODEL_BYTES = 16 << 30
# Parsed JSON takes up to 30 times its size, so large values are stored outside the manifest.
MAX_JSON_BYTES = 32 << 20

_MANIFEST = "fastncd.json"
_MARK = "fastncd-model"
_TOO_LARGE = f"the limit for a model is {MAX_MODEL_BYTES >> 30} GiB"


class RefusedModel(ValueError):
    """A file is refused for a cause other than damage, which the message states in full."""


class ArchiveWriter:
    """An archive being written. `manifest` is stored when it closes."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._size = archive, 0
        self.manifest: dict[str, Any] = {"format": FORMAT, "version": FORMAT_VERSION}
        self.manifest["written_by"] = __version__

    def add(self, *pieces: bytes | memoryview, name: str | None = None) -> str:
        """Store the pieces as one member, and return its name."""
        # With no date, equal models are equal files.
        member = zipfile.ZipInfo(name or f"data/{len(self._archive.infolist())}")
        member.file_size = sum(map(len, pieces))
        self._size += member.file_size + 256
        if self._size > MAX_MODEL_BYTES:
            raise ValueError(f"this model is too large to save: {_TOO_LARGE}")
        with self._archive.open(member, "w") as file:
            for start in range(0, len(pieces), 1024):
                group = pieces[start : start + 1024]
                file.write(group[0] if len(group) == 1 else b"".join(group))
        return member.filename


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    """Write an archive to `path`."""
    with zipfile.ZipFile(path, "w") as file:
        archive = ArchiveWriter(file)
        archive.add(name=_MARK)
        yield archive
        manifest = json.dumps(archive.manifest).encode()
        if len(manifest) > MAX_JSON_BYTES:
            raise ValueError(f"a model's labels and options may take {MAX_JSON_BYTES >> 20} MiB")
        archive.add(manifest, name=_MANIFEST)


def open_stored(file: IO[bytes], size: int) -> zipfile.ZipFile:
    """Open a ZIP file of `size` bytes, if its contents can be no larger than that."""
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if any(
        m.compress_type != zipfile.ZIP_STORED or m.compress_size != m.file_size for m in members
    ):
        raise ValueError("it has compressed members")
    if sum(member.file_size for member in members) > size:
        raise ValueError("its members claim more bytes than it has")
    return archive


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read a member that holds JSON, unless it is larger than any that `save` writes."""
    if archive.getinfo(name).file_size > MAX_JSON_BYTES:
        raise ValueError(f"{name} is over {MAX_JSON_BYTES >> 20} MiB")
    return archive.read(name)


class ArchiveReader:
    """An archive being read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._taken: set[str] = set()
        self.manifest = json.loads(read_member(archive, _MANIFEST))
        #: The scikit-learn that saved the model. A file of version 1 says so in its members only.
        self.sklearn_version: object = self.manifest.get("scikit-learn")

    def take(self, name: str) -> bytes:
        """A member's bytes. Each is given once, so that a small file cannot fill memory."""
        if name in self._taken:
            raise ValueError(f"{name} is used twice")
        self._taken.add(name)
        return self._archive.read(name)

    def fingerprint(self) -> str:
        """A digest of the contents, from the checksums that reading them has verified."""
        members = [(m.filename, m.file_size, m.CRC) for m in self._archive.infolist()]
        return hashlib.sha256(ascii((members, self.manifest)).encode()).hexdigest()


def is_model(path: PathLike) -> bool:
    """Whether `path` is a file that starts as a saved model does, with an empty, named member."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(30 + len(_MARK))
    return start.startswith(b"PK\x03\x04") and start.endswith(_MARK.encode())


@contextmanager
def reading(path: PathLike) -> Iterator[ArchiveReader]:
    """Open the archive at `path`. Any error while it is open is reported as damage to the file."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_MODEL_BYTES:
            raise ValueError(f"{path} has {size / 2**30:,.1f} GiB, and {_TOO_LARGE}")
        try:
            if not is_model(path) and not _has_manifest(file):
                raise RefusedModel(f"{path} is not a fastncd model, or is damaged or truncated")
            with open_stored(file, size) as zipped:
                archive = ArchiveReader(zipped)
                _check_version(archive.manifest, path)
                archive.take(_MARK)
                yield archive
        except (RefusedModel, MemoryError, ModuleNotFoundError):
            raise
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            if str(error) == "File is not a zip file":
                cause = "its end is missing"
            raise ValueError(f"{path} is a damaged or truncated model: {cause!s:.300}") from error


def _has_manifest(file: IO[bytes]) -> bool:
    return zipfile.is_zipfile(file) and _MANIFEST in zipfile.ZipFile(file).namelist()


def _check_version(manifest: Any, path: PathLike) -> None:
    version = manifest["version"]
    if manifest["format"] != FORMAT or type(version) is not int or version < 1:
        raise ValueError("its manifest names another format")
    if version > FORMAT_VERSION:
        raise RefusedModel(
            f"{path} has format version {version}, from a newer fastncd; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade fastncd"
        )
