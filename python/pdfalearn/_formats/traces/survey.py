"""What must be known of a whole table before any part of it can become traces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from ..._native.formats import time_steps
from ..columns.coded import Coded, Rows
from ..times.calendar_dates import PossibleDates
from ..times.times import Times


class Steps(NamedTuple):
    """How often a case's time rises, stays and falls from one of its rows to the next."""

    rises: int = 0
    ties: int = 0
    falls: int = 0

    @classmethod
    def of(cls, cases: Coded, times: Times, rows: Rows | None) -> Steps:
        which = slice(None) if rows is None else rows
        return cls(**time_steps(cases.codes[which], len(cases.names), times.sort_keys()[which]))

    def newest_first(self, are_dates: bool) -> bool:
        """A few falls among many ties show no order, unless the time never rises.

        Even then, one fall may be a late row, except where the times are whole days.
        """
        never_rises = not self.rises and (self.falls > 1 or are_dates)
        return self.falls > 9 * self.rises and (never_rises or 10 * self.falls >= self.ties)


@dataclass(frozen=True)
class Survey:
    """That of a table is its parts' surveys, `joined`.

    Attributes:
        steps: How the events' times move from row to row, and then how their starts do.
        span: The first time and the last, also of rows that are left out.
        dates: The distinct times, if they may be calendar dates.
        transitions: The rows of each lifecycle transition.
    """

    steps: tuple[Steps, ...]
    span: tuple[Any, Any] | None
    dates: PossibleDates | None
    transitions: Counter[str]

    @classmethod
    def joined(cls, parts: Sequence[Survey]) -> Survey:
        steps = zip_longest(*(part.steps for part in parts), fillvalue=Steps())
        ends = [time for part in parts for time in part.span or ()]
        return cls(
            tuple(Steps(*map(sum, zip(*column, strict=True))) for column in steps),
            (min(ends), max(ends)) if ends else None,
            PossibleDates.joined([part.dates for part in parts]),
            sum((part.transitions for part in parts), Counter()),
        )

    def newest_first(self) -> bool:
        """Activities that overlap may end in falling order, so their starts must fall too."""
        return bool(self.steps) and all(own.newest_first(self.has_days()) for own in self.steps)

    def has_days(self) -> bool:
        """Whether the times are whole days."""
        return self.dates is not None and self.dates.day_shift(needs_evidence=True) is not None
