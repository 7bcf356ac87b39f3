"""Learn, certify on fresh traces, and go on until the certificate is good enough."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from .._certify.misfit import quick_misfit
from .._certify.variation import contradicts_mu, usable_bound
from .._data.sample import Sample
from .._data.symbols import Word
from .._learn.learner import learn
from .._model.model import PDFA, Model
from .._model.report import Report
from .._native import certify
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from . import _arguments
from ._generators import Generator, draw_batches, join, simple_generator

# The first round learns from this many traces, over epsilon.
_FIRST_ROUND = 25
# Without `max_words`, the search ends after this many traces, or symbols in the distinct ones.
_MAX_WORDS = 10**9
_MAX_SYMBOLS = 10**8
_BATCH = 50_000
# The share of the remaining risk that a round takes: if it may well be the last, and otherwise.
_HOPEFUL, _HOPELESS = 1 / 3, 1 / 50
# A good model that only lacks traces to confirm its edges is kept, and its fresh traces grow to
# these multiples of those that it was learned from.
_LOOKS = [1.3**power for power in range(2, 18)]
# Another graph is clearly better if it gains this many nats, and one for each edge that it adds.
_CLEARLY_BETTER = 10


class _Proved(NamedTuple):
    """A model, with its bound on the L1 distance."""

    bound: float
    model: Model
    learned_from: int


def learn_until(
    generator: Generator | Iterable[Word],
    *,
    epsilon: float,
    delta: float,
    mu: float | None = None,
    max_words: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> PDFA:
    """Draw traces until a learned model is proved to be within L1 distance `epsilon` of the source.

    Each round learns from all the traces so far, and certifies on new ones. The chance that
    `report.details["l1_bound"]` is false is at most `delta`, and `report.guaranteed` says whether
    it is within `epsilon`. If the traces run out first, the model is the one with the best bound.

    Args:
        generator: A `Generator`, or an iterator of independent traces over any symbols. Marks are
            ignored.
        epsilon: The L1 distance to reach, which is twice the total variation.
        delta: The risk, over all the rounds together.
        mu: As in `certify`. Without it nothing is assumed of the source, but traces must repeat.
            If the traces contradict it, the search stops with a warning, and no bound rests on it.
        max_words: The most traces to draw.
    """
    draw = _drawing(generator)
    epsilon, delta = checks.fraction("epsilon", epsilon), checks.fraction("delta", delta)
    mu, cap = None if mu is None else _arguments.mu(mu), _arguments.cap("max_words", max_words)
    if cap == 1:
        raise ValueError("max_words must be at least 2: one to learn from, one to certify on")
    limit = min(cap or _MAX_WORDS, checks.MAX_INTEGER)

    seen = draw(math.ceil(min(_FIRST_ROUND / epsilon, limit // 2)))
    if not len(seen):
        raise ValueError("the generator gave no traces")
    proved: list[_Proved] = []
    proved_without_mu: list[_Proved] = []
    unspent, bound, outside, drawing, is_refuted = delta, 2.0, 0.0, True, False
    while drawing:
        model, learned_from = learn(seen, threads=threads, progress=progress), seen.total
        left = limit - learned_from
        # The sizes and the risk are fixed before any trace that they are about is drawn.
        sizes = _sizes(learned_from, _LOOKS if bound - outside < epsilon < outside else [1], left)
        hopeful = len(sizes) > 1 or bound < 2 * epsilon or sizes[-1] == left
        risk = unspent * (_HOPEFUL if hopeful else _HOPELESS)
        unspent -= risk
        fresh = Sample([])
        for size in sizes:
            fresh = (fresh + draw(size - fresh.total))._collapsed()
            if len(fresh):
                work, share = job("certifying", threads, progress), risk / len(sizes)
                found = certify.variation_ceiling(model._core, fresh._core, share, mu, None, work)
                (bound, outside), is_refuted = _l1_bound(found), contradicts_mu(found)
                proved_without_mu.append(_Proved(2 * found["any_source"], model, learned_from))
                rests_on_mu = bound <= epsilon < proved_without_mu[-1].bound
                if rests_on_mu and _is_outgrown(model, seen + fresh, threads):
                    bound, outside = proved_without_mu[-1].bound, 0.0
                proved.append(_Proved(bound, model, learned_from))
            too_large = cap is None and len(seen.codes) + len(fresh.codes) > _MAX_SYMBOLS
            drawing = bound > epsilon and fresh.total == size < left
            drawing = drawing and not too_large and not is_refuted
            # More traces would not mend the model itself.
            last = not drawing or size == sizes[-1] or bound - outside > epsilon
            if last or quick_misfit(model, fresh, threads):
                break
        seen = (seen + fresh)._collapsed()

    latest_first = reversed(proved_without_mu if is_refuted else proved)
    best = min(latest_first, key=lambda each: each.bound, default=_Proved(2.0, model, learned_from))
    if is_refuted:
        warn(
            f"the traces contradict mu = {mu:g}: the source has states that are nearer than that, "
            f"or is no PDFA. Without mu the bound is {best.bound:.3g}: give a smaller mu, or none"
        )
    elif best.bound > epsilon and seen.total != cap:
        warn(
            f"epsilon = {epsilon:g} was not reached: after {seen.total:,} traces, the generator "
            "ran out or met the limit that holds without max_words"
        )
    settings = {"epsilon": epsilon, "delta": delta, "mu": mu, "max_words": cap}
    details = {"l1_bound": best.bound, "learned_from": best.learned_from}
    report = Report(
        "learn_until", settings, best.model.nb_states, seen.total, best.bound <= epsilon, details
    )
    return PDFA._wrap(best.model.pdfa._core, report)


def _sizes(learned_from: int, multiples: Iterable[float], left: int) -> list[int]:
    """How many fresh traces a round has at each look. None leaves a remainder too small to use."""
    sizes = (math.ceil(learned_from * multiple) for multiple in multiples)
    return sorted({size if 2 * size <= left else left for size in sizes})


def _l1_bound(ceiling: certify._Ceiling) -> tuple[float, float]:
    """The bound, and how much of it is owed to edges that could not be confirmed."""
    bound, with_mu = usable_bound(ceiling), ceiling["with_mu"]
    if with_mu is None or with_mu["bound"] >= 1:
        return 2 * bound, 0.0
    return 2 * bound, 2 * max(bound - (with_mu["bound"] - with_mu["outside"]), 0.0)


def _is_outgrown(model: Model, words: Sample, threads: int | None) -> bool:
    """Whether the learner now finds a clearly better graph, as it may if `mu` hid some states."""
    words = words[np.isfinite(model.log_probability(words, threads=threads))]
    better, own = learn(words, threads=threads, progress=False), model.refit(words)
    gain = words.counts @ (better.log_probability(words) - own.log_probability(words))
    return bool(gain > _CLEARLY_BETTER + max(len(better.edges()) - len(model.edges()), 0))


def _drawing(generator: object) -> Callable[[int], Sample]:
    """A function that gives so many fresh traces as counts, or all that an iterator has left."""
    if isinstance(generator, Generator):
        if known := simple_generator(generator):
            return lambda n: known._pdfa.sample_counts(n, seed=known._next_seed())

        def generate(n: int) -> Sample:
            parts: list[Sample] = []
            draw_batches(generator, n, parts.append, collapse=True)
            return join(parts)

        return generate
    if isinstance(generator, Sample | str) or not isinstance(generator, Iterable):
        hints = {Model: "use SimpleGenerator(model)", Sample: "use learn and certify on two parts"}
        hint = next(
            (f": {text}" for kind, text in hints.items() if isinstance(generator, kind)), ""
        )
        raise TypeError(
            f"generator must be a Generator or an iterator of traces, not "
            f"{type(generator).__name__}{': call it first' if callable(generator) else hint}"
        )
    words = iter(generator)

    def take(n: int) -> Sample:
        sizes = (min(_BATCH, n - start) for start in range(0, n, _BATCH))
        batches = (Sample(itertools.islice(words, size))._collapsed() for size in sizes)
        return join(list(itertools.takewhile(len, batches)))

    return take
