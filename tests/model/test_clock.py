"""A learned model's next step may depend on the time elapsed."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, learn, load, read
from pdfalearn._cli import main

from tests.support import processes
from tests.support.marked_automata import without_clock
from tests.support.processes import DAY, events_of, first_times, time_error

CASES = Path(__file__).parents[1] / "formats" / "cases"
# The finest clock of the public logs, in seconds.
TICK = 1e-3


@cache
def learned(case):
    log = Sample.from_frame(events_of(case, 3000), durations=True)
    return log, learn(log)


def test_cases_that_are_quick_throughout_keep_their_median():
    log, model = learned(processes.quick_or_slow)
    assert model.time_to().median == pytest.approx(log.case_frame()["duration"].median(), rel=0.1)


def test_a_fixed_total_stays_fixed():
    duration = learned(processes.sixty_days)[1].time_to()
    assert duration.cdf(61 * DAY) - duration.cdf(59 * DAY) > 0.98


def test_a_guard_decides_what_comes_and_when():
    log, model = learned(processes.appeals)
    ruling = model.time_to("ruling")
    assert time_error(ruling.cdf, first_times(log)["ruling"]) < 0.03
    assert ruling.probability == pytest.approx(model.reach("ruling"), abs=0.02)
    prefix = ["appeal", "forward"]
    assert model.time_to("ruling", after=prefix).probability == pytest.approx(0.5, abs=0.03)
    assert model.time_to("ruling", after=prefix, elapsed="50d").probability > 0.98
    assert model.time_to("ruling", after=prefix, elapsed=70 * DAY).probability < 0.02
    (guard,) = model.guards
    assert guard.elapsed == pytest.approx(60 * DAY, rel=0.02)
    assert str(guard).startswith("Of the cases that reach forward after more than 60")
    assert str(guard).endswith(" 0% go on to ruling, against 100% of those that get there sooner")


def test_a_what_if_passes_through_the_clock():
    quicker = learned(processes.appeals)[1].adjust("forward", time_factor=0.5)
    assert quicker.time_to("ruling").probability > 0.97


def test_a_prefix_tells_of_the_time_elapsed():
    def case(rng):
        yield from (steps := list(processes.appeals(rng)))
        yield "close", 130 - sum(wait for _, wait in steps) + rng.uniform(10, 11)

    model = learned(case)[1]
    for outcome, days in (("ruling", 100.5), ("lapse", 40.5)):
        left = model.remaining_time(["appeal", "forward", outcome])
        assert left == pytest.approx(days * DAY, rel=0.05)
    assert model.remaining_time(["appeal", "forward"], elapsed="100d") == pytest.approx(
        40.5 * DAY, rel=0.05
    )


@pytest.mark.parametrize("case", [processes.appeals, processes.quick_or_slow, processes.sixty_days])
def test_sampling_scoring_and_asking_describe_one_distribution(case, tmp_path):
    log, model = learned(case)
    drawn = model.sample(20_000, seed=1)
    durations = np.sort(drawn.case_frame()["duration"].to_numpy())
    assert time_error(model.time_to().cdf, durations) < 0.015
    assert model.remaining_time([]) == model.time_to().mean
    # The mean ratio of any other density to the model's, under the model, is at most 1.
    # The cap gives that mean a finite variance.
    plain = without_clock(model)
    ratios = plain.log_probability(drawn) - model.log_probability(drawn)
    assert np.minimum(np.exp(ratios), 100).mean() < 1.1
    assert ratios.mean() < -0.5
    model.save(tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy == model != plain
        assert copy.log_probability(log).tolist() == model.log_probability(log).tolist()


def test_independent_durations_get_no_guard_and_an_exact_mean():
    def case(rng):
        yield "a", 0
        yield "b", rng.exponential(1)
        yield rng.choice(["c", "d"]), rng.exponential(2)

    model = learned(case)[1]
    assert (model.has_clock, model.guards) == (False, ())
    assert model.time_to().mean == pytest.approx(model.to_frame()["total"].sum(), rel=1e-2)
    assert model.time_to(seed=1).mean == model.time_to(seed=2).mean


@pytest.mark.parametrize("elapsed", [-1, float("nan"), "soon"])
def test_a_bad_time_elapsed_is_refused(elapsed):
    with pytest.raises(ValueError, match="elapsed"):
        learned(processes.appeals)[1].time_to(after=["appeal"], elapsed=elapsed)


def test_the_command_takes_the_time_elapsed_and_lists_guards(tmp_path, capsys):
    learned(processes.appeals)[1].save(path := tmp_path / "model.json")
    flags = ["--after", "appeal", "forward", "--elapsed", "70d", "--time-to", "ruling", "--json"]
    assert main(["ask", str(path), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["time_to"]["probability"] < 0.02
    assert main(["ask", str(path), "--guards"]) == 0
    assert "go on to ruling" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "minutes"), [("waits_between_steps", 125), ("overlapping_steps", 60)]
)
def test_activities_add_up_to_the_time_elapsed(name, minutes):
    log = read(CASES / f"{name}.csv", start="start time")
    model = learn(pickle.loads(pickle.dumps(log)))
    assert model.time_to().median == pytest.approx(60 * minutes, rel=0.01)
    assert model.time_to().mean == pytest.approx(60 * minutes, rel=0.02)
    assert np.isfinite(model.log_probability(log)).all()
    working = sum(log.marks[0])
    for table in (model.to_frame(), model.to_frame(log)):
        assert table["working"].sum() == pytest.approx(working)
        assert table["waiting"].sum() == pytest.approx(max(60 * minutes - working, 0))


@pytest.mark.parametrize("name", ["helpdesk", "sepsis", "bpic2012", "road_fines"])
def test_a_busy_edge_has_the_mean_and_the_median_of_its_marks(data, name):
    log = read(data / "logs" / f"{name}.xes.gz", durations=True, unfinished=False)
    model = learn(log)
    # Most steps from state 0 are first events, which have no marks.
    busy = (pl.col("count") >= 100) & (pl.col("state") > 0)
    fitted, seen = (table.filter(busy) for table in (model.to_frame(), model.to_frame(log)))
    timed = (seen["mean"].is_not_null() & fitted["mean"].is_not_null()).to_numpy()
    assert fitted["mean"].to_numpy()[timed] == pytest.approx(
        seen["mean"].to_numpy()[timed], rel=0.1, abs=1
    )
    for state, symbol, median, count in seen.filter(timed)[
        "state", "symbol", "median", "count"
    ].iter_rows():
        law, allowed = model.marks[state, symbol], 0.03 + count**-0.5
        assert (
            law.cdf(0.95 * median - TICK) - allowed
            <= 0.5
            <= law.cdf(1.05 * median + TICK) + allowed
        )
