"""The baseline for real logs: an interpolated Kneser-Ney n-gram with a discount of 0.75."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pdfalearn import Sample

DISCOUNT = 0.75
START, END = object(), object()


def grams(word: tuple, order: int) -> Iterator[tuple]:
    padded = (START,) * (order - 1) + word + (END,)
    return zip(*(padded[shift:] for shift in range(order)), strict=False)


class Ngram:
    def __init__(self, sample: Sample, order: int) -> None:
        self.order, self.uniform = order, 1 / (len(sample.symbols) + 1)
        counts: Counter[tuple] = Counter()
        for word, times in Counter(sample).items():
            for gram in grams(word, order):
                counts[gram] += times
        rows: dict[tuple, dict[object, int]] = defaultdict(dict)
        self.nb_contexts = len({gram[:-1] for gram in counts})
        for _ in range(order):
            for gram, count in counts.items():
                rows[gram[:-1]][gram[-1]] = count
            counts = Counter(gram[1:] for gram in counts)
        self.rows = {context: (row, sum(row.values())) for context, row in rows.items()}

    def probability(self, gram: tuple) -> float:
        probability = self.uniform
        for start in reversed(range(self.order)):
            if gram[start:-1] not in self.rows:
                break
            row, total = self.rows[gram[start:-1]]
            own = max(row.get(gram[-1], 0) - DISCOUNT, 0)
            probability = (own + DISCOUNT * len(row) * probability) / total
        return probability

    def log_probability(self, sample: Sample) -> NDArray[np.float64]:
        words = list(sample)
        scores = {
            word: np.log([self.probability(gram) for gram in grams(word, self.order)]).sum()
            for word in set(words)
        }
        return np.array([scores[word] for word in words])
