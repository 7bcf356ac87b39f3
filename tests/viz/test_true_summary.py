"""The part of a large model that a picture shows, and what it says of the rest."""

import re

import numpy as np
import pytest
from pdfalearn import PDFA, Sample, learn, read, to_graphviz

from tests.support.automata import random_pdfa
from tests.support.pictures import Picture, needs_dot

pytestmark = needs_dot


def reached(starts, pairs):
    found = set(starts)
    while more := {far for near, far in pairs if near in found} - found:
        found |= more
    return found


def assert_every_state_is_on_a_way_through(picture):
    pairs = [arrow.split("->") for arrow in picture.arrows]
    nodes = picture.groups.keys() - picture.arrows - {"start", "start->0"}
    ends = {node for node in nodes if picture.borders(node) == 2}
    assert reached({"0"}, pairs) == nodes == reached(ends, [pair[::-1] for pair in pairs])


def stated_share(picture):
    found = re.search(r"carry ([\d.]+)% of the events", picture.caption)
    return float(found[1]) / 100 if found else 1.0


@pytest.mark.parametrize("seed", range(16))
def test_any_budget_gives_whole_paths_and_a_true_share(seed):
    rng = np.random.default_rng(seed)
    model = random_pdfa(seed, int(rng.integers(2, 60)), 3, stop=(0, 0.1))
    states, edges = int(rng.integers(1, 20)), int(rng.integers(1, 30))
    picture = Picture(model, max_states=states, max_edges=edges)
    assert len(picture.states) <= states
    assert len(picture.arrows) <= edges
    assert_every_state_is_on_a_way_through(picture)
    drawn = {arrow for arrow in picture.arrows if picture.text(arrow) != ["steps left out"]}
    rows = model.to_frame().select("state", "next_state", "visits").rows()
    shown = sum(visits for state, to, visits in rows if f"{state}->{to}" in drawn)
    assert stated_share(picture) == pytest.approx(shown / model.expected_length(), abs=0.0011)


def test_a_distant_ending_is_kept_beside_a_near_one():
    # Refusal is one step away, and approval a hundred.
    edges = {q: {"work": (q + 1, 1)} for q in range(1, 100)}
    edges |= {0: {"refuse": (101, 0.7), "work": (1, 0.3)}, 100: {"approve": (101, 1)}}
    picture = Picture(PDFA(101, 3, edges, symbols=["work", "refuse", "approve"]))
    assert_every_state_is_on_a_way_through(picture)
    labels = " ".join(line for name in picture.groups for line in picture.text(name))
    assert all(word in labels for word in ("refuse", "approve", "steps left out"))
    assert "The other events are work (" in picture.caption


def test_a_state_names_a_hidden_way_out_that_is_busier_than_those_shown():
    edges = {0: {"fail": (3, 0.2), "pass": (1, 0.8)}, 1: {"sign": (2, 1)}, 2: {"sign": (3, 1)}}
    picture = Picture(PDFA(3, 3, edges, symbols=["fail", "pass", "sign"]), max_states=1)
    assert "80% go elsewhere, chiefly by pass" in picture.text("0")


def test_states_that_count_repeats_are_folded_with_their_traffic():
    words = [["open", *["call"] * calls, "close"] for calls in range(40, 50) for _ in range(200)]
    picture = Picture(learn(words, smoothing=False), sample=words, max_states=10)
    (loop,) = (arrow for arrow in picture.arrows if len(set(arrow.split("->"))) == 1)
    assert picture.text(loop) == [f"call ({sum(len(word) - 3 for word in words):,}×)"]
    assert re.fullmatch(r"after call #\d+\+\d+", picture.text(loop.split("->")[0])[0])
    assert stated_share(picture) == 1


def claims():
    """Twenty checks in a row, then one of four decisions, of which the last is rare."""
    checks = [f"check {number}" for number in range(20)]
    edges = {q: {check: (q + 1, 1)} for q, check in enumerate(checks)}
    edges[0] = {"check 0": (1, 0.75), "refuse": (24, 0.25)}
    edges[20] = {"approve": (21, 0.6), "cancel": (22, 0.38), "lose": (23, 0.02)}
    edges |= {21: {"payment": (24, 1)}, 22: {"archive": (24, 1)}, 23: {"search": (24, 1)}}
    symbols = [*checks, "refuse", "approve", "cancel", "lose", "payment", "archive", "search"]
    return PDFA(24, len(symbols), edges, symbols=symbols)


def test_a_long_picture_stacks_its_runs_and_names_each_ending():
    picture = Picture(claims(), max_states=23)
    assert_every_state_is_on_a_way_through(picture)
    assert picture.text("1") == [f"check {number} #{number + 1}" for number in range(20)]
    assert picture.text("21") == ["approve #21", "payment #24", "45% of traces"]
    assert picture.text("24 from 0") == ["refuse #24", "25% of traces"]
    assert "2% of the traces end in a way that is not shown" in picture.caption


def test_a_slow_step_keeps_its_arrow_and_a_row_its_count():
    words = claims().sample(200, seed=0)
    marks = [[1000.0 if symbol == "check 7" else 1.0 for symbol in word] for word in words]
    picture = Picture(claims(), sample=Sample(words, marks=marks), color="time")
    checked = sum("check 0" in word for word in words)
    assert picture.text("1->8") == [f"{checked}× · 1,000", "98% of all marks"]
    assert picture.text("8")[1] == f"check 8 #9 · {checked}× · 1"


def test_the_caption_counts_outcomes_that_are_not_last():
    words = claims().sample(100, seed=0)
    caption = Picture(claims(), sample=words, max_states=10).caption
    closing = re.search(r"Closing events, per 100 traces: (.*?)\.", caption)[1]
    for symbol in "approve", "cancel", "refuse":
        assert f"{symbol} ({sum(symbol in word for word in words)})" in closing
    assert "check 3" not in closing


def test_a_common_stop_is_never_called_elsewhere():
    words = [[*range(10)]] * 4000 + [[*range(i), *range(i + 2, 10)] for i in range(8)] * 9
    words += [[i, 10 + i] for i in range(10)] * 5 + [[0, 20]] * 8 + [[0, 20, 9]] * 100
    model = learn(words, smoothing=False)
    picture = Picture(model, sample=words)
    assert "stop 8×" in picture.text(str(model.state_after([0, 20])))


def test_a_busy_loop_does_not_make_the_way_through_faint():
    picture = Picture(PDFA(2, 2, {0: {0: (1, 1)}, 1: {0: (1, 0.999), 1: (2, 0.001)}}))
    assert picture.colour("0->1") == picture.colour("1->1") == picture.colour("1->2")


def test_a_loan_process_shows_every_outcome(data):
    model = learn(read(data / "logs" / "bpic2012.xes.gz"))
    picture = Picture(model)
    assert_every_state_is_on_a_way_through(picture)
    drawn = " ".join(line for name in picture.groups for line in picture.text(name))
    assert all(outcome in drawn for outcome in ("A_APPROVED", "A_CANCELLED", "A_DECLINED"))
    assert all(symbol in to_graphviz(model).source for symbol in ("W_Beoordelen", "W_Wijzigen"))
    assert stated_share(picture) > 0.75
