import math
import pickle
import shutil
from collections import Counter

import pytest
from pdfalearn import MDP, FormatError, LimitError, Sample, learn_mdp, load, to_graphviz

from tests.support.machines import VENDING, random_machine, random_runs

MODEL = MDP(VENDING)
# State 2 never tried "b".
PARTIAL = MDP(
    {
        0: {"a": {"x": (1, 0.5), "y": (2, 0.5)}, "b": {"x": (0, 1.0)}},
        1: {"a": {"x": (1, 1.0)}, "b": {"x": (0, 0.5), "win": (1, 0.5)}},
        2: {"a": {"x": (2, 1.0)}},
    }
)


@pytest.mark.parametrize("seed", range(5))
def test_a_run_scores_the_product_of_its_outputs(seed):
    machine = random_machine(seed, 5)
    runs = [[], *random_runs(machine, 30, seed=seed)]
    for run, score in zip(runs, MDP(machine).log_probability(runs), strict=True):
        state, product = 0, 1.0
        for input, output in run:
            state, p = machine[state][input][output]
            product *= p
        assert math.exp(score) == pytest.approx(product, rel=1e-12)


def test_what_cannot_happen():
    runs = [[("button", "tea")], [("coin", "coffee")], [("shake", "ok")]]
    assert MODEL.log_probability(runs).tolist() == [-math.inf] * 3
    with pytest.raises(ValueError, match="position 1: state 1 never answers 'coin' with 'ok'"):
        MODEL.next_outputs([("coin", "ok"), ("coin", "ok")], "button")
    with pytest.raises(ValueError, match="no input 'shake'"):
        MODEL.next_outputs([], "shake")


def test_next_outputs_come_likeliest_first():
    found = MODEL.next_outputs([("coin", "clunk")], "kick")
    assert list(found.items()) == [("ok", 0.6), ("crack", 0.4)]


def test_an_untried_input_is_listed_borrowed_and_never_chosen():
    lost = [("a", "y")]
    assert PARTIAL.untried() == [(2, "b")]
    assert PARTIAL.reach("win") == pytest.approx(1 / 3)
    assert PARTIAL.strategy("win")(lost) == "a"
    with pytest.warns(UserWarning, match="state 2 never tried 'b'"):
        assert PARTIAL.next_outputs(lost, "b") == {"x": 0.75, "win": 0.25}
    assert PARTIAL.log_probability([[*lost, ("b", "win")]])[0] == pytest.approx(math.log(0.125))


def test_smoothing_allows_an_output_of_another_state():
    model, odd = learn_mdp(random_runs(VENDING, 500)), [[("button", "tea")]]
    assert model.log_probability(odd)[0] == -math.inf
    assert -20 < model.log_probability(odd, smoothing=True)[0] < -5
    assert sum(model.next_outputs([], "button", smoothing=True).values()) == pytest.approx(1)


def test_drawn_runs_have_the_model_s_probabilities():
    runs = MODEL.sample(20_000, 3, seed=1)
    for run, count in Counter(map(tuple, runs)).items():
        expected = len(runs) * math.exp(MODEL.log_probability([run])[0]) / 27
        assert abs(count - expected) < 5 * math.sqrt(expected)
    assert runs == MODEL.sample(20_000, 3, seed=1, threads=1) != MODEL.sample(20_000, 3, seed=2)
    with pytest.raises(LimitError):
        MODEL.sample(10**9, 10**9)


def test_simulating_answers_the_given_inputs():
    runs = Counter(tuple(MODEL.simulate(["coin", "button"], seed=seed)) for seed in range(1000))
    sold, jammed = (("coin", "ok"), ("button", "tea")), (("coin", "clunk"), ("button", "nothing"))
    assert runs.keys() == {sold, jammed}
    assert runs[jammed] == pytest.approx(100, abs=40)


@pytest.mark.parametrize("model", [PARTIAL, learn_mdp([[(1, 20), ("é\n", 3)]] * 9)])
def test_saving_and_pickling_keep_everything(model, tmp_path):
    model.save(tmp_path / "model.json")
    for again in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert (again, again.edges(), again.report) == (model, model.edges(), model.report)
    assert model != MODEL


def test_a_saved_file_is_validated(tmp_path):
    (tmp_path / "bad.json").write_text(MODEL._to_json().replace("0.9", "0.8"))
    with pytest.raises(FormatError, match=r"state 0, input .coin.: the probabilities sum to 0\.9"):
        load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("transitions", "error", "message"),
    [
        ({}, ValueError, "at least one state"),
        ({0: {"a": {"x": (0, 0.5)}}}, ValueError, "state 0, input .a.: .* sum to 0.5"),
        ({0: {"a": {"x": (1, 1.0)}}}, ValueError, "next state must be between 0 and 0"),
        ({0: {"a": {"x": (0, 2.0), "y": (0, -1.0)}}}, ValueError, "between 0 and 1"),
        ({0: {"a": {"x": (0, math.nan)}}}, ValueError, "between 0 and 1"),
        ({0: {"a": {}}}, ValueError, "no outputs"),
        ({0: {"a": {"x": 1.0}}}, TypeError, "next_state, probability"),
    ],
)
def test_a_faulty_dict_is_refused(transitions, error, message):
    with pytest.raises(error, match=message):
        MDP(transitions)


def test_the_frame_has_the_edges():
    assert MODEL.to_frame().rows() == [tuple(edge) for edge in MODEL.edges()]
    assert MODEL.edges()[0] == (0, "coin", "ok", 1, 0.9, None)


def test_the_picture_names_inputs_outputs_and_chances():
    source = to_graphviz(MODEL).source
    assert "kick / crack (0.4)" in source
    assert "button / tea " in source
    assert "Left out: 2 of 4 states" in to_graphviz(MODEL, max_states=2).source


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_names_stay_text_in_the_picture():
    svg = MDP({0: {'<b>"\\N': {"&lt;": (0, 1.0)}}})._repr_mimebundle_()["image/svg+xml"]
    assert "&lt;b&gt;&quot;\\N / &amp;lt;" in svg


def test_a_sample_with_outputs_as_marks_is_scored_like_lists():
    sample = Sample([["coin", "button"]], marks=[["ok", "tea"]])
    assert MODEL.log_probability(sample)[0] == math.log(0.9)
