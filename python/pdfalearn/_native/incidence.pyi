from collections.abc import Sequence
from typing import Protocol, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = ["incidence", "shares"]

@type_check_only
class _Observations(Protocol):
    @property
    def times(self) -> NDArray[np.float64]: ...
    @property
    def outcomes(self) -> NDArray[np.uint8]: ...
    @property
    def weights(self) -> NDArray[np.float64]: ...
    @property
    def is_certain(self) -> bool: ...

@type_check_only
class _Estimate(TypedDict):
    value: float
    low: float
    high: float

@type_check_only
class _Found(TypedDict):
    probability: _Estimate
    unresolved: float
    cdf: list[_Estimate]
    quantiles: list[_Estimate]

def incidence(
    observations: _Observations, confidence: float, times: Sequence[float], levels: Sequence[float]
) -> _Found: ...
def shares(observations: _Observations) -> NDArray[np.float64]: ...
