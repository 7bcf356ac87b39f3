from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypedDict, final, type_check_only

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
    "since",
    "times_left",
]

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = Sequence[int | None]

@type_check_only
class _Start(Protocol):
    @property
    def prefix(self) -> Sequence[int]: ...
    @property
    def elapsed(self) -> float | None: ...
    @property
    def since(self) -> _Indices | None: ...

@type_check_only
class _Outlook(TypedDict):
    probability: float
    mean: float
    is_lower_bound: bool

@type_check_only
class _Distribution(TypedDict):
    times: _Floats
    cumulative: _Floats
    error: float
    probability: float
    mean: float

@final
class Passage:
    def __new__(cls, model: Model, goal: _Indices, job: Job) -> Passage: ...
    def outlook(self, start: _Start, job: Job) -> _Outlook: ...
    def distribution(self, start: _Start, seed: int, job: Job) -> _Distribution: ...

def times_left(model: Model, job: Job) -> _Floats: ...
def since(model: Model, symbols: _Indices, values: Sequence[float], job: Job) -> _Floats: ...
def reach(model: Model, goal: _Indices, avoid: _Indices, job: Job) -> _Floats: ...
def expected_counts(model: Model, symbols: _Indices, job: Job) -> _Floats: ...
def ends_with(model: Model, symbols: _Indices, job: Job) -> _Floats: ...
def reach_through(model: Model, goal: _Indices, chances: Sequence[float], job: Job) -> _Floats: ...
def likeliest_entries(model: Model, job: Job) -> list[tuple[int, int] | None]: ...
