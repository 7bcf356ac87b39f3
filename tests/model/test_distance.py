import itertools
import math
from collections import Counter

import numpy as np
import pytest
from pdfalearn import PDFA, LimitError, Sample, distance, distinguishability, learn, pac

from tests.support.automata import REBER, TWO_STATE, enumerate_words, random_pdfa

METRICS = ["kl", "l1", "tv", "l2", "hellinger", "linf", "prefix_linf"]


def geometric(stop):
    return PDFA(1, 1, {0: {0: (0, 1 - stop)}}, stop=[stop])


def rebuilt(model, *, start=0, noise=0.0, rename=lambda symbol: symbol):
    """The model with state `start` first, its probabilities shaken and its symbols reversed."""
    rng = np.random.default_rng(0)
    swap = {0: start, start: 0}
    transitions, stops = {}, {}
    for state in model.states:
        moves = sorted(model.get_next_transitions(state))
        shares = np.array([*(p for _, p, _ in moves), model.stop_probability(state)])
        if noise:
            shares *= 1 + noise * rng.uniform(-1, 1, len(shares))
            shares /= shares.sum()
        stops[swap.get(state, state)] = shares[-1]
        transitions[swap.get(state, state)] = {
            rename(symbol): (swap.get(to, to), p)
            for (symbol, _, to), p in zip(moves, shares, strict=False)
        }
    symbols = [rename(symbol) for symbol in reversed(model.symbols)]
    return PDFA(model.nb_states, len(symbols), transitions, stop=stops, symbols=symbols)


def random_acyclic(seed, nb_states, alphabet_size, degree):
    rng = np.random.default_rng(seed)
    transitions, stops = {}, []
    for state in range(nb_states):
        *shares, stop = rng.dirichlet(np.ones(degree + 1))
        symbols = rng.choice(alphabet_size, degree, replace=False).tolist()
        targets = rng.integers(state + 1, nb_states + 1, size=degree)
        transitions[state] = dict(zip(symbols, zip(targets, shares, strict=True), strict=True))
        stops.append(stop)
    return PDFA(nb_states, alphabet_size, transitions, stop=stops)


def brute_force(a, b, max_length):
    first, second = enumerate_words(a, max_length), enumerate_words(b, max_length)
    words = list(first | second)
    p, q = (np.array([side.get(word, 0.0) for word in words]) for side in (first, second))
    prefixes = Counter()
    for word, gap in zip(words, p - q, strict=True):
        prefixes.update({word[:end]: gap for end in range(len(word) + 1)})
    with np.errstate(divide="ignore"):
        kl = np.sum(p[p > 0] * (np.log(p[p > 0]) - np.log(q[p > 0])))
    return {
        "kl": kl,
        "l1": np.abs(p - q).sum(),
        "tv": np.abs(p - q).sum() / 2,
        "l2": np.linalg.norm(p - q),
        "hellinger": np.linalg.norm(np.sqrt(p) - np.sqrt(q)) / math.sqrt(2),
        "linf": np.abs(p - q).max(),
        "prefix_linf": max(map(abs, prefixes.values())),
    }


@pytest.mark.parametrize("seed", range(12))
def test_acyclic_models_agree_with_sums_over_all_words(seed):
    a = random_acyclic(seed, 6, 3, 2 + seed % 2)
    b = rebuilt(a, noise=0.5) if seed % 3 else random_acyclic(seed + 100, 5, 3, 3)
    for metric, expected in brute_force(a, b, 6).items():
        found = distance(a, b, metric)
        assert found.method == "exact"
        assert found.value == pytest.approx(expected, abs=1e-12), metric


@pytest.mark.parametrize("seed", range(4))
def test_cyclic_models_agree_with_sums_over_short_words(seed):
    a, b = (random_pdfa(2 * seed + i, 3 + i, 2, stop=(0.75, 0.9)) for i in range(2))
    for metric, expected in brute_force(a, b, 11).items():
        found = distance(a, b, metric)
        assert found.low <= found.value <= found.high <= found.low + 1e-6
        assert found.value == pytest.approx(expected, abs=2e-6), metric


@pytest.mark.parametrize(("s", "t"), [(0.5, 0.25), (0.01, 0.013), (2e-5, 1e-5), (0.999, 0.2)])
def test_geometric_models_agree_with_closed_forms(s, t):
    p, q = 1 - s, 1 - t
    crossing = math.floor(math.log(s / t) / math.log(q / p)) + 1
    lengths = np.arange(4 * crossing + 10)
    expected = {
        "kl": math.log(s / t) + p / s * math.log(p / q),
        "tv": abs(q**crossing - p**crossing),
        "l2": math.sqrt(s / (1 + p) + t / (1 + q) - 2 * s * t / (1 - p * q)),
        "hellinger": math.sqrt(1 - math.sqrt(s * t) / (1 - math.sqrt(p * q))),
        "linf": np.abs(s * p**lengths - t * q**lengths).max(),
        "prefix_linf": np.abs(p**lengths - q**lengths).max(),
    }
    for metric, value in expected.items():
        assert distance(geometric(s), geometric(t), metric).value == pytest.approx(value, rel=1e-7)


@pytest.mark.parametrize("metric", METRICS)
def test_equal_models_are_at_distance_zero_whatever_their_numbering(metric):
    unrolled = PDFA(2, 1, {0: {0: (1, 0.999)}, 1: {0: (0, 0.999)}}, stop=[1 - 0.999] * 2)
    large = random_pdfa(0, 2000, 4)
    for a, b in [(REBER, rebuilt(REBER, rename=str)), (large, large)]:
        found = distance(a, b, metric)
        assert (found.value, found.high, found.method) == (0, 0, "exact")
    assert distance(geometric(1 - 0.999), unrolled, metric).high < 1e-12


@pytest.mark.parametrize("metric", METRICS)
def test_tiny_distances_keep_their_digits(metric):
    model = random_pdfa(1, 4, 3)
    small, tiny = (distance(model, rebuilt(model, noise=x), metric) for x in (1e-5, 1e-10))
    assert tiny.value / small.value == pytest.approx(1e-10 if metric == "kl" else 1e-5, rel=2e-3)


@pytest.mark.parametrize("metric", METRICS)
def test_back_offs_count_as_the_transitions_that_they_stand_for(metric):
    a, b = (learn(random_pdfa(seed, 3, 4, degree=2).sample(300, seed=0)) for seed in (1, 2))
    assert len(a.edges()) < len(a.transitions)
    plain = distance(rebuilt(a), rebuilt(b, rename=str), metric)
    assert distance(a, b, metric).value == pytest.approx(
        plain.value, abs=plain.high - plain.low + 1e-12
    )


def test_too_many_transitions_are_refused():
    sample = Sample([[i, i] for i in range(900)], symbols=range(50_000))
    model = pac.ron_singer_tishby(sample, mu=0.1, m0=1, gamma_min=1e-9)
    with pytest.raises(LimitError, match="45100000 transitions"):
        distance(REBER, model, "kl")


def test_models_with_no_common_word():
    other = rebuilt(TWO_STATE, rename=lambda symbol: f"x{symbol}")
    values = [distance(TWO_STATE, other, metric).value for metric in ("kl", "l1", "hellinger")]
    assert values == [math.inf, pytest.approx(2), pytest.approx(1)]
    assert distance(TWO_STATE, other, "linf").value == pytest.approx(0.6)


def test_bounds_and_estimates_of_total_variation_hold():
    for nb_states, size, method in [(3, 3, "bounds"), (100, 6, "estimate")]:
        a, b = (random_pdfa(seed, nb_states, size, stop=(0.2, 0.3)) for seed in (1, 2))
        words = b.sample(100_000, seed=1)
        terms = np.maximum(0, -np.expm1(a.log_probability(words) - b.log_probability(words)))
        error = 4 * terms.std() / math.sqrt(len(terms))
        found = distance(a, b, "tv", tolerance=0.004, seed=0, threads=1)
        assert (found.method, found.confidence < 1) == (method, method == "estimate")
        assert found.high - found.low <= 0.008
        assert found.low - error <= terms.mean() <= found.high + error
    assert found == distance(a, b, "tv", tolerance=0.004, seed=0, threads=2)
    assert "99.9% confidence" in str(found)


def test_more_pairs_of_states_than_one_system_holds():
    # The second model's states differ only by name, so one of them stands for it.
    a, graph = (random_pdfa(seed, 1200, 3, stop=(0.5, 0.7)) for seed in (1, 2))
    rows = {
        q: {s: (to, 0.2) for s, (to, _) in row.items()} for q, row in graph.transition_dict.items()
    }
    b = PDFA(1200, 3, rows, stop=[0.4] * 1200)
    single = PDFA(1, 3, {0: dict.fromkeys(range(3), (0, 0.2))}, stop=[0.4])
    for metric in ("kl", "l2"):
        found, expected = distance(a, b, metric), distance(a, single, metric).value
        assert found.low < found.high
        assert found.low - 1e-12 <= expected <= found.high + 1e-12
        assert found.method == "exact"


def test_distinguishability_by_hand():
    assert distinguishability(TWO_STATE) == pytest.approx(0.6)
    assert distinguishability(geometric(0.9)) == pytest.approx(0.1)
    twins = PDFA(2, 1, {0: {0: (1, 0.9)}, 1: {0: (0, 0.9)}}, stop=[0.1, 0.1])
    assert distinguishability(twins) == pytest.approx(0.9)
    assert distinguishability(REBER, prefixes=True) == pytest.approx(0.5)


@pytest.mark.parametrize("prefixes", [False, True])
def test_distinguishability_depends_on_the_distribution_alone(prefixes):
    def mu(*arguments, **options):
        return distinguishability(PDFA(*arguments, **options), prefixes=prefixes)

    assert mu(2, 1, {0: {0: (1, 1.0)}, 1: {}}, stop={1: 1.0}) == mu(1, 1, {0: {0: (1, 1.0)}}) == 1
    assert mu(1, 0, {}, stop=[1.0]) == 1
    for seed in range(5):
        model = random_pdfa(seed, 6, 3, degree=2)
        rows, stops = model.transition_dict, [model.stop_probability(q) for q in range(6)]
        # Two copies that lead to each other, and a state near to the final one that nothing enters.
        doubled = {
            q + 6 * copy: {s: (to + 6 * (1 - copy), p) for s, (to, p) in rows[q].items()}
            for q in range(6)
            for copy in (0, 1)
        }
        found = mu(13, 3, {**doubled, 12: {0: (0, 1e-6)}}, stop=[*stops, *stops, 1 - 1e-6])
        assert found == pytest.approx(distinguishability(model, prefixes=prefixes), abs=1e-13)


def test_states_that_are_very_near_are_not_taken_for_equivalent():
    coins = PDFA(60, 2, {q: dict.fromkeys((0, 1), (q + 1, 0.5)) for q in range(60)})
    assert distinguishability(coins) < 1e-15


def test_total_variation_draws_no_word_that_would_fill_memory():
    found = distance(geometric(1e-8), geometric(2e-8), "tv")
    assert found.method == "bounds"
    assert found.low <= 0.25 <= found.high < 0.34


@pytest.mark.parametrize("seed", range(6))
def test_distinguishability_is_the_least_distance_between_states(seed):
    model = random_pdfa(seed, 12, 3, degree=2)
    starts = [rebuilt(model, start=state) for state in model.states]
    starts.append(PDFA(1, 0, {}, stop=[1.0]))
    least = min(distance(a, b, "linf").value for a, b in itertools.combinations(starts, 2))
    assert distinguishability(model) == pytest.approx(least, abs=1e-13)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="metric must be one of 'kl'"):
        distance(REBER, REBER, "l3")
    with pytest.raises(TypeError, match="two PDFA or two GPDFA, not PDFA and list"):
        distance(REBER, [[0]], "kl")
    with pytest.raises(ValueError, match="tolerance"):
        distance(REBER, REBER, "tv", tolerance=0)
    with pytest.raises(TypeError, match="model must be a PDFA"):
        distinguishability(None)
