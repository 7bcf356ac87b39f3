"""Planted kinds: automata that differ from a common one in a quarter of their edges."""

import numpy as np
from pdfalearn import PDFA, Sample

STATES, SYMBOLS, STOP = 8, 6, 0.08


def planted_models(seed, kinds, change="both"):
    """A changed edge gets another `"target"`, five times the `"odds"` or a fifth, or `"both"`."""
    rng, common = np.random.default_rng(seed), []
    for state in range(STATES):
        symbols = rng.choice(SYMBOLS, rng.integers(2, 5), replace=False).tolist()
        common.append({symbol: (int(rng.integers(STATES)), rng.gamma(2)) for symbol in symbols})
        common[state][symbols[0]] = (state + 1) % STATES, common[state][symbols[0]][1]

    def changed(target, weight):
        if rng.random() >= 0.25:
            return target, weight
        target = target if change == "odds" else int(rng.integers(STATES))
        return target, weight if change == "target" else weight * (5 if rng.random() < 0.5 else 0.2)

    def row(edges):
        edges = {symbol: changed(*edge) for symbol, edge in edges.items()}
        total = sum(weight for _, weight in edges.values()) / (1 - STOP)
        return {symbol: (target, weight / total) for symbol, (target, weight) in edges.items()}

    return [
        PDFA(STATES, SYMBOLS, dict(enumerate(map(row, common))), stop=[STOP] * STATES)
        for _ in range(kinds)
    ]


def mixed(models, n, seed=0):
    """About `n` traces, as many from each model, and the model that each came from."""
    parts = [model.sample(n // len(models), seed=seed + at) for at, model in enumerate(models)]
    order = np.random.default_rng(seed).permutation(n // len(models) * len(models))
    return Sample(sum(parts[1:], parts[0]))[order], order // len(parts[0])


def likeliest(models, sample):
    return np.argmax([model.log_probability(sample) for model in models], axis=0)
