"""The command `inspect`."""

from __future__ import annotations

import argparse

from .._util.text import printable
from . import inputs, output
from .errors import describe

SUMMARY = "say how a file is read and what it holds, or what to try"
_VALUES_SHOWN = 4
_LINES_SHOWN = 5
_COLUMNS_SHOWN = 60
_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 2 if the file cannot be read with these options."
    parser.add_argument(
        "files", metavar="file", nargs="+", help="the traces, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        summary = inputs.read_quietly(arguments.files, arguments).summary()
    except ValueError as error:
        glimpse, cause = _glimpse(arguments), describe(error, arguments)
        if arguments.json:
            output.write_json({"error": cause, "glimpse": glimpse})
        else:
            rows = [
                *glimpse,
                "",
                "It cannot be read yet:",
                *cause.replace(". ", ".\n  ").split("\n"),
            ]
            output.write_text("".join(f"{printable(row)}\n" for row in rows))
        raise ValueError(cause.partition(". ")[0]) from None
    summary = inputs.notes_with_flags(summary, arguments)
    output.write_json(vars(summary)) if arguments.json else output.write_text(f"{summary}\n")
    return 0


def _glimpse(arguments: argparse.Namespace) -> list[str]:
    """The columns of the first file with their first values, or else its first lines."""
    from .._formats.detect import detect
    from .._formats.options import ReadOptions
    from .._formats.source.files import files
    from .._formats.source.source import Source
    from .._formats.tables.formats import TABLE_READERS
    from .._util.job import job

    lines: list[str] = []
    try:
        options = ReadOptions(inputs.given(arguments, *ReadOptions.declared))
        file = files(arguments.files)[0]
        # A pipe cannot be read again.
        if not file.path.is_file():
            return []
        source = Source.open(file, options, job("reading", 1, False))
        if b"\0" not in source.head:
            shown = (line[:_WIDTH].decode(errors="replace") for line in source.lines[:_LINES_SHOWN])
            lines = [f"{source.name} starts with:", *(f"  {line}" for line in shown)]
        format = options.format or detect(source)
        if format not in TABLE_READERS:
            return lines
        table = TABLE_READERS[format](source)
        lines = [f"{source.name}, as {format}, has these columns:"]
        for index, name in enumerate(table.names[:_COLUMNS_SHOWN]):
            values = table.preview(index).drop_nulls().head(_VALUES_SHOWN).to_list()
            lines.append(f"  {name!r:<24} {' | '.join(map(str, values))}"[:_WIDTH])
    except ValueError:
        pass  # The fault that is being reported has been met again.
    return lines
