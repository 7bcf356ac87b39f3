"""What events and cases carry besides their symbols: marks, durations and attributes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import EXACT_INTEGERS, objects
from ..._data.symbols import Symbol
from ..._util import polars as pl
from ..._util.messages import message_of, phrase, warn
from ..columns.coded import MISSING, Coded, Rows
from ..columns.column import Column
from ..columns.numbers import count_with_units, parse_numbers
from ..events.events import Events
from ..options import TableOptions
from .ordering import Order


def marks(
    column: Column, rows: Rows, options: TableOptions
) -> tuple[NDArray[np.float64], Iterable[Symbol] | None]:
    """The marks of `rows`, and their categories if they are not real."""
    values, kind = column.values, options.mark_kind
    if isinstance(values.dtype, pl.Duration):
        values = values.cast(pl.Int64) / {"ms": 1e3, "us": 1e6, "ns": 1e9}[values.dtype.time_unit]
    elif values.dtype == pl.String and (kind == "real" or (kind is None and column.untyped)):
        numbers, faulty = parse_numbers(column, options.decimal)
        amounts = numbers.count() + count_with_units(values.filter(faulty))
        if kind == "real" or 2 * amounts >= numbers.count() + faulty.sum():
            advice = "" if kind else phrase(': {mark_kind="category"} takes any text')
            column.refuse(faulty, "is not a plain number" + advice)
            values = numbers
    if kind == "real" or (kind is None and values.dtype.is_numeric()):
        reals = values.cast(pl.Float64, strict=False)
        column.refuse(reals.is_null() & values.is_not_null(), "is not a number")
        column.refuse(reals.is_infinite(), "is not a finite mark")
        return reals.to_numpy()[rows], None
    names, codes = Coded.of(values).used(rows)
    return np.where(codes == MISSING, np.nan, codes), names


def refuse_negative(column: Column, seconds: Any, rows: Rows) -> None:
    if (negative := seconds < 0).any():
        raise column.fault(
            int(rows[negative].min()),
            phrase(
                "is before its case's previous event, which makes a negative duration: "
                '{order="time"} sorts the events'
            ),
        )


def attributes(events: Events, order: Order, options: TableOptions) -> dict[str, NDArray[Any]]:
    return {
        name: _array(_typed(events.case_attributes[name], options).gather(order.cases))
        if name in events.case_attributes
        else _array(_first_values(name, events, order, options))
        for name in options.case_columns()
    }


def event_attributes(events: Events, rows: Rows, options: TableOptions) -> dict[str, NDArray[Any]]:
    columns = events.event_attributes.items()
    return {name: _array(_typed(column, options).gather(rows)) for name, column in columns}


def _typed(column: Column, options: TableOptions) -> pl.Series:
    """Untyped text becomes numbers if all of it is, and none of it is a code such as `007`."""
    values = column.values
    if not column.untyped or values.dtype != pl.String or not values.count():
        return values.fill_nan(None) if values.dtype.is_float() else values
    whole = values.cast(pl.Int64, strict=False)
    if whole.cast(pl.String).equals(values):
        return whole
    numbers, faulty = parse_numbers(column, options.decimal)
    is_code = values.str.contains(r"^(0[0-9]|\+|[0-9]{16})")
    return values if faulty.any() or is_code.any() or not numbers.count() else numbers


def _first_values(name: str, events: Events, order: Order, options: TableOptions) -> pl.Series:
    """For each case, the first value that one of its events has."""
    column, rows, offsets = events.attributes[name], order.rows, order.offsets
    values = _typed(column, options).gather(rows)
    present = np.flatnonzero(values.is_not_null().to_numpy())
    owners = np.searchsorted(offsets, present, side="right") - 1
    is_first = np.diff(owners, prepend=-1) > 0
    firsts = np.full(len(offsets) - 1, -1)
    firsts[owners[is_first]] = present[is_first]
    differs = values.gather(present) != values.gather(firsts[owners])
    if differs.any():
        row = int(rows[present[differs.arg_true()[0]]])
        if isinstance(options.unfinished, str) and name == options.unfinished:
            cause = phrase(
                "differs within its case, and {unfinished=} takes one value for each case"
            )
            raise column.fault(row, cause)
        warn(
            message_of(
                column.fault(row, "differs from its case's first value, which is the one kept")
            )
        )
    return values.gather(pl.Series(firsts).replace(-1, None))


def _array(values: pl.Series) -> NDArray[Any]:
    """Integers with gaps become floats, unless that would round them."""
    is_gapped = values.dtype.is_integer() and values.has_nulls()
    if is_gapped and (values.cast(pl.Float64).abs() >= EXACT_INTEGERS).any():
        return objects(values.to_list())
    return values.to_numpy(writable=True)
