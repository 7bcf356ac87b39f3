"""The sections on time: where it goes, and what the calendar shows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._data.sample import Sample
from ..._data.symbols import END
from ..._data.times import readable_times, seconds
from ..._model.gpdfa import GPDFA
from ..._model.model import Model
from ..._model.walk import spread
from ..._stats.change_points import change_points
from ..._util import polars as pl
from ..._util.text import counted
from ..._viz.labels import percent
from ..dotted import chart
from .log import Line, Log, Places, Section, say

# The waits, guards, changes and batches that are listed.
_WAITS, _GUARDS, _CHANGES, _BATCHES = 5, 2, 3, 2
# A wait is listed if it has this share of all the time.
_LEAST_SHARE = 0.01
# A symbol is done in batches if it has this many events, and all on under this share of the days on
# which the log has any.
_BATCH_EVENTS, _BATCH_DAYS = 100, 0.03


def _waits(sample: Sample) -> pl.DataFrame:
    """Each event but a trace's first: the codes `before` and `after`, its `wait` and `count`."""
    lengths, codes = np.diff(sample.offsets), sample.codes.astype(np.int64)
    waits: NDArray[np.float64]
    if sample.times is not None:
        waits = np.maximum(seconds(np.diff(sample.times, prepend=sample.times[:1])), 0.0)
    else:
        marks = sample._core.mark_values()
        assert marks is not None
        ends = sample.offsets[1:] + np.arange(len(sample))
        waits = np.delete(marks, ends) if sample._core.has_end_marks() else marks
    is_later = np.ones(len(codes), bool)
    is_later[sample.offsets[:-1][lengths > 0]] = False
    columns = {"before": np.roll(codes, 1), "after": codes, "wait": waits}
    events = pl.DataFrame(columns | {"count": np.repeat(sample.counts, lengths).astype(float)})
    return events.filter(pl.Series(is_later) & pl.col("wait").is_not_nan())


def where_time_goes(log: Log, model: Model, places: Places) -> Section:
    if not log.is_timed:
        return Section("", [])
    seen, expected = _waits(log.sample), _waits(log.continued)
    time = (pl.col("wait").abs() * pl.col("count")).sum()
    pairs = expected.group_by("before", "after").agg(time)
    pairs = pairs.sort(-pl.col("wait"), "before", "after").head(_WAITS)
    whole, rows, symbols = expected.select(time).item(), [], log.sample.symbols
    for before, after, total in pairs.filter(pl.col("wait") > _LEAST_SHARE * whole).iter_rows():
        own, count = (
            expected.filter(before=before, after=after),
            seen.filter(before=before, after=after)["count"].sum(),
        )
        median = spread(own["wait"].to_numpy(), own["count"].to_numpy()).median
        name = f"{log.name(before)} → {log.name(after)}"
        cells = (
            name,
            f"{count:,.0f}",
            percent(total / whole),
            log.time(median),
            log.time(total / own["count"].sum()),
        )
        rows.append(
            Line(cells, places.of_symbol(symbols[after], symbols[before]), bar=total / whole)
        )
    if not rows:
        return Section("", [])
    name, _, share, usual, mean = rows[0].cells
    lead = say(
        f"The step {name} takes {share} of all the time: {mean} on average, "
        f"with a median of {usual}.",
        rows[0].steps,
    )
    guards = model.guards[:_GUARDS] if isinstance(model, GPDFA) else ()
    return Section(
        "Where the time goes",
        [lead, *(say(f"{guard}.", places.leaving(guard.state)) for guard in guards)],
        ("Step", "Times", "Share of time", "Median", "Mean"),
        rows,
        "Shares and times allow for the open cases." * bool(log.open_cases),
    )


def calendar(log: Log, places: Places, seed: int | None) -> Section:
    """When the process changed, and what is done in batches, over a dotted chart."""
    sample = log.given
    if sample.times is None or sample.times.dtype.kind != "M" or (dots := chart(sample)) is None:
        return Section("", [])
    note = "Each dot is an event. Cases run from top to bottom, in the order of their starts."
    sentences = [*_changes(log, places, seed), *_batches(log, places)]
    return Section("When the process changed", sentences, note=note, chart=dots)


def _batches(log: Log, places: Places) -> list[Line]:
    assert log.sample.times is not None
    events = pl.DataFrame(
        {"code": log.sample.codes, "day": log.sample.times.astype("datetime64[D]")}
    )
    days, lines = events["day"].n_unique(), []
    by_symbol = events.group_by("code").agg(pl.len(), pl.col("day").n_unique())
    few = by_symbol.filter(pl.col("len") >= _BATCH_EVENTS, pl.col("day") <= _BATCH_DAYS * days)
    for code, size, dates in few.sort(-pl.col("len").cast(int), "code").head(_BATCHES).iter_rows():
        text = f"{log.name(code)} happened {size:,} times, but on only {counted(dates, 'date')}."
        lines.append(say(text, places.of_symbol(log.sample.symbols[code])))
    return lines


def _changes(log: Log, places: Places, seed: int | None) -> list[Line]:
    sample = log.given
    assert sample.start_times is not None
    if sample.total > len(sample):
        return [say("The cases have counts, so they were not searched for changes.")]
    order = np.argsort(sample.start_times, kind="stable")
    found = change_points(sample[order], seed=seed, threads=log.threads, progress=False)
    if not found.changes:
        return [
            say(
                "There are too few cases to find a change."
                if found.no_verdict
                else "No change was found in how cases run."
            )
        ]
    lines, shown = [], found.most_important(_CHANGES)
    dates = readable_times(change.time.astype("datetime64[D]") for change in shown)
    if len(set(dates)) < len(dates):
        dates = readable_times(change.time for change in shown)
    for change, date in zip(shown, dates, strict=True):
        text, steps = f"Cases that start from {date} on differ", []
        for main in change.differences[:1]:
            text += f". The clearest sign: {main._in_brief('until then', 'since')}"
            symbols = [symbol for symbol in main.event.symbols if symbol is not END]
            before = symbols[-2] if len(symbols) > 1 else None
            steps = places.of_symbol(symbols[-1], before) if symbols else []
        lines.append(say(f"{text}.", steps))
    if lesser := len(found.changes) - len(shown):
        lines.append(
            say(f"There {'is' if lesser == 1 else 'are'} also {counted(lesser, 'lesser change')}.")
        )
    return lines
