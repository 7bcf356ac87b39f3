import itertools
import math

import numpy as np
import pytest
from pdfalearn import END, PDFA, LimitError, Sample, learn
from scipy.special import entr

from tests.support.automata import REBER, TWO_STATE, enumerate_words, random_pdfa
from tests.support.dense_model import Dense

NAMED = PDFA(
    2,
    2,
    {0: {"open": (1, 0.75)}, 1: {"open": (1, 0.2), "close": (0, 0.8)}},
    stop={0: 0.25},
    symbols=["open", "close"],
)
# Two sources together are no PDFA, which gives refining something to do.
TRAINING = random_pdfa(3, 8, 5, 2).sample(400, seed=0) + random_pdfa(4, 6, 5, 3).sample(400, seed=0)
MODELS = {
    "two states": lambda: TWO_STATE,
    "reber": lambda: REBER,
    "named": lambda: NAMED,
    "sparse": lambda: random_pdfa(1, 12, 4, degree=2),
    "solved by iteration": lambda: random_pdfa(2, 300, 3, stop=(0.01, 0.05)),
    "smoothed": lambda: learn(TRAINING),
    "refined": lambda: learn(TRAINING, refine=True),
    "unsmoothed": lambda: learn(TRAINING, smoothing=False),
}


@pytest.fixture(params=MODELS, scope="module")
def model(request):
    return MODELS[request.param]()


def test_the_two_state_automaton_by_hand():
    model = TWO_STATE
    assert (model.nb_states, model.alphabet_size, model.symbols) == (2, 2, (0, 1))
    assert (model.initial_state, model.final_state, model.states) == (0, 2, {0, 1})
    assert model.transition_dict == {0: {0: (1, 0.4), 1: (2, 0.6)}, 1: {0: (2, 0.3), 1: (1, 0.7)}}
    assert model.transitions == {(0, 0, 0.4, 1), (0, 1, 0.6, 2), (1, 0, 0.3, 2), (1, 1, 0.7, 1)}
    assert model.get_next_transitions(1) == {(0, 0.3, 2), (1, 0.7, 1)}
    assert model.edges()[0] == (0, 0, 1, 0.4, None)
    assert (model.get_successor(0, 0), model.get_successors(0)) == (1, {1, 2})
    assert (model.stop_probability(0), model.stop_probability(2)) == (0, 1)
    assert model.get_probability([0, 1, 0]) == pytest.approx(0.4 * 0.7 * 0.3)
    assert model.get_probability([]) == model.get_probability([1, 1]) == 0
    assert model.surprisal([0, 0]) == pytest.approx([-math.log(0.4), -math.log(0.3), 0])
    assert model.next_events([0]) == [(1, 0.7), (0, 0.3)]
    assert model.next_events([1]) == [(END, 1)]
    assert model.expected_length() == pytest.approx(1 + 0.4 / 0.3)
    assert model.entropy() == pytest.approx(entr([0.4, 0.6]).sum() + entr([0.3, 0.7]).sum() * 4 / 3)
    assert [word for word, _ in model.most_probable(3)] == [(1,), (0, 0), (0, 1, 0)]
    assert model.report is None


def test_transitions_match_the_reference(model):
    dense = Dense(model)
    assert dense.probability.sum(axis=1) == pytest.approx(1, abs=1e-12)
    for state in model.states:
        expected = {
            symbol: (
                dense.successor[state, column],
                pytest.approx(dense.probability[state, column]),
            )
            for column, symbol in enumerate(model.symbols)
            if dense.probability[state, column]
        }
        assert model.transition_dict[state] == expected
        assert model.get_successors(state) == {to for to, _ in expected.values()}
        assert all(model.get_successor(state, a) == to for a, (to, _) in expected.items())
        assert model.stop_probability(state) == pytest.approx(dense.probability[state, -1])
    assert len(model.transitions) == np.count_nonzero(dense.probability[:, :-1])
    assert all(transition in model.transitions for transition in model.transitions)
    assert {(e.state, e.symbol, e.probability, e.next_state) for e in model.edges()} <= set(
        model.transitions
    )


def test_scores_match_the_reference(model):
    dense = Dense(model)
    words = [word for n in range(4) for word in itertools.product(model.symbols, repeat=n)]
    words += model.sample(50, seed=0)
    whole, starts = model.log_probability(words), model.log_probability(words, complete=False)
    for word, score, start in zip(words, whole, starts, strict=True):
        steps, state = dense.steps(word)
        assert model.get_probability(word) == pytest.approx(steps.prod(), rel=1e-9, abs=0)
        assert np.exp([score, start]) == pytest.approx(
            [steps.prod(), steps[:-1].prod()], rel=1e-9, abs=0
        )
        possible = np.cumprod(steps > 0)
        assert np.exp(-model.surprisal(word)) == pytest.approx(steps * possible, rel=1e-9, abs=0)
        if steps[:-1].all():
            assert model.state_after(word) == state
            following = [event.probability for event in model.next_events(word)]
            assert following == pytest.approx(sorted(filter(None, dense.probability[state]))[::-1])


def test_expectations_match_the_reference(model):
    dense = Dense(model)
    visits = dense.visits()
    assert model.expected_length() == pytest.approx(visits @ (1 - dense.probability[:, -1]))
    assert model.entropy() == pytest.approx(visits @ entr(dense.probability).sum(axis=1))


def test_the_most_probable_words_beat_all_others(model):
    found = model.most_probable(12)
    probabilities = [probability for _, probability in found]
    assert len(dict(found)) == 12
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities == pytest.approx([model.get_probability(word) for word, _ in found])
    others = {word: p for word, p in enumerate_words(model, 5).items() if word not in dict(found)}
    assert max(others.values(), default=0) <= probabilities[-1] * (1 + 1e-12)


def test_a_finite_language_has_few_likeliest_words():
    model = PDFA(1, 1, {0: {0: (1, 0.25)}}, stop=[0.75])
    assert model.most_probable(5) == [((), 0.75), ((0,), 0.25)]
    assert model.most_probable(0) == []
    assert model.most_probable(10**12) == model.most_probable(5)


def test_too_many_of_the_most_probable_words_are_refused():
    loop = PDFA(1, 1, {0: {0: (0, 0.5)}}, stop=[0.5])
    coins = PDFA(40, 2, {q: {0: (q + 1, 0.5), 1: (q + 1, 0.5)} for q in range(40)})
    for model in (loop, coins):
        with pytest.raises(LimitError, match="k is 1000000000000, and the limit is"):
            model.most_probable(10**12)


def test_text_is_no_flag():
    model = PDFA(1, 1, {0: {0: (0, 0.5)}}, stop=[0.5])
    with pytest.raises(TypeError, match="complete must be True or False, not 'no'"):
        model.log_probability([[0]], complete="no")


def test_a_smoothed_model_stores_only_what_it_saw():
    model = learn(TRAINING)
    assert len(model.edges()) < len(model.transitions) == model.nb_states * model.alphabet_size
    assert sum(edge.count for edge in model.edges()) == len(TRAINING.codes)


def test_bits_per_symbol_counts_ends_and_repeats():
    sample = Sample([[1], [0, 0]], counts=[3, 1])
    assert TWO_STATE.bits_per_symbol(sample) == pytest.approx(-math.log2(0.6**3 * 0.12) / 9)
    with pytest.warns(UserWarning, match="lacks 7"):
        assert TWO_STATE.bits_per_symbol([[7]]) == math.inf
    with pytest.raises(ValueError, match="empty"):
        TWO_STATE.bits_per_symbol([])


def test_symbols_match_by_their_text():
    assert TWO_STATE.get_probability("010") == TWO_STATE.get_probability([0, "1", np.int8(0)])
    assert TWO_STATE.log_probability(Sample([["1"]], symbols=["x", "1"])) == math.log(0.6)
    assert TWO_STATE.log_probability([["x"]]) == -math.inf
    with pytest.raises(ValueError, match="position 1: symbol 'x' is not in the alphabet"):
        TWO_STATE.get_probability([0, "x"])


@pytest.mark.parametrize("call", ["get_probability", "surprisal", "state_after", "next_events"])
def test_text_is_no_word_of_long_symbols(call):
    with pytest.raises(TypeError, match="list of symbols"):
        getattr(NAMED, call)("open")


def test_impossible_steps_are_named():
    with pytest.raises(ValueError, match="position 2: state 0 has no transition on symbol 'close'"):
        NAMED.state_after(["open", "close", "close"])
    with pytest.raises(ValueError, match="state 0 has no transition on symbol 'close'"):
        NAMED.get_successor(0, "close")
    with pytest.raises(ValueError, match="between 0 and 2, not 3"):
        NAMED.stop_probability(3)


def test_a_very_long_word_does_not_underflow():
    word = [0, *[1] * 99_998, 0]
    expected = math.log(0.12) + 99_998 * math.log(0.7)
    assert TWO_STATE.log_probability([word])[0] == pytest.approx(expected)
    assert TWO_STATE.surprisal(word).sum() == pytest.approx(-expected)


def test_a_very_long_chain_of_states():
    n = 100_000
    model = PDFA(n, 1, {state: {0: (state + 1, 1.0)} for state in range(n)})
    assert (model.expected_length(), model.entropy()) == (pytest.approx(n), 0)
    assert model.most_probable(2) == [((0,) * n, 1.0)]


@pytest.mark.parametrize("stop", [0.1, 1e-4, 1e-7])
@pytest.mark.parametrize("shape", ["ring", "two-way ring", "tangle"])
def test_large_models_that_seldom_stop(shape, stop):
    n, rng = 2000, np.random.default_rng(0)
    states = np.arange(n)
    other = {"ring": states + 1, "two-way ring": states - 1, "tangle": rng.permutation(n)}[shape]
    half = (1 - stop) / 2
    edges = {q: {0: ((q + 1) % n, half), 1: (other[q] % n, half)} for q in range(n)}
    model = PDFA(n, 2, edges, stop=[stop] * n)
    assert model.expected_length() == pytest.approx(1 / stop - 1)


def test_a_table_too_large_to_be_dense_is_scored_sparsely():
    model = random_pdfa(0, 200, 50_000, degree=3)
    sample = model.sample(5, seed=0) + [[49_999, 49_999]]  # noqa: RUF005
    expected = [model.get_probability(word) for word in sample]
    assert np.exp(model.log_probability(sample)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_transitions_without_probability_do_not_exist():
    model = PDFA(1, 2, {0: {0: (0, 0.0), 1: (1, 1.0)}})
    assert model.transitions == {(0, 1, 1.0, 1)}


def test_a_model_is_immutable():
    with pytest.raises(AttributeError):
        TWO_STATE.nb_states = 3
    with pytest.raises(TypeError):
        TWO_STATE.transition_dict[0] = {}
    TWO_STATE.transition_dict[0].clear()
    assert len(TWO_STATE.transition_dict[0]) == 2


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((1, 1, {0: {0: (1, math.nan)}}), {}, ValueError, "state 0, symbol 0: .* not NaN"),
        ((1, 1, {0: {0: (1, math.inf)}}), {}, ValueError, "state 0, symbol 0: .* not inf"),
        ((1, 2, {0: {0: (1, -0.5), 1: (1, 1.5)}}), {}, ValueError, "symbol 0: .* not -0.5"),
        ((1, 1, {0: {0: (1, 0.9)}}), {}, ValueError, "state 0: the probabilities sum to 0.9,"),
        ((1, 1, {0: {0: (1, 1)}}), {"stop": [0.5]}, ValueError, "state 0: .* sum to 1.5"),
        ((1, 1, {0: {0: (1, 1)}}), {"stop": [math.nan]}, ValueError, "state 0, .*END.*NaN"),
        ((1, 1, {0: {0: (1, 1)}}), {"stop": 0.5}, TypeError, "stop must be"),
        ((2, 1, {0: {0: (2, 1)}, 1: {0: (1, 1)}}), {}, ValueError, "state 1 cannot end"),
        ((1, 2, {0: {0: (0, 1), 1: (1, 0)}}), {}, ValueError, "state 0 cannot end"),
        ((2, 1, {0: {0: (2, 1)}}), {}, ValueError, "state 1 has no transitions"),
        ((1, 1, {0: {0: (2, 1)}}), {}, ValueError, "state 0, symbol 0: the next state"),
        ((1, 1, {0: {0: (-1, 1)}}), {}, ValueError, "state 0, symbol 0: the next state"),
        ((1, 1, {0: {1: (1, 1)}}), {}, ValueError, "state 0, symbol 1: it is not among"),
        ((1, 1, {0: {0: (1, 0.5), "0": (1, 0.5)}}), {}, ValueError, "two edges"),
        ((1, 1, {0: {0: (1, 1)}, 1: {}}), {}, ValueError, "a state of transition_dict"),
        ((1, 1, {0: {0: 1.0}}), {}, TypeError, r"expected \(next_state, probability\)"),
        ((1, 1, {0: {0: (1, "1")}}), {}, TypeError, "probability must be a number"),
        ((1, 1, [{0: (1, 1)}]), {}, TypeError, "transition_dict must be a dict"),
        ((0, 1, {}), {}, ValueError, "nb_states must be at least 1"),
        ((1.0, 1, {}), {}, TypeError, "nb_states must be an integer"),
        ((2**31, 1, {}), {}, ValueError, "state 0 has no transitions"),
        ((1, 10**12, {}), {}, LimitError, "alphabet_size"),
        ((1, 2, {0: {5: (1, 1)}}), {"symbols": [5, "5"]}, ValueError, "listed twice"),
        ((1, 2, {0: {5: (1, 1)}}), {"symbols": [5]}, ValueError, "symbols has 1"),
        ((1, 1, {0: {0.5: (1, 1)}}), {"symbols": [0.5]}, TypeError, "a str or an int"),
    ],
)
def test_a_bad_model_is_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        PDFA(*arguments, **options)
