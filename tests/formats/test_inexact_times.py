"""Dates among times of day, placeholders for no date, and logs that lack their cases' starts."""

from pathlib import Path

import polars as pl
import pytest
from pdfalearn import FormatError, Sample, change_points, learn, measure, read

from tests.support import processes


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(*times, **options):
    rows = (f"x,{symbol},{time}\n" for symbol, time in zip("abcd", times, strict=False))
    Path("log.csv").write_text("".join(["case,activity,timestamp\n", *rows]))
    return read("log.csv", **options)


@pytest.mark.parametrize("date", ["2024-03-02", "2024-03-02 00:00:00"])
def test_a_date_keeps_its_place_after_a_time_of_that_day(date):
    sample = log("2024-03-01 09:00:00", "2024-03-02 10:00:00", date, durations=True)
    assert (sample[0], sample.marks[0][1:]) == (("a", "b", "c"), (25 * 3600, 0))


def test_midnight_is_sorted_where_other_rows_are_out_of_order_too():
    times = "2024-03-01 09:00", "2024-03-02 10:00", "2024-03-02 00:00", "2024-03-01 12:00"
    assert log(*times)[0] == ("a", "d", "c", "b")


@pytest.mark.parametrize("never", ["1900-01-01", "1970-01-01", "9999-12-31"])
def test_a_placeholder_is_no_time(never):
    times = "2024-03-01", never, "2024-03-05"
    with pytest.raises(FormatError, match=f'line 3.*{never}.*"no date"'):
        log(*times)
    with pytest.warns(UserWarning, match="skipped 1 row"):
        assert log(*times, skip_incomplete=True)[0] == ("a", "c")


def test_such_a_date_is_real_among_its_neighbours():
    assert log("1970-01-01", "1975-03-01", "2024-03-05")[0] == ("a", "b", "c")


@pytest.mark.parametrize("call", [learn, measure, change_points])
def test_cases_that_began_before_the_log_get_a_warning(call):
    events = processes.events_of(processes.appeals, 2000, span=1500)
    window = events.filter(pl.col("time") > processes.on_day(500))
    with pytest.warns(UserWarning, match="begun before it.*start with 'appeal'"):
        call(Sample.from_frame(window))
    call(Sample.from_frame(events))
