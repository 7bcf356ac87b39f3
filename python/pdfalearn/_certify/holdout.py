"""The traces that a proof may rest on: independent of each other, and of the model."""

import itertools
import math

import numpy as np

from .._data.open_cases import open_cases
from .._data.sample import Sample
from .._util.messages import phrase
from .._util.text import counted

# A common divisor of the counts shows copying if there are this many distinct traces, and chance
# would give it with a probability below this.
_LEAST_DISTINCT, _CHANCE = 10, 1e-6
# With fewer cases than this, a piece of each would prove next to nothing.
_LEAST_CASES = 20


def check_independent(sample: Sample, threads: int | None) -> None:
    """Refuse traces that look copied, or that were cut from too few cases."""
    read_with = sample._options.values if sample._options else {}
    if (cases := sample._core.cases()) is None and read_with.keys() & {"gap", "window"}:
        raise ValueError(
            phrase(
                "these traces were cut from longer cases, and {collapse=True} has lost which ones: "
                "pieces of one case are not independent, so certify without it"
            )
        )
    if cases is not None and (size := len(np.unique(_case_numbers(sample)))) < min(
        _LEAST_CASES, sample.total
    ):
        raise ValueError(
            phrase(
                "these {} were cut from {}, and pieces of one case are not independent: a "
                "certificate needs at least {} cases, or whole traces without {window=} or {gap=}",
                counted(sample.total, "trace"),
                counted(size, "case"),
                _LEAST_CASES,
            )
        )
    if cases is not None and (sample.counts[cases != 0] > 1).any():
        raise ValueError(
            phrase(
                "these pieces were cut from cases that have counts, so one random piece would "
                "stand for many cases: certify whole traces, without {window=} or {gap=}"
            )
        )
    if (copies := _copies(sample, threads)) > 1:
        raise ValueError(
            phrase(
                "these traces are not independent draws: each seems to stand about {} times, as "
                "when counts are weights or a file was joined twice. Certify on each trace once, "
                "without {count=} if its column holds weights",
                f"{copies:.3g}",
            )
        )


def _copies(sample: Sample, threads: int | None) -> float:
    """How often each trace was copied on average, itself included."""
    if (originals := sample._originals(threads)) is not None:
        return sample.total / int(originals.sum())
    # The estimate needs improbable traces. Without them only a copy of the whole sample shows.
    counts = sample._collapsed().counts
    if len(counts) < _LEAST_DISTINCT:
        return 1
    divisor = int(np.gcd.reduce(counts))
    return divisor if (len(counts) - 1) * math.log(divisor) > -math.log(_CHANCE) else 1


def _case_numbers(sample: Sample) -> np.ndarray:
    """For each row, a number that only the pieces of its own case share."""
    cases = sample._core.cases()
    assert cases is not None
    numbers = np.unique(cases, return_inverse=True)[1]
    return np.where(cases == 0, len(sample) + np.arange(len(sample)), numbers)


def one_piece_of_each_case(sample: Sample, seed: int) -> Sample:
    """The sample or, if it was cut into sessions or windows, a random one of each case."""
    if sample._core.cases() is None:
        return sample
    order = np.random.default_rng(seed).permutation(len(sample))
    chosen = order[np.unique(_case_numbers(sample)[order], return_index=True)[1]]
    return sample[np.sort(chosen)]


def hold_out(sample: Sample, seed: int) -> tuple[Sample, Sample]:
    """Two random halves of the traces, not of the rows. The first knows nothing of the second.

    The pieces of one case stay together.
    """
    if sample.total < 2:
        raise ValueError("certifying needs at least two traces: one to learn from, one to hold out")
    check_independent(sample, None)
    if sample._core.cases() is None:
        deals = (sample._deal(0.5, seed, attempt) for attempt in itertools.count())
    else:
        numbers, rng = _case_numbers(sample), np.random.default_rng(seed)
        tosses = (rng.integers(2, size=numbers.max() + 1) for _ in itertools.count())
        deals = (sample.counts * heads[numbers] for heads in tosses)
    first = next(counts for counts in deals if 0 < counts.sum() < sample.total)
    return sample._part(first)._trimmed(), sample._part(sample.counts - first)


def followed_to_the_end(sample: Sample, threads: int | None) -> tuple[Sample, int]:
    """The cases that a cut-off has not distorted, and how many of all the cases are open.

    Leaving out just the open cases would favour quick ones. So these are the oldest cases, as many
    as have so few open ones among them that leaving those out shifts no count by more than chance.
    """
    stated = open_cases(sample, threads).sample
    if (is_open := stated.unfinished) is None or not is_open.any():
        return sample, 0
    starts = stated.start_times
    order = np.arange(len(sample)) if starts is None else np.argsort(starts, kind="stable")
    sizes, opens = np.cumsum(sample.counts[order]), np.cumsum((sample.counts * is_open)[order])
    is_safe = opens <= np.sqrt(sizes) / 2
    # Without times nothing tells the old cases, and it is all of them or none.
    is_safe[:-1] &= starts is not None
    oldest = order[: np.flatnonzero(is_safe).max(initial=-1) + 1]
    return stated[np.sort(oldest[~is_open[oldest]])], int(opens[-1])
