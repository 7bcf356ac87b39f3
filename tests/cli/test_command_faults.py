"""What every command does with outputs that cannot be written, and whom it blames for an error."""

import csv
import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from pdfalearn import learn, load, read
from pdfalearn._cli import inputs, main

from tests.support.automata import REBER

WRITERS = [
    "learn traces.txt -o",
    "score reber.json traces.txt -o",
    "sample reber.json --seed 0 -o",
    "detect traces.txt -o",
    "detect traces.txt traces.txt --false-alarm-rate 0.1 --csv",
]
posix_errors = pytest.mark.skipif(os.name != "posix", reason="Windows reports another error")
needs_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REBER.save("reber.json")
    REBER.sample(500, seed=0).write("traces.txt")
    Path("folder").mkdir()


def shell(line):
    command = ["sh", "-c", f'"$0" -m pdfalearn {line}', sys.executable]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("folder", "is a folder"),
        ("new/", "is a folder"),
        ("", "is empty"),
        ("absent/x", "no folder"),
        pytest.param("x" * 300, "too long", marks=posix_errors),
    ],
)
def test_an_output_is_refused_before_any_work(command, target, cause, capsys, monkeypatch):
    for reader in ("read_quietly", "load_model"):
        monkeypatch.delattr(inputs, reader)
    assert main([*command.split(), target]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_holds_one_file(name, capsys):
    assert main(["learn", "traces.txt", "-o", name, "--draw", "-"]) == 2
    assert capsys.readouterr().out == ""
    assert main(["learn", "traces.txt", "-o", name]) == 0
    Path("piped.json").write_text(capsys.readouterr().out)
    assert load("piped.json") == learn(read("traces.txt"))


@pytest.mark.parametrize("command", [*WRITERS, "draw reber.json -o"])
def test_a_name_in_gz_is_compressed(command):
    name = "x.dot" if command.startswith("draw") else "x.csv"
    assert main([*command.split(), name]) == main([*command.split(), f"{name}.gz"]) < 2
    packed, plain = gzip.decompress(Path(f"{name}.gz").read_bytes()), Path(name).read_bytes()
    if plain.startswith(b"{"):
        assert inputs.is_saved(f"{name}.gz")
        assert str(load(f"{name}.gz")) == str(load(name))
    else:
        assert packed == plain


@pytest.mark.parametrize(
    "command",
    [
        "learn traces.txt -o x.zst",
        "score m.json traces.txt -o x.xlsx",
        "score m.json traces.txt -o x.json",
        "detect traces.txt traces.txt --csv x.xlsx",
        "sample m.json -o x.xlsx",
        "sample m.json -o x.json",
    ],
)
def test_a_name_that_promises_another_format_is_refused(command, capsys):
    assert main(["learn", "traces.txt", "-o", "m.json"]) == 0
    assert main(command.split()) == 2
    assert " is written" in capsys.readouterr().err
    assert not list(Path().glob("x.*"))


def test_a_packed_detector_is_known_as_one(capsys):
    assert main(["detect", "traces.txt", "-o", "saved.gz"]) == 0
    capsys.readouterr()
    assert main(["detect", "saved.gz", "traces.txt"]) < 2
    assert "read saved.gz" not in capsys.readouterr().err


def test_a_table_has_the_format_of_its_name():
    for name in ("x.csv", "x.tsv", "x.parquet"):
        assert main(["score", "reber.json", "traces.txt", "-o", name]) == 0
    expected = pl.read_csv("x.csv")
    assert expected.equals(pl.read_csv("x.tsv", separator="\t"))
    assert expected.equals(pl.read_parquet("x.parquet"))


@needs_full
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_standard_error_changes_no_result_and_no_status(redirection):
    assert shell(f"learn traces.txt -o - >model.json {redirection}").returncode == 0
    assert load("model.json") == learn(read("traces.txt"))
    scored = shell(f"score model.json traces.txt {redirection}")
    assert (scored.returncode, len([*csv.reader(io.StringIO(scored.stdout))])) == (0, 501)
    for faulty in ("learn absent.txt", "learn --absent"):
        failed = shell(f"{faulty} {redirection}")
        assert (failed.returncode, failed.stdout) == (2, "")


@needs_full
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
def test_a_result_that_is_lost_is_an_error(redirection):
    for command in ("draw reber.json", "--help"):
        failed = shell(f"{command} {redirection}")
        assert failed.returncode == 2
        assert failed.stderr.startswith("pdfalearn: error: standard output: ")
        assert failed.stderr.count("\n") == 1
    assert shell(f"draw reber.json -o x.dot {redirection}").returncode == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_a_closed_input_is_named():
    assert "standard input: it is closed" in shell("learn - <&-").stderr


@pytest.mark.parametrize(
    "command",
    [
        "learn traces.txt --alergia 3",
        "learn traces.txt --max-states 0",
        "learn traces.txt --threads 5000",
        "learn traces.txt --certify --delta 2",
        "learn traces.txt --certify --mu -1",
        "learn traces.txt --max-line-bytes 0",
        "compare traces.txt traces.txt --resamples -1",
        "compare traces.txt traces.txt --alpha 3",
        "detect traces.txt --false-alarm-rate 3",
        "sample reber.json -n -1",
        "sample reber.json --seed 99999999999999999999",
        "ask reber.json --quantile 3",
        "ask reber.json --adjust 1 --odds -1",
        "draw reber.json --max-edges -1",
    ],
)
def test_a_wrong_value_is_blamed_on_its_flag(command, capsys):
    assert main(command.split()) == 2
    assert f"error: {command.split()[-2]} " in capsys.readouterr().err
