"""Known automata, and slow, obviously right ways to calculate with them."""

import numpy as np
from pdfalearn import PDFA

TWO_STATE = PDFA(2, 2, {0: {0: (1, 0.4), 1: (2, 0.6)}, 1: {0: (2, 0.3), 1: (1, 0.7)}})
REBER = PDFA(
    6,
    6,
    {
        0: {0: (1, 1.0)},
        1: {1: (2, 0.5), 2: (3, 0.5)},
        2: {3: (2, 0.6), 4: (4, 0.4)},
        3: {1: (3, 0.7), 5: (5, 0.3)},
        4: {4: (3, 0.5), 3: (6, 0.5)},
        5: {2: (4, 0.5), 5: (6, 0.5)},
    },
)


def random_pdfa(seed, nb_states, alphabet_size, degree=None, stop=(0.05, 0.4)):
    """A model whose states are all reachable, with `degree` edges each, and can all stop."""
    rng = np.random.default_rng(seed)
    degree = degree or alphabet_size
    targets = rng.integers(nb_states, size=(nb_states, degree))
    free = [(0, slot) for slot in range(degree)]
    for state in range(1, nb_states):
        targets[free.pop(rng.integers(len(free)))] = state
        free += [(state, slot) for slot in range(degree)]
    stops = rng.uniform(*stop, size=nb_states)
    transitions = {}
    for state in range(nb_states):
        symbols = rng.choice(alphabet_size, degree, replace=False).tolist()
        shares = rng.dirichlet(np.full(degree, 2.0)) * (1 - stops[state])
        transitions[state] = dict(
            zip(symbols, zip(targets[state], shares, strict=True), strict=True)
        )
    return PDFA(nb_states, alphabet_size, transitions, stop=stops)


def enumerate_words(model, max_length):
    """The probability of every possible word of up to `max_length` symbols."""
    words, prefixes = {}, [((), 0, 1.0)]
    for _ in range(max_length + 1):
        for word, state, probability in prefixes:
            if model.stop_probability(state) > 0:
                words[word] = probability * model.stop_probability(state)
        prefixes = [
            ((*word, symbol), next_state, probability * step)
            for word, state, probability in prefixes
            for symbol, step, next_state in model.get_next_transitions(state)
        ]
    return words
