"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

import numpy as np
from numpy.typing import NDArray

from ..._util import polars as pl
from ..._util.messages import phrase
from .column import Column

_NOT_A_VALUE = ("", "-", "#n/a", "<na>", "n/a", "na", "nan", "none", "null")
_SPACES = r"[ \u00a0\u202f'’]"
# `1,234` and `1.234` are the only spellings that are numbers both ways, and different ones.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_UNIT = r"(?:\p{Sc}|%|ms|s|sec|min|h|d|days?|hours?|minutes?|seconds?|EUR|USD|GBP)"
_WITH_UNIT = rf"^-?(?:{_UNIT} ?-?[0-9][0-9., ]*|[0-9][0-9., ]*{_UNIT}|[0-9]+[.,][0-9]+ ?\p{{L}}+)$"


def count_with_units(text: pl.Series) -> int:
    """How many values are amounts such as `$5` or `3 min`, which are not meant as categories."""
    return int(text.str.contains(_WITH_UNIT).sum())


def blank_absent(text: pl.Series) -> pl.Series:
    """`text`, with null for the ways of writing that there is no value."""
    return text.set(text.str.strip_chars().str.to_lowercase().is_in(_NOT_A_VALUE), None)


def _read(text: pl.Series, decimal: str) -> pl.Series:
    """Each number that is written with this decimal mark, and null for all else."""
    other = "," if decimal == "." else r"\."
    cell = pl.first().str.strip_chars().str.replace("−", "-", literal=True)
    # India groups by two above the thousands.
    gap = f"(?:{other}|{_SPACES})"
    grouping = rf"^[+-]?[1-9][0-9]{{0,2}}({gap}[0-9]{{2,3}})*{gap}[0-9]{{3}}([{decimal}][0-9]*)?$"
    bare = pl.when(cell.str.contains(grouping)).then(cell.str.replace_all(gap, ""))
    plain = bare.when(~cell.str.contains(other)).then(cell).str.replace(",", ".", literal=True)
    return text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()


def parse_numbers(column: Column, decimal: str | None) -> tuple[pl.Series, pl.Series]:
    """The floats in a column of text, and which of its values are not numbers.

    The whole column has one decimal mark. Where both would do and differ, `decimal` must say.
    """
    text = column.values
    numbers = text.cast(pl.Float64, strict=False)
    if decimal == "," or numbers.null_count() > text.null_count():
        text = blank_absent(text)
        readings = [_read(text, mark) for mark in decimal or ".,"]
        numbers = min(readings, key=pl.Series.null_count)
    faulty = numbers.is_null() & text.is_not_null()
    if decimal is None and not faulty.any():
        marked = text.str.contains("[.,]")
        in_doubt = column.point_may_group or text.str.contains(",", literal=True).any()
        if in_doubt and marked.equals(text.str.contains(_EITHER)):
            cause = phrase(
                'may have decimals or grouped thousands: {decimal="."} or {decimal=","} decides'
            )
            column.refuse(marked, cause)
    return numbers, faulty


def parse_counts(column: Column, decimal: str | None) -> NDArray[np.int64]:
    """Whole numbers from 0, small enough that those of several columns can be added."""
    values = column.values
    if values.dtype == pl.String:
        whole = values.cast(pl.Int64, strict=False)
        values = parse_numbers(column, decimal)[0] if whole.has_nulls() else whole
    floats = values.cast(pl.Float64, strict=False)
    is_count = (floats == floats.floor()) & floats.is_between(0, 2**56)
    column.refuse(~is_count.fill_null(False), "is not a count, which is a whole number from 0")
    return values.cast(pl.Int64).to_numpy()
