"""What `watch` does: lines become events, the monitor judges them, and its state is saved."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np

from .._data.symbols import END
from .._detect.alarm import Alarm
from .._detect.detector import Detector
from .._detect.monitor import Monitor
from .._detect.rows import Floats, Rows, seconds, texts
from .._formats.growing import Growing, open_growing
from .._formats.live import UNUSED, Arrivals, LiveReader
from .._formats.options import ReadOptions
from .._formats.values import as_span
from .._native import FormatError
from .._util.messages import listing, warn
from .._util.text import counted, printable
from . import inputs, output
from .detect import load_detector
from .watch_state import State, resume

# The seconds between two looks at a quiet input.
_POLL = 0.1
# Saving waits for this many times as long as it last took.
_SAVING_PAUSE = 5
# So many bad lines are each warned of. Ten times as many, with no event, are an error.
_TOLD = 10
# A lone time this far past the wall clock is a mistake, and does not move the monitor's.
_FUTURE = 86_400.0
# Plain numbers from this on are seconds since 1970, or finer units, which only slows the clock.
_EPOCH_LIKE = 1e8
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def watch(arguments: argparse.Namespace) -> int:
    if arguments.state == "-":
        raise ValueError("--state needs a file")
    output.check_targets([arguments.detector, arguments.file], arguments.state)
    detector = load_detector(arguments.detector)
    options, settings = _read_options(detector, arguments), _monitor_options(arguments)
    if unknown := set(arguments.end or ()) - set(map(str, detector.model.symbols)):
        warn(f"--end names {listing(sorted(unknown))}, which the normal traces do not have")
    if arguments.state is not None and Path(arguments.state).exists():
        state = resume(arguments.state, detector, settings)
    else:
        state = State(Monitor(detector, **settings))
    if state.monitor.idle is None and not (arguments.end or arguments.finish):
        warn("without --end or --idle no case ever ends, so neither ends nor drift are judged")
    watcher = _Watcher(state, options, arguments)
    position = None if arguments.state is None else state.position
    follow = not (arguments.once or arguments.finish)
    with (
        closing(
            open_growing(arguments.file, position, options.max_line_bytes, follow=follow)
        ) as lines,
        _stop_signals() as stops,
    ):
        watcher.run(lines, stops)
    skipped = f", {counted(watcher.skipped, 'line')} skipped" * bool(watcher.skipped)
    print(f"pdfalearn: {str(state.monitor).removeprefix('Monitor: ')}{skipped}", file=sys.stderr)
    if signal.SIGINT in stops:
        raise KeyboardInterrupt
    return int(watcher.has_alarmed)


def _read_options(detector: Detector, arguments: argparse.Namespace) -> ReadOptions:
    for name in inputs.given(arguments, *UNUSED):
        raise ValueError(f"{inputs.flag(name)} does not apply to events that come one at a time")
    inputs.use_templates(detector, arguments)
    given, kind = inputs.given(arguments, *ReadOptions.declared), detector.model.mark_kind
    has_marks = "mark" in given or "start" in given
    if kind is None and (has_marks or given.get("durations")):
        warn("the detector was made without marks, so none is scored")
        given = {
            name: own for name, own in given.items() if name not in ("mark", "start", "mark_kind")
        }
    elif kind is not None and not has_marks and not detector.model.seconds:
        instead = "the times between events stand for them" if kind == "real" else "none is scored"
        warn(f"the detector has marks, but without --mark {instead}")
    elif kind is not None and "mark" in given and given.setdefault("mark_kind", kind) != kind:
        raise ValueError(f"--mark-kind must be {kind}, as the detector's marks are")
    options = ReadOptions(given)
    options.check_marks()
    return options


def _monitor_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given. The pause that cut the normal traces ends a live one too."""
    options = inputs.given(arguments, "idle", "max_cases", "drift_rate")
    if arguments.gap is not None:
        options.setdefault("idle", arguments.gap)
    return options | ({"drift_rate": None} if arguments.no_drift else {})


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """The signals that have asked for a stop. They wait until the lines in hand are done."""
    stops: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) * is_main

    def note(number: int, _: object) -> None:
        if stops:
            raise KeyboardInterrupt
        stops.append(number)

    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield stops
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class _Watcher:
    def __init__(self, state: State, options: ReadOptions, arguments: argparse.Namespace) -> None:
        self._state, self._monitor, self._arguments = state, state.monitor, arguments
        self._reader = LiveReader(arguments.file, options, state.layout, self._skip)
        grace = arguments.grace
        self._grace = (
            1.0 if grace is None else 0.0 if grace == "0" else as_span("grace", grace).seconds
        )
        self.has_alarmed, self._faults, self._unmatched, self._first_fault = False, 0, 0, ""
        self._is_saved, self._next_save = False, 0.0
        # When the clock was last read from an event, and whether that event was in the future.
        self._clock_at, self._was_ahead = time.monotonic(), False

    def run(self, lines: Growing, stops: list[int]) -> None:
        state = self._state
        while not (stops or lines.has_ended):
            if (chunk := lines.read(_POLL)) is not None:
                for arrivals in self._reader.read(chunk):
                    self._push(arrivals)
                state.position, self._is_saved = lines.position, False
                self._refuse_if_unread(self._faults >= 10 * _TOLD)
            elif not lines.has_ended:
                self._tick_in_silence()
            if time.monotonic() >= self._next_save:
                self._save()
        self._refuse_if_unread(self.skipped > 0)
        if self._arguments.finish and not stops:
            for case in self._monitor.open_cases:
                self._report(self._monitor.end(case))
        self._is_saved = False
        self._save()

    @property
    def skipped(self) -> int:
        return self._faults + self._unmatched

    def _push(self, arrivals: Arrivals) -> None:
        # Many lines of a log are about no case, so only the first is warned of.
        if arrivals.unmatched and not self._unmatched:
            self._first_fault = self._first_fault or arrivals.unmatched[0]
            warn(inputs.for_a_shell(f"skipped {arrivals.unmatched[0]}, and will skip others so"))
        self._unmatched += len(arrivals.unmatched)
        if len(arrivals.cases):
            self._report(self._monitor._push_rows(self._rows(arrivals)))

    def _skip(self, fault: str) -> None:
        self._faults += 1
        self._first_fault = self._first_fault or fault
        if self._faults <= _TOLD or self._faults.bit_count() == 1:
            total = f" ({self._faults:,} so far)" * (self._faults > _TOLD)
            warn(printable(inputs.for_a_shell(f"skipped {fault}{total}")))

    def _refuse_if_unread(self, has_tried: bool) -> None:
        """An input of which nothing can be read is not one without alarms."""
        if has_tried and not self._monitor.counts["events"]:
            raise FormatError(f"no line could be read as an event. {self._first_fault}")

    def _rows(self, arrivals: Arrivals) -> Rows:
        cases, symbols, times, marks, _ = arrivals
        rows = Rows(texts(cases), texts(symbols))
        rows.ends = symbols.is_in(self._arguments.end or []).to_numpy()
        if times is None:
            # The time of reading can tell silence, but a backlog would make nonsense of durations.
            if self._monitor.model.seconds and marks is None:
                warn("the detector has durations, but without times none is scored: give --time")
            rows.times = np.full(len(rows), time.time())
            if marks is None and self._monitor.model.mark_kind == "real":
                marks = np.full(len(rows), np.nan)
        else:
            rows.times = seconds(times)
        rows.ticks = self._clock(rows.times) - self._grace
        if isinstance(marks, np.ndarray):
            rows.marked, rows.reals = np.ones(len(rows), bool), marks
        elif marks is not None:
            rows.marked, rows.categories = marks.is_not_null().to_numpy(), texts(marks)
        return rows

    def _clock(self, times: Floats) -> Floats:
        """The time that each event vouches for, or NaN."""
        ahead = times > time.time() + _FUTURE
        is_lone = ahead & ~np.append(self._was_ahead, ahead[:-1])
        self._was_ahead, state = bool(ahead[-1]), self._state
        if not is_lone.all():
            latest = float(times[~is_lone].max())
            state.clock = latest if state.clock is None else max(latest, state.clock)
            self._clock_at = time.monotonic()
        return np.where(is_lone, np.nan, times)

    def _tick_in_silence(self) -> None:
        """The log's clock runs on from its latest time, so that a dead system is noticed."""
        clock = self._state.clock
        if clock is not None and (self._state.layout.is_dated or clock > _EPOCH_LIKE):
            before = self._monitor.counts
            self._report(
                self._monitor.tick(clock + time.monotonic() - self._clock_at - self._grace)
            )
            self._is_saved &= self._monitor.counts == before

    def _report(self, alarms: list[Alarm]) -> None:
        """Alarms are out before the state that has them is saved. So none is ever lost."""
        if alarms:
            self.has_alarmed = True
            sys.stdout.write("".join(json.dumps(self._record(alarm)) + "\n" for alarm in alarms))
            sys.stdout.flush()

    def _record(self, alarm: Alarm) -> dict[str, object]:
        moment: object = alarm.time
        if alarm.time is not None and self._state.layout.is_dated is not False:
            with suppress(OverflowError):
                moment = (_EPOCH + timedelta(seconds=alarm.time)).isoformat()
        return {
            "number": alarm.number,
            "time": moment,
            "case": alarm.case,
            "reason": alarm.reason,
            "pvalue": alarm.pvalue,
            "position": alarm.position,
            "observed": None if alarm.observed is END else alarm.observed,
            "expected": [None if symbol is END else symbol for symbol in alarm.expected],
            "mark": alarm.mark,
            "detail": alarm.detail,
        }

    def _save(self) -> None:
        if self._arguments.state is not None and not self._is_saved:
            start = time.monotonic()
            self._state.save(self._arguments.state)
            now = time.monotonic()
            self._is_saved, self._next_save = True, now + _SAVING_PAUSE * (now - start)
