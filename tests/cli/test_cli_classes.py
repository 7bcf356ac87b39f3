import json
from pathlib import Path

import polars as pl
import pytest
from pdfalearn import load
from pdfalearn._cli import main


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        (case, step, f"2024-01-01T00:{at * (1 + 9 * (case % 2)):02}:00", "ab"[case % 2], at)
        for case in range(60)
        for at, step in enumerate(["open", "retry", "fail"] if case % 2 else ["open", "close"])
    ]
    events = pl.DataFrame(rows, ["case", "activity", "time", "team", "turn"], orient="row")
    events.write_csv("log.csv")
    events.drop("team").head(4).write_csv("new.csv")


def run(command):
    return main(command.split())


def test_classify_learns_saves_and_predicts(capsys):
    assert run("classify log.csv new.csv --by team -o saved.json") == 0
    printed = capsys.readouterr().out
    assert pl.read_csv(printed.encode()).columns == ["trace", "length", "class", "p_a", "p_b"]
    assert run("classify saved.json new.csv") == 0
    assert capsys.readouterr().out == printed
    assert run("classify saved.json new.csv --running --csv out.csv") == 0
    assert pl.read_csv("out.csv")["class"][1] == "b"


@pytest.mark.parametrize("flags", ["", "--by label"])
def test_an_abbadingo_file_has_its_own_labels(flags, capsys):
    Path("labelled.dat").write_text("4 2\n1 2 0 0\n0 2 1 1\n1 3 0 0 0\n0 1 1\n")
    assert run(f"classify labelled.dat -o saved.json {flags}") == 0
    assert load("saved.json").classes == ("0", "1")
    assert run("learn labelled.dat") == 2
    assert "pdfalearn classify" in capsys.readouterr().err


def test_cluster_describes_and_assigns(capsys):
    assert run("cluster log.csv -k 2 --json --csv out.csv -o kinds.json") == 0
    assert [kind["traces"] for kind in json.loads(capsys.readouterr().out)["classes"]] == [30, 30]
    assert pl.read_csv("out.csv").select("length", "class").n_unique() == 2
    assert run("classify kinds.json new.csv") == 0


def test_breakdown_ranks_and_compares(capsys):
    assert run("breakdown log.csv --json") == 0
    ranked = json.loads(capsys.readouterr().out)["attributes"]
    assert [own["attribute"] for own in ranked] == ["team", "turn"]
    assert run("breakdown log.csv --by team --csv groups.csv --edges edges.csv") == 0
    assert "b (30 cases): median 20 min" in capsys.readouterr().out
    assert pl.read_csv("groups.csv")["median"].to_list() == [60, 1200]
    assert pl.read_csv("edges.csv").filter(group="b")["time"].sum() == pytest.approx(1140)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify log.csv", "name the column of labels with --by"),
        ("classify log.csv --by nothing", "nothing"),
        ("cluster log.csv -k 5", "only 2 distinct traces"),
        ("breakdown log.csv --edges edges.csv", "--edges needs --by"),
        ("breakdown log.csv --by team --goal nothing", "nothing"),
    ],
)
def test_faults_name_their_cause(command, cause, capsys):
    assert run(command) == 2
    assert cause in capsys.readouterr().err
