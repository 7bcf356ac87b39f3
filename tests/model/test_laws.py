import math
import pickle

import numpy as np
import pytest
from pdfalearn import GPDFA, PDFA, Categorical, Exponential, LogNormal, Normal, distance
from pdfalearn._model.laws import Mixture, Uniform
from scipy import integrate, stats

ONE_STEP = PDFA(1, 1, {0: {0: (1, 1.0)}})
PAIRS = [
    (Exponential(0.25), stats.expon(scale=4)),
    (Normal(-3, 2), stats.norm(-3, 2)),
    (LogNormal(1, 0.7), stats.lognorm(0.7, scale=math.e)),
    (Uniform(2, 7), stats.uniform(2, 5)),
]
MIXED = Mixture(0.2, ((0.5, LogNormal(0, 1)), (0.3, Normal(40, 0.1))))


def one_step(law):
    return GPDFA(ONE_STEP, {(0, 0): law})


def draws(law, n=20_000):
    return np.array(one_step(law).sample(n, seed=0).marks).ravel()


@pytest.mark.parametrize(("law", "reference"), PAIRS, ids=[repr(law) for law, _ in PAIRS])
def test_families_match_scipy(law, reference):
    marks, levels = np.array([[-1e3, -1, 0], [1e-9, 3, 1e4]]), [1e-12, 0.1, 0.5, 0.999]
    assert law.log_density(marks) == pytest.approx(reference.logpdf(marks))
    assert law.cdf(marks) == pytest.approx(reference.cdf(marks))
    assert law.quantile(levels) == pytest.approx(reference.ppf(levels), rel=1e-9, abs=0)
    assert (law.mean, law.median) == pytest.approx((reference.mean(), reference.median()))
    assert isinstance(law.cdf(3), float)
    assert stats.kstest(draws(law), reference.cdf).pvalue > 1e-3
    assert pickle.loads(pickle.dumps(law)) == law


def test_a_mixture_by_hand():
    assert MIXED.mean == pytest.approx(0.5 * math.exp(0.5) + 12)
    assert MIXED.cdf([-1, 0, 1, 40]) == pytest.approx([0, 0.2, 0.45, 0.85], abs=1e-4)
    assert MIXED.quantile([0.1, 0.45]) == pytest.approx([0, 1])
    assert np.exp(MIXED.log_density([0, 1])) == pytest.approx([0.2, 0.5 * stats.norm.pdf(0)])
    assert MIXED.log_density(-1e3) == pytest.approx(
        math.log(0.3) + stats.norm.logpdf(-1e3, 40, 0.1)
    )
    marks, cuts = draws(MIXED), np.array([-1, 0, 0.5, 2, 39.9, 40.1, np.inf])
    observed = np.diff([(marks <= cut).sum() for cut in cuts])
    assert stats.chisquare(observed, len(marks) * np.diff(MIXED.cdf(cuts))).pvalue > 1e-3


def test_categories():
    law = Categorical({"ok": 0.7, 404: 0.3, "never": 0})
    assert (law.mode, law.log_density("404")) == ("ok", math.log(0.3))
    assert law.log_density("never") == law.log_density("other") == -math.inf
    assert pickle.loads(pickle.dumps(law)) == law
    marks = [row[0] for row in one_step(law).sample(10_000, seed=0).marks]
    assert set(marks) == {"ok", 404}
    assert stats.binomtest(marks.count(404), 10_000, 0.3).pvalue > 1e-3


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (Exponential(1), Exponential(3)),
        (Normal(0, 1), Normal(2, 0.5)),
        (LogNormal(0, 1), LogNormal(1, 2)),
        (Exponential(2), LogNormal(0, 1)),
        (LogNormal(0, 0.8), Normal(1, 2)),
        (Uniform(1, 2), Exponential(1)),
        (MIXED, Mixture(0.1, ((0.9, Normal(5, 20)),))),
        (LogNormal(3, 1), MIXED),
    ],
    ids=repr,
)
def test_kl_matches_adaptive_quadrature(p, q):
    def term(x):
        density = math.exp(p.log_density(x))
        return density and density * (p.log_density(x) - q.log_density(x))

    cuts = [-50, 0, 1e-6, 1e-3, 1, 2, 10, 39, 41, 100, 1e3, 1e4, 1e5]
    expected = sum(integrate.quad(term, *cuts[i : i + 2])[0] for i in range(len(cuts) - 1))
    if zero := getattr(p, "zero", 0):
        expected += zero * math.log(zero / q.zero)
    assert distance(one_step(p), one_step(q), "kl").value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (Normal(0, 1), Exponential(1)),
        (Exponential(1), Uniform(0, 5)),
        (MIXED, Normal(0, 1)),
        (Categorical({"x": 0.5, "y": 0.5}), Categorical({"y": 1})),
    ],
    ids=repr,
)
def test_kl_is_infinite_outside_the_support(p, q):
    assert distance(one_step(p), one_step(q), "kl").value == math.inf


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Exponential(0), ValueError, "rate must be positive"),
        (lambda: Exponential(math.inf), ValueError, "rate must be positive and finite"),
        (lambda: Exponential("1"), TypeError, "rate must be a number"),
        (lambda: Normal(math.nan, 1), ValueError, "mean must be finite"),
        (lambda: Normal(0, -1), ValueError, "std must be positive"),
        (lambda: LogNormal(0, 0), ValueError, "sigma must be positive"),
        (lambda: Normal(0, 1).quantile([0.5, 1.5]), ValueError, "level must be"),
        (lambda: Categorical({}), ValueError, "sum to 0"),
        (lambda: Categorical({"x": 0.5}), ValueError, "sum to 0.5"),
        (lambda: Categorical({"x": -1, "y": 2}), ValueError, "probability of 'x'"),
        (lambda: Categorical({"x": math.nan}), ValueError, "probability of 'x'"),
        (lambda: Categorical({1: 0.5, "1": 0.5}), ValueError, "listed twice"),
        (lambda: Categorical({0.5: 1}), TypeError, "a str or an int"),
        (lambda: Categorical([1]), TypeError, "dict"),
    ],
)
def test_a_bad_law_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()
