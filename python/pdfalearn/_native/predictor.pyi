from collections.abc import Sequence
from typing import TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model

__all__ = ["Predictor"]

@type_check_only
class Forecast(TypedDict):
    state: NDArray[np.int64]
    next: NDArray[np.int64]
    p_next: NDArray[np.float64]
    actual: NDArray[np.float64]
    outcomes: list[NDArray[np.float64]]
    remaining: NDArray[np.float64]

@final
class Predictor:
    @staticmethod
    def fit(
        model: Model, cases: object, outcomes: Sequence[int], attributes: str, job: Job
    ) -> Predictor: ...
    @staticmethod
    def from_json(json: str) -> Predictor: ...
    def to_json(self, report: str | None) -> str: ...
    def model(self) -> Model: ...
    def outcomes(self) -> list[int]: ...
    def has_durations(self) -> bool: ...
    def attributes(self) -> str: ...
    def asked(self) -> list[bool]: ...
    def rules(self) -> str: ...
    def predict(self, cases: object, every_prefix: bool, level: float, job: Job) -> Forecast: ...
