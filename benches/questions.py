"""How well a model's answers match its log, and how quickly they come."""

import time
import warnings
from argparse import ArgumentParser
from functools import cache, partial
from pathlib import Path

import numpy as np
from pdfalearn import END, Model, Sample, learn, load, read

from benches.support.common import (
    cpu_seconds,
    print_table,
    scaled,
)

LOGS = ["helpdesk", "sepsis", "bpic2012", "road_fines"]
DAY = 86400
SIMULATED = scaled(200_000, 1000)


@cache
def learned(data: Path, name: str) -> tuple[Sample, Model]:
    sample = read(data / "logs" / f"{name}.xes.gz", durations=True)
    return sample, learn(sample)


def events(model: Model, sample: Sample) -> tuple[np.ndarray, ...]:
    """For each event: its trace, its position, a number for its edge, and its duration in days."""
    traces = np.repeat(np.arange(len(sample)), np.diff(sample.offsets))
    positions = np.arange(len(traces)) - sample.offsets[traces]
    rows = [model.transition_dict[state] for state in range(model.nb_states)]
    successors = np.array([[row[symbol][0] for symbol in sample.symbols] for row in rows])
    states = np.zeros(len(traces), dtype=int)
    for position in range(1, positions.max() + 1):
        before = np.flatnonzero(positions == position) - 1
        states[before + 1] = successors[states[before], sample.codes[before]]
    days = sample.to_frame()["mark"].fill_null(0).to_numpy() / DAY
    return traces, positions, states * len(sample.symbols) + sample.codes, days


def durations(model: Model, sample: Sample) -> np.ndarray:
    traces, *_, days = events(model, sample)
    return np.bincount(traces, days, len(sample))


def resampled(model: Model, log: Sample, simulated: Sample, bins: int) -> np.ndarray:
    """The simulated traces' durations, with each mark drawn among those of the log on its edge.

    With one bin, that is the closest that any distribution on an edge can come to the log's marks.
    With more, marks are drawn among those that came after about as much of their case's time.
    """
    rng = np.random.default_rng(0)
    traces, _, seen_edges, seen = events(model, log)
    before = np.cumsum(seen) - seen
    waited = before - before[log.offsets[traces]]
    traces, positions, edges, days = events(model, simulated)
    elapsed = np.zeros(len(simulated))
    pools = {edge: np.flatnonzero(seen_edges == edge) for edge in np.unique(edges)}
    pools = {edge: pool[np.argsort(waited[pool])] for edge, pool in pools.items()}
    for position in range(positions.max() + 1):
        now = np.flatnonzero(positions == position)
        for edge in np.unique(edges[now]):
            taking, pool = now[edges[now] == edge], pools[edge]
            marks = days[taking]  # The log has none on an edge that only smoothing allows.
            if len(pool):
                width = -(-len(pool) // bins)
                rank = np.searchsorted(waited[pool], elapsed[traces[taking]])
                first = np.clip(rank - width // 2, 0, len(pool) - width)
                marks = seen[pool[first + rng.integers(width, size=len(taking))]]
            elapsed[traces[taking]] += marks
    return elapsed


def simulate(model: Model) -> Sample:
    sample = model.sample(SIMULATED, seed=0)
    return sample[np.diff(sample.offsets) > 0]


def logs(data: Path) -> None:
    def row(name: str) -> list[object]:
        log, model = learned(data, name)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            gaps = [abs(model.reach(a) - np.mean([a in word for word in log])) for a in log.symbols]
        simulated = simulate(model)
        real, found = durations(model, log), durations(model, simulated)
        best = resampled(model, log, simulated, 1)
        pairs = [(np.mean, found), (np.median, found), (np.median, best)]
        errors = [f"{of(days) / of(real) - 1:+.1%}" for of, days in pairs]
        off = f"{sum(gap > 0.03 for gap in gaps)} of {len(gaps)}"
        caveat = model.time_to().caveat or ""
        return [
            name,
            f"{max(gaps):.3f}",
            off,
            len(warned),
            *errors,
            caveat.removeprefix("the training traces ended "),
        ]

    header = ["log", "largest error of `reach`", "over 0.03", "warnings", "mean duration", "median"]
    print_table([*header, "median, with the log's own marks", "`caveat`"], map(row, LOGS))


def tail(data: Path) -> None:
    log, model = learned(data, "helpdesk")
    simulated = simulate(model)
    sources = {
        "the log": durations(model, log),
        "the model": durations(model, simulated),
        "the log's own marks, drawn by edge": resampled(model, log, simulated, 1),
        "drawn by edge and by the time elapsed, in twentieths": resampled(
            model, log, simulated, 20
        ),
    }
    rows = (
        [k, f"{np.mean(v > 60):.1%}", f"{np.quantile(v, 0.99):.0f}"] for k, v in sources.items()
    )
    print_table(["helpdesk's cases", "over 60 days", "99% quantile, days"], rows)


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


PARTS = [logs, tail, solver, speed]
