"""What the bound on total variation may assume, and how narrow it could be."""

from __future__ import annotations

import math
from contextlib import suppress

from .._data.sample import Sample
from .._model.distance import distinguishability
from .._model.model import PDFA
from .._native import LimitError
from .._native import certify as _core
from .._util.job import job
from .._util.messages import phrase

# A floor is found by drawing up to this many steps, or this many times those of the sample.
_MOST_STEPS, _MOST_GROWTH = 3e7, 10
# A bound on total variation that is wider than this says little.
WIDE = 0.25
# The depths that may be suggested.
_DEPTHS = (2, 3, 5, 10, 20)


def refuse_own_mu(model: PDFA, mu: float) -> None:
    """Refuse a `mu` that was taken from a learned model, and so says nothing of its source."""
    if not model._graph.learned or not 0 < mu <= 1:
        return
    with suppress(LimitError):
        for prefixes in True, False:
            if f"{distinguishability(model, prefixes=prefixes):.3g}" == f"{mu:.3g}":
                raise ValueError(
                    phrase(
                        "{mu=} is {}, the distinguishability of the learned model itself. That "
                        "says nothing of the source: states that the learner merged are nearer "
                        "than those that it kept apart. Give what you know of the source, or no mu",
                        f"{mu:.3g}",
                    )
                )


def usable_bound(ceiling: _core._Ceiling, low: float = 0.0) -> float:
    """The better upper bound. That with `mu` is left out if the traces contradict it."""
    with_mu = ceiling["with_mu"]
    if with_mu is None or contradicts_mu(ceiling, low):
        return ceiling["any_source"]
    return min(ceiling["any_source"], with_mu["bound"])


def contradicts_mu(ceiling: _core._Ceiling, low: float = 0.0) -> bool:
    """A bound under the lower one also shows that the assumption behind it is false."""
    with_mu = ceiling["with_mu"]
    return with_mu is not None and (with_mu["is_refuted"] or with_mu["bound"] < low)


class PerfectModel:
    """The bounds that a model would get if it were the source, from as many traces as `sample`."""

    def __init__(
        self, model: PDFA, sample: Sample, risk: float, seed: int, threads: int | None
    ) -> None:
        self._model, self._risk, self._threads, self._drawn = model, risk, threads, None
        steps = max(_MOST_STEPS, _MOST_GROWTH * (len(sample.codes) + len(sample)))
        with suppress(LimitError):
            if sample.total * (model.expected_length() + 1) <= steps:
                self._drawn = model.sample_counts(sample.total, seed=seed, progress=False)

    def floor(self, mu: float | None, depth: int | None) -> float:
        """The upper bound on total variation, or NaN if the traces were too many to draw."""
        if self._drawn is None:
            return math.nan
        cores, work = (
            (self._model._core, self._drawn._core),
            job("certifying", self._threads, False),
        )
        return usable_bound(_core.variation_ceiling(*cores, self._risk, mu, depth, work))

    def useful_depth(self) -> int | None:
        """The greatest depth whose floor is not wide. The sample's traces have no say in it."""
        useful = None
        for depth in _DEPTHS:
            if not self.floor(None, depth) <= WIDE:
                break
            useful = depth
        return useful
