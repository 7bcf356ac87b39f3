import json

import pytest
from pdfalearn._cli import main


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """An old log, a new one with another activity, and one that changes from old to new."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f"c{i}\x1b,{'pay' if i < 60 else 'END'},2024-01-01T{i // 60:02}:{i % 60:02}:00Z\n"
        for i in range(100)
    ]
    for name, part in {"old": rows[:60], "new": rows[60:], "both": rows}.items():
        (tmp_path / f"{name}.csv").write_text("case,activity,timestamp\n" + "".join(part))


pytestmark = pytest.mark.usefixtures("logs")


def test_compare_prints_its_findings_with_ids_that_cannot_steer_a_terminal(capsys):
    assert main(["compare", "old.csv", "new.csv", "--seed", "0"]) == 1
    summary = capsys.readouterr().out
    assert "contains END: 0% of a, 100% of b, p = 0.0001" in summary
    assert r"c60\x1b" in summary
    assert "\x1b" not in summary


def test_compare_calls_the_files_by_their_names(capsys):
    assert main(["compare", "old.csv", "new.csv", "--names", "May", "June"]) == 1
    summary = capsys.readouterr().out
    assert summary.startswith("May: old.csv\nJune: new.csv\n")
    assert "0% of May, 100% of June" in summary
    assert " in May, against " in summary


def test_compare_as_json(capsys):
    assert main(["compare", "old.csv", "new.csv", "--json", "--resamples", "99"]) == 1
    result = json.loads(capsys.readouterr().out)
    [found] = result["differences"]
    assert (result["pvalue"], result["sizes"], found["examples_b"][0]) == (
        0.01,
        [60, 40],
        "c60\x1b",
    )
    assert (found["event"]["symbols"], found["event"]["at_end"]) == (["END"], False)


def test_drift_as_text_and_as_json(capsys):
    assert main(["drift", "both.csv"]) == 1
    assert r"At row 60 (id 'c60\x1b', 2024-01-01T01:00:00Z)" in capsys.readouterr().out
    assert main(["drift", "both.csv", "--json"]) == 1
    [change] = json.loads(capsys.readouterr().out)["changes"]
    assert (change["index"], change["id"]) == (60, "c60\x1b")
    assert (change["time"], change["differences"][0]["p_b"]) == ("2024-01-01T01:00:00.000000Z", 1)


def test_drift_prints_few_of_many_changes_unless_asked(tmp_path, capsys):
    (tmp_path / "many.txt").write_text("".join(f"go s{row // 200}\n" for row in range(3000)))
    for flags, printed in ([], 8), (["--all"], 14):
        assert main(["drift", "many.txt", *flags]) == 1
        summary = capsys.readouterr().out
        assert (summary.count("At row"), "--all" in summary) == (printed, not flags)
    main(["drift", "many.txt", "--json"])
    changes = json.loads(capsys.readouterr().out)["changes"]
    assert [change["importance"] > 0 for change in changes] == [True] * 14
    assert not any(name.startswith("_") for name in changes[0]["differences"][0])


@pytest.mark.parametrize("command", ["compare old.csv old.csv", "drift old.csv"])
def test_nothing_found_is_status_0(command, capsys):
    assert main(command.split()) == 0
    assert " found " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare old.csv absent.csv", "absent.csv"),
        ("compare old.csv new.csv --alpha 0.00001", "raise --resamples"),
        ("compare old.csv new.csv --alpha 2", "alpha must be"),
        ("drift both.csv --collapse", "collapsed"),
    ],
)
def test_an_error_is_status_2(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", ["compare a.txt b.txt", "drift a.txt"])
def test_no_verdict_is_status_2(command, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("a b " * 100)
    (tmp_path / "b.txt").write_text("c d " * 100)
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert ("No verdict" in printed.out, "--window" in printed.err) == (True, True)
    assert main([*command.split(), "--json"]) == 2
    assert "window" in json.loads(capsys.readouterr().out)["no_verdict"]
