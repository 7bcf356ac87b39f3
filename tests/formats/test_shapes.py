"""Tables that are not one tidy row for each event: their order, their cuts, and traces in cells."""

import itertools
import random

import pandas as pd
import polars as pl
import pytest
from pdfalearn import FormatError, Sample, read


def log(seed):
    """Events in order of time, with many ties."""
    rng = random.Random(seed)
    times = itertools.accumulate(rng.choice([0, 0, 1, 2, 30]) for _ in range(300))
    return [(rng.choice("uvw"), rng.choice("abcd"), time) for time in times]


def sample_of(rows, **options):
    frame = pl.DataFrame(rows, schema=["case", "activity", "time"], orient="row")
    return Sample.from_frame(frame, time_unit="s", **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_table_reads_the_same_upside_down(seed):
    forwards, backwards = (sample_of(log(seed)[::step], durations=True) for step in (1, -1))
    assert (backwards, list(backwards.ids)) == (forwards, list(forwards.ids))
    assert "newest first" in backwards.summary().order
    assert "newest first" not in forwards.summary().order


def test_one_late_row_among_ties_does_not_reverse_them():
    rows = [(case, symbol, 5) for case in "uvwxyz" for symbol in "abc"] + [("z", "d", 4)]
    assert sample_of(rows)[1] == ("a", "b", "c")


@pytest.mark.parametrize("gap", [None, 20])
@pytest.mark.parametrize("window", [None, 3, 45.0])
def test_cuts_against_a_plain_loop(gap, window):
    traces, runs, latest = [], {}, {}
    for case, symbol, time in (rows := log(5)):
        if case not in runs or (gap and time - runs[case][-1] > gap):
            runs[case], latest[case] = [], None
        runs[case].append(time)
        position = time - runs[case][0] if isinstance(window, float) else len(runs[case]) - 1
        slot = position // (window or 10**9)
        if latest[case] is None or latest[case][0] != slot:
            traces.append((time, []))
            latest[case] = slot, traces[-1][1]
        latest[case][1].append(symbol)
    sample = sample_of(rows, gap=gap, window=window, durations=True)
    found = zip(
        sample.start_times.astype("datetime64[s]").astype(int), map(list, sample), strict=True
    )
    assert sorted(found) == sorted(traces)
    assert sorted(sample.start_times) == list(sample.start_times)
    assert len(set(sample.ids)) == len(sample)
    assert {marks[0] for marks in sample.marks} == {None}


def test_windows_of_a_file_of_traces_keep_marks_labels_and_empty_traces(saved):
    sample = read(saved("3 2\nx 3 a:1 b:2 a:3\ny 0\nz 2 a:4 a:5\n"), window=2)
    assert sample.marks == ((1, 2), (3,), (), (4, 5))
    assert list(sample.attributes["label"]) == [*"xxyz"]


@pytest.mark.parametrize(
    "cell",
    [
        """['a b', "c,d", 'e']""",
        '["a b","c,d","\\u0065"]',
        "['a b' 'c,d'\n 'e']",
        '{a b,"c,d",e}',
        "('a b', 'c,d', 'e',)",
        "a b -> c,d -> e",
        "a b>c,d>e",
    ],
)
def test_spellings_of_a_trace_in_a_cell(cell):
    frame = pl.DataFrame({"path": [cell, None, ""]})
    assert list(Sample.from_frame(frame, sequence="path")) == [("a b", "c,d", "e"), (), ()]


@pytest.mark.parametrize("cell", ["[1 2 ... 9]", "[[1], [2]]", "['a', 'b"])
def test_a_list_that_is_not_whole_is_refused(cell):
    with pytest.raises(FormatError, match=r"row 2 .*split="):
        Sample.from_frame(pl.DataFrame({"path": ["[1]", "[2]", cell]}), sequence="path")


def test_lists_in_frames_keep_their_integers():
    lists = [[1, 2], [], [3]]
    for frame in (pd.DataFrame({"steps": lists}), pl.DataFrame({"steps": lists})):
        assert [*map(list, Sample.from_frame(frame))] == lists
    assert Sample.from_frame(pd.DataFrame({"steps": [[1], ["a", 2]]}))[1] == ("a", "2")


def test_records_in_lists_have_times_and_marks(table):
    text = '{"id": "s", "n": 2, "e": [{"symb": "a", "ts": 1}, {"symb": "b", "ts": 4}]}\n{"id": "t", "n": 1, "e": []}\n'  # noqa: E501
    sample = table(text, "log.jsonl", durations=True, time_unit="s", count="n")
    assert (sample.marks, list(sample.ids), list(sample.counts)) == (
        ((None, 3), ()),
        [*"st"],
        [2, 1],
    )


def test_a_row_longer_than_any_at_the_top(table):
    sample = table("v,a\n" * 200 + "w,a,b,,\nx,a,b,c\n", header=False, case="1", sequence="2:")
    assert list(sample[-3:]) == [("a",), ("a", "b"), ("a", "b", "c")]


def test_doubts_about_rows_of_traces(table):
    with pytest.raises(FormatError, match="is the total"):
        table("path,n\na > b,2\nb,3\na,1\nTotal,6\n", sequence="path", count="n")
    with pytest.raises(FormatError, match="line 3: a cell between two symbols is missing"):
        table("a,b,c\nx,y,\nx,NA,z\n", sequence="a:c")
    with pytest.raises(FormatError, match='split=";"'):
        table("path,n\na;b;c,1\na;c;b,2\n", sequence="path")
    assert table("path\na;b;c\n", sequence="path", split=";")[0] == ("a", "b", "c")


@pytest.mark.parametrize("count", ["-1", "1.5", "", "many"])
def test_what_is_no_count(table, count):
    cell = f"'{count}'" if count else "the empty cell"
    with pytest.raises(FormatError, match=f"line 3: {cell} in 'n' is not a count"):
        table(f"path,n\na,2.0\nb,{count}\n", sequence="path", count="n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{0}.125 {0}.375 1.25 2.50", "measurements"),
        ("w{0} x{0}", "only once"),
        ('<b>x</b> id="{1}"', "markup"),
        ("a;b;c{1} a;b;d;e", 'split=";"'),
        ("{1}", "one event"),
        ("job{0} a b c a", "id or a time"),
        ("log in\tlog out{1}\tpay\tlog in", "tabs and spaces"),
    ],
)
def test_doubts_about_lines(saved, line, message):
    lines = [line.format(row, row % 3) for row in range(30)]
    path = saved("\n".join([lines[0].replace("a;b;d;e", "a;b;d").removesuffix("\tlog in"), *lines]))
    if message in ("measurements", "only once", "markup"):
        with pytest.warns(UserWarning, match=message):
            assert read(path) == read(path, format="lines")
    else:
        with pytest.raises(FormatError, match=message):
            read(path)
    assert len(read(path, format="lines")) == 31


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\nc\n", {"split": ","}),
        ("a,b\nc\n", {"header": False, "sequence": "1", "split": ","}),
        ('x,"a,b"\ny,c\n', {"header": False, "sequence": "2", "split": ","}),
        ("x;a,b\ny;c\n", {"header": False, "sequence": "2", "split": ","}),
        ("id,letters\nx,ab\ny,c\n", {"sequence": "letters", "split": ""}),
        ("['a', 'b']\n['c']\n", {"header": False, "sequence": "1", "separator": "|"}),
    ],
)
def test_split_beside_the_separator(table, text, options):
    assert list(table(text, **options)) == [("a", "b"), ("c",)]


def test_doubts_about_tables(table):
    with pytest.raises(FormatError, match='sequence="event"'):
        table("case,event\n1,a > b\n2,a > c\n3,b > c\n")
    text = "case,activity,date,time\n1,b,2024-05-20,5\n1,a,2024-05-19,12\n"
    with pytest.raises(FormatError, match="start again each day"):
        table(text)
    assert table(text, time=["date", "time"])[0] == ("a", "b")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("log.txt", "{0}>x\n{1}\n", {"split": ">"}),
        ("log.csv", "path\n{0}>x\n{1}\n", {"sequence": "path"}),
        ("log.jsonl", '["{0}", "x"]\n["{1}"]\n', {}),
        ("log.log", "1 {0}\n\x1b[32m1 x\x1b[0m\n2 {1}\n", {"pattern": "(?P<case>.) (?P<text>.*)"}),
    ],
)
def test_symbols_that_look_alike_are_one(table, name, text, options):
    sample = table(text.format("é b", "e\u0301\xa0b"), name, **options)
    assert list(sample) == [("é b", "x"), ("é b",)]
