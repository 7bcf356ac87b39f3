"""Threads, processes, Ctrl-C and progress."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pdfalearn import _native, learn

from tests.support.automata import random_pdfa
from tests.support.marked_automata import random_gpdfa

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

PRELUDE = """
from pdfalearn import GPDFA, PDFA, Exponential, learn
model = PDFA(2, 2, {0: {0: (1, 0.4), 1: (2, 0.6)}, 1: {0: (2, 0.3), 1: (1, 0.7)}})
timed = GPDFA(model, {(state, symbol): Exponential(1) for state in (0, 1) for symbol in (0, 1)})
"""


def run(script):
    """The output of a script in a process of its own, where a hang or a crash fails one test."""
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize(
    "target",
    [random_pdfa(0, 10, 4), random_gpdfa(0, 6, "log-normal"), random_gpdfa(0, 6, "categories")],
    ids=repr,
)
def test_no_result_depends_on_the_thread_count(target):
    def results(threads):
        sample = target.sample(30_000, seed=0, threads=threads)
        model = learn(sample, threads=threads)
        return sample, model, model.log_probability(sample, threads=threads).tobytes()

    assert results(1) == results(2) == results(5)


def test_python_threads_share_a_fresh_model():
    def work(model):
        return model.log_probability(model.sample(20_000, seed=0))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, [random_pdfa(1, 300, 4)] * 8))
    assert all(np.array_equal(result, results[0]) for result in results)


@posix
def test_a_fork_after_parallel_work():
    script = """
import multiprocessing
def work(model):
    return learn(model.sample(100_000, seed=0, threads=2), threads=2)
before = [work(model), work(timed)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, [model, timed]) == before)
"""
    assert run(script) == ["True"]


@posix
def test_no_frame_hangs_in_a_forked_child():
    script = """
import multiprocessing
from pdfalearn import Detector, Predictor
sample = model.sample(300, seed=0)
detection, predictor = Detector.fit(sample, seed=0).detect(sample), Predictor.fit(sample)
calls = [model.to_frame, detection.to_frame, lambda: model.attribution(0), sample.to_frame]
calls.append(lambda: predictor.predict(sample))
def work(index):
    try:
        calls[index]()
    except RuntimeError as error:
        return "spawn" in str(error)
assert not any(map(work, range(5)))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(all(pool.map(work, range(5))))
"""
    assert run(script) == ["True"]


def test_every_module_takes_polars_from_the_one_that_guards_it():
    files = Path(_native.__file__).parent.rglob("*.py")
    direct = [
        file.name for file in files if re.search(r"(?m)^ *import polars( as|$)", file.read_text())
    ]
    assert direct == ["polars.py"]


@posix
@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("", "model.sample(100_000_000, threads=1)"),
        ("", "timed.sample(10_000_000, threads=2)"),
        ("", "model.most_probable(10**7)"),
        ("words = timed.sample(3_000_000)", "learn(words, threads=1)"),
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_things_working(setup, call):
    # The signal comes from a Python thread, which can run only if the call released the GIL.
    script = f"""
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
{setup}
threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
    print("finished")
except KeyboardInterrupt:
    print("stopped", len(model.sample(100_000)))
"""
    assert run(script) == ["stopped", "100000"]


def test_a_cancelled_call_does_not_run_to_its_end():
    class Impatient:
        def show(self, done, total):
            raise KeyboardInterrupt

        def close(self):
            self.closed = True

    bar = Impatient()
    # Left alone, this search would end in a LimitError.
    with pytest.raises(KeyboardInterrupt):
        random_pdfa(0, 5, 8)._core.most_probable(10**7, _native.Job(1, bar))
    assert bar.closed


def test_progress_shows_only_when_asked(capsys):
    model = random_pdfa(0, 10, 4, stop=(0.01, 0.02))
    model.sample(300_000, threads=1)
    assert capsys.readouterr() == ("", "")
    model.sample(300_000, threads=1, progress=True)
    assert "sampling" in capsys.readouterr().err


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys
learn(timed.sample(100)).next_events([])
print(*{"graphviz", "matplotlib", "polars", "scipy", "tqdm"} & set(sys.modules))
"""
    assert run(script) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_a_draw_past_a_cap_on_memory_is_refused():
    script = """
import resource
from pdfalearn import MDP, LimitError
device = MDP({0: {"a": {"x": (0, 0.5), "y": (0, 0.5)}}})
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, used + 10**8))
for draw in (
    lambda: device.sample(5 * 10**6, 30),
    lambda: device.sample(70_000, 30),
    lambda: device.sample(1, 10**7),
    lambda: model.sample(10**7),
    lambda: model.sample(2000, prefix=[0] + [1] * 20_000),
    lambda: timed.sample(5 * 10**6),
    lambda: model.most_probable(10**5),
):
    try:
        draw()
    except LimitError as error:
        print("may not have" in str(error) or "this machine has" in str(error))
"""
    assert run(script) == ["True"] * 7
