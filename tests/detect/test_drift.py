"""The monitor's alarm on the stream as a whole."""

import re

import numpy as np
import polars as pl
import pytest
from pdfalearn import Detector, Monitor, Sample

from tests.support.orders import order, orders


def drifts(monitor, words, marks=None, lives=None):
    """The drift alarms, each with the cases that had started. A case ends `lives` starts later."""
    lengths = [len(word) for word in words]
    cases, offsets = np.repeat(range(len(words)), lengths), np.cumsum([0, *lengths])
    frame = pl.DataFrame({"case": cases, "symbol": [s for word in words for s in word]})
    frame = frame if marks is None else frame.with_columns(mark=np.concatenate(marks))
    due = np.arange(len(words)) + (0 if lives is None else lives)
    found, step = [], 200 if len(words) > 1500 else 20
    for start in range(0, len(words), step):
        end = min(start + step, len(words))
        monitor.push_frame(frame[int(offsets[start]) : int(offsets[end])])
        ending = np.flatnonzero((start <= due) & (due < end)).tolist()
        found += [(end, a) for case in ending for a in monitor.end(case) if a.reason == "drift"]
    return found


def words(n, seed):
    rng = np.random.default_rng(seed)
    return [order(rng) for _ in range(n)]


@pytest.fixture(scope="module")
def detector():
    return Detector.fit(orders(600, 0), seed=0)


def test_short_cases_that_end_first_are_no_drift(detector):
    for seed in range(8):
        stream = words(2000, seed)
        lives = np.array([60 * len(word) - 170 for word in stream])
        assert drifts(Monitor(detector, drift_rate=0.1), stream, lives=lives) == []


def test_long_cases_that_never_end_are_no_drift(detector):
    stream = words(4000, 1)
    lives = np.array([10**6 * (len(word) > 9) for word in stream])
    assert drifts(Monitor(detector), stream, lives=lives) == []


def swapped(word):
    return [word[1], word[0], *word[2:]]


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda word: [s for s in word if s != "check"], "check|order"),
        (lambda word: [*word, "survey"], "an unseen symbol|close last|probability"),
        (lambda word: ["order", "check", "cancel"], "cancel|pay|pick|close|events"),
        (swapped, "order|check"),
    ],
)
def test_each_change_alarms_once_and_is_described_truly(detector, change, what):
    stream = words(400, 1) + [change(word) for word in words(400, 2)] + words(400, 3)
    (first, alarm), (second, _) = drifts(Monitor(detector), stream)
    assert 400 < first <= 440
    assert 800 < second <= 840
    assert (alarm.case, alarm.pvalue <= 0.01, abs(alarm.position - 400) <= 16) == (None, True, True)
    assert re.search(what, alarm.detail)


def test_the_shares_are_those_of_the_cases():
    rng = np.random.default_rng(0)
    stream = [["a", *["b"] * (rng.random() < p), "c"] for p in [0.2] * 1000 + [0.6] * 300]
    monitor = Monitor(Detector.fit(stream[:600], seed=0))
    ((_, alarm),) = drifts(monitor, stream[600:])
    found = re.search(
        r"b (?:at all|right after a): (\d+)% of (\d+) .*?(\d+)% of the latest (\d+)", alarm.detail
    )
    before, earlier, after, latest = map(int, found.groups())
    window = stream[600 + alarm.position :][:latest]
    assert (earlier, after) == (
        300 + alarm.position,
        round(np.mean([len(w) - 2 for w in window]) * 100),
    )
    assert abs(before - 20) < 5


def test_a_stream_that_differs_from_the_start_alarms(detector):
    ((started, _),) = drifts(
        Monitor(detector), [w for w in words(400, 1) if "cancel" not in w][:300]
    )
    assert started <= 200
    assert drifts(Monitor(detector, drift_rate=None), [["order"]] * 300) == []


def durations(phi, seed, size):
    """Two steps whose log durations follow an AR(1) process from case to case."""
    logs = np.random.default_rng(seed).normal(size=size)
    for case in range(1, size):
        logs[case] = phi * logs[case - 1] + (1 - phi**2) ** 0.5 * logs[case]
    return np.exp(np.column_stack([logs, logs]))


def test_long_swings_of_load_are_no_drift():
    false = 0
    for seed in range(10):
        marks = durations(0.95, seed, 2600)
        normal = Sample(["ab"] * 600, marks=marks[:600].tolist())
        monitor = Monitor(Detector.fit(normal, seed=0, check_drift=False))
        false += bool(drifts(monitor, ["ab"] * 2000, marks[600:]))
    assert false <= 1


@pytest.mark.parametrize("phi", [0, 0.5, 0.8])
def test_alike_neighbours_are_no_drift_but_a_lasting_shift_is(phi):
    false = 0
    for seed in range(10):
        marks = durations(phi, seed, 3600)
        normal = Sample(["ab"] * 600, marks=marks[:600].tolist())
        monitor = Monitor(Detector.fit(normal, seed=0, check_drift=False))
        marks[2600:] *= 1000
        found = drifts(monitor, ["ab"] * 3000, marks[600:])
        false += found[0][0] <= 2000
        assert re.search("higher|oddest", next(a for at, a in found if at > 2000).detail)
    assert false <= 1


def test_marks_that_go_missing_are_no_drift():
    marks = durations(0, 0, 1600)
    monitor = Monitor(Detector.fit(Sample(["ab"] * 600, marks=marks[:600].tolist()), seed=0))
    assert drifts(monitor, ["ab"] * 1000, marks[600:] * np.nan) == []
