import multiprocessing
import os
import random
import time

import numpy as np
import pytest
from pdfalearn import Generator, MultiprocessedGenerator, SimpleGenerator

from tests.support.automata import REBER

# Python 3.12 and 3.13 warn of forking beside the threads of other tests' libraries.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

MODULE_STREAM = np.random.default_rng(0)


class Streams(Generator):
    """Each word holds the process and one number from every kind of random stream."""

    def __init__(self):
        self.python, self.numpy = random.Random(0), np.random.default_rng(0)
        self.legacy, self.simple = np.random.RandomState(0), SimpleGenerator(REBER, seed=0)

    def word(self):
        streams = self.python, self.numpy, self.legacy, random, np.random, MODULE_STREAM
        numbers = [int(stream.random() * 2**53) for stream in streams]
        return [os.getpid(), str(list(self.simple.sample(20))), *numbers]

    def sample(self, n=1):
        return [self.word() for _ in range(n)]


class OutageError(Exception):
    def __init__(self, host, code):
        super().__init__(f"{host} is down")
        self.code = code


class Acting(Generator):
    def __init__(self, act):
        self.act = act

    def sample(self, n=1):
        return self.act(n)


def fail_or_hang(n):
    if n == 1:
        raise OutageError("db", 503)
    time.sleep(600)


def die(_):
    os._exit(3)


def count_up(n):
    return [[i] for i in range(n)]


def test_a_seed_fixes_the_series_of_draws():
    first, second = SimpleGenerator(REBER, seed=1), SimpleGenerator(REBER, seed=1)
    draws = [first.sample(50), first.sample(50)]
    assert draws[0] != draws[1]
    assert draws == [second.sample(50), MultiprocessedGenerator(second, 8).sample(50)]
    assert len(first.sample()) == 1


def test_workers_are_real_and_no_stream_repeats():
    generator = MultiprocessedGenerator(Streams(), nb_processes=3)
    words = [*generator.sample(10), *generator.sample(2), *generator.sample(0)]
    processes, *streams = map(set, zip(*words, strict=True))
    assert len(processes - {os.getpid()}) == 5
    assert [len(stream) for stream in streams] == [12] * 7
    assert not multiprocessing.active_children()


def test_an_exception_arrives_intact_and_ends_the_other_workers():
    with pytest.raises(OutageError, match="db is down") as caught:
        MultiprocessedGenerator(Acting(fail_or_hang), nb_processes=2).sample(3)
    assert caught.value.code == 503
    assert "fail_or_hang" in str(caught.value.__cause__)
    assert not multiprocessing.active_children()


def test_a_dead_worker_is_an_error():
    with pytest.raises(RuntimeError, match="exit code 3"):
        MultiprocessedGenerator(Acting(die), nb_processes=2).sample(4)
    assert not multiprocessing.active_children()


def test_workers_that_repeat_each_other_are_noticed():
    with pytest.warns(RuntimeWarning, match="drew the same traces"):
        MultiprocessedGenerator(Acting(count_up), nb_processes=2).sample(100)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="abstract"):
        Generator()
    with pytest.raises(TypeError, match="pdfa must be a PDFA"):
        SimpleGenerator([[0]])
    with pytest.raises(TypeError, match="generator must be a Generator"):
        MultiprocessedGenerator(REBER)
    with pytest.raises(ValueError, match="nb_processes must be at least 1"):
        MultiprocessedGenerator(SimpleGenerator(REBER), 0)
