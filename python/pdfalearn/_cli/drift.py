"""The command `drift`."""

from __future__ import annotations

import argparse

import pdfalearn

from . import findings, inputs, output

SUMMARY = "find where the traces of a file change"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_files(parser, "file", "the traces")
    parser.add_argument(
        "--keep-bursts", action="store_true", help="report the edges of bursts as changes too"
    )
    parser.add_argument(
        "--all", action="store_true", help="print every change, not just the most important"
    )
    findings.add_arguments(parser, alpha=0.01)


def run(arguments: argparse.Namespace) -> int:
    result = pdfalearn.change_points(
        inputs.read_some(arguments.file, arguments),
        alpha=arguments.alpha,
        discount_bursts=not arguments.keep_bursts,
        seed=arguments.seed,
        threads=arguments.threads,
    )
    if arguments.json:
        output.write_json(
            {
                "file": arguments.file,
                "size": len(result._sample),
                "alpha": result.alpha,
                "bursts_discounted": result.bursts_discounted,
                "no_verdict": result.no_verdict,
                "independent": result.independent,
                "open_cases": result.open_cases,
                "changes": map(_change_record, result.changes),
            }
        )
    else:
        shown = result.changes if arguments.all else result.most_important()
        output.write_text(f"{result._summary(shown, '--all prints them')}\n")
    return findings.exit_status(bool(result.changes), result.no_verdict)


def _change_record(change: pdfalearn.Change) -> dict[str, object]:
    from .._stats.change_points import readable_time

    time = None if change.time is None else readable_time(change.time, "us")
    return {**vars(change), "time": time, "differences": map(findings.record, change.differences)}
