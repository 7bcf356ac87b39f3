import math
import pickle

import numpy as np
import pytest
from pdfalearn import END, PDFA, LimitError, Sample, discrepancy, words_needed

from tests.support.automata import REBER, random_pdfa
from tests.support.events import largest_gap, share, small_samples, with_marks

FAMILIES = [("words", None)] + [
    (events, marks) for events in ("prefixes", "factors") for marks in (None, "sup", "tv", "ks")
]


@pytest.mark.parametrize(("events", "marks"), FAMILIES)
def test_the_value_is_that_of_brute_force_and_the_witness_attains_it(events, marks):
    for seed in range(90):
        a, b = small_samples(seed, marks)
        depth = [None, 1, 2, 3, 4, 6][seed % 6]
        found = discrepancy(a, b, events=events, marks=marks, depth=depth)
        assert found.value == pytest.approx(largest_gap(a, b, events, marks, depth), abs=1e-15)
        assert (share(a, found.event), share(b, found.event)) == (found.p_a, found.p_b)
        assert found.value == pytest.approx(abs(found.p_a - found.p_b), abs=1e-15)


@pytest.mark.parametrize(("events", "marks"), FAMILIES)
def test_it_is_a_pseudometric_whose_witness_ignores_the_order_of_samples_and_rows(events, marks):
    def between(a, b):
        return discrepancy(a, b, events=events, marks=marks)

    for seed in range(60):
        # With "sup", a missing mark adds a set, and so changes the family from pair to pair.
        a, b, c = small_samples(seed, marks, 3, missing=False if marks == "sup" else None)
        forth, back = between(a, b), between(b[::-1], a)
        assert (forth.value, forth.event, forth.p_a) == (back.value, back.event, back.p_b)
        assert between(a, a).value == 0
        assert forth.value <= between(a, c).value + between(c, b).value + 1e-15


def test_ties_go_to_the_shortest_run_then_the_first_then_the_least_threshold():
    assert discrepancy(["zab"], ["yab"]).event.symbols == ("y",)
    assert discrepancy(["aaa", "b"], ["aab", "c"]).event.symbols == ("b",)
    a, b = (Sample(["a", "a"], marks=[[x], [y]]) for x, y in [(1, 3), (2, 4)])
    assert discrepancy(a, b).event.marks == 1


MARK_LAWS = {
    "exponential": lambda rng, n: rng.exponential(size=n),
    "signed": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 9,
    "extremes": lambda rng, n: rng.choice([-1.7e308, -5e-324, -0.0, 0.0, 5e-324, 1.7e308], n),
    "whole numbers": lambda rng, n: rng.poisson(3, n),
    "zeros and gaps": lambda rng, n: rng.choice([0, np.nan, 1], n) * rng.lognormal(0, 3, n),
    "far from zero": lambda rng, n: 1e9 + rng.random(n),
}


@pytest.mark.parametrize("law", MARK_LAWS)
def test_large_samples_counted_in_cells_agree_with_sorting(law):
    for seed in range(12):
        rng, at_end = np.random.default_rng(seed), seed % 2 == 1
        models = [REBER, random_pdfa(seed, 5, 3), random_pdfa(seed, 5, 40)]
        a, b = (models[seed % 3].sample(n, seed=seed + n) for n in (6000, 3500))
        a, b = (
            with_marks(s, MARK_LAWS[law](rng, len(s.codes) + at_end * len(s)), at_end)
            for s in (a, b)
        )
        # Counts, even of 1, keep a sample out of the cells.
        counted = Sample._wrap(a._core.with_counts(np.ones(len(a), np.uint64)))
        depth = [None, 2, 10, 1][seed % 4]
        expected = discrepancy(counted, b, depth=depth)
        assert discrepancy(a, b, depth=depth, threads=1 + seed % 5) == expected


def test_a_difference_in_a_few_rows_of_large_samples_is_found():
    common = REBER.sample(5000, seed=0)
    common = with_marks(common, np.arange(len(common.codes)))
    a, b = (common + Sample([[9, 9]] * 2, marks=[[0, mark]] * 2) for mark in (1, 2))
    found = discrepancy(a, b)
    assert (found.event.symbols, found.event.marks, found.value) == ((9, 9), 1, 2 / 5002)


@pytest.mark.parametrize("events", ["words", "prefixes", "factors"])
def test_threads_do_not_change_the_result(events):
    a, b = (REBER.sample(40_000, seed=seed) for seed in (1, 2))
    assert len({discrepancy(a, b, events=events, threads=n) for n in (1, 2, 5)}) == 1


def test_long_words_and_huge_counts():
    found = discrepancy(["a" * 100_000 + "b"], ["a" * 100_000 + "c"])
    assert (found.value, len(found.event.symbols)) == (1, 100_001)
    assert (
        str(found) == "starts with a, a, a, a, a, (99,991 more), a, a, a, a, b: 100% of a, 0% of b"
    )
    a, b = (Sample(["a", "b"], counts=[2**61 + extra, 2**61 - extra]) for extra in (0, 1))
    assert discrepancy(a, b).value == 2.0**-62


@pytest.mark.parametrize("events", ["prefixes", "factors"])
@pytest.mark.parametrize("kind", ["real", "category"])
def test_samples_without_any_event_have_the_trivial_witness(events, kind):
    empty = Sample([""], marks=[[]], mark_kind=kind)
    assert str(discrepancy(empty, empty, events=events)) == "is any trace: 100% of a, 100% of b"


def test_symbols_match_by_their_text():
    assert discrepancy([[5, 10]], [["5", "10"]]).value == 0


def test_results_read_as_sentences_and_survive_pickling():
    a, b = (Sample([["login", "search"]], marks=[[1, mark]]) for mark in (0.8, 2))
    found = discrepancy(a, b)
    assert (
        str(found) == "starts with login, search, and search has a mark ≤ 0.8: 100% of a, 0% of b"
    )
    assert pickle.loads(pickle.dumps(found)).radius(0.05) == found.radius(0.05)
    assert str(discrepancy(["", "a"], ["a"], events="words")) == "is empty: 50% of a, 0% of b"
    assert str(discrepancy(["xab"], ["xaba", "xbab", "a"], events="factors").event) == "ends with a"
    assert str(discrepancy([["\x1b[2J"]], [[]]).event) == r"starts with '\x1b[2J'"
    a, b = (Sample(["a"], marks=[["ok", last]]) for last in ("fail", "ok"))
    found = discrepancy(a, b)
    assert found.event.symbols == ("a", END)
    assert str(found.event) == "is exactly a, and the end gave fail"


@pytest.mark.parametrize(
    ("options", "values", "growth"),
    [
        ({"events": "words"}, None, lambda m: m + 1),
        ({}, None, lambda m: 2 * m),
        ({"events": "factors"}, None, lambda m: 4 + 4**2 + 4**3),
        ({"depth": 10}, [1, 2], lambda m: 2 * m * 10 * (m + 1)),
        ({}, [1, 2], lambda m: 2 * m * 2 * (m + 1)),
        ({"depth": 5, "marks": "sup"}, "xy", lambda m: 2 * m * 5 * 3),
        ({"depth": 5}, "xy", lambda m: 2 * m * 5 * 2**2),
        ({"depth": 5}, ["x", None], lambda m: 2 * m * 5 * (2 + 1)),
        ({"events": "factors", "depth": 2}, [1, 2], lambda m: (m + 1) * (4 + 4**2)),
    ],
)
def test_the_radius_is_that_of_the_theorem(options, values, growth):
    m, n = 50_000, 20_000
    a, b = (Sample(["ab"], counts=[size], marks=values and [values]) for size in (m, n))
    found = discrepancy(a, b, **options)
    effective = m * n / (m**0.5 + n**0.5) ** 2
    radius = math.sqrt(8 / effective * math.log(4 * (growth(2 * m) + growth(2 * n)) / 0.05))
    assert found.radius(0.05) == pytest.approx(radius, rel=1e-12)
    assert found.interval(0.1) == pytest.approx((0, radius), rel=1e-12)


def test_thousands_of_categories_do_not_overflow_the_radius():
    sample = Sample(["a"] * 5000, counts=[10**6] * 5000, marks=[[str(i)] for i in range(5000)])
    expected = math.sqrt(32 / 5e9 * (math.log(4 * 2 * 4 * 5e9 / 0.05) + 5000 * math.log(2)))
    assert discrepancy(sample, sample).radius(0.05) == pytest.approx(expected)


def coin(p):
    """Its prefix discrepancy from `coin(q)` is |p - q|."""
    return PDFA(2, 2, {0: {0: (1, p), 1: (2, 1 - p)}, 1: {0: (2, 0.3), 1: (1, 0.7)}})


def test_the_interval_covers_the_sources_discrepancy():
    for seed in range(40):
        a, b = coin(0.4).sample(50_000, seed=seed), coin(0.6).sample(30_000, seed=seed + 100)
        low, high = discrepancy(a, b).interval(0.05)
        assert 0.05 < low <= 0.2 <= high < 0.35


@pytest.mark.parametrize("mu", [0.2, 0.02])
def test_the_words_needed_are_the_fewest_that_make_every_verdict_clear(mu):
    def verdicts(m):
        shifts = np.linspace(0, mu, 21) * m
        pairs = [Sample(["a", "b"], counts=[m // 2 + int(s), m - m // 2 - int(s)]) for s in shifts]
        return {discrepancy(pairs[0], other).verdict(0.05, mu) for other in pairs}

    m = words_needed(mu, 0.05)
    assert verdicts(m) == {"close", "distinct"}
    assert "unclear" in verdicts(m * 9 // 10)
    enough, too_few = (Sample(["a"], counts=[size]) for size in (m, m - 1))
    assert discrepancy(enough, enough).radius(0.05) < mu / 2
    assert discrepancy(too_few, too_few).radius(0.05) >= mu / 2


REAL, CATEGORIES = Sample(["a"], marks=[[1.0]]), Sample(["a"], marks=[["x"]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: discrepancy([], ["a"]), ValueError, "first sample is empty"),
        (lambda: discrepancy(["a"], []), ValueError, "second sample is empty"),
        (lambda: discrepancy(REAL, CATEGORIES), ValueError, "real marks, but .* categorical"),
        (lambda: discrepancy(REAL, ["a"]), ValueError, "the second has no marks"),
        (lambda: discrepancy(REAL, Sample(["a"], marks=[[1, 2]])), ValueError, "end marks"),
        (lambda: discrepancy(CATEGORIES, CATEGORIES, marks="ks"), ValueError, "is for real marks"),
        (lambda: discrepancy(REAL, REAL, marks="tv"), ValueError, "is for categorical marks"),
        (lambda: discrepancy(["a"], ["a"], marks="ks"), ValueError, "have no marks"),
        (lambda: discrepancy(REAL, REAL, events="words", marks="ks"), ValueError, "takes no marks"),
        (lambda: discrepancy(REAL, REAL, events="suffixes"), ValueError, "events must be one of"),
        (lambda: discrepancy(REAL, REAL, depth=0), ValueError, "depth must be at least 1"),
        (lambda: discrepancy(REAL, REAL, depth=1.5), TypeError, "depth must be an integer"),
        (lambda: discrepancy([["open"]], ["open"]), TypeError, "sequence of characters"),
        (lambda: discrepancy(REAL, REAL).radius(0), ValueError, "delta must be"),
        (lambda: discrepancy(REAL, REAL).interval(1.5), ValueError, "delta must be"),
        (lambda: discrepancy(REAL, REAL).verdict(math.nan), ValueError, "delta must be"),
        (lambda: discrepancy(REAL, REAL).verdict(0.05, -1), ValueError, "mu must be"),
        (lambda: words_needed(0, 0.05), ValueError, "mu must be"),
        (lambda: words_needed(1e-12, 0.05), LimitError, "limit of a sample"),
        (lambda: words_needed(0.1, 0.05, marks="ks"), ValueError, "needs a depth"),
        (lambda: words_needed(0.1, 0.05, marks="tv", depth=3), ValueError, "nb_categories"),
        (lambda: words_needed(0.1, 0.05, events="factors"), ValueError, "alphabet_size"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
