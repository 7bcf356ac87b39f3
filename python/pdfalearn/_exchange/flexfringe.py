"""FlexFringe's JSON, whose nodes hold counts. The probabilities are their plain frequencies.

It leaves out the nodes that it did not try to merge, which lie behind its *sinks*, unless it is
told to print them. `--outputsinks 1` writes them to a second file, whose name ends in `sinks.json`.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from .._model.model import PDFA
from .._util.messages import quote
from .foreign import Foreign, Step, member, parse_json, whole_number

# How often each symbol followed a node, with `None` for the end.
_Counts = Counter[str | None]


def read(text: str, path: Path) -> PDFA:
    document = parse_json(text)
    nodes, targets = _nodes(document), _targets(document)
    root = _root(document)
    sinks = path.with_name(f"{path.stem}sinks.json")
    if sinks.is_file():
        try:
            _add_sinks(parse_json(sinks.read_text(encoding="utf-8-sig")), nodes, targets)
        except ValueError as error:
            raise ValueError(f"{sinks.name}: {error}") from None

    steps: list[Step] = []
    for node, counts in nodes.items():
        total = counts.total()
        for symbol, count in counts.items():
            target = node if symbol is None else targets.get((node, symbol))
            if target is None or target not in nodes:
                raise ValueError(
                    f"it lacks the state that symbol {quote(symbol)} leads to from state {node}: "
                    f"run FlexFringe with --outputsinks 1, and keep {sinks.name} beside this file"
                )
            steps.append((node, symbol, target, count / total, count))
    alphabet = document.get("alphabet")
    return Foreign.of(steps).model(root, map(str, alphabet) if isinstance(alphabet, list) else ())


def _root(document: dict[str, Any]) -> int:
    """The first node, unless it has a parent. The root's `source` is -1, and so may its `id` be."""
    first: dict[str, Any] = next(iter(document["nodes"]), {})
    if str(first.get("source")) != "-1" or first.get("level", 0) != 0:
        raise ValueError("it has no initial state: if these are the sinks, load the main file")
    return int(first["id"])


def _nodes(document: object) -> dict[int, _Counts]:
    nodes: dict[int, _Counts] = {}
    for index, node in enumerate(member(document, "nodes", list, "the model")):
        number = whole_number(member(node, "id", int | str, f"node {index}"), "a node's id")
        if number in nodes:
            raise ValueError(f"state {number} is listed twice")
        nodes[number] = _counts(member(node, "data", dict | None, f"state {number}") or {}, number)
    return nodes


def _counts(data: dict[str, Any], node: int) -> _Counts:
    def section(key: str) -> dict[str, int]:
        entries = member(data, key, dict | None, f"state {node}") if key in data else None
        place = f"state {node}: a count"
        return {name: whole_number(count, place) for name, count in (entries or {}).items()}

    counts: _Counts = Counter({**section("trans_counts")})
    going_on = sum(section("path_counts").values())
    counts[None] = sum(section("final_counts").values())
    if min(counts.values()) < 0:
        raise ValueError(f"state {node} has a negative count")
    if not data or (going_on and "trans_counts" not in data):
        raise ValueError(
            f"state {node} has no counts of symbols: learn with a probabilistic heuristic, such as "
            "alergia or aic"
        )
    return +counts


def _targets(document: object) -> dict[tuple[int, str], int]:
    targets: dict[tuple[int, str], int] = {}
    for index, edge in enumerate(member(document, "edges", list, "the model")):
        place = f"edge {index}"
        source, target = (
            whole_number(member(edge, key, int | str, place), f"{place}: its {key}")
            for key in ("source", "target")
        )
        symbol = str(member(edge, "name", int | str, place))
        if (other := targets.setdefault((source, symbol), target)) != target:
            raise ValueError(
                f"state {source} is not deterministic: symbol {quote(symbol)} leads to both "
                f"{other} and {target}"
            )
    return targets


def _add_sinks(
    document: object, nodes: dict[int, _Counts], targets: dict[tuple[int, str], int]
) -> None:
    """Add the nodes of the second file, which may repeat some of the first."""
    more = _nodes(document)
    stale = [node for node, counts in more.items() if nodes.setdefault(node, counts) != counts]
    stale += [key[0] for key, to in _targets(document).items() if targets.setdefault(key, to) != to]
    # A node that was never merged has just the traces of the one edge that enters it.
    stale += [
        target
        for (source, symbol), target in targets.items()
        if target in more and source in nodes and more[target].total() < nodes[source][symbol]
    ]
    if stale:
        raise ValueError(f"state {stale[0]} does not fit the main file: are they from two runs?")
