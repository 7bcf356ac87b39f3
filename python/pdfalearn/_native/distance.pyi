from typing import TypedDict, type_check_only

from . import Job, Model

__all__ = ["distance", "distinguishability", "marked_kl"]

@type_check_only
class _Distance(TypedDict):
    value: float
    low: float
    high: float
    confidence: float
    exact: bool

def distance(
    a: Model, b: Model, metric: str, tolerance: float, seed: int, job: Job
) -> _Distance: ...
def marked_kl(a: Model, b: Model, job: Job) -> _Distance: ...
def distinguishability(model: Model, prefixes: bool, job: Job) -> float: ...
