"""Whether `learn` converges: its states and its KL a word on generated targets, as words grow."""

import time

import numpy as np
from pdfalearn import PDFA, distance, learn

from benches.common import parser, print_table
from benches.ngram import Ngram
from tests.support.automata import random_pdfa
from tests.support.targets import FAMILIES, lexicon


def cell(target: PDFA, words: int, seed: int) -> str:
    sample = target.sample(words, seed=seed)
    start = time.perf_counter()
    model = learn(sample)
    seconds = time.perf_counter() - start
    return f"{model.nb_states}, {distance(target, model, 'kl').value:.2g} ({seconds:.2f} s)"


def convergence(sizes: list[int], seed: int, pattern: str) -> None:
    targets = ((name, make()) for name, make in FAMILIES.items() if pattern in name)
    rows = ([name, t.nb_states, *(cell(t, n, seed) for n in sizes)] for name, t in targets)
    print_table(["states, KL a word", "true states", *(f"{n:,} words" for n in sizes)], rows)


def lexicons() -> None:
    def errors(seed: int, size: int) -> tuple[float, float]:
        target = lexicon(seed, size)
        sample = target.sample(1000, seed=seed)
        words, shares = zip(*target.most_probable(size), strict=True)
        models = [learn(sample), *(Ngram(sample, order) for order in range(2, 9))]
        own, *ngrams = (shares @ (np.log(shares) - m.log_probability(words)) for m in models)
        return own, min(ngrams)

    means = {size: np.mean([errors(seed, size) for seed in range(5)], 0) for size in (100, 300)}
    rows = ([size, f"{own:.3f}", f"{best:.3f}"] for size, (own, best) in means.items())
    print_table(["lexicon's words", "KL from 1,000 draws", "the best n-gram's"], rows)


def long_words(runs: int = 40) -> None:
    targets = (random_pdfa(seed, 20, 10, degree=4, stop=(5e-5, 1.5e-4)) for seed in range(runs))
    states = [learn(target.sample(10, seed=1)).nb_states for target in targets]
    row = [f"{np.median(states):.0f}", max(states), f"{sum(n > 24 for n in states)} of {runs}"]
    print_table(["ten long words of 20 states: median states", "most", "over 24"], [row])


if __name__ == "__main__":
    options = parser(__doc__, data=False)
    options.add_argument("--only", nargs="+", choices=["convergence", "lexicons", "long"])
    options.add_argument("--words", nargs="+", type=int, default=[10**n for n in range(3, 7)])
    options.add_argument("--family", default="", help="a part of the names of the families to run")
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    parts = {
        "convergence": lambda: convergence(arguments.words, arguments.seed, arguments.family),
        "lexicons": lexicons,
        "long": long_words,
    }
    for part in arguments.only or parts:
        parts[part]()
