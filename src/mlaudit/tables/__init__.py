"""Read tables as people really save them, and say how they were read."""

from mlaudit.tables.build import ReadOptions
from mlaudit.tables.frames import from_frame
from mlaudit.tables.parquet import parquet_files
from mlaudit.tables.read import read_table
from mlaudit.tables.table import Table
from mlaudit.tables.write import write_table

__all__ = ["ReadOptions", "Table", "from_frame", "parquet_files", "read_table", "write_table"]
