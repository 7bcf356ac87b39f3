"""Lifecycle transitions: keeps those of one kind, or joins each start with its completion."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._util.messages import listing, option, phrase
from ..events.events import Events
from ..tables.names import SPELLINGS
from ..times.times import Times

OTHERS = "rows of other lifecycle transitions"


def _transitions(events: Events) -> tuple[list[str], NDArray[np.uint32]]:
    """The transitions' names, and each row's. As in XES, a row without one is a completion."""
    assert events.lifecycle is not None
    names, codes = events.lifecycle
    return [*(str(name).lower() for name in names), "complete"], np.minimum(codes, len(names))


def rows_of(events: Events, kind: str) -> NDArray[np.bool_]:
    """Which rows are a `"start"`, or a `"complete"`."""
    names, codes = _transitions(events)
    return np.isin(names, SPELLINGS[kind])[codes]


def wanted_rows(events: Events, wanted: str | None) -> tuple[Events, NDArray[np.bool_] | None]:
    """`events` with their transitions counted, and the rows that the option `lifecycle` uses."""
    if events.lifecycle is None:
        if wanted is not None and len(events.cases.codes):
            raise events.fault(
                phrase(
                    "{lifecycle=} needs a column 'lifecycle:transition' or 'lifecycle', or the one"
                    " that {lifecycle_column=} names. The columns are {}",
                    listing(events.reading.available),
                )
            )
        return events, None
    names, codes = _transitions(events)
    counts: dict[str, int] = {}
    for name, count in zip(names, np.bincount(codes).tolist(), strict=False):
        counts[name] = counts.get(name, 0) + count
    events = replace(events, reading=replace(events.reading, lifecycle=counts))
    if wanted is None:
        found = {name for name, count in counts.items() if count}
        if len(found) > 1 and len(events.symbols) == 1 and found & {*SPELLINGS["complete"]}:
            note = phrase(
                'each lifecycle transition is an event: {lifecycle="complete"} keeps completions'
            )
            events = events.noting(note)
        return events, None
    kept = np.logical_or.reduce([rows_of(events, kind) for kind in _kinds(wanted)])
    return events.noting(**{OTHERS: int((~kept).sum())}), kept


def _kinds(wanted: str) -> tuple[str, ...]:
    return tuple(SPELLINGS) if wanted == "pair" else (wanted,)


def refuse_if_absent(events: Events, counts: Mapping[str, int], wanted: str | None) -> None:
    """Refuse a table that has rows, but none of a kind that is `wanted`."""
    found = [name for name, count in counts.items() if count]
    for kind in _kinds(wanted) if wanted and found else ():
        if set(found).isdisjoint(SPELLINGS[kind]):
            raise events.fault(
                phrase(
                    "{} needs rows with the transition {}, and the only ones are {}",
                    option("lifecycle", wanted),
                    repr(kind),
                    listing(found),
                )
            )


def pair(
    events: Events, times: Times, kept: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Times, int]:
    """The completions among the `kept` rows, when each row began, and the starts left unpaired.

    The rows of one activity in one case are matched as brackets are, which leaves out a start that
    was abandoned. The others are then paired first in, first out.
    """
    is_start = rows_of(events, "start")
    activity = [events.cases.codes, *(column.codes for column in events.symbols.values())]
    rows = kept[np.lexsort([key[kept] for key in (~is_start, times.sort_keys(), *activity)])]
    opens = is_start[rows]
    is_first = np.logical_or.reduce([np.diff(key[rows], prepend=-1) != 0 for key in activity])
    groups = np.cumsum(is_first)
    starts = rows[opens & ~_is_unmatched(~opens[::-1], -groups[::-1])[::-1]]
    ends = rows[~opens & ~_is_unmatched(opens, groups)]
    values, missing = np.zeros_like(times.values), np.ones(len(times.values), bool)
    values[ends], missing[ends] = times.values[starts], False
    begun = replace(times, values=values, missing=missing)
    return kept[~is_start[kept]], begun, int(opens.sum()) - len(starts)


def _is_unmatched(opens: NDArray[np.bool_], groups: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which closing brackets have none open before them in their group. `groups` must rise."""
    steps = np.where(opens, 1, -1)
    # Each group lies below all earlier ones, so that the running minimum starts afresh in it.
    depths = np.cumsum(steps) - groups * (2 * len(steps))
    is_unmatched: NDArray[np.bool_] = depths < np.minimum.accumulate(depths - steps)
    return is_unmatched
