"""The command `probe`."""

import argparse
from typing import Any

import pdfalearn

from . import inputs, learn, output

SUMMARY = "learn a model of a running program, by choosing its inputs"
_OPTIONS = ("goals", "tolerance", "goal_steps", "delta", "runs", "reset", "timeout", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "program",
        metavar="COMMAND",
        nargs="+",
        help="after --, a program that answers each line that it reads with one line",
    )
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--inputs", metavar="INPUT", required=True, help="the lines to try", **many)
    add("-o", "--output", metavar="FILE", required=True, help="where to save the model, as JSON")
    add("--draw", metavar="FILE", type=output.picture, help=output.PICTURE_HELP)
    add("--max-steps", metavar="N", type=int, default=10_000, help="default: 10000 inputs")
    add("--runs", metavar="FILE", help="keep every step in this file, and go on from those in it")
    add("--goals", metavar="OUTPUT", help="the outputs whose chances matter most", **many)
    add("--goal-steps", metavar="N", type=int, help="their chances within so many inputs")
    add("--tolerance", metavar="WIDTH", type=float, help="stop once their bounds are this close")
    add("--delta", type=float, help="the chance that a goal's bounds fail (default: 0.05)")
    add("--reset", metavar="TEXT", help="the line that starts a run (default: reset)")
    add("--timeout", metavar="SECONDS", type=float, help="the time for each reply (default: 60)")
    add("--seed", type=int, help="default: a fresh one")
    inputs.add_threads(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.runs == "-":
        raise ValueError("--runs must be a file, so that a later call can go on from it")
    output.check_targets(arguments.program, arguments.runs, arguments.output, arguments.draw)
    options = inputs.given(arguments, "max_steps", "threads", *_OPTIONS)
    model = pdfalearn.probe(arguments.program, arguments.inputs, **options)
    learn.save_and_report(model, arguments)
    for goal in (goal for goal in arguments.goals or () if goal in model.outputs):
        delta = inputs.given(arguments, "delta")
        bounds = model.reach_bounds(goal, steps=arguments.goal_steps, **delta)
        headline = model.strategy(goal, steps=arguments.goal_steps)._headline()
        print(f"{headline} ({bounds})", file=learn.report_stream(arguments))
    if arguments.draw is not None:
        output.write_picture(model, arguments.draw)
    return 0
