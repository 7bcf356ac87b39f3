"""Puts the summary together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from ..._classify.classifier import Classifier
from ..._model.model import Model
from ..._viz.flow import Flow
from ..facts import Fact
from . import attributes, cases, times
from .log import Log, Places, Section, say

# The differences between two samples that are listed.
_DIFFERENCES = 6
_INTERVALS = "In brackets are 95% intervals."


def of_one(
    log: Log,
    model: Model,
    flow: Flow,
    by: str | NDArray[Any] | None,
    classifier: Classifier | None,
    seed: int | None,
) -> Iterator[Section]:
    places = Places(model._graph, flow)
    yield Section("What was read", [cases.what_was_read(log)])
    yield cases.endings(log, flow, places)
    note = _INTERVALS + " They allow for the open cases." * bool(log.open_cases)
    yield Section(
        "How long they take" if log.is_timed else "How long they are",
        cases.duration(log),
        note=note,
    )
    yield times.where_time_goes(log, model, places)
    yield cases.variants(log, places)
    if classifier is not None:
        yield attributes.kinds(classifier)
    yield attributes.attributes(log, model, by)
    yield times.calendar(log, places, seed)


def of_two(logs: Sequence[Log], findings: dict[str, Any]) -> Iterator[Section]:
    named = list(zip(logs, "ab", strict=True))
    yield Section("What was read", [cases.what_was_read(log, f"Log {side}") for log, side in named])
    listed = (own["text"] for own in findings["differences"][:_DIFFERENCES])
    yield Section("How they differ", [say(f"{text}.") for text in (findings["headline"], *listed)])
    lines = [line for log, side in named for line in cases.duration(log, f"the cases of {side}")]
    yield Section("How long cases are", lines, note=_INTERVALS)


def on_the_model(facts: Sequence[Fact]) -> Section:
    """How well the model fits and how far it is proved, from the facts in the page's heading."""
    known = {fact.heading: fact for fact in facts}
    size, (fit, where) = known["Model"].lines[0].replace(", ", " and "), known["Fit"].lines
    sentences = [say(f"The model has {size}. It {fit} {where.split(';')[0]}.")]
    if (proof := known.get("Error")) and len(proof.lines) > 1:
        scale = "On a scale from 0 to 1, the model's probabilities are off by"
        sentences.append(say(f"{scale} {', '.join(proof.lines)}."))
    elif proof:
        sentences.append(say(proof.more[0]))
    return Section("How far the model is proved", sentences)
