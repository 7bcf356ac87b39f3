"""The default learner."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from .. import _native
from .._data.headless_cases import warn_of_headless_cases
from .._data.sample import Words, as_sample
from .._data.symbols import Symbol
from .._model.gpdfa import GPDFA, from_core
from .._model.model import PDFA
from .._model.report import Report, open_details
from .._util import checks
from .._util.job import job
from .._util.text import counted


@dataclasses.dataclass(frozen=True)
class Alergia:
    """The merge test of Carrasco and Oncina's ALERGIA.

    Two states, seen `n` and `m` times, differ if the frequencies of a symbol are further apart than
    Hoeffding's bound, `sqrt(ln(2 / alpha) / 2) * (1 / sqrt(n) + 1 / sqrt(m))`.

    Args:
        alpha: The level of each comparison, between 0 and 1. A smaller one merges more.
    """

    alpha: float = 0.05

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", checks.fraction("alpha", self.alpha))


def learn(
    sample: Words,
    *,
    test: Alergia | None = None,
    max_states: int | None = None,
    refine: bool = False,
    smoothing: bool = True,
    explain: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> PDFA | GPDFA:
    """Learn a `PDFA` from a sample, or a `GPDFA` if the sample has marks.

    Cases that were still open when the log was cut off are not taken to have ended. Unless the
    sample states which those are, they are inferred from its times.

    The model depends on neither the order of the rows nor the number of threads.

    Args:
        sample: The traces.
        test: `Alergia(alpha)` for the classic merge test. The default weighs Bayesian evidence and
            needs no tuning.
        max_states: Search for the best model with at most this many states.
        refine: Take some seconds, and thousands of states, for a more accurate model.
        smoothing: Give every trace over the alphabet a positive probability. Without it the model
            holds plain frequencies, and a state that only stops becomes the final state.
        explain: Keep every merge and refusal, with its evidence, in `report.decisions`.
    """
    sample = as_sample(sample)
    alpha = None if test is None else checks.instance("test", test, Alergia).alpha
    max_states = checks.optional_integer("max_states", max_states, 1)
    refine, smoothing = checks.flag("refine", refine), checks.flag("smoothing", smoothing)
    explain = checks.flag("explain", explain)
    warn_of_headless_cases(sample)
    work = job("learning", threads, progress)
    learned = _native.learn(sample._core, alpha, max_states, refine, smoothing, explain, work)
    core, story = learned["model"], learned["details"]
    details = {"structure": story["structure"], "support": learned["support"]}
    if story["originals"] is not None:
        details["independent_traces"] = story["originals"]
    details |= open_details(core)
    if refine:
        at_limit = core.nb_states() == max_states
        details["refining"] = _refining(story["refined_from"], story["settled"], at_limit)
    if explain:
        details["decisions"] = [_named(decision, sample.symbols) for decision in story["decisions"]]
    settings = {"max_states": max_states, "refine": refine, "smoothing": smoothing}
    report = Report(
        method="evidence" if alpha is None else "alergia",
        settings=settings if alpha is None else {"alpha": alpha, **settings},
        nb_states=core.nb_states(),
        words_drawn=sample.total,
        details=details,
    )
    return from_core(core, report)._read_like(sample)


def _refining(refined_from: int | None, settled: bool, at_limit: bool) -> str:
    if refined_from is not None:
        return f"grew from {counted(refined_from, 'state')}"
    if settled:
        return "left the model as it was: its states are stable, and pass the structure test"
    cause = "max_states leaves no room" if at_limit else "nothing beat it on held-out traces"
    return f"left the model as it was: {cause}"


def _named(decision: dict[str, Any], symbols: Sequence[Symbol]) -> dict[str, Any]:
    """The decision with symbols in place of their indices."""
    prefixes = (key for key in ("prefix", "state") if decision[key] is not None)
    return decision | {key: [symbols[index] for index in decision[key]] for key in prefixes}
