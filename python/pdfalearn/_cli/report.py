"""The command `report`."""

import argparse
import sys

import pdfalearn

from . import inputs, output

SUMMARY = "write a page for exploring the model of a file, or where two files differ"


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
    parser.add_argument("--seed", type=int, default=0, help="that of the comparison (default: 0)")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = [*inputs.given(arguments, "file", "other").values()]
    output.check_targets([*paths, *inputs.given(arguments, "model").values()], arguments.output)
    model = None if arguments.model is None else inputs.load_model(arguments.model)
    if model is not None:
        inputs.read_like(model, arguments)
    sample, *others = (inputs.read_some(path, arguments) for path in paths)
    if model is None:
        model = pdfalearn.learn(
            sum(others, sample), max_states=arguments.max_states, threads=arguments.threads
        )
    page = pdfalearn.to_html(
        model,
        sample=sample,
        other=others[0] if others else None,
        **inputs.given(arguments, "title", "ids", "seed", "threads"),
    )
    output.write_text(page.html, arguments.output)
    if arguments.output != "-":
        untimed = sample.mark_kind is None and sample.start_times is not None
        advice = " With --durations it also shows where the time goes." * untimed
        print(f"pdfalearn: open {arguments.output} in a browser.{advice}", file=sys.stderr)
    return 0
