"""How well a predictor does on the prefixes of some traces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.symbols import Symbol
from .._util import polars as pl
from .._util.text import Readable, counted, format_mark, symbol_name
from . import times
from .times import Floats

if TYPE_CHECKING:
    from .._native.predictor import Forecast

# A time within this share of an interval's end is inside it: sums of durations are rounded.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Evaluation(Readable):
    """How well a predictor does. A figure that the traces cannot give is `None`.

    The next symbol is scored at each event and at each end. The time and the outcomes are scored
    after each event but a trace's last, in finished cases only.

    Attributes:
        accuracy: The share of the symbols and ends that were the likeliest.
        bits: The mean of their surprisals, without the `unseen` ones.
        mae: The mean absolute error of the remaining time, in seconds.
        coverage: The share of the remaining times that were in their interval, of this `level`.
        auc: By outcome, the area under the ROC curve, on prefixes in which it has not occurred.
        brier: By outcome, the mean squared error of its probability, on the same prefixes.
        prefixes: How many symbols and ends were scored.
        unseen: How many of them are symbols that the model lacks. Each counts as a miss.
        open_cases: How many cases were taken as still open.
    """

    accuracy: float
    bits: float
    mae: float | None
    coverage: float | None
    level: float
    auc: Mapping[Symbol, float | None]
    brier: Mapping[Symbol, float | None]
    prefixes: int
    unseen: int
    open_cases: int = 0

    def to_frame(self) -> pl.DataFrame:
        """A row for each figure: `measure`, `outcome` and `value`."""
        rows: list[tuple[str, str | None, float | None]] = [
            (name, None, getattr(self, name)) for name in ("accuracy", "bits", "mae", "coverage")
        ]
        for name, values in ("auc", self.auc), ("brier", self.brier):
            rows += [(name, str(outcome), value) for outcome, value in values.items()]
        schema = {"measure": pl.String, "outcome": pl.String, "value": pl.Float64}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def __str__(self) -> str:
        unseen = f", {counted(self.unseen, 'unseen symbol')} aside" if self.unseen else ""
        lines = [
            f"next: {self.accuracy:.1%} right of {self.prefixes:,}; {self.bits:.3f} bits{unseen}"
        ]
        if self.mae is not None:
            lines.append(
                f"remaining time: off by {format_mark(self.mae, True)} on average; "
                f"{self.coverage:.1%} inside the {100 * self.level:g}% interval"
            )
        for outcome, auc in self.auc.items():
            figures = {"AUC": auc, "Brier score": self.brier[outcome]}
            known = [f"{name} {value:.3f}" for name, value in figures.items() if value is not None]
            lines.append(f"{symbol_name(outcome)}: {', '.join(known) or 'no prefix before it'}")
        if self.open_cases:
            lines.append(f"{self.open_cases:,} still open: only their events so far are scored")
        return "\n".join(lines)


def evaluate(
    sample: Sample,
    is_open: NDArray[np.bool_],
    forecast: Forecast,
    symbols: Sequence[Symbol],
    outcomes: Sequence[Symbol],
    level: float,
) -> Evaluation:
    """`forecast` is for every prefix of `sample`, by a model with these `symbols`."""
    # Each prefix stands at the place of what follows it: an event, or its trace's end.
    lengths = np.diff(sample.offsets)
    rows = np.repeat(np.arange(len(sample)), lengths + 1)
    firsts = sample.offsets + np.arange(len(sample) + 1)
    first, last = firsts[rows], firsts[rows + 1] - 1
    places, weights = np.arange(len(rows)), sample.counts[rows].astype(float)
    weights[firsts[1:][is_open] - 1] = 0.0
    inner = (first < places) & (places < last) & ~is_open[rows]

    indices = {str(symbol): index for index, symbol in enumerate(symbols)}
    own = np.array([indices.get(str(symbol), -2) for symbol in sample.symbols], np.int64)
    came = np.insert(own[sample.codes], sample.offsets[1:], -1)
    seen = (came != -2) & (weights > 0)
    with np.errstate(divide="ignore"):
        surprisals = -np.log2(forecast["actual"][seen])

    mae = coverage = None
    if sample.mark_kind == "real" and len(forecast["remaining"]):
        gaps = times.durations(sample)
        if not sample._core.has_end_marks():
            gaps = np.insert(gaps, sample.offsets[1:], 0.0)
        # Extended precision keeps a late trace's times from drowning in the sum of all before it.
        sums = np.append(0.0, np.cumsum(gaps, dtype=np.longdouble))
        left = (sums[last + 1] - sums[:-1]).astype(float)
        low, high = forecast["remaining_low"], forecast["remaining_high"]
        median = forecast["remaining"]
        inside = (low * (1 - _ROUNDING) <= left) & (left <= high * (1 + _ROUNDING))
        mae, coverage = (_mean(v[inner], weights[inner]) for v in (np.abs(median - left), inside))

    auc, brier = {}, {}
    for outcome, chances in zip(outcomes, forecast["outcomes"], strict=True):
        before = np.append(0, np.cumsum(came == indices[str(outcome)]))
        scored = inner & (before[:-1] == before[first])
        comes = (before[last] > before[:-1])[scored]
        auc[outcome] = _auc(chances[scored], comes, weights[scored])
        brier[outcome] = _mean((chances[scored] - comes) ** 2, weights[scored])

    return Evaluation(
        accuracy=float(np.average(forecast["next"] == came, weights=weights)),
        bits=float(np.average(surprisals, weights=weights[seen])),
        mae=mae,
        coverage=coverage,
        level=level,
        auc=auc,
        brier=brier,
        prefixes=round(weights.sum()),
        unseen=round(weights[~seen].sum()),
        open_cases=int(sample.counts[is_open].sum()),
    )


def _mean(values: Floats | NDArray[np.bool_], weights: Floats) -> float | None:
    return float(np.average(values, weights=weights)) if len(values) else None


def _auc(scores: Floats, comes: NDArray[np.bool_], weights: Floats) -> float | None:
    """The chance that a prefix that leads to the outcome scores above one that does not."""
    if comes.all() or not comes.any():
        return None
    ranks = np.unique(scores, return_inverse=True)[1]
    yes, no = (np.bincount(ranks, weights * side) for side in (comes, ~comes))
    return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
