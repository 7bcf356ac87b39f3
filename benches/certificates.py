"""Certificates: how often they fail, how many traces they need, and how long they take."""

import itertools
import statistics
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import (
    PDFA,
    Bounds,
    Certificate,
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
from benches.support.logs import LOGS as FILES
from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.sources import (
    FORGETFUL,
    bit_stuffing,
    cases,
    coin,
    edges_covered,
    fork,
    marked_cases,
    near_states,
    one_state,
)

Rows = Iterator[list[object]]
RUNS = scaled(1000, 1)
TEN_STATES = random_pdfa(0, 10, 4)
TIMED_LOGS = ("road_fines", "helpdesk", "bpic2012", "sepsis")


def log(data: Path, name: str, durations: bool = False) -> Sample:
    if name in TIMED_LOGS:
        return read(data / "logs" / f"{name}.xes.gz", durations=durations)
    return read(data / "logs" / FILES[name], format="chars" if name == "finch" else "lines")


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


@table("source and model", "true", "median bounds", "each bound false", "with no hold-out")
def marks() -> Rows:
    for name, make in marked_cases().items():
        case, options = make(), {"delta": 0.2, "structure": False, "threads": 1}
        found, unheld = (
            [
                certify(case.model, case.draw(300, s + 1), seed=s, fresh=fresh, **options)
                for s in range(RUNS)
            ]
            for fresh in (True, False)
        )
        false, false_unheld = (
            np.sum([*map(case.failures, own)], axis=0) for own in (found, unheld)
        )
        true = [f"{value:g}" for value in (case.marks, case.duration) if value is not None]
        bounds = np.median([[own for own in (c.marks, c.duration) if own] for c in found], axis=0)
        spans = "; ".join(f"{low:.3f} to {high:.3f}" for low, high in bounds)
        yield [name, "; ".join(true), spans, ", ".join(map(str, false)), false_unheld.sum()]


def drifting_windows(seed: int, cases: int) -> Sample:
    """Windows of streams whose coin changes seldom. Over all of them, it is 0.1 or 0.9 equally."""
    rng, length = np.random.default_rng(seed), 4000 // cases
    turns = np.cumsum(rng.random((cases, length)) < 1 / 2000, axis=1) + rng.integers(
        2, size=(cases, 1)
    )
    symbols = (rng.random((cases, length)) < np.where(turns % 2, 0.9, 0.1)).astype(int)
    events = pl.DataFrame({"case": np.arange(cases).repeat(length), "activity": symbols.ravel()})
    return Sample.from_frame(events, window=1)


@table("route", "runs", "refused", "mu left out", "false")
def routes() -> Rows:
    """Uses that break an assumption, each at a risk of 0.05."""
    warnings.simplefilter("ignore")
    source, options = random_pdfa(0, 4, 3, stop=(0.3, 0.5)), {"structure": False, "threads": 1}

    def is_false(truth: PDFA, model: PDFA, found: Certificate) -> bool:
        prefixes = max(distance(truth, model, metric).high for metric in ("linf", "prefix_linf"))
        if not found.prefix_linf.low <= prefixes <= found.prefix_linf.high:
            return True
        if found.tv == (0, 1):
            return False
        tv = distance(truth, model, "tv", tolerance=0.02, seed=0)
        return not found.tv.low <= tv.value <= found.tv.high

    def split(truth: PDFA, sample: Sample, seed: int) -> tuple[bool, bool]:
        first, second = hold_out(sample, seed)
        model = learn(first, threads=1)
        return False, is_false(truth, model, certify(model, second, seed=seed, **options))

    def training(seed: int) -> tuple[bool, bool]:
        model = learn(sample := source.sample(300, seed=seed), threads=1)
        return False, is_false(source, model, certify(model, sample, seed=seed, **options))

    def with_mu(seed: int, factor: float) -> tuple[bool, bool]:
        truth = near_states(seed, length=30, spread=0.1)
        model = learn(truth.sample(100, seed=seed), threads=1)
        mu = factor * distinguishability(model, prefixes=True)
        found = certify(model, truth.sample(1000, seed=RUNS + seed), mu=mu, seed=seed, **options)
        return "contradict mu" in str(found), is_false(truth, model, found)

    def until(seed: int) -> tuple[bool, bool]:
        truth = near_states(seed, length=30, spread=0.1)
        model = pac.learn_until(
            SimpleGenerator(truth, seed), epsilon=0.4, delta=0.05, mu=0.5, threads=1
        )
        error = distance(truth, model, "l1", tolerance=0.04, seed=0)
        return not model.report.guaranteed, error.value > model.report.details["l1_bound"]

    def weighted(seed: int) -> Sample:
        return Sample(source.sample(300, seed=seed), counts=[100] * 300)

    for name, route in {
        "none: independent halves": lambda s: split(source, source.sample(600, seed=s), s),
        "300 traces, each 100 times": lambda s: split(source, weighted(s), s),
        "windows of one drifting stream": lambda s: split(coin(0.5), drifting_windows(s, 1), s),
        "windows of 200 such streams": lambda s: split(coin(0.5), drifting_windows(s, 200), s),
        "the training traces": training,
        "the learned model's own mu": lambda s: with_mu(s, 1),
        "half of that mu": lambda s: with_mu(s, 0.5),
        "`learn_until` with too large a mu": until,
    }.items():
        # The true error of these two takes long to find.
        outcomes, runs = [], min(RUNS, 20) if "half of" in name or route is until else RUNS
        for seed in range(runs):
            with suppress(ValueError):
                outcomes.append(route(seed))
        yield [name, f"{runs:,}", runs - len(outcomes), *np.reshape(outcomes, (-1, 2)).sum(0, int)]


@table("source", "50 traces", "300", "2,000")
def edges(data: Path) -> Rows:
    sources = {"Reber": REBER, "random, 10 states": TEN_STATES}
    sources["random, 40 states"] = random_pdfa(5, 40, 8, 3)
    for name in "helpdesk", "hdfs":
        sources[f"the model of {name}"] = learn(log(data, name)._collapsed(), smoothing=False)
    for name, source in sources.items():
        everything, row = source.sample_counts(scaled(30_000, 1000), seed=RUNS), []
        for size in 50, 300, 2000:
            models = (learn(source.sample(size, seed=s), threads=1) for s in range(scaled(10, 1)))
            covered = np.concatenate([edges_covered(model, everything) for model in models])
            row.append(f"{covered.mean():.1%}")
        yield [name, *row]


@table("target", "mu", "median traces", "most traces", "largest true L1", "false bounds")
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


@table(
    "log",
    "traces",
    "open",
    "total variation",
    "its floor",
    "first five events",
    "prefixes",
    "marks",
    "duration",
    "prefixes, all traces",
    "graph rejected",
)
def logs(data: Path) -> Rows:
    def span(bounds: Bounds | None) -> str:
        return f"{bounds.low:.3f} to {bounds.high:.3f}" if bounds else ""

    for name in [*FILES, "road_fines"]:
        sample = log(data, name, durations=True)
        if sample._originals() is not None:
            yield [name, f"{sample.total:,}", "", "refused: its traces look copied", *[""] * 7]
            continue
        first, second = hold_out(sample, 0)
        found = certify(model := learn(first), second, seed=0)
        start = certify(model.pdfa, second, depth=5, structure=False, seed=0)
        of_all = certify(learn(sample.without_marks()), sample.without_marks(), fresh=False)
        yield [
            name,
            f"{sample.total:,}",
            f"{of_all.open_cases / sample.total:.0%}",
            span(found.tv),
            f"{found.tv_floor:.3f}",
            *map(span, (start.tv, found.prefix_linf, found.marks, found.duration)),
            f"{of_all.prefix_linf.high:.3f}",
            "yes" if found.misfits else "no",
        ]


@table("right graph", "rejected at 5%", "quick check speaks")
def right_graphs() -> Rows:
    targets = {"two states": TWO_STATE, "Reber": REBER, "random, 10 states": TEN_STATES}
    targets |= {name: FORGETFUL[name][0] for name in ("brackets around 4 symbols of 4",)}
    targets["five streams of bit stuffing"] = bit_stuffing()
    for name, target in targets.items():
        rejected = spoke = 0
        for seed in range(RUNS):
            sample = target.sample_counts(5 if "streams" in name else 1000, seed=seed)
            rejected += certify(target, sample, seed=seed, threads=1).structure_pvalue <= 0.05
            spoke += quick_misfit(target, sample, 1) is not None
        yield [name, rejected, spoke]


@table(
    "source", "fewest traces, of 10, 100, 300, 1,000 and 10,000, for 20 rejections in 20", "misfit"
)
def wrong_graphs() -> Rows:
    slight = {"a coin of 0.45 or 0.55, by the first symbol": (fork(0.45, 0.55), fork(0.5, 0.5), 0)}
    slight["bit stuffing, in streams of 2,000"] = bit_stuffing(), one_state(2), 0
    for name, (source, wrong, _size) in (FORGETFUL | slight).items():
        for size in 10, 100, 300, 1000, 10_000:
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
    for name in TIMED_LOGS:
        yield [f"half of {name}", *relative_times(*hold_out(log(data, name), 0), 0.1)]


PARTS = [coverage, marks, routes, edges, until, logs, right_graphs, wrong_graphs, tight, speed]
