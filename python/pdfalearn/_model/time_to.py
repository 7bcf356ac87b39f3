"""The distribution of the time until a goal."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.symbols import End, Symbol
from .._native import LimitError
from .._util import checks
from .._util.text import Readable, format_mark, symbol_name
from .laws import elementwise

if TYPE_CHECKING:
    from .._native.questions import _Distribution

# A level that equals a sum of probabilities but for rounding has been reached.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class TimeTo(Readable):
    """The distribution of the time until a goal, given that the goal comes.

    The distribution is worked out when it is first used, to within `error`. The probability and
    the mean are exact, unless the model has a clock: they then come from the same simulation.

    Attributes:
        goal: The symbols that end the wait.
        probability: The chance that one of them comes.
        mean: The mean time.
        unit: `"seconds"`, `"marks"` for a sum of other real marks, or `"steps"` for a number of
            symbols.
        is_lower_bound: Whether the log was too short to show the longest waits on the way.
    """

    goal: tuple[Symbol | End, ...]
    probability: float
    mean: float
    unit: Literal["seconds", "marks", "steps"]
    is_lower_bound: bool
    _compute: Callable[[], _Distribution] = field(repr=False, compare=False)

    @cached_property
    def _distribution(self) -> _Distribution:
        return self._compute()

    @property
    def error(self) -> float:
        """How far `cdf` may be from the model's, at all times together, with 99% confidence.

        So the model's quantile at a level lies between those at `level ± error`.
        """
        return self._distribution["error"]

    @property
    def median(self) -> float:
        """The quantile at one half."""
        return float(self.quantile(0.5))

    def quantile(self, level: ArrayLike) -> Any:
        """The least time whose `cdf` reaches `level`, which is strictly between 0 and 1."""
        for value in np.ravel(level).tolist():
            checks.fraction("level", value)
        times, cumulative = self._distribution["times"], self._distribution["cumulative"]
        return elementwise(
            lambda levels: times[cumulative[:-1].searchsorted(levels * (1 - _ROUNDING))], level
        )

    def cdf(self, t: ArrayLike) -> Any:
        """The probability that it takes at most `t`, a number or an array in the same `unit`."""
        times, cumulative = self._distribution["times"], self._distribution["cumulative"]

        def below(limits: NDArray[np.float64]) -> NDArray[np.float64]:
            ranks = times.searchsorted(limits, "right")
            return np.select([np.isnan(limits), ranks > 0], [math.nan, cumulative[ranks - 1]], 0.0)

        return elementwise(below, t)

    def _format(self, time: float) -> str:
        return format_mark(time, self.unit == "seconds")

    def __str__(self) -> str:
        goal = " or ".join(map(symbol_name, self.goal))
        given = f", if it comes ({100 * self.probability:.3g}%)" * (self.probability < 1)
        what = "Steps" if self.unit == "steps" else "Time"
        headline = f"{what} to {goal}{given}: mean {self._format(self.mean)}"
        short = "\n  These are lower bounds: the log is too short to show the longest waits."
        short *= self.is_lower_bound
        try:
            low, median, high = map(self._format, self.quantile([0.05, 0.5, 0.95]))
        except LimitError:
            return headline + short
        error = f" (levels ± {self.error:.1%})" * (self.error > 1e-9)
        return f"{headline}, median {median}, 90% between {low} and {high}{error}{short}"
