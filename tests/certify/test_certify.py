"""The bounds: against slow references, and for coverage where they are tightest."""

import collections
import itertools
import math
import pickle
import re

import numpy as np
import pytest
from pdfalearn import END, PDFA, Event, Sample, certify, distance
from pdfalearn._native import Job
from pdfalearn._native import certify as native
from scipy import optimize, special, stats

from tests.support.automata import REBER, random_pdfa
from tests.support.sources import cases, coin, fork, misrouted, one_state, shaken


def upper(count, size, delta):
    """Lemma 1's limit, by a root finder."""

    def invert(share, allowed):
        def excess(p):
            return (
                size * (special.rel_entr(share, p) + special.rel_entr(1 - share, 1 - p)) - allowed
            )

        top = 1 - 1e-15
        return 1 if share >= 1 or excess(top) < 0 else optimize.brentq(excess, share, top)

    if count >= size:
        return 1
    normal = stats.norm.isf(delta) ** 2 / 2
    return min(invert(count / size, -math.log(delta)), invert((count + 1) / size, normal))


def ceiling(model, sample, delta, mu=None):
    return native.variation_ceiling(model._core, sample._core, delta, mu, None, Job(1, None))


@pytest.mark.parametrize("name", cases())
def test_the_bounds_fail_no_more_than_delta_allows(name):
    case, runs, delta = cases()[name](), 60, 0.4
    failures = np.sum(
        [
            case.failures(
                certify(
                    case.model, case.draw(400, s), delta=delta, mu=case.mu, structure=False, seed=s
                )
            )
            for s in range(runs)
        ],
        axis=0,
    )
    # The lower bound on total variation is the better of two, each with a quarter of delta.
    assert (failures <= stats.binom.isf(1e-3, runs, np.array([2, 1, 1, 2]) * delta / 4)).all()


@pytest.mark.parametrize(("heads", "modelled", "size"), [(0.5, 0.3, 200), (0.02, 0, 200)])
def test_the_exact_failure_rate_for_a_coin_is_just_under_delta(heads, modelled, size):
    def fails(k):
        counts = {word: n for word, n in {(0,): k, (1,): size - k}.items() if n}
        sample = Sample(list(counts), counts=list(counts.values()))
        return ceiling(coin(modelled), sample, 0.1)["any_source"] < heads - modelled

    rate = sum(stats.binom.pmf(k, size, heads) for k in range(size + 1) if fails(k))
    assert 0.015 < rate <= 0.1


@pytest.mark.parametrize("seed", range(8))
def test_the_prefix_bound_is_the_widest_over_all_prefixes(seed):
    source = random_pdfa(seed, 3, 3, stop=(0.3, 0.6))
    model = shaken(source, 0.3) if seed % 2 else random_pdfa(seed + 1, 2, 3, degree=2)
    sample, size = source.sample(80, seed=seed), 80
    counts = collections.Counter((*w, END)[:k] for w in sample for k in range(len(w) + 2))
    longer = {(*x, s) for x in counts if END not in x for s in (*source.symbols, END)}

    def gap(x):
        p = math.exp(model.log_probability([[s for s in x if s is not END]], END in x)[0])
        return max(upper(counts[x], size, 0.05) - p, p - 1 + upper(size - counts[x], size, 0.05))

    found = certify(model, sample, delta=0.2)
    assert found.prefix_linf.high == pytest.approx(min(max(map(gap, longer)), found.tv.high))


def test_a_prefix_that_no_trace_has_is_found():
    model = PDFA(2, 2, {0: {0: (1, 1.0)}, 1: {0: (2, 0.2), 1: (2, 0.2)}}, stop=[0, 0.6])
    found = certify(model, Sample([[0, 0], [0, 1]], counts=[500, 500]), seed=0)
    assert (found.witness, found.witness_shares) == (Event("prefix", (0, END)), (0, 0.6))
    assert 0.58 < found.prefix_linf.low < 0.6 <= found.prefix_linf.high
    assert "is exactly 0: 0% of the traces, 60% in the model" in str(found)


def test_the_bound_with_mu_by_hand():
    # The third word takes a step that the model forbids, and is left out of the ratio.
    sample = Sample([[0], [1], [0, 0]], counts=[600, 390, 10])
    ratio = 600 * math.log(600 / 990 / 0.5) + 390 * math.log(390 / 990 / 0.5)
    within = math.sqrt(1 - math.exp(-(2 * math.log(80) + ratio) / 990))
    found = ceiling(coin(0.5), sample, 0.1, 0.5)["with_mu"]
    assert (found["edges"], found["outside"]) == (2, 0.01)
    assert found["bound"] == pytest.approx(within + upper(10, 1000, 0.1 / 8), rel=1e-6)


@pytest.mark.parametrize("name", [name for name in cases() if name.startswith("mu")])
def test_the_bound_with_mu_holds_without_the_other_to_hide_behind(name):
    case = cases()[name]()
    found = [ceiling(case.model, case.draw(3000, s), 0.2, case.mu)["with_mu"] for s in range(30)]
    assert sum(each["bound"] < case.tv[1] for each in found) <= 6
    assert not any(each["is_refuted"] for each in found)


def test_states_exactly_mu_apart_are_seldom_taken_for_one():
    source, merged = fork(0.3, 0.7), fork(0.5, 0.5)

    def passed(mu):
        samples = (source.sample_counts(2000, seed=seed) for seed in range(200))
        return sum(ceiling(merged, sample, 0.8, mu)["with_mu"]["edges"] > 1 for sample in samples)

    # The edge's test has a quarter of delta. With a false mu it passes, so the check has teeth.
    assert passed(0.4) <= 40
    assert passed(0.5) > 190


def test_an_edge_that_goes_astray_counts_as_error():
    source, model = misrouted()
    found = certify(model, source.sample(50_000, seed=0), mu=0.5, structure=False, seed=0)
    assert 0.05 * 0.96 <= found.tv.high < found.tv_any_source
    assert certify(source, source.sample(50_000, seed=0), mu=0.5).tv.high < 0.05 * 0.96


def test_with_mu_traces_need_not_repeat():
    source = PDFA(
        2, 2, {0: {0: (0, 0.8), 1: (1, 0.2)}, 1: {0: (0, 0.48), 1: (1, 0.5)}}, stop=[0, 0.02]
    )
    sample = source.sample(5000, seed=0)
    without, found = certify(source, sample), certify(source, sample, mu=0.3)
    assert found.tv.high < 0.07 < 0.9 < found.tv_any_source
    assert "mu = 0.3" in found.assumptions[-1]
    assert "too wide to tell anything" in str(without)
    assert "of the traces occur once" in str(without)
    assert "mu did not help" in str(certify(source, sample, mu=0.001))


def test_a_rival_shows_a_distance_that_no_prefix_does():
    shifted = shaken(one_state(30), 0.5)
    found = certify(one_state(30), shifted.sample(4000, seed=0), seed=0)
    assert found.tv.low > 5 * found.prefix_linf.high


def test_a_false_mu_is_dropped_when_the_traces_contradict_it():
    found = certify(fork(0.5, 0.5), fork(0.4, 0.6).sample_counts(10**5, seed=0), mu=0.9, seed=0)
    assert found.tv.low <= 0.1 <= found.tv.high
    assert "contradict mu" in str(found)
    assert len(found.assumptions) == 2


def test_rows_counts_order_and_threads_do_not_matter():
    model, sample = shaken(REBER, 0.3), REBER.sample(3000, seed=0)
    found = certify(model, sample, mu=0.3, seed=1)
    assert certify(model, sample[::-1]._collapsed(), mu=0.3, seed=1, threads=1) == found
    assert certify(model, sample, mu=0.3, seed=2).tv.high == found.tv.high
    assert pickle.loads(pickle.dumps(found)) == found
    assert found.to_frame().rows() == [("tv", *found.tv), ("prefix_linf", *found.prefix_linf)]


@pytest.mark.parametrize("size", [1, 2, 10**18])
def test_any_number_of_traces(size):
    found = certify(coin(0.4), coin(0.5).sample_counts(size, seed=0), mu=0.5, delta=1e-4, seed=0)
    assert found.tv.low <= 0.1 <= found.tv.high <= 1
    assert (found.tv.high - found.tv.low < 1e-7) == (size > 2)
    assert ("too few traces" in str(found)) == (size <= 2)


def test_a_model_whose_words_fill_memory():
    model = PDFA(1, 1, {0: {0: (0, 1 - 1e-10)}}, stop=[1e-10])
    assert certify(model, [[0], []] * 500, mu=0.5, seed=0).tv.low > 0.9


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_a_depth_bounds_the_first_events(depth):
    source = random_pdfa(0, 3, 3, stop=(0.05, 0.1))
    model, sample = shaken(source, 0.3), source.sample_counts(20_000, seed=0)
    words = [w for k in range(depth + 1) for w in itertools.product(range(3), repeat=k)]
    p, q = (
        np.exp([each.log_probability([word], len(word) < depth)[0] for word in words])
        for each in (source, model)
    )
    found = certify(model, sample, depth=depth, structure=False, seed=0)
    assert found.tv.low <= np.abs(p - q).sum() / 2 <= found.tv.high < found.tv.low + 0.06
    assert found.prefix_linf.high >= distance(source, model, "prefix_linf").value
    assert f"cut to {depth} event" in str(found)


def test_a_wide_bound_comes_last_with_its_floor_and_a_depth_that_helps():
    source = random_pdfa(0, 3, 3, stop=(0.05, 0.1))
    found = certify(source, source.sample(2000, seed=0), seed=0)
    assert found.tv_floor == pytest.approx(found.tv.high, abs=0.04)
    text = str(found)
    assert text.index("any prefix") < text.index("total variation") < text.index("perfect model")
    depth = int(re.search(r"a depth of (\d+)", text)[1])
    assert certify(source, source.sample(2000, seed=0), depth=depth).tv.high < 0.25 < found.tv.high
    assert certify(coin(0.1), coin(0.5).sample(2000, seed=0), seed=0).tv_floor < 0.03


def test_printed_bounds_are_rounded_outward():
    found = certify(coin(0.4), Sample([[0], [1]], counts=[5000, 5000]), delta=0.001, seed=0)
    assert str(found).startswith("With 99.9% confidence, from 10,000 traces")
    assert str(type(found.tv)(0.0199, 0.1001)) == "at least 0.019 and at most 0.11"


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"delta": 0}, ValueError, "delta must be"),
        ({"mu": 0}, ValueError, "mu must be"),
        ({"mu": math.nan}, ValueError, "mu must be"),
        ({"depth": 0}, ValueError, "depth must be"),
        ({"sample": []}, ValueError, "the sample is empty"),
        ({"sample": "log.csv"}, TypeError, "read"),
        ({"model": "model.json"}, TypeError, "model must be"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        certify(**{"model": REBER, "sample": [[0]], **changes})
