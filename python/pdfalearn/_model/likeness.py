"""Refuses a sample that was not read as a detector's or a predictor's own data was."""

import numpy as np

from .._data.sample import Sample
from .._util.messages import Message, option, phrase, warn
from .model import Model
from .saved import Saved


def marks_lacking(model: Model, sample: Sample) -> list[Message]:
    """The marks and the option that reads them, if the model has some and the sample has none."""
    if not model.mark_kind or sample.mark_kind is not None:
        return []
    # A trace's first event has no duration, so a sample of such events lacks nothing.
    if np.diff(sample.offsets).max(initial=0) <= getattr(model, "first_unmarked", 0):
        return []
    saved = model._options.values if model._options else {}
    sources = [option(name, saved[name]) for name in ("mark", "start") if name in saved]
    sources += [option("lifecycle", "pair")] * (saved.get("lifecycle") == "pair")
    is_timed = model.seconds or saved.get("durations")
    sources.append(phrase("{durations=True}" if is_timed else "{mark=}"))
    return [phrase("marks ({})", sources[0])]


def refuse_unlike(fitted: Saved, sample: Sample, lacking: list[Message]) -> None:
    """Refuse a sample that is `lacking` something, or whose events mean something else.

    What a release before 0.3.0 saved only warns, as it always did.
    """
    name, saved = type(fitted).__name__.lower(), fitted._options
    if lacking and len(sample):
        listed = ", ".join(["{}"] * len(lacking))
        cause = phrase("the {} uses " + listed + ", and these traces have none", name, *lacking)
        if saved is not None:
            raise ValueError(cause + ": give the values, or None where one is missing")
        warn(cause + ", so it does without")
    if saved is None or sample._options is None:
        return
    own, reading = sample._options.values, sample._columns.reading
    is_unitless = sample.mark_kind == "real" and not sample._core.marks_are_seconds()
    differs = {
        "time_unit": is_unitless and "mark" not in own and saved.values.get("time_unit") != "s",
        "lifecycle": reading is not None and len(reading.lifecycle) > 1,
    }
    for key, matters in differs.items():
        if matters and key in saved.values and key not in own and len(sample.codes):
            text = "the {}'s data was read with {}, and these traces were not: read them so"
            raise ValueError(phrase(text, name, option(key, saved.values[key])))
