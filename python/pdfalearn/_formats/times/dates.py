"""Dates as people write them. polars parses them, always to a format spelled out here.

Its own inference settles day-first against month-first by the first value, which would be a guess.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._util import polars as pl
from ..._util.checks import about
from ..._util.messages import option, phrase, quote
from ..columns.column import Column, evaluate
from ..columns.numbers import blank_absent
from ..options import TableOptions
from .day_order import Clues, Fault
from .directives import Prepared, prepare

_YEAR_1000 = -30_610_224_000 * 10**6
_YEAR_2069, _YEAR_2070 = 3_124_224_000 * 10**6, 3_155_760_000 * 10**6
_DAY = 86_400 * 10**6
_DAY_FIRST, _MONTH_FIRST = ("%d", "%m"), ("%m", "%d")
_MONTH = r"[A-Za-z]{3,9}"
_DATES = {
    r"\d{4}([-/.])\d\d?([-/.])\d\d?": r"%Y\1%m\2%d",
    r"\d{8}": "%Y%m%d",
    # `{}` is the day or the month.
    r"\d\d?([-/.])\d\d?([-/.])\d{4}": r"{}\1{}\2%Y",
    r"\d\d?([-/.])\d\d?([-/.])\d\d": r"{}\1{}\2%y",
    rf"\d{{4}}([-/ ]){_MONTH}([-/ ])\d\d?": r"%Y\1%B\2%d",
    rf"\d\d?([-/ ]?){_MONTH}([-/ ]?)\d{{4}}": r"%d\1%B\2%Y",
    rf"\d\d?([-/ ]){_MONTH}([-/ ])\d\d": r"%d\1%B\2%y",
    rf"{_MONTH} \d\d? \d{{4}}": "%B %d %Y",
}
# `%.f` stands for any fraction of a second, or none.
_CLOCKS = {
    "": "",
    r"([T :_-])\d\d?:\d\d": r"\1%H:%M",
    r"([T :_-])\d\d?([:.])\d\d[:.]\d\d(?P<fraction>\.\d+)?": r"\1%H\2%M\2%S%.f",
    r"([T _-])\d{6}(?P<fraction>\.\d+)?": r"\1%H%M%S%.f",
    r"T\d{4}": "T%H%M",
    r" \d\d?:\d\d( ?)[AaPp][Mm]": r" %I:%M\1%p",
    r" \d\d?:\d\d:\d\d(?P<fraction>\.\d+)?( ?)[AaPp][Mm]": r" %I:%M:%S%.f\2%p",
}
# polars is several times faster where the fraction has a stated length, here with its point.
_FRACTIONS = {0: "", 4: "%.3f", 7: "%.6f", 10: "%.9f"}
_OFFSET = re.compile(r" ?(?:[Zz]|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)")
_WITH_OFFSET = re.compile(rf"(.*\d:\d\d.*?|.*T\d{{4}}.*?){_OFFSET.pattern}")
# Rewrites that leave fewer spellings to know. They run only on what does not parse as it stands.
_TIDYING = {
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+": "",
    r"(:[0-9]{2}),([0-9])": "${1}.${2}",
    r"([0-9])(?:st|nd|rd|th)\b": "${1}",
    r"\b([A-Za-z]{3})\.|\b(Sep)t\b\.?": "${1}${2}",
    r"([0-9]\.)\s+([0-9]+\.)\s+": "${1}${2}",
    r",?\s+(?:at\s+)?": " ",
    r"^([A-Za-z]{3} [0-9]+) ([0-9:.]{8,}) ([0-9]{4})$": "${1} ${3} ${2}",
    r" ?(?:UTC|GMT) ?([+-])": "${1}",
    r" ?(?:UTC|GMT)$": "Z",
}
# ISO 8601 and XML Schema allow this for the end of a day.
_MIDNIGHT = r"([T ])24(:00(?::00(?:\.0+)?)?(?:[^:.0-9]|$))"
# What MySQL and SAP write where there is no date.
ZERO_DATE = r"^\s*(?:0000[-/.]?00[-/.]?00|00[-/.]00[-/.]0000)"
_UNTIMED = phrase(
    '{order="file"} keeps the events as they stand, and {time=False} ignores the times'
)


class Spelling(NamedTuple):
    """A `strptime` format, with `{}` twice where the day and the month may swap, and the length of
    the offset from UTC that follows."""

    format: str
    offset_length: int = 0


def spelling(text: str) -> Spelling | None:
    if len(text) > 64 or not text.isascii():
        return None
    local = found[1] if (found := _WITH_OFFSET.fullmatch(text)) else text
    for date_pattern, date_format in _DATES.items():
        if date := re.match(date_pattern, local):
            for clock_pattern, clock_format in _CLOCKS.items():
                if clock := re.fullmatch(clock_pattern, local[date.end() :]):
                    format = date.expand(date_format) + clock.expand(clock_format)
                    fraction = _FRACTIONS.get(len(clock.groupdict().get("fraction") or ""), "%.f")
                    return Spelling(format.replace("%.f", fraction), len(text) - len(local))
    return None


@dataclass
class Dates:
    """Microseconds since 1970: in UTC where a value has an offset, and otherwise by its clock."""

    micros: pl.Series
    has_offset: pl.Series
    # The rows whose day and month could swap, and the first row that is not a date, if any.
    swappable: pl.Series
    unread: int | None = None
    may_have_nanos: bool = False

    def add(self, micros: pl.Series, own: Spelling) -> None:
        self.micros = self.micros.fill_null(micros) if self.micros.count() else micros
        if own.offset_length or re.search(r"%[#:]*z|%\+|%s", own.format):
            self.has_offset |= micros.is_not_null()
        if "{}" in own.format:
            self.swappable |= micros.is_not_null()
        self.may_have_nanos |= bool(re.search(r"%\.?9?f|%\+", own.format))


def _offset_micros(text: str) -> int | None:
    if not (found := _OFFSET.fullmatch(text)):
        return None
    sign, hours, minutes = found.groups("0")
    return (-1 if sign == "-" else 1) * (60 * int(hours) + int(minutes)) * 60 * 10**6


def _parse(text: pl.Series, own: Spelling, order: tuple[str, str]) -> pl.Series:
    """The microseconds of the values that are spelled so, and null for the others."""
    format = own.format.replace("{}", order[0], 1).replace("{}", order[1], 1)
    local = pl.first().str.head(-own.offset_length) if own.offset_length else pl.first()
    parsed = local.str.to_datetime(format, time_unit="us", strict=False, cache=False)
    micros = evaluate(text, parsed.cast(pl.Int64))
    # `%Y` also takes one or two digits, and so would read 01/02/24 as a day in the year 1.
    if (early := micros < _YEAR_1000).any():
        micros = micros.set(early, None)
    # To `strptime`, as in POSIX, the year 69 is 1969.
    if (
        re.search("%[yDx]", format)
        and (late := micros.is_between(_YEAR_2069, _YEAR_2070 - 1)).any()
    ):
        micros -= late.cast(pl.Int64) * 36_525 * _DAY
    if not own.offset_length:
        return micros
    # `%z` would leave polars' fast parser, and a column has few distinct offsets.
    tails = evaluate(text, pl.first().str.tail(own.offset_length))
    offsets = {tail: _offset_micros(tail) for tail in tails.filter(micros.is_not_null()).unique()}
    shift = pl.first().replace_strict(offsets, default=None, return_dtype=pl.Int64)
    return micros - evaluate(tails, shift) if offsets else micros


def _check_format(format: str, given: str) -> None:
    try:
        _parse(pl.Series(["0"]), Spelling(format), _DAY_FIRST)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(about("time_format", f"{quote(given)} cannot be used. {cause}")) from None


def _read(text: pl.Series, order: tuple[str, str], format: str | None) -> Dates:
    """Parses what is left with the spelling of its first value, until a value defeats its own."""
    no = pl.repeat(False, len(text), eager=True)
    dates, tidied = Dates(text.clear(len(text)).cast(pl.Int64), no, no), format is not None
    next_day = None
    while (left := dates.micros.is_null() & text.is_not_null()).any():
        row = left.arg_max() or 0
        if dates.micros.count():
            text = text.zip_with(left, text.clear(1))
        own = spelling(text[row]) if format is None else Spelling(format)
        if own is not None and _parse(text.slice(row, 1), own, order).count():
            dates.add(_parse(text, own, order), own)
        elif (zero := text.str.contains(ZERO_DATE)).any():
            text = text.set(zero, None)
        elif (midnight := text.str.contains(_MIDNIGHT)).any():
            text, next_day = text.str.replace(_MIDNIGHT, "${1}00${2}"), midnight.fill_null(False)
        elif tidied:
            dates.unread = row
            break
        else:
            text, tidied = tidy(text), True
    if next_day is not None:
        dates.micros += next_day.cast(pl.Int64) * _DAY
    return dates


def tidy(text: pl.Series) -> pl.Series:
    text = blank_absent(text).str.strip_chars()
    for pattern, replacement in _TIDYING.items():
        text = text.str.replace_all(pattern, replacement)
    return text


def parse_dates(column: Column, options: TableOptions) -> tuple[Dates, Prepared]:
    """The dates in a column of text. One order of day and month holds for all of them."""
    prepared = prepare(column, options)
    text, format, _ = prepared
    if format is not None:
        _check_format(format, options.time_format)
        dates = _read(text, _DAY_FIRST, format)
        if dates.unread is not None:
            cause = f"does not fit the time_format {quote(options.time_format)}"
            raise column.fault(dates.unread, cause)
        return dates, prepared
    if column.day_order is None and options.dayfirst is None:
        day_first, month_first, clues = read_both_ways(column)
        dayfirst, fault = clues.day_order()
        dates = day_first if dayfirst else month_first
    else:
        dayfirst, fault = column.day_order or (options.dayfirst, None)
        dates = _read(text, _DAY_FIRST if dayfirst else _MONTH_FIRST, None)
        if fault is None and (unread := _unread(column, dates)):
            fault = unread.error
    if fault is not None:
        raise fault
    return dates, prepared


def are_no_dates(column: Column, options: TableOptions) -> pl.Series:
    """Which values surely cannot be read. `parse_dates` finds only the first."""
    text, format, _ = prepare(column, options)
    orders = {None: (_DAY_FIRST, _MONTH_FIRST), True: (_DAY_FIRST,), False: (_MONTH_FIRST,)}
    left = text.drop_nulls().unique()
    left = left.filter(~left.str.contains(_MIDNIGHT))

    def unread(values: pl.Series, examples: pl.Series) -> pl.Series:
        is_unread = values.is_not_null()
        spellings = {Spelling(format)} if format else set(map(spelling, examples.drop_nulls()))
        for own, order in product(filter(None, spellings), orders[options.dayfirst]):
            is_unread &= _parse(values, own, order).is_null()
        return is_unread

    # One value of each shape shows the spellings of nearly all, so few need a look of their own.
    shapes = left.str.replace_all("[0-9]", "0")
    left = left.filter(unread(left, left.filter(shapes.is_first_distinct())))
    for values in left, tidy(left):
        text = text.set(text.is_in(left.filter(~unread(values, values)).implode()), None)
    return text.is_in(left.implode()).fill_null(False)


def read_both_ways(column: Column) -> tuple[Dates, Dates, Clues]:
    """The dates with the day first and with the month first, and what tells which is right."""
    day_first = _read(column.values, _DAY_FIRST, None)
    if day_first.unread is None and not day_first.swappable.any():
        return day_first, day_first, Clues()
    month_first = _read(column.values, _MONTH_FIRST, None)
    return day_first, month_first, _clues(column, day_first, month_first)


def likelier_day_order(column: Column) -> bool | None:
    """Whether more dates can be read with the day first, or `None` if as many can either way.

    Unlike `parse_dates`, this is not put off by a few values that are no dates at all.
    """
    found = _swappable_spelling(column)
    if found is None:
        return None
    text = tidy(column.values)
    days, months = (_parse(text, found, order).count() for order in (_DAY_FIRST, _MONTH_FIRST))
    return None if days == months else days > months


def day_order_doubt(column: Column) -> ValueError | None:
    """The error for dates that can be read in two ways, if the first ones are such."""
    if _swappable_spelling(column) is None:
        return None
    *_, clues = read_both_ways(column)
    doubt = clues.either or (None if clues.year_is_last else clues.year_first)
    return doubt and doubt.error


def _swappable_spelling(column: Column) -> Spelling | None:
    """That of the column's first date, if its day and its month could swap."""
    firsts = column.take(np.arange(min(len(column.cells), 10))).values.cast(pl.String)
    texts = filter(re.compile(r"\D*\d\d?[-/.]\s*\d\d?[-/.]").match, firsts.drop_nulls())
    found = next(filter(None, (spelling(tidy(pl.Series([text]))[0]) for text in texts)), None)
    return found if found and "{}" in found.format else None


def _unread(column: Column, dates: Dates) -> Fault | None:
    if (row := dates.unread) is None:
        return None
    own = spelling(tidy(column.values.slice(row, 1))[0])
    cause: str
    if own is None:
        likely = _likely_format(replace(column, cells=column.values.slice(row, 20)))
        advice = (
            phrase("{} may fit it", option("time_format", likely))
            if likely
            else phrase("{time_format=} takes one")
        )
        cause = phrase("is not a date in a known spelling: {}; {}", advice, _UNTIMED)
    else:
        order = phrase(" with day and month in the order of the other rows, or of {dayfirst=}")
        cause = "is not a real date" + order * ("{}" in own.format)
    return Fault(row, column.fault(row, cause))


def _likely_format(column: Column) -> str | None:
    """For a message only: a format that reads the first values, with fields in the usual order."""
    text = column.values[0].strip()
    known = ((re.match(pattern, text), format) for pattern, format in _DATES.items())
    date, format = next((pair for pair in known if pair[0]), (re.match(r"\d{6}\b", text), "%y%m%d"))
    if date is None or "%" in text:
        return None
    fields = iter(("%H", "%M", "%S", "%3f" if re.search(r":\d\d?:\d\d?:\d{1,3}$", text) else "%f"))

    def directive(found: re.Match[str]) -> str:
        is_compact = found.start() <= 1 and len(found[0]) in (4, 6)
        return "".join(next(fields, "") for _ in range(len(found[0]) // 2 if is_compact else 1))

    clock = re.sub(r"\b[A-Z]{3,5}$", "%Z", re.sub(r"\d+", directive, text[date.end() :]))
    for order in (_DAY_FIRST, _MONTH_FIRST):
        likely = date.expand(format).format(*order) + clock
        with suppress(ValueError, pl.exceptions.PolarsError):
            values = column.values.head(1) if "%Z" in likely else column.values
            ready = prepare(replace(column, cells=values), TableOptions({"time_format": likely}))
            if _read(ready.text, order, ready.format).unread is None:
                return likely
    return None


def _clues(column: Column, day_first: Dates, month_first: Dates) -> Clues:
    def first(faulty: pl.Series, cause: str) -> Fault | None:
        row = faulty.arg_max() or 0
        return Fault(row, column.fault(row, cause)) if faulty.any() else None

    clues = Clues(_unread(column, day_first), _unread(column, month_first))
    if day_first.unread is not None:
        return clues
    advice = phrase("{dayfirst=True} or {dayfirst=False} decides")
    cause = "may have the day or the month first, as may every date there: " + advice
    clues = clues._replace(either=first(day_first.micros != month_first.micros, cause))
    # In 24-01-15 the first number may be the year, unless some year cannot be a day.
    years = column.values.str.extract(r"^\s*[0-9]{2}[-/][0-9]+[-/]([0-9]{2})(?:[^0-9]|$)")
    if (
        years.count() != day_first.swappable.sum()
        or not years.cast(pl.Int8).is_between(1, 31).all()
    ):
        return clues._replace(year_is_last=True)
    cause = phrase("may have the day or the year first: {dayfirst=True} or {time_format=} decides")
    return clues._replace(year_first=first(years.is_not_null(), cause))
