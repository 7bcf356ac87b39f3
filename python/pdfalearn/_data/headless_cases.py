"""The sign of a log that covers a window of dates, and so lacks its first cases' starts."""

from __future__ import annotations

import numpy as np

from .._util.messages import listing, warn
from .._util.text import counted
from .sample import Sample
from .times import seconds

# The fewest such cases that are worth a warning, and their least share of all.
_LEAST_CASES, _LEAST_SHARE = 20, 0.02
# A symbol is a usual start if it begins this share of the cases of the later half of the log.
_USUAL_START = 0.01
# Half of such cases show within this first share of the log's span.
_EARLY = 0.1


def warn_of_headless_cases(sample: Sample) -> None:
    """Warns if the log's first days alone have cases that start in the middle of the process."""
    rows = np.flatnonzero(np.diff(sample.offsets)) if sample.start_times is not None else ()
    if len(rows) < _LEAST_CASES or sample.start_times is None or sample._core.cases() is not None:
        return
    firsts, size = sample.codes[sample.offsets[rows]], len(sample.symbols)
    starts = seconds(sample.start_times[rows])
    if (firsts == firsts[0]).all() or not np.ptp(starts) > 0:
        return
    shares = (starts - starts.min()) / np.ptp(starts)
    late = np.bincount(firsts[shares > 0.5], minlength=size)
    is_usual = late >= _USUAL_START * late.sum()
    is_inner = np.bincount(sample.codes, minlength=size) > 3 * np.bincount(firsts, minlength=size)
    is_odd = (is_inner & ~is_usual)[firsts]
    if is_odd.sum() < max(_LEAST_CASES, _LEAST_SHARE * len(rows)):
        return
    # After a change of the process, the usual starts would be absent from the early days.
    middle = np.median(shares[is_odd])
    if middle < _EARLY and is_usual[firsts[shares <= middle]].mean() > _EARLY:
        usual = listing(sample.symbols[code] for code in np.flatnonzero(is_usual).tolist())
        warn(
            f"{counted(int(is_odd.sum()), 'case')} of the log's first days seem to have begun "
            "before it, which makes times too short and looks like a change: keep only the cases "
            f"that start with {usual}"
        )
