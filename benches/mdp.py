"""`learn_mdp` on AALpy's benchmark MDPs: errors, strategies and speed, beside IOAlergia."""

from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from aalpy.learning_algs import run_Alergia
from pdfalearn import MDP, _native, learn_mdp
from pdfalearn._model.mdp.runs import as_runs

from benches.support.common import (
    cpu_seconds,
    scaled,
    table,
)
from benches.support.mdp_targets import Run, Target, from_aalpy

RUNS = scaled(10_000, 100)
Row = list[object]


def learn_with_aalpy(target: Target, runs: list[Run], eps: float | str) -> MDP:
    data = [[target.outputs[target.start], *run] for run in runs]
    return from_aalpy(run_Alergia(data, "mdp", eps))


def summary(target: Target, models: list[MDP]) -> Row:
    errors = [target.error(model) for model in models]
    return [
        f"{mean(errors):.4f}",
        f"{max(errors):.4f}",
        round(mean(own.nb_states for own in models)),
    ]


def accuracy_rows(target: Target, seeds: int, changes: str | None) -> Iterator[Row]:
    samples = [as_runs(target.runs(RUNS, seed))._core for seed in range(seeds)]
    for pooling in True, False:
        job = _native.Job(None, None)
        models = [MDP._wrap(_native.mdp.learn(own, pooling, changes, job)) for own in samples]
        bounded = [own for own in target.properties if own.steps is not None]
        losses = [own.value - target.play(own, model) for own in bounded for model in models]
        played = [f"{mean(losses):.4f}", f"{max(losses):.4f}"] if losses else ["", ""]
        yield [target.name, pooling, *summary(target, models), *played]


def ioalergia_rows(target: Target, seeds: int, levels: list[str]) -> Iterator[Row]:
    samples = [target.runs(RUNS, seed) for seed in range(seeds)]
    for eps in levels:
        models = [
            learn_with_aalpy(target, own, eps if eps == "auto" else float(eps)) for own in samples
        ]
        yield [target.name, eps, *summary(target, models)]


def speed_row(target: Target) -> Row:
    """CPU time on one thread. Each learner gets its data ready made, and its best try counts."""
    runs = target.runs(RUNS, 0)
    data, sample = [[target.outputs[target.start], *run] for run in runs], as_runs(runs)
    theirs, from_lists, from_sample = [], [], []
    for _ in range(2):
        theirs.append(cpu_seconds(lambda: run_Alergia(data, "mdp")))
        for _ in range(3):
            from_lists.append(cpu_seconds(lambda: learn_mdp(runs, threads=1)))
            from_sample.append(cpu_seconds(lambda: learn_mdp(sample, threads=1)))
    own = min(from_lists), min(from_sample)
    cells = (f"{seconds * 1e3:.0f} ms, {min(theirs) / seconds:.0f} ×" for seconds in own)
    return [target.name, f"{min(theirs):.2f} s", *cells]


def targets(data: Path, systems: list[str]) -> list[Target]:
    return [Target(data / "mdp", name) for name in systems]


@table(
    "system", "pooling", "mean error", "worst seed", "states", "strategy's mean loss", "its worst"
)
def accuracy(data: Path, systems: list[str], seeds: int, changes: str | None) -> Iterator[Row]:
    for target in targets(data, systems):
        yield from accuracy_rows(target, seeds, changes)


@table("system", "IOAlergia", "from lists", "from a Sample")
def speed(data: Path, systems: list[str]) -> Iterator[Row]:
    return map(speed_row, targets(data, systems))


@table("system", "eps", "mean error", "worst seed", "states")
def ioalergia(data: Path, systems: list[str], seeds: int, eps: list[str]) -> Iterator[Row]:
    for target in targets(data, systems):
        yield from ioalergia_rows(target, seeds, eps)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--systems", nargs="+", default=["first_grid", "mqtt", "tcp"])
    parser.add_argument("--seeds", type=int, default=scaled(5, 1))
    parser.add_argument("--eps", nargs="+", default=["auto", "0.005", "0.05", "0.5", "1", "1.5"])
    parser.add_argument("--set", dest="changes", help="other constants for `accuracy`, as JSON")


PARTS = [accuracy, speed, ioalergia]
