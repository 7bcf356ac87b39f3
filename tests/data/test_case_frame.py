from datetime import datetime

import polars as pl
from pdfalearn import PDFA, Sample

EVENTS = pl.DataFrame(
    {
        "case": ["x", "x", "y", "x"],
        "activity": ["a", "b", "a", "c"],
        "time": [datetime(2024, 1, 1, hour) for hour in (1, 2, 3, 6)],
        "last": ["north", "north", None, "north"],
    }
)


def test_a_row_describes_each_case():
    cases = Sample.from_frame(EVENTS, attributes=["last"]).case_frame()
    assert cases.columns == ["id", "start", "end", "duration", "events", "last", "case:last"]
    assert cases.rows() == [
        ("x", datetime(2024, 1, 1, 1), datetime(2024, 1, 1, 6), 18_000, 3, "c", "north"),
        ("y", datetime(2024, 1, 1, 3), datetime(2024, 1, 1, 3), 0, 1, "a", None),
    ]


def test_a_condition_indexes_the_sample_and_null_does_not_hold():
    sample = Sample.from_frame(EVENTS, attributes=["last"])
    cases = sample.case_frame()
    assert list(sample[cases["events"] < 2]) == [("a",)]
    assert list(sample[cases["case:last"] == "north"]) == [("a", "b", "c")]


def test_without_times_the_duration_is_the_sum_of_the_marks():
    sample = Sample(["ab", "", "b"], marks=[[None, 2.5], [], [1]], counts=[1, 3, 1])
    assert sample.case_frame().drop("start", "end").rows() == [
        (0, 2.5, 2, "b", 1),
        (1, 0, 0, None, 3),
        (2, 1, 1, "b", 1),
    ]
    assert Sample([]).case_frame().is_empty()


def test_a_trace_that_the_model_cannot_take_has_no_state():
    model = PDFA(2, 2, {0: {"a": (1, 1.0)}, 1: {"b": (2, 1.0)}}, symbols="ab")
    cases = model.case_frame(["a", "ab", "b", "ax"])
    assert cases["state"].to_list() == [1, 2, None, None]
    assert cases["p_open"].to_list() == [0] * 4
