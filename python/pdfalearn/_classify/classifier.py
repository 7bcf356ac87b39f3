"""A model for each class of traces, and the weights that make probabilities of what they say."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.columns import series
from .._data.labels import Label, labels_of
from .._data.open_cases import open_cases
from .._data.sample import Sample, Words, as_sample
from .._data.symbols import END, Mark, Symbol, Word
from .._model.gpdfa import GPDFA, from_core
from .._model.model import PDFA
from .._model.report import Report, open_details
from .._model.saved import Saved
from .._native import LimitError, classify
from .._util import checks
from .._util import polars as pl
from .._util.job import job, stages
from .._util.messages import warn
from .._util.text import counted, symbol_name
from . import fitting
from .describing import describe, sentence
from .matrix import Floats, softmax
from .verdict import StepEvidence, Verdict

if TYPE_CHECKING:
    from polars import DataFrame

MAX_CLASSES = 100
# The symbols of a typical trace that are printed.
_SHOWN_SYMBOLS = 12


class Classifier(Saved):
    """Gives traces their classes. `Classifier.fit` learns one from labels, and `cluster` without.

    A symbol that training lacked counts for no class.
    """

    __slots__ = ("_classes", "_models")
    _CORE = classify.Classifier
    _core: classify.Classifier

    def __init__(self, *_: object) -> None:
        raise TypeError("use Classifier.fit(sample, labels), cluster(sample) or load(path)")

    def _adopt(self, core: classify.Classifier, report: Report | None) -> None:
        self._core, self._report, self._classes = core, report, core.classes()
        models = []
        for model, own in zip(core.models(), self._classes, strict=True):
            sizes = model.nb_states(), own["traces"]
            models.append(
                from_core(model, Report("evidence", {}, *sizes, False, open_details(model)))
            )
        self._models = tuple(models)

    def _parts(self) -> Iterable[Saved]:
        return self._models

    @classmethod
    def fit(
        cls,
        sample: Words,
        labels: str | Iterable[Any],
        *,
        max_states: int | None = None,
        seed: int | None = 0,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Classifier:
        """Learn to tell the classes of labelled traces apart. Some labels may be wrong.

        Marks count, if the sample has any. Cases that are still open are learned from as far as
        they go. Rows without a label are left out, with a warning.

        Args:
            sample: The traces.
            labels: A label for each row, or the name of an attribute. Labels are text, numbers or
                truth values.
            max_states: The most states that a class's model may have.
            seed: Decides which traces are held out together. `None` takes a fresh one.

        Raises:
            LimitError: There are over 100 classes.
            ValueError: There are fewer than two.
        """
        sample, seed = as_sample(sample), checks.seed(seed)
        learner = fitting.Learner(checks.optional_integer("max_states", max_states, 1), threads)
        if not len(sample):
            raise ValueError("the sample is empty: there is nothing to learn from")
        names, codes = labels_of(sample, "labels", labels)
        if len(names) < 2:
            has = f"only {names[0]!r}" if names else "none"
            raise ValueError(f"a classifier needs two classes or more, and the labels have {has}")
        if len(names) > MAX_CLASSES:
            raise LimitError(
                f"the labels have {len(names):,} classes, and the limit is {MAX_CLASSES}"
            )
        if unlabelled := int(sample.counts[codes < 0].sum()):
            warn(f"left out {counted(unlabelled, 'trace')} with no label")
        stated = open_cases(sample, threads).sample
        parts = [stated[codes == index] for index in range(len(names))]
        with stages("learning", progress) as advance:
            evidence, weights = fitting.fit(parts, learner, np.random.default_rng(seed), advance)
        settings = {"max_states": learner.max_states, "seed": seed}
        return cls._assemble("classifier", settings, names, parts, evidence, weights)

    @classmethod
    def _assemble(
        cls,
        method: str,
        settings: dict[str, Any],
        labels: Sequence[Label],
        parts: Sequence[Sample],
        evidence: classify.Evidence,
        weights: Sequence[Floats],
    ) -> Classifier:
        core = classify.Classifier(describe(parts, labels), evidence, [w.tolist() for w in weights])
        states = sum(model.nb_states() for model in core.models())
        report = Report(method, settings, states, sum(part.total for part in parts))
        return cls._wrap(core, report)._read_like(parts[0])

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels in sorted order. Kinds are numbered from 0, with the commonest first."""
        return tuple(own["label"] for own in self._classes)

    @property
    def models(self) -> tuple[PDFA | GPDFA, ...]:
        """The model of each class's traces, in the order of `classes`."""
        return self._models

    @property
    def shares(self) -> tuple[float, ...]:
        """Each class's share of the training traces."""
        total = sum(own["traces"] for own in self._classes)
        return tuple(own["traces"] / total for own in self._classes)

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The alphabet of every class's model."""
        return self._models[0].symbols

    def predict_proba(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[np.float64]:
        """An array with a row for each row of `sample`, and a column for each of `classes`.

        With `complete=False` every trace is still running: it has at least one more event to come.
        Otherwise only the open cases are, whether the sample states them or its times show them.
        """
        sample = self._in_own_names(as_sample(sample, self.symbols))
        if (complete := checks.flag("complete", complete)) and len(sample):
            sample = open_cases(sample, threads).sample
        flat = self._core.probabilities(sample._core, complete, job("scoring", threads, progress))
        return flat.reshape(len(sample), len(self._classes))

    def predict(
        self,
        sample: Words,
        complete: bool = True,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> NDArray[Any]:
        """The likeliest class of each row. The arguments are those of `predict_proba`."""
        chances = self.predict_proba(sample, complete, threads=threads, progress=progress)
        labels: NDArray[Any] = np.array(self.classes)[chances.argmax(axis=1)]
        return labels

    def explain(
        self, word: Word, marks: Iterable[Mark] | None = None, complete: bool = True
    ) -> Verdict:
        """The class of one trace, and how much each of its steps had to do with it."""
        sample, complete = as_sample([word], self.symbols), checks.flag("complete", complete)
        if marks is not None:
            sample = Sample(sample, marks=[marks], mark_kind=self._models[0].mark_kind)
        terms = np.array(self._core.terms(sample._core, complete))
        chances = softmax(terms.sum(axis=0, keepdims=True))[0][0]
        best, *others = np.argsort(-chances, kind="stable").tolist()
        baseline, *nats = (terms[:, best] - terms[:, others[0] if others else best]).tolist()
        symbols = (*sample[0], END if complete else None)
        steps = sorted(
            map(StepEvidence, range(len(nats)), symbols, nats), key=lambda s: -s.evidence
        )
        rival = self.classes[others[0]] if others else None
        return Verdict(self.classes[best], float(chances[best]), rival, baseline, tuple(steps))

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row for each class.

        It has the `class`; its training `traces`, their `share` and their mean `length`; the
        `states` of its model; up to three `typical` traces; and a `description` of what sets it
        apart.
        """
        classes, names = self._classes, [str(symbol) for symbol in self.symbols]
        typical = [[[names[i] for i in trace] for trace in own["typical"]] for own in classes]
        return pl.DataFrame(
            {
                "class": series(self.classes),
                "traces": [own["traces"] for own in classes],
                "share": self.shares,
                "length": [own["length"] for own in classes],
                "states": [model.nb_states for model in self._models],
                "typical": pl.Series(typical, dtype=pl.List(pl.List(pl.String))),
                "description": [sentence(own, self.symbols, len(classes)) for own in classes],
            }
        )

    def _heading(self) -> str:
        number, traces = len(self._classes), sum(own["traces"] for own in self._classes)
        are_kinds = self._report is not None and self._report.method == "cluster"
        classes = counted(number, "kind") if are_kinds else f"{number} classes"
        return f"{classes} of {counted(traces, 'trace')}"

    def __str__(self) -> str:
        lines = [self._heading()]
        for own, share, model in zip(self._classes, self.shares, self._models, strict=True):
            sizes = f"{counted(own['traces'], 'trace')}, {counted(model.nb_states, 'state')}"
            lines.append(f"{symbol_name(own['label'])}: {share:.1%} ({sizes})")
            if len(self._classes) > 1:
                lines.append(f"  {sentence(own, self.symbols, len(self._classes))}")
            for trace in own["typical"][:1]:
                names = [symbol_name(self.symbols[index]) for index in trace[:_SHOWN_SYMBOLS]]
                more = ["…"] * (len(trace) > _SHOWN_SYMBOLS)
                lines.append(f"  Typical: {', '.join(names + more) or 'the empty trace'}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Classifier: {self._heading()}>"

    def __eq__(self, other: object) -> bool:
        return bool(self._core == other._core) if isinstance(other, Classifier) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.classes, self._models))
