"""A marked model that is rebuilt from its public parts is the same model, if it has no clock."""

import math
import pickle
from pathlib import Path

import pytest
from pdfalearn import GPDFA, PDFA, Exponential, Sample, distance, learn, load

from tests.support.marked_automata import ALTERNATING, TIMED, TRANSDUCER

FINES = Sample(["cp", "cpp", "c"], marks=[[None, 9], [None, 3, 5], [None]], counts=[5, 3, 2])
SAVED = Path(__file__).parents[1] / "fixtures" / "v1"
MODELS = {
    "durations": lambda: learn(FINES),
    "unsmoothed": lambda: learn(FINES, smoothing=False),
    "returns to the start": lambda: learn(FINES, max_states=1),
    "a symbol without marks": lambda: learn(Sample(["ab"] * 50, marks=[[3, None]] * 50)),
    "no marks at all": lambda: learn(Sample(["ab"], marks=[[None, None]])),
    "categories": lambda: learn(TRANSDUCER.sample(300, seed=0)),
    "unmarked first category": lambda: learn(Sample(["aa"] * 9, marks=[[None, "x"]] * 9)),
    "refitted": lambda: ALTERNATING.refit(Sample(["aaa"] * 9, marks=[[None, 1, 2]] * 9)),
    "version 1": lambda: load(SAVED / "gpdfa_durations.json"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_rebuilt_model_is_the_same(name):
    model = MODELS[name]()
    for marks in model.marks, pickle.loads(pickle.dumps(dict(model.marks))):
        rebuilt = GPDFA(
            model.pdfa, marks, seconds=model.seconds, first_unmarked=model.first_unmarked
        )
        assert rebuilt == model
    assert (rebuilt.marks, rebuilt.first_unmarked) == (model.marks, model.first_unmarked)
    assert rebuilt.time_to().mean == pytest.approx(model.time_to().mean)
    sample = model.sample(30, seed=0)
    assert rebuilt.log_probability(sample) == pytest.approx(model.log_probability(sample))
    if model.mark_kind == "real":
        assert rebuilt.sample(30, seed=0) == sample


def test_a_first_event_has_no_law():
    model, looping = learn(FINES), learn(FINES, max_states=1)
    assert not any(state == 0 for state, _ in model.marks)
    for either in model, looping:
        assert {event.law for event in either.next_events("")} == {None}
        marked, missing = either.log_probability(Sample(["p", "p"], marks=[[4], [None]]))
        assert marked == missing
    assert looping.next_events("c")[0].law is not None


def test_a_model_that_marks_first_events_is_another():
    unmarked = GPDFA(ALTERNATING, TIMED.marks, first_unmarked=True)
    assert unmarked != TIMED != GPDFA(ALTERNATING, dict.fromkeys(TIMED.marks, Exponential(1)))
    assert unmarked.remaining_time("") == pytest.approx(TIMED.remaining_time("") - 0.9)
    assert distance(TIMED, unmarked, "kl").value == math.inf


def test_only_unmarked_first_steps_may_lack_a_law():
    pdfa = PDFA(2, 1, {0: {"a": (1, 1.0)}, 1: {"a": (2, 1.0)}}, symbols="a")
    model = GPDFA(pdfa, {(1, "a"): Exponential(1)}, first_unmarked=True)
    assert GPDFA(pdfa, dict(model.marks), first_unmarked=True) == model
    for other, unmarked in (pdfa, False), (ALTERNATING, True):
        with pytest.raises(ValueError, match=r"state 0, .* no mark law"):
            GPDFA(other, {(1, "a"): Exponential(1)}, first_unmarked=unmarked)
