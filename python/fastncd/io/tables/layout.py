"""What every format is reduced to, and what a caller may ask of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fastncd.io.tables.cells import fold

Rows = Sequence[Sequence[Any]]


class Chunk(NamedTuple):
    """Consecutive rows of a file."""

    #: The place of each row in the file, in the table's `unit`.
    places: Sequence[int]
    #: The cells of each column that was asked for.
    columns: Sequence[Sequence[Any]]
    #: What is wrong with each malformed row, by its position here.
    faults: Mapping[int, str] = {}
    #: Each row as the file has it, where a row is a line.
    lines: list[str] | None = None


@dataclass
class RawTable:
    """An opened file. ``chunks(columns)`` starts a pass over the given columns."""

    format: str
    columns: list[str]
    chunks: Callable[[Sequence[int]], Iterable[Chunk]]
    #: What a place counts, such as lines; None if rows have only their numbers.
    unit: str | None = None
    #: False if the file has no header, so that its columns go by number.
    named: bool = True
    #: True if the format itself fixes the columns, so that the options for columns do not apply.
    fixed: bool = False
    #: True if later rows may have further columns, whose names can be appended to `columns`.
    sparse: bool = False
    #: The start of a path that leads to the table itself, which a column's name may repeat.
    prefix: str = ""
    #: The column that names each text, where the format has one.
    name_column: int | None = None
    #: The kind of every column as the writers take it, or the Arrow type of each.
    kinds: str | Sequence[Any] = "text"
    #: For a column that numbers its classes, their names.
    class_names: Mapping[str, list[str]] = field(default_factory=dict)
    #: The Arrow metadata from which `class_names` come.
    metadata: dict[bytes, bytes] = field(default_factory=dict)
    #: What to tell a user who expected a column that is not there.
    hint: str = ""


@dataclass(frozen=True)
class Request:
    """What the caller wants from a file. Columns are given by name, path or number from 1."""

    text: tuple[str, ...]
    label: str | None
    #: From a label to the model's class of that name or None, if there is a model.
    find_class: Callable[[str], Any] | None = field(repr=False)
    header: bool = True
    sheet: str | None = None
    label_separator: str | None = None
    #: Further columns to read, or True for all.
    keep: Sequence[str] | Literal[True] = ()
    #: Whether to read the labels at all.
    labels: bool = True
    training: bool = False
    skip_unlabelled: bool = False
    #: Whether batches have `lines`.
    verbatim: bool = False
    #: Whether a malformed row becomes a row with no text and a fault, rather than an error.
    #: None means that the caller has no such option.
    skip_bad_rows: bool | None = field(default=None, repr=False)
    #: Whether a folder's file that is not text gives its bytes, rather than an error.
    binary: bool = False

    def names_in(self, cells: Iterable[Any]) -> int:
        """How many of the two columns a row names: one for the text, one for the label."""
        names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500}
        texts = {fold(name) for name in self.text if not name.isdecimal()} or {"text"}
        label = self.label if self.label and not self.label.isdecimal() else "label"
        return bool(texts & names) + (fold(label) in names)

    def knows(self, label: str) -> bool:
        """Whether there is a model that has this label, or the first that it joins."""
        label = label.split(self.label_separator or "\n")[0].strip()
        return self.find_class is not None and self.find_class(label) is not None


def in_chunks(rows: Iterable[Sequence[Any] | str], columns: Sequence[int]) -> Iterator[Chunk]:
    """Rows of strings, in chunks of about a megabyte. A bare string says why a row is malformed."""
    chunk, faults, size = list[Sequence[Any]](), dict[int, str](), 0
    for row in rows:
        if isinstance(row, str):
            faults[len(chunk)], row = row, [""] * (max(columns) + 1)
        chunk.append(row)
        if (size := size + 100 + sum(map(len, row))) > 1 << 20:
            yield Chunk(range(len(chunk)), select(chunk, columns), faults)
            chunk, faults, size = [], {}, 0
    yield Chunk(range(len(chunk)), select(chunk, columns), faults)


def select(rows: Rows, columns: Sequence[int]) -> list[list[Any]]:
    """The given columns of some rows."""
    return [[row[column] for row in rows] for column in columns]
