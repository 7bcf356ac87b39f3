"""What `to_html` puts in a page, and what it refuses."""

import html
import re

import graphviz
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from pdfalearn import PDFA, LimitError, Sample, learn, to_html

from tests.support.automata import REBER, TWO_STATE, enumerate_words, random_pdfa
from tests.support.orders import orders
from tests.support.pictures import needs_dot, page_data

pytestmark = needs_dot


def data_of(model, **options):
    return page_data(to_html(model, **options).html)


def test_the_file_is_the_page_and_needs_nothing_else(tmp_path):
    page = to_html(REBER, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page.html == to_html(REBER).html
    assert set(re.findall(r"https?://[^\s\"]+", page.html)) == {"http://www.w3.org/2000/svg"}


def test_a_notebook_shows_it_in_a_frame():
    page = to_html(REBER)
    shown = DisplayFormatter().format(page)[0]
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', shown["text/html"])[1]) == page.html
    assert len(shown["text/plain"]) < 80


def test_the_chances_of_endings_are_those_of_the_words():
    model = random_pdfa(1, 4, 2, stop=(0.6, 0.8))
    words = enumerate_words(model, 12)
    endings = dict(data_of(model)["outlook"]["endings"])
    for symbol in model.symbols:
        true = sum(p for word, p in words.items() if word[-1:] == (symbol,))
        assert endings[symbol][0] == pytest.approx(true, abs=1e-4)


def test_the_slider_ends_with_every_state_and_no_boxes_overlap():
    views = data_of(random_pdfa(0, 230, 2))["views"]
    assert len(views) > 4
    assert sorted(state for box in views[-1]["boxes"] for state in box["states"]) == [*range(230)]
    for view in views:
        places = np.array([box["place"] for box in view["boxes"]])
        apart = np.abs(places[:, None, :2] - places[None, :, :2])
        reach = (places[:, None, 2:] + places[None, :, 2:]) / 2 - 2
        assert (apart < reach).all(axis=2).sum() == len(places)


@pytest.mark.parametrize(
    "model",
    [
        PDFA(1, 0, {}, stop=[1]),
        PDFA(2, 1, {0: {0: (2, 1)}, 1: {0: (0, 1)}}),
        PDFA(60, 1, {q: {0: (q + 1, 1)} for q in range(60)}),
        learn([[]]),
        learn(["ab"] * 9).adjust("a", odds=0.5),
    ],
    ids=["only stops", "unreachable", "chain", "empty trace", "adjusted"],
)
def test_odd_models_show_every_state(model):
    for options in {}, {"sample": model.sample(5, seed=0)}:
        boxes = data_of(model, **options)["views"][-1]["boxes"]
        assert {state for box in boxes for state in box["states"]} >= model.states


def test_every_step_that_is_taken_has_a_true_example():
    words = REBER.sample(300, seed=0)
    sample = Sample(words, ids=[f"case {row}" for row in range(300)])

    def steps(traces):
        return {(REBER.state_after(w[:at]), w[at]) for w in traces for at in range(len(w))}

    traces = data_of(REBER, sample=sample, ids=True)["traces"]
    assert steps(trace["symbols"] for trace in traces) == steps(words)
    for trace in traces:
        word = words[int(trace["id"].split()[1])]
        assert (tuple(trace["symbols"]), trace["alike"]) == (word, list(words).count(word))


def test_the_fit_is_measured_and_says_on_what():
    words = [["a", "b"]] * 75 + [["a"]] * 25
    model = learn(words, smoothing=False)
    own = data_of(model, sample=words)["facts"][-1]
    assert own["lines"] == ["guesses 91% of next events", "on the traces that it was learned from"]
    assert f"{model.bits_per_symbol(words):.3g} bits" in own["more"][1]
    fresh = data_of(model, sample=[["a"], ["c"], ["c"]])
    assert fresh["facts"][-1]["lines"][0] == "guesses 50% of next events"
    assert "on this sample; but for 2 traces that it cannot take" in fresh["facts"][-1]["lines"][1]
    assert [fresh["traces"][n]["symbols"] for n in fresh["lists"][-1][1]] == [["c"], ["c"]]


def coloured(model, a, b, colouring):
    """The symbols of the arrows that are coloured for a, and for b."""
    data = data_of(model, sample=a, other=b)
    view, sides = data["views"][-1], (set(), set())
    for arrow, band in zip(view["arrows"], view["colours"][colouring]["bands"], strict=True):
        if band:
            sides[band > 2].add(data["symbols"][data["steps"][arrow["steps"][0]][1]])
    return sides


def test_colours_are_where_two_samples_differ_and_on_the_right_side():
    a, b = orders(600, 0, "real"), orders(300, 1, "real", picks=0.25)
    slower = [
        [m * (3 if s == "pay" else 1) for s, m in zip(*t, strict=True)]
        for t in zip(b, b.marks, strict=True)
    ]
    b = Sample(b, marks=slower)
    model = learn(a.without_marks())
    assert coloured(model, a, b, "choices") == ({"ship"}, {"pick"})
    assert coloured(model, b, a, "choices") == ({"pick"}, {"ship"})
    assert coloured(model, a, b, "durations") == (set(), {"pay"})


@pytest.mark.parametrize("seed", range(4))
def test_long_traces_that_repeat_themselves_make_no_difference_clear(seed):
    # Counted by events, the two halves would differ by many standard errors.
    rng = np.random.default_rng(seed)
    words = [[str(rng.choice(["x", "y"]))] * int(rng.integers(1, 100)) for _ in range(120)]
    model = PDFA(
        2, 2, {q: {"x": (0, 0.5), "y": (1, 0.49)} for q in (0, 1)}, stop=[0.01] * 2, symbols="xy"
    )
    marks = [[float(rng.random())] * len(word) for word in words]
    sample = Sample(words, marks=marks)
    assert coloured(model, sample[:20], sample[20:], "durations") == (set(), set())
    assert coloured(model, sample[:20], sample[20:], "choices") == (set(), set())


def test_counts_weigh_as_repeated_rows_do():
    words, counts = [[1], [0, 0], [0, 1, 0]], ([300, 100, 50], [100, 300, 50])
    counted = [Sample(words, counts=side) for side in counts]
    spelled = [[w for w, n in zip(words, side, strict=True) for _ in range(n)] for side in counts]
    first, second = (data_of(TWO_STATE, sample=a, other=b) for a, b in (counted, spelled))
    assert (first["steps"], first["views"]) == (second["steps"], second["views"])
    assert any(first["views"][-1]["colours"]["choices"]["bands"])


def test_bad_arguments(tmp_path, monkeypatch):
    path = tmp_path / "page.html"
    path.write_text("before")
    with pytest.raises(TypeError, match="PDFA or a GPDFA"):
        to_html([[0]], path)
    with pytest.raises(TypeError, match="path must be"):
        to_html(REBER, REBER.sample(3))
    with pytest.raises(ValueError, match="give sample too"):
        to_html(REBER, path, other=REBER.sample(3))
    with pytest.raises(ValueError, match="no trace of other"):
        to_html(REBER, path, sample=REBER.sample(3), other=[["x"]])
    with pytest.raises(LimitError, match="10,001 states"):
        to_html(PDFA(10_001, 0, {}, stop=[1] * 10_001), path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(graphviz.ExecutableNotFound, match="install graphviz"):
        to_html(REBER, path)
    assert path.read_text() == "before"


def test_copies_make_no_difference_clear():
    model = random_pdfa(0, 6, 8)
    a, b = (Sample(list(model.sample(300, seed=seed)) * 30) for seed in (1, 2))
    assert coloured(model, a, b, "choices") == (set(), set())
