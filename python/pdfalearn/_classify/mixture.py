"""A mixture of automata over one sample, whose probabilities are fitted by EM on fixed graphs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._native.classify import log_gamma
from .matrix import Floats, Matrix, softmax

# The visits' worth of all the traces' behaviour in a state that a kind's own counts are added to.
_POOLING = 0.5
# The mean count of a step below which a Markov chain is sparse, and its pooling for each trace.
_SPARSE_COUNT, _SPARSE_POOLING = 50, 0.004
# The concentrations that a state's prior may have, as in the default learner.
_CONCENTRATIONS = (1.0, 8.0, 64.0)
# EM stops once a round gains fewer nats for each trace.
_TOLERANCE = 2e-4


class Graph:
    """The steps that a sample's traces take on one graph, with the traces' `counts`.

    Only a graph that `is_learned` takes nats to describe.
    """

    def __init__(self, steps: Matrix, counts: Floats, *, is_learned: bool = True) -> None:
        self.steps, self._is_learned = steps, is_learned
        self._states = np.unique(steps.contexts, return_inverse=True)[1]
        self._symbols = np.unique(steps.symbols, return_inverse=True)[1]
        totals = steps.transposed_times(counts[:, None])
        self._pooled = totals / self._by_state(totals)[self._states]
        self.is_sparse = not is_learned and totals.sum() < _SPARSE_COUNT * len(totals)
        # On sparse counts EM would only confirm its start, unless the kinds borrow more.
        self._pooling = max(_POOLING, _SPARSE_POOLING * counts.sum() * self.is_sparse)

    def _by_state(self, counts: Floats) -> Floats:
        return np.column_stack([np.bincount(self._states, own) for own in counts.T])

    def log_likelihoods(self, weights: Floats) -> Floats:
        """Of each trace, in the model that each column of `weights` gives on this graph."""
        counts = self.steps.transposed_times(weights) + self._pooling * self._pooled
        # As in variational Bayes, each count loses up to a half. A step that a kind has only by its
        # small share in other kinds' traces then fades away.
        counts *= counts / (counts + 0.5)
        return self.steps.times(np.log(counts / self._by_state(counts)[self._states]))

    def evidence(self, weights: Floats) -> float:
        """The log marginal likelihood of the kinds' steps, less the nats that describe the graph.

        In each state, kinds that share the graph may also share their probabilities.
        """
        counts = self.steps.transposed_times(weights)
        totals = counts.sum(axis=1, keepdims=True)
        fits = sum(self._marginal(counts[:, [kind]]) for kind in range(counts.shape[1]))
        if counts.shape[1] > 1:
            fits = np.logaddexp(fits, self._marginal(totals)) - math.log(2)
        states = np.minimum(self._by_state(totals), 1).sum()
        edges = float(np.minimum(totals[self.steps.symbols >= 0], 1).sum())
        return float(np.sum(fits)) - self._is_learned * edges * math.log(max(states, 1))

    def _marginal(self, counts: Floats) -> Floats:
        """By state, under a Dirichlet prior that is centred on the symbols' shares."""
        visits, own = self._by_state(counts)[:, 0], counts[:, 0]
        symbols = np.bincount(self._symbols, own) + 0.5
        shares = (symbols / symbols.sum())[self._symbols]

        def rising(prior: Floats, count: Floats) -> Floats:
            return log_gamma(prior + count) - log_gamma(prior)

        def fit(size: float) -> Floats:
            cells = np.bincount(self._states, rising(size * shares, own))
            return cells - rising(np.full(len(visits), size), visits)

        best: Floats = np.max([fit(size) for size in _CONCENTRATIONS], axis=0)
        return best


@dataclass(frozen=True)
class Mixture:
    """Kinds of traces.

    Attributes:
        graphs: One for all the kinds, or one for each.
        chances: The probability of each kind for each trace.
        counts: How many traces each row stands for.
    """

    graphs: Sequence[Graph]
    chances: Floats
    counts: Floats

    @property
    def weights(self) -> Floats:
        return self.chances * self.counts[:, None]

    def graph_of_each(self) -> list[Graph]:
        return list(self.graphs) * (int(self.chances.shape[1]) // len(self.graphs))

    def _columns(self) -> zip[tuple[Graph, Floats]]:
        return zip(self.graphs, np.hsplit(self.weights, len(self.graphs)), strict=True)

    def improved(self, rounds: int) -> Mixture:
        """The mixture after up to so many rounds of EM."""
        mixture, last = self, -math.inf
        for _ in range(rounds):
            scores = np.hstack([graph.log_likelihoods(own) for graph, own in mixture._columns()])
            chances, totals = softmax(scores + np.log(self.counts @ mixture.chances + 1e-9))
            mixture = Mixture(self.graphs, chances, self.counts)
            mean = float(np.average(totals, weights=self.counts))
            if abs(mean - last) < _TOLERANCE:
                break
            last = mean
        return mixture

    def evidence(self) -> float:
        """A variational lower bound on the log probability of the sample and of the graphs."""
        sizes, kinds = self.counts @ self.chances, self.chances.shape[1]
        shares = log_gamma(sizes + 1).sum() + math.lgamma(kinds) - math.lgamma(sizes.sum() + kinds)
        steps = sum(graph.evidence(own) for graph, own in self._columns())
        return float(steps + shares + self.entropy())

    def entropy(self) -> float:
        """The nats that it would take to tell the kind of every trace, given the trace."""
        return -float(np.sum(self.weights * np.log(np.maximum(self.chances, 1e-300))))


def k_means(
    vectors: Matrix, counts: Floats, kinds: int, rng: np.random.Generator, rounds: int = 20
) -> tuple[float, Floats]:
    """Spherical k-means from a k-means++ start: its objective, and a column for each kind."""
    members, nearest = np.zeros((len(counts), kinds)), np.zeros(len(counts))
    for kind in range(kinds):
        odds = counts * np.maximum(1 - nearest, 1e-9)
        members[rng.choice(len(counts), p=odds / odds.sum()), kind] = 1
        nearest = np.maximum(
            nearest, vectors.times(vectors.transposed_times(members[:, [kind]]))[:, 0]
        )
    seeded = vectors.times(vectors.transposed_times(members))
    moved, weights = (
        np.eye(kinds)[(seeded + 1e-9 * rng.random(seeded.shape)).argmax(axis=1)],
        counts[:, None],
    )
    for _ in range(rounds):
        members = moved
        centres = vectors.transposed_times(members * weights)
        lengths, products = np.linalg.norm(centres, axis=0), vectors.times(centres)
        # What one trace adds to the length of each centre. Its likeness to a centre that it is part
        # of would keep it there: sparse vectors are far more like themselves than like others.
        signs = 1 - 2 * members
        changed = np.sqrt(np.maximum(lengths**2 + 2 * signs * products + 1, 0))
        moved = np.eye(kinds)[((changed - lengths) * signs).argmax(axis=1)]
        if np.array_equal(moved, members):
            break
    return float(lengths.sum()), members
