import math

import numpy as np
import pytest
from pdfalearn import END, GPDFA, Sample, distance, learn, read
from pdfalearn._native import marked
from pdfalearn._util.job import job
from scipy import stats

from tests.support.marked_automata import (
    ALTERNATING,
    RANDOM_LAWS,
    TIMED,
    TRANSDUCER,
    random_gpdfa,
    without_clock,
)

DAY = 86400


def fit(pdfa, sample):
    return GPDFA._wrap(marked.fit(pdfa._core, sample._core, job("fitting")))


def law_of(marks):
    sample = Sample(["a"] * len(marks), marks=[[float(mark)] for mark in marks])
    return learn(sample).marks[0, "a"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("target", [TIMED, TRANSDUCER], ids=repr)
def test_marks_tell_two_states_apart(target):
    sample = target.sample(2000, seed=0)
    model = learn(sample)
    assert (model.nb_states, learn(sample.without_marks()).nb_states) == (2, 1)
    assert distance(target, model, "kl").value < 0.005


@pytest.mark.parametrize("family", RANDOM_LAWS)
def test_kl_falls_about_as_one_over_the_words(family):
    target = random_gpdfa(1, 6, family)
    few, many = (distance(target, learn(target.sample(m, seed=m)), "kl") for m in (2000, 32_000))
    assert 0 < many.value < few.value / 8


def test_marks_that_ignore_the_state_neither_invent_nor_hide_states():
    targets = [random_gpdfa(seed, 5 + seed, "exponential", by_state=False) for seed in range(20)]
    models = [learn(target.sample(5000, seed=seed)) for seed, target in enumerate(targets)]
    surplus = np.subtract([m.nb_states for m in models], [t.nb_states for t in targets])
    assert (surplus > 0).sum() <= 1
    assert (surplus < 0).sum() <= 3


@pytest.mark.parametrize("family", RANDOM_LAWS)
def test_neither_order_nor_counts_change_the_fit(family, rng):
    target = random_gpdfa(2, 5, family)
    rows = target.sample(800, seed=0)
    counts = rng.integers(1, 6, len(rows))
    repeated = rows[np.repeat(np.arange(len(rows)), counts)]
    model = fit(target.pdfa, repeated)
    assert fit(target.pdfa, repeated[rng.permutation(len(repeated))]) == model
    assert fit(target.pdfa, Sample(rows, counts=counts)) == model


@pytest.mark.parametrize(
    "source",
    [
        stats.lognorm(3, scale=1e5),
        stats.gamma(3),
        stats.lomax(1.2),
        stats.uniform(5, 1),
        stats.t(3),
        stats.norm(1e9, 1),
        stats.expon(scale=1e-30),
    ],
    ids=lambda source: source.dist.name,
)
def test_many_shapes_are_fitted_closely(source, rng):
    law, fresh = law_of(source.rvs(5000, rng)), source.rvs(20_000, rng)
    assert np.mean(source.logpdf(fresh) - law.log_density(fresh)) < 0.04
    assert stats.kstest(fresh, law.cdf).statistic < 0.03


def test_an_outlier_does_not_blur_a_narrow_law(rng):
    law = law_of([*rng.normal(1e6, 1, 2000), 1.0])
    assert law.quantile([0.16, 0.84]) - 1e6 == pytest.approx([-1, 1], abs=0.15)


def test_zeros_have_a_mass_of_their_own(rng):
    law = law_of([0] * 300 + rng.exponential(5, 700).tolist())
    assert math.exp(law.log_density(0)) == pytest.approx(0.3, abs=1e-3)
    assert law.quantile(0.2) == 0


@pytest.mark.parametrize("n", [30, 3000, 100_000])
def test_a_coarse_clock_earns_no_more_than_a_tick_allows(n, rng):
    days = rng.choice([1, 2, 3, 7, 30, 31], n, p=[0.1, 0.2, 0.05, 0.05, 0.5, 0.1])
    law = law_of(days * DAY)
    masses = np.exp(law.log_density(DAY * np.arange(1, 2000))) * DAY
    assert masses.max() < 1
    assert masses.sum() < 1.15


def test_a_few_marks_off_the_clock_do_not_make_it_fine(rng):
    law = law_of([*rng.integers(1, 4, 5000), 2.0001, 2.9999])
    assert law.log_density([1, 2, 3]).max() < 0


@pytest.mark.parametrize("value", [5, 0, 0.001, 1e9])
def test_a_constant_mark_is_the_mean_and_the_median(value):
    law = law_of([value] * 1000)
    assert (law.mean, law.median) == pytest.approx((value, value), rel=0.01, abs=1e-5)
    assert math.isfinite(law.log_density(value))


def test_the_mean_of_a_skewed_law_stays_near_that_of_its_marks(rng):
    marks = np.exp(rng.uniform(0, 16, 25))
    assert law_of(marks).mean < 1.5 * marks.mean()


def test_negative_marks_are_valid_but_not_invented(rng):
    assert law_of(rng.normal(-5, 1, 500)).median == pytest.approx(-5, abs=0.2)
    positive = law_of(rng.gamma(8, size=500))
    assert positive.cdf(0) < 1e-9
    assert np.isfinite(positive.log_density([-1, 0, 1e-9, 1e9])).all()


def test_awkward_samples_give_working_models(rng):
    pool = [0, -0.0, None, 1, 1, 1 + 1e-15, 2, -3, 1e-300, 5e-324, 1e99, -1e99, 1e300, DAY]
    for _ in range(150):
        values = rng.choice(np.array(pool), rng.integers(1, 5))
        words = [
            rng.choice(list("ab"), rng.integers(5)).tolist() for _ in range(rng.integers(1, 99))
        ]
        at_end = rng.integers(2)
        marks = [rng.choice(values, len(word) + at_end).tolist() for word in words]
        sample = Sample(words, marks=marks, counts=rng.choice([1, 1, 10**9], len(words)))
        model = learn(sample, smoothing=bool(rng.integers(2)))
        scores = model.log_probability(sample)
        assert (scores < math.inf).all()
        assert np.isfinite(scores).all() or 1e300 in values
        assert math.isfinite(model.remaining_time([]))


def test_a_rare_edge_backs_off_and_a_busy_one_does_not(rng):
    def laws(n):
        marks = [[mark] for mark in rng.lognormal(0, 1, 500)]
        marks += [[1.0, mark] for mark in rng.lognormal(2, 1, n)]
        return fit(ALTERNATING, Sample(["a" * len(row) for row in marks], marks=marks)).marks

    assert laws(1)[1, "a"].median == pytest.approx(1, abs=0.2)
    assert laws(300)[1, "a"].median == pytest.approx(math.exp(2), rel=0.2)


def test_a_first_event_without_a_duration_takes_no_time():
    model = learn(Sample(["aaa"] * 500, marks=[[None, 10, 10]] * 500), max_states=1)
    plain = without_clock(model)
    assert plain.remaining_time("") == pytest.approx(plain.remaining_time("a") - 7.5, rel=0.01)
    assert all(row[0] is None for row in model.sample(50, seed=0).marks if row)


def test_symbols_without_marks():
    model = learn(Sample(["ab"] * 50, marks=[[3, None]] * 50, symbols="abc"))
    assert (0, "b") not in model.marks
    assert (0, END) not in model.marks
    assert model.marks[0, "c"].median == pytest.approx(3, rel=0.1)
    assert not learn(Sample(["ab"], marks=[[None, None]])).marks


def test_end_marks():
    model = learn(Sample(["a"] * 200, marks=[["go", "done"]] * 200))
    assert [event.law.mode for event in model.next_events("a")] == ["done", "go"]


def test_many_categories_are_stored_sparsely(rng):
    words = rng.integers(50, size=(2500, 4))
    marks = np.arange(10_000).reshape(-1, 4)
    sample = Sample(words.tolist(), marks=marks.tolist(), mark_kind="category")
    model = learn(sample)
    assert len(model._to_json()) < 200 * marks.size
    assert np.isfinite(
        model.log_probability(Sample(sample, marks=sample.marks[::-1], mark_kind="category"))
    ).all()


@pytest.mark.parametrize("name", ["helpdesk", "sepsis"])
def test_states_predict_real_durations_better_than_symbols(name, data):
    sample = read(data / "logs" / f"{name}.xes.gz", durations=True, order="file")
    train, test = sample[np.arange(len(sample)) % 5 != 4], sample[4::5]
    models = map(without_clock, (learn(train), learn(train, max_states=1)))
    full, baseline = (
        (m.log_probability(test) - m.pdfa.log_probability(test)).sum() for m in models
    )
    assert full > baseline > -math.inf
