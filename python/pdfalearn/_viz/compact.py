"""Fits a long scene on a page, without leaving anything out.

States that nearly always follow each other share a box. An end that several arrows lead to is drawn
once for each, which spares them a way to the foot of the page.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from .flow import Arrow
from .labels import percent
from .scene import Box, Scene

# A scene is long if it has more layers than this.
_LONG = 15
# An arrow becomes a row if it has this share of its state's visits.
_ALWAYS = 0.95


class Link(NamedTuple):
    """An arrow between two nodes, with the lines of its label."""

    source: str
    target: str
    arrow: Arrow
    lines: list[str]


class Plan(NamedTuple):
    """What to draw. A node is named by its first state, and has a row for each of its states.

    `unseen` is the share of the traces that reach a repeated end by an arrow that is not shown.
    """

    nodes: dict[str, list[Box]]
    links: list[Link]
    unseen: float = 0.0

    def key(self) -> list[str]:
        stacked = any(len(rows) > 1 for rows in self.nodes.values())
        return [
            f"Each row of a box follows the one above, {_ALWAYS:.0%} of the time or more."
        ] * stacked


def plan(scene: Scene, stands_out: Callable[[Arrow], bool]) -> Plan:
    """An arrow that `stands_out` by its time is not made a row of a box, and gives its share."""
    labels = scene.labels
    nodes = {str(state): [box] for state, box in scene.boxes.items()}
    links = [
        Link(str(a.source), str(a.target), a, (labels.timed if stands_out(a) else labels.arrow)(a))
        for a in scene.arrows
    ]
    whole = Plan(nodes, links)
    if scene.labels.spelled or len(scene.layers()) <= _LONG:
        return whole
    return _stacked(scene, _with_own_ends(scene, whole), stands_out)


def _with_own_ends(scene: Scene, whole: Plan) -> Plan:
    flow, labels = scene.flow, scene.labels
    nodes, links, unseen = dict(whole.nodes), [], 0.0
    # A way on, an arrow of several events, or a mark on the stop needs the one box.
    kept = {arrow.source for arrow in scene.arrows}
    kept |= {s for s in scene.boxes if s in flow.stops and labels.marks(flow.stops[s].steps[0])}
    kept |= {arrow.target for arrow in scene.arrows if len(labels.named(arrow)) != 1}
    entering = Counter(arrow.target for arrow in scene.arrows)
    shared = {
        state for state in entering.keys() - kept if entering[state] > 1 and labels.is_end(state)
    }
    for state in sorted(shared):
        del nodes[str(state)]
        unseen += flow.stops[state].traffic
    for link in whole.links:
        if (state := link.arrow.target) not in shared:
            links.append(link)
            continue
        names = labels.events(link.arrow)[:1]
        title, lines = (*names, scene.boxes[state].title)[0], link.lines[len(names) :]
        share = sum(map(flow.ending, link.arrow.steps))
        own = f"{state} from {link.source}"
        nodes[own] = [Box(title, scene.boxes[state].number, [f"{percent(share)} of traces"], True)]
        links.append(link._replace(target=own, lines=lines))
        unseen -= share
    return Plan(nodes, links, round(unseen, 9))


def _stacked(scene: Scene, whole: Plan, stands_out: Callable[[Arrow], bool]) -> Plan:
    leaving = Counter(link.source for link in whole.links)
    entering = Counter(["0", *(link.target for link in whole.links)])

    def always(link: Link) -> bool:
        (before,), (after,), arrow = whole.nodes[link.source], whole.nodes[link.target], link.arrow
        alone = leaving[link.source] == entering[link.target] == len(link.lines) == 1
        midway = before.notes or (after.ends and leaving[link.target])
        plain = arrow.source != 0 and not (midway or stands_out(arrow))
        return alone and plain and arrow.traffic >= _ALWAYS * scene.flow.visits[arrow.source] > 0

    following = {link.source: link for link in whole.links if always(link)}
    inner = {link.target for link in following.values()}
    nodes, firsts, probabilities = {}, {}, scene.flow.traces is None
    for first in (name for name in whole.nodes if name not in inner):
        last, nodes[first] = first, list(whole.nodes[first])
        while link := following.get(last):
            (box,) = whole.nodes[last := link.target]
            figures = scene.labels.marks(link.arrow.steps[0]) if probabilities else link.lines
            nodes[first].append(box._replace(number=" · ".join([box.number, *figures])))
        firsts[last] = first
    outer = (link for link in whole.links if link.source not in following)
    links = [link._replace(source=firsts[link.source]) for link in outer]
    return whole._replace(nodes=nodes, links=links)
