"""More words must never leave `learn` wrong, and few words must not make it invent states."""

import numpy as np
import pytest
from pdfalearn import Sample, distance, learn

from tests.support.automata import random_pdfa
from tests.support.subtle_targets import SUBTLE, buffer, campaigns, gamble, leaky_buffer
from tests.support.targets import FAMILIES, HIDDEN, fixed_length, independent, lexicon


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_states_are_found(name):
    make, words = HIDDEN[name]
    target = make()
    model = learn(target.sample(words, seed=1))
    assert model.nb_states == target.nb_states
    assert distance(target, model, "kl").value <= 0.02


@pytest.mark.parametrize(
    "name",
    [
        "brackets that match in 60%",
        "brackets nested 3 deep",
        "a difference behind a symbol of 0.5%",
        "up to 6 retries",
        "frames with a length field",
        "an echo after 6 steps",
        "3 latches",
        "two automata interleaved",
        "an automaton and a clock",
        "a lexicon of 100",
    ],
)
def test_other_kinds_of_target_converge(name):
    target = FAMILIES[name]()
    few, many = (learn(target.sample(words, seed=2)) for words in (1000, 100_000))
    errors = [distance(target, model, "kl").value for model in (few, many)]
    assert many.nb_states == target.nb_states
    assert errors[1] < min(errors[0] / 5, 0.005)


@pytest.mark.parametrize(
    "name",
    [
        "bit stuffing",
        "a sync word and a header",
        "a flush after 12 writes",
        "an unmarked tally of 6",
    ],
)
def test_a_few_long_streams_show_their_states(name):
    make, traces = SUBTLE[f"streams: {name}"]
    target = make()
    model = learn(target.sample(traces, seed=1))
    assert abs(model.nb_states - target.nb_states) <= 1
    # One state for all would be off by over 10 nats.
    assert distance(target, model, "kl").value < 0.05 * target.nb_states


@pytest.mark.parametrize(
    "target", [buffer(14, idle=2), gamble(16), leaky_buffer(14)], ids=["buffer", "bets", "leaky"]
)
def test_a_chain_of_nearly_equal_states_is_found(target):
    model = learn(target.sample(5000, seed=1))
    assert model.nb_states == target.nb_states
    assert distance(target, model, "kl").value < 0.01


def test_a_thin_difference_over_many_symbols_is_found():
    target = campaigns(4, 150, 0.25)
    model = learn(target.sample(20_000, seed=1))
    assert model.nb_states == target.nb_states
    assert distance(target, model, "kl").value < 0.03


def test_a_counter_counts_the_symbols_that_a_state_never_saw():
    target = fixed_length(4, 400, skew=1.0)
    model = learn(list(target.sample(4000, seed=0)))
    seen = {(edge.state, edge.symbol) for edge in model.edges()}
    state = model.state_after(["x0"])
    unseen = [symbol for symbol in model.symbols if (state, symbol) not in seen]
    assert len(unseen) > 10
    assert {model.get_successor(state, s) for s in unseen} == {model.state_after(["x0", "x0"])}


def test_ten_long_words_seldom_invent_states():
    targets = (random_pdfa(seed, 20, 10, degree=4, stop=(5e-5, 1.5e-4)) for seed in range(12))
    states = [learn(target.sample(10, seed=1)).nb_states for target in targets]
    assert np.median(states) == 20
    assert max(states) <= 30


@pytest.mark.parametrize(("size", "skew", "words"), [(3000, 1.0, 20_000), (200, 0.0, 10_000)])
def test_independent_symbols_of_many_kinds_need_one_state(size, skew, words):
    assert learn(list(independent(size, skew).sample(words, seed=0))).nb_states == 1


def test_noise_in_a_large_sample_of_independent_symbols_makes_no_states():
    assert learn(independent(3000, 1.0).sample(10**6, seed=0)).nb_states == 1


def test_a_lexicon_keeps_even_the_words_seen_once():
    target = lexicon(0, 100)
    sample = target.sample(1000, seed=0)
    model = learn(sample)
    assert model.report.details["structure"] == "lexicon"
    assert model.log_probability(sample).min() > np.log(1e-5)
    assert distance(target, model, "kl").value < 0.3


def test_a_thin_sample_of_a_bigram_gets_the_bigram():
    rng = np.random.default_rng(0)

    def word():
        runs = rng.integers(12, size=rng.geometric(0.4))
        return [int(symbol) for symbol in runs for _ in range(rng.geometric(0.4))]

    models = [learn([word() for _ in range(40)]) for _ in range(10)]
    assert sum(model.report.details["structure"] == "bigram" for model in models) >= 5


def test_copies_of_states_keep_every_count_and_sum_to_one():
    rng = np.random.default_rng(0)
    dice = rng.dirichlet([0.5] * 5, 3)

    def word():
        turns = np.cumsum(rng.random(rng.geometric(0.1)) < 0.2) % 3
        return (rng.random((len(turns), 1)) > dice[turns].cumsum(1)[:, :-1]).sum(1).tolist()

    sample = Sample([word() for _ in range(20_000)])
    model, plain = learn(sample), learn(sample, smoothing=False)
    assert model.nb_states > plain.nb_states
    visits = np.zeros(model.nb_states, int)
    for trace in sample:
        visits[state := 0] += 1
        for symbol in trace:
            visits[state := model.get_successor(state, symbol)] += 1
    assert model.report.support == tuple(visits)
    test = [word() for _ in range(20_000)]
    gains = model.log_probability(test) - plain.log_probability(test)
    assert gains[np.isfinite(gains)].sum() > 0


def test_a_larger_limit_never_fits_worse():
    sample = random_pdfa(1, 40, 6, degree=3, stop=(0.05, 0.15)).sample(1500, seed=0)
    bits = [learn(sample, max_states=k).bits_per_symbol(sample) for k in range(8, 21)]
    assert (np.diff(bits) < 1e-3).all()


@pytest.mark.parametrize("limit", [100, 101, 250])
def test_large_limits_are_met(limit):
    sample = lexicon(0, 80).sample(5000, seed=0)
    assert 0.9 * limit <= learn(sample, max_states=limit).nb_states <= limit
