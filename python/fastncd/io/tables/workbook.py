"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.etree import ElementTree

import python_calamine as calamine

from fastncd.io.tables import header
from fastncd.io.tables.cells import fold
from fastncd.io.tables.layout import Chunk, RawTable, Request, select
from fastncd.io.tables.source import Source

# calamine holds a sheet as one rectangle, from its first cell to its last.
_MAX_CELLS = 100_000_000
# A rectangle of more cells than this is refused if under a twentieth of them are filled.
_MAX_SPARSE_CELLS = 4_000_000
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')


def open_workbook(source: Source, request: Request) -> RawTable:
    """Open the named sheet of a workbook, or the one whose header names the most columns."""
    sheets, too_large = _load_sheets(source, request.sheet)
    heads = {name: sheet.to_python(nrows=header.HEADER_ROWS) for name, sheet in sheets.items()}
    counts = {n: max(map(request.names_in, h)) * request.header for n, h in heads.items() if h}
    most = max(counts.values(), default=0)
    for name in too_large:
        fault = (
            f"{source.name}: the sheet {name!r} spans over {_MAX_SPARSE_CELLS:,} cells, "
            f"mostly empty, or over {_MAX_CELLS:,}"
        )
        if not most:
            raise ValueError(f"{fault}. Delete any stray cell far below or beside the table")
        source.note(f"{fault}, and is passed over")
    if not (best := [name for name in counts if counts[name] == most]):
        raise ValueError(f"{source.name} is empty")
    if len(best) > 1 and (most or not request.header):
        raise ValueError(f"{source.name} has tables on the sheets {best}: choose with `sheet`")
    sheet, head = sheets[best[0]], heads[best[0]]

    skip, columns = 0, header.numbered(sheet.width)
    if request.header:
        skip = (header.find_header(head, request) or 0) + 1
        columns = header.column_names(head, skip - 1, request, source)
        skip += header.extra_header_rows(head, skip - 1, source)
    rows, first = sheet.to_python()[skip:], sheet.start[0] + skip + 1

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        yield Chunk(range(first, first + len(rows)), select(rows, used))

    hint = header.HEADER_HINT * request.header
    return RawTable(
        "workbook", columns, chunks, "sheet row", request.header, kinds="any", hint=hint
    )


def _load_sheets(source: Source, chosen: str | None) -> tuple[dict[str, Any], list[str]]:
    """The chosen sheet or all visible ones, and the names of those that are too large to load."""
    sheets, too_large = {}, []
    with source.seekable() as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            visible = about.visible == calamine.SheetVisibleEnum.Visible
            if not (fold(about.name) == fold(chosen) if chosen else visible):
                continue
            try:
                if _is_too_large(file, about.name):
                    raise calamine.CalamineError("Cell limit exceeded")
                sheets[about.name] = book.get_sheet_by_name(about.name)
            except calamine.CalamineError as error:
                if "limit exceeded" not in str(error):
                    raise
                too_large.append(about.name)
    if chosen and not (sheets or too_large):
        raise ValueError(f"{source.name} has no sheet {chosen!r}, only {book.sheet_names}")
    return sheets, too_large


def _is_too_large(file: IO[bytes], sheet: str) -> bool:
    """Whether a sheet of an .xlsx file would take too much memory, going by where its cells are."""
    if (
        not zipfile.is_zipfile(file)
        or "xl/workbook.xml" not in (book := zipfile.ZipFile(file)).namelist()
    ):
        return False
    index, links = (
        ElementTree.fromstring(book.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    about = next(e.attrib for e in index.iterfind(".//{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in about.items() if key.endswith("}id"))
    target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
    count, height, letters, rest = 0, 0, {b""}, b""
    with book.open(target[1:] if target[0] == "/" else f"xl/{target}") as xml:
        while block := xml.read(1 << 20):
            whole, _, rest = (rest[-999:] + block).rpartition(b"<")
            if cells := _FILLED_CELL.findall(whole):
                columns, rows = zip(*cells, strict=True)
                count, height = count + len(cells), max(height, *map(int, {*rows}))
                letters.update(columns)
    last = max(letters, key=lambda name: (len(name), name))
    area = height * sum(26**i * (letter - 64) for i, letter in enumerate(last[::-1]))
    return area > min(_MAX_CELLS, max(_MAX_SPARSE_CELLS, 20 * count))
