"""Finds all the faulty lines of a chunk at once.

A reader stops at the first fault. Starting it again after each one takes milliseconds, which is too
slow for a log with many. What is not found here is still skipped in that way.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from ..._util import polars as pl
from ..._util.messages import Place, fault, phrase
from ..columns.column import Column
from ..columns.numbers import parse_numbers
from ..events.events import Events
from ..options import TableOptions
from ..times.dates import are_no_dates
from ..traces.selection import Skipped
from .chunks import Chunk

_EXAMPLES = 10


def without_undecodable(chunk: Chunk) -> tuple[Chunk, Skipped]:
    """`chunk` with an empty line in place of each one that is not UTF-8."""
    with suppress(UnicodeDecodeError):
        if not chunk.data.isascii():
            chunk.data.decode()
        return chunk, Skipped()
    lines = chunk.data.splitlines(keepends=True)
    faulty = [i for i, line in enumerate(lines) if line.decode(errors="ignore").encode() != line]
    for index in faulty:
        lines[index] = lines[index][len(lines[index].rstrip(b"\r\n")) :]
    cause = phrase("it is not UTF-8: {encoding=} names another encoding")
    errors = (fault(Place(chunk.name, chunk.first_line + i), cause) for i in faulty[:_EXAMPLES])
    return chunk._replace(data=b"".join(lines)), Skipped(len(faulty), tuple(errors))


def without_faulty_cells(events: Events, options: TableOptions) -> tuple[Events, Skipped]:
    """`events` without those whose time, start or real mark cannot be one."""
    checked = [(column, "time") for column in (*events.times[:1], events.start) if column]
    checked += [(events.mark, "number")] if events.mark and options.mark_kind == "real" else []
    is_faulty = np.zeros(len(events.cases.codes), bool)
    errors: dict[int, Any] = {}
    for column, kind in checked:
        if column.values.dtype == pl.String:
            rows = _faulty_rows(column, kind, options)
            is_faulty[rows] = True
            errors |= {row: column.fault(row, f"is not a {kind}") for row in rows[:_EXAMPLES]}
    skipped = Skipped(int(is_faulty.sum()), tuple(errors[row] for row in sorted(errors)))
    return events.take(np.flatnonzero(~is_faulty)), skipped


def _faulty_rows(column: Column, kind: str, options: TableOptions) -> list[int]:
    _, is_faulty = parse_numbers(column, options.decimal)
    if kind == "time":
        is_faulty &= are_no_dates(column, options)
    return is_faulty.arg_true().to_list()
