from collections.abc import Callable, Iterable
from typing import TypeAlias, TypedDict, final, type_check_only

from . import Job, Model, Sample

__all__ = ["Growth", "balle", "ron_singer_tishby", "sample_counts"]

# Traces that were drawn, or a model with how many to simulate and a seed.
_Words: TypeAlias = Sample | tuple[Model, int, int]

@type_check_only
class _Estimated(TypedDict):
    model: Model
    left_graph: int

@type_check_only
class _Certified(TypedDict):
    model: Model
    certified_states: int

@final
class Growth:
    def __new__(cls, mu: float, m0: int, n: int, counts_final: bool) -> Growth: ...
    def grow(self, words: _Words, max_edges: int | None, job: Job) -> int: ...
    def has_stops(self) -> bool: ...
    def can_end(self) -> bool: ...
    def needs_ground(self, nb_symbols: int) -> bool: ...
    def estimate(
        self, words: _Words, symbols: Iterable[str | int], job: Job
    ) -> _Estimated | None: ...
    def smoothed(self, symbols: Iterable[str | int], gamma_min: float) -> Model: ...

def balle(
    sample: Sample,
    n: int,
    delta: float,
    marks: tuple[str, tuple[float, float] | None] | None,
    test: Callable[[Sample, Sample, float], bool] | None,
    smoothing: bool,
    job: Job,
) -> _Certified: ...
def ron_singer_tishby(sample: Sample, mu: float, m0: int, gamma_min: float, job: Job) -> Model: ...
def sample_counts(model: Model, n: int, seed: int, job: Job) -> Sample: ...
