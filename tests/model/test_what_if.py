"""refit, adjust, and simulated logs."""

import math
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from pdfalearn import END, GPDFA, PDFA, Normal, Sample, distance, learn, load
from scipy import stats

from tests.support.automata import REBER, TWO_STATE
from tests.support.dense_model import SMOOTHED, Dense
from tests.support.marked_automata import ALTERNATING, RANDOM_LAWS, TIMED, TRANSDUCER, random_gpdfa

SECONDS = GPDFA(ALTERNATING, TIMED.marks, seconds=True)


def test_refit_gives_frequencies_and_keeps_what_was_not_seen():
    model = TWO_STATE.refit(Sample([[1], [0, 0], [0, 1, 0]], counts=[1, 2, 1]))
    assert model.edges() == [
        (0, 0, 1, 0.75, 3),
        (0, 1, 2, 0.25, 1),
        (1, 0, 2, 0.75, 3),
        (1, 1, 1, 0.25, 1),
    ]
    model = TWO_STATE.refit([[1]] * 10)
    assert model.transition_dict[0] == {0: (1, pytest.approx(0.08)), 1: (2, pytest.approx(0.92))}
    assert model.transition_dict[1] == TWO_STATE.transition_dict[1]
    assert (model.report.method, model.report.words_drawn) == ("refit", 10)


@pytest.mark.parametrize("name", SMOOTHED)
@pytest.mark.parametrize("n", [1, 3000])
def test_refit_keeps_the_graph(name, n):
    model = SMOOTHED[name]()
    sample = model.adjust(model.symbols[0], odds=5).sample(n, seed=0)
    refitted = model.refit(sample)
    old, new = Dense(model), Dense(refitted)
    assert np.array_equal(old.successor, new.successor)
    assert (new.probability[:-1] > 0).all()
    counts = np.zeros_like(old.probability)
    for word in sample:
        state = 0
        for column in [*map(old.symbols.index, word), -1]:
            counts[state, column] += 1
            state = old.successor[state, column]
    visits = counts.sum(axis=1, keepdims=True)
    assert (np.abs(new.probability * visits - counts) <= 1).all()
    unseen = visits[:, 0] == 0
    assert new.probability[unseen] == pytest.approx(old.probability[unseen])
    assert sum(edge.count for edge in refitted.edges()) == len(sample.codes)
    assert len(refitted.refit(sample)._to_json()) < 1.1 * len(refitted._to_json())


def test_refit_takes_the_samples_marks():
    slower = SECONDS.adjust("a", time_factor=4, state=1)
    sample = slower.sample(3000, seed=0)
    for model in SECONDS, ALTERNATING, TRANSDUCER:
        assert distance(slower, model.refit(sample), "kl").value < 0.01
    assert TIMED.refit(sample).seconds
    assert type(TIMED.refit(sample.without_marks())) is PDFA


@pytest.mark.parametrize("name", SMOOTHED)
@pytest.mark.parametrize("odds", [0, 1e-30, 0.5, 1, 7, 1e30])
def test_adjust_multiplies_the_odds_and_nothing_else(name, odds):
    model = SMOOTHED[name]()
    old = Dense(model)
    cases = [(model.symbols[1], 1, state) for state in (None, 0, model.nb_states - 1)]
    for symbol, column, state in cases + [(END, -1, None)] * (odds > 0):
        # The core also takes the odds that `adjust` refuses, for leaving only smoothing.
        adjusted = model._core.adjust(None if symbol is END else column, odds, 1, state)
        new, expected = Dense(PDFA._wrap(adjusted, None)), old.probability.copy()
        expected[slice(None) if state is None else state, column] *= odds
        expected /= expected.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(new.probability, expected, rtol=1e-9)
        assert np.array_equal(new.successor[expected > 0], old.successor[expected > 0])


def test_halving_the_odds_of_a_loop_halves_its_count(tmp_path):
    for stop in 0.2, 1e-30:
        loop = PDFA(1, 1, {0: {0: (0, 1 - stop)}}, stop=[stop])
        assert loop.adjust(0, odds=0.5).expected_count(0) == pytest.approx(0.5 * (1 - stop) / stop)
    model = learn(TIMED.sample(300, seed=0)).adjust("a", odds=0.5, time_factor=2)
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert (again, again.report.settings["odds"]) == (model, 0.5)
    assert again.to_frame()["low"].is_null().all()


@pytest.mark.parametrize("family", [name for name in RANDOM_LAWS if name != "categories"])
@pytest.mark.parametrize("state", [None, 1])
@pytest.mark.parametrize("factor", [0, 2.5])
def test_adjust_multiplies_durations(family, state, factor):
    model = learn(random_gpdfa(0, 4, family).sample(300, seed=0))
    adjusted = model.adjust(2, time_factor=factor, state=state)
    assert adjusted.pdfa == model.pdfa
    for step, law in model.marks.items():
        scale = factor if step[1] == 2 and state in (None, step[0]) else 1
        new = adjusted.marks[step]
        assert [new.mean, *new.quantile([0.2, 0.9])] == pytest.approx(
            scale * np.array([law.mean, *law.quantile([0.2, 0.9])])
        )


def test_a_removed_step_loses_its_law():
    assert set(TIMED.adjust("a", odds=0, state=1).marks) == {(0, "a")}


@pytest.mark.parametrize(
    ("model", "symbol", "options", "message"),
    [
        (REBER, 9, {}, "symbol 9 is not in the alphabet"),
        (REBER, 1, {"odds": -1}, "odds must be finite and at least 0"),
        (REBER, 1, {"odds": math.nan}, "odds must be finite"),
        (REBER, 1, {"odds": 2, "state": 0}, "state 0 has no transition on symbol 1"),
        (REBER, 1, {"state": 9}, "state must be between 0 and 6"),
        (REBER, 0, {"odds": 0}, "state 0 has no way on but 0"),
        (ALTERNATING, END, {"odds": 0}, "no way on but|cannot end"),
        (REBER, 1, {"time_factor": 2}, "no marks"),
        (TRANSDUCER, "a", {"time_factor": 2}, "no real mark"),
        (TIMED, END, {"time_factor": 2}, "no real mark"),
        (TIMED, "a", {"time_factor": math.inf}, "time_factor must be finite"),
    ],
)
def test_bad_adjustments(model, symbol, options, message):
    with pytest.raises(ValueError, match=message):
        model.adjust(symbol, **options)


@pytest.mark.parametrize("name", SMOOTHED)
def test_continuations_have_the_conditional_distribution(name):
    model = SMOOTHED[name]()
    prefix = model.symbols[1::-1]
    sample = model.sample(20_000, prefix=prefix, seed=0)
    assert {word[:2] for word in sample} == {prefix}
    assert model.sample(100, prefix=prefix, seed=0, threads=1) == sample[:100]
    word = max(set(sample[:300]), key=model.get_probability)
    share = model.get_probability(word) / math.exp(model.log_probability([prefix], False)[0])
    assert stats.binomtest(list(sample).count(word), 20_000, share).pvalue > 1e-4


def test_continuations_with_marks_and_of_whole_words():
    sample = TIMED.sample(5000, prefix="a", seed=0)
    rest = np.mean([sum(marks[1:]) for marks in sample.marks])
    assert rest == pytest.approx(TIMED.remaining_time("a"), rel=0.05)
    assert list(TWO_STATE.sample(2, prefix=[0, 0])) == [(0, 0)] * 2
    assert TWO_STATE.sample(prefix=iter([1])) == [1]
    with pytest.raises(ValueError, match="position 1"):
        TWO_STATE.sample(2, prefix=[1, 1])


@pytest.mark.parametrize(
    "start",
    [
        "2025-01-06",
        "2025-01-06T01:00:00+01:00",
        "2025-01-06T00:00:00Z",
        date(2025, 1, 6),
        datetime(2025, 1, 6, tzinfo=timezone.utc),
        np.datetime64("2025-01-06"),
        1736121600,
    ],
)
def test_a_start_in_any_form(start):
    assert (REBER.sample(2, start=start).start_times == np.datetime64("2025-01-06")).all()


@pytest.mark.parametrize("gap", [1800, "30min", "0.5 h", timedelta(minutes=30)])
def test_arrivals_are_poisson(gap):
    log = SECONDS.sample(3000, start="2025-01-06", arrivals=gap, seed=0)
    gaps = np.diff(log.start_times) / np.timedelta64(1, "s")
    assert stats.kstest(gaps, stats.expon(scale=1800).cdf).pvalue > 1e-3
    plain = SECONDS.sample(3000, seed=0)
    assert log.marks == tuple((None, *marks[1:])[: len(marks)] for marks in plain.marks)


def test_arrivals_like_a_samples():
    seen = REBER.sample(4, start="2025-01-06", arrivals="1d", seed=0)
    times = REBER.sample(200, arrivals=seen[::-1], seed=0).start_times
    assert times[0] == seen.start_times[0]
    assert set(np.diff(times)) == set(np.diff(seen.start_times))
    assert len(SECONDS.sample(0, arrivals=seen).start_times) == 0


def test_time_does_not_run_backwards():
    model = GPDFA(ALTERNATING, dict.fromkeys(TIMED.marks, Normal(0, 1)), seconds=True)
    with pytest.warns(UserWarning, match="negative durations became 0"):
        log = model.sample(50, start=0, seed=0)
    assert min(mark for marks in log.marks for mark in marks[1:]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arrivals": 5}, "start must say when"),
        ({"start": "Monday"}, "start must be ISO text"),
        ({"start": 1e30}, "years 1 to 9999"),
        ({"start": np.datetime64("NaT", "s")}, "start must be a moment, not NaT"),
        ({"start": 0, "arrivals": 1e300}, "years 1 to 9999"),
        ({"start": 0, "arrivals": "5 parsecs"}, "arrivals must be a span"),
        ({"start": 0, "arrivals": -1}, "arrivals must be positive"),
        ({"arrivals": Sample(["a", "b"])}, "fewer than two start times"),
        ({"start": 0, "n": None}, "give n"),
    ],
)
def test_bad_times(options, message):
    with pytest.raises(ValueError, match=message):
        SECONDS.sample(**{"n": 5} | options)
