"""What `probe` learns, and when it stops."""

import itertools
import uuid

import pytest
from pdfalearn import MDP, LimitError, learn_mdp, load, probe

from tests.support.machines import VENDING, Device, random_runs, worst_gap

INPUTS = [*VENDING[0]]


def test_it_finds_the_machine_in_exactly_the_steps_allowed(tmp_path):
    model = probe(device := Device(VENDING), INPUTS, max_steps=4000, seed=0)
    assert (model.nb_states, model.untried(), device.steps) == (4, [], 4000)
    assert worst_gap(VENDING, model) < 0.06
    assert all(device.runs)
    assert model == learn_mdp(device.runs)
    assert (model.report.details["steps"], model.report.details["stopped"]) == (4000, "max_steps")
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").report == model.report


def test_a_seed_decides_the_runs_whatever_the_threads_and_the_order_of_inputs():
    devices = [Device(VENDING) for _ in range(3)]
    probe(devices[0], INPUTS, max_steps=500, seed=1, threads=1)
    probe(devices[1], INPUTS[::-1], max_steps=500, seed=1, threads=2)
    probe(devices[2], INPUTS, max_steps=500, seed=2)
    assert devices[0].runs == devices[1].runs != devices[2].runs


@pytest.mark.parametrize("max_steps", [1, 2, 11, 30])
def test_a_tiny_budget_still_gives_a_model(max_steps):
    model = probe(Device(VENDING), INPUTS, max_steps=max_steps, seed=0)
    assert sum(edge.count or 0 for edge in model.edges()) == max_steps


def test_it_opens_a_deterministic_lock_that_random_inputs_do_not():
    code = [3, 1, 4, 1, 5, 2, 0, 3]
    lock = {
        state: {
            key: {"click": (state + 1, 1)} if key == right else {"no": (0, 1)} for key in range(6)
        }
        for state, right in enumerate(code)
    }
    lock[8] = {key: {"open": (8, 1)} for key in range(6)}
    model = probe(Device(lock), range(6), max_steps=8000, seed=0)
    assert (model.nb_states, worst_gap(lock, model)) == (9, 0)
    assert model.inputs == tuple(range(6))
    assert "open" not in learn_mdp(random_runs(lock, 400, 20)).outputs


def test_it_finds_an_overflow_that_nothing_hints_at():
    counter = {
        n: {"add": {"ok": (n + 1, 1)}, "clear": {"ok": (0, 1)}, "ping": {"ok": (n, 1)}}
        for n in range(15)
    }
    counter[14]["add"] = {"overflow": (0, 1)}
    model = probe(Device(counter), counter[0], max_steps=10_000, seed=0)
    assert "overflow" in model.outputs


def gamble(chances):
    """One bet, on any of some tables."""
    bets = {f"table {n}": {f"won {n}": (1, p), "lost": (1, 1 - p)} for n, p in enumerate(chances)}
    return {0: bets, 1: {bet: {"closed": (1, 1)} for bet in bets}}


def test_the_tries_go_where_the_goal_is_decided():
    machine = gamble([0.5] * 6)
    model = probe(Device(machine), machine[0], max_steps=5000, goals="won 2", seed=0)
    tries = {edge.input: edge.count for edge in model.edges() if edge.output == "lost"}
    assert tries.pop("table 2") > 4 * max(tries.values())


def test_it_stops_once_the_bounds_are_narrow_and_they_hold(tmp_path):
    machine, held = gamble([0.3, 0.6]), 0
    options = {"max_steps": 10**9, "goals": ["won 0", "won 1"], "tolerance": 0.25}
    for seed in range(20):
        model = probe(device := Device(machine, seed), machine[0], seed=seed, **options)
        assert device.steps < 6000
        assert model.report.details["stopped"] == "tolerance"
        (a, b), (c, d) = model.reach_bounds("won 0"), model.reach_bounds("won 1")
        assert max(b - a, d - c) <= 0.25
        held += a <= 0.3 <= b and c <= 0.6 <= d
    assert held >= 19

    first = probe(Device(machine), machine[0], runs=tmp_path / "runs.jsonl", **options)
    assert (
        probe(again := Device(machine), machine[0], runs=tmp_path / "runs.jsonl", **options)
        == first
    )
    assert again.runs == []


def test_the_goals_may_have_a_bound_on_the_steps():
    model = probe(
        Device(VENDING), INPUTS, max_steps=10**6, goals="crack", goal_steps=4, tolerance=0.1, seed=0
    )
    low, high = model.reach_bounds("crack", steps=4)
    assert low <= MDP(VENDING).reach("crack", steps=4) <= high <= low + 0.1


def test_goals_that_were_not_met_get_a_warning():
    with pytest.warns(UserWarning, match="in 300 steps the system never gave 'coffee'"):
        probe(
            Device(VENDING), INPUTS, max_steps=300, goals=["tea", "coffee"], tolerance=0.5, seed=0
        )
    machine = gamble([0.5])
    with pytest.warns(UserWarning, match="still wider than 0.01"):
        probe(Device(machine), machine[0], max_steps=300, goals="lost", tolerance=0.01)


def test_progress_shows_the_steps_the_states_and_the_bounds(capsys, monkeypatch):
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)
    machine = gamble([0.5])
    probe(Device(machine), machine[0], max_steps=900, goals="lost", progress=True, seed=0)
    assert "800 steps, 2 states, bounds 0." in capsys.readouterr().err


def test_aalpy_systems_work_and_are_cleaned_up_after_each_run():
    from aalpy.SULs import AutomatonSUL
    from aalpy.utils import get_Angluin_dfa

    calls = []

    class Logged(AutomatonSUL):
        def pre(self):
            calls.append("pre")
            super().pre()

        def post(self):
            calls.append("post")

    model = probe(Logged(get_Angluin_dfa()), ["a", "b"], max_steps=2000, seed=0)
    assert (model.nb_states, model.outputs) == (4, ("False", "True"))
    assert calls == ["pre", "post"] * model.report.words_drawn


class Echo:
    def __init__(self, answer):
        self.reset, self.step = lambda: None, answer


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"inputs": []}, ValueError, "at least one input"),
        ({"inputs": "coin"}, TypeError, "inputs must be a list"),
        ({"inputs": ["coin", "coin"]}, ValueError, "coin"),
        ({"inputs": range(501)}, LimitError, "the limit is 500"),
        ({"max_steps": 0}, ValueError, "max_steps must be at least 1"),
        ({"tolerance": 0.1}, ValueError, "tolerance needs goals"),
        ({"tolerance": 0, "goals": "tea"}, ValueError, "tolerance must be"),
        ({"timeout": 5}, ValueError, "timeout applies only to a system that is a command"),
        ({"system": "./adapter --fast"}, TypeError, "a command as a list"),
        ({"system": Device}, TypeError, "must be an instance"),
        ({"system": Echo(lambda _: None)}, TypeError, r"step\('button'\) must return the output"),
        ({"system": Echo(lambda _: uuid.uuid4().hex)}, ValueError, "ids and count"),
    ],
)
def test_faulty_calls_are_refused(changes, error, message):
    with pytest.raises(error, match=message):
        probe(**{"system": Device(VENDING), "inputs": INPUTS, "max_steps": 2000} | changes)
