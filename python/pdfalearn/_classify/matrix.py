"""Sparse matrices with a row for each trace, which the core multiplies."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.sample import Sample
from .._native import classify

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Matrix:
    """Where it counts steps, a column is a symbol in a context. The start and the end are -1."""

    core: classify.Matrix

    @classmethod
    def of_steps(cls, model: _native.Model, sample: Sample) -> Matrix:
        """The contexts are the states of `model`."""
        return cls(classify.Matrix.of_steps(model, sample._core))

    @classmethod
    def of_symbols(cls, sample: Sample, *, pairs: bool) -> Matrix:
        """The context is the symbol before or, unless `pairs`, always the same."""
        return cls(classify.Matrix.of_symbols(sample._core, pairs))

    @classmethod
    def of_patterns(cls, sample: Sample) -> Matrix:
        """Rows of length 1, with the tf-idf of each symbol and each pair."""
        return cls(classify.Matrix.of_patterns(sample._core))

    @cached_property
    def contexts(self) -> NDArray[np.int32]:
        return self.core.contexts()

    @cached_property
    def symbols(self) -> NDArray[np.int32]:
        return self.core.symbols()

    def presence(self) -> Matrix:
        """The matrix with 1 for every entry."""
        return Matrix(self.core.presence())

    def times(self, dense: Floats) -> Floats:
        return self.core.times(dense.ravel(), dense.shape[1]).reshape(-1, dense.shape[1])

    def transposed_times(self, dense: Floats) -> Floats:
        return self.core.transposed_times(dense.ravel(), dense.shape[1]).reshape(-1, dense.shape[1])


def softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Each row's probabilities, and the log of the sum that they were divided by."""
    best = scores.max(axis=1, keepdims=True)
    powers = np.exp(scores - best)
    totals = powers.sum(axis=1, keepdims=True)
    return powers / totals, (best + np.log(totals))[:, 0]
