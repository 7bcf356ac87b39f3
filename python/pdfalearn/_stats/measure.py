"""How many cases reach a goal and how long they take, straight from the data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.headless_cases import warn_of_headless_cases
from .._data.sample import Words, as_sample
from .._data.symbols import END, End, Symbol, Word
from .._model.questions import Goal
from .._native.incidence import incidence
from .._util import checks
from .._util.text import Readable, counted, format_mark, symbol_name
from .._viz import figure
from .follow_up import FollowUp, Outcome, Unit, follow

if TYPE_CHECKING:
    from polars import DataFrame

# The curve is given at up to this many of the times at which the goal came.
_CURVE_POINTS = 200
# The estimates are called lower bounds if this share of the cases waits longer than any was seen.
_NOTABLE_SHARE = 0.005


class Estimate(float):
    """A number with a confidence interval, from `low` to `high`."""

    low: float
    high: float

    def __new__(cls, value: float, low: float = math.nan, high: float = math.nan) -> Estimate:
        estimate = super().__new__(cls, value)
        estimate.low, estimate.high = low, high
        return estimate

    @property
    def value(self) -> float:
        """The estimate as a plain float."""
        return float(self)


@dataclass(frozen=True)
class Measurement(Readable):
    """The share of cases that reach a goal, and the time that those take.

    Attributes:
        goal: The symbols that end the wait.
        probability: The chance that one of them comes.
        low: Its lower confidence limit.
        high: Its upper one, which allows that all of the `unresolved` share reaches the goal.
        median: The median time, with its own `low` and `high`. It is NaN if no case reached the
            goal, and infinite if the log is too short to show it.
        cases: The cases that the question is about.
        reached: Those that were seen to reach the goal.
        open_cases: Those that were still waiting for it at the cut-off.
        unresolved: The estimated share that waits for longer than any case was watched.
        method: `"exact"` if no case was still waiting, or else `"Kaplan-Meier"` or
            `"Aalen-Johansen"`.
        unit: `"seconds"`, or `"time"` for times of no stated unit. Without times, `"marks"` for a
            sum of real marks, or `"steps"` for a number of symbols.
        level: The confidence of every interval.
    """

    goal: tuple[Symbol | End, ...]
    probability: float
    low: float
    high: float
    median: Estimate
    cases: int
    reached: int
    open_cases: int
    unresolved: float
    method: str
    unit: Unit
    level: float
    _cases: FollowUp = field(repr=False, compare=False)

    @property
    def is_lower_bound(self) -> bool:
        """Whether the log was too short to show the longest waits."""
        doubtful = self._cases.counts[self._cases.may_wait_longer].sum() / self.cases
        return bool(max(self.unresolved, doubtful) >= _NOTABLE_SHARE)

    def quantile(self, level: float) -> Estimate:
        """The least time within which this share of the cases that reach the goal have done so."""
        return _quantile(self._cases, self.level, checks.fraction("level", level))

    def cdf(self, t: float) -> Estimate:
        """Of the cases that reach the goal, the share that takes at most `t`."""
        if math.isnan(t := checks.real("t", t)):
            raise ValueError("t must be a time, not NaN")
        return Estimate(**incidence(self._cases, self.level, [t], [])["cdf"][0])

    def to_frame(self) -> DataFrame:
        """A polars data frame of `cdf` at up to 200 times: `time`, `share`, `low` and `high`."""
        from .._util import polars as pl

        times = np.unique(self._cases.times[self._cases.outcomes == Outcome.REACHED])
        if len(times) > _CURVE_POINTS:
            times = times[np.linspace(0, len(times) - 1, _CURVE_POINTS).round().astype(int)]
        shares = incidence(self._cases, self.level, times.tolist(), [])["cdf"]
        rows = [(t, s["value"], s["low"], s["high"]) for t, s in zip(times, shares, strict=True)]
        schema = dict.fromkeys(("time", "share", "low", "high"), pl.Float64)
        return pl.DataFrame(rows, schema=schema, orient="row")

    def plot(self, ax: Any = None) -> Any:
        """Draw `cdf` with its intervals, and return the matplotlib axes."""
        ax = figure.axes(ax)
        times, shares, low, high = self.to_frame().to_numpy().T
        ax.step(times, shares, where="post", color=figure.BLUE)
        ax.fill_between(times, low, high, step="post", color=figure.BLUE, alpha=0.2, linewidth=0)
        ax.xaxis.set_major_formatter(lambda time, _: self._format(time))
        ax.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
        ax.set(xlabel=figure.plain(self._title()), ylabel="Share of those that reach it")
        ax.set_ylim(0, 1.02)
        return ax

    def _title(self) -> str:
        goal = " or ".join(map(symbol_name, self.goal))
        return f"{'Steps' if self.unit == 'steps' else 'Time'} to {goal}"

    def _format(self, time: float) -> str:
        return format_mark(time, self.unit == "seconds")

    def _format_estimate(self, time: Estimate) -> str:
        if not math.isfinite(time):
            return "unknown" if math.isnan(time) else "longer than the log shows"
        low, high = self._format(time.low), self._format(time.high)
        if low == high:
            return low
        interval = f"{low} to {high}" if math.isfinite(time.high) else f"at least {low}"
        return f"{self._format(time)} ({interval})"

    def __str__(self) -> str:
        chance = "{:.3g}% ({:.3g}% to {:.3g}%)".format(
            *(100 * share for share in (self.probability, self.low, self.high))
        )
        given = "" if self._cases.is_certain else f", if it comes, as it does in {chance}"
        headline = f"{self._title()}{given}: median {self._format_estimate(self.median)}"
        return "\n  ".join([headline, *self._remarks()])

    def _remarks(self) -> Iterator[str]:
        """What the estimates rest on."""
        source, intervals = counted(self.cases, "case"), f"{100 * self.level:g}% intervals"
        if self.open_cases:
            how = "inferred" if self._cases.is_inferred else "said"
            yield (
                f"From {source}, with {intervals}. The {self.method} estimate allows for "
                f"{self.open_cases:,} {how} to be still open."
            )
        else:
            yield f"From {source}, with exact {intervals}."
        if self._cases.independent < 1:
            yield f"The intervals count {self._cases.independent:.0%} of them: others look copied."
        if self.unresolved >= _NOTABLE_SHARE:
            yield f"The log is too short to show what becomes of {self.unresolved:.1%} of them."
        elif self.is_lower_bound:
            yield "These are lower bounds: the log is too short to show the longest waits."


def measure(
    sample: Words,
    goal: Goal = END,
    *,
    since: Goal | None = None,
    level: float = 0.95,
    after: Word = (),
    avoid: Goal = (),
    threads: int | None = None,
) -> Measurement:
    """How many cases reach `goal` and how long they take, from the data alone.

    The time is that between the events. Without times it is the sum of the real marks, or else the
    number of symbols. Cases that are open, stated or inferred, count for as long as they were seen.

    Args:
        sample: The cases.
        goal: A symbol, `END`, or a collection of them.
        since: Count from this symbol's first occurrence, in the cases that have it.
        level: The confidence of the intervals.
        after: Count from the end of this prefix, in the cases that start with it.
        avoid: What may not come before the goal.

    Raises:
        ValueError: A symbol is not in the sample, or the question is about no case.
    """
    level, sample = checks.fraction("level", level), as_sample(sample)
    if not len(sample):
        raise ValueError("the sample has no traces to measure")
    if since is None:
        warn_of_headless_cases(sample)
    cases = follow(sample, goal, since=since, after=after, avoid=avoid, threads=threads)
    if not len(cases.rows):
        raise ValueError("no case of the sample gets to where the question starts")
    return measured(cases, level)


def measured(cases: FollowUp, level: float) -> Measurement:
    """The measurement of some cases, of which there is at least one."""
    found = incidence(cases, level, [], [])
    censored, reached, missed = (int(cases.counts[cases.outcomes == o].sum()) for o in Outcome)
    return Measurement(
        goal=cases.goal,
        probability=found["probability"]["value"],
        low=found["probability"]["low"],
        high=found["probability"]["high"],
        median=_quantile(cases, level, 0.5),
        cases=censored + reached + missed,
        reached=reached,
        open_cases=censored,
        unresolved=found["unresolved"],
        method="exact" if not censored else "Aalen-Johansen" if missed else "Kaplan-Meier",
        unit=cases.unit,
        level=level,
        _cases=cases,
    )


def _quantile(cases: FollowUp, confidence: float, level: float) -> Estimate:
    found = incidence(cases, confidence, [], [level])["quantiles"][0]
    # Only a sum of marks can be negative.
    low = found["low"] if cases.unit == "marks" else max(found["low"], 0.0)
    return Estimate(found["value"], low, found["high"])
