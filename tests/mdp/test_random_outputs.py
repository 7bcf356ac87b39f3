"""Random outputs make no states."""

import random

import pytest
from pdfalearn import learn_mdp


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("outputs", "runs"), [(4, 200), (4, 1000), (8, 1000)])
def test_dice_have_one_state(outputs, runs, seed):
    rng = random.Random(seed)
    steps = [[(rng.choice("abc"), rng.randrange(outputs)) for _ in range(20)] for _ in range(runs)]
    model = learn_mdp(steps)
    assert model.nb_states == 1
    assert model.reach(0, steps=5) == pytest.approx(1 - (1 - 1 / outputs) ** 5, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_dice_behind_a_login_have_two(seed):
    rng = random.Random(seed)

    def run():
        is_in = False
        for input in rng.choices(["login", "logout", "a", "b", "c"], k=20):
            is_in = {"login": True, "logout": False}.get(input, is_in)
            yield input, rng.choice("stuvwxyz") if is_in and input in "abc" else "ok"

    assert learn_mdp([list(run()) for _ in range(1000)]).nb_states == 2
