"""Finds the header and the separator of a CSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ..._util.checks import about
from ..._util.messages import phrase
from ..source.source import Source
from .names import Header

_SEPARATORS = ",;\t|"
# For a table of one column, where a comma is text.
_NO_SEPARATOR = "\x1e"
LINES_SEARCHED = 100
COUNTED_HEADER = re.compile(rb"\s*(\d{1,18})(:\S*)?\s+(\d{1,18})(:\S*)?\s*")
_TOP_COMMENTS = re.compile(rb"(?:#[^\r\n]*[\r\n]+)+")
_FIELDS = re.compile(r"(?<![^\r\n])#(?:fields\t|Fields: *)([^\r\n]+)")


class Row(NamedTuple):
    """A row near the top of a file, cut at one separator.

    A header `is_stated` by a comment, such as `#fields`.
    """

    line: int
    next_line: int
    separator: str
    cells: list[str]
    is_stated: bool = False


def _texts(source: Source) -> list[str]:
    """The first lines. Blank ones at the top, which may have been comments, do not count."""
    blank = len(source.head[: len(source.head) - len(source.head.lstrip())].splitlines())
    lines = source.head.splitlines(keepends=True)[: blank + LINES_SEARCHED]
    return [line.decode(errors="replace") for line in lines]


def _rows(source: Source, texts: list[str], start: int, mark: str) -> Iterator[Row]:
    """The rows from the line with the index `start` on."""
    quoting: Any = csv.QUOTE_NONE if source.options.quotes is False else csv.QUOTE_MINIMAL
    reader = csv.reader(texts[start:], delimiter=mark, skipinitialspace=True, quoting=quoting)
    line = start + 1
    try:
        for cells in reader:
            next_line = start + 1 + reader.line_num
            yield Row(line, next_line, mark, [cell.strip() for cell in cells])
            line = next_line
    except csv.Error:
        return


def _separators(source: Source) -> str:
    given: str | None = source.options.separator
    if given is not None and not re.fullmatch(r"[\t -!#-~]", given):
        raise ValueError(about("separator", f"must be a tab or one ASCII character, not {given!r}"))
    return given or _SEPARATORS


def _stated_header(source: Source) -> Row | None:
    """The columns that Zeek's logs and the W3C's extended log format name among their comments."""
    top = _TOP_COMMENTS.match(source.stream.head())
    found = top and _FIELDS.search(top[0].decode(errors="replace"))
    if not top or not found or source.options.header is False:
        return None
    source.stream.skip_comments("#")
    first_row = source.stream.head()[top.end() :][:4096]
    separator = source.options.separator or (
        "\t" if b"\t" in first_row + found[0].encode() else " "
    )
    lines = len(top[0].splitlines())
    return Row(lines, lines + 1, separator, found[1].split(), True)


def refuse_comments(source: Source, top: Row | None = None) -> None:
    """Refuse a file in which only some lines start with `#`, and no other has one.

    In a table, whose header is `top`, such lines must also be too short for rows.
    """
    is_settled = source.options.comment is not None or source.is_piece or (top and top.is_stated)
    if is_settled or b"#" not in source.head:
        return
    lines = source.head.splitlines()[top.next_line - 1 if top else 0 :]
    marked = [number for number, line in enumerate(lines) if line.startswith(b"#")]
    others = [line for line in lines if line.strip() and not line.startswith(b"#")]
    if top and len(top.cells) > 1:
        is_doubtful = marked and lines[marked[0]].startswith(b"# ") and b'"' not in b"".join(others)
        is_doubtful = is_doubtful and not any(top.separator.encode() in lines[n] for n in marked)
    else:
        is_doubtful = marked and not any(b"#" in line for line in others)
    if others and is_doubtful:
        kept = "" if top else phrase(', and {format="lines"} takes them as traces')
        cause = phrase('it looks like a comment: {comment="#"} skips such lines{}', kept)
        raise source.fault(cause, marked[0] + (top.next_line if top else 1))


def find_header(source: Source) -> Row | None:
    """The first line that names a case and a symbol. A title may stand above it."""
    if stated := _stated_header(source):
        return stated
    texts, options = _texts(source), source.options
    found = (
        row
        for index, text in enumerate(texts)
        for mark in _separators(source)
        if mark in text
        for row in islice(_rows(source, texts, index, mark), 1)
    )
    return next((c for c in found if Header(c.cells).has_case_and_symbol(options)), None)


def _likeliest_rows(source: Source) -> list[Row]:
    """The rows that are not empty, cut at the separator that gives most of them one width."""
    texts = _texts(source)

    def evenness(rows: list[Row]) -> tuple[bool, int, int]:
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        # What parts the symbols within a cell is the last choice for parting the cells.
        is_other = 2 * widths.total() > len(rows) and rows[0].separator != source.options.split
        return is_other, 100 * (count + widths.total()) // max(len(rows), 1), width

    readings = [_rows(source, texts, 0, mark) for mark in _separators(source)]
    return max(([row for row in rows if any(row.cells)] for rows in readings), key=evenness)


def find_top(source: Source) -> Row:
    """The header. Without one, the columns' numbers, as if they stood above the first line."""
    has_header = source.options.header is not False
    if has_header and (found := find_header(source)):
        return found
    rows = _likeliest_rows(source)
    if not rows or (has_header and COUNTED_HEADER.fullmatch(source.lines[0])):
        raise source.fault(
            phrase(
                "no line at the top is the header of a table: {separator=} says what is between "
                'the cells, {format="lines"} reads a trace from each line, and '
                '{format="abbadingo"} reads lines that state their lengths'
            )
        )
    options = source.options
    if not has_header:
        only_first = {*options.symbol, *options.sequence} == {"1"} and options.separator is None
        are_narrow = 2 * sum(len(row.cells) > 1 for row in rows) < len(rows)
        if only_first and (are_narrow or rows[0].separator == options.split):
            return Row(1, 1, _NO_SEPARATOR, ["1"])
        width = max(len(row.cells) for row in rows)
        return Row(1, 1, rows[0].separator, [str(n + 1) for n in range(width)])
    if len(rows[0].cells) == 1 and Header(rows[0].cells).has_case_and_symbol(source.options):
        return rows[0]._replace(separator=options.separator or _NO_SEPARATOR)
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    # A title is padded with empty cells, while a header lacks at most the name of an index.
    full = (
        row for row in rows if len(row.cells) >= width and 2 * sum(map(bool, row.cells)) > width
    )
    return next(full, rows[0])


def first_rows(source: Source, top: Row, number: int) -> list[list[str]]:
    rows = _rows(source, _texts(source), top.next_line - 1, top.separator)
    return list(islice((row.cells for row in rows if any(row.cells)), number))
