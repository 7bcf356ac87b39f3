"""Messages that know their place and the options that they name, and warnings.

A `Message` is a `str`, so it can be raised or warned as it is. The command line spells its options
as flags, and `watch` skips the line at its place. Nothing has to parse its text.
"""

from __future__ import annotations

import json
import string
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .._native import FormatError, LimitError

_LISTED = 60


class Place(NamedTuple):
    """A file or a table, and perhaps one of its lines or rows."""

    source: str
    number: int | None = None
    unit: str = "line"
    counts_from: int = 1

    def __str__(self) -> str:
        if self.number is None:
            return self.source
        origin = " (counting from 0)" if self.counts_from == 0 else ""
        return f"{self.source}, {self.unit} {self.number}{origin}"


class OptionName(NamedTuple):
    """An option in a message. `value` is as Python spells it: `""` for any, `None` for no `=`."""

    name: str
    value: str | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


class Message(str):
    """Text in `parts`, some of which are options. `+` keeps them, and an f-string does not."""

    parts: tuple[str | OptionName, ...]

    @classmethod
    def of(cls, *pieces: object) -> Message:
        parts: list[str | OptionName] = []
        for piece in pieces:
            if isinstance(piece, Message):
                parts += piece.parts
            else:
                parts.append(piece if isinstance(piece, OptionName) else str(piece))
        message = cls("".join(map(str, parts)))
        message.parts = tuple(parts)
        return message

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(p.name for p in self.parts if isinstance(p, OptionName)))

    def spelled(self, spell: Callable[[OptionName], str]) -> str:
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def __add__(self, other: str) -> Message:
        return Message.of(self, other)

    def __radd__(self, other: str) -> Message:
        return Message.of(other, self)


def phrase(template: str, *values: object) -> Message:
    """A message with the `values` at each `{}`. `{time=}` and `{time=False}` are options."""
    pieces: list[object] = []
    remaining = iter(values)
    for text, field, _, _ in string.Formatter().parse(template):
        pieces.append(text)
        if field is not None:
            pieces.append(OptionName(*field.split("=", 1)) if field else next(remaining))
    return Message.of(*pieces)


def option(name: str, value: str | list[str] | None = None) -> Message:
    """The option `name=`, or `name="value"`, where either is not known beforehand."""
    return Message.of(
        OptionName(name, "" if value is None else json.dumps(value, ensure_ascii=False))
    )


def message_of(error: BaseException) -> Message:
    """The message of an error or a warning."""
    return Message.of(error.args[0] if len(error.args) == 1 else error)


def fault(place: Place, cause: str, is_limit: bool = False) -> FormatError | LimitError:
    """An error in the data, with its `place` and the `options` that it names as attributes."""
    message = phrase("{}: {}", place, cause)
    error = (LimitError if is_limit else FormatError)(message)
    error.place, error.options = place, message.options
    return error


def line_error(path: str, line: int, cause: str, advice: str, is_limit: bool) -> ValueError:
    """The core's readers raise their errors through this."""
    return fault(Place(path, line), cause + phrase(advice), is_limit)


def warn(message: str) -> None:
    """Warn at the nearest caller outside this package, however deep the call has gone."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pdfalearn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def quote(value: object) -> str:
    """A cell or a name, cut short and with its control characters escaped."""
    text = str(value)
    return repr(text) if len(text) <= 80 else f"{text[:80]!r}…"


def listing(names: Iterable[object]) -> str:
    quoted = [quote(name) for name in names]
    more = f" and {len(quoted) - _LISTED} more" if len(quoted) > _LISTED else ""
    return ", ".join(quoted[:_LISTED]) + more if quoted else "none"
