"""What the core is told of a sample: its traces, times and attributes, and which still run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._data.sample import Sample
from .._data.symbols import Symbol, symbol_indices
from .._data.times import Moment
from . import times
from .attributes import Attribute, encode
from .times import Floats

# Guards are learned from about this many prefixes at most. Each takes up to 200 bytes.
_MAX_PREFIXES = 3_000_000
_MIN_CASES = 100


@dataclass(frozen=True)
class Cases:
    """The core's `Cases`, field by field."""

    sample: _native.Sample
    starts: Floats
    running: NDArray[np.bool_]
    waited: Floats
    attributes: list[tuple[Floats, bool] | None]


def describe(
    sample: Sample,
    attributes: Sequence[Attribute | None],
    running: NDArray[np.bool_],
    waited: Floats,
    *,
    finished: Sample | None = None,
    latest: bool = False,
) -> Cases:
    """An attribute that is `None` is left out. `latest` is for predicting only at the last event.

    The workload counts the cases of `sample` and the `finished` ones.
    """
    times.check_durations(sample)

    def values(attribute: Attribute | None) -> tuple[Floats, bool] | None:
        if attribute is None:
            return None
        if attribute.source != "workload":
            return encode(sample, attribute, latest)
        return (
            (times.open_cases(sample, running, finished), True) if times.is_dated(sample) else None
        )

    return Cases(sample._core, times.starts(sample), running, waited, list(map(values, attributes)))


def unfinished_rows(
    sample: Sample, unfinished: ArrayLike | None, final: Symbol | Iterable[Symbol] | None
) -> NDArray[np.bool_]:
    """The rows that are said to be unfinished, and those that have no `final` symbol."""
    rows: NDArray[Any] = np.zeros(len(sample), bool) if unfinished is None else np.array(unfinished)
    if rows.dtype != bool:
        raise TypeError("unfinished must be a mask, with True or False for each row")
    if rows.shape != (len(sample),):
        raise ValueError(f"unfinished has {rows.size:,} values for {len(sample):,} rows")
    if final is not None:
        finals = np.append(
            0, np.cumsum(np.isin(sample.codes, symbol_indices("final", final, sample.symbols)))
        )
        rows |= np.diff(finals[sample.offsets]) == 0
    if rows.all():
        raise ValueError("there is no finished case to learn from")
    return rows


def waits_at_cutoff(sample: Sample, running: NDArray[np.bool_], cutoff: Moment | None) -> Floats:
    """How long the running cases had waited at `cutoff`, or else at the log's last event."""
    if cutoff is None:
        ends = times.ends(sample)
        if not times.is_dated(sample) or np.isnan(ends).all():
            return np.zeros(len(sample))
        cutoff = float(np.nanmax(ends))
    return np.where(running, times.waits(sample, "cutoff", cutoff), 0.0)


def training_rows(sample: Sample) -> NDArray[np.intp]:
    """Each row as often as its count says or, past a limit, in proportion to its count."""
    counts = sample.counts.astype(float)
    size = counts @ (np.diff(sample.offsets) + 1)
    share = min(max(_MAX_PREFIXES / size, _MIN_CASES / counts.sum()), 1.0)
    repeats = np.diff(np.round(share * np.cumsum(counts)), prepend=0).astype(np.intp)
    return np.repeat(np.arange(len(sample)), repeats)
