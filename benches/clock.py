"""Whether the answers about time are true to a log, and what the clock costs."""

import time
from pathlib import Path

import numpy as np
from pdfalearn import Sample, learn, read

from benches.support.common import print_table, scaled
from tests.support import processes
from tests.support.processes import DAY, empirical_cdf, first_times, time_error

LOGS = ["helpdesk", "sepsis", "bpic2012", "road_fines"]
# Activities of fewer cases than this are not judged.
LEAST_CASES = scaled(100, 5)


def thinned_log(data: Path, name: str, **options: object) -> Sample:
    log = read(data / "logs" / f"{name}.xes.gz", durations=True, **options)
    return log[:: max(len(log) // 15_000, 1)]


def mean_and_worst(errors: list[float]) -> str:
    return f"{np.mean(errors):.3f} ({max(errors):.3f})"


def logs(data: Path) -> None:
    """The error in the time to each activity's first occurrence: its mean, and the worst."""

    def errors(training: Sample, judge: Sample) -> tuple[list[float], list[float]]:
        model, own = learn(training), first_times(training)
        judged = {a: t for a, t in first_times(judge).items() if len(t) >= LEAST_CASES and a in own}
        return (
            [time_error(model.time_to(a).cdf, times) for a, times in judged.items()],
            [time_error(empirical_cdf(own[a]), times) for a, times in judged.items()],
        )

    def row(name: str) -> list[str]:
        log, finished = thinned_log(data, name), thinned_log(data, name, unfinished=False)
        half = np.random.default_rng(0).random(len(log)) < 0.5
        found = errors(log, log)[0], errors(finished, finished)[0], *errors(log[half], log[~half])
        return [name, *map(mean_and_worst, found)]

    header = ["log", "on the training log", "with `unfinished=False`", "on held-out cases"]
    print_table([*header, "the training log's own times, on those"], map(row, LOGS))


def made_up() -> None:
    def learned(case):
        events = processes.events_of(case, scaled(5000, 300))
        log = Sample.from_frame(events, durations=True)
        return learn(log), log.case_frame()["duration"].to_numpy()

    model, durations = learned(processes.quick_or_slow)
    medians = f"{np.median(durations):.0f}", f"{model.time_to().median:.0f}"
    over = 1 - learned(processes.sixty_days)[0].time_to().cdf(61 * DAY)
    ruling = learned(processes.appeals)[0].time_to("ruling").mean / DAY
    rows = [
        ["70% of cases are quick throughout: the median, s", *medians],
        ["every case takes 60 days: the share over 61", "0", f"{over:.1%}"],
        ["a ruling needs a forward within 60 days: mean days to it", "40", f"{ruling:.1f}"],
    ]
    print_table(["process", "truth", "model"], rows)


def speed(data: Path) -> None:
    """Processor seconds."""

    def row(name: str) -> list[str]:
        log, times = read(data / "logs" / f"{name}.xes.gz", durations=True), []
        for _ in range(3):
            start = time.process_time()
            model = learn(log)
            learned = time.process_time()
            model.time_to().quantile(0.5)
            times.append((learned - start, time.process_time() - learned))
        return [name, *(f"{seconds:.3f}" for seconds in np.min(times, axis=0))]

    print_table(["log", "`learn`", "a first `time_to`, with its median"], map(row, LOGS))


PARTS = [logs, made_up, speed]
