"""The inputs that give a goal its best or worst chance."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ... import _native
from ..._data.symbols import Symbol
from ..._util.job import job
from ..._util.text import Readable, counted, symbol_name
from .runs import Names, Run, steps_of

if TYPE_CHECKING:
    from polars import DataFrame

_PRINTED_STATES = 20


@dataclass(frozen=True, eq=False)
class Strategy(Readable):
    """What `MDP.strategy` gives. Call it with the run so far, and it gives the next input.

    Attributes:
        goal: The outputs to reach.
        avoid: The outputs that may not come before.
        steps: The most inputs that may be given, or `None` for any number.
        maximize: Whether it seeks the goal, or shuns it.
    """

    goal: tuple[Symbol, ...]
    avoid: tuple[Symbol, ...]
    steps: int | None
    maximize: bool
    _model: _native.mdp.Mdp = field(repr=False)

    @cached_property
    def _inputs(self) -> Names:
        return Names("input", self._model.inputs())

    @cached_property
    def _outputs(self) -> Names:
        return Names("output", self._model.outputs())

    @property
    def _question(self) -> tuple[list[int], list[int], int | None, bool]:
        """The arguments as the core takes them."""
        goal, avoid = ([*map(self._outputs.index, own)] for own in (self.goal, self.avoid))
        return goal, avoid, self.steps, self.maximize

    @cached_property
    def _core(self) -> _native.mdp.Strategy:
        return self._model.strategy(*self._question, job("solving"))

    @property
    def probability(self) -> float:
        """The chance of the goal, if the model is right and the strategy is followed."""
        return self._core.chances()[0]

    def __call__(self, history: Run = ()) -> Symbol:
        """The input to give after `history`, a list of `(input, output)`.

        In a state where no input was ever tried, it gives the model's first.
        """
        steps = steps_of(history)
        return self._inputs.symbols[self._core.input(self.state_after(steps), len(steps)) or 0]

    def state_after(self, history: Run) -> int:
        """The state of the model that the strategy takes the system to be in.

        A real system may do what the model never saw, and the strategy goes on all the same. Such a
        step is taken to lead where it does in other states or, if none has it, to change nothing.
        """
        state = 0
        for given, answer in steps_of(history):
            input, output = self._inputs.find(given), self._outputs.find(answer)
            if input is not None and output is not None:
                state = self._model.follow(state, input, output)
        return state

    def to_frame(self) -> DataFrame:
        """A polars data frame of `state`, `steps_left` and `input`.

        A row holds from so many steps left, up to the state's next row. Without a bound on the
        steps, each state has one row, and `steps_left` is null.
        """
        from ..._util import polars as pl

        rows = [(state, rule) for state, rules in enumerate(self._core.rules()) for rule in rules]
        left = [None if self.steps is None else rule["steps_left"] for _, rule in rows]
        return pl.DataFrame(
            {
                "state": pl.Series([state for state, _ in rows], dtype=pl.Int64),
                "steps_left": pl.Series(left, dtype=pl.Int64),
                "input": self._inputs.column([rule["input"] for _, rule in rows]),
            }
        )

    def _headline(self) -> str:
        def either(outputs: tuple[Symbol, ...]) -> str:
            return " or ".join(map(symbol_name, outputs))

        within = "" if self.steps is None else f" within {counted(self.steps, 'step')}"
        without = f" with no {either(self.avoid)} before it" if self.avoid else ""
        extreme, goal = "Highest" if self.maximize else "Lowest", either(self.goal) or "nothing"
        return f"{extreme} probability of {goal}{within}{without}: {self.probability:.6g}"

    def __str__(self) -> str:
        def spell(steps_left: int, input: int) -> str:
            name = symbol_name(self._inputs.symbols[input])
            return name if steps_left == 1 else f"with {steps_left} or more steps left, {name}"

        states = [(state, rules) for state, rules in enumerate(self._core.rules()) if rules]
        lines = [
            f"  state {state}: {'; '.join(spell(**rule) for rule in rules)}"
            for state, rules in states[:_PRINTED_STATES]
        ]
        if len(states) > _PRINTED_STATES:
            lines.append(f"  and {counted(len(states) - _PRINTED_STATES, 'more state')}")
        return "\n".join([self._headline(), *lines])

    def __reduce__(self) -> tuple[Any, ...]:
        question = self.goal, self.avoid, self.steps, self.maximize
        return _unpickle, (question, self._model.to_json(None))


def _unpickle(
    question: tuple[tuple[Symbol, ...], tuple[Symbol, ...], int | None, bool], model: str
) -> Strategy:
    return Strategy(*question, _native.mdp.Mdp.from_json(model))
