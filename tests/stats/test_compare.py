import itertools
import math
import pickle

import numpy as np
import pytest
from pdfalearn import END, LimitError, Sample, compare, read

from tests.support.automata import REBER, random_pdfa
from tests.support.events import share, small_samples, with_marks


def orders(rng, n, express=0.3, refund=0.1, slow=1.0, errors=None):
    """Traces with two independent choices; with heavy-tailed durations, or else with statuses."""
    words = [
        ["order", "express" if rng.random() < express else "post", "deliver", "pay"]
        + ["remind"] * rng.poisson(0.5)
        + ["refund"] * (rng.random() < refund)
        for _ in range(n)
    ]

    def mark(symbol):
        if errors is not None:
            return "error" if rng.random() < (errors if symbol == "pay" else 0.05) else "ok"
        return None if symbol == "order" else rng.lognormal() * (slow if symbol == "pay" else 1)

    return Sample(words, marks=[[mark(symbol) for symbol in word] for word in words])


def test_the_statistic_is_the_standardised_gap_and_the_pvalue_is_fishers():
    a, b = Sample(["x", "y"], counts=[14, 6]), Sample(["x", "y"], counts=[7, 13])
    result = compare(a, b, n_resamples=99_999, seed=0)
    assert result.statistic == pytest.approx(0.35 / math.sqrt(0.525 * 0.475 * 0.1 * 40 / 39))
    tails = (math.comb(21, k) * math.comb(19, 20 - k) for k in range(21) if abs(k - 10.5) >= 3.5)
    assert result.pvalue == pytest.approx(sum(tails) / math.comb(40, 20), abs=0.003)


@pytest.mark.parametrize("marks", [None, "ks", "tv"])
def test_the_pvalue_is_the_share_of_all_deals_that_score_as_high(marks):
    for seed in range(6):
        first, second = small_samples(seed, marks)
        pooled = first + second
        pooled = pooled[np.resize(np.arange(len(pooled)), 8)]
        pooled = Sample(list(pooled), marks=pooled.marks, mark_kind=pooled.mark_kind)
        deals = [np.isin(range(8), rows) for rows in itertools.combinations(range(8), 3)]
        scores = np.array([compare(pooled[d], pooled[~d], n_resamples=1).statistic for d in deals])
        best = deals[scores.argmax()]
        result = compare(pooled[best], pooled[~best], seed=seed)
        assert result.pvalue == pytest.approx(np.mean(scores >= scores.max() - 1e-9), abs=0.02)
        assert result.null_distribution.mean() == pytest.approx(scores.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("sizes", "marked"), [((40, 40), False), ((6, 150), False), ((25, 70), True)]
)
def test_samples_of_one_source_are_rejected_no_more_than_chance_allows(sizes, marked):
    rng, pvalues = np.random.default_rng(0), []
    for seed in range(1000):
        both = REBER.sample(sum(sizes), seed=seed)
        if marked:
            n = len(both.codes)
            both = with_marks(both, rng.choice([0, np.nan, 1, 1], n) * rng.pareto(0.5, n))
        result = compare(both[: sizes[0]], both[sizes[0] :], n_resamples=59, seed=seed, threads=1)
        assert bool(result.differences) == (result.pvalue <= 0.05)
        pvalues.append(result.pvalue)
    # A fair test is within these bounds more than 99 times in 100.
    assert 20 <= np.sum(np.array(pvalues) <= 0.05) <= 68


def test_counts_order_sides_and_threads_change_nothing():
    a, b = random_pdfa(1, 3, 3).sample(3000, seed=0), random_pdfa(2, 3, 3).sample(5000, seed=0)
    results = [
        compare(*pair, n_resamples=199, seed=5, threads=threads)
        for threads, pair in enumerate(
            [(a, b), (b, a), (Sample._wrap(a._core.collapse()), b[::-1])], 1
        )
    ]
    assert len({tuple(result.null_distribution) for result in results}) == 1
    assert len({tuple(found.event for found in result.differences) for result in results}) == 1


def test_a_billion_counted_words_have_the_normal_null():
    a = Sample(["x", "y"], counts=[5 * 10**8, 5 * 10**8])
    b = Sample(["x", "y"], counts=[5 * 10**8 + 44_000, 5 * 10**8 - 44_000])
    result = compare(a, b, seed=0)
    assert result.pvalue == pytest.approx(math.erfc(result.statistic / 2**0.5), abs=0.007)


def test_each_change_is_one_difference_whose_shares_can_be_recounted():
    rng = np.random.default_rng(1)
    a, b = orders(rng, 1500), orders(rng, 1000, express=0.5, refund=0.3, slow=3)
    result = compare(a, b, n_resamples=999, alpha=0.01, seed=0)
    events = {(found.event.symbols, found.event.marks is None) for found in result.differences}
    assert events == {(("express",), True), (("refund",), True), (("pay",), False)}
    for found in result.differences:
        assert (share(a, found.event), share(b, found.event)) == (found.p_a, found.p_b)
        assert found.event.matches(a).mean() == found.p_a
        assert (
            found.event.matches(a)[list(found.examples_a)].tolist() == [found.p_a > found.p_b] * 3
        )
    assert result.differences[0].pvalue == result.pvalue


def test_a_difference_that_separates_the_samples_hides_no_other():
    a = Sample(["vcx", "vcy"], counts=[150, 50])
    b = Sample(["wcx", "wcy"], counts=[50, 150])
    assert [found.event.symbols for found in compare(a, b, seed=0).differences] == [("v",), ("x",)]


def test_a_more_frequent_activity_does_not_look_slower():
    rng = np.random.default_rng(2)
    result = compare(orders(rng, 2000), orders(rng, 2000, refund=0.5), n_resamples=999, seed=0)
    assert [str(found.event) for found in result.differences] == ["contains refund"]


def test_durations_grown_by_half_are_found_and_named():
    rng = np.random.default_rng(3)
    result = compare(orders(rng, 500), orders(rng, 500, slow=1.5), seed=0)
    assert result.pvalue <= 0.01
    assert [found.event.symbols for found in result.differences] == [("pay",)]


def test_categories_missing_marks_and_end_marks():
    rng = np.random.default_rng(4)
    [found] = compare(
        orders(rng, 300, errors=0.05), orders(rng, 300, errors=0.3), seed=0
    ).differences
    assert str(found.event) == "contains pay, and pay gave error"
    a, b = (Sample(["xy"] * 2, marks=[[1, 1], [1, mark]], counts=[50, 50]) for mark in (1, None))
    [found] = compare(a, b, seed=0).differences
    assert str(found) == "contains y, and y has a mark: 100% of a, 50% of b"
    a, b = (Sample(["x"], marks=[["ok", mark]], counts=[50]) for mark in ("ok", "crash"))
    [found] = compare(a, b, seed=0).differences
    assert (found.event.symbols, str(found.event)) == ((END,), "the end gave ok")


@pytest.mark.parametrize(("a", "b"), [([""], [""]), (["a"], ["b"]), (["ab"] * 50, ["ab"] * 9)])
def test_samples_that_can_show_nothing(a, b):
    result = compare(a, b)
    assert (result.pvalue, result.differences, result.to_frame().height) == (1, (), 0)


def test_a_difference_deep_in_long_traces():
    a, b = (Sample(["a" * n], counts=[20]) for n in (20_000, 20_001))
    [found] = compare(a, b, seed=0).differences
    assert abs(found.p_a - found.p_b) == 1


def test_the_result_prints_pickles_tabulates_and_plots():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    a = Sample([["$x^$"]] * 30 + [[]] * 30, ids=[f"case {i}" for i in range(60)])
    result = compare(a, [[]] * 60, n_resamples=999, seed=0)
    assert str(result).splitlines() == [
        "The samples differ (p = 0.001; 60 and 60 traces)",
        "  contains $x^$: 50% of a, 0% of b, p = 0.001",
    ]
    assert pickle.loads(pickle.dumps(result)) == result
    row = result.to_frame().row(0, named=True)
    assert (row["p_a"], row["examples_a"]) == (0.5, ["case 0", "case 1", "case 2"])
    ax = result.plot()
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == [0.5, 0]
    assert sum(bar.get_height() for bar in compare(a, a, n_resamples=99).plot().patches) == 99
    pyplot.close("all")


def test_known_changes_show_in_200_cases_a_side(data):
    known = {"bose": [1200, 2400, 3600, 4800], "ostovar": [940, 1952], "ceravolo": [500]}
    for name, indices in known.items():
        for log in map(read, sorted((data / "drift").glob(f"{name}*"))):
            for i in indices:
                assert (
                    compare(log[i - 200 : i], log[i : i + 200], n_resamples=999, seed=0).pvalue
                    <= 0.01
                )


@pytest.mark.parametrize(
    ("a", "options", "error", "message"),
    [
        ([], {}, ValueError, "first sample is empty"),
        (Sample(["a"], marks=[[1]]), {}, ValueError, "the second has no marks"),
        (Sample(["a"], counts=[2**40]), {}, LimitError, "discrepancy has no such limit"),
        (["a"], {"n_resamples": 0}, ValueError, "n_resamples must be at least 1"),
        (["a"], {"n_resamples": 10**12}, LimitError, "n_resamples is"),
        (["a"], {"names": "ab"}, TypeError, "names must be a pair"),
        (["a"], {"names": ["x", "x"]}, ValueError, "two different names"),
        (["a"], {"alpha": 1}, ValueError, "alpha must be"),
        (["a"], {"seed": -1}, ValueError, "seed must be"),
    ],
)
def test_bad_input(a, options, error, message):
    with pytest.raises(error, match=message):
        compare(a, ["a"], **options)


@pytest.mark.parametrize(("m", "n"), [(1, 1), (3, 3), (1, 18), (2, 4)])
@pytest.mark.parametrize("other", "ab")
def test_too_few_traces_give_no_verdict(m, n, other):
    result = compare(["a"] * m, [other] * n, seed=0)
    assert str(result).startswith(f"No verdict: {m} against {n} trace")
    assert "window" not in result.no_verdict


@pytest.mark.parametrize(("m", "n"), [(4, 4), (1, 25), (2, 6)])
def test_just_enough_traces_give_a_verdict(m, n):
    assert compare(["a"] * m, ["b"] * n, seed=0).differences
    assert compare(["a"] * m, ["a"] * n, seed=0).no_verdict is None


@pytest.mark.parametrize(("m", "n"), [(1, 1), (5, 5), (1, 40)])
def test_a_few_long_traces_give_no_verdict_and_name_window(m, n):
    words = np.random.default_rng(0).integers(12, size=(m + n, 800)).tolist()
    assert "window" in compare(words[:m], words[m:], n_resamples=499, seed=0).no_verdict


def test_a_duration_leads_with_the_shares_that_were_tested():
    a = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[160, 40, 200])
    b = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[40, 160, 200])
    [found] = compare(a, b, seed=0).differences
    assert str(found).endswith(
        "80% of a, 20% of b, among the traces that get there (40% and 10% of all)"
    )
    assert found.importance == pytest.approx(0.3)


def test_the_plot_draws_the_shares_that_were_tested():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    # Of all traces, fewer in a have a quick x. Of those with an x, more do.
    a = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[360, 40, 600])
    b = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[480, 320, 200])
    result = compare(a, b, seed=0)
    frequency, duration = result.differences
    assert (frequency.within, duration.p_a, duration.p_b) == (None, 0.36, 0.48)
    ax = result.plot()
    assert [bar.get_width() for bar in ax.patches] == [frequency.p_a, 0.9, frequency.p_b, 0.6]
    assert ["get there" in label.get_text() for label in ax.get_yticklabels()] == [False, True]
    pyplot.close("all")


@pytest.mark.parametrize(("rows", "count"), [(5000, 1), (5000, 2), (75_000, 1)])
def test_one_pattern_scattered_over_many_rows_has_the_normal_null(rows, count):
    # Each row's first symbol is too rare to be tested, and sorts the rows.
    words = [[i, "xy"[i % 3 == 0]] for i in range(2 * rows)]
    a, b = (Sample(part, counts=[count] * rows) for part in (words[:rows], words[rows:]))
    null = compare(a, b, n_resamples=1999, seed=0).null_distribution
    assert np.mean(null**2) == pytest.approx(1, abs=0.1)


def test_rows_that_together_pass_sixteen_bits_have_the_normal_null():
    a = Sample(["ax", "ay", "bx", "by"], counts=[30_000] * 4)
    null = compare(a, a, n_resamples=1999, seed=0).null_distribution
    small = Sample(["ax", "ay", "bx", "by"], counts=[3000] * 4)
    assert null.mean() == pytest.approx(
        compare(small, small, seed=0).null_distribution.mean(), abs=0.05
    )


def test_not_being_first_is_no_finding_about_marks():
    a, b = (Sample(["xy", "yx"], marks=[[None, 1]] * 2, counts=c) for c in ([80, 20], [20, 80]))
    [found] = compare(a, b, seed=0).differences
    assert found.event.marks is None


def test_a_run_is_not_repeated_with_one_more_symbol():
    words = ["xyz", "xyw", "yxz", "yxw"]
    a, b = (Sample(words, counts=c) for c in ([8000, 1500, 250, 250], [500, 1000, 4250, 4250]))
    runs = ["".join(map(str, found.event.symbols)) for found in compare(a, b, seed=0).differences]
    assert runs
    assert not any(short in long for short, long in itertools.permutations(runs, 2))


def test_an_outcome_is_listed_though_an_earlier_step_explains_it():
    # Half of those that pass the check are declined, on both sides.
    words = [["decline"], ["pass", "decline"], ["pass"], ["pass", "wait"]]
    a, b = (Sample(words, counts=c) for c in ([600, 200, 100, 100], [200, 400, 200, 200]))
    found = {str(found) for found in compare(a, b, seed=0).differences}
    assert "contains decline: 80% of a, 60% of b" in found


def test_a_tiny_duration_ranks_below_an_outcome():
    def side(quick, refunds):
        rng = np.random.default_rng(refunds)
        marks = np.c_[rng.exponential(quick, 1000), rng.exponential(86400, 1000)].tolist()
        return Sample(["pr"] * refunds + ["ps"] * (1000 - refunds), marks=marks)

    first, second = compare(side(0.1, 100), side(0.5, 250), n_resamples=999, seed=0).differences
    assert (first.event.marks, second.event.symbols) == (None, ("p",))


def test_too_few_resamples_do_not_read_as_agreement():
    a, b = ["a"] * 50, ["b"] * 50
    assert str(compare(a, b, n_resamples=18, seed=0)).startswith("No verdict: 18 resamples")
    assert str(compare(a, b, n_resamples=19, seed=0)).startswith("The samples differ")


def test_the_sides_have_names_and_a_duration_has_two_medians():
    a = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[160, 40, 200])
    b = Sample(["x", "x", "y"], marks=[[1], [9], [1]], counts=[40, 160, 200])
    result = compare(a, b, names=(2023, "_$2024"), seed=0)
    [found] = result.differences
    assert found.medians == result.to_frame().select("median_a", "median_b").row(0) == (1, 9)
    assert str(found).startswith(
        "contains x, and x has a median mark of 1 in 2023, 9 in _$2024; ≤ 1 in 80% of 2023, 20% of"
    )
    pyplot = pytest.importorskip("matplotlib.pyplot")
    legend = result.plot().get_legend()
    legend.figure.canvas.draw()
    assert [text.get_text().replace("\\", "") for text in legend.get_texts()] == ["2023", "_$2024"]
    pyplot.close("all")
