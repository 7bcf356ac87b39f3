"""What is shown of each class: its size, typical traces, and what sets it apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Label
from .._data.sample import Sample
from .._data.symbols import Symbol
from .._util.text import shares, symbol_name
from .matrix import Floats, Matrix

if TYPE_CHECKING:
    from .._native.classify import _Class, _Contrast

_TYPICAL, _CONTRASTS = 3, 2
# A typical trace is at most this long, unless its class has no shorter one.
_TYPICAL_LENGTH = 200
# The least gap between two shares that is worth a sentence, and the same in standard errors.
_LEAST_GAP, _LEAST_ERRORS = 0.02, 3.0
# A pair of symbols, or a lack, is harder to take in than a symbol, so its gap counts for this much.
_DISCOUNT = 0.85


def describe(parts: Sequence[Sample], labels: Sequence[Label]) -> list[_Class]:
    """The description of each class, from its traces."""
    distinct = [part.without_marks()._collapsed() for part in parts]
    sample = sum(distinct[1:], distinct[0])
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in distinct])
    counts = np.eye(len(parts))[owners] * sample.counts[:, None]
    totals, lengths = counts.sum(axis=0), np.diff(sample.offsets)
    runs, holders = _runs(sample, counts)
    vectors = Matrix.of_patterns(sample)
    likeness = vectors.times(vectors.transposed_times(counts))
    return [
        {
            "label": label,
            "traces": parts[index].total,
            "length": float(lengths @ counts[:, index] / totals[index]),
            "typical": _typical(sample, np.flatnonzero(owners == index), likeness[:, index]),
            "contrasts": _contrasts(runs, holders, totals, index),
        }
        for index, label in enumerate(labels)
    ]


def _typical(sample: Sample, rows: NDArray[np.intp], likeness: Floats) -> list[list[int]]:
    """The traces that are both common and like the rest of their class, finished ones first."""
    is_open = np.zeros(len(sample), bool) if sample.unfinished is None else sample.unfinished
    is_long = np.diff(sample.offsets) > _TYPICAL_LENGTH
    merit = likeness[rows] * np.sqrt(sample.counts[rows])
    best = rows[np.lexsort((-merit, is_long[rows], is_open[rows]))[:_TYPICAL]]
    return [sample.codes[sample.offsets[row] : sample.offsets[row + 1]].tolist() for row in best]


def _runs(sample: Sample, counts: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Each symbol as a pair with -2, and each pair; and how many traces of each class have it."""
    single, pairs = (Matrix.of_symbols(sample, pairs=own).presence() for own in (False, True))
    is_symbol = single.symbols >= 0
    firsts = np.concatenate([np.full(is_symbol.sum(), -2, np.int32), pairs.contexts])
    seconds = np.concatenate([single.symbols[is_symbol], pairs.symbols])
    holders = [single.transposed_times(counts)[is_symbol], pairs.transposed_times(counts)]
    return np.column_stack([firsts, seconds]), np.concatenate(holders)


def _contrasts(
    runs: NDArray[np.int32], holders: Floats, totals: Floats, index: int
) -> list[_Contrast]:
    """The runs whose shares differ most between a class and the rest, with no symbol twice."""
    size, others = totals[index], totals.sum() - totals[index]
    if not others or not len(runs):
        return []
    own, rest = holders[:, index] / size, (holders.sum(axis=1) - holders[:, index]) / others
    overall, gaps = holders.sum(axis=1) / totals.sum(), np.abs(own - rest)
    errors = np.sqrt(overall * (1 - overall) * (1 / size + 1 / others))
    merit = gaps * np.where(runs[:, 0] == -2, 1, _DISCOUNT) * np.where(own > rest, 1, _DISCOUNT)
    merit[gaps < np.maximum(_LEAST_GAP, _LEAST_ERRORS * errors)] = 0
    found: list[_Contrast] = []
    while len(found) < _CONTRASTS and merit.any():
        best = int(merit.argmax())
        run = [None if code == -1 else code for code in runs[best].tolist() if code != -2]
        found.append({"run": run, "shares": (float(own[best]), float(rest[best]))})
        merit[merit <= merit[best] / 2] = merit[best] = 0
        merit[np.isin(runs, [code for code in run if code is not None]).any(axis=1)] = 0
    return found


def sentence(described: _Class, symbols: Sequence[Symbol], classes: int) -> str:
    """What sets a class apart, in words."""
    clauses = []
    for contrast in described["contrasts"]:
        own, rest = shares(*contrast["shares"])
        only = "only " * (0 < contrast["shares"][0] < contrast["shares"][1])
        clauses.append(f"{only}{own} {_verb(contrast['run'], symbols)}, against {rest} of the rest")
    if not clauses:
        return "All the traces." if classes == 1 else "No one step or pair of steps sets it apart."
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."


def _verb(run: Sequence[int | None], symbols: Sequence[Symbol]) -> str:
    names = [None if index is None else symbol_name(symbols[index]) for index in run]
    match names:
        case [None, None]:
            return "are empty"
        case [None, name]:
            return f"start with {name}"
        case [name, None]:
            return f"end with {name}"
        case [first, second] if first == second:
            return f"have {first} twice in a row"
        case [first, second]:
            return f"have {second} right after {first}"
    return f"have {names[0]}"
