"""Learning from parts: from all the traces if they fit, and else from a subsample."""

import operator
from collections import Counter
from dataclasses import replace
from typing import Any

from dask import base
from dask.delayed import delayed

from .. import _native
from .._data.open_cases import open_cases
from .._data.sample import Sample
from .._learn.learner import learn
from .._model.gpdfa import GPDFA, from_core
from .._model.model import PDFA
from .._model.report import Report, open_details
from .._model.walk import step_counts
from .._native import LimitError
from .._util.job import job
from .._util.messages import warn
from . import reduce

# A part keeps the times of so many times its share of the budget, since parts differ in size.
_SLACK = 2


def learn_from_parts(
    parts: list[Any], settings: dict[str, Any], budget: int, seed: int, client: Any
) -> PDFA | GPDFA:
    """`settings` are the options of `learn`."""

    def compute(value: Any) -> Any:
        return value.compute(scheduler=client)

    # What is held is small and can spill to disk, so the events are read and shuffled only once.
    room = _SLACK * budget / len(parts)
    holding = (delayed(reduce.hold)(part, room, seed, i) for i, part in enumerate(parts))
    held = base.persist(*holding, scheduler=client)
    summaries = [delayed(reduce.summarize)(part, budget) for part in held]
    summary: reduce.Summary = compute(reduce.tree(summaries, delayed(reduce.merge), budget))
    for message in summary.remarks.messages():
        warn(message)
    whole = {"structure_from": "all traces", "memory_budget": budget}
    if not summary.words or (summary.distinct is not None and not summary.is_detailed):
        return _with_details(learn(summary.distinct or [], **settings), whole)

    fraction = min(summary.share, budget / summary.size)
    thinned = [delayed(reduce.thin)(part, fraction, seed, i) for i, part in enumerate(held)]
    # Joining the subsample takes several times the memory budget, which a worker may not have.
    subsample: Sample = reduce.tree(base.compute(*thinned, scheduler=client), reduce.join)
    if fraction == 1:
        details = whole | {"subsample_words": subsample.total}
        return _with_details(learn(subsample, **settings), details)
    # Without their times, traces teach the right states only if no case is open.
    distinct = summary.distinct
    if distinct is not None and open_cases(subsample, settings["threads"]).probabilities.any():
        distinct = None
    if distinct is not None and subsample.mark_kind != "real":
        return _with_details(learn(distinct, **settings), whole)
    if settings["refine"]:
        raise LimitError(
            f"refine=True needs all the traces at once, and they pass the memory_budget of {budget}"
        )
    if not len(subsample):
        raise LimitError(f"the memory_budget of {budget} bytes has no room for a single trace")

    # Smoothing gives a path to every trace, including those that the subsample lacks.
    smoothed: dict[str, Any] = {**settings, "smoothing": True}
    structure = learn(distinct or subsample.without_marks(), **smoothed).pdfa
    shared, smoothing = delayed(structure, traverse=False), settings["smoothing"]
    counting = [delayed(_count)(shared, part) for part in held]
    counts = compute(reduce.tree(counting, delayed(operator.add)))
    work = job("fitting", settings["threads"], settings["progress"])
    core = _native.fit_to_counts(
        structure._core, dict(counts), summary.words, subsample._core, smoothing, work
    )
    report = structure.report
    assert report is not None
    details = {
        **whole,
        "structure_from": "subsample",
        "subsample_words": subsample.total,
        "seed": seed,
        **open_details(core),
    }
    used = {**report.settings, "smoothing": smoothing}
    report = Report(report.method, used, core.nb_states(), summary.words, details=details)
    return from_core(core, report)


def _count(structure: PDFA, held: reduce.Held) -> Counter[tuple[int, int | None]]:
    """How often a part's traces take each step. The counts of parts add up with `+`."""
    return step_counts(structure._graph, held.counted)


def _with_details(model: PDFA | GPDFA, details: dict[str, Any]) -> PDFA | GPDFA:
    report = model.report
    return from_core(model._core, report and replace(report, details={**report.details, **details}))
