"""Every learner and every kind of saved file. To add one, add a line to `KINDS`."""

import dataclasses
import itertools
from collections.abc import Callable
from functools import partial

import dask.dataframe
import numpy as np
import pdfalearn.dask
from pdfalearn import (
    PDFA,
    Alergia,
    Classifier,
    Detector,
    Generator,
    Monitor,
    OnlineLearner,
    Predictor,
    Sample,
    cluster,
    learn,
    learn_mdp,
    learn_pdfa,
    pac,
)

from tests.support.loans import OPENING, as_cases, loans
from tests.support.machines import VENDING, random_runs

# Traces can return to state 0, so a first step and a later one can take the same edge.
SOURCE = PDFA(2, 3, {0: {0: (1, 0.7), 1: (0, 0.3)}, 1: {1: (0, 0.4), 2: (2, 0.6)}})


def plain(n):
    return SOURCE.sample(n, seed=0)


def marked(n, draw):
    """Traces whose marks are `draw(rng, symbol, position)`."""
    rng, traces = np.random.default_rng(0), plain(n)
    marks = [[draw(rng, x, position) for position, x in enumerate(trace)] for trace in traces]
    return Sample(traces, marks=marks)


def reals(n):
    return marked(n, lambda rng, symbol, _: rng.exponential(1 + symbol))


def durations(n):
    """As with `read(durations=True)`, the first event of a trace has no mark."""
    return marked(n, lambda rng, symbol, at: rng.exponential(1 + symbol) if at else None)


def categories(n):
    return marked(n, lambda rng, symbol, _: "yes" if rng.random() < 0.3 * symbol else "no")


def attributes(n):
    return as_cases(loans(n))


def runs(n):
    steps = random_runs(VENDING, n)
    inputs, outputs = ([[step[side] for step in run] for run in steps] for side in (0, 1))
    return Sample(inputs, marks=outputs)


def scores(model, sample):
    return model.report, model.log_probability(sample).tolist()


def alarms(detector, sample):
    pvalues = [detector.pvalues(sample, complete).tolist() for complete in (True, False)]
    return pvalues, detector.detect(sample).to_frame().rows(), detector.model.report, str(detector)


def predictions(predictor, sample):
    nows = [None] if sample.start_times is None else [None, 2 * OPENING]
    return [predictor.predict(sample, now=now).rows() for now in nows], predictor.rules().rows()


def classes(classifier, sample):
    chances = [classifier.predict_proba(sample, complete).tolist() for complete in (True, False)]
    return chances, str(classifier)


def classifier(sample, threads):
    return Classifier.fit(sample, [len(trace) > 3 for trace in sample], threads=threads)


def scores_of_model(learner, sample):
    return scores(learner.model(), sample)


def open_cases(monitor, sample):
    return monitor.counts, monitor.open_cases, alarms(monitor.detector, sample)


@dataclasses.dataclass(frozen=True)
class Kind:
    """How to make something that can be saved, and how to use it.

    Attributes:
        make: Takes a sample and `threads`.
        data: The functions that make the samples to try it on.
        ask: Takes what was made and a sample, and gives answers that can be compared with `==`.
    """

    make: Callable
    data: tuple[Callable, ...] = (plain, reals, durations, categories)
    ask: Callable = scores


class Replay(Generator):
    """Gives the traces of a sample again and again."""

    def __init__(self, sample):
        self.traces = itertools.cycle(sample)

    def sample(self, n=1):
        return list(itertools.islice(self.traces, n))


def drawing(learner, **options):
    """Adapts a PAC learner that draws from a generator. These take no `threads`."""
    shared = {"alphabet_size": 3, "n": 3, "mu": 0.2, "epsilon": 0.1}
    return lambda sample, threads: learner(sample_generator=Replay(sample), **shared, **options)


def online(sample, threads):
    learner = OnlineLearner()
    learner.update(sample)
    learner.model(threads=threads)
    return learner


def monitor(sample, threads):
    result = Monitor(Detector.fit(sample, seed=0, threads=threads))
    for case, trace in enumerate(sample[:20]):
        result.push(case, trace[0], time=case)
    return result


def on_dask(sample, threads):
    events = dask.dataframe.from_pandas(sample.to_frame().to_pandas(), npartitions=2)
    mark = {"mark": "mark"} if sample.mark_kind else {}
    return pdfalearn.dask.learn(events, seed=0, threads=threads, **mark)


def until_proved(sample, threads):
    return pac.learn_until(Replay(sample), epsilon=0.5, delta=0.1, threads=threads)


CAPS = {"n1_max_debug": 5000, "n2_max_debug": 5000, "m0_max_debug": 500}
PALMER = drawing(learn_pdfa, delta_1=0.1, delta_2=0.1, **CAPS)
CLARK = drawing(pac.clark_thollard, delta=0.1, expected_length=6, max_words=5000)
RON = partial(pac.ron_singer_tishby, mu=0.2, m0=50, gamma_min=0.001)

KINDS = {
    "learn": Kind(learn),
    "learn, Alergia": Kind(partial(learn, test=Alergia())),
    "learn, max_states": Kind(partial(learn, max_states=1)),
    "learn, refine": Kind(partial(learn, refine=True), (plain, durations)),
    "learn, no smoothing": Kind(partial(learn, smoothing=False)),
    "refit": Kind(SOURCE.refit),
    "OnlineLearner": Kind(online, ask=scores_of_model),
    "dask.learn": Kind(on_dask, (plain, durations)),
    "learn_mdp": Kind(learn_mdp, (runs,)),
    "learn_pdfa": Kind(PALMER, (plain,)),
    "pac.clark_thollard": Kind(CLARK, (plain,)),
    "pac.balle": Kind(partial(pac.balle, n=4, delta=0.05)),
    "pac.ron_singer_tishby": Kind(RON, (plain,)),
    "pac.learn_until": Kind(until_proved, (plain,)),
    "Detector": Kind(partial(Detector.fit, seed=0), ask=alarms),
    "Classifier": Kind(classifier, ask=classes),
    "cluster": Kind(partial(cluster, k=2), (plain, durations), classes),
    "Monitor": Kind(monitor, (plain, durations), open_cases),
    "Predictor": Kind(Predictor.fit, (plain, durations), predictions),
    "Predictor, outcomes": Kind(partial(Predictor.fit, outcomes="pay"), (attributes,), predictions),
}
