"""The commands learn, score, sample and draw."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pdfalearn import PDFA, Alergia, learn, load, read, to_graphviz
from pdfalearn._cli import main

from tests.support.automata import REBER
from tests.support.marked_automata import TIMED

MAKE_LOG = Path(__file__).parents[2] / "examples" / "make_log.py"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with traces.txt and reber.json, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    REBER.save("reber.json")
    REBER.sample(500, seed=0).write("traces.txt")

    def run(command, status=0):
        try:
            found = main(command.split())
        except SystemExit as exit:
            found = exit.code
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--max-states 3", {"max_states": 3}),
        ("--refine", {"refine": True}),
        ("--alergia 0.01", {"test": Alergia(0.01)}),
        ("--no-smoothing --threads 1", {"smoothing": False}),
    ],
)
def test_learn_is_the_python_call(flags, options, run):
    printed = run(f"learn traces.txt -o model.json --draw model.dot {flags}")
    expected = learn(read("traces.txt"), **options)
    assert (load("model.json"), load("model.json").report) == (expected, expected.report)
    assert Path("model.dot").read_text(encoding="utf-8") == to_graphviz(expected).source
    assert printed.out == f"{expected.report}\n"
    _, *warnings = printed.err.splitlines()
    assert ["the model misses" in line for line in warnings] == [True] * ("max_states" in options)


def test_learn_says_when_nothing_is_kept(run):
    assert "nothing was saved" in run("learn traces.txt").err


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_the_example_log_from_file_to_picture(run):
    for name in ("orders.csv", "again.csv"):
        subprocess.run([sys.executable, MAKE_LOG, name, "--cases", "1000"], check=True)
    assert Path("orders.csv").read_bytes() == Path("again.csv").read_bytes()
    run("learn orders.csv --durations -o model.json --draw model.svg")
    picture = Path("model.svg").read_text(encoding="utf-8")
    assert "take payment" in picture
    assert " min" in picture
    packing = load("model.json").next_events(["place order", "take payment"])[0]
    assert (packing.symbol, packing.law.median) == ("pack", pytest.approx(3 * 3600, rel=0.1))
    assert table(run("score model.json orders.csv --durations").out)[0]["trace"] == "order-00001"
    assert "without --durations" in run("score model.json orders.csv --no-saved-options").err
    assert table(run("sample model.json --seed 0").out)[0]["symbol"] == "place order"
    run("draw model.json -o model.png")
    assert Path("model.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_dot_does_not_lose_the_model(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install graphviz" in run("learn traces.txt -o model.json --draw model.svg", 2).err
    assert load("model.json").nb_states == 7
    assert not Path("model.svg").exists()


@pytest.mark.parametrize("running", [False, True])
def test_score(running, run):
    printed = run("score reber.json traces.txt" + " --running" * running)
    sample = read("traces.txt")
    scores = [float(row["log_probability"]) for row in table(printed.out)]
    assert scores == REBER.log_probability(sample, not running).tolist()
    assert (f"{REBER.bits_per_symbol(sample):.4f} bits" in printed.err) != running


def test_score_with_counts_and_a_foreign_symbol(run):
    Path("odd.txt").write_text("0 new\n0 new\n")
    assert "'new'" in run("score reber.json odd.txt --collapse -o scores.csv").err
    assert Path("scores.csv").read_text() == "trace,length,count,log_probability\n0,2,2,-inf\n"


def test_sample(run):
    expected = REBER.sample(20, seed=1)
    lines = run("sample reber.json -n 20 --seed 1").out.splitlines()
    assert lines == [" ".join(map(str, word)) for word in expected]
    for name, flags in [("a.txt", ""), ("a.csv", ""), ("a.train", "--format pautomac")]:
        run(f"sample reber.json -n 20 --seed 1 -o {name} {flags}")
        assert read(name) == expected


def test_sampled_marks_and_empty_traces_are_kept(run):
    TIMED.save("timed.json")
    rows, expected = table(run("sample timed.json -n 50 --seed 0").out), TIMED.sample(50, seed=0)
    assert () in list(expected)
    assert len({row["case"] for row in rows}) == 50
    assert [float(row["mark"]) for row in rows if row["symbol"]] == [*sum(expected.marks, ())]


def test_sampled_symbols_do_not_become_formulas(run):
    PDFA(1, 1, {0: {"=1 + 1": (1, 1)}}, symbols=["=1 + 1"]).save("odd.json")
    assert table(run("sample odd.json -n 1").out) == [{"case": "0", "symbol": "'=1 + 1"}]


def test_draw_prints_dot_text(run):
    printed = run("draw reber.json --max-states 3 --direction down")
    assert printed.out == to_graphviz(REBER, max_states=3, direction="down").source


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn absent.txt", "error: absent.txt: No such file"),
        ("learn traces.txt -o traces.txt", "also uses that file"),
        ("learn traces.txt -o absent/model.json", "no folder"),
        ("learn traces.txt --draw model.doc", "must end in"),
        ("learn traces.txt --alergia 2", "--alergia must"),
        ("learn traces.txt --max-states 0", "error: --max-states must be at least 1"),
        ("learn traces.txt --durations", "durations"),
        ("score traces.txt reber.json", "traces.txt: not a saved pdfalearn model"),
        ("sample reber.json -n -1", "n must be at least 0"),
        ("sample reber.json -n 1000000000000000", "memory"),
        ("sample reber.json -o a.xlsx", "no .xlsx file is written"),
        ("draw absent.json", "absent.json"),
    ],
)
def test_errors_exit_with_2_and_lose_nothing(command, message, run):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, 2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_without_traces_is_named(run):
    Path("empty.txt").touch()
    for command in ("learn", "compare traces.txt", "drift", "detect"):
        assert "empty.txt: it holds no traces" in run(f"{command} empty.txt", 2).err


def test_score_says_when_the_marks_do_not_count(run):
    Path("timed.dat").write_text("1 1\n1 1 0:1.5\n")
    assert "made without marks" in run("score reber.json timed.dat --format abbadingo").err


def test_learn_explains_its_decisions(tmp_path, capsys):
    (tmp_path / "log.txt").write_text("a x\n" * 60 + "b x\n" * 40)
    assert main(["learn", str(tmp_path / "log.txt"), "--explain", "-o", str(tmp_path / "m")]) == 0
    assert "\nmerged: [b] beside [a] (seen 40 times, +" in capsys.readouterr().out
