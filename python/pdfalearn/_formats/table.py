"""What every format with columns gives: their names, a glimpse, and those that are asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from .._data.summary import Reading
from .._native import FormatError
from .._util import polars as pl
from .coded import Coded, Place
from .column import Column

PREVIEW_ROWS = 20


class Fetched(NamedTuple):
    """Some columns, by index. One of lists is among the plain ones, even if it was to be coded."""

    place: Place
    coded: dict[int, Coded]
    plain: dict[int, Column]


class Table(ABC):
    """Columns that have not been converted yet.

    Attributes:
        reading: Its source and format, and what was skipped or done to get the columns.
    """

    reading: Reading
    names: list[str]

    @abstractmethod
    def preview(self, index: int) -> pl.Series:
        """The first values of a column."""

    @abstractmethod
    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        """Whole columns. This may be called only once."""

    def holds_lists(self, index: int) -> bool:
        return self.preview(index).dtype == pl.List

    def refusal(self, cause: str) -> Exception:
        """The error for a column of the wrong type."""
        return FormatError(f"{self.reading.source}: {cause}")


class TextTable(Table):
    """Columns of text, or of lists, that are in memory already."""

    def __init__(
        self, reading: Reading, names: list[str], columns: Sequence[pl.Series], place: Place
    ) -> None:
        self.reading, self.names, self._columns, self._place = reading, names, columns, place

    def preview(self, index: int) -> pl.Series:
        return self._columns[index].head(PREVIEW_ROWS).alias("")

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        columns = {}
        for index in coded | plain:
            values = self._columns[index].alias("")
            values = values.replace("", None) if values.dtype == pl.String else values
            columns[index] = Column(self.names[index], values, self._place, untyped=True)
        place, codes, _ = with_codes(self._place, columns, coded)
        return Fetched(place, {i: own.without_lookalikes() for i, own in codes.items()}, columns)


def with_codes(place: Place, columns: dict[int, Column], coded: set[int]) -> Fetched:
    flat = (index for index in coded if not columns[index].values.dtype.is_nested())
    return Fetched(place, {index: Coded.of(columns[index].values) for index in flat}, columns)
