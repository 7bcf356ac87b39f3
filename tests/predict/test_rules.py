"""The rules say what the log does, and nothing where there is nothing to say."""

import re

import numpy as np
import polars as pl
import pytest
from pdfalearn import Predictor, Sample

from tests.support.loans import as_cases, until


def test_the_planted_rules_are_found(predictor):
    rules = "\n".join(predictor.rules()["rule"])
    assert re.search(
        r"'offer', when amount > 20,000: cancel to come (6|7)\d%, against \d\d%", rules
    )
    assert re.search(r"'check', when score ≤ (29|30): reject next (8|9)\d%", rules)
    assert re.search(r"'apply', when channel is web: .* remain", rules)


def test_a_rules_figures_are_those_of_its_prefixes(predictor, past):
    rule = predictor.rules().filter(
        name="offer", guard="amount > 20,000", target="outcome", symbol="cancel"
    )
    events = until(past, "offer")
    large = events.filter(pl.col("amount") > 20_000)
    cancelled = past.filter(pl.col("amount") > 20_000, activity="cancel")
    assert rule["prefixes"].item() == large["case"].n_unique()
    assert rule["observed"].item() == pytest.approx(len(cancelled) / large["case"].n_unique())
    for column, part in ("predicted", large), ("against", events):
        chances = predictor.predict(as_cases(part))["p_cancel"]
        assert rule[column].item() == pytest.approx(chances.mean())


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_rules(seed):
    rng, cases = np.random.default_rng(seed), 400
    noise = {f"x{index}": rng.random(cases).repeat(2) for index in range(5)}
    noise["kind"] = rng.integers(20, size=cases).astype(str).repeat(2)
    symbols = np.column_stack([["a"] * cases, rng.choice(["b", "c"], cases)]).ravel()
    frame = pl.DataFrame({"id": np.arange(cases).repeat(2), "symb": symbols, **noise})
    predictor = Predictor.fit(Sample.from_frame(frame, attributes=list(noise)), outcomes="b")
    assert predictor.rules()["rule"].to_list() == []
