"""Learning and scoring on a Dask cluster, for logs that one machine cannot hold.

Each call takes a Dask data frame with a row per event, whose cases may span partitions, or a bag of
traces. A data frame takes the table options of `read`, and is scored with those that the model's
data was read with. It needs the extra `pdfalearn[dask]`.
"""

from typing import Any

import numpy as np

from ._data.symbols import symbol_indices
from ._detect.detector import Detector
from ._formats.columns.coded import Coded
from ._formats.options import TableOptions
from ._formats.reuse import record
from ._formats.traces.templates import with_templates
from ._learn import learner
from ._learn.learner import Alergia
from ._model.gpdfa import GPDFA
from ._model.model import PDFA, Model
from ._util import checks

try:
    from ._dask import learning as _learning
    from ._dask import parts as _parts
    from ._dask import scoring as _scoring
except ImportError as error:
    raise ImportError(f"pdfalearn.dask needs the extra pdfalearn[dask]: {error}") from error

__all__ = ["detect", "learn", "log_probability"]


def learn(
    data: Any,
    *,
    test: Alergia | None = None,
    max_states: int | None = None,
    refine: bool = False,
    smoothing: bool = True,
    memory_budget: int = 2**27,
    seed: int | None = None,
    client: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
    **table_options: Any,
) -> PDFA | GPDFA:
    """Learn a `PDFA`, or a `GPDFA` if there are marks, from traces that are spread over a cluster.

    If the traces fit in `memory_budget`, the model is that of `pdfalearn.learn`. If not, the
    states, the marks' laws and the share of open cases come from a uniform subsample of about that
    size, and the transitions' probabilities from counts over all the traces.
    `report.details["structure_from"]` is `"all traces"` or `"subsample"`.

    Args:
        data: A Dask data frame of events, or a bag of traces.
        test, max_states, refine, smoothing: As for `pdfalearn.learn`.
        memory_budget: The bytes of traces that may gather in one place, at 16 a trace, 4 an event
            and 8 a mark or a time. Equal traces without times or real marks take room once.
        seed: Chooses the subsample, together with the partitions of `data`.
        client: By default the current `Client` or, without one, this process.
        threads, progress: For the last step, which learns in this process.
    """
    refine, smoothing = checks.flag("refine", refine), checks.flag("smoothing", smoothing)
    progress = None if progress is None else checks.flag("progress", progress)
    settings: dict[str, Any] = {"test": test, "max_states": max_states, "refine": refine}
    settings |= {"smoothing": smoothing, "threads": threads}
    # A faulty setting should fail now, and not after a pass over the data.
    learner.learn([[]], progress=False, **settings)
    settings["progress"] = progress
    budget, seed = checks.integer("memory_budget", memory_budget, 1), checks.seed(seed)
    parts = _parts.parts(data, table_options)
    model = _learning.learn_from_parts(parts, settings, budget, seed, client)
    options = TableOptions(table_options)
    symbol_indices("final", options.final or (), model.symbols)
    saved = record(options, _parts.column_names(data), None)
    templates = options.templates or None
    if templates and len(options.symbol) < 2:
        # Messages that fit no template are symbols too. How often each came is not known here.
        _, templates, _ = with_templates(
            Coded(model.symbols, np.arange(0, dtype=np.uint32)), templates
        )
    return model._with_templates(templates)._with_options(saved)


def log_probability(model: Model, data: Any, *, complete: bool = True, **table_options: Any) -> Any:
    """The log probability of each trace, as `model.log_probability` gives it, but lazily.

    Returns:
        For a data frame, a Dask series indexed by case, in no set order. For a bag, a bag of floats
        in the order of the traces.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a PDFA or a GPDFA, not {type(model).__name__}")
    scores = _scoring.score(model, data, complete, table_options)
    return scores.pluck("log_probability") if _parts.is_bag(data) else scores["log_probability"]


def detect(detector: Detector, data: Any, *, complete: bool = True, **table_options: Any) -> Any:
    """Each trace's `pvalue` and `alarm`, as `detector.pvalues` and `predict` give them, but lazily.

    Returns:
        For a data frame, a Dask data frame with those columns, indexed by case, in no set order.
        For a bag, a bag of dicts with those two keys, in the order of the traces.
    """
    return _scoring.score(
        checks.instance("detector", detector, Detector), data, complete, table_options
    )
