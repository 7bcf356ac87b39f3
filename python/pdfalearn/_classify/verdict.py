"""Why a classifier gave one trace its class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .._data.labels import Label
from .._data.symbols import End, Symbol
from .._util import polars as pl
from .._util.text import Readable, symbol_name

if TYPE_CHECKING:
    from polars import DataFrame

# The steps that are printed: at most so many, and none under this share of the strongest.
_SHOWN, _LEAST_SHARE = 5, 0.1


class StepEvidence(NamedTuple):
    """What one step says for a class, in nats, and against it if negative.

    The last step of a trace has `END` as its symbol, or `None` if the trace is still running.
    """

    position: int
    symbol: Symbol | End | None
    evidence: float


@dataclass(frozen=True)
class Verdict(Readable):
    """The likeliest class of a trace, and the steps that decided between it and the next likeliest.

    `baseline` and the steps' evidence add up to the log odds of `label` against `rival`.

    Attributes:
        label: The likeliest class.
        probability: Its probability.
        rival: The next likeliest, or `None` if there is only one class.
        baseline: The nats for `label` that belong to no step.
        steps: Every step, with the strongest evidence for `label` first.
    """

    label: Label
    probability: float
    rival: Label | None
    baseline: float
    steps: tuple[StepEvidence, ...]

    def to_frame(self) -> DataFrame:
        """A polars data frame of the steps in the trace's order. The last has no `symbol`."""
        *events, last = sorted(self.steps)
        rows = [(step.position, str(step.symbol), step.evidence) for step in events]
        schema = {"position": pl.Int64, "symbol": pl.String, "evidence": pl.Float64}
        return pl.DataFrame([*rows, (last.position, None, last.evidence)], schema, orient="row")

    def __str__(self) -> str:
        label = symbol_name(self.label)
        if self.rival is None:
            return f"{label}, the only class"
        rival, strongest = symbol_name(self.rival), sorted(self.steps, key=_strength)[:_SHOWN]
        lines = [f"{label} with probability {self.probability:.3f}, rather than {rival}"]
        for step in strongest:
            if abs(step.evidence) > _LEAST_SHARE * abs(strongest[0].evidence):
                name = "still running" if step.symbol is None else symbol_name(step.symbol)
                side = label if step.evidence > 0 else rival
                nats = abs(step.evidence)
                lines.append(f"  position {step.position}, {name}: {nats:.2f} nats for {side}")
        return "\n".join(lines)


def _strength(step: StepEvidence) -> float:
    return -abs(step.evidence)
