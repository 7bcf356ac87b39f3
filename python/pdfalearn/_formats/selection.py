"""Which events count, and for which cases."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._native import FormatError
from .._util.messages import quote, warn
from .._util.text import counted
from .coded import MISSING, exploded
from .events import Events
from .options import TableOptions
from .times import Times

UNMATCHED = "rows in which case_pattern finds no case"
INCOMPLETE = "rows with no case, symbol or time"


def found_cases(text: object, pattern: re.Pattern[str]) -> list[str]:
    """Each distinct match or, if the pattern has groups, the first of them that took part."""
    found = (next(filter(None, m.groups()), m[0]) for m in pattern.finditer(str(text)))
    return list(dict.fromkeys(filter(None, found)))


def unmatched_message(count: int, place: str, matched: int, source: str) -> str:
    """The warning about rows in which `case_pattern` finds nothing. In all, that is an error."""
    if not matched:
        raise FormatError(f"{source}: case_pattern= finds no case in any row")
    return f"skipped {counted(count, 'row')} in which case_pattern finds no case, such as {place}"


def by_pattern(events: Events, pattern: re.Pattern[str]) -> Events:
    """A copy of each event for each case that `pattern` finds in its case column."""
    if events.counts is not None or events.case_attributes:
        raise ValueError("case_pattern= makes new cases, which have no counts and no attributes")
    rows, cases = exploded(
        events.cases, [found_cases(name, pattern) for name in events.cases.names]
    )
    unmatched = np.flatnonzero(np.bincount(rows, minlength=len(events.cases.codes)) == 0)
    if len(unmatched):
        place = events.place(unmatched[0])
        warn(unmatched_message(len(unmatched), place, len(rows), str(events.reading.source)))
    found = replace(events.take(rows), cases=cases, whole_cases=False, has_ids=True)
    return found.noting(**{UNMATCHED: len(unmatched)})


def complete_rows(
    events: Events, times: Times | None, wanted: NDArray[np.bool_] | None, options: TableOptions
) -> tuple[NDArray[np.intp] | None, int, str]:
    """The `wanted` rows that have a case, a symbol and a time, or `None` for all rows; then the
    number of those that lack one, and the place of the first."""
    coded = events.cases, *events.symbols.values()
    if all(column.is_complete() for column in coded) and (times is None or not times.missing.any()):
        return None if wanted is None else np.flatnonzero(wanted), 0, ""
    gaps = {"case": events.cases.codes == MISSING}
    for name, column in events.symbols.items():
        gaps[f"symbol in {quote(name)}"] = column.codes == MISSING
    if times is not None:
        gaps[f"time in {quote(events.times[0].name)}"] = times.missing
    incomplete = np.logical_or.reduce(list(gaps.values()))
    if wanted is not None:
        incomplete &= wanted
    if not incomplete.any():
        return None if wanted is None else np.flatnonzero(wanted), 0, ""
    first = int(incomplete.argmax())
    lack = next(role for role, gap in gaps.items() if gap[first])
    if not options.skip_incomplete:
        untimed = ", and time=False ignores the times" if lack.startswith("time") else ""
        raise FormatError(
            f"{events.place(first)}: the event has no {lack}. "
            f"skip_incomplete=True drops {INCOMPLETE}{untimed}"
        )
    kept = ~incomplete if wanted is None else wanted & ~incomplete
    return np.flatnonzero(kept), int(incomplete.sum()), events.place(first)
