"""Whether two samples differ, and in which ways."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample, Words, as_samples
from .._native import monitoring
from .._util import checks
from .._util.job import job
from .._util.text import Readable, counted, shares
from .event import Event, event_from_native

if TYPE_CHECKING:
    from polars import DataFrame

_MAX_RESAMPLES = 10**8
# Traces of this many symbols on average could be cut into enough shorter ones.
_LONG = 20
_AMONG = "among the traces that get there"


@dataclass(frozen=True)
class Difference(Readable):
    """One way in which two samples differ.

    Attributes:
        event: What some traces do.
        p_a: The share of the first sample that is in the event.
        p_b: The share of the second.
        pvalue: The chance that any event would stand out as much if the samples had one source:
            Westfall and Young's max-T adjustment.
        within: For an event about a mark, its share on each side among the traces that have the
            run with a mark (or, if it is about having one, the run). These are what was tested.
        examples_a: The ids, or else the rows, of up to three traces that are typical of the first
            sample: in the event if that sample has more of it, and otherwise not.
        examples_b: The same for the second.
        importance: How much it matters, from 0 to 1: the gap that was tested, times the share of
            the traces that it was tested among. It is less for marks that are a tiny part of a
            trace's sum.
    """

    event: Event
    p_a: float
    p_b: float
    pvalue: float
    within: tuple[float, float] | None
    examples_a: tuple[Any, ...]
    examples_b: tuple[Any, ...]
    importance: float = 0.0
    # Whether it was tested among just the traces with a mark at its run.
    _among_marked: bool = field(default=False, repr=False, compare=False)
    # The factor of `importance` that is for the size of its marks.
    _weight: float = field(default=1.0, repr=False, compare=False)

    def __str__(self) -> str:
        return self._sentence("of a", "of b")

    def _sentence(self, first: str, second: str) -> str:
        overall = shares(self.p_a, self.p_b)
        a, b = tested = shares(*self.within) if self.within else overall
        sentence = f"{self.event}: {a} {first}, {b} {second}"
        if tested == overall:
            return sentence
        return "{}, {} ({} and {} of all)".format(sentence, _AMONG, *overall)

    def _label(self) -> tuple[str, str]:
        """For a plot: the event and, unless they are all, the traces that its shares are of."""
        return str(self.event), "" if self.within in (None, (self.p_a, self.p_b)) else _AMONG

    def _counts_before(self, sample: Sample) -> NDArray[np.int64]:
        """Before each row and the end, the rows in the event; and those that it is tested among."""
        counts = np.zeros((2, len(sample) + 1), dtype=np.int64)
        marks = math.inf if self._among_marked else None
        counts[0, 1:] = self.event.matches(sample)
        counts[1, 1:] = self.within is None or self.event._with_run(sample, marks)
        return counts.cumsum(axis=1)


@dataclass(frozen=True)
class Comparison(Readable):
    """The outcome of `compare`.

    Attributes:
        statistic: The largest standardised gap, discounted for long runs.
        pvalue: The chance of so large a statistic if the samples had one source.
        differences: The distinct ways in which they differ, the most important first; at most 20.
        sizes: The traces in each sample.
        alpha: The largest p-value of a listed difference.
        null_distribution: The statistic of each resample, in ascending order.
        no_verdict: Why the test could not have found a difference, or `None` if it could.
    """

    statistic: float
    pvalue: float
    differences: tuple[Difference, ...]
    sizes: tuple[int, int]
    alpha: float
    null_distribution: NDArray[np.float64] = field(repr=False, compare=False)
    no_verdict: str | None = None

    def __str__(self) -> str:
        lines = (f"  {found}, p = {found.pvalue:.2g}" for found in self.differences)
        return "\n".join([self._headline(), *lines])

    def _headline(self) -> str:
        verdict = "The samples differ" if self.differences else "No difference found"
        if self.no_verdict:
            verdict = f"No verdict: {self.no_verdict}"
        return "{} (p = {:.2g}; {:,} and {:,} traces)".format(verdict, self.pvalue, *self.sizes)

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row per difference."""
        return difference_frame(self.differences)

    def plot(self, ax: Any = None) -> Any:
        """Draw the two shares that each difference tested or, with none, the resamples' statistics.

        Returns the matplotlib axes.
        """
        from .._viz.changes import plot_differences, plot_null

        if not self.differences:
            return plot_null(ax, self._headline(), self.statistic, self.null_distribution)
        rows = [
            (found._label(), found.within or (found.p_a, found.p_b), found.pvalue)
            for found in self.differences
        ]
        return plot_differences(ax, self._headline(), rows)


def difference_frame(differences: Iterable[Difference | None]) -> DataFrame:
    """A row for each difference, and an empty one for `None`."""
    from .._util import polars as pl

    def row(found: Difference) -> tuple[object, ...]:
        within = found.within or (None, None)
        examples = ([str(id) for id in ids] for ids in (found.examples_a, found.examples_b))
        return str(found.event), found.p_a, found.p_b, found.pvalue, *within, *examples

    schema = {
        "event": pl.String(),
        **dict.fromkeys(["p_a", "p_b", "pvalue", "within_a", "within_b"], pl.Float64()),
        **dict.fromkeys(["examples_a", "examples_b"], pl.List(pl.String)),
    }
    rows = [row(found) if found else (None,) * len(schema) for found in differences]
    return pl.DataFrame(rows, schema=schema, orient="row")


def row_names(sample: Sample, rows: list[int]) -> tuple[Any, ...]:
    """The ids of these rows, or the rows themselves in a sample without ids."""
    return tuple(rows if sample.ids is None else sample.ids[rows].tolist())


def advice_for_few(*samples: Sample) -> str:
    """What to do about samples with too few traces."""
    if all(len(sample.codes) < _LONG * len(sample) for sample in samples):
        return "get more traces"
    return "cut the long traces into shorter ones, with the option window of read (--window)"


def _no_verdict(a: Sample, b: Sample, resamples: int, alpha: float, perfect: float) -> str | None:
    """Why nothing could be found, if so. `perfect` is the p-value of a perfect difference."""
    if alpha < 1 / (resamples + 1):
        return f"{counted(resamples, 'resample')} can give no p-value as low as {alpha:g}"
    sizes, fewer = f"{a.total:,} against {counted(b.total, 'trace')}", min(a.total, b.total)
    # One split of the traces gives the sides as they are, and with equal sizes one swaps them.
    if fewer <= 100 and math.comb(a.total + b.total, fewer) * alpha < 1 + (a.total == b.total):
        return f"{sizes} can give no p-value as low as {alpha:g}; {advice_for_few(a, b)}"
    if perfect > alpha:
        why = "even a pattern that tells them apart perfectly may be chance"
        return f"with {sizes} as varied as these, {why}; {advice_for_few(a, b)}"
    return None


def compare(
    a: Words,
    b: Words,
    *,
    n_resamples: int = 9999,
    alpha: float = 0.05,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Test whether two samples have one source, and list the ways in which they differ.

    It is a permutation test over whole traces, on the largest standardised gap among prefixes and
    factors, marks included. The p-value, `(1 + permutations with as large a gap) / (1 +
    n_resamples)`, is valid at any sample size if the traces are independent.

    Args:
        a: A sample.
        b: Another, with the same kind of marks.
        n_resamples: How many permutations of the traces to draw. No p-value is below
            `1 / (n_resamples + 1)`.
        alpha: Differences are listed if their p-value is at most this.
        seed: Makes the result repeatable, at any thread count.
        threads: How many threads to use; by default, every core.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.
    """
    n_resamples = checks.integer("n_resamples", n_resamples, 1, _MAX_RESAMPLES)
    alpha = checks.fraction("alpha", alpha)
    a, b = as_samples(a, b)
    statistic, pvalue, perfect, null, found = monitoring.compare(
        a._core,
        b._core,
        n_resamples,
        alpha,
        checks.seed(seed),
        job("compare", threads, progress),
    )
    null.flags.writeable = False
    sizes = a.total, b.total
    differences = tuple(
        Difference(
            event_from_native(event, a, b),
            counts[0] / sizes[0],
            counts[1] / sizes[1],
            adjusted,
            None if event[3] is None else (counts[0] / scope[0], counts[1] / scope[1]),
            row_names(a, examples[0]),
            row_names(b, examples[1]),
            importance,
            among_marked,
            weight,
        )
        for event, (counts, scope), among_marked, (adjusted, importance, weight), examples in found
    )
    no_verdict = None if pvalue <= alpha else _no_verdict(a, b, n_resamples, alpha, perfect)
    return Comparison(statistic, pvalue, differences, sizes, alpha, null, no_verdict)
