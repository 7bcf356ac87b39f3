import math
import pickle

import numpy as np
import pytest
from pdfalearn import END, GPDFA, PDFA, Constant, Exponential, LimitError, Sample, learn
from scipy import stats

from tests.support.automata import TWO_STATE
from tests.support.dense_model import SMOOTHED
from tests.support.marked_automata import TIMED, TRANSDUCER, random_gpdfa


def retries(loop, goal, other):
    return PDFA(1, 3, {0: {"r": (0, loop), "g": (1, goal), "x": (1, other)}}, symbols="rgx")


def timed(pdfa):
    return GPDFA(pdfa, {(0, symbol): Exponential(2) for symbol in "rgx"}, seconds=True)


@pytest.mark.parametrize("goal", [0.1, 1e-50])
def test_steps_are_geometric(goal):
    time, law = retries(0.75, goal, 0.25 - goal).time_to("g"), stats.geom(0.25)
    assert (time.unit, time.goal, time.error < 1e-11) == ("steps", ("g",), True)
    assert (time.mean, time.probability / goal) == pytest.approx((4, 4))
    levels, limits = [0.01, 0.25, 0.5, 0.9, 1 - 1e-9], [-1, 0, 1, 2.5, 30, math.inf]
    assert time.quantile(levels).tolist() == law.ppf(levels).tolist()
    assert time.cdf(limits) == pytest.approx(law.cdf(limits), abs=1e-11)


def test_the_steps_to_the_end_are_the_length():
    assert TWO_STATE.time_to().mean == pytest.approx(TWO_STATE.expected_length())
    assert TWO_STATE.time_to().cdf([0, 1, 2]) == pytest.approx([0, 0.6, 0.72])
    assert TRANSDUCER.time_to().cdf([0, 1]) == pytest.approx([0.1, 0.19])
    assert TWO_STATE.time_to([0, END]).cdf([0, 1]) == pytest.approx([0, 1])
    over = TWO_STATE.time_to(after=[1])
    assert (over.mean, over.median, over.cdf(0)) == (0, 0, 1)


@pytest.mark.parametrize("goal", [0.1, 1e-50])
def test_a_geometric_sum_of_exponentials_is_exponential(goal):
    time, law = timed(retries(0.75, goal, 0.25 - goal)).time_to("g"), stats.expon(scale=2)
    assert (time.unit, time.mean) == ("seconds", pytest.approx(2))
    levels = np.linspace(0.01, 0.99, 99)
    assert np.abs(time.cdf(law.ppf(levels)) - levels).max() < time.error < 0.006
    assert np.abs(law.cdf(time.quantile(levels)) - levels).max() < time.error


def test_the_time_is_given_that_the_goal_comes():
    rows = {0: {"f": (1, 0.5), "s": (2, 0.5)}, 1: {"g": (3, 0.2)}, 2: {"g": (3, 0.8)}}
    laws = {(0, "f"): Constant(1), (0, "s"): Constant(10), (1, "g"): Constant(-2)}
    laws |= {(2, "g"): Constant(5), (3, END): Constant(100)}
    model = GPDFA(PDFA(3, 3, rows, stop={1: 0.8, 2: 0.2}, symbols="fsg"), laws)
    time = model.time_to("g")
    assert (time.mean, time.probability) == pytest.approx((0.2 * -1 + 0.8 * 15, 0.5))
    assert (time.quantile(0.1), time.median, time.unit) == (-1, 15, "marks")
    assert time.cdf(0) == pytest.approx(0.2, abs=time.error)
    assert model.time_to("g", after="f").mean == pytest.approx(-2)
    assert model.time_to(after="fg").median == 100


def wide_with_marks():
    words, rng = SMOOTHED["64 symbols"]().sample(1500, seed=1), np.random.default_rng(0)
    marks = [[None, *rng.gamma(2, 1 + np.array(word[:-1]) % 3)][: len(word)] for word in words]
    return learn(Sample(words, marks=marks))


MODELS = {
    "large": lambda: random_gpdfa(0, 1500, "zeros and two modes"),
    "large, in steps": lambda: random_gpdfa(0, 3000, "exponential", stop=(0.01, 0.02)).pdfa,
    "smoothed and wide": wide_with_marks,
    "smoothed, in steps": SMOOTHED["64 symbols"],
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("length", [0, 1])
def test_times_match_sampled_traces(name, length):
    model = MODELS[name]()
    prefix = [event.symbol for event in model.next_events([]) if event.symbol is not END][:length]
    sample = model.sample(12_000, prefix=prefix, seed=0)
    goal, seen = model.symbols[np.bincount(sample.codes).argsort()[-2]], []
    for word, marks in zip(sample, sample.marks or ([1] * len(w) for w in sample), strict=True):
        if goal in word[length:]:
            seen.append(sum(mark or 0 for mark in marks[length : word.index(goal, length) + 1]))
    time = model.time_to(goal, after=prefix)
    assert time.mean == pytest.approx(np.mean(seen), abs=4 * stats.sem(seen))
    limits = np.quantile(seen, [0.1, 0.3, 0.5, 0.7, 0.9])
    shares = np.mean(np.array(seen)[:, None] <= limits, axis=0)
    assert time.cdf(limits) == pytest.approx(shares, abs=time.error + 2 / len(seen) ** 0.5)


def test_a_first_event_takes_no_time():
    model = GPDFA(
        retries(0.5, 0.5, 0), dict.fromkeys([(0, "r"), (0, "g")], Constant(3)), first_unmarked=True
    )
    assert (model.time_to().mean, model.time_to(after="r").mean) == pytest.approx((3, 6))
    assert model.time_to("g").quantile([0.4, 0.6]).tolist() == [0, 3]


def test_a_wait_too_long_to_simulate_still_has_its_mean():
    time = timed(retries(1 - 2e-12, 1e-12, 1e-12)).time_to()
    assert time.mean == pytest.approx(2.5e11)
    assert str(time) == "Time to END: mean 2,893,519 d"
    with pytest.raises(LimitError, match=r"5\.000e11 steps away"):
        time.quantile(0.5)


def test_the_result_prints_pickles_and_repeats():
    time = TIMED.time_to("a", after="a")
    assert str(time).startswith("Time to a, if it comes (90%): mean 3, median 2.")
    assert pickle.loads(pickle.dumps(time)).median == time.median
    assert TIMED.time_to("a", after="a", seed=1).median != time.median
    assert math.isnan(time.cdf(math.nan))
    with pytest.raises(ValueError, match="level must be strictly between"):
        time.quantile(1)
