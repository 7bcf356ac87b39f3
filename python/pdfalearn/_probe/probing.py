"""The loop that resets a system, runs it, and learns from its answers."""

from __future__ import annotations

import dataclasses
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .. import _native
from .._data.sample import Sample
from .._data.symbols import Symbol
from .._learn.mdp import learn_mdp
from .._model.mdp.process import MDP
from .._model.mdp.runs import Names
from .._util import checks
from .._util.job import Bar, bar, job
from .._util.messages import listing, warn
from .._util.text import counted
from .program import ExtraLineError
from .systems import SUL, Command, System, connect


def probe(
    system: System | SUL | Command,
    inputs: Iterable[Symbol],
    *,
    max_steps: int,
    goals: Symbol | Iterable[Symbol] | None = None,
    tolerance: float | None = None,
    runs: str | os.PathLike[str] | None = None,
    goal_steps: int | None = None,
    delta: float = 0.05,
    reset: str | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> MDP:
    """Learn an `MDP` of a live system, by giving it the inputs that teach the most.

    The model is the one that `learn_mdp` gives for all the runs. `report.details` has the `steps`
    that were given, and says what `stopped` the probing.

    Args:
        system: An object with `reset()`, and `step(input)`, which returns the output. Or an AALpy
            `SUL`. Or a command as a list, which is run without a shell, reads an input on each
            line and answers with a line.
        inputs: The inputs that may be given, each in any state.
        max_steps: The most inputs to give, with those that are already in `runs`.
        goals: Outputs whose best chances matter most. Each counts by itself.
        tolerance: Stop once `reach_bounds` of every goal are at most this far apart.
        runs: A file that gets every step at once. A later call goes on from it.
        goal_steps: The `steps` within which the goals' chances are wanted. By default, any number.
        delta: The probability with which a goal's bounds may fail.
        reset: For a command, the line that starts a run, by default `reset`. Its reply is ignored.
        timeout: For a command, the seconds that it has for each reply, by default 60.

    Raises:
        TimeoutError: The command did not answer in time.
        RuntimeError: The command died, or did not answer with exactly one line of text.
    """
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        raise TypeError(checks.about("inputs", f"must be a list, not {type(inputs).__name__}"))
    inputs, goals = list(inputs), _as_list(goals)
    settings: dict[str, Any] = {
        "max_steps": checks.integer("max_steps", max_steps, 1),
        "goal_steps": checks.optional_integer("goal_steps", goal_steps, 1),
        "tolerance": None if tolerance is None else checks.fraction("tolerance", tolerance),
        "delta": checks.fraction("delta", delta),
        "seed": checks.seed(seed),
    }
    work, shown = job("probing", threads, False), bar("probing", progress)
    connection = connect(system, inputs, reset, timeout)
    journal = None if runs is None else os.fspath(runs)
    prober = _native.mdp.Prober(inputs, goals=goals, journal=journal, **settings)
    with _setting_suspect_steps_aside(journal), closing(prober), connection as live:
        status = prober.status()
        step = live.step if shown is None else _counting(live.step, shown, max_steps, status)
        try:
            while prober.prepare(work):
                if shown is not None:
                    status.update(prober.status())
                live.reset()
                prober.run(step)
        finally:
            if shown is not None:
                shown.close()
    model = learn_mdp(Sample._wrap(prober.runs()), threads=threads, progress=progress)
    return _reported(model, prober.status(), goals, settings)


@contextmanager
def _setting_suspect_steps_aside(journal: str | None) -> Iterator[None]:
    """Moves the steps whose answers may be shifted out of the file, so that no model has them."""
    try:
        yield
    except ExtraLineError as error:
        if journal is None or not error.suspect_steps:
            raise
        aside = f"{journal}.suspect"
        with Path(journal).open("rb+") as file, Path(aside).open("ab") as other:
            suspect = b"".join(deque(file, error.suspect_steps))
            other.write(suspect)
            file.truncate(file.tell() - len(suspect))
        moved = f"The last {counted(error.suspect_steps, 'step')} went from {journal} to {aside}"
        raise RuntimeError(f"{error}. {moved}") from None


def _as_list(goals: Symbol | Iterable[Symbol] | None) -> list[Symbol]:
    if isinstance(goals, Iterable) and not isinstance(goals, str):
        return list(dict.fromkeys(goals))
    return [] if goals is None else [goals]


def _counting(
    step: Callable[[Symbol], Symbol], shown: Bar, max_steps: int, status: _native.mdp.Status
) -> Callable[[Symbol], Symbol]:
    """`step`, which first shows the progress. A slow system's run can take minutes."""

    def describe() -> str:
        width = "" if status["width"] is None else f", bounds {status['width']:.3f} wide"
        return f"{counted(status['steps'], 'step')}, {counted(status['states'], 'state')}{width}"

    def counting_step(input: Symbol) -> Symbol:
        shown.show(status["steps"], max_steps, describe)
        status["steps"] += 1
        return step(input)

    return counting_step


def _reported(
    model: MDP, status: _native.mdp.Status, goals: list[Symbol], settings: dict[str, Any]
) -> MDP:
    """The model with a report of the probing. It warns of goals that were not met."""
    steps, outputs = counted(status["steps"], "step"), Names("output", model.outputs)
    if unseen := [goal for goal in goals if outputs.find(goal) is None]:
        warn(f"in {steps} the system never gave {listing(unseen)}, only {listing(model.outputs)}")
    elif settings["tolerance"] is not None and not status["is_settled"]:
        warn(f"after {steps} the bounds are still wider than {settings['tolerance']:g}")
    report = model.report
    assert report is not None
    stopped = "tolerance" if status["is_settled"] else "max_steps"
    given = {name: value for name, value in settings.items() if value is not None}
    report = dataclasses.replace(
        report,
        method="probe",
        settings=given | ({"goals": [*map(str, goals)]} if goals else {}),
        details={"steps": status["steps"], "stopped": stopped, **report.details},
    )
    return MDP._wrap(model._core, report)
