"""A model with guards, which predicts what comes next in a running case, how it ends, and when."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.endings import Final, Unfinished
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
        unfinished: Unfinished | None = None,
        final: Final | None = None,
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
            unfinished, final, cutoff: Which cases were still open, and when, as for `Sample`. What
                neither they nor the sample state is inferred from the times.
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
        sample = Sample(sample, unfinished=unfinished, final=final, cutoff=cutoff)
        if sample.unfinished is not None and sample.unfinished.all():
            raise ValueError("there is no finished case to learn from")
        goals = symbol_indices("outcomes", outcomes, sample.symbols)
        if any(sample.symbols[goal] == "next" for goal in goals):
            raise ValueError("an outcome named 'next' would take the column p_next: rename it")
        if workload and sample.times is None:
            raise ValueError("workload needs the times of the events, and the sample has none")
        times.check_durations(sample)

        model = learn(sample, max_states=max_states, threads=threads, progress=progress)
        training = cases.for_training(sample, workload, threads)
        chosen = attributes.choose(training, ignore) + [attributes.WORKLOAD] * workload
        core = predictor.Predictor.fit(
            model._core,
            cases.describe(training, chosen),
            goals,
            [asdict(attribute) for attribute in chosen],
            job("fitting guards", threads, progress),
        )
        assert model.report is not None
        found = model.report.details
        details = {key: found[key] for key in ("open_cases", "independent_traces") if key in found}
        report = Report(
            method="guards",
            settings={"ignore": ignore, "workload": workload, "max_states": max_states},
            nb_states=model.nb_states,
            words_drawn=sample.total,
            details=details,
        )
        fitted = cls._wrap(core, report)._read_like(sample)
        options = sample._options or SavedOptions()
        return fitted._with_options(replace(options, values={**options.values, **fitted._kept()}))

    def _adopt(self, core: predictor.Predictor, report: Report | None) -> None:
        self._core, self._report, self._model = core, report, from_core(core.model(), report)
        self._attributes = [Attribute(**fields) for fields in core.attributes()]

    def _parts(self) -> list[Saved]:
        return [self._model]

    @property
    def model(self) -> PDFA | GPDFA:
        """The model whose states the guards are in. It is the one that `learn` gives."""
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
            now: The present. All the predictions then allow for the silence since a case's last
                event, and time remains from now. Without it, they are as of that event.
            level: The share of the remaining times that their intervals should hold.
            finished: For a predictor with `workload`: cases that have ended, but may have been open
                while these ran.
        """
        level, sample = checks.fraction("level", level), self._scored(sample)
        if now is not None and not self._core.knows_waits():
            raise ValueError("now needs a predictor that knows waits, but there were no durations")
        waited = np.zeros(len(sample)) if now is None else times.waits(sample, now)
        described = self._described(sample, np.ones(len(sample), bool), finished, latest=True)
        forecast = self._core.predict(
            described, waited, level, job("predicting", threads, progress)
        )
        following = pl.Series(forecast["next"]).replace(-1, None)
        columns = {
            "id": np.arange(len(sample)) if sample.ids is None else _id_column(sample.ids),
            "state": forecast["state"],
            "next": self._model._graph.symbol_column().gather(following),
            "p_next": forecast["p_next"],
        }
        columns |= zip((f"p_{name}" for name in self.outcomes), forecast["outcomes"], strict=True)
        if self._core.has_durations():
            columns["remaining"] = forecast["remaining"]
            columns["remaining_low"] = forecast["remaining_low"]
            columns["remaining_high"] = forecast["remaining_high"]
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
        """Predict after every prefix of some traces, and compare with what followed.

        Use traces that it was not fitted on. Of a case that is still open, only the events so far
        are scored. The options are those of `predict`.
        """
        level, sample = checks.fraction("level", level), self._scored(sample)
        if not len(sample):
            raise ValueError("the sample is empty")
        is_open = cases.open_rows(sample, threads)
        described = self._described(sample, is_open, finished)
        forecast = self._core.predict(described, None, level, job("evaluating", threads, progress))
        return evaluate(sample, is_open, forecast, self._model.symbols, self.outcomes, level)

    def rules(self) -> pl.DataFrame:
        """The main guards of each state, with a sentence for each in the column `rule`.

        A row is for the training `prefixes` that are in a `state` and pass a `guard`. Its `target`
        is `"next"` or `"outcome"`, with a `symbol`, or `"remaining"`. `predicted` is their mean
        probability or median time, `against` that of the whole state, and `observed` what followed.
        """
        rules = rule_frame(self._core.rules(), self._model, self._attributes)
        if self._report is None or "independent_traces" not in self._report.details:
            return rules
        copies = self._report.words_drawn / self._report.details["independent_traces"]
        return rules.with_columns((pl.col("prefixes") * copies).round().cast(pl.Int64))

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
        if self._options is None:
            # A release before 0.3.0 saved it, and fitted it to the activities' own times.
            return sample
        refuse_unlike(self, sample, self._lacking(sample))
        return sample._elapsed()

    def _lacking(self, sample: Sample) -> list[Message]:
        uses_marks = self._core.has_durations() or any(
            attribute and attribute.source == "mark" for attribute in self._asked()
        )
        lacking = marks_lacking(self._model, sample) if uses_marks else []
        for kind, names in self._kept().items():
            absent = [name for name in names if name not in getattr(sample, kind)]
            lacking += [phrase("{} ({})", quote(name), option(kind, name)) for name in absent]
        return lacking

    def _described(
        self,
        sample: Sample,
        running: NDArray[np.bool_],
        finished: Sample | None,
        latest: bool = False,
    ) -> cases.Cases:
        """`sample` with what the guards ask of it, and the workload if that can be counted."""
        asked = self._asked()
        if finished is not None:
            if not any(attribute.source == "workload" for attribute in self._attributes):
                raise ValueError("finished is for a predictor that was fitted with workload=True")
            if len(checks.instance("finished", finished, Sample)) and finished.times is None:
                raise ValueError("finished needs the times of its events, and has none")
            sample = attributes.with_workload(sample, running, finished)
        elif any(attribute and attribute.source == "workload" for attribute in asked):
            warn("without the finished cases the open ones cannot be counted, so no guard does so")
        return cases.describe(sample, asked, latest)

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
