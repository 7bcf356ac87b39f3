from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model, Sample

__all__ = ["Mixture", "activities", "fit", "guards", "has_law", "law", "typical_marks", "with_laws"]

_Floats: TypeAlias = NDArray[np.float64]
_Component: TypeAlias = tuple[float, tuple[str, list[float]]]
_Law: TypeAlias = Mixture | list[tuple[int, float]]

@final
class Mixture:
    def __new__(cls, zero: float, components: Sequence[_Component]) -> Mixture: ...
    def parts(self) -> tuple[float, list[_Component]]: ...
    def mean(self) -> float: ...
    def log_density(self, values: _Floats) -> _Floats: ...
    def cdf(self, values: _Floats) -> _Floats: ...
    def quantile(self, values: _Floats) -> _Floats: ...

@type_check_only
class _TypicalMarks(TypedDict):
    medians: _Floats
    means: _Floats

@type_check_only
class _Guard(TypedDict):
    state: int
    symbol: int | None
    elapsed: float
    before: float
    after: float
    visits_after: float
    score: float

@type_check_only
class _Activity(TypedDict):
    state: int
    symbol: int
    working: float
    waiting: float

def guards(model: Model) -> list[_Guard]: ...
def activities(model: Model, sample: Sample | None, job: Job) -> list[_Activity]: ...
def with_laws(
    model: Model,
    laws: Sequence[tuple[int, int | None, _Law]],
    categories: Iterable[str | int] | None,
    seconds: bool,
    first_unmarked: bool,
) -> Model: ...
def fit(model: Model, sample: Sample, job: Job) -> Model: ...
def has_law(model: Model, state: int, index: int | None) -> bool: ...
def law(model: Model, state: int, index: int | None) -> _Law | None: ...
def typical_marks(
    model: Model, steps: Sequence[tuple[int, int | None]], job: Job
) -> _TypicalMarks: ...
