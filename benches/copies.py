"""What `learn` makes of the public logs when their traces are copied."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pdfalearn import learn

from benches.support.common import scaled, table
from benches.support.logs import LOGS, split


@table("states, held-out bits", "as is", "2 copies", "10 copies", "50% twice", "80% twice")
def copied_logs(data: Path) -> Iterator[list[str]]:
    for name in scaled(list(LOGS), ["hdfs"]):
        train, test = split(data, name)
        lots = np.random.default_rng(0).random(len(train))
        counts = (1, 2, 10, 1 + (lots < 0.5), 1 + (lots < 0.8))
        models = (learn(train[np.repeat(np.arange(len(train)), own)]) for own in counts)
        yield [name, *(f"{m.nb_states:,}, {m.bits_per_symbol(test):.4f}" for m in models)]


PARTS = [copied_logs]
