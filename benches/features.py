"""Every feature on a fresh event log, through Python and the command, at two sizes.

The log has 600 symbols of Zipf frequencies, noise, durations and attributes. The part `calls` needs
Linux with glibc, to measure the peak memory of one call.
"""

import re
import sys
import tempfile
import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pdfalearn
import polars as pl
from pdfalearn import END, Classifier, Detector, Monitor, Predictor, Sample

from benches.support.common import cpu_seconds_and_peak, measure, print_table, scaled
from benches.support.fresh import FRESH_ATTRIBUTES, fresh_events

# Growth is not reported for less memory than this, which the allocator may have kept anyway.
LEAST_MEGABYTES = 5.0


@dataclass(frozen=True)
class Log:
    """Two logs of one process, and what has been fitted to the first."""

    size: int
    folder: Path

    def events(self, seed: int) -> pl.DataFrame:
        named = pl.format("step {}", "activity")
        events = fresh_events(self.size, seed).with_columns(activity=named)
        return events.with_columns(large=pl.col("amount") > 150).sort("time")

    def file(self, name: str, seed: int) -> Path:
        path = self.folder / name
        if not path.exists():
            self.events(seed).write_csv(path)
        return path

    def read(self, name: str, seed: int) -> Sample:
        attributes = [*FRESH_ATTRIBUTES, "large"]
        return pdfalearn.read(self.file(name, seed), durations=True, attributes=attributes)

    @cached_property
    def a(self) -> Sample:
        return self.read("a.csv", 0)

    @cached_property
    def b(self) -> Sample:
        return self.read("b.csv", 1)

    @cached_property
    def goal(self) -> str:
        """A symbol that about half of the cases have."""
        return self.events(0)["activity"].value_counts(sort=True)["activity"][10]

    @cached_property
    def stream(self) -> pl.DataFrame:
        return self.events(1).select("case", "time", symbol="activity")

    @cached_property
    def model(self) -> pdfalearn.Model:
        return pdfalearn.learn(self.a)

    @cached_property
    def detector(self) -> Detector:
        return Detector.fit(self.a, seed=0)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.fit(self.a, outcomes=self.goal)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier.fit(self.a, "large")

    def unsolved(self) -> pdfalearn.Model:
        """The model, with no answer cached."""
        return self.model.adjust(END)


def learned_online(sample: Sample) -> pdfalearn.Model:
    learner = pdfalearn.OnlineLearner()
    learner.update(sample)
    return learner.model()


def median_time(model: pdfalearn.Model, goal: str) -> float:
    return model.time_to(goal).median


# Each entry prepares its inputs, and returns the call that is measured.
CALLS: dict[str, Callable[[Log], Callable[[], object]]] = {
    "read": lambda log: partial(pdfalearn.read, log.file("a.csv", 0), durations=True),
    "write, XES": lambda log: partial(log.a.write, log.folder / "a.xes"),
    "learn": lambda log: partial(pdfalearn.learn, log.a),
    "OnlineLearner": lambda log: partial(learned_online, log.a),
    "refit": lambda log: partial(log.model.refit, log.a),
    "log_probability": lambda log: partial(log.model.log_probability, log.b),
    "sample": lambda log: partial(log.model.sample, len(log.a), seed=0),
    "reach": lambda log: partial(log.unsolved().reach, log.goal),
    "time_to": lambda log: partial(median_time, log.unsolved(), log.goal),
    "attribution": lambda log: partial(log.unsolved().attribution, log.goal),
    "to_frame": lambda log: partial(log.unsolved().to_frame, log.a),
    "case_frame": lambda log: partial(log.model.case_frame, log.b),
    "measure": lambda log: partial(pdfalearn.measure, log.a, log.goal),
    "certify": lambda log: partial(pdfalearn.certify, log.model, log.b, seed=0),
    "compare": lambda log: partial(pdfalearn.compare, log.a, log.b, seed=0),
    "change_points": lambda log: partial(pdfalearn.change_points, log.a, seed=0),
    "breakdown": lambda log: partial(pdfalearn.breakdown, log.a, "region"),
    "Classifier.fit": lambda log: partial(Classifier.fit, log.a, "large"),
    "Classifier.predict": lambda log: partial(log.classifier.predict, log.b),
    "cluster": lambda log: partial(pdfalearn.cluster, log.a),
    "Predictor.fit": lambda log: partial(Predictor.fit, log.a, outcomes=log.goal),
    "Predictor.predict": lambda log: partial(log.predictor.predict, log.b),
    "Detector.fit": lambda log: partial(Detector.fit, log.a, seed=0),
    "detect": lambda log: partial(log.detector.detect, log.b),
    "push_frame": lambda log: partial(Monitor(log.detector, idle="1d").push_frame, log.stream),
    "to_graphviz": lambda log: partial(pdfalearn.to_graphviz, log.unsolved()),
    "to_html": lambda log: partial(pdfalearn.to_html, log.unsolved(), sample=log.a),
}

# Later commands use the files that earlier ones write.
COMMANDS = [
    "inspect a.csv",
    "learn a.csv --durations -o model.json",
    "ask model.json --time-to",
    "score model.json b.csv",
    "sample model.json -n 10000",
    "draw model.json -o model.svg",
    "export model.json model.prism",
    "certify model.json b.csv",
    "compare a.csv b.csv --durations",
    "drift a.csv --durations",
    "breakdown a.csv --by region",
    "classify a.csv b.csv --by large",
    "cluster a.csv",
    "predict a.csv b.csv --attributes amount",
    "detect a.csv --durations -o detector.json",
    "watch detector.json b.csv --idle 1d --finish",
    "report a.csv",
    "report a.csv b.csv",
]


def growth_table(
    what: str, names: list[str], cost: Callable[[str, Log], tuple[float, float]], events: int
) -> None:
    """Prints the seconds and megabytes that `cost` gives for each name, at both sizes."""
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        logs = Log(events // 10, Path(small)), Log(events, Path(large))

        def row(name: str) -> list[str]:
            (short, little), (long, much) = (cost(name, log) for log in logs)
            memory = f"{much / little:.1f} ×" if little > LEAST_MEGABYTES else ""
            times = f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f} ×"
            return [f"`{name}`", *times, f"{much:,.0f}", memory]

        sizes = (f"seconds, {log.size:,} events" for log in logs)
        print_table([what, *sizes, "growth", "MB", "growth"], map(row, names))


def calls(events: int, only: str) -> None:
    """Elapsed time on all cores, and the memory that the call adds."""

    def cost(name: str, log: Log) -> tuple[float, float]:
        runs: list[tuple[float, float]] = []
        # A quick call is repeated, since its first run also imports what it needs.
        while len(runs) < scaled(3, 1) and sum(seconds for seconds, _ in runs) < 2:
            call, start = CALLS[name](log), time.perf_counter()
            _, peak = cpu_seconds_and_peak(call)
            runs.append((time.perf_counter() - start, peak))
        return min(seconds for seconds, _ in runs), max(peak for _, peak in runs)

    warnings.simplefilter("ignore")
    growth_table("call", [name for name in CALLS if re.search(only, name)], cost, events)


def commands(events: int, only: str) -> None:
    """Elapsed time and peak memory of the whole process."""

    def cost(command: str, log: Log) -> tuple[float, float]:
        log.file("a.csv", 0), log.file("b.csv", 1)
        return measure([sys.executable, "-m", "pdfalearn", *command.split()], log.folder, (0, 1))

    growth_table("command", [line for line in COMMANDS if re.search(only, line)], cost, events)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--events", type=int, default=scaled(500_000, 50_000), help="in the larger log"
    )
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")


PARTS = [calls, commands]
