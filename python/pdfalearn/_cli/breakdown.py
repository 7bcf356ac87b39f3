"""The command `breakdown`."""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path

import pdfalearn

from . import classes, inputs, output

SUMMARY = "compare groups of cases, and say at which steps they lose time or cases"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_files(parser, "file", "the cases")
    parser.add_argument(
        "--by",
        metavar="ATTRIBUTE",
        help="the column that makes the groups (default: rank --attributes, or all other columns)",
    )
    parser.add_argument("--goal", metavar="SYMBOL", nargs="+", help="default: the end")
    parser.add_argument("--alpha", type=float, help="the chance of a false finding (default: 0.05)")
    parser.add_argument("--level", type=float, help="of the intervals (default: 0.95)")
    parser.add_argument("--model", metavar="FILE", help="a saved model to place differences on")
    parser.add_argument("--csv", metavar="FILE", help="write the table of groups or attributes")
    parser.add_argument("--edges", metavar="FILE", help="write each step's part of each difference")
    parser.add_argument("--json", action="store_true", help="print JSON")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.edges is not None and arguments.by is None:
        raise ValueError("--edges needs --by")
    targets = arguments.csv, arguments.edges, "-" if arguments.json else None
    output.check_targets([arguments.file, *filter(None, [arguments.model])], *targets)
    options = inputs.given(arguments, "goal", "alpha", "level", "threads")
    if arguments.model is not None:
        options["model"] = inputs.load_model(arguments.model)
        inputs.read_like(options["model"], arguments)
    result = pdfalearn.breakdown(_read(arguments), arguments.by, **options)
    is_ranking, frame = isinstance(result, pdfalearn.AttributeRanking), result.to_frame()
    if arguments.csv is not None:
        classes.write_frame(frame, arguments.csv)
    if arguments.edges is not None:
        classes.write_frame(result.edges, arguments.edges)
    if arguments.json and is_ranking:
        output.write_json({"pvalue": result.pvalue, "attributes": frame.to_dicts()})
    elif arguments.json:
        record = {name: getattr(result, name) for name in ("by", "pvalue", "explained", "findings")}
        output.write_json(record | {"groups": frame.to_dicts()})
    elif "-" not in targets:
        print(result)
    return 0


def _read(arguments: argparse.Namespace) -> pdfalearn.Sample:
    """Unless some are named, every column that has no other use is kept as an attribute."""
    path = arguments.file
    # A pipe can be read only once.
    is_pipe = isinstance(path, str) and (path == "-" or Path(path).is_fifo())
    if arguments.by or arguments.attributes or is_pipe:
        return classes.read_with(path, arguments.by, arguments)
    unused = classes.unused_columns(classes.first_look(path, arguments), arguments)
    arguments.attributes = unused or None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*differs from its case's first value")
        return inputs.read_some(path, arguments)
