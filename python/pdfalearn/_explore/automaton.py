"""A model as the page's script takes it: rows to walk, and the figures of each step and state.

A symbol is its index, and the end is `STOP`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .._model.model import Model
from .._model.tables import intervals
from .._model.walk import Walk
from .._native import questions
from .._util.job import job
from .._viz import dot
from .._viz.busiest import likeliest_ways
from .._viz.flow import Flow, Marks, Spread, Step, totals
from .._viz.labels import Labels, categories

STOP = -1
# The chances of this many endings, and of this many symbols still to come, are worked out.
_GOALS = 30


def rounded(value: float, digits: int = 4) -> float | None:
    """As short as it can be written. JSON has no infinity."""
    if not math.isfinite(value):
        return None
    short = float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def automaton(model: Model, expected: Flow, flow: Flow, walks: Sequence[Walk]) -> dict[str, Any]:
    """`expected` is the model's own flow, and `flow` the one shown, with the traffic of `walks`."""
    return {
        "symbols": [str(symbol) for symbol in model.symbols],
        "names": [dot.name(symbol) for symbol in model.symbols],
        "final": model.nb_states,
        "rows": [
            {
                "edges": [
                    [_index(e.index), e.next, rounded(e.probability, 6)] for e in row["edges"]
                ],
                **(
                    {"backoff": [row["backoff"], rounded(row["weight"], 6)]}
                    if row["weight"]
                    else {}
                ),
            }
            for row in model._graph.core.rows()
        ],
        "steps": _steps(model, expected, flow, walks),
        "states": _states(flow),
        "outlook": _outlook(model, expected),
        "observed": _observed(flow, walks) if walks else None,
        "marks": {
            "fitted": model.mark_kind and {"seconds": expected.seconds},
            "observed": None if flow.fitted else {"seconds": flow.seconds},
            "firstUnmarked": flow.first_unmarked,
        },
    }


def _index(symbol: int | None) -> int:
    return STOP if symbol is None else symbol


def _summed_up(marks: Marks) -> list[float | None] | str | None:
    if isinstance(marks, Spread):
        return [rounded(quantile) for quantile in marks]
    return None if marks is None else categories(marks)


def _steps(model: Model, expected: Flow, flow: Flow, walks: Sequence[Walk]) -> list[list[Any]]:
    """State, symbol, target, traffic, interval, counts, fitted marks and observed marks."""
    keys = [(step.state, step.symbol, step.probability) for step in flow.steps]
    limits = intervals(model._graph, model.report, keys)
    bounds = zip(*limits, strict=True) if limits else None

    def row(step: Step) -> list[Any]:
        return [
            step.state,
            _index(step.symbol),
            step.target,
            rounded(step.traffic),
            bounds and [rounded(bound, 3) for bound in next(bounds)],
            [walk.count(step) for walk in walks],
            _summed_up(expected.marks([step])),
            [] if flow.fitted else [_summed_up(walk.marks([step])) for walk in walks],
        ]

    return [row(step) for step in flow.steps]


def _states(flow: Flow) -> list[list[Any]]:
    """Title, the last step of the likeliest way in, and the first symbol of the likeliest on."""
    labels = Labels(flow, flow.arrows)
    into, onward = likeliest_ways(flow.steps, True), likeliest_ways(flow.steps, False)
    return [
        [
            labels.title(state),
            into[state][:2] if state in into else None,
            _index(onward[state].symbol) if state in onward else None,
        ]
        for state in range(flow.nb_states + 1)
    ]


def _outlook(model: Model, expected: Flow) -> dict[str, Any]:
    """For the main symbols, by state: the chance of being the last, and of being still to come."""
    core, work = model._graph.core, job("solving")
    edges = [step for step in expected.steps if step.symbol is not None]
    last = totals((step.symbol, expected.ending(step)) for step in edges)
    busiest = totals((step.symbol, step.traffic) for step in edges)

    def short(values: Iterable[float]) -> list[float | None]:
        return [rounded(round(value, 7)) for value in values]

    return {
        "endings": [
            [symbol, short(questions.ends_with(core, [symbol], work))]
            for symbol in [*last][:_GOALS]
            if last[symbol]
        ],
        "coming": [
            [symbol, short(questions.reach(core, [symbol], [], work))]
            for symbol in [*busiest][:_GOALS]
        ],
        "timed": model.mark_kind == "real",
        "whole": rounded(model.time_to().mean),
        "left": [rounded(time) for time in questions.times_left(model._core, work)],
    }


def _observed(flow: Flow, walks: Sequence[Walk]) -> dict[str, Any]:
    """For the main symbols, how many of the samples' traces end with each, and how many have it."""
    endings = totals((last, n) for walk in walks for (_, last), n in walk.endings.items())
    having = totals(entry for walk in walks for entry in walk.having.items())
    return {
        "endings": [*endings.items()][:_GOALS],
        "having": [*having.items()][:_GOALS],
        "open": flow.open_cases,
    }
