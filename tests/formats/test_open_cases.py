"""The options that say which cases are open, activities that take time, and calendar dates."""

from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pdfalearn import FormatError, Sample, read

DAY = 86_400
LOG = """case,activity,time,live
x,open,2024-01-01 09:00,no
y,open,2024-01-02 10:00,yes
x,close,2024-01-03 11:00,no
y,wait,2024-01-04 12:00,yes
"""


@pytest.mark.parametrize(
    "stated",
    [
        {"final": "close"},
        {"unfinished": "live"},
        {"unfinished": [False, True]},
        {"unfinished": [False, True, False, True]},
    ],
)
def test_open_cases_are_stated(table, stated):
    sample = table(LOG, **stated)
    assert (sample.unfinished.tolist(), sample.attributes) == ([False, True], {})
    assert table(LOG, collapse=True, **stated).unfinished.tolist() == [False, True]


def test_endings_that_cannot_be_meant_are_refused(table):
    with pytest.raises(ValueError, match="symbol 'closed' is not in the sample"):
        table(LOG, final="closed")
    with pytest.raises(FormatError, match=r"line 5: 'no' in 'live' differs within its case"):
        table(LOG.replace("12:00,yes", "12:00,no"), unfinished="live")


def test_collapsing_says_that_it_hides_open_cases(table):
    assert table(LOG).unfinished is None
    assert "counts as finished" in str(table(LOG, collapse=True).summary())
    assert not table(LOG, collapse=True, unfinished=False).summary().notes


def test_final_symbols_in_a_file_of_traces(saved):
    sample = read(saved("a b\na\na b\n"), final="b", collapse=True)
    assert (sample.unfinished.tolist(), sample.counts.tolist()) == ([False, True], [2, 1])


def test_a_cutoff_is_in_the_zone_or_the_unit_of_the_times(table):
    tokyo = table(LOG, cutoff="2024-01-04T13:00", timezone="Asia/Tokyo")
    assert tokyo.cutoff == np.datetime64("2024-01-04T04:00")
    numbers = "case,activity,time\nx,a,1000\n"
    assert table(numbers, cutoff=3000, time_unit="ms").cutoff == np.datetime64(3, "s")
    assert table(numbers, cutoff="3000").cutoff == 3000


def slow_pairs(rows):
    """Each completion's duration, where a start that is never completed is left out."""
    waiting, starts, ends = [], [], []
    for time, transition in rows:
        if transition == "start":
            waiting.append(time)
        else:
            ends.append((time, bool(waiting)))
            starts += waiting[-1:]
            waiting = waiting[:-1]
    starts.sort()
    return [time - starts.pop(0) if is_paired else None for time, is_paired in ends]


def test_pairing_agrees_with_a_slow_reference():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "case": rng.integers(9, size=600),
            "activity": rng.choice(["a", "b"], 600),
            "time": rng.permutation(600),
            "status": rng.choice(["start", "complete"], 600),
        }
    )
    sample = Sample.from_frame(frame, lifecycle="pair", lifecycle_column="status", time_unit="s")
    for case, trace, marks in zip(sample.ids, sample, sample.marks, strict=True):
        for name in "ab":
            rows = frame.filter(case=int(case), activity=name).sort("time")["time", "status"].rows()
            found = [mark for symbol, mark in zip(trace, marks, strict=True) if symbol == name]
            assert found == slow_pairs(rows)


def test_pairs_are_as_a_column_of_starts_gives_them(table):
    steps = [("boil", "08:00", "09:00"), ("bake", "08:00", "08:50"), ("chop", "07:55", "08:40")]
    wide = "".join(f"p,{name},2024-05-10 {a},2024-05-10 {b}\n" for name, a, b in steps)
    long = "".join(
        f"p,{name},2024-05-10 {a},Start\np,{name},2024-05-10 {b},end\n" for name, a, b in steps
    )
    started = table("case,activity,begun,time\n" + wide, start="begun")
    paired = table("case,activity,time,lifecycle\n" + long, lifecycle="pair")
    assert paired == started
    assert paired.marks == ((2700, 3000, 3600),)
    assert (paired.times == started.times).all()
    assert paired.start_times == started.start_times == np.datetime64("2024-05-10T07:55")


def test_overlapping_steps_are_not_newest_first(table):
    rows = "".join(f"p,step {end},2024-05-10 08:00,2024-05-10 08:{end}\n" for end in (50, 40, 30))
    sample = table("case,activity,begun,time\n" + rows, start="begun")
    assert "newest first" not in sample.summary().order


def test_a_lifecycle_that_leaves_nothing_lists_the_values(table):
    with pytest.raises(FormatError, match="the only ones are 'queued'"):
        table("case,activity,lifecycle\np,a,queued\n", lifecycle="complete")


DATES = [date(2023, 1, 5) + timedelta(days=17 * number) for number in range(40)]


def midnights(zone, shown_in=None):
    return [
        datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(zone)).astimezone(
            ZoneInfo(shown_in or zone)
        )
        for day in DATES
    ]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (DATES, {"timezone": "Europe/Paris"}),
        ([time.isoformat() for time in midnights("Europe/Rome")], {}),
        ([time.isoformat() for time in midnights("Europe/Rome", "Europe/Athens")], {}),
        ([time.isoformat() for time in midnights("Pacific/Kiritimati")], {}),
        ([day.isoformat() for day in DATES], {"timezone": "America/New_York"}),
        (midnights("Europe/London", "UTC"), {}),
        (midnights("Asia/Kolkata"), {}),
        ([int(time.timestamp()) for time in midnights("Pacific/Auckland")], {"time_unit": "s"}),
    ],
)
@pytest.mark.parametrize("library", [pl, pd])
def test_local_midnights_are_calendar_dates(library, times, options):
    frame = library.DataFrame({"case": [1] * 40, "activity": ["a"] * 40, "time": times})
    sample = Sample.from_frame(frame, durations=True, cutoff=DATES[-1], **options)
    assert set(sample.marks[0][1:]) == {17 * DAY}
    assert (sample.times == np.array(DATES, "datetime64[D]")).all()
    assert f"2023-01-05 to {DATES[-1]}\n" in str(sample.summary())


def test_times_of_day_are_kept(gaps):
    assert gaps("2024-03-30T12:00+01:00", "2024-03-31T12:00+02:00") == [23 * 3600]
    assert gaps("2024-03-30T00:00+01:00", "2024-04-01T00:00+02:00", calendar_dates=False) == [
        47 * 3600
    ]
    start = datetime(2024, 1, 1, 22, tzinfo=timezone.utc)
    alternating = [start + timedelta(days=day, hours=day % 2) for day in range(30)]
    assert set(gaps(*map(datetime.isoformat, alternating))) == {23 * 3600, 25 * 3600}
