"""Generated systems whose deep states random inputs seldom reach."""

import random
from collections.abc import Callable
from itertools import pairwise
from statistics import mean

from pdfalearn import MDP

Machine = dict[int, dict[str, dict[str, tuple[int, float]]]]
INPUTS = list("abcde")
HORIZONS = (5, 15, 40)


def _add_part(machine: Machine, size: int, prefix: str, rng: random.Random) -> int:
    """Adds connected random states, whose outputs start with `prefix`, and returns the first."""
    first = len(machine)
    states, outputs = range(first, first + size), [f"{prefix}{number}" for number in range(4)]
    for state in states:
        machine[state] = {}
        targets = [first + (state + 1 - first) % size, *rng.choices(states, k=len(INPUTS) - 1)]
        for input, target in zip(rng.sample(INPUTS, len(INPUTS)), targets, strict=True):
            usual, other = rng.sample(outputs, 2)
            chance = rng.uniform(0.05, 0.5) if rng.random() < 0.3 else 0
            machine[state][input] = {usual: (target, 1 - chance)}
            if chance:
                machine[state][input][other] = rng.choice(states), chance
    return first


def _add_prize(machine: Machine, state: int, rng: random.Random) -> None:
    """Lets one input of `state` win or lose for good."""
    end, chance = len(machine), rng.uniform(0.3, 0.7)
    machine[state][rng.choice(INPUTS)] = {"won": (end, chance), "lost": (end, 1 - chance)}
    machine[end] = {input: {"over": (end, 1.0)} for input in INPUTS}


def lock(rng: random.Random) -> Machine:
    """Eight right inputs in a row open a part. Each may slip, and a wrong one starts again."""
    machine: Machine = {}
    for state in range(8):
        machine[state] = {input: {"no": (0, 1.0)} for input in INPUTS}
        slip = rng.uniform(0, 0.2)
        machine[state][rng.choice(INPUTS)] = {"ok": (state + 1, 1 - slip), "slip": (0, slip)}
    _add_prize(machine, _add_part(machine, 6, "in", rng) + 3, rng)
    return machine


def gates(rng: random.Random) -> Machine:
    """Three parts. One input of one state leads on to the next part, once in twenty tries."""
    machine: Machine = {}
    firsts = [_add_part(machine, 6, prefix, rng) for prefix in "xyz"]
    for first, following in pairwise(firsts):
        machine[first + 5][rng.choice(INPUTS)] = {"shut": (first, 0.95), "open": (following, 0.05)}
    _add_prize(machine, firsts[-1] + 5, rng)
    return machine


def queue(rng: random.Random) -> Machine:
    """A queue of twelve that does not show its length. Two inputs take, and one may fail to put."""
    machine: Machine = {}
    for size in range(13):
        take = {"item": (size - 1, 1.0)} if size else {"empty": (0, 1.0)}
        put = {"ok": (size + 1, 0.9), "busy": (size, 0.1)} if size < 12 else {"full": (size, 1.0)}
        idle = {"pong": (size, 1.0)}
        machine[size] = {"a": put, "b": take, "c": dict(take), "d": idle, "e": dict(idle)}
    machine[12]["e"] = {"pong": (12, 1 - (crash := rng.uniform(0.05, 0.3))), "crash": (0, crash)}
    return machine


def tangle(rng: random.Random) -> Machine:
    """Forty random states that share four outputs, with a prize in the last."""
    machine: Machine = {}
    _add_prize(machine, _add_part(machine, 40, "x", rng) + 39, rng)
    return machine


FAMILIES: dict[str, Callable[[random.Random], Machine]] = {
    family.__name__: family for family in (lock, gates, queue, tangle)
}


class Generated:
    """One system of a family. Its properties are each output's best chance, at three horizons."""

    def __init__(self, name: str, seed: int) -> None:
        self.name, self.inputs, self.start = name, INPUTS, 0
        self.machine = FAMILIES[name](random.Random(seed))
        self.truth, self.goals = MDP(self.machine), None

    def answer(self, state: int, input: str, rng: random.Random) -> tuple[int, str]:
        left = rng.random()
        for output, (target, probability) in self.machine[state][input].items():
            if (left := left - probability) < 0:
                return target, output
        return target, output

    def error(self, model: MDP) -> float:
        def chance(of: MDP, output: str, steps: int) -> float:
            return of.reach(output, steps=steps) if output in of.outputs else 0.0

        return mean(
            abs(chance(model, str(output), steps) - chance(self.truth, str(output), steps))
            for output in self.truth.outputs
            for steps in HORIZONS
        )
