"""An open trace counts for the steps that it took, and for going on from there."""

import numpy as np
import pytest
from pdfalearn import Alergia, OnlineLearner, Sample, distance, learn, load

from tests.support.automata import random_pdfa
from tests.support.targets import brackets, fixed_length, length_multiple, long_brackets


def cut(sample, limits):
    """The traces as seen by an observer who stops each after so many steps."""
    traces = list(sample)
    is_open = [len(trace) > limit for trace, limit in zip(traces, limits, strict=True)]
    seen = [trace[:limit] for trace, limit in zip(traces, limits, strict=True)]
    return Sample(seen, symbols=sample.symbols, unfinished=is_open)


def cut_at_random(sample, longest, seed=0):
    return cut(sample, np.random.default_rng(seed).integers(longest, size=len(sample)))


@pytest.mark.parametrize(
    ("target", "longest"),
    [
        (random_pdfa(0, 12, 5, 3, (0.05, 0.15)), 15),
        (random_pdfa(1, 30, 8, 4, (0.05, 0.15)), 30),
        (fixed_length(8, 10), 20),
        (brackets(5, 10), 20),
        (length_multiple(8, 10), 60),
        (long_brackets(10, 20), 30),
    ],
)
def test_traces_cut_at_random_give_the_uncut_source(target, longest):
    sample = cut_at_random(target.sample(40_000, seed=0), longest)
    assert sample.unfinished.mean() > 0.25
    model, naive = learn(sample), learn(list(sample))
    assert model.nb_states == target.nb_states
    assert distance(target, model, "kl").value < 0.01
    assert distance(target, naive, "kl").value > 0.05


def test_an_open_trace_is_known_to_go_on():
    sample = Sample(["a", "ab", "a"], counts=[100, 300, 600], unfinished=[False, False, True])
    model = learn(sample, smoothing=False)
    np.testing.assert_allclose(np.exp(model.log_probability(["a", "ab"])), [0.1, 0.9])


OPTIONS = [{}, {"smoothing": False}, {"max_states": 2}, {"test": Alergia()}, {"refine": True}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("finished", [[], ["xy"] * 30], ids=["alone", "beside finished ones"])
def test_a_state_that_only_open_traces_enter_can_end(options, finished):
    running = ["", "q"] + ["ab" * n for n in range(1, 30)]
    sample = Sample(finished + running, unfinished=[False] * len(finished) + [True] * len(running))
    model = learn(sample, **options)
    assert np.isfinite(model.log_probability(running, complete=False)).all()
    assert np.isfinite(model.log_probability(model.sample(10, seed=0))).all()


@pytest.mark.parametrize("seed", range(40))
def test_any_small_sample_with_open_traces_is_learned(seed):
    rng = np.random.default_rng(seed)
    target = random_pdfa(seed, 2 + seed % 7, 2 + seed % 30, 2, (0.05, 0.3))
    sample = cut_at_random(target.sample(5 << seed % 7, seed=seed), 4 + seed % 9, seed)
    marks = [rng.random(len(trace) + seed % 2) for trace in sample]
    marked = Sample(list(sample), marks=marks, unfinished=sample.unfinished)
    for model in [learn(marked).pdfa, *(learn(sample, **options) for options in OPTIONS[:4])]:
        assert np.isfinite(model.log_probability(list(sample), complete=False)).all()


def test_open_traces_without_events_are_refused():
    with pytest.raises(ValueError, match="open and has no event"):
        learn(Sample(["", ""], symbols="a", unfinished=[True, True]))


def test_an_online_learner_keeps_and_saves_which_traces_are_open(tmp_path):
    learner = OnlineLearner()
    learner.update(["ab", "a"])
    learner.update(Sample(["ab", "ab", "ab"], unfinished=[True, False, True]))
    learner.save(tmp_path / "learner.json")
    expected = Sample(["ab", "a", "ab"], counts=[2, 1, 2], unfinished=[False, False, True])
    assert learner.sample() == load(tmp_path / "learner.json").sample() == expected


def test_a_thinned_stream_keeps_each_trace_with_its_own_ending():
    learner, rng = OnlineLearner(memory_budget=20_000), np.random.default_rng(0)
    for _ in range(10):
        traces = [rng.choice(list("abc"), rng.integers(1, 9)).tolist() for _ in range(500)]
        learner.update(Sample(traces, unfinished=[trace[0] == "a" for trace in traces]))
    kept = learner.sample()
    assert kept.total < learner.traces_seen
    assert kept.unfinished.tolist() == [trace[0] == "a" for trace in kept]
