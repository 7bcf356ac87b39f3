"""What a sample holds, and how it was read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _native
from .._util.messages import listing
from .._util.text import Readable, counted, printable, symbol_name
from .symbols import Symbol
from .times import readable_times

_COMMONEST = 5
_SYMBOLS_SHOWN = 12


@dataclass(frozen=True)
class Reading:
    """How a sample was read. `Summary` describes the fields."""

    source: str | None = None
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    available: tuple[str, ...] = ()
    order: str | None = None
    ties: int | None = None
    time_span: tuple[Any, Any] | None = None
    lifecycle: Mapping[str, int] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    timezone: str | None = None

    def headline(self, core: _native.Sample) -> str:
        """One line, at no cost that grows with the events."""
        sizes = f"{counted(core.total(), 'trace')}, {counted(_events(core), 'event')}"
        parts = [
            f"{self.source} as {self.format}: {sizes}, {counted(len(core.symbols()), 'symbol')}"
        ]
        parts += [f"{role} {text.partition(' (by ')[0]}" for role, text in self.columns.items()]
        parts += [f"order: {self.order}"] * bool(self.columns)
        parts += [f"skipped {what}: {number:,}" for what, number in self.skipped.items()]
        return printable("; ".join([*parts, *self.notes]))


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary(Reading, Readable):
    """What a sample holds, and how it was read.

    The fields from `source` on are empty unless it comes straight from `read` or `from_frame`.

    Attributes:
        traces, events, symbols, distinct: How many there are; the last of distinct traces.
        lengths: The least, the median and the greatest.
        commonest: The five commonest traces, each with its count.
        source, format: What was read, and as what.
        columns: For each role, such as `"case"`, its columns and why they were chosen.
        available: All the columns, or the keys of an XES log.
        order: What put the events in order.
        ties: The events that have the time of the one before them in their case.
        time_span: The first time and the last.
        lifecycle: How many rows have each transition.
        skipped: How many of each kind of row were left out.
        notes: Whatever else was done.
        timezone: The zone of the times that had no offset, unless they are calendar dates.
    """

    traces: int
    events: int
    symbols: int
    distinct: int
    lengths: tuple[int, int, int] | None
    commonest: tuple[tuple[tuple[Symbol, ...], int], ...]

    def __str__(self) -> str:
        rows = [("read", f"{self.source} as {self.format}")] * bool(self.format)
        rows += [("columns", listing(self.available))] * bool(self.available)
        rows += [*self.columns.items(), *[("order", str(self.order))] * bool(self.order)]
        rows += [("traces", f"{self.traces:,}, of which {self.distinct:,} distinct")]
        rows += [("events", f"{self.events:,}"), ("symbols", f"{self.symbols:,}")]
        if self.lengths:
            rows += [("lengths", "{0:,} to {2:,}, median {1:,}".format(*self.lengths))]
        if self.ties is not None:
            rows += [("ties", f"{counted(self.ties, 'event')} at the time of the one before")]
        if self.time_span:
            rows += [("time span", " to ".join(readable_times(self.time_span)))]
        if self.lifecycle:
            rows += [("lifecycle", ", ".join(f"{k} {n:,}" for k, n in self.lifecycle.items()))]
        rows += [("skipped", f"{what}: {number:,}") for what, number in self.skipped.items()]
        rows += [("note", note) for note in self.notes]
        for rank, (trace, count) in enumerate(self.commonest):
            rows += [("" if rank else "commonest", f"{count:,} × {_spelled(trace)}")]
        return "\n".join(f"{title:<10} {printable(text)}" for title, text in rows)

    __repr__ = __str__


def _spelled(trace: tuple[Symbol, ...]) -> str:
    more = f", … ({len(trace):,} events)" * (len(trace) > _SYMBOLS_SHOWN)
    return ", ".join(map(symbol_name, trace[:_SYMBOLS_SHOWN])) + more or "the empty trace"


def _events(core: _native.Sample) -> int:
    counts = core.counts()
    if counts is None:
        return len(core.codes())
    return int(np.diff(core.offsets()).astype(object) @ counts.astype(object))


def summarize(core: _native.Sample, reading: Reading | None) -> Summary:
    distinct = core.without_marks().collapse()
    names, codes, offsets = distinct.symbols(), distinct.codes(), distinct.offsets()
    counts = distinct.counts()
    counts = np.ones(len(distinct), np.int64) if counts is None else counts
    lengths, spread = np.diff(offsets), None
    if len(lengths):
        order = np.argsort(lengths)
        middle = order[np.searchsorted(np.cumsum(counts[order]), (core.total() + 1) // 2)]
        spread = int(lengths.min()), int(lengths[middle]), int(lengths.max())
    commonest = tuple(
        (tuple(names[code] for code in codes[offsets[row] : offsets[row + 1]]), int(counts[row]))
        for row in np.argsort(-counts, kind="stable")[:_COMMONEST]
    )
    return Summary(
        **vars(reading or Reading()),
        traces=core.total(),
        events=_events(core),
        symbols=len(np.unique(codes)),
        distinct=len(distinct),
        lengths=spread,
        commonest=commonest,
    )
