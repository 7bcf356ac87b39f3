"""The counted prefix trie."""

from .. import _native
from .._util import checks
from .._util.job import job
from .._util.text import counted
from .sample import Words, as_sample
from .symbols import Word


class PrefixTrie:
    """How many traces of a sample equal, or start with, any given trace.

    Args:
        sample: The traces.
        depth: Keep only prefixes of up to this many symbols. Asking for a longer one is an error.
    """

    __slots__ = ("_core", "_depth", "_sample")

    def __init__(
        self,
        sample: Words,
        depth: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self._sample = as_sample(sample)
        self._depth = checks.optional_integer("depth", depth)
        self._core = _native.Trie(
            self._sample._core, self._depth, job("indexing", threads, progress)
        )

    @property
    def total(self) -> int:
        """The number of traces."""
        return self._sample.total

    @property
    def nb_nodes(self) -> int:
        """The number of distinct prefixes, the empty one included."""
        return self._core.nb_nodes()

    def count(self, word: Word) -> int:
        """How many traces equal `word`."""
        return self._count(word, complete=True)

    def prefix_count(self, word: Word) -> int:
        """How many traces start with `word`."""
        return self._count(word, complete=False)

    def _count(self, word: Word, *, complete: bool) -> int:
        prefix = as_sample([word], self._sample.symbols)
        if self._depth is not None and len(prefix.codes) > self._depth:
            raise ValueError(
                f"the trace has {len(prefix.codes)} symbols, and the trie's depth is {self._depth}"
            )
        return self._core.count(prefix._core, complete)

    def __reduce__(self) -> tuple[type["PrefixTrie"], tuple[Words, int | None]]:
        return PrefixTrie, (self._sample, self._depth)

    def __repr__(self) -> str:
        return f"<PrefixTrie: {counted(self.total, 'trace')}, {counted(self.nb_nodes, 'node')}>"
