from collections.abc import Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from . import Job, Model

__all__ = [
    "Passage",
    "ends_with",
    "expected_counts",
    "likeliest_entries",
    "reach",
    "reach_through",
]

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = Sequence[int | None]

@final
class Passage:
    def __new__(cls, model: Model, goal: _Indices, job: Job) -> Passage: ...
    def chance(self, start: int | None) -> float: ...
    def mean(self, start: int | None) -> float: ...
    def distribution(
        self, start: int | None, seed: int, job: Job
    ) -> tuple[_Floats, _Floats, float]: ...

def reach(model: Model, goal: _Indices, avoid: _Indices, job: Job) -> _Floats: ...
def expected_counts(model: Model, symbols: _Indices, job: Job) -> _Floats: ...
def ends_with(model: Model, symbols: _Indices, job: Job) -> _Floats: ...
def reach_through(model: Model, goal: _Indices, chances: Sequence[float], job: Job) -> _Floats: ...
def likeliest_entries(model: Model, job: Job) -> list[tuple[int, int] | None]: ...
