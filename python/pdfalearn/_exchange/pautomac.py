"""The model files of the PAutomaC competition.

Four sections give probabilities: `I` of starting in a state, `F` of stopping there, `S` of a symbol
given that the state does not stop, and `T` of the next state given the symbol. Symbols are numbers.
"""

import math
import re
from pathlib import Path

from .._model.model import PDFA
from .._util.messages import quote
from . import symbol_table
from .flat import Flat
from .foreign import TOLERANCE, Foreign, Step, real_number, whole_number
from .symbol_table import Table

_KEYS = {"I": "(state)", "F": "(state)", "S": "(state,symbol)", "T": "(state,symbol,state)"}
_HEADING = re.compile(r"([IFST])\s*:.*")
_ENTRY = re.compile(r"\(([^)]*)\)\s*(\S+)")

_Section = dict[tuple[int, ...], float]


def write(model: Flat, path: Path) -> dict[Path, str]:
    files, numbers = {}, [str(symbol) for symbol in model.symbols]
    table_path = symbol_table.table_path(path)
    if not all(re.fullmatch("0|[1-9][0-9]{0,8}", number) for number in numbers):
        files[table_path] = symbol_table.write(model.symbols, epsilon=False)[1]
        numbers = [str(index) for index in range(len(numbers))]
    elif table_path.exists():
        # An earlier export's table would rename the symbols.
        files[table_path] = "".join(f"{number}\t{number}\n" for number in numbers)
    entries: dict[str, list[str]] = {"I": ["(0) 1.0"], "F": [], "S": [], "T": []}
    for state, (moves, stop) in enumerate(zip(model.moves, model.stops, strict=True)):
        entries["F"] += [f"({state}) {stop}"] if stop else []
        going_on = math.fsum(p for _, _, p in moves)
        entries["S"] += [f"({state},{numbers[i]}) {p / going_on}" for i, _, p in moves]
        entries["T"] += [f"({state},{numbers[i]},{to}) 1.0" for i, to, _ in moves]
    sections = ("\n\t".join([f"{name}: {key}", *entries[name]]) for name, key in _KEYS.items())
    return {path: "\n".join(sections) + "\n", **files}


def read(text: str, path: Path) -> PDFA:
    sections, table = _sections(text), Table.beside(path)
    starts = [state for (state,) in sections["I"]]
    if len(starts) > 1:
        raise ValueError(
            f"it is not deterministic: state {starts[0]} and state {starts[1]} are both initial"
        )
    if not starts:
        raise ValueError("it has no initial state")
    if abs(sections["I"][starts[0],] - 1) > TOLERANCE:
        raise ValueError(f"state {starts[0]} is not normalised: its initial probability is not 1")
    targets: dict[tuple[int, ...], tuple[int, float]] = {}
    for (state, symbol, target), chance in sections["T"].items():
        other, _ = targets.setdefault((state, symbol), (target, chance))
        if other != target and (state, symbol) in sections["S"]:
            raise ValueError(
                f"state {state} is not deterministic: symbol {symbol} leads to both "
                f"{other} and {target}"
            )

    steps: list[Step] = [(state, None, state, stop, 0) for (state,), stop in sections["F"].items()]
    for (state, symbol), share in sections["S"].items():
        target, chance = targets.get((state, symbol), (0, 0.0))
        if abs(chance - 1) > TOLERANCE:
            raise ValueError(
                f"state {state} is not normalised: after symbol {symbol}, the probabilities of "
                f"its next states sum to {chance:.9g}, not 1"
            )
        if table and symbol not in table.fields:
            raise ValueError(f"{table.path.name} lacks the number {symbol}")
        name = table.name(table.fields[symbol]) if table else str(symbol)
        steps.append((state, name, target, share * max(1 - sections["F"].get((state,), 0), 0), 0))
    return Foreign.of(steps).model(
        starts[0], map(table.name, table.fields.values()) if table else ()
    )


def _sections(text: str) -> dict[str, _Section]:
    """The entries of each section, but for those of probability 0."""
    sections: dict[str, _Section] = {}
    name = "I"
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := _HEADING.fullmatch(line):
            name = heading[1]
            sections.setdefault(name, {})
        elif line:
            entry, place = _ENTRY.fullmatch(line), f"line {number}"
            if not entry or entry[1].count(",") != _KEYS[name].count(","):
                raise ValueError(f"{place}: expected {_KEYS[name]} and a number, not {quote(line)}")
            parts = entry[1].split(",")
            key = tuple(
                whole_number(part.strip(), f"{place}: a state or a symbol") for part in parts
            )
            if key in sections[name]:
                raise ValueError(f"{place}: state {key[0]} has a second entry for ({entry[1]})")
            if value := real_number(entry[2], f"{place}: the probability"):
                if not 0 < value <= 1 + TOLERANCE:
                    raise ValueError(f"{place}: state {key[0]} is not normalised: it has {value}")
                sections[name][key] = value
    if missing := [name for name in _KEYS if name not in sections]:
        raise ValueError(f"it is cut short: there is no section {missing[0]}")
    return sections
