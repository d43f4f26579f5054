"""Reading texts from files, and writing predictions to them.

`folder` turns a folder into shards, and `formats` picks each file's reader, which returns a
`layout.RawTable`. `columns` finds the fields in it, `shard` makes texts and labels of them, and
`reader` joins the shards. `table` collects and checks a whole input, and `writers` writes results.
"""

from fastncd.io.tables.cells import joined_text
from fastncd.io.tables.labels import class_finder, label_list
from fastncd.io.tables.reader import Reader, open_table
from fastncd.io.tables.rows import Batch, Record, line_batches
from fastncd.io.tables.source import digest_files
from fastncd.io.tables.table import Table, read_table

__all__ = [
    "Batch",
    "Reader",
    "Record",
    "Table",
    "class_finder",
    "digest_files",
    "joined_text",
    "label_list",
    "line_batches",
    "open_table",
    "read_table",
]
