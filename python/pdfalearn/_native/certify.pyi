from typing import TypeAlias, TypedDict, type_check_only

from . import Job, Model, Sample

__all__ = ["certify", "is_learned_from", "test_graph", "variation_ceiling"]

# A symbol, or None for the end.
_Step: TypeAlias = str | int | None

@type_check_only
class _Fact(TypedDict):
    kind: str
    number: int
    symbols: list[_Step]

@type_check_only
class _Misfit(TypedDict):
    state: int
    past: _Fact
    other: _Fact | None
    future: _Fact
    sizes: list[int]
    hits: list[int]
    pvalue: float

@type_check_only
class _MissingEdge(TypedDict):
    state: int
    step: _Fact
    count: int

@type_check_only
class _GraphTest(TypedDict):
    missing_edges: list[_MissingEdge]
    misfits: list[_Misfit]

@type_check_only
class _Coverage(TypedDict):
    bound: float
    edges: int
    outside: float
    is_refuted: bool

@type_check_only
class _Ceiling(TypedDict):
    any_source: float
    with_mu: _Coverage | None

@type_check_only
class _Witness(TypedDict):
    symbols: list[_Step]
    at_most: float | None
    categories: list[str | int] | None
    share: float
    probability: float

@type_check_only
class _Bounds(TypedDict):
    low: float
    high: float
    witness: _Witness | None

@type_check_only
class _Certificate(TypedDict):
    tv_low: float
    tv_high: _Ceiling
    prefix_linf: _Bounds
    marks: _Bounds | None
    duration: _Bounds | None
    singletons: int
    risk: float

def certify(
    model: Model,
    sample: Sample,
    delta: float,
    mu: float | None,
    depth: int | None,
    fresh: bool,
    seed: int,
    job: Job,
) -> _Certificate: ...
def is_learned_from(model: Model, sample: Sample, job: Job) -> bool: ...
def test_graph(model: Model, sample: Sample, quick: bool, seed: int, job: Job) -> _GraphTest: ...
def variation_ceiling(
    model: Model, sample: Sample, delta: float, mu: float | None, depth: int | None, job: Job
) -> _Ceiling: ...
