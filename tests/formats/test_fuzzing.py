"""No mutant of a valid file gives anything but a result or a `ValueError`, or prints."""

import os
from itertools import islice

import pytest
from pdfalearn._formats.panics import unprinted_panics

from tests.support.fuzzing import KINDS, trials


@pytest.mark.parametrize("kind", KINDS)
def test_mutants(tmp_path, kind, capfd):
    assert set(islice(trials(kind, tmp_path, seed=0), 150)) == {True, False}
    assert capfd.readouterr().err == ""


def test_a_panic_is_not_printed_and_other_remarks_are(capfd):
    with unprinted_panics():
        os.write(2, b"a remark\n")
        os.write(2, b"\nthread 'polars-0' (7) panicked at src/lib.rs:1:2:\nthe cause\n")
    os.write(2, b"another\n")
    assert capfd.readouterr().err == "a remark\nanother\n"
