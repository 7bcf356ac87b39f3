"""`read` and `from_frame`, which pass the data through the stages."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

from .._data.sample import Sample
from .._data.summary import Reading
from .._util.job import job
from .._util.messages import phrase
from .detect import detect, format_by_name
from .options import TABLES, ReadOptions, TableOptions
from .reuse import for_columns, recorded, saved_options, with_saved
from .source.files import Paths, files
from .source.source import Source
from .tables.names import Header
from .traces.doubts import doubt_last_time, doubt_lines
from .traces.from_file import in_windows, read_traces
from .traces.stated import with_endings

if TYPE_CHECKING:
    from .events.events import Events


def read(
    path: Paths,
    *,
    like: Any = None,
    format: str | None = None,
    collapse: bool = False,
    encoding: str | None = None,
    labels: bool | None = None,
    max_line_bytes: int = ReadOptions.max_line_bytes,
    max_xml_depth: int = ReadOptions.max_xml_depth,
    max_unpacked_bytes: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **table_options: Any,
) -> Sample:
    """The traces in a file, plain, gzipped or alone in a zip archive.

    `path` may also be a list of files, a folder of Parquet, or `"-"` for standard input. A case may
    span the files. `summary()` on the result says how it was read.

    Raises:
        FormatError: The file is faulty, or can be read in two ways. The message gives the line, and
            the option that decides.
        LimitError: The file is past a limit.

    Args:
        like: A model, a detector or a predictor, or a sample. The options with which its data was
            read apply here too, unless others are given.
        threads: For parsing. What polars does with a table follows `POLARS_MAX_THREADS`.
        table_options: The others below. Columns of usual names are found. `time=False` ignores the
            times, and `case=False` takes all the events as one stream.
    """
    named = {name: value for name, value in locals().items() if name in ReadOptions.declared}
    options = given = ReadOptions(named | table_options)
    if options.collapse and (options.attributes or options.event_attributes):
        raise ValueError(
            phrase(
                "{collapse=True} merges cases, and so cannot keep their attributes or "
                "event_attributes"
            )
        )
    saved = saved_options(like)
    found, work = files(path), job("reading", threads, progress)
    samples: list[Sample] = []
    tables: list[Events] = []
    names = []
    for file in found:
        likely = given.format or format_by_name(file.path) or saved.format
        source = Source.open(file, with_saved(given, saved, likely), work)
        format = source.options.format or detect(source)
        options = source.options = with_saved(given, saved, format)
        options.refuse_unused(format, f"a file in the {format!r} format", f"{source.name}: ")
        names.append(source.name)
        if format in TABLES:
            tables.append(_events(source, format))
            options = source.options
        else:
            samples.append(read_traces(source, format))
        if samples and tables:
            raise source.fault(f"it cannot be joined to {names[0]}: one is a table, and one is not")
    name = names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)
    if tables:
        from .traces.from_events import to_sample

        sample = recorded(to_sample(tables, name, options, work), options)
        return _collapsed(sample) if options.collapse else sample
    sample = reduce(add, samples)
    if format == "lines" and options.format is None and options.split is None:
        doubt_lines(sample, name)
    if options.window is not None:
        sample = in_windows(sample, options.window)
    sample = Sample._wrap(with_endings(sample._core, sample.attributes, options), sample._columns)
    is_counted = sample._core.counts() is not None and (len(samples) == 1 or sample.attributes)
    if options.collapse and not is_counted:
        sample = sample._collapsed()
    reading = Reading(name, format, order="as in the file")
    return recorded(Sample._wrap(sample._core, replace(sample._columns, reading=reading)), options)


def _collapsed(sample: Sample) -> Sample:
    """Without times, nothing shows which cases were open. The summary says so."""
    collapsed, reading = sample._collapsed(), sample._columns.reading
    if reading is None or sample.times is None or sample.unfinished is not None:
        return collapsed
    note = phrase(
        "{collapse=True} drops the times, so a case counts as finished unless {final=} or "
        "{unfinished=} says that it is open"
    )
    reading = replace(reading, notes=(*reading.notes, note))
    return Sample._wrap(collapsed._core, replace(collapsed._columns, reading=reading))


def _events(source: Source, format: str) -> Events:
    # Files of traces need none of these modules, and start sooner without them.
    from .events.from_table import table_events
    from .events.from_xes import xes_events
    from .tables.formats import TABLE_READERS

    source.options.check_marks()
    if format == "xes":
        return xes_events(source)
    table = TABLE_READERS[format](source)
    source.options = for_columns(source.options, Header(table.names))
    events = table_events(table, source.options)
    if format in ("csv", "log") and events.times and not source.stream.ends_in_line_end():
        doubt_last_time(events.times[0])
    return events


read.__doc__ = inspect.cleandoc(read.__doc__ or "") + "".join(
    f"\n    {name}: {option.flag['help']}" for name, option in ReadOptions.declared.items()
)


def from_frame(frame: Any, like: Any, table_options: Mapping[str, Any]) -> Sample:
    from .events.from_table import table_events
    from .tables.frames import frame_table
    from .traces.from_events import to_sample

    options = with_saved(TableOptions(table_options), saved_options(like), None)
    options.check_marks()
    table = frame_table(frame)
    options = for_columns(options, Header(table.names))
    tables = [table_events(table, options)]
    del table
    return recorded(to_sample(tables, "the table", options, job("reading", None, False)), options)
