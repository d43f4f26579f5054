"""Parquet and Arrow files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from fastncd._base.extras import require
from fastncd.io.tables.layout import Chunk, RawTable
from fastncd.io.tables.source import Source

_BATCH_ROWS, _BATCH_BYTES = 4096, 1 << 22


def open_arrow(source: Source, format: str) -> RawTable:
    """Open a Parquet or an Arrow file. Only the columns in use are converted."""
    library = require(
        f"pyarrow.{'parquet' if format == 'parquet' else 'ipc'}",
        "parquet",
        "Reading Parquet or Arrow",
    )
    read = _parquet_batches if format == "parquet" else _ipc_batches
    with source.seekable() as file:
        schema = read(library, file, [])[0]

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        names = [schema.names[column] for column in used]
        with source.seekable() as file:
            for batch in read(library, file, names)[1]:
                source.position = file.tell()
                batch.validate(full=True)
                rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES * len(batch) // (batch.nbytes or 1))
                for start in range(0, len(batch), rows):
                    part = batch.slice(start, rows)
                    cells = {name: part.column(name).to_pylist() for name in {*names}}
                    yield Chunk(range(len(part)), [cells[name] for name in names])

    about = {key: v for key, v in (schema.metadata or {}).items() if key == b"huggingface"}
    more = {"kinds": schema.types, "class_names": _class_names(schema), "metadata": about}
    return RawTable(format, schema.names, chunks, **more)


def _parquet_batches(parquet: Any, file: IO[bytes], names: list[str]) -> tuple[Any, Any]:
    # Without a buffer, Arrow holds a whole row group, which may be the whole file.
    table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    sizes = [group.total_byte_size // max(group.num_rows, 1) for group in groups]
    rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // max([1, *sizes]))
    batches = table.iter_batches(rows, columns=[*dict.fromkeys(names)], use_threads=False)
    return table.schema_arrow, batches


def _ipc_batches(ipc: Any, file: IO[bytes], names: list[str]) -> tuple[Any, Any]:
    is_stream, options = file.read(6) != b"ARROW1", ipc.IpcReadOptions(use_threads=False)
    file.seek(0)
    reader = (ipc.open_stream if is_stream else ipc.open_file)(file, options=options)
    batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
    return reader.schema, batches


def _class_names(schema: Any) -> dict[str, list[str]]:
    """The names that Hugging Face's metadata gives to the class numbers of each column."""
    found = {}
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        for column, about in json.loads(schema.metadata[b"huggingface"])["info"][
            "features"
        ].items():
            # A column of lists describes its items in one of two ways.
            about = about[0] if isinstance(about, list) else about.get("feature", about)
            if isinstance(about, dict) and isinstance(about.get("names"), list):
                found[column] = about["names"]
    return found
