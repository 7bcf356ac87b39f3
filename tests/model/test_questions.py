"""reach, expected_count and attribution, against closed forms, dense solves and simulation."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from pdfalearn import END, PDFA, Sample, learn, load

from tests.support.automata import REBER, random_pdfa
from tests.support.dense_model import SMOOTHED, Dense

# Each round is reworked, approved or declined.
REVIEW = PDFA(
    2,
    4,
    {0: {"offer": (1, 0.8)}, 1: {"rework": (0, 0.5), "approve": (2, 0.3), "decline": (2, 0.2)}},
    stop={0: 0.2},
    symbols=["offer", "rework", "approve", "decline"],
)


def exactly(value):
    return pytest.approx(float(value), rel=1e-10, abs=0)


def test_closed_forms():
    assert REVIEW.reach("approve") == exactly(0.24 / 0.6)
    assert REVIEW.reach("approve", after=["offer"]) == exactly(0.3 / 0.6)
    assert REVIEW.reach("approve", avoid="rework") == exactly(0.24)
    assert REVIEW.reach({"approve", "decline"}) == exactly(0.4 / 0.6)
    assert REVIEW.reach(END, avoid=["rework", "decline"]) == exactly(0.2 + 0.24)
    assert REVIEW.reach("offer", avoid="offer") == exactly(0.8)
    assert REVIEW.reach(END) == REVIEW.expected_count(END) == exactly(1)
    assert REVIEW.expected_count("rework") == exactly(0.4 / 0.6)
    assert REVIEW.expected_count("offer", after=["offer"]) == exactly(0.4 / 0.6)
    assert REVIEW.expected_count(REVIEW.symbols) == exactly(REVIEW.expected_length())


def test_attribution_by_hand():
    frame = REVIEW.attribution("approve")
    assert frame.columns == ["symbol", "removal_effect", "share"]
    assert frame["symbol"].to_list() == ["offer", "rework", "decline"]
    assert frame["removal_effect"].to_list() == pytest.approx([1, 0.4, 0])
    assert frame["share"].to_list() == pytest.approx([1 / 1.4, 0.4 / 1.4, 0])
    assert REVIEW.attribution("offer")["share"].to_list() == [0, 0, 0]


@pytest.mark.filterwarnings("ignore:the model has")
@pytest.mark.parametrize("name", SMOOTHED)
def test_smoothed_models_match_the_dense_reference(name):
    model, rng = SMOOTHED[name](), np.random.default_rng(0)
    dense = Dense(model)
    for _ in range(4):
        a, b, c, *prefix = rng.choice(model.symbols, rng.integers(3, 6)).tolist()
        prefix = [*[e.symbol for e in model.edges() if e.state == 0][:1], *prefix] if prefix else []
        state = model.state_after(prefix)
        assert model.reach(a, after=prefix) == exactly(dense.reach([a])[state])
        assert model.reach([a, b], after=prefix, avoid=c) == exactly(
            dense.reach([a, b], [c])[state]
        )
        count = dense.visits(state) @ dense.probability[:, model.symbols.index(a)]
        assert model.expected_count(a, after=prefix) == exactly(count)
    for symbol, effect, _ in model.attribution(a).head(5).iter_rows():
        assert effect == pytest.approx(1 - dense.reach([a], [symbol])[0] / dense.reach([a])[0])


def test_a_large_model_matches_simulation():
    model = random_pdfa(0, 2000, 8)
    words = list(model.sample(20_000, prefix=[3, 1], seed=0))
    first = [next((symbol for symbol in word[2:] if symbol < 2), None) for word in words]
    assert model.reach(0, after=[3, 1], avoid=1) == pytest.approx(first.count(0) / 20_000, abs=0.01)
    count = np.mean([word[2:].count(5) for word in words])
    assert model.expected_count(5, after=[3, 1]) == pytest.approx(count, abs=0.02)
    assert model.expected_count(model.symbols) == exactly(model.expected_length())


@pytest.mark.parametrize("rare", [1e-6, 1e-13, 1e-50])
@pytest.mark.parametrize("size", [1, 2, 40, 3000])
def test_loops_that_are_nearly_certain(rare, size):
    """Every state is left alike, however the loop's three symbols stir them."""
    rng = np.random.default_rng(0)
    loop = (1 - 4 * rare) / 3
    rows = {
        q: {a: (to, loop) for a, to in enumerate([(q + 1) % size, *rng.integers(size, size=2)])}
        | {3: (size, rare), 4: (size, 3 * rare)}
        for q in range(size)
    }
    model = PDFA(size, 5, rows)
    assert model.reach(3) == exactly(0.25)
    assert model.reach(3, avoid=0) == exactly(rare / (loop + 4 * rare))
    assert model.reach([3, 4], after=[0]) == exactly(1)
    assert model.reach([3, 4]) <= 1
    assert model.expected_count(0) == exactly(loop / (4 * rare))
    assert model.time_to(3).mean == exactly(1 / (4 * rare))


@pytest.mark.parametrize("size", [165, 900])
def test_the_gamblers_ruin_keeps_its_digits(size):
    rows = {q: {"u": (q + 1, 1 / 3), "d": (q - 1, 2 / 3)} for q in range(1, size)}
    rows |= {0: {"u": (1, 1.0)}, size: {"w": (size + 1, 1.0)}}
    rows[1]["d"] = (size + 1, 2 / 3)
    model = PDFA(size + 1, 3, rows, symbols="udw")
    for stake in 1, 50, size - 1:
        assert model.reach("w", after="u" * stake) == exactly(Fraction(2**stake - 1, 2**size - 1))


def test_tiny_probabilities_match_exact_fractions():
    rng = np.random.default_rng(0)
    for _ in range(30):
        weights = 10.0 ** -rng.choice([0, 1, 9, 20, 50], (6, 5))
        shares, nexts = weights / weights.sum(axis=1, keepdims=True), rng.integers(6, size=(6, 4))
        rows = {q: dict(enumerate(zip(nexts[q], shares[q], strict=False))) for q in range(6)}
        model = PDFA(6, 4, rows, stop=shares[:, 4])
        # Gauss-Jordan on (total - moves) x = goal, in which symbol 0 is the goal and 1 is avoided.
        system = np.full((6, 7), Fraction(0))
        for q, row in enumerate(shares.tolist()):
            system[q, q], system[q, 6] = sum(map(Fraction, row)), Fraction(row[0])
            for symbol in 2, 3:
                system[q, nexts[q, symbol]] -= Fraction(row[symbol])
        for q in range(6):
            pivot = system[q] / system[q, q]
            system -= np.outer(system[:, q], pivot)
            system[q] = pivot
        assert model.reach(0, avoid=1) == exactly(system[0, 6])


def test_a_tiny_removal_effect_is_not_lost():
    model = PDFA(1, 2, {0: {"a": (0, 1e-40), "g": (1, 0.5)}}, stop=[0.5], symbols="ag")
    assert model.attribution("g").row(0) == ("a", exactly(1e-40), 1)


@pytest.mark.parametrize("seed", range(3))
def test_attribution_where_a_symbol_leads_to_many_states(seed):
    model = random_pdfa(seed, 25, 6)
    for symbol, effect, _ in model.attribution(0).iter_rows():
        assert effect == pytest.approx(1 - model.reach(0, avoid=symbol) / model.reach(0), abs=1e-11)


@pytest.mark.parametrize("rare", [1e-3, 1e-13, 1e-50])
def test_attribution_keeps_its_digits_beside_a_nearly_certain_loop(rare):
    row = {"a": (0, 1 - 4 * rare), "b": (0, rare), "g": (1, 3 * rare)}
    effects = PDFA(1, 3, {0: row}, symbols="abg").attribution("g")["removal_effect"]
    assert effects.to_list() == [exactly((1 - 4 * rare) / (1 - rare)), exactly(0.25)]


def test_a_goal_that_cannot_come():
    done = ["offer", "decline"]
    assert REVIEW.reach("approve", after=done) == REVIEW.expected_count("offer", after=done) == 0
    assert REVIEW.reach("approve", avoid="offer") == 0
    with pytest.raises(ValueError, match="goal approve cannot be reached"):
        REVIEW.time_to("approve", after=done)
    with pytest.raises(ValueError, match="goal 1 cannot be reached"):
        PDFA(1, 2, {0: {0: (1, 1.0)}}).attribution(1)


@pytest.mark.parametrize("question", ["reach", "expected_count", "time_to"])
@pytest.mark.parametrize(
    ("goal", "after", "error", "message"),
    [
        ("ofer", [], ValueError, "'ofer' is not in the alphabet, which has 'offer'"),
        ([], [], ValueError, "is empty"),
        (None, [], TypeError, "expected a symbol or END, not None"),
        ([["offer"]], [], TypeError, "expected a symbol"),
        ("offer", ["approve"], ValueError, "position 0: state 0 has no transition"),
        ("offer", ["offer", "x"], ValueError, "position 1: symbol 'x' is not in"),
        ("offer", "offer", TypeError, "sequence of characters"),
    ],
)
def test_bad_questions(question, goal, after, error, message):
    with pytest.raises(error, match=message):
        getattr(REVIEW, question)(goal, after=after)


def test_a_goal_is_solved_once():
    model = pickle.loads(pickle.dumps(REBER))
    answers = {model.reach(goal, after=after) for goal in (5, "5", [5]) for after in ([0], [0, 2])}
    assert (len(answers), model._solved.cache_info().misses) == (2, 1)


def test_a_model_that_its_own_sample_contradicts_says_so(tmp_path):
    # One state cannot know that every trace has exactly one "b".
    sample = Sample(["ab"], counts=[500])
    learn(sample, max_states=1).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="b in 50% of its traces, but 100% of the 500 training"):
        assert model.reach("b") == pytest.approx(0.5, abs=0.01)
    assert learn(sample).reach("b") > 0.99
    assert math.isclose(model.adjust("a", odds=2).reach("b"), 0.5, abs_tol=0.01)
