"""A pandas column that is indexed by case goes with the rows of those cases."""

import pandas as pd
import pytest
from pdfalearn import Classifier, Sample, breakdown

SAMPLE = Sample([["a"], ["b", "b"]] * 20, ids=[f"c{row}" for row in range(40)])
LABELS = pd.Series(["short", "long"] * 20, index=SAMPLE.ids).sort_index()


def test_labels_and_masks_follow_the_index():
    assert set(SAMPLE[LABELS.eq("long")]) == {("b", "b")}
    assert Sample(SAMPLE, unfinished=LABELS.eq("long")).unfinished.tolist() == [False, True] * 20
    assert Classifier.fit(SAMPLE, LABELS).predict([["a"]]).tolist() == ["short"]
    assert breakdown(SAMPLE, LABELS).to_frame()["median"].to_list() == [2, 1]


def test_a_plain_index_is_positions():
    assert set(SAMPLE[pd.Series([True, False] * 20)]) == {("a",)}


def test_an_index_that_lacks_a_case_is_refused():
    with pytest.raises(ValueError, match="but not 'c0'"):
        breakdown(SAMPLE, LABELS.rename({"c0": "other"}))
