"""The command `classify`."""

from __future__ import annotations

import argparse

import pdfalearn

from .._util.messages import warn
from . import classes, inputs, output

SUMMARY = "learn from labelled traces, and give others their classes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labelled", help="labelled traces to learn from, or a saved classifier")
    inputs.add_files(parser, "file", "the traces to classify, unless it only learns", "*")
    parser.add_argument(
        "--by", metavar="ATTRIBUTE", help="the column of labels; an Abbadingo file needs none"
    )
    parser.add_argument("--running", action="store_true", help="the traces have not ended yet")
    classes.add_outputs(parser)
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    has_file = arguments.file is not None
    if arguments.running and not has_file:
        raise ValueError("--running needs a file of traces to classify")
    table = arguments.csv or ("-" if has_file and not arguments.json else None)
    sources = [arguments.labelled, *[arguments.file] * has_file]
    output.check_targets(sources, arguments.output, table, "-" if arguments.json else None)
    sample = None
    if inputs.is_saved(arguments.labelled):
        classifier = _load(arguments)
    else:
        classifier, sample = _fit(arguments)
        if arguments.output is None and table is None and not has_file:
            warn("nothing was saved or classified: give -o or a second file")
    classes.save_and_show(classifier, arguments, quiet=table == "-")
    if has_file and table is not None:
        inputs.read_like(classifier, arguments)
        sample = inputs.read_some(arguments.file, arguments)
        inputs.warn_of_unused_marks(classifier.models[0], sample)
    if sample is not None and table is not None:
        classes.write_predictions(classifier, sample, arguments, complete=not arguments.running)
    return 0


def _load(arguments: argparse.Namespace) -> pdfalearn.Classifier:
    for name in inputs.given(arguments, "by", "max_states", "seed"):
        raise ValueError(f"{inputs.flag(name)} is for learning, not for a saved classifier")
    if arguments.csv is not None and arguments.file is None:
        raise ValueError("--csv needs a file of traces to classify")
    saved = pdfalearn.load(arguments.labelled)
    if not isinstance(saved, pdfalearn.Classifier):
        raise ValueError(
            f"{arguments.labelled}: it holds a {type(saved).__name__}, not a classifier"
        )
    return saved


def _fit(arguments: argparse.Namespace) -> tuple[pdfalearn.Classifier, pdfalearn.Sample]:
    sample = classes.read_with(arguments.labelled, arguments.by, arguments)
    if arguments.by is None and "label" not in sample.attributes:
        raise ValueError(f"{arguments.labelled}: name the column of labels with --by")
    options = inputs.given(arguments, "max_states", "seed", "threads")
    return pdfalearn.Classifier.fit(sample, arguments.by or "label", **options), sample
