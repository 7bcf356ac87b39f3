"""A predictor's file is checked when it is loaded."""

import json

import pytest
from pdfalearn import FormatError, load


@pytest.mark.parametrize("part", ["attributes", "columns", "next"])
def test_a_file_whose_parts_do_not_fit_is_refused(predictor, tmp_path, part):
    predictor.save(path := tmp_path / "predictor.json")
    saved = json.loads(path.read_text(encoding="utf-8"))
    del saved["model"][part][1:]
    path.write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(FormatError, match=r"predictor\.json"):
        load(path)
