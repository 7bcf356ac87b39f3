"""Finds the events that several files hold, as exports of periods that overlap do."""

import numpy as np
from numpy.typing import NDArray

from ..._util import polars as pl
from ..events.events import Events
from ..times.times import Times


def repeats(events: Events, times: Times, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of `rows` whose case, symbol and time another file has too, all but once.

    What one file has twice is two events, and so are rows that differ in another column in use. A
    trace of an XES log is a repeat only as a whole.
    """
    assert events.files is not None
    files, keys, cases = events.files.codes, times.sort_keys(), events.cases
    if events.whole_cases:
        lengths = np.bincount(cases.codes[rows], minlength=len(cases.names))
        rows = rows[np.argsort(-lengths[cases.codes[rows]], kind="stable")]
        cases = cases.renamed(list(cases.names))
    rows = rows[_is_in_several_spans(files[rows], keys[rows])]
    coded = (cases, *events.symbols.values(), *filter(None, [events.lifecycle]))
    facts = [pl.Series(keys[rows]), *(pl.Series(column.codes[rows]) for column in coded)]
    others = (*events.times[1:], events.start, events.mark, *events.event_attributes.values())
    facts += [column.take(rows).values for column in others if column]
    frame = pl.DataFrame({str(index): own for index, own in enumerate(facts)})
    copy = pl.int_range(pl.len()).over(*frame.columns, pl.lit(pl.Series(files[rows])))
    is_first = frame.with_columns(copy=copy).select(pl.struct(pl.all()).is_first_distinct())
    found: NDArray[np.intp] = rows[~is_first.to_series().to_numpy()]
    if events.whole_cases:
        owners = events.cases.codes[found]
        found = found[(np.bincount(owners, minlength=len(lengths)) == lengths)[owners]]
    return found


def _is_in_several_spans(files: NDArray[np.uint32], keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which times lie between the first and the last of more files than their own."""
    time = pl.col("time")
    frame = pl.DataFrame({"file": files, "time": keys})
    spans = frame.group_by("file").agg(first=time.min(), last=time.max())
    firsts, lasts = (spans[end].sort().to_numpy() for end in ("first", "last"))
    return np.searchsorted(firsts, keys, "right") - np.searchsorted(lasts, keys) > 1
