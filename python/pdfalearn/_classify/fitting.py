"""From the traces of each class to a classifier's evidence and weights, by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.sample import Sample
from .._native import classify
from .._util.job import Advance, job
from .matrix import Floats
from .weights import fit_weights

SITUATIONS = 4
_FOLDS = 5
# Steps that all but the final models are learned from, and that all folds together may read.
_MAX_STEPS, _FOLD_STEPS = 1_000_000, 2_000_000
# Held-out traces, times classes, that the weights of one situation are fitted on.
_MAX_CELLS = 100_000
# A held-out trace is also judged as running after each of these numbers of symbols. They are the
# same for every trace, since its length may depend on its label.
_PREFIXES = np.array([0, 1, 2, 3, 4, 6, 9, 14, 22, 40, 100, 400, 2000])
# The folds' models are kept as further opinions if the classes' own have at most so many states.
_BAG_STATES = 600
# A graph of labels needs traces that share their endings: few symbols, and it costs by the step.
_GRAPH_SYMBOLS, _GRAPH_STEPS = 8, 200_000
# Greedy merging errs in a different way with each of these, and so their graphs' mean is steadier.
# Each is the rate of wrong labels, the weight of the next symbols, and the nats that a merge needs.
_LABEL_TESTS = ((0.002, 0.0, 0.0), (0.002, 0.0, 3.0), (0.002, 0.1, 4.0), (0.01, 0.2, 3.0))


@dataclass(frozen=True)
class Learner:
    """The default learner, with a call's options."""

    max_states: int | None
    threads: int | None

    def job(self) -> _native.Job:
        return job("learning", self.threads, False)

    def models(self, parts: Sequence[Sample], *, select: bool = True) -> list[_native.Model]:
        cores = [part._core for part in parts]
        return classify.learn_each(cores, self.max_states, select, self.job())


class _HeldOut(NamedTuple):
    """Traces and prefixes, as they look to evidence that was fitted without them."""

    features: Floats
    situations: NDArray[np.intp]
    labels: NDArray[np.intp]
    counts: Floats


def fit(
    parts: Sequence[Sample], learner: Learner, rng: np.random.Generator, advance: Advance
) -> tuple[classify.Evidence, list[Floats]]:
    """The evidence of the classes' traces, and the weights of each situation."""
    models = learner.models(parts)
    shares = _shares(parts)
    parts = [part._without_copies(learner.threads) for part in parts]
    parts = [thinned(part, _MAX_STEPS / steps_of(parts), rng) for part in parts]
    with_graph = len(parts[0].symbols) <= _GRAPH_SYMBOLS and steps_of(parts) <= _GRAPH_STEPS

    def evidence_of(models: list[_native.Model], parts: Sequence[Sample]) -> classify.Evidence:
        cores = [part._core for part in parts]
        has_graph = with_graph and not all(np.all(part.unfinished) for part in parts)
        tests = _LABEL_TESTS if has_graph else ()
        graphs = [classify.learn_labelled(cores, *test, learner.job()) for test in tests]
        return classify.Evidence.fit(models, cores, graphs, learner.job())

    evidence, dealt = evidence_of(models, parts), [_dealt(part, rng) for part in parts]
    folds, held_out = [], []
    number = int(np.clip(_FOLD_STEPS // steps_of(parts), 1, _FOLDS))
    for fold in range(number):
        advance(fold + 1, number + 1)
        kept = [part._part(part.counts - own[fold]) for part, own in zip(parts, dealt, strict=True)]
        folds.append(evidence_of(learner.models(kept), kept))
        for label, (part, own) in enumerate(zip(parts, dealt, strict=True)):
            held = part._part(own[fold])._collapsed()
            held_out.append((folds[-1], held, label))
    if sum(model.nb_states() for model in models) <= _BAG_STATES:
        evidence = evidence.bagged(folds)

    share = _MAX_CELLS / len(parts) / max(sum(len(held) for _, held, _ in held_out), 1)
    judged = [_judge(*own, len(parts), share, rng, learner) for own in held_out]
    features, situations, labels, counts = map(np.concatenate, zip(*judged, strict=True))
    # Probabilities are for the classes' shares in the user's sample, whatever was left out since.
    counts *= (shares / _shares(parts))[labels]
    weights = []
    for situation in range(SITUATIONS):
        own, is_familiar = situations == situation, situation % 2 == 1
        weights.append(fit_weights(features[own], labels[own], counts[own], shares, is_familiar))
    return evidence, weights


def _shares(parts: Sequence[Sample]) -> Floats:
    total = sum(part.total for part in parts)
    return np.array([part.total / total for part in parts])


def steps_of(parts: Sequence[Sample]) -> int:
    return sum(len(part.codes) + len(part) for part in parts)


def thinned(sample: Sample, share: float, rng: np.random.Generator) -> Sample:
    """A random `share` of the traces, and at least one."""
    if share >= 1:
        return sample
    counts = rng.binomial(sample.counts, share)
    return sample._part(counts) if counts.any() else sample[:1]


def _dealt(part: Sample, rng: np.random.Generator) -> NDArray[np.int64]:
    """For each fold, how many of each row's traces it holds out. A class's only trace stays in."""
    counts = np.zeros((_FOLDS, len(part)), np.int64)
    if part.total > 1:
        order = rng.permutation(len(part))
        ends = np.cumsum(np.append(rng.integers(_FOLDS), part.counts[order]))
        counts[:, order] = np.diff((ends + np.arange(_FOLDS)[:, None]) // _FOLDS)
    return counts


def _judge(
    evidence: classify.Evidence,
    held: Sample,
    label: int,
    classes: int,
    share: float,
    rng: np.random.Generator,
    learner: Learner,
) -> _HeldOut:
    """The features of `held`, whole and running. A row is taken at `share` times its count."""
    lengths = np.diff(held.offsets)
    rows, at = np.nonzero(np.append(-1, _PREFIXES) < lengths[:, None])
    rates = np.minimum(held.counts[rows] * np.where(at == 0, share, share / 3), 1.0)
    taken = rng.random(len(rows)) < rates
    rows, cuts = rows[taken], np.append(-1, _PREFIXES)[at[taken]]
    found = evidence.features(held._core, rows.tolist(), cuts.tolist(), learner.job())
    features = found["values"].reshape(len(rows), classes, classify.FEATURES)
    counts = held.counts[rows] / rates[taken] * min(share, 1.0)
    return _HeldOut(
        features, found["situations"].astype(np.intp), np.full(len(rows), label), counts
    )
