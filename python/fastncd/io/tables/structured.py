"""Formats that carry their own structure: JSON Lines, Parquet and workbooks."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import python_calamine as calamine

from fastncd._base.extras import require
from fastncd.io.tables.grid import (
    HEADER_ROWS,
    Grid,
    Rows,
    Wanted,
    fold,
    header_notes,
    numbered,
    pick,
)
from fastncd.io.tables.source import Source

PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_json_lines(source: Source) -> bool:
    """Whether the extension says so or, where it says nothing, the first line is a record."""
    if source.suffix in (".jsonl", ".ndjson", ".json"):
        return True
    if source.suffix in (".csv", ".tsv", ".txt", ".log"):
        return False
    try:
        return next(_objects(source), None) is not None
    except ValueError:
        return False


def _objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(source.bare_lines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if not isinstance(record, dict):
                raise ValueError("not an object")
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            if line.lstrip().startswith("["):
                cause = "an array"
            raise ValueError(
                f"{source.name}, line {number}: JSON Lines needs one whole object a line ({cause})"
            ) from None
        yield number, record


def open_json_lines(source: Source) -> Grid:
    """Open JSON Lines; its columns are the keys of all records, whatever their letter case."""
    keys: dict[str, None] = {}
    for _, record in _objects(source):
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(fold(key), []).append(key)

    def rows(columns: Sequence[int]) -> Rows:
        names = list(keys)
        choices = [[names[i], *spellings[fold(names[i])]] for i in columns]
        for number, record in _objects(source):
            yield number, [_first(record, choice) for choice in choices]

    return Grid(list(keys), rows)


def _first(record: dict[str, Any], keys: list[str]) -> Any:
    for key in keys:
        if key in record:
            return record[key]
    return None


@contextmanager
def _blaming(source: Source, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise ValueError(f"{source.name} is damaged, cut short or not {kind}: {error}") from None


def open_parquet(source: Source) -> Grid:
    """Open a Parquet file, of which only the columns in use are read."""
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    from pyarrow import ArrowException

    errors = (ArrowException, OSError, OverflowError, UnicodeError)
    with _blaming(source, "Parquet", *errors), source.open() as file:
        schema = parquet.read_schema(file)

    def rows(columns: Sequence[int]) -> Rows:
        names = [schema.names[column] for column in columns]
        number = 1
        with _blaming(source, "Parquet", *errors), source.open() as file:
            # Unbuffered, a whole row group is held at once, and that may be the whole file.
            table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            for batch in table.iter_batches(1024, columns=list(set(names)), use_threads=False):
                cells = [batch[name].to_pylist() for name in names]
                yield from enumerate(zip(*cells, strict=True), number)
                number += len(batch)

    return Grid(schema.names, rows, unit=None, types=schema.types)


def open_workbook(source: Source, wanted: Wanted, sheet: str | None) -> Grid:
    """Open the named sheet of a workbook, or the one that holds the table."""
    shown = calamine.SheetVisibleEnum.Visible
    with _blaming(source, "a workbook", calamine.CalamineError), source.open() as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [
            about.name
            for about in book.sheets_metadata
            if (fold(about.name) == fold(sheet) if sheet else about.visible == shown)
        ]
        if not names:
            raise ValueError(f"{source.name} has no sheet {sheet!r}, only {book.sheet_names}")
        sheets = {name: book.get_sheet_by_name(name) for name in names}

    heads = {name: data.to_python(nrows=HEADER_ROWS) for name, data in sheets.items()}
    signs = {
        name: max(map(wanted.signs, head)) if wanted.header else 0
        for name, head in heads.items()
        if head
    }
    best = [name for name in signs if signs[name] == max(signs.values())] or names[:1]
    if len(best) > 1 and (signs[best[0]] or not wanted.header):
        raise ValueError(f"{source.name} has tables on the sheets {best}: choose with --sheet")
    data, head = sheets[best[0]], heads[best[0]]
    cells = data.to_python()

    skip, columns = 0, numbered(data.width)
    if wanted.header and head:
        skip = (wanted.header_row(head) or 0) + 1
        columns = [str(name).strip() for name in head[skip - 1]]
        source.notes += header_notes(head, skip - 1, wanted, source.name)
    top = (data.start or (0, 0))[0] + 1

    def rows(wanted_columns: Sequence[int]) -> Rows:
        for number, row in islice(enumerate(cells, top), skip, None):
            yield number, pick(row, wanted_columns)

    return Grid(columns, rows, unit="sheet row", named=wanted.header)
