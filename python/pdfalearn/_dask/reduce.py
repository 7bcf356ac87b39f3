"""Counted samples: made from parts, thinned, and merged in a tree.

Every task here is a pure function of its inputs, so one that runs again after a worker is lost
gives what it gave before.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import delayed

from .._data.sample import Sample
from .._formats.traces.selection import Remarks
from .parts import Part, event_bytes, stored_bytes


@dataclass(frozen=True)
class Summary:
    """What is known of some traces.

    Attributes:
        distinct: The traces with their counts, or `None` if there is none or they pass the budget.
        size: The bytes that the traces would take if no repeats were collapsed.
    """

    distinct: Sample | None
    words: int
    size: float
    remarks: Remarks

    def __sizeof__(self) -> int:
        return 0 if self.distinct is None else stored_bytes(self.distinct)


def tree(leaves: Sequence[Any], merge: Callable[..., Any], *arguments: Any) -> Any:
    """Merges delayed values in pairs, so that no task holds more than two of them."""
    while len(leaves) > 1:
        pairs = zip(leaves[::2], leaves[1::2], strict=False)
        merged = [delayed(merge)(first, second, *arguments) for first, second in pairs]
        leaves = [*merged, *leaves[2 * len(merged) :]]
    return leaves[0]


def join(first: Sample | None, second: Sample | None) -> Sample | None:
    """The traces of both. The alphabet is that of both, even if one has no rows."""
    if first is None or second is None:
        return second if first is None else first
    return (first + second)._collapsed()


def summarize(part: Part, budget: int) -> Summary:
    sample = part.sample
    sizes = 16.0 + event_bytes(sample) * np.diff(sample.offsets)
    fits = 0 < stored_bytes(sample) <= budget and sample.mark_kind != "real"
    size = float(np.sum(sizes * sample.counts))
    return Summary(sample if fits else None, sample.total, size, part.remarks)


def merge(first: Summary, second: Summary, budget: int) -> Summary:
    """More traces never take less room, so what fits does not depend on the shape of the tree."""
    fits = all(side.distinct is not None or not side.words for side in (first, second))
    distinct = join(first.distinct, second.distinct) if fits else None
    return Summary(
        distinct if distinct is not None and stored_bytes(distinct) <= budget else None,
        first.words + second.words,
        first.size + second.size,
        first.remarks + second.remarks,
    )


def thin(part: Part, fraction: float, seed: int, number: int) -> Sample | None:
    """Keeps each trace of the part with this `number` with probability `fraction`."""
    if not len(part.sample):
        return None
    return part.sample._part(part.sample._deal(fraction, seed, number))
