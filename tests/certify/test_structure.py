"""The test of a model's graph."""

import pytest
from pdfalearn import END, PDFA, Sample, certify
from pdfalearn._certify.misfit import quick_misfit
from scipy import stats

from tests.support.automata import REBER, random_pdfa
from tests.support.sources import (
    FORGETFUL,
    automaton,
    bit_stuffing,
    brackets,
    coin,
    fork,
    one_state,
    parities,
    shaken,
)

RIGHT = {
    "Reber": REBER,
    "random": random_pdfa(1, 5, 3),
    # Long words visit one state many times, which is where dependence would show.
    "long": PDFA(1, 2, {0: {0: (0, 0.5), 1: (0, 0.45)}}, stop=[0.05]),
    "parities": parities(2),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_graph_is_rejected_no_more_than_chance_allows(name):
    source, runs = RIGHT[name], 100
    model = shaken(source, 1.0)
    samples = [source.sample_counts(300, seed=seed) for seed in range(runs)]
    pvalues = [certify(model, each, seed=s).structure_pvalue for s, each in enumerate(samples)]
    for level in 0.01, 0.2:
        assert sum(p <= level for p in pvalues) <= stats.binom.isf(1e-3, runs, level)
    assert min(pvalues) < 0.3
    assert not any(quick_misfit(model, sample, 1) for sample in samples)


@pytest.mark.parametrize("name", FORGETFUL)
def test_a_graph_that_forgets_is_rejected(name):
    source, wrong, _ = FORGETFUL[name]
    sample = source.sample(2000, seed=0)
    assert certify(wrong, sample, seed=0).structure_pvalue < 1e-6
    assert quick_misfit(wrong, sample, 1) is not None


def test_a_misfit_says_where_and_how():
    wrong = brackets(6, 3, remembers=False)
    found = certify(wrong, brackets(6, 3).sample(2000, seed=0), seed=0)
    (misfit,) = [each for each in found.misfits if each.future.startswith("goes on")]
    assert misfit.state == wrong.state_after(["open_1", *["s0"] * 6])
    expected = "after `open_1`, state {} goes on with `close_1` in 100%; after `open_2`, in 0%"
    assert str(misfit) == expected.format(misfit.state)
    assert "The graph is wrong" in str(found)


def test_the_shares_of_a_misfit_are_the_sources():
    (misfit,) = certify(fork(0.5, 0.5), fork(0.3, 0.6).sample_counts(10**12, seed=0)).misfits
    assert sorted(misfit.shares) in (
        pytest.approx([0.3, 0.6], abs=1e-3),
        pytest.approx([0.4, 0.7], abs=1e-3),
    )


def test_a_fault_is_found_at_the_merge_although_it_shows_later():
    def moves(state):
        rows = {
            "start": {"a": ("a1", 1), "b": ("b1", 1)},
            "done": {END: (None, 1)},
            "a2": {"x": ("done", 1), END: (None, 4)},
            "b2": {"x": ("done", 4), END: (None, 1)},
        }
        return rows.get(state) or {"m": (state[0] + "2", 1)}

    merged = automaton(
        0, lambda n: [dict.fromkeys("ab", (1, 1)), {"m": (2, 1)}, {"x": (2, 1), END: (0, 1)}][n]
    )
    found = certify(merged, automaton("start", moves).sample(2000, seed=0), seed=0)
    assert {misfit.state for misfit in found.misfits} == {1, 2}


def test_an_edge_that_the_model_lacks_is_a_misfit():
    found = certify(coin(0.5), Sample([[0], [1], ["new"], []], counts=[50, 40, 7, 3]), seed=0)
    assert found.structure_pvalue == 0
    assert [str(misfit) for misfit in found.misfits] == [
        "state 0 goes on with `new` in 7 traces, which the model rules out",
        "state 0 stops in 3 traces, which the model rules out",
    ]


def test_a_few_long_traces_show_a_wrong_graph():
    source = bit_stuffing()
    found = certify(one_state(2), source.sample(5, seed=0), seed=0)
    assert found.structure_pvalue < 1e-9
    assert str(found.misfits[0]).startswith("right after `1`, `1`, `1`, `1`, `1`, state 0 goes on")
    assert quick_misfit(one_state(2), source.sample(5, seed=0), 1) is not None
    wrong_odds, samples = shaken(source, 1.0), (source.sample(5, seed=s) for s in range(20))
    assert not any(certify(wrong_odds, sample, seed=0).misfits for sample in samples)


def test_the_test_can_be_left_out():
    found = certify(one_state(1), [[0]] * 100, structure=False)
    assert (found.structure_pvalue, found.misfits) == (None, ())
    assert "graph" not in str(found)
