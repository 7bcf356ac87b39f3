"""A sample as the tests take it: without copies, and with its open cases stated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.headless_cases import warn_of_headless_cases
from .._data.open_cases import open_cases
from .._data.sample import Sample


class Evidence(NamedTuple):
    """What a user's sample can show.

    Attributes:
        given: The user's sample, whose counts and ids are shown.
        sample: Its traces that are not copies, which are tested.
        rows: For each row of `sample`, its row in `given`.
    """

    given: Sample
    sample: Sample
    rows: NDArray[np.intp]

    @property
    def open_cases(self) -> int:
        """How many of the tested traces are open."""
        is_open = self.sample.unfinished
        return 0 if is_open is None else int(self.sample.counts[is_open].sum())


def evidence_of(sample: Sample, threads: int | None) -> Evidence:
    """The evidence in one sample."""
    warn_of_headless_cases(sample)
    return _with_open_cases(_without_copies(sample, threads), threads)


def evidence_of_both(a: Sample, b: Sample, threads: int | None) -> tuple[Evidence, Evidence]:
    """The evidence in two samples that are to be compared.

    Their open cases are found together, since only older cases show how long a wait can be.
    """
    first, second = _without_copies(a, threads), _without_copies(b, threads)
    if a.times is None or b.times is None or a.times.dtype.kind != b.times.dtype.kind:
        return _with_open_cases(first, threads), _with_open_cases(second, threads)
    joined = Sample._wrap(first.sample._core.concat(second.sample._core))
    both, split = open_cases(joined, threads).sample, len(first.sample)
    return first._replace(sample=both[:split]), second._replace(sample=both[split:])


def _without_copies(sample: Sample, threads: int | None) -> Evidence:
    counts = sample._originals(threads)
    if counts is None:
        return Evidence(sample, sample, np.arange(len(sample)))
    return Evidence(sample, sample._part(counts), np.flatnonzero(counts))


def _with_open_cases(evidence: Evidence, threads: int | None) -> Evidence:
    if evidence.sample.times is None:
        return evidence
    return evidence._replace(sample=open_cases(evidence.sample, threads).sample)
