"""A sample's traces followed through a model, so that each step knows its rows and its marks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data.open_cases import open_cases
from .._data.sample import Sample
from .._native import walk
from .._util.job import job
from .._viz.flow import LEVELS, Marks, Spread, Step
from .transitions import Graph


class Walk:
    """The rows of a sample that a model can take. It is a `ValueError` if there is none.

    An *event* here is a symbol or an end, so a row has one more than its length. That of an
    open case is on no step.

    Attributes:
        sample: Those rows, with their open cases stated, as `learn` finds them.
        rows: Their numbers in the whole sample.
        is_open: Which of those rows are open.
        refused: How many traces the other rows stand for.
    """

    def __init__(self, graph: Graph, sample: Sample, name: str = "sample") -> None:
        if not len(sample):
            raise ValueError(f"{name} is empty")
        sample = sample._elapsed()
        if sample.unfinished is None:
            sample = open_cases(sample).sample
        possible = np.isfinite(graph.core.log_probabilities(sample._core, True, job("scoring")))
        if not possible.any():
            raise ValueError(
                f"the model can take no trace of {name}: each has a symbol or a step that it lacks"
            )
        self.graph, self.rows = graph, np.flatnonzero(possible)
        self.sample = sample if possible.all() else sample[possible]
        stated = self.sample.unfinished
        self.is_open = np.zeros(len(self.sample), bool) if stated is None else stated
        self.sample = Sample(self.sample, unfinished=self.is_open)
        self.refused = sample.total - self.sample.total
        self._starts = self.sample.offsets + np.arange(len(self.sample) + 1)

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        """The sample's codes, as indices into the model's symbols."""
        indices = [self.graph.indices.get(str(symbol), -1) for symbol in self.sample.symbols]
        return np.array(indices, dtype=np.int64)[self.sample.codes]

    @cached_property
    def _by_step(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The events' steps as ascending numbers, and the events in that order."""
        ended = Sample(self.sample, unfinished=False)
        states = walk.states(self.graph.core, ended._core, job("walking"))
        end = len(self.graph.symbols)
        keys = states.astype(np.int64) * (end + 1)
        keys += np.insert(self.codes, self.sample.offsets[1:], end)
        keys[self._starts[1:][self.is_open] - 1] = -1
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def events(self, steps: Iterable[Step]) -> NDArray[np.intp]:
        """The events that take any of `steps`."""
        (keys, order), end = self._by_step, len(self.graph.symbols)
        wanted = (s.state * (end + 1) + (end if s.symbol is None else s.symbol) for s in steps)
        found = (order[slice(*keys.searchsorted([key, key + 1]))] for key in wanted)
        return np.concatenate([order[:0], *found])

    def row_of(self, events: NDArray[np.intp]) -> NDArray[np.intp]:
        return self._starts.searchsorted(events, side="right") - 1

    def position_of(self, events: NDArray[np.intp]) -> NDArray[np.intp]:
        return events - self._starts[self.row_of(events)]

    @cached_property
    def counts(self) -> Mapping[tuple[int, int | None], int]:
        """How often the traces take each state's symbols, with `None` for stopping."""
        return step_counts(self.graph, self.sample)

    @cached_property
    def endings(self) -> Mapping[tuple[int, int], int]:
        """How many traces stop in each state after each symbol."""
        rows = np.flatnonzero(~self.is_open & (np.diff(self.sample.offsets) > 0))
        states = np.array(walk.last_states(self.graph.core, self.sample._core, job("walking")))
        lasts = np.c_[states[rows], self.codes[self.sample.offsets[rows + 1] - 1]]
        pairs, which = np.unique(lasts, axis=0, return_inverse=True)
        counts = np.zeros(len(pairs), np.int64)
        np.add.at(counts, which.ravel(), self.sample.counts[rows])
        return dict(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True))

    @cached_property
    def having(self) -> Mapping[int, int]:
        """How many traces have each symbol."""
        size, lengths = len(self.graph.symbols), np.diff(self.sample.offsets)
        pairs = np.unique(np.repeat(np.arange(len(lengths)), lengths) * size + self.codes)
        counts = np.zeros(size, np.int64)
        np.add.at(counts, pairs % max(size, 1), self.sample.counts[pairs // max(size, 1)])
        return {symbol: count for symbol, count in enumerate(counts.tolist()) if count}

    def count(self, step: Step) -> int:
        return self.counts.get((step.state, step.symbol), 0)

    @cached_property
    def _marks(self) -> NDArray[np.float64]:
        values = self.sample._core.mark_values()
        assert values is not None
        if self.sample._core.has_end_marks():
            return values
        return np.insert(values, self.sample.offsets[1:], np.nan)

    def marked(self, steps: Iterable[Step]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The marks on `steps` that are not missing, and their rows."""
        events = self.events(steps)
        events = events[~np.isnan(self._marks[events])]
        return self._marks[events], self.row_of(events)

    def _weighted(self, steps: Iterable[Step]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        marks, rows = self.marked(steps)
        return marks, self.sample.counts[rows].astype(np.float64)

    def marks(self, steps: Sequence[Step]) -> Marks:
        values, weights = self._weighted(steps)
        if not len(values):
            return None
        if (categories := self.sample._core.categories()) is None:
            return spread(values, weights)
        shares = np.bincount(values.astype(np.intp), weights) / weights.sum()
        return {categories[code]: float(shares[code]) for code in np.flatnonzero(shares).tolist()}

    def time(self, step: Step) -> float:
        """The mean sum of a trace's real marks on `step`."""
        return float(np.dot(*self._weighted([step]))) / self.sample.total

    def first_unmarked(self) -> bool:
        return bool(np.isnan(self._marks[self._starts[:-1]]).all())


def spread(values: NDArray[np.float64], weights: NDArray[np.float64]) -> Spread:
    """The quantiles of weighted values. One that falls between two values is their mean."""
    return Spread(*walk.quantiles(values, weights.astype(float), LEVELS))


def step_counts(graph: Graph, sample: Sample) -> Counter[tuple[int, int | None]]:
    """How often `sample` takes each state's symbols, with `None` for stopping.

    A trace that the model cannot take is a `ValueError`.
    """
    counts = walk.counts(graph.core, sample._core, job("counting"))
    return Counter({step: round(count) for step, count in counts.items()})
