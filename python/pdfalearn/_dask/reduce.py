"""Counted samples: made from parts, thinned, and merged in a tree.

Every task here is a pure function of its inputs, so one that runs again after a worker is lost
gives what it gave before.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._data.sample import Sample
from .._formats.traces.selection import Remarks
from .parts import Part, row_bytes, stored_bytes


@dataclass(frozen=True)
class Held:
    """What a worker keeps of a part.

    Attributes:
        counted: Its distinct traces with their counts, without times or real marks.
        detailed: If it had those, a random `share` of its traces with them.
        size: The bytes that all its traces would take if no repeats were collapsed.
    """

    counted: Sample
    detailed: Sample | None
    share: float
    size: float
    remarks: Remarks

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill to disk."""
        return sum(stored_bytes(own) for own in (self.counted, self.detailed) if own is not None)


@dataclass(frozen=True)
class Summary:
    """What is known of some traces.

    Attributes:
        distinct: The traces with their counts, or `None` if there is none or they pass the budget.
        is_detailed: Whether the traces had times or real marks, which `distinct` lacks.
        share: The least `Held.share`.
        size: The sum of `Held.size`.
    """

    distinct: Sample | None
    words: int
    is_detailed: bool
    share: float
    size: float
    remarks: Remarks

    def __sizeof__(self) -> int:
        return 0 if self.distinct is None else stored_bytes(self.distinct)


def tree(leaves: Sequence[Any], merge: Callable[..., Any], *arguments: Any) -> Any:
    """Merges values in pairs. With a delayed `merge`, no task holds more than two of them."""
    while len(leaves) > 1:
        pairs = zip(leaves[::2], leaves[1::2], strict=False)
        merged = [merge(first, second, *arguments) for first, second in pairs]
        leaves = [*merged, *leaves[2 * len(merged) :]]
    return leaves[0]


def join(first: Sample | None, second: Sample | None) -> Sample | None:
    """The traces of both. The alphabet is that of both, even if one has no rows."""
    if first is None or second is None:
        return second if first is None else first
    joined = first + second
    return joined if _is_detailed(joined) else joined._collapsed()


def _is_detailed(sample: Sample) -> bool:
    return sample.times is not None or sample.mark_kind == "real"


def hold(part: Part, room: float, seed: int, number: int) -> Held:
    """The part with this `number`, of whose times and real marks about `room` bytes are kept."""
    sample = Sample._wrap(part.sample._core, replace(part.sample._columns, ids=None))
    size = float(row_bytes(sample) @ sample.counts.astype(float))
    if not _is_detailed(sample):
        return Held(sample._collapsed(), None, 1.0, size, part.remarks)
    share = min(1.0, room / size) if size else 1.0
    counted = (sample.without_marks() if sample.mark_kind == "real" else sample)._collapsed()
    # The random stream must differ from that of `thin`.
    kept = _thinned(sample, share, seed, 2**32 + number)
    return Held(counted, kept, share, size, part.remarks)


def summarize(held: Held, budget: int) -> Summary:
    counted, is_detailed = held.counted, held.detailed is not None
    distinct = counted if 0 < stored_bytes(counted) <= budget else None
    return Summary(distinct, counted.total, is_detailed, held.share, held.size, held.remarks)


def merge(first: Summary, second: Summary, budget: int) -> Summary:
    """More traces never take less room, so what fits does not depend on the shape of the tree."""
    fits = all(side.distinct is not None or not side.words for side in (first, second))
    distinct = join(first.distinct, second.distinct) if fits else None
    return Summary(
        distinct if distinct is not None and stored_bytes(distinct) <= budget else None,
        first.words + second.words,
        first.is_detailed or second.is_detailed,
        min(first.share, second.share),
        first.size + second.size,
        first.remarks + second.remarks,
    )


def thin(held: Held, fraction: float, seed: int, number: int) -> Sample | None:
    """Keeps each trace of the part with this `number` with probability `fraction`."""
    if not len(held.counted):
        return None
    sample = held.counted if held.detailed is None else held.detailed
    return _thinned(sample, fraction / held.share, seed, number)


def _thinned(sample: Sample, share: float, seed: int, stream: int) -> Sample:
    return sample if share >= 1 else sample._part(sample._deal(share, seed, stream))
