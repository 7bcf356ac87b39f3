"""Tables and XES that read back equal, and Abbadingo that FlexFringe parses."""

import random

import pytest
from pdfalearn import Sample, read

NAMES = [
    "a",
    "7",
    "NA",
    "é b",
    '"x",;y',
    "=1+1",
    "'=2",
    "'a",
    "-5",
    "<&>",
    "two\nlines",
    "concept:name",
]
FILES = ["log.csv", "log.tsv", "log.csv.gz", "log.parquet", "log.xes", "log.xes.gz"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("values", [None, [1e-300, -2.5, 1 / 3, 7e22, 1.234], NAMES])
def test_what_is_written_reads_back(tmp_path, name, values):
    rng = random.Random(1)
    words = [rng.choices(NAMES, k=rng.randrange(4)) for _ in range(40)]
    marks = values and [[rng.choice([*values, None]) for _ in word] for word in words]
    sample = Sample(words, marks=marks, ids=[f"@{row}" for row in range(40)])
    sample.write(tmp_path / name)
    back = read(tmp_path / name, mark=values and "mark")
    assert (back, list(back.ids)) == (sample, list(sample.ids))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("fraction", ["25", "000000001"])
def test_durations_become_timestamps(table, tmp_path, name, fraction):
    text = f"id,symb,time,age\n1,a,2024-01-01 10:00:00,30\n1,b,2024-01-01 10:00:01.{fraction},\n2,a,2024-02-01,\n"  # noqa: E501
    sample = table(text, "in.csv", durations=True, attributes="age")
    sample.write(tmp_path / name)
    back = read(tmp_path / name, durations=True, attributes="age")
    assert (back, list(back.start_times)) == (sample, list(sample.start_times))
    assert back.attributes["age"][0] == 30
    assert read(tmp_path / name, mark="mark") == sample


@pytest.mark.parametrize("name", FILES)
def test_counts_are_spelled_out_and_nothing_is_no_trace(tmp_path, name):
    Sample([[1], [], [2, 3]], counts=[2, 2, 1]).write(tmp_path / name)
    assert list(read(tmp_path / name)) == [("1",), ("1",), (), (), ("2", "3")]
    Sample([]).write(tmp_path / name)
    assert len(read(tmp_path / name)) == 0


def test_a_spreadsheet_runs_nothing(tmp_path):
    Sample([["=1+1", "-5"]]).write(tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text().splitlines()[1:] == [
        '"0","\'=1+1","true"',
        '"0","-5","true"',
    ]


@pytest.mark.parametrize(("format", "symbol"), [("csv", " a"), ("parquet", ""), ("xes", "a\x01")])
def test_a_symbol_that_would_change_is_refused(saved, format, symbol):
    with pytest.raises(ValueError, match="cannot hold the symbol"):
        Sample([[symbol]]).write(path := saved("old"), format)
    assert path.read_text() == "old"


def test_real_marks_as_flexfringe_parses_them(tmp_path):
    Sample([["a", "b", "a"]], marks=[[1e-7, 2, 1e22]]).write(path := tmp_path / "out.abbadingo")
    assert path.read_text() == f"1 2:f/t\n1 3 a:0.0000001 b:2.0 a:{10**22}.0\n"
    with pytest.warns(UserWarning, match="FlexFringe cannot parse negative marks"):
        Sample([["a"]], marks=[[-1]]).write(path)
    with pytest.warns(UserWarning, match="FlexFringe cannot parse the symbol 'a-b'"):
        Sample([["a-b"]]).write(path)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("zone", "written"), [("", "10:00:00"), ("+02:00", "08:00:00+00:00")])
def test_times_are_kept_with_a_zone_only_if_they_had_one(table, tmp_path, name, zone, written):
    rows = f"1,a,2024-01-01 10:00:00{zone}\n1,b,2024-01-02 11:00:00.5{zone}\n"
    sample = table(f"id,symb,time\n{rows}2,a,2024-02-01 00:00:00{zone}\n", "in.csv")
    sample[:].write(tmp_path / name)
    back = read(tmp_path / name)
    assert (back, list(back.times)) == (sample, list(sample.times))
    back.write(tmp_path / "again.csv")
    assert f'"2024-01-01T{written}"' in (tmp_path / "again.csv").read_text()


@pytest.mark.parametrize("name", FILES)
def test_plain_times_and_open_cases_are_kept(table, tmp_path, name):
    sample = table("id,symb,time\n1,a,5\n1,b,7.5\n2,a,9\n", "in.csv", final="b")
    sample.write(tmp_path / name)
    back = read(tmp_path / name, time="time" if "xes" in name else None, unfinished="unfinished")
    assert (back, list(back.times)) == (sample, [5, 7.5, 9])


@pytest.mark.parametrize("name", ["log.csv", "log.xes"])
def test_a_table_is_written_in_pieces(tmp_path, monkeypatch, name):
    sample = Sample([list("abcdefg"), [], ["a"], list("bc")], marks=[[None] * 7, [], [1], [2, 3]])
    sample.write(tmp_path / name)
    whole = (tmp_path / name).read_text()
    monkeypatch.setattr("pdfalearn._formats.write.tables._PIECE_ROWS", 2)
    sample.write(tmp_path / name)
    assert (tmp_path / name).read_text() == whole


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.xlsx", "a.csv.zst", "a.pkl", "a.xml.gz"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="file is written"):
        Sample(["ab"]).write(tmp_path / name)
    assert not list(tmp_path.iterdir())
