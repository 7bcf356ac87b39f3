"""Reads each chunk of a growing log as a small batch, with the stages that `read` uses."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._native import FormatError, LimitError
from ..._util import polars as pl
from ..._util.checks import about
from ..._util.job import job
from ..._util.messages import Place, fault, message_of, phrase
from ..columns.coded import Coded, Rows
from ..detect import detect, format_by_name
from ..events.clocks import with_years
from ..events.events import Events
from ..events.from_table import table_events
from ..events.reshaping import with_hosts
from ..options import ReadOptions
from ..reuse import for_columns
from ..source.source import Source
from ..tables.delimited import CsvTable
from ..tables.formats import TABLE_READERS
from ..tables.header import Row, find_header, find_top
from ..tables.json_table import JsonTable
from ..tables.names import Header
from ..tables.table import Table, TextTable
from ..times.calendar_dates import as_dates
from ..times.dates import day_order_doubt, likelier_day_order
from ..times.times import Times
from ..traces import carried, lifecycle
from ..traces.selection import Remarks, Selected, Skipped, select
from ..traces.templates import symbols_of
from .chunks import Chunk, count_lines
from .screening import without_faulty_cells, without_undecodable

FORMATS = ("csv", "jsonl", "log")
# These options need a whole trace or a whole file.
UNUSED = (
    *("sequence", "split", "count", "window", "attributes", "event_attributes", "order"),
    *("collapse", "labels", "sheet", "max_xml_depth", "max_unpacked_bytes"),
    *("cutoff", "final", "unfinished", "milestones", "endings", "per_file", "label"),
)
_NOT_LINES = {
    b"\x1f\x8b": "compressed",
    b"PK\3\4": "an archive or a workbook",
    b"PAR1": "Parquet",
    b"<?xml": "XML",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_LINE_END = re.compile(rb"\r\n?|\n")
_MAX_NAMES = 1000
# A header may follow a title of so many lines, and is waited for until then.
_TITLE_LINES = 3
# After a faulty line, so many bytes are tried at once. That doubles with each success.
_CAUTIOUS_BYTES = 1 << 14
_MAX_STARTS = 10**6


@dataclass
class Layout:
    """What earlier lines have settled, and later ones cannot show. It is saved between runs.

    Attributes:
        names: The columns: a CSV file's header, or the keys and groups so far.
        is_dated: Whether the times are dates or have a unit.
        month: For times without a year, the last one's month, counted from January of the year 0.
        host: The first machine in a syslog. The cases of any other have its name in front.
        starts: For `lifecycle="pair"`, the times of the starts that wait, by case and symbol.
    """

    format: str | None = None
    separator: str | None = None
    names: list[str] = field(default_factory=list)
    dayfirst: bool | None = None
    is_dated: bool | None = None
    month: int | None = None
    host: str | None = None
    starts: dict[str, list[float]] = field(default_factory=dict)


class Batch(NamedTuple):
    """Events in the order of their lines. Times are in seconds, and marks are real or text."""

    cases: Coded
    symbols: Coded
    times: NDArray[np.float64] | None
    marks: NDArray[np.float64] | pl.Series | None


class _Incomplete(Exception):
    """The chunk ends within a quoted cell, which starts on the line of `error`."""

    def __init__(self, error: FormatError) -> None:
        self.error = error


class LiveReader:
    """Gives the events of each chunk to `push`, and what it leaves out to `skip`."""

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        layout: Layout,
        push: Callable[[Batch], None],
        skip: Callable[[Remarks], None],
    ) -> None:
        stated = options.format or ("log" if options.pattern else format_by_name(Path(path)))
        if stated not in (None, *FORMATS):
            raise fault(Place(path), f"the {stated!r} format does not have an event on each line")
        layout.format = stated or layout.format
        self._options, self._layout, self._push, self._skip = options, layout, push, skip
        self._job, self._rows_seen = job("reading", None, False), 0
        if self._source(Chunk(path, 1, b"a\n", True)).head != b"a\n":
            raise ValueError(about("encoding", 'must be one such as "utf-8" or "windows-1252"'))

    def read(self, chunk: Chunk) -> int:
        """Returns how many bytes it used. A header is not used until a row follows it."""
        if chunk.first_line > 1:
            return self._read_rows(chunk)
        top, rows_seen = self._read_top(chunk), self._rows_seen
        if top is None:
            return 0
        first_line = 1 + count_lines(chunk.data, top)
        used = self._read_rows(chunk._replace(first_line=first_line, data=chunk.data[top:]))
        return top + used if self._rows_seen > rows_seen else 0

    def is_header(self, line: bytes) -> bool:
        names = self._layout.names if self._layout.format == "csv" else []
        return bool(names) and all(name.encode() in line for name in names)

    def _read_top(self, chunk: Chunk) -> int | None:
        """Finds a file's format and header. Returns where its rows start, if that is known yet."""
        layout, options = self._layout, self._options
        for start, what in _NOT_LINES.items():
            if chunk.data.startswith(start):
                raise fault(
                    Place(chunk.name), f"it is {what}, and only plain lines can be followed"
                )
        if layout.format in ("jsonl", "log"):
            return 0
        try:
            source = self._source(chunk)
        except FormatError:
            # A line that cannot be decoded is met again among the rows.
            source = self._source(chunk, decode=False)
        header = None if options.header is False else find_header(source)
        if header is None and layout.separator is not None:
            return 0
        if header is None and options.header is not False and not chunk.is_last:
            is_json = source.head.lstrip().startswith(b"{")
            is_log = layout.format is None and (options.templates or options.case_pattern)
            if len(source.lines) <= _TITLE_LINES and not is_json and not is_log:
                return None
        if not source.lines:
            return None
        layout.format = layout.format or detect(source)
        if layout.format == "json":
            raise source.fault("its documents span lines, and only JSON lines can be followed")
        if layout.format in ("jsonl", "log"):
            return 0
        top, layout.format = header or find_top(source), "csv"
        layout.separator, layout.names = top.separator, top.cells
        return _line_start(chunk.data, top.next_line - 1)

    def _read_rows(self, chunk: Chunk) -> int:
        """Reads up to each faulty line, skips that, and goes on. Returns the bytes used."""
        data, start, line, size = chunk.data, 0, chunk.first_line, len(chunk.data)
        while start < len(data):
            found = _LINE_END.search(data, start + size - 1)
            part = data[start : found.end() if found else None]
            try:
                self._read_batch(Chunk(chunk.name, line, part, False))
                size = max(2 * len(part), _CAUTIOUS_BYTES)
            except (_Incomplete, FormatError, LimitError) as stop:
                error = stop.error if isinstance(stop, _Incomplete) else stop
                if error.place is None or error.place.number is None:
                    raise error from None
                before = _line_start(part, max(error.place.number - line, 0))
                if 0 < before < len(part):
                    size = before
                    continue
                if isinstance(stop, _Incomplete) and self._may_close(part):
                    if start + len(part) < len(data):
                        size = 2 * len(part)
                        continue
                    if not chunk.is_last:
                        break
                part, size = part[: _line_start(part, 1)], _CAUTIOUS_BYTES
                self._report(Remarks(incomplete=Skipped(1, (error,))), 1)
            start, line = start + len(part), line + count_lines(part)
        return start

    def _may_close(self, text: bytes) -> bool:
        """Whether an open quote starts a long cell. If whole rows follow, it is a stray one."""
        separator, width = str(self._layout.separator).encode(), len(self._layout.names)
        later = text.splitlines()[1:100]
        rows = sum(line.count(separator) + 1 == width for line in later)
        return len(text) <= self._options.max_line_bytes and 2 * rows <= len(later)

    def _source(self, chunk: Chunk, decode: bool = True) -> Source:
        # A line that fits no pattern is rejected, so that it is counted here.
        options = self._options.but(skip_incomplete=False)
        source = Source(chunk.name, io.BytesIO(chunk.data), options, self._job, chunk.first_line)
        if decode:
            source.decode()
        return source

    def _read_batch(self, chunk: Chunk) -> None:
        """Nothing is pushed, reported or settled unless the whole chunk can be read."""
        undecodable = Skipped()
        if self._options.encoding is None:
            chunk, undecodable = without_undecodable(chunk)
        source, layout = self._source(chunk), replace(self._layout)
        rejected: list[FormatError | LimitError] = []
        source.reject = rejected.append
        table = self._table(source, layout)
        today = date.today()
        # The first time without a year is put within the past year.
        month = 12 * today.year + today.month - 6 if layout.month is None else layout.month
        options = for_columns(self._options, Header(table.names))
        options = options.but(skip_incomplete=True, month_before=month)
        try:
            events = table_events(table, options) if table.names else None
        except FormatError as error:
            if isinstance(table, CsvTable) and table.ends_in_quotes:
                raise _Incomplete(error) from None
            if isinstance(table, CsvTable) or error.place is None or error.place.number:
                raise
            # No line so far has the keys that are needed.
            lines = len(list(filter(bytes.strip, chunk.data.splitlines()))) + undecodable.rows
            return self._report(Remarks(incomplete=Skipped(lines, (error,))), lines)
        unread = Skipped(undecodable.rows + len(rejected), (*undecodable.examples, *rejected))
        remarks, batch = Remarks(incomplete=unread), None
        if events is not None and len(events.cases.codes):
            if events.has_extent:
                cause = (
                    "{}: spans arrive as they end, and not in the order of their starts: fit and "
                    "watch with {time=} naming their ends"
                )
                raise ValueError(phrase(cause, chunk.name))
            if events.hosts and layout.host is None:
                layout.host = str(events.hosts.names[0])
            events = with_hosts(with_years(events, options), layout.host)
            own, batch = self._sound_events(events, options, layout)
            remarks = _in_order(remarks, own)
        vars(self._layout).update(vars(layout))
        self._report(remarks, unread.rows + (0 if events is None else len(events.cases.codes)))
        if batch is not None:
            self._push(batch)

    def _sound_events(
        self, events: Events, options: ReadOptions, layout: Layout
    ) -> tuple[Remarks, Batch | None]:
        """The batch of those events whose cells can be read."""
        try:
            selected = self._select(events, options, layout)
            return selected.remarks, self._batch(selected, options, layout)
        except FormatError as error:
            dayfirst = layout.dayfirst if options.dayfirst is None else options.dayfirst
            events, skipped = without_faulty_cells(events, options.but(dayfirst=dayfirst))
            if not skipped.rows:
                raise
            # The reader's own error also says which option may help.
            examples = (error if own.place == error.place else own for own in skipped.examples)
            remarks = Remarks(incomplete=Skipped(skipped.rows, tuple(examples)))
        if not len(events.cases.codes):
            return remarks, None
        selected = self._select(events, options, layout)
        return _in_order(remarks, selected.remarks), self._batch(selected, options, layout)

    def _report(self, remarks: Remarks, rows: int) -> None:
        self._rows_seen += rows
        self._skip(remarks)

    def _table(self, source: Source, layout: Layout) -> Table:
        if layout.format == "csv":
            return CsvTable(source, Row(1, 1, str(layout.separator), layout.names))
        table, options = TABLE_READERS[str(layout.format)](source), self._options
        assert isinstance(table, TextTable | JsonTable)
        if not table.names:
            return table
        # Once a time has been found, no new key may take over a role.
        if layout.is_dated is None:
            layout.names = list(dict.fromkeys([*layout.names, *table.names]))[:_MAX_NAMES]
        # These keys may be absent from any line, and so from a whole chunk.
        optional = [options.mark, options.start, options.lifecycle_column]
        if options.lifecycle and not Header(layout.names).matching("lifecycle"):
            found = Header(table.names).matching("lifecycle")
            optional.append(table.names[found[0]] if found else "lifecycle")
        return table.with_names(list(dict.fromkeys([*layout.names, *filter(None, optional)])))

    def _select(self, events: Events, options: ReadOptions, layout: Layout) -> Selected:
        if options.dayfirst is None and options.time_format is None and events.times:
            if layout.dayfirst is None:
                layout.dayfirst = self._layout.dayfirst = likelier_day_order(events.times[0])
            options = options.but(dayfirst=layout.dayfirst)
            if layout.dayfirst is None and (doubt := day_order_doubt(events.times[0])):
                # That is no fault of a line, so it must not be skipped as one.
                raise ValueError(message_of(doubt))
        selected = select(events, options)
        times = selected.times
        if times is not None and not times.missing.all():
            if layout.is_dated not in (None, times.nanoseconds is not None):
                place = selected.events.place(int(times.missing.argmin()))
                raise fault(place, "its time is not of the earlier times' kind")
            layout.is_dated = times.nanoseconds is not None
            if layout.is_dated:
                last = times.instants(
                    np.array([len(times.missing) - 1 - times.missing[::-1].argmin()])
                )
                layout.month = 12 * 1970 + int(last.astype("datetime64[M]").astype(int)[0])
        return selected

    def _batch(self, selected: Selected, options: ReadOptions, layout: Layout) -> Batch | None:
        times, starts = selected.times, selected.starts
        events, symbols, _ = symbols_of(selected.events, options)
        rows = np.arange(len(symbols.codes)) if selected.kept is None else selected.kept
        if not len(rows):
            return None
        dates = selected.survey.dates if options.calendar_dates else None
        if times is not None and (shift := dates and dates.day_shift(needs_evidence=False)):
            times, starts = as_dates(times, shift), starts and as_dates(starts, shift)
        if times is not None and options.ties == "sorted":
            rows = _with_sorted_ties(rows, times, symbols)
        marks: NDArray[np.float64] | pl.Series | None = None
        if times is not None and options.lifecycle == "pair":
            rows, marks = _pair(events, symbols, times, rows, layout.starts)
        elif times is not None and starts is not None:
            marks = times.since(starts, rows)
        elif events.mark is not None and options.mark_kind == "category":
            marks = events.mark.values.gather(rows)
        elif events.mark is not None:
            marks = carried.marks(events.mark, rows, options)[0]
        cases = events.cases
        if len(rows) < len(cases.codes) or options.ties == "sorted":
            cases, symbols, times = cases.take(rows), symbols.take(rows), times and times.take(rows)
        return Batch(
            cases.as_text(), symbols.as_text(), None if times is None else times.seconds(), marks
        )


def _in_order(first: Remarks, second: Remarks) -> Remarks:
    """Both together, with all the examples of faulty lines, by their numbers."""
    both, examples = first + second, first.incomplete.examples + second.incomplete.examples
    by_line = sorted(examples, key=lambda error: (error.place and error.place.number) or 0)
    return replace(both, incomplete=Skipped(both.incomplete.rows, tuple(by_line)))


def _line_start(data: bytes, lines: int) -> int:
    """Where the text starts that follows so many lines."""
    ends = (found.end() for found in _LINE_END.finditer(data))
    return next(islice(ends, lines - 1, None), len(data)) if lines else 0


def _with_sorted_ties(rows: NDArray[np.intp], times: Times, symbols: Coded) -> NDArray[np.intp]:
    """`rows`, with neighbours of one time in the order of their symbols."""
    runs = np.cumsum(np.diff(times.values[rows], prepend=0) != 0)
    return rows[np.lexsort([symbols.take(rows).series().rank("dense").to_numpy(), runs])]


def _pair(
    events: Events, symbols: Coded, times: Times, rows: Rows, waiting: dict[str, list[float]]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The completions among `rows`, and the time since each one's earliest `waiting` start."""
    is_start, seconds = lifecycle.rows_of(events, "start")[rows], times.take(rows).seconds()
    activities = events.cases.take(rows).series() + "\0" + symbols.take(rows).series()
    durations = []
    for activity, starts, time in zip(activities, is_start.tolist(), seconds.tolist(), strict=True):
        queue = waiting.setdefault(activity, [])
        if starts:
            queue.append(time)
        else:
            durations.append(round(time - queue.pop(0), 6) if queue else np.nan)
        if not queue:
            del waiting[activity]
    for abandoned in list(islice(waiting, max(len(waiting) - _MAX_STARTS, 0))):
        del waiting[abandoned]
    return rows[~is_start].astype(np.intp), np.array(durations, float)
