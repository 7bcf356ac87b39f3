"""Open cases, the time that a case has waited, activities, copies, sessions and small logs."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pdfalearn import Predictor, Sample, learn, load, read
from polars.testing import assert_frame_equal

from tests.support import processes
from tests.support.loans import as_cases, loans
from tests.support.processes import DAY, events_of, exported, on_day

CASES = Path(__file__).parents[1] / "formats/cases"
EXPORT = on_day(1000)


@pytest.fixture(scope="module")
def fines():
    return events_of(processes.collection, 2000)


def waiting(export, low, high):
    """The fines that were sent between so many days ago, and have had no answer."""
    cases = export.case_frame()
    days = (export.cutoff - cases["end"].to_numpy()) / np.timedelta64(1, "D")
    return export[(cases["last"] == "send").to_numpy() & (low < days) & (days <= high)]


@pytest.mark.parametrize("durations", [True, False])
def test_open_cases_are_inferred_and_their_waits_change_the_chances(fines, durations):
    export = exported(fines, EXPORT, durations=durations)
    predictor = Predictor.fit(export, outcomes=["collect", "pay"])
    assert predictor.model == learn(export)
    assert predictor.model.report.open_cases == pytest.approx(len(waiting(export, 0, 999)), rel=0.1)
    late = waiting(export, 150, 1000)
    assert predictor.predict(late)["p_collect"].mean() == pytest.approx(0.5, abs=0.04)
    found = predictor.predict(late, now=EXPORT)
    assert set(found["next"]) == {"collect"}
    assert found.select(pl.col("p_next", "p_collect").quantile(0.02)).min_horizontal()[0] >= 0.95
    assert found["p_pay"].max() < 0.01
    # Half of the payments have come after 30 days, which leaves odds of two to one.
    midway = predictor.predict(waiting(export, 25, 35), now=EXPORT)
    assert midway["p_collect"].mean() == pytest.approx(2 / 3, abs=0.06)
    assert midway["p_next"].mean() == pytest.approx(2 / 3, abs=0.06)


def test_the_options_of_fit_set_those_of_the_sample(fines):
    export, final = exported(fines, EXPORT, durations=True), ["pay", "collect"]
    stated = Predictor.fit(Sample(export, final=final, cutoff=on_day(1001)))
    assert Predictor.fit(export, final=final, cutoff=on_day(1001)) == stated
    assert Predictor.fit(export, unfinished=False).model.reach("collect") < 0.35


def test_a_wait_can_rule_out_an_outcome_that_is_not_next(tmp_path):
    """Every appeal is forwarded next, but only within 60 days does a ruling follow."""
    events = events_of(processes.appeals, 600)
    Predictor.fit(Sample.from_frame(events, durations=True), outcomes="ruling").save(
        path := tmp_path / "predictor.json"
    )
    running, start = Sample.from_frame(events[:1], durations=True), events["time"].to_numpy()[0]
    nows = (start + np.timedelta64(days, "D") for days in (0, 30, 70))
    chances = [load(path).predict(running, now=now)["p_ruling"].item() for now in nows]
    np.testing.assert_allclose(chances, [1 / 2, 1 / 3, 0], atol=0.06)


def test_silence_tells_that_a_case_has_ended_unless_it_is_said_to_be_open():
    def sometimes_returns(rng):
        yield "leave", 0
        if rng.random() < 0.4:
            yield "return", rng.uniform(1, 10)

    events = events_of(sometimes_returns, 500)
    predictor = Predictor.fit(Sample.from_frame(events, durations=True), outcomes="return")
    running = Sample.from_frame(events[:1], durations=True)
    ended = predictor.predict(running, now=on_day(100)).row(0, named=True)
    assert (ended["next"], ended["remaining"]) == (None, 0)
    assert ended["p_return"] < 0.01
    stated = predictor.predict(Sample(running, unfinished=[True])).row(0, named=True)
    assert stated["next"] == "return"
    assert min(stated["p_next"], stated["p_return"]) > 0.97


def test_intervals_hold_on_the_open_cases_of_an_export(fines):
    export = exported(fines, EXPORT, durations=True)
    running = waiting(export, 0, 1000)
    ends = Sample.from_frame(fines).case_frame().select("id", "end")
    found = Predictor.fit(export).predict(running, now=EXPORT).join(ends, "id")
    left = (found["end"].to_numpy() - EXPORT) / np.timedelta64(1, "s")
    inside = pl.Series(left).is_between(found["remaining_low"], found["remaining_high"])
    assert inside.mean() == pytest.approx(0.8, abs=0.06)


def test_evaluating_an_export_takes_no_open_case_as_ended(fines):
    export = exported(fines, EXPORT, durations=True)
    found = Predictor.fit(export).evaluate(export)
    assert found.open_cases == learn(export).report.open_cases
    assert found.prefixes == len(export.codes) + len(export) - found.open_cases
    assert found.bits < 0.3


def test_activities_take_their_elapsed_time():
    past = read(CASES / "waits_between_steps.csv", start="start time")
    predictor = Predictor.fit(past)
    running = read(CASES / "waits_between_steps_open.csv", like=predictor)
    assert predictor.predict(running)["remaining"].item() == 6900
    assert predictor.predict(running, now="2024-06-03T09:10")["remaining"].item() == 3300
    assert predictor.evaluate(past).mae == 0


def test_copies_are_not_evidence():
    log = loans(300)
    copied = pl.concat([log.with_columns(pl.col("case") + 300 * copy) for copy in range(4)])
    plain, tested = Predictor.fit(as_cases(log), outcomes="cancel"), as_cases(loans(600, seed=1))
    predictor = Predictor.fit(as_cases(copied), outcomes="cancel")
    expected, found = plain.evaluate(tested), predictor.evaluate(tested)
    assert found.brier["cancel"] < 1.05 * expected.brier["cancel"]
    assert found.coverage == pytest.approx(0.8, abs=0.05)
    assert predictor.rules()["prefixes"].max() > 300


def test_a_users_sessions_are_held_out_together():
    """An attribute tells the users apart, and says nothing of a new user's habits."""

    def sessions(seed):
        rng, rows = np.random.default_rng(seed), []
        for user in range(40):
            habit, token = rng.choice([0.1, 0.9]), rng.random()
            for day in range(30):
                second = "buy" if rng.random() < habit else "quit"
                rows += [(user, "enter", day * DAY, token), (user, second, day * DAY + 5, token)]
        events = pl.DataFrame(rows, schema=["case", "activity", "time", "token"], orient="row")
        return Sample.from_frame(events, gap=3600, attributes="token")

    fits = [Predictor.fit(sessions(seed), outcomes="buy") for seed in range(3)]
    assert np.mean([own.evaluate(sessions(9)).brier["buy"] for own in fits]) < 0.27


@pytest.mark.parametrize("case", processes.HEAVY_TAILED)
def test_intervals_hold_from_fifty_heavy_tailed_cases(case):
    fresh, *logs = (
        Sample.from_frame(events_of(case, 50 if seed else 400, seed=seed), durations=True)
        for seed in range(21)
    )
    coverage = np.mean([Predictor.fit(log).evaluate(fresh).coverage for log in logs])
    assert 0.76 <= coverage <= 0.87


def test_a_large_log_gives_its_rules_on_any_number_of_threads():
    """From 100,000 prefixes on, the forests and the rules are fitted to parts of them."""
    rng, cases = np.random.default_rng(0), 36_000
    amounts = rng.integers(100, size=cases)
    seconds = np.where(rng.random(cases) < np.where(amounts > 50, 0.8, 0.2), "b", "c")
    symbols = np.column_stack([["a"] * cases, seconds]).ravel()
    events = {"case": np.arange(cases).repeat(2), "symbol": symbols, "amount": amounts.repeat(2)}
    log = Sample.from_frame(pl.DataFrame(events), attributes="amount")
    first, second = (Predictor.fit(log, threads=threads) for threads in (1, 2))
    assert_frame_equal(first.rules(), second.rules())
    rule = first.rules().filter(symbol="b").row(0, named=True)
    assert rule["guard"] == "amount > 50"
    assert rule["predicted"] == pytest.approx(0.8, abs=0.02)
    assert rule["prefixes"] == pytest.approx((amounts > 50).sum(), rel=0.02)
