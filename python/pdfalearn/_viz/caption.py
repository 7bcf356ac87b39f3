"""What a picture says about itself: how traces turn out, what it leaves out, and how to read it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from .._util.text import counted
from .busiest import MAIN_ENDING
from .flow import Flow, Spread, totals
from .labels import percent
from .scene import Scene

# A list names this many symbols.
_LISTED = 5
# What only smoothing allows is mentioned from this share of the events.
_NOTABLE = 0.005
# A symbol closes a trace if, this share of the time, at most `_FEW` more follow it.
_MOSTLY, _FEW = 0.8, 4


def share(scene: Scene) -> str:
    """The share of the events that are shown, rounded down so that 100% is all."""
    return f"{math.floor(1000 * scene.share + 1e-6) / 10:g}% of the events"


def closing_symbols(flow: Flow) -> dict[int, float]:
    """The symbols that some long traces have near their end, with how often a trace has each.

    An outcome, such as an approval, need not be the last event: some paperwork may follow it.
    """
    if flow.length <= 2 * _FEW:
        return {}
    soon, edges = flow.ends_within(_FEW), [s for s in flow.steps if s.symbol is not None]
    late = totals((step.symbol, step.traffic * soon[step.target]) for step in edges)
    return {
        symbol: often
        for symbol, often in totals((step.symbol, step.traffic) for step in edges).items()
        if MAIN_ENDING <= often <= 1 - MAIN_ENDING and late[symbol] >= _MOSTLY * often
    }


def outcomes(scene: Scene) -> Iterator[str]:
    """How often traces have each closing symbol, which its several boxes do not tell."""
    closing = [*closing_symbols(scene.flow).items()][: 2 * _LISTED]
    if closing and len(scene.part.arrows) < len(scene.flow.arrows):
        named = (
            f"{scene.labels.name(s)}\N{NO-BREAK SPACE}({100 * often:.0f})" for s, often in closing
        )
        yield f"Closing events, per 100 traces: {', '.join(named)}."


def omissions(scene: Scene, timed: bool, unseen: float = 0.0) -> Iterator[str]:
    """A sentence for each kind of thing that `scene` lacks.

    `unseen` is a share of the traces that stop in the scene, and that no box counts.
    """
    flow, part, labels = scene.flow, scene.part, scene.labels

    def listing(shares: Mapping[int, float], most: int = _LISTED) -> str:
        named = [
            f"{labels.name(s)}\N{NO-BREAK SPACE}({percent(shares[s])})" for s in [*shares][:most]
        ]
        more = len(shares) - len(named)
        return ", ".join(named) + f" and {more:,} more" * bool(more)

    shown = {step for arrow in part.arrows.values() for step in arrow.steps}
    edges = [step for step in flow.steps if step.symbol is not None]
    hidden = [step for step in edges if step not in shown]
    drawn = sum(len(flow.members(state)) for state in part.states if state != flow.nb_states)
    if drawn < flow.nb_states or hidden:
        states = flow.nb_states - drawn, flow.nb_states, "state"
        sizes = states, (len(flow.unfolded(hidden)), len(flow.unfolded(edges)), "edge")
        missing = " and ".join(f"{n:,} of {counted(of, noun)}" for n, of, noun in sizes if n)
        carried = share(scene)
        if timed and any(flow.time.values()):
            time = percent(sum(map(flow.time_share, part.arrows.values())))
            carried += f" and {time} of the {'time' if flow.seconds else 'sum of marks'}"
        yield f"The edges shown carry {carried}. Left out: {missing}."
    if rest := totals((s.symbol, s.traffic / flow.length) for s in hidden if s.traffic):
        yield f"The other events are {listing(rest)}."
    if flow.length and (never := 1 - sum(s.traffic for s in edges) / flow.length) >= _NOTABLE:
        yield f"Smoothing gives {percent(never)} of the events to steps that were never seen."
    named = {step.symbol for arrow in part.arrows.values() for step in labels.named(arrow)}
    unnamed = (s for s in edges if s.symbol not in named and s.traffic and rest)
    if absent := totals((step.symbol, step.traffic / flow.length) for step in unnamed):
        yield f"Named nowhere above: {listing(absent, 2 * _LISTED)}."
    elsewhere = unseen + sum(stop.traffic for stop in flow.stops.values() if not part.has(stop))
    if elsewhere:
        yield f"{percent(elsewhere)} of the traces end in a way that is not shown."
    if flow.open_cases:
        yield f"Still open, and so counted in no stop: {counted(flow.open_cases, 'trace')}."
    if flow.refused:
        yield f"Not counted: {counted(flow.refused, 'trace')} that the model cannot take."


def key(scene: Scene) -> Iterator[str]:
    """A sentence for each notation that does not explain itself."""
    flow, part, labels = scene.flow, scene.part, scene.labels
    if not labels.spelled:
        yield "A box is a state, named after the event that leads to it."
    for state in [state for state in part.states if len(flow.members(state)) > 1][:1]:
        number, others = scene.boxes[state].number, len(flow.members(state)) - 1
        event = "events lead" if state in flow.any_order else "event leads"
        yield f"{number} joins state {state} with {others:,} more that the same {event} to."
    if flow.traces is not None:
        yield f"× counts the times in a sample of {counted(flow.traces, 'trace')}."
    elif not labels.roomy:
        yield "An arrow gives the probability that its event comes next."
    named = (step for arrow in part.arrows.values() for step in labels.named(arrow))
    if (marked := next(filter(labels.marks, named), None)) is None:
        return
    what = "time since the event before" if flow.seconds else "mark"
    if not isinstance(flow.marks([marked]), Spread):
        yield f"→ gives the {'fitted' if flow.fitted else 'observed'} shares of the main marks."
    elif flow.fitted:
        yield f"“Fitted” is the model's median {what}, which may differ from a log's."
    else:
        yield f"Beside a count is the observed median {what}."
