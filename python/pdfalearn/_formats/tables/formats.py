"""The reader of each format of tables. XES has none, since its keys are not known beforehand."""

from collections.abc import Callable

from ..source.source import Source
from .delimited import CsvTable
from .json_lines import json_table
from .logs import log_table
from .parquet import ParquetTable
from .table import Table
from .workbook import workbook_table

TABLE_READERS: dict[str, Callable[[Source], Table]] = {
    "csv": CsvTable,
    "jsonl": json_table,
    "log": log_table,
    "parquet": ParquetTable,
    "xlsx": workbook_table,
}
