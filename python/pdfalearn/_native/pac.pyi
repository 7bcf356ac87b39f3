from collections.abc import Callable, Iterable
from typing import TypeAlias, final

from . import Job, Pdfa, Sample
from .marked import Gpdfa

__all__ = ["Growth", "balle", "ron_singer_tishby", "sample_counts"]

# Words that were drawn, or a model with how many to simulate and a seed.
_Words: TypeAlias = Sample | tuple[Pdfa, int, int]

@final
class Growth:
    def __new__(cls, mu: float, m0: int, n: int, counts_final: bool) -> Growth: ...
    def grow(self, words: _Words, max_edges: int | None, job: Job) -> int: ...
    def has_stops(self) -> bool: ...
    def can_end(self) -> bool: ...
    def needs_ground(self, nb_symbols: int) -> bool: ...
    def estimate(
        self, words: _Words, symbols: Iterable[str | int], job: Job
    ) -> tuple[Pdfa, int] | None: ...
    def smoothed(self, symbols: Iterable[str | int], gamma_min: float) -> Pdfa: ...

def balle(
    sample: Sample,
    n: int,
    delta: float,
    marks: tuple[str, tuple[float, float] | None] | None,
    test: Callable[[Sample, Sample, float], bool] | None,
    smoothing: bool,
    job: Job,
) -> tuple[Pdfa | Gpdfa, int]: ...
def ron_singer_tishby(sample: Sample, mu: float, m0: int, gamma_min: float, job: Job) -> Pdfa: ...
def sample_counts(model: Pdfa, n: int, seed: int, job: Job) -> Sample: ...
