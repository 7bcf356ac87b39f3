"""Events from an XES log.

A key is looked for on the events and then on the traces. With `case:` in front, as pm4py names
them, it is looked for on the traces too.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import listing, option, phrase, quote
from ..columns.coded import MISSING, Coded, one_stream
from ..columns.column import Column, by_line, text_series
from ..source.source import Source
from ..tables.names import ATTRIBUTE, BY_NAME
from ..times.times import read_times
from .events import Events

_NAME = "concept:name"
_TIME = "time:timestamp"
_LIFECYCLE = "lifecycle:transition"
_TRACE_NAME = "case:" + _NAME

# A key, and the form of its column: "coded" or "text".
_Request = tuple[str, str]


class _Scope:
    """The attributes that the traces have, or those that the events have."""

    def __init__(self, source: Source, requests: list[_Request], found: Any) -> None:
        columns, lines, types = found["table"]["columns"], found["table"]["lines"], found["types"]
        self.keys_seen = found["keys_seen"]
        self.size, self.place = len(lines), by_line(source.name, lines)
        self._options = source.options
        self.coded: dict[str, Coded] = {}
        self.plain: dict[str, Column] = {}
        self.types: dict[str, set[str]] = {}
        for (key, form), column, kinds in zip(requests, columns, types, strict=True):
            if kinds and form == "coded":
                self.coded[key] = Coded(**column)
            elif kinds:
                self.plain[key] = Column(key, text_series(column["chunks"]), self.place)
                self.types[key] = kinds

    def typed(self, key: str) -> Column:
        """The values of a key, in the XES type that all of them have, or else as text."""
        column, kinds = self.plain[key], self.types[key]
        text = column.values.str.strip_chars()
        if kinds == {"date"}:
            times = read_times(column, self._options)
            instants = pl.Series(times.instants(np.arange(self.size)))
            return replace(column, cells=instants.set(pl.Series(times.missing), None))
        if kinds == {"boolean"}:
            truths = {"true": True, "1": True, "false": False, "0": False}
            values = text.str.to_lowercase().replace_strict(truths, default=None)
        elif kinds <= {"int", "float"}:
            values = text.cast(pl.Float64 if "float" in kinds else pl.Int64, strict=False)
        else:
            return column
        column.refuse(values.is_null() & text.is_not_null(), f"is not an XES {min(kinds)}")
        return replace(column, cells=values)


class _Log:
    def __init__(self, source: Source, requests: set[_Request]) -> None:
        on_events = list(requests)
        on_traces = list({(key.removeprefix("case:"), form) for key, form in requests})
        log = source.stream.read_xes(on_traces, on_events, source.job)
        self._source = source
        self.traces = _Scope(source, on_traces, log["traces"])
        self.events = _Scope(source, on_events, log["events"])
        self.owners: NDArray[np.uint32] = log["owners"]

    def named_traces(self) -> Coded:
        """Each trace is a case, even if it has no event, no name, or the name of another."""
        names, codes = self.traces.coded.get(_NAME, ((), np.full(self.traces.size, MISSING)))
        ids = [str(i) if code == MISSING else names[code] for i, code in enumerate(codes.tolist())]
        return Coded(ids, self.owners)

    def coded(self, role: str, key: str) -> Coded:
        if key in self.events.coded or not self.events.size:
            return self.events.coded.get(key, Coded((), self.owners))
        # An event without a name must not take that of its trace.
        column = None if key == _NAME else self.traces.coded.get(key.removeprefix("case:"))
        if column is None:
            raise self._absent(role, key)
        codes = np.append(column.codes, np.uint32(MISSING))
        of_events = Coded(column.names, codes[np.minimum(self.owners, self.traces.size)])
        return of_events.used(np.arange(len(self.owners)))

    def typed(self, role: str, key: str) -> Column:
        if key in self.events.plain:
            return self.events.typed(key)
        if not self.events.size:
            return Column(key, pl.Series([], dtype=pl.Float64), self.events.place)
        if key.removeprefix("case:") not in self.traces.plain:
            raise self._absent(role, key)
        values = self.traces.typed(key.removeprefix("case:")).values
        owners = pl.Series(self.owners).replace(MISSING, None)
        return Column(key, values.gather(owners), self.events.place)

    def event_attribute(self, name: str) -> Column:
        written = ATTRIBUTE + name
        return self.typed("event_attributes", written if written in self.events.plain else name)

    def times(self, role: str, key: str) -> Column:
        """As text where they are the events' own, so that the options for dates apply."""
        return self.events.plain.get(key) or self.typed(role, key)

    def keys(self) -> list[str]:
        return sorted(self.events.keys_seen) + sorted(f"case:{k}" for k in self.traces.keys_seen)

    def _absent(self, role: str, key: str) -> ValueError:
        cause = phrase("no event has the key {}: {} names another", quote(key), option(role))
        return self._source.fault(cause + f". The keys are {listing(self.keys())}")


def xes_events(source: Source) -> Events:
    options = source.options
    by_trace = options.case in (None, (_NAME,), (_TRACE_NAME,))
    case = (_TRACE_NAME,) if by_trace else options.case or ()
    symbols = options.symbol or (_NAME,)
    time = (_TIME,) if options.time is None else options.time or ()
    kept = (prefix + name for name in options.event_attributes for prefix in ("", ATTRIBUTE))
    plain = (*time, options.start, options.mark, *options.case_columns(), *kept)
    lifecycle = options.lifecycle_column
    coded = (_TRACE_NAME, *case, *symbols, lifecycle or _LIFECYCLE)
    requests = {(key, "coded") for key in coded} | {(key, "text") for key in plain if key}
    log = _Log(source, requests)
    if options.case is None and not log.traces.size and _TRACE_NAME in log.events.coded:
        by_trace = False
    if by_trace:
        cases = log.named_traces()
    else:
        columns = {key: log.coded("case", key) for key in case}
        cases = (
            Coded.joined(columns, log.events.place, "case") if case else one_stream(log.events.size)
        )
    if options.time is None and _TIME not in log.events.plain and not options.timed_option():
        time = ()
    if not time and (timed := options.timed_option()):
        raise source.fault(phrase("{} needs times: name their key with {time=}", timed))
    of_traces = {
        name: log.traces.typed(name.removeprefix("case:"))
        for name in options.case_columns()
        if by_trace and not options.case_pattern and name.removeprefix("case:") in log.traces.plain
    }
    keys = {"case": case, "symbol": symbols, "time": time}
    keys |= {role: (key,) for role in ("start", "mark") if (key := getattr(options, role))}
    chosen = {
        role: listing(own) + (" (by request)" if getattr(options, role) else BY_NAME)
        for role, own in keys.items()
        if own
    }
    return Events(
        log.events.place,
        Reading(source.name, "xes", chosen, available=tuple(log.keys())),
        cases,
        {key: log.coded("symbol", key) for key in symbols},
        tuple(log.times("time", key) for key in time),
        None if options.start is None else log.times("start", options.start),
        log.coded("lifecycle_column", lifecycle) if lifecycle else log.events.coded.get(_LIFECYCLE),
        None if options.mark is None else log.typed("mark", options.mark),
        {n: log.typed("attributes", n) for n in options.case_columns() if n not in of_traces},
        of_traces,
        whole_cases=by_trace,
        has_ids=bool(case),
        event_attributes={name: log.event_attribute(name) for name in options.event_attributes},
    )
