"""The one way in: any supported file as a stream of records."""

import os
import sys
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fastncd._base.atomic import PathLike, is_stream
from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables import structured
from fastncd.io.tables.delimited import open_text
from fastncd.io.tables.folder import folder_files, open_folder
from fastncd.io.tables.grid import ABSENT, Grid, Wanted, cell_text, fold
from fastncd.io.tables.source import Source, digest_files

Column = str | int

_FIRST_ROWS = 1000


class Record(NamedTuple):
    """One data row. `text` and `label` are empty where the row has none."""

    row: int
    text: str
    label: str
    kept: Sequence[Any]
    #: The line or sheet row on which it starts.
    place: int


def checked_text(cell: Any) -> str:
    """A cell as a text; nothing if it holds only white space."""
    if type(cell) is not str:
        if isinstance(cell, list | dict):
            raise ValueError("a list or an object stands where a text or a label belongs")
        cell = str(cell_text(cell))
    try:
        size = len(cell) if cell.isascii() else len(cell.encode())
    except UnicodeEncodeError:
        raise ValueError("it holds half of a character (a lone surrogate)") from None
    if size > MAX_TEXT_BYTES:
        raise ValueError(f"the text is over the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return "" if cell.isspace() else cell


def joined_text(cells: Sequence[Any]) -> str:
    """Several cells as one text, with a space between those that are not empty."""
    return checked_text(" ".join(filter(None, map(checked_text, cells))))


def _label(cell: Any, known: dict[str, str]) -> str:
    """A cell as a label. `known` keeps the first ones, so that rows share their strings."""
    label = unicodedata.normalize("NFC", checked_text(cell).strip())
    if type(cell) is str and len(known) < 1000 and len(cell) < 1000:
        known[cell] = label
    return label


class Reader:
    """A table whose columns have been found. Each iteration is a new pass over its records."""

    def __init__(
        self,
        name: str,
        grid: Grid,
        wanted: Wanted,
        keep: Sequence[str],
        training: bool,
        notes: list[str],
        digest: Callable[[], object],
    ) -> None:
        self._digest = digest
        self.name, self.grid, self.notes, self._training = name, grid, notes, training
        if grid.columnless:
            wanted = Wanted()
        self.text_columns, self.label_column = self._locate(wanted)
        #: Whether the order label, text was assumed rather than read or given.
        self.by_position = not (grid.named or wanted.text or wanted.label)
        names = [part for name in keep for part in self._names_in(name)]
        self.kept_columns = list(dict.fromkeys(self._need(name, "--keep") for name in names))

    def __iter__(self) -> Iterator[Record]:
        count = len(self.text_columns)
        labelled = self.label_column is not None
        used = self.text_columns + ([] if self.label_column is None else [self.label_column])
        labels: dict[str, str] = {}
        label, first_kept = "", len(used)
        for row, (place, cells) in enumerate(self.grid.rows(used + self.kept_columns), 1):
            try:
                text = checked_text(cells[0]) if count == 1 else joined_text(cells[:count])
                if labelled:
                    cell = cells[count]
                    label = (type(cell) is str and labels.get(cell)) or _label(cell, labels)
                if not text and label and self._training and ABSENT in cells:
                    raise ValueError("it has too few cells. Put quotes around a text of many lines")
            except ValueError as error:
                raise ValueError(f"{self.where(row, place)}: {error}") from None
            yield Record(row, text, label, cells[first_kept:], place)

    def check_order(self, texts: list[str], classes: Collection[str]) -> None:
        """Refuse a headerless file whose first column is plainly the texts, or row numbers."""
        if not (self.by_position and texts):
            return
        ids_first = len(classes) == len(texts) > 3 and all("\t" in text for text in texts)
        longer = max(map(len, classes)) > max(map(len, texts))
        if ids_first or (longer and len(classes) > max(len(set(texts)), 2)):
            raise ValueError(
                f"{self.name} has no header, and its first column does not look like labels. "
                "Give the columns' numbers with --label-column and --text-column"
            )

    def check_first_rows(self) -> None:
        """`check_order` for a file that is not read whole."""
        if self.by_position and self.label_column is not None:
            first = [record for record in islice(self, _FIRST_ROWS) if record.text]
            self.check_order([record.text for record in first], {record.label for record in first})

    def fingerprint(self) -> str:
        """Equal for two readers only if they give the same records."""
        return ascii((self._digest(), self.text_columns, self.label_column, self.kept_columns))

    def where(self, row: int, place: int) -> str:
        """A row, as messages name it."""
        return f"{self.name}, row {row}" + (
            f" ({self.grid.unit} {place})" if self.grid.unit else ""
        )

    def _locate(self, wanted: Wanted) -> tuple[list[int], int | None]:
        width = len(self.grid.columns)
        texts = [self._need(name, "--text-column") for name in wanted.text]
        label = None
        if wanted.label is not None:
            # A file to predict may well lack the column that the training file has.
            label = self._find(wanted.label)
            if label is None and self._training:
                raise ValueError(self.missing(wanted.label, "--label-column"))
            if label is None:
                self.notes.append(f"{self.name} has no column {wanted.label!r} to score against")
        if self.grid.named:
            texts = texts or [self._need("text", "--text-column")]
            if wanted.label is None:
                label = self._find("label")
        else:
            free = [column for column in range(width) if column not in (*texts, label)]
            if wanted.label is None and len(free) > (not texts) and (width == 2 or 0 in free):
                label = free.pop(0)
            if not texts and len(free) != 1:
                raise ValueError(
                    f"{self.name} has {width} columns and no header: give the number of the "
                    "text's column with --text-column"
                )
            texts = texts or free
        if label in texts:
            if wanted.label is not None or (self._training and width > 1):
                raise ValueError(f"{self.name}: the label column is also a text column")
            label = None
        return texts, label

    def _find(self, name: str) -> int | None:
        columns = self.grid.columns
        exact = [i for i, column in enumerate(columns) if column == name]
        found = exact or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
        if len(found) > 1:
            raise ValueError(
                f"{self.name} has {len(found)} columns named {name!r}: give one by its number, "
                f"{' or '.join(str(i + 1) for i in found)}, to --text-column or --label-column"
            )
        if not found and name.isdecimal() and 1 <= int(name) <= len(columns):
            return int(name) - 1
        return found[0] if found else None

    def _need(self, name: str, option: str) -> int:
        column = self._find(name)
        if column is None:
            raise ValueError(self.missing(name, option))
        return column

    def _names_in(self, listed: str) -> list[str]:
        return [listed] if self._find(listed) is not None else listed.split(",")

    def missing(self, name: str, option: str) -> str:
        """The message for a column that is not there."""
        found = ", ".join(repr(column[:40]) for column in self.grid.columns[:30])
        advice = ", or pass --no-header if the first row is data" if self.grid.separator else ""
        return (
            f"{self.name} has no column {name!r}. Its columns are: {found}. "
            f"Choose one with {option}{advice if self.grid.named else ''}"
        )


@contextmanager
def open_table(
    path: PathLike,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    header: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
    keep: Sequence[str] = (),
    training: bool = False,
) -> Iterator[Reader]:
    """Open a table without holding it in memory; see `read_table` for the options."""
    texts = [text_column] if isinstance(text_column, Column) else text_column or []
    label = None if label_column is None else str(label_column)
    wanted = Wanted(tuple(map(str, texts)), label, header)
    name = "standard input" if os.fspath(path) == "-" else os.fspath(path)
    notes: list[str] = []
    with ExitStack() as stack:
        stored = stack.enter_context(_stored(path)) if is_stream(path) else Path(path)
        if stored.is_dir():
            grid = open_folder(stored, encoding, training, notes)
        else:
            grid = _open_file(Source(stored, name, encoding, notes), wanted, sheet)

        def digest() -> object:
            files = folder_files(stored) if stored.is_dir() else [""]
            contents = digest_files(stored / file for file in files)
            return contents, files, Path(name).suffixes, wanted, encoding, sheet

        yield Reader(name, grid, wanted, keep, training, notes, digest)


@contextmanager
def _stored(path: PathLike) -> Iterator[Path]:
    """A copy of a pipe's contents: its encoding and kind show only once all of it has been seen."""
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fastncd-")), "input")
        pipe = sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(open(path, "rb"))
        with copy.open("wb") as file:
            # After a short read, asking for more would make a terminal wait for a second Ctrl-D.
            while block := pipe.read1(1 << 20):  # type: ignore[union-attr]
                file.write(block)
        yield copy


def _open_file(source: Source, wanted: Wanted, sheet: str | None) -> Grid:
    if not source.head:
        raise ValueError(f"{source.name} is empty")
    if source.suffix == ".parquet" or source.head.startswith(structured.PARQUET + b"\x15"):
        return structured.open_parquet(source)
    if source.suffix == ".xlsx" or source.head.startswith(structured.WORKBOOKS):
        return structured.open_workbook(source, wanted, sheet)
    if structured.is_json_lines(source):
        return structured.open_json_lines(source)
    return open_text(source, wanted)
