"""The command `score`."""

import argparse
import sys

from .._util.text import counted
from . import inputs, output

SUMMARY = "give each trace its log probability, as a table"
_DENSITIES = (
    "With real marks the scores are log densities: they depend on the marks' unit, and can be "
    "above 0. Bits per symbol leave the marks out."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a saved model")
    inputs.add_files(parser, "file", "the traces")
    parser.add_argument("-o", "--output", metavar="FILE", help="the CSV (default: standard output)")
    parser.add_argument("--running", action="store_true", help="the traces have not ended yet")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    output.check_targets([arguments.model, arguments.file], arguments.output)
    model = inputs.load_model(arguments.model)
    inputs.read_like(model, arguments)
    sample = inputs.read_some(arguments.file, arguments)
    inputs.warn_of_unused_marks(model, sample)
    scores = model.log_probability(sample, not arguments.running, threads=arguments.threads)
    columns = output.trace_columns(sample, arguments.collapse)
    columns["log_probability"] = scores.tolist()
    output.write_csv(list(columns), zip(*columns.values(), strict=True), arguments.output)
    if model.mark_kind == sample.mark_kind == "real":
        print(_DENSITIES, file=sys.stderr)
    if not arguments.running:
        bits = model.bits_per_symbol(sample, threads=arguments.threads)
        print(f"{counted(sample.total, 'trace')}, {bits:.4f} bits per symbol", file=sys.stderr)
    return 0
