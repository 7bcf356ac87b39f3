"""Checks of arguments, with messages that name them."""

import numbers
import operator
import os
from collections.abc import Collection
from typing import Any, TypeVar

from .._native import LimitError
from .messages import Message, OptionName

_T = TypeVar("_T")

MAX_INTEGER = 2**63 - 1


def about(name: str, text: str) -> Message:
    """A message that starts with the argument `name`, which the command line spells as its flag."""
    return Message.of(OptionName(name), " ", text)


def _wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(about(name, f"must be {expected}, not {type(value).__name__}"))


def integer(name: str, value: Any, minimum: int = 0, limit: int = MAX_INTEGER) -> int:
    """`value` as an int of at least `minimum`. Past `limit` it is a `LimitError`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _wrong_type(name, "an integer", value)
    number = operator.index(value)
    if number < minimum:
        raise ValueError(about(name, f"must be at least {minimum}, not {number}"))
    if number > limit:
        raise LimitError(about(name, f"is {number}, and the limit is {limit}"))
    return number


def optional_integer(name: str, value: Any, minimum: int = 0) -> int | None:
    """Like `integer`, but `None` passes."""
    return None if value is None else integer(name, value, minimum)


def real(name: str, value: Any) -> float:
    """`value` as a float."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _wrong_type(name, "a number", value)
    try:
        return float(value)
    except OverflowError:
        raise ValueError(about(name, "is too large for a float")) from None


def fraction(name: str, value: Any) -> float:
    """`value` as a float strictly between 0 and 1."""
    number = real(name, value)
    if not 0 < number < 1:
        raise ValueError(about(name, f"must be strictly between 0 and 1, not {value}"))
    return number


def flag(name: str, value: object) -> bool:
    """`value` as a bool. Text is refused, since even "no" would count as true."""
    if isinstance(value, str | bytes):
        raise TypeError(about(name, f"must be True or False, not {value!r}"))
    return bool(value)


def choice(name: str, value: _T, choices: Collection[Any]) -> _T:
    """`value`, if it is one of `choices`."""
    if value not in tuple(choices):
        raise ValueError(
            about(name, f"must be one of {', '.join(map(repr, choices))}, not {value!r}")
        )
    return value


def instance(name: str, value: object, kind: type[_T]) -> _T:
    """`value`, if it is a `kind`."""
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise _wrong_type(name, f"{article} {kind.__name__}", value)
    return value


def seed(value: int | None) -> int:
    """The seed as the core takes it; a fresh one for `None`."""
    if value is None:
        return int.from_bytes(os.urandom(8), "little")
    return integer("seed", value, limit=2**64 - 1)
