"""What a sample knows of its rows that the core has no use for: ids and attributes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.formats import Names
from .._util import polars as pl
from .saved_options import MARK_OPTIONS, SavedOptions
from .summary import Reading
from .templates import Templates

# Floats hold every integer up to this.
EXACT_INTEGERS = 2**53


def objects(values: Iterable[Any]) -> NDArray[Any]:
    """A flat array of `values` as they are: text is not padded, and numbers do not become text."""
    return np.fromiter(values.tolist() if isinstance(values, np.ndarray) else values, dtype=object)


@dataclass(frozen=True, eq=False)
class Columns:
    """Arrays with a value per row or event, which are made read-only, and what holds for all."""

    # `Names` become Python objects only for `id_array`, which learning never asks for.
    ids: NDArray[Any] | Names | None = None
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    templates: Templates | None = None
    # It describes the whole, so a part or a sum of samples has none.
    reading: Reading | None = None
    # Aligned with the sample's codes, so whatever moves or drops events must do so here too.
    event_attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    options: SavedOptions | None = None
    # Whether the times came without a zone. They are held as if in UTC, but not written so.
    has_local_times: bool = False

    def __post_init__(self) -> None:
        named = (*self.attributes.values(), *self.event_attributes.values())
        for array in (self.ids, *named):
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __reduce__(self) -> tuple[type[Columns], tuple[Any, ...]]:
        return Columns, tuple(getattr(self, own.name) for own in fields(self))

    @cached_property
    def id_array(self) -> NDArray[Any] | None:
        if not isinstance(self.ids, Names):
            return self.ids
        array = np.fromiter(self.ids, object, len(self.ids))
        array.flags.writeable = False
        return array

    def select(self, rows: NDArray[np.intp], offsets: NDArray[np.intp]) -> Columns:
        """Those of some rows of a sample with these `offsets`."""
        chosen = Columns(
            None if self.ids is None else self.ids[rows],
            {name: values[rows] for name, values in self.attributes.items()},
            self.templates,
            options=self.options,
            has_local_times=self.has_local_times,
        )
        if not self.event_attributes:
            return chosen
        events = spread(offsets[rows + 1] - offsets[rows], offsets[rows])
        return replace(chosen, event_attributes=self.of_events(events))

    def of_events(self, events: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The event attributes at some indices, or under a mask."""
        return {name: values[events] for name, values in self.event_attributes.items()}

    def concat(self, other: Columns, rows: tuple[int, int], events: tuple[int, int]) -> Columns:
        """These and then the other's, given each side's size. What one lacks is missing there."""
        return Columns(
            _join(self.id_array, other.id_array, rows),
            _join_named(self.attributes, other.attributes, rows),
            Templates.union(self.templates, other.templates),
            event_attributes=_join_named(self.event_attributes, other.event_attributes, events),
            options=self.options or other.options,
            has_local_times=self.has_local_times or other.has_local_times,
        )

    def without_marks(self) -> Columns:
        """These for a sample whose marks are no longer those that were read."""
        return replace(self, options=self.options and self.options.without(*MARK_OPTIONS))


def _join_named(
    first: Mapping[str, NDArray[Any]], second: Mapping[str, NDArray[Any]], sizes: tuple[int, int]
) -> dict[str, NDArray[Any]]:
    return {name: _join(first.get(name), second.get(name), sizes) for name in {**first, **second}}


def _join(first: NDArray[Any] | None, second: NDArray[Any] | None, sizes: tuple[int, int]) -> Any:
    known = [array for array in (first, second) if array is not None]
    if not known:
        return None
    kinds = {array.dtype.kind for array in known}
    floats = kinds <= set("iuf") and all(map(_fits_floats, known))
    alike = len(kinds) == 1 or floats
    if kinds == {"M"}:
        known = _in_one_unit(known)
    if len(known) == 2 and alike:
        return np.concatenate(known)
    # None becomes NaN in an array of floats, and NaT in one of times or durations.
    dtype = known[0].dtype if kinds in ({"f"}, {"M"}, {"m"}) else np.dtype(object)
    parts = zip((first, second), sizes, strict=True)
    return np.concatenate(
        [np.full(n, None, dtype) if part is None else part.astype(dtype) for part, n in parts]
    )


def _fits_floats(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" or bool((np.abs(values.astype(float)) < EXACT_INTEGERS).all())


def _in_one_unit(times: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """NumPy would take the finer unit, and wrap round the times that are outside its range."""
    years = np.concatenate([t[~np.isnat(t)].astype("datetime64[Y]").astype(int) for t in times])
    if len({t.dtype for t in times}) == 1 or (np.abs(years) < 292).all():
        return times
    return [t.astype("datetime64[us]") for t in times]


def spread(lengths: NDArray[np.intp], firsts: NDArray[np.intp]) -> NDArray[np.intp]:
    """The runs `firsts[i], firsts[i] + 1, …` of `lengths[i]` numbers each, end to end."""
    shifts = firsts - (np.cumsum(lengths) - lengths)
    runs: NDArray[np.intp] = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
    return runs


def are_gaps(seconds: NDArray[np.float64], offsets: NDArray[np.intp]) -> bool:
    """Whether durations run from event to event. No row's first event then has one."""
    return bool(np.isnan(seconds[offsets[:-1][offsets[:-1] < offsets[1:]]]).all())


def series(values: NDArray[Any] | tuple[Any, ...]) -> pl.Series:
    """`values` as a polars column. That has one type, so values of several become text."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(values, nan_to_null=True)
    # A sum of samples may have put a missing float among objects.
    cells = [None if isinstance(v, float) and v != v else v for v in values]
    if {type(cell) for cell in cells if cell is not None} in ({int}, {float}, {bool}):
        return pl.Series(cells)
    return pl.Series([cell if cell is None else str(cell) for cell in cells], dtype=pl.String)


def in_row_order(values: Any, ids: NDArray[Any] | None) -> Any:
    """A pandas column that is indexed by case, in the order of the `ids`. Others stay as they are.

    An index of plain integers without a name may only be positions, so it says nothing.
    """
    index = getattr(values, "index", None)
    if ids is None or not hasattr(index, "get_indexer"):
        return values
    assert index is not None
    if (index.name is None and index.dtype.kind in "iu") or not index.is_unique:
        return values
    places = index.map(str).get_indexer(list(map(str, ids.tolist())))
    if (places < 0).all():
        return values
    if (places < 0).any():
        raise ValueError(f"the index has some of the cases, but not {ids[places.argmin()]!r}")
    return values.iloc[places]
