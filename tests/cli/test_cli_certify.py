"""The command certify, and what learn proves and checks."""

import json

import pytest
from pdfalearn import Sample, certify, learn, load, read
from pdfalearn._certify.holdout import hold_out
from pdfalearn._cli import main

from tests.support.automata import REBER
from tests.support.sources import one_state


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    REBER.sample(4000, seed=0).write("old.txt", "lines")
    REBER.sample(4000, seed=1).write("new.txt", "lines")

    def run(command, status=0):
        assert main(command.split()) == status
        printed = capsys.readouterr()
        # Every command that reads traces first says what it read.
        first, _, rest = printed.err.partition("\n")
        assert status or first.startswith("pdfalearn: read ")
        return printed if status else printed._replace(err=rest)

    return run


def test_certify_is_the_python_call(run):
    one_state(6).save("model.json")
    expected = certify(load("model.json"), read("new.txt"), delta=0.1, mu=0.2, seed=3)
    command = "certify model.json new.txt --delta 0.1 --mu 0.2 --seed 3"
    assert run(command) == (f"{expected}\n", "")
    record = json.loads(run(f"{command} --json").out)
    assert record["tv"] == {"low": expected.tv.low, "high": expected.tv.high}
    assert record["misfits"][0]["text"] == str(expected.misfits[0])
    assert record["witness"]["text"] == str(expected.witness)
    assert json.loads(run(f"{command} --json --no-structure").out)["structure_pvalue"] is None


def test_certify_warns_of_the_training_file(run):
    assert run("learn old.txt -o model.json").err == ""
    assert "learned from" in run("certify model.json old.txt").err
    assert run("certify model.json new.txt").err == ""
    record = json.loads(run("certify model.json new.txt --no-fresh --json").out)
    assert (record["fresh"], record["tv"], record["tv_floor"]) == (
        False,
        {"low": 0, "high": 1},
        None,
    )
    assert "cut to 3 events" in run("certify model.json new.txt --depth 3").out


def test_learn_refuses_to_certify_weights_and_windows(run, tmp_path):
    rows = (f"{' '.join(map(str, word))},100\n" for word in REBER.sample(300, seed=0))
    (tmp_path / "weights.csv").write_text("path,n\n" + "".join(rows))
    assert "about 100 times" in run("learn weights.csv --sequence path --count n --certify", 2).err
    (tmp_path / "stream.txt").write_text("a b b a c " * 200)
    assert "cut from 1 case" in run("learn stream.txt --window 4 --certify", 2).err
    assert "--collapse" in run("learn stream.txt --window 4 --collapse --certify", 2).err


@pytest.mark.parametrize("flags", ["", "--collapse"])
def test_learn_certifies_the_model_that_it_saves_on_the_other_half(flags, run):
    printed = run(f"learn old.txt -o model.json --certify --mu 0.5 --seed 0 {flags}")
    model, (first, second) = load("model.json"), hold_out(read("old.txt", collapse=bool(flags)), 0)
    assert model.report.words_drawn == first.total == pytest.approx(2000, abs=150)
    assert printed.out.startswith(f"{model.report}\n{certify(model, second, mu=0.5, seed=0)}\n")
    of_all = certify(learn(read("old.txt")), read("old.txt"), fresh=False).prefix_linf
    assert printed.out.endswith(f"on any prefix is {of_all}.\n")
    assert printed.err == ""
    assert json.loads(run("learn old.txt -o - --certify").out)


def test_learn_says_in_one_line_what_the_model_misses(run):
    (line,) = run("learn old.txt -o model.json --max-states 2").err.splitlines()
    assert "the model misses something that the data shows" in line
    assert "state" in line


def test_bad_flags_are_named(run):
    assert "--mu needs --certify" in run("learn old.txt --mu 0.1", 2).err
    assert "cannot go with --templates" in run("learn old.txt --certify --templates", 2).err
    assert "--delta must be" in run("learn old.txt --certify --delta 2", 2).err


def test_the_learning_half_knows_nothing_of_the_other():
    sample = Sample([[f"s{i}"] for i in range(20)], marks=[[f"m{i}"] for i in range(20)])
    first, second = hold_out(sample, 0)
    assert sorted([*first, *second]) == sorted(sample)
    assert set(first.symbols) == {word[0] for word in first}
    assert [marks[0][1:] for marks in first.marks] == [word[0][1:] for word in first]
    assert len(first._core.categories()) == len(first)
    with pytest.raises(ValueError, match="at least two traces"):
        hold_out(Sample(["a"]), 0)


def test_fresh_log_lines_get_the_models_templates(run, tmp_path):
    for name, user in (("old.log", "ann"), ("new.log", "bob")):
        line = "Mar  9 10:00:00 box sshd[{0}]: session opened for user {1} on port {0}\n"
        users = [user, "cy", "di", "eve"] * 50
        lines = (line.format(index // 2, user) for index, user in enumerate(users * 2))
        (tmp_path / name).write_text("".join(lines))
    run("learn old.log --pattern syslog --templates -o model.json")
    record = json.loads(run("certify model.json new.log --pattern syslog --json").out)
    assert record["tv"]["high"] < 0.1
