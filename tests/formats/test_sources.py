"""Where bytes come from: pipes, archives, several files and folders; and how they become text."""

import gzip
import io
import subprocess
import sys
import zipfile
from datetime import datetime, time

import polars as pl
import pytest
import xlsxwriter
from pdfalearn import FormatError, LimitError, read

EVENTS = pl.DataFrame({"case": [1, 2, 1], "activity": ["a", "c", "b"], "time": [1, 2, 3]})
TRACES = [("a", "b"), ("c",)]
XES = '<log><trace><event><string key="concept:name" value="é"/></event></trace></log>'
LATIN = '<?xml version="1.0" encoding="ISO-8859-1"?>' + XES


def written(format):
    getattr(EVENTS, f"write_{format}")(file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("format", ["csv", "parquet", "ndjson", "excel"])
@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        lambda content: (
            gzip.compress(content[:9]) + bytes(5) + gzip.compress(content[9:]) + bytes(70_000)
        ),
    ],
)
def test_every_table_from_a_file_and_from_standard_input(saved, monkeypatch, format, pack):
    content = pack(written(format))
    assert list(read(saved(content))) == TRACES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(read("-")) == TRACES


def test_an_archive_holds_one_file(saved):
    members = {"logs/": "", "logs/a.parquet": written("parquet"), "__MACOSX/logs/._a.parquet": "x"}
    assert list(read(saved(zipped(members)))) == TRACES
    with pytest.raises(FormatError, match="one file, and this holds 'a', 'b'"):
        read(saved(zipped({"a": "", "b": ""})))
    with pytest.raises(LimitError, match="max_unpacked_bytes"):
        read(saved(zipped({"a": "a b\n" * 1000})), max_unpacked_bytes=3999)


def test_a_case_may_span_files_and_a_fault_names_its_own(saved):
    first, second = (
        saved("case,activity\n1,a\n2,c\n", "1.csv"),
        saved("activity;case\nb;1\n", "2.csv"),
    )
    assert list(read([first, second])) == TRACES
    with pytest.raises(FormatError, match=r"3\.csv, line 2: the event has no case"):
        read([first, saved("case,activity\n,a\n", "3.csv")])
    with pytest.raises(FormatError, match="do not have the roles"):
        read([first, saved(written("csv"), "4.csv")])
    lines = saved("a b\nc\n")
    assert list(read([lines, lines], collapse=True).counts) == [2, 2]
    assert list(read([saved(XES, "a.xes")] * 2)) == [("é",), ("é",)]


def test_a_folder_of_parquet_with_partitions(saved, tmp_path):
    for number, part in ((9, EVENTS[:2]), (10, EVENTS[2:])):
        part.drop("time").write_parquet(saved("", f"log/day={number}/part.parquet"))
    saved("", "log/_SUCCESS")
    assert list(read(tmp_path / "log")) == TRACES
    assert list(read(tmp_path / "log", case="day")) == [("a", "c"), ("b",)]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp1252", "utf_16_le", "cp932"])
def test_pythons_names_of_encodings(saved, encoding):
    symbol = "表" if encoding == "cp932" else "é"
    sample = read(saved((f"{symbol} b\n" * 70_000).encode(encoding)), encoding=encoding)
    assert (len(sample), set(sample)) == (70_000, {(symbol, "b")})


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"a b\nc \x82\xff\n", "shift_jis"),
        (b"a b\nc \x82\xff\n", "cp932"),
        (b"a b\nc \x82", "cp932"),
        ("a b\nc ".encode("utf-16") + b"\x00\xd8a\x00", None),
    ],
)
def test_an_undecodable_byte_is_never_replaced(saved, content, encoding):
    with pytest.raises(FormatError, match=r"line 2: it is not .*encoding="):
        read(saved(content), encoding=encoding)


@pytest.mark.parametrize("encoding", ["cp850", "rot13", "zlib"])
def test_what_is_no_encoding_of_text(saved, encoding):
    with pytest.raises(ValueError, match="encoding must be a name"):
        read(saved("a b\n"), encoding=encoding)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_wins_over_the_declaration(saved, codec):
    assert list(read(saved(LATIN.encode(codec)))) == [("é",)]


def test_a_declared_encoding_through_a_pipe():
    code = "import pdfalearn; assert list(pdfalearn.read('-')) == [('\\xe9',)]"
    subprocess.run([sys.executable, "-c", code], input=LATIN.encode("latin-1"), check=True)


def test_xes_with_a_prefix_or_an_entity(saved):
    prefixed = (
        XES.replace("<", "<x:").replace("<x:/", "</x:").replace("log>", 'log xmlns:x="u">', 1)
    )
    assert list(read(saved(prefixed, "log.xml"))) == [("é",)]
    with pytest.raises(FormatError, match="no entity is expanded"):
        read(saved('<!DOCTYPE log [<!ENTITY e "<event/>">]><log><trace>&e;</trace></log>'))


def test_a_workbook_as_people_keep_it(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Exported for the audit")
        sheet = book.add_worksheet("Events")
        sheet.write(1, 1, "Orders")
        sheet.write_row(3, 1, ["Case ID", "Activity", "Date", "Time", "Cost"])
        day, clock = (book.add_format({"num_format": own}) for own in ("dd/mm/yyyy", "hh:mm"))
        for row, cells in enumerate(
            [(123456789012, "b", 11, 1.25e-12), (123456789012, 7, 10, 3)], 4
        ):
            sheet.write_row(row, 1, cells[:2])
            sheet.write_datetime(row, 3, datetime(2024, 2, 1), day)
            sheet.write_datetime(row, 4, time(cells[2], 10), clock)
            sheet.write(row, 5, cells[3])
        sheet.write(7, 1, "Total")
    with pytest.raises(FormatError, match="sheet 'Events', row 8: the event has no symbol"):
        read(path)
    with pytest.warns(UserWarning, match="skipped 1 row"):
        sample = read(path, mark="Cost", skip_incomplete=True)
    assert (list(sample), list(sample.ids)) == ([("7", "b")], ["123456789012"])
    assert sample.marks == ((3, 1.25e-12),)
    assert str(sample.start_times[0]).startswith("2024-02-01T10:10:00.000")
    with pytest.raises(FormatError, match="The sheets are 'About', 'Events'"):
        read(path, sheet="Log")


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_filled(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "case")
        sheet.write(1_000_000, 16_000, "x")
    with pytest.raises(LimitError, match="cells"):
        read(path)


def test_json_lines(table):
    text = (
        '{"id": 12345678901234567890, "event": {"type": "b"}, "ts": 1700000000.000000002}\n\n'
        '{"event": {"type": true}, "id": 12345678901234567890, "ts": 1700000000.000000001}\n'
    )
    sample = table(text, "log.jsonl", time_unit="s", durations=True)
    assert (list(sample), list(sample.ids)) == ([("true", "b")], ["12345678901234567890"])
    assert sample.marks == ((None, 1e-9),)
    assert list(table('["a", "b"]\n[]\n["c", 7]\n', "log.txt")) == [("a", "b"), (), ("c", "7")]
    with pytest.raises(FormatError, match="line 4: it is not JSON, from character 7"):
        table(text + '{"id":}\n', "log.jsonl")
    with pytest.raises(LimitError, match="line 1: it nests"):
        table("[" * 100_000, "log.jsonl")


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("before", ["read(sys.argv[1])", "polars.read_csv(sys.argv[1])", "None"])
def test_a_forked_child_works_or_names_spawn(saved, before):
    code = f"""
import multiprocessing, sys, polars
from pdfalearn import read
{before}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(list(pool.apply_async(read, [sys.argv[1]]).get(60)))
"""
    command = [sys.executable, "-c", code, saved(written("csv"))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert str(TRACES) in done.stdout if before == "None" else '"spawn"' in done.stderr
