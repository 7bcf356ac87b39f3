"""A predictor's guards, in words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from .._model.model import Model
from .._util import polars as pl
from .._util.text import format_mark, printable, shares, symbol_name
from .attributes import Attribute

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_SUBJECTS = {
    "state": "the state",
    "last": "the latest event",
    "previous": "the event before the latest",
    "length": "the number of events",
    "elapsed": "the time elapsed",
    "gap": "the latest event's duration",
    "hour": "the hour (UTC)",
    "weekday": "the day (UTC)",
    "day": "the day of the month",
    "start": "the case's start",
}


def rule_frame(
    rules: list[dict[str, Any]], model: Model, attributes: Sequence[Attribute]
) -> pl.DataFrame:
    """The core's rules as a table, those that tell most first."""
    names = model.state_frame()["name"].to_list()
    wording = _Wording([symbol_name(symbol) for symbol in model.symbols], names, attributes)
    rows = []
    for rule in sorted(rules, key=_weight, reverse=True):
        target, index = _variant(rule["target"])
        name, guard = names[rule["state"]], wording.guard(rule["guard"])
        figures = rule["predicted"], rule["against"]
        if target == "remaining":
            own, usual = (format_mark(seconds, True) for seconds in figures)
            claim = f"{own} remain"
        else:
            own, usual = shares(*figures)
            subject = "the end" if index is None else wording.symbols[index]
            claim = f"{subject} {'next' if target == 'next' else 'to come'} {own}"
        text = f"in '{name}', when {guard}: {claim}, against {usual}"
        facts = rule["observed"], rule["prefixes"]
        rows.append((text, rule["state"], name, guard, target, index, *figures, *facts))
    schema = {
        "rule": pl.String,
        "state": pl.Int64,
        "name": pl.String,
        "guard": pl.String,
        "target": pl.String,
        "symbol": pl.Int64,
        **dict.fromkeys(["predicted", "against", "observed"], pl.Float64),
        "prefixes": pl.Int64,
    }
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    return frame.with_columns(symbol=model._graph.symbol_column().gather(frame["symbol"]))


def _weight(rule: dict[str, Any]) -> float:
    """The prefixes that a rule covers, times the square of what it changes."""
    own, usual = rule["predicted"], rule["against"]
    scale = (own + usual or 1.0) if rule["target"] == "remaining" else 1.0
    return float(rule["prefixes"] * ((own - usual) / scale) ** 2)


def _variant(value: str | dict[str, Any]) -> tuple[str, Any]:
    """The name and the content of a variant of one of the core's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


@dataclass(frozen=True)
class _Wording:
    symbols: Sequence[str]
    states: Sequence[str]
    attributes: Sequence[Attribute]

    def guard(self, conditions: list[dict[str, Any]]) -> str:
        parts = [self._condition(condition) for condition in conditions]
        if len(parts) > 1:
            parts = [f"({part})" if " or " in part else part for part in parts]
        return " and ".join(parts)

    def _condition(self, condition: dict[str, Any]) -> str:
        feature, index = _variant(condition["feature"])
        subject, missing = self._subject(feature, index), condition["missing"]
        if condition["among"] is not None:
            names = [self._category(feature, index, code) for code in condition["among"]]
            if condition["holds"]:
                return f"{subject} is {_either(names + ['missing'] * (missing is True))}"
            names += ["missing"] * (missing is False)
            return f"{subject} is {'not' if len(names) == 1 else 'none of'} {', '.join(names)}"

        low, high = condition["above"], condition["at_most"]
        if low is None and high is None:
            return f"{subject} is {'missing' if missing else 'known'}"
        if feature == "count" and (low, high) in ((0, None), (None, 0)):
            return f"{self.symbols[index]} has {'not ' * (low is None)}occurred"
        low, high = (
            cut if cut is None else self._value(feature, index, cut) for cut in (low, high)
        )
        if low is None or high is None:
            text = f"{subject} ≤ {high}" if low is None else f"{subject} > {low}"
        else:
            text = f"{low} < {subject} ≤ {high}"
        if feature == "since" and high is None:
            return f"{text} or it has not occurred"
        return f"{text} or is missing" if missing else text

    def _subject(self, feature: str, index: Any) -> str:
        if feature == "count":
            return f"the count of {self.symbols[index]}"
        if feature == "since":
            return f"the time since {self.symbols[index]}"
        if feature != "attribute":
            return _SUBJECTS[feature]
        attribute = self.attributes[index]
        name = printable(attribute.name)
        if attribute.source in ("mark", "workload"):
            return "the latest mark" if attribute.source == "mark" else "the number of open cases"
        return f"the time from the start to {name}" if attribute.kind == "moment" else name

    def _category(self, feature: str, index: Any, code: int) -> str:
        if code < 0:
            return "a rare one"
        if feature == "attribute":
            return symbol_name(self.attributes[index].categories[code])
        return {"weekday": _WEEKDAYS, "state": self.states}.get(feature, self.symbols)[code]

    def _value(self, feature: str, index: Any, value: float) -> str:
        if feature == "start":
            return _date(value)
        is_span = feature == "attribute" and self.attributes[index].kind != "number"
        if not is_span and feature not in ("elapsed", "gap", "since"):
            return f"{value:,.12g}"
        unit, size = next((entry for entry in _UNITS if abs(value) >= entry[1]), ("s", 1))
        return f"{value / size:,.4g} {unit}"


def _either(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


def _date(seconds: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=math.floor(seconds))
    except OverflowError:
        return f"{seconds:,.12g}"
    return str(moment).removesuffix(" 00:00:00")
