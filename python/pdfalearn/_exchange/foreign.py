"""A model that is being read from another tool's file. Its errors name states as the file does."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._data.symbols import Symbol
from .._model.model import PDFA
from .._util.messages import quote

# Files round their numbers: OpenFst's usual weights are 32-bit floats.
TOLERANCE = 1e-5
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# The code of stopping, among those of the symbols.
_STOP = -1

_Integers: TypeAlias = NDArray[np.int64]
# A state, a symbol, the next state, the probability, and how often the step was seen.
Step: TypeAlias = tuple[int, str | None, int, float, int]


class Foreign:
    """A model's steps, as columns. Stopping has the symbol `None`, and its own state as the next.

    `seen` is how often each step was taken, if the file says.
    """

    def __init__(
        self,
        states: ArrayLike,
        symbols: Sequence[str | None],
        targets: ArrayLike,
        probabilities: ArrayLike,
        seen: ArrayLike = 0,
    ) -> None:
        self._names = sorted(set(symbols) - {None}, key=_natural_order)  # type: ignore[arg-type]
        code_of = {None: _STOP} | {name: code for code, name in enumerate(self._names)}
        codes = np.fromiter(map(code_of.__getitem__, symbols), np.int64, len(symbols))
        sources, chances = np.asarray(states, np.int64), np.asarray(probabilities, float)
        for at in np.flatnonzero(~((chances >= 0) & (chances <= 1 + TOLERANCE)))[:1]:
            cause = f"{self._step(codes[at])} has probability {chances[at]}"
            raise ValueError(f"state {sources[at]} is not normalised: {cause}")
        self._listed = sources
        rows = np.lexsort((codes, sources))
        rows = rows[chances[rows] > 0]
        self._states, self._codes, self._chances = sources[rows], codes[rows], chances[rows]
        self._targets = np.asarray(targets, np.int64)[rows]
        self._seen = np.broadcast_to(np.asarray(seen, np.uint64), len(codes))[rows]
        for at in np.flatnonzero((np.diff(self._states) == 0) & (np.diff(self._codes) == 0))[:1]:
            cause = f"it has two entries for {self._step(self._codes[at])}"
            raise ValueError(f"state {self._states[at]} is not deterministic: {cause}")

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Foreign:
        return cls(*(zip(*steps, strict=True) if steps else [()] * 5))

    def _step(self, code: int) -> str:
        return "stopping" if code == _STOP else f"symbol {quote(self._names[code])}"

    def model(self, initial: int, symbols: Iterable[str] = ()) -> PDFA:
        """The states that `initial` reaches: it first, and the others by their numbers.

        The alphabet starts with `symbols`. Its names are integers, if they all look so.
        """
        # From here on, a state is its index in `ids`.
        ids = np.unique(np.concatenate([[initial], self._listed, self._targets]))
        states, targets = np.searchsorted(ids, self._states), np.searchsorted(ids, self._targets)
        start, is_stop = int(np.searchsorted(ids, initial)), self._codes == _STOP
        reached = _reached([start], states, targets, len(ids))
        totals = np.bincount(states, self._chances, len(ids))
        is_checked = np.isin(ids, self._listed) | np.isin(np.arange(len(ids)), reached)
        for state in np.flatnonzero(is_checked & (np.abs(totals - 1) > TOLERANCE))[:1]:
            raise ValueError(
                f"state {ids[state]} is not normalised: its probabilities, with that of stopping, "
                f"sum to {totals[state]:.9g}, not 1"
            )
        ending = set(_reached(states[is_stop].tolist(), targets, states, len(ids)))
        for stuck in (state for state in reversed(reached) if state not in ending):
            raise ValueError(f"state {ids[stuck]} cannot end: no path from it ever stops")

        order = [start, *sorted(reached[1:])]
        # A last state that only stops is the final state, which has no row.
        size = len(order) - (len(order) > 1 and bool(is_stop[states == order[-1]].all()))
        numbers = np.full(len(ids), size)
        numbers[order[:size]] = np.arange(size)
        rows = np.flatnonzero(numbers[states] < size)
        used = (self._names[code] for code in np.unique(self._codes[rows]) if code != _STOP)
        indices = {name: index for index, name in enumerate(dict.fromkeys([*symbols, *used]))}
        index_of = np.array([*(indices.get(name, _STOP) for name in self._names), _STOP])
        scales = np.where(np.abs(totals - 1) <= 1e-14, 1.0, totals)
        core = _native.Model.from_edges(
            _typed([*indices]),
            numbers[states[rows]],
            index_of[self._codes[rows]],
            np.where(is_stop, size, numbers[targets])[rows],
            (self._chances / scales[states])[rows],
            self._seen[rows],
        )
        return PDFA._wrap(core)


def _reached(starts: list[int], sources: _Integers, targets: _Integers, size: int) -> list[int]:
    """The states that edges lead to from `starts`, breadth first."""
    order = np.argsort(sources, kind="stable")
    following = targets[order].tolist()
    spans = [*pairwise(np.searchsorted(sources[order], np.arange(size + 1)).tolist())]
    reached, known = list(starts), set(starts)
    for state in reached:
        new = set(following[slice(*spans[state])]) - known
        known |= new
        reached += sorted(new)
    return reached


def _natural_order(name: str) -> tuple[bool, int, str]:
    return (False, int(name), "") if _INTEGER.fullmatch(name) else (True, 0, name)


def _typed(names: list[str]) -> list[Symbol]:
    return [*map(int, names)] if all(map(_INTEGER.fullmatch, names)) else [*names]


def whole_numbers(values: Sequence[Any], what: Callable[[int], str]) -> _Integers:
    """`whole_number` of each. `what` names the value at an index."""
    with suppress(ValueError):
        if set(map(type, values)) <= {int, str}:
            numbers = {value: whole_number(value, "") for value in set(values)}
            return np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))
    return np.array([whole_number(value, what(index)) for index, value in enumerate(values)])


def whole_number(value: object, what: str) -> int:
    """A state's number or a count, which files give as a number or as its text."""
    if isinstance(value, bool) or not re.fullmatch(r"-?[0-9]{1,18}", str(value)):
        raise ValueError(f"{what} must be a whole number, not {quote(value)}")
    return int(str(value))


def real_number(text: str, what: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{what} must be a number, not {quote(text)}") from None


def parse_json(text: str) -> Any:
    """JSON that may have raw control characters in its strings: FlexFringe and Ebi escape none."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def member(record: object, key: str, kind: Any, place: str) -> Any:
    """A member of a JSON object, which must be of this kind."""
    if not isinstance(record, dict) or key not in record:
        raise ValueError(f'{place} has no "{key}"')
    if not isinstance(record[key], kind) or isinstance(record[key], bool):
        raise ValueError(f'{place}: "{key}" cannot be {quote(json.dumps(record[key]))}')
    return record[key]
