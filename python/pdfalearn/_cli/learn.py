"""The command `learn`."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from typing import TextIO

import pdfalearn

from .._util import checks
from .._util.messages import warn
from . import certify, inputs, output

SUMMARY = "learn a model from a file of traces"
_NOT_FOR_MDPS = ("max_states", "refine", "alergia", "explain", "certify", "durations", "templates")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_files(parser, "file", "the traces")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to save the model, as JSON")
    parser.add_argument("--draw", metavar="FILE", type=output.picture, help=output.PICTURE_HELP)
    parser.add_argument("--max-states", metavar="N", type=int, help="the most states to use")
    parser.add_argument("--refine", action="store_true", help="trade size for accuracy")
    parser.add_argument(
        "--alergia", metavar="ALPHA", type=float, help="use the classic merge test, at this level"
    )
    parser.add_argument("--no-smoothing", action="store_true", help="keep plain frequencies")
    parser.add_argument("--explain", action="store_true", help="list every merge and refusal")
    add = parser.add_argument_group("systems that take inputs").add_argument
    add(
        "--input",
        metavar="COLUMN",
        action="append",
        help="learn an MDP, whose inputs are in this column, or in several; --symbol then names "
        "the outputs' column (default: output)",
    )
    add(
        "--mdp",
        action="store_true",
        help="learn an MDP: symbols are inputs and marks outputs, or else the two alternate",
    )
    group = parser.add_argument_group("certifying")
    group.add_argument(
        "--certify",
        action="store_true",
        help="learn from a random half of the traces, and prove on the rest how near the model is",
    )
    certify.add_options(group)
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = inputs.given(arguments, *certify.OPTIONS)
    if options and not arguments.certify:
        raise ValueError(f"{inputs.flag(next(iter(options)))} needs --certify")
    if arguments.certify and arguments.templates:
        raise ValueError(
            "--certify cannot go with --templates, which would be mined from the held-out traces "
            "too: learn from one file, and give another to pdfalearn certify"
        )
    output.check_targets([arguments.file], arguments.output, arguments.draw)
    model = _learn_mdp(arguments) if arguments.input or arguments.mdp else _learn(arguments)
    if arguments.draw is not None:
        output.write_picture(model._hiding(model._templates), arguments.draw)
    elif arguments.output is None:
        warn("nothing was saved: give -o model.json or --draw model.svg")
    return 0


def _learn(arguments: argparse.Namespace) -> pdfalearn.Model:
    from .._certify.certify import prove
    from .._certify.holdout import hold_out
    from .._certify.misfit import quick_misfit

    learn = partial(
        pdfalearn.learn,
        test=None if arguments.alergia is None else pdfalearn.Alergia(arguments.alergia),
        max_states=arguments.max_states,
        refine=arguments.refine,
        smoothing=not arguments.no_smoothing,
        threads=arguments.threads,
    )
    sample = inputs.read_one_class(arguments.file, arguments)
    if not arguments.certify:
        save_and_report(model := learn(sample, explain=arguments.explain), arguments)
        if misfit := quick_misfit(model, sample, arguments.threads):
            warn(f"the model misses something that the data shows: {misfit}")
        return model
    first, fresh = hold_out(sample, checks.seed(arguments.seed))
    save_and_report(model := learn(first, explain=arguments.explain), arguments)
    options = inputs.given(arguments, "threads", *certify.OPTIONS)
    print(prove(model, fresh, True, **options), file=report_stream(arguments))
    of_all = prove(learn(sample).pdfa, sample.without_marks(), False, **options)
    print(
        f"Without --certify the model is learned from all {sample.total:,} traces. In a bound of "
        f"its own, with the same confidence, its largest error on any prefix is "
        f"{of_all.prefix_linf}.",
        file=report_stream(arguments),
    )
    return model


def _learn_mdp(arguments: argparse.Namespace) -> pdfalearn.MDP:
    for name in _NOT_FOR_MDPS:
        if getattr(arguments, name) is not None and getattr(arguments, name) is not False:
            raise ValueError(f"{inputs.flag(name)} does not apply to an MDP")
    if arguments.mark_kind == "real":
        raise ValueError("an MDP's outputs are categories: leave out --mark-kind")
    if arguments.input:
        outputs = [*(arguments.symbol or ()), *([arguments.mark] if arguments.mark else ())]
        if len(outputs) > 1:
            raise ValueError("with --input, name just one column of outputs, by --symbol")
        arguments.symbol, arguments.mark = arguments.input, outputs[0] if outputs else None
    arguments.mark, arguments.mark_kind = arguments.mark or "output", "category"
    if arguments.mark in (arguments.symbol or ()):
        raise ValueError(f"the column {arguments.mark!r} cannot be both the inputs and the outputs")
    runs = inputs.read_one_class(arguments.file, arguments)
    model = pdfalearn.learn_mdp(runs, pooling=not arguments.no_smoothing, threads=arguments.threads)
    save_and_report(model, arguments)
    return model


def save_and_report(model: pdfalearn.Model | pdfalearn.MDP, arguments: argparse.Namespace) -> None:
    """This comes before drawing, so that a missing `dot` does not lose the model."""
    if arguments.output is not None:
        output.write_text(model._to_json(), arguments.output)
    decisions = model.report and model.report.decisions
    print(*decisions or (), model.report, sep="\n", file=report_stream(arguments))


def report_stream(arguments: argparse.Namespace) -> TextIO:
    return sys.stderr if "-" in (arguments.output, arguments.draw) else sys.stdout
