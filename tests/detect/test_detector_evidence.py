"""Detectors on logs with open cases, copies and sessions."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Detector, Sample, load

from tests.support.automata import random_pdfa
from tests.support.dependent import copied, fines, fines_export, sessions, visits
from tests.support.processes import DAY, exported, on_day

TIMED = {"durations": True}


@pytest.fixture(scope="module", params=[{}, TIMED], ids=["symbols", "durations"])
def options(request):
    return request.param


@pytest.fixture(scope="module")
def detector(options):
    """A warning of drift would be an error here."""
    return Detector.fit(fines_export(4000, 0, options), seed=0)


def with_cases(options, **cases):
    """An export at day 1,000, followed by these cases, each a list of symbols and their days."""
    rows = [(name, *event) for name, events in cases.items() for event in events]
    names, symbols, days = zip(*rows, strict=True)
    more = pl.DataFrame({"case": names, "activity": symbols, "time": on_day(days)})
    usual = fines(200, 1).with_columns(pl.col("case").cast(str))
    log = exported(pl.concat([usual, more]), on_day(1000), **options)
    return log, {name: log.ids.tolist().index(name) for name in cases}


def test_the_model_and_the_rules_do_not_take_open_cases_as_ended(detector):
    assert detector.model.reach("collect") == pytest.approx(0.5, abs=0.03)
    assert detector.model.report.details["open_cases"] > 400
    assert detector.explain(["fine", "send"], detector.model.mark_kind and [None, 5 * DAY]).alarm


def test_normal_cases_alarm_at_the_rate_whether_open_or_not(options):
    whole = Sample.from_frame(fines(4000, 100), unfinished=False, **options)
    log, rates = fines_export(4000, 100, options), []
    for seed in range(5):
        fitted = Detector.fit(fines_export(3000, seed, options), false_alarm_rate=0.05, seed=seed)
        rates.append([fitted.predict(whole).mean(), fitted.predict(log).mean()])
    assert max(np.mean(rates, axis=0)) <= 0.06


def test_an_open_case_alarms_only_if_it_is_wrong_or_silent_for_too_long(detector, options):
    log, rows = with_cases(
        options,
        waiting=[("fine", 700), ("send", 705)],
        forgotten=[("fine", 100), ("send", 105)],
        unsent=[("fine", 960)],
        wrong=[("send", 990), ("fine", 995)],
    )
    found = detector.detect(log)
    assert {name for name, row in rows.items() if not found.alarms[row]} == {"waiting"}
    assert found.running[rows["waiting"]]
    assert found.explain(rows["forgotten"]).reason in ("early end", "overdue")
    assert found.explain(rows["waiting"]).to_frame().height == 2
    assert [found.explain(row).pvalue for row in range(len(log))] == found.pvalues.tolist()
    assert "may be open, and were judged as running" in str(found)
    assert detector.predict(Sample(log, unfinished=False))[rows["waiting"]]
    assert not detector.predict(log, complete=False)[rows["forgotten"]]


def test_a_case_that_is_said_to_be_open_can_be_overdue(detector, options, tmp_path):
    log, rows = with_cases(
        {**options, "final": ["pay", "collect"]},
        waiting=[("fine", 700), ("send", 705)],
        forgotten=[("fine", 100), ("send", 105)],
    )
    found = detector.detect(log)
    overdue = found.explain(rows["forgotten"])
    assert not found.alarms[rows["waiting"]]
    assert (overdue.reason, overdue.position, overdue.mark) == ("overdue", 2, 895 * DAY)
    assert overdue.detail.startswith("nothing has come for 895 d after send, where ")
    assert "overdue" in found.to_frame()["reason"]
    detector.save(tmp_path / "detector.json")
    assert (load(tmp_path / "detector.json").pvalues(log) == found.pvalues).all()


def test_open_rows_without_times():
    words = [["a", "b", "c"], ["a", "b"], ["a"]]
    normal = Sample(words, counts=[600, 200, 200], unfinished=[False, True, True])
    fitted = Detector.fit(normal, seed=0)
    assert fitted.predict(words).tolist() == [False, True, True]
    assert not fitted.predict(normal).any()
    with pytest.raises(ValueError, match="there are 100 that are not still open"):
        Detector.fit(Sample(normal, counts=[100, 200, 200]))


def test_activities_are_judged_by_the_time_that_they_took():
    def log(seed, slow_case=-1):
        events = fines(2000, seed)
        hours = np.random.default_rng(seed).lognormal(0, 0.2, len(events))
        hours[events["case"] == slow_case] *= 10
        events = events.with_columns(began=pl.col("time") - pl.duration(seconds=3600 * hours))
        return exported(events, on_day(1000), start="began")

    found = Detector.fit(log(0), seed=0).detect(log(1, slow_case=1900))
    assert found.alarms.mean() < 0.02
    assert found.explain(found._sample.ids.tolist().index("1900")).reason == "odd mark"


@pytest.mark.parametrize("times", [1.5, 1.8, 2, 3, 10])
def test_copies_do_not_raise_the_rate(times):
    source = random_pdfa(0, 5, 5)
    new, rates = source.sample(3000, seed=99), []
    for seed in range(4):
        normal = copied(source.sample(1500, seed=seed), times)
        rates.append(Detector.fit(normal, false_alarm_rate=0.05, seed=seed).predict(new).mean())
    assert np.mean(rates) <= 0.06


def test_too_few_originals_are_refused_with_the_cause():
    with pytest.raises(ValueError, match="among the 1500 that are not copies"):
        Detector.fit(copied(random_pdfa(0, 5, 5).sample(150, seed=0), 10))


def test_whole_users_are_held_out():
    new, rates = sessions(visits(400, 99)), []
    for seed in range(10):
        fitted = Detector.fit(sessions(visits(60, seed)), false_alarm_rate=0.05, seed=seed)
        rates.append(fitted.predict(new).mean())
    assert np.mean(rates) <= 0.07
    # Each user has a page of their own, so a user who is held out brings one that the model lacks.
    events = visits(60, 0).with_columns(activity=pl.col("case"))
    fitted = Detector.fit(sessions(events), false_alarm_rate=0.05, seed=0, check_drift=False)
    assert len(fitted.model.symbols) < 45
