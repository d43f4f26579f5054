"""Reading texts from files, and writing predictions to them."""

from fastncd.io.tables.reader import Reader, Record, open_table
from fastncd.io.tables.table import Table, read_table

__all__ = ["Reader", "Record", "Table", "open_table", "read_table"]
