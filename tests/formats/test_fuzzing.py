"""No mutant of a valid file gives anything but a result or a `ValueError`, or prints."""

from itertools import islice

import pytest

from tests.support.fuzzing import KINDS, trials


@pytest.mark.parametrize("kind", KINDS)
def test_mutants(tmp_path, kind, capfd):
    assert set(islice(trials(kind, tmp_path, seed=0), 150)) == {True, False}
    assert capfd.readouterr().err == ""
