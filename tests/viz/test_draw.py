"""What a picture writes and draws."""

import graphviz
import numpy as np
import pytest
from pdfalearn import GPDFA, PDFA, Categorical, LogNormal, Normal, Sample, learn, to_graphviz

from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.marked_automata import ALTERNATING, TIMED, TRANSDUCER
from tests.support.pictures import Picture, needs_dot


@needs_dot
def test_the_two_state_automaton():
    picture = Picture(TWO_STATE)
    assert picture.arrows == {"0->1", "0->2", "1->1", "1->2"}
    assert picture.text("1->1") == ["1 (0.7)"]
    assert "start->0" in picture.groups
    assert [picture.borders(state) for state in "012"] == [1, 1, 2]
    assert picture.width("1->1") > picture.width("0->2") > picture.width("0->1")
    assert not picture.caption


@needs_dot
def test_parallel_edges_are_joined_and_stops_shown():
    few = PDFA(1, 2, {0: {0: (0, 0.25), 1: (0, 0.5)}}, stop=[0.25])
    picture = Picture(few)
    assert picture.text("0->0") == ["1 (0.5)", "0 (0.25)"]
    assert (picture.states, picture.text("0")) == ({"0"}, ["start #0", "stop 0.25"])
    many = PDFA(1, 50_000, {0: dict.fromkeys(range(50000), (1, 2e-05))})
    assert Picture(many).text("0->1")[-1] == "49,997 more (1)"


@needs_dot
def test_what_only_smoothing_allows_is_left_out():
    picture = Picture(learn(REBER.sample(5000, seed=0)))
    assert (len(picture.states), len(picture.arrows)) == (7, 11)
    assert sorted(map(picture.borders, picture.states)) == [1] * 6 + [2]


@needs_dot
def test_a_large_model_shows_its_busiest_part():
    # A busy spine, each of whose states has a quiet side road.
    edges = {q: {0: (q + 1 if q < 4 else 10, 0.99), 1: (q + 5, 0.01)} for q in range(5)}
    picture = Picture(PDFA(10, 2, edges, stop=[0] * 5 + [1] * 5), max_states=5)
    assert picture.states == {"0", "1", "2", "3", "4", "10"}
    assert "5 of 10 states and 5 of 10 edges" in picture.caption
    picture = Picture(random_pdfa(0, 3000, 4))
    assert len(picture.states) <= 40
    assert len(picture.arrows) <= 80
    assert {arrow.split("->")[1] for arrow in picture.arrows} | {"0"} == picture.states
    assert len(Picture(REBER, max_edges=4).arrows) == 4


@needs_dot
def test_a_learned_models_rarest_edges_are_shown_only_on_request():
    words = [[*range(10)]] * 2000 + [
        [*range(i), *range(j, 10)] for i in range(10) for j in range(10)
    ]
    model = learn(words, smoothing=False)
    whole = Picture(model, max_edges=1000)
    assert len(Picture(model).arrows) < 25 < len(whole.arrows)
    assert "Left out" not in whole.caption


@needs_dot
def test_a_state_that_no_word_reaches_is_left_out_and_counted():
    picture = Picture(PDFA(2, 1, {0: {0: (2, 1)}, 1: {0: (0, 1)}}))
    assert picture.arrows == {"0->2"}
    assert "1 of 2 states and 1 of 2 edges" in picture.caption


@needs_dot
@pytest.mark.parametrize(
    ("symbol", "shown"),
    [
        *[
            (text, text)
            for text in ['"', '\\"', "\\", "\\N\\l", "<b>x</b>", "&lt;", "&#65;", "é日", "]]>"]
        ],
        ("a\nb\0\x1b\ufffe", "a\\nb\\x00\\x1b\\ufffe"),
        ("", '""'),
        (" a", '" a"'),
        ("x" * 20_000 + "y", "x" * 59 + "…" + "x" * 19 + "y"),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_any_text_stays_text(symbol, shown):
    pdfa = PDFA(1, 1, {0: {symbol: (1, 1)}}, symbols=[symbol])
    model = GPDFA(pdfa, {(0, symbol): Categorical({symbol: 1})})
    assert Picture(model).text("0->1") == [f"{shown} (1)", f"→ {shown} 100%"]
    # As a state's title, and in the caption.
    edges = {0: {symbol: (1, 0.6), "b": (2, 0.4)}, 1: {"b": (2, 0.9), symbol: (1, 0.1)}}
    picture = Picture(PDFA(2, 2, edges, symbols=[symbol, "b"]), max_edges=3)
    assert picture.text("1")[0] == f"after {shown} #1"
    assert f"The other events are {shown} (" in picture.caption


def test_marks_are_summed_up():
    laws = {(0, "a"): LogNormal(9.2873, 1), (1, "a"): Normal(0, 1)}
    source = to_graphviz(GPDFA(ALTERNATING, laws, seconds=True)).source
    assert "fitted median 3 h" in source
    assert "fitted median 0 s" in source
    assert "fitted median 0.693" in to_graphviz(TIMED).source
    assert "x 80%, y 20%" in to_graphviz(TRANSDUCER).source


@needs_dot
def test_models_draw_themselves_in_notebooks():
    assert all("<svg" in model._repr_mimebundle_()["image/svg+xml"] for model in (REBER, TIMED))


def test_without_dot(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    graph = to_graphviz(REBER)
    assert isinstance(graph, graphviz.Digraph)
    assert graph.source.startswith("digraph")
    for render in (lambda: graph.render(tmp_path / "model"), graph.pipe):
        with pytest.raises(graphviz.ExecutableNotFound, match="install graphviz"):
            render()
    assert "install graphviz" in REBER._repr_mimebundle_()["text/plain"]


def test_bad_arguments():
    with pytest.raises(TypeError, match="PDFA, a GPDFA or an MDP"):
        to_graphviz([[0]])
    with pytest.raises(ValueError, match="max_states"):
        to_graphviz(REBER, max_states=0)
    with pytest.raises(ValueError, match="direction"):
        to_graphviz(REBER, direction="up")
    with pytest.raises(ValueError, match="color must be one of"):
        to_graphviz(REBER, color="red")
    with pytest.raises(ValueError, match="the model has no durations"):
        to_graphviz(REBER, color="time")
    with pytest.raises(ValueError, match="the sample has no durations"):
        to_graphviz(TIMED, sample=[["a"]], color="time")
    with pytest.raises(ValueError, match="can take no trace"):
        to_graphviz(REBER, sample=[[5]])
    with pytest.raises(ValueError, match="empty"):
        to_graphviz(REBER, sample=[])


def test_the_caption_names_only_what_is_missing():
    model = PDFA(1, 2, {0: {0: (0, 0.9), 1: (1, 0.1)}})
    assert "Left out: 1 of 2 edges." in to_graphviz(model, max_edges=1).source


@needs_dot
def test_a_rare_stop_has_its_figure_and_is_no_ending():
    model = PDFA(2, 2, {0: {0: (1, 1)}, 1: {1: (2, 0.9996)}}, stop=[0, 0.0004])
    picture = Picture(model)
    assert (picture.borders("1"), picture.text("1")[1]) == (1, "stop 0.0004")
    assert picture.borders("2") == 2


@needs_dot
def test_a_sample_brings_its_own_counts_and_medians():
    words = [["a"], ["a", "a"], ["a", "a"], ["b"]]
    sample = Sample(words, counts=[3, 1, 1, 7], marks=[[10], [500, 4], [900, 7], [1]])
    picture = Picture(TIMED, sample=sample)
    assert picture.text("0->1") == ["a (5×)", "median 10"]
    assert picture.text("1->0") == ["a (2×)", "median 5.5"]
    assert "Not counted: 7 traces" in picture.caption
    assert "observed median" in picture.caption
    assert "fitted median 0.693" in Picture(TIMED, sample=sample.without_marks()).text("0->1")


@needs_dot
@pytest.mark.parametrize("again", [[], [["open", "work", "open", "work"]]], ids=["once", "rarely"])
@pytest.mark.parametrize("smoothing", [True, False])
def test_a_first_event_shows_no_duration(again, smoothing):
    words = [["open", "work"]] * 60 + again
    sample = Sample(words, marks=[[None, *range(5, 4 + len(word))] for word in words])
    model = learn(sample, smoothing=smoothing)
    first = f"0->{model.state_after(['open'])}"
    for picture in Picture(model), Picture(model, sample=sample):
        marks = picture.text(first)[1:]
        assert not marks or (again and "fitted" not in marks[0] and "on a return" in marks[0])
    assert again or model.to_frame().filter(state=0)["median"].to_list() == [None]


@needs_dot
@pytest.mark.parametrize("with_sample", [False, True])
def test_colours_show_where_time_and_traffic_go(with_sample):
    edges = {0: {"quick": (1, 0.9), "slow": (2, 0.1)}}
    pdfa = PDFA(2, 2, edges, stop=[0, 1], symbols=["quick", "slow"])
    model = GPDFA(pdfa, {(0, "quick"): LogNormal(0, 0.1), (0, "slow"): LogNormal(8, 0.1)})
    sample = model.sample(1000, seed=0) if with_sample else None

    def darkest(color):
        picture = Picture(model, sample=sample, color=color)
        assert all(picture.colour(arrow) in picture.swatches for arrow in picture.arrows)
        assert color == "count" or ("fitted mean" in picture.caption) != with_sample
        return min(picture.arrows, key=lambda a: np.sum([*bytes.fromhex(picture.colour(a)[1:])]))

    assert (darkest("count"), darkest("time")) == ("0->1", "0->2")


def test_the_caption_says_what_smoothing_takes():
    assert "Smoothing gives" in to_graphviz(learn(["ab", "abb"])).source
    assert "Smoothing" not in to_graphviz(learn(["ab", "abb"], smoothing=False)).source
