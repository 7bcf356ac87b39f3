"""`OnlineLearner`: what a budget costs in accuracy, whether memory keeps to it, and forgetting."""

import sys
from pathlib import Path
from time import process_time

from pdfalearn import OnlineLearner, distance, learn, read

from benches.support.common import (
    measure,
    print_table,
    scaled,
)
from tests.support.automata import random_pdfa

BATCH = 10_000
# Feeds a learner, if there is a budget, with 10⁷ events that all have different marks.
STREAM = """
import sys, numpy as np, pdfalearn
budget, rng = int(sys.argv[1]), np.random.default_rng(0)
learner = pdfalearn.OnlineLearner(memory_budget=budget or 1000)
traces = pdfalearn.Sample(rng.integers(20, size=(1000, 10)).tolist())
for _ in range(int(sys.argv[2])):
    batch = pdfalearn.Sample._wrap(traces._core.with_marks(rng.random(10_000), None, False))
    if budget:
        learner.update(batch)
"""


def budgets(data: Path) -> None:
    clicks = read(data / "logs/msnbc.txt.gz")
    rows = [row for row in range(len(clicks)) if row % 5 != 4]
    train, test = clicks[rows], clicks[4::5]
    batches = [train[start : start + BATCH] for start in range(0, len(train), BATCH)]
    whole = learn(train).bits_per_symbol(test)

    def row(megabytes: float) -> list[str]:
        learner, start = OnlineLearner(memory_budget=int(megabytes * 1e6)), process_time()
        for batch in batches:
            learner.update(batch)
        rate = len(train.codes) / (process_time() - start)
        excess = learner.model().bits_per_symbol(test) / whole - 1
        kept = learner.sample().total / len(train)
        return [f"{megabytes:g} MB", f"{kept:.1%}", f"{excess:+.2%}", f"{rate / 1e6:.0f} million"]

    header = ["budget", "traces kept", "held-out bits, against `learn`", "events a CPU second"]
    print_table(header, map(row, [256, 10, 1]))


def memory() -> None:
    def peak(megabytes: int) -> float:
        return measure([sys.executable, "-c", STREAM, str(megabytes * 10**6), scaled("1000", "1")])[
            1
        ]

    idle = peak(0)
    print_table(
        ["budget", "growth of the process's peak"],
        (
            [f"{megabytes} MB", f"{peak(megabytes) - idle:.0f} MB"]
            for megabytes in scaled((10, 30, 100), [10])
        ),
    )


def forgetting() -> None:
    old, new = random_pdfa(1, 10, 6), random_pdfa(2, 10, 6)

    def row(half_life: int | None) -> list[object]:
        learner = OnlineLearner(half_life=half_life)
        learner.update(old.sample(100_000, seed=0))
        errors = [distance(old, learner.model(), "kl").value]
        for seed, size in enumerate([5000, 15_000, 80_000]):
            learner.update(new.sample(size, seed=seed))
            errors.append(distance(new, learner.model(), "kl").value)
        return [half_life, *(f"{error:.3f}" for error in errors)]

    header = ["half-life", "KL before a change", "5,000 traces after", "20,000", "100,000"]
    print_table(header, map(row, [None, 10_000, 1000]))


PARTS = [budgets, memory, forgetting]
