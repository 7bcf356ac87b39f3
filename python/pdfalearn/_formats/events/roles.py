"""Gives a table's columns their roles: by their names, and then by their first values."""

import re

from ..._util import polars as pl
from ..._util.messages import Place, fault, option, phrase, quote
from ..options import TableOptions
from ..tables.names import SPELLINGS, WEAK_CASES, Header, Roles, key
from ..tables.table import Table
from .advice import table_advice
from .guesses import holds_times

_MAX_OTHER_TIMES = 8
_COUNTS = re.compile(
    r"(absolute|case|trace|variant)?(frequency|freq|count|occurrences)s?|(n|num|numberof)?(cases|traces)"
)
_TRANSITIONS = re.compile(r".*(status|state|transition|phase|lifecycle|type)")


def find_roles(table: Table, options: TableOptions) -> Roles:
    header = Header(
        table.names,
        str(table.reading.source),
        table.reading.format == "log",
        lambda index: holds_times(table, index, as_dates=True),
        lambda lacking: table_advice(table, options, lacking),
        table.outer,
    )
    roles = header.roles(options)
    free = [
        index for index in range(len(table.names)) if index not in roles.coded() | roles.plain()
    ]
    if "case" not in options.inferred and not free:
        # A column that is called the case is that, where no other could be.
        is_called_so = all(key(table.names[index]) not in WEAK_CASES for index in roles.case)
        roles.guessed -= {"case"} if is_called_so else set()
    if roles.sequence and options.count is None and not roles.endings:
        _refuse_unused_counts(table, free)
    is_unordered = options.time is None and options.order == "time" and not roles.time
    if is_unordered and not (roles.sequence or roles.milestones or table.reading.format == "log"):
        own = (
            index for index in free if not table.names[index].startswith(("case:", "pdfalearn:"))
        )
        roles.other_times = [i for i in own if holds_times(table, i)][:_MAX_OTHER_TIMES]
    if len(roles.time) == 1 and not roles.date and table.reading.format == "xlsx":
        # A workbook's time of day is a span of time, which would sort without its day.
        days = [index for index in free if holds_times(table, index, as_dates=True)]
        is_clock = table.preview(roles.time[0]).dtype == pl.Duration
        roles.date = days if is_clock and len(days) == 1 and options.time is None else []
    return roles


def _refuse_unused_counts(table: Table, free: list[int]) -> None:
    for index in free:
        name = table.names[index]
        if _COUNTS.fullmatch(key(name)) and not table.holds_lists(index):
            values = map(str, table.preview(index).drop_nulls())
            if all(re.fullmatch(r"[\d.,' ]+", value) for value in values):
                cause = phrase(
                    "{} may say how many traces each row stands for: {} counts them so, and "
                    "{count=False} takes each row once",
                    quote(name),
                    option("count", name),
                )
                raise fault(Place(str(table.reading.source)), cause)


def lifecycle_notes(table: Table, roles: Roles) -> list[str]:
    """For the summary: a column of another name that holds both starts and completions."""
    for index, name in enumerate(() if roles.lifecycle or roles.sequence else table.names):
        if index not in roles.coded() and _TRANSITIONS.fullmatch(key(name)):
            values = {str(value).lower() for value in table.preview(index).drop_nulls()}
            if all(values.intersection(spellings) for spellings in SPELLINGS.values()):
                cause = (
                    '{} holds lifecycle transitions: {} {lifecycle="complete"} keeps completions'
                )
                return [phrase(cause, quote(name), option("lifecycle_column", name))]
    return []
