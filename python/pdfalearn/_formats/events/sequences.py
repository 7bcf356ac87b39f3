"""The symbols of rows that each hold a whole trace: in a list, in text, or across columns."""

import ast
import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._data.symbols import Symbol
from ..._native.formats import OVERFLOW
from ..._util.messages import fault, phrase, quote
from ..columns.coded import Coded, Locator, exploded, stacked
from ..columns.column import Column, list_items, list_owners
from ..columns.splitting import BY_SPACES, split_at
from ..options import TableOptions

# How R, pandas, SQL and spreadsheets write that a row has ended. `None` or `-` may be a state.
_ABSENT = {"", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)


def symbols(
    columns: Sequence[Coded | Column], place: Locator, options: TableOptions
) -> tuple[NDArray[np.intp], Coded, str]:
    """Every symbol's row, the symbols, and a note of how they were told apart."""
    parts, note, split = [], "each cell is a symbol", options.split
    for column in columns:
        if isinstance(column, Column):
            values = list_items(column.values)
            parts.append((list_owners(column.values), Coded.of(values)))
            note = "each list is a trace"
        elif len(columns) == 1 and not any(OVERFLOW in str(cell) for cell in column.names):
            cut, note = _splitter([str(cell).strip() for cell in column.names], split)
            parts.append(exploded(column, _cut_each(column, cut, place)))
        else:
            parts.append(exploded(column, [_cells(cell, split) for cell in column.names]))
    if len(parts) == 1:
        return *parts[0], note
    if not options.skip_incomplete:
        _refuse_holes([rows for rows, _ in parts], place)
    rows = np.concatenate([rows for rows, _ in parts])
    order = np.argsort(rows, kind="stable")
    return rows[order], stacked([found for _, found in parts]).take(order), note


def _cells(cell: Symbol, split: str | None) -> list[Symbol]:
    """The symbol of one cell of a wide table, or those of all the cells that overflowed into it."""
    if not isinstance(cell, str):
        return [cell]
    present = [text for text in map(str.strip, cell.split(OVERFLOW)) if text not in _ABSENT]
    return [
        symbol
        for text in present
        for symbol in ([text] if split is None else split_at(text, split))
    ]


def _refuse_holes(filled: list[NDArray[np.intp]], place: Locator) -> None:
    """A missing cell between two symbols makes neighbours of events that were not."""
    latest = np.full(max(rows.max(initial=0) for rows in filled) + 1, -1)
    for index, rows in enumerate(filled):
        if len(holes := rows[(latest[rows] >= 0) & (latest[rows] < index - 1)]):
            cause = (
                "a cell between two symbols is missing: fill such cells in to keep them as a "
                "symbol, or leave them out with {skip_incomplete=True}"
            )
            raise fault(place(holes[0]), phrase(cause))
        latest[rows] = index


def _splitter(cells: list[str], split: str | None) -> tuple[Callable[[str], list[str]], str]:
    """One way to cut holds for the whole column."""
    if split is not None:
        return lambda cell: split_at(cell, split), f"the symbols are parted by {quote(split)}"
    cells = [cell for cell in cells if cell not in _ABSENT]
    if cells and 2 * sum(bool(_BRACKETED.fullmatch(cell)) for cell in cells) > len(cells):
        # NumPy prints a list without commas.
        has_commas = any("," in re.sub(_QUOTED, "", cell) for cell in cells)
        bare = r"[^,\s](?:[^,]*[^,\s])?" if has_commas else r"\S+"
        item = re.compile(rf"(?:{_QUOTED})(?=[\s,]|$)|{bare}", re.DOTALL)
        return lambda cell: _listed(cell, item), "each cell is a list in brackets"
    if arrows := [cell for cell in cells if ">" in cell]:
        arrow = next(a for a in (">>", "->", "=>", ">") if all(a in cell for cell in arrows))
        return _splitter(cells, arrow)
    return str.split, BY_SPACES


def _listed(cell: str, item: re.Pattern[str]) -> list[str]:
    if not _BRACKETED.fullmatch(cell):
        raise ValueError("is not a list in brackets, as other cells are")
    found = item.findall(cell[1:-1])
    for index, text in enumerate(found):
        if re.fullmatch(_QUOTED, text):
            found[index] = _unquoted(text)
        elif text == "..." or text[0] in "[({'\"":
            raise ValueError("is not a whole list of single symbols")
    return found


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        # JSON escapes a slash, and writes a rare character as two halves.
        value = ast.literal_eval(text.replace("\\/", "/"))
        return str(value.encode("utf-16", "surrogatepass").decode("utf-16"))
    except (SyntaxError, ValueError):
        raise ValueError("has a faulty escape") from None


def _cut_each(column: Coded, cut: Callable[[str], list[str]], place: Locator) -> list[list[str]]:
    found = []
    for code, cell in enumerate(column.names):
        try:
            text = str(cell).strip()
            found.append([] if text in _ABSENT else cut(text))
        except ValueError as error:
            where = place(int(np.argmax(column.codes == code)))
            cause = phrase("{} {}: {split=} says what parts the symbols", quote(cell), error)
            raise fault(where, cause) from None
    return found
