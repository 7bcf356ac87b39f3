"""What every model can do, and the model without marks."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.sample import Sample, Words, as_sample
from .._data.symbols import END, End, Symbol, Word
from .._data.times import Moment
from .._util import checks
from .._util.job import job
from .._util.messages import phrase, warn
from .._util.text import symbol_name
from .._viz.flow import Flow
from .arrivals import Span, start_times, with_start_times
from .flow import model_flow
from .laws import Law
from .questions import Questions
from .report import Report, open_details
from .transitions import (
    Edge,
    Graph,
    NextEvent,
    Transition,
    TransitionDict,
    TransitionMap,
    TransitionSet,
    parse_rows,
)

if TYPE_CHECKING:
    from polars import DataFrame

_M = TypeVar("_M", bound="Model")

MAX_ALPHABET = 10**7
# A what-if is refused if smoothing alone decides this many of a trace's steps on average, or this
# share of those that were its symbol's.
_UNSEEN_STEPS, _UNSEEN_SHARE = 0.02, 0.5


class Model(Questions):
    """An immutable automaton that gives each trace a probability: a `PDFA` or a `GPDFA`.

    States are `0 .. nb_states - 1`. Every trace starts in state 0 and ends in the final state,
    `nb_states`, which it enters on a symbol or by stopping.

    The symbols alone choose the next state. Every member is about their distribution, that of
    `pdfa`, and ignores marks and the clock unless it says otherwise.
    """

    __slots__ = ()
    _CORE = _native.Model
    _core: _native.Model

    def _adopt(self, core: _native.Model, report: Report | None) -> None:
        self._bind(core, Graph(core), report)

    @property
    @abstractmethod
    def pdfa(self) -> PDFA:
        """The automaton that draws the symbols. A `PDFA` is its own."""

    @property
    def nb_states(self) -> int:
        """The number of states, without the final one."""
        return self._graph.nb_states

    @property
    def alphabet_size(self) -> int:
        """The number of symbols."""
        return len(self.symbols)

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The symbols, each as it was given."""
        return self._graph.symbols

    @property
    def initial_state(self) -> int:
        """State 0."""
        return 0

    @property
    def final_state(self) -> int:
        """State `nb_states`, which only stops."""
        return self.nb_states

    @property
    def states(self) -> frozenset[int]:
        """The states, without the final one."""
        return frozenset(range(self.nb_states))

    @property
    def report(self) -> Report | None:
        """How the model was learned, or `None` if it was not."""
        # A copy, since its dicts could be changed, and the model saves them.
        return copy.deepcopy(self._report)

    @property
    def transition_dict(self) -> Mapping[int, dict[Symbol, tuple[int, float]]]:
        """A lazy view in which `[state][symbol]` is `(next_state, probability)`."""
        return TransitionMap(self._graph)

    @property
    def transitions(self) -> Set[Transition]:
        """A lazy set of every possible `(state, symbol, probability, next_state)`."""
        return TransitionSet(self._graph)

    def get_next_transitions(self, state: int) -> set[tuple[Symbol, float, int]]:
        """Every possible `(symbol, probability, next_state)` out of `state`."""
        return set(self._graph.moves(state))

    def edges(self) -> list[Edge]:
        """The stored edges, without those that only smoothing allows. Stopping is not an edge."""
        return [
            Edge(state, self.symbols[edge.index], edge.next, edge.probability, edge.count or None)
            for state in range(self.nb_states)
            for edge in self._graph.observed(state)
            if edge.index is not None
        ]

    def to_frame(self, sample: Words | None = None) -> DataFrame:
        """A polars data frame with a row per edge.

        It has `state`, `symbol`, `next_state` and `probability`; `low` and `high`, a 95% interval
        for that; the edge's `count`; and `visits`, how often a trace takes it on average. With real
        marks it has their `median` and `mean`, and `total`, their mean sum in a trace. Where events
        have a start and an end, those are the time that the step adds to its case, and `working`
        and `waiting` are the mean times from its start to its end, and before its start.

        With a `sample`, the columns from `count` on are the sample's own, and the steps that it
        takes through smoothing get rows too. A trace that the model cannot take is a `ValueError`.
        """
        from .tables import edge_frame

        sample = None if sample is None else self._as_sample(sample)
        marks = self._core if self.mark_kind == "real" else None
        return edge_frame(self._graph, marks, sample, self._report)

    def state_frame(self, sample: Words | None = None) -> DataFrame:
        """A polars data frame with a row per state.

        It has `state`; a distinct `name`; `example`, the likeliest prefix that leads there;
        `visits` in a trace on average; `stop`, the probability of stopping; and `count` and
        `stop_count`, the visits and stops that were seen. With a `sample`, `visits` and the counts
        are the sample's own.
        """
        from .tables import state_frame

        return state_frame(self._graph, None if sample is None else self._as_sample(sample))

    def _as_sample(self, words: Words) -> Sample:
        return self._in_own_names(as_sample(words, self.symbols))

    def case_frame(self, sample: Words, *, threads: int | None = None) -> DataFrame:
        """The table of `Sample.case_frame`, with what the model makes of each trace.

        `state` is where its symbols lead, or null if the model cannot take them. `log_probability`
        is as that method gives it. `p_open` is the probability that the case was still open at the
        sample's cut-off, and `waited` is the time from its last event until then.
        """
        from .tables import model_case_frame

        return model_case_frame(self._core, self._as_sample(sample), threads)

    def refit(
        self, sample: Words, *, threads: int | None = None, progress: bool | None = None
    ) -> Model:
        """The same states and next states, with the probabilities and the marks of `sample`.

        A step that `sample` never takes stays possible, with less probability than one that it
        takes once. The result is a `GPDFA` if `sample` has marks, and otherwise a `PDFA`.

        Raises:
            ValueError: The sample is empty, or has a trace that the model cannot take.
        """
        from .gpdfa import from_core

        sample, work = self._as_sample(sample), job("refitting", threads, progress)
        if not len(sample):
            raise ValueError("the sample is empty, so there is nothing to refit to")
        core = self._core.refit(sample._core, work)
        report = Report("refit", {}, self.nb_states, sample.total, details=open_details(core))
        return from_core(core, report)._read_like(sample)._with_templates(self._templates)

    def adjust(
        self: _M,
        symbol: Symbol | End,
        *,
        odds: float = 1,
        time_factor: float = 1,
        skip: bool = False,
        state: int | None = None,
    ) -> _M:
        """A what-if model, in which `symbol` has other odds or durations, in one `state` or in all.

        Its probability p becomes `odds * p / (odds * p + 1 - p)`, and the other symbols keep their
        proportions. Its real marks are multiplied by `time_factor`. Only the clock responds.

        With `skip`, the step and its time are left out, and the case goes on as if it had happened.
        The model may then have more states.

        Raises:
            ValueError: There is no such step or mark, or lower odds would send cases where no
                training trace went.
        """
        index = self._graph.index("symbol", symbol)
        state = None if state is None else self._graph.state(state)
        odds, time_factor = checks.real("odds", odds), checks.real("time_factor", time_factor)
        name = None if index is None else self.symbols[index]
        settings: dict[str, Any] = {"symbol": name, "odds": odds, "time_factor": time_factor}
        if checks.flag("skip", skip):
            if (odds, time_factor) != (1, 1):
                raise ValueError(
                    phrase("{skip=True} leaves no step for {odds=} or {time_factor=} to change")
                )
            core = self._core.skipping(index, state, job("skipping"))
            settings = {"symbol": name, "skip": True}
        else:
            core = self._core.adjust(index, odds, time_factor, state)
            if odds < 1 and self._graph.learned:
                self._require_alternative(core, index)
        words = self._report.words_drawn if self._report else 0
        report = Report("adjust", settings | {"state": state}, core.nb_states(), words)
        return self._wrap(core, report)._read_like(self)

    def _require_alternative(self, adjusted: _native.Model, index: int | None) -> None:
        """Refuse a what-if whose cases would take steps that only smoothing allows."""
        allowed = _UNSEEN_SHARE * self.expected_count(self._graph.symbol(index))
        unseen = adjusted.unseen_steps_beside(index, self._core, job("solving"))
        if unseen > min(allowed, _UNSEEN_STEPS):
            raise ValueError(
                phrase(
                    "the training traces show nothing that cases do instead of {}, so lower odds "
                    "would give only noise: {skip=True} lets them go on as if it had happened",
                    symbol_name(self._graph.symbol(index)),
                )
            )

    def get_successor(self, state: int, symbol: Symbol) -> int:
        """The state that `symbol` leads to from `state`. An impossible step is a `ValueError`."""
        edge = self._graph.core.step(self._graph.state(state), self._graph.encode([symbol])[0])
        if edge is None:
            raise ValueError(f"state {state} has no transition on symbol {symbol!r}")
        return edge.next

    def get_successors(self, state: int) -> set[int]:
        """The states that some symbol leads to from `state`."""
        return {to for _, _, to in self._graph.moves(state)}

    def stop_probability(self, state: int) -> float:
        """The probability of ending in `state` without another symbol."""
        edge = self._graph.core.step(self._graph.state(state), None)
        return 0.0 if edge is None else edge.probability

    def get_probability(self, word: Word) -> float:
        """The probability of `word`. A symbol outside the alphabet is a `ValueError`."""
        steps = [*self._graph.encode(word), None]
        path = self._graph.core.path(steps)
        return math.prod(edge.probability for edge in path) if len(path) == len(steps) else 0.0

    def log_probability(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[np.float64]:
        """The log probability of each row or, with `complete=False`, of starting so.

        A row that the sample states to be open is scored as a start. Marks count, unless they
        are missing, and so does the clock. With real marks it is a log density. An impossible
        trace, a foreign symbol or category, or a mark outside its law's support gets `-inf`.
        """
        core, work = self._as_sample(sample)._core, job("scoring", threads, progress)
        return self._core.log_probabilities(core, checks.flag("complete", complete), work)

    def surprisal(self, word: Word) -> NDArray[np.float64]:
        """Minus the log probability of each symbol and of the end; `inf` from an impossible one."""
        symbols = as_sample([word], self.symbols)[0]
        steps = [self._graph.indices.get(str(symbol), self.alphabet_size) for symbol in symbols]
        path = self._graph.core.path([*steps, None])
        surprisal = np.full(len(steps) + 1, np.inf)
        surprisal[: len(path)] = 0.0 - np.log([edge.probability for edge in path])
        return surprisal

    def bits_per_symbol(self, sample: Words, *, threads: int | None = None) -> float:
        """The cross-entropy on the symbols of `sample`, with each finished trace's end as one more.

        A symbol outside the alphabet makes it infinite, with a warning that names it.
        """
        sample = self._as_sample(sample)
        if not len(sample):
            raise ValueError("the sample is empty, so it has no cross-entropy")
        scores = self._graph.core.log_probabilities(sample._core, True, job("scoring", threads))
        if np.isneginf(scores).any():
            used = (sample.symbols[code] for code in np.unique(sample.codes))
            if foreign := [repr(s) for s in used if str(s) not in self._graph.indices]:
                more = f" and {len(foreign) - 5} more" if len(foreign) > 5 else ""
                lacks = ", ".join(foreign[:5]) + more
                warn(f"the cross-entropy is infinite: the model's alphabet lacks {lacks}")
        counts = sample.counts.astype(np.float64)
        ends = 1 if sample.unfinished is None else ~sample.unfinished
        steps = float(np.sum(counts * (np.diff(sample.offsets) + ends))) or 1.0
        return (0.0 - float(np.sum(counts * scores))) / steps / math.log(2)

    def state_after(self, prefix: Word) -> int:
        """The state that `prefix` reaches. An impossible prefix is a `ValueError`."""
        steps = self._graph.encode(prefix)
        path = self._graph.core.path(steps)
        state = path[-1].next if path else 0
        if len(path) < len(steps):
            raise ValueError(
                f"position {len(path)}: state {state} has no transition on symbol "
                f"{self.symbols[steps[len(path)]]!r}"
            )
        return state

    def next_events(self, prefix: Word) -> list[Any]:
        """What may follow `prefix`, likeliest first, with `END` for stopping.

        Each is a `NextEvent` or, with marks, a `MarkedEvent`, which adds the law of its mark.
        """
        start = self._running(prefix)
        edges = sorted(self._graph.core.transitions(start.state), key=lambda e: -e.probability)
        state = start.state if start.prefix else None
        return [self._next_event(state, edge.index, edge.probability) for edge in edges]

    def _next_event(
        self, start: int | None, index: int | None, probability: float
    ) -> tuple[Any, ...]:
        return NextEvent(self._graph.symbol(index), probability)

    def remaining_time(self, prefix: Word, *, elapsed: Span | None = None) -> float:
        """The expected sum of the real marks after `prefix`. Without any it is a `ValueError`."""
        raise ValueError("the model has no marks to add up: learn it from a sample with durations")

    @overload
    def sample(self, *, prefix: Word = ..., seed: int | None = ...) -> list[Any]: ...
    @overload
    def sample(
        self,
        n: int,
        *,
        prefix: Word = ...,
        start: Moment | None = ...,
        arrivals: Span | Sample | None = ...,
        seed: int | None = ...,
        threads: int | None = ...,
        progress: bool | None = ...,
    ) -> Sample: ...
    def sample(
        self,
        n: int | None = None,
        *,
        prefix: Word = (),
        start: Moment | None = None,
        arrivals: Span | Sample | None = None,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Sample | list[Any]:
        """A `Sample` of `n` traces or, without `n`, one trace as a list.

        Marks are drawn too, and the list then holds `(symbol, mark)` pairs. A seed gives the same
        traces and marks at every thread count.

        Args:
            n: How many traces to draw.
            prefix: What every trace starts with. Its marks are drawn as the others are.
            start: When the first trace starts: a datetime, ISO text, or seconds from 1970. The
                sample then has `start_times`, and its first events have no durations.
            arrivals: The gaps between those starts. A span of time, such as `"30min"`, is the mean
                of exponential gaps. From a `Sample`, gaps are drawn among its own, and `start`
                defaults to its first.

        Raises:
            LimitError: The traces would not fit in memory.
            ValueError: The prefix is impossible.
        """
        size, seed = 1 if n is None else checks.integer("n", n), checks.seed(seed)
        timed = start is not None or arrivals is not None
        if timed and n is None:
            raise ValueError("start and arrivals are for a Sample: give n")
        prefix = as_sample([prefix], self.symbols)[0]
        self.state_after(prefix)
        work = job("sampling", threads, progress)
        core = self._core.sample(self._graph.encode(prefix), size, seed, work)
        sample = Sample._wrap(core)
        if timed:
            return with_start_times(sample, start_times(size, start, arrivals, seed))
        if n is not None:
            return sample
        word = [self.symbols[code] for code in sample.codes.tolist()]
        return list(zip([*word, END], sample.marks[0], strict=False)) if sample.marks else word

    def sample_counts(
        self, n: int, *, seed: int | None = None, progress: bool | None = None
    ) -> Sample:
        """`n` traces as distinct rows with counts, at a cost set by the distinct ones, not by `n`.

        They have the same distribution as the traces of `sample(n)`, and no marks.
        """
        n, seed, work = checks.integer("n", n), checks.seed(seed), job("sampling", None, progress)
        return Sample._wrap(_native.pac.sample_counts(self._graph.core, n, seed, work))

    def expected_length(self) -> float:
        """The mean number of symbols in a trace."""
        return self._graph.core.expected_length(job("summing"))

    def entropy(self) -> float:
        """The entropy of the distribution over traces, in nats."""
        return self._graph.core.entropy(job("summing"))

    def most_probable(self, k: int) -> list[tuple[tuple[Symbol, ...], float]]:
        """The `k` likeliest `(word, probability)`, in order; all of them, if there are fewer."""
        found = self._graph.core.most_probable(checks.integer("k", k), job("searching"))
        return [(tuple(self.symbols[i] for i in t["indices"]), t["probability"]) for t in found]

    def _law(self, state: int, index: int | None) -> Law | None:
        """The law of the mark on a step, which is a symbol's index or `None` for stopping."""
        return None

    def _flow(self) -> Flow:
        return model_flow(self._graph, self._core if self.mark_kind else None, self._law)

    def __eq__(self, other: object) -> bool:
        """Whether both store the same symbols and edges, and give each step the same law."""
        return bool(self._core == other._core) if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.nb_states, self.symbols))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from .._viz.diagram import mimebundle

        return mimebundle(self._flow, repr(self))


class PDFA(Model):
    """A probabilistic deterministic finite automaton: a `Model` without marks.

    Args:
        nb_states: The number of states, without the final one.
        alphabet_size: The number of symbols.
        transition_dict: `transition_dict[state][symbol]` is `(next_state, probability)`.
        stop: `stop[state]` is the probability of ending there without a symbol.
        symbols: The symbols' names; `0 .. alphabet_size - 1` by default.

    Raises:
        ValueError: A state does not sum to 1 or cannot end, or a number is out of range.
    """

    __slots__ = ()

    def __init__(
        self,
        nb_states: int,
        alphabet_size: int,
        transition_dict: TransitionDict,
        *,
        stop: Mapping[int, float] | Sequence[float] | None = None,
        symbols: Iterable[Symbol] | None = None,
    ) -> None:
        nb_states = checks.integer("nb_states", nb_states, 1, 2**31)
        alphabet_size = checks.integer("alphabet_size", alphabet_size, limit=MAX_ALPHABET)
        names = tuple(range(alphabet_size) if symbols is None else symbols)
        if len(names) != alphabet_size:
            raise ValueError(f"alphabet_size is {alphabet_size}, but symbols has {len(names)}")
        self._adopt(_native.Model(names, parse_rows(nb_states, names, transition_dict, stop)), None)

    @property
    def pdfa(self) -> PDFA:
        return self

    def __repr__(self) -> str:
        return f"<PDFA: {self._graph}>"
