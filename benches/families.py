"""Whether `learn` converges: its states and its KL a trace on generated targets, as traces grow."""

import time
from argparse import ArgumentParser

import numpy as np
from pdfalearn import PDFA, distance, learn

from benches.support.common import (
    print_table,
    scaled,
)
from benches.support.ngram import Ngram
from tests.support.automata import random_pdfa
from tests.support.subtle_targets import SUBTLE
from tests.support.targets import FAMILIES, lexicon


def cell(target: PDFA, words: int, seed: int) -> str:
    sample = target.sample(words, seed=seed)
    start = time.perf_counter()
    model = learn(sample)
    seconds = time.perf_counter() - start
    return f"{model.nb_states}, {distance(target, model, 'kl').value:.2g} ({seconds:.2f} s)"


def convergence(words: list[int], seed: int, family: str) -> None:
    targets = ((name, make()) for name, make in FAMILIES.items() if family in name)
    rows = ([name, t.nb_states, *(cell(t, n, seed) for n in words)] for name, t in targets)
    print_table(["states, KL a trace", "true states", *(f"{n:,} traces" for n in words)], rows)


def subtle(seed: int, family: str) -> None:
    def row(name: str) -> list[object]:
        make, traces = SUBTLE[name]
        target, traces = make(), scaled(traces, 5)
        true_graph = target.refit(target.sample(traces, seed=seed))
        floor = distance(target, true_graph, "kl").value
        return [name, f"{traces:,}", f"{target.nb_states}, {floor:.2g}", cell(target, traces, seed)]

    names = [name for name in SUBTLE if family in name]
    header = ["states, KL a trace", "traces", "the true graph", "learn"]
    print_table(header, map(row, scaled(names, names[:1])))


def lexicons() -> None:
    def errors(seed: int, size: int) -> tuple[float, float]:
        target = lexicon(seed, size)
        sample = target.sample(1000, seed=seed)
        words, shares = zip(*target.most_probable(size), strict=True)
        models = [learn(sample), *(Ngram(sample, order) for order in range(2, scaled(9, 3)))]
        own, *ngrams = (shares @ (np.log(shares) - m.log_probability(words)) for m in models)
        return own, min(ngrams)

    means = {
        size: np.mean([errors(seed, size) for seed in range(scaled(5, 1))], 0)
        for size in (100, 300)
    }
    rows = ([size, f"{own:.3f}", f"{best:.3f}"] for size, (own, best) in means.items())
    print_table(["lexicon's traces", "KL from 1,000 draws", "the best n-gram's"], rows)


def long_words() -> None:
    runs = scaled(40, 1)
    targets = (random_pdfa(seed, 20, 10, degree=4, stop=(5e-5, 1.5e-4)) for seed in range(runs))
    states = [learn(target.sample(10, seed=1)).nb_states for target in targets]
    row = [f"{np.median(states):.0f}", max(states), f"{sum(n > 24 for n in states)} of {runs}"]
    print_table(["ten long traces of 20 states: median states", "most", "over 24"], [row])


def add_options(parser: ArgumentParser) -> None:
    sizes = scaled([10**n for n in range(3, 7)], [50])
    parser.add_argument("--words", nargs="+", type=int, default=sizes, help="the samples' sizes")
    parser.add_argument("--family", default="", help="a part of the names of the families to run")
    parser.add_argument("--seed", type=int, default=0)


PARTS = [convergence, subtle, lexicons, long_words]
