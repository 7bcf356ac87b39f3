"""Attributes that are numbers but were kept as text, as `$1,774.57` is, or beside an `unknown`."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Up to this many distinct values may well be codes.
MAX_CODES = 100
# The share of the distinct values that must be numbers. The others then count as missing.
_LEAST_SHARE = 0.95
# Digits with a leading zero are a code.
_AMOUNT = re.compile(
    r"\s*(-?)[$€£¥]?\s*((?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?)\s*[$€£¥%]?\s*"
)


def amount(value: object) -> float | None:
    """The number that a value is or spells, if any."""
    found = _AMOUNT.fullmatch(str(value))
    return float(found[1] + found[2].replace(",", "")) if found else None


def are_amounts(distinct: Sequence[object]) -> bool:
    """Whether an attribute's distinct values are very many, and nearly all of them numbers."""
    if len(distinct) <= MAX_CODES:
        return False
    return sum(amount(value) is not None for value in distinct) >= _LEAST_SHARE * len(distinct)
