"""Signs that a table's columns were misread, and the refusals that they lead to.

Any part of a table that has whole cases can gather its signs alone. Only those of all the parts,
joined, are judged. So a cluster refuses just what one machine does. Each refusal names the option
that decides, and is not made where the user has given that option.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.sample import Sample
from ..._native import FormatError
from ..._util import polars as pl
from ..._util.messages import fault, option, phrase, quote
from ..columns.coded import Coded
from ..columns.column import Column
from ..columns.splitting import BY_SPACES
from ..events.events import Events
from ..events.guesses import EPOCH_LIKE
from ..options import TableOptions
from ..tables.names import WEAK_CASES, key
from ..times.times import read_times
from . import doubts
from .selection import INCOMPLETE, Remarks, Selected, Skipped
from .survey import Steps, Survey

# So many rows at the top of a table are looked at one by one.
_HEAD_ROWS = 2_000
_NO_CASE = re.compile(r"(?i)-1(\.0)?|-|n/?a|nan|null|none|undefined|unknown|\(not set\)|0{8}[0-]+")
_STARTS = re.compile(r"(?i)start|begin")


class Row(NamedTuple):
    """`position` sorts as the rows of the whole table do."""

    position: Any
    case: str
    symbol: str


@dataclass(frozen=True)
class Signs:
    """What the rows that count show.

    Attributes:
        largest: The two cases with the most rows, each as that number and its name.
        head: The first rows, if a column that they can cast doubt on was guessed.
        other_times: How each unused column of times moves, with the day first and with it second.
            `None` says that it cannot be read so.
        plateaus: If every case stays at one time, and no row is later than the one before: the
            position and the time of the first and the last row at each time.
    """

    rows: int
    cases: int
    largest: list[tuple[int, str]]
    head: list[Row]
    other_times: dict[str, list[Steps | None]]
    plateaus: list[tuple[Any, float]] | None

    @classmethod
    def of(cls, selected: Selected, position: Callable[[int], Any] = int) -> Signs:
        """`position` tells where a row stood in the whole table."""
        events, kept = selected.events, selected.kept
        codes = events.cases.codes if kept is None else events.cases.codes[kept]
        sizes = np.bincount(codes, minlength=len(events.cases.names))
        head, first = (
            [],
            np.arange(min(len(codes), _HEAD_ROWS)) if kept is None else kept[:_HEAD_ROWS],
        )
        if events.guessed or BY_SPACES in events.reading.notes:
            texts = (_texts(own, first) for own in (events.cases, [*events.symbols.values()][-1]))
            head = list(map(Row, map(position, first.tolist()), *texts))
        return cls(
            len(codes),
            int(np.count_nonzero(sizes)),
            _largest(events.cases, sizes),
            head,
            {own.name: _steps(own, events.cases, kept) for own in events.other_times},
            _plateaus(selected, position),
        )

    @classmethod
    def joined(cls, parts: Sequence[Signs]) -> Signs:
        def total(steps: Sequence[Steps | None]) -> Steps | None:
            return None if None in steps else Steps(*map(sum, zip(*steps, strict=True)))

        def all_of(name: str) -> list[Any]:
            return [own for part in parts for own in getattr(part, name)]

        others = {
            name: list(map(total, zip(*(part.other_times[name] for part in parts), strict=True)))
            for name in parts[0].other_times
        }
        never_rise = all(part.plateaus is not None for part in parts)
        return cls(
            sum(part.rows for part in parts),
            sum(part.cases for part in parts),
            sorted(all_of("largest"), key=_precedence)[:2],
            sorted(all_of("head"), key=lambda row: row.position)[:_HEAD_ROWS],
            others,
            sorted(all_of("plateaus")) if never_rise else None,
        )

    def times_of_most_rows(self) -> dict[str, list[Steps]]:
        """The readings of `other_times` that most rows have. Rarer dates are not their own."""
        readings = {
            name: [steps for steps in own if steps and 2 * sum(steps) >= self.rows - self.cases]
            for name, own in self.other_times.items()
        }
        return {name: own for name, own in readings.items() if own}

    def fall_throughout(self) -> bool:
        """Whether the time never rises from row to row, and falls too often for chance."""
        steps = [np.sign(b - a) for (_, a), (_, b) in pairwise(self.plateaus or ())]
        return 1 not in steps and steps.count(-1) >= 3


def _texts(column: Coded, rows: NDArray[np.intp]) -> list[str]:
    names, codes = column.used(rows)
    return list(map(list(map(str, names)).__getitem__, codes.tolist()))


def _precedence(case: tuple[int, str]) -> tuple[int, bool]:
    return -case[0], not _NO_CASE.fullmatch(case[1])


def _largest(cases: Coded, sizes: NDArray[np.intp]) -> list[tuple[int, str]]:
    least = np.partition(sizes, -2)[-2] if len(sizes) > 1 else 0
    codes = np.append(np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)[:_HEAD_ROWS])
    found = ((int(sizes[code]), str(cases.names[code])) for code in codes.tolist())
    return sorted(found, key=_precedence)[:2]


def _steps(column: Column, cases: Coded, kept: NDArray[np.intp] | None) -> list[Steps | None]:
    def steps(dayfirst: bool) -> Steps | None:
        try:
            times = read_times(column, TableOptions({"dayfirst": dayfirst, "timezone": "UTC"}))
        except FormatError:
            return None
        rows = np.flatnonzero(~times.missing) if kept is None else kept[~times.missing[kept]]
        return Steps.of(cases, times, rows)

    return [steps(True), steps(False)]


def _plateaus(selected: Selected, position: Callable[[int], Any]) -> list[tuple[Any, float]] | None:
    times, kept, steps = selected.times, selected.kept, selected.survey.steps
    if times is None or steps[0].rises or steps[0].falls or selected.survey.dates is None:
        return None
    rows = np.arange(len(times.values)) if kept is None else kept
    changes = np.diff(times.values[rows])
    if (changes > 0).any():
        return None
    lasts = np.flatnonzero(changes)[:_HEAD_ROWS]
    ends = rows[np.concatenate([[0, -1], lasts, lasts + 1])] if len(rows) else rows
    return sorted(
        zip(map(position, ends.tolist()), times.take(ends).seconds().tolist(), strict=True)
    )


def judge(
    selected: Selected, survey: Survey, signs: Signs, options: TableOptions
) -> tuple[Selected, Survey]:
    """Refuses a misread table. Otherwise gives a part and the survey, as the `signs` amend them."""
    events = selected.events
    if not events.whole_cases and events.has_ids and not options.case_pattern:
        selected = _without_placeholder(selected, signs, options)
    cause = _wrong_case(events, signs, options) or _wrong_time(events, survey, signs, options)
    if cause := cause or _wrong_symbol(events, signs, options):
        raise events.fault(cause)
    if unused := signs.times_of_most_rows():
        selected = replace(selected, remarks=selected.remarks + Remarks(unused_times=(*unused,)))
    if not events.may_be_reversed:
        return selected, replace(survey, steps=())
    if not events.whole_cases and signs.fall_throughout() and survey.has_days():
        return selected, replace(survey, steps=(Steps(falls=1),))
    return selected, survey


def _without_placeholder(selected: Selected, signs: Signs, options: TableOptions) -> Selected:
    """The rows of no case often share one value, which is then by far the largest case."""
    (size, name), (next_size, _), *_ = [*signs.largest, (0, ""), (0, "")]
    least = max(3, 2 * next_size)
    if name.upper() == "NA":
        # Ids of letters reach this one too.
        least = max(50, 5 * next_size)
    elif name.startswith("-1") and "case" in selected.events.guessed:
        least = max(3, next_size + 1)
    if size < least or not _NO_CASE.fullmatch(name):
        return selected
    events, column = selected.events, selected.events.reading.columns.get("case", "the case")
    cause = phrase(
        'the case {} in {} has {} rows, and seems to mean "no case", as for no session: {case=} '
        "names another column, and {skip_incomplete=True} drops those rows",
        quote(name),
        column.partition(" (by ")[0],
        f"{size:,}",
    )
    if not options.skip_incomplete or not next_size:
        raise events.fault(cause)
    rows = np.arange(len(events.cases.codes)) if selected.kept is None else selected.kept
    is_lost = np.array([str(own) == name for own in events.cases.names], bool)[
        events.cases.codes[rows]
    ]
    lost = rows[is_lost]
    skipped = Skipped(len(lost), tuple(fault(events.place(row), cause) for row in lost[:1]))
    remarks = selected.remarks + Remarks(incomplete=skipped)
    events = events.noting(**{INCOMPLETE: remarks.incomplete.rows})
    return replace(selected, events=events, kept=rows[~is_lost], remarks=remarks)


def _wrong_case(events: Events, signs: Signs, options: TableOptions) -> str | None:
    if "case" not in events.guessed or events.whole_cases or events.reading.format == "log":
        return None
    if options.gap or options.window or options.case_pattern or options.milestones:
        return None
    column = events.reading.columns["case"].partition(" (by ")[0]
    is_weak = key(column) in WEAK_CASES
    enough = 4 if is_weak else doubts.ENOUGH
    if signs.rows == signs.cases >= enough and key(column) != "caseconceptname":
        return phrase(
            "each row has a value of its own in {}, and so would be a case alone: {case=} names "
            "the column of cases, even if it is that one, and {sequence=} one that holds whole "
            "traces",
            column,
        )
    if is_weak and _are_positions([row.case for row in signs.head]):
        return phrase(
            "{} seems to number the events of each case: {case=} names the column of cases, even "
            "if it is that one",
            column,
        )
    return None


def _are_positions(texts: list[str]) -> bool:
    """Whether they run 1, 2, 3, 1, 2 and so on."""
    if len(texts) < 4 or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return False
    numbers = np.array(list(map(int, texts)))
    rises, restarts = np.diff(numbers) == 1, numbers[1:] == numbers.min()
    return bool(restarts.any() and rises.any() and (rises | restarts).mean() > 0.95)


def _wrong_time(events: Events, survey: Survey, signs: Signs, options: TableOptions) -> str | None:
    readings = signs.times_of_most_rows()
    falling = [name for name, own in readings.items() if all(s.falls for s in own)]
    # Rows that one column shows to be in order may have other dates, such as when they are due.
    # Only the order of their starts could still be the right one.
    if any(steps.rises and not steps.falls for own in readings.values() for steps in own):
        falling = list(filter(_STARTS.search, falling))
    if falling:
        return phrase(
            "no column has a usual name for the time, and the rows of a case are not in the order "
            'of {}: {} sorts them, and {order="file"} keeps them as they stand',
            quote(falling[0]),
            option("time", falling[0]),
        )
    if "time" not in events.guessed or options.order != "time" or survey.span is None:
        return None
    # Small numbers that rise and fall within unbroken cases are not when events came.
    (rises, _, falls), last = survey.steps[0], survey.span[1]
    is_mixed = min(rises, falls) >= max(10, (rises + falls) / 10)
    are_numbers = last.dtype.kind != "M" or options.time_unit is not None
    are_lengths = are_numbers or events.times[0].cells.dtype == pl.Duration
    if not is_mixed or not are_lengths or _seconds(last) >= EPOCH_LIKE:
        return None
    cases = [row.case for row in signs.head]
    if sum(a != b for a, b in pairwise(cases)) >= 2 * len(set(cases)):
        return None
    return phrase(
        "the values of {} rise and fall within cases, so they may be how long events took: "
        "{time=False} keeps the order of the file, and {} sorts by them",
        quote(events.times[0].name),
        option("time", events.times[0].name),
    )


def _seconds(time: Any) -> float:
    """Since 1970, or a plain number as it is."""
    return float(time.astype("datetime64[s]").astype(int) if time.dtype.kind == "M" else time)


def head_sample(signs: Signs) -> Sample:
    traces = defaultdict(list)
    for row in signs.head:
        traces[row.case].append(row.symbol)
    return Sample(traces.values())


def _wrong_symbol(events: Events, signs: Signs, options: TableOptions) -> str | None:
    are_single = signs.rows == signs.cases
    if BY_SPACES in events.reading.notes:
        sample = head_sample(signs)
        mark = doubts.separator(sample)
        if not mark and not (are_single and signs.rows >= doubts.ENOUGH and sample.symbols[1:]):
            return None
        cause = f"{quote(mark)} seems to part the symbols" if mark else "every trace has one event"
        advice = phrase(
            '{} cuts the cells there, and {split=" "} at spaces', option("split", mark or "-")
        )
        return cause + ": " + advice
    if "symbol" not in events.guessed or options.templates or events.reading.format == "log":
        return None
    name, sample = next(iter(events.symbols)), head_sample(signs)
    if are_single and signs.rows > 2 and (mark := doubts.separator(sample)):
        cause = "{} seems to part symbols: {} cuts the cells, and {} takes them whole"
        return phrase(cause, quote(mark), option("sequence", name), option("symbol", name))
    are_ids = key(name).endswith("id") and len(sample.symbols) == len(sample.codes) >= 4
    if odd := "every symbol occurs only once" if are_ids else doubts.odd_symbols(sample):
        return phrase(
            "{} in {}: {symbol=} names the column of symbols, even if it is that one, and "
            "{templates=True} makes symbols of free text",
            odd,
            quote(name),
        )
    return None
