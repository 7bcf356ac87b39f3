"""Kinds of traces, found without labels."""

from __future__ import annotations

import numpy as np

from .._data.open_cases import open_cases
from .._data.sample import Sample, Words, as_sample
from .._native import classify
from .._util import checks
from .._util.job import stages
from .._util.text import counted
from .classifier import MAX_CLASSES, Classifier
from .fitting import SITUATIONS, Learner, steps_of, thinned
from .matrix import Floats, softmax
from .search import Search, drawn
from .weights import bayes_rule

# The kinds are searched for in a random part of about so many steps, or so many traces if longer.
_SEARCH_STEPS, _SEARCH_TRACES = 60_000, 300


def cluster(
    sample: Words,
    k: int | None = None,
    *,
    max_kinds: int = 20,
    max_states: int | None = 100,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Classifier:
    """Find kinds of traces, each with a model of its own. The result gives any trace its kind.

    Kinds differ in their steps. Marks do not decide them, though each kind's model has the marks of
    its traces. Cases that are still open do not make a kind by being short.

    Args:
        sample: The traces.
        k: The number of kinds. By default it is the number with the most evidence, which may be 1.
        max_kinds: The most kinds to try, unless `k` is given.
        max_states: The most states that a kind's model may have.
        seed: Decides where the search starts. `None` takes a fresh one.

    Raises:
        ValueError: The sample has fewer than `k` distinct traces.
    """
    sample, seed = as_sample(sample), checks.seed(seed)
    k = None if k is None else checks.integer("k", k, 1, MAX_CLASSES)
    max_kinds = checks.integer("max_kinds", max_kinds, 1, MAX_CLASSES)
    learner = Learner(checks.optional_integer("max_states", max_states, 1), threads)
    if not len(sample):
        raise ValueError("the sample is empty: there are no kinds to find")
    sample, rng = open_cases(sample, threads).sample, np.random.default_rng(seed)
    traces = sample._without_copies(threads).without_marks()._collapsed()
    if k is not None and k > len(traces):
        distinct = counted(len(traces), "distinct trace")
        raise ValueError(checks.about("k", f"is {k}, but the sample has only {distinct}"))

    with stages("finding kinds", progress) as advance:
        search = Search(_search_part(traces, k or 1, rng), Learner(None, threads), rng)
        mixture = search.best(max_kinds, advance) if k is None else search.exactly(k)
        counts = drawn(search.sample, mixture.chances, rng)
        parts = [search.sample._part(own) for own in counts.T]
        counts = drawn(sample, _chances(sample.without_marks(), parts, search.learner), rng)
        counts = counts[:, np.argsort(-counts.sum(axis=0), kind="stable")]
        parts = [sample._part(own) for own in counts.T]
        evidence = classify.Evidence(learner.models(parts), [part.total for part in parts])
    weights = [bayes_rule(counts.sum(axis=0) / sample.total, symbols=1, marks=0)] * SITUATIONS
    settings = {"k": k, "max_kinds": max_kinds, "max_states": learner.max_states, "seed": seed}
    return Classifier._assemble("cluster", settings, range(len(parts)), parts, evidence, weights)


def _search_part(traces: Sample, kinds: int, rng: np.random.Generator) -> Sample:
    """As many of the distinct `traces` as the search can afford, and at least `kinds` of them."""
    share = max(_SEARCH_STEPS / steps_of([traces]), _SEARCH_TRACES / traces.total)
    part = thinned(traces, share, rng)
    return part if len(part) >= kinds else traces


def _chances(sample: Sample, parts: list[Sample], learner: Learner) -> Floats:
    """The probability of each kind for each row, by the models of the kinds' `parts`."""
    models = learner.models(parts)
    scores = np.column_stack(
        [m.log_probabilities(sample._core, True, learner.job()) for m in models]
    )
    return softmax(scores + np.log([part.total for part in parts]))[0]
