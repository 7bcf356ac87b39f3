"""`read` and `from_frame`, which pass the data through the stages."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._data.sample import Sample
from .._data.saved_options import SavedOptions
from .._data.summary import Reading
from .._native import Job
from .._util.job import job
from .._util.messages import phrase
from .detect import detect, format_by_name
from .options import TABLES, ReadOptions, TableOptions
from .reuse import for_columns, recorded, saved_options, with_saved
from .source.files import File, Paths, files
from .source.source import Source
from .tables.names import Header
from .traces.from_file import read_traces, to_whole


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

    `path` may also be a list of files, a folder, or `"-"` for standard input. A case may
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
    given = ReadOptions(named | table_options)
    given.check_together()
    saved, work = saved_options(like), job("reading", threads, progress)
    found = files(path)
    sources = (_opened(file, given, saved, work) for file in found)
    first, format = next(sources)
    name = first.name + f" and {len(found) - 1:,} more" * (len(found) > 1)

    def alike() -> Iterator[tuple[Source, str]]:
        yield first, format
        for source, own in sources:
            if (own in TABLES) != (format in TABLES):
                cause = f"it cannot be joined to {first.name}: one is a table, and one is not"
                raise source.fault(cause)
            yield source, own

    if format not in TABLES:
        samples = [read_traces(*own) for own in alike()]
        return recorded(to_whole(samples, Reading(name, format), first.options), first.options)
    # Files of traces need none of the modules for tables, and start sooner without them.
    from .table_files import file_events
    from .traces.from_events import to_sample

    # The parts of one Parquet data set do not overlap.
    are_apart = first.options.per_file or (found[1:] and not all(file.is_part for file in found))
    tables, options = file_events(alike(), bool(are_apart))
    sample = recorded(to_sample(tables, name, options, work, options.per_file), options)
    return _collapsed(sample) if options.collapse else sample


def _opened(file: File, given: ReadOptions, saved: SavedOptions, work: Job) -> tuple[Source, str]:
    """The file, with the options that hold for it, and its format."""
    likely = given.format or format_by_name(file.path) or saved.format
    source = Source.open(file, with_saved(given, saved, likely), work)
    format = source.options.format or detect(source)
    options = source.options = with_saved(given, saved, format)
    options.refuse_unused(format, f"a file in the {format!r} format", f"{source.name}: ")
    if options.per_file and format in TABLES:
        source.options = options.but(case=False)
    return source, format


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


read.__doc__ = inspect.cleandoc(read.__doc__ or "") + "".join(
    f"\n    {name}: {option.flag['help']}" for name, option in ReadOptions.declared.items()
)


def from_frame(frame: Any, like: Any, table_options: Mapping[str, Any]) -> Sample:
    from .events.from_table import table_events
    from .tables.frames import frame_table, with_paths
    from .traces.from_events import to_sample

    options = with_saved(TableOptions(table_options), saved_options(like), None)
    options.check_marks()
    work = job("reading", None, False)
    table = with_paths(frame_table(frame), options, work)
    options = for_columns(options, Header(table.names))
    tables = [table_events(table, options)]
    del table
    return recorded(to_sample(tables, "the table", options, work), options)
