"""Turns a log's attributes into numbers. NaN is missing, and a category is its index."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.amounts import amount, are_amounts
from .._data.columns import objects
from .._data.sample import Sample
from .._data.times import microseconds, seconds
from .._util.messages import listing, quote, warn
from . import times
from .times import Floats

# A category of fewer cases is rare. Rare and unseen ones are all alike, so an id tells nothing.
_MIN_CASES = 5
_MAX_CATEGORIES = 125
_RARE = -1.0
# Whole numbers that rise this often from one case to the next, over so many cases, are their ids.
_RISING, _MIN_SERIAL = 0.9, 30

Source = Literal["case", "event", "mark", "workload"]
Kind = Literal["number", "span", "moment", "category"]
_KINDS: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "m": "span", "M": "moment"}


@dataclass(frozen=True)
class Attribute:
    """Something that guards may ask about. A moment counts in seconds after its case's start."""

    name: str
    source: Source
    kind: Kind
    categories: Sequence[str] = ()


class Encoded(NamedTuple):
    """An attribute's values as numbers: one for each case, or one `per_event`."""

    values: Floats
    per_event: bool


WORKLOAD = Attribute("open cases", "workload", "number")
# The event attribute that holds the workload, so that it stays with its events in a part of a log.
_WORKLOAD_COLUMN = "__pdfalearn_workload__"


def with_workload(sample: Sample, running: NDArray[np.bool_], finished: Sample | None) -> Sample:
    """`sample` with how many of its cases and the `finished` ones were open at each event."""
    counts = {_WORKLOAD_COLUMN: times.workload(sample, running, finished)}
    columns = replace(sample._columns, event_attributes=sample.event_attributes | counts)
    return Sample._wrap(sample._core, columns)


def choose(sample: Sample, ignore: Collection[str]) -> list[Attribute]:
    """The attributes of `sample`, each with the kind that its values have, but no serial id."""
    names = {**sample.attributes, **sample.event_attributes}
    for name in ignore:
        if name not in names:
            raise ValueError(f"ignore: no attribute is named {quote(name)}, only {listing(names)}")
    places: list[tuple[str, Source]] = [(name, "case") for name in sample.attributes]
    places += [(name, "event") for name in sample.event_attributes]
    places = [place for place in places if place[0] not in (*ignore, _WORKLOAD_COLUMN)]
    if sample.mark_kind == "category":
        places.append(("mark", "mark"))
    found = (_describe(sample, name, source) for name, source in places)
    return [attribute for attribute in found if not _is_serial(sample, attribute)]


def encode(sample: Sample, attribute: Attribute, latest: bool) -> Encoded | None:
    """An attribute's values, or `None` if the sample lacks it.

    With `latest`, an event attribute is given only as it stands after each case's last event.
    """
    found = _find(sample, attribute.name, attribute.source)
    if found is None:
        return None
    values, of_events = found
    if of_events and latest:
        values, of_events = _latest(values, sample.offsets), False
    if attribute.kind == "category":
        names, codes = _factorize(values)
        known: dict[str | None, float] = {n: i for i, n in enumerate(attribute.categories)}
        known[None] = np.nan
        indices = np.array([known.get(_text(name), _RARE) for name in names], float)
        return Encoded(indices[codes], of_events)
    reals = _reals(values, attribute)
    if attribute.kind == "moment":
        starts = times.starts(sample)
        reals -= np.repeat(starts, np.diff(sample.offsets)) if of_events else starts
    return Encoded(reals, of_events)


def _find(sample: Sample, name: str, source: Source) -> tuple[NDArray[Any], bool] | None:
    if source == "mark":
        codes, names = sample._core.mark_values(), sample._core.categories()
        if codes is None or names is None:
            return None
        if sample._core.has_end_marks():
            codes = np.delete(codes, times.mark_offsets(sample)[1:] - 1)
        return objects([*names, None])[np.nan_to_num(codes, nan=-1).astype(int)], True
    columns = sample.attributes if source == "case" else sample.event_attributes
    values = columns.get(_WORKLOAD_COLUMN if source == "workload" else name)
    return None if values is None else (values, source != "case")


def _is_serial(sample: Sample, attribute: Attribute) -> bool:
    """Whether it numbers the cases as they start. Every new case would lie past its last cut."""
    encoded = encode(sample, attribute, latest=True) if attribute.kind == "number" else None
    if encoded is None or sample.start_times is None or len(sample) < _MIN_SERIAL:
        return False
    values = encoded.values[np.argsort(sample.start_times, kind="stable")]
    return bool((values == values.round()).all() and np.mean(np.diff(values) > 0) >= _RISING)


def _describe(sample: Sample, name: str, source: Source) -> Attribute:
    found = _find(sample, name, source)
    assert found is not None
    values, of_events = found
    if values.dtype.kind in _KINDS:
        return Attribute(name, source, _KINDS[values.dtype.kind])
    names, codes = _factorize(values)
    kinds = {_kind(value) for value in names if _text(value) is not None}
    if len(kinds) == 1 and "category" not in kinds and source != "mark":
        return Attribute(name, source, kinds.pop())
    if source != "mark" and are_amounts(names):
        return Attribute(name, source, "number")
    if of_events:
        rows = np.repeat(np.arange(len(sample)), np.diff(sample.offsets))
        codes = np.unique(rows * len(names) + codes) % max(len(names), 1)
    cases = np.bincount(codes, minlength=len(names))
    common = np.argsort(-cases, kind="stable")[:_MAX_CATEGORIES]
    texts = {_text(names[code]) for code in common if cases[code] >= _MIN_CASES}
    return Attribute(name, source, "category", sorted(text for text in texts if text is not None))


def _kind(value: object) -> Kind:
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        return "number"
    if isinstance(value, date):
        return "moment"
    return "span" if isinstance(value, timedelta) else "category"


def _factorize(values: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct values, and each one's index among them."""
    if values.dtype != object:
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct.tolist(), codes
    cells = values.tolist()
    try:
        indices = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        # A cell that holds a list counts as its text.
        return _factorize(objects(map(_text, cells)))
    return list(indices), np.fromiter(map(indices.__getitem__, cells), np.intp, len(cells))


def _text(value: object) -> str | None:
    """A category's name, which is the same whether its column was read as text or not."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    text = "" if value is None else str(value)
    return text.lower() if text.lower() in ("true", "false") else text or None


def _reals(values: NDArray[Any], attribute: Attribute) -> Floats:
    if _KINDS.get(values.dtype.kind) == attribute.kind:
        reals = seconds(values)
    else:
        names, codes = _factorize(values)
        known = [_real(name, attribute.kind) for name in names]
        if None in known:
            warn(
                f"{quote(names[known.index(None)])} in {quote(attribute.name)} is not a "
                f"{attribute.kind}, as most values were in fitting: such values count as missing"
            )
        reals = np.array(known, float)[codes]
    return np.where(np.isfinite(reals), reals, np.nan)


def _real(value: Any, kind: Kind) -> float | None:
    """`None` if the value is of another kind."""
    if _text(value) is None:
        return math.nan
    if kind == "span":
        return value.total_seconds() if isinstance(value, timedelta) else None
    try:
        return microseconds("a moment", value) / 1e6 if kind == "moment" else float(value)
    except (OverflowError, TypeError, ValueError):
        return amount(value) if kind == "number" else None


def _latest(values: NDArray[Any], offsets: NDArray[np.intp]) -> NDArray[Any]:
    """For each case, the last value that one of its events has."""
    present = values == values
    if values.dtype == object:
        present = np.not_equal(values, np.array(None)) & present & (values != "")
    events = np.append(-1, np.flatnonzero(present))
    last = events[np.searchsorted(events, offsets[1:]) - 1]
    known = last >= offsets[:-1]
    latest = np.full(len(last), None, values.dtype if values.dtype.kind in "fmM" else object)
    latest[known] = values[last[known]]
    return latest
