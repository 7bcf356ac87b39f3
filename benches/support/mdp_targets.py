"""AALpy's benchmark MDPs, their properties, and runs of them."""

import csv
import random
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pdfalearn import MDP, Strategy

Run = list[tuple[str, str]]

_STATE = re.compile(r'^(\d+) \[label="(.*)"\]', re.MULTILINE)
_EDGE = re.compile(r'^(\d+) -> (\d+) +\[label="(.*):(.*)"\]', re.MULTILINE)
_START = re.compile(r"__start0 -> (\d+)")
# Such as F<12 ("goal") and !"sand" U<=16 "goal", once spaces and brackets are gone.
_UNTIL = re.compile(r'Pmax=\?\[(?:F|!"(\w+)"U)(?:<(=?)(\d+))?((?:"\w+"&?)+)\]')


@dataclass(frozen=True)
class Property:
    """The best chance of an output with all the `goal` propositions."""

    goal: frozenset[str]
    avoid: str | None
    steps: int | None
    value: float

    def reached_by(self, output: str) -> bool:
        return self.goal <= set(output.split("__"))

    def failed_by(self, output: str) -> bool:
        return self.avoid in output.split("__")

    def strategy(self, model: MDP) -> Strategy:
        outputs = [str(output) for output in model.outputs]
        goal, avoid = filter(self.reached_by, outputs), filter(self.failed_by, outputs)
        return model.strategy(goal, avoid=avoid, steps=self.steps)


class Target:
    """A true system, which is simulated here and not by pdfalearn."""

    def __init__(self, folder: Path, name: str) -> None:
        text = (folder / f"{name}.dot").read_text()
        self.name, self.start = name, _START.findall(text)[0]
        self.outputs: dict[str, str] = dict(_STATE.findall(text))
        self.moves: dict[str, dict[str, list[tuple[str, float]]]] = {s: {} for s in self.outputs}
        for source, target, input, probability in _EDGE.findall(text):
            self.moves[source].setdefault(input, []).append((target, float(probability)))
        self.inputs = sorted(self.moves[self.start])
        with (folder / "true_values.csv").open() as file:
            values = [float(row["value"]) for row in csv.DictReader(file) if row["model"] == name]
        lines = re.sub(r"[ ()]", "", (folder / f"{name}.props").read_text()).split()
        self.properties = list(_properties(lines, values))
        outputs = sorted(set(self.outputs.values()))
        self.goals = [own for own in outputs if any(p.reached_by(own) for p in self.properties)]

    @cached_property
    def truth(self) -> MDP:
        numbers = {state: n for n, state in enumerate(dict.fromkeys([self.start, *self.moves]))}
        return MDP(
            {
                number: {
                    input: {self.outputs[to]: (numbers[to], p) for to, p in moves}
                    for input, moves in self.moves[state].items()
                }
                for state, number in numbers.items()
            }
        )

    def step(self, state: str, input: str, rng: random.Random) -> str:
        moves = self.moves[state][input]
        return moves[0][0] if len(moves) == 1 else rng.choices(*zip(*moves, strict=True))[0]

    def answer(self, state: str, input: str, rng: random.Random) -> tuple[str, str]:
        """The next state, and its output."""
        return (target := self.step(state, input, rng)), self.outputs[target]

    def runs(self, n: int, seed: int) -> list[Run]:
        """Runs of 10 to 50 inputs, drawn evenly."""
        rng, runs = random.Random(seed), []
        for _ in range(n):
            state, run = self.start, []
            for input in rng.choices(self.inputs, k=rng.randint(10, 50)):
                state = self.step(state, input, rng)
                run.append((input, self.outputs[state]))
            runs.append(run)
        return runs

    def error(self, model: MDP) -> float:
        """The mean absolute error of the properties."""
        errors = [abs(own.strategy(model).probability - own.value) for own in self.properties]
        return sum(errors) / len(errors)

    def play(self, own: Property, model: MDP) -> float:
        """The exact chance that the model's strategy has on this system, within the bound."""
        strategy = own.strategy(model)
        assert own.steps is not None
        # Runs that leave both in the same states go on alike, so one stands for them all.
        runs, reached = {(self.start, 0): ([], 1.0)}, 0.0
        for _ in range(own.steps):
            longer: dict[tuple[str, int], tuple[Run, float]] = {}
            for (state, _), (run, chance) in runs.items():
                input = str(strategy(run))
                for target, probability in self.moves[state][input]:
                    output = self.outputs[target]
                    if own.reached_by(output):
                        reached += chance * probability
                    elif not own.failed_by(output):
                        new = [*run, (input, output)]
                        key = target, strategy.state_after(new)
                        longer[key] = new, longer.get(key, (new, 0.0))[1] + chance * probability
            runs = longer
        return reached


class Live:
    """A true system as `probe` takes it."""

    def __init__(self, system: Any, seed: int) -> None:
        self.system, self.state, self.rng = system, system.start, random.Random(seed)

    def reset(self) -> None:
        self.state = self.system.start

    def step(self, input: str) -> str:
        self.state, output = self.system.answer(self.state, input, self.rng)
        return output


def from_aalpy(other: Any) -> MDP:
    """AALpy's `Mdp` as ours. Of two moves with one output, the likelier stands for both."""

    def answers(moves: list[tuple[Any, float]]) -> dict[str, tuple[int, float]]:
        total, merged = sum(p for _, p in moves), {}
        for to, p in sorted(moves, key=lambda move: move[1]):
            merged[to.output] = numbers[to], p / total + merged.get(to.output, (0, 0.0))[1]
        return merged

    states = dict.fromkeys([other.initial_state, *other.states])
    numbers = {state: number for number, state in enumerate(states)}
    return MDP(
        {
            number: {input: answers(moves) for input, moves in state.transitions.items() if moves}
            for state, number in numbers.items()
        }
    )


def _properties(lines: Iterable[str], values: Iterable[float]) -> Iterable[Property]:
    """Those that ask for reaching an output. Some of the slot machine's ask for more."""
    for line, value in zip(lines, values, strict=True):
        if found := _UNTIL.fullmatch(line):
            avoid, inclusive, bound, goal = found.groups()
            steps = None if bound is None else int(bound) - (not inclusive)
            yield Property(frozenset(re.findall(r"\w+", goal)), avoid, steps, value)
