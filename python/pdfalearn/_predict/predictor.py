"""A model with guards, which predicts what comes next in a running case, how it ends, and when."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.sample import Sample, Words, as_sample
from .._data.saved_options import SavedOptions
from .._data.symbols import Symbol, symbol_indices
from .._data.times import Moment
from .._learn.learner import learn
from .._model.gpdfa import GPDFA, from_core
from .._model.likeness import marks_lacking, refuse_unlike
from .._model.model import PDFA
from .._model.report import Report
from .._model.saved import Saved
from .._native import predictor
from .._util import checks
from .._util import polars as pl
from .._util.job import job
from .._util.messages import Message, option, phrase, quote, warn
from .._util.text import counted, symbol_name
from . import attributes, cases, times
from .attributes import Attribute
from .evaluation import Evaluation, evaluate
from .rules import rule_frame


class Predictor(Saved):
    """Predicts a running case's next symbol, outcomes and remaining time. Make one with `fit`.

    It is immutable and picklable, and `load` reads back what `save` wrote.
    """

    __slots__ = ("_attributes", "_model")
    _CORE = predictor.Predictor
    _core: predictor.Predictor

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("make a predictor with Predictor.fit(sample), or with load(path)")

    @classmethod
    def fit(
        cls,
        sample: Words,
        *,
        outcomes: Symbol | Iterable[Symbol] = (),
        unfinished: ArrayLike | None = None,
        final: Symbol | Iterable[Symbol] | None = None,
        cutoff: Moment | None = None,
        ignore: str | Iterable[str] = (),
        workload: bool = False,
        max_states: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Predictor:
        """Learn a model, and guards in its states. The same sample gives the same predictor.

        Args:
            sample: Past cases. Their real marks are taken as seconds. Guards may ask about their
                start times, attributes, event attributes and categorical marks.
            outcomes: Symbols, for each of which to predict whether it is still to come.
            unfinished: For each row, whether the case was still running when the log was cut off.
            final: Symbols of which every finished case has one. The other cases are unfinished.
            cutoff: When the log was cut off; by default, at its last event.
            ignore: Attributes to leave out, such as those that are filled in when a case ends.
            workload: Whether guards may ask how many cases are open. `predict` and `evaluate` then
                need the log's other cases, as `finished`.
            max_states: The most states that the model may have.
            threads: How many threads to use; by default, every core.
            progress: Whether to show a bar; by default, on a terminal or in a notebook.
        """
        sample, workload = as_sample(sample), checks.flag("workload", workload)
        max_states = checks.optional_integer("max_states", max_states, 1)
        ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        running = cases.unfinished_rows(sample, unfinished, final)
        goals = symbol_indices("outcomes", outcomes, sample.symbols)
        if any(sample.symbols[goal] == "next" for goal in goals):
            raise ValueError("an outcome named 'next' would take the column p_next: rename it")
        if cutoff is not None and unfinished is None and final is None:
            raise ValueError("cutoff is for unfinished cases: say which with unfinished or final")
        if workload and not times.is_dated(sample):
            raise ValueError(
                "workload needs the times of the events: read them with durations=True"
            )
        times.check_durations(sample)

        ended = sample[~running] if running.any() else sample
        model = learn(ended, max_states=max_states, threads=threads, progress=progress)
        total = sample.total
        # A part of the cases would give a part of the workload.
        rows = np.arange(len(sample)) if workload else cases.training_rows(sample)
        if not np.array_equal(rows, np.arange(len(sample))):
            sample, running = sample[rows], running[rows]
        chosen = attributes.choose(sample, ignore) + [attributes.WORKLOAD] * workload
        waited = cases.waits_at_cutoff(sample, running, cutoff)
        core = predictor.Predictor.fit(
            model._core,
            cases.describe(sample, chosen, running, waited),
            goals,
            json.dumps([asdict(attribute) for attribute in chosen]),
            job("fitting guards", threads, progress),
        )
        report = Report(
            method="guards",
            settings={"ignore": ignore, "workload": workload, "max_states": max_states},
            nb_states=model.nb_states,
            words_drawn=total,
            details={"unfinished": total - ended.total},
        )
        fitted = cls._wrap(core, report)._read_like(sample)
        options = sample._options or SavedOptions()
        return fitted._with_options(replace(options, values={**options.values, **fitted._kept()}))

    def _adopt(self, core: predictor.Predictor, report: Report | None) -> None:
        self._core, self._report, self._model = core, report, from_core(core.model(), report)
        self._attributes = [Attribute(**fields) for fields in json.loads(core.attributes())]

    def _parts(self) -> list[Saved]:
        return [self._model]

    @property
    def model(self) -> PDFA | GPDFA:
        """The model whose states the guards are in. It was learned from the finished cases."""
        return self._model

    @property
    def outcomes(self) -> tuple[Symbol, ...]:
        """The symbols of which it predicts whether they are still to come."""
        return tuple(self._model.symbols[index] for index in self._core.outcomes())

    def predict(
        self,
        sample: Words,
        *,
        now: Moment | None = None,
        level: float = 0.8,
        finished: Sample | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pl.DataFrame:
        """A row for each running trace, in order.

        The columns are `id`, `state`, the likeliest symbol `next` (null for the end), `p_next`, and
        `p_<outcome>` for each outcome. A predictor that was fitted with durations adds the median
        `remaining`, and the interval from `remaining_low` to `remaining_high`, in seconds.

        Args:
            sample: Traces so far, with the marks and the attributes that the guards ask about.
                Guards on a value that one case lacks are passed over.
            now: The present. Time then remains from now, given that no event has come since a
                case's last. Without it, time remains from that event.
            level: The share of the remaining times that their intervals should hold.
            finished: For a predictor with `workload`: cases that have ended, but may have been open
                while these ran.
        """
        level, sample = checks.fraction("level", level), self._scored(sample)
        if now is not None and not self._core.has_durations():
            raise ValueError("now is for the remaining time, but there were no durations to fit")
        waited = np.zeros(len(sample)) if now is None else times.waits(sample, "now", now)
        running = np.ones(len(sample), bool)
        asked = self._usable(finished)
        described = cases.describe(sample, asked, running, waited, finished=finished, latest=True)
        forecast = self._core.predict(described, False, level, job("predicting", threads, progress))
        following = pl.Series(forecast["next"]).replace(-1, None)
        columns = {
            "id": np.arange(len(sample)) if sample.ids is None else _id_column(sample.ids),
            "state": forecast["state"],
            "next": self._model._graph.symbol_column().gather(following),
            "p_next": forecast["p_next"],
        }
        columns |= zip((f"p_{name}" for name in self.outcomes), forecast["outcomes"], strict=True)
        if self._core.has_durations():
            low, median, high = forecast["remaining"].reshape(-1, 3).T
            columns |= {"remaining": median, "remaining_low": low, "remaining_high": high}
        return pl.DataFrame(columns)

    def evaluate(
        self,
        sample: Words,
        *,
        level: float = 0.8,
        finished: Sample | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Evaluation:
        """Predict after every prefix of finished traces, and compare with what followed.

        Use traces that it was not fitted on. The options are those of `predict`.
        """
        level, sample = checks.fraction("level", level), self._scored(sample)
        if not len(sample):
            raise ValueError("the sample is empty")
        running, waited = np.zeros(len(sample), bool), np.zeros(len(sample))
        asked = self._usable(finished)
        described = cases.describe(sample, asked, running, waited, finished=finished)
        forecast = self._core.predict(described, True, level, job("evaluating", threads, progress))
        return evaluate(sample, forecast, self._model.symbols, self.outcomes, level)

    def rules(self) -> pl.DataFrame:
        """The main guards of each state, with a sentence for each in the column `rule`.

        A row is for the training `prefixes` that are in a `state` and pass a `guard`. Its `target`
        is `"next"` or `"outcome"`, with a `symbol`, or `"remaining"`. `predicted` is their mean
        probability or median time, `against` that of the whole state, and `observed` what followed.
        """
        return rule_frame(json.loads(self._core.rules()), self._model, self._attributes)

    def _asked(self) -> list[Attribute | None]:
        """Each attribute, or `None` if no guard asks about it."""
        pairs = zip(self._attributes, self._core.asked(), strict=True)
        return [attribute if asked else None for attribute, asked in pairs]

    def _kept(self) -> dict[str, list[str]]:
        """The options of `read` that keep the attributes which guards ask about."""
        asked, options = list(filter(None, self._asked())), {}
        for kind, source in ("attributes", "case"), ("event_attributes", "event"):
            if names := [attribute.name for attribute in asked if attribute.source == source]:
                options[kind] = names
        return options

    def _scored(self, words: Words) -> Sample:
        """The sample, unless it wholly lacks something that guards ask about."""
        sample = self._model._as_sample(words)
        if self._options is not None:
            refuse_unlike(self, sample, self._lacking(sample))
        return sample

    def _lacking(self, sample: Sample) -> list[Message]:
        uses_marks = self._core.has_durations() or any(
            attribute and attribute.source == "mark" for attribute in self._asked()
        )
        lacking = marks_lacking(self._model, sample) if uses_marks else []
        for kind, names in self._kept().items():
            absent = [name for name in names if name not in getattr(sample, kind)]
            lacking += [phrase("{} ({})", quote(name), option(kind, name)) for name in absent]
        return lacking

    def _usable(self, finished: Sample | None) -> list[Attribute | None]:
        """The same, without a workload that cannot be counted."""
        asked = self._asked()
        if finished is not None:
            if not any(attribute.source == "workload" for attribute in self._attributes):
                raise ValueError("finished is for a predictor that was fitted with workload=True")
            if len(checks.instance("finished", finished, Sample)) and not times.is_dated(finished):
                raise ValueError("finished needs the times of its events: read with durations=True")
            return asked
        usable = [None if own and own.source == "workload" else own for own in asked]
        if usable != asked:
            warn("without the finished cases the open ones cannot be counted, so no guard does so")
        return usable

    def __eq__(self, other: object) -> bool:
        """Whether both store exactly the same model and guards."""
        if not isinstance(other, Predictor):
            return NotImplemented
        return self._core.to_json(None) == other._core.to_json(None)

    def __hash__(self) -> int:
        return hash((self._model, self.outcomes))

    def __repr__(self) -> str:
        targets = ["the next symbol", *map(symbol_name, self.outcomes)]
        targets += ["the remaining time"] * self._core.has_durations()
        return f"<Predictor of {', '.join(targets)}: {counted(self._model.nb_states, 'state')}>"


def _id_column(ids: NDArray[Any]) -> pl.Series:
    """The ids in one type: integers if all are, or else text."""
    values = ids.tolist()
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and all(value is None or -(2**63) <= value < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    if kinds != {str}:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(values, dtype=pl.String)
