import math

import numpy as np
import pytest
from pdfalearn import (
    END,
    GPDFA,
    PDFA,
    Categorical,
    Exponential,
    Normal,
    Sample,
    discrepancy,
    distance,
    learn,
    pac,
)

from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.marked_automata import without_clock

ALTERNATING = PDFA(2, 1, {0: {0: (1, 0.9)}, 1: {0: (0, 0.9)}}, stop=[0.1, 0.1])
SINGLE = PDFA(1, 1, {0: {0: (0, 0.9)}}, stop=[0.1])


def alternating(first, second):
    return GPDFA(ALTERNATING, {(0, 0): first, (1, 0): second})


TIMED = alternating(Exponential(1), Exponential(1 / 3))
ANSWERING = alternating(Categorical({"y": 0.8, "n": 0.2}), Categorical({"y": 0.3, "n": 0.7}))


@pytest.mark.parametrize(
    ("target", "marks"),
    [
        (TIMED, None),
        (ANSWERING, None),
        (ANSWERING, "sup"),
        (alternating(Normal(-1, 1), Normal(1, 2)), "ks"),
    ],
)
def test_states_that_differ_only_in_their_marks(target, marks):
    sample = target.sample(200_000, seed=0)
    model = pac.balle(sample, n=4, delta=0.05, marks=marks)
    assert (model.nb_states, model.report.details["ground_state"]) == (2, None)
    assert distance(target, model, "kl").value < 0.01
    assert pac.balle(sample.without_marks(), n=4, delta=0.05).nb_states == 1


def test_a_small_sample_certifies_nothing():
    assert pac.balle(TIMED.sample(500, seed=0), n=4, delta=0.05).nb_states == 1


def test_states_that_differ_only_in_their_end_marks():
    pdfa = PDFA(2, 1, {0: {0: (1, 0.5)}, 1: {0: (0, 0.5)}}, stop=[0.5, 0.5])
    laws = {(0, 0): 1, (1, 0): 1, (0, END): 1, (1, END): 50}
    target = GPDFA(pdfa, {step: Exponential(rate) for step, rate in laws.items()})
    model = pac.balle(target.sample(50_000, seed=0), n=2, delta=0.05)
    assert model.nb_states == 2
    assert model.marks[1, END].rate == pytest.approx(50, rel=0.05)


def test_structure_without_marks():
    model = pac.balle(REBER.sample_counts(10**6, seed=0), n=7, delta=0.05)
    assert (model.nb_states, model.report.details["ground_state"]) == (8, 7)
    assert len(model.edges()) == 11
    assert distance(REBER, model, "kl").value < 0.15


def test_it_stops_at_one_state_more_than_n():
    with pytest.warns(UserWarning, match="more than n = 3 states"):
        model = pac.balle(REBER.sample_counts(10**6, seed=0), n=3, delta=0.05)
    assert (model.nb_states, model.report.details["outgrew_n"]) == (5, True)
    # Words go on in the ground state, so it is estimated too.
    assert model.stop_probability(4) != pytest.approx(1 / 7)
    assert any(edge.state == 4 and edge.count for edge in model.edges())


def test_merged_states_count_all_their_visits():
    model = pac.balle(["ab"] * 500, n=3, delta=0.05)
    assert model.expected_length() == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize("seed", range(4))
def test_the_model_beats_a_uniform_one_on_its_own_words(seed):
    sample = random_pdfa(seed, 30, 8, degree=2).sample(1000, seed=0)
    bits = pac.balle(sample, n=30, delta=0.05).bits_per_symbol(sample)
    assert bits < math.log2(9)


def test_without_smoothing_the_model_holds_frequencies():
    model = pac.balle(REBER.sample_counts(10**6, seed=0), n=7, delta=0.05, smoothing=False)
    assert (model.nb_states, model.report.details["ground_state"]) == (7, None)
    assert distance(model, REBER, "kl").value < 1e-4
    answers = Sample(["a", "a"], counts=[2, 6], marks=[["x"], ["y"]])
    model = pac.balle(answers, n=1, delta=0.1, smoothing=False)
    assert model.marks[0, "a"] == Categorical({"x": 0.25, "y": 0.75})


def test_a_test_of_ones_own_gets_whole_suffixes_and_decides():
    calls = []

    def differ(a, b, delta):
        calls.append((set(a), set(b), delta))
        return set(a) != set(b)

    model = pac.balle(["abcde"] * 3, n=6, delta=0.05, test=differ, smoothing=False)
    assert model.get_probability("abcde") == 1
    assert calls[0] == ({tuple("abcde")}, {tuple("bcde")}, pytest.approx(0.05 / (6 * 84.5)))

    def verdict(a, b, delta):
        return discrepancy(a, b, depth=2).verdict(delta)

    assert pac.balle(TIMED.sample(50_000, seed=0), n=2, delta=0.05, test=verdict).nb_states == 2


def test_a_test_that_fails_says_why():
    with pytest.raises(ZeroDivisionError):
        pac.balle(["ab"], n=2, delta=0.1, test=lambda a, b, delta: 1 / 0)
    with pytest.raises(TypeError, match=r"a bool or a verdict, not 0\.3"):
        pac.balle(["ab"], n=2, delta=0.1, test=lambda a, b, delta: 0.3)
    with pytest.raises(TypeError, match="test must be a function"):
        pac.balle(["ab"], n=2, delta=0.1, test="ks")


def test_estimates_by_hand():
    words, counts = [["a"], ["a"], []], [1, 2, 2]
    timed = Sample(words, counts=counts, marks=[[1.0], [4.0], []], symbols="ab")
    model = pac.balle(timed, n=1, delta=0.1)
    # Eight visits leave half of the mass to smoothing.
    assert model.pdfa.transition_dict[0]["a"] == (0, pytest.approx(3 / 8 / 2 + 1 / 6))
    assert model.pdfa.transition_dict[0]["b"] == (1, pytest.approx(1 / 6))
    assert model.marks[0, "a"].rate == pytest.approx(6 / 18)
    clipped = pac.balle(timed, n=1, delta=0.1, rate_range=(0.5, 2))
    assert {law.rate for law in clipped.marks.values()} == {0.5}

    answers = Sample(words[:2], counts=[2, 6], marks=[["x"], ["y"]], symbols="ab")
    model = pac.balle(answers, n=1, delta=0.1)
    assert model.marks[0, "a"] == Categorical({"x": 0.375, "y": 0.625})
    assert model.marks[1, "a"] == Categorical({"x": 0.5, "y": 0.5})


def test_zero_and_missing_marks():
    sample = Sample(["ab", "ab"], marks=[[None, 0.0], [None, 0.0]])
    model = pac.balle(sample, n=2, delta=0.1)
    assert np.isfinite(model.log_probability(sample)).all()
    assert {marks[0] for marks in model.sample(50, seed=0).marks if marks} == {None}


@pytest.mark.parametrize(
    ("marks", "changes", "message"),
    [
        (None, {"marks": "ks"}, "the sample has no marks"),
        ([[1.0]], {"marks": "tv"}, "the sample has real marks"),
        ([["x"]], {"rate_range": (1, 2)}, "rate_range is for real marks"),
        ([[-1.0]], {"rate_range": (1, 2)}, "one is -1"),
        ([[1.0]], {"rate_range": (2, 1)}, "low <= high"),
        ([[None]], {}, "every mark is missing"),
        (None, {"n": 0}, "n must be"),
        (None, {"delta": 1}, "delta must be"),
    ],
)
def test_bad_arguments_are_named(marks, changes, message):
    with pytest.raises(ValueError, match=message):
        pac.balle(Sample(["a"], marks=marks), **{"n": 2, "delta": 0.1, **changes})


def test_kl_with_marks_by_hand():
    single = GPDFA(SINGLE, {(0, 0): Exponential(1)})
    # The second state emits 0.81 / 0.19 marks a word.
    expected = 0.81 / 0.19 * (math.log(1 / 3) + 3 - 1)
    assert distance(TIMED, single, "kl").value == pytest.approx(expected)
    fair = GPDFA(SINGLE, {(0, 0): Categorical({"n": 0.5, "y": 0.5})})
    steps = [p * math.log(2 * p) + (1 - p) * math.log(2 - 2 * p) for p in (0.8, 0.3)]
    expected = (0.9 * steps[0] + 0.81 * steps[1]) / 0.19
    assert distance(ANSWERING, fair, "kl").value == pytest.approx(expected)
    assert distance(fair, GPDFA(SINGLE, {(0, 0): Categorical({"y": 1})}), "kl").value == math.inf
    assert distance(TIMED, TIMED, "kl").value == 0


@pytest.mark.parametrize("first_is_missing", [False, True])
def test_kl_with_marks_is_the_mean_log_ratio(first_is_missing):
    def learned(seed):
        pdfa = random_pdfa(seed, 3, 2)
        laws = {(e.state, e.symbol): Exponential(1 + seed * e.state) for e in pdfa.edges()}
        sample = GPDFA(pdfa, laws).sample(500, seed=0)
        marks = [[None, *row[1:]] if row and first_is_missing else row for row in sample.marks]
        return without_clock(learn(Sample(sample, marks=marks)))

    a, b = learned(1), learned(4)
    sample = a.sample(50_000, seed=1)
    ratios = a.log_probability(sample) - b.log_probability(sample)
    error = 4 * ratios.std() / math.sqrt(len(ratios))
    assert distance(a, b, "kl").value == pytest.approx(ratios.mean(), abs=error)


def test_distances_that_marks_rule_out():
    with pytest.raises(ValueError, match="'l1' is not defined for models with marks"):
        distance(TIMED, TIMED, "l1")
    with pytest.raises(ValueError, match="real and the other's are categories"):
        distance(TIMED, ANSWERING, "kl")
    with pytest.raises(TypeError, match="not GPDFA and PDFA"):
        distance(TIMED, TWO_STATE, "kl")
