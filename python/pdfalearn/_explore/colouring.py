"""The ways in which the page can colour the arrows of a view."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._util.text import counted, format_mark
from .._viz import colours
from .._viz.flow import Arrow, Spread
from .._viz.labels import percent
from .._viz.scene import Scene
from .contrast import Contrast, Gap
from .groups import Group

# Grey, and then a light and a dark one of blue and of orange, which no colour blindness confuses.
_SIDES = ("#c3c9d0", "#56b4e9", "#005a9c", "#e69f00", "#b34700")
# A gap is large from this difference of shares, or this ratio of medians.
_LARGE_GAP, _LARGE_RATIO = 0.1, 2
# The colour of an arrow that a group never takes, and where the bands of the others part.
_UNUSED, _GROUP_CUTS = "#e8ebef", (0.05, 0.15, 0.3, 0.6)


class Colouring(NamedTuple):
    """A legend and, for each arrow, its band and how wide it is drawn.

    `label` gives the lines that replace those of the arrow at some place, if they are replaced.
    """

    title: str
    colours: Sequence[str]
    legend: Sequence[str]
    widths: Sequence[float]
    bands: list[int]
    label: Callable[[int], list[str]] | None


def colourings(
    scene: Scene, contrast: Contrast | None, groups: Sequence[Group]
) -> dict[str, Colouring]:
    found = {"count": _amount(scene, "count")}
    if scene.flow.times is not None:
        found["time"] = _amount(scene, "time")
    if contrast is not None:
        found["choices"] = _choices(scene, contrast)
        if contrast.timed:
            found["durations"] = _durations(scene, contrast)
    return found | {f"group {number}": _of_group(scene, own) for number, own in enumerate(groups)}


def _amount(scene: Scene, color: str) -> Colouring:
    scale = colours.scale(scene.flow, color, scene.arrows)
    bands = [scale.band(arrow) for arrow in scene.arrows]
    label = (lambda at: scene.labels.timed(scene.arrows[at])) if color == "time" else None
    return Colouring(scale.title, scale.colours, scale.bands, colours.WIDTHS, bands, label)


def _of_group(scene: Scene, group: Group) -> Colouring:
    """The counts and medians of one group. All groups have one scale, which is by the trace."""
    flow, walk = scene.flow, group.walk
    steps = [flow.unfolded(arrow.steps) for arrow in scene.arrows]
    counts = [sum(map(walk.count, own)) for own in steps]

    def label(at: int) -> list[str]:
        if not counts[at]:
            return []
        marks = walk.marks(steps[at]) if walk.sample.mark_kind == "real" else None
        median = [format_mark(marks.median, flow.seconds)] if isinstance(marks, Spread) else []
        return [*scene.labels.events(scene.arrows[at]), " · ".join([f"{counts[at]:,}×", *median])]

    bands = [bisect_right(_GROUP_CUTS, n / walk.sample.total) + 1 if n else 0 for n in counts]
    legend = ["never", f"under {_GROUP_CUTS[0]:g}", *(f"from {cut:g}" for cut in _GROUP_CUTS)]
    title = f"Times taken in a trace of {group.name} ({counted(walk.sample.total, 'trace')})"
    ramp, widths = (_UNUSED, *colours.RAMPS["count"]), (0.8, *colours.WIDTHS)
    return Colouring(title, ramp, legend, widths, bands, label)


def _choices(scene: Scene, contrast: Contrast) -> Colouring:
    flow = scene.flow
    return _sides(
        scene,
        "Share of a state's visits that take the arrow",
        [f"more in {side}{much}" for side in "ab" for much in ("", ", by 10 points")],
        lambda arrow: contrast.choice(flow.members(arrow.source), flow.unfolded(arrow.steps)),
        lambda a, b: abs(a - b) >= _LARGE_GAP,
        percent,
    )


def _durations(scene: Scene, contrast: Contrast) -> Colouring:
    flow = scene.flow
    what, more = ("time", "slower") if flow.seconds else ("mark", "larger")
    return _sides(
        scene,
        f"Observed median {what}",
        [f"{much}{more} in {side}" for side in "ab" for much in ("", "2× ")],
        lambda arrow: contrast.marks(flow.unfolded(arrow.steps)),
        lambda a, b: min(a, b) >= 0 and max(a, b) >= _LARGE_RATIO * min(a, b),
        lambda median: format_mark(median, flow.seconds),
    )


def _sides(
    scene: Scene,
    title: str,
    legend: list[str],
    measure: Callable[[Arrow], Gap],
    is_large: Callable[[float, float], bool],
    spell: Callable[[float], str],
) -> Colouring:
    bands, labels = [], []
    for arrow in scene.arrows:
        a, b, clear = measure(arrow) if arrow.steps else Gap(None, None, False)
        if a is None or b is None or not clear:
            bands.append(0)
        else:
            bands.append(1 + 2 * (b > a) + is_large(a, b))
        figures = ("–" if value is None else spell(value) for value in (a, b))
        known = a is not None or b is not None
        names = scene.labels.events(arrow) if arrow.steps else scene.labels.arrow(arrow)
        labels.append([*names, *["a {} · b {}".format(*figures)] * known])
    legend = ["no clear difference", *legend]
    return Colouring(title, _SIDES, legend, (1.2, 3, 5, 3, 5), bands, labels.__getitem__)
