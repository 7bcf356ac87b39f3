"""Known MDPs, and slow, obviously right ways to run them and to calculate with them."""

import itertools
import random

import numpy as np
from pdfalearn import MDP

# A coin may jam the machine, which shows only at the button. A kick may clear it, or break it.
VENDING = {
    0: {"coin": {"ok": (1, 0.9), "clunk": (2, 0.1)}, "button": {"nothing": (0, 1.0)}},
    1: {"coin": {"refund": (1, 1.0)}, "button": {"tea": (0, 1.0)}},
    2: {"coin": {"refund": (2, 1.0)}, "button": {"nothing": (2, 1.0)}},
    3: {"coin": {"nothing": (3, 1.0)}, "button": {"nothing": (3, 1.0)}},
}
for _state, _row in VENDING.items():
    _row["kick"] = {"nothing": (_state, 1.0)}
VENDING[2]["kick"] = {"ok": (1, 0.6), "crack": (3, 0.4)}


def random_machine(seed, nb_states, inputs="ab", outputs="wxyz", partial=False):
    """A transition dict. With `partial`, states after the first may lack some inputs, or all."""
    rng = random.Random(seed)

    def answers():
        weights = {own: rng.randint(1, 5) for own in rng.sample(outputs, rng.choice([1, 1, 2, 3]))}
        total = sum(weights.values())
        return {own: (rng.randrange(nb_states), n / total) for own, n in weights.items()}

    return {
        state: {own: answers() for own in inputs if not (partial and state and rng.random() < 0.3)}
        for state in range(nb_states)
    }


def play(machine, choose, steps, rng):
    """One run, whose inputs `choose` gives from the run so far. It ends early at `None`."""
    state, run = 0, []
    while len(run) < steps and (input := choose(run)) is not None:
        answers = machine[state][input]
        (output,) = rng.choices(list(answers), [p for _, p in answers.values()])
        state = answers[output][0]
        run.append((input, output))
    return run


def random_runs(machine, n, steps=12, seed=0):
    rng, inputs = random.Random(seed), list(machine[0])
    return [play(machine, lambda _: rng.choice(inputs), steps, rng) for _ in range(n)]


def bounded_chance(machine, goal, avoid, steps, best, state=0):
    """By trying every input after every history."""

    def worth(output, target):
        if output in goal or output in avoid:
            return float(output in goal)
        return bounded_chance(machine, goal, avoid, steps - 1, best, target)

    choices = machine[state].values() if steps else ()
    return best((sum(p * worth(o, to) for o, (to, p) in own.items()) for own in choices), default=0)


def policy_chance(machine, goal, avoid, policy):
    """The chance from state 0 with an input for each state, by squaring the chain's matrix."""
    reached, failed = len(machine), len(machine) + 1
    matrix = np.zeros((failed + 1, failed + 1))
    matrix[reached, reached] = 1
    for state, input in enumerate(policy):
        for output, (target, p) in machine[state].get(input, {}).items():
            matrix[state, reached if output in goal else failed if output in avoid else target] += p
    return np.linalg.matrix_power(matrix, 2**17)[0, reached]


def unbounded_chance(machine, goal, avoid, best):
    """By trying every input for every state."""
    policies = itertools.product(*(list(machine[state]) or [None] for state in machine))
    return best(policy_chance(machine, goal, avoid, policy) for policy in policies)


def worst_gap(machine, model: MDP):
    """The largest error in an output's probability, after any history that the machine allows."""
    pairs, gap = [(0, 0)], 0.0
    histories = {(0, 0): []}
    for pair in pairs:
        for input, answers in machine[pair[0]].items():
            found = model.next_outputs(histories[pair], input)
            assert found.keys() == answers.keys(), (histories[pair], input)
            for output, (target, p) in answers.items():
                gap, longer = max(gap, abs(found[output] - p)), [*histories[pair], (input, output)]
                if (
                    histories.setdefault(new := (target, model.state_after(longer)), longer)
                    is longer
                ):
                    pairs.append(new)
    return gap


class Device:
    """A transition dict as a live system. It keeps its runs, and fails at step `fails_at`."""

    def __init__(self, machine, seed=0, fails_at=None, error=OSError):
        self.machine, self.rng, self.runs = machine, random.Random(seed), []
        self.steps, self.fails_at, self.error = 0, fails_at, error

    def reset(self):
        self.state = 0
        self.runs.append([])

    def step(self, input):
        if self.steps == self.fails_at:
            raise self.error("the cable is out")
        answers = self.machine[self.state][input]
        (output,) = self.rng.choices(list(answers), [p for _, p in answers.values()])
        self.state, self.steps = answers[output][0], self.steps + 1
        self.runs[-1].append((input, output))
        return output
