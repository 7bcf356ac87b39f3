"""The discrepancy's tight certificate, and events of one's own."""

import math
import pickle

import numpy as np
import pytest
from pdfalearn import Event, Sample, discrepancy, words_needed
from scipy import stats

from tests.support.automata import REBER


def marked(kind, size, seed, shift=0.0):
    """Words "ab" whose last marks are `shift` apart in every family, from those without it."""
    values = np.random.default_rng(seed).random(size) + shift
    marks = values.tolist() if kind == "ks" else np.where(values < 0.5, "low", "high").tolist()
    return Sample(["ab"] * size, marks=[[None, mark] for mark in marks])


@pytest.mark.parametrize("events", ["words", "prefixes", "factors"])
def test_one_source_is_close_from_ten_thousand_words(events):
    found = discrepancy(REBER.sample(10**4, seed=0), REBER.sample(10**4, seed=1), events=events)
    assert (found.verdict(0.05, 0.1), found.verdict(0.05, 0.1, method="tight")) == (
        "unclear",
        "close",
    )


@pytest.mark.parametrize("events", ["prefixes", "factors"])
@pytest.mark.parametrize("marks", ["ks", "tv", "sup"])
def test_marks_of_every_kind(events, marks):
    a, same, other = marked(marks, 10**4, 0), marked(marks, 10**4, 1), marked(marks, 10**4, 2, 0.1)
    assert discrepancy(a, same, events=events, marks=marks).verdict(0.05, 0.1, method="tight") == (
        "close"
    )
    found = discrepancy(a, other, events=events, marks=marks)
    low, high = found.interval(0.05, method="tight")
    assert 0 < low < 0.1 < high < 0.14
    assert found.verdict(0.05, 0.1, method="tight") == "distinct"


def test_the_exact_failure_rates_for_one_event():
    size, delta, shares = 60, 0.2, (0.7, 0.4)
    samples = [Sample(["a"] * k + ["b"] * (size - k)) for k in range(size + 1)]
    failures = np.zeros(2)
    for i, a in enumerate(samples):
        for j, b in enumerate(samples):
            found = discrepancy(a, b, events=[Event("word", ("a",))])
            low, high = found.interval(delta, method="tight")
            chance = stats.binom.pmf([i, j], size, shares).prod()
            failures += chance * np.array([low > 0.3, high < 0.3])
    assert ((failures > 0.002) & (failures <= delta / 2)).all()


def test_the_lower_end_allows_for_the_search():
    # No two of these words are alike, and the widest of many patterns is noise alone.
    rng = np.random.default_rng(0)
    for _ in range(30):
        a, b = (Sample(rng.integers(30, size=(200, 20)).tolist()) for _ in range(2))
        found = discrepancy(a, b, events="factors")
        assert found.value > math.sqrt(math.log(2) / 200), "the margin above would not do below"
        assert found.verdict(0.5, method="tight") != "distinct"


@pytest.mark.parametrize("family", [{}, {"events": "words"}, {"events": [len, any]}])
def test_words_needed_is_the_least_size_with_no_unclear_value(family):
    needed = words_needed(0.1, 0.05, method="tight", **family)
    assert needed < words_needed(0.1, 0.05, **family) / 20

    def gap_in_verdicts(size):
        same = Sample(["a"], counts=[size])
        growth = discrepancy(same, same, **family)._growth()
        low, high = growth.interval(0.5, (size, size), 0.1, True)
        return high - low - 0.1

    assert gap_in_verdicts(needed) < 0 <= gap_in_verdicts(needed - 1)


def test_events_of_ones_own():
    def is_long(word):
        return len(word) > 2

    a = Sample(["ab", "abc", "b"], counts=[500, 300, 200], marks=[[1, 2], [1, 2, 3], [5]])
    b = Sample(["ab", "abc"], counts=[100, 900], marks=[[1, 2], [1, 2, 3]])
    starts = Event("prefix", ("b",), 7.0)
    found = discrepancy(a, b, events=[starts, is_long])
    assert (found.event, found.value, found.p_a, found.p_b) == (is_long, 0.6, 0.3, 0.9)
    assert str(found) == "is_long: 30% of a, 90% of b"
    below, above = math.sqrt(math.log(160) / 1000), math.sqrt(math.log(40) / 1000)
    assert found.interval(0.05, method="tight") == pytest.approx((0.6 - below, 0.6 + above))
    found = discrepancy(a, b, events=iter([starts]))
    assert (found.event, found.value) == (starts, 0.2)
    assert pickle.loads(pickle.dumps(found)).interval(0.05) == found.interval(0.05)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"events": []}, ValueError, "events is empty"),
        ({"events": ["prefixes"]}, TypeError, r"events\[0\] must be an Event or a function"),
        ({"events": len}, TypeError, "a list of events"),
        ({"depth": 2}, ValueError, "for a named family"),
        ({"b": []}, ValueError, "the second sample is empty"),
    ],
)
def test_bad_events_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        discrepancy(**{"a": ["a"], "b": ["b"], "events": [len], **changes})


def test_an_unknown_method_is_named():
    with pytest.raises(ValueError, match="method must be one of 'thesis', 'tight'"):
        discrepancy(["a"], ["b"]).interval(0.05, method="exact")
