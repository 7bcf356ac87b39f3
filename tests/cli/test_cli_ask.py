import csv
import json

import pytest
from pdfalearn import GPDFA, Sample, learn, read
from pdfalearn._cli import main

from tests.support.automata import REBER
from tests.support.marked_automata import TIMED


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    REBER.save("reber.json")
    TIMED.save("timed.json")

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_json_has_the_python_answers(run):
    flags = "--after 0 2 --reach 3 --avoid 1 --count 4 5 --time-to 5 --quantile 0.9 --within 2"
    found, after = json.loads(run(f"ask reber.json --json {flags}").out), [0, 2]
    assert found["reach"] == REBER.reach(3, after=after, avoid=1)
    assert found["expected_count"] == REBER.expected_count([4, 5], after=after)
    time, record = REBER.time_to(5, after=after), found["time_to"]
    assert (record["mean"], record["median"], record["unit"]) == (time.mean, time.median, "steps")
    assert (record["quantiles"], record["within"]) == ({"0.9": time.quantile(0.9)}, time.cdf(2))


def test_tables_as_json_and_as_csv(run):
    found = json.loads(run("ask reber.json --json --attribution 5 --edges --states").out)
    assert found["attribution"] == REBER.attribution(5).to_dicts()
    assert found["edges"] == REBER.to_frame().to_dicts()
    assert found["states"] == REBER.state_frame().to_dicts()
    rows = list(csv.DictReader(run("ask reber.json --states").out.splitlines()))
    assert rows[2]["example"] == "0 > 1"


def test_sentences_and_what_ifs(run):
    assert run("ask timed.json").out == f"{TIMED.time_to()}\n"
    assert (
        run("ask timed.json --reach a --adjust a --odds 0.5").out == "Probability of a: 0.818182\n"
    )
    slower = json.loads(run("ask timed.json --json --adjust a --time-factor 2 --state 1").out)
    assert slower["time_to"]["mean"] == pytest.approx(0.9 * (1 + 0.9 * 6) / 0.19)


def test_a_warning_is_in_the_json_too(run):
    learn(Sample(["ab"], counts=[500]), max_states=1).save("poor.json")
    printed = run("ask poor.json --reach b --json")
    [warning] = json.loads(printed.out)["warnings"]
    assert "100% of the 500 training traces" in warning
    assert warning in printed.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reach 9", "'9' is not in the alphabet"),
        ("--reach 1 --after 5", "position 0"),
        ("--time-to 0 --after 0", "cannot be reached"),
        ("--count 1 --avoid 2", "--avoid is for --reach"),
        ("--attribution 5 --after 0", "--after does not apply"),
        ("--odds 2", "takes --adjust"),
        ("--adjust 1", "takes --adjust"),
        ("--adjust 1 --odds -2", "--odds must be"),
    ],
)
def test_errors(flags, message, run):
    printed = run(f"ask reber.json {flags}", 2)
    assert (printed.out, message in printed.err) == ("", True)


def test_sample_continues_a_prefix(run):
    lines = run("sample reber.json -n 5 --prefix 0 2 --seed 0").out.splitlines()
    assert lines == [" ".join(map(str, w)) for w in REBER.sample(5, prefix=[0, 2], seed=0)]


def test_score_says_when_its_numbers_are_densities(run, tmp_path):
    (tmp_path / "marks.abbadingo").write_text("1 1\n1 2 a:0.002 a:0.003\n")
    (tmp_path / "plain.txt").write_text("0 2 5 5\n")
    for flags in "", "--running":
        assert "log densities" in run(f"score timed.json marks.abbadingo {flags}").err
    assert "densities" not in run("score reber.json plain.txt").err


@pytest.mark.parametrize("name", ["log.csv", "log.xes", "log.parquet"])
def test_a_simulated_log_reads_back_with_its_times(name, tmp_path):
    model = GPDFA(TIMED.pdfa, dict(TIMED.marks), seconds=True)
    model.save(tmp_path / "model.json")
    flags = ["-n", "50", "--seed", "1", "--start", "2025-01-06", "--arrivals", "30min"]
    assert main(["sample", str(tmp_path / "model.json"), *flags, "-o", str(tmp_path / name)]) == 0
    drawn = model.sample(50, seed=1, start="2025-01-06", arrivals="30min")
    drawn = drawn[[len(trace) > 0 for trace in drawn]]
    found = read(tmp_path / name, durations=True)
    found = found[[len(trace) > 0 for trace in found]]
    assert [list(map(str, trace)) for trace in found] == [list(map(str, trace)) for trace in drawn]
    assert (found.start_times == drawn.start_times).all()
    for own, expected in zip(found.marks, drawn.marks, strict=True):
        assert own[1:] == pytest.approx(expected[1:], abs=2e-3)
