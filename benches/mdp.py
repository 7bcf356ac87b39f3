"""`learn_mdp` on AALpy's benchmark MDPs: errors, strategies and speed, beside IOAlergia."""

import json
import time
from collections.abc import Callable, Iterator
from statistics import mean

from aalpy.learning_algs import run_Alergia
from pdfalearn import MDP, _native, learn_mdp
from pdfalearn._model.mdp.runs import as_runs

from benches.common import parser, print_table
from benches.mdp_targets import Run, Target

RUNS = 10_000
Row = list[object]


def ioalergia(target: Target, runs: list[Run], eps: float | str) -> MDP:
    other = run_Alergia([[target.outputs[target.start], *run] for run in runs], "mdp", eps)
    states = dict.fromkeys([other.initial_state, *other.states])
    numbers = {state: number for number, state in enumerate(states)}
    return MDP(
        {
            number: {
                input: {to.output: (numbers[to], p) for to, p in moves}
                for input, moves in state.transitions.items()
                if moves
            }
            for state, number in numbers.items()
        }
    )


def summary(target: Target, models: list[MDP]) -> Row:
    errors = [target.error(model) for model in models]
    return [
        f"{mean(errors):.4f}",
        f"{max(errors):.4f}",
        round(mean(own.nb_states for own in models)),
    ]


def accuracy(target: Target, seeds: int, changes: str | None) -> Iterator[Row]:
    samples = [as_runs(target.runs(RUNS, seed))._core for seed in range(seeds)]
    for pooling in True, False:
        job = _native.Job(None, None)
        models = [MDP._wrap(_native.mdp.learn(own, pooling, changes, job)) for own in samples]
        bounded = [own for own in target.properties if own.steps is not None]
        losses = [own.value - target.play(own, model) for own in bounded for model in models]
        played = [f"{mean(losses):.4f}", f"{max(losses):.4f}"] if losses else ["", ""]
        yield [target.name, pooling, *summary(target, models), *played]


def peer(target: Target, seeds: int, levels: list[str]) -> Iterator[Row]:
    samples = [target.runs(RUNS, seed) for seed in range(seeds)]
    for eps in levels:
        models = [ioalergia(target, own, eps if eps == "auto" else float(eps)) for own in samples]
        yield [target.name, eps, *summary(target, models)]


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def speed(target: Target) -> Row:
    """CPU time on one thread. Each learner gets its data ready made, and its best try counts."""
    runs = target.runs(RUNS, 0)
    data, sample = [[target.outputs[target.start], *run] for run in runs], as_runs(runs)
    theirs, from_lists, from_sample = [], [], []
    for _ in range(2):
        theirs.append(cpu_seconds(lambda: run_Alergia(data, "mdp")))
        for _ in range(3):
            from_lists.append(cpu_seconds(lambda: learn_mdp(runs, threads=1)))
            from_sample.append(cpu_seconds(lambda: learn_mdp(sample, threads=1)))
    own = min(from_lists), min(from_sample)
    cells = (f"{seconds * 1e3:.0f} ms, {min(theirs) / seconds:.0f} ×" for seconds in own)
    return [target.name, f"{min(theirs):.2f} s", *cells]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("table", choices=("accuracy", "speed", "ioalergia"))
    options.add_argument("--systems", nargs="+", default=["first_grid", "mqtt", "tcp"])
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--eps", nargs="+", default=["auto", "0.005", "0.05", "0.5", "1", "1.5"])
    options.add_argument("--set", type=json.loads, help="other constants for accuracy, as JSON")
    arguments = options.parse_args()
    targets = [Target(arguments.data / "mdp", name) for name in arguments.systems]
    errors = ["mean error", "worst seed", "states"]
    if arguments.table == "accuracy":
        changes = arguments.set and json.dumps(arguments.set)
        rows = (row for own in targets for row in accuracy(own, arguments.seeds, changes))
        print_table(["system", "pooling", *errors, "strategy's mean loss", "its worst"], rows)
    elif arguments.table == "speed":
        print_table(["system", "IOAlergia", "from lists", "from a Sample"], map(speed, targets))
    else:
        rows = (row for own in targets for row in peer(own, arguments.seeds, arguments.eps))
        print_table(["system", "eps", *errors], rows)
