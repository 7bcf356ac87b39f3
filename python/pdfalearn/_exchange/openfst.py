"""OpenFst's text format, in the log semiring: a weight is minus the log of a probability.

An arc is `source target input output [weight]`, or in an acceptor `source target label [weight]`.
A state that stops is `state [weight]`. The first line's state is the initial one. The label whose
number is 0 is epsilon.
"""

import math
import operator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._model.model import PDFA
from .._util.messages import quote
from . import symbol_table
from .flat import Flat
from .foreign import Foreign, real_number, whole_numbers
from .symbol_table import Lines, Table


def write(model: Flat, path: Path) -> dict[Path, str]:
    names, table = symbol_table.write(model.symbols, epsilon=True)
    lines = []
    for state, (moves, stop) in enumerate(zip(model.moves, model.stops, strict=True)):
        lines += [f"{state}\t{to}\t{names[i]}\t{names[i]}\t{_weight(p)}\n" for i, to, p in moves]
        if stop:
            lines.append(f"{state}\t{_weight(stop)}\n")
    return {path: "".join(lines), symbol_table.table_path(path): table}


def _weight(probability: float) -> float:
    return 0.0 - math.log(probability)


def read(text: str, path: Path) -> PDFA:
    lines = Lines(text)
    arcs, stops = np.flatnonzero(lines.sizes > 2), np.flatnonzero(lines.sizes <= 2)
    sizes, labels = lines.sizes[arcs], lines.fields(arcs, 2)
    # Four fields are an acceptor's arc with a weight, or a transducer's without.
    is_transducer = 5 in sizes or ((sizes == 4).all() and labels == lines.fields(arcs, 3))
    weight_at = 4 if is_transducer else 3
    stems = dict.fromkeys([path.stem, path.name.partition(".")[0]])
    places = (path.with_name(stem + ending) for stem in stems for ending in (".syms", ".isyms"))
    table = Table.beside(path, *places)
    symbol_of = _symbols(set(labels), table)
    symbols = list(map(symbol_of.__getitem__, labels))

    def numbers(rows: NDArray[np.intp], position: int, what: str) -> NDArray[np.int64]:
        return whole_numbers(
            lines.fields(rows, position), lambda at: f"{lines.place(rows[at])}: {what}"
        )

    rows = np.concatenate([arcs, stops])
    states = numbers(rows, 0, "the state")
    for row in arcs[(sizes < weight_at) | (sizes > weight_at + 1)][:1]:
        raise ValueError(f"{lines.place(row)}: an arc has {weight_at} fields and perhaps a weight")
    if is_transducer and labels != (outputs := lines.fields(arcs, 3)):
        at = list(map(operator.eq, labels, outputs)).index(False)
        raise ValueError(
            f"{lines.place(arcs[at])}: state {states[at]} has an arc whose input and output "
            "differ; fstproject makes an acceptor of a transducer"
        )
    if None in symbols:
        at = symbols.index(None)
        hint = "" if table else f"; if it is a symbol, list it in {path.name}.syms"
        raise ValueError(
            f"{lines.place(arcs[at])}: state {states[at]} is not deterministic: its arc on "
            f"{quote(labels[at])} is an epsilon arc{hint}"
        )
    targets = np.concatenate([numbers(arcs, 1, "the next state"), states[len(arcs) :]])
    chances = np.append(_probabilities(lines, arcs, weight_at), _probabilities(lines, stops, 1))
    model = Foreign(states, [*symbols, *[None] * len(stops)], targets, chances)
    alphabet = [table.name(own) for n, own in table.fields.items() if n] if table else []
    return model.model(int(states[rows.argmin()]), alphabet)


def _symbols(labels: set[str], table: Table | None) -> dict[str, str | None]:
    """The symbol of each label, or `None` for epsilon. A label is a name or a number."""
    if table is None:
        epsilons = {"0"} if all(map(str.isdecimal, labels)) else {symbol_table.EPSILON, "<epsilon>"}
        return {label: None if label in epsilons else label for label in labels}
    by_name = {own: table.name(own) if n else None for n, own in table.fields.items()}
    by_number = {str(n): by_name[own] for n, own in table.fields.items()}
    fitting = [symbols for symbols in (by_name, by_number) if labels <= symbols.keys()]
    if not fitting:
        lacking = quote(min(labels - by_name.keys()))
        raise ValueError(f"{table.path.name} lacks the label {lacking}")
    # Epsilon arcs are refused, so a reading that has none is the one that was meant.
    fitting = [own for own in fitting if None not in map(own.get, labels)] or fitting[:1]
    for label in sorted(label for label in labels if fitting[0][label] != fitting[-1][label]):
        raise ValueError(
            f"the label {label} is both a name and another name's number in {table.path.name}. "
            "If the labels are names, move that table away. If they are numbers, print the FST "
            "with --isymbols and --osymbols first"
        )
    return fitting[0]


def _probabilities(lines: Lines, rows: NDArray[np.intp], position: int) -> NDArray[np.float64]:
    """From the weights that these lines have at `position`. A line without one has the weight 0."""
    has_weight, nats = lines.sizes[rows] > position, np.zeros(len(rows))
    texts = lines.fields(rows[has_weight], position)
    try:
        nats[has_weight] = np.fromiter(map(float, texts), float, len(texts))
    except ValueError:
        for row, text in zip(rows[has_weight], texts, strict=True):
            real_number(text, f"{lines.place(row)}: the weight")
    # A far more negative weight would overflow, and is no probability either.
    return np.exp(-np.maximum(nats, -700))
