from typing import TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Sample
from .statistics import _Event

__all__ = ["change_points", "compare"]

@type_check_only
class _Difference(TypedDict):
    event: _Event
    counts: list[int]
    scope: list[int]
    among_marked: bool
    medians: list[float] | None
    pvalue: float
    importance: float
    weight: float
    examples: list[list[int]]

@type_check_only
class _Comparison(TypedDict):
    statistic: float
    pvalue: float
    perfect_pvalue: float
    null_distribution: NDArray[np.float64]
    differences: list[_Difference]

@type_check_only
class _Change(TypedDict):
    index: int
    start: int
    end: int
    pvalue: float

@type_check_only
class _Search(TypedDict):
    changes: list[_Change]
    discounted: bool
    has_power: bool

def compare(
    a: Sample, b: Sample, nb_resamples: int, alpha: float, seed: int, job: Job
) -> _Comparison: ...
def change_points(sample: Sample, alpha: float, discount_bursts: bool, job: Job) -> _Search: ...
