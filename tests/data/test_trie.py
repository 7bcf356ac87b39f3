import pickle
from collections import Counter

import numpy as np
import pytest
from pdfalearn import PrefixTrie, Sample

from tests.support.automata import random_pdfa


def assert_counts_match(sample, depth, threads=None):
    words, prefixes = Counter(), Counter({(): 0})
    for word, count in zip(sample, sample.counts.tolist(), strict=True):
        words[word] += count
        for length in range(min(len(word), len(word) if depth is None else depth) + 1):
            prefixes[word[:length]] += count
    trie = PrefixTrie(sample, depth, threads=threads)
    assert (trie.total, trie.nb_nodes) == (sample.total, len(prefixes))
    for prefix in list(prefixes)[:: 1 + len(prefixes) // 500]:
        assert (trie.count(prefix), trie.prefix_count(prefix)) == (words[prefix], prefixes[prefix])


@pytest.mark.parametrize("depth", [None, 0, 1, 3, 21, 32, 64])
@pytest.mark.parametrize("alphabet_size", [1, 2, 3, 4, 300])
def test_counts_equal_those_of_a_counter(alphabet_size, depth):
    rng = np.random.default_rng(alphabet_size)
    stems = rng.integers(alphabet_size, size=(5, 150)).tolist()
    words = [
        stems[rng.integers(5)][: rng.integers(150)] + stems[0][: rng.integers(3)]
        for _ in range(300)
    ]
    assert_counts_match(Sample(words, counts=rng.integers(1, 2**40, size=300)), depth)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_trie_built_in_parallel_has_the_same_counts(threads):
    assert_counts_match(random_pdfa(0, 5, 3).sample(150_000, seed=1), None, threads)


def test_absent_words_and_foreign_symbols_count_zero():
    trie = pickle.loads(pickle.dumps(PrefixTrie([[1, 2], ["1"], []])))
    assert [trie.prefix_count(word) for word in ([], ["1"], [2], [7], [1, 2, 2])] == [3, 2, 0, 0, 0]
    assert (PrefixTrie([]).nb_nodes, PrefixTrie([]).count([])) == (1, 0)


def test_a_word_past_the_depth_is_refused():
    with pytest.raises(ValueError, match="3 symbols, and the trie's depth is 2"):
        PrefixTrie(["abc"], depth=2).count("abc")


def test_long_words_and_large_alphabets_are_ordinary():
    long = list(range(50_000)) * 2
    trie = PrefixTrie([long, long, long[:-1]])
    assert (trie.count(long), trie.prefix_count(long[:-1]), trie.nb_nodes) == (2, 3, 100_001)
