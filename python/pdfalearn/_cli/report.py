"""The command `report`."""

from __future__ import annotations

import argparse
import sys

import pdfalearn

from .._util.messages import listing
from . import classes, inputs, output

SUMMARY = "write a page that sums up a file and shows its model, or where two files differ"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the traces")
    parser.add_argument("other", nargs="?", help="other traces, to set against them")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="report.html",
        help="the page to write (default: %(default)s)",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", metavar="FILE", help="a saved model to show, and not learn one")
    source.add_argument("--max-states", metavar="N", type=int, help="the most states to learn")
    parser.add_argument("--title", help="the page's heading (default: the files' names)")
    parser.add_argument("--ids", action="store_true", help="show the ids of the example cases")
    parser.add_argument("--by", metavar="ATTRIBUTE", help="compare the groups of this column")
    parser.add_argument("--seed", type=int, default=0, help="that of the comparison (default: 0)")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = [*inputs.given(arguments, "file", "other").values()]
    output.check_targets([*paths, *inputs.given(arguments, "model").values()], arguments.output)
    model = None if arguments.model is None else inputs.load_model(arguments.model)
    if model is not None:
        inputs.read_like(model, arguments)
    samples = [classes.read_with(path, arguments.by, arguments) for path in paths]
    sample, *others = map(_timed, samples) if arguments.durations is None else samples
    if model is None:
        model = pdfalearn.learn(
            sum(others, sample), max_states=arguments.max_states, threads=arguments.threads
        )
    page = pdfalearn.to_html(
        model,
        sample=sample,
        other=others[0] if others else None,
        **inputs.given(arguments, "title", "ids", "by", "seed", "threads"),
    )
    output.write_text(page.html, arguments.output)
    if arguments.output != "-":
        advice = _advice(sample, arguments)
        print(f"pdfalearn: open {arguments.output} in a browser.{advice}", file=sys.stderr)
    return 0


def _timed(sample: pdfalearn.Sample) -> pdfalearn.Sample:
    """`sample` with durations, if it has dates in order and no other marks."""
    from .._data.times import with_waits_as_marks

    if sample.mark_kind or sample.times is None or sample.times.dtype.kind != "M":
        return sample
    core = with_waits_as_marks(sample._core)
    return sample if core is None else pdfalearn.Sample._wrap(core, sample._columns)


def _advice(sample: pdfalearn.Sample, arguments: argparse.Namespace) -> str:
    """What else the page could show. Columns that were not read are named here, and not on it."""
    advice = ""
    if sample.times is None and arguments.sequence and sample.summary().format in ("json", "jsonl"):
        advice += " If the events have times, name them with --time to see durations."
    elif sample.times is not None and sample.times.dtype.kind != "M":
        advice += " The times are plain numbers: --time-unit, such as s or ms, makes them dates."
    unused = classes.unused_columns(sample.summary(), arguments)
    if unused := [name for name in unused if name not in sample.attributes]:
        advice += " --by, or --attributes, shows what a column explains."
        advice += f" There are also {listing(unused)}."
    return advice
