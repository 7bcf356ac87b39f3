"""The command `certify`."""

from __future__ import annotations

import argparse
from typing import Any

import pdfalearn

from . import inputs, output

SUMMARY = "prove how near a model is to the source of fresh traces"
OPTIONS = ("delta", "mu", "depth", "seed")


def add_options(group: argparse._ActionsContainer) -> None:
    """The flags that `learn --certify` has too."""
    add = group.add_argument
    add("--delta", type=float, help="the chance that any bound is false (default: 0.05)")
    add("--mu", type=float, help="assume a PDFA whose states are at least this far apart")
    add("--depth", metavar="K", type=int, help="bound the total variation of the first K events")
    add("--seed", type=int, help="the same seed gives the same output")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a saved model")
    inputs.add_files(parser, "file", "traces that the model was not learned from")
    add_options(parser)
    parser.add_argument(
        "--no-fresh", action="store_true", help="the model may have seen some of the traces"
    )
    parser.add_argument("--no-structure", action="store_true", help="do not test the graph")
    parser.add_argument("--json", action="store_true", help="print JSON, not a summary")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    model = inputs.load_model(arguments.model)
    inputs.read_like(model, arguments)
    certificate = pdfalearn.certify(
        model,
        inputs.read_some(arguments.file, arguments),
        fresh=not arguments.no_fresh,
        structure=not arguments.no_structure,
        **inputs.given(arguments, "threads", *OPTIONS),
    )
    if arguments.json:
        output.write_json(_record(certificate))
    else:
        output.write_text(f"{certificate}\n")
    return 0


def _record(certificate: pdfalearn.Certificate) -> dict[str, Any]:
    witness = certificate.witness
    fields = {name: value for name, value in vars(certificate).items() if name[0] != "_"}
    return {
        **fields,
        **{
            name: own._asdict() for name, own in fields.items() if isinstance(own, pdfalearn.Bounds)
        },
        "witness": {
            "text": str(witness),
            "symbols": [symbol for symbol in witness.symbols if symbol is not pdfalearn.END],
            "at_end": pdfalearn.END in witness.symbols,
        },
        "misfits": [{"text": str(misfit), **vars(misfit)} for misfit in certificate.misfits],
    }
