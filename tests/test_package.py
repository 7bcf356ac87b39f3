"""The package's front: its lazy names, and what all calls do alike."""

import ast
import subprocess
import sys
from pathlib import Path

import pdfalearn
import pytest
from pdfalearn import PDFA, Alergia, Exponential, Generator, learn_pdfa, pac

from tests.support.automata import TWO_STATE


def test_the_stub_has_each_name_from_its_home():
    stub = ast.parse(Path(pdfalearn.__file__).with_suffix(".pyi").read_text())
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    homes = {name.asname: node.module for node in imports for name in node.names}
    assert homes == {**pdfalearn._HOMES, "dask": None, "pac": None, "sklearn": None}


def test_importing_loads_only_the_native_module():
    script = "import sys, pdfalearn; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pdfalearn._native" in loaded
    assert not {"numpy", "pdfalearn._model.model", "pdfalearn._data.sample"} & set(loaded)


@pytest.mark.parametrize("call", [Alergia, Exponential, lambda x: PDFA(1, 0, {}, stop=[x])])
def test_a_number_past_the_range_of_floats_is_a_value_error(call):
    with pytest.raises(ValueError, match="too large"):
        call(10**400)


class Drawn(Generator):
    def sample(self, n=1):
        return TWO_STATE.sample(n, seed=0)


@pytest.mark.parametrize("progress", [True, False])
def test_the_learners_that_draw_show_progress_as_asked(progress, capsys):
    shared = {"sample_generator": Drawn(), "alphabet_size": 2, "n": 3, "mu": 0.1, "epsilon": 0.1}
    caps = {"n1_max_debug": 60_000, "n2_max_debug": 1000, "m0_max_debug": 6000}
    learn_pdfa(**shared, **caps, delta_1=0.1, delta_2=0.1, progress=progress)
    assert ("drawing" in capsys.readouterr().err) == progress
    pac.clark_thollard(**shared, delta=0.1, expected_length=4, max_words=60_000, progress=progress)
    assert ("drawing" in capsys.readouterr().err) == progress


def test_a_model_cannot_be_changed_through_its_report():
    model = pdfalearn.learn(["a"])
    model.report.settings["smoothing"] = False
    assert model.report.settings["smoothing"]


def test_one_of_a_kind_is_singular():
    model = pdfalearn.learn(["a"], smoothing=False)
    assert repr(model) == "<PDFA: 1 state, 1 symbol>"
    assert repr(model.sample(1)) == "<Sample: 1 row, 1 event, 1 symbol>"
    assert "1 state from 1 trace\n" in str(model.report)
