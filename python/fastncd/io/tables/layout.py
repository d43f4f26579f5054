"""What every format is reduced to, and the rule that finds its header and its columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastncd._base.display import listed
from fastncd.io.tables.cells import filled, fold
from fastncd.io.tables.source import Source

Rows = Sequence[Sequence[Any]]
#: Consecutive rows: the place of each in the file, and their cells in each column asked for.
Chunk = tuple[Sequence[int], Sequence[Sequence[Any]]]

#: A header is looked for among this many rows.
HEADER_ROWS = 50
HEADER_HINT = "If the first row is data, pass `header=False`"
NOT_LABELS_FIRST = (
    "has no header, and its labels are not in the first column. Give the columns' numbers with "
    "`label_column` and `text_column`"
)
_COLUMN_NAME = re.compile(r"[^\W\d][\w.-]{0,29}( \w{1,20})?")
_USUAL_NAMES = re.compile(
    r"(body|category|class|comment|content|description|document|headline|intent|message|query"
    r"|question|review|sentence|sentiment|subject|text|title|tweet|utterance)s?"
)


@dataclass
class RawTable:
    """An opened file. ``chunks(columns)`` starts a pass over the given columns."""

    columns: list[str]
    chunks: Callable[[Sequence[int]], Iterable[Chunk]]
    #: What a place counts, such as lines; None if places are just the row numbers.
    unit: str | None = None
    #: False if the file has no header, so that its columns go by number.
    named: bool = True
    #: True if the format itself fixes the columns, so that the options for columns do not apply.
    fixed: bool = False
    #: The column that names each text, where the format has one.
    name_column: int | None = None
    #: The Arrow type of each column, where the format has types.
    types: Sequence[Any] | None = None
    #: What to tell a user who expected a column that is not there.
    hint: str = ""


@dataclass(frozen=True)
class Request:
    """What the caller wants from a file. Columns are given by name, or by number from 1."""

    text: tuple[str, ...]
    label: str | None
    #: From a label to the model's class of that name or None, if there is a model.
    find_class: Callable[[str], Any] | None
    header: bool = True
    sheet: str | None = None
    #: Further columns to read.
    keep: Sequence[str] = ()
    training: bool = False
    #: Whether each line of a text file is one text, whatever it holds.
    lines: bool = False
    label_separator: str | None = None
    skip_unlabelled: bool = False

    def names_in(self, cells: Iterable[Any]) -> int:
        """How many of the two columns a row names: one for the text, one for the label."""
        names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500}
        texts = {fold(name) for name in self.text if not name.isdecimal()} or {"text"}
        label = self.label if self.label and not self.label.isdecimal() else "label"
        return bool(texts & names) + (fold(label) in names)

    def knows(self, label: str) -> bool:
        """Whether there is a model that has this label."""
        return self.find_class is not None and self.find_class(label.strip()) is not None


def find_header(rows: Rows, request: Request) -> int | None:
    """The first row that names both columns, or else one and is fuller than the row above."""
    counts = [request.names_in(row) for row in rows] if request.header else []
    if 2 in counts:
        return counts.index(2)
    return next((i for i, count in enumerate(counts) if count and not _under_data(rows, i)), None)


def has_other_header(rows: Rows, request: Request) -> bool:
    """Whether the first row holds column names, though not those that were asked for."""
    counts = Counter(row[0] for row in rows)
    is_data = [counts[cell] > 1 or cell.isdecimal() or request.knows(cell) for cell, *_ in rows]
    if len(rows) < 2 or is_data[0]:
        return False
    if any(_USUAL_NAMES.fullmatch(cell.lower()) for cell in rows[0][1:] or rows[0]):
        return True
    # In a handful of rows, a label that occurs once says nothing, unless a model lacks it.
    mostly_data = 2 * sum(is_data) > max(len(rows), 0 if request.find_class else 6)
    return mostly_data and any(rows[0][1:]) and are_names(rows[0])


def are_names(cells: Sequence[str]) -> bool:
    """Whether each cell is empty or a word or two, as the names of columns tend to be."""
    return all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in cells if cell)


def _under_data(rows: Rows, index: int) -> bool:
    return index > 0 and filled(rows[index - 1]) >= filled(rows[index])


def column_names(rows: Rows, header: int, request: Request, source: Source) -> list[str]:
    """The names in row `header`. Rows above it are noted, or refused if they look like data."""
    # Titles are few and say each thing once, whereas labels come again.
    others = [*rows[: max(header - 1, 0)], *rows[header + 1 :]]
    repeats = (a == b != "" for row in others for a, b in zip(rows[header - 1], row, strict=False))
    if _under_data(rows, header) and (header > 4 or any(repeats)):
        raise ValueError(
            f"{source.name}: row {header + 1} looks like the header, but the row above it looks "
            "like data. Delete what is above the header, or pass `header=False`"
        )
    if titles := sum(bool(filled(row)) for row in rows[:header]):
        source.note(f"{source.name}: rows skipped above the header: {titles}")
    elif request.text and not request.names_in(rows[header]):
        source.note(f"{source.name}: the first row is taken for a header. {HEADER_HINT}")
    return [str(name).strip() for name in rows[header]]


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, count + 1)]


def in_chunks(rows: Callable[[], Iterable[Any]], columns: Sequence[int]) -> Iterator[Chunk]:
    """A new pass over rows of strings, in chunks of about a megabyte."""
    chunk, size = [], 0
    for row in rows():
        chunk.append(row)
        if (size := size + 100 + sum(map(len, row))) > 1 << 20:
            yield (), select(chunk, columns)
            chunk, size = [], 0
    yield (), select(chunk, columns)


def select(rows: Rows, columns: Sequence[int]) -> list[list[Any]]:
    """The given columns of some rows."""
    return [[row[column] for row in rows] for column in columns]


class Columns:
    """The positions of the text, label and kept columns in a table."""

    def __init__(self, raw: RawTable, request: Request, name: str) -> None:
        self._raw, self._name = raw, name
        texts, label = ((), None) if raw.fixed else (request.text, request.label)
        self.texts = [self._need(text, "text_column") for text in texts or ["text"] * raw.named]
        self.label = self._find(label or "label")
        # A file to predict may well lack the label column that the training file has.
        if label and request.training:
            self.label = self._need(label, "label_column")
        if not raw.named:
            self._by_position(label is None)
        if self.label in self.texts:
            if label is not None or (request.training and len(raw.columns) > 1):
                raise ValueError(f"{name}: the label column is also a text column")
            self.label = None
        lists = ([n] if self._find(n) is not None else n.split(",") for n in request.keep)
        self.kept = list(dict.fromkeys(self._need(n, "keep") for names in lists for n in names))

    def _by_position(self, needs_label: bool) -> None:
        width = len(self._raw.columns)
        free = [column for column in range(width) if column not in (*self.texts, self.label)]
        if needs_label and len(free) > (not self.texts) and (width == 2 or 0 in free):
            self.label = free.pop(0)
        if not self.texts and len(free) != 1:
            raise ValueError(
                f"{self._name} has {width} columns and no header: give the number of the text's "
                "column with `text_column`"
            )
        self.texts = self.texts or free

    def _find(self, name: str) -> int | None:
        columns = self._raw.columns
        exact = [i for i, column in enumerate(columns) if column == name]
        found = exact or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
        if len(found) > 1:
            raise ValueError(
                f"{self._name} has {len(found)} columns named {name!r}: give one by its number, "
                f"{' or '.join(str(i + 1) for i in found)}, to `text_column` or `label_column`"
            )
        if not found and name.isdecimal() and 1 <= int(name) <= len(columns):
            return int(name) - 1
        return found[0] if found else None

    def _need(self, name: str, argument: str) -> int:
        if (column := self._find(name)) is None:
            raise ValueError(self.missing(name, argument))
        return column

    def missing(self, name: str, argument: str) -> str:
        """The message for a column that is not there."""
        return (
            f"{self._name} has no column {name!r}. Its columns are: "
            f"{listed(self._raw.columns, 30)}. Choose one with `{argument}`"
        ) + (f". {self._raw.hint}" if self._raw.hint and not self._raw.fixed else "")
