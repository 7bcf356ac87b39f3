"""The PAC learners: their speed at the theorems' sizes, and how often their guarantees fail."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pdfalearn import (
    GPDFA,
    PDFA,
    Categorical,
    Exponential,
    SimpleGenerator,
    distance,
    distinguishability,
    learn_pdfa,
    pac,
)

from benches.support.common import (
    best_times,
    measure,
    scaled,
    table,
)
from tests.support.automata import REBER, TWO_STATE, random_pdfa

TARGETS = scaled(200, 2)
# Reference values of n, mu and the two deltas, for Palmer and Goldberg.
EXAMPLES = {"two-state": (TWO_STATE, 2, 0.1, 0.1), "Reber": (REBER, 7, 0.05, 0.05)}


def palmer(target: PDFA, n: int, mu: float, delta: float, seed: int = 0, **caps: float) -> PDFA:
    return learn_pdfa(
        sample_generator=SimpleGenerator(target, seed),
        alphabet_size=target.alphabet_size,
        epsilon=0.1,
        delta_1=delta,
        delta_2=delta,
        mu=mu,
        n=n,
        **caps,
    )


def clark(target: PDFA, n: int, mu: float, length: float, seed: int = 0) -> PDFA:
    return pac.clark_thollard(
        sample_generator=SimpleGenerator(target, seed),
        alphabet_size=target.alphabet_size,
        n=n,
        mu=mu,
        epsilon=0.1,
        delta=0.1,
        expected_length=length,
    )


RUNS: dict[str, tuple[PDFA, str, Callable[[], PDFA]]] = {
    "Palmer-Goldberg, two-state": (TWO_STATE, "l1", lambda: palmer(*EXAMPLES["two-state"])),
    "Palmer-Goldberg, Reber": (REBER, "l1", lambda: palmer(*EXAMPLES["Reber"])),
    "Clark-Thollard, two-state": (TWO_STATE, "kl", lambda: clark(TWO_STATE, 3, 0.1, 4)),
    "Clark-Thollard, Reber": (REBER, "kl", lambda: clark(REBER, 7, 0.05, 9)),
}


@table("uncapped run", "traces drawn", "guaranteed", "states", "error", "ms", "process MB")
def uncapped() -> Iterator[list[object]]:
    for name, (target, metric, run) in RUNS.items():
        model, (seconds,) = run(), best_times(run)
        code = f"from benches.pac import RUNS; RUNS[{name!r}][2]()"
        _, peak = measure([sys.executable, "-c", code])
        words, error = model.report.words_drawn, distance(target, model, metric).high
        figures = [f"{metric} {error:.1e}", f"{1e3 * seconds:.1f}", f"{peak:.0f}"]
        yield [name, f"{words:.2e}", model.report.guaranteed, model.nb_states, *figures]


def random_target(seed: int) -> PDFA:
    """2 to 10 states on 2 to 5 symbols. Every other one ends on a symbol, not by stopping."""
    rng = np.random.default_rng(seed)
    n, s = int(rng.integers(2, 11)), int(rng.integers(2, 6))
    model = random_pdfa(seed, n, s, degree=int(rng.integers(2, s + 1)))
    if seed % 2:
        return model
    rows = {
        q: {**row, s: (n, model.stop_probability(q))} for q, row in model.transition_dict.items()
    }
    return PDFA(n, s + 1, rows)


def longest_expected_length(model: PDFA) -> float:
    steps = np.zeros((model.nb_states + 1,) * 2)
    for state, _, probability, next_state in model.transitions:
        steps[state, next_state] += probability
    return float(np.linalg.solve(np.eye(len(steps)) - steps, steps.sum(axis=1)).max())


@table("guarantee, ε = 0.1", "targets", "failures", "allowed", "largest error")
def guarantees() -> Iterator[list[object]]:
    l1, kl = [], []
    for seed in range(TARGETS):
        target = random_target(seed)
        n, mu = target.nb_states, distinguishability(target)
        by_palmer = palmer(target, n, mu, 0.05, seed)
        by_clark = clark(target, n + 1 - seed % 2, mu, longest_expected_length(target), seed)
        assert by_palmer.report.guaranteed
        assert by_clark.report.guaranteed
        l1.append(distance(target, by_palmer, "l1", seed=seed).high)
        kl.append(distance(target, by_clark, "kl").high)
    for name, errors in (("Palmer-Goldberg, L1", l1), ("Clark-Thollard, KL", kl)):
        yield [name, TARGETS, sum(e > 0.1 for e in errors), TARGETS // 10, f"{max(errors):.1e}"]


@table(
    "marks of two alternating states", "words", "finds both", "finds one without marks", "mean KL"
)
def balle() -> Iterator[list[object]]:
    pdfa = PDFA(2, 1, {0: {0: (1, 0.9)}, 1: {0: (0, 0.9)}}, stop=[0.1, 0.1])
    laws = {
        "exponential, means 1 and 3": (Exponential(1), Exponential(1 / 3)),
        "categories, 0.8 and 0.3": [Categorical({"y": p, "n": 1 - p}) for p in (0.8, 0.3)],
    }
    for name, (first, second) in laws.items():
        target, runs = GPDFA(pdfa, {(0, 0): first, (1, 0): second}), scaled(10, 1)
        for size in scaled((2_000, 20_000, 200_000), [2_000]):
            both, one, kl = 0, 0, 0.0
            for seed in range(runs):
                sample = target.sample(size, seed=seed)
                model = pac.balle(sample, n=2, delta=0.05)
                both += model.nb_states == 2
                one += pac.balle(sample.without_marks(), n=2, delta=0.05).nb_states == 1
                kl += distance(target, model, "kl").value / runs
            yield [name, f"{size:,}", f"{both}/{runs}", f"{one}/{runs}", f"{kl:.3f}"]


def capped_error(example: tuple[PDFA, int, float, float], words: float, seed: int) -> float:
    """The L1 error from `words` traces, of which the graph gets up to half; 2 if learning fails."""
    target, n, mu, delta = example
    graph = min(words / 2, pac.sample_size_1(n, target.alphabet_size, mu, 0.1, delta))
    caps = {"n1_max_debug": graph, "n2_max_debug": words - graph, "m0_max_debug": graph / 10}
    try:
        return distance(target, palmer(*example, seed, **caps), "l1").value
    except ValueError:
        return 2.0


def error_curve(plot: Path | None) -> None:
    """Plots the error against the traces drawn, if `--plot` names a file."""
    if plot is None:
        return
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for (name, example), colour in zip(EXAMPLES.items(), ("#0072b2", "#d55e00"), strict=True):
        needed = float(palmer(*example).report.words_drawn)
        sizes = np.geomspace(100, needed, scaled(24, 2))
        errors = [
            [capped_error(example, size, seed) for seed in range(scaled(11, 1))] for size in sizes
        ]
        low, median, high = np.quantile(errors, [0.1, 0.5, 0.9], axis=1)
        ax.fill_between(sizes, low, high, color=colour, alpha=0.2, linewidth=0)
        ax.loglog(sizes, median, color=colour, label=name)
        ax.axvline(needed, color=colour, linestyle=":")
        style = {"color": colour, "rotation": 90, "ha": "right", "va": "top"}
        ax.text(0.8 * needed, 0.04, f"theorem: {needed:.1e}", **style)
    ax.axhline(0.1, color="0.4", linestyle="--", linewidth=1)
    ax.text(1e9, 0.14, "ε = 0.1", color="0.3")
    ax.set(xlabel="traces drawn", ylabel="L1 distance to the target")
    ax.set_title("learn_pdfa: median error of 11 runs, with the 10% to 90% band", fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower left")
    figure.savefig(plot, dpi=100)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, help="where `error_curve` draws its plot")


PARTS = [uncapped, guarantees, balle, error_curve]
