"""Recognizes times that are only dates, so that gaps are whole days and dates print as written.

Exports often give a date as the local midnight. As instants, such times are an hour further apart
across a change of the clocks, and east of Greenwich they fall on the day before. They are moved to
midnight in UTC if each is a midnight by its own offset, or if their time of day follows daylight
saving time and never varies otherwise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util import polars as pl
from ..columns.column import Column
from ..options import TableOptions
from .times import Times

_HOUR, _DAY = 3600, 86_400
# Without an offset, a midnight is taken for that of a zone from 10 hours behind UTC to 13 ahead.
_LARGEST_OFFSET = 13 * _HOUR
# Daylight saving time is recognized in this many dates, whose seasons are at least this long.
_MIN_DATES, _MIN_SEASON = 20, 60 * _DAY
_OFFSET = r"[0-9] ?([+-])([0-9]{2}):?([0-9]{2})?\s*$"


class PossibleDates(NamedTuple):
    """Distinct times that may be dates, in seconds since 1970, and each one's offset from UTC."""

    seconds: NDArray[np.int64]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, column: Column, times: Times, options: TableOptions) -> PossibleDates | None:
        """`None` if the times are plain numbers, or have more than two times of day."""
        if times.missing.all():
            return cls(np.zeros(0, np.int64), np.zeros(0, np.int64))
        if times.nanoseconds is None or options.calendar_dates is False:
            return None
        day = _DAY * 10**9 // times.nanoseconds
        if len(np.unique(times.values[:1000][~times.missing[:1000]] % day)) > 2:
            return None
        rows = pl.Series(times.values).set(pl.Series(times.missing), None).arg_unique().to_numpy()
        rows = rows[~times.missing[rows]]
        instants = times.instants(rows)
        seconds = instants.astype("datetime64[s]")
        if (seconds != instants).any() or len(np.unique(seconds.view(np.int64) % _DAY)) > 2:
            return None
        return cls(seconds.view(np.int64), _utc_offsets(column.take(rows), instants, options))

    @classmethod
    def joined(cls, parts: Sequence[PossibleDates | None]) -> PossibleDates | None:
        if any(part is None for part in parts):
            return None
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def day_shift(self, needs_evidence: bool) -> int | None:
        """The seconds that bring each time into its date in UTC, or `None` if they are no dates."""
        if not ((self.seconds + self.offsets) % _DAY).any():
            return int(self.offsets.max()) if len(self.offsets) else 0
        seconds = np.unique(self.seconds)
        clocks = (seconds + _LARGEST_OFFSET) % _DAY
        distinct = np.unique(clocks)
        if len(distinct) == 1:
            return None if needs_evidence else _LARGEST_OFFSET
        if len(distinct) > 2 or distinct[1] - distinct[0] != _HOUR:
            return None
        changes = np.flatnonzero(np.diff(clocks))
        is_seasonal = (
            len(seconds) >= _MIN_DATES
            and (np.diff(seconds) > _HOUR).all()
            and (seconds[changes[1:] + 1] - seconds[changes[:-1]] >= _MIN_SEASON).all()
        )
        return _LARGEST_OFFSET if is_seasonal or not needs_evidence else None


def _utc_offsets(
    column: Column, instants: NDArray[np.datetime64], options: TableOptions
) -> NDArray[np.int64]:
    """The offset that each time is written with, or else that of its zone, in seconds."""
    values = column.values
    zone = getattr(values.dtype, "time_zone", None)
    zone = options.timezone if zone in (None, "UTC") else zone
    local = pl.Series(instants).dt.replace_time_zone("UTC").dt.convert_time_zone(zone or "UTC")
    offsets = (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_seconds()
    if values.dtype == pl.String:
        # The last field of a date such as 2024-01-15 is no offset.
        with_clock = values.set(~values.str.contains(":.*[+-]").fill_null(False), None)
        sign, hours, minutes = with_clock.str.extract_groups(_OFFSET).struct.unnest()
        stated = (sign + "1").cast(pl.Int64) * (
            _HOUR * hours.cast(pl.Int64) + 60 * minutes.cast(pl.Int64).fill_null(0)
        )
        offsets = stated.fill_null(offsets)
    return offsets.to_numpy()


def as_dates(times: Times, day_shift: int) -> Times:
    """Each time as the start of its date in UTC."""
    if times.nanoseconds is None:
        return times
    day, shift = (seconds * 10**9 // times.nanoseconds for seconds in (_DAY, day_shift))
    return replace(times, values=(times.values + shift) // day * day)
