import math

import numpy as np
import pytest
from pdfalearn import END, GPDFA, Categorical, Exponential, LogNormal, Normal, Sample, learn
from scipy import stats

from tests.support.automata import TWO_STATE
from tests.support.dense_model import Dense
from tests.support.marked_automata import ALTERNATING, TIMED, TRANSDUCER, random_gpdfa

LAWS = {
    (0, 0): Exponential(0.5),
    (0, 1): Normal(-1, 2),
    (1, 0): LogNormal(0, 1),
    (1, 1): Exponential(1),
    (2, END): Normal(10, 1),
}
ENDED = GPDFA(TWO_STATE, LAWS)
MODELS = {
    "end marks": lambda: ENDED,
    "transducer": lambda: TRANSDUCER,
    "learned": lambda: learn(random_gpdfa(0, 6, "zeros and two modes").sample(150, seed=0)),
    "learned with end marks": lambda: learn(ENDED.sample(100, seed=0)),
    "learned categories": lambda: learn(random_gpdfa(0, 6, "categories").sample(150, seed=0)),
}


def steps(model, word):
    states = [model.pdfa.state_after(word[:length]) for length in range(len(word) + 1)]
    return list(zip(states, [*word, END], strict=True))


def test_members_by_hand():
    assert (ENDED.pdfa, ENDED.marks, ENDED.report) == (TWO_STATE, LAWS, None)
    assert (ENDED.mark_kind, TRANSDUCER.mark_kind, ENDED.seconds) == ("real", "category", False)
    assert ENDED.marks[1, "0"] == LogNormal(0, 1)
    assert not any(key in ENDED.marks for key in [(0, END), (9, 0), (0, "x"), 0])
    assert TIMED.next_events("a") == [("a", 0.9, Exponential(1 / 3)), (END, 0.1, None)]
    assert TIMED.next_events("a")[0].law.quantile(0.9) == pytest.approx(3 * math.log(10))
    assert TIMED.remaining_time("") == pytest.approx(0.9 * (1 + 0.9 * 3) / (1 - 0.81))
    assert ENDED.remaining_time([0]) == pytest.approx(0.7 / 0.3 + math.exp(0.5) + 10)
    assert ENDED.remaining_time([1]) == 10


def test_scores_by_hand():
    sample = Sample(["aa", "aa", "a", "b"], marks=[[2, 6], [None, 6], [-1], [1]])
    word = math.log(0.9 * 0.9 * 0.1)
    expected = [word - 2 - math.log(3) - 2, word - math.log(3) - 2, -math.inf, -math.inf]
    assert TIMED.log_probability(sample) == pytest.approx(expected)
    assert TIMED.log_probability(["aa"]) == pytest.approx([word])
    outputs = Sample(["aa", "aa"], marks=[["y", "x"], ["a new one", "x"]])
    expected = [word + math.log(0.2 * 0.3), -math.inf]
    assert TRANSDUCER.log_probability(outputs) == pytest.approx(expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("complete", [True, False])
def test_scores_match_the_reference(name, complete):
    model = MODELS[name]()
    sample = model.sample(40, seed=1)
    expected = model.pdfa.log_probability(sample, complete)
    for row, (word, marks) in enumerate(zip(sample, sample.marks, strict=True)):
        for step, mark in zip(steps(model, word)[: len(word) + complete], marks, strict=False):
            expected[row] += 0 if mark is None else model.marks[step].log_density(mark)
    assert model.log_probability(sample, complete) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["end marks", "learned", "learned with end marks"])
def test_the_time_remaining_matches_the_reference(name):
    model = MODELS[name]()
    dense = Dense(model.pdfa)
    means = np.zeros_like(dense.probability)
    for (state, symbol), law in model.marks.items():
        means[state, -1 if symbol is END else model.symbols.index(symbol)] = law.mean
    for prefix in [(), *model.sample(10, seed=0)]:
        visits = dense.visits(model.pdfa.state_after(prefix))
        expected = visits @ (dense.probability * means).sum(axis=1)
        assert model.remaining_time(prefix) == pytest.approx(expected)


def test_sampled_marks_follow_their_own_steps_laws():
    sample, drawn = ENDED.sample(3000, seed=0), {step: [] for step in LAWS}
    assert sample.without_marks() == TWO_STATE.sample(3000, seed=0)
    for word, marks in zip(sample, sample.marks, strict=True):
        for step, mark in zip(steps(ENDED, word), marks, strict=True):
            drawn[step].append(mark)
    assert all(stats.kstest(drawn[step], law.cdf).pvalue > 1e-3 for step, law in LAWS.items())


def test_sampling_one_word_or_none():
    first = ENDED.sample(1, seed=4)
    assert ENDED.sample(seed=4) == list(zip([*first[0], END], first.marks[0], strict=True))
    assert len(TIMED.sample(0)) == 0
    assert ENDED.sample(50_000, seed=4)[:9000] == ENDED.sample(9000, seed=4)


def test_seconds_pass_through_sampling_and_learning():
    assert learn(GPDFA(TWO_STATE, LAWS, seconds=True).sample(50, seed=0)).seconds
    assert not learn(ENDED.sample(50, seed=0)).seconds


@pytest.mark.parametrize("name", MODELS)
def test_a_model_can_be_rebuilt_from_its_members(name):
    model = MODELS[name]()
    sample = model.sample(50, seed=0)
    rebuilt = GPDFA(model.pdfa, model.marks)
    assert rebuilt.log_probability(sample) == pytest.approx(model.log_probability(sample))


@pytest.mark.parametrize(
    ("marks", "error", "message"),
    [
        ({}, ValueError, 'state 0, symbol "a": the transition has no mark law'),
        ({(0, "a"): Exponential(1)}, ValueError, 'state 1, symbol "a": .* no mark law'),
        ({**TIMED.marks, (2, "a"): Exponential(1)}, ValueError, "state 2, .* no such transition"),
        ({**TIMED.marks, (0, END): Categorical({"x": 1})}, ValueError, "state 0, .* mix kinds"),
        ({**TRANSDUCER.marks, (1, END): Normal(0, 1)}, ValueError, "state 1, .* mix kinds"),
        ({(0, "b"): Exponential(1)}, ValueError, "symbol 'b': .* not in the alphabet"),
        ({(3, "a"): Exponential(1)}, ValueError, "between 0 and 2, not 3"),
        ({(0, "a"): 1.0}, TypeError, "state 0, symbol 'a': expected a law"),
        ({0: {"a": Exponential(1)}}, TypeError, r"\(state, symbol\)"),
        ([Exponential(1)], TypeError, "marks must be a dict"),
    ],
)
def test_bad_marks_are_refused(marks, error, message):
    with pytest.raises(error, match=message):
        GPDFA(ALTERNATING, marks)


def test_kinds_do_not_mix():
    with pytest.raises(ValueError, match="the sample has categorical marks"):
        TIMED.log_probability(TRANSDUCER.sample(5, seed=0))
    with pytest.raises(ValueError, match="the sample has real marks"):
        TRANSDUCER.log_probability(TIMED.sample(5, seed=0))
    with pytest.raises(ValueError, match="categories"):
        TRANSDUCER.remaining_time("a")
    with pytest.raises(ValueError, match="categories cannot be seconds"):
        GPDFA(ALTERNATING, TRANSDUCER.marks, seconds=True)


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


@pytest.mark.parametrize(
    "marks",
    [
        np.random.default_rng(0).lognormal(5, 2, 4000),
        np.random.default_rng(0).normal(0, 2, 4000),
        np.random.default_rng(0).poisson(3, 4000) * 60,
        np.full(4000, 7),
    ],
    ids=["heavy tail", "signed", "coarse with zeros", "constant"],
)
def test_the_plot_shows_the_marks_beside_the_fit(marks, ax):
    sample = Sample(["$"] * len(marks), marks=marks[:, None].tolist())
    learn(sample).plot_marks(sample, 0, "$", ax=ax).figure.draw_without_rendering()
    observed, fitted = (patch.get_data().values for patch in ax.patches)
    assert observed.sum() == pytest.approx(np.mean(marks != 0))
    assert np.abs(np.cumsum(observed - fitted)).max() < 0.1


def test_the_plot_of_categories(ax):
    sample = Sample(["aa", "a"], marks=["xy", "y"], counts=[3, 1])
    TRANSDUCER.plot_marks(sample, 0, "a", ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [0.75, 0.25]
    assert list(ax.lines[0].get_ydata()) == [0.8, 0.2]
    with pytest.raises(ValueError, match="state 1, symbol 'a': the sample has no marks there"):
        TRANSDUCER.plot_marks(sample[1:], 1, "a", ax=ax)
