import random

import pytest
from pdfalearn import MDP, Sample, learn_mdp, load
from pdfalearn._cli import main

from tests.support.machines import VENDING, play, random_machine, random_runs, worst_gap

RUNS = random_runs(VENDING, 3000)


def test_it_finds_the_machine():
    model = learn_mdp(RUNS)
    assert model.nb_states == 4
    assert worst_gap(VENDING, model) < 0.04
    assert model.report.details["untried"] == 0
    assert sum(model.report.support) == 3000 * 12


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_random_machines(seed):
    machine = random_machine(seed, 6, inputs="abc")
    model = learn_mdp(random_runs(machine, 3000, steps=15, seed=seed))
    assert model.nb_states <= 6
    assert worst_gap(machine, model) < 0.08


TESTERS = {
    "skewed": lambda run, rng: rng.choices(["coin", "button", "kick"], [8, 1, 1])[0],
    "counting": lambda run, rng: rng.choice([*VENDING[0], *[[*VENDING[0]][len(run) % 3]] * 6]),
    "repeating": lambda run, rng: rng.choice([*VENDING[0], *[step[0] for step in run[-1:]] * 4]),
    "quitting": lambda run, rng: (
        None if ("button", "tea") in run[:-1] else rng.choice([*VENDING[0]])
    ),
}


@pytest.mark.parametrize("tester", TESTERS.values(), ids=TESTERS)
def test_how_inputs_are_chosen_makes_no_state(tester):
    rng = random.Random(0)
    model = learn_mdp([play(VENDING, lambda run: tester(run, rng), 12, rng) for _ in range(4000)])
    assert model.nb_states == 4
    assert worst_gap(VENDING, model) < 0.06


def test_neither_order_nor_form_matters():
    inputs, outputs = ([[step[side] for step in run] for run in RUNS] for side in (0, 1))
    assert learn_mdp(RUNS) == learn_mdp(RUNS[::-1])
    assert learn_mdp(RUNS) == learn_mdp(Sample(inputs, marks=outputs))
    doubled = Sample(inputs, marks=outputs, counts=[2] * len(RUNS))
    assert learn_mdp(RUNS * 2) == learn_mdp(doubled)


def test_without_pooling_probabilities_are_frequencies():
    edges = learn_mdp(RUNS, pooling=False).edges()
    for edge in edges:
        assert edge.probability == edge.count / sum(
            own.count for own in edges if own[:2] == edge[:2]
        )


def test_pooling_keeps_a_lucky_state_from_inflating_the_best_chance():
    # Each of 20 rooms tells its number, and in each a dig finds gold once in ten.
    machine = {
        room: {
            "walk": {f"room {(room + 1) % 20}": ((room + 1) % 20, 1.0)},
            "dig": {"gold": (room, 0.1), "dust": (room, 0.9)},
        }
        for room in range(20)
    }
    truth, errors = MDP(machine).reach("gold", steps=15), {True: 0.0, False: 0.0}
    for seed in range(20):
        runs = random_runs(machine, 60, steps=40, seed=seed)
        for pooling in errors:
            errors[pooling] += (
                learn_mdp(runs, pooling=pooling).reach("gold", steps=15) - truth
            ) / 20
    assert abs(errors[True]) < errors[False] / 2
    assert errors[False] > 0.06


def test_an_input_never_tried_in_a_state_is_reported():
    model = learn_mdp([[("a", "x"), ("a", "y"), ("b", "z")]] * 50)
    assert (0, "b") in model.untried()
    assert model.report.details["untried"] == len(model.untried())


def test_an_input_withheld_after_one_step_is_untried_there():
    # Only the button tells a jam from a coin that went in, and nobody pushes it in a jam.
    runs = [[("coin", "ok"), step] for step in [("button", "tea"), ("kick", "nothing")]] * 450
    runs += [[("coin", "clunk"), ("kick", "nothing")]] * 100
    runs += [[("button", "nothing")], [("kick", "rattle")]] * 500
    model = learn_mdp(runs)
    assert (model.state_after([("coin", "clunk")]), "button") in model.untried()
    assert model.reach("tea", steps=1, after=[("coin", "clunk")]) == 0


def test_an_input_is_withheld_only_if_chance_cannot_explain_it():
    runs = [[("a", "x"), (second, "x")] for second in "ab"]
    assert learn_mdp(runs * 100).untried() == [(0, "b")]
    assert learn_mdp(runs * 3).nb_states == 1


LOCK = {
    state: {
        "auth": {"ok": (1, 1.0)},
        "ping": {"pong": (state, 0.7), "lost": (state, 0.3)},
        "open": {"opened" if state else "denied": (state, 1.0)},
    }
    for state in (0, 1)
}


@pytest.mark.parametrize("early_rate", [0, 1e-4, 3e-4, 1e-3, 0.01, 0.3])
@pytest.mark.parametrize(("pings", "steps"), [(1, 3), (30, 20)])
def test_a_lock_gets_no_way_in_however_seldom_it_is_tried_early(early_rate, pings, steps):
    def tester(run, rng):
        rate = 0.2 if ("auth", "ok") in run else early_rate
        return "open" if rng.random() < rate else rng.choice(["auth"] + ["ping"] * pings)

    rng = random.Random(0)
    model = learn_mdp([play(LOCK, lambda run: tester(run, rng), steps, rng) for _ in range(4000)])
    assert model.reach("opened", steps=1) == model.reach("opened", avoid="ok") == 0
    assert model.reach("opened", steps=2) == 1


def test_twelve_early_tries_in_ten_thousand_runs_keep_a_lock_shut():
    rng = random.Random(0)

    def tester(run):
        return rng.choice(["auth", "ping", *["open"] * (("auth", "ok") in run)])

    runs = [play(LOCK, tester, 8, rng) for _ in range(9988)]
    model = learn_mdp(runs + [[("open", "denied"), *run] for run in runs[:12]])
    assert (model.reach("opened", steps=1), model.reach("opened", steps=2)) == (0, 1)


@pytest.mark.parametrize(
    ("runs", "error", "message"),
    [
        ([], ValueError, "nothing to learn from"),
        ([[], []], ValueError, "nothing to learn from"),
        ([["start", ("a", "x")]], TypeError, "leave out any initial output"),
        ([[("a", "x", "y")]], TypeError, "must be a pair"),
        ([("ab", "cd")], TypeError, "must be a pair"),
        ([[("a", None)]], TypeError, "row 0, position 0"),
        ("runs.csv", TypeError, "expected a list of runs"),
        (Sample([["a"]]), ValueError, "no marks"),
        (Sample([["a"]], marks=[[1.5]]), ValueError, "real marks"),
        (Sample([["a", "b"]], marks=[["x", None]]), ValueError, "position 1: .* has no output"),
    ],
)
def test_faulty_runs_are_refused(runs, error, message):
    with pytest.raises(error, match=message):
        learn_mdp(runs)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{case},{i},{o}\n" for case, run in enumerate(RUNS[:300]) for i, o in run]
    (tmp_path / "runs.csv").write_text("".join(["case,sent,output\n", *rows]))


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    "flags", ["--input sent", "--input sent --symbol output", "--mdp --symbol sent --mark output"]
)
def test_the_command_takes_an_input_column(flags, tmp_path):
    assert main(f"learn runs.csv {flags} -o model.json --draw model.dot".split()) == 0
    assert load("model.json") == learn_mdp(RUNS[:300])
    assert main(["draw", "model.json", "-o", "again.dot"]) == 0
    assert "button / tea" in (tmp_path / "again.dot").read_text()


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn runs.csv --input sent --refine", "--refine does not apply to an MDP"),
        ("learn runs.csv --input sent --max-states 0", "--max-states does not apply to an MDP"),
        ("learn runs.csv --input sent --symbol a --symbol b", "just one column of outputs"),
        ("learn runs.csv --input output", "both the inputs and the outputs"),
        ("score model.json runs.csv", "model.json: it holds an MDP"),
    ],
)
def test_the_commands_refuse_what_an_mdp_lacks(command, message, capsys):
    MDP(VENDING).save("model.json")
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
