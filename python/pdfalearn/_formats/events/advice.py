"""The options to try on a table whose columns have no usual names. They decide nothing."""

import re

from ..._util import polars as pl
from ..._util.messages import Message, option, phrase
from ..tables.table import Table
from ..times.dates import spelling, tidy

_COLUMNS_SEEN = 200


def has_dates(values: pl.Series) -> bool:
    """Whether the first of `values` is a date."""
    first = values.drop_nulls().head(1)
    if first.dtype != pl.String:
        return first.dtype in (pl.Datetime, pl.Date)
    return any(text and not text.isdigit() and spelling(text) for text in tidy(first))


def table_advice(table: Table) -> str:
    """Sentences for the end of a message, the likeliest first."""
    names, hints = table.names[:_COLUMNS_SEEN], []
    if table.reading.format == "log":
        return phrase(
            ". {gap=} or {window=} cuts the lines into traces, {case_pattern=} finds the cases"
            " in their text, and {case=False} takes them as one trace"
        )
    cells = [table.preview(index).drop_nulls() for index in range(len(names))]
    texts = [column.to_list() if column.dtype == pl.String else [] for column in cells]
    whole = [name for name, own in zip(names, texts, strict=True) if _hold_traces(own)]
    stems = [re.sub(r"\d+", "#", name) for name in table.names]
    stem = max(dict.fromkeys(stems[:_COLUMNS_SEEN]), key=stems.count, default="")
    run = [name for name, own in zip(table.names, stems, strict=True) if own == stem]
    if whole:
        hints += [phrase("If a cell holds a whole trace, give {}", option("sequence", whole[0]))]
    elif len(run) > 2 and "#" in stem:
        hints += [
            phrase("If each row is a trace, give {}", option("sequence", f"{run[0]}:{run[-1]}"))
        ]
    else:
        hints += [phrase("If each row is a trace, {sequence=} names its columns")]
    hints[0] += phrase(", with {split=} for what parts the symbols and {count=} for any counts")
    if table.reading.format in ("csv", "xlsx"):
        hint = phrase(
            'If the first row is data, {header=False} calls the columns "1", "2" and so on'
        )
        recurs = any(name in own for name, own in zip(names, texts, strict=True))
        hints.insert(0 if recurs else 1, hint)
    hints += [
        phrase(
            "Without a column of cases, give {case=False} and cut the events with {gap=} or "
            "{window=}, or find the cases in text with {case_pattern=}"
        )
    ]
    return Message.of(*(". " + hint for hint in hints))


def _hold_traces(cells: list[str]) -> bool:
    """Whether most are lists or paths, or words of which most recur."""
    words = [word for cell in cells for word in re.split(r"[\s,;|-]+", cell)]
    repeats = len(words) > 2 * len(cells) and 2 * len(set(words)) <= len(words)
    listed = sum(cell.startswith("[") or ">" in cell for cell in cells)
    return 2 * listed > len(cells) or (repeats and not has_dates(pl.Series(cells)))
