import itertools
import math

import pytest
from pdfalearn import MDP, Sample, learn_mdp

from tests.support.machines import VENDING, random_machine, random_runs


def robbins(hits, tries, alpha):
    """The interval of the Krichevsky-Trofimov mixture, found on a grid."""
    misses = tries - hits
    terms = itertools.chain(range(hits), range(misses))
    mixture = sum(math.log((seen + 0.5) / (n + 1)) for n, seen in enumerate(terms))
    grid = (n / 20_000 for n in range(1, 20_000))
    allowed = [
        p for p in grid if hits * math.log(p) + misses * math.log(1 - p) > mixture + math.log(alpha)
    ]
    return allowed[0], allowed[-1]


def counted(counts):
    """The model of runs such as "a/x b/y", each with its count."""
    runs = [[step.split("/") for step in run.split()] for run in counts]
    inputs, outputs = ([[step[side] for step in run] for run in runs] for side in (0, 1))
    return learn_mdp(Sample(inputs, marks=outputs, counts=list(counts.values())))


def test_one_toss_gets_the_sequential_interval():
    model = counted({"toss/heads": 300, "toss/tails": 700})
    low, high = robbins(300, 1000, 0.01)
    assert model.reach_bounds("heads", steps=1, delta=0.01) == pytest.approx((low, high), abs=1e-4)
    assert model.reach_bounds("heads", avoid="tails", delta=0.01) == pytest.approx(
        (low, high), abs=1e-4
    )


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_they_hold_the_truth_and_a_long_horizon_is_like_none(seed, maximize):
    machine = random_machine(seed, 4)
    truth, model = MDP(machine), learn_mdp(random_runs(machine, 1500, seed=seed))
    goal, avoid = model.outputs[:2]
    question = {"avoid": avoid, "maximize": maximize}
    for steps in 0, 1, 4, None:
        low, high = model.reach_bounds(goal, steps=steps, **question)
        assert low - 1e-9 <= truth.reach(goal, steps=steps, **question) <= high + 1e-9
        assert high - low < 0.4
    assert model.reach_bounds(goal, steps=20_000, **question) == pytest.approx(
        (low, high), abs=1e-6
    )


def test_they_narrow_with_the_runs():
    bounds = [
        learn_mdp(random_runs(VENDING, n)).reach_bounds("crack", steps=2) for n in (1000, 9000)
    ]
    assert bounds[1].high - bounds[1].low < 0.5 * (bounds[0].high - bounds[0].low)


def test_little_evidence_claims_little():
    assert counted({"a/x": 1}).reach_bounds("x", steps=1) == (0, 1)
    assert counted({"a/x": 10}).reach_bounds("x", steps=1) == pytest.approx((0.05**0.1, 1))
    assert counted({"a/x": 50}).reach_bounds("x", steps=1) == (1, 1)


def test_an_untried_input_may_do_anything():
    model = counted({"a/x a/x": 200, "a/x b/y": 200})
    assert model.reach_bounds("y", steps=1) == (0, 1)
    assert model.reach_bounds("x", steps=1, maximize=False) == (0, 1)
    assert model.reach_bounds("x", steps=1) == (1, 1)


def test_a_model_that_was_not_learned_is_exact():
    model = MDP(VENDING)
    assert set(model.reach_bounds("tea", steps=3)) == {model.reach("tea", steps=3)}
    with pytest.raises(ValueError, match="delta must be"):
        model.reach_bounds("tea", delta=1)
