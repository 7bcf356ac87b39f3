"""Finds the symbols that come together, in any order, from which follows which."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from .flow import Flow, totals

# Only the busiest symbols are tried.
_CANDIDATES = 30
# Of two symbols in a set, the rarer is at least this common beside the other. So is the rarer
# order, among the times that they are neighbours.
_RARER_SYMBOL, _RARER_ORDER = 0.25, 0.2
# The rarer symbol has the other as a neighbour this often. Among k steps in any order, it is 2 / k.
_NEIGHBOURS = 0.3
# A run of a set's symbols has about one of each: on average between these multiples of that.
_RUN_LENGTHS = 0.6, 1.6


def any_order_sets(flow: Flow) -> Iterator[Sequence[int]]:
    """Sets of symbols that have none in common, each with its busiest symbol first."""
    edges = [step for step in flow.steps if step.symbol is not None and step.traffic]
    often = totals((step.symbol, step.traffic) for step in edges)
    left = [*often][:_CANDIDATES]
    follows = totals(
        ((before, step.symbol), traffic * step.traffic / flow.visits[step.state])
        for step in edges
        if step.symbol in left
        for before, traffic in flow.entries.get(step.state, {}).items()
    )

    def swap(a: int, b: int) -> bool:
        both = follows[a, b] + follows[b, a]
        return (
            min(often[a], often[b]) >= _RARER_SYMBOL * max(often[a], often[b])
            and both >= _NEIGHBOURS * min(often[a], often[b])
            and min(follows[a, b], follows[b, a]) >= _RARER_ORDER * both
        )

    while left:
        symbols = [left.pop(0)]
        for symbol in left:
            if all(swap(symbol, other) for other in symbols):
                symbols.append(symbol)
        if len(symbols) > 1 and _come_together(symbols, often, follows):
            left = [symbol for symbol in left if symbol not in symbols]
            yield symbols


def _come_together(
    symbols: Sequence[int], often: Mapping[int, float], follows: Mapping[tuple[int, int], float]
) -> bool:
    """Whether runs of `symbols` are neither a loop, which has one way in, nor a free choice."""
    size, events = len(symbols), sum(often[symbol] for symbol in symbols)
    firsts = [often[b] - sum(follows[a, b] for a in symbols) for b in symbols]
    repeats = sum(follows[symbol, symbol] for symbol in symbols) / size
    changes = sum(follows[pair] for pair in itertools.permutations(symbols, 2)) / size / (size - 1)
    least, most = (size * sum(firsts) * factor for factor in _RUN_LENGTHS)
    return (
        sorted(firsts)[-2] >= _RARER_ORDER * sum(firsts)
        and repeats <= changes / 2
        and least <= events <= most
    )
