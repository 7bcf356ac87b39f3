"""The command `sample`."""

from __future__ import annotations

import argparse
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pdfalearn

from . import inputs, output

SUMMARY = "draw random traces from a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a saved model")
    parser.add_argument("-n", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--seed", type=int, help="the same seed gives the same traces")
    parser.add_argument(
        "--prefix",
        metavar="SYMBOL",
        nargs="+",
        action="extend",
        help="what every trace starts with",
    )
    parser.add_argument("--start", metavar="TIME", help="when the first trace starts, in ISO 8601")
    parser.add_argument(
        "--arrivals", metavar="SPAN", help="the mean gap between starts, such as 30min"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--format",
        choices=("lines", "pautomac", "abbadingo", "csv"),
        help="by default as the file is named; else lines, or csv where lines would lose something",
    )
    inputs.add_threads(parser)


def run(arguments: argparse.Namespace) -> int:
    output.check_targets([arguments.model], arguments.output)
    model = inputs.load_model(arguments.model)
    options = inputs.given(arguments, "prefix", "start", "arrivals", "seed", "threads")
    sample = model.sample(arguments.n, **options)
    path = None if arguments.output == "-" else arguments.output
    format = arguments.format or _default_format(sample, path)
    if format == "csv" and sample.start_times is None:
        header = ["case", "symbol", *(["mark"] if sample.mark_kind else [])]
        output.write_csv(header, _events(sample), path)
    elif path is not None:
        sample.write(path, format)
    else:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            sample.write(Path(folder, "sample"), format)
            with Path(folder, "sample").open(encoding="utf-8") as file:
                shutil.copyfileobj(file, sys.stdout)
    return 0


def _default_format(sample: pdfalearn.Sample, path: str | None) -> str | None:
    """`None` leaves the choice to the file's name."""
    if sample.start_times is not None:
        return None if path else "csv"
    if path is not None:
        return "csv" if output.suffix(path) == "csv" else None
    names = map(str, sample.symbols)
    plain = all(name.isprintable() and name.split() == [name] for name in names)
    return "lines" if plain and sample.mark_kind is None else "csv"


def _events(sample: pdfalearn.Sample) -> Iterator[tuple[object, ...]]:
    """A row per event. One without a symbol stands for an empty trace, or holds an end mark."""
    marks = sample.marks
    for case, word in enumerate(sample):
        if marks is None:
            yield from ((case, symbol) for symbol in word or [None])
        else:
            steps = zip([*word, None], marks[case] or [None], strict=False)
            yield from ((case, symbol, mark) for symbol, mark in steps)
