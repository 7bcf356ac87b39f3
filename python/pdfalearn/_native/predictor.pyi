from collections.abc import Sequence
from typing import Any, TypedDict, final, type_check_only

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
    remaining_low: NDArray[np.float64]
    remaining_high: NDArray[np.float64]

@final
class Predictor:
    @staticmethod
    def fit(
        model: Model,
        cases: object,
        outcomes: Sequence[int],
        attributes: list[dict[str, Any]],
        job: Job,
    ) -> Predictor: ...
    @staticmethod
    def from_json(json: str) -> Predictor: ...
    def to_json(self, report: str | None) -> str: ...
    def model(self) -> Model: ...
    def outcomes(self) -> list[int]: ...
    def has_durations(self) -> bool: ...
    def knows_waits(self) -> bool: ...
    def attributes(self) -> list[dict[str, Any]]: ...
    def asked(self) -> list[bool]: ...
    def rules(self) -> list[dict[str, Any]]: ...
    def predict(
        self, cases: object, waited: NDArray[np.float64] | None, level: float, job: Job
    ) -> Forecast: ...
