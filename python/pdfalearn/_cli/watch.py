"""The command `watch`. Its work is in `watching`, which is slow to import."""

import argparse

from . import inputs

SUMMARY = "follow a growing log, and print alarms as its events arrive"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each alarm is a line of JSON. The exit status is 1 if there was any, 0 if there was none, "
        "and 2 for an error."
    )
    add = parser.add_argument
    add("detector", help="a saved detector, as `detect NORMAL -o FILE` writes")
    add("file", help="CSV, JSON lines or a raw log, with an event on each line; - is a pipe")
    add("--state", metavar="FILE", help="keep the open cases here, and go on from it if it exists")
    add("--once", action="store_true", help="stop at the end of the file, and wait for no more")
    add("--finish", action="store_true", help="as --once, and then end every open case")
    add("--end", metavar="SYMBOL", action="append", help="it ends its case: give it once for each")
    add("--idle", metavar="SPAN", help="a longer silence ends a case, such as 30min")
    add("--grace", metavar="SPAN", help="how late a line may be written (default: 1s)")
    add("--max-cases", metavar="N", type=int, help="the most open cases (default: 1,000,000)")
    drift = parser.add_mutually_exclusive_group().add_argument
    drift("--drift-rate", metavar="RATE", type=float, help="of false drift alarms (default: 0.01)")
    drift("--no-drift", action="store_true", help="do not watch for drift")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from .watching import watch

    return watch(arguments)
