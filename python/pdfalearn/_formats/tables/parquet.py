"""A Parquet file as a table."""

import base64
import binascii
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

from ..._data.summary import Reading
from ..._util import polars as pl
from ..source.source import Source
from .frames import FrameTable, from_arrow, lazy_columns, with_paths
from .table import Fetched, Table

_MAX_PRECISION = 38
_ODD_OFFSET = re.compile(rb"[+-]\d\d:(?!00)\d\d\0")


class ParquetTable(FrameTable):
    """As from any file, symbols and categories are text.

    pyarrow reads what polars has no type for: the widest decimals, and a zone such as `+05:30`.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._content = None if source.is_plain_file else source.stream.read_bytes(source.job)
        self._types: dict[str, Any] = {}
        with self._opened() as file:
            schema = base64.b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
        with self._opened() as file:
            if not _ODD_OFFSET.search(schema):
                self._types = dict(pl.scan_parquet(file).collect_schema())
            self._stored = list(self._types) or self._arrow(file).schema_arrow.names
        names = list(dict.fromkeys([*self._stored, *source.constants]))
        super().__init__(Reading(source.name, "parquet"), names, self._read)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        # Given a name, polars would expand `*` and `[`, and fetch what looks like an address.
        path, content = self._source.path, self._content
        try:
            with path.open("rb") if content is None else io.BytesIO(content) as file:
                yield file
        except (
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
            OSError,
            binascii.Error,
        ) as error:
            raise self._source.fault(f"it cannot be read as Parquet: {error}") from None

    def _arrow(self, file: IO[bytes]) -> Any:
        try:
            from pyarrow.parquet import ParquetFile
        except ImportError:
            raise self._source.fault("its types need the package pyarrow") from None
        return ParquetFile(file)

    def _read(self, indices: list[int], rows: int | None) -> list[pl.Series]:
        names = [self.names[index] for index in indices]
        stored = [name for name in names if name in self._stored] or self._stored[:1]
        precisions = (getattr(self._types.get(name), "precision", 0) or 0 for name in stored)
        with self._opened() as file:
            if self._types and max(precisions) <= _MAX_PRECISION:
                _, convert = lazy_columns(pl.scan_parquet(file))
                columns = convert(list(map(self._stored.index, stored)), rows)
            else:
                columns = list(map(from_arrow, self._arrow(file).read(stored).slice(0, rows)))
        found, constants = dict(zip(stored, columns, strict=True)), self._source.constants
        return [
            found[name]
            if name in found
            else pl.repeat(constants[name], len(columns[0]), eager=True)
            for name in names
        ]

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        place, codes, columns, _ = super().fetch(coded, plain)
        for index, column in columns.items():
            dtype, options = column.values.dtype, self._source.options
            is_category = column.name == options.mark and options.mark_kind == "category"
            if is_category and dtype.is_integer():
                columns[index] = replace(column, cells=column.values.cast(pl.String))
            elif isinstance(dtype, pl.List) and not dtype.inner.is_nested():
                columns[index] = replace(column, cells=column.values.cast(pl.List(pl.String)))
        return Fetched(place, {index: own.as_text() for index, own in codes.items()}, columns)

    def holds_lists(self, index: int) -> bool:
        return isinstance(self._types.get(self.names[index]), pl.List | pl.Array)

    def refusal(self, cause: str) -> Exception:
        return self._source.fault(cause)


def parquet_table(source: Source) -> Table:
    return with_paths(ParquetTable(source), source.options, source.job)
