"""From selected events to traces: first their order and symbols, then all that they carry."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._data.columns import Columns
from ..._data.endings import Ending
from ..._data.sample import Sample
from ..._data.summary import Reading
from ..._data.times import SampleTimes, with_cutoff, with_times
from ..._native import Job
from ..._native.formats import Names, gather_sample, with_durations
from ..._util import polars as pl
from ..._util.messages import phrase
from ..columns.coded import one_stream
from ..columns.splitting import piece_ids
from ..events.events import Events
from ..options import TableOptions
from ..times.calendar_dates import as_dates
from ..times.times import Times
from . import carried, lifecycle, ordering
from .ordering import Order
from .selection import Remarks, Selected
from .stated import in_utc, with_endings
from .survey import Survey
from .templates import symbols_of


@dataclass(frozen=True)
class Arranged:
    """The traces, and what is needed to add what they carry. The events' codes are not."""

    sample: Sample
    events: Events
    times: Times | None
    starts: Times | None
    order: Order
    remarks: Remarks
    # For sessions and windows, a hash of the name of the case that each was cut from.
    case_keys: NDArray[np.uint64] | None = None


def arrange(selected: Selected, survey: Survey, options: TableOptions, work: Job) -> Arranged:
    """The traces of a table, or of a part of one. The `survey` is that of the whole."""
    times, starts, span, zone = selected.times, selected.starts, survey.span, options.timezone
    events, symbols, templates = symbols_of(selected.events, options)
    lifecycle.refuse_if_absent(events, survey.transitions, options.lifecycle)
    kept = selected.kept
    if times is not None and kept is not None and options.lifecycle == "pair":
        kept, starts, unpaired = lifecycle.pair(events, times, kept)
        events = events.noting(**{"starts without a completion": unpaired})
    shift = survey.dates and survey.dates.day_shift(needs_evidence=not options.calendar_dates)
    if span is not None and shift is None and options.calendar_dates:
        raise events.fault(phrase("{calendar_dates=True} does not fit, as the times of day vary"))
    if times is not None and span is not None and shift is not None:
        zone = None
        if shift:
            times, starts = as_dates(times, shift), starts and as_dates(starts, shift)
            days = (np.array(span) + np.timedelta64(shift, "s")).astype("datetime64[D]")
            span = tuple(days.astype(span[0].dtype))
            events = events.noting("the times are calendar dates")
    keys = None
    if times is not None and options.order == "time":
        keys = ordering.sort_keys(events, times, symbols, options)
    reverse = keys is not None and survey.newest_first()
    keeps_empty = events.whole_cases and events.reading.format != "xes"
    order, ties = ordering.group(events.cases, kept, keys, reverse, keeps_empty, work)
    if times is not None and (keys is None or len(events.times) > 1 or options.ties == "sorted"):
        ties = int(_tied(times, order).sum())
    events, order, ids = _traces(events, order, times, keys, options)
    offsets = order.offsets.view(np.uintp)
    core = gather_sample(symbols.names, symbols.codes, order.rows, offsets, work)
    if events.counts is not None:
        core = core.with_counts(events.counts[order.cases].astype(np.uint64))
    reading = replace(
        events.reading,
        order=ordering.describe(events, keys is not None, reverse, options),
        ties=None if times is None else ties,
        time_span=span,
        timezone=zone,
    )
    sample = Sample._wrap(core, Columns(ids, templates=templates, reading=reading))
    case_keys = None
    if options.gap is not None or options.window is not None:
        hashes = pl.Series(list(events.cases.texts()), dtype=pl.String).hash().to_numpy()
        case_keys = hashes[order.cases] | np.uint64(1)
    events = replace(events, cases=one_stream(0), symbols={}, lifecycle=None, other_times=())
    return Arranged(sample, events, times, starts, order, selected.remarks, case_keys)


def complete(
    arranged: Arranged, options: TableOptions, work: Job, is_part: bool = False
) -> tuple[Sample, Remarks]:
    """The traces with their marks, times and attributes."""
    core, remarks = arranged.sample._core, arranged.remarks
    events, times, order = arranged.events, arranged.times, arranged.order
    if events.mark is not None:
        core = core.with_marks(*carried.marks(events.mark, order.rows, options), False)
        core = core.sort_alphabets()
    if times is not None:
        core = _timed(core, arranged, times, options, work)
    has_durations = options.durations or arranged.starts is not None
    if has_durations and not core.marks_are_seconds() and len(order.rows):
        remarks += Remarks(unitless=True)
    if options.gap is not None or options.window is not None:
        core = _as_pieces(core, arranged, options)
    attributes = carried.attributes(events, order, options)
    core = with_endings(core, attributes, options, is_part)
    columns = replace(
        arranged.sample._columns,
        has_local_times=times is not None and times.is_local,
        attributes={name: attributes[name] for name in options.attributes},
        event_attributes=carried.event_attributes(events, order.rows, options),
    )
    return Sample._wrap(core, columns), remarks


def _timed(
    core: _native.Sample, arranged: Arranged, times: Times, options: TableOptions, work: Job
) -> _native.Sample:
    """`core` with its events' times, and with durations as marks if the options ask for them."""
    events, order, begun = arranged.events, arranged.order, arranged.starts
    seconds, instants = times.nanoseconds is not None, times.instants(order.rows)
    firsts, filled = order.firsts()
    starts = np.full(len(order.cases), None, instants.dtype)
    starts[filled] = instants[firsts]
    if begun is not None:
        core = core.with_marks(times.since(begun, order.rows), None, False, seconds, working=True)
        if len(firsts):
            beginnings = np.where(begun.missing[order.rows], instants, begun.instants(order.rows))
            starts[filled] = np.minimum.reduceat(beginnings, firsts)
    elif options.durations:
        core = with_durations(core, times.values, order.rows, times.to_seconds(), seconds, work)
        if options.order == "file":
            carried.refuse_negative(events.times[0], core.mark_values(), order.rows)
    # Observation lasted until the source's last event, even if that one was left out.
    reading = arranged.sample._columns.reading or Reading()
    _, last = reading.time_span or (None, None)
    core = with_times(core, SampleTimes(instants, starts, np.full(len(starts), last, starts.dtype)))
    if options.cutoff is None or not len(core):
        return core
    return with_cutoff(core, in_utc("cutoff", options.cutoff, reading.timezone, options.time_unit))


def _as_pieces(core: _native.Sample, arranged: Arranged, options: TableOptions) -> _native.Sample:
    """`core` with the case that each row was cut from. Only a case's latest session may be open."""
    cases, times = arranged.order.cases, arranged.times
    endings = np.full(len(cases), Ending.FINISHED, np.uint8)
    if times is not None and options.gap is not None and options.window is None:
        endings[core.silences() <= times.length(options.gap, "gap")] = Ending.UNKNOWN
    assert arranged.case_keys is not None
    return core.with_endings(endings).with_cases(arranged.case_keys)


def _tied(times: Times, order: Order) -> NDArray[np.bool_]:
    tied: NDArray[np.bool_] = times.gaps(order.rows) == 0
    tied[order.firsts()[0]] = False
    return tied


def _traces(
    events: Events,
    order: Order,
    times: Times | None,
    keys: NDArray[np.int64] | None,
    options: TableOptions,
) -> tuple[Events, Order, Names | None]:
    """The cases as traces, with their ids: without those that count 0, and cut as asked."""
    if events.counts is not None and not (counted_in := events.counts[order.cases] > 0).all():
        events = events.noting(**{"traces with a count of 0": int((~counted_in).sum())})
        order = ordering.chosen(order, np.flatnonzero(counted_in))
    names = events.cases.texts() if events.has_ids else None
    if options.gap is None and options.window is None:
        return events, order, None if names is None else names[order.cases.astype(np.intp)]
    order = ordering.in_pieces(order, times, options)
    owners = np.cumsum(np.diff(order.cases.astype(np.intp), prepend=-1) != 0) - 1
    ids = None
    if names is not None:
        cases = order.cases[np.diff(owners, prepend=-1) > 0]
        ids = Names(piece_ids(names[cases.astype(np.intp)], owners))
    if keys is None or not len(order.rows):
        return events, order, ids
    firsts = order.rows[np.minimum(order.offsets[:-1], len(order.rows) - 1)]
    by_time = np.argsort(keys[firsts], kind="stable")
    return events, ordering.chosen(order, by_time), None if ids is None else ids[by_time]
