"""The time that each distance takes, on large models."""

import time
from collections.abc import Iterator
from pathlib import Path

from pdfalearn import PDFA, distance, distinguishability, learn, read

from benches.common import parser, print_table, seconds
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


def all_rows(data: Path) -> Iterator[list[object]]:
    clicks = read(data / "logs" / "msnbc.txt.gz")
    yield from rows("learned from halves of msnbc", learn(clicks[::2]), learn(clicks[1::2]))
    yield from rows("unrelated and random", random_pdfa(1, 3000, 4), random_pdfa(2, 3000, 4))


if __name__ == "__main__":
    header = ["models", "metric", "method", "high − low", "seconds"]
    print_table(header, all_rows(parser(__doc__).parse_args().data))
