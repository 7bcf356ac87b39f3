import numpy as np
import polars as pl
import pytest
from pdfalearn import PDFA, Sample, learn
from scipy import stats

from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.dense_model import SMOOTHED, Dense
from tests.support.marked_automata import TIMED, TRANSDUCER, without_clock
from tests.support.sources import edges_covered

COLUMNS = ["state", "symbol", "next_state", "probability", "low", "high", "count", "visits"]


def test_the_edges_of_a_model_built_by_hand():
    frame = TIMED.to_frame()
    assert frame.columns == [*COLUMNS, "median", "mean", "total"]
    visits = 0.81 / 0.19
    assert frame.row(1)[:7] == (1, "a", 0, 0.9, None, None, None)
    assert frame.row(1)[7:] == pytest.approx((visits, 3 * np.log(2), 3, 3 * visits))
    assert frame["total"].sum() == pytest.approx(TIMED.remaining_time(""))
    assert TRANSDUCER.to_frame().columns == REBER.to_frame().columns == COLUMNS
    assert REBER.to_frame()["visits"].sum() == pytest.approx(REBER.expected_length())
    assert PDFA(1, 0, {}, stop=[1]).to_frame().shape == (0, 8)


def test_intervals_are_wilsons_and_cover():
    frame = learn(Sample(["a", "b"], counts=[30, 10]), smoothing=False).to_frame()
    expected = stats.binomtest(30, 40).proportion_ci(method="wilson")
    assert frame.select("low", "high", "count").row(0) == pytest.approx((*expected, 30))
    true, covered = REBER.to_frame()["probability"], []
    for seed in range(100):
        frame = REBER.refit(REBER.sample(200, seed=seed)).to_frame()
        covered += ((frame["low"] <= true) & (true <= frame["high"])).to_list()[1:]
    assert 0.92 < np.mean(covered) < 0.98


def test_intervals_cover_on_graphs_that_the_same_traces_chose():
    source = random_pdfa(0, 10, 4)
    everything = source.sample_counts(30_000, seed=100)
    covered = [edges_covered(learn(source.sample(300, seed=s)), everything) for s in range(12)]
    assert 0.95 < np.mean(np.concatenate(covered)) < 0.995


@pytest.mark.parametrize("name", SMOOTHED)
def test_the_rows_are_the_edges(name):
    model = SMOOTHED[name]()
    frame = model.to_frame()
    assert frame.select(*COLUMNS[:4], "count").rows() == model.edges()
    assert ((frame["low"] <= frame["probability"]) & (frame["probability"] <= frame["high"])).all()
    assert model.state_frame()["visits"].to_list() == pytest.approx(Dense(model).visits()[:-1])


def test_a_first_event_has_no_duration():
    sample = Sample(["sab", "sb"], marks=[[None, 5, 7], [None, 7]], counts=[300, 100])
    frame = learn(sample).to_frame()
    assert frame.filter(symbol="s").select("median", "mean", "total").rows() == [(None,) * 3]
    looping = without_clock(learn(sample, max_states=1))
    assert looping.to_frame()["total"].sum() == pytest.approx(looping.remaining_time(""))


def test_a_sample_is_laid_over_the_graph():
    sample = Sample(["aaa", "a", ""], marks=[[1, 2, 9], [None], []], counts=[2, 1, 1])
    own = ["count", "visits", "median", "mean", "total"]
    for model in TIMED, TIMED.pdfa:
        frame = model.to_frame(sample)
        assert frame.select(own).rows() == [(5, 1.25, 5, 5, 5), (2, 0.5, 2, 2, 1)]
        assert frame["probability"].to_list() == [0.9, 0.9]
    assert TIMED.to_frame([""]).select(own).rows() == [(0, 0, None, None, None)] * 2
    states = TIMED.state_frame(sample)
    assert states.select("visits", "count", "stop_count").rows() == [(1.5, 6, 1), (1.25, 5, 3)]


def test_steps_through_smoothing_are_not_lost():
    model = learn(["ab"] * 50)
    frame = model.to_frame(["ba", "ab", "bbb"])
    assert frame["count"].sum() == 7
    for state, symbol, to, probability in frame.select(COLUMNS[:4]).iter_rows():
        assert model.transition_dict[state][symbol] == (to, probability)


@pytest.mark.parametrize("member", ["to_frame", "state_frame", "refit"])
def test_a_sample_that_does_not_fit_is_refused(member):
    for words, message in ([[1], [1, 0]], "row 1, position 1"), ([["x"]], "x"), ([], "empty"):
        with pytest.raises(ValueError, match=message):
            getattr(TWO_STATE, member)(words)


def test_names_are_short_and_distinct():
    rows = {0: {"pay": (1, 0.9), "wait": (2, 0.1)}, 1: {"pack": (3, 1)}, 2: {"pack": (4, 1)}}
    rows[3] = {"start": (5, 0.5)}
    stop = {3: 0.5, 4: 1, 5: 1, 6: 1, 7: 1}
    frame = PDFA(8, 4, rows, stop=stop, symbols=["pay", "wait", "pack", "start"]).state_frame()
    assert frame["name"].to_list() == [
        *("start", "pay", "wait", "pack", "wait, pack", "pack, start"),
        *("unreachable", "unreachable #7"),
    ]
    assert frame.row(4)[2:5] == (["wait", "pack"], pytest.approx(0.1), 1)
    assert frame["example"].to_list()[::6] == [[], None]
    counter = PDFA(9, 1, {q: {0: (q + 1, 1.0)} for q in range(9)}).state_frame()
    assert (counter["name"].n_unique(), counter.schema["example"]) == (9, pl.List(pl.Int64))


@pytest.mark.parametrize("name", ["by hand", *SMOOTHED])
def test_an_example_is_the_likeliest_prefix(name):
    model = SMOOTHED.get(name, lambda: random_pdfa(3, 30, 3))()
    dense = Dense(model)
    best = np.eye(dense.final + 1)[0]
    for _ in range(dense.final):
        np.maximum.at(best, dense.successor, best[:, None] * dense.probability)
    for state, example in enumerate(model.state_frame()["example"].to_list()):
        steps, reached = ([0, 0], state) if example is None else dense.steps(example)
        assert (reached, np.prod(steps[:-1])) == (
            state,
            pytest.approx(best[state], rel=1e-9, abs=0),
        )
