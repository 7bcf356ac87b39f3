"""Times that are not what they say: dates among times of day, and placeholders for no date."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._util import polars as pl
from ..._util.messages import phrase
from ..columns.column import Stamps
from ..events.events import Events
from ..options import TableOptions
from ..times.times import Times
from .survey import Steps

_DAY = 86_400 * 10**9
# What databases and spreadsheets write for "never" and "not yet".
_PLACEHOLDERS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31"], "M8[D]"
)
# A placeholder is at least this far from every real time.
_FAR = np.timedelta64(15 * 365, "D")


def without_placeholders(events: Events, times: Times, options: TableOptions) -> Times:
    """Refuses a placeholder among real dates or, with `skip_incomplete`, takes it as missing."""
    span = times.span()
    if span is None or times.nanoseconds is None:
        return times
    # A zone's offset may have moved it by a day.
    first, last = np.array(span).astype("M8[D]")
    ends = [day for day in (first, last) if (abs(day - _PLACEHOLDERS).astype(int) <= 1).any()]
    if not ends or last - first < _FAR:
        return times
    days = times.instants(np.arange(len(times.values))).astype("M8[D]")
    is_odd = np.isin(days, ends) & ~times.missing
    real = days[~is_odd & ~times.missing]
    if len(real) <= is_odd.sum() or any(abs(real - day).min() < _FAR for day in ends):
        return times
    if not options.skip_incomplete:
        cause = phrase(
            'is far from the other times, and seems to mean "no date": {skip_incomplete=True} '
            "drops such rows, and {time=False} ignores the times"
        )
        raise events.times[0].fault(int(is_odd.argmax()), cause)
    return replace(times, values=np.where(is_odd, 0, times.values), missing=times.missing | is_odd)


def with_dates_in_place(
    events: Events, times: Times, kept: NDArray[np.intp] | None, falls: int
) -> Times:
    """Where only dates without a time of day make the times fall, each gets the time before it.

    As midnight, such a date would come before the earlier rows of its case on that day.
    """
    if not falls or times.nanoseconds is None or times.nanoseconds >= _DAY:
        return times
    day, cells = _DAY // times.nanoseconds, events.times[0].cells
    is_clock = isinstance(cells, Stamps) and not times.is_local
    is_date = (cells.numbers if is_clock else times.values % day) == 0  # type: ignore[union-attr]
    if is_date.all() or is_date.sum() < falls:
        return times
    rows = np.arange(len(is_date)) if kept is None else kept
    frame = pl.DataFrame({"case": events.cases.codes[rows], "time": times.values[rows]})
    latest = frame.select(pl.col("time").cum_max().over("case"))["time"].to_numpy()
    values, moves = times.values.copy(), is_date[rows] & (latest - times.values[rows] < day)
    values[rows[moves]] = latest[moves]
    moved = replace(times, values=values)
    return times if Steps.of(events.cases, moved, kept).falls else moved
