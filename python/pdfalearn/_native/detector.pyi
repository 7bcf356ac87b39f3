import os
from collections.abc import Sequence
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model, Sample, _Header

__all__ = ["Detector", "Monitor"]

_Breach: TypeAlias = tuple[tuple[int, int], tuple[int, int], bool, int]
_Shift: TypeAlias = tuple[str, list[int], float, tuple[float, float], tuple[float, float]]
_Alarm: TypeAlias = tuple[str | int | None, str, float, int, float | None, int, dict[str, Any]]

@type_check_only
class _Explanation(TypedDict):
    pvalue: float
    position: int
    reason: str
    state: int
    expected: list[int]
    observed: int | None
    previous: int | None
    mark: float
    surprisal: tuple[float, float]
    surprisals: NDArray[np.float64]
    breach: _Breach | None
    throughout: tuple[float, list[int]] | None

@final
class Detector:
    @staticmethod
    def fit(
        normal: Sample,
        false_alarm_rate: float,
        max_states: int | None,
        seed: int,
        job: Job,
    ) -> Detector: ...
    @staticmethod
    def from_json(json: str) -> Detector: ...
    def to_json(self, report: str | None) -> str: ...
    def false_alarm_rate(self) -> float: ...
    def model(self) -> Model: ...
    def bands(self) -> list[tuple[int, int, int]]: ...
    def pvalues(self, sample: Sample, complete: bool, job: Job) -> NDArray[np.float64]: ...
    def explain(
        self, sample: Sample, rows: Sequence[int], complete: bool, job: Job
    ) -> list[_Explanation]: ...

@type_check_only
class _Options(TypedDict):
    idle: float | None
    max_cases: int
    drift_rate: float | None

@type_check_only
class _Loaded(TypedDict):
    header: _Header
    core: Monitor

@final
class Monitor:
    def __new__(
        cls,
        detector: Detector,
        idle: float | None,
        max_cases: int,
        drift_rate: float | None,
        job: Job,
    ) -> Monitor: ...
    @staticmethod
    def from_json(json: str) -> Monitor: ...
    def to_json(self, report: str | None) -> str: ...
    def detector(self) -> Detector: ...
    def save(self, path: str | os.PathLike[str], fields: str) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> _Loaded: ...
    def options(self) -> _Options: ...
    def set_limits(self, idle: float | None, max_cases: int) -> None: ...
    def counts(self) -> dict[str, int]: ...
    def end_all(self) -> list[_Alarm] | None: ...
    def last_dropped(self) -> str | int | None: ...
    def open_cases(self) -> list[str | int]: ...
    def push(
        self, case: str | int, symbol: str | int, time: float | None, mark: float | str | None
    ) -> list[_Alarm] | None: ...
    def push_rows(self, rows: object) -> list[_Alarm] | None: ...
    def end(self, case: str | int) -> list[_Alarm] | None: ...
    def tick(self, now: float) -> list[_Alarm] | None: ...
