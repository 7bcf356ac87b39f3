"""The search for kinds of traces, and for their number.

A start comes from k-means on the traces' symbols and pairs, or from splitting a kind that is
already known. EM on a graph that all kinds share sharpens it. Then each kind gets a graph of its
own from the default learner, in turn with EM on those graphs. Mixtures are compared by their
evidence.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._util.job import Advance
from .fitting import Learner
from .matrix import Floats, Matrix
from .mixture import Graph, Mixture, k_means

_RESTARTS, _THIN_RESTARTS = 4, 16
# Rounds of EM on a shared graph, and after each kind has got a new graph.
_SHARED_ROUNDS, _OWN_ROUNDS = 40, 10
# Graphs are learned again until that has failed to help this often, or at most so many times.
_PATIENCE, _MAX_RELEARNING = 2, 8
# Past this many kinds, their number grows by half at a time, and each gets one start and one more
# round of learning. A search costs more with each kind, and their exact number matters less.
_FEW_KINDS = 6
# Nats that each further kind must gain.
_KIND_PRICE = 3.0
# The share of the entropy of the traces' kinds that counts against a mixture.
_OVERLAP_PRICE = 0.1
# A kind that was not asked for needs this share of the traces.
_LEAST_SHARE = 0.005
# No trace is drawn for a kind with lower odds against its likeliest. It would only blur that model.
_LEAST_ODDS = 0.04


class Found(NamedTuple):
    evidence: float
    mixture: Mixture


def _found(mixture: Mixture) -> Found:
    return Found(mixture.evidence(), mixture)


def _merit(found: Found) -> float:
    """Among mixtures of as many kinds that fit about equally well, less overlap is better."""
    return found.evidence - _OVERLAP_PRICE * found.mixture.entropy()


class Search:
    """The search over the distinct traces of a sample, without their marks."""

    def __init__(self, sample: Sample, learner: Learner, rng: np.random.Generator) -> None:
        self.sample, self.learner, self.rng = sample, learner, rng
        self.counts = sample.counts.astype(float)
        self.vectors = Matrix.of_patterns(sample)
        self.chain = Graph(Matrix.of_symbols(sample, pairs=True), self.counts, is_learned=False)
        self.one = self.relearned(everything := np.ones((len(sample), 1)))
        chain = _found(self.shared(self.chain, everything))
        # With so few traces, a closer fit has more to do with noise than with kinds.
        self.is_thin = self.chain.is_sparse and chain.evidence > self.one.evidence
        if self.is_thin:
            self.one = chain

    def best(self, most: int, advance: Advance) -> Mixture:
        """The mixture of at most so many kinds that has the most evidence."""
        best = last = self.one
        failures, kinds, most = 0, 1, min(most, len(self.sample))
        while kinds < most and failures < 2:
            advance(kinds, most)
            kinds = min(kinds + (1 if kinds < _FEW_KINDS else kinds // 2), most)
            last = self.with_kinds(kinds, last.mixture)
            sizes = self.counts @ last.mixture.chances
            is_whole = sizes.min() >= max(_LEAST_SHARE * sizes.sum(), 2)
            price = _KIND_PRICE * (kinds - best.mixture.chances.shape[1])
            is_better = is_whole and last.evidence > best.evidence + price
            best, failures = (last, 0) if is_better else (best, failures + 1)
        # A kind may have won only by mending the others' graphs, which they can now do without it.
        while (
            2 < (kinds := best.mixture.chances.shape[1]) <= _FEW_KINDS * 3 // 2 and not self.is_thin
        ):
            dropped = (self.without(best.mixture, kind) for kind in range(kinds))
            fewer = self.polished(self.relearned(max(dropped, key=Mixture.evidence).chances))
            if fewer.evidence < best.evidence - _KIND_PRICE:
                break
            best = fewer
        return best.mixture

    def exactly(self, kinds: int) -> Mixture:
        """The best mixture of so many kinds, whether or not the sample shows that it has them."""
        found = self.with_kinds(kinds)
        if kinds == 1 or self.is_thin or found.evidence > self.one.evidence + _KIND_PRICE * kinds:
            return found.mixture
        # The evidence would then choose kinds that are all alike. Those of k-means are distinct.
        return next(self.starts(kinds, None, _THIN_RESTARTS))

    def with_kinds(self, kinds: int, fewer: Mixture | None = None) -> Found:
        """The best mixture of so many kinds. One with `fewer` kinds gives another start."""
        if kinds == 1:
            return self.one
        if self.is_thin:
            return _found(next(self.starts(kinds, None, _THIN_RESTARTS)))
        tried = [self.relearned(start.chances) for start in self.starts(kinds, fewer, _RESTARTS)]
        return self.polished(max(tried, key=_merit))

    def polished(self, best: Found) -> Found:
        current, failures = best, 0
        for _ in range(_MAX_RELEARNING if best.mixture.chances.shape[1] <= _FEW_KINDS else 1):
            current = self.relearned(current.mixture.chances)
            failures += current.evidence < best.evidence + 1
            best = max(best, current, key=_merit)
            if failures == _PATIENCE:
                break
        return best

    def starts(self, kinds: int, fewer: Mixture | None, restarts: int) -> Iterator[Mixture]:
        runs = (k_means(self.vectors, self.counts, kinds, self.rng) for _ in range(restarts))
        members = max(runs, key=lambda run: run[0])[1]
        chains = self.shared(self.chain, members)
        yield chains
        if kinds > _FEW_KINDS:
            return
        # Where kinds differ little, k-means sorts the traces by length, and a random start is
        # better.
        for graph in self.chain, self.one.mixture.graphs[0]:
            starts = [self.rng.dirichlet(np.ones(kinds), len(self.counts)) for _ in range(2)]
            yield max((self.shared(graph, own) for own in starts), key=Mixture.evidence)
        if fewer is not None and fewer.chances.shape[1] == kinds - 1 > 1:
            yield max(
                map(self.split, [fewer] * (kinds - 1), range(kinds - 1)), key=Mixture.evidence
            )

    def shared(self, graph: Graph, chances: Floats) -> Mixture:
        return Mixture([graph], chances, self.counts).improved(_SHARED_ROUNDS)

    def split(self, mixture: Mixture, kind: int) -> Mixture:
        """The mixture with one kind in two, both on that kind's graph."""
        graphs = mixture.graph_of_each()
        weights = mixture.weights[:, kind] + 1e-9
        halves = Mixture([graphs[kind]], k_means(self.vectors, weights, 2, self.rng)[1], weights)
        halves = halves.improved(_SHARED_ROUNDS)
        chances = np.delete(mixture.chances, kind, axis=1)
        chances = np.hstack([chances, halves.chances * mixture.chances[:, [kind]]])
        graphs = [*graphs[:kind], *graphs[kind + 1 :], *[graphs[kind]] * 2]
        return Mixture(graphs, chances, self.counts).improved(_OWN_ROUNDS)

    def without(self, mixture: Mixture, kind: int) -> Mixture:
        """The mixture in which the other kinds take over the traces of one."""
        graphs, chances = mixture.graph_of_each(), np.delete(mixture.chances, kind, axis=1)
        return Mixture(graphs[:kind] + graphs[kind + 1 :], chances, self.counts).improved(3)

    def relearned(self, chances: Floats) -> Found:
        """The mixture on new graphs, each learned from traces that are drawn for its kind."""
        parts = [self.sample._part(own) for own in drawn(self.sample, chances, self.rng).T]
        models = self.learner.models(parts, select=False)
        graphs = [Graph(Matrix.of_steps(model, self.sample), self.counts) for model in models]
        mixtures = [Mixture(graphs, chances, self.counts).improved(_OWN_ROUNDS)]
        if len(graphs) > 1:
            # Kinds that differ only in their probabilities pay for one graph.
            shared = (Mixture([graph], mixtures[0].chances, self.counts) for graph in graphs[:4])
            mixtures.append(max(shared, key=Mixture.evidence).improved(_OWN_ROUNDS))
        return max(map(_found, mixtures), key=_merit)


def drawn(sample: Sample, chances: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
    """How many of each row's traces go to each kind. Every kind gets at least one.

    Giving each trace to its likeliest kind would make the kinds look more different than they are.
    """
    odds = chances * (chances >= _LEAST_ODDS * chances.max(axis=1, keepdims=True))
    counts = rng.multinomial(sample.counts, odds / odds.sum(axis=1, keepdims=True))
    for kind in np.flatnonzero(~counts.any(axis=0)):
        can_spare = (counts > 0) & (counts.sum(axis=0) > 1)
        row = np.where(can_spare.any(axis=1), chances[:, kind], -1).argmax()
        counts[row, can_spare[row].argmax()] -= 1
        counts[row, kind] += 1
    return counts
