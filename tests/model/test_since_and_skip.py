"""Questions that start inside a trace, and what-ifs that leave a step out."""

import json
from pathlib import Path

import numpy as np
import pytest
from pdfalearn import END, Sample, learn, read
from pdfalearn._cli import main

from tests.support.automata import REBER, random_pdfa

DOGS = Path(__file__).parents[1] / "formats" / "cases" / "mid_trace_prefix.txt"
ORDERS = Sample(
    [["order", "check", "ship"], ["order", "check", "refuse"]],
    counts=[900, 100],
    marks=[[None, 10, 5], [None, 10, 1]],
)


def test_since_counts_from_the_first_occurrence():
    rests = [word[word.index(4) + 1 :] for word in REBER.sample(40_000, seed=0) if 4 in word]
    assert REBER.reach(3, since=4) == pytest.approx(np.mean([3 in r for r in rests]), abs=0.015)
    count = np.mean([rest.count(4) for rest in rests])
    assert REBER.expected_count(4, since=4) == pytest.approx(count, abs=0.03)
    steps = [rest.index(3) + 1 for rest in rests if 3 in rest]
    assert REBER.time_to(3, since=4).mean == pytest.approx(np.mean(steps), rel=0.03)
    assert REBER.time_to(3, since=4).cdf(2) == pytest.approx(np.mean(np.less(steps, 3)), abs=0.02)


def test_since_must_be_still_to_come():
    for conditions in ({"since": END}, {"since": 0, "after": [0]}):
        with pytest.raises(ValueError, match="since="):
            REBER.reach(3, **conditions)
    with pytest.raises(ValueError, match="cannot be reached"):
        learn(["ab", "cd"] * 50, smoothing=False).reach("d", after="a", since="c")


def test_a_start_that_no_trace_had_is_refused(tmp_path, capsys):
    model = learn(read(DOGS))
    for question in (model.reach, model.expected_count, model.time_to):
        with pytest.raises(ValueError, match=r"no trace starts with dog.*since="):
            question("barks", after=["dog"])
    assert model.reach("barks", since="dog") == pytest.approx(0.5, abs=0.02)
    assert model.next_events(["dog"])
    model.save(path := tmp_path / "model.json")
    assert main(["ask", str(path), "--after", "dog", "--reach", "barks"]) == 2
    assert "--since" in capsys.readouterr().err
    assert main(["ask", str(path), "--since", "dog", "--reach", "barks", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["reach"] == pytest.approx(0.5, abs=0.02)


def test_an_unusual_later_step_still_gets_its_answer():
    assert 0 < learn(ORDERS).reach("ship", after=["order", "order"]) < 1


def test_a_mandatory_step_can_be_skipped_but_not_made_rarer():
    model = learn(ORDERS)
    with pytest.raises(ValueError, match="skip=True"):
        model.adjust("check", odds=0)
    skipped = model.adjust("check", skip=True)
    assert skipped.reach("check") == 0
    assert skipped.reach("ship") == pytest.approx(0.9, abs=0.005)
    assert skipped.time_to("ship").median == pytest.approx(5, rel=0.01)
    assert model.adjust("refuse", odds=0).reach("ship") > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_skipping_gives_the_traces_without_the_symbol(seed):
    model = random_pdfa(seed, 4, 3)
    skipped, drawn = model.adjust(0, skip=True), model.sample(40_000, seed=0).map({0: None})
    words = list(drawn)
    for word, probability in skipped.most_probable(5):
        assert words.count(word) / len(words) == pytest.approx(probability, abs=0.012)


def test_attribution_shares_out_a_value():
    table = REBER.attribution(3, value=1000)
    assert table["value"].to_list() == pytest.approx((1000 * table["share"]).to_list())
    assert "value" not in REBER.attribution(3).columns
