"""Chooses the traces that the page holds: the commonest, the oddest, and some for every step."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._model.model import Model
from .._model.walk import Walk
from .._util.text import printable
from .._viz import dot
from .._viz.flow import Step
from .automaton import rounded

# A trace is cut after this many events.
_LONGEST = 500
# The traces in a list to pick from, and those for each step.
_LISTED, _A_STEP = 10, 3
# The events in the examples of all steps together. Each trace counts for some more, for its id.
_BUDGET, _OVERHEAD = 90_000, 10


class Examples:
    """The traces of a page, in the order in which they were added.

    A symbol is the model's index or, if the model lacks it, its name.
    """

    def __init__(self, model: Model, samples: Sequence[Sample], ids: bool) -> None:
        self._model, self._samples, self._shows_ids = model, samples, ids
        self._numbers: dict[tuple[int, int], int] = {}
        self.traces: list[dict[str, Any]] = []
        self.lists: list[tuple[str, list[int]]] = []

    def add(self, side: int, row: int) -> int:
        """The number in the page of a row of one sample."""
        if (side, row) not in self._numbers:
            self._numbers[side, row] = len(self.traces)
            self.traces.append({"side": side, **self._trace(self._samples[side], row)})
        return self._numbers[side, row]

    def add_likeliest(self) -> None:
        """What stands in for examples without a sample."""
        for word, probability in self._model.most_probable(_LISTED):
            indices = [self._model._graph.indices[str(symbol)] for symbol in word[:_LONGEST]]
            self.traces.append(
                {"id": f"p = {probability:.2g}", "symbols": indices, "length": len(word)}
            )
        self.lists.append(("The model's likeliest", list(range(len(self.traces)))))

    def add_sample(self, side: int, walk: Walk, steps: Iterable[Step]) -> None:
        """`steps` get examples in their order, for as long as there is room."""
        sample, of = self._samples[side], f" of {'ab'[side]}" * (len(self._samples) > 1)
        rows, alike, _ = variants_of(walk.sample)
        lengths = np.diff(walk.sample.offsets)
        surprise = -self._model.pdfa.log_probability(walk.sample)[rows] / (lengths[rows] + 1)
        oddest = rows[np.argsort(-surprise, kind="stable")[:_LISTED]]
        refused = np.setdiff1d(np.arange(len(sample)), walk.rows, assume_unique=True)
        for title, listed in (
            (f"The commonest{of}", walk.rows[rows[:_LISTED]]),
            (f"The most surprising{of}", walk.rows[oddest]),
            (f"Impossible in the model{of}", refused[:_LISTED]),
        ):
            if len(listed):
                self.lists.append((title, [self.add(side, row) for row in listed.tolist()]))

        ranks = np.full(len(walk.sample), len(rows))
        ranks[rows] = np.arange(len(rows))

        def best(step: Step) -> list[int]:
            events = walk.events([step])
            found = np.unique(ranks[walk.row_of(events[walk.position_of(events) < _LONGEST])])
            return [rank for rank in found[:_A_STEP].tolist() if rank < len(rows)]

        # Every step gets a first example before any gets a second.
        rounds = itertools.zip_longest(*map(best, steps))
        room = _BUDGET // len(self._samples)
        for rank in dict.fromkeys(rank for turn in rounds for rank in turn if rank is not None):
            room -= min(lengths[rows[rank]], _LONGEST) + _OVERHEAD
            if room < 0:
                break
            self.add(side, int(walk.rows[rows[rank]]))
        for row, count in zip(walk.rows[rows].tolist(), alike.tolist(), strict=True):
            if (side, row) in self._numbers:
                self.traces[self._numbers[side, row]]["alike"] = count

    def _trace(self, sample: Sample, row: int) -> dict[str, Any]:
        word, indices = sample[row], self._model._graph.indices
        ids = sample.ids if self._shows_ids else None
        trace = {
            "id": f"row {row}" if ids is None else printable(ids[row]),
            "symbols": [indices.get(str(symbol), str(symbol)) for symbol in word[:_LONGEST]],
            "length": len(word),
        }
        if (values := sample._core.mark_values()) is not None:
            at_end = sample._core.has_end_marks()
            start = sample.offsets[row] + row * at_end
            marks = values[start : start + min(len(word) + at_end, _LONGEST)].tolist()
            if (categories := sample._core.categories()) is None:
                trace["marks"] = [rounded(mark) for mark in marks]
            else:
                trace["marks"] = [
                    None if np.isnan(m) else dot.name(categories[int(m)]) for m in marks
                ]
        return trace


class Variants(NamedTuple):
    """A sample's distinct sequences of symbols: the commonest first, then the shortest.

    Attributes:
        rows: The first row with each.
        counts: The traces that have each.
        firsts: For every row of the sample, the first row with the same symbols.
    """

    rows: NDArray[np.intp]
    counts: NDArray[np.int64]
    firsts: NDArray[np.intp]


def variants_of(sample: Sample) -> Variants:
    codes, firsts = sample.codes.tobytes(), dict[bytes, int]()
    spans = itertools.pairwise((sample.offsets * sample.codes.itemsize).tolist())
    first = [firsts.setdefault(codes[start:end], row) for row, (start, end) in enumerate(spans)]
    counts = np.zeros(len(sample), np.int64)
    np.add.at(counts, np.array(first, np.intp), sample.counts)
    rows = np.flatnonzero(counts)
    rows = rows[np.lexsort((np.diff(sample.offsets)[rows], -counts[rows]))]
    return Variants(rows, counts[rows], np.array(first, np.intp))
