"""Learning from an export, whose latest cases have not finished."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, learn, load, to_html
from pdfalearn._cli import main

from tests.support.processes import collection, events_of, exported, on_day

EVENTS = events_of(collection, 6000)
CUT = on_day(1000)
GOING_ON = EVENTS.group_by("case", maintain_order=True).agg((pl.col("time") > CUT).any())["time"]
COLLECTED = (EVENTS["activity"] == "collect").sum() / 6000
MEAN = Sample.from_frame(EVENTS).case_frame()["duration"].mean()


@pytest.fixture(scope="module")
def export():
    return exported(EVENTS, CUT, durations=True)


@pytest.fixture(scope="module")
def model(export):
    return learn(export)


def test_the_answers_are_those_of_the_process(export, model):
    assert model.reach("collect") == pytest.approx(COLLECTED, abs=0.02)
    assert model.time_to().mean == pytest.approx(MEAN, rel=0.04)
    assert not model.time_to().is_lower_bound
    assert learn(Sample(export, unfinished=False)).reach("collect") < 0.35


def test_times_are_enough_without_durations():
    assert learn(exported(EVENTS, CUT)).reach("collect") == pytest.approx(COLLECTED, abs=0.02)


@pytest.mark.parametrize("stated", [{"final": ["pay", "collect"]}, {"unfinished": GOING_ON}])
def test_stated_open_cases_are_censored_too(export, stated):
    model = learn(Sample(export, **stated))
    assert model.report.open_cases == GOING_ON.sum()
    assert model.reach("collect") == pytest.approx(COLLECTED, abs=0.02)


def test_refitting_allows_for_them(export):
    refitted = learn(Sample(export, unfinished=False)).refit(export)
    assert refitted.reach("collect") == pytest.approx(COLLECTED, abs=0.02)
    assert refitted.report.open_cases == pytest.approx(GOING_ON.sum(), rel=0.01)


def test_they_are_counted_wherever_the_model_is_described(export, model, tmp_path, capsys):
    assert model.report.open_cases == pytest.approx(GOING_ON.sum(), rel=0.01)
    assert f"{model.report.open_cases:,} of them taken as still open" in str(model.report)
    assert "taken as still open" in to_html(model, sample=export).html
    EVENTS.filter(pl.col("time") <= CUT).write_csv(tmp_path / "log.csv")
    assert main(["learn", str(tmp_path / "log.csv"), "-o", str(tmp_path / "model.json")]) == 0
    assert "taken as still open" in capsys.readouterr().out


def test_counts_are_of_what_happened(export, model):
    for table in (model.to_frame(), model.to_frame(export)):
        counts = dict(table.group_by("symbol").agg(pl.col("count").sum()).iter_rows())
        assert counts == dict(export.to_frame()["symbol"].value_counts().iter_rows())
    for table in (model.state_frame(), model.state_frame(export)):
        assert table["stop_count"].sum() == len(export) - model.report.open_cases


def test_the_case_frame_says_which_are_open_and_how_long_they_waited(export, model, tmp_path):
    cases = model.case_frame(export)
    assert ((cases["p_open"] > 0.5) == GOING_ON).mean() > 0.99
    assert cases["waited"].to_numpy() == pytest.approx(
        (CUT - cases["end"].to_numpy()) / np.timedelta64(1, "s")
    )
    assert cases["state"].to_list() == [model.state_after(trace) for trace in export]
    assert cases["log_probability"].to_list() == model.log_probability(export).tolist()
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").case_frame(export).equals(cases)


def test_only_stated_open_cases_are_scored_as_running(export, model):
    assert (
        model.log_probability(export) == model.log_probability(Sample(export, unfinished=False))
    ).all()
    stated = model.log_probability(Sample(export, unfinished=GOING_ON))
    assert (stated == model.log_probability(export, complete=False))[GOING_ON.to_numpy()].all()


def test_a_log_of_finished_cases_is_left_alone():
    filtered = EVENTS.filter(pl.col("time").max().over("case") <= CUT)
    for events in (EVENTS, filtered):
        sample = Sample.from_frame(events, durations=True)
        assert learn(sample) == learn(Sample(sample, unfinished=False))
        assert learn(sample).case_frame(sample)["p_open"].sum() == 0


def test_nothing_is_inferred_without_a_calendar():
    since_start = (pl.col("time") - pl.col("time").min().over("case")).dt.total_seconds()
    events = EVENTS.filter(pl.col("time") <= CUT).with_columns(since_start)
    assert learn(Sample.from_frame(events)).report.open_cases == 0


def test_each_part_of_a_sum_keeps_its_cutoff(export):
    earlier = exported(events_of(collection, 3000, seed=1), on_day(700), durations=True)
    assert learn(earlier + export).reach("collect") == pytest.approx(0.5, abs=0.025)


def test_a_log_shorter_than_the_waits_gives_a_lower_bound():
    duration = learn(exported(EVENTS, on_day(380), durations=True)).time_to()
    assert duration.is_lower_bound
    assert duration.mean < MEAN
    assert "lower bounds" in str(duration)


def test_neither_the_order_of_rows_nor_threads_matter(export, model):
    assert learn(export[::-1], threads=1) == model


def test_a_stray_date_in_the_future_does_not_close_the_cases():
    stray = pl.DataFrame({"case": [-1], "activity": ["fine"], "time": on_day([30_000])})
    sample = Sample.from_frame(pl.concat([EVENTS.filter(pl.col("time") <= CUT), stray]))
    assert learn(sample).reach("collect") == pytest.approx(COLLECTED, abs=0.02)
