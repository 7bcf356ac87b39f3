"""Puts events in order, case by case, and cuts cases into traces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import spread
from ..._native import FormatError, Job
from ..._native.formats import group_cases
from ..._util import polars as pl
from ..._util.messages import quote
from ..columns.coded import MISSING, Coded
from ..columns.column import Column
from ..columns.splitting import cut, window_starts
from ..events.events import Events
from ..option_values import Span
from ..options import TableOptions
from ..times.times import Times, read_times


class Order(NamedTuple):
    """Traces in order: the case of each, their rows end to end, and where each starts there."""

    cases: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    offsets: NDArray[np.intp]

    def firsts(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Where the traces that are not empty start, and which those are."""
        filled = self.offsets[:-1] < self.offsets[1:]
        return self.offsets[:-1][filled], filled


def sort_keys(
    events: Events, times: Times, symbols: Coded, options: TableOptions
) -> NDArray[np.int64]:
    """For each row, a number that sorts as its time does, and then as whatever breaks ties."""
    keys = [times.sort_keys(), *(_tie_keys(column, options) for column in events.times[1:])]
    if events.has_extent:
        keys[-1] = -keys[-1]
    if options.ties == "sorted":
        names = pl.Series([*map(str, symbols.names), ""], dtype=pl.String)
        keys.append(names.rank("dense").to_numpy()[np.minimum(symbols.codes, len(symbols.names))])
    if len(keys) == 1:
        return keys[0]
    frame = pl.DataFrame({str(index): own for index, own in enumerate(keys)})
    return frame.select(pl.struct(pl.all()).rank("dense").cast(pl.Int64)).to_series().to_numpy()


def _tie_keys(column: Column, options: TableOptions) -> NDArray[np.int64]:
    """Numbers and dates sort as such, and any other text as text. A missing value comes last."""
    kept = ("timezone", "ambiguous", "dayfirst", "decimal")
    try:
        times = read_times(column, TableOptions({name: getattr(options, name) for name in kept}))
    except FormatError:
        first = column.values.drop_nulls().head(1).cast(pl.String)
        if first.str.contains(r"^[\d.,]+$|\d[-/]\d").any():
            raise
        return column.values.rank("dense").cast(pl.Int64).fill_null(2**62).to_numpy()
    return np.where(times.missing, 2**63 - 1, times.sort_keys())


def group(
    owners: Coded,
    kept: NDArray[np.intp] | None,
    keys: NDArray[np.int64] | None,
    reverse: bool,
    keeps_empty: bool,
    work: Job,
) -> tuple[Order, int]:
    """The order of the `kept` rows, and how many have the key of the one before them."""
    if reverse:
        kept = (np.arange(len(owners.codes)) if kept is None else kept)[::-1]
    which = slice(None) if kept is None else kept
    keys = None if keys is None else keys[which]
    codes = owners.codes[which]
    found = group_cases(codes, len(owners.names), keys, work)
    cases, rows, ties = found["cases"], found["rows"], found["ties"]
    order = Order(cases, rows, found["offsets"].view(np.intp))
    if kept is None:
        return order, ties
    # A case whose events were all skipped goes with them, unless a row or a file stands for it.
    had_events = np.zeros(len(cases), bool)
    had_events[owners.codes[owners.codes != MISSING]] = True
    stays = order.firsts()[1] | ~had_events[cases] | keeps_empty
    rows = kept.astype(np.uint32)[rows]
    return Order(order.cases[stays], rows, order.offsets[np.append(stays, True)]), ties


def chosen(order: Order, traces: NDArray[np.intp]) -> Order:
    lengths = np.diff(order.offsets)[traces]
    rows = order.rows[spread(lengths, order.offsets[traces])]
    return Order(order.cases[traces], rows, np.append(0, np.cumsum(lengths)))


def in_pieces(order: Order, times: Times | None, options: TableOptions) -> Order:
    """With each case cut at its pauses, and then each piece into windows."""
    if not len(order.rows):
        return order
    gaps = np.zeros(0) if times is None else times.gaps(order.rows)
    if times is not None and options.gap is not None:
        order = _cut(order, np.abs(gaps) > times.length(options.gap, "gap"))
    if times is not None and isinstance(options.window, Span):
        lengths = np.diff(order.offsets)
        origins = order.rows[np.repeat(order.offsets[:-1], lengths)]
        elapsed = times.gaps(np.column_stack([origins, order.rows]).ravel())[1::2]
        # Without the margin, 0.3 s would be within the third window of 0.1 s.
        windows = np.floor(elapsed / times.length(options.window, "window") * (1 + 1e-15))
        order = _cut(order, np.diff(windows, prepend=0) != 0)
    elif options.window is not None:
        order = _cut(order, window_starts(order.offsets, options.window))
    return order


def _cut(order: Order, starts: NDArray[np.bool_]) -> Order:
    offsets, parents = cut(order.offsets, starts)
    return Order(order.cases[parents], order.rows, offsets)


def describe(events: Events, timed: bool, reverse: bool, options: TableOptions) -> str:
    """The order, for the summary."""
    if not timed:
        return "as in the file"
    names = ", then ".join(quote(column.name) for column in events.times)
    ties = "by name" if options.ties == "sorted" else "in reverse" if reverse else "as in the file"
    return f"by {names}, and ties {ties}" + ", since the file has the newest first" * reverse
