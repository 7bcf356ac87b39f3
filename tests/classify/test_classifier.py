import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pdfalearn import END, Classifier, FormatError, LimitError, Sample, load

from tests.support import processes
from tests.support.kinds import likeliest, mixed, planted_models

MODELS = planted_models(1, 2)


@pytest.fixture(scope="module")
def fitted():
    return Classifier.fit(*mixed(MODELS, 1000))


def test_it_comes_near_the_true_models(fitted):
    sample, truth = mixed(MODELS, 2000, seed=5)
    best = np.mean(likeliest(MODELS, sample) == truth)
    assert np.mean(fitted.predict(sample) == truth) > best - 0.03


def test_wrong_labels_cost_little():
    (sample, labels), (fresh, truth) = mixed(MODELS, 1000), mixed(MODELS, 2000, seed=5)
    flipped = labels ^ (np.random.default_rng(0).random(len(labels)) < 0.05)
    best = np.mean(likeliest(MODELS, fresh) == truth)
    assert np.mean(Classifier.fit(sample, flipped).predict(fresh) == truth) > best - 0.05


@pytest.mark.parametrize("steps", [None, 2, 6])
def test_probabilities_are_calibrated(fitted, steps):
    sample, truth = mixed(MODELS, 6000, seed=5)
    rows = np.flatnonzero(np.diff(sample.offsets) > (steps or -1))
    starts = [trace[:steps] for trace in sample[rows]]
    chances = fitted.predict_proba(starts, complete=steps is None)[:, 1]
    gaps = np.bincount((chances * 4.99).astype(int), chances - truth[rows])
    assert np.abs(gaps).sum() / len(rows) < 0.04


def test_common_traces_get_their_own_shares():
    sample = Sample(["ab", "ab", "ac", "ac", "a"], counts=[900, 100, 300, 700, 2000])
    classifier = Classifier.fit(sample, ["ok", "bad", "ok", "bad", "ok"])
    assert (classifier.classes, classifier.shares) == (("bad", "ok"), (0.2, 0.8))
    found = classifier.predict_proba(["ab", "ac", "a"])[:, 0]
    assert found == pytest.approx([0.1, 0.7, 0], abs=0.02)
    # A trace that is still running after "a" is not one of those that end there.
    assert classifier.predict_proba(["a"], complete=False)[0, 0] == pytest.approx(0.4, abs=0.03)


def test_labels_that_only_the_last_state_tells_are_learned():
    rng = np.random.default_rng(0)
    traces = sorted({"".join(rng.choice([*"01"], rng.integers(1, 14))) for _ in range(1500)})
    labels, is_test = np.array([int(t, 2) % 7 < 3 for t in traces]), rng.random(len(traces)) < 0.2
    classifier = Classifier.fit(Sample(traces)[~is_test], labels[~is_test])
    assert np.mean(classifier.predict(Sample(traces)[is_test]) == labels[is_test]) > 0.95


def test_durations_decide_where_the_symbols_do_not():
    rng, slow = np.random.default_rng(0), np.arange(400) % 2 == 1
    marks = [[None, rng.lognormal(), rng.lognormal(4 * own)] for own in slow]
    classifier = Classifier.fit(Sample(["abc"] * 400, marks=marks), slow)
    later = Sample(["abc"] * 2, marks=[[None, 1, 1], [None, 1, 60]])
    assert classifier.predict(later).tolist() == [False, True]
    assert classifier.explain("abc", [None, 1, 60]).steps[0][:2] == (2, "c")
    assert classifier.predict_proba(["abc"])[0] == pytest.approx([0.5, 0.5], abs=0.2)


def test_an_explanation_adds_up_to_the_odds(fitted):
    for trace in mixed(MODELS, 10, seed=5)[0]:
        for complete in True, False:
            verdict = fitted.explain(trace, complete=complete)
            chances = fitted.predict_proba([trace], complete)[0]
            odds = np.log(chances[verdict.label] / chances[verdict.rival])
            assert verdict.baseline + verdict.to_frame()["evidence"].sum() == pytest.approx(odds)
            assert max(verdict.steps)[:2] == (len(trace), END if complete else None)


def test_an_explanation_names_the_step_that_decided():
    rng = np.random.default_rng(0)
    traces = ["".join(rng.choice([*"abcx"], 6, p=[0.3, 0.3, 0.3, 0.1])) for _ in range(300)]
    classifier = Classifier.fit(traces, ["fails" if "x" in t else "works" for t in traces])
    verdict = classifier.explain("abcxba")
    assert (verdict.label, verdict.steps[0][:2]) == ("fails", (3, "x"))
    assert "position 3, x" in str(verdict)
    assert classifier.to_frame()["description"][0].startswith("100% have x, against 0%")


def test_tiny_classes_and_foreign_symbols_get_sensible_answers():
    classifier = Classifier.fit(["abab", "cdcd"], [1.5, 2.5])
    assert classifier.predict(["ab", "cdz", "zzcd"]).tolist() == [1.5, 2.5, 2.5]
    assert classifier.predict_proba(["", "z"]).sum(axis=1) == pytest.approx(1)
    assert classifier.predict([]).shape == (0,)


def test_open_cases_are_not_taken_as_ended():
    events = processes.events_of(processes.collection, 1000)
    truth = events.group_by("case", maintain_order=True).agg(pl.col("activity").last())
    sample = processes.exported(events, processes.on_day(1000))
    classifier = Classifier.fit(sample, truth["activity"].gather(sample.ids.astype(int)))
    assert classifier.models[0].reach("collect") > 0.95


@pytest.mark.parametrize(
    "labels", [["x", "y", None], pd.Series(["x", "y", pd.NA]), pl.Series(["x", "y", ""])]
)
def test_rows_without_a_label_are_left_out(labels):
    with pytest.warns(UserWarning, match="left out 1 trace with no label"):
        assert Classifier.fit(["a", "b", "c"], labels).classes == ("x", "y")


@pytest.mark.parametrize(
    ("labels", "error", "cause"),
    [
        ([1] * 101, ValueError, "two classes or more"),
        ([1, 2], ValueError, "has 2 values, for 101 rows"),
        ("outcome", ValueError, "no attribute 'outcome'"),
        (range(101), LimitError, "101 classes"),
        (7, TypeError, "a value for each row"),
    ],
)
def test_wrong_labels_are_refused_with_the_cause(labels, error, cause):
    with pytest.raises(error, match=cause):
        Classifier.fit(["a"] * 101, labels)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda model: model["weights"][0].pop(),
        lambda model: model["evidence"]["models"].pop(),
        lambda model: model["evidence"]["rules"][0]["table"][0][1].pop(),
        lambda model: model["classes"][0]["typical"].append([99]),
    ],
)
def test_a_spoiled_file_is_refused(spoil, tmp_path):
    Classifier.fit(["ab", "cd"], [0, 1]).save(path := tmp_path / "saved.json")
    spoil((saved := json.loads(path.read_text()))["model"])
    path.write_text(json.dumps(saved))
    with pytest.raises(FormatError):
        load(path)
