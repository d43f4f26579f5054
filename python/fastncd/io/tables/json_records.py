"""JSON Lines, and JSON documents that hold a table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from fastncd._base.memory import check_memory
from fastncd.io.tables.cells import fold
from fastncd.io.tables.layout import Chunk, RawTable, Request
from fastncd.io.tables.source import Source

MAX_DOCUMENT_BYTES = 1 << 30
_SHAPES = (
    "The JSON that can be read is one object a line, an array of objects, or an object of columns "
    "as pandas' to_json writes by default"
)
_decode = json.JSONDecoder().decode

#: Consecutive records: the line of each, if it has one, and the records.
_Objects = Iterable[tuple[Sequence[int], list[dict[str, Any]]]]


def is_json(source: Source) -> bool:
    """Whether the extension says so or, where it says nothing, the file opens with a JSON key."""
    if source.suffix in (".csv", ".tsv", ".txt", ".log"):
        return False
    start = "".join(source.head[:1000].split())
    return source.suffix in (".jsonl", ".ndjson", ".json") or start.startswith(('{"', '[{"'))


def open_json(source: Source, request: Request) -> RawTable:
    """Open JSON. Its columns are the keys of the records, in whatever letter case each has them."""
    by_line = _is_one_record_a_line(source)
    value: Any = [] if by_line else _document(source)
    if _of_columns(value) and (request.names_in(value) or request.text):
        return _open_columns(value)
    value = [value] if isinstance(value, dict) and not _of_columns(value) else value
    if not (isinstance(value, list) and {*map(type, value)} <= {dict}):
        raise ValueError(f"{source.name} is JSON, but no table with a text column. {_SHAPES}")

    def objects() -> _Objects:
        return _json_lines(source) if by_line else [((), value)]

    wanted = {*map(fold, (*(request.text or ["text"]), request.label or "label", *request.keep))}
    keys: dict[str, None] = {}
    for _, records in objects():
        keys |= dict.fromkeys(chain.from_iterable(records))
        if wanted <= {*map(fold, keys)}:
            break
    names = list(keys)

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        for lines, records in objects():
            yield lines, [_column(records, names[column]) for column in used]

    return RawTable(names, chunks, unit="line" if by_line else None, hint=_SHAPES)


def _open_columns(value: dict[str, Any]) -> RawTable:
    # pandas keys each column's cells by the index of their row.
    columns = [c if isinstance(c, dict) else dict(enumerate(c)) for c in value.values()]
    index = dict.fromkeys(chain.from_iterable(columns))
    return RawTable([*value], lambda used: [((), [[*map(columns[i].get, index)] for i in used])])


def _column(records: list[dict[str, Any]], name: str) -> list[Any]:
    def in_other_case(record: dict[str, Any]) -> Any:
        return next((value for key, value in record.items() if fold(key) == fold(name)), None)

    return [record[name] if name in record else in_other_case(record) for record in records]


def _is_one_record_a_line(source: Source) -> bool:
    """Whether the first line is a whole object and more follows. One line is a document."""
    if source.head.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            first, _ = islice(filter(str.strip, chain.from_iterable(source.line_blocks())), 2)
            return isinstance(_decode(first), dict)
    return False


def _of_columns(value: Any) -> bool:
    return isinstance(value, dict) and {*map(type, value.values())} in ({dict}, {list})


def _json_lines(source: Source) -> _Objects:
    first = 1
    for lines in source.line_blocks():
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        records: list[Any] = []
        try:
            for number in numbers:
                records.append(_decode(lines[number - first]))
                if not isinstance(records[-1], dict):
                    raise ValueError("not an object")
        except (ValueError, RecursionError) as error:
            raise _invalid(source, number, error) from None
        yield numbers, records
        first += len(lines)


def _document(source: Source) -> Any:
    if (size := source.size) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"{source.name} is over 1 GiB, the limit for JSON: use JSON Lines")
    check_memory(8 * size, f"Reading {source.name}", "JSON Lines is read a little at a time.")
    try:
        return _decode("".join(source.blocks(whole_lines=False)))
    except (ValueError, RecursionError) as error:
        raise _invalid(source, getattr(error, "lineno", 1), error) from None


def _invalid(source: Source, line: int, error: Exception) -> ValueError:
    cause = getattr(error, "msg", error)
    return ValueError(f"{source.name}, line {line}: bad JSON ({cause}). {_SHAPES}")
