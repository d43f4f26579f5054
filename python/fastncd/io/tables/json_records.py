"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from fastncd._base.memory import check_memory
from fastncd.io.tables.cells import fold
from fastncd.io.tables.layout import Chunk, RawTable, Request
from fastncd.io.tables.source import Source

MAX_DOCUMENT_BYTES = 1 << 30
_SHAPES = (
    "The JSON that can be read is one object a line, an array of objects, which a path may lead "
    "to, or an object of columns as pandas' to_json writes by default"
)
_decode, _decode_start = json.JSONDecoder().decode, json.JSONDecoder().raw_decode


def open_json(source: Source, request: Request) -> RawTable:
    """Open JSON. Its columns are the keys of the records, in whatever letter case each has them."""
    if _is_one_record_a_line(source):
        return _open_records("jsonl", lambda: _json_lines(source), request.keep is True)
    value, prefix = _records_on_path(_document(source), request.text[0] if request.text else "")
    if _of_columns(value) and request.names_in(value):
        return _open_columns(value)
    records = [value] if isinstance(value, dict) else value
    if not (isinstance(records, list) and {*map(type, records)} <= {dict}):
        raise ValueError(f"{source.name} is JSON, but no table with a text column. {_SHAPES}")
    lines = [*map(json.dumps, records)] if request.verbatim else None
    whole = Chunk(range(len(records)), [records], {}, lines)
    table = _open_records("json", lambda: [whole], True, prefix)
    return replace(table, hint=_SHAPES * isinstance(value, dict))


def _open_columns(value: dict[str, Any]) -> RawTable:
    # pandas keys each column's cells by the index of their row.
    columns = [c if isinstance(c, dict) else dict(enumerate(c)) for c in value.values()]
    index = dict.fromkeys(chain.from_iterable(columns))

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        yield Chunk(range(len(index)), [[*map(columns[i].get, index)] for i in used])

    return RawTable("columns", [*value], chunks, kinds="any")


def _open_records(
    format: str, read: Callable[[], Iterable[Chunk]], all_keys: bool, prefix: str = ""
) -> RawTable:
    """Open chunks whose one column is the records. The first chunk or all of them give the keys."""
    keys: dict[str, None] = {}
    for chunk in read():
        keys |= dict.fromkeys(chain.from_iterable(chunk.columns[0]))
        if keys and not all_keys:
            break
    names = list(keys)

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        for chunk in read():
            [records] = chunk.columns
            present = {key: fold(key) for key in {*chain.from_iterable(records)}}
            yield chunk._replace(columns=[_column(records, names[i], present) for i in used])

    unit = "line" if format == "jsonl" else None
    return RawTable(format, names, chunks, unit, sparse=True, prefix=prefix, kinds="any")


def _column(records: Sequence[dict[str, Any]], name: str, present: dict[str, str]) -> list[Any]:
    cells, folded = [record.get(name) for record in records], fold(name)
    for other in sorted(key for key, same in present.items() if same == folded and key != name):
        pairs = zip(cells, records, strict=True)
        cells = [
            record.get(other) if cell is None and name not in record else cell
            for cell, record in pairs
        ]
    return cells


def _is_one_record_a_line(source: Source) -> bool:
    """Whether the name says so, or the first line is a whole object and more lines follow."""
    start = source.start.lstrip()
    if source.format == "jsonl" or (source.suffix in (".jsonl", ".ndjson") and not source.format):
        # A document under such a name still shows itself by its opening.
        return not re.match(r"\[\s*\{|\{\s*\n\s+\"", start)
    with suppress(ValueError, RecursionError):
        first, _ = islice(filter(str.strip, source.lines() if start[:1] == "{" else ()), 2)
        return isinstance(_decode(first), dict)
    return not start


def _records_on_path(document: Any, path: str) -> tuple[Any, str]:
    """The first array of objects that a path meets and the path so far, or else the document."""
    value, prefix = document, ""
    for key in path.split(".")[:-1]:
        value, prefix = value.get(key) if isinstance(value, dict) else None, f"{prefix}{key}."
        if isinstance(value, list):
            return value, prefix
    return document, ""


def _of_columns(value: Any) -> bool:
    return isinstance(value, dict) and {*map(type, value.values())} in ({dict}, {list})


def _json_lines(source: Source) -> Iterator[Chunk]:
    for all_numbers, lines, flaws in source.line_blocks():
        numbers, records, faults, filled = [], list[Any](), {}, []
        for position, line in enumerate(lines):
            # Files that were joined end to end each bring their byte-order mark.
            line = line.removeprefix("\ufeff")
            try:
                record, end = _decode_start(trimmed := line.strip())
                if type(record) is not dict or end < len(trimmed):
                    raise ValueError("not one object")
            except (ValueError, RecursionError) as error:
                if not (trimmed or position in flaws):
                    continue
                record, faults[len(records)] = {}, flaws.get(position) or _cause(error)
            numbers.append(all_numbers[position])
            records.append(record)
            filled.append(line)
        yield Chunk(numbers, [records], faults, filled)


def _document(source: Source) -> Any:
    if (size := source.size) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"{source.name} is over 1 GiB, the limit for JSON: use JSON Lines")
    check_memory(8 * size, f"Reading {source.name}", "JSON Lines is read a little at a time.")
    text = "".join(source.checked(source.pieces()))
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise ValueError(f"{source.name}, line {line}: {_cause(error)}. {_SHAPES}") from None


def _cause(error: Exception) -> str:
    return f"bad JSON ({getattr(error, 'msg', error)})"
