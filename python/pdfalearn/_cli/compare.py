"""The command `compare`."""

from __future__ import annotations

import argparse

import pdfalearn

from .._util.text import printable
from . import findings, inputs, output

SUMMARY = "say whether two files of traces differ, and how"
_FIELDS = (
    "statistic",
    "pvalue",
    "alpha",
    "sizes",
    "no_verdict",
    "names",
    "independent",
    "open_cases",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", help="some traces")
    parser.add_argument("b", help="other traces")
    parser.add_argument(
        "--names",
        nargs=2,
        metavar=("A", "B"),
        default=("a", "b"),
        help="what the findings call the two files (default: a b)",
    )
    parser.add_argument(
        "--resamples",
        metavar="N",
        type=int,
        default=9999,
        help="permutations (default: %(default)s)",
    )
    findings.add_arguments(parser, alpha=0.05)


def run(arguments: argparse.Namespace) -> int:
    if 0 < arguments.alpha * (arguments.resamples + 1) < 1:
        # Exit status 0 would tell a script that the files are alike.
        raise ValueError(
            f"no verdict: {arguments.resamples} resamples can give no p-value as low as "
            f"{arguments.alpha}; raise --resamples or --alpha"
        )
    result = pdfalearn.compare(
        inputs.read_some(arguments.a, arguments),
        inputs.read_some(arguments.b, arguments),
        names=arguments.names,
        n_resamples=arguments.resamples,
        alpha=arguments.alpha,
        seed=arguments.seed,
        threads=arguments.threads,
    )
    if arguments.json:
        record = {name: getattr(result, name) for name in _FIELDS}
        differences = map(findings.record, result.differences)
        output.write_json(
            {"a": arguments.a, "b": arguments.b, **record, "differences": differences}
        )
    else:
        first, second = result.names
        lines = [f"{first}: {arguments.a}", f"{second}: {arguments.b}", result._headline()]
        for found in result.differences:
            lines += [f"  {found}, p = {found.pvalue:.2g}", _examples(found, first, second)]
        output.write_text("".join(f"{printable(line)}\n" for line in lines))
    return findings.exit_status(result.pvalue <= result.alpha, result.no_verdict)


def _examples(found: pdfalearn.Difference, first: str, second: str) -> str:
    a, b = (", ".join(map(str, ids)) for ids in (found.examples_a, found.examples_b))
    return f"    such as {a} in {first}, against {b} in {second}"
