"""The command report, and draw with a sample."""

from pathlib import Path

import pytest
from pdfalearn import learn, read, to_graphviz, to_html
from pdfalearn._cli import main

from tests.support.automata import REBER
from tests.support.pictures import needs_dot, page_data

pytestmark = needs_dot


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REBER.save("reber.json")
    REBER.sample(200, seed=0).write("a.txt")
    REBER.adjust(1, odds=4).sample(300, seed=1).write("b.txt")


def test_one_file_is_learned_and_shown(capsys):
    assert main(["report", "a.txt"]) == 0
    sample = read("a.txt")
    expected = to_html(learn(sample), sample=sample).html
    assert Path("report.html").read_text(encoding="utf-8") == expected
    assert "open report.html" in capsys.readouterr().err


def test_two_files_share_one_model(capsys):
    assert main(["report", "a.txt", "b.txt", "-o", "-"]) == 0
    page = capsys.readouterr().out
    assert "<h1>a.txt against b.txt</h1>" in page
    data = page_data(page)
    assert (data["samples"], data["facts"][2]["lines"][1]) == (
        [200, 300],
        "learned from 500 traces",
    )
    assert data["findings"]["differences"]


def test_the_page_names_no_case_no_folder_and_no_unused_column():
    Path("customers of acme").mkdir()
    paths = [f"customers of acme/{name}.csv" for name in ("before", "after")]
    for path, last in zip(paths, ("pay", "leave"), strict=True):
        rows = (f"user{n}@mail.test,{s},9" for n in range(60) for s in ("join", last))
        Path(path).write_text("case,activity,salary\n" + "\n".join(rows))
    assert main(["report", *paths]) == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert [text for text in ("mail.test", "acme", "salary") if text in page] == []
    assert "before.csv as csv" in page
    assert page_data(page)["traces"][0]["id"] == "row 0"
    assert main(["report", *paths, "--ids"]) == 0
    assert "user0@mail.test" in Path("report.html").read_text(encoding="utf-8")


def test_a_saved_model_is_shown_as_it_is(capsys):
    assert main(["report", "a.txt", "--model", "reber.json", "-o", "-"]) == 0
    assert capsys.readouterr().out == to_html(REBER, sample=read("a.txt")).html


@pytest.mark.parametrize(
    "command", ["report a.txt b.txt -o b.txt", "report a.txt --model reber.json -o reber.json"]
)
def test_no_input_is_overwritten(command, capsys):
    assert main(command.split()) == 2
    assert "also uses that file" in capsys.readouterr().err


def test_draw_takes_a_sample_and_a_colour(capsys):
    assert main(["draw", "reber.json", "--sample", "a.txt", "--color", "count"]) == 0
    assert capsys.readouterr().out == to_graphviz(REBER, sample=read("a.txt"), color="count").source
