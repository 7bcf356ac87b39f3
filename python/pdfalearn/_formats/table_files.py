"""The events of files, in any format that has a table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .columns.coded import Coded
from .events.events import Events
from .events.from_table import table_events
from .events.from_xes import xes_events
from .options import ReadOptions
from .reuse import for_columns
from .source.source import Source
from .tables.formats import TABLE_READERS
from .tables.json_table import Documents
from .tables.names import Header
from .tables.table import Table
from .traces.doubts import doubt_last_time


def file_events(
    sources: Iterable[tuple[Source, str]], are_apart: bool
) -> tuple[list[Events], ReadOptions]:
    """The events of each source, which comes with its format, and the options that read them.

    If the files `are_apart`, each event knows its own. All those of JSON are one table.
    """
    parts: list[Events] = []
    documents, position = None, 0

    def add(events: Events, id: str, index: int) -> None:
        if are_apart and events.files is None:
            events = replace(
                events, files=Coded([id], np.zeros(len(events.cases.codes), np.uint32))
            )
        parts.insert(index, events)

    for source, format in sources:
        options = source.options
        options.check_marks()
        if format == "xes":
            add(xes_events(source), source.id, len(parts))
        elif format not in ("json", "jsonl"):
            events, options = _table_events(TABLE_READERS[format](source), options)
            if format in ("csv", "log") and events.times and not source.stream.ends_in_line_end():
                doubt_last_time(events.times[0])
            add(events, source.id, len(parts))
        elif documents is None:
            documents, position = Documents(source, format), len(parts)
        else:
            documents.add(source, format)
    if documents is not None:
        events, options = _table_events(documents.table(), documents.options)
        add(events, documents.ids[0], position)
    return parts, options


def _table_events(table: Table, options: ReadOptions) -> tuple[Events, ReadOptions]:
    options = for_columns(options, Header(table.names))
    return table_events(table, options), options
