"""The command `draw`."""

import argparse

from . import inputs, output

SUMMARY = "draw a picture of a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a saved model")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=output.picture,
        help=f"{output.PICTURE_HELP} (default: print DOT)",
    )
    parser.add_argument("--max-states", metavar="N", type=int, help="states to show (default: 40)")
    parser.add_argument(
        "--max-edges", metavar="N", type=int, help="arrows to show (default: up to 80)"
    )
    parser.add_argument(
        "--sample", metavar="FILE", help="traces whose own counts and median marks are shown"
    )
    parser.add_argument("--color", choices=("time", "count"), help="what the arrows' colours show")
    parser.add_argument("--direction", choices=("right", "down"), help="which way traces run")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    sources = inputs.given(arguments, "model", "sample")
    output.check_targets([*sources.values()], arguments.output)
    model = inputs.load_any_model(arguments.model)
    options = inputs.given(arguments, "color", "max_states", "max_edges", "direction")
    if arguments.sample is not None:
        inputs.read_like(model, arguments)
        options["sample"] = inputs.read_some(arguments.sample, arguments)
    output.write_picture(model, arguments.output, **options)
    return 0
