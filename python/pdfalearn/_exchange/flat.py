"""A model as other tools take it: every transition spelt out, with no back-off and no marks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

from .._data.symbols import Symbol
from .._model.model import Model
from .._model.transitions import Graph
from .._native import Edge
from .._util import checks
from .._util.messages import warn

MAX_EDGES = 1_000_000

# The symbol's index, the next state and the probability.
Move: TypeAlias = tuple[int, int, float]


@dataclass(frozen=True)
class Flat:
    """State 0 is the initial one. The final state, if a symbol enters it, is like any other."""

    symbols: tuple[Symbol, ...]
    moves: list[list[Move]]
    stops: list[float]
    # What the model has and this lacks, as sentences.
    dropped: list[str]


def flatten(model: Model, max_edges: int) -> Flat:
    """The model with its smoothing, if that fits in `max_edges`. It warns of any loss."""
    if not isinstance(model, Model):
        raise TypeError(f"model must be a PDFA, a GPDFA or an MDP, not {type(model).__name__}")
    graph, max_edges = model._graph, checks.integer("max_edges", max_edges)
    dropped = (
        [] if model.mark_kind is None else ["the marks are dropped: only symbols are exported"]
    )
    rows = _all_edges(graph, max_edges)
    totals = [1.0] * graph.nb_states
    if rows is None:
        rows = [_stored_edges(graph, state) for state in range(graph.nb_states)]
        sums = (math.fsum(edge.probability for edge in row) for row in rows)
        totals = [1.0 if math.isclose(total, 1, rel_tol=1e-14) else total for total in sums]
        loss = 1 - min(totals)
        if loss > 0:
            dropped.append(
                f"smoothing is dropped, as it takes more than max_edges, {max_edges:,}: each state "
                "keeps its stored edges and its stop, scaled to sum to 1, and the steps that are "
                f"now impossible had up to {loss:.3g} of a state's probability"
            )
    scaled = list(zip(rows, totals, strict=True))
    moves = [
        [
            (edge.index, edge.next, edge.probability / total)
            for edge in row
            if edge.index is not None
        ]
        for row, total in scaled
    ]
    stops = [sum(e.probability for e in row if e.index is None) / total for row, total in scaled]
    if any(to == graph.nb_states for row in moves for _, to, _ in row):
        moves.append([])
        stops.append(1.0)
    for loss_in_words in dropped:
        warn(loss_in_words)
    return Flat(graph.symbols, moves, stops, dropped)


def _all_edges(graph: Graph, room: int) -> list[list[Edge]] | None:
    rows = []
    for state in range(graph.nb_states):
        rows.append(graph.core.transitions(state))
        room -= sum(edge.index is not None for edge in rows[-1])
        if room < 0:
            return None
    return rows


def _stored_edges(graph: Graph, state: int) -> list[Edge]:
    """A state's edges without its back-off. Its stop stays, so that every trace can end."""
    stop = graph.core.step(state, None)
    row = [edge for edge in graph.core.stored(state) if edge.index is not None]
    return row + ([stop] if stop else []) or graph.core.transitions(state)
