"""`compare`, `change_points` and detectors on exports, copies and sessions: rates and power."""

from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import Detector, Sample, change_points, compare, read

from benches.open_cases import CUTS, log_events
from benches.support.common import scaled, table
from tests.support.dependent import (
    copied,
    fines,
    fines_export,
    halves_by_user,
    sessions,
    stream,
    visits,
)
from tests.support.processes import exported, on_day, start_of_share

RUNS = scaled(40, 1)
FITS = scaled(5, 1)
RATE = scaled(0.01, 0.1)


def differ(a: Sample, b: Sample, seed: int) -> bool:
    return compare(a, b, n_resamples=99, seed=seed, threads=1).pvalue <= 0.05


def has_change(sample: Sample) -> bool:
    return bool(change_points(sample, seed=0, threads=1).changes)


def halves(sample: Sample) -> tuple[Sample, Sample]:
    return sample[: len(sample) // 2], sample[len(sample) // 2 :]


def alarm_rate(normal: Sample, new: Sample, seed: int) -> float:
    fitted = Detector.fit(normal, false_alarm_rate=RATE, seed=seed, check_drift=False, threads=1)
    return float(fitted.predict(new, threads=1).mean())


def count(found) -> str:
    found = list(found)
    return f"{sum(found)} of {len(found)}"


def percent(rates) -> str:
    return f"{np.mean(list(rates)):.2%}"


@table("4,000 fines, cut at day 1,000", "halves differ", "a change is found")
def exports():
    timed = {"durations": True}
    rows = {
        "steady": {},
        "steady, with durations": {"options": timed},
        "steady, with `unfinished=False`": {"options": {"unfinished": False}},
        "collection falls to 35% on day 500": {"collected": (0.5, 0.35)},
        "collection falls to 20% on day 900": {"collected": (0.5, 0.2), "change_day": 900},
        "payment takes half as long again from day 800": {
            "options": timed,
            "pay_days": (60, 90),
            "change_day": 800,
        },
    }
    for name, changes in rows.items():
        samples = [fines_export(4000, seed, **changes) for seed in range(RUNS)]
        differences = (differ(*halves(sample), seed) for seed, sample in enumerate(samples))
        yield name, count(differences), count(map(has_change, samples))


def reshuffled(events: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A steady log: the same cases, each moved to the start time of a random other."""
    starts = events.group_by("case", maintain_order=True).agg(start=pl.col("time").min())
    moves = starts.select("case", move=pl.col("start").shuffle(seed) - pl.col("start"))
    moved = events.join(moves, on="case", maintain_order="left")
    return moved.select("case", "activity", time=pl.col("time") + pl.col("move"))


@table("log, made steady and cut at 60%", "halves differ", "a change is found",
       "alarms on whole cases", "on an export", "the same with `unfinished=False`")  # fmt: skip
def logs(data: Path):
    """Detectors learn from the export of half of the cases, and judge the other half."""
    for name in CUTS:
        events = log_events(data, name)
        cases = events["case"].unique(maintain_order=True)
        found, rates = [], []
        for seed in range(FITS * scaled(2, 1)):
            chosen = cases.shuffle(seed)[:6000]
            steady = reshuffled(events.filter(pl.col("case").is_in(chosen.implode())), seed)
            moment = start_of_share(steady, 0.6)
            log = exported(steady, moment, durations=True)
            found.append((differ(*halves(log), seed), has_change(log)))
            is_known = pl.col("case").is_in(chosen[::2].implode())
            known, fresh = steady.filter(is_known), steady.filter(~is_known)
            normal, new = (exported(part, moment, durations=True) for part in (known, fresh))
            whole = Sample.from_frame(fresh, durations=True, unfinished=False)
            fitted = Detector.fit(normal, false_alarm_rate=0.05, seed=seed, check_drift=False)
            judged = whole, new, Sample(new, unfinished=False)
            rates.append([fitted.predict(sample).mean() for sample in judged])
        yield name, *map(count, zip(*found, strict=True)), *map(percent, zip(*rates, strict=True))


@table("fines, at a rate of 1%", "alarms on whole cases", "on an export", "overdue ones found")
def detectors():
    for name, options in {"symbols": {}, "durations": {"durations": True}}.items():
        rates = []
        for seed in range(FITS * scaled(2, 1)):
            normal = fines_export(4000, seed, options)
            fitted = Detector.fit(normal, seed=seed, check_drift=False)
            events = fines(4000, seed + 1000)
            whole = Sample.from_frame(events, unfinished=False, **options)
            lost = exported(events.filter(pl.col("activity") != "collect"), on_day(1000), **options)
            frame = lost.case_frame()
            is_overdue = (frame["last"] == "send").to_numpy() & (lost.start_times < on_day(400))
            rates.append(
                [
                    fitted.predict(whole).mean(),
                    fitted.predict(exported(events, on_day(1000), **options)).mean(),
                    fitted.predict(lost)[is_overdue].mean(),
                ]
            )
        yield name, *map(percent, zip(*rates, strict=True))


@table("log", "copies", "halves differ", "a change is found", "alarms at 1%")
def copies(data: Path):
    """The cases are shuffled before they are copied, so nothing differs or changes."""
    for name in ("sepsis.xes.gz", "helpdesk.xes.gz", "hdfs_train"):
        log = read(data / "logs" / name)
        log = Sample(log, unfinished=False)
        for times in scaled((1, 1.5, 1.8, 2, 3, 10), (2,)):
            differences, changes, rates = [], [], []
            for seed in range(RUNS):
                shuffled = log[np.random.default_rng(seed).permutation(len(log))[:4000]]
                a, b = (copied(half, times, seed + i) for i, half in enumerate(halves(shuffled)))
                differences.append(differ(a, b, seed))
                if seed < FITS:
                    changes.append(has_change(a + b))
                    rates.append(alarm_rate(a, halves(shuffled)[1], seed))
            yield name.split(".")[0], times, count(differences), count(changes), percent(rates)


@table("sessions of", "halves differ", "a change is found", "alarms at 1%",
       "a new page: halves differ", "its start is found")  # fmt: skip
def pieces():
    """The halves are of users. The new page comes in the second half of them, or of the time."""
    shapes = {
        "200 users": {"users": 200},
        "200 users, who each stay briefly": {"users": 200, "stay": 0.03},
        "30 users, with 100 each": {"users": 30, "mean_sessions": 100},
        "12 users, with 100 each": {"users": 12, "mean_sessions": 100, "stay": 0.3},
    }
    for name, shape in shapes.items():
        found, rates = [], []
        for seed in range(RUNS):
            events = visits(seed=seed, **shape)
            a, b = halves_by_user(events)
            renewed = halves_by_user(visits(seed=seed, new_from=0, **shape))[1]
            changed = sessions(visits(seed=seed, new_from=0.5, **shape))
            found.append(
                [
                    differ(a, b, seed),
                    has_change(sessions(events)),
                    differ(a, renewed, seed),
                    has_change(changed),
                ]
            )
            if seed < 2 * FITS:
                new = sessions(visits(seed=seed + 1000, users=300))
                rates.append(alarm_rate(sessions(events), new, seed))
        counts = list(map(count, zip(*found, strict=True)))
        yield name, *counts[:2], percent(rates), *counts[2:]
    streams = [stream(40_000, seed) for seed in range(RUNS + 1)]
    differences = (differ(*halves(streams[seed]), seed) for seed in range(RUNS))
    rates = (alarm_rate(streams[seed], streams[seed + 1], seed) for seed in range(FITS))
    changes = map(has_change, streams[1:])
    yield "one stream, in windows", count(differences), count(changes), percent(rates), "", ""


PARTS = [exports, logs, detectors, copies, pieces]
