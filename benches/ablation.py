"""What each stage and constant of the learner earns: turns it off, or halves and doubles it.

Every cell is the change from the default, so a negative one is better. A setting that changes
nothing beyond noise, here or in `families.py`, should go.
"""

import json
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, Sample, _native, read

from benches.support.common import (
    print_table,
    scaled,
)
from benches.support.logs import LOGS, split
from benches.support.pautomac import problems

DEFAULTS = json.loads(_native.learner_parameters())
# The options that a group of constants needs to matter.
GROUPS = {"prune": {"max_states": 10}, "refine": {"refine": True}}


def learn_with(
    sample: Sample, changes: dict, max_states: int | None = None, refine: bool = False
) -> PDFA:
    job = _native.Job(None, None)
    return PDFA._wrap(
        _native.learn_with(sample._core, json.dumps(changes), max_states, refine, job)
    )


def variants(names: list[str]) -> Iterator[tuple[str, object]]:
    for name in names:
        value = DEFAULTS[name]
        if isinstance(value, bool):
            yield name, not value
        elif name == "discount":  # It must stay below 1.
            yield from ((name, value / 2), (name, (1 + value) / 2))
        else:
            yield from ((name, type(value)(value * factor)) for factor in (0.5, 2))


def compare_settings(data: Path, names: list[str], logs: list[str], options: dict) -> None:
    rng = np.random.default_rng(0)
    # Pruning and refining take seconds a model, so they are judged on the logs alone.
    chosen = [] if options else problems(data)
    tuned = [p for p in chosen if p.deterministic] + [p for p in chosen if not p.deterministic][::2]
    trains = {problem: read(problem.train) for problem in tuned}
    splits = [split(data, name) for name in logs]
    small = [
        (train[rng.permutation(len(train))[:50]], test[:1000])
        for train, test in splits * (0 if options else scaled(10, 1))
    ]
    marked = [] if options else [split(data, name, marks=True) for name in ("helpdesk", "sepsis")]

    def measure(changes: dict) -> dict[str, np.ndarray]:
        start, sizes = time.perf_counter(), []

        def learn(sample: Sample) -> PDFA:
            model = learn_with(sample, changes, **options)
            sizes.append(model.nb_states)
            return model

        def bits(pairs: list[tuple[Sample, Sample]]) -> list[float]:
            return [learn(train).bits_per_symbol(test) for train, test in pairs]

        def excess(deterministic: bool) -> list[float]:
            kind = [p for p in trains if p.deterministic == deterministic]
            return [np.mean([p.excess(learn(trains[p])) for p in kind])] if kind else []

        figures = {
            "deterministic": excess(True),
            "others": excess(False),
            "logs": bits(splits),
            "50 traces": bits(small),
            "with durations": bits(marked),
            "states": sizes,
            "time": [time.perf_counter() - start],
        }
        return {name: np.array(values) for name, values in figures.items() if values}

    # The first run also reads the test traces, so its time is no baseline.
    measure({})
    base = measure({})

    def row(name: str, value: object) -> list[str]:
        figures = measure({name: value})
        return [f"{name}={value}", *(f"{np.mean(figures[k] / base[k]) - 1:+.2%}" for k in base)]

    print_table(["setting", *base], (row(*variant) for variant in variants(names)))


def constants(data: Path, only: list[str], logs: list[str]) -> None:
    for group in (None, *GROUPS):
        names = [n for n in only if next((g for g in GROUPS if g in n), None) == group]
        if names:
            compare_settings(data, scaled(names, names[:1]), logs, GROUPS.get(group, {}))


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=list(DEFAULTS), default=list(DEFAULTS))
    parser.add_argument(
        "--logs", nargs="+", choices=list(LOGS), default=scaled(list(LOGS), ["hdfs"])
    )


PARTS = [constants]
