"""`compare` and `change_points`: false findings, power on known changes, and speed."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from pdfalearn import Sample, change_points, compare, read
from scipy import signal, sparse, stats

from benches.support.common import (
    best_times,
    print_table,
    scaled,
    seconds,
)
from benches.support.logs import CHANGES
from tests.support.automata import random_pdfa


def drift_logs(data: Path) -> Iterator[tuple[str, Sample, list[int]]]:
    for name, changes in CHANGES.items():
        path = data / "drift" / f"{name}.xes.gz"
        yield name, read(path), list(changes)
        if name == "bose":
            yield "bose, in file order", read(path, order="file"), list(changes)


def with_marks(sample: Sample, values: np.ndarray) -> Sample:
    return Sample._wrap(sample._core.with_marks(values, None, False))


def null(data: Path) -> None:
    def rejected(log: Sample, m: int, n: int) -> int:
        rng, count = np.random.default_rng(0), 0
        for seed in range(scaled(1000, 2)):
            rows = rng.choice(len(log), m + n, replace=False)
            result = compare(log[rows[:m]], log[rows[m:]], n_resamples=159, seed=seed, threads=1)
            count += result.pvalue <= 0.05
        return count

    sepsis = read(data / "logs/sepsis.xes.gz", durations=True)
    logs = {"none": sepsis.without_marks(), "durations": sepsis}
    print_table(
        ["marks on sepsis", "traces", "rejected at 5%, of 1,000"],
        (
            (name, f"{m} and {n}", rejected(log, m, n))
            for name, log in logs.items()
            for m, n in [(100, 100), (15, 300)]
        ),
    )


def known(data: Path) -> None:
    def row(name: str, log: Sample, changes: list[int]) -> list[object]:
        pvalues = (compare(log[i - 200 : i], log[i : i + 200], seed=0).pvalue for i in changes)
        found = [change.index for change in change_points(log, seed=0).changes]
        orders = (
            np.random.default_rng(seed).permutation(len(log)) for seed in range(scaled(200, 1))
        )
        false = sum(bool(change_points(log[order], seed=0).changes) for order in orders)
        return [name, str(changes)[1:-1], str(found)[1:-1], false, f"{max(pvalues):.2g}"]

    print_table(
        ["log", "changes", "found", "shuffles with a change, of 200", "largest p of `compare`"],
        (row(*log) for log in drift_logs(data)),
    )


def durations(data: Path) -> None:
    """Stretches each activity that 80% of the cases have, in turn, in random cases of a log."""

    def row(name: str, log: Sample, runs: int) -> list[object]:
        rng, named, misnamed, told = np.random.default_rng(0), 0, 0, 0
        cases = Counter(symbol for word in log for symbol in set(word[1:]))
        common = sorted(symbol for symbol, n in cases.items() if n >= 0.8 * len(log))
        for seed in range(runs):
            rows, activity = rng.choice(len(log), 1000, replace=False), common[seed % len(common)]
            a, b = log[rows[:500]], log[rows[500:]]
            code = log.symbols.index(activity)
            b = with_marks(b, b._core.mark_values() * np.where(b.codes == code, 1.5, 1))
            found = compare(a, b, n_resamples=999, alpha=0.01, seed=seed).differences
            right = [d.event.marks is not None and d.event.symbols[-1] == activity for d in found]
            named, misnamed = named + (right[:1] == [True]), misnamed + (False in right)
            marks = (side._core.mark_values()[side.codes == code] for side in (a, b))
            told += stats.ks_2samp(*marks, method="asymp", nan_policy="omit").pvalue <= 0.01
        return [name, f"{named} of {runs}", misnamed, told]

    def logs() -> Iterator[tuple[str, Sample]]:
        for name in ("drift/ceravolo_cb", "drift/bose", "logs/sepsis", "logs/helpdesk"):
            yield name.partition("/")[2], read(data / f"{name}.xes.gz", durations=True)
        plain, rng = read(data / "logs/helpdesk.xes.gz"), np.random.default_rng(0)
        yield "helpdesk, exponential", with_marks(plain, rng.exponential(size=len(plain.codes)))
        yield "helpdesk, log-normal (0, 1)", with_marks(plain, rng.lognormal(size=len(plain.codes)))

    print_table(
        ["durations", "named first, at p ≤ 0.01", "anything else is listed", "KS, told where"],
        (row(name, log, scaled(60, 1)) for name, log in logs()),
    )


def dependence() -> None:
    """Log durations that follow an AR(1) process, with no change and with one in the middle."""

    def found(size: int, phi: float, step: float = 0, noise: float = 0, **options: bool) -> int:
        plain, count = Sample(["a"] * size), 0
        for rng in map(np.random.default_rng, range(scaled(200, 1))):
            load = signal.lfilter([(1 - phi**2) ** 0.5], [1, -phi], rng.normal(size=size + 200))
            logs = load[200:] + noise * rng.normal(size=size) + step * (np.arange(size) >= size / 2)
            result = change_points(with_marks(plain, np.exp(logs)), seed=0, threads=1, **options)
            intervals = [change.interval for change in result.changes]
            count += any(not step or low <= size / 2 <= high for low, high in intervals)
        return count

    def row(phi: float) -> list[object]:
        # Ten standard errors of the difference between the halves' means.
        step = 20 * ((1 + phi) / (1 - phi) / 2000) ** 0.5
        false = [found(size, phi, noise=noise) for noise in (0, 1) for size in (200, 2000)]
        return [phi, *false, found(2000, phi, discount_bursts=False), found(2000, phi, step)]

    header = ["200 traces", "2,000", "200, noisy", "2,000, noisy", "2,000, no discount"]
    print_table(["φ", *header, "a true step is found"], map(row, [0, 0.3, 0.5, 0.8, 0.95]))


def positions() -> None:
    """An activity that begins in the middle of 6,000 traces."""

    def row(share: float) -> list[object]:
        words, errors = Sample(["ab", "cb", "axb", "cxb"]), []
        for rng in map(np.random.default_rng, range(scaled(400, 2))):
            rows = 2 * (rng.random(6000) < np.repeat([0, share], 3000)) + rng.integers(2, size=6000)
            changes = change_points(words[rows], seed=0).changes
            errors += [c.index - 3000 for c in changes if c.interval[0] <= 3000 <= c.interval[1]]
        early, spread = np.mean(np.array(errors) < 0), np.mean(np.square(errors)) ** 0.5
        return [
            f"{share:.0%}",
            len(errors),
            f"{np.mean(errors):+.1f}",
            f"{early:.0%}",
            f"{spread:.0f}",
        ]

    header = ["its share", "found, of 400", "mean error", "early", "root mean square"]
    print_table(header, map(row, [0.02, 0.05, 0.2]))


def zipf_traces(size: int, seed: int, memory: float = 0.8) -> Sample:
    """Traces of ten symbols on average. The share `memory` of those is a usual successor."""
    rng, odds = np.random.default_rng(seed), 1 / np.arange(1, 601)
    successors = np.random.default_rng(0).choice(600, (600, 4), p=odds / odds.sum())
    lengths = rng.geometric(0.1, size)
    starts, codes = lengths.cumsum() - lengths, rng.choice(600, lengths.sum(), p=odds / odds.sum())
    for position in range(1, lengths.max()):
        events = starts[(lengths > position) & (rng.random(size) < memory)] + position
        codes[events] = successors[codes[events - 1], rng.integers(4, size=len(events))]
    sample = Sample(part.tolist() for part in np.split(codes, starts[1:]))
    return with_marks(sample, rng.lognormal(size=len(codes)))


def sizes() -> None:
    """Two samples of one source, and two of ten times the size."""
    target = random_pdfa(0, 20, 10, 4, (0.05, 0.15))
    sources = {
        "a random target of 20 states": (target.sample, 10_000),
        "600 symbols by Zipf's law, with durations": (partial(zipf_traces, memory=0), 2500),
        "the same, where each has four usual successors": (zipf_traces, 2500),
    }

    def time(draw: Callable[..., Sample], size: int) -> float:
        a, b = (draw(size, seed=seed) for seed in (1, 2))
        start = process_time()
        compare(a, b, seed=0, threads=1)
        return process_time() - start

    def row(name: str, draw: Callable[..., Sample], size: int) -> list[str]:
        size = scaled(size, 100)
        small, large = (min(time(draw, n) for _ in range(2)) for n in (size, 10 * size))
        return [name, f"{size:,}", f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f} ×"]

    print_table(
        ["source", "traces a side", "CPU seconds", "at ten times the traces", "growth"],
        (row(name, *source) for name, source in sources.items()),
    )


def event_matrix(log: Sample) -> sparse.csr_array:
    """The events of `compare` by trace: factors and prefixes of 6 traces or more, without twins."""
    rows: dict[tuple[object, ...], list[int]] = {}
    for row, word in enumerate(log):
        padded = (None, *word, ...)
        factors = {padded[i : i + n] for n in (1, 2, 3) for i in range(len(padded) - n + 1)}
        for run in factors | {padded[:n] for n in range(4, len(padded) + 1)}:
            rows.setdefault(run, []).append(row)
    events = list({tuple(event) for event in rows.values() if 6 <= len(event) <= len(log) - 6})
    ends, columns = np.cumsum([0, *map(len, events)]), np.concatenate(events)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, ends))


def scipy_null(events: sparse.csr_array, m: int, n_resamples: int) -> np.ndarray:
    """The largest standardised gap of each permutation, as products of matrices in batches."""
    rng, total = np.random.default_rng(0), events.shape[1]
    share = events.sum(axis=1)[:, None] / total
    errors = np.sqrt(share * (1 - share) * m * (total - m) / (total - 1))
    largest = []
    for start in range(0, n_resamples, 64):
        sides = np.zeros((total, min(64, n_resamples - start)), np.float32)
        for column in sides.T:
            column[rng.choice(total, m, replace=False, shuffle=False)] = 1
        largest.append((np.abs(events @ sides - m * share) / errors).max(axis=0))
    return np.concatenate(largest)


def speed(data: Path) -> None:
    log = read(data / "logs/bpic2012.xes.gz")
    half = len(log) // 2
    a, b, events = log[:half], log[half:], event_matrix(log)
    ours, alone, theirs = best_times(
        lambda: compare(a, b, seed=0),
        lambda: compare(a, b, seed=0, threads=1),
        lambda: scipy_null(events, half, scaled(9999, 64)),
        rounds=3,
    )
    print_table(
        ["9,999 permutations of bpic2012's halves", "ms", "over SciPy's, without its set-up"],
        [
            (name, f"{time * 1e3:.0f}", f"{time / theirs:.3f}")
            for name, time in [("compare", ours), ("on one thread", alone), ("SciPy", theirs)]
        ],
    )


def growth(data: Path) -> None:
    def time(source: Sample, size: int) -> str:
        sample = source[np.random.default_rng(0).integers(len(source), size=size)]
        return f"{seconds(lambda: change_points(sample, seed=0)):.2f}"

    timed = read(data / "logs/bpic2012.xes.gz", durations=True)
    helpdesk = read(data / "logs/helpdesk.xes.gz", durations=True)
    sources = {
        "bpic2012": timed.without_marks(),
        "bpic2012 with durations": timed,
        "helpdesk with durations": helpdesk,
    }
    sizes = scaled([2000, 20_000, 200_000], [500])
    print_table(
        ["change_points, seconds", *(f"{size:,} traces" for size in sizes)],
        ([name, *(time(source, size) for size in sizes)] for name, source in sources.items()),
    )


PARTS = [null, known, durations, dependence, positions, speed, sizes, growth]
