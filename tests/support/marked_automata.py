"""Known and random marked automata."""

import numpy as np
from pdfalearn import GPDFA, PDFA, Categorical, Exponential, LogNormal, Normal
from pdfalearn._model.laws import Mixture

from tests.support.automata import random_pdfa

# Two states that alternate on one symbol. Only marks can tell them apart.
ALTERNATING = PDFA(2, 1, {0: {"a": (1, 0.9)}, 1: {"a": (0, 0.9)}}, stop=[0.1, 0.1], symbols="a")
TIMED = GPDFA(ALTERNATING, {(0, "a"): Exponential(1), (1, "a"): Exponential(1 / 3)})
TRANSDUCER = GPDFA(
    ALTERNATING,
    {(0, "a"): Categorical({"x": 0.8, "y": 0.2}), (1, "a"): Categorical({"x": 0.3, "y": 0.7})},
)


def _two_modes(rng):
    zero, first, second = rng.dirichlet([2, 4, 4])
    mu = rng.normal(0, 1)
    modes = LogNormal(mu, rng.uniform(0.3, 0.8)), LogNormal(mu + rng.uniform(2, 5), 0.5)
    return Mixture(zero, ((first, modes[0]), (second, modes[1])))


RANDOM_LAWS = {
    "exponential": lambda rng: Exponential(np.exp(rng.normal(0, 1))),
    "log-normal": lambda rng: LogNormal(rng.normal(0, 1.5), rng.uniform(0.3, 1.5)),
    "normal": lambda rng: Normal(rng.normal(0, 2), rng.uniform(0.5, 2)),
    "zeros and two modes": _two_modes,
    "categories": lambda rng: Categorical(dict(zip("xyz", rng.dirichlet([1] * 3), strict=True))),
}


def random_gpdfa(seed, nb_states, family, alphabet_size=4, by_state=True, stop=(0.05, 0.2)):
    """A model with a random law of `family` on each edge or, unless `by_state`, each symbol."""
    pdfa, rng = random_pdfa(seed, nb_states, alphabet_size, stop=stop), np.random.default_rng(seed)
    laws = [[RANDOM_LAWS[family](rng) for _ in pdfa.symbols] for _ in range(nb_states)]
    steps = [(edge.state, edge.symbol) for edge in pdfa.edges()]
    return GPDFA(pdfa, {(q, a): laws[q if by_state else 0][a] for q, a in steps})


def without_clock(model):
    """The thesis's model with the same graph and the same laws on its edges."""
    return GPDFA(
        model.pdfa, model.marks, seconds=model.seconds, first_unmarked=model.first_unmarked
    )
