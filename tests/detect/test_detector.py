"""The detector's promise about false alarms, what it catches, and how it explains."""

import numpy as np
import pytest
from pdfalearn import END, GPDFA, PDFA, Detector, Sample, read

from tests.support.automata import random_pdfa
from tests.support.orders import USUAL, orders

CHANCES = [0.5, 0.3, 0.1, 0.05, 0.03, 0.02]
USUAL_MARKS = {"real": [1, 1, 10, 1, 1, 1, 1], "category": ["ok", "ok", "card", *["ok"] * 4]}


@pytest.fixture(scope="module")
def detector():
    return Detector.fit(orders(3000, 0), seed=0)


def noisy(n, seed):
    """Traces of very uneven lengths, with a rare event that may come anywhere."""
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(2.5, 1, n).astype(int)
    return Sample([rng.choice(3, length, p=[0.6, 0.399, 0.001]).tolist() for length in lengths])


def prefixes(word):
    return [word[:length] for length in range(len(word) + 1)]


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("source", ["automaton", "one state", "marks"])
def test_the_rate_holds_on_average_and_is_used(source, complete):
    marked = source == "marks"
    pool = orders(6000, 1, "real") if marked else random_pdfa(2, 8, 12).sample(60_000, seed=1)
    rng, rates = np.random.default_rng(0), []
    for seed in range(60):
        rows = rng.choice(len(pool), 1200, replace=False)
        fitted = Detector.fit(
            pool[rows[:198]],
            false_alarm_rate=0.05,
            max_states=1 if source == "one state" else None,
            seed=seed,
            check_drift=False,
        )
        rates.append(fitted.predict(pool[rows[198:]], complete).mean())
    # With 99 held out, one detector's rate has a standard deviation of 0.022.
    assert 0.03 < np.mean(rates) < 0.05 + 3 * 0.023 / 60**0.5


def test_ties_count_against_alarming():
    fitted = Detector.fit(Sample(["ab", "ac"], counts=[500, 500]), false_alarm_rate=0.2, seed=0)
    assert fitted.pvalues(["ab", "ac"]).min() > 0.4
    assert fitted.pvalues(["a"]).tolist() == [1 / (1 + fitted.bands[0].traces)]


def test_a_symbol_that_only_held_out_traces_have_is_unseen():
    words = [["a", f"id{row}"] for row in range(200)]
    fitted = Detector.fit(Sample(words, symbols=["declared"]), seed=0)
    assert len(fitted.model.symbols) == 1 + fitted.model.report.words_drawn == 101
    # Every normal trace brings something new, so that alone is no alarm.
    assert fitted.predict([["a", "new"], ["new", "a", "a", "a"]]).tolist() == [False, True]


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("source", [noisy, orders])
def test_long_traces_do_not_alarm_for_being_long(source, complete):
    new = source(6000, 0)
    lengths = np.diff(new.offsets)
    longest = new[lengths > np.quantile(lengths, 0.97)]
    fits = (Detector.fit(source(3000, seed), seed=seed) for seed in range(1, 4))
    # A score that grows with the length would spend every false alarm on them: a third would alarm.
    assert np.mean([fitted.predict(longest, complete) for fitted in fits]) < 0.04


def test_one_wrong_step_stands_out_among_thousands(detector):
    start = ["order", "check", "pay", *["pick", "pack"] * 1000]
    found = detector.explain([*start, "pack", "ship", "close"])
    assert (found.reason, found.position) == ("surplus event", len(start))
    assert not detector.predict([[*start, "ship", "close"]]).any()


@pytest.mark.parametrize(
    ("trace", "reason", "position", "observed", "expected"),
    [
        ("order pay check pick pack ship close", "wrong order", 1, "pay", {"check"}),
        ("order check pay pick pack close ship", "wrong order", 5, "close", {"pick", "ship"}),
        ("order check pick pack ship close", "missing event", 2, "pick", {"pay", "cancel"}),
        ("check pay pick pack ship close", "missing event", 0, "check", {"order"}),
        ("order check pay pay pick pack ship close", "surplus event", 3, "pay", {"pick"}),
        ("order check cancel cancel", "surplus event", 3, "cancel", {END}),
        ("order check pay pick", "early end", 4, END, {"pack"}),
        ("", "early end", 0, END, {"order"}),
        ("order check pay hack pick pack ship close", "unseen symbol", 3, "hack", {"pick"}),
        ("order email pay pick pack ship close", "unexpected event", 1, "email", {"check"}),
    ],
)
def test_each_fault_is_caught_placed_and_named(
    detector, trace, reason, position, observed, expected
):
    found = detector.explain(trace.split())
    assert (found.reason, found.position, found.observed) == (reason, position, observed)
    assert set(found.expected) == expected
    assert found.alarm
    assert 0 < found.pvalue == detector.pvalues([trace.split()])[0] <= 0.01
    assert np.isfinite(found.to_frame()["surprisal"].to_numpy()).all()


def test_explanations_read_as_sentences(detector):
    assert str(detector.explain(["order", "check", "pay", "pick"])) == (
        "early end at position 4 (p = 0.001): the end came after pick, where pack was expected"
    )
    usual = detector.explain(USUAL)
    assert (usual.reason, usual.alarm) == ("normal", False)
    assert str(usual).startswith("no alarm")
    assert detector.explain([], complete=False).observed is None


def test_counts_that_no_automaton_remembers_are_held_to_rules():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 12, 2000)
    words = [[*rng.permutation(["open", "close"] * n).tolist(), "done"] for n in counts]
    fitted = Detector.fit(words, max_states=2, seed=0)
    word = ["open", "close"] * 5
    assert not fitted.explain([*word, "done"]).alarm
    found = fitted.explain([*word, "open", "done"])
    assert (found.reason, found.position, found.observed) == ("surplus event", 10, "open")
    assert "close 5 times and open 6 times" in found.detail
    lacking = fitted.explain(["open", "open", "done"])
    assert (lacking.reason, lacking.position, lacking.expected) == ("missing event", 3, ("close",))
    assert fitted.explain(word).reason == "early end"
    # A running trace may yet close it.
    assert not fitted.explain([*word, "open"], complete=False).alarm


@pytest.mark.parametrize(
    ("kind", "odd"), [("real", [100, 0.1, 0, -1, 1e300]), ("category", ["ok", "unheard of"])]
)
def test_odd_marks(kind, odd):
    fitted, usual = Detector.fit(orders(2000, 0, kind), seed=0), USUAL_MARKS[kind]
    assert isinstance(fitted.model, GPDFA)
    for mark in odd:
        for complete in (True, False):
            found = fitted.explain(USUAL, [*usual[:2], mark, *usual[3:]], complete)
            assert (found.reason, found.position, found.mark) == ("odd mark", 2, mark)
            assert np.isfinite(found.to_frame()["mark_surprisal"].to_numpy()).all()
    for marks in (usual, [None] * len(USUAL)):
        assert not fitted.explain(USUAL, marks).alarm
    for call in (fitted.pvalues, fitted.predict, fitted.detect, lambda s: fitted.explain(s[0])):
        with pytest.raises(ValueError, match="these traces have none"):
            call([USUAL])
    with pytest.raises(ValueError, match="mark_kind"):
        fitted.pvalues(orders(5, 0, "real" if kind == "category" else "category"))


def test_a_mark_between_two_modes_is_odder_than_one_beside_them():
    rng = np.random.default_rng(0)
    marks = rng.choice([10, 1000], (3000, 1)) + rng.normal(size=(3000, 1))
    fitted = Detector.fit(Sample(["a"] * 3000, marks=marks.tolist()), seed=0)
    values = [10, 1000, 8.5, 1001.5, 1002.3, 100, 500]
    pvalues = fitted.pvalues(Sample(["a"] * len(values), marks=[[x] for x in values]))
    assert (pvalues <= 0.01).tolist() == [False] * 5 + [True] * 2
    assert pvalues[-2] <= fitted.explain("a", [1004]).pvalue < pvalues[3]


def test_a_trace_that_is_a_little_odd_throughout_alarms():
    rng = np.random.default_rng(0)

    def traces(n, common):
        chances = [common, 0.998 - common, 0.002]
        return Sample([rng.choice(3, 200, p=chances).tolist() for _ in range(n)])

    fitted = Detector.fit(traces(1200, 0.8), false_alarm_rate=0.05, seed=0)
    found = fitted.detect(traces(100, 0.6))
    assert found.alarms.mean() > 0.95
    assert found.to_frame()["detail"].str.contains("odd throughout").any()


def test_running_traces_that_take_a_rare_long_path_keep_within_twice_the_rate():
    def traces(n, seed):
        rng = np.random.default_rng(seed)
        appeals = [["a", "appeal", *rng.choice([*"uvwxyz"], 6, p=CHANCES)] for _ in range(n // 40)]
        return Sample(appeals + [["a", "b"]] * (n - len(appeals)))

    fits = [Detector.fit(traces(20_000, seed), seed=seed, check_drift=False) for seed in range(8)]
    appeals = traces(40_000, 9)[:1000]
    assert np.mean([fitted.predict(appeals, complete=False) for fitted in fits]) < 0.03
    assert all(fitted.predict([["b"], ["a", "a"]], complete=False).all() for fitted in fits)


def test_the_unit_of_marks_does_not_matter():
    def pvalues(unit):
        normal, new = (
            Sample(sample, marks=[np.multiply(marks, unit) for marks in sample.marks])
            for sample in (orders(1000, 0, "real"), orders(300, 1, "real"))
        )
        return Detector.fit(normal, seed=0).pvalues(new)

    assert pvalues(1) == pytest.approx(pvalues(1024), abs=0.02)


def test_a_running_trace_alarms_from_its_fault_onward(detector):
    assert not detector.predict(prefixes(USUAL), complete=False).any()
    assert detector.predict(prefixes(USUAL)[:-1]).all()
    word = ["order", "check", "pick", "pack", *["pick", "pack"] * 300]
    alarms = detector.predict(prefixes(word), complete=False)
    assert alarms.tolist() == [False] * 3 + [True] * (len(word) - 2)
    found = detector.explain(word, complete=False)
    assert (found.reason, found.position) == ("missing event", 2)


def test_a_running_pvalue_never_rises():
    fitted, falls = Detector.fit(noisy(2000, 0), seed=0), 0
    for word in noisy(300, 1):
        steps = np.diff(fitted.pvalues(prefixes(word), complete=False))
        assert (steps <= 0).all()
        falls += steps.any()
    assert falls > 0


def test_a_large_model_scores_like_a_small_one():
    """Its states times its symbols are too many to tabulate."""
    word = list(range(1500))
    fitted = Detector.fit(Sample([word], counts=[1000]), seed=0)
    assert fitted.model.nb_states * fitted.model.alphabet_size > 2**21
    assert not fitted.explain(word).alarm
    found = fitted.explain(word[:700] + word[701:])
    assert (found.reason, found.position, found.expected) == ("missing event", 700, (700,))


def test_drift_in_the_normal_traces_is_warned_of():
    drifting = orders(600, 0) + Sample([[*word, "survey"] for word in orders(400, 1)])
    with pytest.warns(UserWarning, match="drift.* row 600 of 1,000.* refit") as caught:
        fitted = Detector.fit(drifting, seed=0)
    assert caught[0].filename == __file__
    assert Detector.fit(drifting, seed=0, check_drift=False) == fitted
    # Warnings are errors here.
    Detector.fit(drifting[np.random.default_rng(0).permutation(1000)], seed=0)


def test_the_advice_after_drift_can_be_followed():
    drifting = orders(900, 0) + Sample([[*word, "survey"] for word in orders(100, 1)])
    with pytest.warns(UserWarning, match="only 100 traces follow, .* fit on the last 198 "):
        Detector.fit(drifting, seed=0)
    recent = Detector.fit(drifting[-198:], seed=0, check_drift=False)
    assert not recent.predict([["order", "check", "cancel", "survey"]]).any()


@pytest.mark.parametrize(("rate", "needed"), [(0.01, 198), (0.002, 998), (0.03, 66), (0.9, 2)])
def test_too_few_traces_is_an_error_that_says_how_many_are_needed(rate, needed):
    with pytest.raises(ValueError, match=f"at least {needed} normal .* there are {needed - 1}:"):
        Detector.fit(["ab"] * (needed - 1), false_alarm_rate=rate)
    assert Detector.fit(["ab"] * needed, false_alarm_rate=rate).predict(["x"]).all()


@pytest.mark.parametrize(
    ("total", "held_out"), [(1000, 500), (2400, 1000), (6000, 2000), (10**15, 50_000)]
)
def test_how_many_traces_are_held_out(total, held_out):
    fitted = Detector.fit(Sample(["ab"], counts=[total]), seed=0)
    assert sum(band.traces for band in fitted.bands) == held_out
    assert fitted.model.report.words_drawn == total - held_out


def test_the_seed_alone_decides_and_counts_stand_for_rows():
    normal = noisy(1500, 0)
    fitted = Detector.fit(normal, seed=1, threads=1)
    assert fitted == Detector.fit(normal, seed=1, threads=3) != Detector.fit(normal, seed=2)
    assert isinstance(fitted.model, PDFA)
    new = normal[np.arange(40_000) % len(normal)]
    assert np.array_equal(fitted.pvalues(new, threads=1), fitted.pvalues(new, threads=3))
    counted = Sample(["ab", "ac", "b"], counts=[300, 200, 3])
    rows = ["ab"] * 300 + ["ac"] * 200 + ["b"] * 3
    assert Detector.fit(counted, seed=3) == Detector.fit(rows, seed=3, check_drift=False)


def test_symbols_match_by_their_text():
    fitted = Detector.fit([[1, 2, 3]] * 300, seed=0)
    new = Sample([["1", "2", "3"], ["1", "3"]], symbols=["3", "x", "1"])
    assert fitted.predict(new).tolist() == [False, True]
    assert fitted.explain(["1", "3"]).expected == (2,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: Detector(), TypeError, "Detector.fit"),
        (lambda _: Detector.fit([]), ValueError, "there are 0"),
        (lambda _: Detector.fit("normal.txt"), TypeError, "opens a file"),
        (lambda _: Detector.fit(["a"], false_alarm_rate=1), ValueError, "false_alarm_rate"),
        (lambda _: Detector.fit(["a"], false_alarm_rate="1%"), TypeError, "false_alarm_rate"),
        (lambda _: Detector.fit(["a"], max_states=0), ValueError, "max_states"),
        (lambda fitted: fitted.predict(USUAL), TypeError, "list of symbols"),
        (lambda fitted: fitted.explain(USUAL, [1]), ValueError, "length 7 and marks of length 1"),
        (lambda fitted: fitted.detect([USUAL]).explain(1), IndexError, "no row 1"),
    ],
)
def test_bad_input(detector, call, error, message):
    with pytest.raises(error, match=message):
        call(detector)


@pytest.mark.parametrize(("rate", "recall", "false"), [(0.01, 0.999, 0.012), (0.002, 0.96, 0.003)])
def test_hdfs(data, rate, recall, false):
    train, normal, abnormal = (
        read(data / f"logs/hdfs_{name}", format="lines")
        for name in ("train", "test_normal", "test_abnormal")
    )
    fits = [Detector.fit(train, false_alarm_rate=rate, seed=seed) for seed in range(20)]
    assert np.mean([fitted.predict(abnormal) for fitted in fits]) >= recall
    assert np.mean([fitted.predict(normal) for fitted in fits]) <= false


def test_a_usual_step_is_not_set_against_itself():
    detector = Detector.fit(["ab", "ac"] * 150, seed=0, check_drift=False)
    assert detector.explain("ab").detail == "b came after a, as expected"
