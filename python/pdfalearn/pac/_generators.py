"""Sources of traces, for the learners that draw their own."""

import abc
import functools
import random
from collections.abc import Iterable

from .._data.sample import Sample, Words, as_sample
from .._model.model import PDFA, Model
from .._util import checks
from . import _workers
from ._workers import Take

# A user's generator is asked for at most this many traces at a time.
_BATCH = 50_000
_MAX_PROCESSES = 256


class Generator(abc.ABC):
    """A source of independent traces. Subclass it for a system of your own.

    The PAC learners expect its symbols to be `0 .. alphabet_size - 1`.
    """

    @abc.abstractmethod
    def sample(self, n: int = 1) -> Words:
        """`n` fresh traces."""


class SimpleGenerator(Generator):
    """The traces of a known model. The PAC learners draw them by counts, so any number is cheap.

    Args:
        pdfa: The model, a `PDFA`.
        seed: Fixes the whole series of draws. Each draw still differs from the one before.
    """

    def __init__(self, pdfa: Model, seed: int | None = None) -> None:
        self._pdfa = checks.instance("pdfa", pdfa, PDFA)
        self._seeds = random.Random(checks.seed(seed))

    def sample(self, n: int = 1) -> Sample:
        """`n` fresh traces."""
        return self._pdfa.sample(checks.integer("n", n), seed=self._next_seed())

    def _next_seed(self) -> int:
        return self._seeds.getrandbits(64)


class MultiprocessedGenerator(Generator):
    """Another generator, run in parallel.

    A `SimpleGenerator` already uses every core, and is called as it is. Any other is copied into
    worker processes, which last for one draw. There every random number generator of `random` and
    NumPy is seeded afresh, so the workers' traces differ, and no seed repeats them.

    Args:
        generator: The source. Unless processes start by forking, it must be picklable.
        nb_processes: The number of workers.
    """

    def __init__(self, generator: Generator, nb_processes: int = 4) -> None:
        self._generator = checked("generator", generator)
        self._nb_processes = checks.integer("nb_processes", nb_processes, 1, _MAX_PROCESSES)

    def sample(self, n: int = 1) -> Sample:
        """`n` fresh traces."""
        n = checks.integer("n", n)
        if known := simple_generator(self._generator):
            return known.sample(n)
        parts: list[Sample] = []
        self._draw(n, parts.append, collapse=False)
        return join(parts)

    def _draw(self, n: int, take: Take, *, collapse: bool) -> None:
        shares = [(n + worker) // self._nb_processes for worker in range(self._nb_processes)]
        draw = functools.partial(draw_batches, self._generator, collapse=collapse)
        _workers.gather(draw, [share for share in shares if share], take)


def checked(name: str, value: object) -> Generator:
    """`value`, if it is a `Generator`."""
    if not isinstance(value, Generator):
        hint = ": use SimpleGenerator(model)" if isinstance(value, PDFA) else ""
        raise TypeError(f"{name} must be a Generator, not {type(value).__name__}{hint}")
    return value


def simple_generator(generator: Generator) -> SimpleGenerator | None:
    """The `SimpleGenerator` whose traces `generator` returns unchanged, if there is one."""
    if isinstance(generator, MultiprocessedGenerator) and _is_plain(generator):
        return simple_generator(generator._generator)
    return generator if isinstance(generator, SimpleGenerator) and _is_plain(generator) else None


def _is_plain(generator: Generator) -> bool:
    """Whether `sample` is still the library's, and not that of a subclass."""
    method = getattr(generator.sample, "__func__", None)
    return method in (SimpleGenerator.sample, MultiprocessedGenerator.sample)


def draw_batches(generator: Generator, n: int, take: Take, *, collapse: bool) -> None:
    """Gives `take` the `n` traces of a user's generator, in batches, with counts if asked."""
    if isinstance(generator, MultiprocessedGenerator) and _is_plain(generator):
        return generator._draw(n, take, collapse=collapse)
    name = f"{type(generator).__name__}.sample"
    for start in range(0, n, _BATCH):
        size = min(_BATCH, n - start)
        words = generator.sample(size)
        if not isinstance(words, Iterable):
            raise TypeError(f"{name} must return traces, not {type(words).__name__}")
        batch = as_sample(words)
        if batch.total != size:
            raise ValueError(f"{name}({size}) returned {batch.total} traces")
        if batch.unfinished is not None and batch.unfinished.any():
            raise ValueError(
                f"{name} returned traces that are still open, and must give whole ones"
            )
        take(batch.without_marks()._collapsed() if collapse else batch)


def join(parts: list[Sample]) -> Sample:
    """All the rows, joined by halves so that none is copied often."""
    if len(parts) <= 1:
        return parts[0] if parts else Sample([])
    return join(parts[: len(parts) // 2]) + join(parts[len(parts) // 2 :])
