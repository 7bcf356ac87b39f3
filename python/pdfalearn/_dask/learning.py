"""Learning from parts: from all the distinct traces if they fit, and else from a subsample."""

import operator
from collections import Counter
from dataclasses import replace
from typing import Any

from dask.base import persist
from dask.delayed import delayed

from .. import _native
from .._data.sample import Sample
from .._learn.learner import learn
from .._model.gpdfa import GPDFA, from_core
from .._model.model import PDFA
from .._model.report import Report
from .._model.walk import step_counts
from .._native import LimitError
from .._util.job import job
from .._util.messages import warn
from . import reduce
from .parts import Part


def learn_from_parts(
    parts: list[Any], settings: dict[str, Any], budget: int, seed: int, client: Any
) -> PDFA | GPDFA:
    """The `parts` have counts. `settings` are the options of `learn`."""

    def compute(value: Any) -> Any:
        return value.compute(scheduler=client)

    # Counted parts are small and can spill to disk, so the events are read and shuffled only once.
    held = persist(*parts, scheduler=client)
    summaries = [delayed(reduce.summarize)(part, budget) for part in held]
    summary: reduce.Summary = compute(reduce.tree(summaries, reduce.merge, budget))
    for message in summary.remarks.messages():
        warn(message)
    if summary.distinct is not None or not summary.words:
        model = learn(summary.distinct or [], **settings)
        return _with_details(model, {"structure_from": "all traces", "memory_budget": budget})

    fraction = min(1.0, budget / summary.size)
    if settings["refine"] and fraction < 1:
        raise LimitError(
            f"refine=True needs all the traces at once, and they pass the memory_budget of {budget}"
        )
    thinned = [delayed(reduce.thin)(part, fraction, seed, i) for i, part in enumerate(held)]
    subsample: Sample = compute(reduce.tree(thinned, reduce.join))
    if not len(subsample):
        raise LimitError(f"the memory_budget of {budget} bytes has no room for a single trace")
    details = {
        "structure_from": "subsample",
        "memory_budget": budget,
        "subsample_words": subsample.total,
        "seed": seed,
    }
    if fraction == 1:
        return _with_details(learn(subsample, **settings), details)

    # Smoothing gives a path to every trace, including those that the subsample lacks.
    smoothed: dict[str, Any] = {**settings, "smoothing": True}
    structure = learn(subsample.without_marks(), **smoothed).pdfa
    shared, smoothing = delayed(structure, traverse=False), settings["smoothing"]
    counts = compute(reduce.tree([delayed(_count)(shared, part) for part in held], operator.add))
    core = _native.reestimate(structure._core, dict(counts), smoothing, job("estimating"))
    report = structure.report
    assert report is not None
    used = {**report.settings, "smoothing": smoothing}
    report = Report(report.method, used, core.nb_states(), summary.words, details=details)
    work = job("fitting", settings["threads"], settings["progress"])
    return from_core(_native.marked.fit(core, subsample._core, work), report)


def _count(structure: PDFA, part: Part) -> Counter[tuple[int, int | None]]:
    """How often the part's traces take each step. The counts of parts add up with `+`."""
    return step_counts(structure._graph, part.sample)


def _with_details(model: PDFA | GPDFA, details: dict[str, Any]) -> PDFA | GPDFA:
    report = model.report
    return from_core(model._core, report and replace(report, details={**report.details, **details}))
