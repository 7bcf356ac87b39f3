"""The command `cluster`."""

from __future__ import annotations

import argparse

import pdfalearn

from . import classes, inputs, output

SUMMARY = "find the kinds of traces in a file, and say what sets each apart"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_files(parser, "file", "the traces")
    parser.add_argument("-k", "--k", metavar="N", type=int, help="how many kinds (default: chosen)")
    parser.add_argument("--max-kinds", metavar="N", type=int, help="the most to try (default: 20)")
    classes.add_outputs(parser)
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    printed = "-" if arguments.json else None
    output.check_targets([arguments.file], arguments.output, arguments.csv, printed)
    sample = inputs.read_some(arguments.file, arguments)
    options = inputs.given(arguments, "k", "max_kinds", "max_states", "seed", "threads")
    kinds = pdfalearn.cluster(sample, **options)
    classes.save_and_show(kinds, arguments)
    if arguments.csv is not None:
        classes.write_predictions(kinds, sample, arguments)
    return 0
