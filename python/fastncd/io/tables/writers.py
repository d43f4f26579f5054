"""Output formats. Each turns a batch of columns into bytes that can be appended to a file."""

import gzip
import json
import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fastncd._base.atomic import PathLike, atomic_path, is_stream
from fastncd._base.extras import require
from fastncd.io.tables.cells import cell_text

#: Each column's name and kind: "int", "float", "bool", "text", "ints", "floats" or an Arrow type.
Schema = Mapping[str, Any]

_FORMATS = {"": "csv", "txt": "csv", "ndjson": "jsonl"} | {
    name: name for name in ("csv", "tsv", "jsonl", "parquet")
}
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+]([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ROW_GROUP = 16_384


def output_format(path: PathLike, chosen: str | None = None) -> str:
    """The format that `path` asks for by its extension, such as ``"csv"`` or ``"jsonl.gz"``."""
    name = "" if is_stream(path) else os.path.basename(path).lower()
    asked = chosen.lower() if chosen else Path(name.removesuffix(".gz")).suffix[1:]
    found = _FORMATS.get(asked)
    if found is None:
        raise ValueError(f"cannot write {asked!r}: the formats are csv, tsv, jsonl and parquet")
    if found == "parquet":
        require("pyarrow", "parquet", "Writing Parquet")
        if is_stream(path):
            raise ValueError("Parquet needs a file: name one with `output`")
    return found + ".gz" * name.endswith(".gz")


class Writer:
    """Turns batches into bytes. The finished file is the same wherever the batches were cut."""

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
        if not self.format.endswith(".gz"):
            return appended
        packed = appended.with_suffix(".gz")
        with (
            appended.open("rb") as source,
            packed.open("wb") as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) as target,
        ):
            shutil.copyfileobj(source, target)
        return packed


def make_writer(format: str, schema: Schema) -> Writer:
    """The writer of a format that `output_format` named."""
    kinds = {"csv": _Delimited, "tsv": _Delimited, "jsonl": _JsonLines, "parquet": _Parquet}
    return kinds[format.removesuffix(".gz")](format, schema)


def write_table(
    path: PathLike, format: str, schema: Schema, columns: Sequence[Sequence[Any]]
) -> None:
    """Write a whole table to a file, which keeps its old contents if that fails."""
    writer = make_writer(format, schema)
    with tempfile.TemporaryDirectory(prefix="fastncd-") as folder, atomic_path(path) as target:
        rows = Path(folder, "rows")
        rows.write_bytes(writer.start() + writer.encode(columns))
        target.write_bytes(writer.finish(rows).read_bytes())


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


class _Delimited(Writer):
    """Cells are quoted by column, which is several times quicker than the csv module's rows."""

    def __init__(self, format: str, schema: Schema) -> None:
        super().__init__(format, schema)
        self._separator = "\t" if format.startswith("tsv") else ","
        self._needs_quotes = re.compile(f'[{self._separator}"\r\n]').search

    def start(self) -> bytes:
        return _utf8(self._separator.join(map(self._text, self.schema)) + "\n")

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        formats: dict[str, Callable[[Any], str]] = {
            **dict.fromkeys(("int", "float"), lambda cell: "" if cell is None else str(cell)),
            **dict.fromkeys(("ints", "floats"), lambda cell: " ".join(map(str, cell or ()))),
        }
        pairs = zip(self._kinds, columns, strict=True)
        cells = (_formatted(kind, column, formats.get(kind, self._text)) for kind, column in pairs)
        return _utf8("\n".join([*map(self._separator.join, zip(*cells, strict=True)), ""]))

    def _text(self, cell: Any) -> str:
        text = spreadsheet_text(_text(cell))
        return '"' + text.replace('"', '""') + '"' if self._needs_quotes(text) else text


class _JsonLines(Writer):
    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        dump = json.JSONEncoder(ensure_ascii=False, default=_text).encode
        line = "{" + ", ".join(dump(name).replace("%", "%%") + ": %s" for name in self.schema)
        cells = (
            _formatted(kind, column, lambda cell: dump(_finite(cell)))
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


class _Parquet(Writer):
    """Parquet cannot be appended to, so batches wait as Arrow messages until the end."""

    def __init__(self, format: str, schema: Schema) -> None:
        import pyarrow as pa

        super().__init__(format, schema)
        named = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "text": pa.string()}
        named |= {"ints": pa.list_(pa.int64()), "floats": pa.list_(pa.float64())}
        types: list[Any] = list(map(named.get, self._kinds, schema.values()))
        self._arrow = pa.schema(zip(schema, map(_without_dictionaries, types), strict=True))

    def encode(self, columns: Sequence[Sequence[Any]]) -> bytes:
        import pyarrow as pa

        arrays = [
            [None if cell is None else _utf8(_text(cell)) for cell in cells]
            if kind == "text" and not _is_ascii(cells)
            else cells
            for kind, cells in zip(self._kinds, columns, strict=True)
        ]
        return bytes(pa.record_batch(arrays, schema=self._arrow).serialize())

    def finish(self, appended: Path) -> Path:
        import pyarrow as pa
        from pyarrow import parquet

        finished = appended.with_name("parquet")
        waiting = self._arrow.empty_table()
        with (
            appended.open("rb") as source,
            finished.open("wb") as file,
            parquet.ParquetWriter(file, self._arrow) as target,
        ):
            for message in pa.ipc.MessageReader.open_stream(source):
                batch = pa.ipc.read_record_batch(message, self._arrow)
                waiting = pa.concat_tables([waiting, pa.table(batch)])
                while len(waiting) >= _ROW_GROUP:
                    target.write_table(waiting[:_ROW_GROUP].combine_chunks())
                    waiting = waiting[_ROW_GROUP:]
            if len(waiting):
                target.write_table(waiting.combine_chunks())
        return super().finish(finished)
