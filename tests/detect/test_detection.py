"""What a detector's results turn into: text, frames and plots. And saved detectors."""

import json
import pickle

import numpy as np
import pytest
from pdfalearn import Detector, FormatError, Sample, load

from tests.support.orders import USUAL, orders

NEW = Sample(
    [USUAL, USUAL[:4], [*USUAL, "$\x1b$"], USUAL[:3] + USUAL[3:5] * 20 + USUAL[5:]],
    ids=["fine", "short", "new\x1b", "long"],
    counts=[96, 2, 1, 1],
)


@pytest.fixture(scope="module")
def detector():
    return Detector.fit(orders(2000, 0), seed=0)


def test_the_summary_names_alarms_by_id_and_counts_them_by_length(detector):
    found = detector.detect(NEW)
    assert found.alarms.tolist() == detector.predict(NEW).tolist() == [False, True, True, False]
    assert found.explain(-3) == detector.explain(USUAL[:4])
    lines = str(found).splitlines()
    assert lines[0] == "3 alarms in 100 traces (3.00%), at a false-alarm rate of 1%"
    assert lines[1].startswith("  id 'short' (2 copies): early end at position 4")
    assert "\x1b" not in str(found)
    lengths = np.repeat([len(word) for word in NEW], NEW.counts)
    for band in found.bands:
        inside = (band.shortest <= lengths) & (lengths <= (band.longest or np.inf))
        assert band.traces == inside.sum()
        assert band.alarms == np.repeat(found.alarms, NEW.counts)[inside].sum()
    assert (len(found.bands) > 2, found.bands[-1].traces) == (True, 1)


def test_frames(detector):
    frame = detector.detect(NEW).to_frame()
    assert frame.select("id", "count", "reason", "position", "observed", "expected").rows() == [
        ("fine", 96, None, None, None, None),
        ("short", 2, "early end", 4, None, ["pack"]),
        ("new\x1b", 1, "unseen symbol", 7, "$\x1b$", [None]),
        ("long", 1, None, None, None, None),
    ]
    assert frame["pvalue"].to_list() == detector.pvalues(NEW).tolist()
    assert detector.detect([]).to_frame().height == 0

    steps = detector.explain(USUAL[:4]).to_frame()
    assert steps["surprisal"].to_numpy() == pytest.approx(detector.model.surprisal(USUAL[:4]))
    assert steps["blamed"].to_list() == [False] * 4 + [True]


def test_plots(detector):
    axes = pytest.importorskip("matplotlib.figure").Figure
    found = detector.detect(orders(900, 1) + NEW[1:3])
    ax = found.plot(axes().subplots())
    points = {drawn.get_label(): drawn.get_offsets()[:, 0].tolist() for drawn in ax.collections}
    assert (points["early end"], points["unseen symbol"]) == ([900], [901])
    assert sum(map(len, points.values())) == 902
    ax.figure.draw_without_rendering()

    ax = found.explain(901).plot(axes().subplots())
    assert np.argmax([bar.get_width() for bar in ax.containers[0]]) == 7
    assert ax.get_title("left").startswith("unseen symbol at position 7")
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize("marks", [None, "real", "category"])
def test_a_detection_can_be_pickled(marks):
    fitted = Detector.fit(orders(600, 0, marks), false_alarm_rate=0.05, seed=0)
    found = fitted.detect(orders(200, 1, marks))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["false_alarm_rate"], 1e-6, "needs 999999 held-out traces"),
        (["running"], [[1.0, 5]], "but of 5 running"),
        (["running", 0, 0], -1.0, "at least 0"),
        (["complete", 0, "shortest"], 1, "rise from 0"),
        (["rules", 0, "symbol"], 99, "outside the alphabet"),
        (["rules", 0, "never", 0], 2**63, "not there"),
        (["constants", "typical_length"], 0, "typical length"),
    ],
)
def test_a_damaged_file_is_refused(detector, tmp_path, path, value, message):
    file = tmp_path / "detector.json"
    detector.save(file)
    saved = json.loads(file.read_text())
    part = saved["model"]
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    file.write_text(json.dumps(saved))
    with pytest.raises(FormatError, match=message):
        load(file)
