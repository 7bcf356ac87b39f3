"""General checks on what was read. A misread file seldom passes them all.

Each warns, and names the option that decides. None changes the result, and none is made where
the user has given that option.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from ..._data.sample import Sample
from ..._util.messages import message_of, option, phrase, quote, warn
from ..columns.splitting import BY_SPACES
from ..options import TableOptions
from ..tables.names import BY_NAME, key

if TYPE_CHECKING:
    from ..columns.column import Column
    from ..events.events import Events
    from .selection import Selected

# Fewer events or traces than this are no evidence.
_ENOUGH = 20
_NAMES_SEEN = 1000
# Numbers below this are not the seconds since 1970 of any log.
_EPOCH_LIKE = 10**8
_SEPARATOR = re.compile(r"-*>+|=>|[|→]")
_INNER_MARK = re.compile(r"[^,;|>]+?(->|[,;|>]).*")
_MEASURED = re.compile(
    r"-?\d+[.,]\d{2,}(e[-+]?\d+)?|\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{4}.*|\d\d:\d\d:\d\d.*"
)
_MARKUP = re.compile(r"""</\w.*|.*</\w+>|\w+=".*|[\[{(]?["'].*["'][,:\]}]+""")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")


def _share(sample: Sample, pattern: re.Pattern[str]) -> tuple[float, str]:
    """The share of the alphabet that `pattern` fits, and a symbol that it does."""
    names = sample.symbols[:: len(sample.symbols) // _NAMES_SEEN + 1]
    found = [name for name in map(str, names) if pattern.fullmatch(name[:500])]
    return len(found) / max(len(names), 1), found[0] if found else ""


def _odd_symbols(sample: Sample) -> str | None:
    """What shows that the symbols are not names of kinds of event."""
    events, distinct = len(sample.codes), len(sample.symbols)
    if events >= _ENOUGH and distinct > 0.9 * events and sample.total == len(sample):
        return "nearly every symbol occurs only once"
    for pattern, least, what in (
        (_MEASURED, 0.5, "measurements or dates"),
        (_MARKUP, 0.3, "markup"),
    ):
        share, example = _share(sample, pattern)
        if share > least and (distinct >= _ENOUGH or pattern is _MARKUP):
            return f"many symbols look like {what}, such as {quote(example)}"
    return None


def _separator(sample: Sample) -> str | None:
    """What seems to part symbols, though it was taken as one or as part of one."""
    share, example = _share(sample, _INNER_MARK)
    if share > 0.5 and len(sample) > 1 and (found := _INNER_MARK.fullmatch(example[:500])):
        return found[1]
    if mark := _share(sample, _SEPARATOR)[1]:
        # A separator is common, and never starts or ends a trace.
        code, offsets = sample.symbols.index(mark), sample.offsets
        filled = offsets[:-1] < offsets[1:]
        edges = sample.codes[np.append(offsets[:-1][filled], offsets[1:][filled] - 1)]
        if code not in edges and (sample.codes[: 10**5] == code).mean() > 0.1:
            return mark
    return None


def _all_single(sample: Sample) -> bool:
    return len(sample.codes) == len(sample) >= _ENOUGH and np.diff(sample.offsets).max() == 1


def doubt_lines(sample: Sample, source: str) -> None:
    """For a file that was taken for `"lines"` only because nothing else fitted."""
    if mark := _separator(sample):
        doubt = phrase(
            "{} seems to part the symbols: {} cuts the lines there",
            quote(mark),
            option("split", mark),
        )
    elif odd := _odd_symbols(sample):
        doubt = phrase(
            '{}: {pattern=} and {templates=True} read a raw log, and {format="csv"} a table', odd
        )
    elif _all_single(sample):
        doubt = phrase(
            "every trace has one event: if the lines are the events of one trace, give "
            '{format="csv"}, {header=False}, {case=False}, {symbol="1"}'
        )
    elif example := _own_number(sample):
        doubt = phrase(
            "most lines have an id or a time of their own, such as {}: {pattern=} and "
            '{templates=True} read a raw log, and {format="csv"} with {header=False} a table',
            quote(example),
        )
    elif _has_header(sample):
        doubt = phrase(
            'the first line looks like a header: {format="csv"} with {separator=" "}, {case=} '
            "and {symbol=} reads a table"
        )
    else:
        return
    warn(phrase('{}: {}. {format="lines"} says that it was read rightly', source, doubt))


def _own_number(sample: Sample) -> str | None:
    """One of the symbols that occur once and hold digits, if most traces have such a symbol."""
    if not _ENOUGH <= sample.total <= 1.25 * len(sample.symbols):
        return None
    once = (str(sample.symbols[code]) for code in np.flatnonzero(np.bincount(sample.codes) == 1))
    # A short number alone may well be the code of a rare symbol.
    found = [name for name in once if re.search(r"\d\D|\D\d|\d{9}", name)]
    is_most = 1.25 * len(found) >= sample.total and 2 * len(found) > len(sample.symbols)
    return found[0] if is_most else None


def _has_header(sample: Sample) -> bool:
    """Whether all lines are equally long, and the words of the first are on no other."""
    width = sample.offsets[1] if len(sample) >= _ENOUGH else 0
    if width < 2 or len(sample.codes) != width * len(sample) or np.ptp(np.diff(sample.offsets)):
        return False
    return not np.isin(sample.codes[width:], sample.codes[:width]).any()


def doubt_table(sample: Sample, events: Events, options: TableOptions) -> list[str]:
    chosen = events.reading.columns
    doubts: list[str] = []
    case = chosen.get("case", "")
    if case.endswith(BY_NAME) and not events.whole_cases and not (options.gap or options.window):
        case = case.removesuffix(BY_NAME)
        if _all_single(sample):
            doubts += [
                phrase(
                    "each row has a value of its own in {}, and so is a case alone: {case=} names "
                    "another column, and {sequence=} one that holds whole traces",
                    case,
                )
            ]
        elif key(case) in ("sequence", "sequenceid", "id") and _counts_rows(events):
            doubts += [
                phrase(
                    "{} seems to number the events of each case: {case=} names another column", case
                )
            ]
    rounded = (str(name) for name in events.cases.names[:_NAMES_SEEN])
    if example := next(filter(_ROUNDED.fullmatch, rounded), None):
        doubts += [
            phrase(
                "the case {} is a rounded number, as spreadsheets make of long ids, so several "
                "cases may have become one: export the ids as text, or name others with {case=}",
                quote(example),
            )
        ]
    if BY_SPACES in events.reading.notes:
        mark = _separator(sample)
        if mark or (_all_single(sample) and len(sample.symbols) > 1):
            cause = (
                f"{quote(mark)} seems to part the symbols" if mark else "every trace has one event"
            )
            doubts += [phrase("{}: {} cuts the cells there", cause, option("split", mark or "-"))]
    elif chosen.get("symbol", "").endswith(BY_NAME) and not options.templates:
        name = next(iter(events.symbols))
        if len(sample.codes) == len(sample) > 2 and (mark := _separator(sample)):
            doubts += [
                phrase(
                    "{} seems to part symbols: {} cuts the cells",
                    quote(mark),
                    option("sequence", name),
                )
            ]
        elif odd := _odd_symbols(sample):
            doubts += [
                phrase(
                    "{}: {symbol=} names another column than {}, and {templates=True} makes "
                    "symbols of free text",
                    odd,
                    quote(name),
                )
            ]
        elif events.reading.format == "log" and _share(sample, re.compile(r".*\d.*"))[0] > 0.5:
            doubts += [
                phrase(
                    "most messages hold numbers: {templates=True} makes one symbol of their kind"
                )
            ]
    if "sequence" in chosen and _ends_in_footer(sample):
        doubts += ["its last row looks like a total or a note, and was read as a trace: remove it"]
    return doubts


def doubt_times(selected: Selected, options: TableOptions) -> list[str]:
    """Small numbers that rise and fall within unbroken cases are not when events came."""
    events, times = selected.events, selected.times
    is_guess = options.time is None and options.order == "time"
    if times is None or not is_guess or times.nanoseconds is not None:
        return []
    rises, _, falls = selected.survey.steps[0]
    if min(rises, falls) < max(10, (rises + falls) / 10):
        return []
    runs = np.count_nonzero(np.diff(events.cases.codes)) + 1
    if runs > 2 * len(events.cases.names) or times.values.max() >= _EPOCH_LIKE * times.scale:
        return []
    name = events.times[0].name
    return [
        phrase(
            "the numbers in {} rise and fall within cases, so they may be how long events took. "
            "The events were sorted by them: {time=False} keeps the order of the file, and {} says"
            " that sorting is right",
            quote(name),
            option("time", name),
        )
    ]


def _ends_in_footer(sample: Sample) -> bool:
    """Whether the last trace alone is empty, or has one event and the count of all the others."""
    lengths, counts = np.diff(sample.offsets), sample.counts
    if len(sample) < 4 or lengths[-1] > 1:
        return False
    return bool(2 * counts[-1] == sample.total or (lengths[:-1].all() and not lengths[-1]))


def _counts_rows(events: Events) -> bool:
    """Whether the cases run 1, 2, 3, 1, 2 and so on, as positions do."""
    names = events.cases.names
    codes = events.cases.codes[: 10 * _NAMES_SEEN]
    texts = [str(names[code]) for code in codes.tolist() if code < len(names)]
    if len(texts) < 4 or not all(text.isdecimal() and len(text) < 10 for text in texts):
        return False
    numbers = np.array(list(map(int, texts)))
    rises, restarts = np.diff(numbers) == 1, numbers[1:] == numbers.min()
    return bool(restarts.any() and rises.any() and (rises | restarts).mean() > 0.95)


def doubt_last_time(column: Column) -> None:
    """For a file that does not end as a line does: whether it ends within its last time."""
    size = len(column.cells)
    tail = column.take(np.arange(max(size - _ENOUGH, 0), size)).values
    *above, last = [str(value) for value in tail if value] or [""]
    shapes = {re.sub(r"\d", "0", text) for text in above}
    if len(shapes) == 1:
        shape, own = shapes.pop(), re.sub(r"\d", "0", last)
        if len(shape) >= 8 and own != shape and shape.startswith(own):
            cause = "is shorter than the times above it, and the file ends there without a line end"
            advice = phrase(
                "it may be cut short. Mend the row, or ignore the times with {time=False}"
            )
            warn(message_of(column.fault(size - 1, f"{cause}: " + advice)))
