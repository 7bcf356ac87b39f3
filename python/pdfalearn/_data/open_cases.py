"""The cases of a sample that were still open when its log was cut off."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._util.job import job
from .sample import Sample


class OpenCases(NamedTuple):
    """What `learn` makes of a sample's endings. The rows are those of the sample, in its order.

    Attributes:
        sample: The sample with its open rows stated. It is for counting what happened.
        continued: The same with one more event after each open row, borrowed from the cases that
            waited longer in its state. It is for estimating what the process does.
        probabilities: The probability that each row is open.
        cut_short: The rows that end in a state whose longest waits the log is too short to show.
    """

    sample: Sample
    continued: Sample
    probabilities: NDArray[np.float64]
    cut_short: list[int]


def open_cases(sample: Sample, threads: int | None = None) -> OpenCases:
    """The open cases of `sample`. Those that it does not state are inferred from its times."""
    found = _native.open_cases(sample._core, job("finding open cases", threads))
    return OpenCases(
        Sample._wrap(found["sample"], sample._columns),
        Sample._wrap(found["continued"], replace(sample._columns, event_attributes={})),
        found["probabilities"],
        found["cut_short"],
    )
