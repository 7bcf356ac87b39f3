"""General checks on what was read. A misread file seldom passes them all.

Each names the option that decides, and none is made where the user has given that option.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from ..._data.sample import Sample
from ..._util.messages import Place, fault, option, phrase, quote, warn

if TYPE_CHECKING:
    from ..columns.column import Column

# Fewer events or traces than this are no evidence.
ENOUGH = 20
_NAMES_SEEN = 1000
_SEPARATOR = re.compile(r"-*>+|=>|[|→]")
# A symbol such as `(0,1)` is one tuple.
_INNER_MARK = re.compile(r"(?!\([^()]*\)$)[^,;|>]+?(->|[,;|>]).*")
_MEASURED = re.compile(
    r"-?\d+[.,]\d{2,}(e[-+]?\d+)?|\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{4}.*|\d\d:\d\d:\d\d.*"
)
_MARKUP = re.compile(r"""</(?!s>)\w.*|.+</\w+>|\[?\w+=".*|[\[{(]?["'].*["'][,:\]}]+""")


def _share(sample: Sample, pattern: re.Pattern[str]) -> tuple[float, str]:
    """The share of the alphabet that `pattern` fits, and a symbol that it does."""
    names = sample.symbols[:: len(sample.symbols) // _NAMES_SEEN + 1]
    found = [name for name in map(str, names) if pattern.fullmatch(name[:500])]
    return len(found) / max(len(names), 1), found[0] if found else ""


def odd_symbols(sample: Sample) -> str | None:
    """What shows that the symbols are not names of kinds of event."""
    events, distinct = len(sample.codes), len(sample.symbols)
    if events >= ENOUGH and distinct > 0.9 * events and sample.total == len(sample):
        return "nearly every symbol occurs only once"
    for pattern, least, what in (
        (_MEASURED, 0.5, "measurements or dates"),
        (_MARKUP, 0.3, "markup"),
    ):
        share, example = _share(sample, pattern)
        if share > least and (distinct >= ENOUGH or pattern is _MARKUP):
            return f"many symbols look like {what}, such as {quote(example)}"
    return None


def separator(sample: Sample) -> str | None:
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
    return len(sample.codes) == len(sample) >= ENOUGH and np.diff(sample.offsets).max() == 1


def doubt_lines(sample: Sample, source: str) -> None:
    """For a file that was taken for `"lines"` only because nothing else fitted.

    It is refused if it shows another layout. Words that are merely odd symbols are still its words.
    """
    odd = odd_symbols(sample) or _ends_in_markup(sample)
    if (mark := separator(sample)) and not _ends_in_markup(sample):
        doubt = phrase(
            "{} seems to part the symbols: {} cuts the lines there",
            quote(mark),
            option("split", mark),
        )
    elif odd:
        advice = '{pattern=} and {templates=True} read a raw log, and {format="csv"} a table'
        warn(phrase("{}: each word is a symbol, and {}: " + advice, source, odd))
        return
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
    raise fault(Place(source), phrase('{}. {format="lines"} takes each word as a symbol', doubt))


def _ends_in_markup(sample: Sample) -> str | None:
    """What shows that the lines are in some language, such as DOT, where arrows are words."""
    ends = sample.offsets[1:][np.diff(sample.offsets) > 0][:_NAMES_SEEN]
    lasts = [str(sample.symbols[code])[:500] for code in sample.codes[ends - 1]]
    found = list(filter(_MARKUP.fullmatch, lasts))
    return (
        f"most lines end in markup, such as {quote(found[0])}"
        if 2 * len(found) > len(lasts)
        else None
    )


def _own_number(sample: Sample) -> str | None:
    """One of the symbols that occur once and hold digits, if most traces have such a symbol."""
    if not ENOUGH <= sample.total <= 1.25 * len(sample.symbols):
        return None
    once = (str(sample.symbols[code]) for code in np.flatnonzero(np.bincount(sample.codes) == 1))
    # A short number, or a tuple of them, may well be the code of a rare symbol.
    found = [name for name in once if re.match(r"(?!\([\d,]+\)$).*(\d\D|\D\d|\d{9})", name)]
    is_most = 1.25 * len(found) >= sample.total and 2 * len(found) > len(sample.symbols)
    return found[0] if is_most else None


def _has_header(sample: Sample) -> bool:
    """Whether all lines are equally long, and the words of the first are on no other."""
    width = sample.offsets[1] if len(sample) >= ENOUGH else 0
    if width < 2 or len(sample.codes) != width * len(sample) or np.ptp(np.diff(sample.offsets)):
        return False
    return not np.isin(sample.codes[width:], sample.codes[:width]).any()


def doubt_messages(sample: Sample, source: str) -> None:
    """For a raw log whose symbols are its messages as they stand."""
    if odd_symbols(sample) or _share(sample, re.compile(r".*\d.*"))[0] > 0.5:
        advice = phrase("{templates=True} makes one symbol of their kind")
        warn(phrase("{}: most messages are rare or hold numbers: {}", source, advice))


def doubt_last_time(column: Column) -> None:
    """For a file that does not end as a line does: whether it ends within its last time."""
    size = len(column.cells)
    tail = column.take(np.arange(max(size - ENOUGH, 0), size)).values
    *above, last = [str(value) for value in tail if value] or [""]
    shapes = {re.sub(r"\d", "0", text) for text in above}
    if len(shapes) == 1:
        shape, own = shapes.pop(), re.sub(r"\d", "0", last)
        if len(shape) >= 8 and own != shape and shape.startswith(own):
            cause = "is shorter than the times above it, and the file ends there without a line end"
            advice = phrase(
                "it may be cut short. Mend the row or end its line, or ignore the times with "
                "{time=False}"
            )
            raise column.fault(size - 1, f"{cause}: " + advice)
