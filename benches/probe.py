"""`probe` beside random inputs and AALpy's stochastic learners: errors, bounds and time."""

import contextlib
import io
import random
import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median

from aalpy.base import SUL
from aalpy.learning_algs import run_stochastic_Lstar
from aalpy.oracles import RandomWordEqOracle
from pdfalearn import MDP, learn_mdp, probe

from benches.support.common import print_table, scaled, table
from benches.support.deep_systems import FAMILIES, Generated
from benches.support.mdp_targets import Live, Target, from_aalpy

BUDGETS = {
    "first_grid": 20_000,
    "mqtt": 22_000,
    "tcp": 100_000,
    "shared_coin": 300_000,
    "slot_machine": 300_000,
}
GENERATED_BUDGET = 20_000
System = Target | Generated
Row = list[object]


def probed(system: System, steps: int, seed: int, **options) -> MDP:
    live = Live(system, seed)
    return probe(live, system.inputs, max_steps=steps, seed=seed, threads=1, **options)


def at_random(system: System, steps: int, seed: int) -> MDP:
    """The model of runs of 10 to 50 inputs, drawn evenly."""
    live, rng, runs = Live(system, seed), random.Random(f"inputs {seed}"), []
    while steps:
        inputs = rng.choices(system.inputs, k=min(steps, rng.randint(10, 50)))
        live.reset()
        runs.append([(input, live.step(input)) for input in inputs])
        steps -= len(inputs)
    return learn_mdp(runs, threads=1)


def accuracy_row(system_of: Callable[[int], System], steps: int, seeds: int) -> Row:
    errors, with_goals, chance, states, seconds = [], [], [], [], 0.0
    for seed in range(seeds):
        system, start = system_of(seed), time.process_time()
        model = probed(system, steps, seed)
        seconds += time.process_time() - start
        errors.append(system.error(model))
        states.append(model.nb_states)
        chance.append(system.error(at_random(system, steps, seed)))
        if system.goals and steps < 100_000:
            with_goals.append(system.error(probed(system, steps, seed, goals=system.goals)))
    figures = [mean(errors), max(errors), mean(with_goals) if with_goals else None, mean(chance)]
    cells = ["" if figure is None else f"{figure:.4f}" for figure in figures]
    micros = f"{seconds / seeds / steps * 1e6:.0f}"
    return [system.name, f"{steps:,}", *cells, round(median(states)), micros]


@table(
    "system", "steps", "error", "worst seed", "with `goals`", "random inputs", "states", "µs a step"
)
def accuracy(data: Path, systems: list[str], seeds: int) -> Iterator[Row]:
    """The time includes that of the simulated system."""
    for name in systems:
        if name in FAMILIES:
            steps = scaled(GENERATED_BUDGET, 300)
            yield accuracy_row(lambda seed, name=name: Generated(name, seed), steps, seeds)
        else:
            target = Target(data / "mdp", name)
            yield accuracy_row(lambda _, target=target: target, scaled(BUDGETS[name], 300), seeds)


def coverage_row(
    system_of: Callable[[int], System], goal: str, steps: int | None, seeds: int
) -> Row:
    held, stopped, spent, widths, tolerance = 0, 0, [], [], 0.25
    for seed in range(seeds):
        system = system_of(seed)
        options = {"goals": [goal], "goal_steps": steps, "tolerance": tolerance}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = probed(system, scaled(100_000, 300), seed, **options)
        low, high = model.reach_bounds(goal, steps=steps) if goal in model.outputs else (0, 1)
        held += low - 1e-9 <= system.truth.reach(goal, steps=steps) <= high + 1e-9
        stopped += model.report.details["stopped"] == "tolerance"
        spent.append(model.report.details["steps"])
        widths.append(high - low)
    question = goal if steps is None else f"{goal} within {steps}"
    cells = f"{held} of {seeds}", stopped, f"{median(spent):,.0f}", f"{median(widths):.2f}"
    return [system.name, question, *cells]


@table("system", "goal", "bounds hold", "stopped early", "median steps", "median width")
def coverage(data: Path, seeds: int) -> Iterator[Row]:
    questions = [("first_grid", 11), ("mqtt", 4)]
    for name, steps in questions:
        target = Target(data / "mdp", name)
        goal = next((own for own in target.goals if "crash" in own), target.goals[0])
        yield coverage_row(lambda _, target=target: target, goal, steps, seeds)
    for name, goal, steps in ("lock", "won", None), ("tangle", "won", None), ("queue", "crash", 20):
        yield coverage_row(lambda seed, name=name: Generated(name, seed), goal, steps, seeds)


class Counted(SUL):
    """A target as AALpy takes it."""

    def __init__(self, target: Target, seed: int) -> None:
        super().__init__()
        self.target, self.live, self.given = target, Live(target, seed), 0

    def pre(self) -> None:
        self.live.reset()

    def post(self) -> None:
        pass

    def step(self, letter: str | None) -> str:
        if letter is None:
            return self.target.outputs[self.live.state]
        self.given += 1
        return self.live.step(letter)


def with_aalpy(target: Target, kind: str, seed: int) -> tuple[int, float]:
    """The steps that AALpy takes until its own rule stops it, and its error then."""
    random.seed(seed)
    sul = Counted(target, seed)
    oracle = RandomWordEqOracle(
        target.inputs, sul, num_walks=scaled(2000, 10), min_walk_len=5, max_walk_len=15
    )
    rounds = {"min_rounds": scaled(10, 2), "max_rounds": scaled(200, 3)}
    with contextlib.redirect_stdout(io.StringIO()):
        other = run_stochastic_Lstar(
            target.inputs, sul, oracle, automaton_type=kind, print_level=0, **rounds
        )
    model = from_aalpy(other.to_mdp() if kind == "smm" else other)
    return sul.given, target.error(model)


def curves(data: Path, peer_systems: list[str], peer_seeds: int, plot: Path | None) -> None:
    """Error against steps. AALpy chooses its own number of steps, so it has one point."""
    points: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for name in peer_systems:
        target, own = Target(data / "mdp", name), points.setdefault(name, {})
        for label, learn in ("probe", probed), ("random inputs", at_random):
            own[label] = [
                (steps, mean(target.error(learn(target, steps, seed)) for seed in range(10)))
                for steps in scaled([3000, 10_000, 30_000, 100_000], [100, 200])
            ]
        for label, kind in ("AALpy's L*mdp", "mdp"), ("AALpy's stochastic Mealy", "smm"):
            results = [with_aalpy(target, kind, seed) for seed in range(peer_seeds)]
            own[label] = [tuple(map(mean, zip(*results, strict=True)))]
    rows = (
        [name, label, ", ".join(f"{error:.4f} at {steps:,.0f}" for steps, error in line)]
        for name, lines in points.items()
        for label, line in lines.items()
    )
    print_table(["system", "learner", "mean error, and steps"], rows)
    if plot is not None:
        draw(points, plot)


def draw(points: dict[str, dict[str, list[tuple[float, float]]]], plot: Path) -> None:
    import matplotlib.pyplot as plt

    size = (4.5 * len(points), 3.5)
    figure, axes = plt.subplots(1, len(points), figsize=size, layout="constrained", squeeze=False)
    for ax, (name, lines) in zip(axes[0], points.items(), strict=True):
        for (label, line), marker in zip(lines.items(), "osD^", strict=True):
            ax.loglog(*zip(*line, strict=True), marker=marker, label=label)
        ax.set(title=name, xlabel="steps", ylabel="mean error")
        ax.spines[["top", "right"]].set_visible(False)
    axes[0, 0].legend(frameon=False, fontsize="small")
    figure.savefig(plot, dpi=90)


def add_options(parser: ArgumentParser) -> None:
    systems = scaled([*BUDGETS, *FAMILIES], ["first_grid", *FAMILIES])
    parser.add_argument("--systems", nargs="+", default=systems)
    parser.add_argument("--seeds", type=int, default=scaled(20, 1))
    parser.add_argument("--peer-systems", nargs="+", default=["first_grid", "mqtt"])
    parser.add_argument("--peer-seeds", type=int, default=scaled(2, 1))
    parser.add_argument("--plot", type=Path, help="where `curves` draws its plot")


PARTS = [accuracy, coverage, curves]
