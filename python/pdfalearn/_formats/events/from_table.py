"""From a table to events: its columns get their roles, and are fetched."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import fault, listing, phrase, quote, warn
from ..columns.coded import MISSING, Coded, one_stream
from ..columns.column import Column
from ..columns.numbers import parse_counts
from ..options import TableOptions
from ..tables.names import GUARDED, Header, Roles
from ..tables.table import Fetched, Table, TextTable
from . import sequences
from .advice import has_dates, table_advice
from .clocks import time_columns
from .events import Events

# An apostrophe that `write` put before what a spreadsheet would run, or before another such.
_GUARD = r"^'('*\s*[=+\-@＝＋－＠])"


def find_roles(table: Table, options: TableOptions) -> Roles:
    header = Header(
        table.names,
        str(table.reading.source),
        table.reading.format == "log",
        lambda index: has_dates(table.preview(index)),
        lambda: table_advice(table),
    )
    return header.roles(options)


def table_events(table: Table, options: TableOptions) -> Events:
    """The events of a table that has a row for each, or a row for each trace."""
    options = with_list_column(table, options)
    if len(options.sequence) == 1 and options.sequence[0] in table.names:
        index = table.names.index(options.sequence[0])
        dtype = table.preview(index).dtype
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
            return _nested_events(table, index, options)
    roles = find_roles(table, options)
    if not roles.time and not roles.sequence:
        warn_of_unused_times(table, options)
    found = _fetch(table, roles)
    reading = _reading(table, roles)
    if roles.sequence:
        return _row_events(table, roles, found, options)
    symbols = {table.names[index]: found.coded[index] for index in roles.symbol}
    cases = _cases(table, roles, found)
    events = Events(
        found.place,
        reading,
        cases or one_stream(len(found.coded[roles.symbol[0]].codes)),
        symbols,
        start=next((found.plain[index] for index in roles.start), None),
        lifecycle=next((found.coded[index] for index in roles.lifecycle), None),
        mark=next((found.plain[index] for index in roles.mark), None),
        attributes=_case_columns(roles, found, options),
        has_ids=cases is not None,
        event_attributes=_kept(options.event_attributes, roles.event_attributes, found),
    )
    times, dates = ([found.plain[index] for index in role] for role in (roles.time, roles.date))
    events = time_columns(events, times, dates, options)
    if roles.count:
        events = replace(events, counts=_case_counts(events, _counts(roles, found, options)))
    for index in roles.empty:
        events = events.take(np.flatnonzero(found.plain[index].values.is_null().to_numpy()))
    return events


def _reading(table: Table, roles: Roles) -> Reading:
    return replace(table.reading, columns=roles.chosen, available=tuple(table.names))


def with_list_column(table: Table, options: TableOptions) -> TableOptions:
    """Lists are traces if they are in the column of symbols, or if there is no such column."""
    if options.sequence or options.symbol:
        return options
    usual = Header(table.names).matching("symbol") or range(len(table.names))
    lists = [table.names[index] for index in usual if table.holds_lists(index)]
    return options.but(sequence=tuple(lists)) if len(lists) == 1 else options


def _fetch(table: Table, roles: Roles) -> Fetched:
    found = table.fetch(roles.coded(), roles.plain())
    for index, column in found.plain.items():
        dtype = column.cells.dtype
        is_trace = index in roles.sequence and isinstance(dtype, pl.List)
        held = dtype.inner if is_trace and isinstance(dtype, pl.List) else dtype
        if held.is_nested() or held == pl.Object or (is_trace and index in roles.plain()):
            advice = phrase(": {sequence=} reads a trace from each list") if held == pl.List else ""
            raise table.refusal(f"{quote(column.name)} holds {dtype}, not one value" + advice)
    if GUARDED in table.names:
        for index, coded in found.coded.items():
            found.coded[index] = coded.renamed([re.sub(_GUARD, r"\1", str(n)) for n in coded.names])
        for index, column in found.plain.items():
            if column.values.dtype == pl.String:
                found.plain[index] = replace(column, cells=column.values.str.replace(_GUARD, "$1"))
    return found


def _cases(table: Table, roles: Roles, found: Fetched) -> Coded | None:
    columns = {table.names[index]: found.coded[index] for index in roles.case}
    if not columns:
        return None
    return Coded.joined(columns, found.place, "case").as_text()


def _kept(names: tuple[str, ...], indices: list[int], found: Fetched) -> dict[str, Column]:
    return {name: found.plain[index] for name, index in zip(names, indices, strict=True)}


def _case_columns(roles: Roles, found: Fetched, options: TableOptions) -> dict[str, Column]:
    return _kept(options.case_columns(), roles.attributes + roles.unfinished, found)


def _counts(roles: Roles, found: Fetched, options: TableOptions) -> NDArray[np.int64]:
    first, *others = (parse_counts(found.plain[index], options.decimal) for index in roles.count)
    return sum(others, start=first)


def _case_counts(events: Events, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each case's count, which all its rows must have."""
    rows = np.flatnonzero(events.cases.codes != MISSING)
    owners, result = events.cases.codes[rows], np.ones(len(events.cases.names), np.int64)
    result[owners[::-1]] = counts[rows[::-1]]
    if len(odd := rows[result[owners] != counts[rows]]):
        raise fault(events.place(odd[0]), "the count differs from that of the case above")
    return result


def _traces(table: Table, roles: Roles, found: Fetched, options: TableOptions, size: int) -> Events:
    """A case for each of `size` rows, with no event yet."""
    named = _cases(table, roles, found)
    if named is not None and (lacking := named.codes == MISSING).any():
        cause = phrase("the trace has no id: {case=False} reads the traces without ids")
        raise fault(found.place(int(lacking.argmax())), cause)
    ids = range(size) if named is None else named.texts()[named.codes.astype(np.intp)]
    return Events(
        found.place,
        _reading(table, roles),
        Coded(ids, np.arange(size, dtype=np.uint32)),
        {},
        case_attributes=_case_columns(roles, found, options),
        counts=_counts(roles, found, options) if roles.count else None,
        whole_cases=True,
        has_ids=named is not None,
    )


def _row_events(table: Table, roles: Roles, found: Fetched, options: TableOptions) -> Events:
    cells = [found.coded.get(index) or found.plain[index] for index in roles.sequence]
    size = len(cells[0].codes if isinstance(cells[0], Coded) else cells[0].values)
    rows, symbols, note = sequences.symbols(cells, found.place, options.split)
    if isinstance(table, TextTable) or table.reading.format == "csv":
        symbols = symbols.without_lookalikes()
    traces = _traces(table, roles, found, options, size)
    traces = time_columns(traces, [found.plain[index] for index in roles.time], [], options)
    return replace(traces.take(rows), symbols={table.names[roles.sequence[0]]: symbols}).noting(
        note
    )


def _nested_events(table: Table, index: int, options: TableOptions) -> Events:
    """Each row has a list of records. Those are an event table, whose cases are the rows."""
    kept = ("case", "sequence", "count", "attributes", "unfinished", "decimal")
    outer = TableOptions({name: getattr(options, name) for name in kept})
    roles = find_roles(table, outer)
    found = table.fetch(set(roles.case), {index, *roles.plain()})
    lists = found.plain[index].values
    traces = _traces(table, roles, found, outer, len(lists))
    traces = traces.take(sequences.owners(lists))
    fields = sequences.items(lists).struct.unnest()
    records = TextTable(table.reading, fields.columns, fields.to_series, traces.place)
    # A list is in order, so its times are read only if they are asked for.
    time = options.time or (None if options.timed_option() else False)
    inner = options.but(
        case=False, sequence=(), count=(), attributes=(), unfinished=None, time=time
    )
    events = table_events(records, inner)
    reading = replace(events.reading, columns={**traces.reading.columns, **events.reading.columns})
    own = ("cases", "case_attributes", "counts", "whole_cases", "has_ids")
    return replace(events, reading=reading, **{name: getattr(traces, name) for name in own})


def warn_of_unused_times(table: Table, options: TableOptions) -> None:
    """Where no time was found but the first row has dates, file order may well be a mistake."""
    if options.time is None and options.order == "time" and table.reading.format != "log":
        own = (
            (i, name)
            for i, name in enumerate(table.names)
            if not name.startswith(("case:", "pdfalearn:"))
        )
        if names := [name for index, name in own if has_dates(table.preview(index))]:
            warn(
                phrase(
                    "{}: no column has a usual name for the time, so the events stay in file "
                    'order: {time=} sorts them by a column such as {}, and {order="file"} says '
                    "that they are in order",
                    table.reading.source,
                    listing(names),
                )
            )
