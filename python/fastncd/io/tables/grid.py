"""What every format is reduced to: named columns over rows of cells."""

import datetime
import json
import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Rows = Iterator[tuple[int, Sequence[Any]]]

# A header is looked for under at most this many rows of titles and export details.
HEADER_ROWS = 50
_FULL_TITLES = 4
# Stands for a cell that a row of a text file stops short of.
ABSENT = object()


@dataclass
class Grid:
    """An opened table.

    ``rows(columns)`` starts a pass, yielding each data row's place in the file and its cells
    in the given columns.
    """

    columns: list[str]
    rows: Callable[[Sequence[int]], Rows]
    #: What a place counts, for messages; nothing if places are the row numbers.
    unit: str | None = "line"
    #: False if the file names no columns, so that they go by number.
    named: bool = True
    #: The Arrow type of each column, where the format has types.
    types: Sequence[Any] | None = None
    #: The cell separator of a file in which quotes may join lines.
    separator: str | None = None
    #: True if the file has no columns of its own, so that options for columns pass it by.
    columnless: bool = False
    #: Why the file was taken to have no labels.
    unlabelled: str = ""


@dataclass(frozen=True)
class Wanted:
    """The columns that the user asked for, by name or by number from 1."""

    text: tuple[str, ...] = ()
    label: str | None = None
    header: bool = True

    def signs(self, cells: Sequence[Any]) -> int:
        """How much a row looks like the header: one for naming the text, one for the label."""
        names = {fold(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500}
        texts = {fold(name) for name in self.text if not name.isdecimal()} or {"text"}
        label = self.label if self.label and not self.label.isdecimal() else "label"
        return bool(texts & names) + (fold(label) in names)

    def header_row(self, rows: Sequence[Sequence[Any]]) -> int | None:
        """Which of a table's first rows is its header, if any is recognised."""
        signs = list(map(self.signs, rows))
        if 2 in signs:
            return signs.index(2)
        return next((i for i, sign in enumerate(signs) if sign and not _under_data(rows, i)), None)


def _under_data(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return index > 0 and filled(rows[index - 1]) >= filled(rows[index])


def header_notes(
    rows: Sequence[Sequence[Any]], header: int, wanted: Wanted, name: str
) -> list[str]:
    """Remarks on the rows that will not be read as data; an error if they look like data."""
    # Titles are few and say each thing once, whereas labels come again.
    others = [*rows[: max(header - 1, 0)], *rows[header + 1 :]]
    repeats = (a == b != "" for row in others for a, b in zip(rows[header - 1], row, strict=False))
    if _under_data(rows, header) and (header > _FULL_TITLES or any(repeats)):
        raise ValueError(
            f"{name}: row {header + 1} looks like the header, but the row above it looks like "
            "data. Delete what is above the header, or pass --no-header"
        )
    if titles := sum(bool(filled(row)) for row in rows[:header]):
        return [f"{name}: rows skipped above the header: {titles}"]
    if wanted.text and not wanted.signs(rows[header]):
        return [f"{name}: the first row is taken for a header (see --no-header)"]
    return []


def fold(name: str) -> str:
    """The form under which two spellings of a name count as one."""
    return unicodedata.normalize("NFKC", name).casefold().strip().lstrip("\ufeff")


def filled(cells: Sequence[Any]) -> int:
    """How many cells hold more than white space."""
    return sum(bool(cell_text(cell).strip()) for cell in cells)


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, count + 1)]


def cell_text(cell: Any) -> str:
    """A cell as the text that its author saw; nothing for a missing value.

    >>> [cell_text(cell) for cell in ("007", 7.0, 0.5, True, None, float("nan"))]
    ['007', '7', '0.5', 'true', '', '']
    """
    if isinstance(cell, str):
        return cell
    if cell is None or cell is ABSENT or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


def pick(cells: Sequence[Any], columns: Sequence[int]) -> list[Any]:
    """A row's cells in the given columns."""
    return [cells[column] if column < len(cells) else ABSENT for column in columns]
