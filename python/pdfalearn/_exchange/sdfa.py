"""Ebi's stochastic deterministic finite automaton, which is JSON.

It lists transitions, and a state stops with what they leave of 1. Ebi computes with exact
fractions, and refuses a state whose transitions pass 1 by any amount. It rounds a decimal to some
nearby fraction, so only fractions are written.
"""

import json
import math
import operator
import re
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from .._data.columns import objects
from .._model.model import PDFA
from .._util.messages import quote
from .flat import Flat
from .foreign import Foreign, member, parse_json, whole_number, whole_numbers

# The exponent is short, since it is multiplied out.
_NUMBER = re.compile(r"-?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)", re.ASCII)
_DIGITS = dict.fromkeys(map(ord, "0123456789"))


def write(model: Flat, path: Path) -> dict[Path, str]:
    labels = [json.dumps(str(symbol)) for symbol in model.symbols]
    lines = []
    for state, (moves, stop) in enumerate(zip(model.moves, model.stops, strict=True)):
        chances = _summing_to_one([*(p for _, _, p in moves), stop])
        lines += [
            f'{{"from": {state}, "to": {to}, "label": {labels[index]}, "prob": "{chance}"}}'
            for (index, to, _), chance in zip(moves, chances, strict=False)
        ]
    return {path: '{"initialState": 0, "transitions": [\n' + ",\n".join(lines) + "\n]}\n"}


def _summing_to_one(probabilities: list[float]) -> list[Fraction]:
    """Their shortest decimals, with the rounding on the largest: a tiny stop keeps its digits."""
    exact = [Fraction(repr(probability)) for probability in probabilities]
    exact[probabilities.index(max(probabilities))] += 1 - sum(exact)
    return exact


def read(text: str, _: Path) -> PDFA:
    document = parse_json(text)
    initial = whole_number(member(document, "initialState", int | str, "the model"), "initialState")
    transitions = member(document, "transitions", list, "the model")

    def column(key: str, kind: Any) -> list[Any]:
        with suppress(KeyError, TypeError):
            values = list(map(operator.itemgetter(key), transitions))
            if set(map(type, values)) <= set(get_args(kind)):
                return values
        return [member(own, key, kind, f"transition {n}") for n, own in enumerate(transitions)]

    states = whole_numbers(column("from", int | str), 'transition {}: "from"'.format)
    targets = whole_numbers(column("to", int | str), 'transition {}: "to"'.format)
    labels = list(map(str, column("label", int | str)))
    tops, bottoms = _fractions(list(map(str, column("prob", int | float | str))), states)
    chances = np.fromiter(map(operator.truediv, tops, bottoms), float, len(tops))
    everywhere = np.unique(np.concatenate([[initial], states, targets]))
    order = np.argsort(states, kind="stable")
    ends = np.searchsorted(states[order], everywhere, side="right").tolist()
    tops, bottoms = (objects(part)[order].tolist() for part in (tops, bottoms))
    stops = [_left_of_one(tops[a:b], bottoms[a:b]) for a, b in pairwise([0, *ends])]
    sources, targets = np.append(states, everywhere), np.append(targets, everywhere)
    model = Foreign(sources, [*labels, *[None] * len(stops)], targets, np.append(chances, stops))
    return model.model(initial)


def _fractions(texts: list[str], states: NDArray[np.int64]) -> tuple[list[int], list[int]]:
    """The numerators and the denominators."""
    joined = " ".join(texts)
    # Most files have only short, plain fractions, which need no look one by one.
    if joined.translate(_DIGITS) == " ".join("/" * len(texts)):
        with suppress(ValueError):
            numbers = list(map(int, joined.replace("/", " ").split(" ")))
            tops, bottoms = numbers[::2], numbers[1::2]
            if 0 not in bottoms and all(map(operator.le, tops, bottoms)):
                return tops, bottoms
    ratios = []
    for number, given in enumerate(map(str.strip, texts)):
        place, state = f"transition {number}", states[number]
        if not _NUMBER.fullmatch(given):
            raise ValueError(f"{place}, of state {state}: {quote(given)} is not a probability")
        top, _, bottom = given.partition("/")
        ratios.append((int(top), int(bottom)) if bottom else Decimal(top).as_integer_ratio())
        if abs(ratios[-1][0]) > 2 * ratios[-1][1]:
            raise ValueError(f"state {state} is not normalised: {place} has {quote(given)}")
    return [top for top, _ in ratios], [bottom for _, bottom in ratios]


def _left_of_one(tops: list[int], bottoms: list[int]) -> float:
    """What some fractions leave of 1. It is exact, so that a tiny rest keeps its digits."""
    common = math.lcm(*set(bottoms))
    factors = {bottom: common // bottom for bottom in set(bottoms)}
    taken = sum(map(operator.mul, tops, map(factors.__getitem__, bottoms)))
    return max((common - taken) / common, 0.0)
