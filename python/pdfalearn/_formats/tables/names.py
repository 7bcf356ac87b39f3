"""Finds the columns that hold the case, the symbol and the time."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from ..._util.messages import Place, fault, listing, option, phrase, quote
from ..options import TableOptions

# Without case, spaces or punctuation. Where a table has several, the first here is taken.
_USUAL = {
    "case": """caseconceptname caseid case casename casenumber casekey traceid trace sessionid
        session sequenceid sequence id""",
    "symbol": """conceptname activity activityname activityid symbol symb event eventname eventtype
        action task eventid activityen ocelactivity""",
    "time": """timetimestamp completetimestamp timestamp completetime endtimestamp endtime
        eventtimestamp eventtime datetime time starttimestamp starttime ts date""",
    "lifecycle": "lifecycletransition lifecycle",
}
# These name the time only if their column holds dates.
_DATED = "oceltimestamp end enddate complete start startdate eventdate"
# In a raw log.
_LOGGED = {"case": "process pid client", "symbol": "message content msg text call"}
# These may just as well number the rows.
WEAK_CASES = ("id", "sequence", "sequenceid")
# A table of spans has a column of each of these kinds.
_SPANS = {
    "link": "spanid parentid parentspanid parentrunid",
    "time": "starttimeunixnano starttime starttimestamp startedat start timestamp",
    "extent": "endtimeunixnano endtime endtimestamp endedat end duration",
}
_OF_SPANS = {"case": "traceid", "symbol": "name operationname spanname"}
# The values of a column of lifecycle transitions.
SPELLINGS = {
    "start": ("start", "started", "begin"),
    "complete": ("complete", "completed", "end", "ended", "finish", "finished"),
}
# FlexFringe gives a column its role with a prefix, as in `symb:port`.
_PREFIXES = {"case": "id:", "symbol": "symb:"}
# The columns with which a written table says what its cells cannot.
EMPTY, GUARDED = "pdfalearn:empty", "pdfalearn:guarded"
# Stands before a written event attribute whose own name would be taken for something else.
ATTRIBUTE = "attribute:"
BY_NAME = " (by its usual name)"


@dataclass
class Roles:
    """The indices of the columns in each role.

    Attributes:
        date: The column of dates, where the time may be only that of the day.
        extent: For spans, their ends or lengths. Of two that start together, the longer is first.
        span_id: For spans, the column of their own ids.
        other_times: The columns of times of a table that has no `time`.
        hosts: In a raw log whose cases are processes, the machines that those ran on.
        guessed: The roles that were given by a usual name.
        chosen: What the summary says of each role.
    """

    case: list[int] = field(default_factory=list)
    symbol: list[int] = field(default_factory=list)
    sequence: list[int] = field(default_factory=list)
    lifecycle: list[int] = field(default_factory=list)
    time: list[int] = field(default_factory=list)
    date: list[int] = field(default_factory=list)
    start: list[int] = field(default_factory=list)
    mark: list[int] = field(default_factory=list)
    count: list[int] = field(default_factory=list)
    attributes: list[int] = field(default_factory=list)
    event_attributes: list[int] = field(default_factory=list)
    unfinished: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    milestones: list[int] = field(default_factory=list)
    endings: list[int] = field(default_factory=list)
    extent: list[int] = field(default_factory=list)
    span_id: list[int] = field(default_factory=list)
    other_times: list[int] = field(default_factory=list)
    hosts: list[int] = field(default_factory=list)
    guessed: frozenset[str] = frozenset()
    chosen: dict[str, str] = field(default_factory=dict)

    def coded(self) -> set[int]:
        """The columns whose values repeat."""
        others = (*self.sequence, *self.lifecycle, *self.hosts, *self.span_id)
        return {*self.case, *self.symbol, *others}

    def plain(self) -> set[int]:
        times = (*self.time, *self.date, *self.start, *self.milestones, *self.extent)
        kept = (*self.attributes, *self.event_attributes, *self.other_times, *self.endings)
        return {*times, *self.mark, *self.count, *kept, *self.unfinished, *self.empty}


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def written_name(name: str) -> str:
    """The column for an event attribute: not one with a role, nor a formula or a polars pattern."""
    usual = f"{_USUAL['case']} {_USUAL['symbol']} {_USUAL['time']} {_DATED} mark".split()
    prefixes = ("case:", "pdfalearn:", ATTRIBUTE, *_PREFIXES.values())
    is_free = name[:1].isalnum() and key(name) not in usual and not name.startswith(prefixes)
    return name if is_free else ATTRIBUTE + name


class Header:
    """The names of a table's columns.

    Args:
        is_log: Whether they are the groups of a raw log's pattern.
        has_dates: Whether the column at an index holds dates.
        advice: What else to try, given the roles that are needed and that no column has.
        outer: The columns that belong to what is around the rows, and so hold no usual symbol.
    """

    def __init__(
        self,
        names: Sequence[str],
        origin: str = "",
        is_log: bool = False,
        has_dates: Callable[[int], bool] = lambda _: False,
        advice: Callable[[list[str]], str] = lambda _: "",
        outer: Collection[int] = (),
    ) -> None:
        self.names, self._keys, self._outer = names, [key(name) for name in names], outer
        self._has_spans = all(map(self._of_span, _SPANS.values()))
        self._origin, self._is_log, self._has_dates, self._advice = (
            origin,
            is_log,
            has_dates,
            advice,
        )

    def roles(self, options: TableOptions) -> Roles:
        """The columns that `options` name, and otherwise those with usual names."""
        roles = Roles(empty=[i for i, name in enumerate(self.names) if name == EMPTY])
        for role in ("sequence", "milestones"):
            setattr(roles, role, [i for n in getattr(options, role) for i in self._range(role, n)])
        kept = ("attributes", "event_attributes")
        for role in ("case", "symbol", "time", "start", "mark", "count", "endings", *kept):
            given = getattr(options, role)
            names = [given] if isinstance(given, str) else given or ()
            setattr(roles, role, [self._named(role, name) for name in names])
        if isinstance(options.unfinished, str):
            roles.unfinished = [self._named("unfinished", options.unfinished)]
        if options.lifecycle_column is not None:
            roles.lifecycle = [self._named("lifecycle_column", options.lifecycle_column)]
        given = {role for role, found in vars(roles).items() if found} - options.inferred.keys()
        self._add_usual(roles, options)
        for role, names in options.inferred.items():
            setattr(roles, role, getattr(roles, role) or list(map(self.names.index, names)))
        self._check(roles, options)
        roles.guessed = (
            frozenset(r for r in ("case", "symbol", "time") if getattr(roles, r)) - given
        )
        for role in ("case", "symbol", "sequence", "time", "start", "mark", "count", "endings"):
            if found := getattr(roles, role):
                names = listing(self.names[index] for index in found)
                if len(found) > 4:
                    names = f"{quote(self.names[found[0]])} to {quote(self.names[found[-1]])}"
                roles.chosen[role] = names + (" (by request)" if role in given else BY_NAME)
        return roles

    def _status(self, options: TableOptions) -> list[int]:
        """An access log's status, which stands before a template. In release 0.2.0 it did not."""
        is_wanted = options.templates is True or (options.templates and options.templates.number)
        is_access_log = self._is_log and {"method", "path", "status", "message"} <= {*self.names}
        return [self.names.index("status")] if is_wanted and is_access_log else []

    def _add_usual(self, roles: Roles, options: TableOptions) -> None:
        taken = {*roles.sequence, *roles.milestones, *roles.count, *roles.start, *roles.lifecycle}
        if options.case is None:
            searched = self._is_log and options.case_pattern is not None
            roles.case = self._usual("symbol" if searched else "case", taken)
            roles.case = [self._only(roles.case, "case")] if roles.case else []
        if not roles.sequence and not roles.milestones:
            roles.symbol = roles.symbol or self._status(options) + self._usual("symbol", taken)
            roles.lifecycle = roles.lifecycle or self.matching("lifecycle")[:1]
            if options.time is None:
                roles.time = self._usual("time", taken) or self._dated(taken)
        times, cases = ([self._keys[index] for index in own] for own in (roles.time, roles.case))
        if times == ["time"]:
            days = (name for name in ("date", "day") if name in self._keys)
            roles.date = list(map(self._keys.index, days))[:1]
        if self._has_spans and roles.time == self._of_span(_SPANS["time"]):
            roles.extent = self._of_span(_SPANS["extent"])
        if self._has_spans and roles.time and not roles.lifecycle:
            roles.span_id = [i for i in self._of_span("spanid") if i not in self._outer]
        if self._is_log and cases == ["process"] and "host" in self._keys:
            roles.hosts = [] if options.case_pattern else [self._keys.index("host")]

    def _check(self, roles: Roles, options: TableOptions) -> None:
        # What is cut into traces needs no case.
        is_stream = options.case is False or (self._is_log and (options.gap or options.window))
        lacking = ["case"] * (not roles.case and not is_stream) + ["symbol"] * (not roles.symbol)
        if roles.milestones:
            return self._check_milestones(roles, options)
        if roles.endings and (roles.count or not roles.sequence):
            cause = "{endings=} counts the traces in {sequence=}: it needs that, and no {count=}"
            raise self._fault(phrase(cause))
        if lacking and not roles.sequence:
            advice = phrase("{case=} and {symbol=}") if lacking[1:] else option(lacking[0])
            cause = f"no column has a usual name for the {' or the '.join(lacking)}: give " + advice
            raise self._fault(cause, self._advice(lacking))
        if self._has_spans and roles.start and roles.time and options.time is None:
            cause = (
                "spans start and end in different orders. With {start=}, {} sorts them by their "
                "ends, and so puts children before their parents. Without it, they sort by their "
                "starts"
            )
            raise self._fault(phrase(cause, option("time", self.names[roles.time[0]])))
        if not roles.time and (timed := options.timed_option()):
            raise self._fault(phrase("{} needs times: name their column with {time=}", timed))
        if options.split is not None and not roles.sequence:
            raise self._fault(
                phrase("{split=} needs {sequence=}, the column that holds the traces")
            )
        if roles.sequence and roles.event_attributes:
            raise self._fault(
                phrase(
                    "with {sequence=}, a row is a trace, so {event_attributes=} does not apply: "
                    "{attributes=} keeps a column for each trace"
                )
            )
        if roles.sequence and (roles.symbol or roles.mark or options.timed_option()):
            raise self._fault(
                phrase(
                    "with {sequence=}, a row is a trace, so no column has the symbols, the marks "
                    "or the times of its events"
                )
            )

    def _check_milestones(self, roles: Roles, options: TableOptions) -> None:
        for name in ("symbol", "time", "sequence", "split", "start", "lifecycle", "endings"):
            if getattr(options, name):
                cause = (
                    "with {milestones=}, the columns give the symbols and the times: leave out {}"
                )
                raise self._fault(phrase(cause, option(name)))

    def has_case_and_symbol(self, options: TableOptions) -> bool:
        """Whether these names look like those of the table that `options` describe."""
        if ranges := options.sequence or options.milestones:
            return all(map(self._bounds, ranges))
        wanted = {"case": options.case, "symbol": options.symbol or None}
        return all(
            self.matching(role) if names is None else not names or key(names[0]) in self._keys
            for role, names in wanted.items()
        )

    def span_end(self, like: str) -> str | None:
        """In a table of spans, the column of ends or lengths, if `like` names one elsewhere."""
        is_end = self._has_spans and key(like) in _SPANS["extent"].split()
        return self.names[self._of_span(_SPANS["extent"])[0]] if is_end else None

    def has(self, role: str, name: str) -> bool:
        """Whether the option `role` would find a column by this `name`."""
        prefix = {"attributes": "case:", "event_attributes": ATTRIBUTE}.get(role, "")
        found = self._bounds(name) if role in ("sequence", "milestones") else self._find(name)
        return bool(found) or prefix + name in self.names

    def matching(self, role: str, taken: Collection[int] = ()) -> list[int]:
        taken = {*taken, *self._outer} if role == "symbol" else taken
        keys = {i: own for i, own in enumerate(self._keys) if i not in taken}
        usual = f"{_USUAL[role]} {_LOGGED.get(role, '') * self._is_log}".split()
        best = next((name for name in usual if name in keys.values()), None)
        # A span ends after those within it, so its time is its start, unless that is `taken`.
        if self._has_spans and (role == "time" or best in (None, "eventid", *WEAK_CASES)):
            names = (
                f"{_SPANS['time']} endtimeunixnano" if role == "time" else _OF_SPANS.get(role, "")
            )
            if found := self._of_span(names, taken):
                return found
        return self._prefixed(role) or [index for index, own in keys.items() if own == best]

    def _of_span(self, names: str, taken: Collection[int] = ()) -> list[int]:
        """The column with the first of `names`. An id may be in a `context`, or be outer."""
        for name in names.split():
            is_id = name.endswith("id")
            keys = (name, f"context{name}", f"spancontext{name}") if is_id else (name,)
            for index in (index for index, own in enumerate(self._keys) if own in keys):
                if index not in taken and (is_id or index not in self._outer):
                    return [index]
        return []

    def _prefixed(self, role: str) -> list[int]:
        prefix = _PREFIXES.get(role)
        return [i for i, name in enumerate(self.names) if prefix and name.startswith(prefix)]

    def _usual(self, role: str, taken: Collection[int]) -> list[int]:
        found = self.matching(role, taken)
        return found if self._prefixed(role) or not found else [self._only(found, role)]

    def time_turns_on_values(self) -> bool:
        """Whether only a name such as `end` could be the time's, which it is if it holds dates."""
        return not self.matching("time") and any(name in self._keys for name in _DATED.split())

    def _dated(self, taken: Collection[int]) -> list[int]:
        found = (self._keys.index(name) for name in _DATED.split() if name in self._keys)
        return [index for index in found if index not in taken and self._has_dates(index)][:1]

    def _find(self, name: str) -> list[int]:
        exact = [index for index, own in enumerate(self.names) if own == name]
        return exact or [index for index, own in enumerate(self._keys) if own == key(name)]

    def _named(self, role: str, name: str) -> int:
        if role == "event_attributes" and ATTRIBUTE + name in self.names:
            return self.names.index(ATTRIBUTE + name)
        found = self._find(name)
        if not found and role in ("attributes", "unfinished") and f"case:{name}" in self.names:
            return self.names.index(f"case:{name}")
        if not found:
            raise self._fault(
                phrase("there is no column {}, which {} names", quote(name), option(role)),
                self._advice([]),
            )
        return self._only(found, role)

    def _bounds(self, name: str) -> range | None:
        """The columns of `name`, `first:last`, `first:` or `:last`. Names may hold colons too."""
        for colon in re.finditer(":", "" if name in self.names else name):
            first, last = name[: colon.start()], name[colon.end() :]
            starts = self._find(first) if first else [0]
            ends = self._find(last) if last else [len(self.names) - 1]
            if starts and ends:
                return range(starts[0], ends[-1] + 1)
        return next((range(index, index + 1) for index in self._find(name)), None)

    def _range(self, role: str, name: str) -> Sequence[int]:
        bounds = self._bounds(name)
        if bounds is not None and not bounds:
            raise self._fault(
                phrase("in {}, the last column is before the first", option(role, name))
            )
        return bounds if bounds and ":" in name else [self._named(role, name)]

    def _only(self, found: list[int], role: str) -> int:
        if len(found) > 1:
            names = [self.names[index] for index in found]
            advice = option(role) + " decides" if len(set(names)) > 1 else "rename all but one"
            raise self._fault(f"each of {listing(names)} could be the {role}: " + advice)
        return found[0]

    def _fault(self, cause: str, advice: str = "") -> ValueError:
        columns = f". The columns are {listing(self.names)}"
        return fault(Place(self._origin), cause + columns + advice)
