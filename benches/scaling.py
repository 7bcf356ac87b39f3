"""How each call's CPU time and memory grow with ten times the traces, length, alphabet or states.

It needs Linux with glibc, to measure the peak memory of one call.
"""

import ctypes
import gc
import pickle
import re
import tempfile
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pdfalearn

from benches.support.common import cpu_seconds_and_peak, print_table, scaled
from tests.support.automata import random_pdfa

GOAL = 13
# Less memory than this is lost among the allocator's own pages.
LEAST_MEGABYTES = 1.0
# A call is repeated until it has had this many seconds, or this many rounds.
ENOUGH_SECONDS, ENOUGH_ROUNDS = 0.1, scaled(5, 2)


@dataclass(frozen=True)
class Source:
    """A random target, and what the calls are given of it."""

    words: int = 5000
    length: int = 10
    alphabet: int = 10
    states: int = 20

    @cached_property
    def target(self) -> pdfalearn.PDFA:
        stop = (0.5 / self.length, 1.5 / self.length)
        return random_pdfa(0, self.states, self.alphabet, max(4, self.alphabet // 10), stop)

    @cached_property
    def a(self) -> pdfalearn.Sample:
        return self.target.sample(self.words, seed=1)

    @cached_property
    def b(self) -> pdfalearn.Sample:
        return self.target.sample(self.words, seed=2)

    @cached_property
    def timed(self) -> pdfalearn.Sample:
        both = self.a + self.b
        marks = np.random.default_rng(0).lognormal(both.codes % 3)
        return pdfalearn.Sample._wrap(both._core.with_marks(marks, None, False))

    @cached_property
    def changed(self) -> pdfalearn.Sample:
        """Traces in which the commonest symbol is rarer."""
        return self.target.adjust(self.symbol, odds=0.5).sample(self.words, seed=3)

    @cached_property
    def symbol(self) -> int | str:
        return self.a.symbols[np.bincount(self.a.codes).argmax()]

    @cached_property
    def lists(self) -> list[tuple[int | str, ...]]:
        return list(self.a)

    @cached_property
    def model(self) -> pdfalearn.Model:
        """The target's graph, with the probabilities and the smoothing of a learned model."""
        return self.target.refit(self.a)

    @cached_property
    def detector(self) -> pdfalearn.Detector:
        return pdfalearn.Detector.fit(self.a, seed=0, threads=1)


SOURCES = {
    "words": Source(words=10_000),
    "length": Source(words=2000),
    "alphabet": Source(alphabet=100),
    "states": Source(states=100),
}

# A call is given its source, a copy of the model that has cached nothing, and a folder.
Call = Callable[[Source, pdfalearn.Model, Path], object]


def round_trip(sample: pdfalearn.Sample, path: Path) -> object:
    sample.write(path)
    return pdfalearn.read(path)


def save_and_load(model: pdfalearn.Model, path: Path) -> object:
    model.save(path)
    return pdfalearn.load(path)


def distance(metric: str) -> Call:
    return lambda s, m, _: pdfalearn.distance(
        s.target, m, metric, tolerance=0.01, seed=0, threads=1
    )


def compare(a: pdfalearn.Sample, b: pdfalearn.Sample) -> object:
    return pdfalearn.compare(a, b, n_resamples=999, seed=0, threads=1)


CALLS: dict[str, Call] = {
    "Sample": lambda s, *_: pdfalearn.Sample(s.lists),
    "write and read, traces": lambda s, _, folder: round_trip(s.a, folder / "traces.txt"),
    "write and read, CSV": lambda s, _, folder: round_trip(s.a, folder / "events.csv"),
    "summary": lambda s, *_: s.a.summary(),
    "map": lambda s, *_: s.a.map(lambda symbol: f"s{symbol}"),
    "PrefixTrie": lambda s, *_: pdfalearn.PrefixTrie(s.a).nb_nodes,
    "learn": lambda s, *_: pdfalearn.learn(s.a, threads=1),
    "learn, marks": lambda s, *_: pdfalearn.learn(s.timed, threads=1),
    "OnlineLearner.update": lambda s, *_: pdfalearn.OnlineLearner().update(s.timed),
    "pac.balle": lambda s, *_: pdfalearn.pac.balle(s.a, n=s.states, delta=0.05, threads=1),
    "log_probability": lambda s, m, _: m.log_probability(s.b, threads=1),
    "sample": lambda s, m, _: m.sample(s.words, seed=0, threads=1),
    "sample_counts": lambda s, m, _: m.sample_counts(s.words, seed=0),
    "most_probable": lambda s, m, _: m.most_probable(s.words // 100),
    "entropy": lambda s, m, _: m.entropy(),
    "reach": lambda s, m, _: m.reach(s.symbol),
    "expected_count": lambda s, m, _: m.expected_count(s.symbol),
    "time_to": lambda s, m, _: m.time_to().median,
    "attribution": lambda s, m, _: m.attribution(s.symbol),
    "to_frame": lambda s, m, _: m.to_frame(s.b),
    "state_frame": lambda s, m, _: m.state_frame(s.b),
    "refit": lambda s, m, _: m.refit(s.b, threads=1),
    "adjust": lambda s, m, _: m.adjust(s.symbol, odds=2),
    "save and load": lambda s, m, folder: save_and_load(m, folder / "model.json"),
    "to_graphviz": lambda s, m, _: pdfalearn.to_graphviz(m),
    **{f"distance, {name}": distance(name) for name in ("kl", "tv", "l2", "linf", "prefix_linf")},
    "distinguishability": lambda s, *_: pdfalearn.distinguishability(s.target),
    "certify": lambda s, m, _: pdfalearn.certify(m, s.b, structure=False, seed=0, threads=1),
    "certify, structure": lambda s, m, _: pdfalearn.certify(m, s.b, seed=0, threads=1),
    "certify, mu": lambda s, m, _: pdfalearn.certify(
        m, s.b, mu=0.2, structure=False, seed=0, threads=1
    ),
    "discrepancy": lambda s, *_: pdfalearn.discrepancy(s.a, s.b, threads=1),
    "discrepancy, factors": lambda s, *_: pdfalearn.discrepancy(
        s.a, s.b, events="factors", threads=1
    ),
    "discrepancy, marks": lambda s, *_: pdfalearn.discrepancy(
        s.timed[::2], s.timed[1::2], threads=1
    ),
    "compare": lambda s, *_: compare(s.a, s.b),
    "compare, different": lambda s, *_: compare(s.a, s.changed),
    "compare, marks": lambda s, *_: compare(s.timed[::2], s.timed[1::2]),
    "change_points": lambda s, *_: pdfalearn.change_points(s.a + s.changed, seed=0, threads=1),
    "change_points, marks": lambda s, *_: pdfalearn.change_points(s.timed, seed=0, threads=1),
    "Detector.fit": lambda s, *_: pdfalearn.Detector.fit(s.a, seed=0, threads=1),
    "detect": lambda s, *_: s.detector.detect(s.b, threads=1),
}


def cost(call: Call, source: Source, folder: Path) -> tuple[float, float]:
    """The least CPU seconds of some rounds, and the least megabytes that one added at its peak."""
    times: list[float] = []
    peaks: list[float] = []
    # The first round also makes the inputs, and imports what the call needs.
    while len(times) < 2 or (len(times) < ENOUGH_ROUNDS and sum(times[1:]) < ENOUGH_SECONDS):
        model = pickle.loads(pickle.dumps(source.model))
        spent, peak = cpu_seconds_and_peak(partial(call, source, model, folder))
        times.append(spent)
        peaks.append(peak)
    return min(times), max(min(peaks), LEAST_MEGABYTES)


def row(name: str, small: Source, large: Source, folder: Path) -> list[str]:
    (short, little), (long, much) = (cost(CALLS[name], size, folder) for size in (small, large))
    ratios = [f"**{r:.1f} ×**" if r > GOAL else f"{r:.1f} ×" for r in (long / short, much / little)]
    return [name, f"{long * 1e3:,.1f}", ratios[0], f"{much:,.0f}", ratios[1]]


def growth(grown: list[str], calls: str, start: int | None) -> None:
    warnings.simplefilter("ignore")
    # M_ARENA_MAX: the memory that other threads have freed could not be given back before a call.
    ctypes.CDLL(None).mallopt(-8, 1)
    # A collection takes longer the more inputs are kept, whichever call it falls in.
    gc.disable()
    names = [name for name in CALLS if re.search(calls, name)]
    for what in grown:
        size = start or getattr(SOURCES[what], what)
        small, large = (replace(SOURCES[what], **{what: n}) for n in (size, 10 * size))
        with tempfile.TemporaryDirectory() as folder:
            print_table(
                [f"{what}, {size:,} to {10 * size:,}", "ms", "growth", "MB", "growth"],
                (row(name, small, large, Path(folder)) for name in names),
            )


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--grown",
        nargs="+",
        choices=SOURCES,
        default=scaled(list(SOURCES), ["words"]),
        help="what grows (default: each in turn)",
    )
    parser.add_argument("--calls", default="", help="a regular expression for their names")
    parser.add_argument(
        "--start", type=int, default=scaled(None, 200), help="the smaller number of what grows"
    )


PARTS = [growth]
