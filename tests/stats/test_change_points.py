import pickle

import numpy as np
import pytest
from matplotlib.dates import date2num
from pdfalearn import Sample, change_points, read, words_needed

from tests.support.automata import REBER, random_pdfa
from tests.support.events import share, with_marks


def coins(rng, *segments):
    """One-symbol traces. Each segment is its length and its share of "x"."""
    shares = np.repeat([p for _, p in segments], [n for n, _ in segments])
    return Sample(np.where(rng.random(len(shares)) < shares, "x", "y").tolist())


def load(rng, size, phi):
    """A stationary AR(1) process of variance 1."""
    values = rng.normal(size=size)
    for row in range(1, size):
        values[row] = phi * values[row - 1] + (1 - phi**2) ** 0.5 * values[row]
    return values


def timed(log_durations):
    return with_marks(Sample(["a"] * len(log_durations)), np.exp(log_durations))


def indices(sample, **options):
    return [change.index for change in change_points(sample, seed=0, **options).changes]


@pytest.mark.parametrize(
    ("size", "cuts"), [(24, [12]), (1000, [60, 120, 180, 700]), (1000, [985]), (2000, [9, 1500])]
)
def test_sharp_changes_are_placed_exactly(size, cuts):
    words = [[int(np.searchsorted(cuts, row, side="right"))] for row in range(size)]
    assert indices(words) == cuts


def test_a_short_burst_and_a_faint_lasting_change_are_found_together():
    sample = coins(np.random.default_rng(0), (3000, 0.1), (60, 0.95), (6000, 0.1), (6000, 0.16))
    start, end, faint = indices(sample)
    assert max(abs(start - 3000), abs(end - 3060)) <= 3
    assert abs(faint - 9060) < 400


def test_regular_changes_are_all_found():
    found = indices(coins(np.random.default_rng(1), *[(250, 0.2), (250, 0.8)] * 10))
    assert found == pytest.approx(range(250, 5000, 250), abs=15)


def test_a_change_of_heavy_tailed_durations_with_gaps():
    rng, sample = np.random.default_rng(2), REBER.sample(3000, seed=0)
    marks = rng.pareto(0.8, len(sample.codes)) * rng.choice([np.nan, 1, 1], len(sample.codes))
    marks[(sample.codes == 4) & (np.arange(len(marks)) >= sample.offsets[1700])] *= 5
    sample = with_marks(sample, marks)
    [change] = change_points(sample, seed=0).changes
    assert abs(change.index - 1700) < 60
    found = change.differences[0]
    assert found.event.symbols[-1] == 4
    assert found.event.marks is not None
    assert share(sample[: change.index], found.event) == found.p_a


def test_false_changes_are_rare_with_and_without_true_ones():
    models = [random_pdfa(seed, 4, 4) for seed in range(3)]
    false = 0
    for seed in range(200):
        parts = [model.sample(150, seed=seed) for model in models[: 1 + seed % 3]]
        result = change_points(sum(parts[1:], parts[0]), alpha=0.1, seed=0, threads=1)
        true = range(150, 150 * len(parts), 150)
        intervals = [change.interval for change in result.changes]
        false += any(not any(low <= i <= high for i in true) for low, high in intervals)
        assert all(
            c.interval[0] <= c.index <= c.interval[1] and c.pvalue <= 0.1 for c in result.changes
        )
    assert false <= 20


def test_bursts_are_discounted_and_a_lasting_change_remains():
    rng = np.random.default_rng(3)
    bursts = coins(rng, *[(40, p) for p in rng.beta(0.5, 0.5, 100)])
    words = [
        (*word, *["new"] * (row >= 2500 and rng.random() < 0.5)) for row, word in enumerate(bursts)
    ]
    result = change_points(words, seed=0)
    assert result.bursts_discounted
    assert [change.index for change in result.changes] == pytest.approx([2500], abs=10)
    assert len(indices(words, discount_bursts=False)) > 10


@pytest.mark.parametrize("phi", [0.3, 0.5, 0.95])
@pytest.mark.parametrize("shows_in", ["durations", "symbols"])
def test_neighbours_that_are_alike_are_no_change(phi, shows_in):
    loads = (load(np.random.default_rng(seed), 1500, phi) for seed in range(100))
    samples = [
        timed(x) if shows_in == "durations" else Sample(["a", "b"])[1 * (x > 0.5)] for x in loads
    ]
    # At a true rate of 1%, more than 3 of 100 happen less than once in 50.
    assert sum(bool(indices(sample, threads=1)) for sample in samples) <= 3
    if phi > 0.3:
        assert any(indices(sample, discount_bursts=False) for sample in samples)


@pytest.mark.parametrize(
    ("phi", "step", "size"), [(0.3, 0.9, 1500), (0.5, 1.2, 1500), (0.95, 5, 4000)]
)
def test_changes_among_neighbours_that_are_alike_are_found(phi, step, size):
    for seed in range(10):
        levels = step * np.repeat([0, 1, 0], size)
        sample = timed(load(np.random.default_rng(seed), 3 * size, phi) + levels)
        assert indices(sample) == pytest.approx([size, 2 * size], abs=60)


def test_one_brief_incident_is_not_taken_for_dependence():
    for seed in range(10):
        sample = coins(np.random.default_rng(seed), (2500, 0.01), (15, 1), (2500, 0.01))
        result = change_points(sample, seed=0)
        assert not result.bursts_discounted
        assert result.changes[0].index == pytest.approx(2508, abs=15)


@pytest.mark.parametrize("words", [["ab", "axb"], ["ab", "cb", "axb", "cxb"]])
@pytest.mark.parametrize("shares", [(0, 0.04), (0.04, 0)])
def test_a_rare_event_that_begins_or_ends_is_placed_without_bias(words, shares):
    contexts, errors = len(words) // 2, []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        has_x = rng.random(3000) < np.repeat(shares, 1500)
        sample = Sample(words)[contexts * has_x + rng.integers(contexts, size=3000)]
        [change] = change_points(sample, seed=0, threads=1).changes
        assert change.interval[0] <= change.index <= change.interval[1]
        errors.append(change.index - 1500)
    # The event's mean gap, 25, is the bias of the likeliest place. The standard error is 2.3.
    assert abs(np.mean(errors)) < 7
    assert 0.25 < np.mean(np.array(errors) < 0) < 0.75


@pytest.fixture(scope="module")
def many_changes():
    """A lasting change at row 3000, among the edges of 10 brief runs of "r"."""
    rows = np.arange(6000)
    words = [
        ["new" if row >= 3000 else "old"] + ["r"] * int(200 <= row % 600 < 400) for row in rows
    ]
    return change_points(words, discount_bursts=False, seed=0)


def test_a_lasting_change_ranks_first_and_few_are_printed(many_changes):
    assert len(many_changes.changes) == 21
    [first] = many_changes.most_important(1)
    assert (first.index, first.importance) == (3000, 1)
    assert sorted(many_changes.to_frame()["importance"])[-2] < 0.5
    lines = str(many_changes).splitlines()
    assert sum(line.startswith("At row") for line in lines) == 8
    assert lines[-1].startswith("Not shown: 13 lesser changes")


def test_the_plot_has_a_line_for_few_changes_and_a_tick_for_the_others(many_changes):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    ax = many_changes.plot(max_changes=1)
    [ticks] = (line for line in ax.lines if line.get_label() == "20 lesser changes")
    assert sorted([*ticks.get_xdata(), 3000]) == [c.index for c in many_changes.changes]
    assert [line.get_xdata()[0] for line in ax.lines if line.get_color() == "black"] == [3000]
    pyplot.close("all")


def test_the_plot_has_one_threshold_of_a_duration_among_the_traces_that_have_it():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    sample = Sample(["x", "y"] * 2000)
    slowness = np.where(sample.codes == 0, np.arange(4000) // 1000, 0)
    sample = with_marks(sample, slowness + np.random.default_rng(0).random(4000))
    result = change_points(sample, seed=0)
    assert len({change.differences[0].event for change in result.changes}) == 3
    [levels] = result.plot().collections
    assert "get there" in levels.get_label()
    assert [levels.get_segments()[i][0, 1] for i in (0, -1)] == [1, 0]
    pyplot.close("all")


def test_text_is_no_answer_to_yes_or_no():
    with pytest.raises(TypeError, match="discount_bursts must be True or False"):
        change_points(["a"], discount_bursts="no")
    with pytest.raises(TypeError, match="missing_marks must be True or False"):
        words_needed(0.1, 0.05, missing_marks="no")


def test_threads_and_seeds_do_not_move_the_changes():
    sample = random_pdfa(1, 5, 4).sample(4000, seed=0) + random_pdfa(2, 5, 4).sample(3000, seed=0)
    one, three = (change_points(sample, seed=1, threads=n) for n in (1, 3))
    assert one == three
    assert (
        indices(sample) == [change.index for change in one.changes] == pytest.approx([4000], abs=10)
    )


@pytest.mark.parametrize("words", [["a"], [""] * 9, ["a", "b"], ["ab"] * 500])
def test_samples_that_can_show_nothing(words):
    result = change_points(words)
    assert (result.changes, result.to_frame().height) == ((), 0)
    assert str(result).startswith("No change found" if len(words) > 9 else "No verdict: in ")


def test_there_is_a_verdict_just_when_the_sharpest_change_would_show():
    for size in range(4, 40, 2):
        sharp, mixed = (
            change_points(["a"] * (size // 2) + ["b"] * (size // 2)),
            ["a", "b"] * (size // 2),
        )
        assert (
            bool(sharp.changes) == (not sharp.no_verdict) == (not change_points(mixed).no_verdict)
        )
    assert "window" in change_points(["ab" * 100]).no_verdict


def test_the_result_carries_ids_and_times_into_its_text_frame_and_plot():
    pl, pyplot = pytest.importorskip("polars"), pytest.importorskip("matplotlib.pyplot")
    times = np.datetime64("2024-01-01T00:00", "us") + np.arange(100).astype("timedelta64[h]")
    log = {"c": [f"n{i}" for i in range(100)], "s": ["$a^$"] * 70 + ["b"] * 30, "t": times}
    sample = Sample.from_frame(pl.DataFrame(log), case="c", symbol="s", time="t")
    result = change_points(sample, seed=0)
    [change] = result.changes
    assert (change.index, change.id, change.time) == (70, "n70", times[70])
    assert change.differences[0].examples_b == ("n70", "n71", "n72")
    assert "At row 70 (id 'n70', 2024-01-03T22:00:00Z)" in str(result)
    assert "contains b: 0% before, 100% after" in str(result)
    assert result.to_frame().select("index", "id", "event").rows() == [(70, "n70", "contains b")]
    assert pickle.loads(pickle.dumps(result)) == result
    ax = result.plot()
    ax.figure.canvas.draw()
    first, changed, last = date2num(sample.start_times[[0, 70, -1]])
    assert np.array(ax.collections[0].get_segments()).tolist() == [
        [[first, 0], [changed, 0]],
        [[changed, 1], [last, 1]],
    ]
    for quiet in (sample[:70], [[]]):
        change_points(quiet).plot().figure.canvas.draw()
    pyplot.close("all")


def test_known_changes_are_found_and_no_others(data):
    known = {"bose": [1200, 2400, 3600, 4800], "ostovar": [940, 1952], "ceravolo": [500]}
    for name, expected in known.items():
        for log in map(read, sorted((data / "drift").glob(f"{name}*"))):
            assert indices(log) == pytest.approx(expected, abs=20)


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ([], {}, "the sample is empty"),
        (Sample(["a", "b"], counts=[3, 1]), {}, "the sample is collapsed"),
        (["a"], {"alpha": 0}, "alpha must be"),
    ],
)
def test_bad_input(sample, options, message):
    with pytest.raises(ValueError, match=message):
        change_points(sample, **options)
