"""Lazy results with a value for each trace."""

from collections.abc import Mapping
from typing import Any

import dask.bag
import dask.dataframe
import distributed
import pandas as pd
from dask.delayed import delayed

from .._data.sample import Sample
from .._detect.detector import Detector
from .._model.model import Model
from .._util import checks
from .parts import Part, is_bag, parts


def score(scorer: Model | Detector, data: Any, complete: bool, options: Mapping[str, Any]) -> Any:
    """A bag of records in the order of the traces, or else a data frame indexed by case."""
    complete = checks.flag("complete", complete)
    symbols = (scorer if isinstance(scorer, Model) else scorer.model).symbols
    shared = delayed(scorer, traverse=False)
    found = parts(data, options, symbols, like=scorer)
    frames = [delayed(_frame)(shared, part, complete) for part in found]
    if is_bag(data):
        return dask.bag.from_delayed([frame.to_dict("records") for frame in frames])
    meta = _frame(scorer, Part(Sample([])), complete)
    return dask.dataframe.from_delayed(frames, meta=meta, verify_meta=False)


def _frame(scorer: Model | Detector, part: Part, complete: bool) -> Any:
    for message in part.remarks.messages():
        # The result is lazy, so the warning has to travel from the worker to the client.
        distributed.warn(message)
    # An empty partition may have taken its marks for another kind.
    sample = part.sample if len(part.sample) else Sample([], ids=[])
    index = None if sample.ids is None else pd.Index(sample.ids, dtype="string", name="case")
    # The cluster decides what runs side by side, so each task keeps to one thread.
    if isinstance(scorer, Model):
        scores = scorer.log_probability(sample, complete, threads=1, progress=False)
        return pd.DataFrame({"log_probability": scores}, index=index)
    pvalues = scorer.pvalues(sample, complete, threads=1, progress=False)
    return pd.DataFrame({"pvalue": pvalues, "alarm": pvalues <= scorer.false_alarm_rate}, index)
