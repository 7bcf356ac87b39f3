"""What `watch` does: lines become events, the monitor judges them, and its state is saved."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np

from .._data.saved_options import MARK_OPTIONS
from .._data.symbols import END
from .._detect.alarm import Alarm
from .._detect.detector import Detector
from .._detect.monitor import Monitor
from .._detect.rows import Rows, texts
from .._formats.detect import format_by_name
from .._formats.live.chunks import Input, Pipe
from .._formats.live.clock import Clock
from .._formats.live.follower import Follower
from .._formats.live.reader import FORMATS, UNUSED, Batch, LiveReader
from .._formats.option_values import as_span
from .._formats.options import ReadOptions
from .._formats.reuse import saved_options, with_saved
from .._formats.traces.selection import Remarks
from .._native import FormatError
from .._util.messages import listing, warn
from .._util.text import counted, printable
from . import inputs, output, watch_state
from .detect import load_detector
from .errors import describe
from .watch_state import Position

# The seconds between two looks at a quiet input.
_POLL = 0.1
# Saving waits for this many times as long as it last took.
_SAVING_PAUSE = 5
# The first so many faulty lines each get a warning.
_WARNINGS = 10
# Once so many lines are faulty, the run stops at once if they outnumber the events.
_MAX_FAULTS = 1000
# Plain numbers from this on are seconds since 1970, or finer units, which only slows the clock.
_EPOCH_LIKE = 1e8
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def watch(arguments: argparse.Namespace) -> int:
    if arguments.state == "-":
        raise ValueError("--state needs a file")
    output.check_targets([arguments.detector, arguments.file], arguments.state)
    detector = load_detector(arguments.detector)
    options = _read_options(detector, arguments)
    settings = _monitor_options(options, arguments)
    if unknown := set(arguments.end or ()) - set(map(str, detector.model.symbols)):
        warn(f"--end names {listing(sorted(unknown))}, which the normal traces do not have")
    monitor, position = Monitor(detector, **settings), Position()
    with nullcontext() if arguments.state is None else watch_state.locked(arguments.state):
        if arguments.state is not None and Path(arguments.state).exists():
            monitor, position = watch_state.resume(arguments.state, monitor, settings)
        if monitor.idle is None and not (arguments.end or arguments.finish):
            warn("without --end or --idle no case ever ends, so neither ends nor drift are judged")
        watcher = _Watcher(monitor, position, options, arguments)
        lines = _open(watcher.reader, position, options, arguments)
        with closing(lines), _stop_signals() as stops:
            watcher.run(lines, stops)
    skipped = watcher.skipped.faults + watcher.skipped.unmatched
    remark = f", {counted(skipped, 'line')} skipped" * bool(skipped)
    print(f"pdfalearn: {str(monitor).removeprefix('Monitor: ')}{remark}", file=sys.stderr)
    if signal.SIGINT in stops:
        raise KeyboardInterrupt
    return int(watcher.has_alarmed)


def _read_options(detector: Detector, arguments: argparse.Namespace) -> ReadOptions:
    for name in inputs.given(arguments, *UNUSED):
        raise ValueError(f"{inputs.flag(name)} does not apply to events that come one at a time")
    inputs.read_like(detector, arguments)
    given, saved = (
        ReadOptions(inputs.given(arguments, *ReadOptions.declared)),
        saved_options(arguments.like),
    )
    if "window" in saved.values:
        raise ValueError("the detector was fitted with --window, and watch cannot cut windows")
    # A log that lacks the detector's marks is refused. It is read by event, whatever was fitted.
    saved = replace(saved.without(*UNUSED), required=(*saved.required, *MARK_OPTIONS))
    format = given.format or format_by_name(Path(arguments.file)) or saved.format
    options = with_saved(given, saved, format if format in FORMATS else None)
    kind, has_marks = detector.model.mark_kind, options.mark or options.start
    is_timed = options.durations or options.lifecycle == "pair" or detector.model.seconds
    if kind is None and (has_marks or options.durations):
        warn("the detector was made without marks, so none is scored")
        options = options.but(mark=None, start=None, mark_kind=None)
    elif kind is not None and not has_marks and not is_timed:
        if kind == "category" and detector._options is not None:
            raise ValueError("the detector has marks: name their column with --mark")
        instead = "the times between events stand for them" if kind == "real" else "none is scored"
        warn(f"the detector has marks, but without --mark {instead}")
    elif kind is not None and options.mark:
        if options.mark_kind not in (None, kind):
            raise ValueError(f"--mark-kind must be {kind}, as the detector's marks are")
        options = options.but(mark_kind=kind)
    options.check_marks()
    return options


def _monitor_options(reading: ReadOptions, arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given. The pause that cut the normal traces ends a live one too."""
    options = inputs.given(arguments, "idle", "max_cases", "drift_rate")
    if reading.gap is not None:
        options.setdefault("idle", reading.gap)
    return options | ({"drift_rate": None} if arguments.no_drift else {})


def _open(
    reader: LiveReader, position: Position, options: ReadOptions, arguments: argparse.Namespace
) -> Input:
    path, limit = Path(arguments.file), options.max_line_bytes
    if arguments.file == "-":
        if sys.stdin is None:
            raise ValueError("standard input is closed")
        return Pipe("standard input", sys.stdin.buffer, limit)  # type: ignore[arg-type]
    if path.exists() and not path.is_file():
        return Pipe(arguments.file, path.open("rb"), limit)
    # With a state, a later run will read the rest of a half-written line.
    is_complete = arguments.finish or (arguments.once and arguments.state is None)
    follow = not (arguments.once or arguments.finish)
    return Follower(path, position.progress, limit, follow, is_complete, reader.is_header)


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


class _SkippedLines:
    """Counts the lines that give no event, and warns of them ever more seldom."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self.faults, self.unmatched, self.first = arguments, 0, 0, ""

    def add(self, remarks: Remarks) -> None:
        # Many lines of a log are about no case, so only the first is warned of.
        if remarks.unmatched.rows and not self.unmatched:
            self._warn(remarks.unmatched.examples[0], ", and will skip others so")
        self.unmatched += remarks.unmatched.rows
        faults, before = remarks.incomplete, self.faults
        self.faults += faults.rows
        for error in faults.examples[: max(_WARNINGS - before, 0)]:
            self._warn(error)
        if self.faults > _WARNINGS and self.faults.bit_length() > before.bit_length():
            self._warn(faults.examples[-1], f" ({self.faults:,} so far)")

    def _warn(self, error: ValueError, ending: str = "") -> None:
        cause = printable(describe(error, self._arguments))
        self.first = self.first or cause
        warn(f"skipped {cause}{ending}")


class _Watcher:
    def __init__(
        self,
        monitor: Monitor,
        position: Position,
        options: ReadOptions,
        arguments: argparse.Namespace,
    ) -> None:
        self._monitor, self._position, self._arguments = monitor, position, arguments
        self.skipped, self.has_alarmed = _SkippedLines(arguments), False
        self.reader = LiveReader(
            arguments.file, options, position.layout, self._push, self.skipped.add
        )
        self._clock = Clock(position.times, by_time=bool(options.case_pattern or options.records))
        self._may_skip = options.skip_incomplete
        grace = "1s" if arguments.grace is None else arguments.grace
        self._grace = 0.0 if grace == "0" else as_span("grace", grace).seconds
        self._events_before = monitor.counts["events"]
        self._is_saved, self._next_save = False, 0.0

    def run(self, lines: Input, stops: list[int]) -> None:
        while not (stops or lines.has_ended):
            is_silent = True
            for _ in lines.poll(self.reader.read, _POLL):
                is_silent = self._is_saved = False
                if stops:
                    break
                self._save_if_due()
            if is_silent and not lines.has_ended:
                self._tick_in_silence()
                self._save_if_due()
        self._refuse_if_unread(_WARNINGS)
        if self.skipped.first and not self._monitor.counts["events"]:
            raise FormatError(f"no line could be read as an event. {self.skipped.first}")
        if self._arguments.finish and not stops:
            self._report(self._monitor._alarms(self._monitor._core.end_all()))
        self._save()

    def _refuse_if_unread(self, least: int) -> None:
        """An input of which little can be read is not one without alarms."""
        if self._is_mostly_unread(least):
            events = self._monitor.counts["events"] - self._events_before
            raise FormatError(
                f"{self.skipped.faults:,} lines could not be read, and only {events:,} could. "
                f"{self.skipped.first}. --skip-incomplete says that such lines are to be expected"
            )

    def _is_mostly_unread(self, least: int) -> bool:
        events = self._monitor.counts["events"] - self._events_before
        is_expected = self._may_skip and self._monitor.counts["events"] > 0
        return not is_expected and self.skipped.faults >= max(least, events + 1)

    def _push(self, batch: Batch) -> None:
        cases, symbols, times, marks = batch
        rows, model = Rows(cases, symbols), self._monitor.model
        if self._arguments.end:
            is_end = [name in self._arguments.end for name in symbols.names]
            rows.ends = np.array(is_end, bool)[symbols.codes]
        if times is None:
            # The time of reading can tell silence, but a backlog would make nonsense of durations.
            if model.seconds and marks is None:
                warn("the detector has durations, but without times none is scored: give --time")
            times = np.full(len(rows), time.time())
            if marks is None and model.mark_kind == "real":
                marks = np.full(len(rows), np.nan)
        rows.times, rows.ticks = times, self._clock.advance(times) - self._grace
        if isinstance(marks, np.ndarray):
            rows.marked, rows.reals = np.ones(len(rows), bool), marks
        elif marks is not None:
            rows.marked, rows.categories = marks.is_not_null().to_numpy(), texts(marks)
        self._report(self._monitor._push_rows(rows))

    def _tick_in_silence(self) -> None:
        now = self._clock.in_silence()
        if now is not None and (self._position.layout.is_dated or now > _EPOCH_LIKE):
            before = self._monitor.counts
            self._report(self._monitor.tick(now - self._grace))
            self._is_saved &= self._monitor.counts == before

    def _report(self, alarms: list[Alarm]) -> None:
        """Alarms are out before the state that has them is saved. So none is ever lost."""
        if alarms:
            self.has_alarmed = True
            sys.stdout.write("".join(json.dumps(self._record(alarm)) + "\n" for alarm in alarms))
            sys.stdout.flush()

    def _record(self, alarm: Alarm) -> dict[str, object]:
        moment: object = alarm.time
        if alarm.time is not None and self._position.layout.is_dated is not False:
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

    def _save_if_due(self) -> None:
        """Lines that may yet end the run with an error are not saved as read."""
        self._refuse_if_unread(_MAX_FAULTS)
        is_due = not self._is_saved and time.monotonic() >= self._next_save
        if is_due and not self._is_mostly_unread(_WARNINGS):
            self._save()

    def _save(self) -> None:
        if self._arguments.state is not None:
            start, self._position.times = time.monotonic(), self._clock.times
            watch_state.save(self._arguments.state, self._monitor, self._position)
            now = time.monotonic()
            self._is_saved, self._next_save = True, now + _SAVING_PAUSE * (now - start)
