"""No saved file holds a lone extreme mark to its last digit."""

import json
import math

import numpy as np
import pytest
from pdfalearn import Predictor, Sample, learn

SALARY = 987_654.321


def numbers(value):
    """All those in some JSON, and the median and the mean of each log-normal."""
    match value:
        case ["LogNormal", [mu, sigma]]:
            yield from (math.exp(mu), math.exp(mu + sigma**2 / 2))
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from numbers(item)
        case float():
            yield value


@pytest.mark.parametrize("size", [30, 1000])
@pytest.mark.parametrize("kind", ["skewed", "few values", "signed", "its own symbol", "predictor"])
def test_a_lone_mark_is_saved_to_two_digits(kind, size, tmp_path):
    rng = np.random.default_rng(0)
    usual = {"few values": rng.choice([5.0, 10.0], size), "signed": rng.normal(size=size)}
    marks = [*usual.get(kind, rng.lognormal(3, 0.3, size)), SALARY]
    words = ["a"] * size + ["b" if kind == "its own symbol" else "a"]
    fit = Predictor.fit if kind == "predictor" else learn
    fit(Sample(words, marks=[[mark] for mark in marks])).save(tmp_path / "saved.json")
    saved = np.array([*numbers(json.loads((tmp_path / "saved.json").read_text()))])
    assert 1e-3 < np.abs(saved / SALARY - 1).min() < 0.05
