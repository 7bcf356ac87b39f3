"""From a table of events to a sample of cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.columns import Columns
from .._data.endings import Ending
from .._data.sample import Sample
from .._data.summary import Reading
from .._data.templates import Templates
from .._data.times import SampleTimes, with_cutoff, with_times
from .._native import FormatError, Job
from .._native.formats import Names, gather_sample, with_durations
from .._util import polars as pl
from .._util.messages import quote, warn
from .._util.text import counted
from . import carried, lifecycle, ordering, selection
from .calendar_dates import PossibleDates, as_dates
from .coded import Coded, one_stream
from .column import Column
from .doubts import doubt_table
from .events import Events
from .joining import joined
from .options import TableOptions
from .ordering import Order, Steps
from .splitting import piece_ids
from .stated import in_utc, with_endings
from .templates import with_templates
from .times import Times, read_times

# Numbers below this are not the seconds since 1970 of any log.
_EPOCH_LIKE = 10**8


@dataclass(frozen=True)
class Remarks:
    """What a user should hear about a table that was read."""

    skipped: int = 0
    skipped_at: str = ""
    # Whether there are durations between numbers of no stated unit.
    unitless: bool = False
    # Whole messages, about all the parts of a table.
    others: tuple[str, ...] = ()

    def __add__(self, other: "Remarks") -> "Remarks":
        place = self.skipped_at or other.skipped_at
        unitless = self.unitless or other.unitless
        return Remarks(self.skipped + other.skipped, place, unitless, self.others + other.others)

    def messages(self) -> list[str]:
        rows = counted(self.skipped, "row")
        skipped = f"skipped {rows} with no case, symbol or time, such as {self.skipped_at}"
        unitless = (
            "the times are plain numbers, so the durations are in their unit: "
            'time_unit= (such as "s" or "ms") turns them into seconds'
        )
        return [*self.others] + [skipped] * bool(self.skipped) + [unitless] * self.unitless


@dataclass(frozen=True)
class Survey:
    """What must be known of a whole table before any part of it can become traces.

    Attributes:
        steps: How the events' times move from row to row, and then how their starts do.
        span: The first time and the last, also of rows that are left out.
        dates: The distinct times, if they may be calendar dates.
        transitions: The rows of each lifecycle transition.
    """

    steps: tuple[Steps, ...]
    span: tuple[Any, Any] | None
    dates: PossibleDates | None
    transitions: Counter[str]

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        steps = zip_longest(*(part.steps for part in parts), fillvalue=Steps())
        ends = [time for part in parts for time in part.span or ()]
        return cls(
            tuple(Steps(*map(sum, zip(*column, strict=True))) for column in steps),
            (min(ends), max(ends)) if ends else None,
            PossibleDates.joined([part.dates for part in parts]),
            sum((part.transitions for part in parts), Counter()),
        )

    def newest_first(self) -> bool:
        """Activities that overlap may end in falling order, so their starts must fall too."""
        return all(steps.newest_first() for steps in self.steps)


@dataclass(frozen=True)
class Selected:
    """Events with their times and starts, and the rows that count; `None` stands for all."""

    events: Events
    times: Times | None
    starts: Times | None
    kept: NDArray[np.intp] | None
    survey: Survey
    remarks: Remarks

    def __sizeof__(self) -> int:
        """About the bytes that it holds. Dask decides by this what to spill to disk."""
        return 24 * len(self.events.cases.codes)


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


def to_sample(tables: list[Events], source: str, options: TableOptions, work: Job) -> Sample:
    """A row for each case. No event is left out or moved unless `options` say so.

    Each stage's input is let go before the next stage asks for memory, and so `tables` is emptied.
    """
    events, options = _with_row_mask(joined(tables, source), options)
    tables.clear()
    selected = select(events, options)
    del events
    arranged = arrange(selected, selected.survey, options, work)
    doubts = doubt_table(arranged.sample, selected.events, options) + _doubt_times(
        selected, options
    )
    del selected
    sample, remarks = complete(arranged, options, work)
    for message in [*(f"{source}: {doubt}" for doubt in doubts), *remarks.messages()]:
        warn(message)
    return sample


def _with_row_mask(events: Events, options: TableOptions) -> tuple[Events, TableOptions]:
    """A mask with a value for each event, and not for each case, stands for a column."""
    mask, size = options.unfinished, len(events.cases.codes)
    if not isinstance(mask, np.ndarray) or len(mask) != size or size == len(events.cases.names):
        return events, options
    name = "the mask"
    column = Column(name, pl.Series(mask), events.place)
    events = replace(events, attributes={**events.attributes, name: column})
    return events, options.but(unfinished=name)


def select(events: Events, options: TableOptions) -> Selected:
    if options.case_pattern is not None:
        events = selection.by_pattern(events, options.case_pattern)
    events, wanted = lifecycle.wanted_rows(events, options.lifecycle)
    try:
        times = read_times(events.times[0], options) if events.times else None
    except FormatError:
        if options.needs_times():
            raise
        note = f"{quote(events.times[0].name)} cannot be read as times, and is not needed"
        events, times = replace(events, times=()).noting(note), None
    kept, skipped, place = selection.complete_rows(events, times, wanted, options)
    events = events.noting(**{selection.INCOMPLETE: skipped})
    steps, starts, dates = [ordering.count_steps(events.cases, kept, times)], None, None
    if times is not None:
        dates = PossibleDates.of(events.times[0], times, options)
    if times is not None and events.start is not None:
        starts = carried.read_starts(events.start, times, kept, options)
        dates = PossibleDates.joined([dates, PossibleDates.of(events.start, starts, options)])
        known = np.flatnonzero(~starts.missing) if kept is None else kept[~starts.missing[kept]]
        steps += [ordering.count_steps(events.cases, known, starts)] * bool(len(known))
    elif times is not None and kept is not None and options.lifecycle == "pair":
        kept, starts, unpaired = lifecycle.pair(events, times, kept)
        events = events.noting(**{"starts without a completion": unpaired})
    span = None if times is None else times.span()
    survey = Survey(tuple(steps), span, dates, Counter(events.reading.lifecycle))
    if times is not None and options.order == "time":
        # Once they are sorted, no message can be about the times, so their text need not be kept.
        first, *others = events.times
        events = replace(events, times=(first.take(np.arange(0)), *others))
    return Selected(events, times, starts, kept, survey, Remarks(skipped, place))


def arrange(selected: Selected, survey: Survey, options: TableOptions, work: Job) -> Arranged:
    """The traces of a table, or of a part of one. The `survey` is that of the whole."""
    times, starts, span, zone = selected.times, selected.starts, survey.span, options.timezone
    events, symbols, templates = _symbols(selected.events, options)
    source = str(events.reading.source)
    lifecycle.refuse_if_absent(survey.transitions, options.lifecycle, source)
    shift = survey.dates and survey.dates.day_shift(needs_evidence=not options.calendar_dates)
    if span is not None and shift is None and options.calendar_dates:
        raise FormatError(f"{source}: calendar_dates=True does not fit, as the times of day vary")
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
    order, ties = ordering.group(events.cases, selected.kept, keys, reverse, work)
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
    events = replace(events, cases=one_stream(0), symbols={}, lifecycle=None)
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
        core = core.with_marks(
            carried.own_durations(begun, times, order.rows), None, False, seconds
        )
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


def _symbols(events: Events, options: TableOptions) -> tuple[Events, Coded, Templates | None]:
    """Each row's symbol. Templates are of the last column, so that a level may stand before it."""
    columns, templates = dict(events.symbols), None
    if options.templates:
        name, known = [*columns][-1], None if options.templates is True else options.templates
        columns[name], templates, unseen = with_templates(columns[name], known)
        note = f"the symbols are {counted(len(templates.texts), 'template')}"
        events = events.noting(note + f", and {counted(unseen, 'line')} fit none" * bool(unseen))
    return events, Coded.joined(columns, events.place, "symbol"), templates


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


def _doubt_times(selected: Selected, options: TableOptions) -> list[str]:
    """Small numbers that rise and fall within unbroken cases are not when events came."""
    events, times, (rises, _, falls) = selected.events, selected.times, selected.survey.steps[0]
    is_guess = options.time is None and options.order == "time"
    if times is None or not is_guess or times.nanoseconds is not None:
        return []
    if min(rises, falls) < max(10, (rises + falls) / 10):
        return []
    runs = np.count_nonzero(np.diff(events.cases.codes)) + 1
    if runs > 2 * len(events.cases.names) or times.values.max() >= _EPOCH_LIKE * times.scale:
        return []
    name = events.times[0].name
    return [
        f"the numbers in {quote(name)} rise and fall within cases, so they may be how long events "
        "took. The events were sorted by them: time=False keeps the order of the file, and "
        f'time="{name}" says that sorting is right'
    ]
