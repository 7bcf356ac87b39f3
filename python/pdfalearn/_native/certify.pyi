from typing import TypeAlias, TypedDict, type_check_only

from . import Job, Model, Sample

__all__ = ["certify", "quick_misfits", "variation_ceiling"]

# A symbol, or None for the end.
_Step: TypeAlias = str | int | None
# A fact about a visit: its kind, and a number and a symbol where the kind has them.
_Fact: TypeAlias = tuple[str, int, _Step]
# The state, the past, the other past, the future, the sizes, the hits and the p-value.
_Misfit: TypeAlias = tuple[int, _Fact, _Fact | None, _Fact, list[int], list[int], float]
# The bound for any source; and with mu the bound, the edges passed and the share outside them.
_Ceiling: TypeAlias = tuple[float, tuple[float, int, float] | None]

@type_check_only
class _Found(TypedDict):
    tv_low: float
    tv_high: _Ceiling
    prefix_linf: list[float]
    witness: tuple[list[_Step], float, float]
    singletons: int
    missing_edges: list[tuple[int, _Step, int]]
    misfits: list[_Misfit]
    learned_from: bool

def certify(
    model: Model,
    sample: Sample,
    delta: float,
    mu: float | None,
    structure: bool,
    seed: int,
    job: Job,
) -> _Found: ...
def quick_misfits(model: Model, sample: Sample, seed: int, job: Job) -> list[_Misfit]: ...
def variation_ceiling(
    model: Model, sample: Sample, delta: float, mu: float | None, job: Job
) -> _Ceiling: ...
