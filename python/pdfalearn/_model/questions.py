"""The members of a model that say what is still to come."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.sample import as_sample
from .._data.symbols import END, End, Symbol, Word
from .._formats.option_values import as_span
from .._native import LimitError, questions
from .._util import checks
from .._util.job import job
from .._util.messages import phrase, warn
from .._util.text import counted, shares, symbol_name
from .arrivals import Span
from .report import Report
from .saved import Saved
from .time_to import TimeTo
from .transitions import Graph, Indices

if TYPE_CHECKING:
    from polars import DataFrame

    from .._native.questions import _Distribution

Goal: TypeAlias = Symbol | End | Iterable[Symbol | End]

# How many solves a model keeps. Each has a few numbers for every state.
_KEPT = 128
# How many simulations it keeps. Each may take a megabyte.
_KEPT_SIMULATIONS = 16
# Below this a chance has lost digits to underflow, and nothing can be conditioned on it.
_LEAST_CHANCE = 1e-290
# `reach` warns if it is this far from the training traces' share, and by at least so many traces.
_MISFIT, _ENOUGH = 0.03, 10


class _Start(NamedTuple):
    """Where a question starts: after a prefix that took some time, or at the next of `since`."""

    prefix: tuple[int, ...]
    state: int
    elapsed: float | None
    since: Indices | None


class Questions(Saved):
    """The part of `Model` that answers questions. Each is solved once, for all states together."""

    __slots__ = ("_graph", "_simulated", "_solved")
    _graph: Graph
    _solved: Callable[..., Any]
    _simulated: Callable[[questions.Passage, _Start, int], _Distribution]

    def _bind(self, core: Any, graph: Graph, report: Report | None) -> None:
        """Become the model `core`, whose symbols `graph` draws."""

        def solve(function: Callable[..., Any], *sets: Indices) -> Any:
            return function(core, *sets, job("solving"))

        def simulate(passage: questions.Passage, start: _Start, seed: int) -> _Distribution:
            return passage.distribution(start, seed, job("simulating"))

        self._core, self._graph, self._report = core, graph, report
        self._solved = lru_cache(_KEPT)(solve)
        self._simulated = lru_cache(_KEPT_SIMULATIONS)(simulate)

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

    def reach(
        self, goal: Goal, *, after: Word = (), since: Goal | None = None, avoid: Goal = ()
    ) -> float:
        """The probability that a `goal` symbol comes, with no `avoid` symbol before it.

        Each is a symbol, `END` or a collection of them. A goal that cannot come gives 0. There is a
        warning if the traces that the model was learned from show it to be wrong about the goal.

        Args:
            goal: What is to come.
            after: The symbols that the trace has started with.
            since: Count from this symbol's first occurrence, in the traces that have it.
            avoid: What may not come first.

        Raises:
            ValueError: A symbol is not in the alphabet, or no trace starts as `after` does.
        """
        goals = self._goal("goal", goal)
        avoided = self._graph.indices_of("avoid", avoid)
        start = self._start(after, since)
        chances = self._solved(questions.reach, goals, avoided)
        if not avoided:
            self._check_share(goals, chances[0])
        return min(self._at(start, chances), 1.0)

    def expected_count(self, symbol: Goal, *, after: Word = (), since: Goal | None = None) -> float:
        """How often `symbol`, or any of a collection, is to come, on average.

        `after` and `since` are as in `reach`.
        """
        symbols, start = self._goal("symbol", symbol), self._start(after, since)
        return self._at(start, self._solved(questions.expected_counts, symbols))

    def time_to(
        self,
        goal: Goal = END,
        *,
        after: Word = (),
        since: Goal | None = None,
        elapsed: Span | None = None,
        seed: int | None = 0,
    ) -> TimeTo:
        """The distribution of the time until a `goal` symbol, given that one comes.

        The time is the sum of the real marks, the goal's included. Without real marks it is the
        number of symbols. It follows the model's clock, if there is one.

        Args:
            goal: What is to come.
            after: The symbols that the trace has started with.
            since: Count from this symbol's first occurrence, in the traces that have it.
            elapsed: How long `after` took: a number in the marks' unit or, for seconds, a span such
                as `"60d"`. By default the answer averages over that.
            seed: For what is simulated: the quantiles and, with a clock, the rest too.

        Raises:
            ValueError: The goal cannot come, a symbol is unknown, or no trace starts so.
        """
        goals = self._goal("goal", goal)
        return self._time_to(goals, self._start(after, since, elapsed), checks.seed(seed))

    def _time_to(self, goals: Indices, start: _Start, seed: int) -> TimeTo:
        passage: questions.Passage = self._solved(questions.Passage, goals)
        outlook = passage.outlook(start, job("solving"))
        probability, mean = outlook["probability"], outlook["mean"]
        self._require(goals, probability)
        simulate = partial(self._distribution, goals, start, seed)
        if self._core.has_clock():
            # Traces too long to simulate still have the mean of the graph.
            with suppress(LimitError):
                probability, mean = simulate()["probability"], simulate()["mean"]
        unit: Any = "seconds" if self.seconds else "marks" if self.mark_kind == "real" else "steps"
        goal = tuple(map(self._graph.symbol, goals))
        return TimeTo(goal, probability, mean, unit, outlook["is_lower_bound"], simulate)

    def _distribution(self, goals: Indices, start: _Start, seed: int) -> _Distribution:
        return self._simulated(self._solved(questions.Passage, goals), start, seed)

    def attribution(
        self,
        goal: Goal,
        value: float | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> DataFrame:
        """A polars data frame that shares out the credit for `goal` among the other symbols.

        A symbol's `removal_effect` is 1 - reach(goal, avoid=symbol) / reach(goal): the part of the
        goal's chance that passes through it. `share` is that over the sum of them all. With a total
        `value`, such as revenue, the column `value` is each symbol's share of it. The largest comes
        first. It describes the model's traces, and is no causal claim.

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
        if value is not None:
            if not math.isfinite(total := checks.real("value", value)):
                raise ValueError(f"value must be finite, not {value}")
            columns["value"] = total * columns["share"]
        return pl.DataFrame(columns).sort("removal_effect", descending=True, maintain_order=True)

    def _goal(self, name: str, goal: Goal) -> Indices:
        if not (indices := self._graph.indices_of(name, goal)):
            raise ValueError(f"{name} is empty: give it at least one symbol")
        return indices

    def _running(self, prefix: Word, elapsed: Span | None = None) -> _Start:
        """The start after any `prefix` that the model can take."""
        prefix = as_sample([prefix], self._graph.symbols)[0]
        indices = tuple(self._graph.encode(prefix))
        return _Start(indices, self.state_after(prefix), self._elapsed(elapsed), None)

    def _start(self, after: Word, since: Goal | None, elapsed: Span | None = None) -> _Start:
        """Where a question starts. It is refused if smoothing alone would answer it."""
        start = self._running(after, elapsed)
        if start.prefix and not self._graph.has_started_with(start.prefix[0]):
            raise ValueError(
                phrase(
                    "no trace starts with {}, and {after=} is a trace's start: {since=} counts "
                    "from a symbol wherever it comes",
                    symbol_name(self._graph.symbols[start.prefix[0]]),
                )
            )
        if since is None:
            return start
        symbols = self._goal("since", since)
        if None in symbols or {*symbols} & {*start.prefix}:
            raise ValueError(
                phrase("{since=} must be a symbol that is not in {after=}, nor the end")
            )
        self._require(symbols, self._solved(questions.reach, symbols, ())[start.state], "symbol")
        return start._replace(since=symbols)

    def _elapsed(self, elapsed: Span | None) -> float | None:
        if elapsed is None:
            return None
        if self.mark_kind != "real":
            raise ValueError(phrase("{elapsed=} is a time, and the model has no durations"))
        if isinstance(elapsed, str | timedelta):
            if not self.seconds:
                raise ValueError(phrase("the marks have no unit, so {elapsed=} is a plain number"))
            return as_span("elapsed", elapsed).seconds if elapsed else 0.0
        if not 0 <= (time := checks.real("elapsed", elapsed)) < math.inf:
            raise ValueError(f"elapsed must be finite and at least 0, not {elapsed}")
        return time

    def _at(self, start: _Start, values: NDArray[np.float64]) -> float:
        """The mean of `values`, which are by state, where a question starts."""
        if start.since is not None:
            values = questions.since(self._graph.core, start.since, values.tolist(), job("solving"))
        return float(values[start.state])

    def _require(self, goals: Indices, chance: float, what: str = "goal") -> None:
        if chance < _LEAST_CHANCE:
            names = " or ".join(symbol_name(self._graph.symbol(index)) for index in goals)
            raise ValueError(f"the {what} {names} cannot be reached: its probability is {chance:g}")

    def _check_share(self, goals: Indices, chance: float) -> None:
        """Warn if the chance of one symbol is far from its share of the training traces."""
        if self._graph.training is None or len(goals) > 1 or goals[0] is None:
            return
        traces, seen = self._graph.training["traces"], self._graph.training["with_symbol"][goals[0]]
        # An open case may still get the symbol.
        most = seen + self._graph.training["open"]
        if max(seen - chance * traces, chance * traces - most) > max(_MISFIT * traces, _ENOUGH):
            found, true = shares(chance, seen / traces)
            warn(
                f"the model has {symbol_name(self._graph.symbols[goals[0]])} in {found} of its "
                f"traces, but {true} of the {counted(traces, 'training trace')} had it: its "
                "answers about that symbol may be as far off"
            )
