"""A column as its file or its frame has it, which can say where each value stands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._native.formats import Lines, join_stamps
from ..._util import polars as pl
from ..._util.messages import Place, fault, quote
from .coded import BATCH_CELLS, Coded, Locator, Rows

# What may be a time, and then takes less room as `Stamps`. They hold any other text too.
_STAMP = re.compile(r"[0-9]+|.*[0-9](:[0-9]{2}|[-/.][0-9A-Za-z]+[-/.][0-9]).*")


@dataclass(frozen=True)
class Stamps:
    """Times as text, in 12 bytes each: a day, such as `2024-01-15 00:00:00+01:00`, and the
    nanoseconds on its clock. An integer is the number itself, on the day `INTEGER`."""

    days: Coded
    numbers: NDArray[np.int64]
    dtype: ClassVar = pl.String()

    def __len__(self) -> int:
        return len(self.numbers)

    def gather(self, rows: Rows) -> Stamps:
        return Stamps(self.days.take(rows), self.numbers[rows])

    def text(self) -> pl.Series:
        days, codes = self.days.texts(), self.days.codes
        parts = (slice(start, start + BATCH_CELLS) for start in range(0, len(self), BATCH_CELLS))
        return text_series([join_stamps(days, codes[part], self.numbers[part]) for part in parts])


class DayOrder(NamedTuple):
    """Whether a column's dates have the day first, and the error if they cannot be read."""

    dayfirst: bool
    error: ValueError | None


@dataclass(frozen=True)
class Column:
    """Values that can say where they stand.

    Attributes:
        name: The series itself has none, since polars would take one like `^t$` for a pattern.
        untyped: Whether the values are text only because their format knows nothing else.
        point_may_group: Whether they come from where `1.234` often means a thousand and more.
        day_order: What holds for a longer column, of which this is a part.
    """

    name: str
    cells: pl.Series | Stamps
    place: Locator
    untyped: bool = False
    point_may_group: bool = False
    day_order: DayOrder | None = None

    @cached_property
    def values(self) -> pl.Series:
        return self.cells.text() if isinstance(self.cells, Stamps) else self.cells

    def take(self, rows: Rows) -> Column:
        return replace(self, cells=self.cells.gather(rows), place=at_rows(self.place, rows))

    def refuse(self, faulty: pl.Series, cause: str) -> None:
        """Raise, naming the first value that is `faulty`, if there is one."""
        if faulty.any():
            raise self.fault(faulty.arg_true()[0], cause)

    def fault(self, row: int, cause: str) -> ValueError:
        value = self.take(np.array([row])).values[0]
        cell = "the empty cell" if value is None else quote(value)
        return fault(self.place(row), f"{cell} in {quote(self.name)} " + cause)


def plain_form(first_cells: Iterable[str]) -> str:
    """The form in which the core should hold a column that is not coded."""
    fits = [len(cell) <= 64 and _STAMP.fullmatch(cell) for cell in first_cells if cell]
    return "stamps" if fits and all(fits) else "text"


def native_cells(column: Any, form: str) -> pl.Series | Stamps:
    """The cells of a column that the core has read in that form."""
    if form == "stamps":
        return Stamps(Coded(**column["days"]), column["numbers"])
    return text_series(column["chunks"])


def text_series(chunks: list[str]) -> pl.Series:
    """A text column of the core, whose chunks are given up. Empty cells are null."""
    joined = pl.Series(chunks, dtype=pl.String)
    chunks.clear()
    cells = joined.to_frame().lazy().select(pl.first().str.split("\0").explode(empty_as_null=False))
    return evaluate(cells, pl.when(pl.first() != "").then(pl.first()))


def evaluate(column: pl.Series | pl.LazyFrame, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`. Only the streaming engine uses all cores on one column."""
    frame = column.to_frame().lazy() if isinstance(column, pl.Series) else column
    return frame.select(expression).collect(engine="streaming").to_series()


def by_line(origin: str, lines: NDArray[Any] | Lines, unit: str = "line") -> Locator:
    return lambda row: Place(origin, int(lines[row]), unit)


def at_rows(place: Locator, rows: Rows) -> Locator:
    return lambda row: place(int(rows[row]))


def list_owners(lists: pl.Series) -> NDArray[np.intp]:
    """The row of each item."""
    return np.repeat(np.arange(len(lists)), lists.list.len().fill_null(0).to_numpy())


def list_items(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def stacked_places(places: Sequence[Locator], sizes: Sequence[int]) -> Locator:
    ends = np.cumsum(sizes)

    def place(row: int) -> Place:
        part = int(np.searchsorted(ends, row, side="right"))
        return places[part](row - int(ends[part]) + sizes[part])

    return place
