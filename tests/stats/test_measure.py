"""`measure`, against counting by hand, exact intervals and lifelines."""

import json
import math
import pickle

import numpy as np
import pytest
from pdfalearn import END, Sample, learn, measure
from pdfalearn._cli import main
from scipy import stats

from tests.support import processes
from tests.support.processes import DAY


def censored(seed, n=300):
    """Cases that win, lose or are cut off, after whole times that often tie."""
    rng = np.random.default_rng(seed)
    wins = rng.random(n) < 0.6
    took, watched = rng.exponential(np.where(wins, 10, 4)), rng.uniform(0, 60, n)
    is_open = watched < took
    times = np.minimum(took, watched)
    words = [
        ["a", "wait" if o else "win" if w else "lose"] for o, w in zip(is_open, wins, strict=True)
    ]
    sample = Sample(words, marks=[[None, t] for t in times], unfinished=is_open)
    return sample, times, np.where(is_open, 0, np.where(wins, 1, 2))


@pytest.mark.parametrize("n", [1, 7, 60, 5000])
def test_complete_cases_get_the_exact_intervals(n):
    rng = np.random.default_rng(n)
    wins, times = np.append(True, rng.random(n - 1) < 0.4), rng.exponential(size=n)
    found = measure(
        Sample([["w" if w else "l"] for w in wins], marks=times[:, None]), "w", level=0.9
    )
    exact = stats.binomtest(int(wins.sum()), n).proportion_ci(0.9)
    assert (found.probability, found.low, found.high) == pytest.approx((wins.mean(), *exact))
    assert (found.method, found.cases, found.reached) == ("exact", n, wins.sum())
    for level in 0.1, 0.5, 0.9:
        time = found.quantile(level)
        limits = stats.quantile_test(times[wins], p=level).confidence_interval(0.9)
        assert time == np.quantile(times[wins], level, method="inverted_cdf")
        assert [time.low, time.high] == list(np.where(np.isnan(limits), [-np.inf, np.inf], limits))


def test_huge_counts_keep_their_intervals():
    for counts in [3, 10**8], [4 * 10**7, 6 * 10**7]:
        found = measure(Sample(["a", "b"], counts=counts), "a")
        low = stats.beta.ppf(0.025, counts[0], counts[1] + 1)
        assert found.probability - found.low == pytest.approx(found.probability - low, rel=1e-3)


def test_open_cases_agree_with_lifelines():
    lifelines = pytest.importorskip("lifelines")
    sample, times, outcomes = censored(0)
    ended, curve = measure(sample), lifelines.KaplanMeierFitter().fit(times, outcomes > 0)
    assert (ended.method, ended.open_cases) == ("Kaplan-Meier", np.sum(outcomes == 0))
    assert ended.median == curve.median_survival_time_
    won = measure(sample, "win")
    risks = lifelines.AalenJohansenFitter().fit(times, outcomes, 1)
    assert won.method == "Aalen-Johansen"
    assert won.probability == pytest.approx(risks.cumulative_density_.iloc[-1, 0])
    for t in 2, 5, 20:
        share, limits = ended.cdf(t), 1 - curve.confidence_interval_.loc[:t].iloc[-1]
        assert share == pytest.approx(1 - curve.predict(t))
        assert [share.high, share.low] == pytest.approx(list(limits), abs=0.008)
        assert won.cdf(t) * won.probability == pytest.approx(risks.predict(t))


def test_intervals_cover_with_open_cases():
    runs = [measure(censored(seed, 100)[0], "win") for seed in range(150)]
    assert np.mean([run.low <= 0.6 <= run.high for run in runs]) >= 0.93
    assert np.mean([r.median.low <= 10 * math.log(2) <= r.median.high for r in runs]) >= 0.93


def test_open_cases_are_inferred_and_said_to_be():
    events = processes.events_of(processes.collection, 2000)
    export = processes.exported(events, processes.on_day(1000))
    found = measure(export, "collect", since="send")
    assert found.low < 0.5 < found.high < found.low + 0.06
    assert found.median.low < 400 * DAY < found.median.high
    assert "Aalen-Johansen" in str(found)
    assert "inferred" in str(found)
    assert measure(Sample(export, unfinished=False), "collect").probability < 0.35
    assert pickle.loads(pickle.dumps(found)).median.high == found.median.high


def test_conditions_are_those_of_a_model():
    sample = Sample(["abcb", "acb", "ac", "b", ""], counts=[1, 2, 3, 4, 5])

    def asked(*goal, **conditions):
        found = measure(sample, *goal, **conditions)
        return found.cases, found.reached, found.median

    assert asked() == (15, 15, 1)
    assert asked("b", since="c") == (6, 3, 1)
    assert asked("b", since="b") == (7, 1, 2)
    assert asked("b", after="a", avoid="c") == (6, 1, 1)
    assert asked(["c", END], after="ab") == (1, 1, 1)
    assert math.isnan(asked("a", since="c")[2])
    for wrong, message in (
        ({"goal": "z"}, "'z'"),
        ({"after": "c"}, "no case"),
        ({"goal": []}, "empty"),
    ):
        with pytest.raises(ValueError, match=message):
            measure(sample, **wrong)


def test_a_short_log_says_what_it_cannot_show():
    sample = Sample(["ab", "a", "a"], marks=[[0, 1], [5], [6]], unfinished=[False, True, True])
    assert measure(sample).median == math.inf
    found = measure(sample, "b")
    assert (found.high, found.is_lower_bound) == (1, True)
    assert "too short" in str(found)


def test_the_plot_draws_the_distribution():
    pytest.importorskip("matplotlib").use("agg")
    found = measure(censored(1)[0], "win")
    assert list(found.plot().lines[0].get_ydata()) == found.to_frame()["share"].to_list()


def test_ask_prints_the_data_beside_the_model(tmp_path, capsys):
    data, model = tmp_path / "paths.csv", tmp_path / "model.json"
    data.write_text("path,n\na b,30\na c,10\n")
    learn([["a", "b"], ["a", "c"]]).save(model)
    ask = ["ask", str(model), "--reach", "b", "--time-to", "b", "--quantile", "0.9"]
    reading = ["--sequence", "path", "--split", " ", "--data-count", "n"]
    assert main([*ask, "--data", str(data), *reading]) == 0
    assert "In the data: 0.75 (0.588 to 0.873)" in capsys.readouterr().out
    assert main([*ask, "--data", str(data), *reading, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["data"]
    assert (found["reach"]["cases"], found["time_to"]["quantiles"]["0.9"]["value"]) == (40, 2)
    assert main([*ask, *reading]) == 2
    assert "--data FILE" in capsys.readouterr().err
