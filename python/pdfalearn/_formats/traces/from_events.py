"""From the events of whole tables, on one machine, to a sample."""

from dataclasses import replace

import numpy as np

from ..._data.sample import Sample
from ..._native import Job
from ..._util import polars as pl
from ..._util.messages import warn
from ..columns.column import Column
from ..events.clocks import with_years
from ..events.events import Events
from ..events.joining import joined
from ..events.reshaping import by_file, with_hosts
from ..options import TableOptions
from .building import arrange, complete
from .doubts import doubt_messages
from .selection import NO_CASE, select
from .signs import Signs, judge


def to_sample(
    tables: list[Events], source: str, options: TableOptions, work: Job, per_file: bool = False
) -> Sample:
    """A row for each case. No event is left out or moved unless `options` say so.

    Each stage's input is let go before the next stage asks for memory, and so `tables` is emptied.
    """
    events = with_hosts(with_years(joined(tables, source), options))
    events, options = _with_row_mask(by_file(events) if per_file else events, options)
    tables.clear()
    selected = select(events, options)
    del events
    if selected.remarks.unmatched.rows and not len(selected.events.cases.codes):
        raise selected.events.fault(NO_CASE + " in any row")
    selected, survey = judge(selected, selected.survey, Signs.of(selected), options)
    arranged = arrange(selected, survey, options, work)
    is_log = selected.events.reading.format == "log"
    if is_log and "symbol" in selected.events.guessed and not options.templates:
        doubt_messages(arranged.sample, source)
    del selected
    sample, remarks = complete(arranged, options, work)
    for message in remarks.messages():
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
