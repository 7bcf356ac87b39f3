"""One sample as two independent ones: to learn from, and to certify on."""

import itertools

from .._data.sample import Sample


def hold_out(sample: Sample, seed: int) -> tuple[Sample, Sample]:
    """Two random halves of the traces, not of the rows. The first knows nothing of the second."""
    if sample.total < 2:
        raise ValueError("certifying needs at least two traces: one to learn from, one to hold out")
    deals = (sample._deal(0.5, seed, attempt) for attempt in itertools.count())
    first = next(counts for counts in deals if 0 < counts.sum() < sample.total)
    return sample._part(first)._trimmed(), sample._part(sample.counts - first)
