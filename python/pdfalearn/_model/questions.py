"""The members of a model that say what is still to come."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.sample import as_sample
from .._data.symbols import END, End, Symbol, Word
from .._native import questions
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from .._util.text import counted, shares, symbol_name
from .report import Report
from .saved import Saved
from .time_to import Distribution, TimeTo
from .transitions import Graph, Indices

if TYPE_CHECKING:
    from polars import DataFrame

Goal: TypeAlias = Symbol | End | Iterable[Symbol | End]

# How many solves a model keeps. Each has a few numbers for every state.
_KEPT = 128
# Below this a chance has lost digits to underflow, and nothing can be conditioned on it.
_LEAST_CHANCE = 1e-290
# `reach` warns if it is this far from the training traces' share, and by at least so many traces.
_MISFIT, _ENOUGH = 0.03, 10


class Questions(Saved):
    """The part of `Model` that answers questions. Each is solved once, for all states together."""

    __slots__ = ("_graph", "_solved")
    _graph: Graph
    _solved: Callable[..., Any]

    def _bind(self, core: Any, graph: Graph, report: Report | None) -> None:
        """Become the model `core`, whose symbols `graph` draws."""

        def solve(function: Callable[..., Any], *sets: Indices) -> Any:
            return function(core, *sets, job("solving"))

        self._core, self._graph, self._report = core, graph, report
        self._solved = lru_cache(_KEPT)(solve)

    @property
    def mark_kind(self) -> Literal["real", "category"] | None:
        """The kind of the marks, or `None` without any."""
        return None

    @property
    def seconds(self) -> bool:
        """Whether there are marks, and they are durations in seconds."""
        return False

    @abstractmethod
    def state_after(self, prefix: Word) -> int:
        """The state that `prefix` reaches."""

    def reach(self, goal: Goal, *, after: Word = (), avoid: Goal = ()) -> float:
        """The probability that a `goal` symbol comes after a prefix, with no `avoid` symbol before.

        Each is a symbol, `END` or a collection of them. A goal that cannot come gives 0. There is a
        warning if the traces that the model was learned from show it to be wrong about the goal.

        Raises:
            ValueError: A symbol is not in the alphabet, or the prefix is impossible.
        """
        goals = self._goal("goal", goal)
        avoided = self._graph.indices_of("avoid", avoid)
        state = self.state_after(after)
        chances = self._solved(questions.reach, goals, avoided)
        if not avoided:
            self._check_share(goals, chances[0])
        return float(chances[state])

    def expected_count(self, symbol: Goal, *, after: Word = ()) -> float:
        """How often `symbol`, or any of a collection, is to come after a prefix, on average."""
        symbols, state = self._goal("symbol", symbol), self.state_after(after)
        return float(self._solved(questions.expected_counts, symbols)[state])

    def time_to(self, goal: Goal = END, *, after: Word = (), seed: int | None = 0) -> TimeTo:
        """The distribution of the time from a prefix until a `goal` symbol, given that one comes.

        The time is the sum of the real marks, the goal's included. Without real marks it is the
        number of symbols. Quantiles may be simulated, from `seed`.

        Raises:
            ValueError: The goal cannot come, a symbol is unknown, or the prefix is impossible.
        """
        goals, start = self._goal("goal", goal), self._start(after)
        passage = self._passage(goals)
        self._require(goals, passage.chance(start))
        timed = self.mark_kind == "real"
        whole = timed and goals == (None,) and start is None
        training = self._graph.training if whole else None
        return TimeTo(
            tuple(map(self._graph.symbol, goals)),
            passage.chance(start),
            passage.mean(start),
            "seconds" if self.seconds else "marks" if timed else "steps",
            partial(self._distribution, goals, start, checks.seed(seed)),
            training["durations"] if training else [],
            training["traces"] if training else 0,
        )

    def attribution(
        self, goal: Goal, *, threads: int | None = None, progress: bool | None = None
    ) -> DataFrame:
        """A polars data frame that shares out the credit for `goal` among the other symbols.

        A symbol's `removal_effect` is 1 - reach(goal, avoid=symbol) / reach(goal): the part of the
        goal's chance that passes through it. `share` is that over the sum of them all. The largest
        comes first. It describes the model's traces, and is no causal claim.

        Raises:
            ValueError: The goal cannot come, or a symbol is unknown.
        """
        from .._util import polars as pl

        goals = self._goal("goal", goal)
        chances: NDArray[np.float64] = self._solved(questions.reach, goals, ())
        self._require(goals, chances[0])
        work = job("solving", threads, progress)
        through = questions.reach_through(self._graph.core, goals, chances.tolist(), work)
        others = [index for index in range(len(through)) if index not in goals]
        effects = np.minimum(through[others] / chances[0], 1.0)
        columns = {
            "symbol": self._graph.symbol_column().gather(others),
            "removal_effect": effects,
            "share": effects / (effects.sum() or 1.0),
        }
        return pl.DataFrame(columns).sort("removal_effect", descending=True, maintain_order=True)

    def _goal(self, name: str, goal: Goal) -> Indices:
        if not (indices := self._graph.indices_of(name, goal)):
            raise ValueError(f"{name} is empty: give it at least one symbol")
        return indices

    def _start(self, prefix: Word) -> int | None:
        """The state after `prefix`, or `None` if it is empty: a first event may have no mark."""
        word = as_sample([prefix], self._graph.symbols)[0]
        return self.state_after(word) if word else None

    def _passage(self, goals: Indices) -> questions.Passage:
        passage: questions.Passage = self._solved(questions.Passage, goals)
        return passage

    def _distribution(self, goals: Indices, start: int | None, seed: int) -> Distribution:
        return self._passage(goals).distribution(start, seed, job("simulating"))

    def _require(self, goals: Indices, chance: float) -> None:
        if chance < _LEAST_CHANCE:
            names = " or ".join(symbol_name(self._graph.symbol(index)) for index in goals)
            raise ValueError(f"the goal {names} cannot be reached: its probability is {chance:g}")

    def _check_share(self, goals: Indices, chance: float) -> None:
        """Warn if the chance of one symbol is far from its share of the training traces."""
        if self._graph.training is None or len(goals) > 1 or goals[0] is None:
            return
        traces, seen = self._graph.training["traces"], self._graph.training["with_symbol"][goals[0]]
        if traces and abs(chance * traces - seen) > max(_MISFIT * traces, _ENOUGH):
            found, true = shares(chance, seen / traces)
            warn(
                f"the model has {symbol_name(self._graph.symbols[goals[0]])} in {found} of its "
                f"traces, but {true} of the {counted(traces, 'training trace')} had it: its "
                "answers about that symbol may be as far off"
            )
