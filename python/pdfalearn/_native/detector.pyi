import os
from collections.abc import Sequence
from typing import Any, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model, Sample, _Header

__all__ = ["Detector", "Monitor"]

@type_check_only
class _Band(TypedDict):
    shortest: int
    traces: int
    alarms: int

@type_check_only
class _Judgements(TypedDict):
    pvalues: NDArray[np.float64]
    running: NDArray[np.bool_]

@type_check_only
class _Breach(TypedDict):
    given: int
    given_count: int
    other: int
    other_count: int
    exclusive: bool
    support: int

@type_check_only
class _Throughout(TypedDict):
    probability: float
    lacking: list[int]

@type_check_only
class _Shift(TypedDict):
    kind: str
    symbols: list[int]
    number: float
    hits_before: float
    cases_before: float
    hits_after: float
    cases_after: float

@type_check_only
class _Alarm(TypedDict):
    case: str | int | None
    reason: str
    pvalue: float
    position: int
    time: float | None
    number: int
    finding: dict[str, Any]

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
    surprisal: float
    mark_surprisal: float
    surprisals: NDArray[np.float64]
    breach: _Breach | None
    throughout: _Throughout | None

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
    def bands(self) -> list[_Band]: ...
    def judge(self, sample: Sample, complete: bool, job: Job) -> _Judgements: ...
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
