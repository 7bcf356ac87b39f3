"""Copies of traces are no evidence, and the repeats of a source with few traces are."""

import numpy as np
import pytest
from pdfalearn import Sample, learn, load

from tests.support.automata import random_pdfa
from tests.support.targets import fixed_length, lexicon

TARGET = random_pdfa(0, 10, 6, degree=3, stop=(0.05, 0.15))
TRACES = list(TARGET.sample(2000, seed=0))


@pytest.mark.parametrize("copies", [2, 3, 10])
def test_a_sample_copied_whole_gives_the_plain_model_with_its_own_counts(copies, tmp_path):
    plain = learn(TRACES).to_frame()
    for sample in (TRACES * copies, Sample(TRACES, counts=[copies] * len(TRACES))):
        model = learn(sample)
        assert model.report.details["independent_traces"] == len(TRACES)
        assert model.report.words_drawn == copies * len(TRACES)
        model.save(tmp_path / "model.json")
        frame = load(tmp_path / "model.json").to_frame()
        assert frame["count"].to_list() == (copies * plain["count"]).to_list()
        for column in ("next_state", "probability", "low", "high"):
            assert frame[column].to_numpy() == pytest.approx(plain[column].to_numpy())


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: 1 + (rng.random(size) < 0.5),
        lambda rng, size: 1 + (rng.random(size) < 0.8),
        lambda rng, size: rng.integers(1, 11, size),
        lambda rng, size: rng.lognormal(5, 0.5, size).astype(int),
    ],
    ids=["half twice", "most twice", "small weights", "survey weights"],
)
def test_uneven_copies_are_discounted(draw):
    model = learn(Sample(TRACES, counts=draw(np.random.default_rng(0), len(TRACES))))
    assert model.report.details["independent_traces"] == pytest.approx(len(TRACES), rel=0.1)
    assert model.nb_states <= 1.5 * learn(TRACES).nb_states


def test_plain_frequencies_are_those_of_the_whole_sample():
    sample = Sample(TRACES + TRACES[:1000])
    frame = learn(sample, smoothing=False).to_frame().filter(state=0)
    shares = frame["count"] / frame["probability"]
    assert shares.to_numpy() == pytest.approx(shares[0])


def test_marks_tell_copies_from_traces_that_only_share_their_symbols():
    rng = np.random.default_rng(0)
    traces, marks = ["ab"] * 300, rng.exponential(size=(300, 2)).tolist()
    assert Sample(traces, marks=marks)._originals() is None
    assert Sample(traces + traces[:150], marks=marks + marks[:150])._without_copies().total == 300


@pytest.mark.parametrize("size", [300, 10_000, 1_000_000])
def test_a_source_with_few_traces_keeps_its_counts(size):
    for seed in range(5):
        assert lexicon(seed, 100).sample_counts(size, seed=seed)._originals() is None
    assert fixed_length(8, 2).sample_counts(size, seed=0)._originals() is None


def test_a_common_divisor_is_no_evidence():
    assert Sample(["ab", "abc", "b"], counts=[300, 200, 100])._originals() is None
    every_byte = [f"{number:08b}" for number in range(256)]
    assert Sample(every_byte * 10)._originals() is None
