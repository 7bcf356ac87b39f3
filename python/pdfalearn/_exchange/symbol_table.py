"""OpenFst's symbol table, a name and a number on each line. PAutomaC's numbers get one too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from urllib.parse import quote as percent_encode
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from .._data.columns import objects
from .._data.symbols import Symbol
from .._util.messages import quote, warn
from .foreign import whole_number

EPSILON = "<eps>"
# The format has no comments. An entry of this name says that the others are escaped.
_ESCAPED = "<percent-encoded>"
# OpenFst reads lines of up to 8,095 bytes, and an arc's has its name twice.
_LONGEST = 4000


def table_path(path: Path) -> Path:
    """Where the table of the model at `path` is written."""
    return path.with_name(f"{path.name}.syms")


def write(symbols: Sequence[Symbol], *, epsilon: bool) -> tuple[list[str], str]:
    """Each symbol as a field of a line, and the table. With `epsilon`, that takes the number 0."""
    names = [str(symbol) for symbol in symbols]
    is_escaped = not all(map(_is_plain, names))
    if is_escaped:
        names = [_escape(name, index) for index, name in enumerate(names)]
    entries = [EPSILON] * epsilon + names + [_ESCAPED] * is_escaped
    numbers = _numbers(entries) if epsilon else range(len(entries))
    return names, "".join(f"{name}\t{n}\n" for name, n in zip(entries, numbers, strict=True))


def _numbers(entries: list[str]) -> Sequence[int]:
    """A number for each, from 0 for epsilon, that is not the name of another.

    An FST can be printed with names or with numbers, and the text does not say which.
    """
    names = set(entries)
    if all(name == str(n) or str(n) not in names for n, name in enumerate(entries) if n):
        return range(len(entries))
    return [0, *islice((n for n in count(1) if str(n) not in names), len(entries) - 1)]


def _is_plain(name: str) -> bool:
    is_field = name.isprintable() and " " not in name and 0 < len(name.encode()) <= _LONGEST
    return is_field and name not in (EPSILON, _ESCAPED)


def _escape(name: str, index: int) -> str:
    kept = (c if c.isprintable() and c not in " %<" else percent_encode(c) for c in name)
    field = "".join(kept) or "%"
    if len(field.encode()) <= _LONGEST:
        return field
    short = f"{_escape(name[:100], index)}<{index}>"
    warn(f"the symbol {quote(name)} is too long for a symbol table, and is cut to end in <{index}>")
    return short


class Lines:
    """The lines of a text that have any fields. Only spaces and tabs part fields.

    Attributes:
        sizes: How many fields each has.
    """

    def __init__(self, text: str) -> None:
        spaced = text.replace("\t", " ").replace("\n", " ")
        self._fields = objects(filter(None, spaced.split(" ")))
        characters = np.frombuffer(f"\n{text}\n".encode(), np.uint8)
        is_gap = (characters == ord(" ")) | (characters == ord("\t")) | (characters == ord("\n"))
        starts = np.flatnonzero(is_gap[:-1] & ~is_gap[1:])
        firsts = np.searchsorted(starts, np.flatnonzero(characters == ord("\n")))
        self._indices = np.flatnonzero(np.diff(firsts))
        self._firsts, self.sizes = firsts[self._indices], np.diff(firsts)[self._indices]

    def fields(self, rows: NDArray[np.intp], position: int) -> list[str]:
        """The field at `position` in each of these lines."""
        found: list[str] = self._fields[self._firsts[rows] + position].tolist()
        return found

    def place(self, row: int | np.intp) -> str:
        return f"line {self._indices[row] + 1}"


@dataclass(frozen=True)
class Table:
    """The fields of a table that was read, by their number."""

    path: Path
    fields: dict[int, str]
    is_escaped: bool

    @classmethod
    def beside(cls, path: Path, *other_places: Path) -> Table | None:
        """The table of the model at `path`, if there is one."""
        found = next((own for own in (table_path(path), *other_places) if own.is_file()), None)
        if found is None:
            return None
        fields: dict[int, str] = {}
        lines = Lines(found.read_text(encoding="utf-8-sig"))
        for row in np.flatnonzero(lines.sizes != 2)[:1]:
            raise ValueError(f"{found.name}, {lines.place(row)}: expected a symbol and its number")
        rows = np.arange(len(lines.sizes))
        for row, name, text in zip(rows, lines.fields(rows, 0), lines.fields(rows, 1), strict=True):
            place = f"{found.name}, {lines.place(row)}"
            number = whole_number(text, f"{place}: the symbol's number")
            if fields.setdefault(number, name) != name:
                raise ValueError(f"{place}: two symbols have the number {number}")
        symbols = {number: field for number, field in sorted(fields.items()) if field != _ESCAPED}
        return cls(found, symbols, len(symbols) < len(fields))

    def name(self, field: str) -> str:
        """The symbol that a field stands for."""
        if not self.is_escaped:
            return field
        return "" if field == "%" else unquote(field)
