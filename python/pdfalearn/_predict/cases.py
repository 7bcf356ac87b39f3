"""What the core is told of a sample: which of its cases to learn from, and their attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.endings import Ending
from .._data.open_cases import open_cases
from .._data.sample import Sample
from . import times
from .attributes import Attribute, Encoded, encode, with_workload
from .times import Floats

# Guards are learned from about this many prefixes at most. Each takes up to 200 bytes.
_MAX_PREFIXES = 3_000_000
_MIN_CASES = 100
# A case that a list of the open ones lacks is still taken as open if it is so likely to be.
_SURELY_OPEN = 0.9


@dataclass(frozen=True)
class Cases:
    """The core's `Cases`, field by field."""

    sample: _native.Sample
    starts: Floats
    attributes: list[Encoded | None]


def describe(sample: Sample, attributes: Sequence[Attribute | None], latest: bool = False) -> Cases:
    """An attribute that is `None` is left out. `latest` is for predicting at the last event."""
    times.check_durations(sample)
    encoded = [None if own is None else encode(sample, own, latest) for own in attributes]
    return Cases(sample._core, times.starts(sample), encoded)


def open_rows(sample: Sample, threads: int | None) -> NDArray[np.bool_]:
    """The rows that `learn` takes as open."""
    rows: NDArray[np.bool_] = open_cases(sample, threads).sample._core.endings() == Ending.OPEN
    return rows


def open_rows_given(
    sample: Sample, listed: NDArray[np.bool_], threads: int | None
) -> NDArray[np.bool_]:
    """The open rows, given that the `listed` ones are also in a file of running cases.

    That file may hold only some of the open cases, or finished ones too, so the times have a say.
    """
    found = open_cases(sample, threads)
    inferred: NDArray[np.bool_] = found.sample._core.endings() == Ending.OPEN
    # After a symbol that nothing ever follows, a case has ended.
    filled, has_ended = np.diff(sample.offsets) > 0, np.zeros(len(sample), bool)
    lasts = sample.offsets[1:][filled] - 1
    has_ended[filled] = ~np.isin(sample.codes[lasts], np.delete(sample.codes, lasts))
    lists_finished_cases = listed.all() or (listed & has_ended).sum() > listed.sum() / 10
    if lists_finished_cases:
        return inferred
    lists_most_open_cases = found.probabilities[listed].sum() >= found.probabilities.sum() / 2
    others = found.probabilities > _SURELY_OPEN if lists_most_open_cases else inferred
    return (listed & ~has_ended) | others


def for_training(sample: Sample, workload: bool, threads: int | None) -> Sample:
    """The cases that guards are learned from, in elapsed time and with their endings stated.

    Copies are left out, each trace has a row, and the sessions of one case are next to each other.
    """
    sample = sample._elapsed()
    if workload:
        sample = with_workload(sample, open_rows(sample, threads), None)
    sample = open_cases(sample._without_copies(threads), threads).sample
    rows = _repeated_rows(sample)
    if (cases := sample._core.cases()) is not None:
        rows = rows[np.argsort(cases[rows], kind="stable")]
    return sample if np.array_equal(rows, np.arange(len(sample))) else sample[rows]


def _repeated_rows(sample: Sample) -> NDArray[np.intp]:
    """Each row as often as its count says or, past a limit, in proportion to its count."""
    counts = sample.counts.astype(float)
    size = counts @ (np.diff(sample.offsets) + 1)
    share = min(max(_MAX_PREFIXES / size, _MIN_CASES / counts.sum()), 1.0)
    repeats = np.diff(np.round(share * np.cumsum(counts)), prepend=0).astype(np.intp)
    return np.repeat(np.arange(len(sample)), repeats)
