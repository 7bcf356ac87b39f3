"""What the benchmarks share: their sizes, timing, peak memory and tables."""

import ctypes
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
SMOKE_VARIABLE = "PDFALEARN_SMOKE"
SMOKE = SMOKE_VARIABLE in os.environ

T = TypeVar("T")


def scaled(full: T, smoke: T) -> T:
    """A size or a number of runs: `full` for measuring, and `smoke` in the smoke run."""
    return smoke if SMOKE else full


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def cpu_seconds_and_peak(job: Callable[[], object]) -> tuple[float, float]:
    """A job's CPU seconds, and the megabytes that it adds at its peak. It needs Linux and glibc."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_megabytes("VmRSS")
    return cpu_seconds(job), resident_megabytes("VmHWM") - before


def best_times(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's least time. The jobs take turns, so that a noisy moment touches them alike."""
    times = [[seconds(job) for job in jobs] for _ in range(scaled(rounds, 1))]
    return [min(column) for column in zip(*times, strict=True)]


def measure(
    command: Sequence[str | Path], cwd: Path = ROOT, statuses: tuple[int, ...] = (0,)
) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command, which must exit with one of `statuses`."""
    # A child starts with its parent's peak, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        f"done.returncode in {statuses} or done.check_returncode();"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", watcher, *map(os.fspath, command)], cwd=cwd
    )
    elapsed, peak = map(float, output.split())
    return elapsed, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def table(*header: str) -> Callable:
    """Turns a generator of rows into a part that prints them under this header."""

    def decorate(rows: Callable[..., Iterable[Sequence[object]]]) -> Callable[..., None]:
        @functools.wraps(rows)
        def part(**options: object) -> None:
            print_table(header, rows(**options))

        return part

    return decorate
