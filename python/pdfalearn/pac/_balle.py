"""Balle's learner, which makes a state only when a test certifies that it is new."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from .. import _native
from .._data.sample import Sample, Words, as_sample
from .._model.gpdfa import GPDFA, from_core
from .._model.model import PDFA
from .._model.report import Report
from .._util import checks
from .._util.job import job
from .._util.messages import warn

# The sets of marks that suit each kind, the default first.
_MARK_SETS = {None: (None,), "real": ("ks",), "category": ("tv", "sup")}
_VERDICTS = {"distinct": True, "close": False, "unclear": False, "not clear": False}


def balle(
    sample: Words,
    *,
    n: int,
    delta: float,
    marks: Literal["sup", "tv", "ks"] | None = None,
    rate_range: tuple[float, float] | None = None,
    test: Callable[[Sample, Sample, float], bool | str] | None = None,
    smoothing: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
) -> PDFA | GPDFA:
    """Learn a `PDFA`, or a `GPDFA` if the sample has marks, by Algorithm 4 of Balle's thesis.

    If the source has at most `n` states, then with probability `1 - delta` no two samples of one
    distribution are told apart. States that the sample is too small to tell apart are merged, and
    it takes tens of thousands of traces to find any. For accuracy, `learn` is the better choice.

    If the graph lacks an edge, the last state is a *ground* state that takes them all. Each state's
    probabilities and marks are estimated from all the visits that the traces make to it.

    Args:
        sample: The traces.
        n: At least the source's number of states, with the final one if a symbol enters it.
        delta: The risk of a false distinction.
        marks: The test's sets of marks, as in `discrepancy`.
        rate_range: The least and the greatest rate of an exponential mark. Real marks are
            exponential, or normal if any is negative.
        test: Replaces the built-in test. `test(a, b, delta)` gets two samples of suffixes, which
            may come from the same traces. It returns `True` or `"distinct"` if their sources
            differ, wrongly with probability at most `delta`, and else `False` or another `verdict`.
        smoothing: Give a state of `m` visits the thesis's `m ** (-1/3)` of smoothing. Without it
            the model holds plain frequencies.
    """
    sample = as_sample(sample)
    n, delta = checks.integer("n", n, 1), checks.fraction("delta", delta)
    kind, rates = sample.mark_kind, None if rate_range is None else _rates(rate_range)
    have = f"the sample has {'no' if kind is None else kind} marks"
    if checks.choice("marks", marks, (None, "sup", "tv", "ks")) not in (None, *_MARK_SETS[kind]):
        raise ValueError(f"marks={marks!r} does not apply: {have}")
    if rates and kind != "real":
        raise ValueError(f"rate_range is for real marks, but {have}")
    sets = marks or _MARK_SETS[kind][0]
    options = None if sets is None else (sets, rates)
    if test is not None and not callable(test):
        raise TypeError(f"test must be a function, not {type(test).__name__}")
    if test is not None and marks is not None:
        raise ValueError("marks chooses the sets of the built-in test, which test replaces")
    own, smoothing = (
        None if test is None else _on_cores(test),
        checks.flag("smoothing", smoothing),
    )
    work = job("testing", threads, progress)
    learned = _native.pac.balle(sample._core, n, delta, options, own, smoothing, work)
    core, found = learned["model"], learned["certified_states"]
    if found > n:
        warn(
            f"the search stopped on finding more than n = {n} states, so the graph is unfinished: "
            "the source has more, is no PDFA, or gave too few traces to keep its states apart"
        )

    nb_states = from_core(core).nb_states
    settings = {"n": n, "delta": delta, "marks": sets, "rate_range": rates and list(rates)}
    report = Report(
        "balle",
        {**settings, "own_test": test is not None, "smoothing": smoothing},
        nb_states,
        sample.total,
        details={"ground_state": found if nb_states > found else None, "outgrew_n": found > n},
    )
    return from_core(core, report)


def _on_cores(
    test: Callable[[Sample, Sample, float], object],
) -> Callable[[_native.Sample, _native.Sample, float], bool]:
    """A user's test as the core calls it. Any text is true, so a verdict must be looked up."""

    def distinct(a: _native.Sample, b: _native.Sample, delta: float) -> bool:
        answer = test(Sample._wrap(a), Sample._wrap(b), delta)
        if isinstance(answer, bool | np.bool_):
            return bool(answer)
        if isinstance(answer, str) and answer in _VERDICTS:
            return _VERDICTS[answer]
        raise TypeError(f"test must return a bool or a verdict, not {answer!r:.60}")

    return distinct


def _rates(value: object) -> tuple[float, float]:
    if not isinstance(value, Iterable):
        raise TypeError(f"rate_range must be a pair of numbers, not {type(value).__name__}")
    rates = [checks.real("a rate in rate_range", rate) for rate in value]
    if len(rates) != 2 or not 0 < rates[0] <= rates[1] < math.inf:
        raise ValueError(f"rate_range must be (low, high) with 0 < low <= high < inf, not {value}")
    return rates[0], rates[1]
