"""A model as plain data: its steps, the traffic on each, and the arrows that join them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

# The target of a stop.
OUT = -1
# The levels of the quantiles in a `Spread`.
LEVELS = (0.1, 0.5, 0.9)


class Spread(NamedTuple):
    """The quantiles of some real marks, at `LEVELS`."""

    low: float
    median: float
    high: float


# What sums up the marks on some steps: their spread, or each category's share, or nothing.
Marks: TypeAlias = Spread | Mapping[Any, float] | None


class Step(NamedTuple):
    """An edge, whose `symbol` is an index, or a stop, whose `symbol` is `None`.

    `traffic` is how often a trace takes it on average.
    """

    state: int
    symbol: int | None
    target: int
    probability: float
    traffic: float


class Arrow(NamedTuple):
    """Parallel steps, busiest first. One without steps is a gap: a way too long to draw."""

    source: int
    target: int
    steps: tuple[Step, ...]
    traffic: float

    @property
    def key(self) -> tuple[int, int, bool]:
        return self.source, self.target, bool(self.steps)

    @property
    def is_stop(self) -> bool:
        return self.target == OUT and bool(self.steps)


@dataclass(frozen=True)
class Flow:
    """How traces flow through an automaton. State `nb_states` is the final one.

    Attributes:
        steps: What is stored or, with a sample, taken; not what only smoothing allows.
        length: The mean number of symbols in a trace.
        noisy: Whether the traffic was counted, so that the rarest steps are noise.
        marks: Sums up the marks on some steps together.
        times: Gives the mean sum of a trace's real marks on each step; `None` without such marks.
        first_unmarked: Whether the initial state's marks are only those of returns to it.
        fitted: Whether the marks are those of the model's laws, and not of a sample.
        traces: The size of the sample that the traffic is from, or `None` if it is the model's.
        refused: The sample's traces that were left out, because the model cannot take them.
        joined: In a folded flow, the model's states that each of its states stands for.
        parts: In a folded flow, the model's steps that each of its steps stands for.
        open_cases: The sample's traces that were still open, and so take no stop.
        endings: With a sample, the share of its traces that stop in each of the model's states
            after each symbol.
        any_order: The symbols that come in any order, for each state that joins theirs.
        copies: For each box that was added for an ending, the state that it is a part of.
    """

    symbols: Sequence[object]
    nb_states: int
    steps: Sequence[Step]
    length: float
    noisy: bool
    marks: Callable[[Sequence[Step]], Marks]
    times: Callable[[], Mapping[Step, float]] | None
    seconds: bool
    first_unmarked: bool
    fitted: bool = True
    traces: int | None = None
    refused: int = 0
    joined: Mapping[int, Sequence[int]] = field(default_factory=dict)
    parts: Mapping[Step, Sequence[Step]] = field(default_factory=dict)
    open_cases: int = 0
    endings: Mapping[tuple[int, int], float] | None = None
    any_order: Mapping[int, Sequence[int]] = field(default_factory=dict)
    copies: Mapping[int, int] = field(default_factory=dict)

    @cached_property
    def arrows(self) -> list[Arrow]:
        parallel = defaultdict(list)
        for step in sorted(self.steps, key=lambda step: (-step.traffic, -step.probability)):
            parallel[step.state, step.target].append(step)
        return [
            Arrow(*ends, tuple(steps), sum(step.traffic for step in steps))
            for ends, steps in parallel.items()
        ]

    @cached_property
    def visits(self) -> Mapping[int, float]:
        return totals((step.state, step.traffic) for step in self.steps)

    @cached_property
    def stops(self) -> Mapping[int, Arrow]:
        return {arrow.source: arrow for arrow in self.arrows if arrow.is_stop}

    @cached_property
    def time(self) -> Mapping[Step, float]:
        return self.times() if self.times else {}

    @cached_property
    def entries(self) -> Mapping[int, Mapping[int, float]]:
        return entries(self.steps)

    def members(self, state: int) -> Sequence[int]:
        """The model's states that `state` stands for."""
        return () if state in self.copies else self.joined.get(state, [state])

    def unfolded(self, steps: Iterable[Step]) -> list[Step]:
        """The model's steps that `steps` stand for."""
        return [part for step in steps for part in self.parts.get(step, [step])]

    def _time_on(self, steps: Iterable[Step]) -> float:
        return sum(abs(self.time.get(step, 0.0)) for step in steps)

    def time_share(self, arrow: Arrow) -> float:
        """The part of the time that is spent on `arrow`. A negative sum counts by its size."""
        return self._time_on(arrow.steps) / self._all_time

    @cached_property
    def _all_time(self) -> float:
        return self._time_on(self.steps) or 1.0

    def ends_within(self, events: int) -> Mapping[int, float]:
        """For each state, the share of its visits after which at most `events` more come."""
        shares: Mapping[int, float] = Counter()
        for _ in range(events + 1):
            shares = totals(
                (
                    a.source,
                    (1 if a.is_stop else shares[a.target]) * a.traffic / self.visits[a.source],
                )
                for a in self.arrows
                if a.traffic
            )
        return shares

    def last_symbols(self, state: int) -> Mapping[int, float]:
        """The share of the traces that stop in `state` after each symbol that leads there."""
        entering, stop = self.entries.get(state, {}), self.stops.get(state)
        if self.endings is None:
            share = stop.traffic / self.visits[state] if stop and stop.traffic else 0.0
            return {symbol: share * traffic for symbol, traffic in entering.items()}
        members = self.members(self.copies.get(state, state))
        return {s: sum(self.endings.get((own, s), 0.0) for own in members) for s in entering}

    def ending(self, step: Step) -> float:
        """The share of the traces whose last edge is `step`, if only the state decides a stop."""
        stop = self.stops.get(step.target)
        if stop is None or not stop.traffic:
            return 0.0
        return step.traffic * stop.traffic / self.visits[step.target]


def totals(amounts: Iterable[tuple[Any, float]]) -> Mapping[Any, float]:
    """The sum for each key, largest first. A key that is not there has 0."""
    sums: dict[Any, Any] = Counter()
    for key, amount in amounts:
        sums[key] += amount
    return Counter(dict(sorted(sums.items(), key=lambda entry: -entry[1])))


def entries(steps: Iterable[Step]) -> dict[int, Mapping[int, float]]:
    """For each state that `steps` lead to, the traffic of each symbol that does, busiest first."""
    into = defaultdict(list)
    for step in steps:
        if step.symbol is not None:
            into[step.target].append((step.symbol, step.traffic))
    return {state: totals(traffic) for state, traffic in into.items()}
