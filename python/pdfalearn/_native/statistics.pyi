from collections.abc import Sequence
from typing import Literal, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Sample

__all__ = ["Growth", "discrepancy", "matches"]

@type_check_only
class _Event(TypedDict):
    at_start: bool
    symbols: tuple[str | int, ...]
    at_end: bool
    marks: frozenset[str | int] | float | None

@type_check_only
class _Shape(TypedDict):
    alphabet_size: int
    nb_categories: int
    longest: int
    missing_marks: bool

@type_check_only
class _Discrepancy(TypedDict):
    value: float
    event: _Event
    counts: list[int]
    marks: str | None
    shape: _Shape

@final
class Growth:
    def __new__(
        cls, events: str, marks: str | None, depth: int | None, shape: _Shape
    ) -> Growth: ...
    def radius(self, sizes: Sequence[int], delta: float) -> float: ...
    def interval(
        self, value: float, sizes: Sequence[int], delta: float, tight: bool
    ) -> tuple[float, float]: ...
    def verdict(
        self, value: float, sizes: Sequence[int], delta: float, mu: float | None, tight: bool
    ) -> Literal["distinct", "close", "unclear"]: ...
    def words_needed(self, mu: float, delta: float, tight: bool) -> int: ...

def discrepancy(
    a: Sample, b: Sample, events: str, marks: str | None, depth: int | None, job: Job
) -> _Discrepancy: ...
def matches(sample: Sample, event: _Event) -> NDArray[np.bool_]: ...
