import pickle

import pytest
from pdfalearn import MDP, LimitError

from tests.support.machines import (
    VENDING,
    bounded_chance,
    policy_chance,
    random_machine,
    unbounded_chance,
)

MODEL = MDP(VENDING)


def question(seed):
    """A machine, its model, a goal, and what to avoid."""
    machine = random_machine(seed, 5, partial=seed % 3 == 0)
    model = MDP(machine)
    return machine, model, model.outputs[-1:], model.outputs[1:-1][: seed % 2]


def played(machine, strategy, state=0, run=()):
    """The exact chance that calling a bounded strategy gets."""
    if len(run) == strategy.steps or not machine[state]:
        return 0.0
    input, chance = strategy(run), 0.0
    for output, (target, p) in machine[state][input].items():
        if output in strategy.goal:
            chance += p
        elif output not in strategy.avoid:
            chance += p * played(machine, strategy, target, (*run, (input, output)))
    return chance


@pytest.mark.parametrize("best", [max, min])
def test_bounded_chances_are_the_best_of_all_and_are_reached(best):
    for seed in range(60):
        machine, model, goal, avoid = question(seed)
        options = {"steps": seed % 6, "avoid": avoid, "maximize": best is max}
        expected = pytest.approx(bounded_chance(machine, goal, avoid, seed % 6, best), abs=1e-10)
        assert model.reach(goal, **options) == expected
        assert played(machine, model.strategy(goal, **options)) == expected


@pytest.mark.parametrize("best", [max, min])
def test_unbounded_chances_are_the_best_of_all_and_are_reached(best):
    between = 0
    for seed in range(120):
        machine, model, goal, avoid = question(seed)
        expected = pytest.approx(unbounded_chance(machine, goal, avoid, best), abs=1e-9)
        strategy = model.strategy(goal, avoid=avoid, maximize=best is max)
        policy = dict(strategy.to_frame().select("state", "input").rows())
        assert strategy.probability == expected
        assert policy_chance(machine, goal, avoid, map(policy.get, machine)) == expected
        between += 0.01 < strategy.probability < 0.99
    assert between > 10


def test_a_rare_way_is_solved_and_not_iterated():
    wait = {"wait": (0, 1 - 4e-12), "win": (0, 1e-12), "lose": (0, 3e-12)}
    assert MDP({0: {"a": wait}}).reach("win", avoid="lose") == pytest.approx(0.25, rel=1e-9)


def test_a_huge_bound_ends_once_nothing_changes():
    assert MODEL.reach("tea", steps=10**15) == pytest.approx(MODEL.reach("tea")) == 0.96


def test_a_huge_bound_is_refused_if_the_chances_never_settle():
    slow = MDP({0: {"wait": {"win": (0, 1e-13), "nothing": (0, 1 - 1e-13)}}})
    with pytest.raises(LimitError, match="give fewer steps, or none"):
        slow.reach("win", steps=10**12)
    assert slow.reach("win", steps=10**6) == pytest.approx(1e-7, rel=1e-3)


def test_after_counts_from_the_end_of_a_run():
    assert MODEL.reach("tea", steps=2, after=[("coin", "clunk")]) == 0.6


def test_a_strategy_goes_on_after_what_the_model_never_saw():
    assert MODEL.strategy("tea")([("coin", "ok"), ("coin", "sparks")]) == "button"


def test_runs_can_follow_a_strategy():
    strategy = pickle.loads(pickle.dumps(MODEL.strategy("tea", steps=3)))
    runs = MODEL.sample(4000, 3, strategy=strategy, seed=0)
    assert sum(("button", "tea") in run for run in runs) / 4000 == pytest.approx(0.96, abs=0.015)
    assert str(strategy).startswith("Highest probability of tea within 3 steps: 0.96\n")
    with pytest.raises(ValueError, match="another model's"):
        MDP(random_machine(0, 2)).sample(1, 1, strategy=strategy)


def test_a_misspelt_output_is_not_silently_unreachable():
    with pytest.raises(ValueError, match="goal: the model has no output 'tae'"):
        MODEL.reach("tae")
    with pytest.warns(UserWarning, match="never gives 'coffee'"):
        assert MODEL.reach({"tea", "coffee"}, steps=2) == 0.9
    with pytest.raises(ValueError, match="steps must be at least 0"):
        MODEL.reach("tea", steps=-1)
