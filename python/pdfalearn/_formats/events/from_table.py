"""From a table to events: its columns get their roles, and are fetched."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import fault, option, phrase, quote
from ..columns.coded import MISSING, Coded, Locator, one_stream
from ..columns.column import Column
from ..columns.numbers import parse_counts
from ..options import TableOptions
from ..tables.json_table import JsonTable
from ..tables.names import GUARDED, Header, Roles
from ..tables.table import Fetched, Table, TextTable
from . import sequences
from .clocks import in_stated_unit, time_columns
from .events import Events
from .reshaping import with_endings, with_milestones
from .roles import find_roles, lifecycle_notes

# An apostrophe that `write` put before what a spreadsheet would run, or before another such.
_GUARD = r"^'('*\s*[=+\-@＝＋－＠])"
# R writes 100000 as 1e+05, which is exact. Spreadsheets round from twelve digits on.
_ROUNDED = re.compile(r"\0-?\d(?:(?:[.,]\d+)?[eE]\+(?:1[1-9]|[2-9]\d)|\d{16,}\.0)\0")
_IDS_SEEN = 5_000


def table_events(table: Table, options: TableOptions) -> Events:
    """The events of a table that has a row for each, or a row for each trace."""
    options = with_list_column(table, options)
    if len(options.sequence) == 1 and options.sequence[0] in table.names:
        index = table.names.index(options.sequence[0])
        if table.holds_items(index):
            return _nested_events(table, index, options)
    roles = find_roles(table, options)
    notes = lifecycle_notes(table, roles)
    found = _fetch(table, roles)
    if roles.sequence:
        return _row_events(table, roles, found, options)
    symbols = {table.names[index]: found.coded[index] for index in roles.symbol}
    cases = _cases(table, roles, found)
    if roles.milestones:
        unnamed = _numbered(len(found.plain[roles.milestones[0]].cells))
    else:
        unnamed = one_stream(0 if cases else len(found.coded[roles.symbol[0]].codes))
    start = next((found.plain[index] for index in roles.start), None)
    events = Events(
        found.place,
        _reading(table, roles),
        cases or unnamed,
        symbols,
        start=start and (start if options.time_unit else in_stated_unit(start)),
        lifecycle=next((found.coded[index] for index in roles.lifecycle), None),
        mark=next((found.plain[index] for index in roles.mark), None),
        attributes=_case_columns(roles, found, options),
        whole_cases=bool(roles.milestones) and cases is None,
        has_ids=cases is not None,
        event_attributes=_kept(options.event_attributes, roles.event_attributes, found),
        files=found.files,
        hosts=next((found.coded[index] for index in roles.hosts), None),
        other_times=tuple(found.plain[index] for index in roles.other_times),
        guessed=roles.guessed,
        # The items of one list share a time from around it, and are in order whatever that does.
        may_be_reversed=not any(index in table.outer for index in roles.time),
    ).noting(*notes)
    times, dates = ([found.plain[index] for index in role] for role in (roles.time, roles.date))
    events = time_columns(events, times, dates, options)
    for index in roles.extent:
        events = replace(events, times=(*events.times, found.plain[index]), has_extent=True)
    if roles.count:
        events = replace(events, counts=_case_counts(events, _counts(roles, found, options)))
    for index in roles.span_id:
        events = _each_span_once(events, found.coded[index])
    for index in roles.empty:
        events = events.take(np.flatnonzero(found.plain[index].values.is_null().to_numpy()))
    if roles.milestones:
        return with_milestones(events, [found.plain[index] for index in roles.milestones])
    return events


def _each_span_once(events: Events, ids: Coded) -> Events:
    """An exporter that tries again sends a span twice. Its times and its symbols are the same."""
    if len(ids.names) == len(ids.codes) or events.files is not None:
        return events
    coded = (ids, events.cases, *events.symbols.values())
    plain = (*events.times, events.mark, *events.event_attributes.values())
    facts = [*(pl.Series(own.codes) for own in coded), *(own.values for own in plain if own)]
    frame = pl.DataFrame({str(index): own for index, own in enumerate(facts)})
    is_first = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    rows = np.flatnonzero(is_first | (ids.codes == MISSING))
    return events.take(rows).noting(**{"spans that were sent again": len(is_first) - len(rows)})


def _numbered(size: int) -> Coded:
    return Coded(range(size), np.arange(size, dtype=np.uint32))


def _reading(table: Table, roles: Roles) -> Reading:
    return replace(table.reading, columns=roles.chosen, available=tuple(table.names))


def with_list_column(table: Table, options: TableOptions) -> TableOptions:
    """Lists are traces if they are in the column of symbols, or if there is no such column."""
    if options.sequence or options.symbol or options.milestones:
        return options
    usual = Header(table.names, outer=table.outer).matching("symbol") or range(len(table.names))
    lists = [table.names[index] for index in usual if table.holds_lists(index)]
    if len(lists) != 1:
        return options
    if isinstance(table, JsonTable):
        # Any JSON may have one list. Its objects are events only if they have a usual symbol.
        inner = table.inner(table.names.index(lists[0]))
        if inner.rows.objects and not Header(inner.names, outer=inner.outer).matching("symbol"):
            return options
    return options.but(sequence=tuple(lists))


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
    for index in roles.case:
        _refuse_rounded(table.names[index], found.coded[index], found.plain.get(index), found.place)
    return Coded.joined(columns, found.place, "case").as_text()


def _refuse_rounded(name: str, ids: Coded, column: Column | None, place: Locator) -> None:
    """Ids that have lost digits may have become equal. One that many rows share is surely seen."""
    advice = phrase(
        "so several cases may have become one: keep the ids as text, or name others with {case=}"
    )
    if column is not None and column.cells.dtype.is_float():
        exact = 2 ** (24 if column.cells.dtype == pl.Float32 else 53)
        is_rounded = column.values.fill_nan(None).abs() >= exact
        column.refuse(is_rounded, "is a float too large to have all its digits, " + advice)
    size = len(ids.codes)
    rows = np.arange(0, size, size // _IDS_SEEN + 1)
    seen = ids.used(rows)
    if found := _ROUNDED.search(text := "\0".join(["", *map(str, seen.names), ""])):
        code = text.count("\0", 0, found.start())
        cause = "the case {} in {} is a rounded number, as spreadsheets make of long ids, {}"
        where = place(int(rows[np.argmax(seen.codes == code)]))
        raise fault(where, phrase(cause, quote(seen.names[code]), quote(name), advice))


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
        if isinstance(table, JsonTable) and len(named.names) < size - lacking.sum():
            joins = option("records", table.names[roles.sequence[0]])
            cause = phrase("the row has no id, and others share one: {} joins their lists", joins)
        raise fault(found.place(int(lacking.argmax())), cause)
    ids = range(size) if named is None else named.texts()[named.codes.astype(np.intp)]
    return Events(
        found.place,
        _reading(table, roles),
        _numbered(size)._replace(names=ids),
        {},
        case_attributes=_case_columns(roles, found, options),
        counts=_counts(roles, found, options) if roles.count else None,
        whole_cases=True,
        has_ids=named is not None,
        files=found.files,
    )


def _row_events(table: Table, roles: Roles, found: Fetched, options: TableOptions) -> Events:
    cells = [found.coded.get(index) or found.plain[index] for index in roles.sequence]
    size = len(cells[0].codes if isinstance(cells[0], Coded) else cells[0].values)
    rows, symbols, note = sequences.symbols(cells, found.place, options)
    if isinstance(table, TextTable) or table.reading.format == "csv":
        symbols = symbols.without_lookalikes()
    if table.reading.format in ("csv", "xlsx") and _ends_in_total(
        roles, found, rows, symbols, options
    ):
        raise fault(
            found.place(size - 1), "this row is the total of the others, and no trace: remove it"
        )
    traces = _traces(table, roles, found, options, size)
    traces = time_columns(traces, [found.plain[index] for index in roles.time], [], options)
    events = replace(traces.take(rows), symbols={table.names[roles.sequence[0]]: symbols})
    return _ended(events.noting(note), table, roles, found, options)


def _ends_in_total(
    roles: Roles, found: Fetched, rows: NDArray[np.intp], symbols: Coded, options: TableOptions
) -> bool:
    """Whether the last row has the counts of all the others, and at most one symbol of its own."""
    counts = [parse_counts(found.plain[i], options.decimal) for i in (*roles.count, *roles.endings)]
    if not counts or len(counts[0]) < 4 or any(2 * own[-1] != own.sum() for own in counts):
        return False
    is_last = rows == len(counts[0]) - 1
    return is_last.sum() <= 1 and not np.isin(symbols.codes[is_last], symbols.codes[~is_last]).any()


def _nested_events(table: Table, index: int, options: TableOptions) -> Events:
    """Each row has a list. The items are an event table, whose cases are the rows."""
    kept = ("case", "sequence", "count", "endings", "attributes", "unfinished", "decimal")
    outer = TableOptions({name: getattr(options, name) for name in kept})
    items = table.items(index)
    # Beside a list of records, a count is far more often that of the records.
    roles = find_roles(
        table, outer.but(count=outer.count or False) if items.symbol is None else outer
    )
    found = table.fetch(set(roles.case), roles.plain())
    traces = _traces(table, roles, found, outer, items.rows)
    # A list is in order, so its times are read only if they are asked for.
    time = options.time or (None if options.timed_option() else False)
    unused = {name: options.declared[name].default for name in (*kept[:-1], "split")}
    symbol = options.symbol or (() if items.symbol is None else (items.symbol,))
    inner = options.but(**unused | {"case": False, "time": time, "symbol": symbol})
    if not len(items.owners):
        events = replace(traces.take(items.owners), symbols={"": one_stream(0)})
    else:
        # A list within an item is no trace.
        inner_roles = find_roles(items.table, inner)
        names = tuple(items.table.names[own] for own in inner_roles.symbol)
        events = table_events(
            items.table, inner.but(symbol=names, inferred={} if symbol else {"symbol": names})
        )
    reading = replace(events.reading, columns={**traces.reading.columns, **events.reading.columns})
    own = {name: getattr(traces, name) for name in ("case_attributes", "counts", "has_ids")}
    reading = replace(reading, available=(*dict.fromkeys([*table.names, *reading.available]),))
    cases = traces.cases.take(items.owners)
    events = replace(events, reading=reading, cases=cases, whole_cases=True, **own)
    return _ended(events, table, roles, found, options)


def _ended(
    traces: Events, table: Table, roles: Roles, found: Fetched, options: TableOptions
) -> Events:
    counts = {table.names[i]: parse_counts(found.plain[i], options.decimal) for i in roles.endings}
    return with_endings(traces, counts, found.place) if counts else traces
