"""A Dask data frame as lazy parts of an event table, each with whole cases.

Whatever a table's reader infers from values is inferred here for all partitions together, so that
the result does not depend on how the table is cut.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import delayed

from .._formats.columns.coded import is_whole
from .._formats.columns.column import DayOrder
from .._formats.events.clocks import with_years
from .._formats.events.events import Events
from .._formats.events.from_table import table_events, with_list_column
from .._formats.events.roles import find_roles
from .._formats.options import TableOptions
from .._formats.tables.frames import NUMBER_KINDS, frame_table
from .._formats.tables.names import Header
from .._formats.tables.table import PREVIEW_ROWS
from .._formats.times.day_order import Clues
from .._formats.traces.selection import Remarks, Selected, select
from .._util import polars as pl
from . import dates, patterns
from .positions import numbered
from .shards import Layout, Shard, ShardTable, as_shards, by_case

# What the values of a column are. The last of these that any partition has holds for all.
_WHOLE, _REAL, _TEXT = range(3)


def selected_parts(frame: Any, options: TableOptions) -> tuple[list[Any], TableOptions]:
    """A delayed `Selected` for each shard, and options that name every column."""
    if options.templates is True:
        raise ValueError(
            "templates=True mines on one machine: read a part of the log, and give that sample here"
        )
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    objects = _numeric_objects(frame)
    frame = frame.rename(columns={label: str(label) for label in frame.columns})
    table = frame_table(frame._meta)
    if options.records is not None:
        raise ValueError("records= does not apply on Dask: give each event a row of its own")
    # Without a usual name for the time, the first values show which columns hold times.
    is_row_per_event = not options.sequence and not options.milestones
    if options.time is None and is_row_per_event and not Header(table.names).matching("time"):
        table = frame_table(_first_rows(frame))
    options = with_list_column(table, options)
    roles, names = find_roles(table, options), table.names
    if not roles.case:
        raise ValueError(
            "the traces of a Dask data frame need a column that names them: give case="
        )
    needs_times = options.needs_times()
    found = {role: tuple(names[i] for i in getattr(roles, role)) for role in ("case", "symbol")}
    unasked = (*roles.guessed, "extent", "other_times")
    options = options.but(inferred={r: tuple(names[i] for i in getattr(roles, r)) for r in unasked})
    options = options.but(**found, time=tuple(names[index] for index in roles.time) or False)
    if roles.mark and names[roles.mark[0]] in objects and options.mark_kind is None:
        options = options.but(mark_kind="real")
    narrow = frame[[names[index] for index in sorted(roles.coded() | roles.plain())]]
    events = narrow.map_partitions(numbered, meta=numbered(narrow._meta))
    named = {*roles.case, *roles.symbol, *roles.mark}
    inferred = [names[i] for i in named if narrow.dtypes[names[i]].kind in "fO"]
    inferred = [name for name in inferred if not isinstance(narrow.dtypes[name], pd.StringDtype)]
    coded, plain = (frozenset(names[i] for i in own) for own in (roles.coded(), roles.plain()))
    if options.case_pattern is not None:
        events, options = patterns.with_cases(events, options)
    is_whole_already = roles.sequence and options.case_pattern is None
    layout = Layout(options.case, coded | {*options.case}, plain)
    shards, remarks = (as_shards if is_whole_already else by_case)(events, layout), None
    if options.case_pattern is not None:
        shards, remarks = patterns.matched(shards)
    kinds = delayed(_widest)([delayed(_kinds)(s, inferred) for s in shards]) if inferred else {}
    settings = delayed(options, traverse=False)
    dated = (
        narrow.dtypes[names[index]]
        for index in (*roles.time, *roles.date, *roles.start, *roles.milestones)
    )
    orders = {}
    if options.dayfirst is None and any(dtype.kind not in "Mmiuf" for dtype in dated):
        orders = delayed(dates.day_orders)([delayed(_clues)(p, kinds, settings) for p in shards])
    # What is said of the whole table is said once, with its first part.
    return [
        delayed(_selected)(p, kinds, settings, orders, needs_times, None if number else remarks)
        for number, p in enumerate(shards)
    ], options


def _first_rows(frame: Any) -> Any:
    """Those that a reader on one machine looks at. `head` would stop at the first partition."""
    heads = frame.map_partitions(lambda partition: partition.head(PREVIEW_ROWS))
    found = []
    for number in range(heads.npartitions):
        found.append(heads.partitions[number].compute())
        if sum(map(len, found)) >= PREVIEW_ROWS:
            break
    return pd.concat(found)


def _numeric_objects(frame: Any) -> set[str]:
    """The columns of Python numbers, such as decimals, that `from_pandas` has turned into text."""
    steps = (step for step in frame.expr.walk() if type(step).__name__ == "FromPandas")
    sources = (step.operand("frame").iloc[:] for step in steps)
    return {
        str(label)
        for source in sources
        for label, dtype in getattr(source.dtypes, "items", dict)()
        if dtype == np.dtype(object) and pd.api.types.infer_dtype(source[label]) in NUMBER_KINDS
    }


def _kinds(shard: Shard, names: list[str]) -> dict[str, int]:
    def kind(values: pl.Series) -> int:
        if not values.count() or values.dtype.is_integer():
            return _WHOLE
        if values.dtype.is_float():
            return _WHOLE if is_whole(values.fill_nan(None)) else _REAL
        return _TEXT if values.dtype == pl.String else _WHOLE

    texts = {name: _TEXT if own.names else _WHOLE for name, own in shard.coded.items()}
    return {name: texts[name] if name in texts else kind(shard.values(name)) for name in names}


def _widest(kinds: list[dict[str, int]]) -> dict[str, int]:
    return {name: max(own[name] for own in kinds) for name in kinds[0]}


def _events(shard: Shard, kinds: dict[str, int], options: TableOptions) -> Events:
    plain = shard.plain.to_dict()
    for name in kinds.keys() & plain.keys():
        is_real_mark = name == options.mark and options.mark_kind != "category"
        if kinds[name] == _TEXT and not plain[name].dtype.is_nested():
            plain[name] = plain[name].cast(pl.String)
        elif kinds[name] == _REAL and not is_real_mark:
            plain[name] = plain[name].cast(pl.Float64).fill_nan(None).cast(pl.String)
    table = ShardTable(replace(shard, plain=pl.DataFrame(plain)))
    return with_years(table_events(table, options), options)


def _clues(shard: Shard, kinds: dict[str, int], options: TableOptions) -> dict[str, Clues]:
    return dates.clues(_events(shard, kinds, options), options)


def _selected(
    shard: Shard,
    kinds: dict[str, int],
    options: TableOptions,
    orders: dict[str, DayOrder],
    needs_times: bool,
    remarks: Remarks | None,
) -> Selected:
    events = dates.with_day_orders(_events(shard, kinds, options), orders, needs_times)
    selected = select(events, options)
    return replace(selected, remarks=(remarks or Remarks()) + selected.remarks)
