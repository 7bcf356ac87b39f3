"""A predictor saves and loads like a model."""

import json
import pickle

import pytest
from pdfalearn import FormatError, load
from polars.testing import assert_frame_equal

from tests.support.loans import OPENING, as_cases, until


def test_saving_and_pickling_are_exact(predictor, fresh, tmp_path):
    predictor.save(tmp_path / "predictor.json")
    running = as_cases(until(fresh, "check"))
    for again in load(tmp_path / "predictor.json"), pickle.loads(pickle.dumps(predictor)):
        assert (again, again.model, hash(again)) == (predictor, predictor.model, hash(predictor))
        assert_frame_equal(again.rules(), predictor.rules())
        for now in None, 2 * OPENING:
            found = (own.predict(running, now=now) for own in (again, predictor))
            assert_frame_equal(*found, check_exact=True)


@pytest.mark.parametrize("part", ["attributes", "columns", "next"])
def test_a_file_whose_parts_do_not_fit_is_refused(predictor, tmp_path, part):
    predictor.save(path := tmp_path / "predictor.json")
    saved = json.loads(path.read_text(encoding="utf-8"))
    del saved["model"][part][1:]
    path.write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(FormatError, match=r"predictor\.json"):
        load(path)
