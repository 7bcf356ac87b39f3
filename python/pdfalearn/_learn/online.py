"""Learning from a stream of batches, within a budget of memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._data.columns import Columns
from .._data.sample import Sample, Words, as_sample
from .._data.templates import Templates
from .._model.gpdfa import GPDFA
from .._model.model import PDFA
from .._model.report import Report
from .._model.saved import Saved
from .._native import online
from .._util import checks
from .._util.text import counted
from .learner import learn


class OnlineLearner(Saved):
    """Takes traces a batch at a time, and gives a model of them at any point.

    While the budget is not reached and nothing is forgotten, the model equals that of `learn` on
    all the batches. After that it is learned from a random sample of them, as its report says.

    Args:
        memory_budget: The most bytes that it holds, and works in while it updates. It must thin the
            traces once the distinct ones take two fifths of this.
        half_life: Forget old traces: one that has this many after it is half as likely to be kept
            as the newest. By default all count alike.
        seed: Decides which traces are dropped. With one seed, the same batches give the same model.
    """

    __slots__ = ()
    _CORE = online.Reservoir
    _core: online.Reservoir

    def __init__(
        self, *, memory_budget: int = 256_000_000, half_life: float | None = None, seed: int = 0
    ) -> None:
        # People write a budget as 1e8.
        whole = isinstance(memory_budget, float) and memory_budget % 1 == 0
        budget = checks.integer("memory_budget", int(memory_budget) if whole else memory_budget)
        half_life = None if half_life is None else checks.real("half_life", half_life)
        self._adopt(online.Reservoir(budget, half_life, checks.seed(seed)), None)

    def _adopt(self, core: online.Reservoir, report: Report | None) -> None:
        self._core, self._report = core, None

    @property
    def memory_budget(self) -> int:
        return self._core.budget()

    @property
    def half_life(self) -> float | None:
        return self._core.half_life()

    @property
    def memory_used(self) -> int:
        """The bytes of the traces and the names that it holds now."""
        return self._core.bytes()

    @property
    def traces_seen(self) -> int:
        """The traces of all the batches, kept or not."""
        return self._core.seen()

    def update(self, sample: Words) -> None:
        """Take the next traces, oldest first. A batch that is refused changes nothing.

        The traces count as finished, unless the sample states that they are open.

        Raises:
            ValueError: Its marks are not of the kind that the earlier batches have.
            LimitError: One trace is too large for the budget.
        """
        sample = self._in_own_names(as_sample(sample))
        self._core.update(sample._core)
        self._with_options(sample._options or self._options)
        if templates := Templates.union(self._templates, sample._templates):
            # A template is a symbol, so this holds the templates to the budget too.
            self._with_templates(templates.restricted(self._core.known))

    def sample(self) -> Sample:
        """The traces that `model` would learn from now: each distinct one once, with its count."""
        return self._snapshot()[0]._collapsed()

    def model(self, **options: Any) -> PDFA | GPDFA:
        """Learn from the traces that are kept. It takes the options of `learn`.

        The model's `report.details` has `traces_seen`, `traces_kept` and, if these differ or
        symbols were dropped, `given_up`. Calling it changes no later model.
        """
        sample, details = self._snapshot()
        if not len(sample):
            seen = details["traces_seen"]
            why = f"none of the {seen:,} seen was kept, so raise memory_budget or half_life"
            raise ValueError(f"no traces to learn from: {why if seen else 'call update first'}")
        model = learn(sample, **options)
        report = model.report
        assert report is not None
        settings = {"memory_budget": self.memory_budget, "half_life": self.half_life}
        report = replace(
            report, settings={**report.settings, **settings}, details={**report.details, **details}
        )
        return model._wrap(model._core, report)._read_like(sample)

    def _snapshot(self) -> tuple[Sample, dict[str, Any]]:
        """The kept traces, and what a report says of them."""
        snapshot = self._core.snapshot()
        seen, rate = snapshot["seen"], snapshot["rate"]
        columns = Columns(templates=self._templates, options=self._options)
        sample = Sample._wrap(snapshot["sample"], columns)
        losses = []
        if self.half_life is not None and sample.total < seen:
            losses.append(f"old traces were forgotten, at a half-life of {self.half_life:,g}")
        if rate < 1:
            traces = "traces" if self.half_life is None else "newest traces"
            losses.append(
                f"to fit the memory budget, a random {100 * rate:.3g}% of the {traces} were kept, "
                "so rare behaviour may be missing"
            )
        if snapshot["lost_names"]:
            losses.append(
                "to fit the budget, symbols or categories that no kept trace has were dropped"
            )
        details: dict[str, Any] = {"traces_seen": seen, "traces_kept": sample.total}
        return sample, details | ({"given_up": "; ".join(losses)} if losses else {})

    def __repr__(self) -> str:
        forgets = "" if self.half_life is None else f", half-life {self.half_life:,g}"
        return (
            f"<OnlineLearner: {counted(self.traces_seen, 'trace')} seen, "
            f"{self.memory_used:,} of {self.memory_budget:,} bytes{forgets}>"
        )
