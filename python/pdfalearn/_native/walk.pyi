from collections.abc import Sequence
from typing import TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import Job, Model, Sample

__all__ = ["counts", "last_states", "mark_summaries", "marks_on", "quantiles", "states"]

_Floats: TypeAlias = NDArray[np.float64]
# A state, and a symbol's index or None for the end.
_Step: TypeAlias = tuple[int, int | None]

@type_check_only
class _MarkSummary(TypedDict):
    median: float
    mean: float
    sum: float

@type_check_only
class _CountedMarks(TypedDict):
    marks: _Floats
    counts: _Floats

def counts(model: Model, sample: Sample, job: Job) -> dict[_Step, float]: ...
def states(model: Model, sample: Sample, job: Job) -> NDArray[np.uint32]: ...
def last_states(model: Model, sample: Sample, job: Job) -> list[int | None]: ...
def mark_summaries(model: Model, sample: Sample, job: Job) -> dict[_Step, _MarkSummary]: ...
def marks_on(model: Model, sample: Sample, step: _Step, job: Job) -> _CountedMarks: ...
def quantiles(values: _Floats, weights: _Floats, levels: Sequence[float]) -> list[float]: ...
