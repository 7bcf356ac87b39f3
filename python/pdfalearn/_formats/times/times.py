"""A column of times, whatever its type, as integers that sort exactly."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._native import FormatError
from ..._native.formats import INTEGER, probe_stamps, time_gaps
from ..._util import polars as pl
from ..._util.checks import about
from ..._util.job import job
from ..._util.messages import option, phrase, quote
from ..columns.coded import BATCH_CELLS, MISSING, Rows
from ..columns.column import Column, Stamps
from ..columns.numbers import blank_absent, parse_numbers
from ..option_values import NANOSECONDS, SERIAL_OF_1970, Span, is_serial_date
from ..options import TableOptions
from .dates import parse_dates

_INT64_MAX = 2**63 - 1
# Dates that are all digits, and the place value of their year.
_COMPACT_DATES = {"%Y%m%d": 10**4, "%Y%m%d%H%M": 10**8, "%Y%m%d%H%M%S": 10**10}


@dataclass(frozen=True)
class Times:
    """Each row's time.

    Attributes:
        values: Integers or floats. A missing time is 0.
        nanoseconds: The length of one unit of `values`, or `None` if that is not known.
        scale: What `values` were multiplied by to make them whole.
        is_local: Whether they are clock times of no known zone, which are held as if in UTC.
    """

    values: NDArray[Any]
    missing: NDArray[np.bool_]
    nanoseconds: int | None
    scale: int = 1
    is_local: bool = False

    @classmethod
    def of(cls, values: pl.Series, nanoseconds: int | None, is_local: bool = False) -> "Times":
        missing = values.is_null().to_numpy() if values.has_nulls() else np.zeros(len(values), bool)
        return cls(values.fill_null(0).to_numpy(), missing, nanoseconds, is_local=is_local)

    def take(self, rows: Rows) -> "Times":
        return replace(self, values=self.values[rows], missing=self.missing[rows])

    def since(self, starts: "Times", rows: Rows) -> NDArray[np.float64]:
        """The time from the start of each of `rows` to its time here, or NaN."""
        spans = self.instants(rows) - starts.instants(rows)
        lengths = spans if self.nanoseconds is None else spans / np.timedelta64(1, "s")
        return np.where(starts.missing[rows], np.nan, lengths)

    def seconds(self) -> NDArray[np.float64]:
        """Each time as a float, or NaN. Numbers of no stated unit stay as they are."""
        unit, scale = self.nanoseconds, self.scale
        if unit == 1:
            # A float cannot hold a date's nanoseconds, so they would be rounded twice.
            unit, scale = 1000, 1000 * scale
        values = self.values
        if scale > 1:
            whole, part = np.divmod(values, scale)
            values = whole + part / scale
        if unit is not None:
            values = values * float(unit // 10**9) if unit >= 10**9 else values / (10**9 // unit)
        return np.where(self.missing, np.nan, values)

    def sort_keys(self) -> NDArray[np.int64]:
        if self.values.dtype.kind == "i":
            return self.values.astype(np.int64, copy=False)
        # The bits of a float sort as it does, once those of a negative one are turned round.
        bits = (self.values + 0.0).view(np.int64)
        keys: NDArray[np.int64] = np.where(bits < 0, bits ^ _INT64_MAX, bits)
        return keys

    def gaps(self, rows: Rows) -> NDArray[np.float64]:
        """The time to each of `rows` from the one before it, in seconds if the unit is known."""
        return time_gaps(self.values, rows.astype(np.uint32), self.to_seconds(), job("", 1, False))

    def to_seconds(self) -> tuple[float, float]:
        """A factor and a divisor for differences. One is 1, so that they round only once."""
        unit, second = self.nanoseconds or 10**9, 10**9 * self.scale
        return (unit // second, 1) if unit % second == 0 else (1, second / unit)

    def span(self) -> tuple[Any, Any] | None:
        """The first time and the last."""
        rows = np.flatnonzero(~self.missing) if self.missing.any() else None
        values = self.values if rows is None else self.values[rows]
        if not len(values):
            return None
        ends = np.array([values.argmin(), values.argmax()])
        first, last = self.instants(ends if rows is None else rows[ends])
        return first, last

    def length(self, span: Span, name: str) -> float:
        """`span` in the unit of `gaps`."""
        if self.nanoseconds is None and not span.bare:
            raise ValueError(
                phrase("the times are plain numbers, so {} needs their {time_unit=}", option(name))
            )
        return span.seconds

    def instants(self, rows: Rows) -> NDArray[Any]:
        """The times of `rows` as datetimes since 1970, or as floats if the unit is not known."""
        values = self.values.take(rows)
        if self.nanoseconds is None:
            return values.astype(np.float64) / self.scale
        largest = (
            max(-float(values.min(initial=0)), float(values.max(initial=0))) * self.nanoseconds
        )
        unit, size = ("ns", 1) if largest < 9e18 or self.nanoseconds == 1 else ("us", 1000)
        values *= self.nanoseconds // size
        whole: NDArray[Any] = values if values.dtype.kind == "i" else values.round()
        return whole.astype(np.int64, copy=False).view(f"datetime64[{unit}]")


def read_times(column: Column, options: TableOptions) -> Times:
    if isinstance(column.cells, Stamps):
        # A fault is met again below, where the rows' own text gives the message.
        with suppress(FormatError):
            if times := _from_stamps(column.cells, column, options):
                return times
    values = column.values
    if values.dtype == pl.Date:
        values = values.cast(pl.Datetime("ms"))
    if isinstance(dtype := values.dtype, pl.Datetime):
        if dtype.time_zone is None and options.timezone is not None:
            values = _localize(values, column, options)
        is_local = dtype.time_zone is None and options.timezone is None
        return Times.of(values.cast(pl.Int64), NANOSECONDS[dtype.time_unit], is_local)
    if isinstance(values.dtype, pl.Duration):
        return Times.of(values.cast(pl.Int64), NANOSECONDS[values.dtype.time_unit])
    if values.dtype.is_numeric() and values.dtype != pl.Decimal and options.time_format is None:
        return _from_numbers(values, column, options)
    column = replace(column, cells=values.cast(pl.String))
    if options.time_format is not None or starts_with_text(column):
        return _from_text(column, options)
    numbers = column.values.cast(pl.Int64, strict=False)
    if numbers.null_count() > column.values.null_count():
        numbers, faulty = parse_numbers(column, options.decimal)
        column.refuse(faulty, "is not a number, as the times above it are")
        rounded = _from_numbers(numbers, column, options)
        is_days = options.time_unit == "d"
        return (not is_days and _exact(column.values, numbers, rounded.nanoseconds)) or rounded
    return _from_numbers(numbers, column, options)


def read_starts(start: Column, ends: Times, rows: Rows | None, options: TableOptions) -> Times:
    """When each activity began. None of `rows`, or of all, may begin after its end."""
    starts = read_times(start, options)
    if starts.missing.all():
        return replace(ends, missing=starts.missing)
    if (starts.nanoseconds is None) != (ends.nanoseconds is None):
        raise start.fault(int(starts.missing.argmin()), "is not of the kind of the events' times")
    rows = np.arange(len(starts.values)) if rows is None else rows
    if (negative := ends.since(starts, rows) < 0).any():
        cause = phrase("is after the event's time: {time=} names the column of the ends")
        raise start.fault(int(rows[negative].min()), cause)
    return starts


def _from_stamps(stamps: Stamps, column: Column, options: TableOptions) -> Times | None:
    """Parses each day once, and adds each row's clock. `None` if the times are not of that kind.

    A late time of each day is parsed too. Where that is not as far from the day's start as its
    clock says, as when the clocks change, the day's rows are parsed one by one.
    """
    days, codes, numbers = stamps.days.texts(), stamps.days.codes, stamps.numbers
    if len(days) > max(1000, len(codes) // 4):
        return None
    if list(days) == [INTEGER] and options.time_format is None:
        values = pl.Series(numbers)
        if not stamps.days.is_complete():
            values = values.set(pl.Series(codes == MISSING), None)
        return _from_numbers(values, column, options)

    def with_days(others: pl.Series) -> Column:
        cells = pl.Series(list(days), dtype=pl.String).append(others)
        return replace(column, cells=cells, place=lambda _: column.place(0))

    probes = probe_stamps(days)
    probed, clocks = with_days(pl.Series(probes["texts"], dtype=pl.String)), probes["clocks"]
    if INTEGER in list(days) or not (options.time_format or starts_with_text(probed)):
        return None
    found = _from_text(probed, options)
    unit = found.nanoseconds or 1
    (starts, ends), (absent, lost) = np.split(found.values, 2), np.split(found.missing, 2)
    is_odd = (absent != lost) | (((ends - starts) * unit != clocks) & ~absent)
    times = numbers // unit
    for start in range(0, len(times), BATCH_CELLS):
        times[start : start + BATCH_CELLS] += starts.take(
            codes[start : start + BATCH_CELLS], mode="clip"
        )
    missing = np.zeros(len(times), bool)
    if absent.any() or not stamps.days.is_complete():
        missing = np.append(absent, True).take(codes, mode="clip")
        times[missing] = 0
    if is_odd.any():
        rows = np.flatnonzero(np.append(is_odd, False).take(codes, mode="clip"))
        own = _from_text(with_days(stamps.gather(rows).text()), options)
        times[rows], missing[rows] = own.values[len(days) :], own.missing[len(days) :]
    return Times(times, missing, unit, is_local=found.is_local)


def starts_with_text(column: Column) -> bool:
    """Whether the first value in a column of text is no number, so that all are read as dates."""
    known = blank_absent(column.values.drop_nulls().head(100)).drop_nulls().head(1)
    first = replace(column, cells=known, point_may_group=False)
    return all(parse_numbers(first, mark)[1].any() for mark in ".,")


def _exact(text: pl.Series, floats: pl.Series, nanoseconds: int | None) -> Times | None:
    """Decimals with more digits than a float has, as whole numbers, if 64 bits hold those."""
    if not (text.str.len_bytes() > 16).any():
        return None
    plain = text.str.strip_chars().str.replace(",", ".", literal=True)
    digits = int(plain.str.extract(r"\.([0-9]*[1-9])").str.len_bytes().max() or 0)  # type: ignore[arg-type]
    if digits > 9 or (nanoseconds or 0) % 10**digits:
        return None
    whole = (
        plain.cast(pl.Decimal(38, digits), strict=False).to_physical().cast(pl.Int64, strict=False)
    )
    if whole.null_count() > floats.null_count():
        return None
    if nanoseconds is None:
        return replace(Times.of(whole, None), scale=10**digits)
    return Times.of(whole, nanoseconds // 10**digits)


def _from_numbers(values: pl.Series, column: Column, options: TableOptions) -> Times:
    nanoseconds = None if options.time_unit is None else NANOSECONDS[options.time_unit]
    is_whole = values.dtype.is_integer()
    values = values if is_whole else values.cast(pl.Float64).fill_nan(None)
    whole = values.cast(pl.Int64, strict=False) if is_whole else values
    ends = pl.Series([values.min(), values.max()], dtype=values.dtype)

    def refuse(is_faulty: Callable[[pl.Series], pl.Series], cause: str) -> None:
        if is_faulty(ends.cast(pl.Float64).abs()).any():
            column.refuse(is_faulty(values.cast(pl.Float64).abs()), cause)

    refuse(pl.Series.is_infinite, "is not a finite time")
    if nanoseconds is not None:
        cause = f"is out of range for time_unit={options.time_unit!r}"
        refuse(lambda sizes: sizes * nanoseconds > 9e21, cause)
    if options.timed_option() and nanoseconds is None and is_whole:
        _refuse_compact_dates(whole, column)
    column.refuse(whole.is_null() & values.is_not_null(), "does not fit in 64 bits")
    if options.time_unit == "d" and ends.count() and all(map(is_serial_date, ends)):
        # A spreadsheet keeps milliseconds, and any further digits are rounding error.
        millis = (whole.cast(pl.Float64) - SERIAL_OF_1970) * (NANOSECONDS["d"] // 10**6)
        return Times.of(millis.round().cast(pl.Int64), 10**6)
    return Times.of(whole, nanoseconds)


def _refuse_compact_dates(numbers: pl.Series, column: Column) -> None:
    """As numbers, 20240131 and 20240201 sort rightly, but they are 70 apart."""
    for format, scale in _COMPACT_DATES.items():
        if numbers.count() and numbers.is_between(1900 * scale, 2100 * scale).all():
            dates = numbers.cast(pl.String).str.to_datetime(format, strict=False)
            if dates.count() == numbers.count():
                advice = phrase("{} or {time_unit=} decides", option("time_format", format))
                cause = "may be a date or a number, as may every time there: " + advice
                column.refuse(numbers.is_not_null(), cause)


def _from_text(column: Column, options: TableOptions) -> Times:
    dates, (text, _, zones) = parse_dates(column, options)
    micros, local = dates.micros, dates.micros.is_not_null() & ~dates.has_offset
    if options.timezone is not None and local.any():
        clocks = micros.set(dates.has_offset, None).cast(pl.Datetime("us"))
        micros = _localize(clocks, column, options, zones).cast(pl.Int64).zip_with(local, micros)
    elif dates.has_offset.any():
        cause = phrase(
            "has no offset, but other times there have one: {timezone=} says where it was taken"
        )
        column.refuse(local, cause)
    elif zones is not None and (others := zones != zones.drop_nulls().first()).any():
        cause = phrase(
            "names another zone than the times above it: {timezone=} says whose names those are"
        )
        column.refuse(others, cause + ', such as "Europe/Paris"')
    is_local = options.timezone is None and local.any()
    beyond_micros = r"[.,][0-9]{6}([0-9]{1,3})"
    if not (dates.may_have_nanos and text.str.contains(beyond_micros).any()):
        return Times.of(micros, 1000, is_local)
    column.refuse(micros.abs() >= _INT64_MAX // 1000, "is outside the years that nanoseconds span")
    nanos = text.str.extract(beyond_micros).str.pad_end(3, "0").cast(pl.Int64)
    return Times.of(micros * 1000 + nanos.fill_null(0), 1, is_local)


def _localize(
    clocks: pl.Series, column: Column, options: TableOptions, names: pl.Series | None = None
) -> pl.Series:
    """The instants at which the clocks of the options' time zone showed `clocks`.

    `names`, such as CET and CEST, tell apart the two times that one clock may show.
    """
    zone = options.timezone
    try:
        instants = clocks.dt.replace_time_zone(
            zone, ambiguous=options.ambiguous or "null", non_existent="null"
        )
    except pl.exceptions.PolarsError:
        cause = f"must be a name such as 'Europe/Paris', not {quote(zone)}"
        raise FormatError(about("timezone", cause)) from None
    if names is not None:
        early, late = (
            clocks.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
            for which in ("earliest", "latest")
        )
        instants = early.zip_with((early.dt.to_string("%Z") == names).fill_null(True), late)
        column.refuse(instants.dt.to_string("%Z") != names, f"is not a time of {zone}")
    lost = instants.is_null() & clocks.is_not_null()
    if lost.any():
        earliest = clocks.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        cause = phrase("never came in {}, where the clocks skipped it: is {timezone=} right?", zone)
        column.refuse(lost & earliest.is_null(), cause)
        advice = phrase('{ambiguous="earliest"} or {ambiguous="latest"} decides')
        column.refuse(lost, f"is ambiguous in {zone}, where the clocks went back: " + advice)
    return instants
