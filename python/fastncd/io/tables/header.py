"""Finding the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence

from fastncd.io.tables.cells import filled, fold
from fastncd.io.tables.layout import Request, Rows
from fastncd.io.tables.source import Source

#: A header is looked for among this many rows.
HEADER_ROWS = 50
HEADER_HINT = "If the first row is data, pass `header=False`"
_COLUMN_NAME = re.compile(r"[^\W\d][\w.-]{0,29}( \w{1,20})?")
_USUAL_NAMES = re.compile(
    r"(body|category|class|comment|content|description|document|headline|intent|message|query"
    r"|question|review|sentence|sentiment|subject|text|title|tweet|utterance)s?"
)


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


def refuse_data(rows: Rows, request: Request, source: Source, is_csv: bool) -> None:
    """Refuse a first row that names one column and may as well be a label and its text."""
    (first, *rest), below = rows[0], [row for row in rows[1:] if row[1:] != rows[0][1:]]
    comes_again = any(row[:1] == [first] for row in below)
    is_labelled = request.knows(first) or (fold(first) == "text" and not are_names(rest))
    if first and any(rest) and (comes_again or (is_labelled and not is_csv)):
        raise ValueError(
            f"{source.name}: the first row may be a header, or a text with the label "
            f"{first!r:.60}. {HEADER_HINT}. Otherwise name the column with `text_column`"
        )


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


def extra_header_rows(rows: Rows, header: int, source: Source) -> int:
    """How many rows under a header belong to it. Survey exports end theirs with a row of JSON."""
    for count, row in enumerate(rows[header + 1 : header + 3], 1):
        if row[1:] and all(re.fullmatch(r'\{".*\}', str(cell)) for cell in row):
            source.note(f"{source.name}: further header rows, skipped: {count}")
            return count
    return 0


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, count + 1)]
