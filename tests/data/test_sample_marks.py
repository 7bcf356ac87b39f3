import math
import pickle

import numpy as np
import pytest
from pdfalearn import Sample


def test_numbers_are_real_and_text_is_a_category():
    real, text = Sample(["ab", ""], marks=[[1, 2.5], []]), Sample(["ab"], marks=[["y", "x"]])
    assert (real.mark_kind, real.marks) == ("real", ((1.0, 2.5), ()))
    assert (text.mark_kind, text.marks) == ("category", (("y", "x"),))
    assert (real.without_marks().mark_kind, real.without_marks().marks) == (None, None)


def test_numbers_can_be_categories_even_as_floats_with_gaps():
    sample = Sample(["abc"], marks=[np.array([404, np.nan, 200])], mark_kind="category")
    assert sample.marks == ((404, None, 200),)
    assert sample == Sample(["abc"], marks=[["404", None, "200"]])


@pytest.mark.parametrize("known", [1.5, "x"])
def test_none_and_nan_are_missing(known):
    assert Sample(["abc"], marks=[[None, math.nan, known]]).marks == ((None, None, known),)


@pytest.mark.parametrize("marks", [((1.0, None, 3.0), (4.0,)), (("x", "y"), ())])
def test_marks_follow_their_rows(marks):
    sample = Sample(["ab", ""], marks=marks)
    assert sample[::-1].marks == marks[::-1]
    assert (sample + sample[:1]).marks == (*marks, marks[0])
    assert pickle.loads(pickle.dumps(sample)).marks == marks


def test_joined_samples_match_categories_by_name():
    assert (Sample(["a"], marks=[["y"]]) + Sample(["a"], marks=[["x"]])).marks == (("y",), ("x",))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"marks": [[1, 2], [math.inf]]}, ValueError, "row 1, position 0: .* must be finite"),
        ({"marks": [[1, -math.inf], [1]]}, ValueError, "row 0, position 1: .* must be finite"),
        ({"marks": [[1], [1]]}, ValueError, "row 0 has a trace of length 2 and marks of length 1"),
        (
            {"marks": [[1, 2, 3], [1]]},
            ValueError,
            "row 1 has a trace of length 1 and marks of length 1",
        ),
        (
            {"marks": [[1, 2], [1, 2]]},
            ValueError,
            "row 1 has a trace of length 1 and marks of length 2",
        ),
        ({"marks": [[1, 2]]}, ValueError, "marks for 1 rows?, but 2 traces"),
        ({"marks": [[1, "x"], [1]]}, ValueError, "row 0, position 1: .* mixes text"),
        ({"marks": [["x", "y"], ["z"]], "mark_kind": "real"}, ValueError, "row 0, position 0"),
        ({"marks": [[1, [2]], [1]]}, TypeError, "row 0, position 1: a mark must be"),
        ({"marks": [1, 2]}, TypeError, "row 0: a trace's marks must be a sequence"),
        ({"marks": [[1, 2], [1]], "mark_kind": "text"}, ValueError, "mark_kind must be one of"),
        ({"mark_kind": "real"}, ValueError, "without marks"),
    ],
)
def test_bad_marks(options, error, message):
    with pytest.raises(error, match=message):
        Sample(["ab", "c"], **options)


@pytest.mark.parametrize("marks", [None, [["x"]], [[1, 2]]])
def test_samples_with_unlike_marks_do_not_join(marks):
    with pytest.raises(ValueError, match="the first sample has real marks, but the second has"):
        Sample(["a"], marks=[[1]]) + Sample(["a"], marks=marks)
