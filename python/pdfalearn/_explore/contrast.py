"""Where two samples differ on a model's steps.

Each test gives every trace a score, and asks whether the first sample's scores add up to more than
a random split of the traces would give. So a long trace counts once, however often it takes a step.
The tail is Bernstein's bound, with the variance of that split, which is safe for rare steps where
the normal one is not. Bonferroni's rule shares the level among the model's steps.

These tests only place a difference. Whether there is one is for `compare` to say, since it also
allows for open cases and for the sessions of one case.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._model.walk import Walk, spread
from .._viz.flow import Flow, Step

_ALPHA = 0.05


class Gap(NamedTuple):
    """A figure in each sample that has it, and whether they differ by more than chance."""

    a: float | None
    b: float | None
    clear: bool


def _independent_counts(sample: Sample) -> NDArray[np.float64]:
    """Each row's count, scaled down by the share of all the traces that are not copies."""
    originals = sample._originals()
    return sample.counts * (1.0 if originals is None else originals.sum() / sample.total)


class Contrast:
    """Tests on the walk of two samples joined, whose rows from `split` on are the second's.

    Unless the samples `differ` as wholes, no gap is clear.
    """

    def __init__(self, flow: Flow, walk: Walk, split: int, differ: bool) -> None:
        self._walk, self._first, self._differ = walk, walk.rows < split, differ
        self._counts = walk.sample.counts.astype(np.float64)
        sides = (walk.sample[side] for side in (self._first, ~self._first))
        self._independent = np.concatenate([_independent_counts(side) for side in sides])
        self._log_level = math.log(2 * len(flow.steps) / _ALPHA)
        self._leaving = defaultdict(list)
        for step in flow.steps:
            self._leaving[step.state].append(step)
        self._visits = lru_cache(None)(self._count_visits)
        self.timed = walk.sample.mark_kind == "real"

    def _count_visits(self, *states: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows that visit `states`, and how often each does."""
        events = self._walk.events(step for state in states for step in self._leaving[state])
        return np.unique(self._walk.row_of(events), return_counts=True)

    def choice(self, states: Sequence[int], steps: Sequence[Step]) -> Gap:
        """The share of the visits to `states` that leave by `steps`."""
        rows, visits = self._visits(*states)
        taking = rows.searchsorted(self._walk.row_of(self._walk.events(steps)))
        hits, counts, first = (
            np.bincount(taking, None, len(rows)),
            self._counts[rows],
            self._first[rows],
        )

        def share(side: NDArray[np.bool_]) -> float | None:
            total = counts[side] @ visits[side]
            return float(counts[side] @ hits[side] / total) if total else None

        a, b = share(first), share(~first)
        if a is None or b is None:
            return Gap(a, b, False)
        scores = hits - visits * (counts @ hits / (counts @ visits))
        return Gap(a, b, self._sign(rows, scores) * (a - b) > 0)

    def marks(self, steps: Sequence[Step]) -> Gap:
        """The median of the real marks on `steps`. The test is on their ranks."""
        marks, rows = self._walk.marked(steps)
        counts, first = self._counts[rows], self._first[rows]
        a, b = (spread(marks[s], counts[s]).median if s.any() else None for s in (first, ~first))
        if a is None or b is None:
            return Gap(a, b, False)
        values = np.unique(marks, return_inverse=True)[1]
        ties = np.bincount(values, counts) / counts.sum()
        ranks = (np.cumsum(ties) - ties / 2 - 0.5)[values]
        rows, owners = np.unique(rows, return_inverse=True)
        return Gap(a, b, self._sign(rows, np.bincount(owners, ranks)) * (a - b) > 0)

    def _sign(self, rows: NDArray[np.intp], scores: NDArray[Any]) -> int:
        """That of the first sample's sum of `scores`, whose mean is 0; or 0 if it may be chance."""
        counts, first = self._independent[rows], self._first[rows]
        if not self._differ or not counts.any():
            return 0
        total, share = counts[first] @ scores[first], counts[first].sum() / counts.sum()
        variance = share * (1 - share) * (counts @ scores**2)
        clear = total**2 > 2 * self._log_level * (variance + np.abs(scores).max() * abs(total) / 3)
        return int(np.sign(total)) if clear and abs(total) > 1e-6 else 0
