"""Where in a graph each group gains or loses its time, and its cases.

A case's time is the sum of its steps' times, so a group's mean time is a sum over edges. Whether a
case reaches the goal is a sum too: the chance of the goal at the start, plus what each step does to
that chance. So both differences between a group and the rest are shared out among the edges
exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import spread
from .._data.sample import Sample
from .._model.model import Model
from .._model.tables import state_names
from .._native import walk
from .._stats.follow_up import FollowUp, Outcome, step_times
from .._util import polars as pl
from .._util.job import job


class Paths:
    """The steps that the cases take on a model's graph until their outcome.

    A case that meets no goal among its symbols has one more step, for its end or for its waiting.
    """

    def __init__(self, model: Model, sample: Sample, cases: FollowUp) -> None:
        self.model, self.cases, self.symbols = model, cases, sample.symbols
        firsts, lengths = sample.offsets[cases.rows], np.diff(sample.offsets)[cases.rows]
        sizes = np.minimum(cases.steps, lengths + 1)
        self.owners, at = (
            np.repeat(np.arange(len(sizes)), sizes),
            spread(sizes, firsts + cases.rows),
        )
        self.lasts = np.cumsum(sizes) - 1
        ended = model._as_sample(Sample(sample, unfinished=False))
        self.states = walk.states(model._core, ended._core, job("walking"))[at].astype(np.intp)
        width = len(sample.symbols) + 1
        codes = np.insert(sample.codes, sample.offsets[1:], width - 1)[at]
        keys, self.edges = np.unique(self.states * width + codes, return_inverse=True)
        self.edge_states, self.edge_symbols = np.divmod(keys, width)
        self.times = np.insert(step_times(sample), sample.offsets[1:], 0.0)[at]
        # The last step has whatever is left: an end's mark, or the wait of an open case.
        self.times[self.lasts] += cases.times - np.bincount(self.owners, self.times)

    def frame(
        self,
        names: pl.Series,
        codes: NDArray[np.intp],
        masses: NDArray[np.float64],
        timed: NDArray[np.float64],
    ) -> pl.DataFrame:
        """The table of `Breakdown.edges`. Cases weigh `masses`, and for time `timed`."""
        groups, edges = len(names), len(self.edge_states)
        cells = codes[self.owners] * edges + self.edges

        def means(weights: NDArray[np.float64], values: NDArray[np.float64] | float) -> Means:
            sums = np.bincount(cells, weights[self.owners] * values, groups * edges)
            return group_means(sums.reshape(groups, edges), np.bincount(codes, weights, groups))

        (time, other_time), (timed_visits, other_timed) = (
            means(timed, self.times),
            means(timed, 1.0),
        )
        visits, other_visits = means(masses, 1.0)
        chance = self._chance_parts(masses, visits - other_visits)
        rows, columns = np.nonzero((visits > 0) | (other_visits > 0))
        symbols = pl.Series([*map(str, self.symbols), None], dtype=pl.String)
        states = pl.Series([*state_names(self.model._graph), "end"], dtype=pl.String)
        with np.errstate(invalid="ignore", divide="ignore"):
            figures = {
                "time": time - other_time,
                "probability": chance,
                "visits": visits,
                "other_visits": other_visits,
                "duration": time / timed_visits,
                "other_duration": other_time / other_timed,
            }
        table = {
            "index": rows,
            "group": names.gather(rows),
            "state": self.edge_states[columns],
            "after": states.gather(self.edge_states[columns]),
            "symbol": symbols.gather(self.edge_symbols[columns]),
            **{name: values[rows, columns] for name, values in figures.items()},
        }
        sizes = pl.col("time").abs(), pl.col("probability").abs()
        frame = pl.DataFrame(table, nan_to_null=True)
        return frame.sort("index", *sizes, descending=[False, True, True], maintain_order=True)

    def _chance_parts(
        self, masses: NDArray[np.float64], gaps: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Each edge's part of the difference in probability, from the `gaps` in mean visits."""
        if self.cases.is_certain:
            return np.zeros(gaps.shape)
        weights, reached = masses[self.owners], self.cases.outcomes == Outcome.REACHED
        visits = np.maximum(np.bincount(self.states, weights), 1e-300)
        chances = (np.bincount(self.states, weights * reached[self.owners]) / visits)[self.states]
        after = np.roll(chances, -1)
        after[self.lasts] = reached
        gains = np.zeros(gaps.shape[1])
        gains[self.edges] = after - chances
        # A group that only visits a state more often, and there does as all do, gains next to
        # nothing. Taking that out of each edge changes no state's sum.
        choices = np.bincount(self.edges, weights) / visits[self.edge_states]
        usual = choices * (gains - np.bincount(self.edge_states, choices * gains)[self.edge_states])
        by_state = np.array([np.bincount(self.edge_states, own) for own in gaps])
        parts: NDArray[np.float64] = gaps * gains - by_state[:, self.edge_states] * usual
        return parts


Means = tuple[NDArray[np.float64], NDArray[np.float64]]


def group_means(sums: NDArray[Any], sizes: NDArray[Any]) -> Means:
    """The means in each group and in the rest, from a row of `sums` for each. NaN for no case."""
    others = sizes.sum() - sizes
    own, rest = (np.where(n > 1e-9, n, np.nan)[:, None] for n in (sizes, others))
    return sums / own, (sums.sum(axis=0) - sums) / rest
