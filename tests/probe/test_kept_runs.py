"""The file that `runs=` names loses no observation."""

import json
import subprocess
import sys

import pytest
from pdfalearn import FormatError, learn_mdp, probe, read

from tests.support.machines import VENDING, Device

INPUTS = [*VENDING[0]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.jsonl"


def kept(path):
    runs = {}
    for step in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        runs.setdefault(step["case"], []).append((step["input"], step["output"]))
    return list(runs.values())


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_second_call_goes_on_after_a_failure(error, path):
    with pytest.raises(error, match="the cable is out"):
        probe(first := Device(VENDING, 0, 333, error), INPUTS, max_steps=1000, runs=path)
    before = [run for run in first.runs if run]
    assert kept(path) == before
    model = probe(second := Device(VENDING, 1), INPUTS, max_steps=1000, runs=path)
    assert second.steps == 667
    assert kept(path) == before + second.runs
    assert model == learn_mdp(kept(path))
    assert probe(third := Device(VENDING), INPUTS, max_steps=500, runs=path) == model
    assert third.runs == []


def test_a_process_that_dies_has_written_every_step(path):
    program = (
        "import os, sys, pdfalearn; from tests.support.machines import *;"
        "device = Device(VENDING, 0, 123, lambda _: os._exit(9));"
        "pdfalearn.probe(device, VENDING[0], max_steps=1000, runs=sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path], timeout=120).returncode == 9
    assert sum(map(len, kept(path))) == 123


def test_names_come_back_as_they_were_and_a_cut_line_is_dropped(path):
    machine = {0: {7: {'é "\n,': (0, 1)}, "x y": {-1: (0, 1)}}}
    probe(Device(machine), machine[0], max_steps=3, runs=path)
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        model = probe(device := Device(machine), machine[0], max_steps=4, runs=path)
        assert device.steps == 4 - whole[: length + 1].count(b"\n")
        assert sum(map(len, kept(path))) == 4
        assert (model.inputs, model.outputs) == ((7, "x y"), (-1, 'é "\n,'))


def test_read_takes_the_file(path):
    model = probe(Device(VENDING), INPUTS, max_steps=500, runs=path)
    assert learn_mdp(read(path, symbol="input", mark="output", mark_kind="category")) == model


def test_inputs_may_be_added_but_not_dropped(path):
    probe(Device(VENDING), ["coin", "button"], max_steps=300, runs=path)
    assert probe(Device(VENDING), INPUTS, max_steps=2000, runs=path, seed=0).nb_states == 4
    with pytest.raises(ValueError, match=r'line \d+: "kick" is not among the inputs'):
        probe(Device(VENDING), ["coin", "button"], max_steps=3000, runs=path)


@pytest.mark.parametrize(
    "text", ["my notes", "case,input,output\n1,a,b\n", '{"format":"pdfalearn"}']
)
def test_another_file_is_refused_and_left_alone(text, path):
    path.write_text(text)
    with pytest.raises(FormatError, match="line 1: this is not a step that probe wrote"):
        probe(Device(VENDING), INPUTS, max_steps=10, runs=path)
    assert path.read_text() == text


def test_two_probes_cannot_share_a_file(path):
    device = Device(VENDING)
    device.reset = lambda: probe(Device(VENDING), INPUTS, max_steps=10, runs=path)
    with pytest.raises(ValueError, match="another probe is writing to it"):
        probe(device, INPUTS, max_steps=10, runs=path)
