"""Boxes that are not one state each: steps in any order, and endings."""

import itertools

import numpy as np
import pytest
from pdfalearn import Sample, learn, to_graphviz
from pdfalearn._model.flow import sample_flow
from pdfalearn._model.walk import Walk
from pdfalearn._viz.scene import main_scene

TESTS = ["blood", "scan", "urine"]


def boxes(traces, counts=None):
    sample = Sample(traces, counts=counts)
    model = learn(sample)
    scene = main_scene(sample_flow(model._flow(), Walk(model._graph, sample)))
    return {box.title: box.notes for box in scene.boxes.values()}


def test_steps_in_any_order_are_one_box():
    traces = [["admit", *order, "release"] for order in itertools.permutations(TESTS)] * 100
    found = boxes(traces)
    assert sorted(found["in any order"]) == TESTS
    assert len(found) == 4
    assert "in any order" in to_graphviz(learn(traces)).source


@pytest.mark.parametrize("kind", ["loop", "choice"])
def test_a_loop_or_a_free_choice_is_not(kind):
    rng = np.random.default_rng(0)
    sizes = rng.geometric(0.4, 600)
    middles = (
        [(["offer", "rework"] * n)[:-1] for n in sizes]
        if kind == "loop"
        else [rng.choice(TESTS, n).tolist() for n in sizes]
    )
    assert "in any order" not in boxes([["admit", *middle, "release"] for middle in middles])


def test_each_ending_has_its_box_and_its_count():
    found = boxes(
        [["visit", "bought"], ["visit", "left"], ["visit", "look", "left"]], [70, 200, 130]
    )
    assert found["after bought"] == ["stop 70× · 18% of traces"]
    assert found["after left"] == ["stop 330× · 82% of traces"]


def test_a_name_covers_the_stops_that_its_box_counts():
    releases = {"release a": 500, "release b": 6, "release c": 6}
    traces = [["admit", release, *more] for release in releases for more in ([], ["return"])]
    found = boxes(traces, np.repeat([*releases.values()], 2))
    assert found["after release a or 2 others"] == ["stop 512× · 50% of traces"]
