"""`to_html`, which gathers what the explorer shows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import reduce
from typing import Any

from .. import _native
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
from .._util.text import printable
from .automaton import STOP, automaton
from .contrast import Contrast
from .examples import Examples
from .facts import facts, file_name
from .page import Page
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
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Page:
    """Write the explorer: one HTML file, which works offline, for looking around in a model.

    Writing it needs Graphviz's `dot` program, and reading it only a browser.

    Args:
        model: A `PDFA` or a `GPDFA`.
        path: Where to write the page, if anywhere.
        sample: Traces whose counts, marks and examples are shown. The page holds some of them.
        other: A second sample. The page colours where they differ, beside what `compare` finds.
        title: The page's heading; by default, the names of the samples' files.
        ids: Whether to show the examples' ids and the text of rare log messages. By default both
            are numbered.
        seed: That of `compare`.
        threads: How many threads `compare` uses; by default, every core.
        progress: Whether `compare` shows a bar; by default, on a terminal or in a notebook.

    Returns:
        The page, which a notebook shows inline. Its `html` is the text of the file.

    Raises:
        LimitError: The model has more than 10,000 states or 200,000 edges.
        ValueError: The model can take no trace of a sample, or there is `other` without `sample`.
    """
    check_model(model)
    if not isinstance(path, str | os.PathLike | None):
        raise TypeError(f"path must be a str or a path, not {type(path).__name__}")
    if title is not None:
        checks.instance("title", title, str)
    if sample is None and other is not None:
        raise ValueError("other is the second of two samples: give sample too")
    _check_size(model)
    samples = [model._as_sample(words) for words in (sample, other) if words is not None]
    if not checks.flag("ids", ids):
        model = model._hiding(
            reduce(Templates.union, (own._templates for own in samples), model._templates)
        )
        samples = [model._in_own_names(own) for own in samples]
    names = ("sample", "other")
    walks = [Walk(model._graph, *given) for given in zip(samples, names, strict=False)]

    examples, findings = Examples(model, samples, ids), None
    flow = expected = model._flow()
    walk, contrast = walks[0] if walks else None, None
    if len(samples) == 2:
        findings = _findings(
            model, samples, examples, seed=seed, threads=threads, progress=progress
        )
        walk = Walk(model._graph, samples[0] + samples[1])
    if walk is None:
        examples.add_likeliest()
    else:
        flow = sample_flow(expected, walk)
        contrast = Contrast(flow, walk, len(samples[0])) if findings else None
    for side, own in enumerate(walks):
        examples.add_sample(side, own, sorted(flow.steps, key=lambda step: -step.traffic))

    shown, opening = views(flow, {step: n for n, step in enumerate(flow.steps)}, contrast)
    data = {
        **automaton(model, expected, flow, walks),
        "samples": [own.sample.total for own in walks],
        "facts": [fact._asdict() for fact in facts(model, expected, flow, samples, walk)],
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
