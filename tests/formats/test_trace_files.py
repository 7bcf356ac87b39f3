"""Files with a trace on each line: reading, telling their format, limits and writing."""

import bz2
import gzip
import inspect
import lzma
import random
import re
from collections import Counter

import pytest
from pdfalearn import FormatError, LimitError, Sample, read
from pdfalearn._formats.options import ReadOptions


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("threads", [1, 3])
def test_many_blocks_read_as_split_would(saved, end, threads):
    rng = random.Random(1)
    names = ["".join(rng.choices("ab7é€\x1b!", k=rng.randint(1, 11))) for _ in range(5000)]
    gaps = [" "] * 6 + ["  ", "\t", "\xa0"]
    pool = [
        "".join(rng.choice(gaps) + name for name in rng.choices(names, k=rng.randrange(9)))[1:]
        + rng.choice(["", " "])
        for _ in range(3000)
    ]
    lines = [*rng.choices(pool, k=40_000), "last"]
    path, expected = saved(end.join(lines)), [tuple(line.split()) for line in lines]
    assert list(read(path, threads=threads)) == expected
    collapsed = read(path, collapse=True, threads=threads)
    assert list(zip(collapsed, collapsed.counts, strict=True)) == list(Counter(expected).items())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_byte_order_marks_and_gzip(saved, encoding, pack):
    sample = read(saved(pack("10 é 9\n\n9\n".encode(encoding))))
    assert list(sample) == [("10", "é", "9"), (), ("9",)]
    assert sample.symbols == ("9", "10", "é")


def test_another_encoding_is_asked_for(saved):
    path = saved("a b\nc é\n".encode("cp1252"))
    with pytest.raises(FormatError, match=r"line 2: .*encoding="):
        read(path)
    assert read(path, encoding="windows-1252")[1] == ("c", "é")


def test_gzip_members_are_joined_and_a_cut_is_noticed(saved):
    packed = gzip.compress(b"a b\n") + gzip.compress(b"c\n")
    assert list(read(saved(packed))) == [("a", "b"), ("c",)]
    with pytest.raises(FormatError, match="cut short"):
        read(saved(packed[:-3]))


def test_blank_lines_at_the_end_are_pointed_out(saved):
    with pytest.warns(UserWarning, match="2 blank lines"):
        assert list(read(saved("a b\n\n \n"))) == [("a", "b")]
    with pytest.warns(UserWarning, match="2 blank lines"):
        assert list(read(saved("a b\n\n \n"), format="lines")) == [("a", "b"), (), ()]


def test_chars(saved):
    path = saved("aé \n\nb c\n")
    assert list(read(path, format="chars")) == [("a", "é"), (), ("b", " ", "c")]


def test_pautomac_has_the_integers_of_its_header(saved):
    sample = read(saved("3 4\n2 2 0\n\n0\n1 2 \n"))
    assert (list(sample), sample.symbols) == ([(2, 0), (), (2,)], (0, 1, 2, 3))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3\n1 0\n2 1\n", "line 3: the stated length is 2, but 1"),
        ("\n2 3\n1 0\n1 3\n", 'line 4: the symbol "3"'),
        ("1 3\n1 01\n", 'line 2: the symbol "01"'),
        ("1 3\nx 1\n", "line 2: expected the trace's length"),
        ("a b\n", "line 1: expected a header"),
        ("", "the file is empty"),
    ],
)
def test_faults_name_their_line(saved, content, message):
    with pytest.raises(FormatError, match=message):
        read(saved(content), format="pautomac")


def test_a_fault_far_down_names_its_line(saved):
    with pytest.raises(FormatError, match="line 300002: the stated"):
        read(saved("300001 2\r\n" + "2 0 1\r\n" * 300_000 + "2 0\r\n"))


def test_a_wrong_header_is_a_warning_with_both_numbers(saved):
    with pytest.warns(UserWarning, match="says 9 traces, but the file has 3") as caught:
        read(saved("9 2\n1 1 a\n0 1 b\n1 2 a a\n"))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("events", "options", "marks"),
    [
        ("a:1.5 b", {}, (1.5, None)),
        ("a b/x", {}, (None, "x")),
        ("a/0 b/1", {}, ("0", "1")),
        ("a/0 b/-0.5", {}, (0.0, -0.5)),
        ("a/0 b/1", {"mark_kind": "real"}, (0.0, 1.0)),
        ("a:1 b:x", {"mark_kind": "category"}, ("1", "x")),
        ("a:1,2/x b:3,4/y", {"mark": 1}, (2.0, 4.0)),
        ("a:1,2/x b:3,4/y", {"mark": "output"}, ("x", "y")),
    ],
)
@pytest.mark.parametrize("label", ["", "yes "])
def test_abbadingo_marks(saved, events, options, marks, label):
    sample = read(saved(f"1 2\n{label}2 {events}\n"), **options)
    assert (list(sample), sample.marks) == ([("a", "b")], (marks,))
    assert list(sample.attributes.get("label", [])) == label.split()


@pytest.mark.parametrize("events", ["a:1/x b", "a:1,2 b", "a:1 b/x", "a:x b", "a:inf b", ":1 b"])
def test_unclear_marks_are_refused(saved, events):
    with pytest.raises(FormatError, match="line 3"):
        read(saved(f"2 2\n1 1 a\n1 2 {events}\n"))


def test_collapsing_keeps_labels_and_marks_apart(saved):
    sample = read(saved("5 1\n1 1 a:1\n0 1 a:1\n1 1 a:2\n1 1 a\n1 1 a:1.0\n"), collapse=True)
    assert sample.marks == ((1.0,), (1.0,), (2.0,), (None,))
    assert (list(sample.counts), list(sample.attributes["label"])) == ([2, 1, 1, 1], [*"1011"])


@pytest.mark.parametrize(
    ("content", "option", "value", "first"),
    [
        ("ab\nba\n", "format", "chars", ("a", "b")),
        ("5 22\n1 7\n", "format", "lines", ("5", "22")),
        ("a,b c\nd,e f\ng,h i\n", "format", "lines", ("a,b", "c")),
        ("2 3\n2 1 0\n2 1 2\n", "labels", False, ("1", "0")),
    ],
)
def test_two_readings_name_the_option_that_decides(saved, content, option, value, first):
    with pytest.raises(FormatError, match=f"{option}="):
        read(saved(content))
    assert read(saved(content), **{option: value})[0] == first


def test_a_first_trace_of_two_numbers_is_not_a_header(saved):
    assert len(read(saved("5 22\n5 5 22 11\n22 5 9\n5 22\n"))) == 4


def test_options_that_do_not_apply_are_refused(saved):
    with pytest.raises(ValueError, match="durations= does not apply"):
        read(saved("a b\n"), durations=True)
    with pytest.raises(TypeError, match="no option 'colapse'"):
        read(saved("a b\n"), colapse=True)


def test_limits_can_be_met_and_raised(saved):
    path = saved(gzip.compress(b"a\n" + b"b " * 500 + b"\n"))
    with pytest.raises(LimitError, match=r"line 2: .*max_line_bytes"):
        read(path, max_line_bytes=999)
    with pytest.raises(LimitError, match="max_unpacked_bytes"):
        read(path, max_unpacked_bytes=1002)
    assert len(read(path, max_line_bytes=1000, max_unpacked_bytes=1003)[1]) == 500


def test_a_trace_longer_than_a_block(saved):
    word = "0 1 " * 200_000
    for label in ("", "1 "):
        sample = read(saved(f"2 2\n{label}400000 {word}\n{label}1 0\n"))
        assert [len(word) for word in sample] == [400_000, 1]


@pytest.mark.filterwarnings("ignore:.*FlexFringe cannot parse")
@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("format", ["lines", "chars", "pautomac", "abbadingo"])
def test_what_is_written_reads_back(tmp_path, format, seed):
    rng = random.Random(seed)
    names = {"pautomac": [0, 1, 2, 17], "chars": [*"a1é:"], "lines": ["a:b", "1", "0", "é/", '"']}
    symbols = names.get(format, ["a", "0", "1", "2", "é,"])
    words = [[], *(rng.choices(symbols, k=rng.randrange(4)) for _ in range(rng.randrange(8)))]
    counts = [rng.randint(1, 3) for _ in words]
    values = rng.choice([[1e-300, -2.5, 1 / 3, 7e22], ["x", "y/z", "3"]])
    marks = [[rng.choice([*values, None]) for _ in word] for word in words]
    has_marks = format == "abbadingo" and any(m is not None for row in marks for m in row)
    sample = Sample(words, counts=counts, marks=marks if has_marks else None)
    path = tmp_path / f"out.{format}{rng.choice(['', '.gz'])}"
    sample.write(path)
    rows = [row for row, count in enumerate(counts) for _ in range(count)]
    expected = Sample(
        [words[r] for r in rows], marks=[marks[r] for r in rows] if has_marks else None
    )
    assert read(path) == expected


def test_labels_are_written_back(saved, tmp_path):
    text = "2 2:f/t\nno 1 a:0.5\nyes 2 b a:2.0\n"
    read(saved(text)).write(tmp_path / "out.abbadingo")
    assert (tmp_path / "out.abbadingo").read_text() == text
    read(saved(text)).write(tmp_path / "out.spice")
    assert (tmp_path / "out.spice").read_text() == "2 2:f/t\n1 a:0.5\n2 b a:2.0\n"


@pytest.mark.parametrize(
    ("format", "symbol"),
    [("lines", "a b"), ("lines", ""), ("chars", "ab"), ("pautomac", "-1"), ("abbadingo", "a:b")],
)
def test_a_symbol_that_does_not_fit_is_refused_by_name(saved, format, symbol):
    path = saved("old")
    with pytest.raises(ValueError, match=re.escape(f'"{symbol}"')):
        Sample([["1", symbol]]).write(path, format)
    assert path.read_text() == "old"


def test_marks_are_never_dropped_in_silence(tmp_path):
    with pytest.warns(UserWarning, match="marks were left out"):
        Sample([["a"]], marks=[[1.0]]).write(tmp_path / "out.txt")
    with pytest.raises(ValueError, match="end marks"):
        Sample([["a"]], marks=[[1.0, 2.0]]).write(tmp_path / "out.abbadingo")


def test_json_is_not_taken_for_words(saved):
    content = '[["a", "b"],\n ["a"]]'
    assert list(read(saved(content))) == [("a", "b"), ("a",)]
    assert len(read(saved(content), format="lines")) == len(content.splitlines())


def test_brackets_are_symbols(saved):
    assert list(read(saved("[ [ ] { } ]\n{ }\n"))) == [tuple("[[]{}]"), tuple("{}")]


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_another_packing_is_named(saved, pack):
    with pytest.raises(FormatError, match="Unpack it, or use gzip"):
        read(saved(pack(b"a b\n" * 100)))


def test_commas_between_symbols_are_refused(saved):
    path = saved("log in, search, log out\nlog in, log out\nquit\n")
    with pytest.raises(FormatError, match='commas: split=","'):
        read(path)
    assert read(path, split=",")[1] == ("log in", "log out")
    assert read(saved("yes, sir\nno sir\n"))[0] == ("yes,", "sir")


def test_the_keywords_of_read_have_the_declared_defaults_and_help():
    keywords = inspect.signature(read).parameters
    for name, option in ReadOptions.declared.items():
        assert name not in keywords or keywords[name].default == option.default
        assert f"{name}: {option.flag['help']}" in read.__doc__
