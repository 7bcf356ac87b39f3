"""JSON lines as a table: an object on each line, whose keys are the columns, or else a list."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._data.summary import Reading
from .._native import LimitError
from .._util import polars as pl
from .column import by_line
from .frames import text_lists
from .source import Source
from .table import TextTable

MAX_KEYS = 10_000
# Numbers stay as they are written, so that no digit of an id or a time is lost.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def json_table(source: Source) -> TextTable:
    cells: dict[str, dict[int, Any]] = defaultdict(dict)
    lines: list[int] = []
    for number, line in source.numbered_lines():
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line)
            if not isinstance(record, dict | list):
                raise source.fault("expected a JSON object or a list", number)
            if "\\ud" in line or "\\uD" in line:
                json.dumps(record, ensure_ascii=False).encode()
            for name, value in _flat(record if isinstance(record, dict) else {"1": record}):
                cells[name][len(lines)] = value
        except json.JSONDecodeError as error:
            cause = f"it is not JSON, from character {error.colno} on: {error.msg}"
            raise source.fault(cause, number) from None
        except UnicodeEncodeError:
            raise source.fault("it has an escape for half a character", number) from None
        except RecursionError:
            raise LimitError(f"{source.name}, line {number}: it nests too deeply") from None
        if len(cells) > MAX_KEYS:
            raise LimitError(f"{source.name}, line {number}: there are over {MAX_KEYS} keys")
        lines.append(number)
    columns = _Columns(list(cells.values()), len(lines))
    place = by_line(source.name, np.array(lines))
    return TextTable(Reading(source.name, "jsonl"), list(cells), columns, place)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The keys of an inner object follow that of the outer, after a point."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, bool) else value


class _Columns(Sequence[pl.Series]):
    """Each key's values by row. A series is made only of a key that is asked for."""

    def __init__(self, cells: list[dict[int, Any]], size: int) -> None:
        self._cells, self._size = cells, size

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: Any) -> Any:
        values = list(map(self._cells[index].get, range(self._size)))
        if not any(isinstance(value, list) for value in values):
            return pl.Series(values, dtype=pl.String)
        lists = [[value] if isinstance(value, str) else value or [] for value in values]
        return text_lists(
            [[dict(_flat(v)) if isinstance(v, dict) else v for v in own] for own in lists]
        )
