"""What a picture writes on states and arrows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._util.text import counted, format_mark
from . import dot
from .busiest import MAIN_ENDING
from .flow import Arrow, Flow, Spread, Step, entries
from .folding import ALWAYS_STOPS

# An arrow names this many of its symbols.
_MAX_SYMBOLS = 4
# Symbols no longer than this are codes, such as `22`, which could not name a state by themselves.
_CODE = 3
# With no more states than this, there is room to spell everything out.
_ROOMY = 8
# A title may leave out symbols that together bring less than this share of the state's visits.
_MINOR = 0.05
# An arrow does not mention symbols that have less than this share of its traffic together.
_SLIGHT = 0.02


def probability(value: float) -> str:
    """Two significant digits, or three near 1."""
    if 0 < value < 1e-4:
        return f"{value:.0e}"
    return f"{value:.3g}" if value >= 0.995 else f"{value:.2g}"


def percent(share: float) -> str:
    """A share that is rounded neither to nothing nor to everything."""
    if 0.995 <= share < 0.9995:
        return f"{share:.1%}"
    return f"{100 * share:.1g}%" if 1e-6 <= share < 0.0095 else f"{share:.0%}"


class Labels:
    """The text for some arrows of a flow, and for their states.

    A state is titled by the symbols that lead to it. Where that is one long name, the arrows into
    it do not repeat it, unless there is room for the labels to be `spelled` out.
    """

    def __init__(self, flow: Flow, arrows: Iterable[Arrow]) -> None:
        self._flow = flow
        into = entries(step for arrow in arrows for step in arrow.steps)
        self._entries = {state: _covering(flow, state, shown) for state, shown in into.items()}
        used = {symbol for symbols in self._entries.values() for symbol in symbols}
        self.roomy = len(into) < _ROOMY
        self.spelled = self.roomy or all(len(self.name(symbol)) <= _CODE for symbol in used)

    def name(self, symbol: int) -> str:
        return dot.name(self._flow.symbols[symbol])

    def title(self, state: int) -> str:
        if state == 0:
            return "start"
        if state in self._flow.any_order:
            return "in any order"
        if self.is_end(state) and len(self._entries.get(state, ())) != 1:
            return "other endings" if state in self._flow.copies.values() else "end"
        names = [self.name(symbol) for symbol in self._entries.get(state, ())]
        if len(names) > 2:
            names[1:] = [f"{len(names) - 1:,} others"]
        title = " or ".join(names)
        if not title:
            return "…"
        return f"after {title}" if self.spelled or len(names) > 1 else title

    def contents(self, state: int) -> list[str]:
        """The symbols of a box of steps in any order, and how many others lead there."""
        symbols = self._flow.any_order.get(state, ())
        others = len({*self._entries.get(state, ())} - {*symbols}) if symbols else 0
        return [*map(self.name, symbols), *[f"or {counted(others, 'other')}"] * bool(others)]

    def is_end(self, state: int) -> bool:
        """Whether traces all but always stop in `state`."""
        stop = self._flow.stops.get(state)
        return stop is not None and stop.steps[0].probability >= ALWAYS_STOPS

    def amount(self, steps: Iterable[Step]) -> str:
        """The model's probability of taking one of a state's steps, or a sample's count."""
        if self._flow.traces is None:
            return probability(sum(step.probability for step in steps))
        return f"{round(self._flow.traces * sum(step.traffic for step in steps)):,}×"

    def named(self, arrow: Arrow) -> list[Step]:
        """The steps that the label of `arrow` names."""
        least = 0 if self.roomy else _MINOR * arrow.traffic
        steps = [step for step in arrow.steps if step.traffic >= least] or list(arrow.steps)
        return steps if len(arrow.steps) <= _MAX_SYMBOLS else steps[: _MAX_SYMBOLS - 1]

    def _unnamed(self, arrow: Arrow) -> tuple[Step, ...]:
        """The other steps, unless they are too rare together to be worth a line."""
        others = arrow.steps[len(self.named(arrow)) :]
        slight = sum(step.traffic for step in others) < _SLIGHT * arrow.traffic
        return () if slight and not self.roomy else others

    def arrow(self, arrow: Arrow) -> list[str]:
        if not arrow.steps:
            return ["steps left out"]
        if self._is_within_box(arrow):
            return [self.amount(arrow.steps)]
        named, lines = self.named(arrow), []
        for step in named:
            assert step.symbol is not None
            amount, marks = self.amount([step]), self.marks(step)
            if self.spelled:
                lines += [f"{self.name(step.symbol)} ({amount})", *marks]
            elif len(named) == 1 and self._is_title(step):
                lines.append(" · ".join([amount, *marks]))
            else:
                lines += [self.name(step.symbol), " · ".join([amount, *marks])]
        if others := self._unnamed(arrow):
            lines.append(f"{len(others):,} more ({self.amount(others)})")
        return lines

    def timed(self, arrow: Arrow) -> list[str]:
        """The lines of `arrow` with its share of all the time, by which it is coloured."""
        share, what = self._flow.time_share(arrow), "time" if self._flow.seconds else "marks"
        return self.arrow(arrow) + [f"{percent(share)} of all {what}"] * (share >= _SLIGHT)

    def events(self, arrow: Arrow) -> list[str]:
        """The lines that name the symbols of `arrow`, without figures; none if its target does."""
        named = self.named(arrow)
        if self._is_within_box(arrow):
            return []
        if not self.spelled and len(named) == 1 and self._is_title(named[0]):
            return []
        others = len(self._unnamed(arrow))
        names = [self.name(step.symbol) for step in named if step.symbol is not None]
        return names + [f"{others:,} more"] * bool(others)

    def _is_within_box(self, arrow: Arrow) -> bool:
        """Whether the arrow has several steps in any order, which its target lists."""
        symbols, named = self._flow.any_order.get(arrow.target, ()), self.named(arrow)
        return len(named) > 1 and all(step.symbol in symbols for step in named)

    def _is_title(self, step: Step) -> bool:
        is_plain = step.target != 0 and step.target not in self._flow.any_order
        return is_plain and self._entries.get(step.target) == [step.symbol]

    def marks(self, step: Step) -> list[str]:
        """A line that sums up one step's marks, if it has any."""
        flow = self._flow
        returning = step.state == 0 and flow.first_unmarked
        # Without an arrow back to the start, a reader would take the mark for a first event's.
        marks = None if returning and 0 not in self._entries else flow.marks([step])
        if marks is None:
            return []
        if isinstance(marks, Spread):
            kind = "fitted " * flow.fitted + "median " * self.spelled
            line = kind + format_mark(marks.median, flow.seconds)
        else:
            line = f"→ {categories(marks)}"
        return [line + " on a return" * returning]


def categories(shares: Mapping[object, float]) -> str:
    """The likeliest few, with their shares."""
    likeliest = sorted(shares.items(), key=lambda entry: -entry[1])[:3]
    shown = likeliest[:1] + [entry for entry in likeliest[1:] if entry[1] >= _MINOR]
    return ", ".join(f"{dot.name(category)} {p:.0%}" for category, p in shown)


def _covering(flow: Flow, state: int, shown: Mapping[int, float]) -> list[int]:
    """The symbols that name `state`: the main ones `shown`, if they cover what it counts."""
    least = _MINOR * sum(shown.values())
    main = [symbol for symbol, amount in shown.items() if amount >= least] or list(shown)
    others = {s: n for s, n in flow.entries.get(state, {}).items() if n and s not in main}
    stop, lasts = flow.stops.get(state), flow.last_symbols(state)
    is_counted_end = flow.traces is not None and stop is not None and stop.traffic >= MAIN_ENDING
    if sum(others.values()) >= _MINOR * flow.visits[state]:
        return [*main, *others]
    return main + [symbol for symbol in others if is_counted_end and lasts[symbol]]
