"""What became of each case on its way to a goal, and when."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._data.open_cases import open_cases
from .._data.sample import Sample, as_sample
from .._data.symbols import END, End, Symbol, Word, symbol_indices
from .._data.times import seconds, times_of
from .._model.questions import Goal
from .._util.messages import phrase, warn
from .._util.text import counted

Unit = Literal["seconds", "time", "marks", "steps"]


class Outcome(enum.IntEnum):
    """How the watch over a case ended, numbered as the core has it."""

    CENSORED = 0
    REACHED = 1
    MISSED = 2


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The cases that a question is about. Each array has an entry for each of their rows.

    Attributes:
        goal: The symbols that end the wait.
        unit: That of the times. `"time"` is the unit of a time column that holds plain numbers.
        is_certain: Whether every case reaches the goal in time.
        is_inferred: Whether the open cases were inferred, and not stated.
        independent: The share of the sample's traces that are not copies.
        rows: The row's number in the sample.
        times: How long it took until the outcome.
        outcomes: An `Outcome`.
        counts: How many cases the row stands for.
        steps: The steps until the outcome. Ending, or waiting at the cut-off, is one.
        may_wait_longer: Whether it stands where some cases that seem to have ended may only be
            waiting for longer than the log lasts.
    """

    goal: tuple[Symbol | End, ...]
    unit: Unit
    is_certain: bool
    is_inferred: bool
    independent: float
    rows: NDArray[np.intp]
    times: NDArray[np.float64]
    outcomes: NDArray[np.uint8]
    counts: NDArray[np.int64]
    steps: NDArray[np.intp]
    may_wait_longer: NDArray[np.bool_]

    @property
    def weights(self) -> NDArray[np.float64]:
        """How many independent cases each row stands for."""
        return self.counts.astype(np.float64) * self.independent

    def select(self, chosen: NDArray[Any]) -> FollowUp:
        """The entries at some indices, or under a mask."""
        arrays = ("rows", "times", "outcomes", "counts", "steps", "may_wait_longer")
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})


def follow(
    sample: Sample,
    goal: Goal = END,
    *,
    since: Goal | None = None,
    after: Word = (),
    avoid: Goal = (),
    threads: int | None = None,
) -> FollowUp:
    """Each case of `sample` from where the question starts, until its outcome or the cut-off."""
    goals, ends_at_goal = _indices("goal", goal, sample)
    if not goals and not ends_at_goal:
        raise ValueError("goal is empty: give it at least one symbol")
    is_inferred, originals = sample.unfinished is None, sample._originals(threads)
    independent = 1.0 if originals is None else int(originals.sum()) / sample.total
    sample, _, _, cut_short = open_cases(sample, threads)
    codes, firsts, ends = sample.codes, sample.offsets[:-1], sample.offsets[1:]

    starts, is_asked = _starts(sample, since, after)
    avoided = _indices("avoid", avoid, sample)[0]
    stops = _next_of(codes, goals + avoided, starts)
    has_stop = is_asked & (stops < ends)
    is_open = np.zeros(len(sample), bool) if sample.unfinished is None else sample.unfinished
    outcomes = np.full(len(sample), Outcome.REACHED if ends_at_goal else Outcome.MISSED, np.uint8)
    outcomes[is_open] = Outcome.CENSORED
    is_goal = np.isin(codes[stops[has_stop]], goals)
    outcomes[has_stop] = np.where(is_goal, Outcome.REACHED, Outcome.MISSED)

    unit, events, begun, ended = _clock(sample, is_open)
    has_begun = is_asked & (starts > firsts)
    begun[has_begun], ended[has_stop] = events[starts[has_begun] - 1], events[stops[has_stop]]
    times = ended - begun if unit == "marks" else np.maximum(seconds(ended - begun), 0.0)
    if untimed := int(sample.counts[is_asked & np.isnan(times)].sum()):
        warn(f"left out {counted(untimed, 'case')} whose times are missing")
    named = (*(sample.symbols[index] for index in goals), *[END] * ends_at_goal)
    steps = np.minimum(stops, ends) - starts + 1
    rows = np.arange(len(sample))
    may_wait_longer = np.isin(rows, cut_short) & ~has_stop & is_inferred
    arrays = rows, times, outcomes, sample.counts, steps, may_wait_longer
    is_certain = ends_at_goal and not avoided
    everyone = FollowUp(named, unit, is_certain, is_inferred, independent, *arrays)
    return everyone.select(is_asked & ~np.isnan(times))


def _indices(name: str, symbols: Goal, sample: Sample) -> tuple[list[int], bool]:
    """The argument `name` as sorted indices into the alphabet, and whether it has `END`."""
    is_one = isinstance(symbols, str) or not isinstance(symbols, Iterable)
    many: list[Any] = [symbols] if is_one else list(symbols)  # type: ignore[arg-type]
    indices = symbol_indices(name, [each for each in many if each is not END], sample.symbols)
    return sorted(indices), END in many


def _next_of(
    codes: NDArray[np.uint32], symbols: list[int], starts: NDArray[np.intp]
) -> NDArray[np.intp]:
    """The index of the first of `symbols` at or after each start. It may lie in a later row."""
    places = np.append(np.flatnonzero(np.isin(codes, symbols)), len(codes))
    return places[places.searchsorted(np.minimum(starts, len(codes)))]


def _starts(
    sample: Sample, since: Goal | None, after: Word
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """For each row, the index of the first event that counts, and whether the row does."""
    codes, starts, ends = sample.codes, sample.offsets[:-1], sample.offsets[1:]
    prefix = [_indices("after", s, sample)[0][0] for s in as_sample([after], sample.symbols)[0]]
    is_asked = starts + len(prefix) <= ends
    for position, code in enumerate(prefix):
        is_asked[is_asked] = codes[starts[is_asked] + position] == code
    starts = starts + len(prefix)
    if since is None:
        return starts, is_asked
    symbols, has_end = _indices("since", since, sample)
    if has_end or not symbols or {*symbols} & {*prefix}:
        raise ValueError(phrase("{since=} must be a symbol that is not in {after=}, nor the end"))
    found = _next_of(codes, symbols, starts)
    return found + 1, is_asked & (found < ends)


def _clock(
    sample: Sample, is_open: NDArray[np.bool_]
) -> tuple[Unit, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The unit, and the time of each event, of each row's start, and of the last that was seen."""
    times, lengths = times_of(sample._core), np.diff(sample.offsets)
    if times is not None and times.events is not None:
        ended, is_filled = times.starts.copy(), lengths > 0
        ended[is_filled] = times.events[sample.offsets[1:][is_filled] - 1]
        unit: Unit = "seconds" if times.events.dtype.kind == "M" else "time"
        ended = np.where(is_open, np.fmax(ended, times.cutoffs), ended)
        return unit, times.events, times.starts.copy(), ended
    if sample.mark_kind != "real":
        offsets = sample.offsets.astype(float)
        return "steps", np.arange(1.0, offsets[-1] + 1), offsets[:-1].copy(), offsets[1:]
    sums, totals = running_marks(sample)
    unit = "seconds" if sample._core.marks_are_seconds() else "marks"
    return unit, sums, np.zeros(len(sample)), totals


def step_times(sample: Sample) -> NDArray[np.float64]:
    """What each event adds to the time that `follow` measures. It is 0 where a time is missing."""
    _, events, begun, _ = _clock(sample, np.zeros(len(sample), bool))
    before, is_filled = np.roll(events, 1), np.diff(sample.offsets) > 0
    before[sample.offsets[:-1][is_filled]] = begun[is_filled]
    return np.nan_to_num(seconds(events - before))


def running_marks(sample: Sample) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The sum of a row's real marks up to each of its events, and up to its end."""
    from .._util import polars as pl

    at_end = sample._core.has_end_marks()
    sizes = np.diff(sample.offsets) + at_end
    rows, values = np.repeat(np.arange(len(sample)), sizes), sample._core.mark_values()
    marks = pl.DataFrame({"row": rows, "mark": values}).fill_nan(0.0)
    sums = marks.select(pl.col("mark").cum_sum().over("row"))["mark"].to_numpy()
    lasts, totals = np.cumsum(sizes)[sizes > 0] - 1, np.zeros(len(sample))
    totals[sizes > 0] = sums[lasts]
    return (np.delete(sums, lasts) if at_end else sums), totals
