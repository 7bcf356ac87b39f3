"""The time that a live log has reached."""

from __future__ import annotations

import time

import numpy as np
from numpy.typing import NDArray

# A last line that is at most this many seconds old by the wall clock needs no second to confirm it.
_RECENT = 60.0


class Clock:
    """It shows the earlier of the last two lines' times, so that no one line can move it ahead.

    Attributes:
        by_time: Whether a line may give several events. Those of one time then count as one line.
        times: Those of the last two lines, or of as many as there were. They are saved.
    """

    def __init__(self, times: list[float], by_time: bool = False) -> None:
        self.times, self.by_time, self._read_at = times, by_time, time.monotonic()

    def advance(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """What it shows at each of the next lines, or NaN at the very first."""
        is_line = np.ones(len(times), bool)
        if self.by_time:
            is_line = times != np.append(self.times[-1:] or np.nan, times[:-1])
        lines = np.concatenate([[np.nan, np.nan, *self.times][-2:], times[is_line]])
        self.times = [*self.times, *lines[2:][-2:].tolist()][-2:]
        self._read_at = time.monotonic()
        shown: NDArray[np.float64] = np.minimum(lines[:-1], lines[1:])[np.cumsum(is_line)]
        return shown

    def in_silence(self) -> float | None:
        """It runs on while no line comes, so that a dead system is noticed."""
        if not self.times:
            return None
        silence = time.monotonic() - self._read_at
        is_recent = -1.0 <= time.time() - silence - self.times[-1] <= _RECENT
        return (self.times[-1] if is_recent else min(self.times)) + silence
