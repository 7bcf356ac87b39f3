import csv
import json
from pathlib import Path

import pytest
from pdfalearn import Detector, learn, load, read
from pdfalearn._cli import main

from tests.support.orders import USUAL, orders

pytestmark = pytest.mark.usefixtures("logs")

SECONDS = [1, 1, 10, 1, 1, 1, 1]


def write_log(path, cases):
    """`cases` has each id's symbols, and the seconds before each. They start an hour apart."""
    lines = ["case,activity,timestamp"]
    for hour, (case, (word, gaps)) in enumerate(cases.items()):
        time = 1_700_000_000 + 3600 * hour
        for symbol, gap in zip(word, gaps, strict=False):
            time += gap
            lines.append(f"{case},{symbol},{time:.3f}")
    Path(path).write_text("\n".join(lines) + "\n")


def detect(command):
    return main(["detect", "--time-unit", "s", *command.split()])


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    normal = orders(500, 0, "real")
    write_log("normal.csv", dict(enumerate(zip(normal, normal.marks, strict=True))))
    write_log("fine.csv", {"fine": (USUAL, SECONDS)})
    cases = {
        "fine": (USUAL, SECONDS),
        "=short": (USUAL[:4], SECONDS),
        "slow": (USUAL, [1, 1, 600, 1, 1, 1, 1]),
        "new\x1b": (["order", "hack\x1b"], SECONDS),
    }
    write_log("new.csv", cases)


def test_the_summary_has_ids_and_the_status_says_whether_any_alarms(capsys):
    assert detect("normal.csv fine.csv") == 0
    assert capsys.readouterr().out.startswith("0 alarms in 1 trace,")
    assert detect("normal.csv new.csv") == 1
    summary, warnings = capsys.readouterr()
    assert "id '=short': early end at position 4" in summary
    assert r"id 'new\x1b': unseen symbol at position 1" in summary
    assert "\x1b" not in summary
    assert "warning" not in warnings
    assert detect("normal.csv new.csv --top 1") == 1
    assert "and 1 more" in capsys.readouterr().out


def test_json_with_durations_and_running_traces(capsys):
    assert detect("normal.csv new.csv --json --durations --running") == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["complete"], result["nb_traces"], result["nb_alarms"]) == (False, 4, 2)
    alarms = {alarm["id"]: alarm for alarm in result["alarms"]}
    assert {case: (a["row"], a["reason"], a["observed"]) for case, a in alarms.items()} == {
        "slow": (2, "odd mark", "pay"),
        "new\x1b": (3, "unseen symbol", "hack\x1b"),
    }
    assert alarms["slow"]["mark"] == pytest.approx(600)
    assert "pay took 10 min" in alarms["slow"]["detail"]


def test_a_saved_detector_is_that_of_the_library_and_fills_a_table(capsys):
    assert detect("normal.csv -o saved --false-alarm-rate 0.02 --seed 5") == 0
    assert "250 traces held out" in capsys.readouterr().out
    expected = Detector.fit(read("normal.csv", time_unit="s"), false_alarm_rate=0.02, seed=5)
    assert load("saved") == expected

    assert detect("saved new.csv --csv -") == 1
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["trace"], row["alarm"], row["reason"]) for row in rows[:2]] == [
        ("fine", "0", ""),
        ("'=short", "1", "early end"),
    ]
    pvalues = expected.pvalues(read("new.csv", time_unit="s"))
    assert [float(row["pvalue"]) for row in rows] == pvalues.tolist()


def test_the_same_files_give_the_same_detector_without_a_seed():
    assert detect("normal.csv -o first.json") == detect("normal.csv -o second.json") == 0
    assert Path("first.json").read_text() == Path("second.json").read_text()


def test_warnings_go_to_standard_error_and_leave_the_status(capsys):
    assert detect("normal.csv -o plain.json") == detect("plain.json fine.csv --durations") == 0
    assert "made without marks, so none is scored" in capsys.readouterr().err
    write_log("drifting.csv", {row: (USUAL[: 7 - row // 200], SECONDS) for row in range(400)})
    assert detect("drifting.csv fine.csv --json") == 0
    result, warnings = capsys.readouterr()
    assert "drift: they change at row 200 of 400 (2023-11-23)" in warnings
    assert json.loads(result)["alarms"] == []


@pytest.mark.parametrize("text", ["", "case,activity,timestamp\n"])
def test_an_empty_export_is_an_error(text, capsys):
    Path("empty.csv").write_text(text)
    learn([USUAL]).save("model.json")
    assert detect("normal.csv empty.csv") == main(["score", "model.json", "empty.csv"]) == 2
    assert capsys.readouterr().err.count("error: empty.csv") == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("normal.csv absent.csv", "absent.csv"),
        ("fine.csv new.csv", "at least 198 normal traces"),
        ("normal.csv new.csv --false-alarm-rate 5", "between 0 and 1"),
        ("normal.csv --running", "need a file"),
        ("normal.csv new.csv --json --csv -", "only one of"),
        ("normal.csv new.csv --csv new.csv", "new.csv"),
        ("model.json new.csv", "a model, not a detector"),
        ("model.json new.csv --seed 1", "--seed is for fitting"),
    ],
)
def test_an_error_is_status_2(command, message, capsys):
    learn([USUAL]).save("model.json")
    assert detect(command) == 2
    assert message in capsys.readouterr().err
