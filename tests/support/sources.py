"""Sources whose distance from a model is known, and graphs that are known to be wrong."""

import collections
from dataclasses import dataclass

import numpy as np
from pdfalearn import (
    END,
    GPDFA,
    PDFA,
    Categorical,
    Constant,
    Exponential,
    Mixture,
    Sample,
    distance,
    distinguishability,
    learn,
)

from tests.support.automata import REBER, TWO_STATE, random_pdfa


def automaton(start, moves):
    """The PDFA in which `moves(state)` maps each symbol, or END, to `(next state, weight)`."""
    states, rows, stops = [start], {}, []
    for number, state in enumerate(states):
        row = moves(state)
        total = sum(weight for _, weight in row.values())
        stops.append(row.pop(END, (None, 0))[1] / total)
        states += dict.fromkeys(to for to, _ in row.values() if to not in states)
        rows[number] = {s: (states.index(to), weight / total) for s, (to, weight) in row.items()}
    symbols = sorted({symbol for row in rows.values() for symbol in row}, key=str)
    return PDFA(len(states), len(symbols), rows, stop=stops, symbols=symbols)


STOP = {END: (None, 1)}


def exact_length(length, size):
    return automaton(
        0, lambda n: dict.fromkeys(range(size), (n + 1, 1)) if n < length else {**STOP}
    )


def brackets(length, size, remembers=True):
    """`open_i`, so many symbols, and `close_i`; or, in a model that forgets, either one."""

    def moves(state):
        if state == "start":
            return {f"open_{i}": (((i,) if remembers else (1, 2), 0), 1) for i in (1, 2)}
        if state == "closed":
            return {**STOP}
        opened, n = state
        if n == length:
            return {f"close_{i}": ("closed", 1) for i in opened}
        return {f"s{symbol}": ((opened, n + 1), 1) for symbol in range(size)}

    return automaton("start", moves)


def counter(modulus, size, counted):
    """It may stop only when `modulus` divides the number of `counted` symbols so far."""

    def moves(n):
        row = {s: ((n + (s in counted)) % modulus, 1) for s in range(size)}
        return row | ({END: (None, size / 2)} if n == 0 else {})

    return automaton(0, moves)


def parities(size, remembered=None):
    """It may stop only when each symbol, or each of the first `remembered`, has an even count."""
    mask = 2 ** (remembered or size) - 1

    def moves(odd):
        row = {symbol: ((odd ^ 1 << symbol) & mask, 1) for symbol in range(size)}
        return row | ({END: (None, size)} if odd == 0 else {})

    return automaton(0, moves)


def one_state(size):
    return automaton(0, lambda _: dict.fromkeys(range(size), (0, 1)) | STOP)


# A source with a long memory, a graph that has lost it, and the words to show that with.
FORGETFUL = {
    "exactly 8 symbols, of 10": (exact_length(8, 10), one_state(10), 10**4),
    "exactly 32 symbols, of 2": (exact_length(32, 2), one_state(2), 10**4),
    "brackets around 4 symbols of 4": (brackets(4, 4), brackets(4, 4, False), 10**4),
    "brackets around 8 of 4": (brackets(8, 4), brackets(8, 4, False), 10**4),
    "brackets around 5 of 10": (brackets(5, 10), brackets(5, 10, False), 10**4),
    "lengths that 8 divides": (counter(8, 10, range(10)), counter(2, 10, range(10)), 10**4),
    "12 divides one symbol's count": (counter(12, 5, [0]), counter(3, 5, [0]), 10**5),
    "4 even counts": (parities(4), parities(4, 3), 10**5),
}


def coin(heads):
    return PDFA(1, 2, {0: {0: (1, heads), 1: (1, 1 - heads)}})


def fork(first, second):
    """One of two symbols, and then a coin that depends on which. Equal coins are one state."""

    def moves(state):
        if state == "start":
            return {"a": (first, 1), "b": (second, 1)}
        return {**STOP} if state == "done" else {"x": ("done", state), "y": ("done", 1 - state)}

    return automaton("start", moves)


def misrouted(rare=0.05):
    """A source whose words seldom repeat, and a model that sends its rarer first symbol astray."""

    def make(after_b):
        rows = {
            "start": {"a": ("mostly x", 1 - rare), "b": (after_b, rare)},
            "mostly x": {"x": ("tail", 0.98), "y": ("tail", 0.02)},
            "mostly y": {"x": ("tail", 0.02), "y": ("tail", 0.98)},
            "tail": dict.fromkeys(range(8), ("tail", 1)) | {END: (None, 2)},
        }
        return automaton("start", lambda state: dict(rows[state]))

    return make("mostly y"), make("mostly x")


def bit_stuffing(length=2000):
    """Long streams of bits, in which a 0 follows five 1s."""

    def moves(ones):
        return {0: (0, 1)} if ones == 5 else {0: (0, 1), 1: (ones + 1, 1), END: (None, 2 / length)}

    return automaton(0, moves)


def near_states(seed, size=4, spread=0.06, length=100):
    """Long traces of two symbols, from states whose next symbols are all nearly a fair coin."""
    rng = np.random.default_rng(seed)
    heads, targets = 0.5 + np.linspace(-spread, spread, size), rng.integers(size, size=size)

    def moves(q):
        return {0: ((q + 1) % size, heads[q]), 1: (targets[q], 1 - heads[q]), END: (0, 1 / length)}

    return automaton(0, moves)


def shaken(model, noise, seed=0):
    """The same graph with other probabilities."""
    rng = np.random.default_rng(seed)

    def moves(state):
        row = {symbol: (to, p) for symbol, p, to in sorted(model.get_next_transitions(state))}
        row |= {END: (None, stop)} if (stop := model.stop_probability(state)) else {}
        return {s: (to, p * np.exp(noise * rng.normal())) for s, (to, p) in row.items()}

    return automaton(0, moves)


@dataclass
class Case:
    """A model, a way to draw `draw(n, seed)` from a source, and the true distances between them."""

    model: PDFA
    draw: object
    # The total variation is certainly within these.
    tv: tuple[float, float]
    prefix_linf: float
    mu: float | None = None

    def failures(self, certificate):
        """Whether each of the four bounds is false, or cannot be shown to be true."""
        tv, prefixes = certificate.tv, certificate.prefix_linf
        return [
            tv.low > self.tv[0] + 1e-9,
            tv.high < self.tv[1] - 1e-9,
            prefixes.low > self.prefix_linf + 1e-9,
            prefixes.high < self.prefix_linf - 1e-9,
        ]


def against_pdfa(source, model, with_mu=False):
    tv = distance(source, model, "tv", seed=0)
    assert tv.confidence == 1
    prefixes = max(distance(source, model, metric).high for metric in ("linf", "prefix_linf"))
    mu = distinguishability(source, prefixes=True) if with_mu else None

    def draw(n, seed):
        return source.sample_counts(n, seed=seed)

    return Case(model, draw, (tv.low, tv.high), prefixes, mu)


def against_words(source, model):
    """`source` maps words to probabilities, and leaves out no more than rounding does."""
    words, masses = list(source), np.array(list(source.values()))
    tv = float(np.maximum(masses - np.exp(model.log_probability(words)), 0).sum())
    starts = collections.Counter()
    for word, mass in source.items():
        starts.update({word[:end]: mass for end in range(len(word) + 1)})
    prefixes = list({(*prefix, symbol) for prefix in starts for symbol in model.symbols})
    gaps = [
        *(np.exp(model.log_probability(prefixes, False)) - [starts[each] for each in prefixes]),
        *(np.exp(model.log_probability(list(starts))) - [source.get(each, 0) for each in starts]),
    ]

    def draw(n, seed):
        counts = np.random.default_rng(seed).multinomial(n, masses / masses.sum())
        return Sample([words[row] for row in counts.nonzero()[0]], counts=counts[counts > 0])

    return Case(model, draw, (tv, tv), float(np.abs(gaps).max()))


def cases():
    """By name, a function that makes each case."""
    nested = {("a",) * n + ("b",) * n: 0.5**n for n in range(1, 50)}
    loops = PDFA(
        2, 2, {0: {"a": (0, 0.5), "b": (1, 0.5)}, 1: {"b": (1, 0.5)}}, stop=[0, 0.5], symbols="ab"
    )
    mixture = {(0,) * n: 0.5 * 0.7 * 0.3**n + 0.5 * 0.2 * 0.8**n for n in range(170)}
    small = random_pdfa(0, 4, 2, stop=(0.3, 0.5))
    return {
        "a coin, 0.5 for 0.4": lambda: against_pdfa(coin(0.5), coin(0.4)),
        "a coin, 0.003 for 0": lambda: against_pdfa(coin(0.003), coin(0)),
        "a coin, 0 for 0.003": lambda: against_pdfa(coin(0), coin(0.003)),
        "two states, exact": lambda: against_pdfa(TWO_STATE, TWO_STATE),
        "4 states, as one": lambda: against_pdfa(small, one_state(2)),
        "brackets, forgotten": lambda: against_pdfa(brackets(5, 10), brackets(5, 10, False)),
        "no PDFA: aⁿbⁿ": lambda: against_words(nested, loops),
        "no PDFA: two geometric lengths mixed": lambda: against_words(mixture, one_state(1)),
        "mu: Reber, exact": lambda: against_pdfa(REBER, REBER, True),
        "mu: Reber, other probabilities": lambda: against_pdfa(REBER, shaken(REBER, 0.2), True),
        "mu: a coin, 0.5 for 0.4": lambda: against_pdfa(coin(0.5), coin(0.4), True),
        "mu: a coin, 0.003 for 0": lambda: against_pdfa(coin(0.003), coin(0), True),
        "mu: two states exactly mu apart, as one": lambda: against_pdfa(
            fork(0.3, 0.7), fork(0.5, 0.5), True
        ),
        "mu: one edge astray": lambda: against_pdfa(*misrouted(), True),
        "mu: brackets, forgotten": lambda: against_pdfa(
            brackets(5, 10), brackets(5, 10, False), True
        ),
    }


@dataclass
class MarkedCase:
    """A model, `draw(n, seed)` from a source, and the true distances of marks and of durations."""

    model: GPDFA
    draw: object
    marks: float
    duration: float | None

    def failures(self, certificate):
        """Whether each of the four bounds is false."""
        pairs = (certificate.marks, self.marks), (certificate.duration, self.duration)
        sides = ([own.low > true, own.high < true] if own else [False] * 2 for own, true in pairs)
        return [fails for both in sides for fails in both]


def quick_or_slow(n, seed):
    """Two steps that both take 1, or both take 10."""
    times = np.random.default_rng(seed).choice([1.0, 10.0], n)
    return Sample(["ab"] * n, marks=np.column_stack([times, times]))


def marked_cases():
    """By name, a function that makes each case."""

    def marked(pdfa, law):
        return GPDFA(pdfa, {(edge.state, edge.symbol): law(edge) for edge in pdfa.edges()})

    def against(source, model, marks, duration):
        return MarkedCase(model, lambda n, seed: source.sample(n, seed=seed), marks, duration)

    def timed_coin(heads, rate):
        return marked(coin(heads), lambda edge: Exponential(rate if edge.symbol else 1))

    def outputs(good):
        rest = (1 - good) / 2
        return marked(coin(1), lambda _: Categorical({"good": good, "late": rest, "lost": rest}))

    def clocked():
        model = learn(quick_or_slow(500, 0))
        assert model.has_clock
        return against(model, model, 0, 0)

    timed = marked(REBER, lambda edge: Exponential(1 + edge.state))
    two_steps = PDFA(2, 2, {0: {"a": (1, 1.0)}, 1: {"b": (2, 1.0)}}, symbols="ab")
    either = Mixture(0, ((0.5, Constant(1)), (0.5, Constant(10))))
    return {
        "Reber with times, exact": lambda: against(timed, timed, 0, 0),
        "a model with a clock, exact": clocked,
        # Exponentials of rates 1 and 2 are furthest apart at ln 2, by a quarter.
        "one step twice as quick": lambda: against(
            timed_coin(0.5, 1), timed_coin(0.5, 2), 0.125, 0.125
        ),
        "right times, wrong odds": lambda: against(timed_coin(0.5, 1), timed_coin(0.4, 1), 0.1, 0),
        "dependent steps as independent": lambda: MarkedCase(
            marked(two_steps, lambda _: either), quick_or_slow, 0, 0.25
        ),
        "categories, 0.5 for 0.4": lambda: against(outputs(0.5), outputs(0.4), 0.1, None),
    }


def edges_covered(model, everything):
    """Whether each edge's interval holds its share of its state's visits in a huge sample."""
    everything = everything[np.isfinite(model.log_probability(everything))]
    taken = model.to_frame(everything).select("state", "symbol", taken="count")
    visits = model.state_frame(everything).select("state", visits="count")
    edges = (
        model.to_frame().drop("visits").join(taken, on=["state", "symbol"]).join(visits, "state")
    )
    edges = edges.filter(edges["visits"] > 0)
    return (edges["taken"] / edges["visits"]).is_between(edges["low"], edges["high"]).to_numpy()
