"""Samples of traces."""

from __future__ import annotations

import itertools
import numbers
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._util import checks
from .._util.job import job
from .._util.text import counted
from .columns import Columns, in_row_order, objects
from .endings import Ending, Final, Unfinished, with_stated_endings
from .saved_options import SavedOptions
from .summary import Summary, summarize
from .symbols import Mark, Symbol, Word
from .templates import Templates
from .times import Moment, times_of, with_cutoff, with_times

if TYPE_CHECKING:
    from polars import DataFrame

# Iteration turns this many rows into Python objects at a time.
_BATCH = 4096


class Sample:
    """An immutable, ordered list of traces, which may carry counts, marks, ids and times.

    Rows iterate as tuples. A slice, an index array or a boolean mask gives a `Sample`, and `a + b`
    joins two.

    Args:
        words: Sequences of symbols, each a `str` or an `int`. A `str` is a trace of characters.
            A `Sample` keeps whatever the other arguments do not replace.
        counts: How many traces each row stands for, at least 1.
        marks: For each trace, one value per symbol or, throughout, one more for its end. `None` and
            NaN are missing.
        mark_kind: `"real"` or `"category"`. By default numbers are real and text is a category.
        ids: A name for each row.
        symbols: Symbols that the alphabet starts with, whether or not the traces have them. The
            others follow in sorted order.
        unfinished: The rows that were still open when observation stopped, as a mask or as the name
            of an attribute. `False` says that none was. By default it is inferred from the times.
        final: A symbol, or several. A row that has none of them is open.
        cutoff: When observation stopped, for a `Sample` that has times.
    """

    __slots__ = ("_columns", "_core", "_marks", "_symbols")
    _core: _native.Sample
    _columns: Columns
    _symbols: tuple[Symbol, ...] | None
    _marks: tuple[tuple[Mark, ...], ...] | None

    def __init__(
        self,
        words: Iterable[Word],
        *,
        counts: ArrayLike | None = None,
        marks: Iterable[Iterable[Mark]] | None = None,
        mark_kind: Literal["real", "category"] | None = None,
        ids: Iterable[Any] | None = None,
        symbols: Iterable[Symbol] | None = None,
        unfinished: Unfinished | None = None,
        final: Final | None = None,
        cutoff: Moment | None = None,
    ) -> None:
        _refuse_non_words(words)
        words = words if isinstance(words, Sample) else _unless_paths(words)
        checks.choice("mark_kind", mark_kind, (None, "real", "category"))
        if mark_kind is not None and marks is None:
            raise ValueError("mark_kind was given without marks")
        columns = words._columns if isinstance(words, Sample) else Columns()
        if isinstance(words, Sample) and marks is None:
            core = words._core
        else:
            categorical = None if mark_kind is None else mark_kind == "category"
            core = _native.Sample.from_words(words, marks, categorical)
            if isinstance(words, Sample):
                core = _with_row_facts(core.over(words.symbols), _row_facts(words._core))
                columns = columns.without_marks()
        if symbols is not None:
            core = core.over(symbols)
        if counts is not None:
            core = core.with_counts(_as_counts(counts))
        if ids is not None:
            columns = replace(columns, ids=objects(ids))
        if columns.ids is not None and len(columns.ids) != len(core):
            raise ValueError(f"{len(columns.ids)} ids for {len(core)} rows")
        if cutoff is not None:
            core = with_cutoff(core, cutoff)
        if hasattr(unfinished, "iloc"):
            unfinished = in_row_order(unfinished, columns.id_array)
        self._adopt(with_stated_endings(core, columns.attributes, unfinished, final), columns)

    def _adopt(self, core: _native.Sample, columns: Columns) -> None:
        self._core, self._columns, self._symbols, self._marks = core, columns, None, None

    @classmethod
    def _wrap(cls, core: _native.Sample, columns: Columns | None = None) -> Sample:
        sample = cls.__new__(cls)
        sample._adopt(core, columns or Columns())
        return sample

    @classmethod
    def from_frame(cls, frame: Any, *, like: Any = None, **table_options: Any) -> Sample:
        """The cases of a pandas, polars or Arrow table with a row per event, or per trace.

        It takes the table options of `read`, and its `like`.
        """
        from .._formats.reading import from_frame

        return from_frame(frame, like, table_options)

    def to_frame(self, *, times: bool = False) -> DataFrame:
        """A polars data frame with a row per event. `times` adds each event's `time`."""
        from .._formats.write.frame import sample_frame

        return sample_frame(self, checks.flag("times", times))

    def case_frame(self) -> DataFrame:
        """A polars data frame with a row per trace. A boolean column of it can index the sample.

        It has `id`, or else the row's number; the `start` and `end` times; the `duration` between
        them, in seconds for dates; the number of `events`; the `last` symbol; `count`, if rows
        stand for several traces; and the attributes. Without times, `duration` is the sum of the
        real marks.
        """
        from .case_table import case_frame

        return case_frame(self._core, self._columns, {})

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file in the `format` that `path` names, unless one is given.

        The formats are `"lines"`, `"chars"`, `"pautomac"`, `"abbadingo"`, `"csv"`, `"parquet"` and
        `"xes"`. A symbol that one cannot hold is refused, and a file at `path` then stays whole.
        """
        from .._formats.write.files import write

        write(self, path, format)

    def summary(self) -> Summary:
        """What the sample holds and, if it was read, by which columns and in which order."""
        return summarize(self._core, self._columns.reading)

    def map(self, mapping: Mapping[Any, Symbol | None] | Callable[[Any], Symbol | None]) -> Sample:
        """The same rows with their symbols renamed, and without the events that become `None`.

        A dict leaves the symbols that it lacks as they are. The duration before a dropped event is
        added to that before the next.
        """
        if isinstance(mapping, Mapping):
            # As everywhere, 7 and "7" are one symbol.
            by_text = {str(old): new for old, new in mapping.items()}
            names = [by_text.get(str(symbol), symbol) for symbol in self.symbols]
        elif callable(mapping):
            names = [mapping(symbol) for symbol in self.symbols]
        else:
            raise TypeError(f"mapping must be a dict or a function, not {type(mapping).__name__}")
        columns = replace(self._columns, templates=None, reading=None)
        if columns.event_attributes:
            kept = np.array([name is not None for name in names], bool)[self.codes]
            columns = replace(columns, event_attributes=columns.of_events(kept))
        return Sample._wrap(self._core.renamed(names), columns)

    @property
    def _templates(self) -> Templates | None:
        return self._columns.templates

    @property
    def _options(self) -> SavedOptions | None:
        return self._columns.options

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The alphabet. A part of a sample keeps that of the whole."""
        if self._symbols is None:
            self._symbols = self._core.symbols()
        return self._symbols

    @property
    def codes(self) -> NDArray[np.uint32]:
        """Every trace end to end, as indices into `symbols`. A read-only view, not a copy."""
        return self._core.codes()

    @property
    def offsets(self) -> NDArray[np.intp]:
        """Row `i` is `codes[offsets[i]:offsets[i + 1]]`. A read-only view, not a copy."""
        return self._core.offsets()

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many traces each row stands for."""
        counts = self._core.counts()
        return np.broadcast_to(np.int64(1), len(self)) if counts is None else counts

    @property
    def shape(self) -> tuple[int]:
        """The number of rows. With it, scikit-learn splits a sample into samples, and not lists."""
        return (len(self),)

    @property
    def total(self) -> int:
        """The sum of `counts`."""
        return self._core.total()

    @property
    def mark_kind(self) -> Literal["real", "category"] | None:
        """The kind of the marks, or `None` without any."""
        if self._core.mark_values() is None:
            return None
        return "real" if self._core.categories() is None else "category"

    @property
    def marks(self) -> tuple[tuple[Mark, ...], ...] | None:
        """Each row's marks, with `None` for a missing one; `None` if the sample has none."""
        values = self._core.mark_values()
        if values is not None and self._marks is None:
            missing, categories = np.isnan(values), self._core.categories()
            if categories is None:
                flat = np.where(missing, np.array(None), values).tolist()
            else:
                flat = objects([*categories, None])[np.where(missing, -1, values).astype(int)]
            ends = self.offsets + self._core.has_end_marks() * np.arange(len(self) + 1)
            self._marks = tuple(tuple(flat[a:b]) for a, b in itertools.pairwise(ends.tolist()))
        return self._marks

    @property
    def ids(self) -> NDArray[Any] | None:
        """Each row's id, such as its case, or `None`."""
        return self._columns.id_array

    @property
    def start_times(self) -> NDArray[Any] | None:
        """The time of each row's first event, or `None`."""
        times = times_of(self._core)
        return None if times is None else times.starts

    @property
    def times(self) -> NDArray[Any] | None:
        """Each event's time, aligned with `codes`, or `None`. A read-only view, not a copy."""
        times = times_of(self._core)
        return None if times is None else times.events

    @property
    def cutoff(self) -> Any:
        """When observation stopped, or `None`. For a sum of samples, it is the latest of theirs."""
        times = times_of(self._core)
        return None if times is None or not len(self) else np.fmax.reduce(times.cutoffs)

    @property
    def unfinished(self) -> NDArray[np.bool_] | None:
        """Which rows were said to be open, or `None` if that is left to be inferred."""
        endings = self._core.endings()
        is_open: NDArray[np.bool_] = endings == Ending.OPEN
        return is_open if is_open.any() or (endings != Ending.UNKNOWN).all() else None

    @property
    def attributes(self) -> dict[str, NDArray[Any]]:
        """Arrays with one value per row, by name."""
        return dict(self._columns.attributes)

    @property
    def event_attributes(self) -> dict[str, NDArray[Any]]:
        """Arrays with one value per event, by name. As with `codes`, `offsets` cuts them by row."""
        return dict(self._columns.event_attributes)

    def without_marks(self) -> Sample:
        """The same rows without their marks."""
        return Sample._wrap(self._core.without_marks(), self._columns.without_marks())

    def _elapsed(self) -> Sample:
        """The same rows. Where marks are working times, each becomes what it adds to its case."""
        return Sample._wrap(self._core.with_elapsed_marks(), self._columns)

    def _collapsed(self) -> Sample:
        """Each distinct row once, with its count. Ids, times and attributes go."""
        columns = replace(self._columns, ids=None, attributes={}, event_attributes={})
        return Sample._wrap(self._core.collapse(), columns)

    def _trimmed(self) -> Sample:
        """The same rows over just the symbols and the categories that they use."""
        return Sample._wrap(self._core.trimmed(), self._columns)

    def _deal(self, share: float, seed: int, stream: int = 0) -> NDArray[np.int64]:
        """For each row, how many of its traces go to a random part of about `share` of them."""
        return self._core.deal(share, seed, stream).astype(np.int64)

    def _originals(self, threads: int | None = None) -> NDArray[np.int64] | None:
        """For each row, how many of its traces are not copies; `None` if nothing shows copying."""
        counts = self._core.originals(job("looking for copies", threads))
        return None if counts is None else counts.astype(np.int64)

    def _without_copies(self, threads: int | None = None) -> Sample:
        """The traces that are independent evidence: all of them, unless some were copied."""
        counts = self._originals(threads)
        return self if counts is None else self._part(counts)

    def _part(self, counts: NDArray[np.int64]) -> Sample:
        """The sample with `counts[row]` of each row's trace, without the rows that have none."""
        columns = self._columns.select(np.flatnonzero(counts), self.offsets)
        return Sample._wrap(self._core.part(counts.astype(np.uint64)), columns)

    def __len__(self) -> int:
        return len(self._core)

    def __iter__(self) -> Iterator[tuple[Symbol, ...]]:
        names, codes, offsets = objects(self.symbols), self.codes, self.offsets
        for start in range(0, len(self), _BATCH):
            ends = offsets[start : start + _BATCH + 1]
            flat = tuple(names[codes[ends[0] : ends[-1]]])
            yield from (flat[a:b] for a, b in itertools.pairwise((ends - ends[0]).tolist()))

    @overload
    def __getitem__(self, rows: int) -> tuple[Symbol, ...]: ...
    @overload
    def __getitem__(self, rows: slice | Sequence[int] | NDArray[Any]) -> Sample: ...
    def __getitem__(self, rows: Any) -> tuple[Symbol, ...] | Sample:
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]
        if isinstance(rows, numbers.Integral):
            if not -len(self) <= int(rows) < len(self):
                raise IndexError(f"no row {rows} in a sample of {len(self)}")
            start, end = self.offsets[int(rows) % len(self) :][:2]
            return tuple(self.symbols[code] for code in self.codes[start:end].tolist())
        if isinstance(rows, slice):
            chosen = np.arange(*rows.indices(len(self)))
        else:
            # As in polars' own filters, a condition that is null does not hold.
            kind = str(getattr(rows, "dtype", ""))
            is_condition = kind == "Boolean"
            if kind in ("bool", "boolean") and hasattr(rows, "index"):
                rows = in_row_order(rows, self.ids)
            index = np.asarray(rows.fill_null(False) if is_condition else rows)
            if index.ndim != 1 or (index.size and index.dtype.kind not in "biu"):
                raise TypeError("rows are chosen by an int, a slice, an index array or a mask")
            chosen = np.arange(len(self))[index if index.size else index.astype(np.intp)]
        core = self._core.select(chosen.astype(np.uintp))
        return Sample._wrap(core, self._columns.select(chosen, self.offsets))

    def __add__(self, other: Words) -> Sample:
        other = as_sample(other)
        rows, events = (len(self), len(other)), (len(self.codes), len(other.codes))
        columns = self._columns.concat(other._columns, rows, events)
        return Sample._wrap(self._core.concat(other._core), columns)

    def __eq__(self, other: object) -> bool:
        """Whether the rows have the same symbols, marks and counts, and are open alike."""
        return self._core == other._core if isinstance(other, Sample) else NotImplemented

    def __hash__(self) -> int:
        return hash((len(self), len(self.codes), self.total))

    def __repr__(self) -> str:
        words = "" if self.total == len(self) else f" for {self.total:,} traces"
        marks = "" if self.mark_kind is None else f", {self.mark_kind} marks"
        sizes = f"{counted(len(self.codes), 'event')}, {counted(len(self.symbols), 'symbol')}"
        return f"<Sample: {counted(len(self), 'row')}{words}, {sizes}{marks}>"

    def __getstate__(self) -> dict[str, Any]:
        core = self._core
        return {
            "words": (self.symbols, self.codes, self.offsets.view(np.uintp)),
            "marks": (core.mark_values(), core.categories(), core.has_end_marks()),
            "seconds": core.marks_are_seconds(),
            "working": core.marks_are_working_times(),
            "rows": _row_facts(core),
            "columns": self._columns,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        core = _with_row_facts(_native.Sample.from_arrays(*state["words"]), state["rows"])
        values, categories, at_end = state["marks"]
        if values is not None:
            core = core.with_marks(values, categories, at_end, state["seconds"], state["working"])
        self._adopt(core, state["columns"])


def _row_facts(core: _native.Sample) -> dict[str, Any]:
    """All that `core` holds besides its symbols and marks, as arrays."""
    return {
        "counts": core.counts(),
        "times": times_of(core),
        "endings": core.endings(),
        "cases": core.cases(),
    }


def _with_row_facts(core: _native.Sample, facts: dict[str, Any]) -> _native.Sample:
    if facts["counts"] is not None:
        core = core.with_counts(_as_counts(facts["counts"]))
    if facts["times"] is not None:
        core = with_times(core, facts["times"])
    if facts["cases"] is not None:
        core = core.with_cases(facts["cases"])
    return core.with_endings(facts["endings"])


Words: TypeAlias = Sample | Iterable[Word]
_ARROW = re.compile(r"\w\W? (?:>>?|[-=]+>) \S|\w[-=]+>\w|\w ?[→⇒➔] ?\w")


def _refuse_non_words(words: object) -> None:
    """Refuse what iterates, but not over traces: it would be misread without an error."""
    if isinstance(words, str | bytes | os.PathLike):
        raise TypeError(f"expected a list of traces, not {words!r:.60}: read(path) opens a file")
    if hasattr(words, "columns"):
        raise TypeError("expected a list of traces, not a table: use Sample.from_frame(frame)")
    if hasattr(words, "keys") and not hasattr(words, "index"):
        raise TypeError("expected a list of traces, not a mapping: use Sample(traces, counts=...)")
    if not isinstance(words, Iterable):
        raise TypeError(f"expected a Sample or a list of traces, not {type(words).__name__}")


def _unless_paths(words: Iterable[Word]) -> Iterable[Word]:
    """`words`, unless most of the first are text such as `a > b`, whose letters are no symbols."""
    rest = iter(words)
    first = list(islice(rest, 100))
    paths = [word for word in first if isinstance(word, str) and _ARROW.search(word)]
    if 2 * len(paths) > len(first):
        raise TypeError(
            f"{paths[0]!r:.60} is a str, and so would be a trace of characters: "
            "Sample.from_frame(frame, sequence=column) cuts such paths into symbols, and "
            "list(text) is a trace of characters"
        )
    return words if isinstance(words, Sized) else chain(first, rest)


def _as_counts(counts: ArrayLike) -> NDArray[np.uint64]:
    array = np.asarray(counts)
    if array.ndim != 1:
        raise TypeError("counts must be a flat sequence, with one integer per row")
    if array.dtype.kind not in "iu" or (array < 1).any():
        values: Any = counts
        checked = [checks.integer(f"row {i}: a count", n, 1) for i, n in enumerate(values)]
        array = np.array(checked, dtype=np.int64)
    return array.astype(np.uint64)


def as_sample(words: Words, symbols: Sequence[Symbol] = ()) -> Sample:
    """`words` as a `Sample`. A `str` is refused beside a model's longer `symbols`."""
    if isinstance(words, Sample):
        return words
    _refuse_non_words(words)
    rows = list(words)
    text = next((word for word in rows if isinstance(word, str)), None)
    longer = None if text is None else next((s for s in symbols if len(str(s)) > 1), None)
    if longer is not None:
        raise TypeError(
            f"the trace {text!r:.60} is a str, and so a sequence of characters, but there are "
            f"longer symbols such as {longer!r:.60}: give each trace as a list of symbols"
        )
    return Sample(rows)


def as_samples(a: Words, b: Words) -> tuple[Sample, Sample]:
    """Both as samples. Traces given as `str` are refused beside a sample of longer symbols."""
    first = as_sample(a, b.symbols if isinstance(b, Sample) else ())
    return first, as_sample(b, first.symbols)
