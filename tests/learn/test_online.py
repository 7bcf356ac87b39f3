import json
import math
import pickle
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from pdfalearn import LimitError, OnlineLearner, Sample, distance, learn, load, read

from tests.support import processes
from tests.support.automata import REBER, random_pdfa
from tests.support.events import with_marks

FIXTURE = Path(__file__).parents[1] / "fixtures/v2/online_learner.json"


def fed(sample, batch, **options):
    learner = OnlineLearner(**options)
    for start in range(0, len(sample), batch):
        learner.update(sample[start : start + batch])
    return learner


def saved_form(model):
    return model._core.to_json(None)


def counted(sample):
    counts = Counter()
    for word, count in zip(sample, sample.counts.tolist(), strict=True):
        counts[word] += count
    return counts


def numbered(n):
    """Distinct traces that tell their rows, in four digits to the base 20."""
    return Sample((np.arange(n)[:, None] // 20 ** np.arange(4) % 20).tolist())


def rows_of(sample):
    return np.array(list(sample)) @ 20 ** np.arange(4)


@pytest.mark.parametrize("marks", [None, "real", "tied", "category", "end"])
@pytest.mark.parametrize("seed", range(3))
def test_within_the_budget_the_model_is_that_of_learn(marks, seed):
    rng = np.random.default_rng(seed)
    words = [[f"s{s}" for s in word] for word in random_pdfa(seed, 5, 9, 3).sample(3000, seed=0)]
    draw = {
        "real": lambda: rng.choice([None, rng.lognormal()], p=[0.1, 0.9]),
        "tied": lambda: float(rng.integers(3)),
        "category": lambda: str(rng.choice(["ok", "slow", "bad"], p=[0.9, 0.09, 0.01])),
        "end": rng.exponential,
    }.get(marks)
    values = draw and [[draw() for _ in range(len(word) + (marks == "end"))] for word in words]
    learner = OnlineLearner()
    # Each batch has an alphabet of its own, and the first ones lack symbols.
    for rows in slice(4), slice(4, 9), slice(9, 9), slice(9, 2000), slice(2000, None):
        kind = marks and ("category" if marks == "category" else "real")
        learner.update(Sample(words[rows], marks=values and values[rows], mark_kind=kind))
    model = learner.model()
    assert saved_form(model) == saved_form(learn(Sample(words, marks=values)))
    assert model.report.details["traces_kept"] == learner.traces_seen == 3000
    assert "given_up" not in model.report.details


def test_a_real_log_with_durations_gives_the_model_of_learn(data):
    log = read(data / "logs/helpdesk.xes.gz", durations=True)
    model = fed(log, 333).model()
    ours, whole = (json.loads(saved_form(own)) for own in (model, learn(log)))
    # The learner keeps no times of finished cases, so it has no waits to tell open ones by.
    del whole["model"]["pdfa"]["training"]["waits"]
    assert (ours, model.seconds) == (whole, True)


def test_repeats_cost_nothing_so_a_small_budget_holds_a_long_stream():
    learner = OnlineLearner(memory_budget=2000)
    for _ in range(100):
        learner.update(["ab", "b"] * 500)
    learner.update(Sample(["ab"], counts=[10**15]))
    assert counted(learner.sample()) == {("a", "b"): 10**15 + 50_000, ("b",): 50_000}


def test_past_the_budget_every_trace_has_one_chance_and_the_report_says_so():
    sample, learner = numbered(100_000), OnlineLearner(memory_budget=2e5)
    for start in range(0, len(sample), 999):
        learner.update(sample[start : start + 999])
        assert learner.memory_used <= 100_000
    tenths = np.bincount(rows_of(learner.sample()) // 10_000)
    assert tenths.sum() > 1500
    assert np.abs(tenths - tenths.mean()).max() < 4 * tenths.mean() ** 0.5
    report = learner.model().report
    assert (report.details["traces_seen"], report.words_drawn) == (100_000, tenths.sum())
    share = float(report.details["given_up"].partition("a random ")[2].partition("%")[0])
    assert share * 1000 == pytest.approx(tenths.sum(), rel=0.1)
    assert "rare behaviour may be missing" in str(report)


def test_thinning_favours_neither_common_traces_nor_rare_ones():
    model = fed(REBER.sample(200_000, seed=0), 5000, memory_budget=100_000).model()
    assert "given_up" in model.report.details
    # From n traces of the source itself, KL is about half the free probabilities over n.
    assert distance(REBER, model, "kl").value < 15 / model.report.words_drawn < 0.015


@pytest.mark.parametrize("batch", [7, 20_000])
@pytest.mark.parametrize("budget", [10**8, 10**5])
def test_the_chance_of_being_kept_halves_with_each_half_life(batch, budget):
    learner = fed(numbered(20_000), batch, half_life=4000, memory_budget=budget)
    kept = np.bincount((19_999 - rows_of(learner.sample())) // 4000)
    shape = 0.5 ** np.arange(5)
    expected = shape * (2000 / math.log(2) if budget == 10**8 else kept.sum() / shape.sum())
    assert (np.abs(kept - expected) < 4 * np.sqrt(expected)).all()
    assert "forgotten" in learner.model().report.details["given_up"]


def test_a_forgetting_model_follows_a_change():
    old, new = random_pdfa(1, 4, 4), random_pdfa(2, 4, 4)
    stream = old.sample(20_000, seed=0) + new.sample(20_000, seed=0)
    forgetting, plain = (fed(stream, 500, half_life=h).model() for h in (2000, None))
    assert distance(new, forgetting, "kl").value < 0.02 < distance(new, plain, "kl").value / 5


def test_a_stream_of_ever_new_symbols_stays_within_the_budget():
    learner = OnlineLearner(memory_budget=50_000)
    for batch in range(50):
        learner.update([["get", f"page {batch} {i}"] for i in range(200)])
        assert learner.memory_used <= 25_000
    assert len(learner.sample().symbols) < 250
    assert "symbols or categories" in learner.model().report.details["given_up"]


@pytest.mark.parametrize("options", [{}, {"memory_budget": 20_000}, {"half_life": 300}])
def test_saving_pickling_and_asking_change_nothing_that_follows(options, tmp_path):
    sample = REBER.sample(4000, seed=0)
    sample = with_marks(
        sample, np.random.default_rng(0).choice([np.nan, 0.1, 2], len(sample.codes))
    )
    learner = fed(sample[:2000], 500, **options)
    learner.save(tmp_path / "state.json")
    copies = [load(tmp_path / "state.json"), pickle.loads(pickle.dumps(learner))]
    learner.model()
    for each in learner, *copies:
        each.update(sample[2000:3000])
        each.update(sample[3000:])
    unbroken = OnlineLearner(**options)
    for start, end in (0, 500), (500, 1000), (1000, 1500), (1500, 2000), (2000, 3000), (3000, 4000):
        unbroken.update(sample[start:end])
    assert {each._to_json() for each in (learner, *copies)} == {unbroken._to_json()}


def test_templates_reach_the_model(tmp_path):
    (tmp_path / "a.csv").write_text("case,activity\n1,opened 17\n1,closed\n2,opened 4\n")
    learner = OnlineLearner()
    learner.update(read(tmp_path / "a.csv", templates=True))
    model = pickle.loads(pickle.dumps(learner)).model()
    (tmp_path / "b.csv").write_text("case,activity\n1,opened 99\n")
    assert list(read(tmp_path / "b.csv", templates=model)) == [("opened <number>",)]


@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        (Sample(["c"], marks=[[1]]), ValueError, "have no marks, but this one has real marks"),
        (["c", "d" * 2000], LimitError, "row 1: a trace of 2000 events needs a memory_budget"),
        (Sample(["c"], counts=[2**63 - 1]), LimitError, "traces in all"),
        (5, TypeError, "int"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, error, message):
    learner = fed(Sample(["ab"]), 1, memory_budget=5000)
    before = learner._to_json()
    with pytest.raises(error, match=message):
        learner.update(batch)
    assert learner._to_json() == before


@pytest.mark.parametrize(
    "options",
    [
        *({"memory_budget": value} for value in (0, -1, 1500.5, "1GB", None, 2**70)),
        *({"half_life": value} for value in (0, -3, math.nan, math.inf, "1h")),
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        OnlineLearner(**options)


def test_there_is_no_model_before_the_first_trace():
    with pytest.raises(ValueError, match="call update first"):
        OnlineLearner().model()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("codes", [99]),
        ("offsets", []),
        ("counts", [0]),
        ("arrivals", []),
        ("marks", [1.0]),
        ("seen", 0),
        ("log_rate", 1.0),
        ("clock", -1.0),
        ("memory_budget", 3),
        ("end_marks", None),
    ],
)
def test_a_damaged_file_is_refused(field, value, tmp_path):
    saved = json.loads(FIXTURE.read_text())
    [body] = (part for part in saved.values() if isinstance(part, dict) and field in part)
    body[field] = value
    (tmp_path / "bad.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match=r"bad\.json"):
        load(tmp_path / "bad.json")


def fines(**options):
    events = processes.events_of(processes.collection, 3000)
    return processes.exported(events, processes.on_day(1000), **options)


def test_traces_are_finished_unless_they_say_otherwise():
    learner = OnlineLearner()
    learner.update(fines())
    assert learner.model() == learn(fines(unfinished=False))


@pytest.mark.parametrize("durations", [False, True])
def test_stated_open_traces_are_censored_at_their_silence(durations, tmp_path):
    export, learner = fines(final=["pay", "collect"], durations=durations), OnlineLearner()
    # With durations, even the waits of a batch without open traces are known.
    first = ~export.unfinished if durations else np.arange(len(export)) % 2 == 0
    learner.update(export[first])
    learner.update(export[~first])
    model = learner.model()
    assert model.reach("collect") == pytest.approx(learn(export).reach("collect"), abs=0.01)
    assert model.report.open_cases == export.unfinished.sum()
    assert learner.sample().times is None
    learner.save(tmp_path / "learner.json")
    assert load(tmp_path / "learner.json").model() == model


def test_equal_open_traces_go_their_own_ways():
    traces = ["ab"] * 300 + ["ac"] * 100 + ["a"] * 400
    sample, learner = Sample(traces, unfinished=np.arange(800) >= 400), OnlineLearner()
    learner.update(sample)
    assert learner.model() == learn(sample)
    assert learner.model().reach("c") == pytest.approx(0.25, abs=0.01)


def test_activities_take_their_elapsed_time():
    events = processes.events_of(processes.sixty_days, 200)
    events = events.with_columns(begun=events["time"] - timedelta(seconds=1))
    learner = OnlineLearner()
    learner.update(Sample.from_frame(events, start="begun"))
    assert learner.model().time_to().mean == pytest.approx(60 * processes.DAY, rel=0.05)
