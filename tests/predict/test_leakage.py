"""Nothing from a case's future reaches a prediction, and `evaluate` scores what `predict` says."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Predictor
from polars.testing import assert_frame_equal

from tests.support.loans import DAY, HOUR, OPENING, as_cases, until


def test_evaluating_whole_traces_equals_predicting_cut_ones(predictor, fresh):
    """`evaluate` has every future at hand, and `predict` none, so a leak would part them."""
    events = fresh.with_columns(
        following=pl.col("activity").shift(-1).over("case"),
        left=(pl.col("time").max() - pl.col("time")).over("case"),
        cancels=(pl.col("activity") == "cancel").any().over("case"),
    )
    parts = []
    for step in range(5):
        found = predictor.predict(as_cases(fresh.filter(pl.col("step") <= step)))
        facts = events.filter(step=step)
        parts.append(facts.join(found.cast({"id": pl.Int64}), left_on="case", right_on="id"))
    rows = pl.concat(parts)
    inner = rows.drop_nulls("following")
    yes, no = (inner.filter(cancels=side)["p_cancel"].to_numpy() for side in (True, False))
    # Every case begins with `apply`, and that is predicted.
    right = rows["next"].eq_missing(rows["following"]).sum() + 600

    scored = predictor.evaluate(as_cases(fresh))
    assert scored.prefixes == len(rows) + 600
    assert scored.accuracy == pytest.approx(right / scored.prefixes)
    assert scored.mae == pytest.approx((inner["remaining"] - inner["left"]).abs().mean())
    inside = inner["left"].is_between(inner["remaining_low"], inner["remaining_high"])
    assert scored.coverage == pytest.approx(inside.mean(), abs=1e-3)
    assert scored.brier["cancel"] == pytest.approx(
        ((inner["p_cancel"] - inner["cancels"]) ** 2).mean()
    )
    assert scored.auc["cancel"] == pytest.approx(np.mean(np.sign(yes[:, None] - no) + 1) / 2)


def test_a_case_is_predicted_alike_in_any_company(predictor, fresh):
    running = as_cases(fresh.filter(pl.col("step") <= pl.col("case") % 4))
    now = OPENING + 700 * HOUR + 15 * DAY
    together = predictor.predict(running, now=now)
    for row in range(0, 600, 37):
        assert_frame_equal(predictor.predict(running[row : row + 1], now=now), together[row])


@pytest.fixture(scope="module")
def verdicts(past, fresh):
    """Both logs, with the last activity as an attribute of the last event alone."""
    is_last = pl.col("step") == pl.col("step").max().over("case")
    return [log.with_columns(verdict=pl.when(is_last).then("activity")) for log in (past, fresh)]


def test_the_last_events_attribute_tells_nothing_before_it(predictor, verdicts):
    past, fresh = (as_cases(log, event_attributes=["score", "verdict"]) for log in verdicts)
    told = Predictor.fit(past, outcomes="cancel").evaluate(fresh)
    assert told.auc["cancel"] == pytest.approx(predictor.evaluate(fresh).auc["cancel"], abs=0.02)


def test_a_case_attribute_filled_in_at_the_end_is_a_trap_that_ignore_avoids(predictor, verdicts):
    logs = (log.with_columns(pl.col("verdict").last().over("case")) for log in verdicts)
    past, fresh = (as_cases(log, ["amount", "channel", "verdict"]) for log in logs)
    assert Predictor.fit(past, outcomes="cancel").evaluate(fresh).auc["cancel"] > 0.99
    careful = Predictor.fit(past, outcomes=["cancel", "pay"], ignore="verdict")
    assert careful == predictor


def test_the_workload_counts_only_what_had_happened(past):
    from pdfalearn._predict.times import workload

    log = past.filter(pl.col("case") < 200)
    spans = log.group_by("case").agg(first=pl.col("time").min(), last=pl.col("time").max())
    expected = [len(spans.filter(pl.lit(time).is_between("first", "last"))) for time in log["time"]]
    assert workload(as_cases(log), np.zeros(200, bool), None).tolist() == expected

    is_past = log["time"] <= OPENING + 150 * HOUR
    cut = as_cases(log.filter(is_past))
    running = np.array([word[-1] not in ("reject", "cancel", "pay") for word in cut])
    assert workload(cut, running, None).tolist() == pl.Series(expected).filter(is_past).to_list()


def test_guards_may_count_the_open_cases():
    """Cases come in batches, and those of a large batch are slow."""
    rng, rows = np.random.default_rng(0), []
    for batch, size in enumerate(rng.choice([2, 8], 120)):
        start = OPENING + 7 * DAY * batch
        for case in range(10 * batch, 10 * batch + size):
            # Cases that agreed in all their times would be copies.
            paid = start + size * HOUR + case % 10
            rows += [(case, 0, "apply", start), (case, 1, "pay", paid)]
    log = pl.DataFrame(rows, schema=["case", "step", "activity", "time"], orient="row")
    whole = as_cases(log, (), ())
    predictor = Predictor.fit(whole, workload=True)
    for size in 2, 8:
        batch = until(log, "apply").head(size).with_columns(time=OPENING + 7 * DAY * 120)
        found = predictor.predict(as_cases(batch, (), ()), finished=whole)
        np.testing.assert_allclose(found["remaining"] / HOUR, size, atol=0.5)
    with pytest.warns(UserWarning, match="cannot be counted"):
        predictor.predict(as_cases(batch, (), ()))
