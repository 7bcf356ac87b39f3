"""What the benchmarks share: their sizes, timing, peak memory and tables."""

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


def best_times(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's least time. The jobs take turns, so that a noisy moment touches them alike."""
    times = [[seconds(job) for job in jobs] for _ in range(scaled(rounds, 1))]
    return [min(column) for column in zip(*times, strict=True)]


def measure(command: Sequence[str | Path], cwd: Path = ROOT) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command, in a process of its own."""
    # A child starts with its parent's peak, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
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
