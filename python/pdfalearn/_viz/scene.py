"""A part of a flow with the text of its states: what a picture shows, whatever draws it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from .busiest import MAIN_ENDING, Part, Routes, summary
from .flow import OUT, Arrow, Flow, totals
from .folding import folded, with_any_order, with_own_endings
from .labels import Labels, percent

MAX_STATES = 40
# A state says so if more than this share of the traffic that leaves it is not shown.
_INCOMPLETE = 0.05
# Repeats are folded if under 90% of the events are shown, and that adds 5% of them. All the states
# of each event are, which hides much more of the model, if under 60% are shown and that adds 20%.
_FOLDS = ((True, 0.9, 0.05), (False, 0.6, 0.2))
# The characters that fit across a page, and those that an arrow takes between two states.
_PAGE, _ARROW = 100, 5
# The gap between layers, for each arrow that a layer has on average.
_INCHES_AN_ARROW = 0.05


class Box(NamedTuple):
    """A state as it is drawn. `number` is such as "#7", and `ends` says that it is an end."""

    title: str
    number: str
    notes: list[str]
    ends: bool


class Scene:
    """Some states and arrows of a flow. If `closed`, they have a way from each state to a stop.

    Attributes:
        arrows: Those of the part, without the stops, which are notes in the boxes.
        boxes: By state. `OUT` has one if a gap leads there.
        share: The share of the events that take the arrows.
    """

    def __init__(self, flow: Flow, part: Part, closed: bool = True) -> None:
        self.flow, self.part = flow, part
        self.arrows = [arrow for arrow in part.arrows.values() if not arrow.is_stop]
        self.labels = Labels(flow, self.arrows)
        self.share = min(part.traffic / flow.length, 1.0) if flow.length else 1.0
        leaving = defaultdict(list)
        for arrow in flow.arrows:
            leaving[arrow.source].append(arrow)
        ends = self._ends(closed)
        self.boxes = {
            state: self._box(state, leaving[state], state in ends) for state in part.states
        }
        if any(arrow.target == OUT for arrow in self.arrows):
            self.boxes[OUT] = Box("end", "", [], True)

    def layers(self) -> list[int]:
        """About how many states a layout will put in each layer."""
        depths = {0: 0}
        for arrow in self.arrows:
            depths.setdefault(arrow.target, depths.get(arrow.source, 0) + 1)
        return list(Counter(depths.values()).values())

    def spacing(self) -> float:
        """The inches between layers: few for a long chain, and more where many arrows cross."""
        return min(max(_INCHES_AN_ARROW * len(self.arrows) / len(self.layers()), 0.12), 0.6)

    def weights(self) -> list[float]:
        """How heavy each arrow is drawn. Only a loop passes 1, so that it makes no other faint."""
        busiest = max((a.traffic for a in self.arrows if a.source != a.target), default=0.0) or 1.0
        return [math.sqrt(min(arrow.traffic / busiest, 1.5)) for arrow in self.arrows]

    def direction(self) -> str:
        """Right if that fits the width of a page, or is narrower than down."""
        columns, rows = len(layers := self.layers()), max(layers)
        longest = max(len(box.title) for box in self.boxes.values())
        return "right" if columns * (longest + _ARROW) <= _PAGE or columns < rows else "down"

    def _ends(self, closed: bool) -> set[int]:
        """The states where many traces stop, or many of those that get there do.

        A rarer stop counts only where a closed picture would otherwise have no way to an end.
        """
        sources = defaultdict(list)
        for arrow in self.arrows:
            sources[arrow.target].append(arrow.source)
        stops = (arrow for arrow in self.part.arrows.values() if arrow.is_stop)
        common = {
            stop: stop.traffic >= MAIN_ENDING or stop.steps[0].probability >= 0.5 for stop in stops
        }
        found, can_end = set(), set()
        for stop in sorted(common, key=lambda stop: (common[stop], stop.traffic), reverse=True):
            if common[stop] or (closed and stop.source not in can_end):
                found.add(stop.source)
                pending = [stop.source]
                while pending:
                    can_end.add(state := pending.pop())
                    pending += sources.pop(state, ())
        return found

    def _box(self, state: int, leaving: list[Arrow], ends: bool) -> Box:
        flow, notes = self.flow, self.labels.contents(state)
        if (stop := flow.stops.get(state)) and self.part.has(stop):
            certain = stop.steps[0].probability > 0.9995 and flow.traces is None
            figures = [f"stop {self.labels.amount(stop.steps)}"] * (not certain)
            figures += self.labels.marks(stop.steps[0])
            if ends and stop.traffic < 0.9995:
                figures.append(f"{percent(stop.traffic)} of traces")
            notes += [" · ".join(figures)] * bool(figures)
        notes += self._elsewhere(state, leaving)
        own = flow.copies.get(state, state)
        others = len(flow.members(own)) - 1
        return Box(self.labels.title(state), f"#{own}" + f"+{others}" * bool(others), notes, ends)

    def _elsewhere(self, state: int, leaving: list[Arrow]) -> list[str]:
        """A note on what leaves unseen. It names a way out that is busier than any shown."""
        shown = [a.traffic for a in leaving if self.part.has(a) and a.target != state]
        steps = (step for arrow in leaving if not self.part.has(arrow) for step in arrow.steps)
        hidden = totals((step.symbol, step.traffic) for step in steps)
        if (amount := sum(hidden.values())) <= _INCOMPLETE * (amount + sum(shown)):
            return []
        note = f"{percent(amount / self.flow.visits[state])} go elsewhere"
        symbol, most = next(iter(hidden.items()))
        if most <= max(shown, default=0.0):
            return [note]
        return [
            f"{note}, chiefly {'to stop' if symbol is None else 'by ' + self.labels.name(symbol)}"
        ]


def scene_of(
    flow: Flow, max_states: int = MAX_STATES, max_edges: int | None = None, by_time: bool = False
) -> Scene:
    """The most important routes of `flow`, with a box for each main ending."""
    flow = with_own_endings(flow)
    return Scene(flow, summary(Routes(flow, by_time), max_states, max_edges))


def main_scene(
    flow: Flow, max_states: int = MAX_STATES, max_edges: int | None = None, by_time: bool = False
) -> Scene:
    """The scene with one box for steps in any order, and more folds if those show much more."""
    flow, limits = with_any_order(flow), (max_states, max_edges, by_time)
    best = scene_of(flow, *limits)
    for only_repeats, enough, gain in _FOLDS if flow.noisy else ():
        if best.share < enough:
            fuller = scene_of(folded(flow, only_repeats), *limits)
            best = fuller if fuller.share > best.share + gain else best
    return best
