"""The options to try on a table whose columns have no usual names. They decide nothing."""

import re

from ..._util import polars as pl
from ..._util.messages import Message, listing, option, phrase
from ..options import TableOptions
from ..tables.json_table import JsonTable
from ..tables.table import Table
from .guesses import COLUMNS_SEEN, Guess, guess_case, guesses, has_dates, holds_times, is_by_column

_LISTS_SHOWN = 12


def spelled(guess: Guess) -> Message:
    """Options as a message names them."""
    named = (
        phrase(f"{{{n}={v}}}") if isinstance(v, bool) else option(n, v) for n, v in guess.items()
    )
    return Message.of(*[piece for own in named for piece in (", ", own)][1:])


def table_advice(table: Table, options: TableOptions, lacking: list[str]) -> str:
    """Sentences to end a message about the roles that are `lacking`, the likeliest first."""
    if not lacking and not isinstance(table, JsonTable):
        return ""
    if table.reading.format == "log":
        return phrase(
            ". {gap=} or {window=} cuts the lines into traces, {case_pattern=} finds the cases"
            " in their text, and {case=False} takes them as one trace"
        )
    hints = (_json_hints(table) if isinstance(table, JsonTable) else []) or _shape_hints(table)
    if likely := guesses(table, options):
        hints.insert(bool(row_guess(table)), phrase("Try {}", spelled(likely[0])))
    if "case" in lacking:
        has_case = bool(likely or row_guess(table)) or guess_case(table) is not None
        hints.append(
            phrase("{gap=} ends a trace at a pause, and {case_pattern=} finds the cases in text")
            if has_case
            else phrase(
                "Without a column of cases, give {case=False} and cut the events with {gap=} or "
                "{window=}, take each file as a trace with {per_file=True}, or find the cases in "
                "text with {case_pattern=}"
            )
        )
    return Message.of(*(". " + hint for hint in hints))


def _json_hints(table: JsonTable) -> list[str]:
    if is_by_column(table):
        return ["If pandas wrote it, save it again with orient='records'"]
    largest = sorted(table.documents.paths.lists(), key=lambda path: -path.objects - path.scalars)
    lists = [path.name for path in largest[:_LISTS_SHOWN]]
    cause = "{records=} makes rows of a list's items, and {sequence=} makes a trace of them"
    return [phrase(cause + ": the lists are {}", listing(lists))] if lists else []


def row_guess(table: Table) -> Guess:
    """The option for a table that seems to have a trace in each row, if it does."""
    names = table.names[:COLUMNS_SEEN]
    if isinstance(table, JsonTable) and table.documents.paths.lists():
        return {}
    for index, name in enumerate(names):
        cells = table.preview(index).drop_nulls()
        if cells.dtype == pl.String and _hold_traces(cells.to_list()):
            return {"sequence": name}
    dated = [name for index, name in enumerate(names) if holds_times(table, index, as_dates=True)]
    if len(dated) > 2 or (len(dated) == 2 and len(names) < 4):
        return {"milestones": dated}
    stems = [re.sub(r"\d+", "#", name) for name in table.names]
    stem = max(dict.fromkeys(stems[:COLUMNS_SEEN]), key=stems.count, default="")
    run = [name for name, own in zip(table.names, stems, strict=True) if own == stem]
    return {"sequence": f"{run[0]}:{run[-1]}"} if len(run) > 2 and "#" in stem else {}


def _shape_hints(table: Table) -> list[str]:
    hints: list[str]
    guess = row_guess(table)
    if "milestones" in guess:
        hints = [phrase("If each row has the times of a case's steps, give {}", spelled(guess))]
    else:
        named = (
            phrase("give {}", spelled(guess)) if guess else phrase("{sequence=} names its columns")
        )
        others = phrase("with {split=} for what parts the symbols and {count=} for any counts")
        hints = [phrase("If each row is a trace, {}, {}", named, others)]
    if table.reading.format in ("csv", "xlsx"):
        hint = phrase(
            'If the first row is data, {header=False} calls the columns "1", "2" and so on'
        )
        names = enumerate(table.names[:COLUMNS_SEEN])
        recurs = any(name in table.preview(index).to_list() for index, name in names)
        hints.insert(0 if recurs else 1, hint)
    return hints


def _hold_traces(cells: list[str]) -> bool:
    """Whether most are lists or paths, or else words that recur within cells and across them."""
    listed = sum(bool(re.match(r"\[.*\]$|[^<]*[^<\s]\s*>", cell)) for cell in cells)
    if 2 * listed > len(cells):
        return True
    # A UUID has parts too.
    if all(re.fullmatch(r"(?i)\w*[0-9a-f]{8}(-[0-9a-f]{4,12})+", cell) for cell in cells):
        return False
    words = [word for cell in cells for word in re.split(r"[\s,;|-]+", cell)]
    distinct = [word for cell in set(cells) for word in re.split(r"[\s,;|-]+", cell)]
    repeats = len(words) > 2 * len(cells) and 2 * len(set(words)) <= len(words)
    are_shared = 4 * len(set(distinct)) <= 3 * len(distinct)
    is_prose = 2 * sum(cell.endswith((".", "?", "!")) for cell in cells) > len(cells)
    return repeats and are_shared and not is_prose and not has_dates(pl.Series(cells))
