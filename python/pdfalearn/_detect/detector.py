"""Finds the traces that are unlike normal ones, by split conformal prediction.

A model learned from some normal traces scores the others, which are held out. A new trace's p-value
is `(1 + held-out traces that score as high) / (1 + held-out traces)` (Vovk et al., 2005).
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.sample import Sample, Words, as_sample
from .._data.symbols import Mark, Word
from .._model.gpdfa import GPDFA, from_core
from .._model.likeness import marks_lacking, refuse_unlike
from .._model.model import PDFA
from .._model.report import Report, open_details
from .._model.saved import Saved
from .._native import detector, monitoring
from .._stats.evidence import Evidence, evidence_of
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from .._util.text import Readable, counted
from .detection import Band, Detection, band_table, to_bands
from .explanation import Explanation, explain_rows

# The chance of a drift warning about traces that do not drift.
_DRIFT_ALPHA = 0.001


class Detector(Saved, Readable):
    """Tells which traces are unlike normal ones, and why. Make one with `Detector.fit`.

    It is immutable and picklable, and `load` reads back what `save` wrote.
    """

    __slots__ = ("_model",)
    _CORE = detector.Detector
    _core: detector.Detector

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("make a detector with Detector.fit(normal), or with load(path)")

    @classmethod
    def fit(
        cls,
        normal: Words,
        *,
        false_alarm_rate: float = 0.01,
        max_states: int | None = None,
        seed: int | None = None,
        check_drift: bool = True,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Detector:
        """Learn from a random part of the normal traces, and calibrate on the others.

        Args:
            normal: Traces, in the order in which they happened if that is known. Keep the
                duplicates, as rows or as counts. Marks are learned too. Open cases, copies and the
                sessions of one case are allowed for.
            false_alarm_rate: The chance that a new trace like these alarms is at most this, on
                average over the normal traces that might have been given.
            max_states: The most states that the model may have.
            seed: Decides which traces are held out.
            check_drift: Whether to warn if the traces change along the sample, which suggests that
                new ones will differ too. A collapsed sample has no order to check.
            threads: How many threads to use; by default, every core.
            progress: Whether to show a bar; by default, on a terminal or in a notebook.

        Raises:
            ValueError: The rate needs more traces. It takes about `2 / false_alarm_rate`.
        """
        rate = checks.fraction("false_alarm_rate", false_alarm_rate)
        max_states, seed = checks.optional_integer("max_states", max_states, 1), checks.seed(seed)
        normal, work = as_sample(normal), job("fitting", threads, progress)
        core = detector.Detector.fit(normal._core, rate, max_states, seed, work)
        if checks.flag("check_drift", check_drift) and normal.total == len(normal):
            _warn_of_drift(evidence_of(normal, threads), rate, work)
        training = core.model().training()
        assert training is not None
        report = Report(
            method="evidence",
            settings={"false_alarm_rate": rate, "max_states": max_states, "seed": seed},
            nb_states=core.model().nb_states(),
            words_drawn=training["traces"],
            details={"held_out": sum(band["traces"] for band in core.bands())}
            | open_details(core.model()),
        )
        return cls._wrap(core, report)._read_like(normal)

    def _adopt(self, core: detector.Detector, report: Report | None) -> None:
        self._core, self._report, self._model = core, report, from_core(core.model(), report)

    def _parts(self) -> list[Saved]:
        return [self._model]

    @property
    def model(self) -> PDFA | GPDFA:
        """The model that scores the traces. It was learned without the held-out ones."""
        return self._model

    @property
    def false_alarm_rate(self) -> float:
        """A trace alarms if its p-value is at most this."""
        return self._core.false_alarm_rate()

    @property
    def bands(self) -> tuple[Band, ...]:
        """The false alarms among the held-out traces by length, each ranked among the others."""
        return to_bands(self._core.bands())

    def pvalues(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[np.float64]:
        """For each row, the chance that a normal trace is as odd. It is never 0.

        A row that may still be open, by its times or because the sample says so, is judged as a
        running trace, unless it has been silent for longer than its state allows.

        With `complete=False` all the rows are traces that are still running. A trace's p-value
        then only falls as it grows, and the false-alarm rate holds if it is checked at every event.
        """
        return self.detect(sample, complete, threads=threads, progress=progress).pvalues.copy()

    def _scored(self, sample: Words) -> Sample:
        """`sample`, unless it lacks the marks or the meaning that the normal traces had."""
        sample = self._model._as_sample(sample)
        refuse_unlike(self, sample, marks_lacking(self._model, sample))
        return sample

    def predict(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[np.bool_]:
        """For each row, whether it alarms. `complete=False` is for running traces."""
        pvalues = self.pvalues(sample, complete, threads=threads, progress=progress)
        return pvalues <= self.false_alarm_rate

    def explain(
        self, word: Word, marks: Iterable[Mark] | None = None, complete: bool = True
    ) -> Explanation:
        """Where one trace goes wrong, what came there, and what was expected."""
        sample = as_sample([word], self._model.symbols)
        if marks is not None:
            sample = Sample(sample, marks=[marks], mark_kind=self._model.mark_kind)
        return next(
            explain_rows(self, self._scored(sample), [0], checks.flag("complete", complete))
        )

    def detect(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Detection:
        """The p-values, alarms and explanations of a whole sample, to print, plot or tabulate."""
        work = job("scoring", threads, progress)
        return self._detect(self._scored(sample), checks.flag("complete", complete), work)

    def _detect(self, sample: Sample, complete: bool, work: _native.Job) -> Detection:
        found = self._core.judge(sample._core, complete, work)
        found["pvalues"].flags.writeable = found["running"].flags.writeable = False
        return Detection(found["pvalues"], complete, found["running"], self, sample)

    def __eq__(self, other: object) -> bool:
        """Whether both store exactly the same model, rules and held-out scores."""
        if not isinstance(other, Detector):
            return NotImplemented
        return self._core.to_json(None) == other._core.to_json(None)

    def __hash__(self) -> int:
        return hash((self._model, self.false_alarm_rate))

    def __repr__(self) -> str:
        held_out = sum(band.traces for band in self.bands)
        return (
            f"<Detector: false-alarm rate {self.false_alarm_rate:g}, "
            f"{counted(self._model.nb_states, 'state')}, {held_out:,} traces held out>"
        )

    def __str__(self) -> str:
        return f"{repr(self)[1:-1]}\n{band_table(self.bands, 'held out')}"


def _warn_of_drift(evidence: Evidence, rate: float, work: _native.Job) -> None:
    changes = monitoring.change_points(evidence.sample._core, _DRIFT_ALPHA, True, work)["changes"]
    if not changes:
        return
    normal = evidence.given
    last, times = int(evidence.rows[changes[-1]["index"]]), normal.start_times
    place = f"at row {last:,} of {len(normal):,}"
    if times is not None:
        place += f" ({str(times[last])[:10]})"
    often = "" if len(changes) == 1 else f"{len(changes):,} times, last "
    recent, needed = len(normal) - last, 2 * (math.ceil(1 / rate) - 1)
    advice = f"fit on the last {recent:,} traces"
    if recent < needed:
        advice = (
            f"only {recent:,} traces follow, and this rate needs {needed:,}, so fit on the last "
            f"{needed:,} or at a higher rate"
        )
    warn(
        f"the normal traces drift: they change {often}{place}. Later traces may alarm more often "
        f"than {rate:g}: {advice}, and refit regularly (change_points, or the command "
        "drift, shows what changed)",
    )
