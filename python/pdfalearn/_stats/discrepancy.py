"""The event on which two samples differ most, and what it proves about their sources."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .._data.sample import Sample, Words, as_samples
from .._native import statistics
from .._util import checks
from .._util.job import job
from .._util.text import Readable, shares
from .event import Event, Predicate, count_matches, event_from_native

Events: TypeAlias = Literal["words", "prefixes", "factors"]
MarkSets: TypeAlias = Literal["sup", "tv", "ks"]
Method: TypeAlias = Literal["thesis", "tight"]

# The growth bound of a user's own events does not depend on the samples.
_NO_SHAPE: statistics._Shape = {
    "alphabet_size": 0,
    "nb_categories": 0,
    "longest": 0,
    "missing_marks": False,
}


@dataclass(frozen=True)
class Discrepancy(Readable):
    """The largest gap between two samples over a family of events.

    Attributes:
        value: The gap, `abs(p_a - p_b)`.
        event: The witness. Of several, it is the shortest and then the first in sorted order.
            Of your own events, it is the first of them, as you gave it.
        p_a: The share of the first sample that is in the event.
        p_b: The share of the second.
        sizes: The traces in each sample.
    """

    value: float
    event: Event | Predicate
    p_a: float
    p_b: float
    sizes: tuple[int, int]
    _family: tuple[str, str | None, int | None, statistics._Shape] = field(repr=False, hash=False)

    def radius(self, delta: float) -> float:
        """Δ(δ): with probability 1 - δ, the sources' discrepancy is at least `value` less this.

        With the same probability it is at most `value` plus this.
        """
        return self._growth().radius(self.sizes, checks.fraction("delta", delta))

    def interval(self, delta: float, *, method: Method = "thesis") -> tuple[float, float]:
        """Bounds within [0, 1] that hold the sources' discrepancy with probability 1 - δ.

        `method="tight"` is several times narrower, and needs the samples to be independent.
        """
        delta = checks.fraction("delta", delta)
        return self._growth().interval(self.value, self.sizes, delta, _is_tight(method))

    def verdict(
        self, delta: float, mu: float | None = None, *, method: Method = "thesis"
    ) -> Literal["distinct", "close", "unclear"]:
        """What the samples prove, with a chance of at most `delta` that it is false.

        The sources are `"distinct"`, or else `"close"` if their discrepancy is below `mu`.
        `method` is as in `interval`.
        """
        delta, mu = checks.fraction("delta", delta), None if mu is None else checks.real("mu", mu)
        return self._growth().verdict(self.value, self.sizes, delta, mu, _is_tight(method))

    def _growth(self) -> statistics.Growth:
        return statistics.Growth(*self._family)

    def __str__(self) -> str:
        name = getattr(self.event, "__name__", self.event)
        return "{}: {} of a, {} of b".format(name, *shares(self.p_a, self.p_b))


def _is_tight(method: Method) -> bool:
    return checks.choice("method", method, ("thesis", "tight")) == "tight"


def _own_events(events: object, marks: object, depth: object) -> list[Event | Predicate]:
    if not isinstance(events, Iterable):
        kind = type(events).__name__
        raise TypeError(f"events must be the name of a family or a list of events, not {kind}")
    own = list(events)
    if not own:
        raise ValueError("events is empty: give at least one")
    for place, event in enumerate(own):
        if not isinstance(event, Event) and not callable(event):
            raise TypeError(f"events[{place}] must be an Event or a function, not {event!r:.60}")
    if marks is not None or depth is not None:
        raise ValueError("marks and depth are for a named family, not for a list of events")
    return own


def _widest(events: list[Event | Predicate], a: Sample, b: Sample) -> Discrepancy:
    for name, sample in ("first", a), ("second", b):
        if not len(sample):
            raise ValueError(f"the {name} sample is empty")
    m, n = a.total, b.total
    counts = zip(events, count_matches(events, a), count_matches(events, b), strict=True)
    event, in_a, in_b = max(counts, key=lambda found: abs(found[1] * n - found[2] * m))
    family = "listed", None, len(events), _NO_SHAPE
    value = abs(in_a * n - in_b * m) / (m * n)
    return Discrepancy(value, event, in_a / m, in_b / n, (m, n), family)


def _check_family(events: Events, marks: MarkSets | None, depth: int | None) -> int | None:
    checks.choice("events", events, ("words", "prefixes", "factors"))
    checks.choice("marks", marks, (None, "sup", "tv", "ks"))
    return checks.optional_integer("depth", depth, 1)


def discrepancy(
    a: Words,
    b: Words,
    *,
    events: Events | Iterable[Event | Predicate] = "prefixes",
    marks: MarkSets | None = None,
    depth: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Discrepancy:
    """Find the event whose shares of `a` and `b` are furthest apart, exactly.

    Its certificate needs thousands of traces a side. With fewer, use `compare`.

    Args:
        a: A sample.
        b: Another, with the same kind of marks.
        events: A trace is x (`"words"`, which ignores marks), starts with x (`"prefixes"`), or
            contains x, where its start and end count as symbols (`"factors"`). Or a list of your
            own, chosen before seeing the data: each an `Event`, or a function that says whether a
            trace, as a tuple of symbols, is in the event.
        marks: The sets for the mark that ends x: single categories (`"sup"`), all sets of
            categories (`"tv"`) or half-lines (`"ks"`). By default, `"tv"` or `"ks"` as the marks
            require.
        depth: The longest x. By default there is no limit, or 3 for factors. To certify marked
            prefixes, choose it before seeing the data.
        threads: How many threads to use; by default, every core.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.
    """
    if not isinstance(events, str):
        return _widest(_own_events(events, marks, depth), *as_samples(a, b))
    depth = _check_family(events, marks, depth)
    a, b = as_samples(a, b)
    work = job("discrepancy", threads, progress)
    found = statistics.discrepancy(a._core, b._core, events, marks, depth, work)
    event = event_from_native(found["event"], a, b)
    if events == "words" and found["event"]["at_end"]:
        event = Event("word", found["event"]["symbols"])
    value, counts, sizes = found["value"], found["counts"], (a.total, b.total)
    family = events, found["marks"], depth, found["shape"]
    return Discrepancy(value, event, counts[0] / sizes[0], counts[1] / sizes[1], sizes, family)


def words_needed(
    mu: float,
    delta: float,
    *,
    events: Events | Iterable[Event | Predicate] = "prefixes",
    marks: MarkSets | None = None,
    depth: int | None = None,
    alphabet_size: int | None = None,
    nb_categories: int | None = None,
    missing_marks: bool = False,
    method: Method = "thesis",
) -> int:
    """The fewest traces a side at which `verdict(delta, mu)` is sure to be clear.

    With either method, a clear verdict then has probability 1, whatever the sources are.

    Args:
        mu: The discrepancy below which sources count as close.
        delta: The chance of a false verdict.
        events: As in `discrepancy`.
        marks: As in `discrepancy`, but `None` means samples without marks.
        depth: As in `discrepancy`. Marked prefixes need one.
        alphabet_size: The number of symbols, which factors need.
        nb_categories: The number of categories, which `"sup"` and `"tv"` need.
        missing_marks: Whether some marks are missing, as the first of a case's durations is.
        method: As in `verdict`.
    """
    mu, delta, tight = checks.real("mu", mu), checks.fraction("delta", delta), _is_tight(method)
    if not isinstance(events, str):
        size = len(_own_events(events, marks, depth))
        growth = statistics.Growth("listed", None, size, _NO_SHAPE)
        return growth.words_needed(mu, delta, tight)
    depth = _check_family(events, marks, depth)
    if events == "prefixes" and marks is not None and depth is None:
        raise ValueError("the bound for marked prefixes needs a depth")
    if events == "factors" and alphabet_size is None:
        raise ValueError("the bound for factors needs alphabet_size")
    if marks in ("sup", "tv") and nb_categories is None:
        raise ValueError(f"the bound for marks={marks!r} needs nb_categories")
    shape: statistics._Shape = {
        "alphabet_size": checks.optional_integer("alphabet_size", alphabet_size) or 0,
        "nb_categories": checks.optional_integer("nb_categories", nb_categories, 1) or 0,
        "longest": 0,
        "missing_marks": checks.flag("missing_marks", missing_marks),
    }
    return statistics.Growth(events, marks, depth, shape).words_needed(mu, delta, tight)
