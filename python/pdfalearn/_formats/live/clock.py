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
        times: Those of the last two lines, or of as many as there were. They are saved.
    """

    def __init__(self, times: list[float]) -> None:
        self.times, self._read_at = times, time.monotonic()

    def advance(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """What it shows at each of the next lines, or NaN at the very first."""
        before = np.append(self.times[-1:] or np.nan, times[:-1])
        self.times, self._read_at = [*self.times, *times[-2:].tolist()][-2:], time.monotonic()
        shown: NDArray[np.float64] = np.minimum(before, times)
        return shown

    def in_silence(self) -> float | None:
        """It runs on while no line comes, so that a dead system is noticed."""
        if not self.times:
            return None
        silence = time.monotonic() - self._read_at
        is_recent = -1.0 <= time.time() - silence - self.times[-1] <= _RECENT
        return (self.times[-1] if is_recent else min(self.times)) + silence
