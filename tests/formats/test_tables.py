"""Event tables: CSV as people save it, data frames and Parquet."""

import gzip
import random
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pdfalearn import FormatError, LimitError, Sample, read

CLEAN = """case,activity,timestamp,cost
NA,Café order,2024-01-13 09:00:00,1234.5
NA,Pay,2024-01-13 09:00:30,2
007,Café order,2024-02-01 15:00:00,0.25
007,Ship,2024-02-02 15:00:00,
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR, and none at the end": CLEAN.strip().replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "a title": 'sep=,\nOrders, "all of them\n\n' + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("Pay", '"Pay"'),
    "unsorted": HEADER + "".join(ROWS[::-1]),
    "two files joined": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "short and long rows": CLEAN.replace(",\n", "\n").replace(",2\n", ",2,,\n"),
    "look-alike symbols": CLEAN.replace("Café order", "Cafe\u0301\xa0order", 1),
    "other names": "Case ID,CONCEPT:NAME,Complete Timestamp,Cost\n" + "".join(ROWS),
    "FlexFringe's names": "id:who,symb:what,time,cost\n" + "".join(ROWS),
    "date and time apart": CLEAN.replace("timestamp", "date,time")
    .replace(" 09", ",09")
    .replace(" 15", ",15"),
    "n/a": CLEAN.replace(",\n", ",n/a\n"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("name", ["log.csv", "log.txt"])
def test_a_file_as_people_save_it(table, form, name):
    sample = table(SAVED[form], name, mark="cost")
    assert list(sample) == [("Café order", "Pay"), ("Café order", "Ship")]
    assert list(sample.ids) == ["NA", "007"]
    assert sample.marks == ((1234.5, 2.0), (0.25, None))
    assert list(sample.start_times) == [
        np.datetime64(t) for t in ("2024-01-13T09", "2024-02-01T15")
    ]


@pytest.mark.parametrize(
    "format",
    [
        "%Y/%m/%d %H:%M:%S.000",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M UTC",
        "%Y%m%dT%H%M%S",
        "%d.%m.%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%d/%m/%Y, %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %I:%M%p",
        "%d-%b-%Y %H:%M",
        "%d-%b-%y %H:%M",
        "%d %B %Y %H:%M",
        "%B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_spellings_of_dates(table, format):
    times = [datetime(2024, 2, 1, 15, 4), datetime(2024, 9, 13, 0, 30)]
    text = "id;symb;time\n" + "".join(f"{i};a;{t.strftime(format)}\n" for i, t in enumerate(times))
    assert list(table(text).start_times) == [np.datetime64(time) for time in times]


@pytest.mark.parametrize(
    ("mark", "fractions"),
    [
        (".", ["5", "75"]),
        (".", ["500000", "750000"]),
        (",", ["500", "750000"]),
        (":", ["500", "750"]),
    ],
)
def test_a_given_format_reads_fractions_as_strptime_does(gaps, mark, fractions):
    times = [f"2024-01-15 10:00:00{mark}{fraction}" for fraction in fractions]
    assert gaps(*times, time_format=f"%Y-%m-%d %H:%M:%S{mark}%f") == [0.25]


@pytest.mark.parametrize(
    ("time", "format", "message"),
    [("10:00:00", "%H:%M:%S", "with its year"), ("2024-01-15", "%Y-%m-%d%z%Q", "cannot be used")],
)
def test_a_format_that_cannot_serve_is_blamed_and_not_the_file(gaps, time, format, message):
    with pytest.raises(ValueError, match=f"^time_format .*{message}"):
        gaps(time, time_format=format)


def test_spellings_may_mix(gaps):
    assert gaps("2024-01-13", "2024-01-13 00:01", "13/1/2024 0:02:00.5") == [60, 60.5]


def test_order_is_exact_across_offsets(gaps):
    times = "2024-01-01T12:00:00.000000002+02:00", "2024-01-01T10:00:00.000000001Z"
    assert gaps(*times, "2024-01-01T05:00:01.000000002-05") == [1e-9, 1]
    assert gaps(2**62 + 1, 2**62, time_unit="ns") == [1e-9]
    assert gaps("0,5", "-1,5", "-2", time_unit="min") == [30, 120]
    assert gaps("1500-01-01", "9999-01-01") == [
        (datetime(9999, 1, 1) - datetime(1500, 1, 1)).total_seconds()
    ]


@pytest.mark.parametrize(
    ("times", "given", "option", "seconds"),
    [
        (["01/02/2024", "02/02/2024"], {}, {"dayfirst": True}, 86400),
        (["01/02/2024", "02/02/2024"], {}, {"dayfirst": False}, 31 * 86400),
        (["20240131", "20240201"], {}, {"time_format": "%Y%m%d"}, 86400),
        (["20240131", "20240201"], {}, {"time_unit": "s"}, 70),
        (["202401312359", "202402010000"], {}, {"time_format": "%Y%m%d%H%M"}, 60),
        (["20240131235959", "20240201000000"], {}, {"time_format": "%Y%m%d%H%M%S"}, 1),
        (["24-01-15", "24-01-16"], {}, {"time_format": "%y-%m-%d"}, 86400),
        (["2024-01-01 12:00", "2024-01-01 12:00Z"], {}, {"timezone": "Europe/Paris"}, 3600),
        (
            ["2024-10-27 02:30", "2024-10-27 03:00"],
            {"timezone": "CET"},
            {"ambiguous": "latest"},
            1800,
        ),
        (
            ["2024-10-27 02:30", "2024-10-27 03:00"],
            {"timezone": "CET"},
            {"ambiguous": "earliest"},
            5400,
        ),
        (["1.000", "2.000"], {"time_unit": "s"}, {"decimal": ","}, 1000),
        (["1,000", "2,000"], {"time_unit": "s"}, {"decimal": ","}, 1),
    ],
)
def test_doubt_is_a_message_and_an_option(gaps, times, given, option, seconds):
    with pytest.raises(FormatError, match=f"line 2: .*{next(iter(option))}="):
        gaps(*times, **given)
    assert gaps(*times, **given, **option) == [seconds]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["2024-01-02", "2024-01-01"], {"order": "file"}, "negative duration"),
        (["2024-01-01", "2024-02-30"], {}, "not a real date"),
        (["13/01/2024", "01/13/2024"], {}, "not a real date"),
        (["2024-01-01", "soon"], {}, "time_format="),
        (["2024-01-01", "2024-01-01 10:00 EST"], {}, "time_format="),
        (["2024-03-31 01:00", "2024-03-31 02:30"], {"timezone": "CET"}, "skipped"),
        (["1", "inf"], {}, "not a finite time"),
        (["1", "2024-01-01"], {}, "not a number"),
    ],
)
def test_faulty_times(gaps, times, options, message):
    with pytest.raises(FormatError, match=f"line 3: .*{message}"):
        gaps(*times, **options)


def test_times_of_no_known_unit_or_name_are_pointed_out(table, gaps):
    with pytest.warns(UserWarning, match="time_unit="):
        assert gaps(3, 10) == [7]
    with pytest.warns(UserWarning, match="time_unit="):
        assert gaps(20240131, 20240132) == [1]
    with pytest.warns(UserWarning, match="time= sorts them by a column such as 'Zeit'"):
        table(CLEAN.replace("timestamp", "Zeit"))


@pytest.mark.parametrize("row", [",b,2024-01-02", "2,,2024-01-02", "2,b,", "2"])
def test_incomplete_rows_are_named_or_counted(table, row):
    text = f'Title\n\nid,symb,time\n1,"two\nlines",2024-01-01\n\n{row}\n{row}\n'
    with pytest.raises(FormatError, match=r"line 7: .*skip_incomplete=True"):
        table(text)
    with pytest.warns(UserWarning, match="skipped 2 rows"):
        sample = table(text, skip_incomplete=True)
    assert (list(sample), sample.symbols) == ([("two\nlines",)], ("two\nlines",))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('id,symb\n1,"a\n2,b\n', {}, "line 2: a quote opens"),
        ('id,symb\n1,"a\n2,b\n3,"c\n', {}, "line 2: a quote opens"),
        ("id,symb\n1,a\n2,b,c\n", {}, "line 3: it has 3 cells"),
        ("Title\nwho,what\n1,a\n", {}, "case= and symbol=. The columns are 'who', 'what'"),
        ("id,symb\n1,a\n", {"mark": "cost"}, "no column 'cost'"),
        ("id,symb\n1,a\n", {"durations": True}, "needs times"),
        ("Case ID,case_id,symb\n1,2,a\n", {}, "case= decides"),
        ("id,a,b\n1,x+y,z\n1,x,y+z\n", {"symbol": ["a", "b"]}, "line 3: .* join to"),
        ("id,symb,x\n1,a,1\n1,a,<5\n", {"mark": "x"}, "line 3: .*mark_kind="),
        ("id,symb,x\n1,a,$1\n1,a,$5\n", {"mark": "x"}, "line 2: .*mark_kind="),
    ],
)
def test_faulty_tables(table, text, options, message):
    with pytest.raises(FormatError, match=message):
        table(text, **options)


def test_a_row_is_held_to_the_line_limit(table):
    with pytest.raises(LimitError, match=r"line 3: .*max_line_bytes"):
        table(f"id,symb\n1,a\n1,{'b' * 100}\n", max_line_bytes=50)


def test_joined_symbols_categories_attributes_and_collapse(table):
    text = 'id,a,b,age,zip\n1,x,5",,01\n1,y,NA,30,01\n2,x,5",41,\n2,y,NA,,\n'
    sample = table(text, symbol=["a", "b"], mark="b", attributes=["age", "zip"])
    assert (sample[0], sample.marks[0]) == (('x+5"', "y+NA"), ('5"', "NA"))
    assert {k: list(v) for k, v in sample.attributes.items()} == {
        "age": [30, 41],
        "zip": ["01", None],
    }
    assert list(table(text, symbol="a", collapse=True).counts) == [2]
    with pytest.warns(UserWarning, match="line 3: 'y' in 'a' differs"):
        table(text, symbol="a", attributes="a")


@pytest.mark.parametrize("order", ["time", "file"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "pandas", "polars", "lazy", "arrow"])
def test_every_kind_of_table_sorts_as_the_reference_does(tmp_path, kind, order):
    rng, start = random.Random(2), datetime(2024, 1, 1, tzinfo=timezone.utc)
    rows = [
        (rng.randrange(60), rng.choice("abc"), start + timedelta(seconds=rng.randrange(20)))
        for _ in range(500)
    ]
    cases = {}
    for case, *event in sorted(rows, key=lambda row: row[2]) if order == "time" else rows:
        cases.setdefault(str(case), []).append(event)
    frame = pl.DataFrame(rows, schema=["case", "activity", "time"], orient="row")
    options = {"order": order, "durations": order == "time"}
    if kind in ("csv", "parquet"):
        getattr(frame, f"write_{kind}")(tmp_path / "[log]")
        sample = read(tmp_path / "[log]", **options)
    else:
        forms = {"pandas": frame.to_pandas, "arrow": frame.to_arrow, "lazy": frame.lazy}
        sample = Sample.from_frame(forms.get(kind, frame.clone)(), **options)
    assert list(sample.ids) == list(cases)
    assert list(sample) == [tuple(symbol for symbol, _ in events) for events in cases.values()]
    if order == "time":
        seconds = [np.diff([time.timestamp() for _, time in events]) for events in cases.values()]
        assert sample.marks == tuple((None, *gaps) for gaps in seconds)


def test_pandas_columns_of_every_sort():
    frame = pd.DataFrame(
        {
            "case": [7.0, 7.0, np.nan, 8.0],
            "activity": pd.Categorical([2, 1, 1, 2]),
            "mixed": [1, "a", None, 2.5],
            "took": pd.to_timedelta([1, None, 2, 1500], unit="ms"),
            "unused": [object(), [], {}, 1],
        }
    )
    with pytest.raises(ValueError, match=r"row 2 \(counting from 0\): the event has no case"):
        Sample.from_frame(frame)
    whole = frame.drop(2).set_index("case")
    sample = Sample.from_frame(whole, mark="took")
    assert (list(sample), list(sample.ids)) == ([(2, 1), (2,)], ["7", "8"])
    assert sample.marks == ((0.001, None), (1.5,))
    assert list(Sample.from_frame(whole, symbol="mixed")) == [("1", "a"), ("2.5",)]


def test_datetime_objects_with_and_without_offsets_are_not_conflated():
    times = [datetime(2024, 1, 1, tzinfo=timezone.utc), datetime(2024, 1, 1)]
    with pytest.raises(ValueError, match="timezone="):
        Sample.from_frame(pd.DataFrame({"case": 1, "activity": "a", "time": times}))


def test_what_is_not_a_table_is_a_type_error():
    with pytest.raises(TypeError, match="not list"):
        Sample.from_frame([["a"]])
    with pytest.raises(TypeError, match="'activity' holds List"):
        Sample.from_frame(pa.table({"case": [1], "activity": [["a"]]}), symbol="activity")


@pytest.mark.parametrize("marks", [[[0.5, None], [2.0]], [["x", None], ["y"]]])
def test_to_frame_reads_back(marks):
    sample = Sample([[" a", "b"], ["b"]], marks=marks, ids=["z", "007"])
    back = Sample.from_frame(sample.to_frame(), mark="mark")
    assert (back, list(back.ids)) == (sample, ["z", "007"])


def test_to_frame_spells_out_counts_and_end_marks():
    sample = Sample([[1], [], [2, 3]], counts=[2, 1, 1], marks=[[1, 2], [3], [4, 5, 6]])
    with pytest.warns(UserWarning, match="1 empty trace"):
        frame = sample.to_frame()
    assert frame.columns == ["case", "symbol", "mark", "case:end_mark"]
    assert frame.rows() == [(0, 1, 1, 2), (1, 1, 1, 2), (3, 2, 4, 6), (3, 3, 5, 6)]
    with pytest.raises(LimitError):
        Sample([[1]], counts=[10**15]).to_frame()


@pytest.mark.parametrize("threads", [1, 3])
def test_quoted_cells_that_span_blocks(table, threads):
    rng = random.Random(3)
    names = ["a", "b,c", 'd"e', "f\ng", "h\n" * 30 + "i", 'j,"k"\n' * 100_000 + "l"]
    symbols = rng.choices(names[:-1], k=60_000)
    symbols[30_000] = names[-1]
    text = pl.DataFrame({"id": "a long case id", "symb": symbols}).write_csv()
    assert table(text, threads=threads)[0] == tuple(symbols)
    with pytest.raises(FormatError, match=f"line {text.count(chr(10)) + 1}: a quote opens"):
        table(text + '1,"open\n' + "1,a\n" * 200_000, threads=threads)


def test_spaces_around_quoted_cells(table):
    text = 'case, activity, note\n1, "a, b"\n "1" ,  "c ""x"", ""y""" , "d"\n1, 5" pipe, "e, f"\n'
    assert list(table(text)) == [("a, b", 'c "x", "y"', '5" pipe')]


def test_an_id_that_numbers_the_events_is_refused(table):
    text = "id,order,activity\n" + "".join(f"{row},{row // 5},a\n" for row in range(30))
    with pytest.raises(FormatError, match="case= names the column of cases"):
        table(text)
    assert len(table(text, case="order")) == 6


def test_pandas_needs_no_pyarrow():
    code = """
import sys
class Absent:
    def find_spec(name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
import pandas, pdfalearn
frame = pandas.DataFrame({"case": [1, 1], "activity": ["b", "a"], "time": [2, 1]}).convert_dtypes()
assert list(pdfalearn.Sample.from_frame(frame)) == [("a", "b")]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
