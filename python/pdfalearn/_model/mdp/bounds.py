"""The result of `MDP.reach_bounds`."""

from typing import NamedTuple


class ReachBounds(NamedTuple):
    """The range in which a system's true chance of a goal lies, if the model's graph is right."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"between {self.low:.4g} and {self.high:.4g}"
