"""Reading texts from files, and writing predictions to them.

`formats` picks a file's reader. Each reader returns a `layout.RawTable`, in which `reader` finds
the text and label columns. `table` collects and checks a whole file, and `writers` writes results.
"""

from fastncd.io.tables.cells import joined_text
from fastncd.io.tables.folder import folder_files
from fastncd.io.tables.labels import class_finder, label_list
from fastncd.io.tables.reader import Batch, Reader, Record, open_table
from fastncd.io.tables.source import digest_files
from fastncd.io.tables.table import Table, read_table

__all__ = [
    "Batch",
    "Reader",
    "Record",
    "Table",
    "class_finder",
    "digest_files",
    "folder_files",
    "joined_text",
    "label_list",
    "open_table",
    "read_table",
]
