"""Output formats. Each turns a batch of columns into bytes that can be appended to a file."""

import csv
import gzip
import json
import math
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fastncd._base.atomic import PathLike, is_stream
from fastncd._base.extras import require
from fastncd.io.tables.grid import ABSENT, cell_text

Columns = Sequence[Sequence[Any]]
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
            raise ValueError("Parquet needs a file: name one with -o")
    return found + ".gz" * name.endswith(".gz")


class Writer:
    """Turns batches into bytes. The finished file is the same wherever the batches were cut."""

    def __init__(self, format: str, schema: Schema) -> None:
        self.format, self.schema = format, schema
        self._kinds = [kind if isinstance(kind, str) else "arrow" for kind in schema.values()]

    def start(self) -> bytes:
        """What comes before the first row."""
        return b""

    def encode(self, columns: Columns) -> bytes:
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


class _Delimited(Writer):
    def start(self) -> bytes:
        return self._lines([[spreadsheet_text(name)] for name in self.schema])

    def encode(self, columns: Columns) -> bytes:
        return self._lines(list(map(self._cells, self._kinds, columns)))

    @staticmethod
    def _cells(kind: str, cells: Sequence[Any]) -> Sequence[Any]:
        if kind in ("int", "float"):
            return cells
        if kind in ("ints", "floats"):
            cells = [" ".join(map(str, cell or ())) for cell in cells]
        return [spreadsheet_text(_text(cell)) for cell in cells]

    def _lines(self, columns: Columns) -> bytes:
        lines: list[str] = []
        separator = "\t" if self.format.startswith("tsv") else ","
        # Before Python 3.13, a cell with a lone CR is quoted only if lines end in CR LF.
        writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator)
        writer.writerows(zip(*columns, strict=True))
        return _utf8("".join(f"{line[:-2]}\n" for line in lines))


class _JsonLines(Writer):
    def encode(self, columns: Columns) -> bytes:
        dump = json.JSONEncoder(ensure_ascii=False, default=_text).encode
        rows = zip(*(map(self._value, cells) for cells in columns), strict=True)
        return _utf8("".join(dump(dict(zip(self.schema, row, strict=True))) + "\n" for row in rows))

    @classmethod
    def _value(cls, cell: Any) -> Any:
        if isinstance(cell, list):
            return list(map(cls._value, cell))
        if isinstance(cell, dict):
            return {key: cls._value(value) for key, value in cell.items()}
        return None if cell is ABSENT or (type(cell) is float and not math.isfinite(cell)) else cell


class _Parquet(Writer):
    """Parquet cannot be appended to, so batches wait as Arrow messages until the end."""

    def __init__(self, format: str, schema: Schema) -> None:
        import pyarrow as pa

        super().__init__(format, schema)
        named = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "text": pa.string()}
        named |= {"ints": pa.list_(pa.int64()), "floats": pa.list_(pa.float64())}
        types: list[Any] = list(map(named.get, self._kinds, schema.values()))
        plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]
        self._arrow = pa.schema(zip(schema, plain, strict=True))

    def encode(self, columns: Columns) -> bytes:
        import pyarrow as pa

        arrays = [
            [None if cell is None or cell is ABSENT else _utf8(_text(cell)) for cell in cells]
            if kind == "text"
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
