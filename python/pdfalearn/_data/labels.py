"""A label for each row of a sample, as numbers and their names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._util import checks
from .._util.messages import phrase
from .._util.text import counted
from .columns import in_row_order, objects
from .sample import Sample

Label: TypeAlias = str | int | float | bool


class Labels(NamedTuple):
    """The distinct labels in sorted order, and each row's index among them, or -1 for none."""

    names: tuple[Label, ...]
    codes: NDArray[np.intp]


def labels_of(sample: Sample, argument: str, given: str | Iterable[Any]) -> Labels:
    """The labels that an argument gives: an attribute's name, or a value for each row."""
    if isinstance(given, str):
        if given not in sample.attributes:
            known = ", ".join(map(repr, sample.attributes))
            advice = phrase("keep its column with {attributes=} when you read the data")
            has = f"it has {known}" if known else advice
            raise ValueError(phrase("the sample has no attribute {}: {}", repr(given), has))
        return numbered(sample.attributes[given])
    if not isinstance(given, Iterable) or isinstance(given, bytes | dict | set):
        expected = "must be an attribute's name, or a value for each row"
        raise TypeError(checks.about(argument, f"{expected}, not {type(given).__name__}"))
    given = in_row_order(given, sample.ids)
    values = np.asarray(given) if hasattr(given, "__array__") else objects(given)
    if values.shape not in ((len(sample),), (len(sample), 1)):
        size = counted(len(values), "value") if values.ndim == 1 else f"the shape {values.shape}"
        raise ValueError(checks.about(argument, f"has {size}, for {counted(len(sample), 'row')}"))
    return numbered(values.ravel())


def numbered(values: NDArray[Any]) -> Labels:
    """Numbers and truth values stay what they are, unless text is among them."""
    if values.dtype == object:
        indices: dict[Any, int] = {}
        try:
            codes = np.array([indices.setdefault(v, len(indices)) for v in values.tolist()], int)
        except TypeError as error:
            raise TypeError(f"a label must be text, a number or a truth value: {error}") from None
        distinct = list(indices)
    else:
        unique, codes = np.unique(values, return_inverse=True)
        distinct = list(unique)
    plain = [_plain(value) for value in distinct]
    if any(isinstance(value, str) for value in plain):
        plain = [value if value is None else str(value) for value in plain]
    elif any(isinstance(value, float) for value in plain):
        plain = [value if value is None else float(value) for value in plain]
    names = sorted({value for value in plain if value is not None})
    ranks = {name: rank for rank, name in enumerate(names)}
    return Labels(tuple(names), np.array([ranks.get(v, -1) for v in plain], np.intp)[codes])


def _plain(value: Any) -> Any:
    """A value as Python's own type, with `None` for the missing values of NumPy and pandas."""
    if isinstance(value, np.bool_ | np.integer | np.floating) and value.dtype.kind != "m":
        value = value.item()
    if isinstance(value, str):
        return str(value) or None
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return None
    is_number = isinstance(value, int | float) and abs(value) < 2**63
    return value if is_number else str(value)
