"""The monitor: its promise over a case's whole life, overdue cases, its rules, and saving."""

import json
import pickle
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pdfalearn import END, Detector, FormatError, Monitor, Sample, load

from tests.support.orders import USUAL, order, orders

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The seconds at which the events of a usual order come.
TIMES = [0, 1, 11, 12, 13, 14, 15]


def timed(n, seed):
    """Orders whose marks are the gaps between their events."""
    sample = orders(n, seed, "real")
    return Sample(sample, marks=[[None, *marks[1:]] for marks in sample.marks])


def interleaved(sample, seed=0):
    """Each event's time, case and symbol, and whether it is its case's last."""
    starts = np.cumsum(np.random.default_rng(seed).exponential(size=len(sample)))
    return sorted(
        (float(time), case, symbol, at == len(word) - 1)
        for case, (word, marks) in enumerate(zip(sample, sample.marks, strict=True))
        for at, (symbol, time) in enumerate(
            zip(word, starts[case] + np.cumsum([0, *marks[1:]]), strict=True)
        )
    )


def replay(monitor, events, ends=True):
    alarms = []
    for time, case, symbol, is_last in events:
        alarms += monitor.tick(time) + monitor.push(case, symbol, time=time)
        alarms += monitor.end(case) if is_last and ends else []
    return alarms


def play(monitor, word, case="c", times=None):
    """The alarms of each event."""
    times = times or [None] * len(word)
    return [monitor.push(case, s, time=t) for s, t in zip(word, times, strict=False)]


@pytest.fixture(scope="module")
def plain():
    return Detector.fit(orders(3000, 0), seed=0)


@pytest.fixture(scope="module")
def detector():
    return Detector.fit(timed(3000, 0), seed=0)


@pytest.mark.parametrize("idle", [None, 100])
def test_the_rate_holds_over_a_whole_life_and_is_used(idle):
    pool, rng, rates, reasons = timed(5000, 1), np.random.default_rng(0), [], set()
    for seed in range(30):
        rows = rng.choice(len(pool), 700, replace=False)
        fitted = Detector.fit(pool[rows[:400]], false_alarm_rate=0.1, seed=seed, check_drift=False)
        monitor = Monitor(fitted, idle=idle, drift_rate=None)
        alarms = replay(monitor, interleaved(pool[rows[400:]]), not idle) + monitor.tick(1e9)
        assert len({alarm.case for alarm in alarms}) == len(alarms)
        assert all(0 < alarm.pvalue <= 0.1 for alarm in alarms)
        assert monitor.open_cases == []
        rates.append(len(alarms) / 300)
        reasons |= {alarm.reason for alarm in alarms}
    # One run's rate has a standard deviation of 0.027.
    assert 0.07 < np.mean(rates) < 0.1 + 3 * 0.027 / 30**0.5
    assert {"overdue", "odd mark"} <= reasons


def test_ticks_only_bring_alarms_forward(detector):
    usual, rng = timed(600, 2), np.random.default_rng(0)
    slow = [
        [None, *(np.array(m[1:]) * rng.choice([1] * 20 + [3, 9], len(m) - 1))] for m in usual.marks
    ]
    events, unticked = interleaved(Sample(usual, marks=slow)), Monitor(detector, drift_rate=None)
    ticked = replay(Monitor(detector, drift_rate=None), events)
    later = [a for time, case, symbol, _ in events for a in unticked.push(case, symbol, time=time)]
    later += [alarm for case in unticked.open_cases for alarm in unticked.end(case)]
    times = {alarm.case: alarm.time for alarm in later}
    assert {alarm.case for alarm in ticked} == set(times)
    overdue = [alarm for alarm in ticked if alarm.reason == "overdue"]
    assert len(overdue) > 50
    assert all(alarm.time <= times[alarm.case] for alarm in overdue)


@pytest.mark.parametrize("loops", [1, 400])
def test_a_fault_alarms_once_at_its_event_as_the_detector_explains_it(plain, loops):
    rng, usual = np.random.default_rng(0), USUAL[:3] + USUAL[3:5] * loops + USUAL[5:]
    for _ in range(60):
        at, symbol = int(rng.integers(len(usual))), str(rng.choice([*USUAL, "hack"]))
        word = [*usual[:at], symbol, *usual[at + rng.integers(2) :]]
        monitor = Monitor(plain)
        found = [*play(monitor, word), monitor.end("c")]
        assert sum(map(len, found)) == plain.predict([word])[0]
        for seen, (alarm,) in filter(lambda pair: pair[1], enumerate(found)):
            expected = plain.explain(word[: seen + 1], complete=seen == len(word))
            fields = ("reason", "position", "observed", "expected", "detail")
            assert [getattr(alarm, f) for f in fields] == [getattr(expected, f) for f in fields]
            assert seen - 1 <= alarm.position <= seen


def test_the_end_is_judged_and_frees_the_id(plain):
    monitor = Monitor(plain)
    assert not any(play(monitor, USUAL[:4], 7))
    (alarm,) = monitor.end("7")
    assert (alarm.case, alarm.reason, alarm.position, alarm.observed) == (7, "early end", 4, END)
    assert str(alarm).startswith("case 7: early end at position 4 (p = 0.001): the end came after")
    assert monitor.end(7) == monitor.open_cases == []
    assert not any([*play(monitor, USUAL, 7), monitor.end(7)])


@pytest.mark.parametrize("symbols", [2, 62])
def test_rules_are_held_at_the_end_but_not_to_counts_past_what_is_kept(symbols):
    rng, others = np.random.default_rng(0), [f"s{n}" for n in range(symbols)]
    words = [[*rng.permutation(["a", "b"] * n).tolist(), *others] for n in rng.integers(1, 9, 600)]
    monitor = Monitor(Detector.fit(words, max_states=2, seed=0, check_drift=False), drift_rate=None)
    assert not any(play(monitor, [*"ababa", *others]))
    assert "a 3 times and b 2 times" in monitor.end("c")[0].detail
    # With 64 rules, counts stop at 31.
    assert not any(play(monitor, [*"ab" * 40, "a", *others]))
    broken = ["a 41 times and b 40 times" in alarm.detail for alarm in monitor.end("c")]
    assert any(broken) == (symbols == 2)


def test_a_stuck_case_is_overdue_once(detector):
    monitor = Monitor(detector)
    play(monitor, USUAL[:2], "stuck", TIMES)
    play(monitor, USUAL, "done", TIMES)
    play(monitor, USUAL[:4], "quick", TIMES)
    assert [alarm.case for alarm in monitor.tick(20)] == ["quick"]
    (alarm,) = monitor.tick(101)
    assert (alarm.case, alarm.reason, alarm.position, alarm.time) == ("stuck", "overdue", 2, 101)
    assert alarm.detail == "nothing has come for 100 after check, where pay or cancel was expected"
    assert (
        monitor.tick(1e9) == monitor.push("stuck", "hack", time=1e9) == monitor.end("stuck") == []
    )
    assert monitor.open_cases == ["done", "quick"]


def test_stated_marks_are_not_waits(detector):
    monitor = Monitor(detector)
    for day, (symbol, mark) in enumerate(zip(USUAL[:3], [1, 1, 10], strict=True)):
        assert monitor.tick(86400 * day) == []
        assert monitor.push("c", symbol, time=86400 * day, mark=mark) == []
    (alarm,) = monitor.push("c", "pick", mark=50)
    assert (alarm.reason, alarm.mark) == ("odd mark", 50)


def test_categories():
    monitor = Monitor(Detector.fit(orders(1000, 0, "category"), seed=0))
    frame = pl.DataFrame({"case": [1, 1, 2, 3], "symbol": [*USUAL[:2], "order", "order"]})
    alarms = monitor.push_frame(frame.with_columns(mark=pl.Series(["ok", "card", None, "odd"])))
    assert [(alarm.case, alarm.mark) for alarm in alarms] == [(1, "card"), (3, "odd")]
    assert monitor.push(4, "order", mark=7)[0].mark == "7"


def test_silence_ends_a_case_at_a_tick_or_at_its_next_event(plain):
    monitor = Monitor(plain, idle="1min")
    play(monitor, USUAL, "done", TIMES)
    play(monitor, USUAL[:2], "cut", TIMES)
    play(monitor, USUAL[:3], "again", TIMES)
    assert monitor.tick(61) == []
    assert [(alarm.case, alarm.reason) for alarm in monitor.tick(62)] == [("cut", "early end")]
    assert [alarm.reason for alarm in monitor.push("again", "order", time=72)] == ["early end"]
    assert (monitor.tick(76), monitor.open_cases) == ([], ["again"])
    with pytest.warns(UserWarning, match="no time"):
        monitor.push("timeless", "order")


def test_a_late_event_is_taken_as_it_comes_and_counted(detector):
    monitor = Monitor(detector)
    with pytest.warns(UserWarning, match="1 late event"):
        assert not any(play(monitor, USUAL, times=[0, 1, 11, 5, 12, 13, 14]))
    assert (monitor.end("c"), monitor.counts["late"]) == ([], 1)


def test_cases_that_can_only_end_make_room_first(plain):
    monitor = Monitor(plain, max_cases=100, drift_rate=None)
    alarms = monitor.push("slow", USUAL[0])
    for case in range(1000):
        for symbol in USUAL:
            alarms += monitor.push(case, symbol)
    assert alarms + monitor.push("slow", USUAL[1]) == []
    assert (monitor.counts["dropped"], monitor.open_cases[0]) == (0, "slow")


def test_past_max_cases_the_longest_silent_is_dropped_with_a_warning(plain):
    monitor = Monitor(plain, max_cases=200)
    monitor.push_frame(pl.DataFrame({"case": range(200), "symbol": "order"}))
    with pytest.warns(UserWarning, match=r"max_cases \(200\) is reached: 1 case dropped .* last 0"):
        monitor.push("new", "order")
    monitor.push(1, "check")
    with pytest.warns(UserWarning, match="11 cases dropped"):
        monitor.push_frame(pl.DataFrame({"case": range(200, 210), "symbol": "order"}))
    assert monitor.open_cases == [1, *range(12, 200), "new", *range(200, 210)]
    assert str(monitor) == "Monitor: 212 events in 211 cases, 200 open, 0 alarms, 11 dropped cases"


@pytest.mark.parametrize("kind", ["seconds", "ms", "us", "ns", "text", "pandas"])
def test_a_frame_is_its_rows(detector, kind):
    events = [(round(1.7e9 + t, 3), f"é{case}", s) for t, case, s, _ in interleaved(timed(600, 3))]
    events[::50] = [(time, case, "hack") for time, case, _ in events[::50]]
    frame = pl.DataFrame(events, schema=["time", "case", "symbol"], orient="row")
    if kind != "seconds":
        moments = (pl.col("time") * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        moments = moments.dt.cast_time_unit(kind) if kind in ("us", "ns") else moments
        frame = frame.with_columns(
            moments.dt.to_string("%FT%T%.3fZ") if kind == "text" else moments
        )
    one, many = Monitor(detector), Monitor(detector)
    rows = frame.iter_rows()
    expected = [alarm for time, case, s in rows for alarm in one.push(case, s, time=time)]
    if kind == "pandas":
        frame = pytest.importorskip("pandas").DataFrame(frame.to_dict(as_series=False))
    assert many.push_frame(frame[:0]) == []
    assert many.push_frame(frame) == expected != []
    assert many._to_json() == one._to_json()


def test_moments_in_any_form(detector):
    monitor, start = Monitor(detector), datetime(2025, 1, 6, 8, tzinfo=timezone.utc)
    monitor.push("c", "order", time=start)
    assert monitor.push("c", "check", time="2025-01-06T09:00:01+01:00") == []
    (alarm,) = monitor.tick(start + timedelta(minutes=5))
    assert (alarm.time, alarm.mark) == (start.timestamp() + 300, 299)


@pytest.mark.parametrize("how", ["file", "pickle"])
def test_a_saved_monitor_goes_on_as_if_nothing_had_happened(detector, how, tmp_path):
    rng = np.random.default_rng(0)
    words = [order(rng, 0.05) + ["survey"] * (row > 300) for row in range(500)]
    marks = [[None, *rng.lognormal(0, 0.4, len(word) - 1)] for word in words]
    events = interleaved(timed(300, 4) + Sample(words, marks=marks))
    whole, monitor, alarms = Monitor(detector, idle=50), Monitor(detector, idle=50), []
    for part in np.array_split(np.arange(len(events)), 9):
        alarms += replay(monitor, events[part[0] : part[-1] + 1], ends=False)
        monitor.save(tmp_path / "m.json")
        monitor = (
            load(tmp_path / "m.json") if how == "file" else pickle.loads(pickle.dumps(monitor))
        )
    expected = replay(whole, events, ends=False)
    assert (alarms, list(map(str, alarms))) == (expected, list(map(str, expected)))
    assert {"drift", "odd mark"} <= {alarm.reason for alarm in alarms}
    assert (monitor._to_json(), monitor.detector) == (whole._to_json(), detector)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["cases", 0, "state"], 99, 'case "a": its state'),
        (["cases", 0, "length"], 0, "do not fit"),
        (["cases", 0, "trail", "columns"], [99], "do not fit"),
        (["cases", 1, "id"], "a", "open twice"),
        (["cases", 1, "serial"], 5, "order of their starts"),
        (["drift", "batches"], [], "do not add up"),
        (["usual", "pairs", 0], [99, 0], "outside the alphabet"),
        (["max_cases"], 1, "more than max_cases"),
    ],
)
def test_a_damaged_file_is_refused(plain, tmp_path, path, value, message):
    monitor = Monitor(plain)
    monitor.push_frame(pl.DataFrame({"case": ["a", "b"], "symbol": "order"}))
    saved = json.loads(monitor._to_json())
    part = saved["model"]
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    (tmp_path / "m.json").write_text(json.dumps(saved))
    with pytest.raises(FormatError, match=message):
        load(tmp_path / "m.json")


def test_a_detector_of_the_first_release_shares_its_rate_between_the_checks():
    old = load(FIXTURES / "v1" / "detector.json")
    (alarm,) = Monitor(old).push("c", "never seen")
    assert alarm.pvalue == 2 * old.pvalues([["never seen"]], complete=False)[0]
    saved = json.loads(old._to_json())
    saved["model"]["false_alarm_rate"] = 0.75 * alarm.pvalue
    with pytest.raises(ValueError, match="fit it again"):
        Monitor(Detector._from_json(json.dumps(saved)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: Monitor(m.model), TypeError, "must be a Detector"),
        (lambda m: Monitor(m.detector, idle="soon"), ValueError, "idle must be a span"),
        (lambda m: Monitor(m.detector, max_cases=0), ValueError, "max_cases"),
        (lambda m: Monitor(m.detector, drift_rate=1), ValueError, "drift_rate"),
        (lambda m: m.push(None, "order", time=0), TypeError, "case must be a str or an int"),
        (lambda m: m.push("c", 1.5, time=0), TypeError, "symbol must be a str or an int"),
        (lambda m: m.push("c", "order", time=float("nan")), ValueError, "time must be finite"),
        (lambda m: m.push("c", "order", time="noon"), ValueError, "time must be ISO"),
        (lambda m: m.push("c", "order", mark="slow"), TypeError, "mark must be a number"),
        (lambda m: m.tick(float("inf")), ValueError, "now must be finite"),
        (lambda m: m.push_frame([("c", "order")]), TypeError, "table"),
        (lambda m: m.push_frame(pl.DataFrame({"id": [1]})), ValueError, "no column 'case', 'sym"),
        (
            lambda m: m.push_frame(pl.DataFrame({"case": [1, None], "symbol": "order"})),
            ValueError,
            "row 1 .* has no case",
        ),
        (
            lambda m: m.push_frame(pl.DataFrame({"case": 1, "symbol": "a", "time": ["1", "x"]})),
            ValueError,
            "row 1 .* 'x' in 'time'",
        ),
    ],
)
def test_bad_input_changes_nothing(detector, call, error, message):
    monitor = Monitor(detector)
    with pytest.raises(error, match=message):
        call(monitor)
    assert not any(monitor.counts.values())
