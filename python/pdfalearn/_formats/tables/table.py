"""What every format with columns gives: their names, their first values, and whole columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import Place, fault
from ..columns.coded import Coded, Locator
from ..columns.column import Column, at_rows, list_items, list_owners

PREVIEW_ROWS = 20


class Fetched(NamedTuple):
    """Some columns, by index. One of lists is among the plain ones, even if it was to be coded.

    `files` has each row's file, if the table is that of several.
    """

    place: Locator
    coded: dict[int, Coded]
    plain: dict[int, Column]
    files: Coded | None = None


class Items(NamedTuple):
    """What the lists in a column of so many `rows` hold, as a `table`, and the row of each item.

    `symbol` is the column of the items themselves, if they are not records.
    """

    rows: int
    owners: NDArray[np.intp]
    table: Table
    symbol: str | None = None


class Table(ABC):
    """Columns that have not been converted yet.

    Attributes:
        reading: Its source and format, and what was skipped or done to get the columns.
        outer: The columns that are not the rows' own, but of the objects around them.
    """

    reading: Reading
    names: list[str]
    outer: Collection[int] = ()

    @abstractmethod
    def preview(self, index: int) -> pl.Series:
        """The first values of a column."""

    @abstractmethod
    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        """Whole columns. Unless the table holds items, this may be called only once."""

    def holds_lists(self, index: int) -> bool:
        return self.preview(index).dtype == pl.List

    def holds_items(self, index: int) -> bool:
        """Whether a column has lists that `items` makes a table of."""
        dtype = self.preview(index).dtype
        return isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct)

    def items(self, index: int) -> Items:
        found = self.fetch(set(), {index})
        lists = found.plain[index].values
        owners, fields = list_owners(lists), list_items(lists).struct.unnest()
        place = at_rows(found.place, owners)
        table = TextTable(self.reading, fields.columns, fields.to_series, place)
        return Items(len(lists), owners, table)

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
        codes = with_codes(self._place, columns, coded).coded
        return Fetched(
            self._place, {i: own.without_lookalikes() for i, own in codes.items()}, columns
        )


def with_codes(place: Locator, columns: dict[int, Column], coded: set[int]) -> Fetched:
    flat = (index for index in coded if not columns[index].values.dtype.is_nested())
    return Fetched(place, {index: Coded.of(columns[index].values) for index in flat}, columns)
