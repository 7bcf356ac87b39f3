"""A generator as the learners see it: so many traces at a time, as counts."""

from decimal import Decimal

import numpy as np

from .. import _native
from .._data.sample import Sample
from .._data.symbols import Symbol
from .._model.model import MAX_ALPHABET
from .._native import LimitError
from .._util import checks
from .._util.job import bar
from ._generators import Generator, checked, draw_batches, simple_generator

# The most traces: in one draw by counts, and in all from a user's generator.
_MAX_SIMULATED = 2**127 - 1
_MAX_RECORDED = 10**9


class Source:
    """Draws for one learner, and counts the traces drawn."""

    def __init__(self, generator: Generator, alphabet_size: int, progress: bool | None) -> None:
        self._progress = progress
        self._generator = checked("sample_generator", generator)
        self._known = simple_generator(generator)
        self.words_drawn = 0
        size = checks.integer("alphabet_size", alphabet_size, 1, MAX_ALPHABET)
        self.symbols: tuple[Symbol, ...] = tuple(range(size))
        own = self._known._pdfa.symbols if self._known else ()
        if len(own) == size:
            self.symbols = own
        elif own != self.symbols[: len(own)]:
            raise ValueError(
                f"alphabet_size is {size}, but the alphabet of the generator's model has "
                f"{len(own)} symbols"
            )

    @property
    def simulated(self) -> bool:
        return self._known is not None

    def ensure_can_draw(self, n: int, caps: str) -> None:
        """Refuses, before any is drawn, more traces than the generator could ever return."""
        limit = _MAX_SIMULATED if self._known else _MAX_RECORDED
        if n > limit:
            how = (
                "counts of 128 bits hold" if self._known else "a generator of your own is asked for"
            )
            raise LimitError(
                f"this needs {spell(n)} traces, and {how} at most {spell(limit)}: set {caps} to "
                "draw fewer, without the guarantee"
            )

    def draw(self, n: int) -> _native.Sample | tuple[_native.Model, int, int]:
        self.words_drawn += n
        if self._known:
            return self._known._pdfa._core, n, self._known._next_seed()
        return self._record(n)

    def _record(self, n: int) -> _native.Sample:
        # Parts of similar size are joined as they come, so memory follows the distinct traces.
        parts: list[_native.Sample] = []
        progress, done = bar("drawing", self._progress), 0

        def take(batch: Sample) -> None:
            nonlocal done
            part = self._over_alphabet(batch)
            while parts and len(parts[-1]) <= 2 * len(part):
                part = parts.pop().concat(part).collapse()
            parts.append(part)
            done += batch.total
            if progress:
                progress.show(done, n)

        try:
            draw_batches(self._generator, n, take, collapse=True)
        finally:
            if progress:
                progress.close()
        whole = parts.pop()
        while parts:
            whole = parts.pop().concat(whole)
        return whole

    def _over_alphabet(self, batch: Sample) -> _native.Sample:
        """The batch with the learner's numbering of the symbols."""
        core, size = batch._core.over(self.symbols), len(self.symbols)
        codes = core.codes()
        if (codes >= size).any():
            raise ValueError(
                f"the generator returned the symbol {core.symbols()[codes[codes >= size][0]]!r}, "
                f"which is outside the alphabet 0 .. {size - 1}"
            )
        words = _native.Sample.from_arrays(self.symbols, codes, core.offsets().view(np.uintp))
        return words.with_counts(batch.counts.astype(np.uint64))


def spell(n: int) -> str:
    """A number of traces for a message."""
    return f"{n:,}" if n < 10**24 else f"{Decimal(n):.2e}"
