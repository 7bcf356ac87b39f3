"""Decides whether dates have the day first, for a column that is whole or in parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from ..columns.column import DayOrder


class Fault(NamedTuple):
    row: int
    error: ValueError


class Clues(NamedTuple):
    """What some dates show. Each fault is the first of its kind.

    Attributes:
        not_day_first, not_month_first: A value that cannot be read so.
        either: One that is a date both ways, and a different one.
        year_first: One that may start with its year, unless another shows that `year_is_last`.
    """

    not_day_first: Fault | None = None
    not_month_first: Fault | None = None
    either: Fault | None = None
    year_first: Fault | None = None
    year_is_last: bool = False

    def renumbered(self, number: Callable[[int], Any]) -> Clues:
        """With what sorts a part's rows among those of the whole."""
        a, b, c, d = (fault and fault._replace(row=number(fault.row)) for fault in self[:4])
        return Clues(a, b, c, d, self.year_is_last)

    @classmethod
    def of_all(cls, parts: Sequence[Clues]) -> Clues:
        kinds = zip(*(part[:4] for part in parts), strict=True)
        a, b, c, d = (
            min(filter(None, faults), key=itemgetter(0), default=None) for faults in kinds
        )
        return cls(a, b, c, d, any(part.year_is_last for part in parts))

    def day_order(self) -> DayOrder:
        """The only reading that fits every value, or else the one that gets further."""
        day, month = self.not_day_first, self.not_month_first
        if day is not None and (month is None or month.row > day.row):
            return DayOrder(False, month and month.error)
        either = None if month else self.either
        fault = day or either or (None if self.year_is_last else self.year_first)
        return DayOrder(True, fault and fault.error)
