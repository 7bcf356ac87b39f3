"""Compares the groups of one attribute, or ranks all attributes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .._data.sample import Sample, Words, as_sample
from .._data.symbols import END
from .._learn.learner import learn
from .._model.model import Model
from .._model.questions import Goal
from .._stats.follow_up import FollowUp, follow
from .._util import checks
from .._util import polars as pl
from .._util.messages import phrase
from .._util.text import Readable, symbol_name
from .._viz import figure
from .groups import groups_of
from .paths import Paths
from .result import Breakdown, format_pvalue
from .scores import holm, scores_of, tested

if TYPE_CHECKING:
    from polars import DataFrame

# The default graph is small, so that a difference is not spread over many edges.
_MAX_STATES = 50


@dataclass(frozen=True, eq=False)
class AttributeRanking(Readable):
    """A sample's attributes, by how much of the time to a goal, or of its chance, they explain.

    Attributes:
        breakdowns: Each attribute's `Breakdown`, best first. Their p-values also allow for the
            number of attributes. `ranking[name]` gives one.
        pvalue: For no attribute mattering.
    """

    breakdowns: Mapping[str, Breakdown]
    pvalue: float

    def __getitem__(self, name: str) -> Breakdown:
        return self.breakdowns[name]

    def to_frame(self) -> DataFrame:
        """A polars data frame with each `attribute`, its `groups`, `explained` and `pvalue`."""
        rows = [(name, len(b.groups), b.explained, b.pvalue) for name, b in self.breakdowns.items()]
        return pl.DataFrame(rows, ["attribute", "groups", "explained", "pvalue"], orient="row")

    def plot(self, ax: Any = None) -> Any:
        """Draw what each attribute explains, in red if it is a finding, and return the axes."""
        found = list(self.breakdowns.items())[::-1]
        ax = figure.axes(ax, (7.0, 1.2 + 0.3 * len(found)))
        colours = [figure.RED if own.pvalue <= own.alpha else figure.BLUE for _, own in found]
        ax.barh(range(len(found)), [own.explained for _, own in found], color=colours)
        ax.set_yticks(range(len(found)), [figure.plain(name) for name, _ in found])
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.set_xlabel("Share of the variation explained")
        return ax

    def __str__(self) -> str:
        best = next(iter(self.breakdowns.values()))
        lines = [f"{best.measurements[0]._title()}, by each attribute:"]
        for name, own in self.breakdowns.items():
            verdict = f"explains {own.explained:.1%}" if own.pvalue <= own.alpha else "no finding"
            lines.append(f"  {symbol_name(name)}: {verdict} ({format_pvalue(own.pvalue)})")
        return "\n".join([*lines, *[str(best)] * (best.pvalue <= best.alpha)])


@overload
def breakdown(
    sample: Words,
    by: None = None,
    *,
    goal: Goal = ...,
    alpha: float = ...,
    level: float = ...,
    model: Model | None = ...,
    threads: int | None = ...,
) -> AttributeRanking: ...
@overload
def breakdown(
    sample: Words,
    by: str | Iterable[Any],
    *,
    goal: Goal = ...,
    alpha: float = ...,
    level: float = ...,
    model: Model | None = ...,
    threads: int | None = ...,
) -> Breakdown: ...
def breakdown(
    sample: Words,
    by: str | Iterable[Any] | None = None,
    *,
    goal: Goal = END,
    alpha: float = 0.05,
    level: float = 0.95,
    model: Model | None = None,
    threads: int | None = None,
) -> Breakdown | AttributeRanking:
    """How groups of cases differ in their time to `goal` and their chance of it, and where.

    Time is as in `measure`, and so open cases count for as long as they were seen.

    Args:
        sample: The cases.
        by: An attribute's name, or a label for each row. Numbers or dates with many values are cut
            into five bands. By default every attribute is tried, and they are ranked.
        goal: A symbol, `END`, or a collection of them.
        alpha: The chance of any finding at all, if no group differs.
        level: The confidence of the intervals.
        model: The graph on which differences are placed. By default a small one is learned.

    Raises:
        ValueError: The sample has no such attribute or symbol.
    """
    sample = as_sample(sample)
    alpha, level = checks.fraction("alpha", alpha), checks.fraction("level", level)
    model = None if model is None else checks.instance("model", model, Model)  # type: ignore[type-abstract]
    if not len(sample):
        raise ValueError("the sample is empty: there are no groups to compare")
    if by is None and not sample.attributes:
        cause = "the sample has no attributes to rank: read it with {attributes=}, or give {by=}"
        raise ValueError(phrase(cause))
    cases = follow(sample, goal, threads=threads)
    if not len(cases.rows):
        raise ValueError("no case of the sample has the times to compare")
    scores, paths = scores_of(cases), _LazyPaths(model, sample, cases, threads)

    def compared(by: str | Iterable[Any]) -> Breakdown:
        names, codes = groups_of(sample, by, cases.rows)
        found = [tested(own, codes) for own in scores.values()]
        pvalues = np.array([own.pvalues for own in found])
        # With two groups, each against the other is one test.
        tests = pvalues.max(axis=1, keepdims=True) if len(names) == 2 else pvalues
        adjusted = np.broadcast_to(holm(tests.ravel()).reshape(tests.shape), pvalues.shape)
        least, explained = float(adjusted.min()), max(own.explained for own in found)
        name, by_aspect = (
            by if isinstance(by, str) else None,
            dict(zip(scores, adjusted, strict=True)),
        )
        return Breakdown(
            name, names, least, explained, alpha, cases, codes, by_aspect, paths, level
        )

    if by is not None:
        return compared(by)
    every = {name: compared(name) for name in sample.attributes}
    tries = max(sum(len(own.groups) > 1 for own in every.values()), 1)
    for name, own in every.items():
        adjusted = {aspect: np.minimum(p * tries, 1.0) for aspect, p in own._pvalues.items()}
        every[name] = replace(own, pvalue=min(own.pvalue * tries, 1.0), _pvalues=adjusted)
    ranked = sorted(every.items(), key=lambda item: (item[1].pvalue > alpha, -item[1].explained))
    return AttributeRanking(dict(ranked), min(own.pvalue for own in every.values()))


@dataclass
class _LazyPaths:
    """The paths, which are followed once, and only if a result is asked for its edges."""

    model: Model | None
    sample: Sample
    cases: FollowUp
    threads: int | None
    paths: Paths | None = None

    def __call__(self) -> Paths:
        if self.paths is None:
            symbols = self.sample.without_marks()
            model = self.model or learn(symbols, max_states=_MAX_STATES, threads=self.threads)
            self.paths = Paths(model, self.sample, self.cases)
        return self.paths
