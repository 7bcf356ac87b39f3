"""Worker processes that draw from a user's generator, each with random streams of its own."""

import gc
import multiprocessing
import pickle
import random
import signal
import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeAlias

import numpy as np

from .._data.sample import Sample

# Two batches of this many distinct traces are not equal by chance.
_MIN_DISTINCT = 8

Take: TypeAlias = Callable[[Sample], None]
Draw: TypeAlias = Callable[[int, Take], None]


def gather(draw: Draw, shares: Sequence[int], take: Take) -> None:
    """Runs `draw` in one process per share of the traces, and gives `take` their batches.

    However this ends, no worker is left. A pool would wait for running tasks, or for a dead one.
    """
    workers: dict[Any, multiprocessing.Process] = {}
    try:
        for share in shares:
            reader, writer = multiprocessing.Pipe(duplex=False)
            with writer:
                worker = multiprocessing.Process(target=_work, args=(draw, share, reader, writer))
                worker.start()
                workers[reader] = worker
        busy, firsts = list(workers), dict[Any, Sample]()
        while busy:
            for ready in wait(busy):
                batch = _receive(ready, workers[ready])
                if batch is None:
                    busy.remove(ready)
                    continue
                if ready not in firsts:
                    _warn_of_duplicates(batch, firsts.values())
                    firsts[ready] = batch
                take(batch)
    finally:
        for reader, worker in workers.items():
            worker.kill()
            worker.join()
            reader.close()


def _receive(reader: Any, worker: multiprocessing.Process) -> Sample | None:
    try:
        message: Sample | _Failure | None = reader.recv()
    except EOFError:
        worker.join()
        raise RuntimeError(f"a worker process died, with exit code {worker.exitcode}") from None
    if isinstance(message, _Failure):
        raise message.error() from RuntimeError(f"in a worker process:\n{message.trace}")
    return message


def _warn_of_duplicates(batch: Sample, others: Iterable[Sample]) -> None:
    if batch in others and len(batch._core.collapse()) >= _MIN_DISTINCT:
        warnings.warn(
            "two worker processes drew the same traces: a generator that makes its own seeds, or "
            "uses neither `random` nor NumPy, must seed itself differently in each process",
            RuntimeWarning,
            stacklevel=2,
        )


def _work(draw: Draw, share: int, reader: Connection, writer: Connection) -> None:
    # With this end closed, sending fails if the parent is killed, and the worker ends too.
    reader.close()
    # Ctrl-C reaches every process of the terminal. The parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        _reseed()
        draw(share, writer.send)
    except BaseException as error:
        writer.send(_Failure.of(error))
    else:
        writer.send(None)


def _reseed() -> None:
    """Seeds every random number generator in the process, whoever holds it, from the system."""
    for held in gc.get_objects():
        if issubclass(type(held), random.Random):
            held.seed()
        elif issubclass(type(held), np.random.BitGenerator):
            held.state = type(held)().state


@dataclass(frozen=True)
class _Failure:
    """An exception on its way to the parent."""

    pickled: bytes
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "_Failure":
        # Plain pickling calls the class with `args`, which not every constructor takes.
        for form in (error, (type(error), error.args, vars(error))):
            try:
                failure = cls(pickle.dumps(form), traceback.format_exc())
                if str(failure.error()) == str(error):
                    return failure
            except Exception:
                continue
        stand_in = RuntimeError(f"the generator raised {error!r}, which cannot be pickled")
        return cls(pickle.dumps(stand_in), "".join(traceback.format_exception(error)))

    def error(self) -> BaseException:
        form = pickle.loads(self.pickled)
        if isinstance(form, BaseException):
            return form
        kind, args, attributes = form
        error: BaseException = kind.__new__(kind, *args)
        error.args = args
        vars(error).update(attributes)
        return error
