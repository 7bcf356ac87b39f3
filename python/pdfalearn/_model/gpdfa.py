"""The generalized PDFA, whose events carry marks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .. import _native
from .._data.sample import Sample
from .._data.symbols import END, End, Symbol, Word
from .._native import marked, walk
from .._util import checks
from .._util.job import job
from .._util.text import Readable, format_mark, symbol_name
from .arrivals import Span
from .laws import Categorical, Law, RealLaw, from_native
from .model import PDFA, Model
from .report import Report
from .transitions import Graph

Step: TypeAlias = tuple[int, Symbol | End]


class MarkedEvent(NamedTuple):
    """A symbol that may follow, or `END`, with the law of its mark if it has one."""

    symbol: Symbol | End
    probability: float
    law: Law | None


@dataclass(frozen=True)
class Guard(Readable):
    """A time elapsed past which a symbol becomes much more or much less likely in one state.

    Attributes:
        state: The state.
        state_name: Its name, as in `state_frame`.
        symbol: The symbol, or `END`.
        elapsed: How long the case had run when it entered the state.
        before: The symbol's probability up to that time.
        after: Its probability past that time.
        seconds: Whether the time is in seconds.
    """

    state: int
    state_name: str
    symbol: Symbol | End
    elapsed: float
    before: float
    after: float
    seconds: bool

    def __str__(self) -> str:
        after, before = f"{self.after:.0%}", f"{self.before:.0%}"
        does = "end there" if self.symbol is END else f"go on to {symbol_name(self.symbol)}"
        return (
            f"Of the cases that reach {self.state_name} after more than "
            f"{format_mark(self.elapsed, self.seconds)}, {after} {does}, against {before} "
            "of those that get there sooner"
        )


class GPDFA(Model):
    """A `Model` whose events carry marks, such as durations or outputs.

    Each step draws a symbol from `pdfa`, and then a mark from the law of that transition. Marks
    never choose the next state. A model that `learn` fits to durations may also have a clock, by
    which a state's next symbol and its duration depend on the sum of the marks so far.

    Args:
        pdfa: The `PDFA` that draws the symbols.
        marks: `marks[state, symbol]` is the law of each transition's mark, and `marks[state, END]`
            that of stopping, if it has one. The laws are all `Categorical`, or all real.
        seconds: Whether the marks are durations in seconds, which pictures show as "3 h".
        first_unmarked: Whether a trace's first step has no mark, as no gap precedes a case's first
            event. The laws of state 0 are then for returns to it.

    Raises:
        ValueError: A transition has no law, a law has no transition, or the kinds are mixed.
    """

    __slots__ = ("_categories", "_pdfa")

    def __init__(
        self,
        pdfa: Model,
        marks: Mapping[Any, Law],
        *,
        seconds: bool = False,
        first_unmarked: bool = False,
    ) -> None:
        laws, categories = _parse_laws(checks.instance("pdfa", pdfa, PDFA)._graph, marks)
        flags = checks.flag("seconds", seconds), checks.flag("first_unmarked", first_unmarked)
        self._adopt(marked.with_laws(pdfa._core, laws, categories, *flags), None)

    def _adopt(self, core: _native.Model, report: Report | None) -> None:
        self._pdfa, self._categories = PDFA._wrap(core.without_marks(), report), core.categories()
        self._bind(core, self._pdfa._graph, report)

    @property
    def pdfa(self) -> PDFA:
        return self._pdfa

    @property
    def marks(self) -> Mapping[Step, Law]:
        """A lazy view in which `[state, symbol]` is the law of that step's mark."""
        return MarkMap(self)

    @property
    def mark_kind(self) -> Literal["real", "category"]:
        return "real" if self._categories is None else "category"

    @property
    def seconds(self) -> bool:
        return self._core.seconds()

    @property
    def first_unmarked(self) -> bool:
        """Whether a trace's first step has no mark, as with durations."""
        return self._core.first_unmarked()

    def _next_event(self, start: int | None, index: int | None, probability: float) -> MarkedEvent:
        law = None if start is None and self.first_unmarked else self._law(start or 0, index)
        return MarkedEvent(self._graph.symbol(index), probability, law)

    @property
    def has_clock(self) -> bool:
        """Whether some state's next step depends on the time elapsed."""
        return self._core.has_clock()

    @property
    def guards(self) -> tuple[Guard, ...]:
        """Where the time elapsed clearly changes what comes next, the clearest first."""
        from .tables import state_names

        names = state_names(self._graph) if (found := marked.guards(self._core)) else []
        return tuple(
            Guard(
                guard["state"],
                names[guard["state"]],
                self._graph.symbol(guard["symbol"]),
                guard["elapsed"],
                guard["before"],
                guard["after"],
                self.seconds,
            )
            for guard in found
        )

    def remaining_time(self, prefix: Word, *, elapsed: Span | None = None) -> float:
        """The expected sum of the real marks that follow `prefix`, the end's included.

        It follows the clock, and `elapsed` is as in `time_to`.
        """
        if self.mark_kind != "real":
            raise ValueError("the marks are categories, which have no sum")
        return self._time_to((None,), self._running(prefix, elapsed), 0).mean

    def plot_marks(
        self, sample: Sample, state: int, symbol: Symbol | End, *, ax: Any = None
    ) -> Any:
        """Plot the marks that `sample` has on one step against that step's law; return the axes.

        It needs matplotlib, and draws on `ax` if one is given.
        """
        from .._viz.marks import plot_categories, plot_reals

        step, place = (
            _encode_step(self._graph, (state, symbol)),
            f"state {state}, symbol {symbol!r}",
        )
        core, law = checks.instance("sample", sample, Sample)._core, self.marks.get((state, symbol))
        if law is None:
            raise ValueError(f"{place}: the model has no mark law there")
        core = core.with_elapsed_marks() if self._core.has_activities() else core
        found = walk.marks_on(self._core, core, step, job("collecting"))
        marks, counts = found["marks"], found["counts"]
        if not len(marks):
            raise ValueError(f"{place}: the sample has no marks there")
        title, weights = (
            f"{symbol} from state {state}: {counts.sum():,.0f} marks",
            counts / counts.sum(),
        )
        if isinstance(law, Categorical):
            observed = zip(
                core.categories() or (), np.bincount(marks.astype(int), weights), strict=False
            )
            return plot_categories(ax, title, dict(observed), law.probabilities)
        return plot_reals(
            ax, title, marks, weights, law.cdf, getattr(law, "zero", 0.0), self.seconds
        )

    def _law(self, state: int, index: int | None) -> Law | None:
        law = marked.law(self._core, state, index)
        if isinstance(law, list):
            names = self._categories or ()
            return Categorical({names[category]: probability for category, probability in law})
        return None if law is None else from_native(law)

    def __repr__(self) -> str:
        return f"<GPDFA: {self._graph}, {self.mark_kind} marks>"


def _encode_step(graph: Graph, step: object) -> tuple[int, int | None]:
    """A `(state, symbol)` pair as the core takes it."""
    if not (isinstance(step, tuple) and len(step) == 2):
        raise TypeError(f"a key of marks must be (state, symbol), not {step!r:.60}")
    state, symbol = graph.state(step[0], "a state of marks"), step[1]
    if symbol is not END and str(symbol) not in graph.indices:
        raise ValueError(f"state {state}, symbol {symbol!r}: the symbol is not in the alphabet")
    return state, None if symbol is END else graph.indices[str(symbol)]


def _parse_laws(
    graph: Graph, marks: Mapping[Any, Law]
) -> tuple[list[tuple[int, int | None, Any]], list[Symbol] | None]:
    """The laws as the core takes them, and the categories that they name, if any."""
    if not isinstance(marks, Mapping):
        raise TypeError(f"marks must be a dict, not {type(marks).__name__}")
    laws: dict[tuple[int, int | None], Any] = {}
    categories: dict[str, tuple[int, Symbol]] = {}
    for key, law in marks.items():
        step = _encode_step(graph, key)
        place = f"state {key[0]}, symbol {key[1]!r}"
        if not isinstance(law, Categorical | RealLaw):
            raise TypeError(f"{place}: expected a law such as Exponential(1), not {law!r:.60}")
        if laws and isinstance(law, Categorical) != bool(categories):
            raise ValueError(f"{place}: the marks mix kinds: all must be real, or all categories")
        if step in laws:
            raise ValueError(f"{place}: it has two mark laws")
        if isinstance(law, Categorical):
            laws[step] = sorted(
                (categories.setdefault(str(name), (len(categories), name))[0], probability)
                for name, probability in law.probabilities.items()
            )
        else:
            laws[step] = law._native()
    names = [name for _, name in categories.values()]
    return [(*step, law) for step, law in laws.items()], names or None


class MarkMap(Mapping[Step, Law]):
    """`[state, symbol]` is the law of that step's mark. A law is spelt out when asked for."""

    def __init__(self, model: GPDFA) -> None:
        self._model = model

    def __getitem__(self, step: Step) -> Law:
        graph = self._model._graph
        try:
            encoded = _encode_step(graph, step)
        except (TypeError, ValueError):
            raise KeyError(step) from None
        law = self._model._law(*encoded) if graph.core.step(*encoded) else None
        if law is None:
            raise KeyError(step)
        return law

    def __iter__(self) -> Iterator[Step]:
        graph = self._model._graph
        for state in range(graph.nb_states + 1):
            for edge in graph.core.transitions(state):
                if marked.has_law(self._model._core, state, edge.index):
                    yield state, graph.symbol(edge.index)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self)) if self._model._graph.is_small() else f"<marks of {self._model!r}>"


def from_core(core: _native.Model, report: Report | None = None) -> PDFA | GPDFA:
    """The core's model, of either kind."""
    return GPDFA._wrap(core, report) if core.has_marks() else PDFA._wrap(core, report)
