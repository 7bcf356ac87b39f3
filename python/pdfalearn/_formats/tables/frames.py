"""pandas, polars and Arrow tables. Only the columns in use are converted."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._data.summary import Reading
from ..._native import Job
from ..._util import polars as pl
from ..._util.messages import Place
from ..columns.coded import Locator
from ..columns.column import Column
from ..options import TableOptions
from .json_table import rows_as_json
from .table import PREVIEW_ROWS, Fetched, Table, with_codes

# Given the indices of some columns and perhaps a number of rows, those columns.
Convert = Callable[[list[int], int | None], list[pl.Series]]
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")


class FrameTable(Table):
    """Typed columns."""

    def __init__(
        self, reading: Reading, names: list[str], convert: Convert, place: Locator | None = None
    ) -> None:
        self.reading, self.names, self._convert = reading, names, convert
        self._place = place or (lambda row: Place(str(reading.source), row, "row", 0))

    def preview(self, index: int) -> pl.Series:
        try:
            return self._columns([index], PREVIEW_ROWS)[0].values
        except (pl.exceptions.PolarsError, OverflowError, TypeError, ValueError):
            # The column may never be used. If it is, `fetch` says what is wrong with it.
            return pl.Series([], dtype=pl.Null)

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        indices = sorted(coded | plain)
        columns = dict(zip(indices, self._columns(indices, None), strict=True))
        for column in columns.values():
            if column.values.dtype == pl.Object:
                raise self.refusal(f"{column.name!r} holds Object, not one value")
        return with_codes(self._place, columns, coded)

    def _columns(self, indices: list[int], rows: int | None) -> list[Column]:
        found = zip(indices, self._convert(indices, rows), strict=True)
        return [_plain(Column(self.names[i], own.alias(""), self._place)) for i, own in found]

    def as_json(self) -> bytes:
        """A line for each row."""
        columns = zip(self.names, self._convert([*range(len(self.names))], None), strict=True)
        frame = pl.DataFrame({name: own for name, own in columns if _has_json(own.dtype)})
        return frame.write_ndjson().encode()

    def refusal(self, cause: str) -> Exception:
        return TypeError(f"{self.reading.source}: " + cause)


def _has_json(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return all(_has_json(field.dtype) for field in dtype.fields)
    return _has_json(dtype.inner) if dtype.is_nested() else dtype not in (pl.Binary, pl.Object)


def with_paths(table: FrameTable, options: TableOptions, work: Job) -> Table:
    """`table`, or else its rows as JSON if an option names a path into one of its columns."""
    dotted = (name for name in options.column_names() if name not in table.names)
    if options.records is None and not any(n.split(".")[0] in table.names for n in dotted):
        return table
    return rows_as_json(table.as_json(), table.reading, options, work)


def _plain(column: Column) -> Column:
    """Text for what stands for text, and lists for arrays."""
    values, dtype = column.values, column.values.dtype
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        values = values.cast(pl.String)
    elif isinstance(dtype, pl.Array):
        values = values.arr.to_list()
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone not in (None, "UTC"):
        values = in_zone(values, dtype.time_zone)
    elif dtype == pl.Binary:
        try:
            values = values.cast(pl.String)
        except pl.exceptions.PolarsError:
            sound = [b is None or b.decode(errors="ignore").encode() == b for b in values]
            raise column.fault(sound.index(False), "is bytes that are not UTF-8") from None
    return replace(column, cells=values)


def in_zone(instants: pl.Series, zone: object) -> pl.Series:
    """Datetimes in UTC as those of `zone`. They stay in UTC if polars does not know that one."""
    assert isinstance(instants.dtype, pl.Datetime)
    values = instants.to_physical().cast(pl.Datetime(instants.dtype.time_unit, "UTC"))
    try:
        return values.dt.convert_time_zone(str(zone).removeprefix("UTC") or "UTC")
    except pl.exceptions.PolarsError:
        return values


class _PandasTable(FrameTable):
    def __init__(self, frame: Any, place: Locator | None) -> None:
        def convert(indices: list[int], rows: int | None) -> list[pl.Series]:
            return [from_pandas(frame.iloc[:rows, index]) for index in indices]

        super().__init__(Reading("the table", "pandas"), [*map(str, frame.columns)], convert, place)
        self._frame = frame

    def as_json(self) -> bytes:
        exact = {"date_format": "iso", "date_unit": "ns", "double_precision": 15}
        return str(
            self._frame.to_json(orient="records", lines=True, default_handler=str, **exact)
        ).encode()

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        """A period is its name as a case or a symbol, and otherwise the time at which it starts."""
        found = super().fetch(coded, plain)
        for index in plain:
            column = self._frame.iloc[:, index]
            if isinstance(column.dtype, sys.modules["pandas"].PeriodDtype):
                starts = from_pandas(column.dt.to_timestamp())
                found.plain[index] = replace(found.plain[index], cells=starts)
        return found


def frame_table(frame: Any, place: Locator | None = None) -> FrameTable:
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        table = frame.reset_index(levels) if levels else frame
        return _PandasTable(table, place)
    if arrow is not None and isinstance(frame, arrow.Table | arrow.RecordBatch):
        return FrameTable(
            Reading("the table", "Arrow"),
            frame.column_names,
            lambda indices, rows: [from_arrow(frame.column(i).slice(0, rows)) for i in indices],
        )
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        if not hasattr(frame, "__arrow_c_stream__"):
            kind = type(frame).__name__
            raise TypeError(f"expected a pandas, polars or Arrow table, not {kind}")
        frame = pl.DataFrame(frame)
    return FrameTable(Reading("the table", "polars"), *lazy_columns(frame.lazy()))


def lazy_columns(frame: pl.LazyFrame) -> tuple[list[str], Convert]:
    def convert(indices: list[int], rows: int | None) -> list[pl.Series]:
        chosen = frame.select(pl.nth(index).alias(str(index)) for index in indices)
        return chosen.slice(0, rows).collect().get_columns()

    return frame.collect_schema().names(), convert


def from_arrow(column: Any) -> pl.Series:
    """polars has neither Arrow's widest decimals, nor its zones that are offsets."""
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if arrow.types.is_decimal256(column.type):
        return pl.Series(column.cast(arrow.string())).str.to_decimal(scale=column.type.scale)
    if arrow.types.is_timestamp(column.type) and column.type.tz:
        return in_zone(pl.Series(column.cast(arrow.timestamp(column.type.unit))), column.type.tz)
    return pl.Series(column)


def from_pandas(column: Any) -> pl.Series:
    """Python objects of mixed kinds, which polars would refuse or conflate, go as their text."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        names = from_pandas(column.cat.categories.to_series())
        return names.gather(pl.Series(column.cat.codes.to_numpy("int64")).replace(-1, None))
    if isinstance(dtype, pandas.ArrowDtype):
        return from_arrow(sys.modules["pyarrow"].array(column))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return in_zone(from_pandas(column.dt.tz_convert(None)), dtype.tz)
    if isinstance(dtype, pandas.PeriodDtype):
        return pl.Series(column.astype(str).where(column.notna(), None).tolist(), dtype=pl.String)
    if isinstance(dtype, np.dtype) and dtype.kind in "Mm" and column.dt.unit == "s":
        column = column.dt.as_unit("ms")
    # polars takes pandas' own types through pyarrow, which pandas loads if it is installed.
    is_own = isinstance(dtype, pandas.IntervalDtype | pandas.SparseDtype)
    if (
        dtype != np.dtype(object)
        and not is_own
        and (isinstance(dtype, np.dtype) or sys.modules.get("pyarrow"))
    ):
        return pl.Series("", column)
    column = column.astype(object)
    values = column.where(column.notna(), None).tolist()
    kind = pandas.api.types.infer_dtype(column)
    if kind in (*NUMBER_KINDS, "boolean", "bytes"):
        return pl.Series(values, strict=False)
    if kind == "mixed" and all(isinstance(v, list | tuple | np.ndarray | None) for v in values):
        lists = [v.tolist() if isinstance(v, np.ndarray) else v and list(v) for v in values]
        return _from_lists(lists)
    return pl.Series([v if v is None else str(v) for v in values], dtype=pl.String)


def _from_lists(lists: list[Any]) -> pl.Series:
    """polars takes the items' type from the first list, and would make nulls of other types."""
    kinds = {type(item) for own in lists for item in own or ()}
    if kinds == {int}:
        return pl.Series([own and list(own) for own in lists], dtype=pl.List(pl.Int64))
    return text_lists(lists)


def text_lists(lists: list[Any]) -> pl.Series:
    """Lists of values or of records, or `None`, with every value as text."""

    def text(value: object) -> str | None:
        return None if value is None or value != value else str(value)

    flat = [item for own in lists for item in own or ()]
    if not any(isinstance(item, dict | list | tuple) for item in flat):
        return pl.Series([[text(v) for v in own or ()] for own in lists], dtype=pl.List(pl.String))
    if not all(isinstance(item, dict) for item in flat):
        return pl.Series([[[]] for _ in lists], dtype=pl.List(pl.List(pl.String)))
    keys = list(dict.fromkeys(key for item in flat for key in item)) or [""]
    records = [[{str(k): text(item.get(k)) for k in keys} for item in own or ()] for own in lists]
    return pl.Series(records, dtype=pl.List(pl.Struct(dict.fromkeys(map(str, keys), pl.String))))
