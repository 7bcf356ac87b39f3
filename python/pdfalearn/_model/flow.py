"""A model as the plain data that pictures take, with its own traffic or with a sample's."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._native import Edge, marked
from .._util.job import job
from .._viz.flow import LEVELS, OUT, Flow, Marks, Spread, Step, totals
from .laws import Categorical, Law, RealLaw
from .transitions import Graph
from .walk import Walk, spread

# A picture shows no fitted mark for a step that has one less often than this.
_SELDOM = 0.1
# A mixture's quantiles are those of its laws' quantiles at these levels.
_GRID = (np.arange(200) + 0.5) / 200


def seldom_marked(graph: Graph, marks: Any, share: float = 0.0) -> set[int]:
    """The symbols that had a mark in the initial state at most this `share` of the time.

    A trace's first event has no duration. Its edge has a law all the same, for returns to the
    initial state, and that is borrowed from other symbols if no trace was seen to return by it.
    """
    if marks is None or not graph.learned or not marks.first_unmarked():
        return set()
    edges = (edge for state in range(graph.nb_states) for edge in graph.observed(state))
    returns = sum(edge.count for edge in edges if edge.next == 0)
    first = graph.observed(0)
    return {e.index for e in first if e.index is not None and returns <= share * e.count}


def model_flow(graph: Graph, marks: Any, law: Callable[[int, int | None], Law | None]) -> Flow:
    """The flow that a model expects. `marks` is its core if it has marks, and `law` gives them."""
    visits, final = graph.core.expected_visits(job("summing")), graph.nb_states
    steps = [
        _step(state, edge, visits[state] * edge.probability)
        for state in range(final)
        for edge in graph.observed(state)
    ]
    if finishing := [step.traffic for step in steps if step.target == final]:
        steps.append(Step(final, None, OUT, 1.0, sum(finishing)))
    unmarked = {(0, index) for index in seldom_marked(graph, marks, _SELDOM)}
    first_unmarked = marks is not None and marks.first_unmarked()

    def fitted(some: Sequence[Step]) -> Marks:
        laws = ((law(*step[:2]), step.traffic) for step in some if step[:2] not in unmarked)
        return _pooled([(found, traffic) for found, traffic in laws if found is not None])

    def times() -> dict[Step, float]:
        means = marked.typical_marks(marks, [step[:2] for step in steps], job("summing"))["means"]
        # Of the visits to the initial state, the first may have no mark.
        share = max(1 - first_unmarked / visits[0], 0.0)
        return {
            step: mean * step.traffic * (share if step.state == 0 else 1)
            for step, mean in zip(steps, means.tolist(), strict=True)
            if math.isfinite(mean)
        }

    real = marks is not None and marks.categories() is None
    return Flow(
        symbols=graph.symbols,
        nb_states=final,
        steps=steps,
        length=graph.core.expected_length(job("summing")),
        noisy=graph.learned,
        marks=fitted,
        times=times if real else None,
        seconds=real and marks.seconds(),
        first_unmarked=first_unmarked,
    )


def _step(state: int, edge: Edge, traffic: float) -> Step:
    return Step(
        state, edge.index, OUT if edge.index is None else edge.next, edge.probability, traffic
    )


def _pooled(laws: list[tuple[Law, float]]) -> Marks:
    """What sums up a mixture of laws, each with its weight."""
    if not laws:
        return None
    total = sum(weight for _, weight in laws)
    laws = [(law, weight / total if total else 1 / len(laws)) for law, weight in laws]
    reals = [(law, weight) for law, weight in laws if isinstance(law, RealLaw)]
    if not reals:
        categorical = ((law, weight) for law, weight in laws if isinstance(law, Categorical))
        return totals((c, w * p) for law, w in categorical for c, p in law.probabilities.items())
    if len(reals) == 1:
        low, median, high = reals[0][0].quantile(LEVELS).tolist()
    else:
        points = np.concatenate([law.quantile(_GRID) for law, _ in reals])
        low, median, high = spread(points, np.repeat([w for _, w in reals], len(_GRID)))
    # Only rounding error keeps such a median from 0.
    return Spread(low, 0.0 if abs(median) < 1e-12 * (high - low) else median, high)


def sample_flow(expected: Flow, walk: Walk) -> Flow:
    """`expected` with the counts of a sample and, if it has marks, with those."""
    core, sample = walk.graph.core, walk.sample
    traffic = {step: count / sample.total for step, count in walk.counts.items()}
    steps = [s._replace(traffic=traffic.pop((s.state, s.symbol), 0.0)) for s in expected.steps]
    # What is left are steps that only smoothing allows.
    for (state, symbol), amount in traffic.items():
        if edge := core.step(state, symbol):
            steps.append(_step(state, edge, amount))
    flow = dataclasses.replace(
        expected,
        steps=steps,
        length=sum(step.traffic for step in steps if step.symbol is not None),
        noisy=True,
        times=None,
        traces=sample.total,
        refused=walk.refused,
        open_cases=int(sample.counts[walk.is_open].sum()),
        endings={last: count / sample.total for last, count in walk.endings.items()},
    )
    if sample.mark_kind is None:
        return flow
    return dataclasses.replace(
        flow,
        marks=walk.marks,
        times=(lambda: {s: walk.time(s) for s in steps}) if sample.mark_kind == "real" else None,
        seconds=sample._core.marks_are_seconds(),
        first_unmarked=walk.first_unmarked(),
        fitted=False,
    )
