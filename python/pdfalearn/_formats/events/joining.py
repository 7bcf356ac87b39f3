"""The events of several files as one table, so that a case may span them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._util import polars as pl
from ..._util.messages import phrase
from ..columns.coded import MISSING, Coded, stacked
from ..columns.column import Column, Stamps, stacked_places
from .events import Events


def stacked_column(columns: Sequence[Column | None]) -> Column | None:
    known = [column for column in columns if column is not None]
    if not known:
        return None
    place = stacked_places(
        [column.place for column in known], [len(column.cells) for column in known]
    )
    grouping = any(column.point_may_group for column in known)
    first = next((c for c in known if isinstance(c.cells, Stamps) or c.cells.count()), known[0])
    return replace(first, cells=_cells(known), place=place, point_may_group=grouping)


def _cells(columns: Sequence[Column]) -> pl.Series | Stamps:
    stamps = [column.cells for column in columns if isinstance(column.cells, Stamps)]
    if len(stamps) == len(columns):
        return Stamps(
            stacked([s.days for s in stamps]), np.concatenate([s.numbers for s in stamps])
        )
    filled = [column for column in columns if column.values.count()] or columns[:1]
    first = filled[0].values
    for column in filled:
        if _kind(column.values) != _kind(first):
            cause = f"is a {column.values.dtype}, but an earlier file or column has a {first.dtype}"
            raise column.fault(int(column.values.is_not_null().arg_max() or 0), cause)
    series = [c.values if c.values.count() else first.clear(len(c.values)) for c in columns]
    if zone := getattr(first.dtype, "time_zone", None):
        series = [values.dt.convert_time_zone(zone) for values in series]
    return pl.concat([own.to_frame() for own in series], how="vertical_relaxed").to_series()


def _kind(values: pl.Series) -> object:
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime, dtype.time_zone is None
    return "number" if dtype.is_numeric() else dtype.base_type()


def _shape(events: Events) -> tuple[object, ...]:
    named = len(events.symbols), len(events.times), list(events.case_attributes)
    return *named, events.whole_cases, events.has_ids


def joined(parts: Sequence[Events], source: str) -> Events:
    first = parts[0]
    if len(parts) == 1:
        return replace(first, reading=replace(first.reading, source=source))
    for part in parts:
        if _shape(part) != _shape(first):
            raise part.fault(
                phrase(
                    "its columns do not have the roles of those in {}: name them, as with {case=} "
                    "and {time=}",
                    first.reading.source,
                )
            )
    sizes = [len(part.cases.codes) for part in parts]
    cases = stacked([part.cases for part in parts], merge=not first.whole_cases)
    lifecycles = [
        part.lifecycle or Coded((), np.full(size, MISSING, np.uint32))
        for part, size in zip(parts, sizes, strict=True)
    ]

    def by_name(role: str) -> dict[str, Column]:
        columns = (
            (n, stacked_column([getattr(p, role)[n] for p in parts])) for n in getattr(first, role)
        )
        return {name: column for name, column in columns if column}

    counts = None
    if first.counts is not None:
        counts = np.concatenate([part.counts for part in parts if part.counts is not None])
        if len(counts) != len(cases.names):
            raise first.fault(phrase("with {count=}, a case must not span files"))
    skipped = {what: 0 for part in parts for what in part.reading.skipped}
    skipped = {what: sum(part.reading.skipped.get(what, 0) for part in parts) for what in skipped}
    notes = tuple(dict.fromkeys(note for part in parts for note in part.reading.notes))
    files = [part.files for part in parts if part.files]
    hosts = [part.hosts for part in parts if part.hosts]
    by_names = [{column.name: column for column in part.other_times} for part in parts]
    others = (
        [own[n] for own in by_names] for n in by_names[0] if all(n in own for own in by_names)
    )
    symbols = zip(*(part.symbols.values() for part in parts), strict=True)
    return replace(
        first,
        place=stacked_places([part.place for part in parts], sizes),
        reading=replace(first.reading, source=source, skipped=skipped, notes=notes),
        cases=cases,
        symbols={name: stacked(own) for name, own in zip(first.symbols, symbols, strict=True)},
        times=tuple(filter(None, map(stacked_column, zip(*(p.times for p in parts), strict=True)))),
        start=stacked_column([part.start for part in parts]),
        lifecycle=stacked(lifecycles) if any(part.lifecycle for part in parts) else None,
        mark=stacked_column([part.mark for part in parts]),
        attributes=by_name("attributes"),
        case_attributes=by_name("case_attributes"),
        event_attributes=by_name("event_attributes"),
        counts=counts,
        files=stacked(files, merge=False) if len(files) == len(parts) else None,
        hosts=stacked(hosts) if len(hosts) == len(parts) else None,
        other_times=tuple(filter(None, map(stacked_column, others))),
    )
