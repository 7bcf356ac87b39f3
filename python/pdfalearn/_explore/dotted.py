"""The dotted chart, which shows a log's events against the calendar."""

from __future__ import annotations

import base64
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.times import readable_times, seconds
from .._util import checks
from .._viz import dot, figure

# The colours of the symbol that comes most in batches, of the commonest others, and of all the
# rest.
_COLOURS = ("#000000", *figure.COLOURS, "#56b4e9", "#8c6d31", "#b8bec6")
# The columns and rows of the page's chart, and of the plot.
_PAGE_GRID, _PLOT_GRID = (400, 150), (1000, 500)
# The chart spans the times of all but this share of the events at each end, and this much more.
_STRAY_EVENTS, _MARGIN = 0.001, 1.0


class Dots(NamedTuple):
    """A grid with a column for each stretch of time, and a row for each stretch of the cases.

    Attributes:
        cells: 0 where there is no event, and else 1 plus the commonest one's place in `names`.
        names: The commonest symbols, and last perhaps all the others.
        first, last: The times at the left and at the right.
    """

    cells: NDArray[np.uint8]
    names: list[str]
    first: Any
    last: Any


def _dots(sample: Sample, width: int, height: int) -> Dots | None:
    """The cases are in the order of their starts. It is `None` unless the events' times differ."""
    if sample.times is None or sample.start_times is None:
        return None
    times = seconds(sample.times)
    if np.isnan(times).all():
        return None
    low, high = np.nanquantile(times, [_STRAY_EVENTS, 1 - _STRAY_EVENTS])
    shown = np.flatnonzero(np.abs(times - (low + high) / 2) <= (0.5 + _MARGIN) * (high - low))
    if not len(shown) or (span := np.ptp(times[shown])) == 0:
        return None
    ranks = np.argsort(np.argsort(sample.start_times, kind="stable"))
    height = min(height, len(sample))
    rows = np.repeat(ranks * height // len(sample), np.diff(sample.offsets))[shown]
    columns = ((times[shown] - times[shown].min()) / span * (width - 1)).round().astype(int)

    often = np.bincount(sample.codes[shown], minlength=len(sample.symbols))
    order = np.argsort(-often, kind="stable")[: np.count_nonzero(often)]
    # Batches make thin lines, which only the darkest colour shows.
    spans = np.bincount(np.unique(sample.codes[shown].astype(int) * width + columns) // width)
    common = order[: len(_COLOURS) - 1]
    densest = max(common, key=lambda code: often[code] / spans[code] ** 2)
    order = np.append(densest, order[order != densest])
    places = np.zeros(len(often), int)
    places[order] = np.minimum(np.arange(len(order)), len(_COLOURS) - 1)
    keys = (rows * width + columns) * len(_COLOURS) + places[sample.codes[shown]]
    counts = np.bincount(keys, minlength=height * width * len(_COLOURS)).reshape(height, width, -1)
    cells = np.where(counts.any(axis=2), 1 + counts.argmax(axis=2), 0).astype(np.uint8)
    names = [dot.name(sample.symbols[code]) for code in order[: len(_COLOURS)]]
    if len(order) > len(_COLOURS):
        names[-1] = "(all others)"
    return Dots(cells, names, sample.times[shown].min(), sample.times[shown].max())


def chart(sample: Sample) -> dict[str, Any] | None:
    """The chart as the page's script takes it."""
    if (dots := _dots(sample, *_PAGE_GRID)) is None:
        return None
    ticks = np.array(
        [dots.first + (dots.last - dots.first) * part for part in np.linspace(0, 1, 6)]
    )
    if ticks.dtype.kind == "M" and dots.last - dots.first > np.timedelta64(10, "D"):
        ticks = ticks.astype("datetime64[D]")
    return {
        "size": dots.cells.shape[::-1],
        "cells": base64.b64encode(dots.cells.tobytes()).decode(),
        "legend": list(zip(dots.names, _COLOURS, strict=False)),
        "ticks": readable_times(ticks),
    }


def plot_cases(sample: Sample, ax: Any = None) -> Any:
    """Draw a dotted chart of `sample`, and return the matplotlib axes.

    Each event is a dot at its time. The cases run from top to bottom in the order of their starts.
    Work that is done in batches shows as vertical lines.

    Raises:
        ValueError: The events have no times, or all have the same.
    """
    if (dots := _dots(checks.instance("sample", sample, Sample), *_PLOT_GRID)) is None:
        raise ValueError("a dotted chart needs events at different times, and the sample has none")
    ax, (height, width) = figure.axes(ax, (9.0, 5.0)), dots.cells.shape
    for place, colour in enumerate(_COLOURS[: len(dots.names)]):
        rows, columns = np.nonzero(dots.cells == place + 1)
        times = dots.first + (dots.last - dots.first) * (columns / (width - 1))
        size = 3 if len(sample) > height else 10
        ax.scatter(times, rows * len(sample) / height, size, colour, linewidths=0, rasterized=True)
    # Labels that are given apart may start with an underscore.
    labels = [figure.plain(name) for name in dots.names]
    handles = ax.collections[-len(labels) :]
    ax.legend(
        handles, labels, frameon=False, markerscale=3, loc="upper left", bbox_to_anchor=(1, 1)
    )
    ax.set(ylabel="cases, in the order of their starts", ylim=(len(sample), -0.02 * len(sample)))
    return ax
