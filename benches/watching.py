"""The monitor: false alarms and recall on replayed logs, drift, speed and memory."""

import contextlib
import gc
import io
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import Alarm, Detector, Monitor, Sample, read
from pdfalearn._cli import main

from benches.support.common import (
    cpu_seconds,
    measure,
    print_table,
    scaled,
)
from benches.support.logs import CHANGES

XES = ("helpdesk", "sepsis", "bpic2012", "road_fines")
FITTED = 300
OPEN = scaled(100_000, 1000)


def fit(normal: Sample, seed: int = 0) -> Detector:
    return Detector.fit(normal, seed=seed, check_drift=False)


def starts(log: Sample) -> np.ndarray:
    return log.start_times.astype("datetime64[us]").astype(np.int64) / 1e6


def gaps(log: Sample) -> np.ndarray:
    return np.nan_to_num(np.array([gap for marks in log.marks for gap in marks], float))


def events(log: Sample, first: np.ndarray, waits: np.ndarray) -> list[tuple]:
    """Each event's case, symbol and time, and whether it is its case's last, in order of time."""
    lengths = np.diff(log.offsets)
    cases = np.repeat(np.arange(len(log)), lengths)
    micros = np.cumsum((waits * 1e6).round().astype(np.int64))
    times = first[cases] + (micros - micros[log.offsets[:-1]][cases]) / 1e6
    last = np.append(np.diff(cases) > 0, True)
    columns = (cases, np.array(log.symbols, object)[log.codes], times, last)
    order = np.argsort(times, kind="stable")
    return list(zip(*(column[order].tolist() for column in columns), strict=True))


def replay(monitor: Monitor, stream: list[tuple]) -> Iterator[tuple[int, Alarm]]:
    """Each alarm, with the cases that had started. Without `idle`, cases are told to end."""
    started, ends = 0, monitor.idle is None
    for case, symbol, now, is_last in stream:
        started = max(started, case + 1)
        alarms = monitor.tick(now) + monitor.push(case, symbol, time=now)
        for alarm in alarms + (monitor.end(case) if is_last and ends else []):
            yield started, alarm
    yield from ((started, alarm) for alarm in monitor.tick(1e12))


def false_alarms(data: Path) -> None:
    def row(name: str, timed: bool) -> list[str]:
        log = read(data / "logs" / f"{name}.xes.gz", durations=True)
        normal = log if timed else Sample(list(log))
        seeds, cut = scaled(3 if name == "road_fines" else 20, 2), len(log) * 4 // 5
        idle, sizes = gaps(log).max() + 1, np.diff(log.offsets)
        rates, idle_rates, long, overdue, drifts = [], [], [], [], 0
        for seed in range(seeds):
            rows = np.random.default_rng(seed).permutation(len(log))
            detector, new = fit(normal[rows[:cut]], seed), log[rows[cut:]]
            # The cases take the start times in their new order, so the stream has no drift.
            stream = events(new, np.sort(starts(new)), gaps(new))
            alarms = [alarm for _, alarm in replay(Monitor(detector), stream)]
            alarmed = np.isin(range(len(new)), [a.case for a in alarms if a.case is not None])
            rates.append(alarmed.mean())
            long += alarmed[sizes[rows[cut:]] > np.quantile(sizes, 0.97)].tolist()
            overdue.append(sum(alarm.reason == "overdue" for alarm in alarms) / len(new))
            drifts += any(alarm.reason == "drift" for alarm in alarms)
            silent = replay(Monitor(detector, idle=idle, drift_rate=None), stream)
            idle_rates.append(len(list(silent)) / len(new))
        return [
            name + ", durations" * timed,
            f"{np.mean(rates):.2%} ± {np.std(rates, ddof=1) / seeds**0.5:.2%}",
            *(f"{np.mean(shares):.2%}" for shares in (overdue, long, idle_rates)),
            f"{drifts} of {seeds}",
        ]

    header = ["False alarms at 1%", "all cases", "as overdue", "longest 3%", "ended by `idle`"]
    rows = (row(name, timed) for name in scaled(XES, XES[:1]) for timed in (False, True))
    print_table([*header, "runs with drift"], rows)


def hdfs(data: Path) -> None:
    names = ("train", "test_normal", "test_abnormal")
    train, *tests = (read(data / "logs" / f"hdfs_{name}", format="lines") for name in names)
    frames = [
        pl.DataFrame(
            {
                "case": np.repeat(np.arange(len(log)), np.diff(log.offsets)),
                "symbol": np.array(log.symbols)[log.codes],
            }
        )
        for log in tests
    ]
    found = []
    for seed in range(scaled(20, 1)):
        detector = fit(train, seed)
        for log, frame in zip(tests, frames, strict=True):
            monitor = Monitor(detector, drift_rate=None)
            early = len(monitor.push_frame(frame))
            late = sum(len(monitor.end(case)) for case in range(len(log)))
            found.append([detector.predict(log).sum(), early + late, early] / np.float64(len(log)))
    false, recall = np.reshape(found, (-1, 2, 3)).transpose(1, 2, 0)
    methods = ("Detector", "Monitor", "Monitor, before the end")
    rows = (
        (method, f"{own.mean():.4f} (least {own.min():.4f})", f"{wrong.mean():.2%}")
        for method, own, wrong in zip(methods, recall, false, strict=True)
    )
    print_table(["HDFS at 1%", "recall", "false alarms"], rows)


def drift_alarms(log: Sample, first: np.ndarray, seed: int) -> list[int]:
    """How many cases had started at each drift alarm."""
    monitor, new = Monitor(fit(Sample(list(log[:FITTED])), seed)), log[FITTED:]
    found = replay(monitor, events(new, first[FITTED:], gaps(new)))
    return [FITTED + started for started, alarm in found if alarm.reason == "drift"]


def drift(data: Path) -> None:
    rows, every = [], []
    for name, changes in CHANGES.items():
        log = read(data / "drift" / f"{name}.xes.gz", durations=True)
        first, runs = starts(log), []
        for seed in range(scaled(5, 1)):
            alarms = np.array([*drift_alarms(log, first, seed), np.inf])
            caught = alarms[np.searchsorted(alarms, changes, side="right")]
            caught[caught > [*changes[1:], len(log)]] = np.inf
            runs.append([*(caught - changes), len(alarms) - 1 - np.isfinite(caught).sum()])
        delays, extra = np.array(runs)[:, :-1], int(np.array(runs)[:, -1].sum())
        every += delays.ravel().tolist()
        orders = (
            np.random.default_rng(seed).permutation(len(log)) for seed in range(scaled(40, 1))
        )
        shuffled = sum(bool(drift_alarms(log[order], first, 0)) for order in orders)
        medians = ", ".join(f"{delay:.0f}" for delay in np.median(delays, axis=0))
        found = f"{np.isfinite(delays).sum()} of {delays.size}"
        rows.append((name, found, medians, extra, f"{shuffled} of 40"))
    rows.append(("all", "", f"{np.median(every):.0f}", "", ""))
    header = [
        "Drift",
        "changes found",
        "median delay",
        "other alarms",
        "shuffled copies that alarm",
    ]
    print_table(header, rows)


def dependence() -> None:
    """Log durations follow an AR(1) process from case to case, and each step has its own or not."""

    def run(phi: float, seed: int, shift: float, size: int) -> list[int]:
        rng, total = np.random.default_rng(seed), 1000 + size
        logs = rng.normal(size=(total, 3))
        for case in range(1, total):
            logs[case] = phi * logs[case - 1] + (1 - phi**2) ** 0.5 * logs[case]
        logs[1000 + size // 2 :] += shift
        marks = np.column_stack([np.full(total, np.nan), np.exp(logs[:, [0, 0, 1]])])
        monitor = Monitor(fit(Sample(["abcd"] * 1000, marks=marks[:1000].tolist())))
        frame = pl.DataFrame({"case": np.repeat(range(size), 4), "symbol": [*"abcd"] * size})
        frame = frame.with_columns(mark=marks[1000:].ravel())
        alarms = []
        for start in range(0, size, 50):
            monitor.push_frame(frame[4 * start : 4 * start + 200])
            ended = (alarm for case in range(start, start + 50) for alarm in monitor.end(case))
            alarms += [start + 50 for alarm in ended if alarm.reason == "drift"]
        return alarms

    def row(phi: float) -> tuple[object, ...]:
        false = sum(bool(run(phi, seed, 0, scaled(5000, 100))) for seed in range(scaled(100, 1)))
        later = (
            [at - 1000 for at in run(phi, seed, 1.5, 2000) if at > 1000]
            for seed in range(scaled(20, 1))
        )
        delays = [min(own, default=np.inf) for own in later]
        return (
            phi,
            f"{false} of 100",
            f"{np.isfinite(delays).sum()} of 20",
            f"{np.median(delays):.0f}",
        )

    header = ["φ", "runs with a false alarm", "shifts found", "median delay"]
    print_table(header, map(row, scaled((0, 0.3, 0.5, 0.8, 0.95), [0.5])))


def busy_stream(data: Path, name: str, timed: bool, size: int) -> tuple[Detector, pl.DataFrame]:
    """`OPEN` lanes, each of which plays one case after another, and whose turns come at random."""
    path, rng = data / "logs" / name, np.random.default_rng(0)
    log = read(path, durations=timed) if "xes" in name else read(path, format="lines")
    drawn = log[rng.integers(len(log), size=int(size / np.diff(log.offsets).mean()) + 2 * OPEN)]
    lengths = np.diff(drawn.offsets)
    cases = np.repeat(np.arange(len(drawn)), lengths)
    frame = pl.DataFrame({"case": cases, "symbol": pl.Series(drawn.symbols).gather(drawn.codes)})
    waits = pl.Series(np.nan_to_num(drawn._core.mark_values()) if timed else np.ones(len(cases)))
    frame = frame.with_columns(
        wait=waits, lane=cases % OPEN, pause=rng.exponential(size=len(cases))
    )
    frame = frame.with_columns(
        time=1.7e9 + pl.col("wait").cum_sum().over("case"),
        turn=pl.col("pause").cum_sum().over("lane"),
        last=np.append(np.diff(cases) > 0, True),
    )
    return fit(log), frame.sort("turn").head(size)


def speed(data: Path) -> None:
    def row(name: str, timed: bool, text: bool) -> list[str]:
        detector, frame = busy_stream(data, name, timed, scaled(1_000_000, 5000))
        frame = frame.with_columns(case=pl.format("case-{}", "case")) if text else frame
        frame = frame if timed else frame.drop("time")
        times = frame["time"] if timed else [None] * len(frame)
        rows = list(zip(frame["case"], frame["symbol"], times, strict=True))

        def push(monitor: Monitor) -> None:
            for case, symbol, now in rows:
                monitor.push(case, symbol, time=now)

        monitors = [Monitor(detector) for _ in range(4)]
        framed = min(cpu_seconds(lambda own=own: own.push_frame(frame)) for own in monitors[1:])
        single, monitor = cpu_seconds(lambda: push(monitors[0])), monitors[0]
        tick = cpu_seconds(lambda: [monitor.tick(1.0) for _ in range(10_000)]) / 10_000
        return [
            name.split(".")[0] + ", durations" * timed,
            "text" if text else "integers",
            f"{monitor.counts['open']:,}",
            *(f"{len(frame) / seconds / 1e6:.1f}" for seconds in (framed, single)),
            f"{tick * 1e6:.1f} µs",
        ]

    header = ["Million events a CPU second", "ids", "open at the end", "`push_frame`", "`push`"]
    logs = (("hdfs_train", False), ("bpic2012.xes.gz", False), ("bpic2012.xes.gz", True))
    print_table([*header, "a tick"], (row(*log, text) for log in logs for text in (False, True)))


def command() -> None:
    """`watch` on a file against `push_frame` on the same events, and the memory of a restart."""
    steps, rng = ["order", "check", "pay", "pack", "ship"], np.random.default_rng(0)

    def log(cases: int) -> pl.DataFrame:
        seconds = np.arange(cases)[:, None] / 2 + rng.lognormal(3, 0.3, (cases, 5)).cumsum(axis=1)
        times = (1.7e12 + 1e3 * seconds.ravel()).astype(np.int64).astype("datetime64[ms]")
        frame = pl.DataFrame(
            {"case": np.arange(cases).repeat(5), "symbol": steps * cases, "time": times}
        )
        return frame.with_columns(case=pl.format("case-{}", "case")).sort("time")

    detector, frame = fit(Sample.from_frame(log(2000), durations=True)), log(scaled(200_000, 200))
    pushed = min(cpu_seconds(lambda: Monitor(detector).push_frame(frame)) for _ in range(3))
    with tempfile.TemporaryDirectory() as folder:
        detector_path, names = Path(folder, "detector.json"), ("log.csv", "log.jsonl")
        detector.save(detector_path)
        frame.write_csv(Path(folder, names[0]))
        frame.write_ndjson(Path(folder, names[1]))

        def watch(name: str) -> None:
            with contextlib.redirect_stdout(io.StringIO()):
                main(["watch", str(detector_path), f"{folder}/{name}", "--once", "--end=ship"])

        times = [min(cpu_seconds(partial(watch, name)) for _ in range(3)) for name in names]
        ratios = [f"{own / pushed:.1f} ×" for own in times]
        print_table(["`watch` against `push_frame`", "CPU time"], zip(names, ratios, strict=True))

        opened = pl.DataFrame({"case": np.arange(scaled(10**6, 100))})
        opened.with_columns(symbol=pl.lit("order"), time=frame["time"][0]).write_csv(
            f"{folder}/open.csv"
        )
        line = "-m pdfalearn watch detector.json open.csv --once --end=ship --state=state.json"
        peaks = [measure([sys.executable, *line.split()], Path(folder))[1] for _ in range(2)]
        print(
            f"\n{len(opened):,} open cases: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB on a restart"
        )


def resident() -> int:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def memory(data: Path) -> None:
    """On Linux. Cases of ten events start all the time, and end by their silence."""
    log = read(data / "logs" / "bpic2012.xes.gz", durations=True)
    word = next(word for word in log if len(word) == 10)
    detector, step = fit(log), np.arange(10 * OPEN)
    # Each case's events are a tenth of `OPEN` starts apart, and a case starts every second.
    cases = step // 10 - step % 10 * (OPEN // 10)
    frame = pl.DataFrame({"case": cases, "symbol": [*word] * OPEN, "time": step / 10})

    full, first = Monitor(detector, idle=1e9), frame[:10_000].with_columns(symbol=pl.lit(word[0]))
    Monitor(detector).push_frame(first)
    before = resident()
    for start in range(0, scaled(10**6, 10_000), 10_000):
        full.push_frame(first.with_columns(case=step[start : start + 10_000]))
    size = (resident() - before) / full.counts["open"]
    print(f"\n{size:.0f} bytes an open case, of which 24 hold an id of up to 24 bytes")
    del full

    monitor, rows = Monitor(detector, idle=OPEN / 10 + 1), []
    for million in range(scaled(100, 3)):
        moved = frame.with_columns(pl.col("case", "time") + million * OPEN).filter(
            pl.col("case") >= 0
        )
        for part in moved.iter_slices(50_000):
            monitor.push_frame(part)
            monitor.tick(part["time"][-1])
        if million + 1 in (3, 10, 30, 100):
            counts = monitor.counts
            rows.append((f"{counts['events']:,}", f"{counts['open']:,}", f"{resident() / 1e6:.0f}"))
    print_table(["Events", "open cases", "the process, MB"], rows)


PARTS = [false_alarms, hdfs, drift, dependence, speed, command, memory]
