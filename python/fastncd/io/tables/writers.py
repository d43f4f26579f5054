"""Output formats. Each turns a batch of columns into bytes that can be appended to a file."""

import json
import math
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fastncd._base.atomic import PathLike, is_stream
from fastncd._base.extras import require
from fastncd.io.tables.cells import cell_text

#: Each column's name and kind. A kind is an Arrow type or one of these:
#: "int", "float", "bool", "text"; "any", whose values keep the types that JSON gives them;
#: "ints" and "floats", lists that CSV joins by spaces; "labels" and "shares", joined by bars.
Schema = Mapping[str, Any]

_FORMATS = ("csv", "tsv", "jsonl", "parquet")
_ALIASES = {"": "csv", "txt": "csv", "ndjson": "jsonl"}
_COMPRESSIONS = (".gz", ".zst", ".xz", ".bz2")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+]([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ROW_GROUP = 16_384


def extensions(path: PathLike) -> tuple[str, str]:
    """A file's extension, and that of its compression.

    >>> extensions("out.JSONL.gz"), extensions("out")
    (('jsonl', '.gz'), ('', ''))
    """
    name = "" if is_stream(path) else os.path.basename(path).lower()
    compression = next(filter(name.endswith, _COMPRESSIONS), "")
    return Path(name.removesuffix(compression)).suffix[1:], compression


def output_format(path: PathLike, chosen: str | None = None) -> str:
    """The format that `path` asks for by its extension, such as ``"csv"`` or ``"jsonl.gz"``."""
    extension, compression = extensions(path)
    asked = chosen.lower() if chosen else extension
    if (found := _ALIASES.get(asked, asked)) not in _FORMATS:
        raise ValueError(f"cannot write {asked!r}: the formats are csv, tsv, jsonl and parquet")
    if found == "parquet":
        require("pyarrow", "parquet", "Writing Parquet")
        if is_stream(path):
            raise ValueError("Parquet needs a file: name one with `output`")
    return found + compression


class Writer:
    """Turns batches into bytes. The finished file is the same wherever the batches were cut."""

    #: Whether CSV and TSV begin with the columns' names, and pass cells to `spreadsheet_text`.
    has_header = guards_formulas = True
    #: What Parquet stores beside its columns.
    metadata: Mapping[bytes, bytes] | None = None

    def __init__(self, format: str, schema: Schema) -> None:
        self.format, self.schema = format, schema
        self._kinds = [kind if isinstance(kind, str) else "arrow" for kind in schema.values()]

    def start(self) -> bytes:
        """What comes before the first row."""
        return b""

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        """The bytes of a batch."""
        raise NotImplementedError

    def finish(self, appended: Path) -> Path:
        """Turn the appended batches into the finished file, in the same folder."""
        if not (compression := Path(self.format).suffix):
            return appended

        from xopen import xopen

        packed = appended.with_suffix(compression)
        with appended.open("rb") as source, xopen(packed, "wb", threads=0) as target:
            shutil.copyfileobj(source, target, 1 << 20)
        return packed


def make_writer(format: str, schema: Schema) -> Writer:
    """The writer of a format that `output_format` named."""
    kinds = {"csv": _Delimited, "tsv": _Delimited, "jsonl": _JsonLines, "parquet": _Parquet}
    return kinds[Path(format).stem](format, schema)


def spreadsheet_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula.

    >>> [spreadsheet_text(text) for text in ("=1+1", "-1", "-1+1", "a=b")]
    ["'=1+1", '-1', "'-1+1", 'a=b']
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _utf8(text: str) -> bytes:
    # JSON can bring in a lone surrogate, which goes out as the same escape.
    return text.encode(errors="backslashreplace")


def _text(cell: Any) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell_text(cell)


_dump = json.JSONEncoder(ensure_ascii=False, default=_text).encode


def _is_ascii(cells: Sequence[Any]) -> bool:
    return set(map(type, cells)) == {str} and all(map(str.isascii, cells))


def _formatted(kind: str, cells: Sequence[Any], format: Callable[[Any], str]) -> Iterable[str]:
    """Each cell as `format` writes it, with quick ways for columns of numbers and of labels."""
    types = set(map(type, cells))
    if kind in ("int", "float") and types <= {int, float} and math.isfinite(sum(cells)):
        return map(repr, cells)
    if types - {type(None)} in ({str}, {int}, {bool}):
        return map({cell: format(cell) for cell in set(cells)}.__getitem__, cells)
    return map(format, cells)


class Verbatim(Writer):
    """Writes one column of lines, each as it is."""

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        return _utf8("\n".join([*columns[0], ""]))


class _Delimited(Verbatim):
    """Cells are quoted by column, which is several times quicker than the csv module's rows."""

    def __init__(self, format: str, schema: Schema) -> None:
        super().__init__(format, schema)
        self._separator = "\t" if format.startswith("tsv") else ","
        self._needs_quotes = re.compile(f'[{self._separator}"\r\n]').search

    def start(self) -> bytes:
        return _utf8(self._separator.join(map(self._text, self.schema)) + "\n") * self.has_header

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        formats: dict[str, Callable[[Any], str]] = {
            **dict.fromkeys(("int", "float"), lambda cell: "" if cell is None else str(cell)),
            **dict.fromkeys(("ints", "floats"), lambda cell: " ".join(map(str, cell or ()))),
            "labels": lambda cell: self._text("|".join(map(_text, cell or ()))),
            "shares": lambda cell: "|".join(map(str, cell or ())),
        }
        pairs = zip(self._kinds, columns, strict=True)
        cells = (_formatted(kind, column, formats.get(kind, self._text)) for kind, column in pairs)
        lines = map(self._separator.join, zip(*cells, strict=True))
        # Readers skip a blank line, so a row of one empty cell is quoted.
        return super().encode([[line or '""' for line in lines]])

    def _text(self, cell: Any) -> str:
        text = spreadsheet_text(_text(cell)) if self.guards_formulas else _text(cell)
        return '"' + text.replace('"', '""') + '"' if self._needs_quotes(text) else text


class _JsonLines(Writer):
    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        line = "{" + ", ".join(_dump(name).replace("%", "%%") + ": %s" for name in self.schema)
        cells = (
            _formatted(kind, column, lambda cell: _dump(_finite(cell)))
            for kind, column in zip(self._kinds, columns, strict=True)
        )
        return _utf8("".join(map((line + "}\n").__mod__, zip(*cells, strict=True))))


def _finite(cell: Any) -> Any:
    """A cell with null in place of NaN and infinity, which JSON lacks."""
    if isinstance(cell, list | tuple):
        return list(map(_finite, cell))
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _without_dictionaries(kind: Any) -> Any:
    """An Arrow type with plain values at every depth: a lone batch cannot carry a dictionary."""
    import pyarrow as pa

    if pa.types.is_dictionary(kind):
        return _without_dictionaries(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_without_dictionaries(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(*map(_without_dictionaries, (kind.key_type, kind.item_type)))
    if kind.num_fields == 1 and (item := _without_dictionaries(kind.value_type)) != kind.value_type:
        return pa.list_(item)
    return kind


def _strings(cells: Sequence[Any]) -> Sequence[Any]:
    """Cells as Arrow takes them for a column of strings."""
    return cells if _is_ascii(cells) else [c if c is None else _utf8(_text(c)) for c in cells]


def _common_type(groups: Iterable[list[Any]]) -> Any:
    """The Arrow type that holds all these values, or string where Parquet has none."""
    import pyarrow as pa

    try:
        schemas = [pa.schema({"": pa.array(values).type}) for values in groups]
        [found] = pa.unify_schemas(schemas, promote_options="permissive").types
    except (ValueError, TypeError, OverflowError):
        return pa.string()
    return pa.string() if "struct<>" in str(found) else found


class _Parquet(Writer):
    """Parquet cannot be appended to, so batches wait as Arrow messages until the end.

    A column of the kind "any" waits as JSON, because its type is known only after the last row.
    """

    def __init__(self, format: str, schema: Schema) -> None:
        import pyarrow as pa

        super().__init__(format, schema)
        named = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_()}
        named |= dict.fromkeys(("text", "any"), pa.string()) | {"labels": pa.list_(pa.string())}
        named |= dict.fromkeys(("floats", "shares"), pa.list_(pa.float64()))
        named["ints"] = pa.list_(pa.int64())
        types: list[Any] = list(map(named.get, self._kinds, schema.values()))
        self._arrow = pa.schema(zip(schema, map(_without_dictionaries, types), strict=True))

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        import pyarrow as pa

        prepare: dict[str, Callable[[Sequence[Any]], Sequence[Any]]] = {
            "text": _strings,
            "any": lambda cells: _strings(list(map(_dump, cells))),
            "labels": lambda cells: [cell and _strings(cell) for cell in cells],
        }
        arrays = [prepare.get(k, list)(c) for k, c in zip(self._kinds, columns, strict=True)]
        return bytes(pa.record_batch(arrays, schema=self._arrow).serialize())

    def finish(self, appended: Path) -> Path:
        import pyarrow as pa
        from pyarrow import parquet

        def values(group: Any, column: int) -> list[Any]:
            return list(map(json.loads, group[column].to_pylist()))

        untyped = [column for column, kind in enumerate(self._kinds) if kind == "any"]
        schema = self._arrow.with_metadata(self.metadata or {})
        finished = appended.with_name("parquet")
        for column in untyped:
            found = _common_type(values(group, column) for group in self._groups(appended))
            schema = schema.set(column, schema[column].with_type(found))
        with finished.open("wb") as file, parquet.ParquetWriter(file, schema) as target:
            for group in self._groups(appended):
                arrays = group.columns
                for column in untyped:
                    cells = values(group, column)
                    arrays[column] = _strings(cells) if schema.types[column] == "string" else cells
                target.write_table(pa.table(arrays, schema=schema))
        return super().finish(finished)

    def _groups(self, appended: Path) -> Iterator[Any]:
        """The appended rows, in tables of `_ROW_GROUP` rows."""
        import pyarrow as pa

        waiting = self._arrow.empty_table()
        with appended.open("rb") as source:
            for message in pa.ipc.MessageReader.open_stream(source):
                batch = pa.ipc.read_record_batch(message, self._arrow)
                waiting = pa.concat_tables([waiting, pa.table(batch)])
                while len(waiting) >= _ROW_GROUP:
                    yield waiting[:_ROW_GROUP].combine_chunks()
                    waiting = waiting[_ROW_GROUP:]
        if len(waiting):
            yield waiting.combine_chunks()
