"""How well and how quickly `Predictor` predicts the public event logs."""

import time
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pdfalearn import Predictor, Sample, read
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

from benches.support.common import (
    scaled,
    table,
)
from benches.support.logs import EVENT_ATTRIBUTES

DAY = 86400
# The mean absolute errors in days of Amiri Elyasi, van der Aa and Stuckenschmidt (CAiSE 2024).
PGTNET = {
    "helpdesk": 5.41,
    "sepsis": 16.43,
    "bpic2012": 5.49,
    "bpic2012 A": 5.71,
    "bpic2012 O": 6.14,
    "bpic2012 W": 5.86,
    "bpic2012 C": 5.41,
    "bpic2012 CW": 5.88,
}
OUTCOMES = {"bpic2012": "A_APPROVED", "road_fines": "Send for Credit Collection"}

Row = list[object]


@cache
def whole(data: Path, name: str, lifecycle: bool) -> Sample:
    return read(
        data / "logs" / f"{name}.xes.gz",
        symbol=["concept:name", *["lifecycle:transition"] * lifecycle],
        durations=True,
        attributes=["AMOUNT_REQ"] * (name == "bpic2012"),
        event_attributes=EVENT_ATTRIBUTES[name].split(),
    )


@dataclass(frozen=True)
class Logs:
    """With `validation`, the last fifth of each log is never looked at."""

    data: Path
    validation: bool

    def get(self, name: str, lifecycle: bool = False) -> Sample:
        """A log, or a part of bpic2012, with its cases in the order of their starts."""
        name, _, part = name.partition(" ")
        log = whole(self.data, name, lifecycle and name == "bpic2012")

        def kept(symbol: Any) -> Any:
            is_kept = "C" not in part or symbol.endswith("+COMPLETE")
            return symbol if is_kept and symbol.startswith(part.replace("C", "")) else None

        if part:
            log = log.map(kept)
            log = log[np.diff(log.offsets) > 0]
        log = log[np.argsort(log.start_times, kind="stable")]
        return by_time(log)[0] if self.validation else log

    def at_random(self, log: Sample, seed: int, train: float = 0.8, test: float = 0.2) -> Any:
        order = np.random.default_rng([seed, self.validation]).permutation(len(log))
        parts = order[: int(train * len(log))], order[len(log) - int(test * len(log)) :]
        return [log[np.sort(part)] for part in parts]


def by_time(log: Sample) -> tuple[Sample, Sample]:
    return log[: int(0.8 * len(log))], log[int(0.8 * len(log)) :]


def events(log: Sample) -> pl.DataFrame:
    """A row for each event, with the latest value of each attribute."""
    rows = np.repeat(np.arange(len(log)), np.diff(log.offsets))
    named = {name: values[rows] for name, values in log.attributes.items()} | log.event_attributes
    columns = {
        name: pl.Series(values.tolist() if values.dtype == object else values, nan_to_null=True)
        for name, values in named.items()
    }
    gaps = log.to_frame()["mark"].fill_null(0)
    frame = pl.DataFrame({"row": rows, "code": log.codes, "gap": gaps, **columns})
    return frame.with_columns(
        pl.col(*named).forward_fill().over("row"),
        length=pl.int_range(1, pl.len() + 1).over("row"),
        to_come=pl.int_range(pl.len() - 1, -1, -1).over("row"),
        elapsed=pl.col("gap").cum_sum().over("row"),
        left=(pl.col("gap").sum() - pl.col("gap").cum_sum()).over("row"),
    )


def prefixes(log: Sample, lasts: np.ndarray) -> Sample:
    """For each of some events, a running case that stops there and holds nothing of its future."""
    rows = np.searchsorted(log.offsets, lasts, side="right") - 1
    lengths = lasts - log.offsets[rows] + 1
    cases = np.repeat(np.arange(len(lasts)), lengths)
    kept = np.arange(len(cases)) + (lasts + 1 - np.cumsum(lengths))[cases]
    frame = events(log)[kept]
    starts = pl.Series(log.start_times.astype("datetime64[ms]")).gather(frame["row"])
    frame = frame.with_columns(
        case=cases,
        symbol=pl.Series(log.symbols).gather(frame["code"]),
        time=starts + (1000 * frame["elapsed"]).round().cast(pl.Int64).cast(pl.Duration("ms")),
    )
    return Sample.from_frame(
        frame,
        **{name: name for name in ("case", "symbol", "time")},
        order="file",
        durations=True,
        attributes=list(log.attributes),
        event_attributes=list(log.event_attributes),
    )


@table("log", "error, days", "PGTNet", "ratio", "if capped", "80% interval covers")
def remaining(data: Path, validation: bool) -> Iterator[Row]:
    """By time, after each prefix of 2 to n − 1 events. A symbol includes its lifecycle."""
    logs = Logs(data, validation)
    ratios = []
    for name, theirs in PGTNET.items():
        train, test = by_time(logs.get(name, lifecycle=True))
        scored = events(test).with_row_index().filter(pl.col("length") > 1, pl.col("to_come") > 0)
        found = Predictor.fit(train).predict(prefixes(test, scored["index"].to_numpy().astype(int)))
        left = scored["left"].round(3)
        error = (found["remaining"] - left).abs().mean() / DAY
        inside = left.is_between(found["remaining_low"].round(3), found["remaining_high"].round(3))
        # No case outlasts its log. A predictor cannot know that, but this shows the cost.
        starts = test.start_times[scored["row"]]
        room = (test.start_times[-1] - starts) / np.timedelta64(1, "s") - scored[
            "elapsed"
        ].to_numpy()
        room += (left.to_numpy() - room).max()
        capped = np.abs(np.minimum(found["remaining"].to_numpy(), room) - left.to_numpy()).mean()
        ratios.append([error / theirs, capped / DAY / theirs])
        yield [
            name,
            f"{error:.2f}",
            theirs,
            *(f"{r:.3f}" for r in ratios[-1]),
            f"{inside.mean():.1%}",
        ]
    yield ["mean", "", "", *(f"{ratio:.3f}" for ratio in np.mean(ratios, axis=0)), ""]


@table("log", "80% interval covers: at random", "by time")
def intervals(data: Path, validation: bool) -> Iterator[Row]:
    logs = Logs(data, validation)
    for name in EVENT_ATTRIBUTES:
        log = logs.get(name)
        # A few hundred cases give a noisy share.
        splits = [
            logs.at_random(log, seed) for seed in range(scaled(5 if len(log) < 5000 else 1, 1))
        ]
        *random, late = (Predictor.fit(a).evaluate(b).coverage for a, b in [*splits, by_time(log)])
        yield [name, f"{np.mean(random):.1%}", f"{late:.1%}"]


@table("log", "accuracy", "bits", "from symbols alone", "bits", "published")
def next_symbol(data: Path, validation: bool) -> Iterator[Row]:
    """Fitted on 70% of the cases and tested on 15%, with each end scored."""
    logs = Logs(data, validation)
    for name, published in ("sepsis", "65.8%"), ("bpic2012", "86.0%"):
        log, row = logs.get(name), [name]
        for sample in log, Sample(list(log)):
            splits = (logs.at_random(sample, seed, 0.7, 0.15) for seed in range(scaled(5, 1)))
            found = [Predictor.fit(train).evaluate(test) for train, test in splits]
            row += [f"{np.mean([own.accuracy for own in found]):.1%}"]
            row += [f"{np.mean([own.bits for own in found]):.3f}"]
        yield [*row, published]


def before(log: Sample, outcome: str) -> pl.DataFrame:
    """The prefixes before an outcome and before the end, with a count of each activity."""
    is_it = pl.col("code") == log.symbols.index(outcome)
    counts = {f"n{code}": pl.col("code") == code for code in range(len(log.symbols))}
    frame = events(log).with_row_index()
    frame = frame.with_columns(
        **{name: count.cum_sum().over("row") for name, count in counts.items()},
        comes=is_it.any().over("row"),
    )
    return frame.filter(is_it.cum_sum().over("row") == 0, pl.col("to_come") > 0)


def boosted(train: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
    """scikit-learn on the counts, the last activity, the time elapsed and the attributes."""
    unfair = ["index", "row", "gap", "length", "to_come", "left", "comes"]
    known, new = (part.drop(unfair).cast({"code": pl.String}) for part in (train, test))
    texts = [name for name, kind in known.schema.items() if kind == pl.String]
    numbered = [
        pl.col(name).replace_strict(values, range(len(values)), default=None)
        for name in texts
        for values in [known[name].drop_nulls().value_counts(sort=True)[:250, 0]]
    ]
    known, new = (part.with_columns(numbered).cast(pl.Float64) for part in (known, new))
    categories = [name in texts for name in known.columns]
    peer = HistGradientBoostingClassifier(categorical_features=categories, random_state=0)
    return peer.fit(known.to_numpy(), train["comes"]).predict_proba(new.to_numpy())[:, 1]


@table("log", "split", "AUC", "scikit-learn", "Brier", "scikit-learn")
def outcomes(data: Path, validation: bool) -> Iterator[Row]:
    logs = Logs(data, validation)
    for name, outcome in OUTCOMES.items():
        log = logs.get(name)
        for split, (train, test) in ("random", logs.at_random(log, 0)), ("time", by_time(log)):
            scored = before(test, outcome)
            running = prefixes(test, scored["index"].to_numpy().astype(int))
            ours = Predictor.fit(train, outcomes=outcome).predict(running)[f"p_{outcome}"]
            both = ours.to_numpy(), boosted(before(train, outcome), scored)
            measures = roc_auc_score, brier_score_loss
            yield [name, split, *(f"{f(scored['comes'], p):.4f}" for f in measures for p in both)]


@table("on two threads", "seconds", "CPU seconds")
def speed(data: Path, validation: bool) -> Iterator[Row]:
    logs = Logs(data, validation)

    def timed(what: str, job: Any) -> tuple[Any, Row]:
        wall, cpu = time.perf_counter(), time.process_time()
        result = job()
        return result, [
            what,
            f"{time.perf_counter() - wall:.1f}",
            f"{time.process_time() - cpu:.1f}",
        ]

    log = logs.get("bpic2012")
    fit = partial(Predictor.fit, log, outcomes=OUTCOMES["bpic2012"], threads=2)
    predictor, row = timed("fit bpic2012, with an outcome", fit)
    yield row
    rng = np.random.default_rng(0)
    running = prefixes(log, rng.integers(log.offsets[:-1], log.offsets[1:] - 1))
    running = running[rng.integers(len(running), size=scaled(10**6, 100))]
    for label, now in ("", None), (", with `now`", "2012-03-15"):
        predict = partial(predictor.predict, running, now=now, threads=2)
        yield timed(f"predict 10⁶ cases of {len(running.codes):,} events{label}", predict)[1]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--validation", action="store_true", help="for tuning: leave out each log's last fifth"
    )


PARTS = [remaining, intervals, next_symbol, outcomes, speed]
