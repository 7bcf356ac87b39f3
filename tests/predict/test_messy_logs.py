"""Missing values, unseen categories and symbols, ids, and logs that were cut off."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Predictor, Sample
from polars.testing import assert_frame_equal

from tests.support.loans import DAY, FINAL, HOUR, OPENING, as_cases, loans, until


def test_a_missing_value_gets_about_the_average(predictor, fresh, bare):
    events = until(fresh, "offer")
    blank = as_cases(events.with_columns(amount=pl.lit(None, pl.Float64)))
    # Trees average log-odds, and the mean of those of 0.1 and 0.7 is that of 0.34.
    for running in blank, bare(list(blank)):
        assert predictor.predict(running)["p_cancel"].mean() == pytest.approx(0.34, abs=0.06)


def test_that_a_value_is_missing_can_tell_something(past, fresh):
    small = pl.when(pl.col("amount") <= 20_000).then("amount")
    predictor = Predictor.fit(as_cases(past.with_columns(amount=small)), outcomes="cancel")
    running = as_cases(
        until(fresh, "offer").filter(pl.col("amount") > 20_000).with_columns(amount=small)
    )
    assert predictor.predict(running)["p_cancel"].mean() == pytest.approx(0.7, abs=0.1)


def test_an_unseen_category_goes_with_the_majority(predictor, fresh):
    running = as_cases(until(fresh, "apply").with_columns(channel=pl.lit("pigeon")))
    assert predictor.predict(running)["remaining"].median() / DAY == pytest.approx(6, abs=0.5)


def test_a_number_that_was_read_as_text_is_the_same_number(predictor, fresh):
    events = until(fresh, "offer")
    texts = as_cases(events.cast({"amount": pl.String}))
    assert_frame_equal(predictor.predict(texts), predictor.predict(as_cases(events)))
    with pytest.warns(UserWarning, match="'lots' in 'amount' is not a number"):
        predictor.predict(as_cases(events.with_columns(amount=pl.lit("lots"))))


def test_an_unseen_symbol_is_passed_over(predictor, bare):
    found = predictor.predict(
        bare([["apply", "check"], ["apply", "?", "check"], ["apply", "check", "?"]])
    )
    assert found.drop("id").n_unique() == 1
    scored = predictor.evaluate(bare([["apply", "?", "check", "reject"]]))
    assert (scored.unseen, scored.prefixes) == (1, 5)
    assert np.isfinite(scored.bits)


def test_an_unseen_order_of_symbols_still_gets_a_prediction(predictor, bare):
    found = predictor.predict(bare([["pay", "pay", "offer"], ["check", "apply"] * 500]))
    assert np.isfinite(found.drop("next").to_numpy()).all()
    assert found["next"][0] in ("accept", "cancel")


def test_ids_as_attributes_do_no_harm():
    def with_ids(log, first):
        number = pl.col("case") + first
        log = log.with_columns(
            serial=number,
            hashed=number * 7919 % 10_007,
            text=pl.format("c{}", number),
            event=pl.format("e{}-{}", number, "step"),
        )
        return as_cases(log, ["amount", "channel", "serial", "hashed", "text"], ["score", "event"])

    def losses(past, fresh):
        predictor = Predictor.fit(past, outcomes="cancel")
        assert not predictor.rules()["guard"].str.contains("serial|hashed|text|event ").any()
        found = predictor.evaluate(fresh)
        return found.mae, found.bits, found.brier["cancel"]

    logs = [(loans(1500, seed), loans(1500, seed + 5)) for seed in range(5)]
    misled = [losses(with_ids(past, 0), with_ids(fresh, 1500)) for past, fresh in logs]
    plain = [losses(as_cases(past), as_cases(fresh)) for past, fresh in logs]
    assert (np.mean(misled, axis=0) < 1.02 * np.mean(plain, axis=0)).all()


def test_dates_and_categorical_marks_are_attributes_too(past):
    due = pl.col("time").min().over("case") + DAY * pl.col("amount") // 1000
    dated = as_cases(past.with_columns(due=pl.from_epoch(due)), ["due"], ())
    guards = Predictor.fit(dated).rules()["guard"]
    assert guards.str.contains(r"^the time from the start to due > (19|20)(\.\d+)? d$").any()

    marks = [["x", "x"], ["y", "x"]]
    predictor = Predictor.fit(Sample(["ab", "ac"], marks=marks, counts=[50, 50]))
    assert predictor.predict(Sample(["a", "a"], marks=[["x"], ["y"]]))["next"].to_list() == [
        "b",
        "c",
    ]


@pytest.fixture(scope="module")
def cut_off():
    """A log in which half of the cases, and most of the slow ones, are still running."""
    log = loans(1500).with_columns(pl.col("time") - pl.col("case") * HOUR * 3 // 4)
    return as_cases(log.filter(pl.col("time") <= OPENING + 16 * DAY))


def test_unfinished_cases_are_not_learned_to_end(cut_off, bare):
    running = bare([["apply"], ["apply", "check", "offer"]])
    naive = Predictor.fit(cut_off, outcomes="check", unfinished=False)
    assert naive.predict(running)["p_check"][0] < 0.92
    for final in FINAL, None:
        found = Predictor.fit(cut_off, outcomes="check", final=final).predict(running)
        assert found["p_check"][0] > 0.99
        assert found["p_next"][0] > 0.99


def test_unfinished_cases_keep_the_slow_ones_in_view(cut_off, fresh):
    """Three answers in ten take ten days, so the 60% interval ends at nearly that."""
    unfinished = np.array([word[-1] not in FINAL for word in cut_off])
    aware = Predictor.fit(cut_off, unfinished=unfinished)
    assert aware == Predictor.fit(cut_off, final=FINAL)
    running = as_cases(until(fresh, "offer"))
    high = [
        predictor.predict(running, level=0.6)["remaining_high"].median() / DAY
        for predictor in (aware, Predictor.fit(cut_off[~unfinished]))
    ]
    assert high[0] == pytest.approx(9.6, abs=1)
    assert high[1] < 2
