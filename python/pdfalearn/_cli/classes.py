"""What the commands `classify`, `cluster` and `breakdown` share."""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import pdfalearn

from . import inputs, output

if TYPE_CHECKING:
    from polars import DataFrame


def add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="where to save the classifier")
    parser.add_argument("--csv", metavar="FILE", help="write a table with a row for every trace")
    parser.add_argument("--json", action="store_true", help="print the classes as JSON")
    parser.add_argument("--max-states", metavar="N", type=int, help="the most states of one model")
    parser.add_argument("--seed", type=int, help="default: 0")


def first_look(path: str, arguments: argparse.Namespace) -> pdfalearn.Summary:
    """How a file is read. Its warnings are left for the reading that follows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return inputs.read_quietly(path, arguments).summary()


def unused_columns(summary: pdfalearn.Summary, arguments: argparse.Namespace) -> list[str]:
    """The columns that have no role."""
    names, used = list(summary.available), " ".join(summary.columns.values())
    for given in (*(arguments.sequence or ()), *(arguments.milestones or ())):
        first, _, last = (given, "", given) if given in names else given.partition(":")
        if first in names and last in names:
            del names[names.index(first) : names.index(last) + 1]
    return [name for name in names if repr(name) not in used]


def read_with(path: str, attribute: str | None, arguments: argparse.Namespace) -> pdfalearn.Sample:
    """A file's traces, with this column as an attribute. Abbadingo files have `label` anyway."""
    given, format = arguments.attributes, arguments.format
    if attribute == "label" and format is None and Path(path).is_file():
        format = first_look(path, arguments).format
    if attribute is not None and (attribute, format) != ("label", "abbadingo"):
        arguments.attributes = list(dict.fromkeys([*(given or ()), attribute]))
    sample = inputs.read_some(path, arguments)
    # Later files need not have the column.
    arguments.attributes = given
    return sample


def save_and_show(
    classifier: pdfalearn.Classifier, arguments: argparse.Namespace, *, quiet: bool = False
) -> None:
    if arguments.output is not None:
        output.write_text(classifier._to_json(), arguments.output)
    if arguments.json:
        output.write_json({"classes": classifier.to_frame().to_dicts()})
    elif not quiet and "-" not in (arguments.output, arguments.csv):
        print(classifier)


def write_predictions(
    classifier: pdfalearn.Classifier,
    sample: pdfalearn.Sample,
    arguments: argparse.Namespace,
    *,
    complete: bool = True,
) -> None:
    """A row for each trace, with its class and the probability of each."""
    chances = classifier.predict_proba(sample, complete, threads=arguments.threads)
    columns, classes = output.trace_columns(sample, arguments.collapse), classifier.classes
    columns["class"] = [classes[index] for index in chances.argmax(axis=1).tolist()]
    columns |= {f"p_{name}": own for name, own in zip(classes, chances.T.tolist(), strict=True)}
    output.write_csv(list(columns), zip(*columns.values(), strict=True), arguments.csv)


def write_frame(frame: DataFrame, path: str) -> None:
    output.write_csv(frame.columns, frame.iter_rows(), path)
