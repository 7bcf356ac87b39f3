"""A sample as a table with a row for each trace."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._util import polars as pl
from .columns import series
from .times import seconds, times_of

if TYPE_CHECKING:
    from .sample import Sample


def case_frame(sample: Sample, more: Mapping[str, pl.Series]) -> pl.DataFrame:
    """The table of `Sample.case_frame`, with `more` columns before the attributes."""
    lengths, missing = np.diff(sample.offsets), pl.Series([None] * len(sample), dtype=pl.Float64)
    lasts = pl.Series(sample.offsets[1:] - 1).set(pl.Series(lengths == 0), None)
    starts, ends = sample.start_times, end_times(sample)
    columns = {
        "id": series(np.arange(len(sample)) if sample.ids is None else sample.ids),
        "start": missing if starts is None else series(starts),
        "end": missing if ends is None else series(ends),
        "duration": series(_durations(sample)),
        "events": series(lengths),
        "last": series(sample.symbols).gather(pl.Series(sample.codes).gather(lasts)),
    }
    if sample.total > len(sample):
        columns["count"] = series(sample.counts)
    columns |= more
    for name, values in sample.attributes.items():
        while name in columns:
            name = f"case:{name}"
        columns[name] = series(values)
    return pl.DataFrame(columns)


def end_times(sample: Sample) -> NDArray[Any] | None:
    """The time of each row's latest event, which is missing for an empty row."""
    times = times_of(sample._core)
    if times is None or times.events is None:
        return None
    ends, filled = np.full(len(sample), None, times.events.dtype), np.diff(sample.offsets) > 0
    if filled.any():
        ends[filled] = np.fmax.reduceat(times.events, sample.offsets[:-1][filled])
    return ends


def _durations(sample: Sample) -> NDArray[np.float64]:
    """From each row's start to its end or, without times, the sum of its real marks."""
    ends, marks = end_times(sample), sample._core.mark_values()
    if ends is not None:
        return seconds(ends - sample.start_times)
    if marks is None or sample.mark_kind != "real":
        return np.full(len(sample), np.nan)
    sizes = np.diff(sample.offsets) + sample._core.has_end_marks()
    rows = np.repeat(np.arange(len(sample)), sizes)
    return np.bincount(rows, np.where(np.isnan(marks), 0.0, marks), len(sample)).astype(float)
