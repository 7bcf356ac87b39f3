import json
from pathlib import Path

import polars as pl
import pytest
from pdfalearn import Predictor, load, read
from pdfalearn._cli import main
from polars.testing import assert_frame_equal

from tests.support.loans import loans, until
from tests.support.processes import events_of, on_day

pytestmark = pytest.mark.usefixtures("logs")

ATTRIBUTES = "--attributes amount --attributes channel --event-attributes score"
OPTIONS = {"durations": True, "attributes": ["amount", "channel"], "event_attributes": "score"}
CASES = Path(__file__).parents[1] / "formats/cases"
NOW = "2024-01-01T00:00"


def write_log(path, events):
    events.with_columns(time=pl.from_epoch("time")).drop("step").write_csv(path)


def predict(command):
    return main(["predict", *command.split()])


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log("past.csv", loans(300))
    write_log("open.csv", until(loans(20, seed=1), "check"))


def test_it_prints_what_the_library_gives(capsys):
    assert predict(f"past.csv open.csv --outcome cancel --now {NOW} --level 0.5 {ATTRIBUTES}") == 0
    predictor = Predictor.fit(read("past.csv", **OPTIONS), outcomes="cancel")
    expected = predictor.predict(read("open.csv", **OPTIONS), now=NOW, level=0.5)
    printed = pl.read_csv(capsys.readouterr().out.encode(), schema=expected.schema)
    assert_frame_equal(printed, expected)


def test_now_is_in_the_zone_of_the_times(capsys):
    assert predict("past.csv open.csv --timezone Asia/Tokyo --now 2024-01-01T09:00") == 0
    local = capsys.readouterr().out
    assert predict("past.csv open.csv --timezone Asia/Tokyo --now 2024-01-01T00:00Z") == 0
    assert capsys.readouterr().out == local


def test_a_saved_predictor_knows_which_columns_to_read(capsys):
    assert predict(f"past.csv open.csv --outcome cancel -o saved.json {ATTRIBUTES}") == 0
    first = capsys.readouterr().out
    assert predict("saved.json open.csv") == 0
    second = capsys.readouterr()
    assert second.out == first
    assert "warning" not in second.err


def test_a_column_that_the_open_cases_lack_is_refused(capsys):
    assert predict(f"past.csv -o saved.json {ATTRIBUTES}") == 0
    write_log("open.csv", until(loans(20, seed=1), "check").drop("score"))
    assert predict("saved.json open.csv") == 2
    assert "uses 'score' (--event-attributes score)" in capsys.readouterr().err


def test_rules_and_evaluation(capsys):
    assert predict(f"past.csv -o saved.json --rules {ATTRIBUTES}") == 0
    predictor = load("saved.json")
    assert capsys.readouterr().out.splitlines() == predictor.rules()["rule"].to_list()
    assert predict("saved.json past.csv --evaluate --json") == 0
    expected = predictor.evaluate(read("past.csv", **OPTIONS))
    assert json.loads(capsys.readouterr().out)["mae"] == pytest.approx(expected.mae)


@pytest.mark.parametrize("flags", ["", "--with-open", "--final close"])
@pytest.mark.parametrize("listed", ["all the open cases", "ten of them", "every case"])
def test_open_cases_in_the_history_are_not_learned_as_ended(capsys, flags, listed):
    def slow(rng):
        yield from [("open", 0), ("check", 0.001), ("close", rng.uniform(700, 900))]

    log = events_of(slow, 300).filter(pl.col("time") <= on_day(1000))
    running = log.filter(pl.len().over("case") < 3)
    log.write_csv("past.csv")
    {"ten of them": running[-20:], "every case": log}.get(listed, running).write_csv("open.csv")
    if (flags, listed) == ("--with-open", "every case"):
        assert predict("past.csv open.csv --with-open") == 2
        assert "no finished case" in capsys.readouterr().err
        return
    assert predict(f"past.csv open.csv --json --outcome close {flags}") == 0
    printed = capsys.readouterr()
    assert "warning" not in printed.err
    youngest = json.loads(printed.out)[-1]
    assert youngest["next"] == "close"
    assert youngest["p_close"] > 0.95


def test_the_file_of_running_cases_shows_what_the_times_cannot(capsys):
    """All cases start together, so nothing can be inferred."""
    steps = [(case, "open", "2024-01-01T00:00") for case in range(100)]
    closed = [(case, "close", f"2024-01-01T10:{case:02}") for case in range(10)]
    for path, rows in ("past.csv", steps + closed), ("open.csv", steps[10:]):
        pl.DataFrame(rows, schema=["case", "activity", "time"], orient="row").write_csv(path)
    assert predict("past.csv open.csv --json --outcome close") == 0
    assert json.loads(capsys.readouterr().out)[0]["p_close"] > 0.97


@pytest.mark.parametrize(
    ("flags", "seconds"),
    [
        ("", 6900),
        ("--now 2024-06-03T09:10", 3300),
        ("--timezone Asia/Tokyo --now 2024-06-03T09:10", 3300),
        ("--timezone Asia/Tokyo --now 2024-06-03T00:10Z", 3300),
    ],
)
def test_activities_wait_between_their_steps(capsys, flags, seconds):
    """A saved predictor keeps the zone, and takes `--now` in it too."""
    past, running = (str(CASES / f"waits_between_steps{end}.csv") for end in ("", "_open"))
    fitting = [past, running, "--start", "start time", "-o", "saved.json", *flags.split()]
    for command in fitting, ["saved.json", running, *flags.split()[-2:]]:
        assert main(["predict", *command, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)[0]["remaining"] == seconds


def test_an_id_does_not_become_a_formula():
    write_log("open.csv", until(loans(1), "check").with_columns(case=pl.lit("=1+1")))
    assert predict("past.csv open.csv --csv out.csv") == 0
    assert pl.read_csv("out.csv")["id"].item() == "'=1+1"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("past.csv open.csv --outcome nothing", "'nothing' is not in the sample"),
        ("past.csv open.csv --level 80", "level"),
        ("past.csv open.csv --now soon", "ISO text"),
        ("past.csv --evaluate", "need a second file"),
        ("past.csv open.csv --rules", "only one of"),
        ("past.csv open.csv --csv open.csv", "open.csv"),
        ("model.json open.csv", "holds a PDFA, not a Predictor"),
        ("saved.json open.csv --outcome pay", "--outcome is for fitting"),
    ],
)
def test_mistakes_are_named(capsys, command, message):
    before, predictor = Path("open.csv").read_bytes(), Predictor.fit(["ab"])
    predictor.save("saved.json")
    predictor.model.save("model.json")
    assert predict(command) == 2
    assert message in capsys.readouterr().err
    assert Path("open.csv").read_bytes() == before
