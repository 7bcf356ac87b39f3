"""Events: sets of traces that a person can read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample, Words, as_sample
from .._data.symbols import END, End, Symbol
from .._native import statistics
from .._util.text import Readable, format_mark, symbol_name

# A sentence lists at most this many symbols or categories.
_LISTED = 12

# Whether a trace is in an event.
Predicate: TypeAlias = Callable[[tuple[Symbol, ...]], object]


@dataclass(frozen=True)
class Event(Readable):
    """A set of traces, such as "starts with login, search, and search took ≤ 800 ms".

    Attributes:
        kind: `"word"` if the trace is `symbols`, `"prefix"` if it starts with them, and `"factor"`
            if it has them in a row anywhere.
        symbols: The run. That of a prefix or a factor may end with `END`.
        marks: Where the mark that ends the run's first occurrence lies: `None` for anywhere, even
            if it is missing; a frozenset of categories; or a threshold t, for (-inf, t].
    """

    kind: Literal["word", "prefix", "factor"]
    symbols: tuple[Symbol | End, ...]
    marks: frozenset[Symbol] | float | None = None
    _seconds: bool = field(default=False, repr=False, compare=False)

    def matches(self, sample: Words) -> NDArray[np.bool_]:
        """Whether each row is in the event: `sample[event.matches(sample)]` has those that are."""
        sample = as_sample(sample, self._symbols_before_end())
        needed = "category" if isinstance(self.marks, frozenset) else "real"
        if self.marks is not None and sample.mark_kind != needed:
            has = sample.mark_kind or "no"
            raise ValueError(f"the event is about {needed} marks, but the sample has {has} marks")
        return self._with_run(sample, self.marks)

    def _with_run(
        self, sample: Sample, marks: frozenset[Symbol] | float | None
    ) -> NDArray[np.bool_]:
        """Whether each row has the run with these marks. Infinity takes in every category too."""
        ended = self.kind == "word" or END in self.symbols
        at_start, symbols = self.kind != "factor", self._symbols_before_end()
        return statistics.matches(
            sample._core,
            {"at_start": at_start, "symbols": symbols, "at_end": ended, "marks": marks},
        )

    def _symbols_before_end(self) -> tuple[Symbol, ...]:
        return tuple(symbol for symbol in self.symbols if symbol is not END)

    def __str__(self) -> str:
        if self.marks is None:
            return self._run()
        subject = self._subject()
        if isinstance(self.marks, frozenset):
            categories = _listing(sorted(self.marks, key=str), " or ") or "nothing"
            return f"{subject} gave {categories}"
        if self.marks == math.inf:
            return f"{subject} has a mark"
        verb = "took" if self._seconds else "has a mark"
        return f"{subject} {verb} ≤ {format_mark(self.marks, self._seconds)}"

    def _subject(self) -> str:
        """The run and the step whose mark matters, such as "contains pay, and pay"."""
        last = step_name(self.symbols[-1])
        every_word = self.symbols == (END,) and self.kind == "factor"
        return last if every_word else f"{self._run()}, and {last}"

    def _run(self) -> str:
        ended = self.kind == "word" or self.symbols[-1:] == (END,)
        run = _listing(self._symbols_before_end(), ", ")
        if self.kind != "factor" and ended:
            return f"is exactly {run}" if run else "is empty"
        if not run:
            return "is any trace"
        if self.kind == "prefix":
            return f"starts with {run}"
        return f"ends with {run}" if ended else f"contains {run}"


def count_matches(events: Sequence[Event | Predicate], sample: Sample) -> list[int]:
    """How many traces are in each event. A predicate is asked once for each distinct trace."""
    words: list[tuple[tuple[Symbol, ...], int]] = []
    if not all(isinstance(event, Event) for event in events):
        distinct = sample.without_marks()._collapsed()
        words = list(zip(distinct, distinct.counts.tolist(), strict=True))
    return [
        int(sample.counts[event.matches(sample)].sum())
        if isinstance(event, Event)
        else sum(count for word, count in words if event(word))
        for event in events
    ]


def step_name(symbol: Symbol | End) -> str:
    return "the end" if symbol is END else symbol_name(symbol)


def _listing(symbols: Iterable[Symbol], separator: str) -> str:
    names = [symbol_name(symbol) for symbol in symbols]
    if len(names) > _LISTED:
        kept = _LISTED // 2 - 1
        names[kept:-kept] = [f"({len(names) - 2 * kept:,} more)"]
    return separator.join(names)


def event_from_native(found: statistics._Event, *samples: Sample) -> Event:
    """The event that the core found in `samples`."""
    seconds = all(sample._core.marks_are_seconds() for sample in samples)
    run = (*found["symbols"], END) if found["at_end"] else found["symbols"]
    return Event("prefix" if found["at_start"] else "factor", run, found["marks"], seconds)
