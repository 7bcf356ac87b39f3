"""Gives simulated traces the times at which they start."""

from __future__ import annotations

from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.times import Moment, SampleTimes, microseconds, with_times
from .._formats.option_values import as_span
from .._util.messages import warn
from .._util.text import counted

Span: TypeAlias = float | str | timedelta

# The years 1 to 9999, in microseconds from the epoch.
_FIRST, _LAST = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6


def start_times(
    n: int, start: Moment | None, arrivals: Span | Sample | None, seed: int
) -> NDArray[np.datetime64]:
    """When each of `n` traces starts: the first at `start`, and the others as `arrivals` says."""
    rng, size = np.random.default_rng(seed), max(n - 1, 0)
    if isinstance(arrivals, Sample):
        seen = _arrival_times(arrivals)
        gaps, first = rng.choice(np.diff(seen), size), int(seen[0])
    elif start is None:
        raise ValueError("arrivals is a mean gap, so start must say when the first trace starts")
    else:
        mean = 0.0 if arrivals is None else as_span("arrivals", arrivals).seconds
        gaps = rng.exponential(1e6 * mean, size)
    first = first if start is None else microseconds("start", start)
    offsets = np.append(0.0, np.cumsum(gaps, dtype=float))[:n]
    if not _FIRST <= first <= first + offsets.max(initial=0.0) < _LAST:
        raise ValueError("start and arrivals give times outside the years 1 to 9999")
    return (first + offsets.round().astype(np.int64)).astype("datetime64[us]")


def with_start_times(sample: Sample, starts: NDArray[np.datetime64]) -> Sample:
    """`sample` as a log of finished cases that begin at `starts`.

    If its marks are seconds, they become the gaps between events, which then have times too.
    """
    core, values, events = sample._core, sample._core.mark_values(), None
    if core.marks_are_seconds() and values is not None:
        at_end, values = core.has_end_marks(), values.copy()
        lengths, rows = np.diff(sample.offsets), np.arange(len(sample))
        values[(sample.offsets[:-1] + at_end * rows)[lengths > 0]] = np.nan
        if negative := int(np.sum(values < 0)):
            warn(f"{counted(negative, 'negative duration')} became 0, to keep the events in order")
        values = np.maximum(values, 0.0)
        core = core.with_marks(values, None, at_end, True)
        gaps = np.delete(values, sample.offsets[1:] + rows) if at_end else values
        events = _event_times(starts, np.nan_to_num(gaps), sample.offsets)
    known = starts if events is None else np.append(starts, events)
    cutoffs = np.full(len(sample), known.max()) if len(sample) else starts
    core = with_times(core, SampleTimes(events, starts, cutoffs))
    return Sample(Sample._wrap(core, sample._columns), unfinished=False)


def _event_times(
    starts: NDArray[np.datetime64], gaps: NDArray[np.float64], offsets: NDArray[np.intp]
) -> NDArray[np.datetime64] | None:
    """Each row's start plus its running sum of gaps, or `None` if a time is past the year 9999."""
    lengths = np.diff(offsets)
    rows = np.repeat(np.arange(len(starts)), lengths)
    if (starts.astype(np.int64) + 1e6 * np.bincount(rows, gaps, len(starts)) >= _LAST).any():
        return None
    # The running sum may wrap round, but its differences within a row are exact.
    sums = np.append(0, np.cumsum(np.round(gaps * 1e6).astype(np.int64)))
    times: NDArray[np.datetime64] = starts[rows] + (sums[1:] - sums[offsets[:-1]][rows])
    return times


def _arrival_times(sample: Sample) -> NDArray[np.float64]:
    """The start times of `sample` in order, as microseconds. Numbers are taken to be seconds."""
    times: Any = np.zeros(0) if sample.start_times is None else sample.start_times
    if times.dtype.kind == "M":
        times = times[~np.isnat(times)].astype("datetime64[us]").astype(np.int64)
    else:
        times = 1e6 * times.astype(float)
    known: NDArray[np.float64] = np.sort(times[~np.isnan(times)])
    if len(known) < 2:
        raise ValueError("arrivals is a sample with fewer than two start times, so it has no gaps")
    return known
