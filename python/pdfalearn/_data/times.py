"""Moments as users give them, and a sample's times as NumPy arrays."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._util import checks
from .._util.messages import phrase

Moment: TypeAlias = float | str | date | np.datetime64

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class SampleTimes(NamedTuple):
    """Datetimes in UTC, or floats where the source stated no unit.

    Attributes:
        events: One for each event, or `None` if only the starts are known.
        starts, cutoffs: One for each row.
    """

    events: NDArray[Any] | None
    starts: NDArray[Any]
    cutoffs: NDArray[Any]


def times_of(core: _native.Sample) -> SampleTimes | None:
    """Read-only views of the times that `core` holds."""
    stored = core.times()
    if stored is None:
        return None
    dtype, events = stored["dtype"], stored["events"]
    return SampleTimes(
        None if events is None else events.view(dtype),
        stored["starts"].view(dtype),
        stored["cutoffs"].view(dtype),
    )


def with_times(core: _native.Sample, times: SampleTimes) -> _native.Sample:
    """`core` with these times, all of which take the type of the events' times."""
    dtype = (times.starts if times.events is None else times.events).dtype

    def integers(array: NDArray[Any]) -> NDArray[np.int64]:
        return np.ascontiguousarray(array, dtype).view(np.int64)

    events = None if times.events is None else integers(times.events)
    return core.with_times(str(dtype), events, integers(times.starts), integers(times.cutoffs))


def with_cutoff(
    core: _native.Sample, cutoff: Moment, zone: tzinfo = timezone.utc
) -> _native.Sample:
    """`core` as observed until `cutoff`. A date without an offset is in `zone`."""
    times = times_of(core)
    if times is None or times.events is None:
        raise ValueError(phrase("{cutoff=} needs the times of the events, and the sample has none"))
    instant = as_instant("cutoff", cutoff, times.events.dtype, zone)
    # A cut-off is given to the microsecond, and may stand for an event that has nanoseconds.
    slack = np.timedelta64(999, "ns") if times.events.dtype == "datetime64[ns]" else 0
    if (late := times.events > instant + slack).any():
        raise ValueError(
            phrase(
                "{cutoff=} is when observation stopped, but {} of the events are after {}, the "
                "last at {}: give a later one, or none",
                f"{int(late.sum()):,}",
                instant,
                times.events[late].max(),
            )
        )
    return with_times(core, times._replace(cutoffs=np.full(len(core), instant)))


def with_waits_as_marks(core: _native.Sample) -> _native.Sample | None:
    """`core`, which has dates, with the time since the event before as each event's mark.

    It is `None` if some event comes before the one that it follows.
    """
    times, offsets = times_of(core), core.offsets()
    assert times is not None
    assert times.events is not None
    waits = np.diff(times.events, prepend=times.events[:1]) / np.timedelta64(1, "s")
    waits[offsets[:-1][np.diff(offsets) > 0]] = np.nan
    return None if (waits < 0).any() else core.with_marks(waits, None, False, True)


def as_instant(name: str, moment: Moment, dtype: np.dtype[Any], zone: tzinfo = timezone.utc) -> Any:
    """The argument `name` as a value of `dtype`, which is that of a sample's times."""
    if dtype.kind == "M":
        exact = np.datetime64(microseconds(name, moment, zone), "us")
        if exact.astype(dtype).astype(exact.dtype) != exact:
            raise ValueError(f"{name} is {exact}, which is too far from the sample's times")
        return exact.astype(dtype)
    try:
        return np.float64(moment if isinstance(moment, str) else checks.real(name, moment))
    except (TypeError, ValueError):
        raise ValueError(
            phrase(
                "the times are plain numbers, so {} must be one, not {}: {time_unit=} turns them "
                "into dates",
                name,
                repr(moment),
            )
        ) from None


def microseconds(name: str, moment: Moment, zone: tzinfo = timezone.utc) -> int:
    """The argument `name` as microseconds since 1970. A date without an offset is in `zone`."""
    if isinstance(moment, np.datetime64) and np.isnat(moment):
        raise ValueError(f"{name} must be a moment, not NaT")
    if isinstance(moment, np.datetime64):
        return int(moment.astype("datetime64[us]").astype(np.int64))
    if isinstance(moment, date):
        moment = moment.isoformat()
    if isinstance(moment, str):
        try:
            # Python 3.10 does not know the "Z".
            parsed = datetime.fromisoformat(re.sub("Z$", "+00:00", moment))
        except ValueError:
            example = "ISO text such as '2025-01-06T08:00'"
            raise ValueError(f"{name} must be {example}, not {moment!r}") from None
        parsed = parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)
        return (parsed - _EPOCH) // timedelta(microseconds=1)
    if not math.isfinite(ticks := 1e6 * checks.real(name, moment)):
        raise ValueError(f"{name} must be finite, not {moment}")
    return round(ticks)


def readable_times(times: Iterable[Any]) -> list[str]:
    """Times to the second, or only their dates if all are at midnight."""
    array = np.array(list(times))
    if array.dtype.kind != "M":
        return [f"{time:.15g}" for time in array]
    unit = "D" if (array == array.astype("datetime64[D]")).all() else "s"
    return [str(time).replace("T", " ") for time in array.astype(f"datetime64[{unit}]")]


def seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Datetimes as seconds since 1970, and spans as seconds. A missing one is NaN."""
    if times.dtype.kind not in "Mm":
        return times.astype(float)
    ticks = times.astype(f"{times.dtype.kind}8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)
