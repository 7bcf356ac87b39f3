"""Certificates: how often they fail, how many words they need, and how long they take."""

import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pdfalearn import (
    Sample,
    SimpleGenerator,
    certify,
    discrepancy,
    distance,
    distinguishability,
    learn,
    pac,
    read,
    words_needed,
)
from pdfalearn._certify.holdout import hold_out
from pdfalearn._certify.misfit import quick_misfit

from benches.support.common import (
    cpu_seconds,
    scaled,
    table,
)
from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.sources import FORGETFUL, cases, coin, fork

Rows = Iterator[list[object]]
RUNS = scaled(1000, 1)
TEN_STATES = random_pdfa(0, 10, 4)
LOGS = ("road_fines", "helpdesk", "bpic2012", "sepsis")


def log(data: Path, name: str) -> Sample:
    return read(data / "logs" / f"{name}.xes.gz")


@table("source and model", "true tv", "median bounds", "each bound false", "any false")
def coverage() -> Rows:
    for name, make in cases().items():
        case = make()
        options = {"delta": 0.2, "mu": case.mu, "structure": False, "threads": 1}
        found = [certify(case.model, case.draw(1000, s), seed=s, **options) for s in range(RUNS)]
        failures = np.array([case.failures(certificate) for certificate in found])
        low, high = np.median([certificate.tv for certificate in found], axis=0)
        each = ", ".join(map(str, failures.sum(axis=0)))
        yield [name, f"{case.tv[1]:.3f}", f"{low:.3f} to {high:.3f}", each, failures.any(1).sum()]


@table("target", "mu", "median words", "most words", "largest true L1", "false bounds")
def until() -> Rows:
    for name, target, mus in [
        ("two states", TWO_STATE, [None]),
        ("Reber", REBER, [None, False, True]),
        ("random, 10 states", TEN_STATES, [False, True]),
        ("another random one", random_pdfa(1, 10, 4), [False, True]),
    ]:
        for prefixes in mus:
            mu = None if prefixes is None else distinguishability(target, prefixes=prefixes)
            generators = (SimpleGenerator(target, seed) for seed in range(scaled(20, 1)))
            models = [
                pac.learn_until(each, epsilon=scaled(0.1, 0.9), delta=0.2, mu=mu)
                for each in generators
            ]
            assert all(model.report.guaranteed for model in models)
            words = [model.report.words_drawn for model in models]
            errors = [distance(target, model, "l1", tolerance=0.01, seed=0) for model in models]
            bounds = [model.report.details["l1_bound"] for model in models]
            yield [
                name,
                "none" if mu is None else f"{mu:.3g}",
                f"{statistics.median_high(words):,}",
                f"{max(words):,}",
                f"{max(error.value for error in errors):.3f}",
                sum(error.high > bound for error, bound in zip(errors, bounds, strict=True)),
            ]


@table("log", "traces", "total variation", "prefix L∞", "graph rejected")
def logs(data: Path) -> Rows:
    for name in LOGS:
        sample, found = log(data, name), []
        for seed in range(scaled(11, 1)):
            first, second = hold_out(sample, seed)
            found.append(certify(learn(first), second, seed=seed))
        bounds = np.median([[each.tv, each.prefix_linf] for each in found], axis=0)
        rejected = sum(each.structure_pvalue <= 0.05 for each in found)
        spans = [f"{low:.4f} to {high:.4f}" for low, high in bounds]
        yield [name, f"{sample.total:,}", *spans, f"{rejected} of 11"]


@table("right graph", "rejected at 5%", "quick check speaks")
def right_graphs() -> Rows:
    targets = {"two states": TWO_STATE, "Reber": REBER, "random, 10 states": TEN_STATES}
    targets |= {name: FORGETFUL[name][0] for name in ("brackets around 4 symbols of 4",)}
    for name, target in targets.items():
        rejected = spoke = 0
        for seed in range(RUNS):
            sample = target.sample_counts(1000, seed=seed)
            rejected += certify(target, sample, seed=seed, threads=1).structure_pvalue <= 0.05
            spoke += quick_misfit(target, sample, 1) is not None
        yield [name, rejected, spoke]


@table("source", "fewest traces, of 100, 300, 1,000 and 10,000, for 20 rejections in 20", "misfit")
def wrong_graphs() -> Rows:
    slight = {"a coin of 0.45 or 0.55, by the first symbol": (fork(0.45, 0.55), fork(0.5, 0.5), 0)}
    for name, (source, wrong, _size) in (FORGETFUL | slight).items():
        for size in 100, 300, 1000, 10_000:
            found = [
                certify(wrong, source.sample(size, seed=s), seed=s) for s in range(scaled(20, 1))
            ]
            if all(certificate.structure_pvalue <= 0.05 for certificate in found):
                yield [name, f"{size:,}", found[0].misfits[0]]
                break
        else:
            yield [name, "more", ""]


@table(
    "sources",
    "traces a side",
    "close",
    "distinct",
    "interval false",
    "its median width",
    "thesis's",
)
def tight() -> Rows:
    for name, a, b, truth, size in [
        ("Reber twice", REBER, REBER, 0.0, 10_000),
        ("Reber twice", REBER, REBER, 0.0, words_needed(0.1, 0.05, method="tight")),
        ("coins 0.1 apart", coin(0.45), coin(0.55), 0.1, 10_000),
        ("coins 0.1 apart", coin(0.45), coin(0.55), 0.1, 300),
    ]:
        found = [
            discrepancy(a.sample_counts(size, seed=2 * s), b.sample_counts(size, seed=2 * s + 1))
            for s in range(RUNS)
        ]
        verdicts = [each.verdict(0.05, 0.1, method="tight") for each in found]
        low, high = np.array([each.interval(0.05, method="tight") for each in found]).T
        thesis = np.median(np.diff([each.interval(0.05) for each in found]))
        yield [
            name,
            f"{size:,}",
            *map(verdicts.count, ("close", "distinct")),
            np.sum((truth < low) | (truth > high)),
            f"{np.median(high - low):.3f}",
            f"{thesis:.3f}",
        ]


def relative_times(sample: Sample, fresh: Sample, mu: float) -> list[str]:
    model = learn(sample)
    jobs = [
        lambda: learn(fresh, threads=1),
        lambda: certify(model, fresh, structure=False, threads=1),
        lambda: certify(model, fresh, structure=False, mu=mu, threads=1),
        lambda: certify(model, fresh, threads=1),
        lambda: quick_misfit(model, sample, 1),
    ]
    learning, *others = np.min(
        [[cpu_seconds(job) for job in jobs] for _ in range(scaled(3, 1))], axis=0
    )
    return [f"{1000 * learning:.1f}", *(f"{other / learning:.2f}" for other in others)]


@table("traces", "learn, ms", "bounds", "with mu", "with the structure test", "quick check")
def speed(data: Path) -> Rows:
    targets = {"two states": TWO_STATE, "Reber": REBER, "random, 10 states": TEN_STATES}
    for (name, target), size in itertools.product(targets.items(), scaled((10**4, 10**6), [1000])):
        samples = target.sample(size, seed=0), target.sample(size, seed=1)
        yield [f"{name}, {size:,}", *relative_times(*samples, 0.1)]
    for name in LOGS:
        yield [f"half of {name}", *relative_times(*hold_out(log(data, name), 0), 0.1)]


PARTS = [coverage, until, logs, right_graphs, wrong_graphs, tight, speed]
