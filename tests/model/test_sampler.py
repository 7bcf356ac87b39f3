from collections import Counter

import numpy as np
import pytest
from pdfalearn import PDFA, LimitError, learn
from scipy import stats

from tests.support.automata import REBER, TWO_STATE, enumerate_words, random_pdfa

# So few words that much of each state's probability is backed off.
FEW = ["ab", "abab", "ba", "c", "", "abc", "ab"] * 3
MODELS = {
    "two states": lambda: TWO_STATE,
    "reber": lambda: REBER,
    "stopping": lambda: random_pdfa(0, 7, 4),
    "smoothed": lambda: learn(FEW),
    "refined": lambda: learn(FEW, refine=True),
}


@pytest.mark.parametrize("name", MODELS)
def test_sampled_frequencies_fit_the_model(name):
    model, n = MODELS[name](), 100_000
    sample = model.sample(n, seed=1)
    counts = Counter(sample)
    expected = {word: n * p for word, p in enumerate_words(model, 6).items() if n * p >= 10}
    observed = [counts[word] for word in expected]
    rest = n - sum(observed), n - sum(expected.values())
    assert stats.chisquare([*observed, rest[0]], [*expected.values(), rest[1]]).pvalue > 1e-3
    assert np.isfinite(model.log_probability(sample)).all()


def test_many_symbols_of_unequal_probability():
    shares = np.random.default_rng(0).dirichlet(np.full(2000, 3.0))
    model = PDFA(1, 2000, {0: {symbol: (1, p) for symbol, p in enumerate(shares)}})
    counts = np.bincount(model.sample(400_000, seed=0).codes, minlength=2000)
    assert stats.chisquare(counts, 400_000 * shares).pvalue > 1e-3


def test_the_seed_alone_decides():
    sample = REBER.sample(200_000, seed=5, threads=1)
    assert all(REBER.sample(200_000, seed=5, threads=threads) == sample for threads in (2, 7))
    assert REBER.sample(1234, seed=5) == sample[:1234]
    assert REBER.sample(1234, seed=6) != sample[:1234]
    assert REBER.sample(1234) != REBER.sample(1234)


def test_blocks_do_not_repeat_each_other():
    lengths = np.diff(REBER.sample(100_000, seed=0).offsets)
    centred = lengths - lengths.mean()
    correlation = np.fft.irfft(np.abs(np.fft.rfft(centred)) ** 2)
    assert np.abs(correlation[1:]).max() < 0.02 * correlation[0]


def test_one_word_and_none():
    assert REBER.sample(seed=3) == list(REBER.sample(1, seed=3)[0])
    assert (len(REBER.sample(0)), REBER.sample(0).symbols) == (0, REBER.symbols)
    assert list(PDFA(1, 0, {}, stop=[1]).sample(3)) == [(), (), ()]


def test_very_long_words():
    model = PDFA(1, 1, {0: {0: (0, 1 - 1e-5)}}, stop=[1e-5])
    lengths = np.diff(model.sample(100, seed=0).offsets)
    assert stats.kstest(lengths, stats.expon(scale=1e5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("n", [10**13, 2**63 - 1, 10**30])
def test_more_words_than_memory_holds(n):
    with pytest.raises(LimitError):
        TWO_STATE.sample(n)


@pytest.mark.parametrize("stop", [1e-14, 1e-300])
def test_one_word_longer_than_memory_holds(stop):
    with pytest.raises(LimitError):
        PDFA(1, 1, {0: {0: (0, 1 - stop)}}, stop=[stop]).sample()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"n": -1}, ValueError),
        ({"n": 2.5}, TypeError),
        ({"seed": -1}, ValueError),
        ({"seed": "x"}, TypeError),
        ({"threads": 0}, ValueError),
    ],
)
def test_bad_arguments_are_named(options, error):
    with pytest.raises(error, match=f"^{next(iter(options))} must"):
        TWO_STATE.sample(**{"n": 1} | options)
