"""Marks that are constant, take a few values, or lie close together far from 0."""

import math

import numpy as np
import pytest
from pdfalearn import GPDFA, Constant, Detector, Sample, learn
from pdfalearn._native import marked
from pdfalearn._util.job import job

from tests.support.marked_automata import ALTERNATING


def single(marks):
    return Sample(["a"] * len(marks), marks=[[float(mark)] for mark in marks])


def drawn(marks, n=5000):
    sample = learn(single(marks), smoothing=False).sample(n, seed=0)
    return np.array([row[0] for row in sample.marks])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("value", [60, 0, -60, 0.1, 1e-9, 86400, 1.7e18])
@pytest.mark.parametrize("n", [100, 5000])
def test_a_constant_is_drawn_as_it_is(value, n):
    assert set(drawn([value] * n)) == {value}
    law = learn(single([value] * n)).marks[0, "a"]
    assert law.quantile([0.001, 0.5, 0.999]).tolist() == [value] * 3


@pytest.mark.parametrize(
    "values", [[30, 60], [0, 60], [1, 2, 3, 4, 5, 6], [0.5, 7.3, 100], [-1, 1], [1e15, 1e15 + 64]]
)
def test_a_few_values_are_drawn_in_their_shares(values, rng):
    marks = rng.choice(values, 600)
    found = drawn(marks)
    assert set(found) == set(values)
    for value in values:
        assert np.mean(found == value) == pytest.approx(np.mean(marks == value), abs=0.03)


def test_rounding_error_makes_no_second_value():
    assert set(drawn([0.3] * 400 + [0.1 + 0.2] * 300)) <= {0.3, 0.1 + 0.2}


def test_a_timeout_among_other_marks_is_drawn_as_it_is(rng):
    found = drawn(np.minimum(rng.exponential(30, 3000), 60))
    assert np.mean(found == 60) == pytest.approx(math.exp(-2), abs=0.02)


def test_strays_do_not_blur_a_constant():
    assert np.mean(drawn([60] * 997 + [3, 61, 500]) == 60) > 0.99


def test_a_constant_stays_one_beside_other_symbols_and_edges(rng):
    marks = [[60, rng.choice([0, rng.exponential(900)]), 0, 5] for _ in range(300)]
    sample = Sample(["aaab"] * 300, marks=marks)
    rows = learn(sample, smoothing=False).sample(3000, seed=0).marks
    assert {(row[0], *row[2:]) for row in rows} == {(60, 0, 5)}
    alternating = Sample(["aa"] * 200, marks=[[60, 5]] * 200)
    rows = (
        GPDFA._wrap(marked.fit(ALTERNATING._core, alternating._core, job("fitting")))
        .sample(500, seed=0)
        .marks
    )
    assert {step for row in rows for step in enumerate(row[:2])} == {(0, 60), (1, 5)}


@pytest.mark.parametrize(
    ("centre", "spread"), [(1.7e18, 1e6), (1.7e18, 1e5), (-1.7e18, 1e6), (1.7e9, 1e-3), (100, 1)]
)
@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("shape", ["normal", "uniform", "two modes"])
def test_marks_far_from_zero_keep_their_spread(centre, spread, n, shape, rng):
    noise = rng.random(n) if shape == "uniform" else rng.normal(size=n)
    marks = centre + spread * (noise + 12 * (shape == "two modes") * rng.integers(2, size=n))
    seen, found = ((values - centre) / spread for values in (marks, drawn(marks, 2000)))
    assert found.std() == pytest.approx(seen.std(), rel=0.1)
    levels = [0.1, 0.3, 0.7, 0.9]
    assert np.quantile(found, levels) == pytest.approx(np.quantile(seen, levels), abs=0.4)


def test_another_value_is_odd_but_possible():
    sample = single([60] * 1000)
    usual, near, far = learn(sample).log_probability(single([60, 74, 1e6]))
    assert usual > near + 15 > far > -math.inf
    assert Detector.fit(sample, seed=0).predict(single([60, 43, 74])).tolist() == [0, 1, 1]


def test_a_constant_by_hand():
    law = Constant(60, tick=2)
    assert (law.mean, law.median, law.cdf(59.9), law.cdf(60)) == (60, 60, 0, 1)
    assert law.log_density([59, 60, 62]).tolist() == [-math.log(2), -math.log(2), -math.inf]
    with pytest.raises(ValueError, match="tick must be positive"):
        Constant(60, 0)
