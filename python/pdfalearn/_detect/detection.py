"""What a detector finds in a whole sample."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.symbols import END
from .._util.text import Readable, counted
from .explanation import Calibrated, Explanation, explain_rows

if TYPE_CHECKING:
    from polars import DataFrame

    from .._native.detector import _Band


# The alarms that a summary lists.
_LISTED = 10


@dataclass(frozen=True)
class Band:
    """The traces whose lengths lie in one range, and how many of them alarm.

    Attributes:
        shortest: The least length in the band.
        longest: The greatest, or `None` in the last band.
        traces: How many traces are in it.
        alarms: How many of those alarm.
    """

    shortest: int
    longest: int | None
    traces: int
    alarms: int

    @property
    def rate(self) -> float:
        """The share of its traces that alarm, or NaN if it has none."""
        return self.alarms / self.traces if self.traces else float("nan")

    def _lengths(self) -> str:
        if self.longest is None:
            return f"{self.shortest:,}+"
        return f"{self.shortest:,}" + f"-{self.longest:,}" * (self.longest > self.shortest)


def to_bands(bands: Sequence[_Band]) -> tuple[Band, ...]:
    """The core's bands, each of which reaches up to the next."""
    ends: list[int | None] = [band["shortest"] - 1 for band in bands[1:]]
    pairs = zip(bands, [*ends, None], strict=True)
    return tuple(Band(longest=end, **band) for band, end in pairs)


def band_table(bands: Sequence[Band], title: str = "traces") -> str:
    rows = [("length", title, "alarms", "rate")]
    for band in bands:
        rate = f"{band.rate:.2%}" if band.traces else "-"
        rows.append((band._lengths(), f"{band.traces:,}", f"{band.alarms:,}", rate))
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.rjust, row, widths)) for row in rows)


@dataclass(frozen=True, eq=False)
class Detection(Readable):
    """The outcome of `Detector.detect`.

    Attributes:
        pvalues: Each row's p-value.
        complete: Whether the traces were taken to have ended, unless they may be open.
        running: For each row, whether it was judged as a trace that is still running.
    """

    pvalues: NDArray[np.float64]
    complete: bool
    running: NDArray[np.bool_] = field(repr=False)
    _detector: Calibrated = field(repr=False)
    _sample: Sample = field(repr=False)

    @property
    def _rate(self) -> float:
        return self._detector._core.false_alarm_rate()

    @property
    def alarms(self) -> NDArray[np.bool_]:
        """For each row, whether it alarms."""
        return self.pvalues <= self._rate

    @property
    def bands(self) -> tuple[Band, ...]:
        """The alarms by length, in the detector's bands. A row stands for its count."""
        bands = self._detector._core.bands()
        starts = [band["shortest"] for band in bands]
        places = np.searchsorted(starts, np.diff(self._sample.offsets), side="right") - 1
        counts, alarms = self._sample.counts, self.alarms
        for index, band in enumerate(bands):
            band["traces"] = int(counts[places == index].sum())
            band["alarms"] = int(counts[(places == index) & alarms].sum())
        return to_bands(bands)

    def explain(self, row: int) -> Explanation:
        """Where the trace in this row goes wrong."""
        row, size = operator.index(row), len(self._sample)
        if not -size <= row < size:
            raise IndexError(f"no row {row} in a sample of {size}")
        return next(self._explain([row]))

    def _explain(self, rows: Sequence[int]) -> Iterator[Explanation]:
        return explain_rows(self._detector, self._as_judged, rows, self.complete)

    @cached_property
    def _as_judged(self) -> Sample:
        """The sample with its running rows stated, which a few rows by themselves cannot show."""
        return Sample(self._sample, unfinished=self.running)

    def _oddest(self, limit: int | None = None) -> Iterator[tuple[int, Explanation]]:
        """The rows that alarm, by rising p-value, with their explanations."""
        rows = np.flatnonzero(self.alarms)
        order = rows[np.argsort(self.pvalues[rows], kind="stable")][:limit].tolist()
        return zip(order, self._explain(order), strict=True)

    def _headline(self) -> str:
        total, alarms = self._sample.total, int(self._sample.counts[self.alarms].sum())
        share = f" ({alarms / total:.2%})" if alarms else ""
        traces = counted(total, "trace" if self.complete else "running trace")
        running = int(self._sample.counts[self.running].sum()) if self.complete else 0
        note = f"; {running:,} may be open, and were judged as running" if running else ""
        return (
            f"{counted(alarms, 'alarm')} in {traces}{share}, "
            f"at a false-alarm rate of {100 * self._rate:g}%{note}"
        )

    def _summary(self, limit: int) -> str:
        lines, ids, counts = [self._headline()], self._sample.ids, self._sample.counts
        for row, explanation in self._oddest(limit):
            name = f"row {row:,}" if ids is None else f"id {ids[row : row + 1].tolist()[0]!r}"
            copies = f" ({counts[row]:,} copies)" if counts[row] > 1 else ""
            lines.append(f"  {name}{copies}: {explanation}")
        if (more := int(self.alarms.sum()) - limit) > 0:
            lines.append(f"  and {more:,} more")
        return "\n".join([*lines, band_table(self.bands)])

    def __str__(self) -> str:
        return self._summary(_LISTED)

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row for each of the sample's, and the alarms explained.

        Ids and symbols are text. `observed` is null at a trace's end, and so is that in `expected`.
        """
        from .._util import polars as pl

        sample, rows = self._sample, np.arange(len(self._sample))
        columns: dict[str, Any] = {"row": rows}
        if sample.ids is not None:
            columns["id"] = pl.Series([_text(id) for id in sample.ids.tolist()], dtype=pl.String)
        if sample.start_times is not None:
            columns["time"] = sample.start_times
        if sample.total > len(sample):
            columns["count"] = sample.counts
        columns |= {"length": np.diff(sample.offsets), "pvalue": self.pvalues, "alarm": self.alarms}
        explained = [
            (row, e.reason, e.position, _text(e.observed), list(map(_text, e.expected)), e.detail)
            for row, e in self._oddest()
        ]
        schema: dict[str, Any] = {
            "row": int,
            "reason": str,
            "position": int,
            "observed": str,
            "expected": list[str],
            "detail": str,
        }
        reasons = pl.DataFrame(explained, schema=schema, orient="row")
        return pl.DataFrame(columns).join(reasons, on="row", how="left").sort("row")

    def plot(self, ax: Any = None) -> Any:
        """Draw the p-values along the sample, with each alarm's reason and the share that alarms.

        Returns the matplotlib axes.
        """
        from .._viz.alarms import plot_alarms

        def reasons(rows: list[int]) -> list[str]:
            return [found.reason for found in self._explain(rows)]

        counts, times = self._sample.counts.astype(float), self._sample.start_times
        return plot_alarms(ax, self._headline(), self._rate, self.pvalues, counts, times, reasons)


def _text(value: object) -> str | None:
    return None if value is None or value is END else str(value)
