"""The kinds of value that options take. Each check gets the option's name, for its message."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from .._util import checks

NANOSECONDS = {
    "d": 86_400 * 10**9,
    "h": 3_600 * 10**9,
    "min": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
# Spreadsheets count days from the end of 1899.
SERIAL_OF_1970 = 25_569


def is_serial_date(days: Any) -> bool:
    """Whether it is a day of 1982 to 2118 in a spreadsheet. From 1970, it would be past 2051."""
    return bool(30_000 <= days < 80_000)


class Span(NamedTuple):
    """A length of time. A bare number is in seconds, or in the unit of times that state none."""

    seconds: float
    bare: bool


def as_text(option: str, value: object) -> str:
    # A `ZoneInfo` has its name in `key`.
    return checks.instance(option, getattr(value, "key", value), str)


def as_prefix(option: str, value: object) -> str:
    if not re.fullmatch(r"[^\r\n]+", text := checks.instance(option, value, str)):
        raise ValueError(
            checks.about(option, f'must be a start of a line such as "#", not {text!r}')
        )
    return text


def as_column(option: str, name: object) -> str:
    # pandas numbers the columns of a table that has no header.
    return str(name) if type(name) is int else checks.instance(option, name, str)


def as_columns(option: str, names: object) -> tuple[str, ...]:
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(as_column(option, name) for name in several)


def as_columns_or_none(option: str, names: object) -> tuple[str, ...] | Literal[False] | None:
    return False if names is False else as_columns(option, names) or None


def as_span(option: str, value: Any) -> Span:
    if isinstance(value, Span):
        return value
    if isinstance(value, str):
        found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", value)
        if not found or found[2] not in ("", *NANOSECONDS):
            raise ValueError(
                checks.about(option, f'must be a span such as "30s", "5min" or "2h", not {value!r}')
            )
        span = Span(float(found[1]) * NANOSECONDS[found[2] or "s"] / 10**9, not found[2])
    elif hasattr(value, "total_seconds"):
        span = Span(value.total_seconds(), False)
    else:
        span = Span(checks.real(option, value), True)
    if not 0 < span.seconds < float("inf"):
        raise ValueError(checks.about(option, f"must be positive, not {value}"))
    return span


def as_window(option: str, value: Any) -> int | Span:
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    return (
        checks.integer(option, value, 1) if hasattr(value, "__index__") else as_span(option, value)
    )


def as_regex(option: str, value: object) -> re.Pattern[str]:
    try:
        return re.compile(value if isinstance(value, re.Pattern) else as_text(option, value))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(checks.about(option, f"must be a regular expression: {error}")) from None


def as_templates(option: str, value: Any) -> object:
    """`True` to mine them, or the `Templates` of a sample, a model or a detector."""
    from .._data.templates import MASKS, NUMBER, NUMBERS, Templates

    if isinstance(value, bool | Templates):
        return value
    if not hasattr(value, "_templates"):
        kind = type(value).__name__
        raise TypeError(
            checks.about(option, f"must be True, a sample, a model or a detector, not {kind}")
        )
    # The symbols of a model that was derived from another are that one's templates.
    if value._templates:
        return value._templates
    symbols = tuple(map(str, getattr(value, "model", value).symbols))
    return Templates(symbols, (*MASKS, (NUMBERS, NUMBER)), None)


def as_symbols(option: str, symbols: object) -> tuple[str, ...]:
    several = (
        [symbols] if isinstance(symbols, str) or not isinstance(symbols, Iterable) else symbols
    )
    if not (texts := tuple(sorted(map(str, several)))):
        raise ValueError(checks.about(option, "must name a symbol"))
    return texts


def as_moment(option: str, value: Any) -> Any:
    """Text that is a number becomes that number."""
    from .._data.times import microseconds

    if isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", value):
        value = float(value)
    microseconds(option, value)
    return value


def as_unfinished(option: str, value: Any) -> Any:
    """`False`, a column's name, or a mask."""
    from .._data.endings import as_mask

    return value if value is False or isinstance(value, str) else as_mask(value)


def as_tabs(text: str) -> str:
    return text.replace("\\t", "\t")


def as_limit(option: str, value: object) -> int:
    return checks.integer(option, value, 1)


def as_switch(option: str, value: object) -> bool:
    switch = checks.flag(option, value)
    # `header=2`, as pandas has it, must not count as true either.
    checks.choice(option, value, (False, True))
    return switch
