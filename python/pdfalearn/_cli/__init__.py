"""The command line. Each command is a thin layer over the public calls.

A command is a module of its name, with a `SUMMARY`, `add_arguments(parser)`, and `run(arguments)`,
which returns the exit status. It calls through `pdfalearn`'s lazy names, so `--help` is quick.
"""

import argparse
import sys
import warnings
from collections.abc import Sequence
from functools import partial

from .._native import VERSION
from .._util.messages import message_of
from . import (
    ask,
    breakdown,
    certify,
    classify,
    cluster,
    compare,
    detect,
    draw,
    drift,
    export,
    inspect,
    learn,
    predict,
    probe,
    report,
    sample,
    score,
    watch,
)
from .errors import describe, with_flags
from .streams import guarded

_ERROR = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141
# Other names for "-". A command must know them, to keep its summary out of that output.
_STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pdfalearn",
        description="Learn probabilistic automata from sequences, and watch systems with them.",
        epilog="The exit status is 0 for success, 1 when compare, drift, detect or watch finds "
        "something, and 2 for an error.",
    )
    parser.add_argument("--version", action="version", version=f"pdfalearn {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (
        inspect,
        learn,
        probe,
        certify,
        ask,
        score,
        sample,
        draw,
        compare,
        drift,
        detect,
        predict,
        classify,
        cluster,
        breakdown,
        watch,
        report,
        export,
    ):
        name, summary = module.__name__.rpartition(".")[2], module.SUMMARY
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.set_defaults(run=module.run, command=command)
        module.add_arguments(command)
    return parser


def _show_warning(
    arguments: argparse.Namespace, warning: Warning, *_: object, **__: object
) -> None:
    print(f"pdfalearn: warning: {with_flags(message_of(warning), arguments)}", file=sys.stderr)


def _run(argv: Sequence[str] | None) -> int:
    arguments = argparse.Namespace(command=(parser := _parser()))
    try:
        try:
            for name, value in vars(parser.parse_args(argv, arguments)).items():
                if value in _STANDARD_OUTPUT:
                    setattr(arguments, name, "-")
            with warnings.catch_warnings():
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = partial(_show_warning, arguments)
                status: int = arguments.run(arguments)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit:
        raise
    except BaseException as error:
        # Left uncaught, any error would exit with 1, which means that something was found. A panic
        # in Rust is not an Exception.
        print(f"pdfalearn: error: {describe(error, arguments)}", file=sys.stderr)
        return _ERROR
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    with guarded():
        return _run(argv)
