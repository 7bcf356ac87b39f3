"""The time that each distance takes, on large models."""

import time
from collections.abc import Iterator
from pathlib import Path

from pdfalearn import PDFA, distance, distinguishability, learn, read

from benches.support.common import (
    scaled,
    seconds,
    table,
)
from tests.support.automata import random_pdfa


def rows(name: str, a: PDFA, b: PDFA) -> Iterator[list[object]]:
    name = f"{name}, {a.nb_states:,} and {b.nb_states:,} states"
    for metric in ("kl", "hellinger", "l2", "linf", "prefix_linf", "tv"):
        start = time.perf_counter()
        found = distance(a, b, metric, seed=0)
        yield [
            name,
            metric,
            found.method,
            f"{found.high - found.low:.1e}",
            f"{time.perf_counter() - start:.2f}",
        ]
    yield [name, "distinguishability", "exact", "", f"{seconds(lambda: distinguishability(a)):.2f}"]


@table("models", "metric", "method", "high − low", "seconds")
def speed(data: Path) -> Iterator[list[object]]:
    clicks = read(data / "logs" / "msnbc.txt.gz")
    yield from rows("learned from halves of msnbc", learn(clicks[::2]), learn(clicks[1::2]))
    states = scaled(3000, 3)
    yield from rows("unrelated and random", random_pdfa(1, states, 4), random_pdfa(2, states, 4))


PARTS = [speed]
