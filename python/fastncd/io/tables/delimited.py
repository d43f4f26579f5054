"""Text files: quoted tables, literal ``label<TAB>text``, and one text a line."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.grid import (
    HEADER_ROWS,
    Grid,
    Rows,
    Wanted,
    filled,
    header_notes,
    numbered,
    pick,
)
from fastncd.io.tables.source import Source

SEPARATORS = ("\t", ",", ";", "|")
# Not a character, so it never splits a row: spreadsheets do not quote the separators of
# other locales, and a table of one column does not show which is its own.
_NO_SEPARATOR = "\uffff"
_HEAD_CHARACTERS = 1 << 20
_PLAIN_SUFFIXES = (".txt", ".tsv", ".tab", ".text")


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_rows: list[list[str]]
    header: int | None = None
    padded: bool = False

    @property
    def width(self) -> int:
        if self.header is not None:
            return len(self.first_rows[self.header])
        return next((len(row) for row in self.first_rows if filled(row)), 1)

    @property
    def regular(self) -> bool:
        """Whether the first rows all have the same several cells."""
        rows = filter(filled, self.first_rows[self.header or 0 :])
        return self.width > 1 and all(len(row) == self.width for row in rows)


def open_text(source: Source, wanted: Wanted) -> Grid:
    """Open a text file as whichever of the three kinds it is."""
    if csv.field_size_limit() < MAX_TEXT_BYTES:
        csv.field_size_limit(MAX_TEXT_BYTES)
    is_csv = source.suffix == ".csv"
    head = _first_lines(source)
    layouts = [_Layout(separator, _loosely(head, separator)) for separator in SEPARATORS]
    likeliest = max(layouts, key=lambda layout: (layout.regular, layout.width > 1))

    if wanted.header:
        if layout := _with_header(layouts, wanted, is_csv):
            return _quoted(source, wanted, layout)
        if is_csv or (wanted.text and likeliest.regular and likeliest.separator != "\t"):
            first = next((i for i, row in enumerate(likeliest.first_rows) if filled(row)), None)
            return _quoted(source, wanted, replace(likeliest, header=first))
    elif is_csv:
        return _quoted(source, wanted, likeliest)

    untabbed = _first_without_tab(source)
    if untabbed is None:
        return _literal(source, wanted, head)
    if not wanted.header and source.suffix not in _PLAIN_SUFFIXES and likeliest.regular:
        return _quoted(source, wanted, likeliest)
    reason = f"it has no header that names a text column, and line {untabbed} has no tab"
    mostly_tabs = 2 * sum("\t" in line.rstrip() for line in head) > len(head)
    if mostly_tabs or (likeliest.regular and len(head) > 2):
        source.notes.append(f"{source.name} is read as one text a line: {reason}")

    def rows(columns: Sequence[int]) -> Rows:
        for number, line in enumerate(source.bare_lines(), 1):
            yield number, [line] * len(columns)

    return Grid(["text"], rows, unit=None, columnless=True, unlabelled=reason)


def _first_lines(source: Source) -> list[str]:
    """Enough for a header under its titles, even where cells span lines; fewer if they are long."""
    lines, size = [], 0
    for line in islice(source.lines(), 4 * HEADER_ROWS):
        lines.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break
    return lines


def _loosely(lines: Iterable[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEADER_ROWS)
    return rows


def _with_header(layouts: list[_Layout], wanted: Wanted, is_csv: bool) -> _Layout | None:
    """The layout under which a header is best recognised, if it is under any."""
    found = []
    for layout in layouts:
        header = wanted.header_row(layout.first_rows)
        if header is None:
            continue
        layout = replace(layout, header=header)
        signs = wanted.signs(layout.first_rows[header])
        if is_csv or _plausible(layout, header, signs):
            found.append(((signs, layout.width > 1, -header, layout.width), layout))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _plausible(layout: _Layout, header: int, signs: int) -> bool:
    """Whether a row is a header, and not running text or a class that has one of its words."""
    rows = layout.first_rows
    fullest_above = max(map(filled, rows[:header]), default=0)
    if not fullest_above and (signs == 2 or layout.width == 1 or layout.separator == "\t"):
        return True
    if signs == 2 and layout.separator == "\t":
        return True
    has_data = any(map(filled, rows[header + 1 :]))
    return layout.regular and has_data and (signs == 2 or fullest_above < filled(rows[header]))


def _quoted(source: Source, wanted: Wanted, layout: _Layout) -> Grid:
    if layout.width == 1:
        layout = replace(layout, separator=_NO_SEPARATOR)
    skip = 0 if layout.header is None else layout.header + 1
    if layout.header is None:
        columns = numbered(layout.width)
    else:
        # "label, text" announces a space after each separator, which is no part of the cell.
        *_, (_, raw) = islice(_records(source, layout, lenient=skip), skip)
        padded = len(raw) > 1 and all(cell.startswith(" ") for cell in raw[1:] if cell)
        layout = replace(layout, padded=padded and any(raw[1:]))
        columns = [name.strip() for name in layout.first_rows[skip - 1]]
        source.notes += header_notes(layout.first_rows, skip - 1, wanted, source.name)
        if source.suffix != ".csv" and layout.padded and wanted.signs(columns) == 1:
            # "Call, text, or email me" passes for a header too.
            source.notes.append(
                f"{source.name} is read as a table with the columns {columns}. For one text a "
                "line, give it a first line that holds just the word text"
            )
    width = len(columns)
    last_named = max((i for i, name in enumerate(columns, 1) if name), default=width)

    def rows(used: Sequence[int]) -> Rows:
        # The extra cell makes a tuple of even one column.
        get, needed = itemgetter(*used, 0), max(used)
        noted = False
        for line, cells in islice(_records(source, layout, lenient=skip), skip, None):
            if len(cells) == width:
                yield line, get(cells)[:-1]
                continue
            fault = f"{source.name}, line {line}: {len(cells)} cells where the table has {width}"
            if len(cells) > width and filled(cells[last_named:]):
                raise ValueError(
                    f"{fault}. Put quotes around a text that holds {layout.separator!r}"
                )
            if len(cells) <= needed and filled(cells) and not noted:
                if layout.header is None:
                    raise ValueError(f"{fault}. For one text a line, name the file .txt")
                source.notes.append(fault)
                noted = True
            yield line, pick(cells, used)

    return Grid(columns, rows, named=layout.header is not None, separator=layout.separator)


def _records(source: Source, layout: _Layout, lenient: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with its first line. All but the first `lenient` must be well formed."""
    lines = source.lines()
    start, suspected = 1, False
    for strict, count in ((False, lenient), (True, None)):
        reader = csv.reader(
            lines, delimiter=layout.separator, skipinitialspace=layout.padded, strict=strict
        )
        first = start
        try:
            for cells in islice(reader, count):
                end = first + reader.line_num
                if end > start + 1 and not suspected and _holds_rows(cells, layout):
                    suspected = True
                    source.notes.append(
                        f"{source.name}, line {start}: a quoted cell spans lines that look like "
                        "rows. Check for a stray quote"
                    )
                yield start, cells
                start = end
        except csv.Error as error:
            raise ValueError(f"{source.name}, line {start}: {_explain(error)}") from None


def _holds_rows(cells: list[str], layout: _Layout) -> bool:
    """Two stray quotes make a well-formed file in which a cell swallows the rows between them."""
    cell = max(cells, key=lambda cell: cell.count("\n"))
    # In prose, white space follows a comma.
    spaces = "\r\n" if layout.padded else " \r\n"
    separators = cell.count(layout.separator)
    separators -= sum(cell.count(layout.separator + space) for space in spaces)
    return separators >= cell.count("\n") * (len(cells) - 1) > 0


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is over {MAX_TEXT_BYTES >> 20} MiB, or a quote opens and never closes"
    if "end of data" in str(error):
        return "a quote opens here and is never closed"
    if "expected after" in str(error):
        return (
            "a quote opens here and is not closed at the end of its cell. "
            'Inside a quoted text, write a quote twice ("")'
        )
    return str(error)


def _first_without_tab(source: Source) -> int | None:
    any_tab = False
    for number, line in enumerate(source.bare_lines(), 1):
        if "\t" in line:
            any_tab = any_tab or "\t" in line.rstrip()
        elif line.strip():
            return number
    return None if any_tab else 1


def _literal(source: Source, wanted: Wanted, head: list[str]) -> Grid:
    """Tab-separated lines in which quotes are plain characters. The last column keeps its tabs."""
    width = 2
    if wanted.text:
        width = min((line.count("\t") + 1 for line in head if "\t" in line), default=width)
    elif len(head) > 1 and all(line.rstrip().count("\t") > 1 for line in head if line.strip()):
        source.notes.append(
            f"{source.name} has no header: all after the first tab is the text (see --text-column)"
        )

    def rows(columns: Sequence[int]) -> Rows:
        for number, line in enumerate(source.bare_lines(), 1):
            cells = line.split("\t", width - 1)
            cells[-1] = cells[-1].rstrip("\t")
            yield number, pick(cells, columns)

    return Grid(numbered(width), rows, unit=None, named=False)
