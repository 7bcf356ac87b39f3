"""A model's transitions as Python sees them: the dict that builds them, and views by symbol."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .. import _native
from .._data.sample import as_sample
from .._data.symbols import END, End, Symbol, Word
from .._util import checks
from .._util.messages import listing
from .._util.text import counted

if TYPE_CHECKING:
    from polars import Series

TransitionDict: TypeAlias = Mapping[int, Mapping[Any, tuple[int, float]]]
Transition: TypeAlias = tuple[int, Symbol, float, int]
# A set of symbols as the core takes it: their indices in order, with `None` for the end.
Indices: TypeAlias = tuple[int | None, ...]


class Edge(NamedTuple):
    """A stored edge. `count` is how often the training traces took it, if the model was learned."""

    state: int
    symbol: Symbol
    next_state: int
    probability: float
    count: int | None  # type: ignore[assignment]


class NextEvent(NamedTuple):
    """A symbol that may follow, or `END`."""

    symbol: Symbol | End
    probability: float


def state_number(name: str, value: object, last: int) -> int:
    """`value`, if it is a state from 0 to `last`."""
    state = checks.integer(name, value)
    if state > last:
        raise ValueError(f"{name} must be between 0 and {last}, not {state}")
    return state


def parse_rows(
    nb_states: int,
    symbols: Sequence[Symbol],
    transition_dict: TransitionDict,
    stop: Mapping[int, float] | Sequence[float] | None,
) -> list[list[tuple[int | None, int, float]]]:
    """Each state's edges as the core takes them. The core checks the probabilities."""
    indices = {str(symbol): index for index, symbol in enumerate(symbols)}
    rows: dict[int, list[tuple[int | None, int, float]]] = {}
    for key, edges in _items("transition_dict", transition_dict):
        row = rows.setdefault(state_number("a state of transition_dict", key, nb_states - 1), [])
        for symbol, edge in _items(f"transition_dict[{key}]", edges):
            place = f"state {key}, symbol {symbol!r}"
            if str(symbol) not in indices:
                raise ValueError(f"{place}: it is not among the {len(symbols)} symbols")
            if not isinstance(edge, tuple | list) or len(edge) != 2:
                raise TypeError(f"{place}: expected (next_state, probability), not {edge!r}")
            next_state = state_number(f"{place}: the next state", edge[0], nb_states)
            probability = checks.real(f"{place}: the probability", edge[1])
            row.append((indices[str(symbol)], next_state, probability))
    if not isinstance(stop, Iterable | None):
        raise TypeError(f"stop must be a dict or a list, by state, not {type(stop).__name__}")
    stops = stop.items() if isinstance(stop, Mapping) else enumerate(() if stop is None else stop)
    for key, value in stops:
        row = rows.setdefault(state_number("a state of stop", key, nb_states - 1), [])
        row.append((None, nb_states, checks.real(f"stop[{key}]", value)))
    for state in range(nb_states):
        if state not in rows:
            raise ValueError(f"state {state} has no transitions and does not stop")
    return [rows[state] for state in range(nb_states)]


def _items(name: str, mapping: object) -> Iterable[tuple[Any, Any]]:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(mapping).__name__}")
    return mapping.items()


class Graph:
    """The core's automaton, which numbers its symbols, addressed by the symbols themselves."""

    def __init__(self, core: _native.Model) -> None:
        self.core, self.symbols, self.nb_states = core, core.symbols(), core.nb_states()
        self.learned, self.training = core.has_counts(), core.training()
        self.indices = {str(symbol): index for index, symbol in enumerate(self.symbols)}

    def state(self, state: object, name: str = "state") -> int:
        return state_number(name, state, self.nb_states)

    def symbol(self, index: int | None) -> Symbol | End:
        return END if index is None else self.symbols[index]

    def index(self, name: str, symbol: object) -> int | None:
        """The index of the argument `name`, which is a symbol or `END`."""
        if symbol is END:
            return None
        if isinstance(symbol, bool) or not isinstance(symbol, str | numbers.Integral):
            raise TypeError(f"{name}: expected a symbol or END, not {symbol!r:.60}")
        if str(symbol) not in self.indices:
            known = listing(self.symbols)
            raise ValueError(f"{name}: symbol {symbol!r} is not in the alphabet, which has {known}")
        return self.indices[str(symbol)]

    def indices_of(self, name: str, symbols: object) -> Indices:
        """The argument `name`, which is a symbol, `END` or a collection of them."""
        many = (
            symbols
            if isinstance(symbols, Iterable) and not isinstance(symbols, str | bytes)
            else [symbols]
        )
        found = {self.index(name, symbol) for symbol in many}
        return tuple(sorted(found, key=lambda index: math.inf if index is None else index))

    def has_started_with(self, index: int) -> bool:
        """Whether a training trace started with the symbol. Any may, if the model had none."""
        if self.training and self.training["first_symbols"] is not None:
            return index in self.training["first_symbols"]
        return any(edge.index == index for edge in self.observed(0))

    def symbol_column(self) -> Series:
        """The symbols as a polars column, which has one type: integers if all are, or else text."""
        from .._util import polars as pl

        if self.symbols and all(isinstance(symbol, int) for symbol in self.symbols):
            return pl.Series(self.symbols, dtype=pl.Int64)
        return pl.Series([str(symbol) for symbol in self.symbols], dtype=pl.String)

    def encode(self, word: Word) -> list[int]:
        symbols = as_sample([word], self.symbols)[0]
        for position, symbol in enumerate(symbols):
            if str(symbol) not in self.indices:
                raise ValueError(f"position {position}: symbol {symbol!r} is not in the alphabet")
        return [self.indices[str(symbol)] for symbol in symbols]

    def moves(self, state: int) -> list[tuple[Symbol, float, int]]:
        """Every possible `(symbol, probability, next_state)` out of `state`."""
        edges = self.core.transitions(self.state(state))
        return [
            (self.symbols[e.index], e.probability, e.next) for e in edges if e.index is not None
        ]

    def observed(self, state: int) -> list[_native.Edge]:
        """The core's edges out of `state`, and its stop, without what only smoothing allows."""
        return [edge for edge in self.core.stored(state) if edge.count or not self.learned]

    def is_small(self) -> bool:
        """Whether all the transitions can be printed."""
        return self.nb_states * len(self.symbols) <= 1000

    def __reduce__(self) -> tuple[Callable[[str], Graph], tuple[str]]:
        return Graph._from_json, (self.core.to_json(None),)

    @classmethod
    def _from_json(cls, text: str) -> Graph:
        return cls(_native.Model.from_json(text))

    def __repr__(self) -> str:
        return f"{counted(self.nb_states, 'state')}, {counted(len(self.symbols), 'symbol')}"


@dataclass(eq=False, repr=False)
class TransitionMap(Mapping[int, dict[Symbol, tuple[int, float]]]):
    """`[state][symbol]` is `(next_state, probability)`. A state is spelt out when asked for."""

    _graph: Graph

    def __getitem__(self, state: int) -> dict[Symbol, tuple[int, float]]:
        if state not in range(len(self)):
            raise KeyError(state)
        return {symbol: (to, p) for symbol, p, to in self._graph.moves(state)}

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return self._graph.nb_states

    def __repr__(self) -> str:
        return (
            repr(dict(self))
            if self._graph.is_small()
            else f"<transitions of <PDFA: {self._graph}>>"
        )


@dataclass(eq=False, repr=False)
class TransitionSet(Set[Transition]):
    """Every `(state, symbol, probability, next_state)`, spelt out one state at a time."""

    _graph: Graph

    @classmethod
    def _from_iterable(cls, transitions: Iterable[Any]) -> set[Any]:
        return set(transitions)

    def __contains__(self, item: object) -> bool:
        if not (isinstance(item, tuple) and len(item) == 4):
            return False
        graph, (state, symbol, probability, next_state) = self._graph, item
        index = graph.indices.get(str(symbol))
        if index is None or state not in range(graph.nb_states):
            return False
        edge = graph.core.step(int(state), index)
        return edge is not None and (edge.next, edge.probability) == (next_state, probability)

    def __iter__(self) -> Iterator[Transition]:
        for state in range(self._graph.nb_states):
            yield from ((state, *move) for move in self._graph.moves(state))

    def __len__(self) -> int:
        return sum(len(self._graph.moves(state)) for state in range(self._graph.nb_states))

    def __repr__(self) -> str:
        return (
            repr(set(self)) if self._graph.is_small() else f"<transitions of <PDFA: {self._graph}>>"
        )
