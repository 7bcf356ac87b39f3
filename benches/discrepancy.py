"""The discrepancy: its speed and memory beside NumPy, and how its certificate behaves."""

import subprocess
import sys
from argparse import ArgumentParser

import numpy as np
from pdfalearn import PDFA, Sample, discrepancy, words_needed

from benches.support.common import (
    ROOT,
    best_times,
    measure,
    print_table,
    scaled,
)
from tests.support.automata import REBER

DEPTH = 10
SOURCES = {
    "Reber": REBER,
    "4 symbols at random": PDFA(1, 4, {0: dict.fromkeys(range(4), (0, 7 / 32))}, stop=[1 / 8]),
}


def marked(model: PDFA, words: int, seed: int, stretch: float = 1.0) -> Sample:
    """Traces with exponential marks."""
    plain = model.sample(words, seed=seed)
    values = np.random.default_rng(seed).exponential(stretch, len(plain.codes))
    return Sample._wrap(plain._core.with_marks(values, None, False))


def numpy_discrepancy(a: Sample, b: Sample) -> float:
    """The whole job for equal sizes, a level at a time, with the same pruning."""
    both = a + b
    marks, rows = both._core.mark_values(), np.arange(len(both))
    lengths, nodes, best = np.diff(both.offsets), np.zeros(len(both), np.intp), 0
    for depth in range(DEPTH):
        alive = lengths[rows] > depth
        rows = rows[alive]
        nodes = nodes[alive] * len(both.symbols) + both.codes[both.offsets[rows] + depth]
        size = nodes.max(initial=0) + 1
        in_a = np.bincount(nodes[rows < len(a)], minlength=size)
        heavy = np.maximum(in_a, np.bincount(nodes, minlength=size) - in_a) > best
        rows, nodes = rows[heavy[nodes]], (np.cumsum(heavy) - 1)[nodes[heavy[nodes]]]
        if not len(rows):
            break
        values = marks[both.offsets[rows] + depth]
        order = np.argsort(values)
        # A stable sort of 16-bit keys is a radix sort.
        order = order[
            np.argsort(nodes[order].astype(np.min_scalar_type(nodes.max())), kind="stable")
        ]
        node, value = nodes[order], values[order]
        gaps = np.cumsum(np.where(rows[order] < len(a), 1, -1))
        ends = np.append(node[1:] != node[:-1], True)
        gaps -= np.append(0, gaps[ends])[node]
        best = max(best, np.abs(gaps[ends | np.append(value[1:] != value[:-1], True)]).max())
    return best / len(a)


def times(model: PDFA, words: int) -> list[str]:
    a, b, small_a, small_b = (
        marked(model, words // k, seed) for seed, k in enumerate([1, 1, 10, 10])
    )
    assert np.isclose(
        numpy_discrepancy(small_a, small_b), discrepancy(small_a, small_b, depth=DEPTH).value
    )
    marks = np.concatenate([a._core.mark_values(), b._core.mark_values()])
    sort, ours, alone, tenth = best_times(
        lambda: np.sort(marks),
        lambda: discrepancy(a, b, depth=DEPTH),
        lambda: discrepancy(a, b, depth=DEPTH, threads=1),
        lambda: discrepancy(small_a, small_b, depth=DEPTH),
    )
    [vectorised] = best_times(lambda: numpy_discrepancy(a, b), rounds=2)
    ratios = [ours / sort, alone / sort, vectorised / sort, ours / tenth]
    return [f"{ours * 1e3:.0f}", *(f"{ratio:.2f}" for ratio in ratios)]


def memory(source: str, words: int) -> str:
    """The peak of a process that compares the samples, less an idle one's, over their size."""

    def command(size: int) -> list[str]:
        code = f"from benches.discrepancy import hold; hold({source!r}, {size})"
        return [sys.executable, "-c", code]

    own = int(subprocess.check_output(command(words), cwd=ROOT)) / 1e6
    return f"{(measure(command(words))[1] - measure(command(10))[1]) / own:.2f}"


def hold(source: str, words: int) -> None:
    samples = [marked(SOURCES[source], words, seed) for seed in (0, 1)]
    discrepancy(*samples, depth=DEPTH)
    print(sum(s.codes.nbytes + s.offsets.nbytes + s._core.mark_values().nbytes for s in samples))


def coin(p: float) -> PDFA:
    """Its prefix discrepancy from `coin(q)` is |p - q|."""
    return PDFA(2, 2, {0: {0: (1, p), 1: (2, 1 - p)}, 1: {0: (2, 0.3), 1: (1, 0.7)}})


def coverage(words: int, with_marks: bool) -> list[object]:
    runs = scaled(200, 1)
    # Every Reber trace starts alike, and exponentials of means 1 and 2 are 1/4 apart at most.
    true, reber = 0.25 if with_marks else 0.2, SOURCES["Reber"]
    covered, worst = 0, 0.0
    for seed in range(0, 2 * runs, 2):
        if with_marks:
            a, b = marked(reber, words, seed), marked(reber, words, seed + 1, stretch=2)
        else:
            a, b = coin(0.4).sample(words, seed=seed), coin(0.6).sample(words, seed=seed + 1)
        found = discrepancy(a, b, depth=DEPTH)
        low, high = found.interval(0.05)
        covered, worst = covered + (low <= true <= high), max(worst, abs(found.value - true))
    family = "ks" if with_marks else "prefixes"
    return [
        family,
        f"{words:,}",
        f"{covered} of {runs}",
        f"{worst:.3f}",
        f"{found.radius(0.025):.3f}",
    ]


def words_until_distinct(mu: float, seed: int) -> int:
    words = 1000
    while True:
        a, b = (
            coin(0.3).sample(words, seed=2 * seed),
            coin(0.3 + mu).sample(words, seed=2 * seed + 1),
        )
        if discrepancy(a, b).verdict(0.05) == "distinct":
            return words
        words = words * 11 // 10


def certificate() -> None:
    print_table(
        ["events", "traces a side", "95% intervals that cover", "largest error", "half-width"],
        (coverage(words, with_marks) for with_marks in (False, True) for words in (2000, 20_000)),
    )
    gaps = scaled([0.4, 0.2, 0.1, 0.05], [0.4, 0.3])
    needed = [
        np.median([words_until_distinct(mu, seed) for seed in range(scaled(5, 1))]) for mu in gaps
    ]
    print_table(
        ["true discrepancy μ", "median traces a side until distinct", "times μ²"],
        ((mu, f"{m:,.0f}", f"{m * mu**2:.0f}") for mu, m in zip(gaps, needed, strict=True)),
    )
    print(f"\nThe traces grow as μ^{np.polyfit(np.log(gaps), np.log(needed), 1)[0]:.2f}.")
    families = {
        "words": {"events": "words"},
        "prefixes": {},
        "factors, 20 symbols": {"events": "factors", "alphabet_size": 20},
        "`sup`, 5 categories, depth 10": {"marks": "sup", "nb_categories": 5, "depth": 10},
        "`tv`, 5 categories, depth 10": {"marks": "tv", "nb_categories": 5, "depth": 10},
        "`ks`, depth 10": {"marks": "ks", "depth": 10},
    }
    gaps = [0.5, 0.2, 0.1, 0.05, 0.01]
    print_table(
        ["events", *(f"μ = {mu}" for mu in gaps)],
        (
            [name, *(f"{words_needed(mu, 0.05, **options):,}" for mu in gaps)]
            for name, options in families.items()
        ),
    )


def speed(words: int) -> None:
    header = ["ms", "over numpy.sort", "on one thread", "NumPy version", "over a tenth's"]
    print_table(
        [f"{words:,} traces a side", *header, "peak over the samples' size"],
        ([name, *times(model, words), memory(name, words)] for name, model in SOURCES.items()),
    )


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--words", type=int, default=scaled(10**6, 1000), help="traces a side")


PARTS = [speed, certificate]
