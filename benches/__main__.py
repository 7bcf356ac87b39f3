"""Runs a benchmark: `python -m benches NAME [PART ...] [--data FOLDER]`.

Every other module of this folder is a benchmark. Its docstring says what it measures, and its
`PARTS` lists functions that each print a table. It may declare flags in `add_options(parser)`.
A part is given the options that it names as parameters, such as `data`.

`python -m benches smoke [NAME ...]` checks that the benchmarks still run. It runs every part on
generated data, at the sizes that `scaled` gives, so the figures mean nothing.
"""

import argparse
import ast
import importlib
import inspect
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benches.support.common import ROOT, SMOKE_VARIABLE

BENCHMARKS = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}


def usage() -> str:
    lines = [str(__doc__), "Benchmarks:"]
    for name, path in BENCHMARKS.items():
        # Reading the docstring from the source avoids importing each benchmark's peers.
        docstring = ast.get_docstring(ast.parse(path.read_bytes())) or ""
        lines.append(f"  {name:14}{docstring.splitlines()[0]}")
    return "\n".join(lines)


def run(name: str, arguments: list[str]) -> None:
    module = importlib.import_module(f"benches.{name}")
    parts = {part.__name__: part for part in module.PARTS}
    parser = argparse.ArgumentParser(f"python -m benches {name}", description=module.__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("PDFALEARN_DATA"),
        help="the folder of public data (default: $PDFALEARN_DATA)",
    )
    if hasattr(module, "add_options"):
        module.add_options(parser)
    options = vars(parser.parse_intermixed_args(arguments))

    calls = []
    for chosen in options["parts"] or parts:
        if chosen not in parts:
            parser.error(f"there is no part {chosen!r}; choose from {', '.join(parts)}")
        wanted = inspect.signature(parts[chosen]).parameters
        if "data" in wanted and options["data"] is None:
            parser.error(f"the part {chosen!r} reads public data; name its folder with --data")
        calls.append((parts[chosen], {key: options[key] for key in wanted if key in options}))
    for part, keywords in calls:
        part(**keywords)


def smoke(names: list[str]) -> int:
    """Runs each benchmark in a process of its own, and returns the exit status."""
    from benches.support import stand_ins

    def passes(name: str) -> bool:
        start = time.perf_counter()
        result = subprocess.run(
            [sys.executable, "-X", "utf8", "-m", "benches", name, "--data", folder],
            cwd=ROOT,
            env=os.environ | {SMOKE_VARIABLE: "1", "MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        passed = result.returncode == 0 and "|---|" in result.stdout
        verdict = "ok" if passed else f"FAILED\n{result.stderr or 'It printed no table.'}"
        print(f"{name:14}{time.perf_counter() - start:5.1f} s  {verdict}", flush=True)
        return passed

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        stand_ins.write(Path(folder))
        return 0 if all(list(pool.map(passes, names or BENCHMARKS))) else 1


if __name__ == "__main__":
    command, *rest = sys.argv[1:] or ["--help"]
    if command in BENCHMARKS:
        run(command, rest)
    elif command == "smoke":
        sys.exit(smoke(rest))
    else:
        print(usage())
        sys.exit(0 if command in ("-h", "--help") else f"There is no benchmark {command!r}.")
