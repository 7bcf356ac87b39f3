"""The reader of each format of tables. XES has none, since its keys are not known beforehand."""

from collections.abc import Callable
from functools import partial

from ..source.source import Source
from .delimited import CsvTable
from .json_table import json_table
from .logs import log_table
from .parquet import parquet_table
from .table import Table
from .workbook import workbook_table

TABLE_READERS: dict[str, Callable[[Source], Table]] = {
    "csv": CsvTable,
    "json": partial(json_table, format="json"),
    "jsonl": partial(json_table, format="jsonl"),
    "log": log_table,
    "parquet": parquet_table,
    "xlsx": workbook_table,
}
