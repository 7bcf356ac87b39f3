"""The Markov decision process."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._data.sample import Sample, as_sample
from ..._data.symbols import Symbol, Word
from ..._util import checks
from ..._util.job import job
from ..._util.messages import warn
from ..._util.text import counted
from ..report import Report
from ..saved import Saved
from .bounds import ReachBounds
from .runs import Names, Run, Runs, Step, as_lists, as_runs, steps_of
from .strategy import Strategy
from .transitions import Transition, TransitionDict, parse

if TYPE_CHECKING:
    from polars import DataFrame


class MDP(Saved):
    """An immutable model of a system that takes inputs, and answers each with a random output.

    States are `0 .. nb_states - 1`, and every run starts in state 0. An input and its output
    together decide the next state. A run is a list of `(input, output)`.

    An input that a state lacks is *untried* there. `reach` and `strategy` never choose it. The
    other calls take it to do what it does, on average, in the states that have it.

    Args:
        transition_dict: `transition_dict[state][input][output]` is `(next_state, probability)`.

    Raises:
        ValueError: The outputs of an input do not sum to 1, or a number is out of range.
    """

    __slots__ = ("_inputs", "_outputs")
    _CORE = _native.mdp.Mdp
    _core: _native.mdp.Mdp

    def __init__(self, transition_dict: TransitionDict) -> None:
        self._adopt(parse(transition_dict), None)

    def _adopt(self, core: Any, report: Report | None) -> None:
        self._core, self._report = core, report
        self._inputs, self._outputs = Names("input", core.inputs()), Names("output", core.outputs())

    @property
    def nb_states(self) -> int:
        """The number of states."""
        return self._core.nb_states()

    @property
    def inputs(self) -> tuple[Symbol, ...]:
        """The inputs, each as it was given."""
        return self._inputs.symbols

    @property
    def outputs(self) -> tuple[Symbol, ...]:
        """The outputs, each as it was given."""
        return self._outputs.symbols

    @property
    def report(self) -> Report | None:
        """How the model was learned, or `None` if it was not."""
        return copy.deepcopy(self._report)

    def edges(self) -> list[Transition]:
        """Every `(state, input, output, next_state, probability, count)`, in that order."""
        return [
            Transition(
                state,
                self.inputs[edge["input"]],
                self.outputs[edge["output"]],
                edge["next"],
                edge["probability"],
                edge["count"] or None,
            )
            for state in range(self.nb_states)
            for edge in self._core.stored(state)
        ]

    def to_frame(self) -> DataFrame:
        """The `edges` as a polars data frame."""
        from ..._util import polars as pl

        edges = self.edges()
        kinds = {"state": pl.Int64, "next_state": pl.Int64, "probability": pl.Float64}
        columns = {
            name: pl.Series([getattr(edge, name) for edge in edges], dtype=kind)
            for name, kind in (kinds | {"count": pl.Int64}).items()
        }
        for names in self._inputs, self._outputs:
            indices = [names.index(getattr(edge, names.kind)) for edge in edges]
            columns[names.kind] = names.column(indices)
        return pl.DataFrame(columns).select(Transition._fields)

    def untried(self) -> list[tuple[int, Symbol]]:
        """Each `(state, input)` that the model knows nothing of: what to test next."""
        return [(pair["state"], self.inputs[pair["input"]]) for pair in self._core.untried()]

    def state_after(self, history: Run, *, smoothing: bool = False) -> int:
        """The state that a run reaches. An impossible one is a `ValueError`."""
        state = 0
        for position, (input, output) in enumerate(steps_of(history)):
            indices = self._inputs.index(input), self._outputs.index(output)
            taken = self._core.step(state, *indices, checks.flag("smoothing", smoothing))
            if taken is None:
                raise ValueError(
                    f"position {position}: state {state} never answers {input!r} with {output!r}"
                )
            state = taken["next"]
        return state

    def next_outputs(
        self, history: Run, input: Symbol, *, smoothing: bool = False
    ) -> dict[Symbol, float]:
        """The probability of each output that may answer `input` after `history`, likeliest first.

        With `smoothing`, an output that the input gave in any state is possible in all.

        Raises:
            ValueError: The history is impossible, or no state has the input.
        """
        state, index = self.state_after(history, smoothing=smoothing), self._inputs.index(input)
        if all(edge["input"] != index for edge in self._core.stored(state)):
            warn(f"state {state} never tried {input!r}: these are its outputs in the other states")
        answers = [
            (name, taken["probability"])
            for output, name in enumerate(self.outputs)
            if (taken := self._core.step(state, index, output, checks.flag("smoothing", smoothing)))
        ]
        return dict(sorted(answers, key=lambda answer: -answer[1]))

    def log_probability(
        self,
        runs: Runs,
        *,
        smoothing: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[np.float64]:
        """The log probability of each run's outputs, given its inputs.

        A run gets `-inf` if the model never saw one of its steps in that state, though it tried the
        input there. With `smoothing`, it does only if no state has the step.
        """
        work = job("scoring", threads, progress)
        return self._core.log_probabilities(
            as_runs(runs)._core, checks.flag("smoothing", smoothing), work
        )

    def reach(
        self,
        goal: Symbol | Iterable[Symbol],
        *,
        steps: int | None = None,
        avoid: Symbol | Iterable[Symbol] = (),
        maximize: bool = True,
        after: Run = (),
    ) -> float:
        """The highest probability of a `goal` output that any choice of tried inputs gives.

        Args:
            goal: An output, or a collection of which any will do.
            steps: The most inputs that may be given. By default there is no bound.
            avoid: Outputs that may not come before the goal.
            maximize: `False` gives the lowest probability.
            after: The run so far. The goal and the steps count from its end.
        """
        strategy = self.strategy(goal, steps=steps, avoid=avoid, maximize=maximize)
        return strategy._core.chances()[self.state_after(after)]

    def reach_bounds(
        self,
        goal: Symbol | Iterable[Symbol],
        *,
        steps: int | None = None,
        avoid: Symbol | Iterable[Symbol] = (),
        maximize: bool = True,
        delta: float = 0.05,
    ) -> ReachBounds:
        """`low` and `high` for the system's true `reach`, given the model's graph.

        They fail with probability at most `delta`, even if the data decided when to stop testing.
        They allow for anything that an untried input may do, and for unseen outputs where an input
        has under 50 tries in a state. They do not allow for states that were wrongly merged. A
        model that was not learned is taken to be exact.
        """
        strategy = self.strategy(goal, steps=steps, avoid=avoid, maximize=maximize)
        delta, chance = checks.fraction("delta", delta), strategy.probability
        bounds = self._core.bounds(*strategy._question, delta, job("solving"))
        # Pooling may put the estimate outside what a state's own counts allow.
        return ReachBounds(min(bounds["low"], chance), max(bounds["high"], chance))

    def strategy(
        self,
        goal: Symbol | Iterable[Symbol],
        *,
        steps: int | None = None,
        avoid: Symbol | Iterable[Symbol] = (),
        maximize: bool = True,
    ) -> Strategy:
        """What gets the probability of `reach`: a function from a run to its next input."""
        goal, avoid = (
            tuple(self.outputs[index] for index in self._outputs.indices(name, outputs))
            for name, outputs in (("goal", goal), ("avoid", avoid))
        )
        steps = checks.optional_integer("steps", steps)
        return Strategy(goal, avoid, steps, checks.flag("maximize", maximize), self._core)

    def simulate(self, inputs: Word, *, seed: int | None = None) -> list[Step]:
        """One run on these inputs."""
        indices = [self._inputs.index(input) for input in as_sample([inputs], self.inputs)[0]]
        outputs = self._core.simulate(indices, checks.seed(seed))
        return [(self.inputs[i], self.outputs[o]) for i, o in zip(indices, outputs, strict=True)]

    def sample(
        self,
        n: int,
        steps: int,
        *,
        strategy: Strategy | None = None,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> list[list[Step]]:
        """`n` runs of so many `steps`. A run ends early in a state that has no input.

        Each input is drawn evenly from those that the state has, or is chosen by `strategy`.
        """
        n, steps = checks.integer("n", n), checks.integer("steps", steps)
        if (
            strategy is not None
            and checks.instance("strategy", strategy, Strategy)._model != self._core
        ):
            raise ValueError("the strategy is another model's: call it on each step of a run")
        plan = None if strategy is None else strategy._core
        work = job("sampling", threads, progress)
        return as_lists(Sample._wrap(self._core.sample(n, steps, plan, checks.seed(seed), work)))

    def __eq__(self, other: object) -> bool:
        """Whether both store the same names and transitions."""
        return self._core == other._core if isinstance(other, MDP) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.nb_states, self.inputs, self.outputs))

    def __repr__(self) -> str:
        sizes = self.nb_states, len(self.inputs), len(self.outputs)
        return f"<MDP: {', '.join(map(counted, sizes, ('state', 'input', 'output')))}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from ..._viz.mdp import mimebundle

        return mimebundle(self.nb_states, self.edges(), repr(self))
