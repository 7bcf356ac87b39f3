"""Files that earlier releases saved load, and score as they did. Never regenerate one."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, load
from polars.testing import assert_frame_equal

FIXTURES = Path(__file__).parents[1] / "fixtures"
# By file: some traces, and what each call gave for them when the file was saved.
SCORES = json.loads((FIXTURES / "scores.json").read_text(encoding="utf-8"))


def check_learner(saved, expected):
    # A later release may learn a better model, so it is the kept traces that must not change.
    given = {key: expected.get(key) for key in ("marks", "counts", "unfinished")}
    kept = Sample(expected["words"], **given)
    assert saved.sample() == kept


def check_monitor(saved, expected):
    alarms = [
        a for case, symbol, time in expected["events"] for a in saved.push(case, symbol, time=time)
    ]
    alarms += saved.tick(expected["tick"])
    for alarm, (case, reason, position, pvalue) in zip(alarms, expected["alarms"], strict=True):
        assert (alarm.case, alarm.position) == (case, position)
        # A later release may name a fault better.
        assert (alarm.reason == "overdue") == (reason == "overdue")
        assert alarm.pvalue == pytest.approx(pvalue, rel=1e-9)


def check_predictor(saved, expected):
    found = saved.predict(Sample(expected["words"], marks=expected["marks"]))
    assert_frame_equal(found, pl.DataFrame(expected["predictions"], schema=found.schema))
    if "now" in expected:
        events = pl.DataFrame(expected["events"]).with_columns(pl.from_epoch("time"))
        found = saved.predict(Sample.from_frame(events, durations=True), now=expected["now"])
        assert_frame_equal(found, pl.DataFrame(expected["after_waiting"], schema=found.schema))


def check_scores(saved, expected):
    sample = Sample(expected["words"], marks=expected["marks"])
    score = getattr(saved, expected["call"])
    # An MDP's runs have no end to score.
    calls = {"complete": {}} | ({"running": {"complete": False}} if "running" in expected else {})
    for key, options in calls.items():
        values = np.array(expected[key], dtype=float)
        np.testing.assert_allclose(score(sample, **options), values, rtol=1e-9, atol=1e-12)


CHECKS = {"OnlineLearner": check_learner, "Monitor": check_monitor, "Predictor": check_predictor}


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("v*/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_saved_file_scores_the_same(path, tmp_path):
    expected, saved = SCORES[path.relative_to(FIXTURES).as_posix()], load(path)
    saved.save(tmp_path / "again.json")
    for own in saved, load(tmp_path / "again.json"):
        assert type(own).__name__ == expected["class"]
        CHECKS.get(expected["class"], check_scores)(own, expected)


def test_no_saved_file_has_gone():
    assert [name for name in SCORES if not (FIXTURES / name).exists()] == []
