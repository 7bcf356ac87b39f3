"""Why a trace alarms, in fields and in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._data.sample import Sample
from .._data.symbols import END, End, Mark, Symbol
from .._model.laws import Law
from .._model.model import Model
from .._util.job import job
from .._util.text import Readable, format_mark
from . import sentences

if TYPE_CHECKING:
    from polars import DataFrame

    from .._native.detector import Detector, _Explanation

# Rows are explained this many at a time, so that their steps need not fit in memory together.
_BATCH = 4096


class _Steps(NamedTuple):
    """A trace's symbols, and for each step, the end too, its surprisal and its mark's."""

    symbols: Sequence[Symbol]
    codes: NDArray[np.uint32]
    surprisals: NDArray[np.float64]

    def symbol(self, at: int) -> Symbol | End | None:
        if not 0 <= at < len(self.surprisals):
            return None
        return self.symbols[self.codes[at]] if at < len(self.codes) else END


@dataclass(frozen=True)
class Explanation(Readable):
    """The step to blame for an alarm, or the oddest step of a trace that raises none.

    Attributes:
        position: The step's index in the trace, from 0. That of the end is the trace's length.
        observed: The symbol that came there, or `END`. It is `None` if nothing came.
        expected: The symbols that were expected there, likeliest first, `END` among them.
        reason: `"unseen symbol"`, `"early end"`, `"missing event"`, `"surplus event"`,
            `"wrong order"`, `"unexpected event"`, `"odd mark"`, `"overdue"` or, without an
            alarm, `"normal"`.
        pvalue: The trace's p-value.
        alarm: Whether the trace alarms.
        mark: The step's mark, or the time that an overdue trace has been silent, or `None`.
        expected_mark: The law of that mark, or `None`.
        detail: What came and what was expected, in words.
    """

    position: int
    observed: Symbol | End | None
    expected: tuple[Symbol | End, ...]
    reason: str
    pvalue: float
    alarm: bool
    mark: Mark
    expected_mark: Law | None = field(repr=False)
    detail: str = field(repr=False)
    _steps: _Steps = field(repr=False, compare=False)

    def __str__(self) -> str:
        verdict = self.reason if self.alarm else "no alarm; the oddest step is"
        return f"{verdict} at position {self.position:,} (p = {self.pvalue:.2g}): {self.detail}"

    def to_frame(self) -> DataFrame:
        """A polars data frame with a row per step, and its surprisal in nats.

        The end's symbol is null. A mark's surprisal is 0 if it is among the usual 90%.
        """
        from .._util import polars as pl

        symbols, codes, surprisals = self._steps
        names, positions = (
            pl.Series([*map(str, symbols), None], dtype=pl.String),
            np.arange(len(surprisals)),
        )
        columns = {
            "position": positions,
            "symbol": names.gather(np.append(codes, len(symbols))[: len(positions)]),
            "surprisal": surprisals[:, 0],
            "mark_surprisal": surprisals[:, 1],
            "blamed": positions == self.position,
        }
        return pl.DataFrame(columns)

    def plot(self, ax: Any = None) -> Any:
        """Draw how surprising each step around the blamed one is. Returns the matplotlib axes."""
        from .._viz.alarms import plot_steps

        return plot_steps(
            ax, str(self), self._steps.symbol, self._steps.surprisals, self.position, self.alarm
        )


class Calibrated(Protocol):
    """What explaining needs of a detector: the core's, and the model in it."""

    _core: Detector

    @property
    def model(self) -> Model: ...


def explain_rows(
    detector: Calibrated, sample: Sample, rows: Sequence[int], complete: bool
) -> Iterator[Explanation]:
    """The explanation of each of these rows."""
    seconds = sample.times is not None and sample.times.dtype.kind == "M"
    for start in range(0, len(rows), _BATCH):
        part = sample[np.asarray(rows[start : start + _BATCH])]
        found = detector._core.explain(part._core, range(len(part)), complete, job("explaining"))
        offsets, codes, at_end = part.offsets.tolist(), part.codes, part._core.has_end_marks()
        marks, categories = part._core.mark_values(), part._core.categories()
        for row, parts in enumerate(found):
            word, at = codes[offsets[row] : offsets[row + 1]], parts["position"]
            steps, mark = _Steps(sample.symbols, word, parts["surprisals"]), None
            if marks is not None and at < min(len(word) + at_end, len(steps.surprisals)):
                mark = marks[offsets[row] + row * at_end + at].item()
                mark = None if math.isnan(mark) else categories[int(mark)] if categories else mark
            if parts["reason"] == "overdue":
                mark = parts["mark"]
            previous, observed = steps.symbol(at - 1), steps.symbol(at)
            yield explained(detector, parts, previous, observed, mark, steps, seconds)


def explained(
    detector: Calibrated,
    parts: _Explanation,
    previous: Symbol | End | None,
    observed: Symbol | End | None,
    mark: Mark,
    steps: _Steps | None = None,
    seconds: bool = False,
) -> Explanation:
    """The core's explanation, given the blamed step and the one before as the user spells them.

    `seconds` says whether an overdue trace's silence is in seconds.
    """
    model, index, pvalue = detector.model, parts["observed"], parts["pvalue"]
    expected = sentences.steps(model, parts["expected"])
    law = None if index is None else model._law(parts["state"], None if index < 0 else index)
    what, surprisal = sentences.name(observed), parts["surprisal"]

    if parts["reason"] == "overdue":
        detail = sentences.overdue(previous, expected, format_mark(parts["mark"], seconds))
    elif not len(parts["surprisals"]):
        detail = f"nothing has come yet, and {sentences.either(expected)} is expected"
    elif parts["breach"] is not None:
        detail = sentences.broken_rule(parts["breach"], model)
    elif law and parts["mark_surprisal"] > surprisal and parts["reason"] in ("odd mark", "normal"):
        detail = f"{what} {sentences.odd_mark(mark, law, model.seconds)}"
    else:
        if index not in parts["expected"]:
            contrast = f"where {sentences.either(expected)} was expected"
        elif parts["reason"] == "normal":
            contrast = "as expected"
        else:
            contrast = f"which has a probability of {sentences.percent(math.exp(-surprisal))} there"
        after = "" if previous is None else f" after {sentences.name(previous)}"
        detail = f"{what} came{after if parts['position'] else ' first'}, {contrast}"
    if parts["throughout"] is not None:
        lacking = sentences.steps(model, parts["throughout"]["lacking"])
        whole = sentences.throughout(parts["throughout"]["probability"], lacking)
        detail = f"{whole}; at its oddest, {detail}"
    return Explanation(
        parts["position"],
        observed,
        expected,
        parts["reason"],
        pvalue,
        pvalue <= detector._core.false_alarm_rate(),
        mark,
        law,
        detail,
        steps or _Steps((), np.zeros(0, np.uint32), np.zeros((0, 2))),
    )
