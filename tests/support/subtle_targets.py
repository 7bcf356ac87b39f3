"""Targets whose evidence is far from the start, deep in a chain, or thin over many symbols."""

import numpy as np

from tests.support.automata import random_pdfa
from tests.support.targets import DONE, STOP, any_of, build


def stream(start, moves, length=2000):
    """The automaton of `moves` that may stop anywhere, after `length` steps on average."""

    def stopping(state):
        weights = moves(state)
        return weights | {STOP: sum(weights.values()) / length}

    return build(start, stopping)


def bit_stuffing(run=5, flag=0.05):
    """A 0 follows a run of 1s, except in a rare flag that has one more."""

    def moves(ones):
        if ones < run:
            return {("0", 0): 1, ("1", ones + 1): 1}
        return {("0", 0): 1 - flag, ("1", ones + 1): flag} if ones == run else {("0", 0): 1}

    return stream(0, moves)


def serial_line(bits):
    """An idle line sends 1s. A frame is a 0, so many bits, their parity, and a 1."""

    def moves(state):
        if state == "idle":
            return {("1", "idle"): 3, ("0", (0, 0)): 1}
        if state == "stop":
            return {("1", "idle"): 1}
        sent, odd = state
        if sent == bits:
            return {(str(odd), "stop"): 1}
        return {(str(bit), (sent + 1, odd ^ bit)): 1 for bit in (0, 1)}

    return stream("idle", moves)


def sync_word(word, size, header):
    """Random symbols, in which `word` is always followed by `header` others and then by an `x0`."""

    def longest_start(text):
        return next(text[i:] for i in range(len(text) + 1) if word.startswith(text[i:]))

    def moves(state):
        if isinstance(state, int):
            return any_of(size, state - 1) if state else {("x0", ""): 1}
        texts = (state + str(symbol) for symbol in range(size))
        starts = map(longest_start, texts)
        return {(f"x{i}", header if to == word else to): 1 for i, to in enumerate(starts)}

    return stream("", moves)


def flushes(period, size):
    """Among other calls, a flush follows every so many writes."""

    def moves(writes):
        if writes == period:
            return {("flush", 0): 1}
        return any_of(size, writes, 3) | {("write", writes + 1): 1}

    return stream(0, moves)


def tally(period, size):
    """The same without a symbol of its own: an `x0` follows every so many writes."""

    def moves(writes):
        if writes == period:
            return {("x0", 0): 1}
        return any_of(size, writes, 2) | {("write", writes + 1): 1}

    return stream(0, moves)


def long_echo(delay):
    """Each bit tends to repeat the one so many steps before."""

    def moves(past):
        return {(str(bit), (*past[1:], bit)): 0.6 if bit == past[0] else 0.4 for bit in (0, 1)}

    return stream((0,) * delay, moves)


def buffer(capacity, put=0.49, idle=0, batch=1, stop=0.1):
    """It takes `put` and `get`, gives `drop` when full, and stops only when empty."""

    def moves(level):
        puts = {("put", level + 1) if level < capacity else ("drop", level): put}
        if batch > 1:
            puts = {("put", level + batch) if level + batch <= capacity else ("drop", level): put}
        gets = {("get", level - 1): 1 - put} if level else {STOP: stop}
        return puts | gets | (any_of(idle, level) if idle else {})

    return build(0, moves)


def leaky_buffer(capacity, clear=0.0, stop=0.0):
    """A put is lost unnoticed when it is full. It may be cleared, or stop, at any level."""

    def moves(level):
        gets = {("get", level - 1): 0.51} if level else {STOP: 0.1}
        return {("put", min(level + 1, capacity)): 0.49, ("clear", 0): clear, STOP: stop} | gets

    return build(0, moves)


def gamble(goal):
    """Fair bets from half of the `goal`, until all is won or lost."""

    def moves(purse):
        if purse in (0, goal):
            return {("rich" if purse else "broke", DONE): 1}
        return {("win", purse + 1): 1, ("lose", purse - 1): 1}

    return build(goal // 2, moves)


def two_buffers(capacity):
    """Items pass through two buffers in turn. A trace stops only when both are empty."""

    def moves(levels):
        first, second = levels
        return {
            ("put", (first + 1, second)): 0.9 * (first < capacity),
            ("pass", (first - 1, second + 1)): first > 0 and second < capacity,
            ("get", (first, second - 1)): second > 0,
            STOP: not any(levels),
        }

    return build((0, 0), moves)


def popularity(seed, kinds, size, spread):
    """For each kind of visitor, the pages' shares: Zipf's law, times noise of this `spread`."""
    noise = np.random.default_rng(seed).normal(0, spread, (kinds, size))
    shares = np.exp(noise) / np.arange(10, size + 10)
    return shares / shares.sum(axis=1, keepdims=True)


def pages(shares, to):
    return {(f"page_{page}", to): share for page, share in enumerate(shares)}


def campaigns(kinds, size, spread):
    """The first event changes how popular each page is for the rest of the visit."""
    shares = popularity(0, kinds, size, spread)
    opening = {(f"from_{kind}", kind): 1 for kind in range(kinds)}
    return build(
        "start", lambda at: opening if at == "start" else pages(shares[at], at) | {STOP: 0.12}
    )


def settings(count, size, spread):
    """Each of some switches, which may be toggled at any time, changes the pages' popularity."""
    shares = popularity(1, 1 << count, size, spread)

    def moves(on):
        toggles = {(f"toggle_{bit}", on ^ 1 << bit): 0.06 for bit in range(count)}
        return pages(shares[on], on) | toggles | {STOP: 0.1}

    return build(0, moves)


def funnel(stages, size, spread):
    """The pages' popularity changes with each step of a purchase."""
    shares = popularity(2, stages, size, spread)

    def moves(stage):
        return pages(shares[stage], stage) | {("next", (stage + 1) % stages): 0.25, STOP: 0.08}

    return build(0, moves)


def sections(count, size, spread):
    """Each page belongs to a section, which changes the popularity of the next page."""
    shares = popularity(3, count, size, spread)

    def moves(section):
        onward = {(f"page_{p}", p % count): share for p, share in enumerate(shares[section])}
        return onward | {STOP: 0.1}

    return build(0, moves)


# Each target, with the number of traces that it is learned from.
SUBTLE = {
    "streams: bit stuffing": (bit_stuffing, 100),
    "streams: stuffing after 8 bits": (lambda: bit_stuffing(8), 100),
    "streams: a serial line with parity": (lambda: serial_line(5), 100),
    "streams: a sync word and a header": (lambda: sync_word("012", 4, 3), 100),
    "streams: a flush after 12 writes": (lambda: flushes(12, 6), 100),
    "streams: an unmarked tally of 6": (lambda: tally(6, 3), 100),
    "streams: a faint echo after 5 steps": (lambda: long_echo(5), 100),
    "streams: 30 random states of 2 symbols": (
        lambda: random_pdfa(0, 30, 2, stop=(4e-4, 6e-4)),
        100,
    ),
    "chain: a buffer of 40": (lambda: buffer(40), 10**5),
    "chain: a buffer of 20 among other events": (lambda: buffer(20, idle=4, stop=0.5), 10**5),
    "chain: a buffer of 30, filled two at a time": (lambda: buffer(30, 0.33, batch=2), 10**5),
    "chain: a buffer of 25 that loses puts": (lambda: leaky_buffer(25), 10**5),
    "chain: a buffer of 20 that is cleared": (lambda: leaky_buffer(20, clear=0.003), 10**5),
    "chain: a buffer of 20 that stops anywhere": (lambda: leaky_buffer(20, stop=0.01), 10**5),
    "chain: bets until 0 or 24": (lambda: gamble(24), 10**5),
    "chain: two buffers of 6 in turn": (lambda: two_buffers(6), 10**5),
    "thin: 8 campaigns over 500 pages": (lambda: campaigns(8, 500, 0.2), 10**5),
    "thin: 4 campaigns over 300 pages": (lambda: campaigns(4, 300, 0.1), 10**5),
    "thin: 3 switches over 400 pages": (lambda: settings(3, 400, 0.3), 10**5),
    "thin: 6 stages over 600 pages": (lambda: funnel(6, 600, 0.25), 10**5),
    "thin: 4 sections of 300 pages": (lambda: sections(4, 300, 0.3), 10**5),
}
