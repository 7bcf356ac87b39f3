"""A certificate, and how it reads."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, NamedTuple

from .._stats.event import Event
from .._util.text import Readable, counted, shares
from .misfit import Misfit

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


@dataclass(frozen=True)
class Certificate(Readable):
    """How far a model is from the source of some fresh traces.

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

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row for each distance: `distance`, `low` and `high`."""
        from .._util import polars as pl

        rows = [("tv", *self.tv), ("prefix_linf", *self.prefix_linf)]
        return pl.DataFrame(rows, schema=["distance", "low", "high"], orient="row")

    def __str__(self) -> str:
        confidence = (100 * (1 - Decimal(repr(self.delta)))).normalize()
        lines = [
            f"With {confidence:f}% confidence, from {counted(self.size, 'trace')}, the model's "
            "largest error in the probability of",
            f"  any set of traces (total variation) is {self.tv}",
            f"  any prefix (prefix L∞) is {self.prefix_linf}",
        ]
        if self.prefix_linf.low:
            seen, expected = shares(*self.witness_shares)
            lines.append(f"    {self.witness}: {seen} of the traces, {expected} in the model")
        lines += self._structure()
        lines += ["This assumes that", *(f"  {assumption}" for assumption in self.assumptions)]
        return "\n".join([*lines, *self.notes])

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
