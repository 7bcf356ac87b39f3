"""JSON lines as a table: an object on each line, whose keys are the columns, or else a list."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._data.summary import Reading
from ..._native import FormatError, LimitError
from ..._util import polars as pl
from ..columns.column import by_line
from ..source.source import Source
from .frames import text_lists
from .table import TextTable

MAX_KEYS = 10_000
# Numbers stay as they are written, so that no digit of an id or a time is lost.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def json_table(source: Source) -> TextTable:
    # For each key, its values by row.
    cells: dict[str, dict[int, Any]] = defaultdict(dict)
    lines: list[int] = []
    for number, line in source.numbered_lines():
        if not line.strip():
            continue
        try:
            record = _record(source, line, number)
        except (FormatError, LimitError) as error:
            source.reject(error)
            continue
        for name, value in record:
            cells[name][len(lines)] = value
        if len(cells) > MAX_KEYS:
            raise source.fault(f"there are over {MAX_KEYS} keys", number, is_limit=True)
        lines.append(number)
    names, place = list(cells), by_line(source.name, np.array(lines))

    def column(index: int) -> pl.Series:
        return _series(list(map(cells[names[index]].get, range(len(lines)))))

    return TextTable(Reading(source.name, "jsonl"), names, column, place)


def _record(source: Source, line: str, number: int) -> list[tuple[str, Any]]:
    """A line's keys, each with its value."""
    try:
        record = _DECODER.decode(line)
        if not isinstance(record, dict | list):
            raise source.fault("expected a JSON object or a list", number)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
        return list(_flat(record if isinstance(record, dict) else {"1": record}))
    except json.JSONDecodeError as error:
        cause = f"it is not JSON, from character {error.colno} on: {error.msg}"
        raise source.fault(cause, number) from None
    except UnicodeEncodeError:
        raise source.fault("it has an escape for half a character", number) from None
    except RecursionError:
        raise source.fault("it nests too deeply", number, is_limit=True) from None


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The keys of an inner object follow that of the outer, after a point."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, bool) else value


def _series(values: list[Any]) -> pl.Series:
    if not any(isinstance(value, list) for value in values):
        return pl.Series(values, dtype=pl.String)
    lists = [[value] if isinstance(value, str) else value or [] for value in values]
    return text_lists(
        [[dict(_flat(v)) if isinstance(v, dict) else v for v in row] for row in lists]
    )
