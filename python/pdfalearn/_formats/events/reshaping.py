"""Events that no row states: those of milestones, of endings, and the cases of whole files."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import spread
from ..._util import polars as pl
from ..._util.messages import listing, phrase
from ..columns.coded import Coded, Locator, stacked
from ..columns.column import Column, at_rows, stacked_places
from ..columns.numbers import blank_absent
from ..times.dates import ZERO_DATE
from .events import Events
from .joining import stacked_column

_UNREACHED = rf"^\s*(?:\?|NaT)\s*$|{ZERO_DATE}"


def with_milestones(rows: Events, columns: list[Column]) -> Events:
    """An event for each cell of `columns` that has a time. `rows` has a row for each of theirs.

    Where several rows of a case repeat a cell, it is one event.
    """
    size, filled = len(rows.cases.codes), []
    for column in columns:
        values = column.values
        if values.dtype == pl.String:
            values = blank_absent(values)
            values = values.set(values.str.contains(_UNREACHED).fill_null(False), None)
        elif values.dtype == pl.Date:
            values = values.cast(pl.Datetime("us"))
        filled.append(
            replace(column, cells=values.fill_nan(None) if values.dtype.is_float() else values)
        )
    times = stacked_column(filled)
    assert times is not None
    # Row by row, so that steps at one time stay in the order of their columns.
    cells = np.arange(size * len(columns)).reshape(len(columns), size).T.ravel()
    cells = cells[times.values.is_not_null().to_numpy()[cells]]
    steps, owners = np.divmod(cells, max(size, 1))
    facts = {"case": rows.cases.codes[owners], "step": steps, "time": times.values.gather(cells)}
    is_new = pl.DataFrame(facts).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    cells, steps, owners = (own[is_new.to_numpy()] for own in (cells, steps, owners))
    names = [column.name for column in columns]
    return replace(
        rows.take(owners),
        symbols={"milestones": Coded(names, steps.astype(np.uint32)).renamed(names)},
        times=(replace(times.take(cells), name=names[0] if len(names) == 1 else "milestones"),),
        may_be_reversed=False,
    ).noting(f"the steps are {listing(names)}")


def with_endings(traces: Events, counts: dict[str, NDArray[np.int64]], place: Locator) -> Events:
    """A copy of each trace for each of the `counts`, which ends in a symbol of that one's name.

    The events of `traces` must stand trace by trace. `place` is that of each trace.
    """
    if traces.times or traces.mark or traces.event_attributes or len(traces.symbols) > 1:
        cause = "{endings=} adds a symbol that has no time, no mark and no other column"
        raise traces.fault(phrase(cause))
    ((name, symbols),), size = traces.symbols.items(), len(traces.cases.names)
    table = np.column_stack(list(counts.values()))
    parents, kinds = np.nonzero(table)
    lengths = np.bincount(traces.cases.codes, minlength=size)
    rows = spread(lengths[parents], (np.cumsum(lengths) - lengths)[parents])
    copies = np.arange(len(parents), dtype=np.uint32)
    # The endings stand after all the other events, and so each is the last of its trace.
    codes = np.append(np.repeat(copies, lengths[parents]), copies)
    lasts = Coded(list(counts), kinds.astype(np.uint32)).used(np.arange(len(kinds)))
    places = at_rows(traces.place, rows), at_rows(place, parents)
    return replace(
        traces,
        place=stacked_places(places, [len(rows), len(copies)]),
        cases=Coded(traces.cases.texts()[parents], codes),
        symbols={name: stacked([symbols.used(rows), lasts])},
        case_attributes={n: own.take(parents) for n, own in traces.case_attributes.items()},
        counts=table[parents, kinds],
        lifecycle=None,
        files=None,
    )


def by_file(events: Events) -> Events:
    """With a case for each file."""
    files, cases = events.files, events.cases
    assert files is not None
    if len(files.names) != len(cases.names) or not np.array_equal(files.codes, cases.codes):
        spread_out = {name: own.take(cases.codes) for name, own in events.case_attributes.items()}
        events = replace(events, attributes=events.attributes | spread_out, case_attributes={})
    return replace(events, cases=files.as_text(), files=None, whole_cases=True, has_ids=True)


def with_hosts(events: Events, bare: str | None = None) -> Events:
    """With the host before each process, if there are several. Those of `bare` keep their names."""
    hosts = events.hosts
    if hosts is None or {*hosts.names} <= {bare or next(iter(hosts.names), None)}:
        return replace(events, hosts=None)
    prefixes = hosts.renamed(["" if name == bare else f"{name} " for name in hosts.names])
    cases = Coded.of(prefixes.series().fill_null("") + events.cases.series())
    return replace(events, cases=cases, hosts=None)
