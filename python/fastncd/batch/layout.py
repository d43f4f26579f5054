"""Which columns of the input go into the output, beside those that a task computes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastncd._base.arrays import Ints
from fastncd._base.atomic import PathLike
from fastncd.io.tables import Batch, Reader
from fastncd.io.tables.writers import (
    Schema,
    Verbatim,
    Writer,
    extensions,
    make_writer,
    output_format,
)

# The formats whose records are lines, with the extensions that an output in that format may have.
_LINE_FORMATS = {
    "jsonl": ("jsonl", "ndjson", "json"),
    "tabbed": ("tsv",),
    "lines": (),
    "fasttext": (),
}


@dataclass(frozen=True)
class Layout:
    """Writes ``row`` if `numbered`, then a task's columns, then the input's."""

    writer: Writer
    numbered: bool = False

    def encode(
        self, batch: Batch, positions: Sequence[int] | None, columns: Sequence[Sequence[Any]] = ()
    ) -> bytes:
        """The rows of `batch` that are at `positions`, or all of them for None."""
        own: Any = batch.kept or ([] if batch.names is None else [batch.names])
        own = [batch.lines or ()] if type(self.writer) is Verbatim else own
        inputs = [batch.rows, *own]
        if positions is not None:
            inputs = [[column[position] for position in positions] for column in inputs]
        return self.writer.encode([*inputs[: self.numbered], *columns, *inputs[1:]])

    def copies(self, reader: Reader, rows: Ints, total: int) -> Iterator[bytes]:
        """The output for these `rows`, which ascend from 0, of a reader that had `total` rows."""
        yield self.writer.start()
        done = 0
        for batch in reader.batches():
            start, stop = rows.searchsorted([done, done + len(batch)])
            yield self.encode(batch, (rows[start:stop] - done).tolist())
            done += len(batch)
        if done != total:
            raise ValueError(f"{reader.name} changed while it was being read")


def table_layout(format: str, schema: Schema, kept: Iterable[tuple[str, Any]]) -> Layout:
    """The layout of ``row``, the columns of `schema`, and the `kept` columns of the input."""
    return Layout(make_writer(format, _joined({"row": "int", **schema}, kept)), numbered=True)


def record_layout(reader: Reader, path: PathLike, chosen: str | None) -> tuple[Reader, Layout]:
    """The layout of whole records, and the reader that gives what it needs.

    The format is the `chosen` one, or that of the extension of `path`, or else the input's own.
    """
    extension, compression = extensions(path)
    asked = chosen.lower() if chosen else extension
    if reader.format in _LINE_FORMATS:
        own = "", "txt", extensions(reader.paths[0])[0], *_LINE_FORMATS[reader.format]
        if asked in own:
            return reader, Layout(Verbatim("verbatim" + compression, {}))
    is_delimited = reader.format in ("csv", "tsv")
    format = output_format(path, asked or (reader.format if is_delimited else "jsonl"))
    reader = reader.keeping(True)
    writer = make_writer(format, _joined({}, reader.kept_schema))
    # Cells that come from CSV or TSV go back as they were.
    writer.guards_formulas, writer.has_header = not is_delimited, reader.has_header
    writer.metadata = reader.metadata
    return reader, Layout(writer)


def _joined(schema: dict[str, Any], kept: Iterable[tuple[str, Any]]) -> Schema:
    for name, kind in kept:
        while name in schema:
            name = f"input_{name}"
        schema[name] = kind
    return schema
