"""The plots of `compare` and `change_points`."""

import itertools
import textwrap
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util.text import counted, shares
from . import figure

_GREY = "#999999"
_MAX_EVENTS = 4
_MAX_BINS = 60
_MIN_ROWS_PER_BIN = 25


# An event, and the traces that its shares are of, or "" for all.
Label: TypeAlias = tuple[str, str]


def _label(label: Label, width: int, separator: str) -> str:
    event, among = label
    text = "\n".join(map(figure.plain, textwrap.wrap(event, width, max_lines=3)))
    return f"{text}{separator}({among})" if among else text


def plot_null(ax: Any, title: str, statistic: float, null: NDArray[np.float64]) -> Any:
    ax = figure.axes(ax, (7.0, 3.5))
    ax.set_title(title, loc="left", fontsize="medium")
    ax.hist(null, bins=40, color=_GREY, label="traces permuted at random")
    ax.axvline(statistic, color=figure.RED, linewidth=2, label="the samples as given")
    ax.set(xlabel="largest standardised gap", ylabel="resamples")
    ax.legend(frameon=False)
    return ax


def plot_differences(
    ax: Any,
    title: str,
    differences: list[tuple[Label, tuple[float, float], float]],
    names: tuple[str, str],
) -> Any:
    """Each difference is an event, the share of each sample that was tested, and a p-value."""
    ax = figure.axes(ax, (8.5, 1.7 + 0.58 * len(differences)))
    ax.set_title(title, loc="left", fontsize="medium")
    rows = np.arange(len(differences))
    sides = np.array([tested for _, tested, _ in differences])
    for side, offset in enumerate((-0.19, 0.19)):
        bars = ax.barh(rows + offset, sides[:, side], 0.36, color=figure.COLOURS[side])
        ax.bar_label(bars, [shares(*pair)[side] for pair in sides], padding=3, fontsize="small")
    labels = [_label(label, 48, "\n") for label, *_ in differences]
    ax.set_yticks(rows, labels, fontsize="small")
    ax.set(xlabel="share of traces", xlim=(0, 1.12 * sides.max()), ylim=(len(rows) - 0.4, -0.6))
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, 1.12 * sides.max())])
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.tick_params(axis="y", length=0)
    pvalues = ax.secondary_yaxis("right")
    pvalues.set_yticks(rows, [f"p = {pvalue:.2g}" for *_, pvalue in differences], fontsize="small")
    pvalues.tick_params(length=0)
    pvalues.spines["right"].set_visible(False)
    ax.legend(ax.containers[-2:], [figure.plain(name) for name in names],
              frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(1, 1), borderaxespad=0,
              handlelength=0.8, columnspacing=0.6, handletextpad=0.3)  # fmt: skip
    return ax


def _shares_between(counts: NDArray[np.int64], rows: ArrayLike) -> NDArray[np.float64]:
    """An event's share between each two rows; NaN, which is not drawn, where it is among none."""
    inside, among = np.diff(counts[:, np.asarray(rows)])
    return np.asarray(inside / np.where(among > 0, among, np.nan))


def _are_dates_in_order(times: NDArray[Any]) -> bool:
    is_spread = times.dtype.kind == "M" and len(times) > 1 and times[0] < times[-1]
    return bool(is_spread and (times[1:] >= times[:-1]).all())


def plot_changes(
    ax: Any,
    title: str,
    size: int,
    changes: list[tuple[int, tuple[int, int], Any]],
    lesser: list[int],
    events: Iterable[tuple[Label, NDArray[np.int64]]],
    starts: NDArray[Any] | None,
) -> Any:
    """Each change is a row, its interval and its time. Those that matter less are just rows.

    Each event has two running counts along the sample: of its rows, and of those that it is among.
    If the rows' `starts` are dates in order, they make the axis.
    """
    dates = starts if starts is not None and _are_dates_in_order(starts) else None

    def at(rows: ArrayLike) -> Any:
        return rows if dates is None else dates[np.minimum(rows, size - 1).astype(int)]

    indices = [index for index, _, _ in changes]
    ax = figure.axes(ax, (8.5, 4.8))
    # No bin spans a change, so that a step looks like one.
    width = max(size / _MAX_BINS, min(_MIN_ROWS_PER_BIN, size / 4), 1)
    segments = list(itertools.pairwise([0, *indices, size]))
    cuts = (np.linspace(a, b, 1 + max(1, round((b - a) / width))) for a, b in segments)
    edges = np.unique(np.concatenate(list(cuts)).astype(int))
    for colour, (label, counts) in zip(figure.COLOURS[:_MAX_EVENTS], events, strict=False):
        middles, binned = (edges[1:] + edges[:-1]) / 2, _shares_between(counts, edges)
        ax.plot(at(middles), binned, ".-", color=colour, alpha=0.35, linewidth=0.8, markersize=3)
        levels = _shares_between(counts, [0, *indices, size])
        firsts, ends = map(at, zip(*segments, strict=True))
        ax.hlines(levels, firsts, ends, color=colour, linewidth=2.2, label=_label(label, 95, " "))
    if lesser:
        name = counted(len(lesser), "lesser change")
        ax.plot(at(lesser), [0.015] * len(lesser), "|", color=_GREY, label=name,
                transform=ax.get_xaxis_transform())  # fmt: skip
    for index, interval, _ in changes:
        ax.axvspan(*at(interval), color=_GREY, alpha=0.2, linewidth=0)
        ax.axvline(at(index), color="black", linewidth=0.8)
    if 0 < len(changes) <= 12:
        top = ax.secondary_xaxis("top")
        labels = [str(t)[:10] if isinstance(t, np.datetime64) else row for row, _, t in changes]
        top.set_xticks(
            ax.xaxis.convert_units(at(indices)), labels, fontsize="x-small", rotation=60, ha="left"
        )
        top.spines["top"].set_visible(False)
    ax.set_title(title, loc="left", fontsize="medium")
    ax.set(xlabel="row" if dates is None else "start", ylabel="share of traces", xlim=at([0, size]))
    ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(0, -0.18))
    return ax
