"""Sequences of a fixed length get the position in their states."""

import numpy as np
import pytest
from pdfalearn import Sample, learn


def careers(size, months, seed=0):
    """Each month's activity is one of six, and mostly that of the month before."""
    rng = np.random.default_rng(seed)
    changes = (rng.random((size, months)) < 0.1) * rng.integers(1, 4, (size, months))
    return (changes.cumsum(axis=1) % 6).tolist()


@pytest.mark.parametrize("smoothing", [True, False])
def test_the_end_comes_at_the_length(smoothing):
    traces = careers(700, 72)
    model = learn(traces, smoothing=smoothing)
    assert model.report.details["structure"] == "positions"
    assert model.time_to().mean == pytest.approx(72, abs=0.1)
    assert model.time_to(after=traces[0][:60]).mean == pytest.approx(12, abs=0.1)


def test_new_sequences_keep_their_position_and_are_likelier_than_without_it():
    traces, fresh = careers(700, 72), careers(200, 72, seed=1)
    model, plain = learn(traces), learn(traces, max_states=20)
    assert plain.report.details["structure"] != "positions"
    assert min(model.stop_probability(model.state_after(trace)) for trace in fresh) > 0.999
    assert (model.log_probability(fresh) - plain.log_probability(fresh)).mean() > 4
    assert np.isfinite(model.log_probability([[], [0, 5] * 50])).all()


def test_drop_outs_end_early_and_open_sequences_do_not():
    traces = careers(700, 72)
    short = [trace[: 10 + row] for row, trace in enumerate(traces[:60])] + traces[60:]
    assert learn(short).time_to().mean == pytest.approx(np.mean([*map(len, short)]), abs=0.5)
    still_open = Sample(short, unfinished=np.arange(700) < 60)
    assert learn(still_open).time_to().mean == pytest.approx(72, abs=0.1)


def test_a_few_streams_of_one_length_get_no_positions():
    assert learn(careers(20, 500)).nb_states < 12
