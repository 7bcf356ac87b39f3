"""The state file of `watch`: a saved monitor, with how far its input has been read."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from .._detect.monitor import Monitor
from .._formats.live.follower import Progress
from .._formats.live.reader import Layout
from .._native import FileLock, FormatError


@dataclass
class Position:
    """Where the input stands. `times` are those of its `Clock`."""

    progress: Progress = field(default_factory=Progress)
    layout: Layout = field(default_factory=Layout)
    times: list[float] = field(default_factory=list)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Keeps other watchers from a state file. Saving replaces that, so a second file is locked."""
    state = Path(os.path.realpath(path))
    try:
        lock = FileLock(state.with_name(f".{state.name}.lock"))
    except BlockingIOError:
        raise ValueError(
            f"{path}: another watch is using it: stop that, or give another --state"
        ) from None
    try:
        yield
    finally:
        lock.release()


def save(path: str, monitor: Monitor, position: Position) -> None:
    """One file is replaced in one step, so the cases and the position always agree."""
    monitor._core.save(path, json.dumps(monitor._fields() | {"watch": asdict(position)}))


def resume(path: str, wanted: Monitor, given: dict[str, Any]) -> tuple[Monitor, Position]:
    """What was saved at `path`, with the options of `wanted` that were `given`."""
    try:
        loaded = Monitor._CORE.load(path)
        monitor, record = Monitor._from_parts(**loaded), loaded["header"]["watch"]
        position = (
            Position() if record is None else _parsed(_upgraded(json.loads(record)), Position)
        )
        bytes.fromhex(position.progress.carried)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{path}: {error}") from None
    afresh = "remove it to start afresh, or give another --state"
    if monitor.detector != wanted.detector:
        raise ValueError(f"{path}: its cases were judged by another detector: {afresh}")
    if "drift_rate" in given and monitor.drift_rate != wanted.drift_rate:
        raise ValueError(f"{path}: its drift rate cannot be changed: {afresh}")
    limits = (getattr(wanted if name in given else monitor, name) for name in ("idle", "max_cases"))
    monitor._core.set_limits(*limits)
    return monitor, position


def _upgraded(record: Any) -> Any:
    """Release 0.2.0 kept a place in one file, and the latest time."""
    match record:
        case {"position": {"offset": offset} as cursor, "layout": layout, "clock": clock}:
            progress = {"cursors": [cursor] if offset else []}
            return {"progress": progress, "layout": layout, "times": [clock] * (clock is not None)}
    return record


def _parsed(value: Any, kind: Any) -> Any:
    """A value from JSON as one of the annotated type `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        kinds = get_type_hints(kind)
        if value.keys() <= kinds.keys():
            return kind(**{name: _parsed(item, kinds[name]) for name, item in value.items()})
    elif origin is UnionType:
        return None if value is None else _parsed(value, arguments[0])
    elif origin is list and isinstance(value, list):
        return [_parsed(item, arguments[0]) for item in value]
    elif origin is dict and isinstance(value, dict):
        return {key: _parsed(item, arguments[1]) for key, item in value.items()}
    elif (kind is float and type(value) in (int, float)) or (
        type(value) is kind and (kind is not int or 0 <= value < 2**128)
    ):
        return value
    raise ValueError("its record of the input is not valid")
