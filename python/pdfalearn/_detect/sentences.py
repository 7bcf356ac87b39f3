"""What went wrong, in words. Each sentence says only what the data or the model bears out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._data.symbols import END, End, Symbol
from .._model.laws import Categorical, Law
from .._model.model import Model
from .._stats.event import step_name
from .._util.text import counted, format_mark, shares, symbol_name

if TYPE_CHECKING:
    from .._native.detector import _Breach, _Shift

# A mark in a thin stretch is described by the values this share of the marks away on each side.
_MARGIN = 0.005
_LISTED = 3


def step(model: Model, index: int | None) -> Symbol | End | None:
    """A symbol as the core gives it: -1 is the end, and `None` is one that is not known."""
    return None if index is None else END if index < 0 else model.symbols[index]


def steps(model: Model, indices: Sequence[int]) -> tuple[Symbol | End, ...]:
    return tuple(END if index < 0 else model.symbols[index] for index in indices)


def name(symbol: Symbol | End | None) -> str:
    return "an unseen symbol" if symbol is None else step_name(symbol)


def either(symbols: Sequence[Symbol | End], last_word: str = "or") -> str:
    *first, last = map(step_name, symbols)
    return f"{', '.join(first)} {last_word} {last}" if first else last


def percent(share: float) -> str:
    return shares(share, share)[0]


def broken_rule(breach: _Breach, model: Model) -> str:
    nb_given, nb_other = breach["given_count"], breach["other_count"]
    a, b = (symbol_name(model.symbols[index]) for index in (breach["given"], breach["other"]))
    none = f"none of the {breach['support']:,} training traces with {a}"
    if not nb_other:
        return f"it has {a} but no {b}, and {none} lacked {b}"
    if breach["exclusive"]:
        return f"it has both {a} and {b}, and {none} had {b}"
    relation = "less often than" if nb_other < nb_given else "more often than"
    relation = "as often as" if nb_other == nb_given else relation
    counts = f"{_times(a, nb_given)} and {_times(b, nb_other)}"
    return f"it has {counts}, and no training trace with both had {b} {relation} {a}"


def _times(name: str, count: int) -> str:
    return f"{name} once" if count == 1 else f"{name} {count:,} times"


def throughout(probability: float, lacking: Sequence[Symbol | End]) -> str:
    text = f"it is odd throughout: its steps have a mean probability of {percent(probability)}"
    if not lacking:
        return text
    more = f" and {len(lacking) - _LISTED} more" * (len(lacking) > _LISTED)
    names = either(lacking[:_LISTED], "and").replace(" and ", ", ", bool(more))
    return f"{text}, and it lacks {names}{more}, which most training traces have"


def odd_mark(mark: Any, law: Law, seconds: bool) -> str:
    if isinstance(law, Categorical):
        found = "an unseen mark" if mark is None else f"the mark {symbol_name(mark)}"
        return f"has {found}, where {symbol_name(law.mode)} is the likeliest"

    def spelled(*values: float) -> list[str]:
        return [format_mark(value, seconds) for value in values]

    found = f"{'took' if seconds else 'has the mark'} {format_mark(mark, seconds)}"
    low, high = law.quantile([0.05, 0.95])
    if not low <= mark <= high:
        first, last = spelled(low, high)
        usual = f"90% are {first}" if first == last else f"90% lie between {first} and {last}"
        return f"{found}, where {usual}"
    # The usual range says nothing of a mark within it, so this tells of the values on either side.
    rank = float(law.cdf(mark))
    below, above = (
        min(max(level, _MARGIN), 1 - _MARGIN) for level in (rank - _MARGIN, rank + _MARGIN)
    )
    low, high = law.quantile([below, above])
    first, last = spelled(low, high)
    if not low < mark:
        return f"{found}, where only {percent(rank - float(law.cdf(_just_under(mark))))} do"
    return (
        f"{found}, where {percent(float(law.cdf(low)))} are at most {first} "
        f"and {percent(1 - above)} at least {last}"
    )


def _just_under(value: float) -> float:
    return value - max(abs(value) * 1e-9, 1e-300)


def overdue(previous: Symbol | End | None, expected: Sequence[Symbol | End], waited: str) -> str:
    wanted = f", where {either(expected)} was expected" if expected else ""
    return f"nothing has come for {waited} after {name(previous)}{wanted}"


def shift(found: _Shift, example: Sequence[int | None], model: Model) -> str:
    """Such as "pay right after order: 3% of 400 earlier cases, 60% of the latest 48"."""
    old, new = found["cases_before"], found["cases_after"]
    before, after = shares(found["hits_before"] / old, found["hits_after"] / new)
    symbols, pair = steps(model, found["symbols"]), [step(model, index) for index in example]
    what = _feature(found["kind"], symbols, found["number"], pair, model)
    return f"{what}: {before} of {old:,.0f} earlier cases, {after} of the latest {new:,.0f}"


def _pair(first: Symbol | End | None, second: Symbol | End | None) -> str:
    if first is END or second is END:
        return f"{name(second)} first" if first is END else f"{name(first)} last"
    return f"{name(second)} right after {name(first)}"


def _feature(
    kind: str,
    symbols: Sequence[Symbol | End],
    number: float,
    example: Sequence[Symbol | End | None],
    model: Model,
) -> str:
    mark = "duration" if model.seconds else "mark"
    match kind:
        case "pair":
            return _pair(*symbols)
        case "other pair":
            return f"a rare or new pair of events, such as {_pair(*example)}"
        case "count":
            often = "more than once" if number == 1 else f"more than {number:.0f} times"
            return f"{name(symbols[0])} {often if number else 'at all'}"
        case "length":
            return f"more than {counted(int(number), 'event')}"
        case "rare step":
            return "a step of probability under 1%"
        case "unlikely":
            return f"steps of a mean probability under {percent(number)}"
        case "rare mark":
            return f"a {mark} among the oddest 1%"
    if model.mark_kind == "category":
        side = "other than the likeliest" if number else "that are the likeliest"
        return f"{name(symbols[0])} with marks {side}" if symbols else f"mostly marks {side}"
    sides = ("faster", "slower") if model.seconds else ("lower", "higher")
    side = f"{sides[int(number)]} than"
    return f"{name(symbols[0])} {side} its median" if symbols else f"most {mark}s {side} usual"
