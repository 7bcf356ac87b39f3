"""`learn(refine=True)`."""

import math

import numpy as np
import pytest
from pdfalearn import GPDFA, Sample, learn, load, to_graphviz

from tests.support.automata import REBER
from tests.support.marked_automata import TIMED, without_clock


def hidden_dice(nb_words, seed):
    """Words of three loaded dice that take turns unseen. No PDFA has their law."""
    rng, dice = np.random.default_rng(seed), np.random.default_rng(0).dirichlet([2] * 6, 3)

    def word():
        turns = np.cumsum(rng.random(rng.geometric(0.05)) < 0.05) % 3
        return [int(rng.choice(6, p=dice[turn])) for turn in turns]

    return Sample([word() for _ in range(nb_words)], symbols=range(7))


@pytest.fixture(scope="module")
def dice():
    train = hidden_dice(200, 0)
    return train, learn(train, refine=True, threads=2)


def test_it_beats_the_default_where_states_are_hidden(dice):
    (train, refined), test = dice, hidden_dice(1000, 1)
    gains = refined.log_probability(test) - learn(train).log_probability(test)
    assert gains.mean() > 5 * gains.std() / math.sqrt(len(test))


def test_it_is_a_pdfa_like_any_other(dice, tmp_path):
    train, refined = dice
    for state in refined.states:
        shares = [event[1] for event in refined.get_next_transitions(state)]
        assert len(shares) == 7
        assert math.fsum(shares) + refined.stop_probability(state) == pytest.approx(1, abs=1e-9)
    lengths = [len(word) for word in refined.sample(20_000, seed=0)]
    assert np.mean(lengths) == pytest.approx(refined.expected_length(), rel=0.03)
    refined.save(tmp_path / "model.json")
    scores = load(tmp_path / "model.json").log_probability(train)
    assert (scores == refined.log_probability(train)).all()
    assert "Left out" in to_graphviz(refined).source


def test_neither_order_nor_threads_matter(dice):
    train, refined = dice
    assert learn(train[::-1], refine=True, threads=3).edges() == refined.edges()


def test_it_keeps_to_max_states():
    words = ["ab" * (n % 7) + "c" + "ab" * (n % 7) for n in range(60)]
    assert learn(words, refine=True, max_states=12).nb_states <= 12


def test_stable_states_that_pass_the_structure_test_are_not_refined(dice):
    settled = learn(REBER.sample(2000, seed=0), refine=True)
    assert "pass the structure test" in settled.report.details["refining"]
    assert dice[1].report.details["refining"].startswith("grew from")


def test_a_model_that_is_right_stays_as_it_is():
    sample = REBER.sample(2000, seed=0)
    assert learn(sample, refine=True).edges() == learn(sample).edges()


def test_states_that_only_marks_show_survive():
    train, test = TIMED.sample(300, seed=0), TIMED.sample(2000, seed=1)
    refined = learn(train, refine=True)
    assert isinstance(refined, GPDFA)
    scores = (model.log_probability(test).mean() for model in (refined, TIMED))
    assert next(scores) == pytest.approx(next(scores), abs=0.05)


@pytest.mark.parametrize(
    "words", [[[]], ["a"], ["ab"] * 50, [[number, number + 1] for number in range(1200)]]
)
def test_awkward_samples(words):
    assert np.isfinite(learn(words, refine=True).log_probability(words)).all()


def test_refined_states_take_their_marks_from_the_default_model():
    words = hidden_dice(1000, 0)
    rng = np.random.default_rng(0)
    marks = [rng.exponential(1 + 9 * (np.array([0, *word[:-1]]) == 3)) for word in words]
    train = Sample(words, marks=marks)
    default, refined = learn(train), learn(train, refine=True)
    assert refined.nb_states > default.nb_states
    assert refined.report.details["refining"].startswith("grew from")
    own, base = (
        without_clock(m).log_probability(train) - m.pdfa.log_probability(train)
        for m in (refined, default)
    )
    assert own == pytest.approx(base)
