"""What is saved remembers how its data was read, and later data is read in the same way."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pdfalearn import Detector, FormatError, Predictor, Sample, learn, load, read
from pdfalearn._cli import main

NAMES = {"case": "Vorgang", "symbol": "Schritt", "time": "Zeit"}
OPTIONS = {**NAMES, "durations": True, "time_unit": "ms", "lifecycle": "complete"}
FLAGS = "--case Vorgang --symbol Schritt --time Zeit --durations --time-unit ms"
FLAGS += " --lifecycle complete"


def log(cases, seed, slower=1):
    """Times are milliseconds, and every step has a start that the options leave out."""
    rng, rows = np.random.default_rng(seed), []
    for case in range(cases):
        time, tier = 10**9 + case * 10**9, rng.choice(["gold", "plain"])
        last = "ship" if rng.random() < (0.9 if tier == "gold" else 0.1) else "refuse"
        for step in ("order", "pay", last):
            time += int(slower * rng.lognormal(10, 0.2))
            rows += [(f"c{case}", step, time - 5, "start", tier)]
            rows += [(f"c{case}", step, time, "complete", tier)]
    return pl.DataFrame(rows, [*NAMES.values(), "lifecycle", "tier"], orient="row")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for name, frame in ("past", log(600, 0)), ("normal", log(50, 1)), ("slow", log(50, 2, 100)):
        frame.write_csv(folder / f"{name}.csv")
    past = read(folder / "past.csv", attributes="tier", **OPTIONS)
    Detector.fit(past[:590], seed=0).save(folder / "detector.json")
    Predictor.fit(past, outcomes="ship").save(folder / "predictor.json")
    learn(past).save(folder / "model.json")
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def run(command, capsys):
    return main(command.split()), *capsys.readouterr()


@pytest.mark.parametrize(
    "command",
    [
        "detect detector.json slow.csv --json",
        "detect detector.json normal.csv --json",
        "score model.json slow.csv",
        "score detector.json slow.csv",
        "certify model.json normal.csv --json --seed 0 --no-structure",
        "draw model.json --sample slow.csv",
        "predict predictor.json normal.csv --now 99000000000",
        "watch detector.json slow.csv --finish",
        "watch detector.json normal.csv --finish --end ship --end refuse",
    ],
)
def test_a_command_needs_no_flag_again(command, capsys):
    plain = run(command, capsys)
    assert plain[0] < 2, plain
    assert plain[:2] == run(f"{command} {FLAGS}", capsys)[:2]


def test_slow_cases_alarm_and_normal_ones_do_not(capsys):
    def alarms(path):
        return json.loads(run(f"detect detector.json {path} --json", capsys)[1])["nb_alarms"]

    assert (alarms("slow.csv"), alarms("normal.csv") <= 2) == (50, True)
    assert len(run("watch detector.json slow.csv --finish", capsys)[1].splitlines()) == 50


def test_a_file_in_another_format_may_have_usual_names_and_dates(capsys):
    frame = log(50, 2, 100).filter(lifecycle="complete")
    usual = frame.select(case="Vorgang", activity="Schritt", time=pl.from_epoch("Zeit", "ms"))
    usual.write_ndjson("usual.jsonl")
    detector = load("detector.json")
    expected = read("slow.csv", **OPTIONS)
    assert read("usual.jsonl", like=detector) == Sample.from_frame(usual, like=detector) == expected
    assert len(run("watch detector.json usual.jsonl --finish", capsys)[1].splitlines()) == 50


def test_a_flag_goes_before_what_was_saved(capsys):
    log(50, 1).with_columns(pl.col("Zeit") * 1000).write_csv("micro.csv")
    detector = load("detector.json")
    assert read("micro.csv", like=detector, time_unit="us") == read("normal.csv", like=detector)
    assert "usual name" in run("detect detector.json normal.csv --no-saved-options", capsys)[2]


def test_a_column_that_was_chosen_over_a_usual_one_is_required():
    frame = pl.DataFrame({"case": [1, 1], "activity": ["a", "b"], "clerk": ["x", "y"]})
    model = learn(Sample.from_frame(frame, symbol="clerk"))
    assert list(Sample.from_frame(frame, like=model)) == [("x", "y")]
    with pytest.raises(FormatError, match="no column 'clerk'"):
        Sample.from_frame(frame.drop("clerk"), like=model)


@pytest.mark.parametrize(
    "options",
    [
        {"gap": "1.5s", "time_unit": "ms"},
        {"gap": 20_000},
        {"window": 2, "order": "file"},
        {"case_pattern": re.compile(r"C\d", re.IGNORECASE)},
        {"mark": "tier", "lifecycle": "start"},
        {"lifecycle": "pair", "time_unit": "ms"},
    ],
)
def test_every_kind_of_value_survives_saving(options, tmp_path):
    sample = read("normal.csv", **NAMES, **options)
    learn(sample).save(tmp_path / "model.json")
    assert read("normal.csv", like=load(tmp_path / "model.json")) == sample


def test_a_file_without_the_marks_is_refused(capsys):
    log(5, 1).drop("Zeit").write_csv("untimed.csv")
    for command in ("detect detector.json untimed.csv", "watch detector.json untimed.csv --once"):
        status, _, error = run(command, capsys)
        assert (status, "--durations" in error) == (2, True)
    assert run("score model.json untimed.csv", capsys)[0] == 0


@pytest.mark.filterwarnings("ignore:the times are plain numbers")
@pytest.mark.parametrize("left_out", ["durations", "time_unit", "lifecycle", "attributes"])
def test_python_refuses_a_sample_that_was_read_otherwise(left_out):
    options = {**OPTIONS, "attributes": "tier", left_out: None}
    sample = read("normal.csv", **options)
    with pytest.raises(ValueError, match=left_out):
        load("predictor.json").predict(sample)
    if left_out != "attributes":
        with pytest.raises(ValueError, match=left_out):
            load("detector.json").predict(sample)


def test_a_predictor_reads_the_attributes_that_its_guards_use():
    predictor = load("predictor.json")
    sample = Sample.from_frame(log(50, 1).filter(Schritt="order"), like=predictor)
    chances = predictor.predict(sample)["p_ship"].to_numpy()
    assert ((chances > 0.5) == (sample.attributes["tier"] == "gold")).all()


def test_a_file_of_an_earlier_release_only_warns(tmp_path):
    saved = json.loads(Path("detector.json").read_text())
    del saved["reading"]
    (tmp_path / "old.json").write_text(json.dumps(saved))
    with pytest.warns(UserWarning, match="durations"):
        assert not load(tmp_path / "old.json").predict([["order", "pay", "ship"]]).any()


def test_dask_reads_as_the_detector_did():
    frames, dask = pytest.importorskip("dask.dataframe"), pytest.importorskip("pdfalearn.dask")
    events = frames.from_pandas(log(50, 2, 100).to_pandas(), npartitions=2)
    found = dask.detect(load("detector.json"), events).compute(scheduler="synchronous")
    assert found["alarm"].sum() == 50
