"""Excel and OpenDocument workbooks."""

import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import python_calamine as calamine

from fastncd.io.tables import layout
from fastncd.io.tables.cells import fold
from fastncd.io.tables.layout import Chunk, RawTable, Request
from fastncd.io.tables.source import Source

# calamine holds a sheet as one rectangle, from its first cell to its last.
_MAX_CELLS = 100_000_000


def open_workbook(source: Source, request: Request) -> RawTable:
    """Open the named sheet of a workbook, or the one whose header names the most columns."""
    sheets, too_large = _load_sheets(source, request.sheet)
    heads = {name: sheet.to_python(nrows=layout.HEADER_ROWS) for name, sheet in sheets.items()}
    counts = {n: max(map(request.names_in, h)) * request.header for n, h in heads.items() if h}
    most = max(counts.values(), default=0)
    for name in too_large:
        fault = f"{source.name}: the sheet {name!r} spans over {_MAX_CELLS:,} cells"
        if not most:
            raise ValueError(f"{fault}. Delete any stray cell far below or beside the table")
        source.note(f"{fault}, and is passed over")
    if not (best := [name for name in counts if counts[name] == most]):
        raise ValueError(f"{source.name} is empty")
    if len(best) > 1 and (most or not request.header):
        raise ValueError(f"{source.name} has tables on the sheets {best}: choose with `sheet`")
    sheet, head = sheets[best[0]], heads[best[0]]

    skip, columns = 0, layout.numbered(sheet.width)
    if request.header:
        skip = (layout.find_header(head, request) or 0) + 1
        columns = layout.column_names(head, skip - 1, request, source)
    rows, first = sheet.to_python()[skip:], sheet.start[0] + skip + 1

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        yield range(first, first + len(rows)), layout.select(rows, used)

    hint = layout.HEADER_HINT * request.header
    return RawTable(columns, chunks, unit="sheet row", named=request.header, hint=hint)


def _load_sheets(source: Source, chosen: str | None) -> tuple[dict[str, Any], list[str]]:
    """The chosen sheet or all visible ones, and the names of those that are too large to load."""
    sheets, too_large = {}, []
    with source.open() as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
        for number, about in enumerate(book.sheets_metadata, 1):
            visible = about.visible == calamine.SheetVisibleEnum.Visible
            if not (fold(about.name) == fold(chosen) if chosen else visible):
                continue
            try:
                # The releases of calamine for Python 3.10 have no limit, and abort the process.
                if sys.version_info < (3, 11) and _declared_cells(file, number) > _MAX_CELLS:
                    raise calamine.CalamineError("Cell limit exceeded")
                sheets[about.name] = book.get_sheet_by_name(about.name)
            except calamine.CalamineError as error:
                if "limit exceeded" not in str(error):
                    raise
                too_large.append(about.name)
    if chosen and not (sheets or too_large):
        raise ValueError(f"{source.name} has no sheet {chosen!r}, only {book.sheet_names}")
    return sheets, too_large


def _declared_cells(file: IO[bytes], number: int) -> int:
    """The cells up to the last one that a sheet of an .xlsx file declares, or else 0."""
    with suppress(zipfile.BadZipFile, KeyError, IndexError):
        with zipfile.ZipFile(file).open(f"xl/worksheets/sheet{number}.xml") as xml:
            column, row = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)', xml.read(4096))[0]
        return int(row) * sum(26**i * (letter - 64) for i, letter in enumerate(column[::-1]))
    return 0
