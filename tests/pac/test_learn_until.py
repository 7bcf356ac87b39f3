import itertools
import random

import pytest
from pdfalearn import PDFA, Generator, Sample, SimpleGenerator, distance, learn, pac
from pdfalearn._native import certify as native

from tests.support.automata import REBER, TWO_STATE
from tests.support.sources import misrouted

RETRIES = PDFA(1, 2, {0: {"retry": (0, 0.4), "done": (1, 0.6)}}, symbols=["retry", "done"])


def retries(seed):
    rng = random.Random(seed)
    while True:
        yield [
            *itertools.takewhile(lambda _: rng.random() < 0.4, itertools.repeat("retry")),
            "done",
        ]


class Timed(Generator):
    def __init__(self):
        self.words = retries(0)

    def sample(self, n=1):
        words = list(itertools.islice(self.words, n))
        return Sample(words, marks=[[1.0] * len(word) for word in words])


@pytest.mark.parametrize(
    ("target", "generator", "mu", "most"),
    [
        (TWO_STATE, SimpleGenerator(TWO_STATE, 0), None, 20_000),
        (REBER, SimpleGenerator(REBER, 0), 0.1, 200_000),
        (RETRIES, retries(0), None, 20_000),
        (RETRIES, Timed(), None, 20_000),
    ],
)
def test_the_model_is_within_its_bound(target, generator, mu, most):
    model = pac.learn_until(generator, epsilon=0.1, delta=0.2, mu=mu)
    report = model.report
    assert report.guaranteed
    assert distance(target, model, "l1", seed=0).high <= report.details["l1_bound"] <= 0.1
    assert report.words_drawn <= most


@pytest.fixture
def rounds(monkeypatch):
    """The size and the risk of each certificate that is made."""
    rounds, real = [], native.variation_ceiling

    def spy(model, fresh, delta, *others):
        rounds.append((fresh.total(), delta))
        return real(model, fresh, delta, *others)

    monkeypatch.setattr(native, "variation_ceiling", spy)
    return rounds


def test_a_good_model_is_kept_while_its_edges_wait_for_words(rounds):
    model = pac.learn_until(SimpleGenerator(misrouted()[0], 0), epsilon=0.2, delta=0.1, mu=0.03)
    report, (last, risk) = model.report, rounds[-1]
    assert report.guaranteed
    assert report.words_drawn == report.details["learned_from"] + last
    assert last > 2 * report.details["learned_from"]
    # All sixteen looks of the last round are paid for, whether or not they were taken.
    assert 16 * risk + sum(other for _, other in rounds if other != risk) < 0.1


def test_each_round_certifies_on_new_words_at_its_share_of_delta(rounds):
    words = retries(1)
    model = pac.learn_until(words, epsilon=0.05, delta=0.1)
    assert [size for size, _ in rounds] == [500 * 2**k for k in range(len(rounds))]
    assert 0.03 < sum(risk for _, risk in rounds) < 0.1
    drawn = model.report.words_drawn
    assert drawn == 500 + sum(size for size, _ in rounds)
    again = list(itertools.islice(retries(1), drawn + 20))
    assert distance(model, learn(again[: drawn // 2]), "linf").value < 1e-12
    assert list(itertools.islice(words, 20)) == again[drawn:]


@pytest.mark.parametrize("max_words", [2, 3, 777, 5000.0])
def test_at_max_words_it_returns_its_best(max_words):
    generator = SimpleGenerator(REBER, 0)
    model = pac.learn_until(generator, epsilon=0.1, delta=0.1, max_words=max_words)
    report = model.report
    assert (report.guaranteed, report.words_drawn) == (False, max_words)
    assert 0.1 < report.details["l1_bound"] <= (2 if max_words < 777 else 1)


@pytest.mark.parametrize("size", [1, 3000])
def test_an_iterator_that_runs_out_gets_a_warning(size):
    with pytest.warns(UserWarning, match="was not reached"):
        model = pac.learn_until(itertools.islice(retries(0), size), epsilon=0.02, delta=0.1)
    assert (model.report.guaranteed, model.report.words_drawn) == (False, size)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"generator": retries}, TypeError, "call it first"),
        ({"generator": REBER}, TypeError, "SimpleGenerator"),
        ({"generator": Sample(["a"])}, TypeError, "learn and certify"),
        ({"generator": iter([])}, ValueError, "no traces"),
        ({"generator": iter([[1.5]])}, TypeError, "a symbol must be"),
        ({"epsilon": 0}, ValueError, "epsilon must be"),
        ({"mu": 2}, ValueError, "mu must be"),
        ({"max_words": 1}, ValueError, "at least 2"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        pac.learn_until(**{"generator": retries(0), "epsilon": 0.1, "delta": 0.1, **changes})
