"""The detector: HDFS and ADFA-LD beside baselines, false alarms on other logs, and speed."""

import functools
import time
from pathlib import Path

import numpy as np
from pdfalearn import Detector, Sample, read

from benches.support.common import (
    best_times,
    print_table,
    scaled,
)
from benches.support.ngram import Ngram, grams

SEEDS = scaled(20, 2)
LOGS = [
    ("helpdesk.xes.gz", {}),
    ("helpdesk.xes.gz", {"durations": True}),
    ("sepsis.xes.gz", {}),
    ("sepsis.xes.gz", {"durations": True}),
    ("bpic2012.xes.gz", {}),
    ("bpic2012.xes.gz", {"durations": True}),
    ("finch.txt", {"format": "chars"}),
    ("road_fines.xes.gz", {}),
]


def fit(normal: Sample, rate: float, seed: int) -> Detector:
    return Detector.fit(normal, false_alarm_rate=rate, seed=seed, check_drift=False)


def lengths(sample: Sample) -> np.ndarray:
    return np.diff(sample.offsets)


def label(name: str, options: dict) -> str:
    return name.split(".")[0] + ", durations" * ("durations" in options)


def worst_steps(training: Sample, words: list[tuple], order: int) -> np.ndarray:
    """Each trace's greatest surprisal under an n-gram."""
    probability = functools.cache(Ngram(training, order).probability)
    worst = {word: min(map(probability, grams(word, order))) for word in set(words)}
    return -np.log([worst[word] for word in words])


def hdfs(data: Path) -> None:
    logs = data / "logs"
    names = ("train", "test_normal", "test_abnormal")
    train, normal, abnormal = (read(logs / f"hdfs_{name}", format="lines") for name in names)
    rows, bands = [], []
    for rate in (0.01, 0.002):
        detectors = [fit(train, rate, seed) for seed in range(SEEDS)]
        for complete in (True, False):
            recalls = [detector.predict(abnormal, complete).mean() for detector in detectors]
            alarms = np.mean([detector.predict(normal, complete) for detector in detectors], axis=0)
            method = "Detector" if complete else "Detector, as if still running"
            recall = f"{np.mean(recalls):.4f} (least {min(recalls):.4f})"
            rows.append((method, rate, recall, f"{alarms.mean():.2%}"))
            bands.append((method, rate, *by_length(alarms, lengths(normal), lengths(train))))

    known, shortest = set(train.symbols), lengths(train).min()
    recall, false = (
        np.mean([len(word) < shortest or not known.issuperset(word) for word in sample])
        for sample in (abnormal, normal)
    )
    rows.append(("an unseen symbol, or too short", "", f"{recall:.4f}", f"{false:.2%}"))
    # The n-gram is favoured: it learns from every trace, and the test set picks its settings.
    words = [*normal, *abnormal]
    scores = {order: worst_steps(train, words, order) for order in range(2, scaled(9, 3))}
    for rate in (0.01, 0.002):
        results = []
        for order, worst in scores.items():
            alarms = worst > np.quantile(worst[: len(normal)], 1 - rate, method="higher")
            results.append((alarms[len(normal) :].mean(), alarms[: len(normal)].mean(), order))
        recall, false, order = max(results)
        rows.append((f"a {order}-gram's worst step", rate, f"{recall:.4f}", f"{false:.2%}"))
    print_table(["HDFS", "rate", "recall", "false alarms"], rows)
    print_table(["HDFS, false alarms by length", "rate", *BANDS], bands)


def area_under_roc(normal: np.ndarray, abnormal: np.ndarray) -> float:
    """The chance that an abnormal trace has the higher score. A tie counts half."""
    ranks = (np.searchsorted(np.sort(normal), abnormal, side) for side in ("left", "right"))
    return sum(ranks).mean() / 2 / len(normal)


def adfa(data: Path) -> None:
    logs = data / "logs"
    normal, attack = (read(logs / f"adfa_{n}.txt.gz", format="lines") for n in ("normal", "attack"))
    found: dict[str, list] = {"Detector": [], "its model's mean surprisal": []}
    for seed in range(scaled(5, 1)):
        rows = np.random.default_rng(seed).permutation(len(normal))
        detector = fit(normal[rows[: len(rows) // 2]], 0.01, seed)
        tests = normal[rows[len(rows) // 2 :]], attack
        oddness = [-detector.pvalues(test) for test in tests]
        # An unseen symbol has probability 0, so it is given a surprisal of 20 nats.
        surprisals = [
            np.array([np.minimum(detector.model.surprisal(word), 20).mean() for word in test])
            for test in tests
        ]
        for results, (usual, odd) in zip(found.values(), (oddness, surprisals), strict=True):
            recalls = (np.mean(odd > np.quantile(usual, 1 - rate)) for rate in (0.05, 0.01))
            results.append([area_under_roc(usual, odd), *recalls])
    table = (
        (
            method,
            f"{np.mean(own, 0)[0]:.3f} (least {np.min(own, 0)[0]:.3f})",
            *(f"{recall:.2f}" for recall in np.mean(own, 0)[1:]),
        )
        for method, own in found.items()
    )
    print_table(["ADFA-LD", "area under the ROC curve", "recall at 5%", "recall at 1%"], table)


BANDS = ["shorter half", "to 75%", "to 90%", "to 97%", "longest 3%"]


def by_length(alarms: np.ndarray, sizes: np.ndarray, reference: np.ndarray) -> list[str]:
    bands = np.searchsorted(np.quantile(reference, [0.5, 0.75, 0.9, 0.97]), sizes)
    return [f"{alarms[bands == i].mean():.2%}" if i in bands else "-" for i in range(len(BANDS))]


def other_logs(data: Path) -> None:
    logs = data / "logs"

    def row(name: str, options: dict) -> list[str]:
        log, alarms, running, sizes = read(logs / name, **options), [], [], []
        cut = len(log) * 4 // 5
        for seed in range(SEEDS):
            rows = np.random.default_rng(seed).permutation(len(log))
            detector, new = fit(log[rows[:cut]], 0.01, seed), log[rows[cut:]]
            alarms.append(detector.predict(new))
            running.append(detector.predict(new, complete=False))
            sizes.append(lengths(new))
        error = np.std(np.mean(alarms, axis=1), ddof=1) / SEEDS**0.5
        latest = np.mean(
            [fit(log[:cut], 0.01, seed).predict(log[cut:]) for seed in range(scaled(5, 1))]
        )
        return [
            label(name, options),
            f"{np.mean(alarms):.2%} ± {error:.2%}",
            *by_length(np.ravel(alarms), np.ravel(sizes), lengths(log)),
            f"{np.mean(running):.2%}",
            by_length(np.ravel(running), np.ravel(sizes), lengths(log))[-1],
            f"{latest:.2%}",
        ]

    header = ["False alarms at 1%", "random fifth", *BANDS, "running", "running, longest 3%"]
    header.append("latest fifth")
    print_table(header, (row(*log) for log in LOGS))


def damage(word: tuple, symbols: tuple, fault: str, rng: np.random.Generator) -> tuple:
    """`word`, which has at least two symbols, with one fault at a random place."""
    at = rng.integers(len(word) - 1)
    middle = {
        "swapped": (word[at + 1], word[at]),
        "deleted": (word[at + 1],),
        "inserted": (symbols[rng.integers(len(symbols))], *word[at : at + 2]),
        "unseen": ("something new", *word[at : at + 2]),
    }
    return word[: at + 1] if fault == "cut short" else word[:at] + middle[fault] + word[at + 2 :]


def faults(data: Path) -> None:
    logs = data / "logs"
    kinds = {
        "swapped": "wrong order",
        "deleted": "missing event",
        "inserted": "surplus event",
        "cut short": "early end",
        "unseen": "unseen symbol",
    }

    def row(name: str, options: dict) -> list[str]:
        log, recalls = read(logs / name, **options), []
        known = set(log)
        for seed in range(scaled(5, 1)):
            rng = np.random.default_rng(seed)
            rows, cut = rng.permutation(len(log)), len(log) * 4 // 5
            detector = fit(log[rows[:cut]], 0.01, seed)
            words = [word for word in log[rows[cut:][: scaled(1000, 20)]] if len(word) > 1]
            for kind, reason in kinds.items():
                damaged = (damage(word, log.symbols, kind, rng) for word in words)
                new = Sample([word for word in damaged if word not in known])
                found, early = detector.detect(new).to_frame(), detector.predict(new, False).mean()
                named = found["reason"].eq_missing(reason).mean()
                recalls.append([found["alarm"].mean(), named, early])
        means = np.reshape(recalls, (-1, len(kinds), 3)).mean(axis=0)
        return [label(name, options), *(" / ".join(f"{x:.2f}" for x in own) for own in means)]

    unmarked = (log for log in LOGS if "durations" not in log[1])
    print_table(["Caught / named / running", *kinds], (row(*log) for log in unmarked))


def speed(data: Path) -> None:
    logs = data / "logs"

    def row(name: str, options: dict) -> list[str]:
        log = read(logs / name, **options)
        detector = fit(log, 0.01, 0)
        size = int(scaled(4e6, 1e4) / lengths(log).mean())
        new = log[np.random.default_rng(0).integers(len(log), size=size)]
        *times, fitting = best_times(
            lambda: detector.pvalues(new, threads=2),
            lambda: detector.pvalues(new, threads=1),
            lambda: detector.pvalues(new, complete=False, threads=2),
            lambda: fit(log, 0.01, 0),
            rounds=3,
        )
        start = time.process_time()
        detector.pvalues(new, threads=1)
        times.append(time.process_time() - start)
        rates = (f"{len(new.codes) / seconds / 1e6:.0f}" for seconds in times)
        return [label(name, options), *rates, f"{fitting:.3f}"]

    header = ["Million events a second", "2 threads", "1 thread", "running", "per CPU second"]
    header.append("seconds to fit")
    print_table(header, (row(*log) for log in [("hdfs_train", {"format": "lines"}), *LOGS]))


PARTS = [hdfs, adfa, other_logs, faults, speed]
