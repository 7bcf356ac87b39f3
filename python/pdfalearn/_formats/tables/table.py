"""What every format with columns gives: their names, their first values, and whole columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import Place, fault
from ..columns.coded import Coded, Locator
from ..columns.column import Column

PREVIEW_ROWS = 20


class Fetched(NamedTuple):
    """Some columns, by index. One of lists is among the plain ones, even if it was to be coded."""

    place: Locator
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
        return fault(Place(str(self.reading.source)), cause)


class TextTable(Table):
    """Columns of text, or of lists. `column` makes the one at an index, when it is asked for."""

    def __init__(
        self, reading: Reading, names: list[str], column: Callable[[int], pl.Series], place: Locator
    ) -> None:
        self.reading, self.names, self._column, self._place = reading, names, column, place

    def with_names(self, names: list[str]) -> TextTable:
        """The table of just these columns. One that it lacks is empty."""

        def column(index: int) -> pl.Series:
            if names[index] in self.names:
                return self._column(self.names.index(names[index]))
            return pl.repeat(None, len(self._column(0)), dtype=pl.String, eager=True)

        return TextTable(self.reading, names, column, self._place)

    def preview(self, index: int) -> pl.Series:
        return self._column(index).head(PREVIEW_ROWS).alias("")

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        columns = {}
        for index in coded | plain:
            values = self._column(index).alias("")
            values = values.replace("", None) if values.dtype == pl.String else values
            columns[index] = Column(self.names[index], values, self._place, untyped=True)
        place, codes, _ = with_codes(self._place, columns, coded)
        return Fetched(place, {i: own.without_lookalikes() for i, own in codes.items()}, columns)


def with_codes(place: Locator, columns: dict[int, Column], coded: set[int]) -> Fetched:
    flat = (index for index in coded if not columns[index].values.dtype.is_nested())
    return Fetched(place, {index: Coded.of(columns[index].values) for index in flat}, columns)
