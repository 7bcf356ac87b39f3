"""`to_html`, which gathers what the explorer shows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import reduce
from typing import Any

from .. import _native
from .._classify.classifier import Classifier
from .._data.sample import Sample, Words
from .._data.symbols import END
from .._data.templates import Templates
from .._model.drawing import check_model
from .._model.flow import sample_flow
from .._model.model import Model
from .._model.walk import Walk
from .._stats.compare import compare
from .._stats.event import Event
from .._util import checks
from .._util.messages import phrase
from .._util.text import printable
from .automaton import STOP, automaton
from .colouring import colourings
from .contrast import Contrast
from .examples import Examples
from .facts import facts, file_name
from .groups import labels_by, largest_groups
from .page import Page
from .summary import sections
from .summary.log import Log
from .views import views

# Past these, the page would be too large to send, and too slow to use.
MAX_STATES, MAX_EDGES = 10_000, 200_000


def to_html(
    model: Model,
    path: str | os.PathLike[str] | None = None,
    *,
    sample: Words | None = None,
    other: Words | None = None,
    title: str | None = None,
    ids: bool = False,
    by: str | Classifier | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Page:
    """Write the explorer: one HTML file, which works offline, for looking around in a model.

    With a sample it opens with a summary of that log, which prints on about two pages.
    Writing it needs Graphviz's `dot` program, and reading it only a browser.

    Args:
        model: A `PDFA` or a `GPDFA`.
        path: Where to write the page, if anywhere.
        sample: Traces whose counts, marks and examples are shown. The page holds some of them.
        other: A second sample. The page colours where they differ, beside what `compare` finds.
        title: The page's heading; by default, the names of the samples' files.
        ids: Whether to show the examples' ids and the text of rare log messages. By default both
            are numbered.
        by: An attribute of the sample, or a `Classifier`. The graph can then be shown for each of
            its largest groups.
        seed: That of `compare` and `change_points`.
        threads: How many threads to use; by default, every core.
        progress: Whether `compare` shows a bar; by default, on a terminal or in a notebook.

    Returns:
        The page, which a notebook shows inline. Its `html` is the text of the file.

    Raises:
        LimitError: The model has more than 10,000 states or 200,000 edges.
        ValueError: The model can take no trace of a sample, or `other` or `by` has no `sample`.
    """
    check_model(model)
    if not isinstance(path, str | os.PathLike | None):
        raise TypeError(f"path must be a str or a path, not {type(path).__name__}")
    if title is not None:
        checks.instance("title", title, str)
    if sample is None and other is not None:
        raise ValueError("other is the second of two samples: give sample too")
    if not isinstance(by, str | Classifier | None):
        raise TypeError(f"by must be an attribute's name or a Classifier, not {type(by).__name__}")
    if by is not None and (sample is None or other is not None):
        raise ValueError(phrase("{by=} makes groups of one sample: give sample, and no other"))
    _check_size(model)
    samples = [model._as_sample(words) for words in (sample, other) if words is not None]
    classifier = by if isinstance(by, Classifier) else None
    labels = labels_by(by, samples[0]) if isinstance(by, Classifier) else by
    if not checks.flag("ids", ids):
        model = model._hiding(
            reduce(Templates.union, (own._templates for own in samples), model._templates)
        )
        samples = [model._in_own_names(own) for own in samples]
    names = ("sample", "other")
    logs = [Log(own, threads) for own in samples]
    walks = [Walk(model._graph, log.sample, name) for log, name in zip(logs, names, strict=False)]
    groups = [] if labels is None else largest_groups(walks[0], labels)

    examples, findings = Examples(model, samples, ids), None
    flow = expected = model._flow()
    walk, contrast = walks[0] if walks else None, None
    if len(samples) == 2:
        findings = _findings(
            model, samples, examples, seed=seed, threads=threads, progress=progress
        )
        walk = Walk(model._graph, logs[0].sample + logs[1].sample)
    if walk is None:
        examples.add_likeliest()
    else:
        flow = sample_flow(expected, walk)
        if findings:
            contrast = Contrast(flow, walk, len(samples[0]), bool(findings["differences"]))
    for side, own in enumerate(walks):
        examples.add_sample(side, own, sorted(flow.steps, key=lambda step: -step.traffic))

    shown, opening = views(flow, lambda scene: colourings(scene, contrast, groups))
    known, summary = list(facts(model, expected, flow, samples, walk)), []
    if findings:
        summary = [*sections.of_two(logs, findings), sections.on_the_model(known)]
    elif logs:
        summary = [*sections.of_one(logs[0], model, flow, labels, classifier, seed)]
        summary.append(sections.on_the_model(known))
    data = {
        **automaton(model, expected, flow, walks),
        "samples": [own.sample.total for own in walks],
        "facts": [fact._asdict() for fact in known],
        "summary": [asdict(section) for section in summary if section.sentences],
        "groups": [group.name for group in groups],
        "views": shown,
        "opening": opening,
        "traces": examples.traces,
        "lists": examples.lists,
        "findings": findings,
    }
    page = Page(printable(_title(samples) if title is None else title), data)
    if path is not None:
        _native.write_atomically(path, page.html.encode())
    return page


def _check_size(model: Model) -> None:
    size, limit, what = model.nb_states, MAX_STATES, "states"
    if size <= limit:
        size = sum(len(model._graph.core.stored(state)) for state in range(model.nb_states))
        limit, what = MAX_EDGES, "edges"
    if size > limit:
        raise _native.LimitError(
            f"the model has {size:,} {what}, and the explorer's limit is {limit:,}: learn a "
            "smaller one, with the option max_states (--max-states)"
        )


def _title(samples: Sequence[Sample]) -> str:
    names = list(filter(None, map(file_name, samples)))
    return " against ".join(names) if names and len(names) == len(samples) else "Model explorer"


def _findings(
    model: Model, samples: Sequence[Sample], examples: Examples, **options: Any
) -> dict[str, Any]:
    comparison, indices = compare(*samples, **options), model._graph.indices

    def matching(event: Event) -> list[int]:
        """A trace in the event from each sample that has one."""
        rows = (event.matches(sample).nonzero()[0][:1].tolist() for sample in samples)
        return [examples.add(side, row) for side, first in enumerate(rows) for row in first]

    return {
        "headline": str(comparison).splitlines()[0],
        "differences": [
            {
                "text": f"{found}, p = {found.pvalue:.2g}",
                "run": [STOP if s is END else indices.get(str(s)) for s in found.event.symbols],
                "marked": found.event.marks is not None,
                "anywhere": found.event.kind == "factor",
                "examples": matching(found.event),
            }
            for found in comparison.differences
        ],
    }
