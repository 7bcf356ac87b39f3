import pickle

import numpy as np
import polars as pl
import pytest
from pdfalearn import END, Sample, breakdown, measure
from scipy import stats

from tests.support import processes
from tests.support.processes import DAY


def ticket(rng):
    """The team "slow" takes ten more days to fix, and the team "lossy" drops more tickets."""
    team = rng.choice(["usual", "slow", "lossy"], p=[0.6, 0.2, 0.2])
    yield f"open {team}", 0
    yield "triage", rng.exponential(1)
    while rng.random() < 0.3:
        yield "ask", rng.exponential(1)
    if rng.random() < (0.5 if team == "lossy" else 0.1):
        yield "drop", rng.exponential(3)
        return
    yield "fix", rng.exponential(2) + 10 * (team == "slow")
    yield "close", rng.exponential(1)


@pytest.fixture(scope="module")
def events():
    words = pl.col("activity").str.split(" ")
    return processes.events_of(ticket, 3000, span=60).with_columns(
        activity=words.list.first(),
        team=words.list.last().first().over("case"),
        noise=pl.col("case") * 7919 % 1000 / 7,
    )


@pytest.fixture(scope="module")
def whole(events):
    return Sample.from_frame(events, attributes=["noise", "team"], unfinished=False)


@pytest.fixture(scope="module")
def cut(events):
    return processes.exported(events, processes.on_day(60), attributes="team")


def test_the_table_is_that_of_the_log(whole):
    cases = whole.case_frame()
    for row in breakdown(whole, "team").to_frame().iter_rows(named=True):
        is_own = cases["team"] == row["group"]
        own, rest = (cases.filter(mask)["duration"] for mask in (is_own, ~is_own))
        median = measure(whole[is_own]).median
        assert (row["cases"], row["probability"]) == (len(own), 1)
        assert (row["median"], row["low"], row["high"]) == (median, median.low, median.high)
        assert row["median"] == pytest.approx(own.median(), rel=0.01)
        assert row["difference"] == pytest.approx(own.mean() - rest.mean())


@pytest.mark.parametrize("goal", [END, "fix", ["drop", END]])
def test_the_edges_add_up_to_the_differences(cut, goal):
    result = breakdown(cut, "team", goal=goal)
    sums = result.edges.group_by("group").agg(pl.col("time", "probability").sum()).sort("group")
    frame = result.to_frame()
    assert sums["time"].to_numpy() == pytest.approx(frame["difference"].to_numpy())
    expected = frame["probability_difference"].to_numpy()
    assert sums["probability"].to_numpy() == pytest.approx(expected, abs=1e-9)


def test_the_steps_that_lose_time_and_cases_are_named(cut):
    result = breakdown(cut, "team", goal="close")
    slow = result.edges.filter(group="slow").group_by("symbol").agg(pl.col("time").sum())
    assert slow.filter(symbol="fix")["time"][0] == pytest.approx(10 * DAY, rel=0.06)
    lossy = result.edges.filter(group="lossy").sort("probability").row(0, named=True)
    assert lossy["symbol"] == "drop"
    findings = {text.split()[0]: text for text in result.findings}
    assert "at fix" in findings["slow"]
    assert "; drop" in findings["lossy"]


def test_open_cases_are_allowed_for(whole, cut):
    truth, found = (breakdown(own, "team", goal="close").to_frame() for own in (whole, cut))
    assert found["open"].sum() > 200
    assert found["probability"].to_numpy() == pytest.approx(
        truth["probability"].to_numpy(), abs=0.03
    )
    assert found["mean"].to_numpy() == pytest.approx(truth["mean"].to_numpy(), rel=0.05)


def test_a_group_that_started_late_is_no_finding(cut):
    is_late = cut.start_times > processes.on_day(52)
    assert all(breakdown(cut, is_late, goal=goal).pvalue > 0.05 for goal in (END, "close"))


@pytest.mark.parametrize(("goal", "groups"), [(END, 2), ("b", 3), ("b", 30)])
def test_shuffled_groups_give_findings_at_the_nominal_rate(goal, groups):
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, groups + 1) ** 1.5
    traces = ["a" * rng.geometric(0.2) + "b" * (rng.random() < 0.05) for _ in range(300)]
    sample = Sample(traces, unfinished=rng.random(300) < 0.2)
    draws = rng.choice(groups, (150, 300), p=odds / odds.sum())
    findings = sum(breakdown(sample, labels, goal=goal).pvalue <= 0.05 for labels in draws)
    assert findings <= stats.binom.ppf(0.99, 150, 0.05)


def test_two_groups_get_the_p_value_of_the_rank_sum_test():
    rng, labels = np.random.default_rng(1), np.arange(400) < 120
    times = rng.exponential(1 + 0.3 * labels)
    found = breakdown(Sample(["a"] * 400, marks=times[:, None]), labels).pvalue
    assert found == pytest.approx(stats.mannwhitneyu(times[labels], times[~labels]).pvalue, rel=0.2)


def test_counts_are_cases():
    rows, labels, counts = ["a", "ab", "a", "ab"], [0, 0, 1, 1], [30, 10, 15, 25]
    counted = breakdown(Sample(rows, counts=counts), labels, goal="b")
    spelled = breakdown(np.repeat(rows, counts).tolist(), np.repeat(labels, counts), goal="b")
    assert counted.pvalue == pytest.approx(spelled.pvalue)
    assert counted.findings == spelled.findings
    assert counted.to_frame()["probability"].to_list() == pytest.approx([0.25, 0.625])


def test_attributes_are_ranked_and_numbers_are_banded(whole):
    ranking = pickle.loads(pickle.dumps(breakdown(whole)))
    assert ranking.to_frame()["attribute"].to_list() == ["team", "noise"]
    assert ranking["team"].pvalue < 1e-9 < 0.05 < ranking["noise"].pvalue
    assert ranking["noise"].to_frame()["cases"].to_list() == [600] * 5
    assert "noise: no finding" in str(ranking)


def test_missing_values_are_a_group_and_plots_are_labelled(whole):
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib.figure import Figure

    result = breakdown(["ab", "a", "", "abb"], ["$x$", None, "$x$", "y"], goal="b")
    assert (result.groups, result.findings) == (("$x$", "y", None), ())
    assert result.edges.height
    for shown, expected in (result, r"\$x\$ (2, 50% reach it)"), (breakdown(whole), "team"):
        assert expected in [t.get_text() for t in shown.plot(Figure().subplots()).get_yticklabels()]
    assert breakdown(["a", "b"], [1, 1]).pvalue == 1


def test_a_sample_without_attributes_is_refused_with_the_cause():
    with pytest.raises(ValueError, match="no attributes to rank"):
        breakdown(["a"])


def test_amounts_that_are_text_are_banded_as_numbers():
    amounts = [str(amount) for amount in range(50, 550)]
    columns = {"amount": amounts, "code": [text.zfill(4) for text in amounts]}
    events = pl.DataFrame({"case": amounts, "activity": "a", **columns})
    sample = Sample.from_frame(events, attributes=list(columns))
    assert breakdown(sample, "amount").groups[:2] == ("50 to 149", "150 to 249")
    assert len(breakdown(sample, "code").groups) == len(breakdown(sample, amounts).groups) == 500


def test_money_and_a_stray_word_leave_an_attribute_numeric():
    amounts = [f"${1000 + 7 * row:,}.50" for row in range(500)] + ["unknown"]
    events = pl.DataFrame({"case": range(501), "activity": "a", "amount": amounts})
    groups = breakdown(Sample.from_frame(events, attributes="amount"), "amount").groups
    assert (groups[0], groups[5:]) == ("1000.5 to 1693.5", (None,))


def test_a_group_of_only_open_cases_moves_no_mean():
    traces, days = [["a", "b"]] * 100 + [["a"]] * 50, [[0, 1]] * 50 + [[0, 5]] * 50 + [[90]] * 50
    sample = Sample(traces, marks=days, unfinished=[False] * 100 + [True] * 50)
    found = breakdown(sample, ["quick"] * 50 + ["slow"] * 50 + [None] * 50).to_frame()
    assert found["difference"].to_list()[:2] == [-4, 4]
