"""The accuracy of `learn` on PAutomaC and on real logs, beside the competition and an n-gram."""

import functools
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, Sample, learn, read

from benches.support import generated, spice
from benches.support.common import (
    print_table,
    scaled,
)
from benches.support.logs import LOGS, split
from benches.support.ngram import Ngram
from benches.support.pautomac import problems

SIZES = (5, 10, 20, 50)


def bits(scores: np.ndarray, test: Sample) -> float:
    return -scores.sum() / (len(test.codes) + len(test)) / np.log(2)


@functools.cache
def ngrams(data: Path, name: str) -> list[tuple[int, np.ndarray]]:
    """For each order from 1, the n-gram's contexts and its scores of the test traces."""
    train, test = split(data, name)
    models = (Ngram(train, order) for order in range(1, scaled(6 if name == "msnbc" else 15, 3)))
    return [(model.nb_contexts, model.log_probability(test)) for model in models]


def timed(sample: Sample, refine: bool) -> tuple[PDFA, float]:
    start = time.perf_counter()
    return learn(sample, refine=refine), time.perf_counter() - start


def pautomac(data: Path, modes: list[bool]) -> None:
    def rows(deterministic: bool) -> Iterator[list[object]]:
        table = []
        for problem in (p for p in problems(data) if p.deterministic == deterministic):
            row: list[object] = [problem.number, f"{problem.kind} {problem.target_states}"]
            table.append([problem.winner_excess])
            row.append(f"{problem.winner_excess:.3%}")
            for refine in modes:
                model, seconds = timed(read(problem.train), refine)
                table[-1].append(problem.excess(model))
                row += [f"{table[-1][-1]:.3%}", model.nb_states, f"{seconds:.2f}"]
            yield row
        # Constants are chosen on every other problem that is not deterministic, from the first.
        halves = {} if deterministic else {"tuned on": table[::2], "not tuned on": table[1::2]}
        for name, part in ({"mean": table} | halves).items():
            winner, *own = np.mean(part, axis=0)
            yield [name, "", f"{winner:.4%}", *(x for m in own for x in (f"{m:.4%}", "", ""))]

    columns = [x for refine in modes for x in ("refined" if refine else "default", "states", "s")]
    for deterministic in (True, False):
        print_table(["problem", "target", "winner's excess", *columns], rows(deterministic))


def logs(data: Path, modes: list[bool]) -> None:
    def rows() -> Iterator[list[object]]:
        gaps = []
        for name in LOGS:
            train, test = split(data, name)
            orders = enumerate(ngrams(data, name), 1)
            order, (contexts, baseline) = max(orders, key=lambda entry: entry[1][1].sum())
            row: list[object] = [name, f"{bits(baseline, test):.4f}", order, contexts]
            gaps.append([])
            for refine in modes:
                model, seconds = timed(train, refine)
                scores = model.log_probability(test)
                rng = np.random.default_rng(0)
                picks = (rng.integers(len(test), size=len(test)) for _ in range(scaled(1000, 10)))
                ratios = [scores[pick].sum() / baseline[pick].sum() - 1 for pick in picks]
                low, high = 100 * np.quantile(ratios, [0.025, 0.975])
                gaps[-1].append(scores.sum() / baseline.sum() - 1)
                gap = f"{gaps[-1][-1]:+.1%} ({low:+.1f}, {high:+.1f})"
                row += [f"{bits(scores, test):.4f}", gap, model.nb_states, f"{seconds:.2f}"]
            yield row
        yield [
            "mean",
            "",
            "",
            "",
            *(x for m in np.mean(gaps, 0) for x in ("", f"{m:+.2%}", "", "")),
        ]

    columns = ("against it (95% interval)", "states", "s")
    own = [x for refine in modes for x in ("refined" if refine else "default", *columns)]
    print_table(["bits per symbol", "best n-gram", "order", "contexts", *own], rows())


def sizes(data: Path, plot: Path | None) -> None:
    curves = {}
    for name in LOGS:
        train, test = split(data, name)
        models = [learn(train, max_states=limit) for limit in (*SIZES, None)]
        curves[name] = [(model.nb_states, model.bits_per_symbol(test)) for model in models]
    rows = ([name, *(f"{b:.3f} ({n})" for n, b in curve)] for name, curve in curves.items())
    print_table(["bits per symbol (states)", *(f"max_states={k}" for k in SIZES), "no limit"], rows)
    if plot is None:
        return
    from matplotlib import pyplot

    figure, grid = pyplot.subplots(2, 3, figsize=(10, 5.5), layout="constrained")
    for ax, (name, curve) in zip(grid.flat, curves.items(), strict=True):
        orders = [(n, bits(scores, split(data, name)[1])) for n, scores in ngrams(data, name)[1:]]
        ax.plot(*zip(*orders, strict=True), ".-", color="grey", label="n-gram, from order 2")
        ax.plot(*zip(*curve, strict=True), "o-", label="max_states=5, 10, 20, 50, none")
        ax.set(title=name, xscale="log")
    grid[0, 0].legend(frameon=False, fontsize="small")
    figure.supxlabel("states, or contexts")
    figure.supylabel("held-out bits per symbol")
    figure.savefig(plot, dpi=80)


def small(data: Path) -> None:
    def gap(name: str, size: int, seed: int) -> float:
        train, test = split(data, name)
        part, test = train[np.random.default_rng(seed).permutation(len(train))[:size]], test[:1000]
        own, bigram = (model.log_probability(test).sum() for model in (learn(part), Ngram(part, 2)))
        return own / bigram - 1

    counts = (20, 50, 100, 200)
    table = [
        [np.mean([gap(n, c, seed) for seed in range(scaled(20, 1))]) for c in counts] for n in LOGS
    ]
    named = zip([*LOGS, "mean"], [*table, np.mean(table, axis=0)], strict=True)
    rows = ([name, *(f"{value:+.1%}" for value in values)] for name, values in named)
    print_table(["bits against a bigram", *(f"{count} traces" for count in counts)], rows)


def random_targets(modes: list[bool]) -> None:
    seeds = range(4, scaled(12, 5))

    def row(kind: str) -> list[str]:
        targets = [generated.generate(kind, seed, scaled(20_000, 20)) for seed in seeds]
        means = (np.mean([t.excess(learn(t.train, refine=r)) for t in targets]) for r in modes)
        return [kind, *(f"{mean:.3%}" for mean in means)]

    columns = ("refined" if refine else "default" for refine in modes)
    print_table(["generated targets", *columns], map(row, generated.KINDS))


def next_symbols(data: Path) -> None:
    def row(number: int) -> list[object]:
        sample = spice.train(data, number)
        model, seconds = timed(sample, False)
        rankers = spice.trigram_ranker(sample), spice.model_ranker(model)
        scores = (f"{spice.ndcg5(data, number, ranker):.3f}" for ranker in rankers)
        return [number, *scores, model.nb_states, f"{seconds:.2f}"]

    rows = map(row, spice.PROBLEMS)
    print_table(["SPiCe problem", "trigram's NDCG5", "default", "states", "s"], rows)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-refine",
        dest="modes",
        action="store_const",
        const=[False],
        default=[False, True],
        help="skip the slow refine=True",
    )
    parser.add_argument("--plot", type=Path, help="where `sizes` draws accuracy against size")


PARTS = [pautomac, random_targets, logs, sizes, small, next_symbols]
