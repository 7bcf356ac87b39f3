"""How well and how fast `learn` models marks: on known automata, and on real logs."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pdfalearn import GPDFA, Sample, distance, learn, read

from benches.support.common import (
    best_times,
    print_table,
    scaled,
)
from tests.support.marked_automata import RANDOM_LAWS, TIMED, TRANSDUCER, random_gpdfa

LOGS = ("helpdesk", "sepsis", "bpic2012", "road_fines")
SIZES = scaled((1000, 4000, 16000, 64000), (100, 200))
DAY = 86400


def alternating() -> None:
    runs = scaled(100, 1)

    def row(name: str, target: GPDFA) -> list[object]:
        samples = [target.sample(2000, seed=seed) for seed in range(runs)]
        two = sum(learn(sample).nb_states == 2 for sample in samples)
        one = sum(learn(sample.without_marks()).nb_states == 1 for sample in samples)
        return [name, f"{two} of {runs}", f"{one} of {runs}"]

    print_table(
        ["2,000 traces of two alternating states", "2 states with marks", "1 state without"],
        [row("exponential marks", TIMED), row("categories", TRANSDUCER)],
    )


def convergence() -> None:
    def row(family: str) -> list[object]:
        targets = [random_gpdfa(n, n, family) for n in scaled((5, 10, 20, 30), [3])]
        kl = [
            np.mean([distance(t, learn(t.sample(m, seed=m)), "kl").value for t in targets])
            for m in SIZES
        ]
        slope = np.polyfit(np.log(SIZES), np.log(kl), 1)[0]
        return [family, *(f"{value:.2g}" for value in kl), f"{slope:.2f}"]

    header = ["mean KL, 5 to 30 states", *(f"{m:,} traces" for m in SIZES), "slope"]
    print_table(header, map(row, RANDOM_LAWS))


def invention() -> None:
    runs = scaled(60, 1)

    def row(family: str) -> list[object]:
        within_target = within_unmarked = 0
        for seed in range(runs):
            target = random_gpdfa(seed, 5 + seed % 26, family, by_state=False)
            sample = target.sample(5000, seed=seed)
            found = learn(sample).nb_states
            within_target += found <= target.nb_states
            within_unmarked += found <= learn(sample.without_marks()).nb_states
        return [family, f"{within_target} of {runs}", f"{within_unmarked} of {runs}"]

    header = ["marks that ignore the state", "no more states than the target", "than without marks"]
    print_table(header, map(row, RANDOM_LAWS))


def mark_density(model: GPDFA, test: Sample) -> float:
    """The mean log density of a mark, given the symbols."""
    marks = sum(mark is not None for row in test.marks for mark in row)
    return (model.log_probability(test) - model.pdfa.log_probability(test)).sum() / marks


def remaining_times(sample: Sample):
    """Each event's trace and position, with the seconds from it to the last event of its case."""
    for word, marks in zip(sample, sample.marks, strict=True):
        elapsed = np.cumsum([mark or 0.0 for mark in marks])
        yield from ((word, i, elapsed[-1] - elapsed[i]) for i in range(len(word)))


def time_errors(model: GPDFA, train: Sample, test: Sample) -> list[str]:
    """The errors of the model, and of the mean time that remained after the same symbol."""
    after = defaultdict(list)
    for word, position, time in remaining_times(train):
        after[word[position]].append(time)
    means = {symbol: np.mean(times) for symbol, times in after.items()}
    predicted, errors = {}, []
    for word, position, time in remaining_times(test):
        if (prefix := word[: position + 1]) not in predicted:
            predicted[prefix] = model.remaining_time(prefix)
        errors.append((predicted[prefix] - time, means.get(prefix[-1], 0.0) - time))
    days = np.abs(errors) / DAY
    return [f"{a:.2f} / {b:.2f}" for a, b in (days.mean(axis=0), np.sqrt((days**2).mean(axis=0)))]


def logs(data: Path) -> None:
    def row(name: str) -> list[object]:
        sample = read(data / "logs" / f"{name}.xes.gz", durations=True, order="file")
        held_out = np.arange(len(sample)) % 5 == 4
        train, test = sample[~held_out], sample[held_out]
        model = learn(train)
        # One state knows only the symbol, and its laws come from the same family and the same fit.
        baseline = learn(train, max_states=1)
        densities = [f"{mark_density(fitted, test):.3f}" for fitted in (model, baseline)]
        return [name, model.nb_states, *densities, *time_errors(model, train, test)]

    header = ["log", "states", "log density of a mark", "knowing only the symbol"]
    header += ["time remaining in days, model / per symbol: MAE", "RMSE"]
    print_table(header, map(row, LOGS))


def speed(data: Path) -> None:
    def row(name: str, sample: Sample) -> list[object]:
        plain = sample.without_marks()
        marked, unmarked = best_times(lambda: learn(sample), lambda: learn(plain))
        times = (f"{1000 * time:.1f}" for time in (marked, unmarked))
        return [name, f"{len(sample.codes):,}", *times, f"{marked / unmarked:.1f}"]

    def million(target: GPDFA) -> Sample:
        return target.sample(round(scaled(1e6, 1e3) / target.pdfa.expected_length()), seed=0)

    samples = {
        "two alternating states": million(TIMED),
        "10 states, exponential": million(random_gpdfa(0, 10, "exponential")),
        "30 states, log-normal": million(random_gpdfa(0, 30, "log-normal")),
        "30 states, zeros and two modes": million(random_gpdfa(0, 30, "zeros and two modes")),
    }
    for name in ("bpic2012", "road_fines"):
        samples[name] = read(data / "logs" / f"{name}.xes.gz", durations=True)
    header = ["sample", "events", "ms with marks", "ms without", "ratio"]
    print_table(header, (row(*item) for item in samples.items()))


PARTS = [alternating, convergence, invention, logs, speed]
