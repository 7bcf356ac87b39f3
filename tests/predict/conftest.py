import pytest
from pdfalearn import Predictor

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
