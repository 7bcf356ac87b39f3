"""What `learn` tells of its model: support, decisions and refining."""

import pytest
from pdfalearn import PDFA, learn, load

from tests.support.automata import REBER
from tests.support.targets import brackets


def test_support_is_the_visits_to_each_state():
    model = learn(["ab"] * 30 + ["b"] * 12)
    support = [model.report.support[model.state_after(prefix)] for prefix in ("", "a", "ab")]
    assert support == [42, 30, 42]
    assert "support: 30 to 42 visits a state" in str(model.report)


def test_decisions_are_kept_only_on_request_and_change_nothing():
    sample = REBER.sample(500, seed=0)
    assert learn(sample).report.decisions is None
    assert learn(sample, explain=True) == learn(sample)


def test_decisions_tell_why_prefixes_share_a_state_or_do_not(tmp_path):
    model = learn(["ax"] * 60 + ["bx"] * 40 + ["cy"] * 20, explain=True)
    found = {(d.prefix, d.state): d for d in model.report.decisions}
    merged, refused = found[("b",), ("a",)], found[("c",), ("a",)]
    assert (merged.action, merged.words, refused.action) == ("merged", 40, "refused")
    assert merged.evidence > 0 > refused.evidence
    assert str(found[("c",), None]) == "promoted: [c] (seen 20 times)"
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").report.decisions == model.report.decisions


def test_a_veto_is_named():
    decisions = learn(brackets(6, 8).sample(3000, seed=0), explain=True).report.decisions
    opening = {("open_0",), ("open_1",)}
    assert [d.action for d in decisions if {d.prefix, d.state} == opening] == ["vetoed"]


def test_the_report_says_when_refining_had_no_room():
    model = learn(REBER.sample(500, seed=0), refine=True, max_states=3)
    assert "left the model as it was: max_states leaves no room" in str(model.report)


@pytest.mark.parametrize("seed", range(5))
def test_a_regular_source_gets_no_false_veto(seed):
    # At this size, evenly spaced picks of suffixes would all take the same branches.
    rows = {i: {2 * i: (i + 1, 0.5), 2 * i + 1: (i + 1, 0.5)} for i in range(12)}
    report = learn(PDFA(12, 24, rows).sample(2**17, seed=seed), explain=True).report
    assert "vetoed" not in {decision.action for decision in report.decisions}
