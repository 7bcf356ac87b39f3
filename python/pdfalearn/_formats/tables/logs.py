"""Raw log text as a table: a pattern makes columns of each line."""

import re

import numpy as np

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.checks import about
from ..._util.messages import phrase, quote, warn
from ..._util.text import counted
from ..columns.column import by_line
from ..source.source import Source
from .known_logs import LINE, MEANINGS, PATTERNS
from .table import TextTable

_WHOLE_LINE = re.compile(r"(?P<message>.*)")
# What colours a terminal.
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LINES_SEEN = 200
# Lines become columns so many at a time, which bounds the Python objects in memory.
_BATCH = 50_000


def fitting_form(source: Source, name: str) -> tuple[re.Pattern[str], float]:
    """The best form of a named pattern, and the share of the first lines that it fits."""
    lines = [_COLOURS.sub("", line.decode(errors="replace")) for line in source.lines[:_LINES_SEEN]]
    forms = map(re.compile, PATTERNS[name])
    shares = (
        (form, sum(1 for line in lines if form.match(line)) / max(len(lines), 1)) for form in forms
    )
    return max(shares, key=lambda pair: pair[1])


def log_table(source: Source) -> TextTable:
    pattern: re.Pattern[str] = source.options.pattern or _WHOLE_LINE
    meaning = MEANINGS.get(pattern.pattern)
    if meaning:
        pattern, _ = fitting_form(source, pattern.pattern)
    if not pattern.groupindex:
        raise ValueError(
            about(
                "pattern",
                'must be "syslog", "apache", "strace", or a regular expression with named groups '
                f"such as (?P<message>.*), not {quote(pattern.pattern)}",
            )
        )
    cells, lines, unfit = _matched(source, pattern)
    numbers = np.array(lines, np.int64)
    if meaning:
        cells = meaning(cells.with_columns(pl.Series(LINE, numbers)), source)
        numbers, cells = cells[LINE].to_numpy(), cells.drop(LINE)
    skipped = {"lines that do not fit the pattern": unfit} if unfit else {}
    reading, place = (
        Reading(source.name, "log", skipped=skipped),
        by_line(source.name, numbers),
    )
    return TextTable(reading, cells.columns, cells.to_series, place)


def _matched(source: Source, pattern: re.Pattern[str]) -> tuple[pl.DataFrame, list[int], int]:
    """The groups of the lines that fit, those lines' numbers, and how many do not fit."""
    groups = pattern.groupindex
    batches: list[pl.DataFrame] = []
    rows: list[tuple[str | None, ...]] = []
    lines, unfit, first_unfit = [], 0, 0

    def flush() -> None:
        columns = {name: [row[index - 1] for row in rows] for name, index in groups.items()}
        batches.append(pl.DataFrame(columns, dict.fromkeys(groups, pl.String)))
        rows.clear()

    for number, line in source.numbered_lines():
        if not line.strip():
            continue
        if found := pattern.search(_COLOURS.sub("", line) if "\x1b" in line else line):
            rows.append(found.groups())
            lines.append(number)
            if len(rows) == _BATCH:
                flush()
        elif source.options.skip_incomplete:
            unfit, first_unfit = unfit + 1, first_unfit or number
        else:
            cause = phrase(
                "{} does not fit the pattern: {skip_incomplete=True} drops such lines", quote(line)
            )
            source.reject(source.fault(cause + ", as those of a stack trace", number))
    flush()
    if unfit and not lines:
        raise source.fault(
            phrase("no line fits the pattern: {pattern=} takes a regular expression")
        )
    if unfit:
        what = f"{counted(unfit, 'line')} that the pattern does not fit"
        warn(f"skipped {what}, such as {source.name}, line {first_unfit}")
    return pl.concat(batches).select(pl.all().str.strip_chars()), lines, unfit
