"""Clark and Thollard's learner, whose guarantee is in KL divergence."""

import math
from decimal import Decimal, localcontext

from .._model.model import PDFA
from .._model.report import Report
from .._native.pac import Growth
from .._util import checks
from .._util.job import job
from . import _arguments
from ._arguments import ARITHMETIC, decimal
from ._generators import Generator
from ._source import Source


def _sizes(
    n: int, s: int, mu: Decimal, epsilon: Decimal, delta: Decimal, length: Decimal
) -> tuple[float, int, int]:
    """The least probability, the traces that decide a candidate, and the traces of a round."""
    with localcontext(ARITHMETIC):
        gamma_min = epsilon / (4 * (length + 1) * (s + 1))
        risk = delta / (2 * (n * s + 2))
        epsilon_1 = epsilon**2 / (16 * (s + 1) * (length + 1) ** 2)
        epsilon_3 = epsilon / (2 * (n + 1) * (1 / gamma_min).ln())
        to_compare = 8 / mu**2 * (96 * n * s / (risk * mu)).ln()
        to_estimate = (12 * n * s * (s + 1) / risk).ln() / (2 * epsilon_1**2)
        m0 = math.ceil(max(to_compare, to_estimate))
        scale = 4 * n * s * length**2 * (length + 1) ** 3 / epsilon_3**2
        return (
            float(gamma_min),
            m0,
            math.ceil(scale * max(Decimal(2 * n * s * m0), 4 * (1 / risk).ln())),
        )


def clark_thollard(
    *,
    sample_generator: Generator,
    alphabet_size: int,
    n: int,
    mu: float,
    epsilon: float,
    delta: float,
    expected_length: float,
    max_words: float | None = None,
    progress: bool | None = None,
) -> PDFA:
    """Learn a model within `epsilon` of the target in KL divergence, with probability `1 - delta`.

    The model gives every trace a positive probability. If the graph lacks an edge, its last state
    is a *ground* state, which takes all such edges, is uniform, and loops to itself.

    Args:
        sample_generator: The source of traces.
        alphabet_size: The number of symbols.
        n: At least the target's number of states, with the final one if a symbol enters it.
        mu: At most the target's `distinguishability`.
        epsilon: The error allowed, in nats.
        delta: The risk of a larger one.
        expected_length: At least the mean length of the traces from any one state.
        max_words: A cap on all the traces drawn. If the theorem could need more, one sample of this
            size serves every round, and `report.guaranteed` is false.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.

    Raises:
        ValueError: The graph outgrows `n`.
        LimitError: The generator cannot supply so many traces.
    """
    source = Source(sample_generator, alphabet_size, progress)
    s, n, mu = len(source.symbols), checks.integer("n", n, 1), _arguments.mu(mu)
    epsilon, delta = checks.fraction("epsilon", epsilon), checks.fraction("delta", delta)
    length = checks.real("expected_length", expected_length)
    if not 0 < length < math.inf:
        raise ValueError(f"expected_length must be positive and finite, not {expected_length}")
    cap = _arguments.cap("max_words", max_words)
    gamma_min, m0, per_round = _sizes(n, s, *map(decimal, (mu, epsilon, delta, length)))

    # Each round but the last decides one edge.
    most = per_round * (n * s + 1)
    drawn = _arguments.capped(most, cap)
    source.ensure_can_draw(per_round if source.simulated and drawn == most else drawn, "max_words")
    if drawn == most:
        growth = Growth(mu, m0, n, counts_final=True)
        while growth.grow(source.draw(per_round), 1, job("finding states", progress=progress)):
            pass
    else:
        # The threshold shrinks with the sample, but not below what Hoeffding's bound needs for two
        # frequencies of one trace to stay within mu / 2.
        reliable = math.ceil(4 * decimal(math.log(2 * n * s / delta)) / decimal(mu) ** 2)
        m0 = min(max(m0 * drawn // most, reliable), drawn)
        growth = Growth(mu, m0, n, counts_final=True)
        growth.grow(source.draw(drawn), None, job("finding states", progress=progress))

    core = growth.smoothed(source.symbols, gamma_min)
    settings = {"alphabet_size": s, "n": n, "mu": mu, "epsilon": epsilon, "delta": delta}
    report = Report(
        "clark_thollard",
        {**settings, "expected_length": length, "max_words": cap},
        core.nb_states(),
        source.words_drawn,
        guaranteed=drawn == most,
        details={
            "m0": m0,
            "words_per_round": per_round if drawn == most else drawn,
            "gamma_min": gamma_min,
            "ground_state": core.nb_states() - 1 if growth.needs_ground(s) else None,
            "simulated": source.simulated,
        },
    )
    return PDFA._wrap(core, report)
