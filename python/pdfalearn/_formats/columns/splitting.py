"""Cuts text into symbols, and traces into windows. Files of traces and tables both do."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._native.formats import Names

BY_SPACES = "the symbols are parted by white space"


def split_at(text: str, mark: str) -> list[str]:
    """The pieces between the marks, without the white space around them. None is empty."""
    return list(filter(None, map(str.strip, text.split(mark) if mark else text)))


def merged_lookalikes(names: Sequence[Any] | Names) -> list[str] | None:
    """The names, made equal where they differ only in how an accent or a space is encoded.

    No one who edits the file can tell such twins apart. A name without one stays as it is. `None`
    says that all do.
    """
    if not names or not isinstance(names[0], str):
        return None
    if (names if isinstance(names, Names) else "".join(names)).isascii():
        return None
    plain = [unicodedata.normalize("NFC", name).replace("\xa0", " ") for name in names]
    twins = Counter(plain)
    merged = [own if twins[own] > 1 else name for own, name in zip(plain, names, strict=True)]
    return merged if len(twins) < len(names) else None


def window_starts(offsets: NDArray[np.intp], size: int) -> NDArray[np.bool_]:
    """For each event, whether a multiple of `size` events come before it in its trace."""
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    starts: NDArray[np.bool_] = positions % size == 0
    return starts


def cut(
    offsets: NDArray[np.intp], starts: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The offsets with a cut before each event that `starts`, and each piece's old trace."""
    inside = starts.copy()
    inside[offsets[offsets < len(starts)]] = False
    cuts = np.flatnonzero(inside)
    after = np.searchsorted(offsets, cuts)
    return np.insert(offsets, after, cuts), np.insert(np.arange(len(offsets) - 1), after, after - 1)


def piece_ids(ids: NDArray[np.object_] | Names, parents: NDArray[np.intp]) -> list[str]:
    """Such as `u7#2`, for the second piece of the trace `u7`."""
    numbers = np.arange(len(parents)) - np.searchsorted(parents, parents) + 1
    return [f"{name}#{number}" for name, number in zip(ids[parents], numbers.tolist(), strict=True)]
