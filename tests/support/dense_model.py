"""A model as dense matrices, read from its saved file as docs/reference/saved-files.md says."""

import json
from functools import cache

import numpy as np
from pdfalearn import PDFA, Sample, learn

from tests.support.automata import random_pdfa


def _wide(size):
    sample = random_pdfa(1, 12, size, degree=25).sample(1500, seed=0)
    return learn(Sample(sample, symbols=range(size)))


def _chained(size, nb_states=10):
    """Each state mixes a few edges of its own with an earlier state, to which it backs off."""
    rng, states = np.random.default_rng(0), []
    full = [rng.dirichlet(np.r_[np.full(size, 3), size])]
    for state in range(nb_states):
        columns, row = np.arange(size + 1), {}
        if state:
            parent, weight = int(rng.integers(state)), rng.uniform(0.1, 0.9)
            columns, row = (
                rng.choice(columns, 3, replace=False),
                {"backoff": {"row": parent, "weight": weight}},
            )
            full.append(weight * full[parent])
            full[state][columns] += (1 - weight) * rng.dirichlet([3] * 3)
        steps = [
            (None, nb_states) if c == size else (int(c), int(rng.integers(nb_states)))
            for c in columns
        ]
        edges = [[*step, full[state][c], 5] for step, c in zip(steps, columns, strict=True)]
        states.append(row | {"edges": edges})
    model = {"symbols": list(range(size)), "states": states}
    return PDFA._from_json(
        json.dumps({"format": "pdfalearn", "version": 1, "kind": "pdfa", "model": model})
    )


# Models with back-off: to shared rows, to other states, and over alphabets of several blocks.
SMOOTHED = {
    "learned": cache(lambda: learn(random_pdfa(0, 8, 6, degree=3).sample(300, seed=0))),
    "chained": lambda: _chained(5),
    "chained, 70 symbols": lambda: _chained(70),
    "64 symbols": cache(lambda: _wide(64)),
    "600 symbols": cache(lambda: _wide(600)),
}


class Dense:
    """`probability[state, column]` and `successor[state, column]`; the last column is stopping."""

    def __init__(self, model):
        saved = json.loads(model._to_json())["model"]
        self.symbols, self.final = saved["symbols"], len(saved["states"])
        only_stops = {"edges": [[None, self.final, 1.0, 0]]}
        rows = [*saved["states"], only_stops, *saved.get("backoffs", [])]
        shape = (self.final + 1, len(self.symbols) + 1)
        self.probability, self.successor = np.zeros(shape), np.full(shape, self.final)
        for state in range(self.final + 1):
            row, weight = rows[state], 1.0
            while row:
                for symbol, to, probability, _ in row["edges"]:
                    cell = state, -1 if symbol is None else symbol
                    if not self.probability[cell]:
                        self.probability[cell], self.successor[cell] = weight * probability, to
                backoff = row.get("backoff")
                row = backoff and rows[backoff["row"]]
                weight *= backoff["weight"] if backoff else 1

    def steps(self, word):
        """The probability of each symbol and of the end, and the state that `word` reaches."""
        state, steps = 0, []
        for column in map(self.symbols.index, word):
            steps.append(self.probability[state, column])
            state = self.successor[state, column]
        return np.array([*steps, self.probability[state, -1]]), state

    def visits(self, start=0):
        """How often the rest of a word is in each state, the final one included."""
        moves = np.zeros((self.final + 1, self.final + 1))
        for (state, column), probability in np.ndenumerate(self.probability[:, :-1]):
            moves[state, self.successor[state, column]] += probability
        return np.linalg.inv(np.eye(len(moves)) - moves)[start]

    def reach(self, goal, avoid=()):
        """From each state, the chance of a `goal` symbol before any of `avoid`."""
        moves, hits = np.zeros((self.final + 1, self.final + 1)), np.zeros(self.final + 1)
        for (state, column), probability in np.ndenumerate(self.probability[:, :-1]):
            if self.symbols[column] in goal:
                hits[state] += probability
            elif self.symbols[column] not in avoid:
                moves[state, self.successor[state, column]] += probability
        return np.linalg.solve(np.eye(len(moves)) - moves, hits)
