"""Watches a live stream of events, in which many cases are interleaved."""

from __future__ import annotations

import json
import math
import numbers
import os
from typing import TYPE_CHECKING, Any

from .._data.symbols import Mark, Symbol
from .._data.times import Moment, microseconds
from .._formats.option_values import as_span
from .._model.arrivals import Span
from .._model.model import Model
from .._model.report import Report
from .._model.saved import Saved
from .._native import detector as native
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from .._util.text import Readable, counted
from .alarm import Alarm
from .detector import Detector

if TYPE_CHECKING:
    from .._native.detector import _Alarm
    from .rows import Rows

_MAX_CASES = 2**31


class Monitor(Saved, Readable):
    """Judges each case of a stream as its events arrive, and the stream as a whole.

    A case opens at its first event, and stays open until `end` or a silence of `idle`. It alarms at
    most once, and a normal case ever does with at most the detector's false-alarm rate. Each call
    returns the alarms that it raised. `save` writes every open case, and `load` goes on from there.

    Args:
        detector: What normal cases are like. With durations, cases can be overdue.
        idle: A longer silence ends a case: seconds, a `timedelta`, or text such as `"30min"`.
        max_cases: With this many open, a new case ends one that can only end. If there is none, a
            long silent case is dropped unjudged, which is counted and warned of.
        drift_rate: The chance that a stream which does not change ever raises a drift alarm, if its
            cases are independent. `None` does not watch for drift.
    """

    __slots__ = ("_detector", "_mark_kind", "_wants_times", "_warned_counts")
    _CORE = native.Monitor
    _core: native.Monitor

    def __init__(
        self,
        detector: Detector,
        *,
        idle: Span | None = None,
        max_cases: int = 1_000_000,
        drift_rate: float | None = 0.01,
    ) -> None:
        checks.instance("detector", detector, Detector)
        core = native.Monitor(
            detector._core,
            None if idle is None else as_span("idle", idle).seconds,
            checks.integer("max_cases", max_cases, 1, _MAX_CASES),
            None if drift_rate is None else checks.fraction("drift_rate", drift_rate),
            job("preparing"),
        )
        self._adopt(core, detector._report)
        self._read_like(detector)

    def _adopt(self, core: native.Monitor, report: Report | None) -> None:
        self._core, self._report = core, report
        self._detector = Detector._wrap(core.detector(), report)
        self._mark_kind = self._detector.model.mark_kind
        # The counts of late events and dropped cases at their last warnings.
        self._warned_counts = self.counts
        self._wants_times = self.idle is not None or self._mark_kind == "real"

    def _parts(self) -> list[Saved]:
        return [self._detector]

    @property
    def detector(self) -> Detector:
        """The detector that judges the cases."""
        return self._detector

    @property
    def model(self) -> Model:
        """The detector's model."""
        return self._detector.model

    @property
    def idle(self) -> float | None:
        """The seconds of silence after which a case has ended."""
        return self._core.options()["idle"]

    @property
    def max_cases(self) -> int:
        """The most cases that can be open."""
        return self._core.options()["max_cases"]

    @property
    def drift_rate(self) -> float | None:
        """The bound on the chance of a false drift alarm."""
        return self._core.options()["drift_rate"]

    @property
    def counts(self) -> dict[str, int]:
        """The `events`, `cases`, `open` cases, `alarms`, `late` events and `dropped` cases."""
        return self._core.counts()

    @property
    def open_cases(self) -> list[Symbol]:
        """The ids of the open cases, in the order of their starts."""
        return self._core.open_cases()

    def push(
        self, case: Symbol, symbol: Symbol, *, time: Moment | None = None, mark: Mark = None
    ) -> list[Alarm]:
        """Add an event to its case, which it opens if need be.

        Args:
            case: A `str` or an `int`. As with symbols, `7` and `"7"` are the same.
            symbol: What happened.
            time: Seconds, a datetime or ISO text; UTC unless it has a zone. An event from before
                its case's last one is *late*: it is taken as it comes, with no duration.
            mark: Without it, a real mark is the seconds since the case's last event. NaN is a mark
                that is missing.
        """
        if time is not None and type(time) is not float:
            time = _seconds("time", time)
        if mark is not None:
            mark = self._checked(mark)
        found = self._core.push(case, symbol, time, mark)
        if time is None and self._wants_times:
            self._warn_of_no_times(mark is not None)
        return [] if found is None else self._alarms(found)

    def push_frame(self, frame: Any) -> list[Alarm]:
        """`push` each row of a polars, pandas or Arrow table, in order.

        Its columns are `case`, `symbol` and, if it has them, `time` and `mark`; others are ignored.
        If any row is faulty, none is pushed.
        """
        from .rows import frame_rows

        rows = frame_rows(frame, self._mark_kind)
        if len(rows) and not len(rows.times) and self._wants_times:
            self._warn_of_no_times(bool(rows.marked.any()))
        return self._push_rows(rows)

    def _push_rows(self, rows: Rows) -> list[Alarm]:
        return self._alarms(self._core.push_rows(rows))

    def end(self, case: Symbol) -> list[Alarm]:
        """Say that a case is over, and judge it whole. It does nothing if the case is not open.

        A later event with the same id starts a new case.
        """
        found = self._core.end(case)
        return [] if found is None else self._alarms(found)

    def tick(self, now: Moment) -> list[Alarm]:
        """Say that every event before `now` has been pushed: overdue cases alarm, idle ones end.

        Only this looks at silent cases, so call it regularly. It costs only what is due.
        """
        return self._alarms(self._core.tick(_seconds("now", now)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor with its open cases. If that fails, an older file stays as it was."""
        saved = self._hiding(self._templates)
        saved._core.save(path, json.dumps(saved._fields(), allow_nan=False))

    def _checked(self, mark: Any) -> float | str | None:
        """A mark as the core takes it, where text is a category."""
        if self._mark_kind is None:
            return None
        if self._mark_kind == "real":
            number = mark.total_seconds() if hasattr(mark, "total_seconds") else mark
            if math.isinf(number := checks.real("mark", number)):
                raise ValueError(f"mark must be finite, not {mark}")
            return number
        if isinstance(mark, str):
            return mark
        if not isinstance(mark, numbers.Real):
            raise TypeError(f"mark must be a str or a number, not {type(mark).__name__}")
        whole = isinstance(mark, numbers.Integral) or float(mark).is_integer()
        return None if mark != mark else str(int(mark) if whole else mark)  # type: ignore[call-overload]

    def _warn_of_no_times(self, is_marked: bool) -> None:
        if self.idle is not None:
            self._wants_times = False
            warn("an event has no time, so idle cannot tell when its case is over: give time=")
        elif not is_marked:
            self._wants_times = False
            warn(
                "the detector has marks, and an event has neither a time nor a mark, so only its "
                'symbol is judged: give time=, or mark=, which is float("nan") if it is missing'
            )

    def _alarms(self, found: list[_Alarm] | None) -> list[Alarm]:
        if found is None:
            return []
        counts, warned = self.counts, self._warned_counts
        # A warning at each doubling is never silent, and never a flood.
        if counts["late"] >= max(2 * warned["late"], 1):
            warned["late"] = counts["late"]
            warn(
                f"{counted(counts['late'], 'late event')} so far: each had a time before that of "
                "its case's last event, and was taken in the order of arrival, with no duration"
            )
        if counts["dropped"] >= max(2 * warned["dropped"], 1):
            warned["dropped"] = counts["dropped"]
            warn(
                f"max_cases ({self.max_cases:,}) is reached: {counted(counts['dropped'], 'case')} "
                f"dropped unjudged so far, last {self._core.last_dropped()!r}. Raise max_cases, or "
                "close the cases that are over, with end or idle"
            )
        return [Alarm._from_native(alarm, self._detector) for alarm in found]

    def __repr__(self) -> str:
        counts = self.counts
        return (
            f"<Monitor: {counted(counts['open'], 'open case')}, "
            f"{counted(counts['alarms'], 'alarm')} in {counted(counts['events'], 'event')}>"
        )

    def __str__(self) -> str:
        counts = self.counts
        parts = [
            f"{counted(counts['events'], 'event')} in {counted(counts['cases'], 'case')}",
            f"{counts['open']:,} open",
            counted(counts["alarms"], "alarm"),
            *[counted(counts["late"], "late event")] * bool(counts["late"]),
            *[counted(counts["dropped"], "dropped case")] * bool(counts["dropped"]),
        ]
        return f"Monitor: {', '.join(parts)}"


def _seconds(name: str, moment: Moment) -> float:
    if not isinstance(moment, numbers.Real):
        return microseconds(name, moment) / 1e6
    if not math.isfinite(number := checks.real(name, moment)):
        raise ValueError(f"{name} must be finite, not {moment}")
    return number
