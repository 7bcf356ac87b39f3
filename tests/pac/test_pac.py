import math
import pickle

import pytest
from pdfalearn import (
    PDFA,
    Generator,
    LimitError,
    MultiprocessedGenerator,
    Sample,
    SimpleGenerator,
    distance,
    distinguishability,
    learn_pdfa,
    pac,
)

from tests.support.automata import REBER, TWO_STATE, enumerate_words, random_pdfa

CAPS = {"n1_max_debug": 60_000, "n2_max_debug": 6e4, "m0_max_debug": 60_000 / 10}


class System(Generator):
    """A user's own generator, which may spoil the words of a model."""

    def __init__(self, model=TWO_STATE, spoil=list):
        self.inner, self.spoil, self.requests = SimpleGenerator(model, seed=0), spoil, []

    def sample(self, n=1):
        self.requests.append(n)
        return self.spoil(self.inner.sample(n))


def palmer(source, **changes):
    generator = SimpleGenerator(source, seed=0) if isinstance(source, PDFA) else source
    options = {
        "alphabet_size": 2,
        "epsilon": 0.1,
        "delta_1": 0.1,
        "delta_2": 0.1,
        "mu": 0.1,
        "n": 2,
    }
    return learn_pdfa(sample_generator=generator, **{**options, **changes})


def clark(source, **changes):
    generator = SimpleGenerator(source, seed=0) if isinstance(source, PDFA) else source
    options = {"alphabet_size": 2, "n": 3, "mu": 0.1, "epsilon": 0.1, "delta": 0.1}
    return pac.clark_thollard(
        sample_generator=generator, **{"expected_length": 4, **options, **changes}
    )


def test_sample_sizes():
    arguments = 2, 2, 0.1, 0.1, 0.1
    assert pac.compute_m0(*arguments) == 426_083
    assert pac.sample_size_1(*arguments) == 68_173_280
    assert pac.sample_size_2(*arguments) == 294_072_829_470_708
    assert pac.sample_size_2(7, 6, 0.05, 0.1, 0.05) == pytest.approx(4.8e19, rel=0.02)
    first_term = 8e8 / 1e-6 * (1e4 * math.log(2) + math.log(1e5))
    assert pac.sample_size_1(100, 100, 1.0, 1e-3, 0.1) == pytest.approx(first_term)


def test_the_two_state_automaton_uncapped():
    model = palmer(TWO_STATE)
    assert model.report.guaranteed
    assert model.report.words_drawn == 68_173_280 + 294_072_829_470_708
    assert model.nb_states == 2
    assert 0 < distance(TWO_STATE, model, "l1").high < 1e-6
    assert model == palmer(TWO_STATE)


def test_the_reber_grammar_uncapped_counts_past_64_bits():
    model = palmer(REBER, alphabet_size=6, n=7, mu=0.05, delta_1=0.05, delta_2=0.05)
    assert (model.nb_states, len(model.edges()), model.report.guaranteed) == (6, 11, True)
    assert model.edges()[0].count > 2**64
    assert distance(REBER, model, "l1").high < 1e-8
    copy = pickle.loads(pickle.dumps(model))
    assert (copy, copy.report) == (model, model.report)


def test_only_a_cap_that_bites_loses_the_guarantee():
    generator = MultiprocessedGenerator(SimpleGenerator(TWO_STATE, seed=0), nb_processes=8)
    caps = {"n1_max_debug": 3000000, "n2_max_debug": 1000000, "m0_max_debug": 3000000 / 10}
    model = palmer(generator, epsilon=0.4, delta_1=0.2, delta_2=0.2, n=3, **caps)
    assert (model.nb_states, model.report.words_drawn) == (2, 4_000_000)
    assert not model.report.guaranteed
    assert distance(TWO_STATE, model, "l1").high < 0.01
    assert palmer(TWO_STATE, n1_max_debug=1e9, n2_max_debug=math.inf).report.guaranteed
    assert not palmer(TWO_STATE, m0_max_debug=426_082).report.guaranteed


def test_stopping_counts_as_one_more_symbol_and_names_are_kept():
    target = PDFA(1, 2, {0: {"a": (0, 0.3), "b": (0, 0.2)}}, stop=[0.5], symbols="ab")
    model = palmer(target)
    assert (model.symbols, model.report.guaranteed) == (("a", "b"), True)
    assert model.report.details["n2"] == pac.sample_size_2(2, 3, 0.1, 0.1, 0.1)
    assert model.stop_probability(0) == pytest.approx(0.5)
    assert palmer(target, n1_max_debug=10**7, n2_max_debug=10).report.words_drawn == 10**7 + 10


@pytest.mark.parametrize("seed", range(25))
def test_both_guarantees_on_random_targets(seed):
    n, s = 2 + seed % 5, 2 + seed % 3
    target = random_pdfa(seed, n, s, degree=2)
    options = {"alphabet_size": s, "n": n, "mu": distinguishability(target)}
    assert distance(target, palmer(target, **options), "kl").high < 1e-9
    assert distance(target, clark(target, expected_length=19, **options), "kl").high < 0.1


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_users_generator_is_drawn_in_batches():
    system = System()
    for generator in (system, MultiprocessedGenerator(System(), nb_processes=2)):
        model = palmer(generator, **CAPS)
        assert (model.nb_states, model.report.words_drawn) == (2, 120_000)
        assert distance(TWO_STATE, model, "l1").high < 0.05
    assert system.requests == [50_000, 10_000] * 2


def test_a_users_generator_is_refused_the_impossible_before_any_draw():
    system = System()
    with pytest.raises(LimitError, match=r"294,072,897,643,988 traces.*n1_max_debug.*n2_max_debug"):
        palmer(system)
    with pytest.raises(LimitError, match="max_words"):
        clark(system)
    assert system.requests == []


@pytest.mark.parametrize(
    ("spoil", "kind", "message"),
    [
        (lambda words: words[1:], ValueError, r"System.sample\(50000\) returned 49999 traces"),
        (lambda words: [*words[1:], [0, 2]], ValueError, "symbol 2, which is outside"),
        (lambda words: None, TypeError, "must return traces, not NoneType"),
        (lambda words: {}["host"], KeyError, "host"),
        (lambda words: next(iter([])), StopIteration, None),
    ],
)
def test_a_faulty_generator(spoil, kind, message):
    with pytest.raises(kind, match=message):
        palmer(System(spoil=spoil), **CAPS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": 1}, "outgrows n=1"),
        ({"n1_max_debug": 1000}, "cannot end.*raise n1_max_debug"),
        ({"alphabet_size": 1}, "alphabet_size is 1"),
        ({"epsilon": 0}, "epsilon must be"),
        ({"delta_2": 1}, "delta_2 must be"),
        ({"mu": math.nan}, "mu must be"),
        ({"n": 0}, "n must be"),
        ({"m0_max_debug": 0.5}, "m0_max_debug must be"),
        ({"epsilon": 1e-300}, "128 bits"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        palmer(TWO_STATE, **changes)


def test_too_few_words_for_the_probabilities():
    system = System(spoil=lambda words: [[0, 1]] if len(words) == 1 else [[1]] * len(words))
    with pytest.raises(ValueError, match="raise n2_max_debug"):
        palmer(system, **{**CAPS, "n2_max_debug": 1})


def test_a_state_that_cannot_end_is_left_out():
    model = palmer(TWO_STATE, n1_max_debug=10_000, m0_max_debug=3500)
    assert model.transition_dict == {0: {1: (1, 1.0)}}
    assert model.report.details["left_graph"] == pytest.approx(0.4)


def test_words_of_100000_symbols():
    target = PDFA(1, 2, {0: {0: (0, 1 - 1e-5), 1: (1, 1e-5)}})
    model = palmer(target, mu=1.0, n1_max_debug=100, n2_max_debug=100, m0_max_debug=50)
    assert model.expected_length() == pytest.approx(1e5, rel=0.4)


def test_clark_thollard_smooths_and_has_a_ground_state():
    model = clark(TWO_STATE)
    floor, details = 0.1 / (4 * 5 * 3), model.report.details
    assert (model.nb_states, details["ground_state"], model.report.guaranteed) == (4, 3, True)
    assert 1e21 < details["words_per_round"] < 1e23
    assert model.report.words_drawn == 5 * details["words_per_round"]
    assert model.transition_dict[0][1][1] == pytest.approx(0.6 * (1 - 3 * floor) + floor)
    assert model.stop_probability(0) == pytest.approx(floor)
    assert model.transition_dict[model.state_after([1])][0] == (3, pytest.approx(floor))
    assert model.transition_dict[3] == dict.fromkeys((0, 1), (3, pytest.approx(1 / 3)))
    with pytest.raises(ValueError, match=r"outgrows n=2 .*only stops"):
        clark(TWO_STATE, n=2)


def test_clark_thollard_on_the_reber_grammar_with_and_without_a_cap():
    options = {"alphabet_size": 6, "n": 7, "mu": 0.05, "expected_length": 9}
    full, capped = clark(REBER, **options), clark(System(REBER), max_words=1e5, **options)
    assert (full.report.guaranteed, capped.report.guaranteed) == (True, False)
    assert capped.report.words_drawn == 100_000
    for model in (full, capped):
        assert model.nb_states == 8
        assert distance(REBER, model, "kl").value < 0.1
    with pytest.raises(LimitError, match="128 bits"):
        clark(REBER, **{**options, "epsilon": 1e-5})


def test_ron_singer_tishby_by_hand():
    sample = Sample(["ax", "ay", "bx", "by", "cx", "dy"], counts=[30, 20, 24, 16, 9, 1])
    model = pac.ron_singer_tishby(sample, mu=0.2, m0=10, gamma_min=0)
    assert model.transition_dict == {
        0: {"a": (1, 0.5), "b": (1, 0.4), "c": (2, 0.09), "d": (2, 0.01)},
        1: {"x": (3, 0.6), "y": (3, 0.4)},
        2: {"x": (3, 0.9), "y": (3, 0.1)},
    }
    smoothed = pac.ron_singer_tishby(sample, mu=0.2, m0=10, gamma_min=0.01)
    assert smoothed.transition_dict[0]["x"] == (2, pytest.approx(0.01))
    assert smoothed.transition_dict[0]["a"] == (1, pytest.approx(0.5 * 0.93 + 0.01))
    words = enumerate_words(smoothed, 3)
    assert (len(words), sum(words.values())) == (1 + 6 + 36, pytest.approx(1))
    assert not smoothed.report.guaranteed


def test_ron_singer_tishby_looks_past_the_next_symbol():
    words = ["axx", "ayy", "bxy", "byx"]
    model = pac.ron_singer_tishby(Sample(words, counts=[50] * 4), mu=0.5, m0=10, gamma_min=0)
    assert model.nb_states == 5
    assert enumerate_words(model, 3) == {tuple(word): 0.25 for word in words}


def test_ron_singer_tishby_recovers_a_layered_target():
    layers = {
        state: {0: (min(after, 7), p), 1: (min(after + 1, 7), 1 - p)}
        for state, (after, p) in enumerate(
            [(1, 0.5), (3, 0.2), (3, 0.7), (5, 0.9), (5, 0.4), (7, 0.3), (7, 0.6)]
        )
    }
    target = PDFA(7, 2, layers)
    sample = target.sample_counts(10**6, seed=0)
    model = pac.ron_singer_tishby(sample, mu=0.1, m0=1000, gamma_min=1e-4)
    assert model.nb_states == 7
    assert distance(target, model, "kl").value < 1e-3


def test_ron_singer_tishby_at_the_edges():
    options = {"mu": 0.1, "m0": 1, "gamma_min": 0.01}
    assert pac.ron_singer_tishby([[]], **options).get_probability([]) == 1
    assert pac.ron_singer_tishby([[0] * 100_000], **options).nb_states == 100_000
    with pytest.raises(ValueError, match="gamma_min must be from 0 to 1/3"):
        pac.ron_singer_tishby(["ab"], **{**options, "gamma_min": 0.4})
