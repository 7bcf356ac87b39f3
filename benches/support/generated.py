"""Random targets of the kinds that PAutomaC has, with its score: for choosing constants."""

from dataclasses import dataclass

import numpy as np
from pdfalearn import PDFA, Sample
from scipy.special import logsumexp

KINDS = ("HMM", "PFA", "PDFA")


@dataclass(frozen=True)
class Generated:
    kind: str
    train: Sample
    test: Sample
    true: np.ndarray

    def excess(self, model: PDFA) -> float:
        own = model.log_probability(self.test)
        return float(np.expm1(self.true @ (np.log(self.true) - own + logsumexp(own))))


def generate(kind: str, seed: int, words: int = 20_000) -> Generated:
    rng = np.random.default_rng([KINDS.index(kind), seed])
    states, symbols = int(rng.integers(8, 50)), int(rng.integers(4, 20))

    def sparse(shape: tuple[int, ...], density: float) -> np.ndarray:
        """Random distributions along the last axis, on about this share of the outcomes."""
        lots = rng.random(shape)
        weights = rng.exponential(size=shape) * (
            lots <= np.maximum(density, lots.min(-1)[..., None])
        )
        return weights / weights.sum(-1, keepdims=True)

    stop = rng.uniform(0.03, 0.25, states)
    emit = sparse((states, symbols), rng.uniform(0.2, 0.7)) * (1 - stop)[:, None]
    density = 0 if kind == "PDFA" else rng.uniform(1.5, 4) / states
    move = sparse((states, 1 if kind == "HMM" else symbols, states), density) * emit[..., None]
    start = sparse((states,), density)
    cumulative = np.cumsum(move.reshape(states, -1), axis=1)

    def draw(count: int) -> list[tuple[int, ...]]:
        drawn = []
        for state in rng.choice(states, count, p=start):
            word = []
            while (step := cumulative[state].searchsorted(rng.random())) < symbols * states:
                symbol, state = divmod(int(step), states)
                word.append(symbol)
            drawn.append(tuple(word))
        return drawn

    def probability(word: tuple[int, ...]) -> float:
        belief = start
        for symbol in word:
            belief = belief @ move[:, symbol]
        return belief @ stop

    test = list(dict.fromkeys(draw(3000)))[:1000]
    true = np.array([probability(word) for word in test])
    samples = (Sample(part, symbols=range(symbols)) for part in (draw(words), test))
    return Generated(kind, *samples, true / true.sum())
