"""Predictions against the known rules of an invented log."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Predictor, Sample
from polars.testing import assert_frame_equal

from tests.support.loans import DAY, HOUR, OPENING, as_cases, loans, until

TIMES = ["remaining", "remaining_low", "remaining_high"]


def test_a_row_for_each_case_in_order(predictor, fresh):
    running = as_cases(until(fresh, "offer"))[::-1]
    found = predictor.predict(running)
    assert found.columns == ["id", "state", "next", "p_next", "p_cancel", "p_pay", *TIMES]
    assert found["id"].to_list() == running.ids.tolist()
    assert found["state"].n_unique() == 1
    assert found["remaining"].is_between(found["remaining_low"], found["remaining_high"]).all()
    assert predictor.predict(running[:0]).columns == found.columns


def test_an_outcome_follows_a_case_attribute(predictor, fresh):
    running = as_cases(until(fresh, "offer"))
    truth = np.where(running.attributes["amount"] > 20_000, 0.7, 0.1)
    found = predictor.predict(running)
    assert np.abs(found["p_cancel"].to_numpy() - truth).mean() < 0.09
    assert np.abs(found["p_pay"].to_numpy() - (1 - truth)).mean() < 0.09


def test_the_next_symbol_follows_an_event_attribute(predictor, fresh):
    events = until(fresh, "check")
    truth = np.where(events["score"].drop_nulls() <= 30, "reject", "offer")
    assert np.mean(predictor.predict(as_cases(events))["next"].to_numpy() == truth) > 0.97


def test_the_time_follows_a_category(predictor, fresh):
    running = as_cases(until(fresh, "apply"))
    days = predictor.predict(running)["remaining"].to_numpy() / DAY
    is_web = running.attributes["channel"] == "web"
    assert np.median(days[is_web]) == pytest.approx(2, abs=0.4)
    assert np.median(days[~is_web]) == pytest.approx(6, abs=0.4)


def test_nothing_remains_of_a_case_that_has_ended(predictor, fresh):
    found = predictor.predict(as_cases(fresh))
    assert found["next"].is_null().all()
    assert found["p_cancel"].max() < 0.02
    assert found["remaining_high"].max() == 0


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_intervals_hold_their_share(predictor, fresh, level):
    coverage = predictor.evaluate(as_cases(fresh), level=level).coverage
    assert coverage == pytest.approx(level, abs=0.05)


@pytest.mark.parametrize(("waited", "left"), [(0, 1.1), (0.5, 0.6), (3, 7), (8, 2)])
def test_now_allows_for_the_wait(predictor, fresh, waited, left):
    """A case that has outwaited the quick answers is one of the slow ones."""
    events = until(fresh, "offer")
    events = events.with_columns(time=pl.col("time") - pl.col("time").max().over("case") + OPENING)
    found = predictor.predict(as_cases(events), now=OPENING + waited * DAY)
    assert found["remaining"].median() / DAY == pytest.approx(left, abs=0.4)


def test_a_case_that_outwaits_all_others_has_time_left(predictor, fresh):
    found = predictor.predict(as_cases(until(fresh, "offer")), now=OPENING + 1000 * DAY)
    assert found["remaining"].is_between(1, 10 * DAY).all()


def test_now_before_an_event_warns(predictor, fresh):
    running = as_cases(until(fresh, "offer"))
    with pytest.warns(UserWarning, match="now is before the last event"):
        assert_frame_equal(predictor.predict(running, now="2001-01-01"), predictor.predict(running))


def test_recent_cases_count_for_more_after_a_change():
    log = loans(1200)
    start = pl.col("time").min().over("case")
    slowed = log.with_columns(time=start + 3 * (pl.col("time") - start))
    changed = pl.concat([log.filter(pl.col("case") < 800), slowed.filter(pl.col("case") >= 800)])
    new = until(loans(100, seed=1), "apply").filter(channel="branch")
    running = as_cases(new.with_columns(pl.col("time") + 1200 * HOUR))
    found = Predictor.fit(as_cases(changed)).predict(running)
    assert found["remaining"].median() / DAY == pytest.approx(18, rel=0.15)


def test_bare_traces_are_enough():
    predictor = Predictor.fit(Sample([[1, 2], [1, 3, 4]], counts=[30, 70]), outcomes=4)
    found = predictor.predict([[], [1], [1, 2], [1, 3]])
    assert found.columns == ["id", "state", "next", "p_next", "p_4"]
    assert found["next"].to_list() == [1, 3, None, 4]
    np.testing.assert_allclose(found["p_4"], [0.7, 0.7, 0, 1], atol=0.03)


@pytest.mark.parametrize("words", [[[]], ["a"], ["ab", "a"], ["a" * 3000]])
def test_tiny_samples_give_finite_predictions(words, bare):
    sample = Sample(words, marks=[[1.0] * len(word) for word in words], mark_kind="real")
    found = Predictor.fit(sample).predict(bare([[], ["a"], ["z"]]))
    assert found["p_next"].is_between(0, 1).all()
    assert np.isfinite(found.drop("next").to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"outcomes": ["z"]}, ValueError, "outcomes: symbol 'z' is not in the sample"),
        ({"final": "z"}, ValueError, "final: symbol 'z'"),
        ({"ignore": "z"}, ValueError, "no attribute is named 'z'"),
        ({"unfinished": [0, 1]}, TypeError, "a mask with a bool for each row"),
        ({"unfinished": [True]}, ValueError, "1 values for 2 rows"),
        ({"unfinished": [True, True]}, ValueError, "no finished case"),
        ({"cutoff": 0}, ValueError, "needs the times of the events"),
        ({"workload": True}, ValueError, "needs the times"),
        ({"workload": "no"}, TypeError, "workload"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        Predictor.fit(["ab", "a"], **options)


def test_bad_requests_are_refused(predictor, bare):
    with pytest.raises(ValueError, match="row 0 has the mark -1"):
        Predictor.fit(Sample(["ab"], marks=[[1, -1]]))
    with pytest.raises(ValueError, match=r"row 0 has the mark 1e\+308"):
        Predictor.fit(Sample(["ab"], marks=[[1e308, 1e308]]))
    with pytest.raises(ValueError, match="level"):
        predictor.predict([["apply"]], level=80)
    with pytest.raises(ValueError, match="now needs the times"):
        predictor.predict(bare([["apply"]]), now=0)
    with pytest.raises(ValueError, match="now must be ISO text"):
        predictor.predict(bare([["apply"]]), now="soon")
    with pytest.raises(ValueError, match="there were no durations"):
        Predictor.fit(["ab"]).predict(["a"], now=0)
