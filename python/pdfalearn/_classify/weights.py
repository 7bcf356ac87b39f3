"""The weights of a classifier's features, from traces that its models did not see.

This is stacking by multinomial logistic regression. A feature has one weight for all classes, and a
smaller one for each. The prior is centred on Bayes' rule over the classes' models, so that the
classifier is sensible even where nothing was held out.
"""

import numpy as np
from numpy.typing import NDArray

from .._native.classify import FEATURES
from .matrix import Floats, softmax

# The features that Bayes' rule adds up. rust/core/src/classify/evidence.rs lists them all.
_LIKELIHOOD, _MARKS, _VARIANTS = 0, 1, [6, 7]
# The prior's standard deviations, for features of variance 1.
_SHARED_SPREAD, _OWN_SPREAD, _CONSTANT_SPREAD = 0.7, 0.4, 3.0
# Models overstate their evidence. So the prior takes this share of it, and no more than the limit.
_PRIOR_TRUST, _PRIOR_LIMIT = 0.5, 1.5
# Traces that training had more than once are of few variants, which cannot settle many weights.
# There the prior is this much narrower, and gives each of the variant's two features this weight.
_FAMILIAR_SPREAD, _FAMILIAR_TRUST = 0.25, 0.3
# Newton's method stops once a step gains fewer nats, or after so many steps.
_TOLERANCE, _MAX_STEPS = 1e-3, 30


def bayes_rule(shares: Floats, *, symbols: float, marks: float) -> Floats:
    """A row of weights for each class, with its log share as the constant."""
    weights = np.zeros((len(shares), FEATURES + 1))
    weights[:, _LIKELIHOOD], weights[:, _MARKS], weights[:, -1] = symbols, marks, np.log(shares)
    return weights


def fit_weights(
    features: Floats, labels: NDArray[np.intp], counts: Floats, shares: Floats, is_familiar: bool
) -> Floats:
    """The likeliest weights, given `features` by trace and class, for classes of these `shares`."""
    expected = bayes_rule(shares, symbols=_PRIOR_TRUST, marks=_PRIOR_TRUST)
    spreads = np.ones(FEATURES + 1)
    if is_familiar:
        expected[:, _VARIANTS], expected[:, _LIKELIHOOD] = _FAMILIAR_TRUST, 1 - 2 * _FAMILIAR_TRUST
        spreads[:-1] = _FAMILIAR_SPREAD
        spreads[_MARKS] = 1
    if not len(labels):
        return expected
    centre, scale = features.mean(axis=(0, 1)), _scale(features)
    ones = np.ones((*features.shape[:2], 1))
    standard = np.concatenate([(features - centre) / scale, ones], axis=2)
    expected[:, :-1] = np.minimum(expected[:, :-1] * scale, _PRIOR_LIMIT)
    weights = _newton(standard, np.eye(len(shares))[labels], counts, expected, spreads)
    weights[:, :-1] /= scale
    weights[:, -1] -= weights[:, :-1] @ centre
    return weights


def _scale(features: Floats) -> Floats:
    """How much each feature differs between classes or, if it never does, between traces."""
    between = (features - features.mean(axis=1, keepdims=True)).std(axis=(0, 1))
    spread = np.where(between > 1e-9, between, features.std(axis=(0, 1)))
    # What hardly varies among the held-out traces must not get a huge weight for later ones.
    scale: Floats = np.maximum(spread, 0.25)
    return scale


def _newton(
    features: Floats, truth: Floats, counts: Floats, expected: Floats, spreads: Floats
) -> Floats:
    classes, size = expected.shape
    own = np.diag([_OWN_SPREAD**2] * (size - 1) + [_CONSTANT_SPREAD**2]) * spreads**2
    shared = np.kron(np.ones((classes, classes)), np.diag(_SHARED_SPREAD * spreads) ** 2)
    precision = np.linalg.inv(shared + np.kron(np.eye(classes), own))

    def evaluate(weights: Floats) -> tuple[Floats, float]:
        scores, gap = np.einsum("ncf,cf->nc", features, weights), (weights - expected).ravel()
        chances, totals = softmax(scores)
        return chances, counts @ (totals - (scores * truth).sum(axis=1)) + gap @ precision @ gap / 2

    weights = expected.copy()
    chances, loss = evaluate(weights)
    for _ in range(_MAX_STEPS):
        gradient = np.einsum("nc,ncf->cf", (chances - truth) * counts[:, None], features).ravel()
        gradient += precision @ (weights - expected).ravel()
        pulls = features * (chances * np.sqrt(counts)[:, None])[:, :, None]
        flat = pulls.reshape(len(counts), -1)
        hessian = precision - flat.T @ flat
        for index in range(classes):
            block = slice(index * size, (index + 1) * size)
            hessian[block, block] += (pulls[:, index].T * np.sqrt(counts)) @ features[:, index]
        step, before = np.linalg.solve(hessian, gradient).reshape(classes, size), loss
        while (trial := evaluate(weights - step))[1] > before:
            step /= 2
        weights, (chances, loss) = weights - step, trial
        if before - loss < _TOLERANCE:
            break
    return weights
