"""Where an ordered sample changes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample, Words, as_sample
from .._native import monitoring
from .._util import checks
from .._util.job import job
from .._util.text import Readable, counted
from .compare import Difference, advice_for_few, compare_evidence, difference_frame, row_names
from .event import Event
from .evidence import Evidence, evidence_of
from .ranking import importances, telling_patterns

if TYPE_CHECKING:
    from polars import DataFrame

# The differences at a change only describe it, so a coarse p-value will do.
_RESAMPLES = 255
_ALPHA = 0.05
# The differences that are printed for a change.
_PRINTED = 3
# The changes that are printed and drawn.
_SHOWN = 8


@dataclass(frozen=True)
class Change(Readable):
    """A place at which the traces change.

    Attributes:
        index: The first row after the change: the mean of where it may be.
        time: That row's start time, or `None`.
        id: That row's id, or `None`.
        pvalue: The evidence for a change here, adjusted for the whole search.
        interval: The least and the greatest index that the change can have. With probability
            `1 - alpha`, every interval of a result holds a true change.
        differences: How the traces before (`p_a`) differ from those after (`p_b`). Their p-values
            do not allow for the choice of `index`, and only rank them.
        span: The rows that `differences` compares, as a start and an end: from the previous change
            to the next, or just those around a change too brief to show in so many.
        importance: How much it matters, from 0 to 1: the step in a pattern's share, weighted by how
            long both levels last once lesser changes are set aside.
    """

    index: int
    time: Any
    id: Any
    pvalue: float
    interval: tuple[int, int]
    differences: tuple[Difference, ...]
    span: tuple[int, int]
    importance: float = 0.0

    def __str__(self) -> str:
        lines = [f"  {found._sentence('before', 'after')}" for found in self.differences]
        if len(lines) > _PRINTED + 1:
            lines[_PRINTED:] = [f"  and {len(lines) - _PRINTED} more differences"]
        return "\n".join([self._headline(), *lines])

    def _headline(self) -> str:
        names = [] if self.id is None else [f"id {self.id!r}"]
        names += [] if self.time is None else [readable_time(self.time)]
        named = f" ({', '.join(names)})" if names else ""
        return "At row {:,}{}, surely from {:,} to {:,}: p = {:.2g}".format(
            self.index, named, *self.interval, self.pvalue
        )


@dataclass(frozen=True)
class ChangePoints(Readable):
    """The outcome of `change_points`.

    Attributes:
        changes: The changes, in order.
        alpha: The bound on the chance that any of them is false.
        bursts_discounted: Whether neighbouring traces are alike, and some changes fell away once
            that was allowed for.
        no_verdict: Why the search could not have found a change, or `None` if it could.
        independent: The traces that were searched, which are fewer than all if some are copies.
        open_cases: How many of those were taken as still open.
    """

    changes: tuple[Change, ...]
    alpha: float
    bursts_discounted: bool
    _sample: Sample = field(repr=False, compare=False)
    no_verdict: str | None = None
    independent: int = 0
    open_cases: int = 0

    def __str__(self) -> str:
        return self._summary(self.most_important(), "see changes or to_frame()")

    def most_important(self, n: int = _SHOWN) -> tuple[Change, ...]:
        """The `n` changes with the greatest `importance`, in the order of their rows."""
        ranked = sorted(self.changes, key=lambda change: (-change.importance, change.pvalue))
        return tuple(sorted(ranked[: checks.integer("n", n, 1)], key=lambda change: change.index))

    def _summary(self, shown: tuple[Change, ...], advice: str) -> str:
        lines = [self._headline(), *map(str, shown)]
        if left_out := len(self.changes) - len(shown):
            lines.append(f"Not shown: {counted(left_out, 'lesser change')}; {advice}")
        return "\n".join(lines)

    def _headline(self) -> str:
        if self.no_verdict:
            return f"No verdict: {self.no_verdict}"
        found = counted(len(self.changes), "change") if self.changes else "No change found"
        facts = [f"alpha = {self.alpha:g}"]
        if self.independent < len(self._sample):
            facts.append(f"{self.independent:,} without copies")
        if self.open_cases:
            facts.append(f"{self.open_cases:,} still open")
        if self.bursts_discounted:
            facts.append("they come in bursts, which were discounted")
        return f"{found} in {counted(len(self._sample), 'trace')} ({'; '.join(facts)})"

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row per change, which has its main difference."""
        from .._util import polars as pl

        changes, times = self.changes, self._sample.start_times
        indices = np.array([change.index for change in changes], dtype=np.int64)
        columns = {
            "index": indices,
            "time": pl.Series([None] * len(changes)) if times is None else times[indices],
            "id": pl.Series(
                [None if c.id is None else str(c.id) for c in changes], dtype=pl.String
            ),
            "pvalue": np.array([change.pvalue for change in changes], dtype=float),
            "low": np.array([change.interval[0] for change in changes], dtype=np.int64),
            "high": np.array([change.interval[1] for change in changes], dtype=np.int64),
        }
        main = difference_frame(next(iter(change.differences), None) for change in changes)
        importance = pl.Series("importance", [c.importance for c in changes], dtype=pl.Float64)
        return pl.DataFrame(columns).hstack(main.drop("pvalue")).with_columns(importance)

    def plot(self, ax: Any = None, *, max_changes: int = _SHOWN) -> Any:
        """Draw the most important changes, and the shares of the events that show them best.

        Returns the matplotlib axes.
        """
        from .._viz.changes import plot_changes

        sample, shown = (
            self._sample,
            self.most_important(checks.integer("max_changes", max_changes, 1)),
        )
        differences = (found for change in shown for found in change.differences[:_PRINTED])
        patterns = telling_patterns(sample, [change.index for change in shown], differences)
        series = ((found._label(), found._counts_before(sample)) for found in patterns)
        return plot_changes(
            ax,
            self._headline(),
            len(sample),
            [(change.index, change.interval, change.time) for change in shown],
            sorted({change.index for change in self.changes} - {change.index for change in shown}),
            series if patterns else _varied_symbols(sample),
            sample.start_times,
        )


def _varied_symbols(sample: Sample) -> list[tuple[tuple[str, str], NDArray[np.int64]]]:
    """With no change to show: of the commonest symbols, the three nearest to half of the traces."""
    commonest = np.argsort(-np.bincount(sample.codes), kind="stable")[:30]
    events = [Event("factor", (sample.symbols[code],)) for code in commonest]
    events.sort(key=lambda event: abs(event.matches(sample).mean() - 0.5))
    rows = np.arange(len(sample) + 1)
    return [
        ((str(event), ""), np.array([np.append(0, event.matches(sample).cumsum()), rows]))
        for event in events[:3]
    ]


def readable_time(time: Any, unit: Any = "s") -> str:
    """A start time as text: in ISO 8601, if it is a date."""
    if isinstance(time, np.datetime64):
        unit = "D" if unit == "s" and time == time.astype("datetime64[D]") else unit
        return str(np.datetime_as_string(time, unit=unit, timezone="UTC"))
    return str(time)


def change_points(
    sample: Words,
    *,
    alpha: float = 0.01,
    discount_bursts: bool = True,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> ChangePoints:
    """Find where the traces of an ordered sample change, with no window size to choose.

    Copies count once, the sessions of one case count together, and cases that are still open are
    compared with earlier ones as those were at the same age.

    Args:
        sample: Traces in the order in which they happened, so not collapsed into counts.
        alpha: A bound on the chance of any false change, however many true ones there are, if the
            traces between changes are independent.
        discount_bursts: Where neighbouring traces are alike, as under load, ask for as much more
            evidence as that needs. With `False`, the edges of every burst are changes too.
        seed: Makes the changes' `differences` repeatable. The changes themselves are not random.
        threads: How many threads to use; by default, every core.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.
    """
    alpha, seed = checks.fraction("alpha", alpha), checks.seed(seed)
    discount_bursts = checks.flag("discount_bursts", discount_bursts)
    sample = as_sample(sample)
    evidence = evidence_of(sample, threads)
    tested, rows = evidence.sample, evidence.rows
    search = monitoring.change_points(
        tested._core, alpha, discount_bursts, job("search", threads, progress)
    )
    found, times = search["changes"], sample.start_times
    # Without ids, examples are named by their rows in the whole sample, not in a part of it.
    named = Sample(tested, ids=rows) if sample.ids is None else tested

    def differences_at(index: int, start: int, end: int) -> tuple[Difference, ...]:
        parts = named[start:index], named[index:end]
        before, after = (Evidence(part, part, np.arange(len(part))) for part in parts)
        work = job("compare", threads, progress)
        return compare_evidence(before, after, _RESAMPLES, _ALPHA, seed, work).differences

    edges = [0, *(change["index"] for change in found), len(tested)]
    spans, differences = [], []
    for change, previous, following in zip(found, edges, edges[2:], strict=False):
        for span in (previous, following), (change["start"], change["end"]):
            if listed := differences_at(change["index"], *span):
                break
        spans.append(span)
        differences.append(listed)
    sizes = importances(tested, edges[1:-1], spans, differences)

    # The places so far are among the tested rows, which leave out copies.
    places = [0, *rows[1:].tolist(), len(sample)]
    changes = []
    for change, (start, end), listed, size in zip(found, spans, differences, sizes, strict=True):
        index = places[change["index"]]
        time = None if times is None else times[index]
        id = None if sample.ids is None else row_names(sample, [index])[0]
        interval = int(rows[change["start"]]) + 1, places[change["end"] - 1]
        span = places[start], places[end]
        changes.append(Change(index, time, id, change["pvalue"], interval, listed, span, size))
    no_verdict = (
        f"in {counted(len(tested), 'trace')} even the sharpest change can give no p-value as low "
        f"as {alpha:g}; {advice_for_few(sample)}"
    )
    return ChangePoints(
        tuple(changes),
        alpha,
        search["discounted"],
        sample,
        None if search["has_power"] else no_verdict,
        len(tested),
        evidence.open_cases,
    )
