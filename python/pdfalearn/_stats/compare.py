"""Whether two samples differ, and in which ways."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample, Words, as_samples
from .._native import Job, monitoring
from .._util import checks
from .._util.job import job
from .._util.text import Readable, counted, format_mark, shares
from .event import Event, count_matches, event_from_native, step_name
from .evidence import Evidence, evidence_of_both

if TYPE_CHECKING:
    from polars import DataFrame

_MAX_RESAMPLES = 10**8
# Traces of this many symbols on average could be cut into enough shorter ones.
_LONG = 20
_AMONG = "among the traces that get there"
_WATCHED = "when watched for equally long"
_NAMES = ("a", "b")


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
            run with a mark (or, if it is about having one, the run). Where cases are open, every
            event has them: its shares once both sides were watched for equally long. These are
            what was tested.
        examples_a: The ids, or else the rows, of up to three traces that are typical of the first
            sample: in the event if that sample has more of it, and otherwise not.
        examples_b: The same for the second.
        importance: How much it matters, from 0 to 1: the gap that was tested, times the share of
            the traces that it was tested among. It is less for marks that are a tiny part of a
            trace's sum.
        medians: For a threshold on a real mark, such as a duration, that mark's median on each
            side, among the traces that `within` is of.
    """

    event: Event
    p_a: float
    p_b: float
    pvalue: float
    within: tuple[float, float] | None
    examples_a: tuple[Any, ...]
    examples_b: tuple[Any, ...]
    importance: float = 0.0
    medians: tuple[float, float] | None = None
    # Whether it was tested among just the traces with a mark at its run.
    _among_marked: bool = field(default=False, repr=False, compare=False)
    # The factor of `importance` that is for the size of its marks.
    _weight: float = field(default=1.0, repr=False, compare=False)
    # Whether cases were open, so that both sides were cut to be alike.
    _is_cut: bool = field(default=False, repr=False, compare=False)
    _names: tuple[str, str] = field(default=_NAMES, repr=False, compare=False)

    def __str__(self) -> str:
        return self._sentence(*(f"of {name}" for name in self._names))

    def _sentence(self, first: str, second: str) -> str:
        overall = shares(self.p_a, self.p_b)
        a, b = tested = shares(*self.within) if self.within else overall
        sentence = f"{self._lead(first, second)} {a} {first}, {b} {second}"
        if tested == overall:
            return sentence
        return "{}, {} ({} and {} of all)".format(sentence, self._among(), *overall)

    def _in_brief(self, first: str, second: str) -> str:
        """The finding with two numbers, for readers who do not need the test."""
        seconds = self.event._seconds
        medians = [format_mark(median, seconds) for median in self.medians or ()]
        if seconds and len(set(medians)) == 2:
            earlier = (f" after {step_name(symbol)}" for symbol in self.event.symbols[-2:-1])
            subject = step_name(self.event.symbols[-1]) + "".join(earlier)
            return f"{subject} took a median of {medians[0]} {first}, and {medians[1]} {second}"
        a, b = shares(*self.within or (self.p_a, self.p_b))
        among = " that gets there" * (self.event.marks is not None)
        return f"a case{among} {self.event} in {a} {first}, and in {b} {second}"

    def _lead(self, first: str, second: str) -> str:
        """What comes before the shares: the event, or two medians and the threshold."""
        event, seconds = self.event, self.event._seconds
        if self.medians is None or not isinstance(event.marks, float):
            return f"{event}:"
        a, b = (format_mark(median, seconds) for median in self.medians)
        if a == b:
            return f"{event}:"
        first, second = (re.sub("^of ", "in ", side) for side in (first, second))
        what = "took a median of" if seconds else "has a median mark of"
        threshold = format_mark(event.marks, seconds)
        return f"{event._subject()} {what} {a} {first}, {b} {second}; ≤ {threshold} in"

    def _among(self) -> str:
        """The traces that `within` is of."""
        marked = [_AMONG] * (self.event.marks is not None)
        return " ".join(marked + [_WATCHED] * self._is_cut)

    def _label(self) -> tuple[str, str]:
        """For a plot: the event and, unless they are all, the traces that its shares are of."""
        return str(self.event), "" if self.within in (None, (self.p_a, self.p_b)) else self._among()

    def _counts_before(self, sample: Sample) -> NDArray[np.int64]:
        """Before each row and the end, the rows in the event; and those that it is tested among."""
        counts = np.zeros((2, len(sample) + 1), dtype=np.int64)
        marks = math.inf if self._among_marked else None
        counts[0, 1:] = self.event.matches(sample)
        counts[1, 1:] = self.event.marks is None or self.event._with_run(sample, marks)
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
        names: What the findings call the two samples.
        independent: The traces of each that were tested, which are fewer if some are copies.
        open_cases: How many of those were taken as still open.
    """

    statistic: float
    pvalue: float
    differences: tuple[Difference, ...]
    sizes: tuple[int, int]
    alpha: float
    null_distribution: NDArray[np.float64] = field(repr=False, compare=False)
    no_verdict: str | None = None
    names: tuple[str, str] = _NAMES
    independent: tuple[int, int] = (0, 0)
    open_cases: tuple[int, int] = (0, 0)

    def __str__(self) -> str:
        lines = (f"  {found}, p = {found.pvalue:.2g}" for found in self.differences)
        return "\n".join([self._headline(), *lines])

    def _headline(self) -> str:
        verdict = "The samples differ" if self.differences else "No difference found"
        if self.no_verdict:
            verdict = f"No verdict: {self.no_verdict}"
        facts = [f"p = {self.pvalue:.2g}", "{:,} and {:,} traces".format(*self.sizes)]
        if self.independent != self.sizes:
            facts.append("{:,} and {:,} without copies".format(*self.independent))
        if any(self.open_cases):
            facts.append("{:,} and {:,} still open".format(*self.open_cases))
        return f"{verdict} ({'; '.join(facts)})"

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
        return plot_differences(ax, self._headline(), rows, self.names)


def difference_frame(differences: Iterable[Difference | None]) -> DataFrame:
    """A row for each difference, and an empty one for `None`."""
    from .._util import polars as pl

    def row(found: Difference) -> tuple[object, ...]:
        within = found.within or (None, None)
        examples = ([str(id) for id in ids] for ids in (found.examples_a, found.examples_b))
        medians = found.medians or (None, None)
        return str(found.event), found.p_a, found.p_b, found.pvalue, *within, *examples, *medians

    schema = {
        "event": pl.String(),
        **dict.fromkeys(["p_a", "p_b", "pvalue", "within_a", "within_b"], pl.Float64()),
        **dict.fromkeys(["examples_a", "examples_b"], pl.List(pl.String)),
        **dict.fromkeys(["median_a", "median_b"], pl.Float64()),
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
    names: Sequence[object] = _NAMES,
    n_resamples: int = 9999,
    alpha: float = 0.05,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Test whether two samples have one source, and list the ways in which they differ.

    It is a permutation test over whole traces, on the largest standardised gap among prefixes and
    factors, marks included. The p-value, `(1 + permutations with as large a gap) / (1 +
    n_resamples)`, is valid at any sample size if the traces are independent. Copies count once,
    the sessions of one case are permuted together, and where cases are still open both sides are
    cut so that they were watched for equally long.

    Args:
        a: A sample.
        b: Another, with the same kind of marks.
        names: What the findings call the two samples.
        n_resamples: How many permutations of the traces to draw. No p-value is below
            `1 / (n_resamples + 1)`.
        alpha: Differences are listed if their p-value is at most this.
        seed: Makes the result repeatable, at any thread count.
        threads: How many threads to use; by default, every core.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.
    """
    n_resamples = checks.integer("n_resamples", n_resamples, 1, _MAX_RESAMPLES)
    alpha = checks.fraction("alpha", alpha)
    names = _check_names(names)
    first, second = evidence_of_both(*as_samples(a, b), threads)
    work = job("compare", threads, progress)
    return compare_evidence(first, second, n_resamples, alpha, checks.seed(seed), work, names)


def _check_names(names: Sequence[object]) -> tuple[str, str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f'names must be a pair, such as ("2023", "2024"), not {names!r:.60}')
    texts = tuple(map(str, names))
    if len(texts) != 2 or texts[0] == texts[1] or not all(texts):
        raise ValueError(f"names must be two different names, not {texts!r:.60}")
    return texts[0], texts[1]


def compare_evidence(
    first: Evidence,
    second: Evidence,
    resamples: int,
    alpha: float,
    seed: int,
    work: Job,
    names: tuple[str, str] = _NAMES,
) -> Comparison:
    """`compare`, for samples whose copies and open cases have been found."""
    a, b = first.sample, second.sample
    found = monitoring.compare(a._core, b._core, resamples, alpha, seed, work)
    null, pvalue, perfect = found["null_distribution"], found["pvalue"], found["perfect_pvalue"]
    null.flags.writeable = False
    return Comparison(
        found["statistic"],
        pvalue,
        tuple(_difference(each, (first, second), names) for each in found["differences"]),
        (first.given.total, second.given.total),
        alpha,
        null,
        None if pvalue <= alpha else _no_verdict(a, b, resamples, alpha, perfect),
        names,
        (a.total, b.total),
        (first.open_cases, second.open_cases),
    )


def _difference(
    found: monitoring._Difference, sides: tuple[Evidence, Evidence], names: tuple[str, str]
) -> Difference:
    """The core's finding, with the shares and the examples of the samples that the user gave."""
    event = event_from_native(found["event"], *(side.given for side in sides))
    is_cut = any(side.open_cases for side in sides)
    counts, scope, medians = found["counts"], found["scope"], found["medians"]
    within = counts[0] / scope[0], counts[1] / scope[1]
    if is_cut or any(side.sample.total < side.given.total for side in sides):
        counts = [count_matches([event], side.given)[0] for side in sides]
    examples_a, examples_b = (
        row_names(side.given, side.rows[rows].tolist())
        for side, rows in zip(sides, found["examples"], strict=True)
    )
    return Difference(
        event,
        counts[0] / sides[0].given.total,
        counts[1] / sides[1].given.total,
        found["pvalue"],
        within if is_cut or event.marks is not None else None,
        examples_a,
        examples_b,
        found["importance"],
        None if medians is None else (medians[0], medians[1]),
        _among_marked=found["among_marked"],
        _weight=found["weight"],
        _is_cut=is_cut,
        _names=names,
    )
