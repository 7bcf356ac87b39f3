import numpy as np
import pytest
from pdfalearn import Sample, cluster
from sklearn.metrics import normalized_mutual_info_score as nmi

from tests.support import processes
from tests.support.kinds import likeliest, mixed, planted_models


def test_planted_kinds_and_their_number_are_found():
    models = planted_models(1, 3)
    sample, truth = mixed(models, 1800)
    kinds = cluster(sample)
    assert kinds.classes == (0, 1, 2)
    assert kinds.shares == pytest.approx([1 / 3] * 3, abs=0.06)
    assert nmi(truth, kinds.predict(sample)) > 0.9 * nmi(truth, likeliest(models, sample))


@pytest.mark.parametrize("copies", [1, 10])
def test_one_source_is_one_kind_even_if_copied(copies):
    sample = Sample(planted_models(2, 1)[0].sample(600, seed=0), counts=[copies] * 600)
    kinds = cluster(sample)
    assert kinds.to_frame().select("class", "traces", "share").rows() == [(0, 600 * copies, 1.0)]
    assert kinds.explain(sample[0]).probability == 1


def test_each_kind_is_described():
    traces = ["abc", "abbc", "xyz", "xyyz"]
    frame = cluster(Sample(traces, counts=[500, 200, 200, 100]), 2).to_frame()
    assert frame["share"].to_list() == [0.7, 0.3]
    assert frame["typical"][1].to_list() == [[*"xyz"], [*"xyyz"]]
    assert frame["length"].to_list() == pytest.approx([23 / 7, 10 / 3])
    assert frame["description"][1].startswith("100% have x, against 0% of the rest")


def test_open_cases_make_no_kind_of_their_own():
    sample = processes.exported(
        processes.events_of(processes.collection, 1000), processes.on_day(1000)
    )
    for model in cluster(sample, 2).models:
        assert max(model.reach("pay"), model.reach("collect")) > 0.95


def test_as_many_kinds_are_given_as_are_asked_for():
    assert len(cluster(["a", "b", "ab"], 3).classes) == 3
    assert cluster([""]).classes == (0,)
    with pytest.raises(ValueError, match="k is 3, but the sample has only 2 distinct traces"):
        cluster(["a", "b", "a"], 3)


def test_kinds_with_their_own_symbols_are_told_apart():
    parts = [model.sample(200, seed=0) for model in planted_models(3, 2)]
    sample = parts[0] + parts[1].map(lambda symbol: symbol + 10)
    filled = np.diff(sample.offsets) > 0
    assert nmi((np.arange(400) < 200)[filled], cluster(sample).predict(sample)[filled]) > 0.99
