"""The groups of one attribute, side by side."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import series
from .._data.labels import Label
from .._model.model import Model
from .._native.incidence import shares
from .._stats.follow_up import FollowUp, Outcome
from .._stats.measure import Measurement, measured
from .._util import polars as pl
from .._util import text
from .._util.text import Readable, counted, symbol_name
from .._viz import figure
from .paths import Paths, group_means

if TYPE_CHECKING:
    from polars import DataFrame

# The findings that are printed, and the groups that are drawn.
_SHOWN, _DRAWN = 8, 25


@dataclass(frozen=True, eq=False)
class Breakdown(Readable):
    """How groups of cases differ in their time to a goal, and in their chance of it.

    Attributes:
        by: The attribute, or `None` if the groups were given as labels.
        groups: Their names. `None` is the group of the cases that have no value.
        pvalue: For no group differing from the rest. It allows for the number of groups.
        explained: The share of the variation that lies between the groups, beyond chance: that of
            the ranks in time, or that of reaching the goal, whichever is larger.
        alpha: The level at which a group's difference is a finding.
    """

    by: str | None
    groups: tuple[Label | None, ...]
    pvalue: float
    explained: float
    alpha: float
    _cases: FollowUp = field(repr=False)
    _codes: NDArray[np.intp] = field(repr=False)
    # Each group's adjusted p-values, for "time" and perhaps for "probability".
    _pvalues: dict[str, NDArray[np.float64]] = field(repr=False)
    _paths: Callable[[], Paths] = field(repr=False)
    _level: float = field(repr=False)

    @cached_property
    def _members(self) -> list[NDArray[np.intp]]:
        order = np.argsort(self._codes, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self._codes))[:-1])

    @cached_property
    def measurements(self) -> tuple[Measurement, ...]:
        """What `measure` gives for each of `groups`."""
        return tuple(measured(self._cases.select(own), self._level) for own in self._members)

    @cached_property
    def _masses(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The cases that each entry stands for in its group, and the same for the time to the goal.

        Open cases pass their share on to those that outlast them. Those that nothing outlasts keep
        it, and count with the time that they have waited if the goal is certain.
        """
        cases, masses = self._cases, np.zeros(len(self._codes))
        for members in self._members:
            own = cases.select(members)
            found = shares(own)
            last = own.counts * (
                (own.outcomes == Outcome.CENSORED) & (own.times == own.times.max())
            )
            # A group in which no case has ended, as under a blank status, tells nothing.
            if last.any() and (own.outcomes != Outcome.CENSORED).any():
                found += max(1 - found.sum(), 0.0) * last / last.sum()
            masses[members] = found * own.counts.sum()
        return masses, masses * (cases.is_certain | (cases.outcomes == Outcome.REACHED))

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row for each `group`.

        It has the `cases`, and how many are `open`; the `median` time to the goal, with its `low`
        and `high`; the goal's `probability`, with its `probability_low` and `probability_high`; the
        `mean` time; the `difference` of that from the other groups' and the
        `probability_difference`; `is_lower_bound` if the log is too short for the group's longest
        waits; and its `pvalue`.
        """
        (masses, timed), cases, found = self._masses, self._cases, self.measurements

        def means(weights: NDArray[np.float64], values: NDArray[Any]) -> list[NDArray[np.float64]]:
            sums, sizes = (
                np.bincount(self._codes, weights * values),
                np.bincount(self._codes, weights),
            )
            own, others = group_means(sums[:, None], sizes)
            return [own[:, 0], (own - others)[:, 0]]

        mean, difference = means(timed, cases.times)
        reached = cases.is_certain | (cases.outcomes == Outcome.REACHED)
        columns = {
            "cases": [own.cases for own in found],
            "open": [own.open_cases for own in found],
            "median": [own.median.value for own in found],
            "low": [own.median.low for own in found],
            "high": [own.median.high for own in found],
            "probability": [own.probability for own in found],
            "probability_low": [own.low for own in found],
            "probability_high": [own.high for own in found],
            "mean": mean,
            "difference": difference,
            "probability_difference": means(masses, reached)[1],
            "is_lower_bound": [own.is_lower_bound for own in found],
            "pvalue": self._group_pvalues,
        }
        arrays = {name: series(np.array(values)) for name, values in columns.items()}
        return pl.DataFrame({"group": series(self.groups), **arrays})

    @property
    def _group_pvalues(self) -> NDArray[np.float64]:
        least: NDArray[np.float64] = np.min(list(self._pvalues.values()), axis=0)
        return least

    @property
    def model(self) -> Model:
        """The model whose states `edges` refers to."""
        return self._paths().model

    @cached_property
    def _edges(self) -> DataFrame:
        return self._paths().frame(series(self.groups), self._codes, *self._masses)

    @property
    def edges(self) -> DataFrame:
        """A polars data frame of the steps that account for each group's difference, largest first.

        A step is a `symbol`, or null for the end, in a `state`, whose name is `after`. A group's
        `time` parts add up to its `difference`, and its `probability` parts to its
        `probability_difference`. `visits` and `duration` are how often a case of the group takes
        the step and its mean time, beside `other_visits` and `other_duration` in the other groups.
        """
        return self._edges.drop("index")

    @cached_property
    def findings(self) -> tuple[str, ...]:
        """A sentence for each group that differs from the rest, with the largest effect first."""
        return tuple(map(self._finding, self._differing))

    @cached_property
    def _differing(self) -> list[int]:
        sizes = np.bincount(self._codes, self._cases.counts)
        order = np.lexsort((-sizes, self._group_pvalues))
        return [group for group in order.tolist() if self._group_pvalues[group] <= self.alpha]

    def _finding(self, group: int) -> str:
        own = self.measurements[group]
        rest = measured(self._cases.select(self._codes != group), self._level)
        edges, clauses = self._edges.filter(pl.col("index") == group), []
        if self._pvalues["time"][group] <= self.alpha:
            medians = own._format_estimate(own.median), rest._format_estimate(rest.median)
            steps = " steps" * (own.unit == "steps")
            where = _place(edges, "time", lambda part: own._format(part) + steps)
            clauses.append("median {}, against {} for the rest".format(*medians) + where)
        if "probability" in self._pvalues and self._pvalues["probability"][group] <= self.alpha:
            where = _place(edges, "probability", lambda part: f"{100 * part:.3g} points")
            chances = text.shares(own.probability, rest.probability)
            clauses.append("{} reach it, against {} of the rest".format(*chances) + where)
        return f"{self._name(group)} ({counted(own.cases, 'case')}): {'; '.join(clauses)}."

    def _name(self, group: int) -> str:
        return "no value" if self.groups[group] is None else symbol_name(self.groups[group])

    def _title(self) -> str:
        by = "group" if self.by is None else symbol_name(self.by)
        return f"{self.measurements[0]._title()}, by {by}"

    def plot(self, ax: Any = None) -> Any:
        """Draw the median and its interval for the 25 largest groups, and return the axes.

        A group that differs from the rest is red.
        """
        found = self.measurements
        largest = sorted(range(len(found)), key=lambda group: -found[group].cases)[:_DRAWN]
        groups = sorted(largest, key=lambda group: np.nan_to_num(found[group].median, nan=-1))
        ax, labels = figure.axes(ax, (7.0, 1.2 + 0.3 * len(groups))), []
        limits = np.array([(own.median.low, own.median, own.median.high) for own in found])[groups]
        seen = limits[np.isfinite(limits)]
        for place, (group, (low, median, high)) in enumerate(zip(groups, limits, strict=True)):
            colour = figure.RED if group in self._differing else figure.BLUE
            ax.plot([low, min(high, seen.max(initial=0))], [place, place], color=colour)
            ax.plot([median], [place], "o", color=colour)
            chance = f", {found[group].probability:.0%} reach it" * (not self._cases.is_certain)
            labels.append(f"{self._name(group)} ({found[group].cases:,}{chance})")
        if len(seen) and 0 < 100 * seen.min() < seen.max():
            ax.set_xscale("log")
        ax.set_yticks(range(len(groups)), [figure.plain(label) for label in labels])
        ax.xaxis.set_major_formatter(lambda time, _: found[0]._format(time))
        ax.set_xlabel(figure.plain(f"{self._title()}: median"))
        return ax

    def _headline(self) -> str:
        groups, tested = counted(len(self.groups), "group"), format_pvalue(self.pvalue)
        if not self._differing:
            return f"{groups}, none of which differs from the rest ({tested})"
        explains = f"explains {self.explained:.1%} of the variation"
        return f"{groups}, of which {len(self._differing):,} stand out ({tested}); it {explains}"

    def __str__(self) -> str:
        lines = [
            f"{self._title()}: {self._headline()}",
            *map(self._finding, self._differing[:_SHOWN]),
        ]
        if len(self._differing) > _SHOWN:
            lines.append(f"… and {len(self._differing) - _SHOWN:,} more.")
        if still_open := sum(own.open_cases for own in self.measurements):
            lines.append(f"The figures allow for {counted(still_open, 'open case')}.")
        return "\n  ".join(lines)


def format_pvalue(pvalue: float) -> str:
    return "p < 1e-10" if pvalue < 1e-10 else f"p = {pvalue:.2g}"


def _place(edges: DataFrame, column: str, show: Callable[[float], str]) -> str:
    """The symbol with the largest part of a difference, and its state if one has most of that."""
    total = float(edges[column].sum())
    if not abs(total) > 1e-12:
        return ""
    edges = edges.with_columns(part=pl.col(column) * math.copysign(1, total))
    by_symbol = edges.group_by("symbol", maintain_order=True).agg(pl.col("part").sum())
    symbol, part = by_symbol.sort("part", descending=True, maintain_order=True).row(0)
    own = edges.filter(pl.col("symbol").eq_missing(symbol)).sort("part", descending=True)
    edge, step = own.row(0, named=True), "the end" if symbol is None else symbol_name(symbol)
    if edge["part"] >= 0.8 * part:
        step += " as the first step" if edge["after"] == "start" else f" after {edge['after']}"
        part = edge["part"]
    if column == "time":
        more = "more" if total > 0 else "less"
        return f"; {show(abs(total))} {more} on average, with {show(part)} at {step}"
    often = "more" if edge["visits"] > edge["other_visits"] else "less"
    return f"; {step} comes {often} often, which accounts for {show(part)}"
