"""Each hot path beside its fastest peer and beside a floor, as ratios from one run."""

import gzip
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from aalpy.learning_algs import run_Alergia
from pdfalearn import learn, read

from benches.support.common import (
    ROOT,
    SMOKE,
    best_times,
    measure,
    seconds,
    table,
)
from benches.support.pautomac import Problem, problems

LEARN = "import sys, pdfalearn; pdfalearn.learn(pdfalearn.read(sys.argv[1]))"

HEADER = ("Job", "Against", "pdfalearn", "The other", "Ratio")
Row = tuple[str, str, str, str, str]


def lines(problem: Problem) -> list[str]:
    with gzip.open(problem.train, "rt") as file:
        return file.read().splitlines()


def aalpy(problem: Problem) -> None:
    # Its Markov chains start with one shared symbol, and learn of an end only from another.
    words = [["start", *line.split()[1:], "end"] for line in lines(problem)[1:]]
    run_Alergia(words, automaton_type="mc")


def run_flexfringe(problem: Problem, binary: Path, ini: Path) -> tuple[float, float]:
    """Its seconds and peak megabytes. Writing the file in its format is not timed."""
    header, *words = lines(problem)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "words.dat")
        path.write_text("\n".join([header, *(f"1 {word}" for word in words)]) + "\n")
        return measure([binary.resolve(), "--ini", ini.resolve(), path], cwd=Path(folder))


@table(*HEADER)
def peers(data: Path, flexfringe: Path | None, ini: Path | None) -> Iterator[Row]:
    chosen = [problem for problem in problems(data) if problem.deterministic]
    job = f"file to model, {len(chosen)} files"
    (own,) = best_times(lambda: [learn(read(problem.train)) for problem in chosen])

    def row(peer: str, theirs: float) -> Row:
        return job, peer, f"{own * 1e3:.0f} ms", f"{theirs:.1f} s", f"{theirs / own:.0f} × faster"

    yield row("AALpy", sum(seconds(lambda p=problem: aalpy(p)) for problem in chosen))
    largest = max(chosen, key=lambda problem: problem.train.stat().st_size)
    peak = measure([sys.executable, "-c", LEARN, largest.train.resolve()])[1]
    memory = f"peak memory on problem {largest.number}, Python included"
    if flexfringe is None:
        yield memory, "", f"{peak:.0f} MB", "", ""
        return
    ini = ini or flexfringe.parent / "ini" / "alergia.ini"
    runs = {problem: run_flexfringe(problem, flexfringe, ini) for problem in chosen}
    yield row("FlexFringe", sum(run[0] for run in runs.values()))
    theirs = runs[largest][1]
    yield memory, "FlexFringe", f"{peak:.0f} MB", f"{theirs:.0f} MB", f"1/{theirs / peak:.0f}"


@table(*HEADER)
def start_up() -> Iterator[Row]:
    commands = {
        "import numpy": ["-c", "import numpy"],
        "import pdfalearn": ["-c", "import pdfalearn"],
        "from pdfalearn import learn, read": ["-c", "from pdfalearn import learn, read"],
        "pdfalearn --help": ["-m", "pdfalearn", "--help"],
    }
    jobs = (lambda c=c: subprocess.check_output([sys.executable, *c]) for c in commands.values())
    numpy, *times = best_times(*jobs, rounds=15)
    for name, own in zip(list(commands)[1:], times, strict=True):
        shown = (f"{own * 1e3:.0f} ms", f"{numpy * 1e3:.0f} ms", f"{own / numpy:.2f} × its time")
        yield (f"`{name}`", "`import numpy`", *shown)


def core(data: Path) -> None:
    """The Rust benchmark of the hot paths. The smoke run leaves out its minutes of compiling."""
    files = [problem.train.resolve() for problem in problems(data) if problem.deterministic]
    if not SMOKE:
        command = ["cargo", "bench", "-q", "--bench", "speed", "--", *files]
        subprocess.run(command, cwd=ROOT, check=True)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--flexfringe", type=Path, help="a FlexFringe binary")
    parser.add_argument("--ini", type=Path, help="its settings (ini/alergia.ini beside it)")


PARTS = [core, start_up, peers]
