"""The PRISM language, which Storm reads too.

PRISM labels states and not transitions, so a second variable holds the last symbol or output, and
each has a label of its name.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

from .._data.symbols import Symbol
from .._model.mdp.process import MDP
from .._model.mdp.runs import Names
from .flat import Flat, Move

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# The keywords of PRISM and of Storm, their built-in labels, and this file's own names.
_RESERVED = """
    A C E F G I P R S U W X Pmax Pmin Rmax Rmin bool ceil clock const ctmc ctmdp deadlock double
    dtmc endinit endinvariant endmodule endobservables endplayer endrewards endsystem false filter
    floor formula func global init int invariant label log ma max mdp min mod module
    nondeterministic observable observables of player pomdp popta pow prob probabilistic pta rate
    rewards round smg stochastic system true atLeastOneOf atMostOneOf exactlyOneOf model_ s_ last_
"""
_STATE, _LAST = "s_", "last_"

# The symbols after which each label holds: as a user gives them, and as indices.
Labels: TypeAlias = Mapping[str, Symbol | Iterable[Symbol]]
_Sets: TypeAlias = dict[str, list[int]]


def write_chain(model: Flat, path: Path, more: Labels) -> dict[Path, str]:
    """A DTMC. A word that stops enters one more state, with the label "end", and stays there."""
    ended, stop_index = len(model.moves), len(model.symbols)
    commands = [
        _command("", state, [*moves, (stop_index, ended, stop)] if stop else moves)
        for state, (moves, stop) in enumerate(zip(model.moves, model.stops, strict=True))
    ]
    commands.append(_command("", ended, [(stop_index, ended, 1.0)]))
    sets = _own_labels(model.symbols) | _asked(more, Names("symbol", model.symbols))
    end, *names = _identifiers(["end", *sets])
    notes = [*model.dropped, f'the label "{end}" holds once the trace has ended']
    notes += _renamings("label", [*sets], names)
    labels = dict(zip(names, sets.values(), strict=True)) | {end: [stop_index]}
    return {path: _program("dtmc", notes, (ended, stop_index + 1), commands, labels)}


def write_process(model: MDP, path: Path, more: Labels) -> dict[Path, str]:
    """An MDP whose actions are the inputs. A state has only those that were tried there."""
    actions, commands = _identifiers(model.inputs), []
    for state in range(model.nb_states):
        choices = [
            _command(
                actions[input], state, [(e["output"], e["next"], e["probability"]) for e in edges]
            )
            for input, edges in groupby(model._core.stored(state), key=lambda edge: edge["input"])
        ]
        # Without a command, the state would be a deadlock.
        commands += choices or [f"  [] {_STATE}={state} -> true;"]
    sets = _propositions(model.outputs) | _own_labels(model.outputs) | _asked(more, model._outputs)
    names = _identifiers([*sets])
    notes = _renamings("action", model.inputs, actions) + _renamings("label", [*sets], names)
    if untried := len(model.untried()):
        notes.append(f"states lack the inputs that were never tried there: {untried:,} in all")
    labels = dict(zip(names, sets.values(), strict=True))
    return {
        path: _program("mdp", notes, (model.nb_states - 1, len(model.outputs)), commands, labels)
    }


def _own_labels(symbols: Sequence[Symbol]) -> _Sets:
    return {str(symbol): [index] for index, symbol in enumerate(symbols)}


def _propositions(outputs: Sequence[Symbol]) -> _Sets:
    """In AALpy's convention, an output is its propositions joined by two underscores."""
    sets: _Sets = {}
    for index, output in enumerate(outputs):
        for part in filter(None, dict.fromkeys(str(output).split("__"))):
            sets.setdefault(part, []).append(index)
    return sets


def _asked(labels: Labels, symbols: Names) -> _Sets:
    if not isinstance(labels, Mapping):
        raise TypeError(f"labels must be a dict, not {type(labels).__name__}")
    return {str(name): symbols.indices(f"label {name!r}", own) for name, own in labels.items()}


def _command(action: str, state: int, moves: Iterable[Move]) -> str:
    updates = (f"{p!r}:({_STATE}'={to})&({_LAST}'={index + 1})" for index, to, p in moves)
    return f"  [{action}] {_STATE}={state} -> {' + '.join(updates)};"


def _program(
    kind: str, notes: list[str], highest: tuple[int, int], commands: list[str], labels: _Sets
) -> str:
    """`highest` has the last value of each variable."""

    def holds(indices: list[int]) -> str:
        return " | ".join(f"{_LAST}={index + 1}" for index in indices) or "false"

    lines = [
        *(f"// {note}" for note in notes),
        kind,
        "",
        "module model_",
        # PRISM refuses a range of one value.
        f"  {_STATE} : [0..{max(highest[0], 1)}] init 0;",
        f"  {_LAST} : [0..{max(highest[1], 1)}] init 0;",
        *commands,
        "endmodule",
        "",
        *(f'label "{name}" = {holds(indices)};' for name, indices in labels.items()),
    ]
    return "\n".join(lines) + "\n"


def _identifiers(symbols: Sequence[Symbol]) -> list[str]:
    """A distinct identifier for each. The first symbol that is one already keeps it."""
    names, reserved = [str(symbol) for symbol in symbols], set(_RESERVED.split())
    owners = {name: index for index, name in reversed(list(enumerate(names)))}
    owners = {name: index for name, index in owners.items() if _IDENTIFIER.fullmatch(name)}
    taken, identifiers = reserved | owners.keys(), []
    for index, name in enumerate(names):
        if owners.get(name) != index or name in reserved:
            name = re.sub(r"^(?=[0-9]|$)|[^A-Za-z0-9_]", "_", name)
            while name in taken:
                name += "_" if f"{name}_" not in taken else f"_{index}"
            taken.add(name)
        identifiers.append(name)
    return identifiers


def _renamings(kind: str, symbols: Sequence[Symbol], identifiers: list[str]) -> list[str]:
    """A note for each symbol that could not keep its name. As JSON, no text can end the comment."""
    pairs = zip(map(str, symbols), identifiers, strict=True)
    return [f"the {kind} {new} is {json.dumps(old)}" for old, new in pairs if old != new]
