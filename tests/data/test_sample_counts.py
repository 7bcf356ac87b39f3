from collections import Counter

import numpy as np
import pytest
from pdfalearn import PDFA, LimitError, Sample, SimpleGenerator, learn, learn_pdfa
from scipy import stats

from tests.support.automata import REBER, TWO_STATE, random_pdfa


def homogeneity(a, b):
    """The p-value of "both tallies have one law", with the rare keys pooled."""
    keys = [key for key in a | b if a[key] + b[key] >= 20]
    table = np.array([[*(t[k] for k in keys), t.total() - sum(t[k] for k in keys)] for t in (a, b)])
    return stats.chi2_contingency(table[:, table.any(axis=0)]).pvalue


def word_counts(sample):
    words = Counter()
    for word, count in zip(sample, sample.counts.tolist(), strict=True):
        words[word] += count
    return words


SMOOTHED = learn(random_pdfa(0, 4, 5, degree=2).sample(30, seed=0))


@pytest.mark.parametrize("model", [TWO_STATE, REBER, random_pdfa(1, 5, 7), SMOOTHED])
def test_counts_have_the_law_of_single_words(model):
    counted = model.sample_counts(50_000, seed=1)
    assert counted.total == 50_000
    assert len(set(counted)) == len(counted)
    assert homogeneity(word_counts(counted), word_counts(model.sample(50_000, seed=2))) > 1e-3


def test_the_check_fails_a_biased_sampler():
    biased = PDFA(2, 2, {0: {0: (1, 0.4), 1: (2, 0.6)}, 1: {0: (2, 0.33), 1: (1, 0.67)}})
    counted = biased.sample_counts(50_000, seed=1)
    assert homogeneity(word_counts(counted), word_counts(TWO_STATE.sample(50_000, seed=2))) < 1e-3


def test_whole_samples_vary_as_those_drawn_word_by_word():
    def shapes(draw):
        return Counter(frozenset(word_counts(draw(3, seed=seed)).items()) for seed in range(1500))

    assert homogeneity(shapes(TWO_STATE.sample_counts), shapes(TWO_STATE.sample)) > 1e-3


@pytest.mark.parametrize(("n", "p"), [(10**12, 3e-12), (10**16, 1.5e-16), (2**63 - 1, 2e-18)])
def test_rare_words_among_very_many(n, p):
    coin = PDFA(1, 1, {0: {0: (1, p)}}, stop=[1 - p])
    rare = Counter(word_counts(coin.sample_counts(n, seed=seed))[(0,)] for seed in range(600))
    poisson = Counter(np.random.default_rng(0).poisson(n * p, 20_000).tolist())
    assert homogeneity(rare, poisson) > 1e-3


def test_the_cost_follows_the_distinct_words():
    sample = TWO_STATE.sample_counts(2**62, seed=0)
    assert (sample.total, len(sample) < 200) == (2**62, True)
    assert sample == TWO_STATE.sample_counts(2**62, seed=0)
    assert sample != TWO_STATE.sample_counts(2**62, seed=1)
    assert TWO_STATE.sample_counts(0) == Sample([])


def test_long_words():
    sample = PDFA(1, 1, {0: {0: (0, 1 - 1e-5)}}, stop=[1e-5]).sample_counts(5, seed=0)
    assert len(sample.codes) > 100_000


def test_what_cannot_be_held_is_refused():
    with pytest.raises(LimitError, match="distinct traces"):
        random_pdfa(0, 5, 8).sample_counts(10**15)
    for stop, n, message in [(1e-9, 1, "mean length"), (1e-7, 10**6, "distinct traces")]:
        with pytest.raises(LimitError, match=message):
            PDFA(1, 1, {0: {0: (0, 1 - stop)}}, stop=[stop]).sample_counts(n)
    with pytest.raises(LimitError, match="n is"):
        TWO_STATE.sample_counts(2**63)
    with pytest.raises(ValueError, match="n must be at least 0"):
        TWO_STATE.sample_counts(-1)


class WordByWord(SimpleGenerator):
    def sample(self, n=1):
        return super().sample(n)


def test_a_learner_fares_alike_on_simulated_and_on_real_words():
    target = PDFA(2, 2, {0: {0: (1, 0.6), 1: (2, 0.4)}, 1: {0: (0, 0.4), 1: (2, 0.6)}})

    def outcome(generator):
        # So few words that the graph is often wrong, in ways that depend on their joint law.
        try:
            model = learn_pdfa(
                sample_generator=generator, alphabet_size=2, epsilon=0.1, delta_1=0.1, delta_2=0.1,
                mu=0.35, n=4, n1_max_debug=60, n2_max_debug=30, m0_max_debug=12,
            )  # fmt: skip
        except ValueError:
            return None
        return tuple((edge.state, edge.symbol, edge.next_state) for edge in model.edges())

    simulated, real = (
        Counter(outcome(kind(target, seed)) for seed in range(400))
        for kind in (SimpleGenerator, WordByWord)
    )
    assert max(simulated.values()) < 300
    assert homogeneity(simulated, real) > 1e-3
