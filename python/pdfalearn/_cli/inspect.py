"""The command `inspect`."""

from __future__ import annotations

import argparse
import json
import shlex
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pdfalearn

from .._util.messages import Message, OptionName, message_of
from .._util.text import counted, printable
from . import inputs, output
from .errors import describe, with_flags

if TYPE_CHECKING:
    from .._formats.options import ReadOptions
    from .._formats.source.source import Source
    from .._formats.tables.table import Table

SUMMARY = "say how a file is read and what it holds, or what to try"
_VALUES_SHOWN = 4
_LINES_SHOWN = 5
_COLUMNS_SHOWN = 60
_LISTS_SHOWN = 20
_KEYS_SHOWN = 30
_WIDTH = 100
# Each guess is tried by reading the files, and only those that work are shown.
_GUESSES_TRIED, _GUESSES_SHOWN = 6, 3
# A value that a message gives one of these is worth trying. Only the user can choose a day order.
_PROPOSED = ("comment", "pattern", "split", "count", "skip_incomplete", "time", "time_format")
_SWITCHES = {"True": True, "False": False}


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
        table = _table(arguments, inputs.given_for_reading(arguments))
        glimpse, cause = _glimpse(table, arguments), describe(error, arguments)
        commands = _commands(table, error, arguments)
        if arguments.json:
            output.write_json({"error": cause, "glimpse": glimpse, "commands": commands})
        else:
            rows = [
                *glimpse,
                "",
                "It cannot be read yet:",
                *cause.replace(". ", ".\n  ").split("\n"),
            ]
            _write(rows + _offered(commands))
        raise ValueError(cause.partition(". ")[0]) from None
    summary = inputs.notes_with_flags(summary, arguments)
    if arguments.json:
        output.write_json(vars(summary))
        return 0
    output.write_text(f"{summary}\n")
    if summary.format in ("json", "jsonl"):
        table = _table(arguments, inputs.given_for_reading(arguments))
        lists = _lists(table)
        is_chosen = arguments.records or arguments.sequence
        commands = [] if is_chosen or not lists else _commands(table, None, arguments)[:1]
        _write([*[""] * bool(lists), *lists, *_offered(commands)])
    return 0


def _write(rows: list[str]) -> None:
    output.write_text("".join(f"{printable(row)}\n" for row in rows))


def _offered(commands: list[str]) -> list[str]:
    return ["", "Try:", *(f"  {command}" for command in commands)] if commands else []


def _first(arguments: argparse.Namespace, options: ReadOptions) -> Source | None:
    """The first file, unless it is a pipe, which cannot be read again."""
    from .._formats.source.files import files
    from .._formats.source.source import Source
    from .._util.job import job

    found, work = files(arguments.files), job("reading", arguments.threads, False)
    return Source.open(found[0], options, work) if all(f.path.is_file() for f in found) else None


def _table(arguments: argparse.Namespace, given: dict[str, Any]) -> Table | None:
    """The table of the first file, or of all if they are JSON, if it can be opened."""
    from .._formats.detect import detect
    from .._formats.options import ReadOptions
    from .._formats.source.files import files
    from .._formats.source.source import Source
    from .._formats.tables.formats import TABLE_READERS
    from .._formats.tables.json_table import Documents

    # The fault that is being reported may be met again.
    with suppress(ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = _first(arguments, options := ReadOptions(given))
        format = source and (options.format or detect(source))
        if source and format in ("json", "jsonl"):
            documents = Documents(source, format)
            for file in files(arguments.files)[1:]:
                other = Source.open(file, options, source.job)
                documents.add(other, options.format or detect(other))
            table = documents.survey()
            with suppress(ValueError):
                return table.records(options.records) if options.records else table
            return table
        if source and format in TABLE_READERS:
            return TABLE_READERS[format](source)
    return None


def _glimpse(table: Table | None, arguments: argparse.Namespace) -> list[str]:
    """The columns with their first values, or else the first lines."""
    from .._formats.options import ReadOptions

    if table is None:
        with suppress(ValueError):
            source = _first(arguments, ReadOptions(inputs.given(arguments, "encoding")))
            if source and b"\0" not in source.head:
                shown = (
                    own[:_WIDTH].decode(errors="replace") for own in source.lines[:_LINES_SHOWN]
                )
                return [f"{source.name} starts with:", *(f"  {line}" for line in shown)]
        return []
    lines = [f"{table.reading.source}, as {table.reading.format}, has these columns:"]
    for index, name in enumerate(table.names[:_COLUMNS_SHOWN]):
        values = table.preview(index).drop_nulls().head(_VALUES_SHOWN).to_list()
        text = " | ".join(map(str, values)) or "a list" * table.holds_lists(index)
        lines.append(f"  {name!r:<24} {text}"[:_WIDTH])
    return lines + _lists(table)


def _lists(table: Table | None) -> list[str]:
    """The lists of objects in JSON, the largest first, with their keys."""
    from .._formats.tables.json_table import JsonTable

    if not isinstance(table, JsonTable):
        return []
    found = [path for path in table.documents.paths.lists() if path.objects]
    lines = ["Its lists of objects, with their keys:"] * bool(found)
    for path in sorted(found, key=lambda path: -path.objects)[:_LISTS_SHOWN]:
        keys = sorted((own.within(path) for own in path.fields()), key=lambda key: key.count("."))
        more = f" and {len(keys) - _KEYS_SHOWN:,} more" * (len(keys) > _KEYS_SHOWN)
        lines += [f"  {path.name} ({counted(path.objects, 'object')})"]
        lines += [f"      {', '.join(keys[:_KEYS_SHOWN])}{more}"]
    return lines


def _commands(
    table: Table | None, error: ValueError | None, arguments: argparse.Namespace
) -> list[str]:
    """Commands that read the files. None is offered that has not been seen to work."""
    from .._formats.events.advice import spelled

    if not all(Path(path).is_file() or Path(path).is_dir() for path in arguments.files):
        return []
    found: list[str] = []
    pending = _next_tries(table, error, inputs.given_for_reading(arguments))
    tried: list[dict[str, Any]] = []
    while pending and len(tried) < _GUESSES_TRIED and len(found) < _GUESSES_SHOWN:
        if (options := pending.pop(0)) in tried:
            continue
        tried.append(options)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                sample = pdfalearn.read(arguments.files, threads=arguments.threads, **options)
        except ValueError as further:
            pending[:0] = _next_tries(_table(arguments, options), further, options)[:1]
            continue
        if len(sample.codes):
            flags = " ".join(with_flags(spelled({n: v}), arguments) for n, v in options.items())
            found.append(f"pdfalearn inspect {shlex.join(arguments.files)} {flags}")
    return found


def _next_tries(
    table: Table | None, error: ValueError | None, given: dict[str, Any]
) -> list[dict[str, Any]]:
    """The `given` options with what the message proposes, and then with each guess."""
    from .._formats.events.advice import row_guess
    from .._formats.events.guesses import guesses
    from .._formats.options import ReadOptions

    message = Message.of("") if error is None else message_of(error)
    valued = [p for p in message.parts if isinstance(p, OptionName) and p.value not in (None, "")]
    more = [
        {
            part.name: _SWITCHES[part.value]
            if part.value in _SWITCHES
            else json.loads(str(part.value))
        }
        for part in valued[:3]
        if part.name in _PROPOSED
    ][:1]
    if table is not None:
        rows = {} if given.keys() & {"sequence", "milestones", "symbol"} else row_guess(table)
        likely = [*filter(None, [rows]), *guesses(table, ReadOptions(given), message.options[:1])]
        more = [*likely, *more] if message.options[:1] == ("case",) else [*more, *likely]
    return [given | options for options in more]
