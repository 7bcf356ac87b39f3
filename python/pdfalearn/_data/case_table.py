"""A sample as a table with a row for each trace."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._util import polars as pl
from .columns import Columns, series
from .times import seconds, times_of


def case_frame(core: _native.Sample, own: Columns, more: Mapping[str, pl.Series]) -> pl.DataFrame:
    """The table of `Sample.case_frame`, with `more` columns before the attributes."""
    lengths, missing = np.diff(core.offsets()), pl.Series([None] * len(core), dtype=pl.Float64)
    lasts = pl.Series(core.offsets()[1:] - 1).set(pl.Series(lengths == 0), None)
    times, ends, counts = times_of(core), end_times(core), core.counts()
    columns = {
        "id": series(np.arange(len(core)) if own.id_array is None else own.id_array),
        "start": missing if times is None else series(times.starts),
        "end": missing if ends is None else series(ends),
        "duration": series(
            _sums(core) if not times or ends is None else seconds(ends - times.starts)
        ),
        "events": series(lengths),
        "last": series(core.symbols()).gather(pl.Series(core.codes()).gather(lasts)),
    }
    if counts is not None and core.total() > len(core):
        columns["count"] = series(counts)
    columns |= more
    for name, values in own.attributes.items():
        while name in columns:
            name = f"case:{name}"
        columns[name] = series(values)
    return pl.DataFrame(columns)


def end_times(core: _native.Sample) -> NDArray[Any] | None:
    """The time of each row's latest event, which is missing for an empty row."""
    times = times_of(core)
    if times is None or times.events is None:
        return None
    ends, filled = np.full(len(core), None, times.events.dtype), np.diff(core.offsets()) > 0
    if filled.any():
        ends[filled] = np.fmax.reduceat(times.events, core.offsets()[:-1][filled])
    return ends


def _sums(core: _native.Sample) -> NDArray[np.float64]:
    """The sum of each row's real marks, or NaN without any."""
    marks = core.mark_values()
    if marks is None or core.categories() is not None:
        return np.full(len(core), np.nan)
    rows = np.repeat(np.arange(len(core)), np.diff(core.offsets()) + core.has_end_marks())
    return np.bincount(rows, np.where(np.isnan(marks), 0.0, marks), len(core)).astype(float)
