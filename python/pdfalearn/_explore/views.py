"""The stops of the slider, from the main paths to every state, each laid out beforehand."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._viz import caption
from .._viz.busiest import Part, Routes, growing, main_ways
from .._viz.flow import OUT, Arrow, Flow, Step
from .._viz.folding import folded, with_any_order, with_own_endings
from .._viz.scene import Box, Scene, main_scene, scene_of
from .colouring import Colouring
from .layout import Link, Size, layered, radial, text_width

# A view with more boxes than this is not laid out in layers, but spread around the start.
_LAYERED = 220
# Routing is slow, so only this many arrows are routed and labelled, or one for each box and this
# many more. The page draws the others as plain arcs.
_ROUTED, _SPARE = 150, 50
# More arrows than this would be a blur. Those of one state appear when it is chosen.
_MOST_ARROWS = 3000
# Each view has this many times the arrows of the one before.
_GROWTH = 1.7
# A picture with more layers than this, or with a name on more boxes, gets a view by events.
_DEEP, _REPEATED = 12, 2
# The most layers that fit across the page, beside the panel.
_ACROSS = 5
# The sizes of text and the heights of its lines, as in shapes.js.
_TITLE, _NOTE, _LABEL = 14, 10, 11
_TITLE_LINE, _LINE = 26, 13


def views(
    flow: Flow, colourings: Callable[[Scene], dict[str, Colouring]]
) -> tuple[list[dict[str, Any]], int]:
    """The views, and the fullest one that the page may open with."""
    numbers = {step: number for number, step in enumerate(flow.steps)}
    main = first = main_scene(flow)
    names = Counter(box.title for box in main.boxes.values())
    if flow.noisy and (len(main.layers()) > _DEEP or max(names.values()) > _REPEATED):
        by_events = scene_of(folded(with_any_order(flow), only_repeats=False))
        first = by_events if len(by_events.boxes) < len(main.boxes) else main
    scenes = [*_simpler(first), first]
    opening = len(scenes) - 1
    scenes += [main] * (main is not first)
    if main.flow.any_order:
        scenes.append(scene_of(flow))
    scenes += _fuller(scenes[-1], Routes(with_own_endings(flow)))
    across = first.direction() == "right" and len(first.layers()) <= _ACROSS
    return [_view(scene, across, numbers, colourings(scene)) for scene in scenes], opening


def _simpler(main: Scene) -> Iterator[Scene]:
    least = 0.0
    for part in growing(Routes(main.flow)):
        if part.size * math.sqrt(_GROWTH) > main.part.size:
            return
        if part.size > least:
            least = part.size * _GROWTH
            yield Scene(main.flow, part.copy())


def _fuller(main: Scene, routes: Routes) -> Iterator[Scene]:
    flow, whole = routes.flow, _every_state(routes)
    least = main.part.size * _GROWTH
    for part in growing(routes):
        if part.size * math.sqrt(_GROWTH) > whole.size:
            break
        # A view of single states can carry fewer events than a smaller one of folded states. It is
        # passed over, unless that would leave a wide gap.
        fuller = part.traffic >= main.part.traffic or part.size >= _GROWTH**2 * main.part.size
        if part.size >= least and fuller:
            least = part.size * _GROWTH
            yield Scene(flow, part.copy())
    if whole.arrows.keys() != main.part.arrows.keys() or whole.states != main.part.states:
        yield Scene(flow, whole, closed=False)


def _every_state(routes: Routes) -> Part:
    """With each state's main way in, and as many of the busiest arrows as can be seen."""
    flow, part = routes.flow, Part()
    part.add(routes.way_in.values())
    part.add(flow.stops.values())
    for arrow in sorted(flow.arrows, key=lambda arrow: -arrow.traffic):
        if part.size < _MOST_ARROWS:
            part.add([arrow])
    part.states |= dict.fromkeys(range(flow.nb_states))
    return part


def _view(
    scene: Scene, across: bool, numbers: Mapping[Step, int], colours: Mapping[str, Colouring]
) -> dict[str, Any]:
    flow, ways = scene.flow, main_ways(scene.arrows, 0, True).values()
    sizes = {state: _box_size(box) for state, box in scene.boxes.items()}
    arrows: list[dict[str, Any]] = [
        {
            "from": arrow.source,
            "to": arrow.target,
            "steps": [numbers[step] for step in flow.unfolded(arrow.steps)],
            "weight": round(weight, 2),
        }
        for arrow, weight in zip(scene.arrows, scene.weights(), strict=True)
    ]
    across = across and scene.direction() == "right"
    routed = _routed(scene, ways) if len(sizes) <= _LAYERED else []
    links = []
    for at in routed:
        arrow, entry = scene.arrows[at], arrows[at]
        entry["lines"] = scene.labels.arrow(arrow)
        entry["linesBy"] = {name: c.label(at) for name, c in colours.items() if c.label}
        room = _label_size(entry["lines"], *entry["linesBy"].values())
        links.append(Link(arrow.source, arrow.target, entry["weight"], room))
    layout = (
        layered(sizes, links, across, scene.spacing())
        if routed
        else radial(sizes, (way[:2] for way in ways))
    )
    for at, curve, label in zip(routed, layout.curves, layout.labels, strict=True):
        arrows[at] |= {"curve": curve, "label": label}
    boxes = [
        {
            "id": state,
            "states": [] if state == OUT else flow.members(state),
            "partOf": flow.copies.get(state, state if state in flow.copies.values() else None),
            "opens": state in flow.any_order,
            "place": [*layout.centres[state], *map(round, sizes[state])],
            **box._asdict(),
        }
        for state, box in scene.boxes.items()
    ]
    key = [*caption.key(scene)] if routed else []
    if len(routed) < len(arrows):
        key.append("Click an arrow that has no label, or its state, for its figures.")
    return {
        "size": layout.size,
        "across": across,
        "boxes": boxes,
        "arrows": arrows,
        "colours": {name: c._replace(label=None)._asdict() for name, c in colours.items()},
        "share": caption.share(scene),
        "omissions": [*caption.outcomes(scene), *caption.omissions(scene, True)],
        "key": " ".join(key),
    }


def _routed(scene: Scene, ways: Iterable[Arrow]) -> list[int]:
    """The places among the arrows of the main `ways` in, and of the busiest others."""
    main, arrows = {way.key for way in ways}, scene.arrows
    ranked = sorted(
        range(len(arrows)), key=lambda i: (arrows[i].key not in main, -arrows[i].traffic)
    )
    return sorted(ranked[: max(_ROUTED, len(main) + _SPARE)])


def _box_size(box: Box) -> Size:
    title = text_width(box.title, _TITLE) + text_width(f" {box.number}", _NOTE)
    width = max([title, *(text_width(note, _NOTE) for note in box.notes)])
    rim = 8 * box.ends
    return Size(width + 16 + rim, _TITLE_LINE + _LINE * len(box.notes) + rim)


def _label_size(*variants: Sequence[str]) -> Size:
    """The room for any of the labels that an arrow has under some colouring."""
    width = max(text_width(line, _LABEL) for lines in variants for line in [*lines, ""])
    return Size(width + 10, _LINE * max(map(len, variants)))
