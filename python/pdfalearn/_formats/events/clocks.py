"""Makes one column of times where a table has the day and the clock apart, or no year."""

from dataclasses import replace

import numpy as np

from ..._util import polars as pl
from ..._util.messages import option, phrase, quote
from ..columns.column import Column
from ..options import TableOptions
from ..tables.names import key
from .events import Events

_CLOCK = "^[0-9]{1,2}:[0-9]{2}"
_COMPACT_CLOCK = r"^([01][0-9]|2[0-3])[0-5][0-9]([0-5][0-9](\.[0-9]+)?)?$"
_DAY = r"^([0-9]{6}|[0-9]{8}|[0-9]+[-/.][0-9A-Za-z]+[-/.][0-9]+)$"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_YEARLESS = rf"^({'|'.join(_MONTHS)}) +([0-9]{{1,2}}) ([0-9]{{2}}:[0-9]{{2}}:[0-9.]+)$"


def time_columns(
    events: Events, times: list[Column], dates: list[Column], options: TableOptions
) -> Events:
    """`events` with `times`. The time of day may be the last of those, or go with `dates`."""
    columns = [*dates, *times]
    joined = _joined(columns[:-1], columns[-1]) if len(columns) > 1 else None
    if joined is not None:
        times = [joined]
        events = events.noting(*(f"the day is from {quote(date.name)}" for date in dates))
    elif dates and _is_of_the_day(times[0].values) and dates[0].values.n_unique() > 1:
        day, clock = dates[0].name, times[0].name
        cause = (
            "the numbers in {} may start again each day of {}: {} sorts by both, and {} by the "
            "numbers first"
        )
        orders = option("time", [day, clock]), option("time", [clock, day])
        if options.order == "time" and "time" in events.guessed:
            raise events.fault(phrase(cause, quote(clock), quote(day), *orders))
    if times and (options.time_unit is None or "time_unit" in options.optional):
        times = [in_stated_unit(times[0]), *times[1:]]
    # A table that is sorted by case does not show where its years turn.
    is_in_order = bool(joined) or events.reading.format == "log"
    lacks_years = bool(times) and is_in_order and _matches(times[0].values, _YEARLESS)
    return replace(events, times=tuple(times), lacks_years=lacks_years)


def with_years(events: Events, options: TableOptions) -> Events:
    """Run on the events of all the files, since a year may turn between two of them."""
    if not events.lacks_years:
        return events
    times = _with_years(events.times[0], options.month_before), *events.times[1:]
    events = replace(events, times=times, lacks_years=False)
    return events.noting("the times have no year, so the years shown are made up")


def in_stated_unit(column: Column) -> Column:
    """As dates, if its name says what its numbers count, as OpenTelemetry's `timeUnixNano` does."""
    if not key(column.name).endswith("unixnano"):
        return column
    numbers = column.values.cast(pl.Int64, strict=False)
    is_whole = numbers.count() == column.values.count()
    return replace(column, cells=numbers.cast(pl.Datetime("ns"))) if is_whole else column


def _is_of_the_day(values: pl.Series) -> bool:
    """Whether they are numbers, and no greater than a day's seconds or its `hhmmss`."""
    if values.dtype != pl.String and not values.dtype.is_numeric():
        return False
    first = values.drop_nulls().head(1).cast(pl.Float64, strict=False)
    return bool(first.count()) and (values.cast(pl.Float64, strict=False) <= 240_000).all()


def _matches(values: pl.Series, pattern: str) -> bool:
    return values.dtype == pl.String and values.drop_nulls().head(1).str.contains(pattern).any()


def _joined(days: list[Column], clock: Column) -> Column | None:
    parts = [_as_day(column.values) for column in days]
    text = clock.values
    if text.dtype == pl.Time:
        text = text.dt.to_string("%T%.f")
    elif text.dtype.is_integer() and not text.is_between(0, 2359).all():
        text = text.cast(pl.String).str.zfill(6)
    elif text.dtype == pl.Duration:
        # A workbook's time of day is the time since its day began.
        text = text.dt.total_milliseconds().cast(pl.Datetime("ms")).dt.to_string("%T%.f")
    if any(_matches(part, ":") for part in parts):
        return None
    if not _matches(text, _CLOCK):
        if not (_matches(parts[0], _DAY) and _matches(text, "^[0-9.]{1,16}$")):
            return None
        # A spreadsheet drops the zeros in front.
        text = text.str.zfill(6) if (text.str.len_bytes() > 4).any() else text
        if not text.str.contains(_COMPACT_CLOCK).all():
            return None
    for part in reversed(parts):
        text = part + " " + text
    return replace(clock, cells=text)


def _as_day(values: pl.Series) -> pl.Series:
    if values.dtype.is_temporal() and values.dtype in (pl.Date, pl.Datetime):
        return values.dt.to_string("%F")
    return values.cast(pl.String).str.strip_suffix(" 00:00:00")


def _with_years(column: Column, month_before: int | None) -> Column:
    """Each time in the year that puts it nearest to the one above: syslog has no years.

    `month_before` is that of the line before the first, counted from January of the year 0.
    Without it, the years are made up.
    """
    text = column.values
    numbers = text.str.head(3).replace_strict(
        _MONTHS, range(12), default=None, return_dtype=pl.Int64
    )
    months = numbers.forward_fill().backward_fill().to_numpy()
    steps = np.diff(months, prepend=months[0] if month_before is None else month_before % 12)
    years = np.cumsum((steps < -6).astype(int) - (steps > 6))
    if month_before is not None:
        years += month_before // 12
    elif len(leap_days := text.str.contains("^Feb 29").arg_true()):
        years += 2004 - years[leap_days[0]]
    else:
        years += 2001 - years.min()
    dated = text + " " + pl.Series(years).cast(pl.String)
    return replace(column, cells=dated.zip_with(numbers.is_not_null(), text))
