"""An event table whose columns have been found but not yet understood."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._util.messages import Place, fault
from ..columns.coded import Coded, Locator, Rows
from ..columns.column import Column, at_rows


@dataclass(frozen=True)
class Events:
    """Columns with a value for each event.

    Attributes:
        cases: Two cases may have one name, and a case may have no event.
        symbols: The columns that together form the symbol, by name.
        times: The time, and then the columns that break its ties.
        attributes, event_attributes: Kept for each case, by its first value, and for each event.
        case_attributes, counts: With a value for each case instead.
        whole_cases: Whether each case is a trace as it stands, which no other file can add to.
        has_ids: Whether the cases' names are the data's own.
        files: Each event's file, if there are several.
        hosts, other_times, guessed: As in `Roles`.
        has_extent: Whether the last of the `times` is an end or a length, which sorts downwards.
        lacks_years: Whether the times have none, and the order of the rows shows where they turn.
        may_be_reversed: Whether times that fall show that the rows have the newest first.
    """

    place: Locator
    reading: Reading
    cases: Coded
    symbols: dict[str, Coded]
    times: tuple[Column, ...] = ()
    start: Column | None = None
    lifecycle: Coded | None = None
    mark: Column | None = None
    attributes: dict[str, Column] = field(default_factory=dict)
    case_attributes: dict[str, Column] = field(default_factory=dict)
    counts: NDArray[np.int64] | None = None
    whole_cases: bool = False
    has_ids: bool = True
    event_attributes: dict[str, Column] = field(default_factory=dict)
    files: Coded | None = None
    hosts: Coded | None = None
    other_times: tuple[Column, ...] = ()
    guessed: frozenset[str] = frozenset()
    has_extent: bool = False
    lacks_years: bool = False
    may_be_reversed: bool = True

    def take(self, rows: Rows) -> Events:
        """These rows, which may repeat. Every case stays."""
        return replace(
            self,
            place=at_rows(self.place, rows),
            cases=self.cases.take(rows),
            symbols={name: column.take(rows) for name, column in self.symbols.items()},
            times=tuple(column.take(rows) for column in self.times),
            start=self.start and self.start.take(rows),
            lifecycle=self.lifecycle and self.lifecycle.take(rows),
            mark=self.mark and self.mark.take(rows),
            attributes={name: column.take(rows) for name, column in self.attributes.items()},
            event_attributes={name: own.take(rows) for name, own in self.event_attributes.items()},
            files=self.files and self.files.take(rows),
            hosts=self.hosts and self.hosts.take(rows),
            other_times=tuple(column.take(rows) for column in self.other_times),
        )

    def fault(self, cause: str) -> ValueError:
        """An error about the whole table."""
        return fault(Place(str(self.reading.source)), cause)

    def noting(self, *notes: str, **skipped: int) -> Events:
        """With more to say in the summary."""
        known = self.reading
        counts = {**known.skipped, **{what: count for what, count in skipped.items() if count}}
        return replace(self, reading=replace(known, notes=known.notes + notes, skipped=counts))
