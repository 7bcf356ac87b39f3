"""`compare` and `change_points` on copies, and on the sessions or windows of longer cases."""

import itertools

import numpy as np
import polars as pl
import pytest
from pdfalearn import Sample, change_points, compare

from tests.support.automata import random_pdfa
from tests.support.dependent import copied, fines_export, halves_by_user, sessions, stream, visits

SOURCE = random_pdfa(0, 5, 5)


def pvalue(a, b):
    return compare(a, b, n_resamples=99, seed=0, threads=1).pvalue


def changes(sample):
    return change_points(sample, seed=0, threads=1).changes


@pytest.mark.parametrize("times", [1.5, 1.8, 2, 3, 10])
def test_copies_of_one_source_neither_differ_nor_change(times):
    pairs = [
        [copied(SOURCE.sample(1000, seed=2 * seed + side), times, side) for side in (0, 1)]
        for seed in range(20)
    ]
    # At a true rate of 5%, more than 3 of 20 happen less than once in 50.
    assert sum(pvalue(a, b) <= 0.05 for a, b in pairs) <= 3
    assert not any(changes(a + b) for a, b in pairs[:5])


@pytest.mark.parametrize("times", [1.5, 3])
def test_times_show_the_copies_of_a_process_with_few_distinct_traces(times):
    log = fines_export(600, 0)
    result = compare(copied(log[:300], times), copied(log[300:], times), n_resamples=99, seed=0)
    assert result.independent == (300, 300)
    assert change_points(copied(log, times)).independent == 600


def test_cases_that_start_on_the_same_day_are_no_copies():
    symbols = np.random.default_rng(0).choice(["a", "b"], 4000)
    rows = np.arange(4000)
    events = pl.DataFrame({"case": rows // 2, "activity": symbols, "time": rows // 8})
    assert change_points(Sample.from_frame(events)).independent == 2000


def test_findings_on_copies_are_those_of_the_originals_with_the_users_rows():
    a, b = SOURCE.sample(1000, seed=0), random_pdfa(1, 5, 5).sample(1000, seed=0)
    plain, result = (compare(copied(a, k), b, n_resamples=99, seed=0) for k in (1, 3))
    assert (result.sizes, result.independent) == ((3000, 1000), (1000, 1000))
    assert "3,000 and 1,000 traces; 1,000 and 1,000 without copies" in str(result)
    assert list(map(str, result.differences)) == list(map(str, plain.differences))
    for found in result.differences:
        assert set(found.event.matches(copied(a, 3))[list(found.examples_a)]) == {
            found.p_a > found.p_b
        }
    [plain_change], [change] = changes(a + b), changes(copied(a + b, 3))
    assert change.index // 3 == plain_change.index
    assert change.interval[0] <= 3000 <= change.interval[1]
    assert change.span == (0, 6000)


def test_halves_of_the_users_differ_at_the_nominal_rate():
    pairs = [halves_by_user(visits(60, seed)) for seed in range(20)]
    assert sum(pvalue(a, b) <= 0.05 for a, b in pairs) <= 3
    assert sum(pvalue(list(a), list(b)) <= 0.05 for a, b in pairs[:10]) >= 8


def test_the_pvalue_is_the_share_of_all_deals_of_whole_cases():
    hits = [0, 1, 4, 2, 3, 6, 2, 7, 5, 8]
    rows = [(case, "xy"[i < n]) for case, n in enumerate(hits) for i in range(8 + case % 3)]
    events = pl.DataFrame(rows, schema=["case", "activity"], orient="row")
    pieces = Sample.from_frame(events, window=1)

    def result(cases, resamples):
        is_first = np.isin(events["case"], cases)
        return compare(
            pieces[is_first], pieces[~is_first], n_resamples=resamples, seed=0, threads=1
        )

    # A deal and its mirror image score alike.
    deals = [[0, *rest] for rest in itertools.combinations(range(1, 10), 4)]
    scores = np.array([result(cases, 1).statistic for cases in deals])
    observed = result(deals[0], 9999)
    assert observed.pvalue == pytest.approx(np.mean(scores >= scores[0] - 1e-9), abs=0.01)
    assert observed.null_distribution.mean() == pytest.approx(scores.mean(), abs=0.03)


def test_a_page_that_all_users_take_to_is_not_drowned_by_their_tastes():
    a, b = sessions(visits(40, 0, 60)), sessions(visits(40, 1, 60, new_from=0.85))
    found = compare(a, b, n_resamples=199, seed=0).differences
    assert [each.event.symbols for each in found] == [(99,)]


def test_the_windows_of_one_stream_are_permuted_in_blocks():
    assert (
        sum(pvalue(stream(6000, seed), stream(6000, seed + 50)) <= 0.05 for seed in range(40)) <= 5
    )
    assert pvalue(stream(6000, 0), stream(6000, 1).map({"y": "z"})) == 0.01


@pytest.mark.parametrize("shape", [{"users": 150, "stay": 0.03}, {"users": 40, "stay": 0.3}])
def test_users_who_come_and_go_are_no_change_and_a_new_page_is(shape):
    assert not any(changes(sessions(visits(seed=seed, **shape))) for seed in range(10))
    log = sessions(visits(seed=0, new_from=0.5, mean_sessions=60, **shape))
    [change] = changes(log)
    assert abs(change.index - next(row for row, trace in enumerate(log) if 99 in trace)) < 30
