"""What the summary's sections are made of, and the log as they all read it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.open_cases import open_cases
from ..._data.sample import Sample
from ..._model.transitions import Graph
from ..._stats.follow_up import FollowUp, follow
from ..._util.text import format_mark
from ..._viz import dot
from ..._viz.flow import Flow

LEVEL = 0.95


@dataclass(frozen=True)
class Line:
    """A sentence, or the cells of a table's row, and its place in the graph.

    Attributes:
        steps: The numbers in the page of the steps that it is about.
        group: The name of the group whose graph shows it.
        bar: For a row, a share to draw.
    """

    cells: Sequence[str]
    steps: Sequence[int] = ()
    group: str | None = None
    bar: float | None = None


@dataclass(frozen=True)
class Section:
    """Sentences, perhaps a table, and a note in small print. Without sentences it is left out."""

    title: str
    sentences: Sequence[Line]
    headings: Sequence[str] = ()
    rows: Sequence[Line] = ()
    note: str = ""
    chart: dict[str, Any] | None = field(default=None, repr=False)


def say(text: str, steps: Sequence[int] = (), group: str | None = None) -> Line:
    return Line([text], steps, group)


class Log:
    """A sample with its open cases found.

    Attributes:
        given: The sample as it was given.
        sample: The same with its open rows stated, and with marks that add up to the time elapsed.
        continued: That with a borrowed event after each open row.
    """

    def __init__(self, given: Sample, threads: int | None) -> None:
        self.given, self.threads = given, threads
        found, self.continued, _, self._cut_short = open_cases(given._elapsed(), threads)
        self.is_open = np.zeros(len(given), bool) if found.unfinished is None else found.unfinished
        self.sample = Sample(found, unfinished=self.is_open)
        self.open_cases = int(given.counts[self.is_open].sum())

    @cached_property
    def cases(self) -> FollowUp:
        """Each case until its end, or the cut-off."""
        cases = follow(self.sample, threads=self.threads)
        if self.given.unfinished is not None:
            return cases
        return replace(cases, may_wait_longer=np.isin(cases.rows, self._cut_short))

    @cached_property
    def last_codes(self) -> NDArray[np.int64]:
        """Each row's last symbol, or -1 if it has none."""
        offsets, codes = self.sample.offsets, np.append(self.sample.codes.astype(np.int64), -1)
        return np.where(np.diff(offsets) > 0, codes[offsets[1:] - 1], -1)

    def name(self, code: int) -> str:
        return "no event" if code < 0 else dot.name(self.sample.symbols[code])

    def time(self, time: float) -> str:
        """A time in the unit of `cases`."""
        if not np.isfinite(time):
            return "unknown"
        unit = "" if self.is_timed else " event" if time == 1 else " events"
        return format_mark(time, self.cases.unit == "seconds") + unit

    @property
    def is_timed(self) -> bool:
        return self.cases.unit != "steps"


class Places:
    """Finds the steps of the page that a finding is about."""

    def __init__(self, graph: Graph, flow: Flow) -> None:
        self._graph, self._flow = graph, flow
        self._numbers = {step[:2]: number for number, step in enumerate(flow.steps)}

    def of_symbol(self, symbol: object, after: object = None, last: bool = False) -> list[int]:
        """The taken steps of `symbol`: all, or those `after` another, or those that come `last`."""
        flow, index, before = (
            self._flow,
            *(self._graph.indices.get(str(s)) for s in (symbol, after)),
        )
        return [
            number
            for number, step in enumerate(flow.steps)
            if step.traffic
            and index is not None
            and step.symbol == index
            and (after is None or flow.entries.get(step.state, {}).get(before or 0))
            and (not last or flow.last_symbols(step.target)[index])
        ]

    def of_trace(self, trace: Iterable[object]) -> list[int]:
        """The steps of a trace, as far as the model can take it."""
        indices = [self._graph.indices.get(str(s), len(self._graph.symbols)) for s in trace]
        states = [0, *(edge.next for edge in self._graph.core.path(indices))]
        taken = dict.fromkeys(zip(states[:-1], indices, strict=False))
        return [self._numbers[step] for step in taken if step in self._numbers]

    def leaving(self, state: int) -> list[int]:
        return [number for (own, _), number in self._numbers.items() if own == state]
