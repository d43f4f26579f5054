"""A folder of files that are not all text, as the input of a search or a tree."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastncd.io.tables import Batch, Record, digest_files, folder_files


class BinaryFolder:
    """Stands in for a `Reader`. Each file is one row, whose text is the file's raw bytes."""

    has_names = True
    kept_schema = ()

    def __init__(self, path: Path) -> None:
        self._path, self._files = path, folder_files(path)
        self.name, self.notes = str(path), list[str]()

    def __iter__(self) -> Iterator[Record]:
        for row, name in enumerate(self._files, 1):
            data: Any = (self._path / name).read_bytes()
            yield Record(row, data or "", "", (), name)

    def batches(self, skip: int = 0) -> Iterator[Batch]:
        """The files after the first `skip`, in batches of as many as fill about a megabyte."""
        waiting, size = [], 0
        for record in self:
            if record.row > skip:
                waiting.append(record)
                size += len(record.text)
            if waiting and (size > 1 << 20 or record.row == len(self._files)):
                rows, texts, labels, _, names = map(list, zip(*waiting, strict=True))
                yield Batch(range(rows[0], rows[-1] + 1), texts, labels, names)
                waiting, size = [], 0

    def fingerprint(self) -> str:
        """A string that is equal for two folders only if they hold the same files."""
        return ascii((digest_files(self._path / name for name in self._files), self._files))
