"""The bounds on marks and on durations."""

import math

import numpy as np
import pytest
from pdfalearn import Sample, certify, discrepancy, learn, to_html
from scipy import stats

from tests.support import processes
from tests.support.marked_automata import without_clock
from tests.support.sources import marked_cases, quick_or_slow


@pytest.mark.parametrize("name", marked_cases())
def test_the_bounds_fail_no_more_than_delta_allows_and_are_near(name):
    case, runs, delta = marked_cases()[name](), 20, 0.4
    found = [
        certify(case.model, case.draw(300, s + 1), delta=delta, structure=False, seed=s)
        for s in range(runs)
    ]
    failures = np.sum([case.failures(each) for each in found], axis=0)
    assert (failures <= stats.binom.isf(1e-3, runs, delta / 6)).all()
    large = certify(case.model, case.draw(5000, 1), structure=False, seed=0)
    assert not any(case.failures(large))
    assert all(own.high - own.low < 0.08 for own in (large.marks, large.duration) if own)


def test_the_upper_bounds_by_hand():
    # The model's marks are constants, so every draw from it is known.
    model = learn(Sample(["ab"] * 50, marks=[[1, 2]] * 50), smoothing=False)
    sample = Sample(["ab"] * 3, marks=[[1, 2], [2, 1], [1, 5]], counts=[700, 200, 100])
    gap = discrepancy(sample, model.sample(10, seed=0)).value
    found, radius = certify(model, sample, delta=0.08), math.sqrt(math.log(100) / 2 * 1.1 / 1000)
    assert (gap, found.marks.high) == pytest.approx((0.2, 0.2 + radius))
    assert found.duration.high == pytest.approx(0.1 + radius)
    assert "at most 3 in all: 90% of the traces, 100% in the model" in str(found)
    assert found.to_frame()["distance"].to_list() == ["tv", "prefix_linf", "marks", "duration"]


def test_the_bounds_are_about_the_clock():
    model, fresh = learn(quick_or_slow(2000, 0)), quick_or_slow(2000, 1)
    with_clock, without = (certify(m, fresh, seed=0) for m in (model, without_clock(model)))
    assert with_clock.duration.high < 0.1 < 0.15 < without.duration.low
    assert "with its clock" in str(with_clock)


def test_the_training_traces_get_wider_upper_bounds_and_the_explorer_prints_them():
    events = processes.events_of(processes.quick_or_slow, 3000)
    sample = Sample.from_frame(events, durations=True, unfinished=False)
    model = learn(sample)
    with pytest.warns(UserWarning, match="learned from"):
        found = certify(model, sample, seed=0)
    assert found.marks.low == found.duration.low == 0
    assert 0.03 < found.duration.high < found.marks.high < 0.2
    assert "taking at most any given time" in str(found)
    assert "on how long traces take" in to_html(model, sample=sample).html


def test_marks_of_another_kind_are_not_covered():
    case = marked_cases()["Reber with times, exact"]()
    sample = case.draw(200, 0)
    for model, traces in (case.model, sample.without_marks()), (case.model.pdfa, sample):
        found = certify(model, traces)
        assert found.marks is found.duration is None
        assert "Nothing is proved about the marks" in str(found)
