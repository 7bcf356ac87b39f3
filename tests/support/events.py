"""Events by brute force: slow, obviously right ways to list and count them."""

import itertools
from fractions import Fraction

import numpy as np
from pdfalearn import END, Sample

START = object()


def rows(sample):
    marks = sample.marks or [()] * len(sample)
    return list(zip(sample, marks, sample.counts.tolist(), strict=True))


def holds(run, in_set, word, marks):
    """Whether the word, between START and END, has the run, with its first mark `in_set`."""
    padded, padded_marks = (START, *word, END), (None, *marks, *[None] * (len(word) + 1))
    for end in range(max(len(run), 1), len(padded) + 1):
        if padded[end - len(run) : end] == run:
            return in_set(padded_marks[end - 1])
    return False


def count(sample, run, in_set):
    return sum(n for word, marks, n in rows(sample) if holds(run, in_set, word, marks))


def any_mark(_):
    return True


def mark_set(marks):
    if marks is None:
        return any_mark
    if isinstance(marks, frozenset):
        return lambda mark: mark in marks
    return lambda mark: mark is not None and mark <= marks


def share(sample, event):
    """The share of `sample` in an event that the library reported."""
    run = (START,) * (event.kind != "factor") + event.symbols + (END,) * (event.kind == "word")
    return count(sample, run, mark_set(event.marks)) / sample.total


def all_runs(samples, events, depth):
    runs = set()
    for word, marks, _ in itertools.chain(*map(rows, samples)):
        padded = (START, *word, END)
        if events == "words":
            runs |= {padded} if len(word) <= (depth or len(word)) else set()
        elif events == "prefixes":
            longest = max(len(word), len(marks))
            runs |= {padded[: n + 1] for n in range(1, min(longest, depth or longest) + 1)}
        else:
            lengths = range(1, (depth or 3) + 1)
            runs |= {padded[i : i + n] for n in lengths for i in range(len(padded))}
    return runs


def all_mark_sets(samples, family):
    if family is None:
        return [any_mark]
    seen = {mark for sample in samples for marks in sample.marks for mark in marks}
    values = seen - {None}
    if family == "ks":
        sets = values
    else:
        sizes = [1] if family == "sup" else range(len(values) + 1)
        sets = [frozenset(chosen) for n in sizes for chosen in itertools.combinations(values, n)]
    return [*map(mark_set, sets), *[any_mark] * (None in seen)]


def largest_gap(a, b, events, family, depth):
    gaps = (
        Fraction(count(a, run, in_set), a.total) - Fraction(count(b, run, in_set), b.total)
        for run in all_runs((a, b), events, depth)
        for in_set in all_mark_sets((a, b), family)
    )
    return float(max(map(abs, gaps), default=0))


def small_samples(seed, family, n=2, missing=None):
    """Samples of unequal sizes, with counts, ties, empty words and alphabets of their own."""
    rng = np.random.default_rng(seed)
    at_end, gaps = rng.random(2) < 0.5
    values = [-1.5, -0.0, 0.0, 2.0, 7.25] if family == "ks" else ["x", "y", "z"]
    values += [None] * int(gaps if missing is None else missing)

    def sample():
        symbols = rng.permutation(list("abc"))[: rng.integers(1, 4)].tolist()
        words = [rng.choice(symbols, rng.integers(5)).tolist() for _ in range(rng.integers(1, 7))]
        counts = rng.integers(1, 9, len(words)) if rng.random() < 0.5 else None
        if family is None:
            return Sample(words, counts=counts, symbols=symbols)
        marks = [
            [values[i] for i in rng.integers(len(values), size=len(w) + at_end)] for w in words
        ]
        kind = "real" if family == "ks" else "category"
        return Sample(words, counts=counts, symbols=symbols, marks=marks, mark_kind=kind)

    return [sample() for _ in range(n)]


def with_marks(sample, values, at_end=False):
    """`sample` with a flat array of real marks."""
    return Sample._wrap(sample._core.with_marks(np.asarray(values, float), None, at_end))
