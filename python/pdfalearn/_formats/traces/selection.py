"""Which events count, for which cases, and at what times. Any part of a table can do this alone."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..._native import FormatError, LimitError
from ..._util.messages import fault, listing, phrase, quote
from ..._util.text import counted
from ..columns.coded import MISSING, exploded
from ..events.events import Events
from ..options import TableOptions
from ..times.calendar_dates import PossibleDates
from ..times.times import Times, read_starts, read_times
from . import inexact_times, lifecycle, overlaps
from .survey import Steps, Survey

_UNMATCHED = "rows in which case_pattern finds no case"
INCOMPLETE = "rows with no case, symbol or time"
_REPEATS = "events that another file has too"
_EXAMPLES = 10
NO_CASE = phrase("{case_pattern=} finds no case")


@dataclass(frozen=True)
class Skipped:
    """How many rows were left out for one reason, and what is wrong with the first few."""

    rows: int = 0
    examples: tuple[FormatError | LimitError, ...] = ()

    def joined(self, other: Skipped) -> Skipped:
        return Skipped(self.rows + other.rows, self.examples or other.examples)


@dataclass(frozen=True)
class Remarks:
    """What a user should hear about a table that was read.

    Attributes:
        unmatched: The rows in which `case_pattern` finds no case.
        incomplete: Those with no case, symbol or time.
        unitless: Whether there are durations between numbers of no stated unit.
        unused_times: The columns of times, in whose order the rows are, if none is the time.
    """

    unmatched: Skipped = Skipped()
    incomplete: Skipped = Skipped()
    unitless: bool = False
    unused_times: tuple[str, ...] = ()

    def __add__(self, other: Remarks) -> Remarks:
        return Remarks(
            self.unmatched.joined(other.unmatched),
            self.incomplete.joined(other.incomplete),
            self.unitless or other.unitless,
            self.unused_times or other.unused_times,
        )

    def messages(self) -> list[str]:
        found = []
        for what, skipped in (_UNMATCHED, self.unmatched), (INCOMPLETE, self.incomplete):
            if skipped.rows:
                rows = counted(skipped.rows, "row") + what.removeprefix("rows")
                found.append(f"skipped {rows}, such as {skipped.examples[0].place}")
        unitless = phrase(
            "the times are plain numbers, so the durations are in their unit: "
            '{time_unit=} (such as "s" or "ms") turns them into seconds'
        )
        untimed = phrase(
            "no column has a usual name for the time, so the events have none and stay in file "
            'order: {time=} sorts them by a column such as {}, and {order="file"} says that they '
            "need none",
            listing(self.unused_times),
        )
        return found + [unitless] * self.unitless + [untimed] * bool(self.unused_times)


@dataclass(frozen=True)
class Selected:
    """Events with their times and starts, and the rows that count; `None` stands for all."""

    events: Events
    times: Times | None
    starts: Times | None
    kept: NDArray[np.intp] | None
    survey: Survey
    remarks: Remarks

    def __sizeof__(self) -> int:
        """About the bytes that it holds. Dask decides by this what to spill to disk."""
        return 24 * len(self.events.cases.codes)


def select(events: Events, options: TableOptions) -> Selected:
    unmatched = Skipped()
    if options.case_pattern is not None:
        events, unmatched = _by_pattern(events, options.case_pattern)
    events, wanted = lifecycle.wanted_rows(events, options.lifecycle)
    try:
        times = read_times(events.times[0], options) if events.times else None
    except FormatError:
        if options.needs_times():
            raise
        note = f"{quote(events.times[0].name)} cannot be read as times, and is not needed"
        events, times = replace(events, times=()).noting(note), None
    if times is not None and options.needs_times():
        times = inexact_times.without_placeholders(events, times, options)
    kept, incomplete = _complete_rows(events, times, wanted, options)
    events = events.noting(**{_UNMATCHED: unmatched.rows, INCOMPLETE: incomplete.rows})
    remarks, transitions = Remarks(unmatched, incomplete), Counter(events.reading.lifecycle)
    if times is None:
        return Selected(events, None, None, kept, Survey((), None, None, transitions), remarks)

    if events.files is not None and (not events.whole_cases or events.reading.format == "xes"):
        rows = np.arange(len(times.values)) if kept is None else kept
        if len(repeats := overlaps.repeats(events, times, rows)):
            kept = np.setdiff1d(rows, repeats, assume_unique=True)
        events = replace(events, files=None).noting(**{_REPEATS: len(repeats)})
    steps, starts = [Steps.of(events.cases, times, kept)], None
    dates = PossibleDates.of(events.times[0], times, options)
    if dates is None and options.order == "time" and events.start is None:
        moved = inexact_times.with_dates_in_place(events, times, kept, steps[0].falls)
        if moved is not times:
            times, steps = moved, [Steps.of(events.cases, moved, kept)]
            events = events.noting("a date without a time of day keeps its place in its case")
    if events.start is not None:
        starts = read_starts(events.start, times, kept, options)
        dates = PossibleDates.joined([dates, PossibleDates.of(events.start, starts, options)])
        known = np.flatnonzero(~starts.missing) if kept is None else kept[~starts.missing[kept]]
        steps += [Steps.of(events.cases, starts, known)] * bool(len(known))
    if options.order == "time":
        # Once they are sorted, no message can be about the times, so their text need not be kept.
        first, *others = events.times
        events = replace(events, times=(first.take(np.arange(0)), *others))
    survey = Survey(tuple(steps), times.span(), dates, transitions)
    return Selected(events, times, starts, kept, survey, remarks)


def found_cases(text: object, pattern: re.Pattern[str]) -> list[str]:
    """Each distinct match or, if the pattern has groups, the first of them that took part."""
    found = (next(filter(None, m.groups()), m[0]) for m in pattern.finditer(str(text)))
    return list(dict.fromkeys(filter(None, found)))


def _by_pattern(events: Events, pattern: re.Pattern[str]) -> tuple[Events, Skipped]:
    """A copy of each event for each case that `pattern` finds in its case column."""
    if events.counts is not None or events.case_attributes:
        raise ValueError(
            phrase("{case_pattern=} makes new cases, which have no counts and no attributes")
        )
    found = [found_cases(name, pattern) for name in events.cases.names]
    rows, cases = exploded(events.cases, found)
    unmatched = np.flatnonzero(np.bincount(rows, minlength=len(events.cases.codes)) == 0)
    examples = (fault(events.place(row), NO_CASE) for row in unmatched[:_EXAMPLES])
    copies = replace(events.take(rows), cases=cases, whole_cases=False, has_ids=True)
    return copies, Skipped(len(unmatched), tuple(examples))


def _complete_rows(
    events: Events, times: Times | None, wanted: NDArray[np.bool_] | None, options: TableOptions
) -> tuple[NDArray[np.intp] | None, Skipped]:
    """The `wanted` rows that have a case, a symbol and a time, or `None` for all rows."""
    columns = {"case": events.cases}
    columns |= {f"symbol in {quote(name)}": column for name, column in events.symbols.items()}
    gaps = {
        role: cells.codes == MISSING for role, cells in columns.items() if not cells.is_complete()
    }
    if times is not None and times.missing.any():
        gaps[f"time in {quote(events.times[0].name)}"] = times.missing
    if not gaps:
        return None if wanted is None else np.flatnonzero(wanted), Skipped()
    is_complete = ~np.logical_or.reduce(list(gaps.values()))
    wanted = np.ones(len(is_complete), bool) if wanted is None else wanted
    incomplete, examples = np.flatnonzero(wanted & ~is_complete), []
    for row in incomplete[:_EXAMPLES]:
        lack = next(role for role, gap in gaps.items() if gap[row])
        cause = f"the event has no {lack}"
        if not options.skip_incomplete:
            cause += phrase(". {skip_incomplete=True} drops {}", INCOMPLETE)
            cause += (
                phrase(", and {time=False} ignores the times") if lack.startswith("time") else ""
            )
            raise fault(events.place(row), cause)
        examples.append(fault(events.place(row), cause))
    return np.flatnonzero(wanted & is_complete), Skipped(len(incomplete), tuple(examples))
