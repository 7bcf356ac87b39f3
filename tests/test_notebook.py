"""What a notebook shows for the last value of a cell and completes, by IPython's own tools."""

from pathlib import Path

import jedi
import pdfalearn
import pytest
from IPython.core.formatters import DisplayFormatter
from pdfalearn import Detector, change_points, compare, discrepancy, distance, learn, to_graphviz

from tests.support.automata import REBER, TWO_STATE

WORDS = REBER.sample(400, seed=0)
RESULTS = {
    "report": lambda: learn(WORDS).report,
    "distance": lambda: distance(REBER, TWO_STATE, "l2"),
    "discrepancy": lambda: discrepancy(WORDS[:200], WORDS[200:]),
    "comparison": lambda: compare(WORDS[:200], WORDS[200:], n_resamples=99, seed=0),
    "changes": lambda: change_points(WORDS, seed=0),
    "detector": lambda: Detector.fit(WORDS, seed=0),
    "detection": lambda: Detector.fit(WORDS, seed=0).detect(WORDS),
    "explanation": lambda: Detector.fit(WORDS, seed=0).explain([0, 0]),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_shows_as_it_prints(kind):
    result = RESULTS[kind]()
    shown, _ = DisplayFormatter().format(result)
    assert shown["text/plain"] == str(result) != repr(result)


@pytest.mark.parametrize("value", [REBER, to_graphviz(REBER)], ids=["model", "graph"])
def test_a_model_shows_as_a_picture(value):
    shown, _ = DisplayFormatter().format(value)
    assert "<svg" in shown["image/svg+xml"]


@pytest.mark.parametrize("call", ["learn([])", "pac.balle([], n=1, delta=0.1)"])
def test_an_editor_completes_the_members_of_either_model(call):
    project = jedi.Project(Path(pdfalearn.__file__).parents[1])
    source = f"from pdfalearn import learn, pac\n{call}."
    script = jedi.Script(source, project=project, environment=jedi.InterpreterEnvironment())
    assert {"entropy", "remaining_time"} <= {found.name for found in script.complete()}
