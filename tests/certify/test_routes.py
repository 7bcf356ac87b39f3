"""Ordinary uses that break an assumption: each gets a true bound, or a refusal."""

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, SimpleGenerator, certify, distance, distinguishability, learn, pac
from pdfalearn._certify.holdout import hold_out
from pdfalearn._certify.misfit import quick_misfit

from tests.support import processes
from tests.support.automata import REBER, random_pdfa
from tests.support.sources import fork, near_states, quick_or_slow

VARIED = random_pdfa(0, 5, 4)


@pytest.mark.parametrize("source", [VARIED, REBER])
def test_copied_traces_are_refused(source):
    sample = source.sample(300, seed=0)
    for copied in Sample(sample, counts=[100] * 300), sample + sample:
        with pytest.raises(ValueError, match="not independent"):
            certify(source, copied)
    assert certify(source, sample._collapsed()).size == 300


def test_weights_that_vary_are_refused():
    weights = np.random.default_rng(0).integers(50, 150, 1000)
    with pytest.raises(ValueError, match="counts are weights"):
        certify(VARIED, Sample(VARIED.sample(1000, seed=0), counts=weights))


def windows(cases):
    """Each case repeats a symbol of its own, so all its windows are alike."""
    symbols = np.random.default_rng(0).choice(["a", "b"], cases)
    events = pl.DataFrame({"case": np.arange(cases).repeat(40), "activity": symbols.repeat(40)})
    return Sample.from_frame(events, window=2)


def test_the_pieces_of_a_case_count_once():
    model = learn(["aa", "bb"] * 100, smoothing=False)
    with pytest.raises(ValueError, match="cut from 3 cases"):
        certify(model, windows(3))
    found = certify(model, windows(100), seed=0)
    assert (found.size, found.tv.low) == (100, 0)
    assert "a random piece of a random case" in str(found)
    first, second = hold_out(windows(100), 0)
    assert not {*first._core.cases()} & {*second._core.cases()}


@pytest.mark.parametrize("options", [{}, {"smoothing": False}, {"max_states": 3}, {"refine": True}])
def test_the_training_traces_get_only_the_bound_without_hold_out(options):
    sample = VARIED.sample(300, seed=0)
    model = learn(sample, **options)
    with pytest.warns(UserWarning, match="learned from"):
        found = certify(model, sample[::-1], mu=0.77, seed=0)
    assert found == certify(model, sample, mu=0.77, fresh=False, seed=0)
    assert (found.tv, found.structure_pvalue, found.fresh) == ((0, 1), None, False)
    assert distance(VARIED, model, "prefix_linf").high < found.prefix_linf.high < 0.3
    assert certify(model, VARIED.sample(300, seed=1)).fresh


def test_the_bound_without_hold_out_by_hand():
    found = certify(fork(0.5, 0.5), Sample(["ax", "by"], counts=[300, 100]), fresh=False)
    assert found.prefix_linf == pytest.approx((0, 0.5 + np.sqrt(2 * np.log(40) / 400)))


def test_other_marks_on_the_same_symbols_are_fresh():
    assert certify(learn(quick_or_slow(300, 0)), quick_or_slow(300, 1)).fresh


def test_a_learned_models_own_mu_is_refused():
    model, fresh = learn(VARIED.sample(500, seed=0)), VARIED.sample(500, seed=1)
    mu = distinguishability(model, prefixes=True)
    for own in mu, float(f"{mu:.3g}"), distinguishability(model):
        with pytest.raises(ValueError, match="learned model itself"):
            certify(model, fresh, mu=own)
    assert certify(VARIED, fresh, mu=distinguishability(VARIED, prefixes=True)).mu


@pytest.mark.parametrize("seed", range(3))
def test_a_mu_that_hides_near_states_is_dropped(seed):
    source = near_states(seed)
    fresh = source.sample(1000, seed=1)
    for model in learn(source.sample(1000, seed=0), max_states=1), source:
        found = certify(model, source.sample(20_000, seed=1) if model is source else fresh, mu=0.5)
        assert "contradict mu" in str(found)
        assert found.tv.high == found.tv_any_source


def test_learning_until_proved_stops_at_a_mu_that_is_too_large():
    source = near_states(0)
    with pytest.warns(UserWarning, match="contradict mu"):
        model = pac.learn_until(SimpleGenerator(source, 0), epsilon=0.2, delta=0.05, mu=0.5)
    assert not model.report.guaranteed
    assert model.report.details["l1_bound"] > 1


@pytest.mark.parametrize("stated", [{}, {"final": ["pay", "collect"]}])
def test_a_cut_off_is_named_and_is_no_fault_of_the_graph(stated):
    def exported(seed):
        events = processes.events_of(processes.collection, 2000, seed=seed)
        return processes.exported(events, processes.on_day(1000), **stated)

    old, new = exported(0), exported(1)
    model = learn(old)
    found = certify(model, new, seed=0)
    as_cut = certify(model, Sample(new, unfinished=False), seed=0)
    assert (found.tv, found.prefix_linf) == (as_cut.tv, as_cut.prefix_linf)
    assert found.tv.low > 0.15
    assert "the log as it was cut" in str(found)
    assert "as it was cut" not in str(as_cut)
    assert not found.misfits
    with pytest.warns(UserWarning, match="learned from"):
        assert not certify(model, old).fresh


def test_the_quick_check_does_not_blame_a_cut_off():
    def case(rng):
        """What follows `check` is the same after a quick start and after a slow one."""
        is_slow = rng.random() < 0.5
        yield "slow" if is_slow else "quick", 0
        yield "check", 1
        yield "close", rng.uniform(200, 300) if is_slow else 1

    events = processes.events_of(case, 3000)
    export = processes.exported(events, processes.on_day(1000))
    model = learn(Sample.from_frame(events, unfinished=False))
    assert quick_misfit(model, Sample(export, unfinished=False), 1) is not None
    assert quick_misfit(model, export, 1) is None
