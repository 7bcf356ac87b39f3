"""A sample's times, its cut-off, and the rows that are said to be open."""

import pickle

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample


def days(*numbers):
    return np.datetime64("2024-01-01", "us") + np.array(numbers) * np.timedelta64(1, "D")


@pytest.fixture
def log():
    events = {
        "case": ["x", "y", "x", "z", "y"],
        "activity": ["open", "open", "close", "open", "wait"],
        "time": days(0, 1, 2, 3, 9),
        "live": ["no", "yes", "no", "YES", "yes"],
    }
    return pl.DataFrame(events)


@pytest.mark.parametrize("durations", [False, True])
def test_times_are_kept_with_or_without_durations(log, durations):
    sample = Sample.from_frame(log, durations=durations)
    assert (sample.times == days(0, 2, 1, 9, 3)).all()
    assert (sample[::-1].times == days(3, 1, 9, 0, 2)).all()
    assert sample.cutoff == sample[:1].cutoff == days(9)[0]
    assert Sample([["open"]]).times is Sample([["open"]]).cutoff is None


def test_equality_and_frames_ignore_times_unless_asked(log):
    sample = Sample.from_frame(log)
    assert sample == Sample(list(sample))
    assert "time" not in sample.to_frame().columns
    assert (sample.to_frame(times=True)["time"].to_numpy() == sample.times).all()


def test_open_rows_are_stated_by_mask_attribute_or_final_symbol(log):
    sample = Sample.from_frame(log, attributes="live")
    assert sample.unfinished is None
    for stated in ({"final": "close"}, {"unfinished": "live"}, {"unfinished": [False, True, True]}):
        assert Sample(sample, **stated).unfinished.tolist() == [False, True, True]
    assert not Sample(sample, unfinished=False).unfinished.any()
    with pytest.raises(ValueError, match="2 values for 3 rows"):
        Sample(sample, unfinished=[True, False])


def test_each_row_of_a_sum_keeps_its_own_cutoff(log):
    sample = Sample.from_frame(log)
    both = sample[:1] + Sample(sample, cutoff="2024-01-21")[:1]
    assert (both._core.silences() / 86_400).tolist() == [7, 18]
    with pytest.raises(ValueError, match="1 of the events are after"):
        Sample(sample, cutoff="2024-01-05")


def test_a_session_ends_with_a_long_pause_and_knows_its_case(log):
    sessions = Sample(Sample.from_frame(log, gap="3d"), final="close")
    assert sessions.ids.tolist() == ["x#1", "y#1", "z#1", "y#2"]
    assert sessions.unfinished.tolist() == [False, False, False, True]
    cases = sessions._core.cases()
    assert cases[1] == cases[3]
    assert len(set(cases)) == 3


def test_pickling_and_new_marks_keep_times_and_open_rows(log):
    sample = Sample(Sample.from_frame(log), final="close")
    marks = [[1.0] * len(trace) for trace in sample]
    for copy in (pickle.loads(pickle.dumps(sample)), Sample(sample, marks=marks)):
        assert (copy.times == sample.times).all()
        assert (copy.unfinished == sample.unfinished).all()
