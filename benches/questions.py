"""How well a model's answers match its log, and how quickly they come."""

import time
import warnings
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import numpy as np
from pdfalearn import END, Sample, learn, load, read

from benches.support.common import (
    cpu_seconds,
    print_table,
    scaled,
)

LOGS = ["helpdesk", "sepsis", "bpic2012", "road_fines"]


def logs(data: Path) -> None:
    """Open cases are taken as ended, so that the log's own shares and times are the truth."""

    def row(name: str) -> list[object]:
        log = read(data / "logs" / f"{name}.xes.gz", durations=True, unfinished=False)
        model, durations = learn(log), log.case_frame()["duration"].to_numpy()
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            gaps = [abs(model.reach(a) - np.mean([a in own for own in log])) for a in log.symbols]
        found = model.time_to()
        errors = found.mean / durations.mean() - 1, found.median / np.median(durations) - 1
        off = f"{sum(gap > 0.03 for gap in gaps)} of {len(gaps)}"
        return [name, f"{max(gaps):.3f}", off, len(warned), *(f"{e:+.1%}" for e in errors)]

    header = ["log", "largest error of `reach`", "over 0.03", "warnings", "mean duration", "median"]
    print_table(header, map(row, LOGS))


def solver(data: Path) -> None:
    """Processor times on one thread: `reach` beside learning, and `attribution` beside `reach`."""
    logs, rng = data / "logs", np.random.default_rng(0)
    pages = rng.zipf(1.3, (scaled(25_000, 200), 20)) % 600
    # Each page makes the one after it likelier, so that the model has states.
    pages[:, 1::2] = np.where(
        rng.random(pages[:, ::2].shape) < 0.5, (pages[:, ::2] + 1) % 600, pages[:, 1::2]
    )
    samples = {
        "half of ADFA": read(logs / "adfa_normal.txt.gz", format="lines")[::2],
        "600 generated symbols": Sample(pages.tolist()),
        "bpic2012": read(logs / "bpic2012.xes.gz"),
    }

    def row(name: str) -> list[object]:
        start = time.process_time()
        model = learn(samples[name], threads=1)
        learning = time.process_time() - start
        goals = model.symbols[:: max(len(model.symbols) // 4, 1)]
        # An adjustment by nothing is the same model, with nothing solved yet.
        reach = [cpu_seconds(partial(model.adjust(END).reach, goal)) for goal in goals]
        cells = [name, model.nb_states, f"{learning:.2f}", f"{np.mean(reach):.3f}"]
        cells.append(f"{np.mean(reach) / learning:.2f}, at most {max(reach) / learning:.2f}")
        if model.nb_states > 5000:
            return [*cells, ""]
        attribution = cpu_seconds(partial(model.adjust(END).attribution, goals[0], threads=1))
        return [*cells, f"{attribution / np.mean(reach):.1f}"]

    header = ["log", "states", "learning, s", "first `reach`, s", "`reach` over learning"]
    print_table([*header, "`attribution` over `reach`"], map(row, samples))


def speed(data: Path, saved: Path | None) -> None:
    """Processor times, with a walk of the same prefix as the yardstick."""
    if saved and saved.exists():
        refined = load(saved)
    else:
        refined = learn(read(data / "logs" / "msnbc.txt.gz"), refine=True)
        if saved:
            refined.save(saved)
    prefixes = [word[:5] for word in refined.sample(scaled(2000, 200), seed=0)]

    def seconds(call, *arguments) -> float:
        start = time.process_time()
        call(*arguments)
        return time.process_time() - start

    def each(call) -> float:
        return min(seconds(lambda: [call(prefix) for prefix in prefixes]) for _ in range(3))

    def row(name: str) -> list[object]:
        # An adjustment by nothing is the same model, with nothing solved yet.
        model = refined.adjust(END)
        question = getattr(model, name)
        firsts = [seconds(question, goal) for goal in model.symbols]
        again = each(lambda prefix: question(model.symbols[0], after=prefix))
        ratio = f"{again / each(model.state_after):.1f}"
        return [f"`{name}`", f"{firsts[0]:.2f}", f"{max(firsts):.2f}", ratio]

    header = [f"{refined.nb_states:,} states", "first query, s", "slowest goal, s"]
    print_table(
        [*header, "another prefix, over `state_after`"],
        map(row, ["reach", "expected_count", "time_to"]),
    )
    goal = refined.symbols[0]
    calls = {
        "`time_to(goal).median`": lambda: refined.time_to(goal).median,
        "`attribution`": partial(refined.attribution, goal),
        "`to_frame`": refined.to_frame,
        "`state_frame`": refined.state_frame,
    }
    print_table(["call", "s"], ([name, f"{seconds(call):.2f}"] for name, call in calls.items()))


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", dest="saved", type=Path, help="keeps msnbc's refined model between runs"
    )


PARTS = [logs, solver, speed]
