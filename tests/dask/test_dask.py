"""Learning and scoring on a cluster of worker processes, held against one machine."""

import json
import os
import signal
from collections import Counter
from decimal import Decimal

import numpy as np
import pdfalearn
import pytest
from pdfalearn import Alergia, Detector, LimitError, Sample, learn

from tests.support import processes
from tests.support.automata import REBER, random_pdfa

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")
db = pytest.importorskip("dask.bag")
pd = pytest.importorskip("pandas")

WORDS = [list(word) for word in REBER.sample(2000, seed=1)]


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=100,
    )
    with cluster, distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def events():
    """The words' events in a random order, with many equal times within a case."""
    rng = np.random.default_rng(2)
    frame = Sample(WORDS).to_frame().to_pandas()
    frame["time"] = pd.to_datetime(rng.poisson(2.0, len(frame)).cumsum(), unit="s")
    frame["output"] = np.where(rng.random(len(frame)) < frame["symbol"] / 6, "high", "low")
    return frame.sample(frac=1, random_state=3).reset_index(drop=True)


def spread(frame, partitions=5):
    return dd.from_pandas(frame, npartitions=partitions)


def same(first, second):
    """Whether two models have the same states, counts and probabilities."""
    pdfas = [getattr(model, "pdfa", model) for model in (first, second)]
    return pdfas[0] == pdfas[1] and list(pdfas[0].edges()) == list(pdfas[1].edges())


@pytest.mark.parametrize("settings", [{}, {"test": Alergia(0.1), "smoothing": False}])
def test_a_bag_gives_the_model_of_one_machine(client, settings):
    model = pdfalearn.dask.learn(db.from_sequence(WORDS, npartitions=7), **settings)
    assert same(model, learn(WORDS, **settings))
    assert model.report.details["structure_from"] == "all traces"
    assert model.report.words_drawn == len(WORDS)


@pytest.mark.parametrize("options", [{}, {"order": "file"}, {"mark": "output"}])
def test_cases_that_span_partitions_give_the_model_of_one_machine(client, events, options):
    sample = Sample.from_frame(events, **options)
    model, expected = pdfalearn.dask.learn(spread(events), **options), learn(sample)
    assert same(model, expected)
    assert np.array_equal(model.log_probability(sample), expected.log_probability(sample))


def test_categories_an_index_and_empty_partitions(client, events):
    few = events[events["case"] < 3]
    frame = spread(few, 8).astype({"case": "category", "symbol": "category"})
    assert same(pdfalearn.dask.learn(frame), learn(Sample.from_frame(few)))
    indexed = few.set_index("case").sort_index(kind="stable")
    assert same(pdfalearn.dask.learn(spread(indexed)), learn(Sample.from_frame(indexed)))


@pytest.mark.parametrize("smoothing", [True, False])
def test_past_the_budget_the_counts_are_still_exact(client, smoothing):
    words = [*map(list, random_pdfa(4, 4, 3).sample(6000, seed=5)), [0, "rare", 1]]
    bag = db.from_sequence(words, npartitions=4)
    model = pdfalearn.dask.learn(bag, memory_budget=15_000, seed=6, smoothing=smoothing)
    details = model.report.details
    assert (details["structure_from"], model.report.words_drawn) == ("subsample", len(words))
    expected = 15_000 / sum(16 + 4 * len(word) for word in words) * len(words)
    assert abs(details["subsample_words"] - expected) < 4 * expected**0.5

    taken = Counter()
    for word in words:
        state = 0
        for symbol in word:
            taken[state, symbol] += 1
            state = model.get_successor(state, symbol)
    stored = {(e.state, e.symbol): e.count for e in model.edges() if e.symbol is not pdfalearn.END}
    assert stored == taken
    assert np.isfinite(model.log_probability(words)).all()


def test_the_budget_is_met_to_the_byte(client):
    bag = db.from_sequence(WORDS, npartitions=3)
    size = sum(16 + 4 * len(word) for word in set(map(tuple, WORDS)))
    models = [pdfalearn.dask.learn(bag, memory_budget=budget) for budget in (size, size - 1)]
    assert [m.report.details["structure_from"] for m in models] == ["all traces", "subsample"]


def test_real_marks_come_from_a_subsample(client):
    # On whole seconds a log density would depend on how narrow the fitted spikes are.
    events = Sample(WORDS).to_frame().to_pandas()
    gaps = np.random.default_rng(2).lognormal(events["symbol"] / 2)
    events["time"] = pd.to_datetime(gaps.cumsum(), unit="s").round("us")
    sample = Sample.from_frame(events, durations=True)
    expected = learn(sample).log_probability(sample)
    whole = pdfalearn.dask.learn(spread(events), durations=True)
    assert whole.report.details["subsample_words"] == len(sample)
    assert whole.log_probability(sample) == pytest.approx(expected, rel=1e-3)

    model = pdfalearn.dask.learn(spread(events), durations=True, memory_budget=80_000, seed=7)
    assert model.seconds
    assert model.report.details["subsample_words"] < len(sample) / 2
    assert model.log_probability(sample).mean() == pytest.approx(expected.mean(), rel=0.05)


@pytest.fixture(scope="module")
def fines():
    """An export in which a fifth of the fines are open. Half of all fines end in collection."""
    events = processes.events_of(processes.collection, 8000).to_pandas()
    events = events[events["time"] <= processes.on_day(1000)]
    return events.assign(begun=events["time"] - pd.Timedelta(hours=2))


def saved(model):
    """All that a model holds. The last digits of a sum depend on the order of the rows."""
    return json.loads(model._core.to_json(None), parse_float=lambda text: f"{float(text):.9g}")


OPEN_CASES = [{}, {"final": ["pay", "collect"]}, {"durations": True}, {"start": "begun"}]


@pytest.mark.parametrize(("options", "copies"), [*zip(OPEN_CASES, [1, 1, 3, 1], strict=True)])
def test_open_cases_times_and_copies_are_those_of_one_machine(client, fines, options, copies):
    few = fines[fines["case"] % 8 == 0]
    events = pd.concat([few.assign(case=few["case"] + copy) for copy in range(copies)])
    expected = learn(Sample.from_frame(events, **options))
    model = pdfalearn.dask.learn(spread(events, 2), **options)
    assert saved(model) == saved(expected)
    assert model.report.open_cases == expected.report.open_cases > 0


@pytest.mark.parametrize("options", OPEN_CASES)
def test_past_the_budget_open_cases_are_still_allowed_for(client, fines, options):
    expected = learn(Sample.from_frame(fines, **options))
    settings = {"memory_budget": 100_000, "seed": 1}
    model = pdfalearn.dask.learn(spread(fines, 2), **settings, **options)
    assert model.report.details["subsample_words"] < 2500
    assert model.reach("collect") == pytest.approx(0.5, abs=0.03)
    assert model.report.open_cases == pytest.approx(expected.report.open_cases, rel=0.15)
    collected = sum(edge.count for edge in model.edges() if edge.symbol == "collect")
    assert collected == pytest.approx((fines["activity"] == "collect").sum(), abs=2)
    if model.mark_kind:
        assert model.time_to().mean == pytest.approx(expected.time_to().mean, rel=0.07)


def test_the_times_of_a_complete_log_need_not_fit(client):
    events = processes.events_of(processes.collection, 2000).to_pandas()
    model = pdfalearn.dask.learn(spread(events, 2), memory_budget=50_000, seed=1)
    assert model.report.details["structure_from"] == "all traces"
    assert same(model, learn(Sample.from_frame(events)))


def test_symbols_and_categories_that_the_subsample_lacks_stay_possible(client, events):
    rare = events.copy()
    rare.loc[0, ["symbol", "output"]] = 99, "rare"
    model = pdfalearn.dask.learn(spread(rare), mark="output", memory_budget=5000, seed=8)
    assert np.isfinite(model.log_probability(Sample.from_frame(rare, mark="output"))).all()


def test_scores_and_alarms_are_those_of_one_machine(client, events):
    sample = Sample.from_frame(events, durations=True)
    model, detector = (
        learn(sample),
        Detector.fit(sample[:600], false_alarm_rate=0.1, seed=9),
    )
    scores = pdfalearn.dask.log_probability(model, spread(events), durations=True).compute()
    assert scores.to_dict() == dict(zip(sample.ids, model.log_probability(sample), strict=True))
    found = pdfalearn.dask.detect(detector, spread(events), durations=True).compute()
    assert np.array_equal(found.loc[sample.ids, "pvalue"], detector.pvalues(sample))
    assert np.array_equal(found.loc[sample.ids, "alarm"], detector.predict(sample))
    assert 0 < found["alarm"].sum() < len(sample)


def test_a_bag_is_scored_in_order(client):
    words = [*WORDS[:50], [], [5, 5]]
    bag, detector = db.from_sequence(words, npartitions=3), Detector.fit(WORDS, seed=10)
    scores = pdfalearn.dask.log_probability(REBER, bag, complete=False).compute()
    assert scores == REBER.log_probability(words, complete=False).tolist()
    found = pdfalearn.dask.detect(detector, bag).compute()
    assert [record["alarm"] for record in found] == detector.predict(words).tolist()


def test_an_incomplete_row_is_named_or_counted(client, events):
    gaps = events.astype({"symbol": "Int64"})
    gaps.loc[[3, len(gaps) - 1], "symbol"] = None
    with pytest.raises(ValueError, match=r"partition 0, row 3 .* no symbol"):
        pdfalearn.dask.learn(spread(gaps[:-1]))
    with pytest.warns(UserWarning, match="skipped 2 rows"):
        model = pdfalearn.dask.learn(spread(gaps), skip_incomplete=True)
    assert same(model, learn(Sample.from_frame(gaps.dropna())))
    scores = pdfalearn.dask.log_probability(model, spread(gaps[:-1]), skip_incomplete=True)
    with pytest.warns(UserWarning, match="skipped 1 row"):
        scores.compute()


def test_bad_arguments(client, events):
    bag = db.from_sequence(WORDS, npartitions=2)
    with pytest.raises(TypeError, match="Dask data frame"):
        pdfalearn.dask.learn(events)
    with pytest.raises(ValueError, match="durations= does not apply"):
        pdfalearn.dask.learn(bag, durations=True)
    with pytest.raises(ValueError, match="empty"):
        pdfalearn.dask.learn(bag.filter(lambda word: False))
    with pytest.raises(LimitError, match="refine"):
        pdfalearn.dask.learn(bag, refine=True, memory_budget=100)
    with pytest.raises(TypeError, match="partition 1: row 0, position 0"):
        pdfalearn.dask.learn(db.from_sequence([[1], [1.5]], npartitions=2))


class KillOnce(distributed.WorkerPlugin):
    """Kills its worker as it finishes a certain kind of task, unless another was killed before."""

    def __init__(self, task, token):
        self.task, self.token = task, token

    def transition(self, key, start, finish, **_):
        if finish == "memory" and self.task in str(key):
            try:
                self.token.unlink()
            except FileNotFoundError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("task", ["shuffle", "thin"])
def test_a_killed_worker_changes_nothing(client, events, tmp_path, task):
    options = {"durations": True, "memory_budget": 50_000, "seed": 11}
    expected = pdfalearn.dask.learn(spread(events), **options)
    token = tmp_path / "token"
    token.touch()
    client.register_plugin(KillOnce(task, token), name="kill")
    model = pdfalearn.dask.learn(spread(events), **options)
    assert not token.exists()
    model.save(tmp_path / "after.json")
    expected.save(tmp_path / "before.json")
    assert (tmp_path / "after.json").read_text() == (tmp_path / "before.json").read_text()


def same_scores(frame, partitions=4, **options):
    """Whether a cluster gives each case the score that one machine does."""
    sample = Sample.from_frame(frame, **options)
    model = learn(sample)
    scores = pdfalearn.dask.log_probability(model, spread(frame, partitions), **options).compute()
    local = dict(zip(sample.ids, model.log_probability(sample), strict=True))
    learned = pdfalearn.dask.learn(spread(frame, partitions), **options)
    return (
        scores.to_dict() == local and same(learned, model) and learned.mark_kind == model.mark_kind
    )


def test_types_are_inferred_for_all_partitions_together(client):
    frame = pd.DataFrame({"case": np.arange(12.0), "symbol": 1.0, "cost": Decimal("1.5")})
    frame.loc[11] = [0.5, 2.5, Decimal(3)]
    assert same_scores(frame, mark="cost")
    assert same_scores(frame.assign(cost=frame["symbol"]), mark="cost", mark_kind="category")
    assert same_scores(frame.set_axis([0, 1, 2], axis=1), case=0, symbol=1)


def test_the_newest_first_is_decided_for_all_partitions_together(client):
    rows = [(case, symbol, 0) for case in range(8) for symbol in "ba"]
    rows += [(8, "c", time) for time in (3, 2, 1)]
    assert same_scores(pd.DataFrame(rows, columns=["case", "symbol", "time"]))


def test_every_part_has_the_whole_tables_cutoff_and_calendar(client):
    from pdfalearn._dask.parts import parts

    days = pd.date_range("2024-01-01", periods=24, freq="20D").tz_localize("Europe/Rome")
    days = days.tz_convert("UTC")
    events = pd.DataFrame({"case": np.arange(24) // 2, "symbol": [*"ab", *"a" * 22], "time": days})
    whole = Sample.from_frame(events, final="b")
    lazy = parts(dd.from_pandas(events, npartitions=4), {"final": "b"})
    found = [part.sample for part in client.gather(client.compute(lazy)) if len(part.sample)]
    assert {sample.cutoff for sample in found} == {np.datetime64("2025-04-05", "ns")}
    assert sum(sample.unfinished.sum() for sample in found) == whole.unfinished.sum() == 11
    with pytest.raises(ValueError, match="symbol 'c' is not in the sample"):
        pdfalearn.dask.learn(dd.from_pandas(events, npartitions=4), final="c")


@pytest.mark.parametrize(
    "options",
    [
        {"case": ["case", "output"], "ties": "sorted"},
        {"gap": "1h", "window": 3},
        {"case": "text", "case_pattern": r"k\d+"},
        {"case": "row", "sequence": "text"},
    ],
)
def test_other_shapes(client, events, options):
    few = events[events["case"] < 40]
    text = "k" + few["case"].astype(str) + " k" + few["symbol"].astype(str)
    assert same_scores(few.assign(text=text, row=range(len(few))), **options)


def test_rows_that_case_pattern_misses_are_counted_once(client):
    text = ["k1", "k2 k1", "k2", "k3", "none", "k3", None, "k1", "none", "none"]
    frame = pd.DataFrame({"case": text, "symbol": [*"abababbaab"]})
    options = {"case_pattern": r"k\d"}
    message = "skipped 4 rows in which case_pattern finds no case, such as "
    with pytest.warns(UserWarning, match=message + "the table, row 4"):
        local = learn(Sample.from_frame(frame, **options))
    for call in (
        lambda data: pdfalearn.dask.learn(data, **options),
        lambda data: pdfalearn.dask.log_probability(local, data, **options).compute(),
    ):
        with pytest.warns(UserWarning, match=message + "partition 2, row 0") as heard:
            call(spread(frame))
        assert sum("case_pattern" in str(warning.message) for warning in heard) == 1
    with pytest.raises(ValueError, match="the table: case_pattern= finds no case in any row"):
        pdfalearn.dask.learn(spread(frame), case_pattern="z")
    with pytest.raises(ValueError, match="event_attributes= does not apply"):
        pdfalearn.dask.learn(spread(frame), event_attributes="case")


@pytest.mark.parametrize("options", [{}, {"sequence": "symbol"}])
def test_case_pattern_finds_the_cases_of_one_machine(client, options):
    frame = pd.DataFrame({"case": [1.0, 2.0, 1.0, 2.0], "symbol": [*"abba"]})
    assert same_scores(frame, 2, case_pattern=r"\d+", **options)


def dated(*last, usual=("01/02/2024", "02/01/2024")):
    """Cases whose order turns on day and month, and then a case for each of the `last` dates."""
    rows = [(case, *event) for case in range(8) for event in zip("ab", usual, strict=True)]
    rows += [(8 + number, "c", date) for number, date in enumerate(last)]
    return pd.DataFrame(rows, columns=["case", "symbol", "time"])


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (dated("13/01/2024"), {}),
        (dated("01/13/2024"), {}),
        (dated("13/01/99", usual=("01/02/24", "02/01/24")), {}),
        (dated("01/13/2024").assign(end="2024-06-01"), {"time": "end", "start": "time"}),
        (dated("01/13/2024").assign(end=1), {"time": ["end", "time"]}),
        (dated("01/13/2024").rename(columns={"time": "end"}), {}),
        (dated(None), {"order": "file"}),
    ],
)
def test_the_day_first_is_decided_for_all_partitions_together(client, frame, options):
    sample = Sample.from_frame(frame, **options)
    model = learn(sample)
    scores = pdfalearn.dask.log_probability(model, spread(frame, 4), **options).compute()
    assert scores.to_dict() == dict(zip(sample.ids, model.log_probability(sample), strict=True))


@pytest.mark.parametrize(
    "frame",
    [
        dated(),
        dated("13/01/2024", "01/13/2024"),
        dated("01/13/2024", "13/01/2024", "14/01/2024"),
        dated("13/01/24", usual=("01/02/24", "02/01/24")),
    ],
)
def test_dates_in_doubt_get_the_message_of_one_machine(client, frame):
    with pytest.raises(pdfalearn.FormatError) as local:
        Sample.from_frame(frame)
    with pytest.raises(pdfalearn.FormatError) as remote:
        pdfalearn.dask.learn(spread(frame, 4))
    assert str(remote.value).partition(":")[2] == str(local.value).partition(":")[2]
