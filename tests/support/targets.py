"""Families of target automata that are hard to learn, each written as the moves out of a state."""

import itertools

import numpy as np
from pdfalearn import PDFA

from tests.support.automata import random_pdfa

STOP = (None, None)
DONE = "done"


def build(start, moves):
    """The minimal PDFA in which `moves(state)` maps `(symbol, next_state)` or STOP to a weight."""
    rows, queue = {}, [start]
    for state in queue:
        if state not in rows:
            weights = {STOP: 1} if state == DONE else moves(state)
            total = sum(weights.values())
            rows[state] = {move: weight / total for move, weight in weights.items() if weight}
            queue += [to for symbol, to in rows[state] if symbol is not None]
    number, size = dict.fromkeys(rows, 0), 0
    while size < len(set(number.values())):
        size, blocks = len(set(number.values())), {}
        keys = {
            state: frozenset((s, number.get(to), round(p, 12)) for (s, to), p in row.items())
            for state, row in rows.items()
        }
        number = {state: blocks.setdefault(key, len(blocks)) for state, key in keys.items()}
    transitions = {
        number[state]: {s: (number[to], p) for (s, to), p in row.items() if s is not None}
        for state, row in rows.items()
    }
    symbols = sorted({symbol for row in transitions.values() for symbol in row})
    stop = {number[state]: row.get(STOP, 0) for state, row in rows.items()}
    return PDFA(size, len(symbols), transitions, stop=stop, symbols=symbols)


def any_of(size, to, weight=1.0, skew=0.0):
    """Moves on `size` symbols, of this weight in all, with shares that fall as rank to `skew`."""
    shares = np.arange(1, size + 1) ** -skew
    return {(f"x{i}", to): weight * share for i, share in enumerate(shares / shares.sum())}


def fixed_length(length, size, skew=0.0):
    return build(0, lambda at: any_of(size, at + 1, skew=skew) if at < length else {STOP: 1})


def brackets(length, size, kinds=2, loyalty=1.0):
    """`open_i`, so many symbols, and then `close_i` with probability `loyalty`."""

    def moves(state):
        if state == "start":
            return {(f"open_{i}", (i, 0)): 1 for i in range(kinds)}
        kind, at = state
        if at < length:
            return any_of(size, (kind, at + 1))
        other = (1 - loyalty) / (kinds - 1)
        return {(f"close_{i}", DONE): loyalty if i == kind else other for i in range(kinds)}

    return build("start", moves)


def long_brackets(mean, size):
    """The same around a run of random length."""
    opening = {(f"open_{i}", i): 1 for i in range(2)}
    return build(
        "start",
        lambda i: opening if i == "start" else any_of(size, i, mean) | {(f"close_{i}", DONE): 1},
    )


def length_multiple(period, size):
    return build(0, lambda at: any_of(size, (at + 1) % period) | {STOP: 0.5 * (at == 0)})


def count_multiple(period, size):
    def moves(count):
        counted = {("a", (count + 1) % period): 1, STOP: 0.5 * (count == 0)}
        return any_of(size - 1, count, size - 1) | counted

    return build(0, moves)


def parity(size):
    return build(0, lambda odd: {(f"x{i}", odd ^ 1 << i): 1 for i in range(size)} | {STOP: not odd})


def rare_branch(share):
    """Mostly a plain loop. A rare word is the same but for its last symbol."""

    def moves(state):
        if state == "start":
            return any_of(8, "plain") | {("mark", "rare"): share}
        return any_of(8, state, 9) | {(f"end_{state}", DONE): 1}

    return build("start", moves)


def rare_exit(share):
    """Two states that differ only in what follows a rare symbol."""
    rows = {
        "start": {("a", "a"): 1, ("b", "b"): 1},
        "a": {("x", DONE): 1, ("y", DONE): 1, ("rare", "ra"): 2 * share},
        "b": {("x", DONE): 1, ("y", DONE): 1, ("rare", "rb"): 2 * share},
        "ra": {("x", DONE): 1},
        "rb": {("y", DONE): 1},
    }
    return build("start", rows.get)


def retries(limit, size):
    """Tries of random length, until one works or `limit` have failed."""

    def moves(failed):
        if failed == limit:
            return {("give_up", DONE): 1}
        return any_of(size, failed, 4) | {("fail", failed + 1): 0.85, ("ok", DONE): 0.15}

    return build(0, moves)


def frames(longest, size):
    """A stream of frames, each a length field and so many symbols."""
    header = {(f"len_{n}", n): 1 / longest for n in range(1, longest + 1)} | {STOP: 0.5}
    return build(0, lambda left: any_of(size, left - 1) if left else header)


def echo(delay):
    """Each bit tends to repeat the one so many steps before."""

    def moves(past):
        bits = {(f"x{b}", (*past[1:], b)): 0.85 if b == past[0] else 0.15 for b in (0, 1)}
        return bits | {STOP: 0.05}

    return build((0,) * delay, moves)


def nested(depth, size):
    def moves(stack):
        deeper = {(f"open_{i}", (*stack, i)): 0.6 * (len(stack) < depth) for i in range(2)}
        leave = {(f"close_{stack[-1]}", stack[:-1]): 1} if stack else {STOP: 1}
        return any_of(size, stack, 3) | deeper | leave

    return build((), moves)


def checksum(modulus):
    """Digits, a separator, and their sum."""

    def moves(state):
        total, due = state
        digits = {(f"x{d}", ((total + d) % modulus, False)): 4 / modulus for d in range(modulus)}
        return {(f"sum_{total}", DONE): 1} if due else digits | {("=", (total, True)): 1}

    return build((0, False), moves)


def latches(count, size):
    """A word may end only once each of some rare symbols has occurred."""

    def moves(seen):
        keys = {(f"key_{i}", seen | 1 << i): 1 for i in range(count)}
        return any_of(size, seen, 6) | keys | {STOP: 2 * (seen + 1 == 1 << count)}

    return build(0, moves)


def interleaved(seed, sizes):
    """The product of random automata over alphabets of their own, which take turns at random."""
    parts = [random_pdfa(seed + n, size, 3, degree=2) for n, size in enumerate(sizes)]

    def moves(states):
        steps = {
            (f"{n}_{symbol}", (*states[:n], to, *states[n + 1 :])): p
            for n, (part, state) in enumerate(zip(parts, states, strict=True))
            for symbol, p, to in sorted(part.get_next_transitions(state))
        }
        return steps | {STOP: 0.15}

    return build((0,) * len(sizes), moves)


def clocked(seed, nb_states, length):
    """The product of a random automaton and a clock that ends every word at one length."""
    part = random_pdfa(seed, nb_states, 5, degree=3)

    def moves(state):
        steps = sorted(part.get_next_transitions(state[0]))
        return {(f"x{s}", (to, state[1] - 1) if state[1] > 1 else DONE): p for s, p, to in steps}

    return build((0, length), moves)


def lexicon(seed, size):
    """Random words of 3 to 10 letters, drawn with probability proportional to 1 / rank."""
    rng, words = np.random.default_rng(seed), {}
    while len(words) < size:
        letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), rng.integers(3, 11))
        words.setdefault("".join(letters), 1 / (len(words) + 1))
    rows = {}
    for word, weight in words.items():
        for prefix, letter in itertools.zip_longest((word[:n] for n in range(len(word) + 1)), word):
            row, move = rows.setdefault(prefix, {}), (letter, prefix + letter) if letter else STOP
            row[move] = row.get(move, 0) + weight
    return build("", rows.get)


def independent(size, skew=0.0):
    return build(0, lambda _: any_of(size, 0, 10, skew) | {STOP: 1})


# Targets that hide their states from a test that compares node by node, with words enough for each.
HIDDEN = {
    "8 symbols of 10": (lambda: fixed_length(8, 10), 10**4),
    "32 symbols of 2": (lambda: fixed_length(32, 2), 10**4),
    "brackets around 4 of 4": (lambda: brackets(4, 4), 10**4),
    "brackets around 8 of 4": (lambda: brackets(8, 4), 10**4),
    "brackets around 5 of 10": (lambda: brackets(5, 10), 10**4),
    "length a multiple of 8": (lambda: length_multiple(8, 10), 10**4),
    "one symbol's count a multiple of 12": (lambda: count_multiple(12, 5), 10**5),
    "even counts of 4 symbols": (lambda: parity(4), 10**5),
    "brackets around about 33 of 50": (lambda: long_brackets(33, 50), 10**5),
}
FAMILIES = {name: make for name, (make, _) in HIDDEN.items()} | {
    "10 kinds of bracket around 12 of 20": lambda: brackets(12, 20, kinds=10),
    "brackets around 60 of 3": lambda: brackets(60, 3),
    "brackets that match in 60%": lambda: brackets(6, 8, loyalty=0.6),
    "brackets nested 3 deep": lambda: nested(3, 6),
    "a branch taken by 0.3%": lambda: rare_branch(0.003),
    "a difference behind a symbol of 0.5%": lambda: rare_exit(0.005),
    "up to 6 retries": lambda: retries(6, 10),
    "frames with a length field": lambda: frames(12, 16),
    "a checksum modulo 7": lambda: checksum(7),
    "an echo after 6 steps": lambda: echo(6),
    "3 latches": lambda: latches(3, 10),
    "two automata interleaved": lambda: interleaved(0, (5, 6)),
    "three automata interleaved": lambda: interleaved(2, (3, 4, 4)),
    "an automaton and a clock": lambda: clocked(0, 6, 12),
    "a lexicon of 100": lambda: lexicon(0, 100),
    "10 symbols of 200, by Zipf's law": lambda: fixed_length(10, 200, skew=1.0),
    "10 symbols of 200": lambda: fixed_length(10, 200),
    "independent symbols, 200 kinds": lambda: independent(200),
    "independent symbols, 3,000 by Zipf's law": lambda: independent(3000, skew=1.0),
    "a random automaton of 100 states": lambda: random_pdfa(0, 100, 10, 4, (0.05, 0.15)),
}
