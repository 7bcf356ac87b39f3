"""Whether the answers hold on a log that was cut off at a date, and what that costs."""

import time
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import Sample, learn, read

from benches.support.common import print_table, scaled
from tests.support import processes
from tests.support.processes import DAY, exported, on_day, start_of_share, started_by

# For each log: the goal, and the shares of its cases that have started at each cut.
CUTS = {
    "bpic2012": ("A_APPROVED", 0.3, 0.6),
    "helpdesk": ("Closed", 0.1, 0.3),
    "road_fines": ("Send for Credit Collection", 0.3, 0.6),
    "sepsis": ("Return ER", 0.3, 0.6),
}


@cache
def log_events(data: Path, name: str) -> pl.DataFrame:
    """The events of about 22,000 of the log's cases at most."""
    log = read(data / "logs" / f"{name}.xes.gz")
    events = log[:: -(-len(log) // 22_000)].to_frame(times=True)
    return events.select("case", "time", activity="symbol")


def answers(sample: Sample, goal: str) -> list[str]:
    model = learn(sample)
    duration = model.time_to()
    return [
        f"{model.reach(goal):.3f}",
        "≥ " * duration.is_lower_bound + f"{duration.mean / DAY:.1f}",
    ]


def truth(events: pl.DataFrame, goal: str) -> list[str]:
    reached, times = (pl.col("activity") == goal).any(), pl.col("time")
    cases = events.group_by("case").agg(reached, (times.max() - times.min()).dt.total_seconds())
    return [f"{cases['activity'].mean():.3f}", f"{cases['time'].mean() / DAY:.1f}"]


def cuts(data: Path):
    """Each log's name, goal, cut, the events of the cases that had started, and the moment."""
    for name, (goal, *shares) in CUTS.items():
        events = log_events(data, name)
        goal = goal if goal in events["activity"] else events["activity"][-1]
        for share in shares:
            moment = start_of_share(events, share)
            yield f"{name}, {share:.0%}", goal, started_by(events, moment), moment


def logs(data: Path) -> None:
    """The truth is what the cases that had started do in the whole log."""

    def row(name, goal, events, moment) -> list[str]:
        sample = exported(events, moment, durations=True)
        going_on = events.filter(pl.col("time") > moment)["case"].implode()
        cases = learn(sample).case_frame(sample)
        right = (cases["id"].is_in(going_on) == (cases["p_open"] > 0.5)).mean()
        ended = answers(Sample(sample, unfinished=False), goal)
        figures = zip(truth(events, goal), answers(sample, goal), ended, strict=True)
        return [name, *(cell for figure in figures for cell in figure), f"{right:.1%}"]

    header = ["reached: truth", "model", "`unfinished=False`", "mean days: truth", "model"]
    header = ["log, cut at", *header, "`unfinished=False`", "classified right"]
    print_table(header, (row(*cut) for cut in cuts(data)))


def filtered(data: Path) -> None:
    """The same cuts without their open cases. Inferring some all the same would do harm."""

    def row(name, goal, events, moment) -> list[str]:
        finished = events.filter(pl.col("time").max().over("case") <= moment)
        sample = Sample.from_frame(finished, durations=True)
        ended = answers(Sample(sample, unfinished=False), goal)
        return [name, learn(sample).report.open_cases, *answers(sample, goal), *ended]

    header = ["log, cut at", "taken as open", "reached", "mean days"]
    print_table([*header, "`unfinished=False`: reached", "days"], (row(*c) for c in cuts(data)))


def steady() -> None:
    events = processes.events_of(processes.collection, scaled(10_000, 300))
    samples = {
        "exported at day 1,000": exported(events, on_day(1000), durations=True),
        "followed to the end": Sample.from_frame(events, durations=True),
    }
    rows = [[name, *answers(sample, "collect")] for name, sample in samples.items()]
    print_table(["fines", "collected", "mean days"], [["truth", *truth(events, "collect")], *rows])


def speed(data: Path) -> None:
    """Processor time to learn, over that with `unfinished=False`."""

    def seconds(sample: Sample) -> float:
        start = time.process_time()
        learn(sample)
        return time.process_time() - start

    def ratio(sample: Sample) -> str:
        pairs = [(seconds(sample), seconds(Sample(sample, unfinished=False))) for _ in range(5)]
        return f"{np.divide(*np.min(pairs, axis=0)):.1f}"

    rows = (
        [name, *(ratio(exported(events, moment, durations=on)) for on in (True, False))]
        for name, _, events, moment in cuts(data)
    )
    print_table(["log, cut at", "with durations", "without"], rows)


PARTS = [logs, filtered, steady, speed]
