"""Redraws a flow with other boxes than its states. The model stays as it is.

A learner counts repeats, as in "the third call in a row", and spends a state on each. It also
spends one on each subset of some steps that come in any order. A reader is better served by one
box. The other way round, it has one state for all endings, which a reader wants apart.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from .any_order import any_order_sets
from .flow import Flow, Step, totals

# A state is reached by one symbol if that brings this share of its visits.
_PURE = 0.8
# A repeat joins two states if it is this share of the visits to either. A rarer one may be noise.
_FIRM = 0.2
# A state that stops at least this often is an end.
ALWAYS_STOPS = 0.99
# An end gets a box for each of this many symbols, of those that end this share of the traces.
_MAX_ENDINGS, _LEAST_ENDING = 6, 0.005
# Symbols no longer than this are the letters of a textbook automaton, whose states stay whole.
_LETTERS = 2


def folded(flow: Flow, only_repeats: bool) -> Flow:
    """`flow` with a box for each run of repeats or, if not `only_repeats`, for each event."""
    reached_by: dict[int, Hashable] = {}
    for state, symbols in flow.entries.items():
        symbol, traffic = next(iter(symbols.items()))
        if state in flow.any_order:
            reached_by[state] = tuple(flow.any_order[state])
        elif 0 < state < flow.nb_states and traffic >= _PURE * flow.visits[state]:
            reached_by[state] = symbol
    if only_repeats:
        repeats = [
            step
            for step in flow.steps
            if step.symbol is not None
            and reached_by.get(step.state) == step.symbol == reached_by.get(step.target)
        ]
        return _joined(flow, _connected(flow, repeats))
    first: dict[Hashable, int] = {}
    named = filter(reached_by.__contains__, flow.visits)
    return _joined(flow, {state: first.setdefault(reached_by[state], state) for state in named})


def with_any_order(flow: Flow) -> Flow:
    """`flow` with one box for the states that steps in any order pass through."""
    boxes, any_order = {}, {}
    for symbols in any_order_sets(flow) if flow.noisy else ():
        inside = {
            state
            for state, entering in flow.entries.items()
            if 0 < state < flow.nb_states
            and sum(entering[s] for s in symbols) >= _PURE * sum(entering.values()) > 0
        }
        steps = [s for s in flow.steps if s.symbol in symbols and {s.state, s.target} <= inside]
        joined = _connected(flow, steps)
        entering = totals(((joined[q], s), flow.entries[q][s]) for q in joined for s in symbols)
        for state, box in joined.items():
            if all(entering[box, symbol] for symbol in symbols):
                boxes[state], any_order[box] = box, symbols
    return dataclasses.replace(_joined(flow, boxes), any_order=any_order) if boxes else flow


def with_own_endings(flow: Flow) -> Flow:
    """`flow` with a box for each main symbol that leads to an end. The others keep the state's."""
    copies: dict[int, int] = {}
    boxes: dict[tuple[int, int | None], int] = {}
    sources: dict[Step, Sequence[Step]] = {}
    stops: dict[Step, float] = {}
    has_names = any(len(str(symbol)) > _LETTERS for symbol in flow.symbols)
    for state, arrow in flow.stops.items() if flow.noisy and has_names else ():
        stop = arrow.steps[0]
        if state == 0 or state in flow.any_order or stop.probability < ALWAYS_STOPS:
            continue
        lasts = totals(flow.last_symbols(state).items())
        main = [s for s in [*lasts][:_MAX_ENDINGS] if lasts[s] >= _LEAST_ENDING]
        # If every symbol has a box, the busiest keeps the state's.
        for symbol in main[len(main) == sum(share > 0 for share in lasts.values()) :]:
            box = boxes[state, symbol] = flow.nb_states + 1 + len(copies)
            copies[box] = state
            sources[stop._replace(state=box, traffic=lasts[symbol])] = [stop]
            stops[stop] = stops.get(stop, stop.traffic) - lasts[symbol]
    if not copies:
        return flow
    for step in flow.steps:
        target = boxes.get((step.target, step.symbol), step.target)
        sources[step._replace(target=target, traffic=max(stops.get(step, step.traffic), 0))] = [
            step
        ]
    return dataclasses.replace(_redrawn(flow, sources), copies=copies)


def _connected(flow: Flow, steps: Sequence[Step]) -> dict[int, int]:
    """For each state that the firm ones of `steps` join with others, the busiest of those."""
    neighbours, boxes = defaultdict(list), {}
    for state, _, target, _, traffic in steps:
        if state != target and traffic >= _FIRM * min(flow.visits[state], flow.visits[target]):
            neighbours[state].append(target)
            neighbours[target].append(state)
    for busiest in flow.visits:
        pending = neighbours.pop(busiest, [])
        while pending:
            boxes[state := pending.pop()] = busiest
            pending += neighbours.pop(state, ())
    return boxes


def _joined(flow: Flow, boxes: Mapping[int, int]) -> Flow:
    """`flow` with some states in `boxes`. A box's probabilities are means over its visits."""
    visits = totals((boxes.get(state, state), traffic) for state, traffic in flow.visits.items())
    joined: dict[int, list[int]] = defaultdict(list)
    for state in sorted({step.state for step in flow.steps}, key=lambda q: (-flow.visits[q], q)):
        joined[boxes.get(state, state)] += flow.members(state)
    groups = defaultdict(list)
    for step in flow.steps:
        source, target = (boxes.get(end, end) for end in (step.state, step.target))
        groups[source, step.symbol, target].append(step)
    sources = {}
    for (box, symbol, target), steps in groups.items():
        traffic = sum(step.traffic for step in steps)
        mean = traffic / visits[box] if visits[box] else steps[0].probability / len(joined[box])
        sources[Step(box, symbol, target, mean, traffic)] = steps
    return dataclasses.replace(_redrawn(flow, sources), joined=dict(joined))


def _redrawn(flow: Flow, sources: Mapping[Step, Sequence[Step]]) -> Flow:
    """`flow` with new steps, each of which stands for some of its own, or for a part of them."""

    def time(step: Step) -> float:
        whole = sum(source.traffic for source in sources[step]) or 1.0
        return step.traffic / whole * sum(flow.time.get(source, 0.0) for source in sources[step])

    return dataclasses.replace(
        flow,
        steps=list(sources),
        marks=lambda steps: flow.marks([source for step in steps for source in sources[step]]),
        times=flow.times and (lambda: {step: time(step) for step in sources}),
        parts={step: flow.unfolded(own) for step, own in sources.items()},
    )
