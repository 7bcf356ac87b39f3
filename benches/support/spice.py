"""The SPiCe problems in the data folder, and the competition's score."""

import gzip
import heapq
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, Sample, read

from benches.support.ngram import END, START, Ngram

PROBLEMS = [1, 4, 6, 9, 11, 14]

# Gives the five likeliest symbols after a prefix, with -1 for the end.
Ranker = Callable[[list[str]], list[str]]


def train(data: Path, number: int) -> Sample:
    return read(data / "spice" / f"{number}.spice.train.gz", format="pautomac")


def rows(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt") as file:
        yield from (line.split() for line in file)


def model_ranker(model: PDFA) -> Ranker:
    known, rankings = {str(symbol) for symbol in model.symbols}, {}

    def rank(prefix: list[str]) -> list[str]:
        prefix = [symbol for symbol in prefix if symbol in known]
        if (state := model.state_after(prefix)) not in rankings:
            symbols = (str(event.symbol) for event in model.next_events(prefix)[:5])
            rankings[state] = [symbol if symbol in known else "-1" for symbol in symbols]
        return rankings[state]

    return rank


def trigram_ranker(sample: Sample) -> Ranker:
    trigram, symbols = Ngram(sample, 3), {str(symbol): symbol for symbol in sample.symbols}
    events = {**symbols, "-1": END}

    @cache
    def after(*context: object) -> list[str]:
        return heapq.nlargest(5, events, lambda name: trigram.probability((*context, events[name])))

    return lambda prefix: after(*[START, START, *map(symbols.get, prefix)][-2:])


def ndcg5(data: Path, number: int, rank: Ranker) -> float:
    prefixes = list(rows(data / "spice" / f"{number}.spice.prefix.private.gz"))[1:]
    targets, scores = rows(data / "spice" / f"{number}.spice.target.private.gz"), []
    for prefix, (denominator, *pairs) in zip(prefixes, targets, strict=True):
        true = dict(zip(pairs[::2], map(float, pairs[1::2]), strict=True))
        gains = (true.get(symbol, 0) / np.log2(k + 2) for k, symbol in enumerate(rank(prefix[1:])))
        scores.append(sum(gains) / float(denominator))
    return float(np.mean(scores))
