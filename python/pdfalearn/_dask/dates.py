"""One order of day and month for each column of dates, whatever a partition shows by itself."""

from dataclasses import replace

from .._formats.columns.column import Column, DayOrder
from .._formats.events.events import Events
from .._formats.options import TableOptions
from .._formats.times.dates import read_both_ways
from .._formats.times.day_order import Clues
from .._formats.times.times import starts_with_text
from .._util import polars as pl
from .positions import table_order


def clues(events: Events, options: TableOptions) -> dict[str, Clues]:
    """For each column of dates in text. `time_format` is not for those that break ties."""
    unformatted = (*events.times[:1], events.start) if options.time_format is None else ()
    return {
        column.name: _clues(column)
        for column in (*unformatted, *events.times[1:])
        if column and column.values.dtype == pl.String and starts_with_text(column)
    }


def _clues(column: Column) -> Clues:
    *_, found = read_both_ways(column)
    return found.renumbered(lambda row: table_order(column.place(row)))


def day_orders(parts: list[dict[str, Clues]]) -> dict[str, DayOrder]:
    names = {name for part in parts for name in part}
    return {n: Clues.of_all([part[n] for part in parts if n in part]).day_order() for n in names}


def with_day_orders(events: Events, orders: dict[str, DayOrder], needs_times: bool) -> Events:
    def told(column: Column) -> Column:
        return replace(column, day_order=orders.get(column.name))

    times = tuple(map(told, events.times))
    if times and not needs_times and times[0].day_order and times[0].day_order.error:
        times = ()
    return replace(events, times=times, start=events.start and told(events.start))
