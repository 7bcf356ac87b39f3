"""When cases start and end, how long they have waited, and how many are open."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.times import Moment, microseconds, seconds
from .._util.messages import quote, warn
from .._util.text import counted

Floats: TypeAlias = NDArray[np.float64]

# Dates are rounded to floats, so moments this many seconds apart count as one.
_TICK = 1e-3

# No duration is longer, and sums of such marks still fit a 32-bit float.
_LONGEST = 1e30


def starts(sample: Sample) -> Floats:
    """When each case starts, or NaN."""
    times = sample.start_times
    return np.full(len(sample), np.nan) if times is None else seconds(times)


def mark_offsets(sample: Sample) -> NDArray[np.intp]:
    """Where each row's marks begin. A row has one more than it has events if its end has one."""
    return sample.offsets + sample._core.has_end_marks() * np.arange(len(sample) + 1)


def durations(sample: Sample) -> Floats:
    """The real marks, of which a missing one adds no time."""
    values = sample._core.mark_values()
    if sample.mark_kind != "real" or values is None:
        return np.zeros(mark_offsets(sample)[-1])
    return np.nan_to_num(values)


def check_durations(sample: Sample) -> None:
    """Refuse real marks that cannot be seconds."""
    values = sample._core.mark_values()
    if (
        sample.mark_kind == "real"
        and values is not None
        and (odd := (values < 0) | (values > _LONGEST)).any()
    ):
        mark = int(np.argmax(odd))
        row = int(np.searchsorted(mark_offsets(sample), mark, side="right")) - 1
        raise ValueError(
            f"{_case(sample, row)} has the mark {values[mark]:g}, but a predictor takes real marks "
            "as durations: read other numbers as event attributes, or use without_marks()"
        )


def ends(sample: Sample) -> Floats:
    """When each case's last event happened, or NaN."""
    last, filled = starts(sample), np.diff(sample.offsets) > 0
    if sample.times is not None:
        last[filled] = seconds(sample.times[sample.offsets[1:][filled] - 1])
    return last


def waits(sample: Sample, now: Moment) -> Floats:
    """The seconds from each case's last event to `now`. It is 0 where not known."""
    present = microseconds("now", now) / 1e6
    if len(sample) and sample.times is None:
        raise ValueError("now needs the times of the cases' events, and these have none")
    waited = present - ends(sample)
    if (late := waited < -_TICK).any():
        first = _case(sample, int(late.argmax()))
        warn(
            f"now is before the last event of {counted(int(late.sum()), 'case')}, first "
            f"{first}: the time is counted from that event"
        )
    return np.where(waited > _TICK, waited, 0.0)


def workload(sample: Sample, running: NDArray[np.bool_], finished: Sample | None) -> Floats:
    """At each event of `sample`, how many of its cases and the `finished` ones were open."""
    if sample.times is None:
        return np.full(len(sample.codes), np.nan)
    opened, closed, moments = starts(sample), ends(sample)[~running], seconds(sample.times)
    if finished is not None:
        opened, closed = np.append(opened, starts(finished)), np.append(closed, ends(finished))
    # A case that ends just then still counts, or the count would betray its own end.
    count = np.searchsorted(np.sort(opened), moments + _TICK)
    count -= np.searchsorted(np.sort(closed), moments - _TICK)
    return np.where(np.isnan(moments), np.nan, count)


def _case(sample: Sample, row: int) -> str:
    return f"row {row}" if sample.ids is None else f"case {quote(sample.ids[row])}"
