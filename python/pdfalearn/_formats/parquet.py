"""A Parquet file as a table."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

from .._data.summary import Reading
from .._util import polars as pl
from .frames import FrameTable, from_arrow, lazy_columns
from .panics import unprinted_panics
from .source import Source
from .table import Fetched

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_MAX_PRECISION = 38


class ParquetTable(FrameTable):
    """As from any file, symbols and categories are text. `constants` are further columns."""

    def __init__(self, source: Source, constants: Mapping[str, str]) -> None:
        self._source, self._constants = source, constants
        self._content = None if source.is_plain_file else source.stream.read_bytes(source.job)
        with self._opened() as file:
            self._schema = pl.scan_parquet(file).collect_schema()
        names = list(dict.fromkeys([*self._schema, *constants]))
        super().__init__(Reading(source.name, "parquet"), names, self._read)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        # Given a name, polars would expand `*` and `[`, and fetch what looks like an address.
        path, content = self._source.path, self._content
        try:
            with (
                unprinted_panics(),
                _any_zone(),
                path.open("rb") if content is None else io.BytesIO(content) as file,
            ):
                yield file
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._source.fault(f"it cannot be read as Parquet: {error}") from None

    def _read(self, indices: list[int], rows: int | None) -> list[pl.Series]:
        wide = [index for index in indices if self._is_wide_decimal(index)]
        others = [index for index in indices if index not in wide]
        with self._opened() as file:
            added = {k: pl.lit(v) for k, v in self._constants.items() if k not in self._schema}
            _, convert = lazy_columns(pl.scan_parquet(file).with_columns(**added))
            found = dict(zip(others, convert(others, rows), strict=True))
            for index in wide:
                found[index] = self._wide_decimals(file, self.names[index]).slice(0, rows)
        return [found[index] for index in indices]

    def _is_wide_decimal(self, index: int) -> bool:
        dtype = self._schema.get(self.names[index])
        return isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MAX_PRECISION

    def _wide_decimals(self, file: IO[bytes], name: str) -> pl.Series:
        try:
            from pyarrow.parquet import ParquetFile
        except ImportError:
            raise self._source.fault(f"the decimals of {name!r} need the package pyarrow") from None
        return from_arrow(ParquetFile(file).read([name]).column(0))

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        place, codes, columns = super().fetch(coded, plain)
        for index, column in columns.items():
            dtype, options = column.values.dtype, self._source.options
            is_category = column.name == options.mark and options.mark_kind == "category"
            if is_category and dtype.is_integer():
                columns[index] = replace(column, cells=column.values.cast(pl.String))
            elif isinstance(dtype, pl.List) and not dtype.inner.is_nested():
                columns[index] = replace(column, cells=column.values.cast(pl.List(pl.String)))
        return Fetched(place, {index: own.as_text() for index, own in codes.items()}, columns)

    def holds_lists(self, index: int) -> bool:
        return isinstance(self._schema.get(self.names[index]), pl.List | pl.Array)

    def refusal(self, cause: str) -> Exception:
        return self._source.fault(cause)


@contextmanager
def _any_zone() -> Iterator[None]:
    """Without this, polars panics at a zone that is an offset, even in an unread column."""
    was_set = _ANY_ZONE in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[_ANY_ZONE]
