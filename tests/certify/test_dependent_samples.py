"""Two samples on which a bound would be false, unless they are refused or taken as not fresh."""

import polars as pl
import pytest
from pdfalearn import Sample, certify, learn


def test_pieces_of_cases_with_counts_are_refused():
    cases = [case for case in range(20) for _ in "ab"]
    events = pl.DataFrame({"case": cases, "symbol": [*"ab"] * 20, "n": [10_000] * 2 + [1] * 38})
    with pytest.raises(ValueError, match="cases that have counts"):
        certify(learn(["a", "b"]), Sample.from_frame(events, count="n", window=1))


def test_a_few_equal_training_traces_are_not_fresh():
    with pytest.warns(UserWarning, match="learned from"):
        assert not certify(learn(["ab"] * 2, smoothing=False), ["ab"] * 2).fresh
