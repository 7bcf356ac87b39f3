"""A certificate, and how it reads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, NamedTuple

from .._stats.event import Event
from .._util.text import Readable, counted, format_mark, shares
from .misfit import Misfit
from .variation import WIDE

if TYPE_CHECKING:
    from polars import DataFrame

_LISTED_MISFITS = 5


def rounded(bound: float, *, up: bool) -> str:
    """A bound to two digits, rounded away from what it bounds, so that it stays true."""
    digits = Context(prec=2, rounding=ROUND_CEILING if up else ROUND_FLOOR)
    return f"{float(digits.plus(Decimal(repr(bound)))):g}"


class Bounds(NamedTuple):
    """A distance is at least `low` and at most `high`."""

    low: float
    high: float

    def __str__(self) -> str:
        most = f"at most {rounded(self.high, up=True)}"
        return f"at least {rounded(self.low, up=False)} and {most}" if self.low else most


class Gap(NamedTuple):
    """An event, with its share of the traces and its probability in the model."""

    event: Event
    share: float
    probability: float


@dataclass(frozen=True)
class Certificate(Readable):
    """How far a model is from the source of some traces.

    Under `assumptions`, all the bounds hold together with probability `1 - delta`.

    Attributes:
        tv: Bounds on the total variation: the model's largest error on any set of traces.
        prefix_linf: Bounds on its largest error on one prefix, which may end with `END`.
        witness: A prefix on which the traces and the model differ much. It gives
            `prefix_linf.low`, and proves nothing if that is 0.
        witness_shares: Its share of the traces, and its probability in the model.
        structure_pvalue: For the hypothesis that some probabilities on the model's graph give the
            source. It is a separate test, outside `delta`, and `None` if it was not run.
        misfits: Where the graph is wrong, at a p-value of at most `delta`, the clearest first.
        assumptions: What the bounds rest on, in words.
        notes: What else a reader should know, such as that a bound is too wide to use.
        tv_any_source: An upper bound on the total variation that does not rest on `mu`.
        size: The number of traces.
        delta: The risk.
        mu: The distinguishability that was given.
        marks: Bounds on its largest error on a prefix whose last mark is at most some value, or in
            some set of categories. It is `None` unless the model and the traces have such marks.
        duration: Bounds on its largest error in the probability that a trace's real marks add up
            to at most some time, which is the Kolmogorov-Smirnov distance; or `None`.
        tv_floor: About the `tv.high` that the model would get if it were the source itself. It is
            NaN if the traces are not fresh, or too many to simulate.
        depth: If given, `tv` is that of each trace's first events, so many at most.
        fresh: Whether the traces were taken as fresh. If not, `tv` is 0 to 1, and every `low` is 0.
        open_cases: How many cases look still open. The bounds take them as ended.
    """

    tv: Bounds
    prefix_linf: Bounds
    witness: Event
    witness_shares: tuple[float, float]
    structure_pvalue: float | None
    misfits: tuple[Misfit, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    tv_any_source: float
    size: int
    delta: float
    mu: float | None
    marks: Bounds | None = None
    duration: Bounds | None = None
    tv_floor: float = field(default=math.nan, compare=False)
    depth: int | None = None
    fresh: bool = True
    open_cases: int = 0
    _marks_gap: Gap | None = field(default=None, repr=False)
    _duration_gap: Gap | None = field(default=None, repr=False)
    _seconds: bool = field(default=False, repr=False)

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row for each distance: `distance`, `low` and `high`."""
        from .._util import polars as pl

        named = ((name, getattr(self, name)) for name in ("tv", "prefix_linf", "marks", "duration"))
        rows = [(name, *bounds) for name, bounds in named if bounds]
        return pl.DataFrame(rows, schema=["distance", "low", "high"], orient="row")

    def __str__(self) -> str:
        assumptions = (f"  {assumption}" for assumption in self.assumptions)
        lines = [*self._bounds(), *self._structure(), "This assumes that", *assumptions]
        return "\n".join([*lines, *self.notes])

    def _bounds(self) -> Iterator[str]:
        """A line for each distance. Total variation comes last if it says little."""
        confidence = (100 * (1 - Decimal(repr(self.delta)))).normalize()
        yield (
            f"With {confidence:f}% confidence, from {counted(self.size, 'trace')}, the model's "
            "largest error in the probability of"
        )
        is_wide = self.tv.high - self.tv.low > WIDE
        if self.fresh and not is_wide:
            yield from self._variation()
        yield f"  any prefix (prefix L∞) is {self.prefix_linf}"
        if self.prefix_linf.low:
            yield _evidence(self.witness, *self.witness_shares)
        if self.marks:
            limit = "a limit on the time of its last step" if self._seconds else "its last mark"
            yield f"  any prefix with {limit} (marks) is {self.marks}"
            if self.marks.low and self._marks_gap:
                yield _evidence(*self._marks_gap)
        if self.duration:
            total = (
                "taking at most any given time" if self._seconds else "any limit on a trace's sum"
            )
            yield f"  {total} (duration) is {self.duration}"
            if self.duration.low and (gap := self._duration_gap):
                assert isinstance(gap.event.marks, float)
                time = format_mark(gap.event.marks, self._seconds)
                yield _evidence(f"at most {time} in all", gap.share, gap.probability)
        if self.fresh and is_wide:
            yield from self._variation()

    def _variation(self) -> Iterator[str]:
        cut = f", cut to {counted(self.depth, 'event')}" if self.depth else ""
        yield f"  any set of traces{cut} (total variation) is {self.tv}"
        if not math.isnan(self.tv_floor):
            yield f"    a perfect model would get about {self.tv_floor:.2g} from as many traces"

    def _structure(self) -> list[str]:
        if self.structure_pvalue is None:
            return []
        if not self.misfits:
            return [f"No fault was found in the graph (p = {self.structure_pvalue:.2g})."]
        pvalue = f"= {self.structure_pvalue:.2g}" if self.structure_pvalue > 1e-99 else "< 1e-99"
        lines = [f"  {misfit}" for misfit in self.misfits[:_LISTED_MISFITS]]
        if more := len(self.misfits) - len(lines):
            lines.append(f"  and {more:,} more")
        return [f"The graph is wrong (p {pvalue}):", *lines]


def _evidence(event: object, share: float, probability: float) -> str:
    return "    {}: {} of the traces, {} in the model".format(event, *shares(share, probability))
