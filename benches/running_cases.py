"""How `Predictor` does on the open cases of cut logs, from few cases, and on a large fresh log."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import Predictor, Sample, learn
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from benches.open_cases import CUTS, log_events
from benches.support.common import cpu_seconds, scaled, table
from benches.support.fresh import FRESH_ATTRIBUTES, fresh_events
from tests.support import processes
from tests.support.processes import DAY, exported, start_of_share

SHARES = 0.3, 0.5, 0.7

Row = list[object]


def seconds(span: pl.Expr) -> pl.Expr:
    return span.dt.total_microseconds() / 1e6


def medians_by_state(export: Sample, finished: Sample, running: Sample) -> np.ndarray:
    """For each running case, the median time that finished cases had left in its state."""
    model = learn(export.without_marks())
    events = finished.to_frame(times=True).with_columns(
        left=seconds(pl.col("time").max().over("case") - pl.col("time")),
        goes_on=pl.col("case") == pl.col("case").shift(-1),
    )

    def states(sample: Sample) -> Iterator[int]:
        for trace in sample:
            state = 0
            for symbol in trace:
                yield (state := model.get_successor(state, symbol))

    events = events.with_columns(state=pl.Series(states(finished))).filter("goes_on")
    medians = dict(events.group_by("state").agg(pl.col("left").median()).iter_rows())
    lasts = np.fromiter(states(running), int)[running.offsets[1:] - 1]
    return np.array([medians.get(state, events["left"].median()) for state in lasts])


@cache
def cut(data: Path, name: str, share: float) -> tuple[Sample, Sample, pl.DataFrame]:
    """An export, its open cases, and what those did later beside the median by state."""
    events = log_events(data, name)
    moment = start_of_share(events, share)
    export, time = exported(events, moment, durations=True), pl.col("time")
    cases = events.group_by(id="case").agg(
        left=seconds(time.max() - moment),
        waited=seconds(pl.lit(moment) - time.filter(time <= moment).max()),
        following=pl.col("activity").filter(time > moment).first(),
        comes=(pl.col("activity").filter(time > moment) == CUTS[name][0]).any(),
    )
    cases = export.case_frame().select("id").join(cases, "id", maintain_order="left")
    is_open = cases["left"] > 0
    by_state = medians_by_state(export, export[~is_open], export[is_open])
    cases = cases.filter(is_open).with_columns(by_state=by_state)
    return export, Sample(export[is_open], unfinished=np.ones(len(cases), bool)), cases


@table(
    *("log, cut at", "open cases", "error, days", "median by state", "ratio"),
    *("80% interval covers", "next: right", "without `now`", "Brier", "without `now`"),
)
def cut_logs(data: Path) -> Iterator[Row]:
    """The baseline knows which cases are finished, and subtracts the time already waited.

    The predictor infers that in fitting. It is told that the cases which it predicts are open.
    """
    figures = []
    for name, (goal, *_) in CUTS.items():
        for share in SHARES:
            export, running, cases = cut(data, name, share)
            goal = goal if goal in export.symbols else export.symbols[0]
            predictor = Predictor.fit(export, outcomes=goal)
            found, blind = (predictor.predict(running, now=now) for now in (export.cutoff, None))
            left = cases["left"]
            error = (found["remaining"] - left).abs().mean() / DAY
            baseline = ((cases["by_state"] - cases["waited"]).clip(0) - left).abs().mean() / DAY
            covered = left.is_between(found["remaining_low"], found["remaining_high"]).mean()
            right = [own["next"].eq_missing(cases["following"]).mean() for own in (found, blind)]
            brier = [((own[f"p_{goal}"] - cases["comes"]) ** 2).mean() for own in (found, blind)]
            figures.append([error / baseline, covered, *right, *brier])
            errors = f"{error:.2f}", f"{baseline:.2f}"
            yield [f"{name}, {share:.0%}", len(running), *errors, *shown(figures[-1])]
    yield ["mean", "", "", "", *shown(np.mean(figures, axis=0))]


def shown(figures) -> list[str]:
    styles = ".2f", ".0%", ".0%", ".0%", ".3f", ".3f"
    return [format(figure, style) for figure, style in zip(figures, styles, strict=True)]


@table("process", *(f"80% interval covers: from {n} cases" for n in (20, 50, 200, 1000)))
def few_cases() -> Iterator[Row]:
    """Means over many training logs, on every prefix of fresh cases."""
    for case in processes.HEAVY_TAILED:

        def log(size: int, seed: int, case=case) -> Sample:
            events = processes.events_of(case, size, seed=seed)
            return Sample.from_frame(events, durations=True)

        fresh, row = log(scaled(1000, 20), 999), [case.__name__]
        for size, runs in (20, 40), (50, 40), (200, 10), (1000, 2):
            fits = (Predictor.fit(log(scaled(size, 20), seed)) for seed in range(scaled(runs, 1)))
            row.append(f"{np.mean([own.evaluate(fresh).coverage for own in fits]):.1%}")
        yield row


@table("fitting the fresh log", "CPU seconds", "error of the time, hours", "Brier", "next: bits")
def speed() -> Iterator[Row]:
    """scikit-learn fits only the time and an outcome, and is given its table of features."""
    logs = [fresh_events(scaled(size, 2000), seed) for seed, size in enumerate((500_000, 100_000))]
    past, fresh = (Sample.from_frame(e, durations=True, attributes=FRESH_ATTRIBUTES) for e in logs)
    common = logs[0]["activity"].value_counts(sort=True)["activity"][:48]
    goal, fitted = common[10], []
    spent = cpu_seconds(lambda: fitted.append(Predictor.fit(past, outcomes=goal, threads=1)))
    found = fitted[0].evaluate(fresh)
    figures = f"{found.mae / 3600:.3f}", f"{found.brier[goal]:.4f}", f"{found.bits:.3f}"
    yield ["`Predictor`", f"{spent:.1f}", *figures]
    yield ["of which `learn`", f"{cpu_seconds(lambda: learn(past, threads=1)):.1f}", "", "", ""]

    train, test = (peer_table(events, common, goal) for events in logs)
    test = test.filter(pl.col("left") > 0)
    known, new = (own.drop("left", "comes", "came").to_numpy() for own in (train, test))
    timer = HistGradientBoostingRegressor(loss="absolute_error", categorical_features=[0, 1])
    classifier = HistGradientBoostingClassifier(categorical_features=[0, 1])
    with threadpool_limits(1):
        spent = cpu_seconds(lambda: timer.fit(known, train["left"]))
        spent += cpu_seconds(lambda: classifier.fit(known, train["comes"]))
        error = np.abs(timer.predict(new) - test["left"].to_numpy()).mean()
        squares = (classifier.predict_proba(new)[:, 1] - test["comes"].to_numpy()) ** 2
    brier = squares[~test["came"].to_numpy()].mean()
    yield ["scikit-learn", f"{spent:.1f}", f"{error / 3600:.3f}", f"{brier:.4f}", ""]


def peer_table(events: pl.DataFrame, common: pl.Series, goal: int) -> pl.DataFrame:
    """A row for each event: its symbol, the attributes, the time elapsed, counts, and targets."""
    symbol, time = pl.col("activity"), pl.col("time")
    return events.select(
        symbol.replace_strict(common, range(len(common)), default=len(common)),
        pl.col("region").str.head(-1).cast(pl.Int64),
        "amount",
        elapsed=seconds(time - time.min().over("case")),
        **{f"n{own}": (symbol == own).cum_sum().over("case") for own in common},
        left=seconds(time.max().over("case") - time),
        comes=(symbol == goal).cum_sum(reverse=True).over("case") > (symbol == goal),
        came=(symbol == goal).cum_sum().over("case") > 0,
    )


PARTS = [cut_logs, few_cases, speed]
