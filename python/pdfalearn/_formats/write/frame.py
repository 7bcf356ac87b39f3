"""A sample as a table of events."""

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import series, spread
from ..._data.sample import Sample
from ..._native import LimitError
from ..._util import polars as pl
from ..._util.messages import warn
from ..._util.text import counted
from ..tables.names import written_name

_MAX_ROWS = 2**31


def sample_frame(sample: Sample, times: bool) -> pl.DataFrame:
    """`case`, `symbol`, any `mark` and event attributes, then `case:` names for what cases have."""
    if empty := int(sample.counts[np.diff(sample.offsets) == 0].sum()):
        warn(f"a table has a row for each event, and so none for {counted(empty, 'empty trace')}")
    if times and sample.times is None:
        raise ValueError("times=True needs the times of the events, and the sample has none")
    frame, _ = event_rows(sample, times)
    return frame.filter(pl.col("symbol").is_not_null()) if empty else frame


def event_rows(sample: Sample, times: bool = False) -> tuple[pl.DataFrame, NDArray[np.intp]]:
    """That table, with a row of no symbol for each empty trace, and each row's case's number."""
    lengths = np.diff(sample.offsets)
    sizes = np.maximum(lengths, 1)
    if sample.total > len(sample) and (size := sizes @ sample.counts.astype(float)) > _MAX_ROWS:
        raise LimitError(f"the counts stand for {size:.3g} rows; the limit is {_MAX_ROWS}")
    # The sample's row for each case, and then the case and the sample's event for each new row.
    rows = np.repeat(np.arange(len(sample)), sample.counts)
    cases = np.repeat(np.arange(len(rows)), sizes[rows])
    owners = rows[cases]
    events = pl.Series(spread(sizes[rows], sample.offsets[rows]))
    events = events.set(pl.Series(lengths[owners] == 0), None)

    ids = None if sample.ids is None else series(sample.ids).gather(rows)
    distinct = ids is not None and not ids.has_nulls() and ids.n_unique() == len(rows)
    columns = {
        "case": ids.gather(cases) if ids is not None and distinct else pl.Series(cases),
        "symbol": series(sample.symbols).gather(pl.Series(sample.codes).gather(events)),
    }
    if times and sample.times is not None:
        columns["time"] = series(sample.times).gather(events)
    if (marks := _marks(sample)) is not None:
        at_end = sample._core.has_end_marks()
        columns["mark"] = marks.gather(events + pl.Series(at_end * owners))
        if at_end:
            columns["case:end_mark"] = marks.gather(sample.offsets[owners + 1] + owners)
    for name, own in sample.event_attributes.items():
        columns[written_name(name)] = series(own).gather(events)
    known = {"given_id": None if distinct else sample.ids, "start_time": sample.start_times}
    for name, values in (known | sample.attributes).items():
        if values is not None:
            columns["case:" + name.removeprefix("case:")] = series(values).gather(owners)
    return pl.DataFrame(columns), cases


def _marks(sample: Sample) -> pl.Series | None:
    values, categories = sample._core.mark_values(), sample._core.categories()
    if values is None:
        return None
    marks = pl.Series(values, nan_to_null=True)
    return marks if categories is None else series(categories).gather(marks.cast(pl.UInt32))
