"""Tests of whether groups differ in their time to a goal, or in their chance of it.

Each case gets a score: its rank in time, or whether it reached the goal. An open case gets the mean
score of the cases that outlasted it, which for ranks is the test of Peto and Peto (1972). A group's
sum is compared with that of as many cases drawn at random, whose distribution comes from
convolution. So small groups, ties and rare goals need no normal approximation.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.incidence import shares
from .._stats.follow_up import FollowUp, Outcome

# Scores are rounded to this many steps. A sum with a larger standard deviation is taken as normal.
_STEPS, _NORMAL_SPREAD = 32, 500
# Convolution by the Fourier transform is too inexact for smaller tails.
_LEAST_TAIL = 1e-11


class Scores(NamedTuple):
    """A score for each case. A case without a weight takes no part."""

    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    is_open: NDArray[np.bool_]


class Tested(NamedTuple):
    """Each group's two-sided p-value against the rest, and the share of variance between groups."""

    pvalues: NDArray[np.float64]
    explained: float


def scores_of(cases: FollowUp) -> dict[str, Scores]:
    """The scores of `"time"` and, unless the goal is certain, of `"probability"`."""
    masses, is_open = shares(cases), cases.outcomes == Outcome.CENSORED
    reached, unresolved = cases.outcomes == Outcome.REACHED, max(1 - masses.sum(), 0.0)
    moments = np.unique(cases.times, return_inverse=True)[1]

    def later(values: NDArray[np.float64]) -> NDArray[Any]:
        sums = np.bincount(moments, masses * values)
        return (np.cumsum(sums[::-1])[::-1] - sums)[moments]

    def completed(values: NDArray[np.float64], late: float) -> NDArray[np.float64]:
        left = later(np.ones(len(values))) + unresolved
        return np.where(
            is_open, (later(values) + unresolved * late) / np.maximum(left, 1e-12), values
        )

    by_time = np.bincount(moments, masses * reached)
    total = max(by_time.sum() + unresolved * cases.is_certain, 1e-12)
    ranks = reached * ((np.cumsum(by_time) - by_time / 2)[moments] / total - 0.5)
    time = completed(ranks, (1 - unresolved) / 2 * cases.is_certain)
    found = {"time": Scores(time, cases.weights * (reached | is_open), is_open)}
    if not cases.is_certain:
        found["probability"] = Scores(completed(reached * 1.0, 0.0), cases.weights, is_open)
    return found


def tested(scores: Scores, codes: NDArray[np.intp]) -> Tested:
    """Each group against the rest."""
    groups, (values, weights, is_open) = int(codes.max()) + 1, scores
    sizes, used = np.bincount(codes, weights, groups), values[weights > 0]
    total, present = sizes.sum(), np.count_nonzero(sizes)
    if present < 2 or np.ptp(used) < 1e-9:
        return Tested(np.ones(groups), 0.0)
    steps = np.clip(np.round((values - used.min()) / np.ptp(used) * _STEPS), 0, _STEPS)
    chances = np.bincount(steps.astype(np.intp), weights) / total
    centred = steps - chances @ np.arange(len(chances))
    sums, variance = np.bincount(codes, weights * centred, groups), weights @ centred**2 / total

    # A group that was watched for longer than the rest has more variance than a random one.
    squares = centred**2
    if weights[~is_open].any():
        squares[~is_open] = np.average(squares[~is_open], weights=weights[~is_open])
    own, share = np.bincount(codes, weights * squares, groups), sizes / total
    spreads = (1 - share) ** 2 * own + share**2 * (own.sum() - own)
    spreads = np.maximum(spreads, variance * sizes * (1 - share))

    pvalues = np.ones(groups)
    for group in np.flatnonzero(sizes).tolist():
        # The smaller side is drawn. Its sum is scaled to the variance of draws with replacement.
        draws, sign = min(sizes[group], total - sizes[group]), 1 if share[group] <= 0.5 else -1
        draws = max(round(draws), 1)
        excess = sign * sums[group] * math.sqrt(variance * draws / spreads[group])
        pvalues[group] = max(_two_sided(chances, draws, excess), _least_pvalue(total, draws))

    between = float(np.sum(sums**2 / np.maximum(sizes, 1e-12))) / (variance * total)
    # Groups that are drawn at random explain nothing on average (Kelley's epsilon squared).
    explained = 1 - (1 - between) * (total - 1) / (total - present) if total > present else 0.0
    return Tested(pvalues, max(float(explained), 0.0))


def _least_pvalue(total: float, draws: int) -> float:
    """The chance of any one set of so many cases."""
    rest = max(total - draws, 0.0)
    return math.exp(math.lgamma(draws + 1) + math.lgamma(rest + 1) - math.lgamma(rest + draws + 1))


def _two_sided(chances: NDArray[np.float64], draws: int, excess: float) -> float:
    """Twice the chance that a sum of `draws` scores is at least `excess` beyond its mean."""
    chances = chances if excess > 0 else chances[::-1]
    steps = np.arange(len(chances))
    mean = float(chances @ steps)
    spread = math.sqrt(draws * chances @ (steps - mean) ** 2)
    normal = math.erfc(abs(excess) / spread / math.sqrt(2))
    if spread > _NORMAL_SPREAD:
        return normal
    # The transform gives the sums modulo its size, which leaves room for both tails.
    size = 2 ** math.ceil(math.log2(20 * spread + 32 * _STEPS))
    sums = np.fft.irfft(np.fft.rfft(chances, size) ** draws, size)
    beyond = np.arange(math.floor(draws * mean + abs(excess) + 1e-6), int(draws * mean) + size // 2)
    tail = 2 * float(sums[beyond % size].sum())
    return min(tail, 1.0) if tail > _LEAST_TAIL else min(normal, _LEAST_TAIL)


def holm(pvalues: NDArray[np.float64]) -> NDArray[np.float64]:
    """Holm's adjusted p-values, which allow for the number of tests."""
    order, adjusted = np.argsort(pvalues, kind="stable"), np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1.0)
