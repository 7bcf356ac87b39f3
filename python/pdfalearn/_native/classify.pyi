from collections.abc import Sequence
from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model, Sample

__all__ = [
    "FEATURES",
    "Classifier",
    "Evidence",
    "Matrix",
    "learn_each",
    "learn_labelled",
    "log_gamma",
]

_Floats: TypeAlias = NDArray[np.float64]

FEATURES: int

@type_check_only
class _Contrast(TypedDict):
    run: list[int | None]
    shares: tuple[float, float]

@type_check_only
class _Class(TypedDict):
    label: str | int | float | bool
    traces: int
    length: float
    typical: list[list[int]]
    contrasts: list[_Contrast]

@type_check_only
class _Features(TypedDict):
    situations: NDArray[np.uintp]
    values: _Floats

@final
class Evidence:
    def __new__(cls, models: Sequence[Model], traces: Sequence[int]) -> Evidence: ...
    @staticmethod
    def fit(
        models: Sequence[Model], parts: Sequence[Sample], graphs: Sequence[Model], job: Job
    ) -> Evidence: ...
    def bagged(self, others: Sequence[Evidence]) -> Evidence: ...
    def features(
        self, sample: Sample, rows: Sequence[int], lengths: Sequence[int], job: Job
    ) -> _Features: ...

@final
class Classifier:
    def __new__(
        cls,
        classes: Sequence[_Class],
        evidence: Evidence,
        weights: Sequence[Sequence[Sequence[float]]],
    ) -> Classifier: ...
    @staticmethod
    def from_json(json: str) -> Classifier: ...
    def to_json(self, report: str | None) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def classes(self) -> list[_Class]: ...
    def models(self) -> list[Model]: ...
    def probabilities(self, sample: Sample, complete: bool, job: Job) -> _Floats: ...
    def terms(self, sample: Sample, complete: bool) -> list[list[float]]: ...

@final
class Matrix:
    @staticmethod
    def of_steps(model: Model, sample: Sample) -> Matrix: ...
    @staticmethod
    def of_symbols(sample: Sample, pairs: bool) -> Matrix: ...
    @staticmethod
    def of_patterns(sample: Sample) -> Matrix: ...
    def contexts(self) -> NDArray[np.int32]: ...
    def symbols(self) -> NDArray[np.int32]: ...
    def presence(self) -> Matrix: ...
    def times(self, dense: _Floats, size: int) -> _Floats: ...
    def transposed_times(self, dense: _Floats, size: int) -> _Floats: ...

def learn_each(
    parts: Sequence[Sample], max_states: int | None, select: bool, job: Job
) -> list[Model]: ...
def learn_labelled(
    parts: Sequence[Sample], error_rate: float, symbol_weight: float, threshold: float, job: Job
) -> Model: ...
def log_gamma(values: _Floats) -> _Floats: ...
