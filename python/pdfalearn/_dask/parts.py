"""A Dask data frame or bag as lazy samples, each of whole traces."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dask.bag
import dask.dataframe
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from .._data.sample import Sample, as_sample
from .._data.symbols import Symbol, Word
from .._formats.options import TableOptions
from .._formats.reuse import for_columns, saved_options, with_saved
from .._formats.tables.names import Header
from .._formats.traces.building import arrange, complete
from .._formats.traces.selection import Remarks, Selected
from .._formats.traces.signs import Signs, judge
from .._formats.traces.stated import with_endings
from .._formats.traces.survey import Survey
from .._util.job import job
from .positions import table_order
from .tables import selected_parts


@dataclass(frozen=True)
class Part:
    """Some whole traces, and what there is to say about reading them."""

    sample: Sample
    remarks: Remarks = field(default_factory=Remarks)

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill to disk."""
        ids = self.sample._columns.ids
        return stored_bytes(self.sample) + (0 if ids is None else ids.nbytes)


def stored_bytes(sample: Sample) -> int:
    """What the memory budget counts: 16 bytes a row, 4 an event, and 8 a mark or a time."""
    return int(row_bytes(sample).sum())


def row_bytes(sample: Sample) -> NDArray[np.intp]:
    """What each row counts for. An event that has both a mark and a time counts only one."""
    has_more = sample.times is not None or sample.mark_kind is not None
    lengths: NDArray[np.intp] = np.diff(sample.offsets)
    return 16 + (12 if has_more else 4) * lengths


def is_bag(data: Any) -> bool:
    """Whether `data` is a bag and not a data frame. Anything else is refused."""
    if not isinstance(data, dask.bag.Bag | dask.dataframe.DataFrame):
        raise TypeError(
            f"expected a Dask data frame of events or a bag of traces, not {type(data).__name__}"
        )
    return isinstance(data, dask.bag.Bag)


def column_names(data: Any) -> list[str]:
    """Those of a data frame, with its index if that has a name. A bag has none."""
    labels = () if is_bag(data) else (*data.columns, data.index.name)
    return list(dict.fromkeys(str(label) for label in labels if label is not None))


def parts(
    data: Any,
    table_options: Mapping[str, Any],
    symbols: Sequence[Symbol] = (),
    like: Any = None,
) -> list[Any]:
    """Delayed `Part`s. `symbols` are those of `like`."""
    options = TableOptions(table_options)
    if isinstance(options.unfinished, np.ndarray):
        raise ValueError("on Dask, unfinished= takes the name of a column, or False")
    if is_bag(data):
        options.refuse_unused("chars", "a bag of traces")
        if options.window is not None or options.unfinished:
            raise ValueError("window= and a column in unfinished= do not apply to a bag of traces")
        # A str is a trace of characters, which one longer symbol is enough to refuse.
        longest = sorted(symbols, key=lambda symbol: len(str(symbol)))[-1:]
        settings, partitions = delayed(options, traverse=False), enumerate(data.to_delayed())
        return [delayed(_of_traces)(p, i, longest, settings) for i, p in partitions]

    saved = saved_options(like).without("attributes", "event_attributes")
    options = for_columns(with_saved(options, saved, None), Header(column_names(data)))
    options.check_marks()
    for name in ("attributes", "event_attributes"):
        if getattr(options, name):
            raise ValueError(f"{name}= does not apply here: join the results to the table by case")
    selected, options = selected_parts(data, options)
    settings = delayed(options, traverse=False)
    survey = delayed(Survey.joined)([part.survey for part in selected])
    signs = delayed(Signs.joined)([delayed(_signs)(part) for part in selected])
    return [delayed(_of_events)(part, survey, signs, settings) for part in selected]


def _signs(selected: Selected) -> Signs:
    return Signs.of(selected, lambda row: table_order(selected.events.place(row)))


def _of_events(selected: Selected, survey: Survey, signs: Signs, options: TableOptions) -> Part:
    selected, survey = judge(selected, survey, signs, options)
    work = job("reading", 1, False)
    return Part(*complete(arrange(selected, survey, options, work), options, work, True))


def _of_traces(
    traces: Iterable[Word],
    number: int,
    symbols: Sequence[Symbol],
    options: TableOptions,
) -> Part:
    rows = list(traces)
    try:
        sample = as_sample(rows, symbols)
    except (TypeError, ValueError) as error:
        raise type(error)(f"partition {number}: {error}") from None
    return Part(Sample._wrap(with_endings(sample._core, {}, options, is_part=True)))
