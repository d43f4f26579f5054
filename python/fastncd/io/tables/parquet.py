"""Parquet: one file, or the folder of parts that Dask and Spark write."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from fastncd._base.extras import require
from fastncd.io.tables.layout import Chunk, RawTable
from fastncd.io.tables.source import Source

SUFFIXES = (".parquet", ".parq", ".pq")
_BATCH_ROWS, _BATCH_BYTES = 4096, 1 << 22
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parquet_parts(files: list[str]) -> list[str]:
    """The parts among a folder's files, with part 10 after part 9; none if it holds other data."""
    parts = [name for name in files if not re.search("(^|/)_", name)]
    if not all(name.lower().endswith(SUFFIXES) for name in parts):
        return []
    return sorted(parts, key=lambda name: re.sub("[0-9]+", lambda n: n[0].zfill(20), name))


def open_parquet(source: Source, parts: Sequence[str] = ()) -> RawTable:
    """Open a file, or those `parts` of a folder. Only the columns in use are read."""
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    import pyarrow as pa

    files = [replace(source, path=source.path / p, name=f"{source.name}/{p}") for p in parts]
    # A partitioned table keeps a column in its folders' names, such as label=billing.
    folders = [dict(re.findall("([^/=]+)=([^/]*)/", part)) for part in parts]
    files, folders = files or [source], folders or [{}]
    schemas = []
    for part in files:
        with part.open() as file:
            schemas.append(parquet.read_schema(file))
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive") if parts else schemas[0]
    except pa.ArrowException as error:
        raise ValueError(f"the parts of {source.name} are not one table: {error}") from None
    for name in folders[0]:
        schema = schema if name in schema.names else schema.append(pa.field(name, pa.string()))

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        names = [schema.names[column] for column in used]
        for part, own, folder in zip(files, schemas, folders, strict=True):
            same = {key: unquote(v) for key, v in folder.items() if v != _MISSING_PARTITION}
            with part.open() as file:
                # Without a buffer, Arrow holds a whole row group, which may be the whole file.
                table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                stored = [name for name in own.names if name in names]
                groups = [*map(table.metadata.row_group, range(table.num_row_groups))]
                sizes = [group.total_byte_size // max(group.num_rows, 1) for group in groups]
                rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // max([1, *sizes]))
                for batch in table.iter_batches(rows, columns=stored, use_threads=False):
                    cells = batch.to_pydict()
                    yield (), [cells.get(name) or [same.get(name)] * len(batch) for name in names]

    return RawTable(schema.names, chunks, types=schema.types)
