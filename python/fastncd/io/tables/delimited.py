"""CSV and TSV."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables import header
from fastncd.io.tables.cells import filled, fold
from fastncd.io.tables.layout import Chunk, RawTable, Request, select
from fastncd.io.tables.source import Source

# No decoded text holds a lone surrogate. The first of these is the separator of a one-column
# table, whose commas are text. The second stands in for NUL, which Python 3.10's csv refuses.
_NO_SEPARATOR, _NUL = "\udc01", "\udc00" if sys.version_info < (3, 11) else "\0"
_QUOTED_CELL = re.compile(r'"(?<![^\t\r\n]")[^"]*(?:""[^"]*)*"(?![^\t\r\n])')
_NEEDS_QUOTES = re.compile(r'""|"[^",\r\n]*(,|\r(?!\n))[^"\n]*"')
_CSV_ERRORS = {
    "field limit": f"a cell is over {MAX_TEXT_BYTES >> 20} MiB, or a quote opens and never closes",
    "end of data": "a quote opens here and is never closed",
    "expected after": "a quote opens here and is not closed at the end of its cell. "
    'Inside a quoted text, write a quote twice ("")',
}
_SHORT_ROW = (
    "If the line is a report's footer, delete it. Put quotes around a text of many lines. For one "
    "text a line, pass `input_format='lines'`"
)
_BACKSLASHES = (
    ". The file has backslash escapes, which CSV does not allow: export the file with doubled "
    "quotes, or convert it with pandas.read_csv(..., escapechar='\\\\')"
)

#: Consecutive rows: the line on which each starts, its cells, and by position what is malformed.
_Records = Iterator[tuple[Sequence[int], list[list[str]], dict[int, str]]]


class Dialect:
    """How the first rows of a file look under one separator."""

    def __init__(self, head: str, request: Request, separator: str, is_csv: bool) -> None:
        reader = csv.reader(_lines(head), delimiter=separator, skipinitialspace=True)
        first = [(cells, reader.line_num) for cells in islice(reader, header.HEADER_ROWS)]
        #: The first rows, and the line on which each ends.
        self.rows, self.ends = [cells for cells, _ in first], [end for _, end in first]
        self.separator, self._head = separator, head
        self._start_at(header.find_header(self.rows, request), request)
        if self.names and not is_csv and self._is_prose():
            self._start_at(None, request)

    def _start_at(self, row: int | None, request: Request) -> None:
        full = [i for i, cells in enumerate(self.rows) if filled(cells)] or [0]
        #: The position of the header, or else of the first row that is not blank.
        self.top = full[0] if row is None else row
        self.names = 0 if row is None else request.names_in(self.rows[row])
        self.width = len(self.rows[self.top])
        #: Whether the rows all have the same number of cells, and more than one.
        self.regular = all(len(self.rows[i]) == self.width > 1 for i in full if i >= self.top)
        line = next(islice(_lines(self._head), self.ends[self.top] - 1, None))
        #: Whether a space follows each separator, as in ``label, text``.
        self.padded = {*re.findall(f"[{self.separator}](.)", line.strip())} == {" "}
        self.is_sentence = self.padded and not header.are_names(self.rows[self.top])

    def _is_prose(self) -> bool:
        """Whether the supposed header is rather a sentence or a class with the word "text"."""
        above = max(map(filled, self.rows[: self.top]), default=0)
        if self.names == 1 and (self.is_sentence or above >= filled(self.rows[self.top])):
            return True
        return above > 0 and self.separator != "\t" and not self.regular


def best_dialect(source: Source, request: Request, is_csv: bool) -> Dialect:
    """The dialect whose header names the most columns, or else whose rows are regular."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    dialects = [Dialect(source.head, request, separator, is_csv) for separator in "\t,;|"]
    return max(dialects, key=lambda d: (d.names, d.names or d.regular, d.width > 1, -d.top))


def open_delimited(
    source: Source, request: Request, dialect: Dialect, format: str | None, named: bool
) -> RawTable:
    """Open a table, whose top row is its header if it is `named`."""
    width, top, skip = dialect.width, dialect.top, 0
    # Without a header, a separator at the end of each line adds no column.
    is_pair = width > 2 and not (request.text or any(filled(row[2:]) for row in dialect.rows))
    columns = header.numbered(2 if is_pair else width)
    if named:
        if dialect.names == 1 and not request.text:
            header.refuse_data(dialect.rows[top:], request, source, format == "csv")
        columns = header.column_names(dialect.rows, top, request, source)
        skip = dialect.ends[top + header.extra_header_rows(dialect.rows, top, source)]
    separator = dialect.separator if width > 1 else _NO_SEPARATOR
    always_quoted = format == "csv" or separator not in ("\t", _NO_SEPARATOR)
    never_quoted = source.suffix == ".txt" and width == 1
    quoted = always_quoted or (not never_quoted and is_quoted(source, width, skip))
    width = len(columns)
    last_named = max((i for i, name in enumerate(columns, 1) if name), default=width)
    needs_every_cell = not named or (request.training and request.names_in(columns) == 2)

    def fault(line: int, cells: list[str], used: Sequence[int]) -> str | None:
        count = f"{len(cells)} cells where the table has {width}"
        if len(cells) > width and filled(cells[last_named:]):
            advice = f"Put quotes around a text that holds {separator!r}"
            return f"{count}. {advice}" + _BACKSLASHES * any(c[-1:] == "\\" for c in cells)
        if len(cells) >= last_named or not filled(cells):
            return None
        # A spreadsheet may end a row before its empty cells, such as a label that is still to come.
        if (
            len(cells) <= max(used)
            and needs_every_cell
            and not (request.skip_unlabelled and cells[1:])
        ):
            unlabelled = ". If it only lacks its label, pass `skip_unlabelled=True`"
            return f"{count}, which is too few cells. {_SHORT_ROW}" + unlabelled * (len(cells) > 1)
        if len(cells) == 1:
            source.note(f"{source.name}, line {line}: {count}. {_SHORT_ROW}", "short row", most=1)
        return None

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        padded, names = named and dialect.padded, list(map(fold, columns))
        records = _quoted if quoted else _literal
        for lines, rows, faults in records(source, separator, skip, padded):
            for i in range(len(rows)) if set(map(len, rows)) != {width} else ():
                if len(rows[i]) != width:
                    if cause := fault(lines[i], rows[i], used):
                        faults.setdefault(i, cause)
                    rows[i] += [""] * (width - len(rows[i]))
            cells = select(rows, used)
            # Files that were joined end to end repeat their header, which counts as an empty row.
            if named and width > 1 and any(columns[i] in cells[used.index(i)] for i in used[:2]):
                rows = [[""] * width if [*map(fold, row)] == names else row for row in rows]
                cells = select(rows, used)
            yield Chunk(lines, cells, faults)

    format = "tsv" if separator == "\t" else "csv"
    return RawTable(format, columns, chunks, "line", named, hint=header.HEADER_HINT * named)


def is_quoted(source: Source, width: int, skip: int = 0) -> bool:
    """Whether the quotes of a tab-separated file enclose cells, rather than being text.

    They must be valid throughout, and show that a CSV writer made them: it quoted the first cell,
    or doubled a quote, or quoted a cell with a comma, or the lines are not rows without them.
    """
    inside = any_quote = needed = False
    for block in source.blocks():
        block = '"' * inside + block
        inside = block.count('"') % 2 == 1
        if '"' in _QUOTED_CELL.sub("", block + '"' * inside):
            return False
        any_quote = any_quote or '"' in block
        needed = needed or bool(_NEEDS_QUOTES.search(block))
    if inside or not any_quote:
        return False
    lines = islice(source.lines(), skip, None)
    broken = (width > 1 and line.count("\t") != width - 1 for line in lines if line.strip())
    if needed or source.start.startswith('"') or any(broken):
        return True
    remedy = "If they are not, pass `input_format='csv'`"
    source.note(f"{source.name}: quotes are read as part of the texts. {remedy}")
    return False


def _lines(block: str) -> Iterable[str]:
    return io.StringIO(block.replace("\0", _NUL), newline="")


def _literal(source: Source, separator: str, skip: int, padded: bool) -> _Records:
    for numbers, lines, faults in source.line_blocks():
        cut = max(skip + 1 - numbers.start, 0)
        lines = [line.replace("\t ", "\t") for line in lines] if padded else lines
        faults = {i - cut: cause for i, cause in faults.items() if i >= cut}
        yield numbers[cut:], [line.split(separator) for line in lines[cut:]], faults


def _quoted(source: Source, separator: str, skip: int, padded: bool) -> _Records:
    full = has_nul = has_flaw = has_escapes = False

    def blocks() -> Iterator[Iterable[str]]:
        nonlocal full, has_nul, has_flaw, has_escapes
        for number, block in enumerate(source.blocks()):
            full, has_nul = number > 0, has_nul or (_NUL != "\0" and "\0" in block)
            has_flaw, has_escapes = has_flaw or bool(source.flaw(block)), '\\"' in block
            yield _lines(block)

    lines = islice(chain.from_iterable(blocks()), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    while True:
        rows, starts, faults, full = [], [skip + reader.line_num + 1], {}, False
        try:
            for cells in reader:
                rows.append(cells)
                starts.append(skip + reader.line_num + 1)
                if full:
                    break
        except csv.Error as error:
            cause = next((c for key, c in _CSV_ERRORS.items() if key in str(error)), str(error))
            cause += _BACKSLASHES * has_escapes
            # Past a quote that runs over several lines, no one can tell where the rows start.
            if skip + reader.line_num > starts[-1]:
                raise ValueError(f"{source.name}, line {starts[-1]}: {cause}") from None
            faults[len(rows)] = cause
            rows.append([])
            starts.append(starts[-1] + 1)
        if not rows:
            return
        for i, row in enumerate(rows) if has_flaw else ():
            if flaw := source.flaw("".join(row)):
                rows[i], faults[i] = [], flaw
        if starts.pop() - starts[0] > len(rows):
            pairs = zip(starts, rows, strict=True)
            if line := next((n for n, row in pairs if _holds_rows(row, separator, padded)), 0):
                cause = "a quoted cell spans lines that look like rows. Check for a stray quote"
                source.note(f"{source.name}, line {line}: {cause}", "stray quote", most=1)
        if has_nul:
            rows = [[cell.replace(_NUL, "\0") for cell in row] for row in rows]
        yield starts, rows, faults


def _holds_rows(cells: list[str], separator: str, padded: bool) -> bool:
    """Two stray quotes make a well-formed file in which a cell swallows the rows between them."""
    # In prose, a comma has a space after it, or stands in a number such as 5,000.
    mark = f"[{separator}] " if padded else rf"[{separator}](?!\s|$|(?<=\d.)\d{{3}}\b)"
    for at, cell in enumerate(cells):
        rows = [re.split(mark, line) for line in cell.split("\n")[1:]]
        # The cells before a text are labels and numbers, which have few words.
        if rows and all(
            len(r) >= len(cells) > 1 and "".join(r[:at]).count(" ") <= at for r in rows
        ):
            return True
    return False
