"""The default learner, and the classic test that runs in its loop."""

import math
from collections import Counter

import numpy as np
import pytest
from pdfalearn import END, PDFA, Alergia, Sample, distance, learn

from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.marked_automata import random_gpdfa

# ALERGIA's level holds for each of its many comparisons, so at 0.05 it often keeps a state twice.
TESTS = [None, Alergia(0.001)]


def structure(model):
    """The transitions, with the states numbered in the order in which they are first reached."""
    numbers, queue, links = {0: 0, model.final_state: "final"}, [0], set()
    for state in queue:
        for symbol, _, target in sorted(model.get_next_transitions(state)):
            if target not in numbers:
                numbers[target] = len(queue)
                queue.append(target)
            links.add((numbers[state], symbol, numbers[target]))
    return links


def steps(model, sample):
    """How often the words take each step of the model, counted one by one."""
    counts = Counter()
    for word in sample:
        state = 0
        for symbol in word:
            counts[state, symbol] += 1
            state = model.get_successor(state, symbol)
        counts[state, END] += 1
    return counts


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("target", [TWO_STATE, REBER])
@pytest.mark.parametrize("seed", range(3))
def test_known_automata_are_recovered(target, test, seed):
    model = learn(target.sample(20_000, seed=seed), test=test, smoothing=False)
    assert structure(model) == structure(target)
    assert distance(target, model, "kl").value < 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_random_automata_are_recovered(seed):
    target = random_pdfa(seed, 10 + 4 * seed, 8, degree=3, stop=(0.05, 0.2))
    model = learn(target.sample(50_000, seed=seed))
    assert model.nb_states <= target.nb_states + 2
    assert distance(target, model, "kl").value < 0.01


def test_links_that_few_words_decided_are_mended():
    targets = [random_gpdfa(seed, 20 + seed % 11, "normal").pdfa for seed in range(20)]
    models = [learn(target.sample(5000, seed=seed)) for seed, target in enumerate(targets)]
    errors = [distance(*pair, "kl").value for pair in zip(targets, models, strict=True)]
    # The right graph leaves an error of about 0.01.
    assert sum(error < 0.02 for error in errors) >= 15


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("max_states", [None, 3])
@pytest.mark.parametrize("seed", range(5))
def test_without_smoothing_the_probabilities_are_the_frequencies(seed, max_states, test):
    sample = random_pdfa(seed, 8, 4, degree=3).sample(10 * 4**seed, seed=seed)
    model = learn(sample, test=test, max_states=max_states, smoothing=False)
    counts, visits = steps(model, sample), Counter()
    for (state, _), count in counts.items():
        visits[state] += count
    for edge in model.edges():
        assert edge.count == counts[edge.state, edge.symbol]
        assert edge.probability == pytest.approx(edge.count / visits[edge.state])
    for state in model.states:
        assert model.stop_probability(state) == pytest.approx(counts[state, END] / visits[state])


@pytest.mark.parametrize("options", [{}, {"test": Alergia(0.05)}, {"max_states": 2}])
@pytest.mark.parametrize("size", [1, 10, 1000])
def test_a_smoothed_state_sums_to_one_over_every_symbol(size, options):
    words = list(REBER.sample(size, seed=size))
    model = learn(Sample(words, symbols=range(8)), **options)
    for state in model.states:
        shares = [share for _, share, _ in model.get_next_transitions(state)]
        assert len(shares) == 8
        assert min(*shares, model.stop_probability(state)) > 0
        assert math.fsum(shares) + model.stop_probability(state) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"test": Alergia(0.05)}, {"max_states": 6}])
def test_only_the_multiset_of_words_matters(options):
    sample = random_pdfa(3, 25, 5, degree=3).sample(30_000, seed=0)
    counts = Counter(sample)
    shuffled = sample[np.random.default_rng(0).permutation(len(sample))]
    collapsed = Sample(list(counts), counts=list(counts.values()), symbols=sample.symbols)
    model = learn(sample, threads=1, **options)
    for same in (sample, shuffled, collapsed):
        assert learn(same, threads=3, **options).edges() == model.edges()


def test_the_order_of_marked_rows_does_not_matter():
    sample = random_gpdfa(0, 20, "exponential").sample(30_000, seed=0)
    assert learn(sample[::-1], max_states=8) == learn(sample, max_states=8)


def test_alergia_merges_exactly_within_hoeffdings_bound():
    # After a, 60% go on and after b 40%, of 100 words each. Everything else differs by far more.
    words = ["ax"] * 60 + ["ay"] * 40 + ["bx"] * 40 + ["by"] * 60
    critical = 2 * math.exp(-2 * (0.2 / (2 / math.sqrt(100))) ** 2)
    for alpha, merged in ((critical * 0.99, True), (critical * 1.01, False)):
        model = learn(words, test=Alergia(alpha), smoothing=False)
        assert (model.state_after("a") == model.state_after("b")) == merged


def test_a_difference_far_ahead_keeps_states_apart():
    # Which of a and b came first shows only in the last symbol.
    model = learn(["axxxc"] * 200 + ["bxxxd"] * 200, smoothing=False)
    assert model.get_probability("axxxc") == pytest.approx(0.5)
    assert model.get_probability("axxxd") == 0


def test_a_repeat_of_fixed_length_does_not_become_a_loop():
    rng = np.random.default_rng(0)

    def words(count):
        return [
            "".join(rng.choice(["x", "y"], rng.geometric(0.3))) + "aaabbb" for _ in range(count)
        ]

    for _ in range(20):
        model = learn(words(20), smoothing=False)
        assert model.log_probability(["xaaaabbb", "xaaabbbb"]).max() == -math.inf


def test_one_long_word_is_enough():
    rows = {0: {0: (0, 0.9), 1: (1, 0.1)}, 1: {0: (0, 0.2), 1: (1, 0.8 - 1e-5)}}
    target = PDFA(2, 2, rows, stop=[0, 1e-5])
    word = max(target.sample(3, seed=0), key=len)
    assert len(word) > 100_000
    model = learn([word])
    assert model.nb_states <= 4
    assert model.bits_per_symbol([word]) == pytest.approx(target.bits_per_symbol([word]), rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_long_words_give_no_more_states_than_their_source(seed):
    target = random_pdfa(seed, 10, 16, degree=4, stop=(1e-4, 2e-4))
    model = learn(target.sample(10, seed=seed))
    # One more state takes the symbols that no word has.
    assert model.nb_states <= 11
    assert distance(target, model, "kl").value < 0.005 * target.expected_length()


def test_sparse_counts_over_a_wide_alphabet_are_no_evidence_of_states():
    target = random_pdfa(0, 5, 10_000, degree=1000, stop=(0.08, 0.1))
    assert learn(target.sample(30_000, seed=0)).nb_states <= 7


@pytest.mark.parametrize("alphabet_size", [2, 10, 50])
def test_independent_symbols_need_one_state(alphabet_size):
    def found(seed):
        target = random_pdfa(seed, 1, alphabet_size, stop=(0.1, 0.11))
        return learn(target.sample(2 * alphabet_size**2 + 500, seed=seed)).nb_states

    assert sum(found(seed) == 1 for seed in range(20)) >= 16


@pytest.mark.parametrize("alphabet_size", [200, 3000])
def test_independent_symbols_need_one_state_though_most_pairs_are_unseen(alphabet_size):
    target = random_pdfa(0, 1, alphabet_size, stop=(0.1, 0.11))
    for seed in range(5):
        # As a list, it declares no unseen symbols, which would get a state.
        assert learn(list(target.sample(1000, seed=seed))).nb_states == 1


def test_alergia_notices_a_symbol_that_only_a_wide_state_has():
    rare = [[f"rare {number}"] for number in range(1000)]
    words = rare * 2 + [["common"]] * 2000 + [["go", *word] for word in rare]
    assert learn(words, test=Alergia(0.05)).state_after(["go"]) != 0


def test_empty_words_alone():
    assert learn([[]] * 3, smoothing=False).get_probability([]) == 1
    assert learn([[]]).get_probability([]) == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"test": Alergia(0.05)}, {"max_states": 2}])
def test_fifty_thousand_symbols_take_no_more_room_than_their_edges(options):
    words = [["open", f"file {number}", "close"] for number in range(50_000)]
    model = learn(words, **options)
    assert model.nb_states <= 5
    assert len(model.edges()) < 51_000
    assert np.isfinite(model.log_probability([["file 7", "file 7", "open"]])).all()


def odd_sample(seed):
    """Words with runs, repeats and lopsided counts, which no small automaton makes."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 2, 3, 8, 40]))
    motifs = [
        rng.integers(size, size=rng.integers(1, 6)).tolist() for _ in range(rng.integers(1, 6))
    ]

    def word():
        picks = rng.integers(len(motifs), size=rng.integers(0, 6))
        return [symbol for pick in picks for symbol in motifs[pick] * int(rng.geometric(0.4))]

    words = [word() for _ in range(rng.choice([1, 5, 50, 300]))]
    counts = np.minimum(rng.zipf(rng.choice([1.2, 2, 9]), len(words)), 10**12)
    marks = [rng.integers(1 + len(word) % 3, size=len(word) + 1).tolist() for word in words]
    return Sample(words, counts=counts, marks=marks if seed % 3 == 0 else None, symbols=range(size))


@pytest.mark.parametrize("max_states", [None, 4])
def test_every_step_of_an_odd_sample_is_counted_once(max_states):
    for seed in range(150):
        sample = odd_sample(seed)
        model = learn(sample, max_states=max_states)
        pdfa = model if sample.marks is None else model.pdfa
        events = sum(len(word) * int(n) for word, n in zip(sample, sample.counts, strict=True))
        assert sum(edge.count for edge in pdfa.edges()) == events, seed
        assert np.isfinite(model.log_probability(sample)).all(), seed


def test_more_states_predict_better():
    target = random_pdfa(1, 60, 6, degree=3, stop=(0.05, 0.15))
    train, test = target.sample(4000, seed=0), target.sample(4000, seed=1)
    limits = (1, 5, 10, 20, 50)
    models = [learn(train, max_states=limit) for limit in limits]
    assert all(model.nb_states <= limit for model, limit in zip(models, limits, strict=True))
    assert (np.diff([model.bits_per_symbol(test) for model in models]) < -0.01).all()


def test_a_limit_keeps_the_states_that_matter_most():
    # The states after a and after b come first, and differ little. A run cut short would keep both.
    words = ["acxy", "bdxy"] * 900 + ["adxy", "bcxy"] * 600
    assert learn(words).state_after("a") != learn(words).state_after("b")
    model = learn(words, max_states=5)
    assert model.state_after("a") == model.state_after("b")
    assert model.get_probability("acxy") == pytest.approx(0.25, abs=0.01)


def test_the_report_says_how_the_model_was_made():
    model = learn(Sample(["ab", "b"], counts=[3, 4]), test=Alergia(0.2), max_states=9)
    assert (model.report.method, model.report.words_drawn) == ("alergia", 7)
    assert (model.report.settings["alpha"], model.report.settings["max_states"]) == (0.2, 9)


@pytest.mark.parametrize(
    ("words", "options", "error", "message"),
    [
        (["a"], {"max_states": 0}, ValueError, "max_states"),
        (["a"], {"max_states": 2.5}, TypeError, "max_states"),
        (["a"], {"test": 0.05}, TypeError, "Alergia"),
        (["a"], {"refine": "no"}, TypeError, "refine must be True or False"),
        (["a"], {"smoothing": "no"}, TypeError, "smoothing must be True or False"),
        (["a"], {"refine": True, "smoothing": False}, ValueError, "always smoothed"),
        (Sample(["abc"], counts=[2**62]), {}, ValueError, "the limit is 2"),
    ],
)
def test_bad_arguments_are_named(words, options, error, message):
    with pytest.raises(error, match=message):
        learn(words, **options)


@pytest.mark.parametrize("alpha", [0, 1, -0.1, math.nan])
def test_alpha_lies_between_0_and_1(alpha):
    with pytest.raises(ValueError, match="alpha"):
        Alergia(alpha)
