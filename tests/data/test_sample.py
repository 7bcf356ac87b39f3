import copy
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pdfalearn import LimitError, Sample, learn

WORDS = [("b", "a"), (), ("c",), ("b", "a")]
MARKS = ((1.0, None), (), (-2.5,), (0.0, 4.0))
FULL = Sample(WORDS, counts=[2, 1, 5, 1], marks=MARKS, ids=["w", "x", "y", 7])


def describe(sample):
    ids = None if sample.ids is None else sample.ids.tolist()
    return list(sample), sample.counts.tolist(), sample.marks, ids


def test_a_plain_sample():
    sample = Sample(iter(WORDS))
    assert describe(sample) == (WORDS, [1, 1, 1, 1], None, None)
    assert (len(sample), sample.total, sample.symbols) == (4, 4, ("a", "b", "c"))
    assert (sample.start_times, sample.attributes, sample.mark_kind) == (None, {}, None)
    assert (sample.codes.tolist(), sample.offsets.tolist()) == ([1, 0, 2, 1, 0], [0, 2, 2, 3, 5])
    assert (sample[0], sample[-2], sample[np.int64(1)]) == (("b", "a"), ("c",), ())


def test_counts_marks_and_ids():
    assert describe(FULL) == (WORDS, [2, 1, 5, 1], MARKS, ["w", "x", "y", 7])
    assert (FULL.total, FULL.counts.dtype, FULL.mark_kind) == (9, np.int64, "real")
    assert describe(FULL.without_marks()) == (WORDS, [2, 1, 5, 1], None, ["w", "x", "y", 7])


def test_symbols_come_back_as_given_and_match_by_text():
    sample = Sample([[10, "9", np.int16(2)], ["10", "x"]])
    assert sample.symbols == (2, "9", 10, "x")
    assert list(sample) == [(10, "9", 2), (10, "x")]
    assert Sample(["ab"]) == Sample([["a", "b"]])
    assert Sample(np.array([[1, 2]])) == Sample(["12"])
    assert Sample(["b"], symbols="zb").symbols == ("z", "b")


def test_a_sample_of_a_sample_loses_nothing():
    wider = Sample(FULL, symbols=["z"])
    assert describe(wider) == describe(FULL)
    assert wider.symbols == ("z", "a", "b", "c")
    assert Sample(FULL, counts=[1, 1, 1, 3]).total == 6
    assert Sample(FULL, marks=["xy", "", "x", "yy"]).mark_kind == "category"


@pytest.mark.parametrize(
    "rows",
    [slice(1, 3), slice(None, None, -1), slice(9, 9), [3, 3, -4], [], [True, False, False, True]],
)
def test_selection_is_that_of_numpy(rows):
    chosen = np.arange(4)[rows].tolist()
    expected = [[column[row] for row in chosen] for column in describe(FULL)]
    assert [list(column) for column in describe(FULL[rows])] == expected
    assert FULL[rows].symbols == FULL.symbols


@pytest.mark.parametrize(
    ("rows", "error"),
    [(4, IndexError), ([4], IndexError), ([True], IndexError), (0.5, TypeError), ("a", TypeError)],
)
def test_a_bad_selection(rows, error):
    with pytest.raises(error):
        FULL[rows]


def test_joining():
    joined = FULL + Sample([["d", "a"]], marks=[[7, 8]])
    assert describe(joined) == (
        [*WORDS, ("d", "a")],
        [2, 1, 5, 1, 1],
        (*MARKS, (7, 8)),
        ["w", "x", "y", 7, None],
    )
    first, second = Sample(["a"], marks=[["y"]]), Sample(["a"], marks=[["x"]])
    assert (first + second).marks == (("y",), ("x",))
    with pytest.raises(ValueError, match="has real marks, but the second has categorical"):
        FULL + first


def test_kinds_of_marks():
    assert Sample(["ab"], marks=[[1, math.nan, 2]]).marks == ((1.0, None, 2.0),)
    assert Sample(["ab"], marks=[[None, "x"]]).mark_kind == "category"
    numbers = Sample(["abc"], marks=[[200, 404.0, "ok"]], mark_kind="category")
    assert numbers.marks == ((200, 404, "ok"),)


def test_equality():
    assert FULL[:] == FULL
    assert hash(FULL[:]) == hash(FULL)
    assert FULL not in (FULL.without_marks(), FULL[::-1], Sample(WORDS, marks=MARKS), WORDS)


@pytest.mark.parametrize(
    "sample",
    [FULL, Sample([]), Sample(["ab", ""], marks=[["x", None, 5], ["y"]], mark_kind="category")],
)
def test_pickling_and_copying(sample):
    for twin in (pickle.loads(pickle.dumps(sample)), copy.deepcopy(sample)):
        assert (describe(twin), twin.symbols) == (describe(sample), sample.symbols)


def test_unpickling_from_unaligned_buffers():
    buffers = []
    data = pickle.dumps(FULL, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"\0" + bytes(buffer))[1:] for buffer in buffers]
    assert shifted
    assert describe(pickle.loads(data, buffers=shifted)) == describe(FULL)


def test_a_sample_is_immutable():
    counts, ids = np.array([1, 2]), np.array([3, 4])
    sample = Sample(["a", "b"], counts=counts, ids=ids)
    counts[0] = ids[0] = 9
    assert (sample.counts[0], sample.ids[0]) == (1, 3)
    for array in (sample.codes, sample.offsets, sample.counts, sample.ids):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_view_outlives_its_sample():
    codes = Sample(["abc" * 1000]).codes
    Sample(["z" * 3000])
    assert codes.tolist() == [0, 1, 2] * 1000


def test_extreme_words_are_ordinary():
    odd = ["", " ", "\n", "\0", "é", "🙂", "x" * 20_000]
    words = [(), tuple(odd), (0,) * 100_000, tuple(range(50_000))]
    sample = Sample(words)
    assert list(sample) == words
    assert np.isfinite(learn(sample).log_probability(sample)).all()


def test_nothing_is_learned_from_nothing():
    with pytest.raises(ValueError, match="empty"):
        learn([])


@pytest.mark.parametrize(
    ("words", "options", "error", "message"),
    [
        ("abc", {}, TypeError, "read"),
        (Path("traces.txt"), {}, TypeError, "read"),
        (pd.DataFrame({"a": [1]}), {}, TypeError, "from_frame"),
        ({"ab": 2}, {}, TypeError, "counts"),
        (None, {}, TypeError, "NoneType"),
        ([1, 2], {}, TypeError, "row 0: a trace must be a sequence"),
        ([[], {1, 2}], {}, TypeError, "row 1: a trace must be a sequence"),
        ([["a", 1.5]], {}, TypeError, "row 0, position 1: a symbol must be a str or an int"),
        ([[True]], {}, TypeError, "not bool"),
        ([[2**64]], {}, ValueError, "row 0, position 0: .*64 bits"),
        ([["\ud800"]], {}, ValueError, "row 0, position 0"),
        (["a"], {"counts": [0]}, ValueError, "row 0: a count must be at least 1"),
        (["a"], {"counts": [-1]}, ValueError, "row 0: a count must be at least 1"),
        (["a"], {"counts": [1.5]}, TypeError, "row 0: a count must be an integer"),
        (["a"], {"counts": [1, 1]}, ValueError, "2 counts for 1 rows"),
        (["a"], {"counts": 1}, TypeError, "flat sequence"),
        (["a", "b"], {"counts": [2**62, 2**62]}, LimitError, "sum"),
        (["a"], {"counts": [10**30]}, LimitError, "row 0"),
        (["a"], {"ids": [1, 2]}, ValueError, "2 ids for 1 rows"),
        (["a"], {"marks": []}, ValueError, "marks for 0 rows"),
        (
            ["a", "b"],
            {"marks": [[1], [1, 2]]},
            ValueError,
            "row 1 has a trace of length 1 and marks of length 2",
        ),
        (["ab"], {"marks": [[1, "x"]]}, ValueError, "row 0, position 1: .* mixes"),
        (["ab"], {"marks": [["x", 1]]}, ValueError, "row 0, position 1: .* mixes"),
        (["a"], {"marks": [[math.inf]]}, ValueError, "row 0, position 0: .* finite"),
        (["a"], {"marks": [[[1]]]}, TypeError, "row 0, position 0: a mark must be"),
        (["a"], {"mark_kind": "real"}, ValueError, "without marks"),
        (["a"], {"marks": [[1]], "mark_kind": "time"}, ValueError, "mark_kind must be one of"),
        (["a"], {"symbols": "aa"}, ValueError, "listed twice"),
    ],
)
def test_a_bad_sample_is_refused(words, options, error, message):
    with pytest.raises(error, match=message):
        Sample(words, **options)
