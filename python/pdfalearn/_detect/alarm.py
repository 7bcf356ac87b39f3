"""What a monitor reports."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .._data.symbols import End, Mark, Symbol
from .._model.gpdfa import GPDFA
from .._util.text import Readable, format_mark
from . import sentences
from .explanation import Calibrated, explained

if TYPE_CHECKING:
    from .._native.detector import _Alarm


class _Account(NamedTuple):
    detail: str
    observed: Symbol | End | None = None
    expected: tuple[Symbol | End, ...] = ()
    mark: Mark = None


@dataclass(frozen=True)
class Alarm(Readable):
    """A case that went wrong, or a change in the whole stream.

    Attributes:
        case: The case's id, or `None` for drift.
        reason: One of those of an `Explanation`, or `"overdue"` or `"drift"`.
        pvalue: The chance that a normal case is ever this odd. For drift, it is the least
            `drift_rate` at which the change would have alarmed.
        position: The index in the case of the step to blame, or of the event that is overdue. For
            drift, how many cases had started before those that show the change.
        time: That of the event or the tick that raised it, in seconds, or `None`. For `end`, it is
            that of the case's last event.
        number: How many alarms the monitor raised before it.
    """

    case: Symbol | None
    reason: str
    pvalue: float
    position: int
    time: float | None
    number: int
    # Traces cost more than the step that raised the alarm, so they wait until they are asked for.
    _found: dict[str, Any] = field(repr=False, compare=False)
    _detector: Calibrated = field(repr=False, compare=False)

    @classmethod
    def _from_native(cls, alarm: _Alarm, detector: Calibrated) -> Alarm:
        return cls(
            alarm["case"],
            alarm["reason"],
            alarm["pvalue"],
            alarm["position"],
            alarm["time"],
            alarm["number"],
            alarm["finding"],
            detector,
        )

    @property
    def detail(self) -> str:
        """What came and what was expected, or what changed, in words."""
        return self._account.detail

    @property
    def observed(self) -> Symbol | End | None:
        """The symbol to blame, or `END`; `None` if there is none, or its name is forgotten."""
        return self._account.observed

    @property
    def expected(self) -> tuple[Symbol | End, ...]:
        """The symbols that were expected, likeliest first."""
        return self._account.expected

    @property
    def mark(self) -> Mark:
        """The mark of the step to blame, or the time that an overdue case has waited, or `None`."""
        return self._account.mark

    def __str__(self) -> str:
        if self.reason == "drift":
            return f"drift after {self.position:,} cases (p = {self.pvalue:.2g}): {self.detail}"
        place = f"{self.reason} at position {self.position:,} (p = {self.pvalue:.2g})"
        return f"case {self.case!r}: {place}: {self.detail}"

    @cached_property
    def _account(self) -> _Account:
        found, model = self._found, self._detector.model
        if self.reason == "drift":
            shifts = (sentences.shift(shift, found["example"], model) for shift in found["shifts"])
            return _Account("; ".join(shifts))
        if self.reason == "overdue":
            previous = sentences.step(model, found["previous"])
            expected = sentences.steps(model, found["expected"])
            waited = format_mark(found["waited"], model.seconds)
            detail = sentences.overdue(previous, expected, waited)
            return _Account(detail, None, expected, found["waited"])
        parts = found["explanation"]
        previous, observed = (sentences.step(model, parts[key]) for key in ("previous", "observed"))
        observed = found["symbol"] if observed is None else observed
        mark: Mark = None if math.isnan(parts["mark"]) else parts["mark"]
        if mark is not None and isinstance(model, GPDFA) and model.mark_kind == "category":
            names = dict(enumerate(model._categories or ()))
            mark = names.get(int(mark), found["category"])
        why = explained(self._detector, parts, previous, observed, mark)
        return _Account(why.detail, observed, why.expected, mark)
