"""`compare` and `change_points` on logs whose latest cases are still open."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, change_points, compare

from tests.support.automata import REBER
from tests.support.dependent import fines, fines_export
from tests.support.processes import DAY, exported, on_day

TIMED = {"durations": True}


def differences(a, b, alpha=0.01):
    return compare(a, b, n_resamples=199, alpha=alpha, seed=0, threads=1).differences


def changes(sample):
    return change_points(sample, seed=0, threads=1).changes


@pytest.mark.parametrize("options", [{}, TIMED, {"final": ["pay", "collect"]}])
def test_a_steady_process_neither_changes_nor_differs(options):
    logs = [fines_export(2000, seed, options) for seed in range(8)]
    assert not any(map(changes, logs))
    # The last part alone cannot show that any case is open: all its payments have come.
    parts = slice(1000, None), slice(1800, None), slice(1500, 1800)
    assert sum(bool(differences(log[:1000], log[part])) for log in logs for part in parts) <= 1
    ended = Sample(logs[0], unfinished=False)
    assert changes(ended)
    assert differences(ended[:1000], ended[1000:])


def test_two_short_periods_do_not_differ():
    log = fines_export(40_000, 0, {"final": ["pay", "collect"]})
    assert not differences(log[:300], log[30_000:30_150])


def test_two_exports_at_other_dates_do_not_differ():
    a, b = fines_export(2000, 0, TIMED), exported(fines(4000, 1), on_day(450), **TIMED)
    assert not differences(a, b)
    assert not changes(a + b)


def test_an_export_does_not_differ_from_whole_cases_with_or_without_times():
    log = fines_export(3000, 0, TIMED)
    whole = Sample.from_frame(fines(2000, 1), unfinished=False, **TIMED)
    other = Sample.from_frame(fines(2000, 1, collected=(0.6, 0.6)), unfinished=False, **TIMED)
    for strip in (lambda sample: sample, lambda sample: Sample(list(sample), marks=sample.marks)):
        assert not differences(strip(whole), log)
        assert differences(strip(other), log)


def test_a_stray_date_does_not_hide_the_cutoff():
    events = fines(2000, 0).filter(pl.col("time") <= on_day(1000))
    stray = pl.DataFrame({"case": [0], "activity": ["pay"], "time": on_day([9000.0])})
    log = Sample.from_frame(pl.concat([events, stray]))
    assert not changes(log)
    assert not differences(log[:1000], log[1000:])


@pytest.mark.parametrize("day", [250, 550, 850])
def test_a_real_change_is_found_once_wherever_it_is(day):
    log = fines_export(4000, 0, collected=(0.5, 0.2), change_day=day)
    [change] = changes(log)
    true = np.searchsorted(log.start_times, on_day(day))
    assert change.interval[0] <= true <= change.interval[1]
    assert abs(change.index - true) < 60
    assert change.differences[0].event.symbols[0] in ("pay", "collect", "send")


def test_a_finding_has_the_shares_that_were_tested_beside_the_users():
    log = fines_export(4000, 1, collected=(0.5, 0.3))
    a, b = log[:2000], log[2000:]
    result = compare(a, b, n_resamples=199, seed=0)
    found = result.differences[0]
    assert (found.p_a, found.p_b) == (found.event.matches(a).mean(), found.event.matches(b).mean())
    assert found.event.symbols == ("pay",)
    assert found.within == pytest.approx((0.5 * 0.93, 0.7 * 0.93), abs=0.03)
    assert "when watched for equally long" in str(found)
    assert result.open_cases[0] == 0
    assert f"0 and {result.open_cases[1]:,} still open" in str(result)
    assert found.event.matches(b[np.isin(b.ids, found.examples_b)]).all()


def test_a_slower_step_is_found_among_recent_cases():
    log = fines_export(4000, 2, TIMED, pay_days=(60, 120), change_day=700)
    [found, *_] = differences(log[:2000], log[2900:])
    assert found.event.symbols[-1] == "pay"
    assert np.array(found.medians) / DAY == pytest.approx([30, 50], rel=0.25)


def test_activities_with_starts_are_cut_by_their_ends():
    def log(seed, hours):
        events = fines(2000, seed)
        working = np.random.default_rng(seed).exponential(hours * 3.6e9, len(events))
        events = events.with_columns(began=pl.col("time") - pl.duration(microseconds=working))
        return exported(events, on_day(1000), start="began")

    steady = log(0, 1)
    assert not changes(steady)
    assert not differences(steady[:1000], steady[1000:])
    found = differences(steady[:1000], log(1, 2)[1000:])[0]
    assert np.array(found.medians) / 3600 == pytest.approx(np.log(2) * np.array([1, 2]), rel=0.2)


def cut_at_random(sample, seed):
    """Each trace up to a random length, as an export without times would hold it."""
    lengths = np.random.default_rng(seed).integers(1, 12, len(sample))
    is_open = lengths < np.diff(sample.offsets)
    words = [word[:length] for word, length in zip(sample, lengths, strict=True)]
    return Sample(words, unfinished=is_open)


def test_open_rows_without_times_are_not_taken_as_ended():
    for seed in range(10):
        old = REBER.sample(800, seed=seed)
        recent = cut_at_random(REBER.sample(800, seed=seed + 100), seed)
        assert not differences(old, recent)
        assert not changes(old + recent)
    assert differences(old, Sample(list(recent)))
    assert not differences(old._collapsed(), recent._collapsed())
    other = cut_at_random(old[[word[1] == old[0][1] for word in old]], 0)
    assert differences(old, other)


@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_tiny_logs_and_logs_that_are_all_open(size):
    log = fines_export(size, 0)
    for sample in (log, Sample(log, unfinished=np.ones(size, bool))):
        assert not changes(sample)
        assert not differences(sample, log)
