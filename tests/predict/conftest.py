from dataclasses import replace

import numpy as np
import pytest
from pdfalearn import Predictor, Sample

from tests.support.loans import as_cases, loans


@pytest.fixture(scope="package")
def past():
    return loans(1500)


@pytest.fixture(scope="package")
def fresh():
    return loans(600, seed=1)


@pytest.fixture(scope="package")
def predictor(past):
    return Predictor.fit(as_cases(past), outcomes=["cancel", "pay"])


@pytest.fixture(scope="package")
def bare():
    """Makes cases of traces, with every duration and attribute missing."""

    def cases(traces):
        sample = Sample(traces, marks=[[None] * len(t) for t in traces], mark_kind="real")
        columns = replace(
            sample._columns,
            attributes={name: np.full(len(sample), None) for name in ("amount", "channel")},
            event_attributes={"score": np.full(len(sample.codes), np.nan)},
        )
        return Sample._wrap(sample._core, columns)

    return cases
