"""Columns of events, as the core's monitor takes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._formats.columns.coded import Coded, as_names
from .._formats.columns.column import Column
from .._formats.options import TableOptions
from .._formats.tables.frames import frame_table
from .._formats.times.times import read_times
from .._formats.traces import carried
from .._util import polars as pl
from .._util.messages import listing

Floats: TypeAlias = NDArray[np.float64]

_ROLES = ("case", "symbol", "time", "mark")


class Texts(NamedTuple):
    """The cells of a column end to end, and the bytes in each."""

    text: str
    lengths: NDArray[np.uint32]


def _no_floats() -> Floats:
    return np.zeros(0)


def _no_flags() -> NDArray[np.bool_]:
    return np.zeros(0, bool)


@dataclass
class Rows:
    """Events in the order of their arrival. An empty column has no value in any row.

    Attributes:
        numbered: Whether the cases are integers.
        times: In seconds, or NaN.
        marked: Whether each row states its mark, which is among `reals` or `categories`.
        ticks: A time to tick at before each row.
        ends: Whether each row is its case's last.
    """

    cases: Texts | Coded
    symbols: Texts | Coded
    numbered: bool = False
    times: Floats = field(default_factory=_no_floats)
    marked: NDArray[np.bool_] = field(default_factory=_no_flags)
    reals: Floats = field(default_factory=_no_floats)
    categories: Texts = field(default_factory=lambda: Texts("", np.zeros(0, np.uint32)))
    ticks: Floats = field(default_factory=_no_floats)
    ends: NDArray[np.bool_] = field(default_factory=_no_flags)

    def __len__(self) -> int:
        return len(self.cases[1])

    def add_marks(self, column: Column, options: TableOptions) -> None:
        """Takes the marks of the kind that `options` have. A row with a null states none."""
        values = as_names(column.values) if options.mark_kind == "category" else column.values
        self.marked = values.is_not_null().to_numpy()
        if options.mark_kind == "category":
            self.categories = texts(values)
        else:
            self.reals, _ = carried.marks(column, np.arange(len(values)), options)


def texts(values: pl.Series) -> Texts:
    text = values.cast(pl.String).fill_null("")
    return Texts(text.str.join("").item() if len(text) else "", text.str.len_bytes().to_numpy())


def frame_rows(frame: Any, mark_kind: str | None) -> Rows:
    """The events of a table whose columns are named as the arguments of `Monitor.push`."""
    table = frame_table(frame)
    found = {role: table.names.index(role) for role in _ROLES if role in table.names}
    if lacking := [role for role in _ROLES[:2] if role not in found]:
        raise ValueError(
            f"the frame has no column {listing(lacking)}: name its columns case, symbol and, if "
            f"it has them, time and mark. The columns are {listing(table.names)}"
        )
    fetched = table.fetch(set(), set(found.values())).plain
    columns = {role: fetched[index] for role, index in found.items()}
    for column in columns.values():
        if column.values.dtype.is_nested():
            raise table.refusal(f"{column.name!r} holds {column.values.dtype}, not one value")
    cases, symbols = (as_names(columns[role].values) for role in _ROLES[:2])
    for role, values in ("case", cases), ("symbol", symbols):
        if values.has_nulls():
            place = columns[role].place(values.is_null().arg_true()[0])
            raise ValueError(f"{place}: the event has no {role}")
    rows = Rows(texts(cases), texts(symbols), cases.dtype.is_integer())
    if "time" in columns and columns["time"].values.count():
        rows.times = read_times(columns["time"], TableOptions({})).seconds()
    if "mark" in columns and mark_kind is not None:
        rows.add_marks(columns["mark"], TableOptions({"mark_kind": mark_kind}))
    return rows
