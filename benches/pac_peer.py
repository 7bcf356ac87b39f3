"""Sampling and Palmer and Goldberg's learner, against the pdfa-learning package.

It needs `pip install --no-deps pdfa-learning`. The peer takes minutes to learn.
"""

import logging
import multiprocessing
import os
import signal
from argparse import ArgumentParser
from multiprocessing.connection import Connection

import pdfalearn
from pdfa_learning import pdfa as peer_pdfa
from pdfa_learning.learn_pdfa import base as peer_learning
from pdfa_learning.learn_pdfa.utils import generator as peer_generators

from benches.support.common import (
    best_times,
    print_table,
    scaled,
    seconds,
)

logging.disable(logging.INFO)  # The peer logs every step.

TRANSITIONS = {0: {0: (1, 0.4), 1: (2, 0.6)}, 1: {0: (2, 0.3), 1: (1, 0.7)}}
OURS = pdfalearn.PDFA(2, 2, TRANSITIONS)
# The peer spells out the end, as symbol -1 into state -1.
THEIRS = peer_pdfa.PDFA(3, 2, {**TRANSITIONS, 2: {-1: (-1, 1.0)}})
OPTIONS = {
    "alphabet_size": 2,
    "epsilon": 0.4,
    "delta_1": 0.2,
    "delta_2": 0.2,
    "mu": 0.1,
    "n": 3,
    "n1_max_debug": 3000000,
    "n2_max_debug": 1000000,
    "m0_max_debug": 3000000 / 10,
}


def sampling() -> None:
    peer, many, few = (
        peer_generators.SimpleGenerator(THEIRS),
        scaled(5_000_000, 1000),
        scaled(20_000, 100),
    )
    times = best_times(
        lambda: peer.sample(few),
        lambda: OURS.sample(many, threads=1),
        lambda: OURS.sample(many),
        rounds=3,
    )
    rates = [words / time for words, time in zip((few, many, many), times, strict=True)]
    names = "pdfa-learning's SimpleGenerator", "PDFA.sample, one thread", "PDFA.sample"
    print_table(
        ["sampler", "traces per second", "ratio"],
        (
            [name, f"{rate:,.0f}", f"{rate / rates[0]:,.0f}"]
            for name, rate in zip(names, rates, strict=True)
        ),
    )


def learn_ours() -> pdfalearn.PDFA:
    generator = pdfalearn.MultiprocessedGenerator(pdfalearn.SimpleGenerator(OURS), nb_processes=8)
    return pdfalearn.learn_pdfa(sample_generator=generator, **OPTIONS)


def learn_theirs(result: Connection) -> None:
    # In a group of its own, so that its workers can be stopped with it.
    os.setpgrp()
    generator = peer_generators.MultiprocessedGenerator(
        peer_generators.SimpleGenerator(THEIRS), nb_processes=8
    )
    algorithm = peer_learning.Algorithm.PALMER
    result.send(None)
    result.send(
        seconds(lambda: peer_learning.learn_pdfa(algorithm, sample_generator=generator, **OPTIONS))
    )


def learning(patience: float | None) -> None:
    reader, writer = multiprocessing.Pipe(duplex=False)
    with writer:
        peer = multiprocessing.Process(target=learn_theirs, args=(writer,))
        peer.start()
    reader.recv()
    try:
        theirs, over = (reader.recv(), "") if reader.poll(patience) else (patience, "over ")
    finally:
        os.killpg(peer.pid, signal.SIGKILL)
        peer.join()
    models = [learn_ours() for _ in range(scaled(100, 1))]
    (ours,) = best_times(learn_ours)
    error = max(pdfalearn.distance(OURS, model, "l1").high for model in models)
    states = ", ".join(map(str, sorted({model.nb_states for model in models})))
    print_table(
        ["pdfa-learning, s", "learn_pdfa, s", "ratio", "states", "largest L1 of 100 runs"],
        [
            [
                f"{over}{theirs:.0f}",
                f"{ours:.4f}",
                f"{over}{theirs / ours:,.0f}",
                states,
                f"{error:.4f}",
            ]
        ],
    )


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--patience",
        type=float,
        default=scaled(None, 0.1),
        help="stop the peer after this many seconds",
    )


PARTS = [sampling, learning]
