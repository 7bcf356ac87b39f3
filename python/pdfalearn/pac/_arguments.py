"""The arguments that the PAC learners share."""

import math
import numbers
from decimal import Context, Decimal
from typing import Any

from .._util import checks

# The theorems' sample sizes are past the precision of a float, and can be past its range.
ARITHMETIC = Context(prec=60)


def decimal(number: float) -> Decimal:
    """The number as it was written: 0.1 is a tenth."""
    return Decimal(repr(number))


def mu(value: Any) -> float:
    number = checks.real("mu", value)
    if not 0 < number <= 1:
        raise ValueError(f"mu must be above 0 and at most 1, not {value}")
    return number


def words(name: str, value: Any) -> int:
    """A number of traces, which may be written as a float and is then rounded down."""
    number = checks.real(name, value)
    if not 1 <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least 1, not {value}")
    return int(value) if isinstance(value, numbers.Integral) else int(number)


def cap(name: str, value: Any) -> int | None:
    """Like `words`, but `None` and infinity set no cap."""
    return None if value is None or checks.real(name, value) == math.inf else words(name, value)


def capped(size: int, cap: int | None) -> int:
    return size if cap is None else min(size, cap)
