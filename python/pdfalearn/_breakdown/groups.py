"""The groups that an attribute, or a label for each row, makes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.amounts import MAX_CODES, amount, are_amounts
from .._data.labels import Label, Labels, labels_of, numbered
from .._data.sample import Sample

# Numbers and dates with more distinct values than this are cut into bands. Whole numbers may be
# codes.
_MAX_VALUES, _BANDS = 20, 5
# Past this many groups, the smallest are joined.
_MAX_GROUPS, _OTHERS = 1000, "(smaller groups)"


class Groups(NamedTuple):
    """The groups' names, with `None` for the rows that have no value, and each row's group."""

    names: tuple[Label | None, ...]
    codes: NDArray[np.intp]


def groups_of(sample: Sample, by: str | Iterable[Any], rows: NDArray[np.intp]) -> Groups:
    """The groups of these `rows`. None is empty."""
    labels = labels_of(sample, "by", by)
    labels = _as_numbers(labels) if isinstance(by, str) else labels
    names: list[Label | None] = [*labels.names, None]
    codes, counts = labels.codes[rows] % len(names), sample.counts[rows]
    sizes = np.bincount(codes, counts, len(names))
    if _is_scale(labels.names, sample.attributes[by] if isinstance(by, str) else by):
        names, renumbered = _bands(labels.names, sizes[:-1])
        codes = renumbered[codes]
    elif np.count_nonzero(sizes) > _MAX_GROUPS:
        is_small = np.argsort(np.argsort(-sizes, kind="stable")) >= _MAX_GROUPS - 1
        codes = np.where(is_small[codes], len(names), codes)
        names = [*(name if name is None else str(name) for name in names), _OTHERS]
    used, codes = np.unique(codes, return_inverse=True)
    return Groups(tuple(names[index] for index in used.tolist()), codes)


def _as_numbers(labels: Labels) -> Labels:
    """The labels as numbers, if they are amounts that were kept as text."""
    if not (labels.names and isinstance(labels.names[0], str) and are_amounts(labels.names)):
        return labels
    return numbered(np.array([*map(amount, labels.names), None], float)[labels.codes])


def _is_scale(names: tuple[Label, ...], values: Any) -> bool:
    if len(names) <= _MAX_VALUES:
        return False
    if isinstance(names[0], str):
        # The text of dates sorts as they do.
        return isinstance(values, np.ndarray) and values.dtype.kind == "M"
    return len(names) > MAX_CODES or not all(float(name).is_integer() for name in names)


def _bands(
    names: tuple[Label, ...], sizes: NDArray[Any]
) -> tuple[list[Label | None], NDArray[np.intp]]:
    """Bands of about equal size, and the band of each value and then of a missing one."""
    middles = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
    bands = np.unique(np.minimum(middles * _BANDS, _BANDS - 1).astype(int), return_inverse=True)[1]
    starts = [*np.flatnonzero(np.diff(bands, prepend=-1)).tolist(), len(names)]

    def shown(value: Label) -> str:
        return value.split(".")[0] if isinstance(value, str) else f"{value:.10g}"

    ranges = [
        shown(names[a]) if b == a + 1 else f"{shown(names[a])} to {shown(names[b - 1])}"
        for a, b in itertools.pairwise(starts)
    ]
    return [*ranges, None], np.append(bands, len(ranges))
