"""What the commands share: their options for reading, and their ways of writing users' text."""

import argparse
import csv
import inspect
import json
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from pdfalearn import END, PDFA, FormatError, read
from pdfalearn._cli import inputs, main, output
from pdfalearn._formats.options import FORMATS, ReadOptions
from pdfalearn._util.text import printable


def arguments(*flags):
    parser = argparse.ArgumentParser()
    inputs.add_read_options(parser)
    return parser.parse_args(flags, argparse.Namespace(threads=None))


def test_commands_have_every_option_of_read():
    own = set(inspect.signature(read).parameters) - {"path", "progress", "table_options"}
    assert set(vars(arguments())) == own | set(ReadOptions.declared)
    assert tuple(arguments("--format", name).format for name in FORMATS) == FORMATS


def test_help_does_not_import_what_is_slow():
    code = "import sys, pdfalearn._cli as cli; cli._parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dataclasses", "graphviz", "numpy", "polars"} & set(loaded)


def test_messages_name_flags_that_work(tmp_path, capsys):
    path = tmp_path / "log.csv"
    path.write_text("id,symb,time\n1,a,01/02/2024\n1,b,02/01/2024\n")
    assert main(["inspect", str(path)]) == 2
    assert "--dayfirst or --no-dayfirst decides" in capsys.readouterr().err
    assert inputs.read_sample(path, arguments("--dayfirst"))[0] == ("b", "a")
    assert inputs.read_sample(path, arguments("--no-dayfirst"))[0] == ("a", "b")
    assert inputs.read_sample(path, arguments("--no-time")).start_times is None
    assert main(["inspect", str(path), "--max-line-bytes=5"]) == 2
    assert "--max-line-bytes raises" in capsys.readouterr().err


def test_an_error_has_its_place_and_its_options_and_a_cell_is_never_respelled(tmp_path, capsys):
    path = tmp_path / "log.csv"
    path.write_text("id,symb,time\n1,a,2024-01-01\n1,b,see time=False\n")
    with pytest.raises(FormatError) as caught:
        read(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.place.source, error.place.number) == (str(path), 3)
    assert error.options == ("time_format", "order", "time")
    assert main(["inspect", str(path)]) == 2
    assert re.search("'see time=False' .* --no-time ignores", capsys.readouterr().err)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "\r=1"]
    harmless = ["a;=1", "a\n=1", 'say "a"', "-1", "007"]
    rows = [[text, -0.5, None] for text in formulas + harmless]
    output.write_csv(["text", "number", "none"], rows, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        _, *found = csv.reader(file)
    assert found == [[text, "-0.5", ""] for text in ["'" + f for f in formulas] + harmless]


def test_json_is_strict(capsys):
    output.write_json({"a": np.array([np.inf, 1.5]), 2: (np.int64(3), END, frozenset("ba"))})
    assert json.loads(capsys.readouterr().out) == {"a": [None, 1.5], "2": [3, "END", ["a", "b"]]}


def test_text_cannot_steer_a_terminal():
    assert printable("é\x1b[2J\n\u202e") == r"é\x1b[2J\n\u202e"


def test_only_tables_import_polars(tmp_path):
    (tmp_path / "a.txt").write_text("a b\n")
    code = "import pdfalearn, sys; pdfalearn.read(sys.argv[1]); sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.txt"], check=True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_piped_output_is_utf_8_in_any_locale(tmp_path, encoding):
    PDFA(1, 1, {0: {"é≤": (1, 1.0)}}, symbols=["é≤"]).save(tmp_path / "model.json")
    command = [sys.executable, "-m", "pdfalearn", "sample", tmp_path / "model.json", "-n", "1"]
    piped = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert piped.strip() == "é≤".encode()


def test_a_panic_is_an_error_and_not_a_finding(monkeypatch, capsys):
    def panic(_):
        raise BaseException("as PyO3 raises it")

    monkeypatch.setattr(inputs, "load_any_model", panic)
    assert main(["draw", "model.json"]) == 2
    assert "as PyO3 raises it" in capsys.readouterr().err
