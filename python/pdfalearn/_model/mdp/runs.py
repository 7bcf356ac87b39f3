"""Runs of inputs and outputs, and the names in them."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, TypeAlias

from ... import _native
from ..._data.sample import Sample
from ..._data.symbols import Symbol
from ..._util.messages import listing, warn

if TYPE_CHECKING:
    from polars import Series

Step: TypeAlias = tuple[Symbol, Symbol]
Run: TypeAlias = Iterable[Sequence[Symbol]]
Runs: TypeAlias = Sample | Iterable[Run]


def as_runs(runs: Runs) -> Sample:
    """`runs` as a sample of inputs, whose marks are the outputs."""
    if isinstance(runs, Sample):
        return runs
    is_data = isinstance(runs, str | bytes | os.PathLike) or hasattr(runs, "columns")
    if is_data or not isinstance(runs, Iterable):
        raise TypeError(
            f"expected a list of runs, not {type(runs).__name__}: read and Sample.from_frame take "
            "the inputs' column as symbol, and the outputs' as mark, with mark_kind=\"category\""
        )
    return Sample._wrap(_native.mdp.runs(runs))


def as_lists(sample: Sample) -> list[list[Step]]:
    """The runs of a sample that `as_runs` might have made."""
    outputs: Iterable[Sequence[Symbol]] = sample.marks  # type: ignore[assignment]
    return [list(zip(*run, strict=True)) for run in zip(sample, outputs, strict=True)]


def steps_of(history: Run) -> list[Step]:
    """The steps of one run, once they are checked."""
    if isinstance(history, str | bytes | Set | Mapping) or not isinstance(history, Iterable):
        raise TypeError(f"a run must be a list of (input, output), not {type(history).__name__}")
    steps = []
    for position, step in enumerate(history):
        if not isinstance(step, tuple | list) or len(step) != 2:
            raise TypeError(
                f"position {position}: a step must be a pair (input, output), not {step!r:.60}"
            )
        steps.append((step[0], step[1]))
    return steps


class Names:
    """Inputs, outputs or symbols, which match by their text."""

    def __init__(self, kind: str, symbols: tuple[Symbol, ...]) -> None:
        self.kind, self.symbols = kind, symbols
        self._indices = {str(symbol): index for index, symbol in enumerate(symbols)}

    def find(self, symbol: object) -> int | None:
        if isinstance(symbol, bool) or not isinstance(symbol, (str, numbers.Integral)):
            raise TypeError(f"each {self.kind} must be a str or an int, not {symbol!r:.60}")
        return self._indices.get(str(symbol))

    def index(self, symbol: object) -> int:
        index = self.find(symbol)
        if index is None:
            raise ValueError(self._lacks([symbol]))
        return index

    def indices(self, name: str, symbols: Symbol | Iterable[Symbol]) -> list[int]:
        """The argument `name`: a symbol or a collection. Runs need not have shown them all."""
        is_many = isinstance(symbols, Iterable) and not isinstance(symbols, str | bytes)
        many: list[object] = list(symbols) if is_many else [symbols]  # type: ignore[arg-type]
        known = sorted({index for index in map(self.find, many) if index is not None})
        if unknown := [symbol for symbol in many if self.find(symbol) is None]:
            if not known:
                raise ValueError(f"{name}: {self._lacks(unknown)}")
            warn(f"{name}: the model never gives {listing(unknown)}")
        return known

    def column(self, indices: Sequence[int]) -> Series:
        """Some of them as a polars column, of integers if all are, or else of text."""
        from ..._util import polars as pl

        if self.symbols and all(isinstance(symbol, int) for symbol in self.symbols):
            return pl.Series([self.symbols[index] for index in indices], dtype=pl.Int64)
        return pl.Series([str(self.symbols[index]) for index in indices], dtype=pl.String)

    def _lacks(self, symbols: Iterable[object]) -> str:
        return f"the model has no {self.kind} {listing(symbols)}; it has {listing(self.symbols)}"
