"""Pictures of what a detector finds."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import figure

_GREY = "#b4b9c0"
# Shapes differ too, so that the reasons can be told apart without colour.
_STYLES = {
    "unseen symbol": (figure.RED, "X"),
    "early end": (figure.ORANGE, "<"),
    "missing event": (figure.BLUE, "v"),
    "surplus event": ("#56b4e9", "^"),
    "wrong order": (figure.GREEN, "D"),
    "unexpected event": ("#000000", "o"),
    "odd mark": (figure.PINK, "s"),
    "overdue": ("#8c564b", ">"),
}
# Past this many alarms, or other traces, an even selection of them is drawn.
_MAX_POINTS = 5000
# The steps that are drawn on each side of the blamed one.
_CONTEXT = 15
# Bars are cut off at this surprisal, which only the unseen reaches.
_TALLEST = 30.0


def _thinned(rows: Any) -> Any:
    return rows[:: len(rows) // _MAX_POINTS + 1]


def plot_alarms(
    ax: Any,
    title: str,
    rate: float,
    pvalues: NDArray[np.float64],
    counts: NDArray[np.float64],
    times: NDArray[Any] | None,
    reasons_of: Callable[[list[int]], list[str]],
) -> Any:
    """`reasons_of` tells why rows alarm. It is asked only about those that are drawn."""
    ax, alarms = figure.axes(ax, (9.0, 4.5)), pvalues <= rate
    timed = times is not None and times.dtype.kind == "M" and bool(np.all(times[1:] >= times[:-1]))
    x = times if timed and times is not None else np.arange(len(pvalues))

    calm, alarming = _thinned(np.flatnonzero(~alarms)), _thinned(np.flatnonzero(alarms))
    ax.scatter(x[calm], pvalues[calm], s=6, color=_GREY, alpha=0.6, lw=0, label="no alarm")
    reasons = np.array(reasons_of(alarming.tolist()))
    for reason, _ in Counter(reasons.tolist()).most_common():
        rows, (color, marker) = alarming[reasons == reason], _STYLES[reason]
        ax.scatter(x[rows], pvalues[rows], s=22, color=color, marker=marker, lw=0, label=reason)
    ax.axhline(rate, color=figure.RED, lw=1, ls="--", label="false-alarm rate")

    # Each stretch should have a few false alarms, or its share would be mostly noise.
    if (nb_stretches := min(int(len(pvalues) * rate / 3), 40)) > 1:
        edges = np.linspace(0, len(pvalues), nb_stretches + 1).astype(int)
        shares = np.add.reduceat(counts * alarms, edges[:-1]) / np.add.reduceat(counts, edges[:-1])
        floor = min(pvalues.min(), rate) / 2
        steps = np.maximum([*shares, shares[-1]], floor)
        ends = x[np.minimum(edges, len(pvalues) - 1)]
        ax.step(ends, steps, where="post", color="#333333", lw=1.5, label="share that alarms")
    ax.set(yscale="log", xlabel="start of the trace" if timed else "row", ylabel="p-value or share")
    ax.set_title(title, loc="left")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_steps(
    ax: Any,
    title: str,
    symbol_at: Callable[[int], object],
    steps: NDArray[np.float64],
    blamed: int,
    alarm: bool,
) -> Any:
    """`steps` has a row for each: its surprisal, and its mark's."""
    first = max(blamed - _CONTEXT, 0)
    steps = steps[first : blamed + _CONTEXT + 1]
    ax = figure.axes(ax, (8.0, 1.6 + 0.25 * len(steps)))
    positions = np.arange(first, first + len(steps))
    symbols, marks = np.minimum(steps, _TALLEST).T
    blame = figure.RED if alarm else figure.BLUE
    colors = [blame if at == blamed else _GREY for at in positions]
    ax.axhspan(blamed - 0.5, blamed + 0.5, color=blame, alpha=0.1, lw=0)
    ax.barh(positions, symbols, color=colors)
    if marks.any():
        ax.barh(positions, marks, left=symbols, color=colors, hatch="///", ec="white", label="mark")
        ax.legend(frameon=False)
    names = [f"{figure.plain(f'{symbol_at(at)!s:.40}')} at {at}" for at in positions.tolist()]
    ax.set_yticks(positions, names)
    ax.set(xlabel="surprisal (nats)", xlim=(0, None), ylim=(first + len(steps), first - 1))
    ax.set_title(figure.plain(title[:300]), loc="left", fontsize="medium", wrap=True)
    return ax
