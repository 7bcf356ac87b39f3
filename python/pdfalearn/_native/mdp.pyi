from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Sample, _Name

__all__ = ["Mdp", "Prober", "Strategy", "learn", "runs"]

@type_check_only
class Transition(TypedDict):
    input: int
    output: int
    next: int
    probability: float
    count: int

@type_check_only
class Taken(TypedDict):
    next: int
    probability: float

@type_check_only
class Untried(TypedDict):
    state: int
    input: int

@type_check_only
class Rule(TypedDict):
    steps_left: int
    input: int

@type_check_only
class Bounds(TypedDict):
    low: float
    high: float

@type_check_only
class Status(TypedDict):
    steps: int
    states: int
    width: float | None
    is_settled: bool

@final
class Mdp:
    def __new__(
        cls,
        inputs: Iterable[_Name],
        outputs: Iterable[_Name],
        states: Sequence[Sequence[tuple[int, int, int, float]]],
    ) -> Mdp: ...
    @staticmethod
    def from_json(json: str) -> Mdp: ...
    def to_json(self, report: str | None) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def nb_states(self) -> int: ...
    def inputs(self) -> tuple[_Name, ...]: ...
    def outputs(self) -> tuple[_Name, ...]: ...
    def stored(self, state: int) -> list[Transition]: ...
    def untried(self) -> list[Untried]: ...
    def step(self, state: int, input: int, output: int, smoothing: bool) -> Taken | None: ...
    def follow(self, state: int, input: int, output: int) -> int: ...
    def log_probabilities(self, runs: Sample, smoothing: bool, job: Job) -> NDArray[np.float64]: ...
    def simulate(self, inputs: Sequence[int], seed: int) -> list[int]: ...
    def sample(
        self, n: int, steps: int, strategy: Strategy | None, seed: int, job: Job
    ) -> Sample: ...
    def strategy(
        self, goal: Sequence[int], avoid: Sequence[int], steps: int | None, maximize: bool, job: Job
    ) -> Strategy: ...
    def bounds(
        self,
        goal: Sequence[int],
        avoid: Sequence[int],
        steps: int | None,
        maximize: bool,
        delta: float,
        job: Job,
    ) -> Bounds: ...

@final
class Prober:
    def __new__(
        cls,
        inputs: Iterable[_Name],
        max_steps: int,
        goals: Iterable[_Name],
        goal_steps: int | None,
        tolerance: float | None,
        delta: float,
        seed: int,
        journal: str | None,
    ) -> Prober: ...
    def prepare(self, job: Job) -> bool: ...
    def run(self, step: Callable[[_Name], _Name]) -> None: ...
    def runs(self) -> Sample: ...
    def close(self) -> None: ...
    def status(self) -> Status: ...

@final
class Strategy:
    def chances(self) -> list[float]: ...
    def rules(self) -> list[list[Rule]]: ...
    def input(self, state: int, taken: int) -> int | None: ...

def runs(runs: Iterable[Iterable[Sequence[_Name]]]) -> Sample: ...
def learn(runs: Sample, pooling: bool, changes: str | None, job: Job) -> Mdp: ...
