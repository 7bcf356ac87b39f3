"""Which of a sample's cases the user says were still open when observation stopped."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._util.messages import listing, phrase, quote
from .symbols import Symbol, symbol_indices

# A mask, the name of an attribute that holds one, or `False` for no case at all.
Unfinished: TypeAlias = ArrayLike | str | Literal[False]
Final: TypeAlias = Symbol | Iterable[Symbol]

_TRUTHS = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTHS |= {"false": False, "no": False, "0": False, "0.0": False}


class Ending(enum.IntEnum):
    """What is known of how a row ends, numbered as the core has it."""

    UNKNOWN = 0
    FINISHED = 1
    OPEN = 2


def with_stated_endings(
    core: _native.Sample,
    attributes: Mapping[str, NDArray[Any]],
    unfinished: Unfinished | None,
    final: Final | None,
) -> _native.Sample:
    """`core` in which a row is open if `unfinished` says so, or if it has no `final` symbol."""
    if unfinished is None and final is None:
        return core
    is_open = np.zeros(len(core), bool)
    if final is not None:
        is_final = np.isin(core.codes(), symbol_indices("final", final, core.symbols()))
        is_open = np.diff(np.append(0, np.cumsum(is_final))[core.offsets()]) == 0
    if isinstance(unfinished, str):
        is_open |= _mask(unfinished, attributes, len(core))
    if core.cases() is not None:
        # A session that a long pause ended is over, even if its case goes on.
        is_open &= core.endings() != Ending.FINISHED
    if not (unfinished is None or unfinished is False or isinstance(unfinished, str)):
        is_open |= _mask(unfinished, attributes, len(core))
    return core.with_endings(np.where(is_open, Ending.OPEN, Ending.FINISHED).astype(np.uint8))


def _mask(
    unfinished: ArrayLike | str, attributes: Mapping[str, NDArray[Any]], rows: int
) -> NDArray[np.bool_]:
    if isinstance(unfinished, str):
        if unfinished not in attributes:
            raise ValueError(
                phrase(
                    "{unfinished=} names no attribute of the sample, which has {}",
                    listing(attributes),
                )
            )
        return _truths(unfinished, attributes[unfinished])
    mask = as_mask(unfinished)
    if len(mask) != rows:
        raise ValueError(f"unfinished has {len(mask):,} values for {rows:,} rows")
    return mask


def as_mask(unfinished: ArrayLike) -> NDArray[np.bool_]:
    mask = np.asarray(unfinished)
    if mask.ndim != 1 or (mask.size and mask.dtype != bool):
        raise TypeError("unfinished must be False, a column, or a mask with a bool for each row")
    return mask.astype(bool)


def _truths(name: str, values: NDArray[Any]) -> NDArray[np.bool_]:
    texts, which = np.unique(values.astype(str), return_inverse=True)
    for text in texts:
        if text.lower() not in _TRUTHS:
            shown = "an empty cell" if text in ("None", "nan") else quote(text)
            raise ValueError(
                phrase(
                    "unfinished={} must be true or false for each case, not {}: {final=} takes the"
                    " symbols with which a case ends",
                    quote(name),
                    shown,
                )
            )
    return np.array([_TRUTHS[text.lower()] for text in texts], bool)[which]
