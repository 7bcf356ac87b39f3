"""Events from lines as they arrive, with the columns, times and symbols that `read` would give."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.summary import Reading
from .._native import FormatError
from .._util import polars as pl
from .._util.messages import quote
from . import carried, cases, lifecycle, selection, tables
from .coded import MISSING, Coded, exploded
from .column import Column, by_line
from .dates import spelling, tidy
from .events import Events
from .growing import Chunk
from .options import ReadOptions
from .records import BadLine, Layout, Records
from .table import TextTable
from .times import Times, read_times

# These need a whole trace or a whole file.
UNUSED = (
    *("sequence", "split", "count", "window", "attributes", "event_attributes", "order", "ties"),
    *("collapse", "labels", "sheet", "max_xml_depth", "max_unpacked_bytes"),
    *("cutoff", "final", "unfinished"),
)
_MAX_NAMES = 1000


class Arrivals(NamedTuple):
    """Events in the order of their lines, and a remark for each line that belongs to no case."""

    cases: pl.Series
    symbols: pl.Series
    times: Times | None
    marks: NDArray[np.float64] | pl.Series | None
    unmatched: list[str]


class _Line(NamedTuple):
    number: int
    cells: dict[str, Any]


class LiveReader:
    """Reads chunks of lines. `skip` is told the place and the fault of each line that it drops."""

    def __init__(
        self, path: str, options: ReadOptions, layout: Layout, skip: Callable[[str], None]
    ) -> None:
        self._records, self._layout, self._skip = Records(path, options, layout), layout, skip
        self._options = options

    def read(self, chunk: Chunk) -> Iterator[Arrivals]:
        if chunk.first == 1 and chunk.lines:
            self._records.start_file(chunk.name, chunk.lines[0])
        lines = []
        for number, raw in enumerate(chunk.lines, chunk.first):
            try:
                if (cells := self._records.cells(raw)) is not None:
                    lines.append(_Line(number, cells))
            except BadLine as fault:
                self._skip(f"{chunk.name}, line {number}: {fault}")
        # Columns are converted whole, so a faulty cell is cut out with the line that has it.
        parts = [lines] * bool(lines)
        while parts:
            part = parts.pop()
            try:
                yield self._arrivals(chunk.name, part)
            except FormatError as error:
                message = str(error)
                found = re.match(rf"{re.escape(chunk.name)}, line (\d+)", message)
                if found is None and self._layout.format == "csv":
                    raise
                if found is None or len(part) == 1:
                    cause = message.removeprefix(found[0] if found else chunk.name)
                    for line in part:
                        self._skip(f"{chunk.name}, line {line.number}{cause}")
                    continue
                at = [line.number for line in part].index(int(found[1]))
                rest, half = part[at + 1 :], (len(part) - at) // 2
                parts += filter(None, (rest[half:], rest[:half], part[at : at + 1], part[:at]))

    def _events(self, name: str, lines: Sequence[_Line]) -> Events:
        layout, options = self._layout, self._options
        names = layout.names
        # Once a time has been found, no new key may take over a role.
        if layout.format != "csv" and layout.is_dated is None:
            keys = (key for line in lines for key in line.cells)
            named = filter(None, (options.mark, options.start))
            names = list(dict.fromkeys([*names, *keys]))[:_MAX_NAMES]
            names += [own for own in named if own not in names]
        place = by_line(name, np.array([line.number for line in lines]))
        table = TextTable(Reading(name, layout.format), names, _Columns(names, lines), place)
        events = tables.table_events(table, options)
        layout.names = names
        return events

    def _arrivals(self, name: str, lines: Sequence[_Line]) -> Arrivals:
        events, options, layout = self._events(name, lines), self._options, self._layout
        unmatched: list[str] = []
        if options.case_pattern is not None:
            found = [selection.found_cases(own, options.case_pattern) for own in events.cases.names]
            rows, ids = exploded(events.cases, found)
            for row in np.setdiff1d(np.arange(len(lines)), rows).tolist():
                unmatched.append(f"{events.place(row)}: case_pattern= finds no case")
            events = replace(events.take(rows), cases=ids)
        events, wanted = lifecycle.wanted_rows(events, options.lifecycle)
        events = events if wanted is None else events.take(np.flatnonzero(wanted))
        if not len(events.cases.codes):
            nothing = pl.Series(dtype=pl.String)
            return Arrivals(nothing, nothing, None, None, unmatched)
        events, symbols, _ = cases._symbols(events, options)
        times = self._times(events.times[0]) if events.times else None
        lacks = {"case": events.cases.codes == MISSING, "symbol": symbols.codes == MISSING}
        lacks |= {} if times is None else {"time": times.missing}
        incomplete = np.logical_or.reduce(list(lacks.values()))
        rows = np.flatnonzero(~incomplete)
        marks = self._marks(events, times, rows)
        for row in np.flatnonzero(incomplete).tolist():
            lack = next(role for role, gaps in lacks.items() if gaps[row])
            self._skip(f"{events.place(row)}: the event has no {lack}")
        if times is not None and len(rows):
            layout.is_dated = times.nanoseconds is not None
            times = replace(times, values=times.values[rows], missing=times.missing[rows])
        return Arrivals(_cells(events.cases, rows), _cells(symbols, rows), times, marks, unmatched)

    def _marks(
        self, events: Events, times: Times | None, rows: NDArray[np.intp]
    ) -> NDArray[np.float64] | pl.Series | None:
        if events.start is not None and times is not None:
            starts = carried.read_starts(events.start, times, rows, self._options)
            return carried.own_durations(starts, times, rows)
        if events.mark is None:
            return None
        if self._options.mark_kind == "category":
            return events.mark.values.gather(rows)
        return carried.marks(events.mark, rows, self._options)[0]

    def _times(self, column: Column) -> Times:
        options, layout = self._options, self._layout
        if options.dayfirst is None and options.time_format is None and layout.dayfirst is None:
            layout.dayfirst = _has_day_first(column)
        dayfirst = layout.dayfirst if options.dayfirst is None else options.dayfirst
        times = read_times(column, options.but(dayfirst=dayfirst))
        if layout.is_dated not in (None, times.nanoseconds is not None) and not times.missing.all():
            raise column.fault(int(times.missing.argmin()), "is not of the earlier times' kind")
        return times


def _has_day_first(column: Column) -> bool | None:
    """`None` unless the dates could have either order. One batch must decide for all later ones."""
    texts = column.values.drop_nulls()
    first = spelling(tidy(texts.head(1))[0] or "") if len(texts) else None
    if first is None or "{}" not in first.format:
        return None
    numbers = texts.str.extract_groups(r"^\D*(\d\d?)\D+(\d\d?)\D").struct.unnest().cast(pl.Int8)
    days, months = (int((own > 12).sum()) for own in numbers)
    if days == months:
        raise ValueError(
            f"{column.place(0)}: {quote(texts[0])} may have the day or the month first: "
            "dayfirst=True or dayfirst=False decides"
        )
    return days > months


def _cells(column: Coded, rows: NDArray[np.intp]) -> pl.Series:
    return pl.Series(list(map(str, column.names)), dtype=pl.String).gather(column.codes[rows])


class _Columns(Sequence[pl.Series]):
    """A series is made only of a column that is asked for."""

    def __init__(self, names: Sequence[str], lines: Sequence[_Line]) -> None:
        self._names, self._lines = names, lines

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        name = self._names[index]
        return pl.Series([line.cells.get(name) for line in self._lines], dtype=pl.String)
