"""The options of reading. One line here declares a keyword, its check, its flag and its help.

The command line imports this for its flags. NumPy, or even dataclasses, would slow `--help`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, TypeAlias, TypeVar

from .._util import checks
from .._util.messages import option, phrase
from . import option_values as values
from .option_values import NANOSECONDS, Span

TRACE_FILES = ("lines", "chars", "pautomac", "abbadingo")
# Tables whose rows may be events or whole traces.
_WITH_ROWS = ("csv", "parquet", "json", "jsonl", "xlsx", "log")
TABLES = (*_WITH_ROWS, "xes")
FORMATS = (*TRACE_FILES, "fasta", *TABLES)
WRITTEN = (*TRACE_FILES, "csv", "parquet", "xes")
_MARKED = (*TABLES, "abbadingo", "lines")
_COMMENTED = (*TRACE_FILES, "csv", "json", "jsonl", "log")

_Check: TypeAlias = Callable[[str, Any], object] | tuple[str, ...]

# How the flag is parsed, for each check. An option with no check of its own is one of its choices.
_FLAGS: dict[object, dict[str, Any]] = {
    values.as_column: {"metavar": "COLUMN"},
    values.as_columns: {"metavar": "COLUMN", "action": "append"},
    values.as_columns_or_none: {"metavar": "COLUMN", "action": "append"},
    values.as_span: {"metavar": "SPAN"},
    values.as_regex: {"metavar": "REGEX"},
    values.as_templates: {"action": "store_true"},
    values.as_limit: {"metavar": "N", "type": int},
    values.as_switch: {"action": "store_true"},
}

_Options = TypeVar("_Options", bound="TableOptions")


class Option:
    """An option that applies to `formats`. `check` may be its choices. `flag` is for argparse.

    As an attribute it gives `default`, unless an instance was given a value.
    """

    def __init__(
        self,
        default: object,
        check: _Check,
        help: str,
        formats: tuple[str, ...] = TABLES,
        **flag: Any,
    ) -> None:
        parsing = {"choices": check} if isinstance(check, tuple) else _FLAGS.get(check, {})
        self.check = check if callable(check) else partial(checks.choice, choices=check)
        self.default, self.formats, self.flag = default, formats, {"help": help, **parsing, **flag}

    def __set_name__(self, owner: type["TableOptions"], name: str) -> None:
        owner.declared = {**owner.declared, name: self}

    def __get__(self, *_: object) -> Any:
        return self.default


class TableOptions:
    """How a table of events, in a file, a data frame or Dask, becomes traces."""

    declared: ClassVar[dict[str, Option]] = {}
    # Set only for a piece of a growing log: the month that its times follow, if they have no year.
    month_before: int | None = None
    # The options that came from a saved model, and are left out if the data has no use for them.
    optional: frozenset[str] = frozenset()
    # Set only for a part of a table: the columns that the whole gave a role without being asked.
    inferred: Mapping[str, tuple[str, ...]] = {}

    case = Option(
        None, values.as_columns_or_none, "the column or XES key that names the case, or several"
    )
    symbol = Option((), values.as_columns, "the symbol's column, or several to join by +")
    time = Option(None, values.as_columns_or_none, "the time's column; further ones break ties")
    mark = Option(
        None,
        values.as_column,
        "the marks' column; in a file of traces, \"output\" or a number's index",
        _MARKED,
    )
    mark_kind = Option(None, ("real", "category"), "by default numbers are real", _MARKED)
    durations = Option(
        False, values.as_switch, "mark each event with the seconds since its case's last"
    )
    attributes = Option((), values.as_columns, "a case attribute to keep, or several")
    event_attributes = Option((), values.as_columns, "a column to keep for every event, or several")
    order = Option("time", ("time", "file"), "of events and cases (default: time)", FORMATS)
    timezone = Option(None, values.as_text, "of times without an offset, such as Europe/Paris")
    time_unit = Option(
        None, tuple(NANOSECONDS), "of numeric times: d, h, min, s, ms, us or ns", choices=None
    )
    time_format = Option(None, values.as_text, "of unusual dates, as for strptime")
    dayfirst = Option(None, values.as_switch, "whether 01/02/2024 is the first of February")
    ambiguous = Option(None, ("earliest", "latest"), "for local times that came twice")
    decimal = Option(None, (".", ","), "the decimal mark: . or ,", metavar="MARK")
    separator = Option(
        None, values.as_text, "between CSV cells, if it is not found", ("csv",), type=values.as_tabs
    )
    skip_incomplete = Option(
        False, values.as_switch, "drop and count rows with no case, symbol or time"
    )
    records = Option(
        None,
        values.as_text,
        "the dotted path to the rows of JSON, such as data.spans",
        ("json", "jsonl", "parquet"),
        metavar="PATH",
    )
    sequence = Option(
        (),
        values.as_columns,
        "the column or dotted path that holds a whole trace, or several, or FIRST:LAST",
        _WITH_ROWS,
    )
    split = Option(
        None,
        values.as_text,
        "what parts the symbols of a line or a cell; '' parts all characters",
        (*_WITH_ROWS, "lines"),
        type=values.as_tabs,
    )
    count = Option(
        None, values.as_columns_or_none, "the column of counts, or several that add up", _WITH_ROWS
    )
    endings = Option(
        (),
        values.as_columns,
        "a column that counts the traces that end in a symbol of its name, or several",
        _WITH_ROWS,
    )
    milestones = Option(
        (),
        values.as_columns,
        "a column with the time of the step of its name, or several, or FIRST:LAST",
        _WITH_ROWS,
    )
    header = Option(
        None,
        values.as_switch,
        "whether a row names the columns; else they are 1, 2…",
        ("csv", "xlsx"),
    )
    case_pattern = Option(None, values.as_regex, "finds the cases of an event in its case column")
    gap = Option(None, values.as_span, "a longer pause ends a trace, such as 30min")
    window = Option(
        None,
        values.as_window,
        "cut after so many events, or a span such as 1h",
        FORMATS,
        metavar="SIZE",
    )
    ties = Option("file", ("file", "sorted"), "the order of simultaneous events (default: file)")
    lifecycle = Option(
        None,
        ("complete", "start", "pair"),
        "keep only the events of this transition, or pair each start with its completion",
    )
    lifecycle_column = Option(None, values.as_column, "the column of lifecycle transitions")
    start = Option(
        None, values.as_column, "the column of start times: marks are then activities' durations"
    )
    templates = Option(
        False, values.as_templates, "turn the free text of the symbol column into templates"
    )

    calendar_dates = Option(
        None, values.as_switch, "whether the times are only dates, such as local midnights"
    )
    cutoff = Option(
        None,
        values.as_moment,
        "when observation stopped (default: at the last event)",
        metavar="TIME",
    )
    final = Option(
        None,
        values.as_symbols,
        "a case with none of these symbols is still open",
        FORMATS,
        metavar="SYMBOL",
        action="append",
    )
    unfinished = Option(
        None,
        values.as_unfinished,
        "the column that is true for the cases that are still open",
        FORMATS,
        metavar="COLUMN",
    )

    def __init__(self, given: Mapping[str, Any]) -> None:
        """Check the options that a user gave. `None` stands for the default."""
        for name, value in given.items():
            if name not in self.declared:
                known = ", ".join(self.declared)
                raise TypeError(f"there is no option {name!r}; the options are {known}")
            if value is not None:
                setattr(self, name, self.declared[name].check(name, value))

    def but(self: _Options, **changes: object) -> _Options:
        """A copy with other values, which are not checked."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **changes)
        return changed

    def refuse_unused(self, format: str, what: str, prefix: str = "") -> None:
        """An option that would be ignored shows that the data is not what its user thinks."""
        for name, declared in self.declared.items():
            if format not in declared.formats and getattr(self, name) != declared.default:
                raise ValueError(phrase("{}{} does not apply to {}", prefix, option(name), what))

    def check_marks(self) -> None:
        """Refuse options that ask for two kinds of marks, or for marks from nowhere."""
        if self.durations and (self.mark is not None or self.mark_kind == "category"):
            raise ValueError(
                phrase("{durations=True} gives real marks: leave out mark and mark_kind")
            )
        own = (
            option("start")
            if self.start
            else self.lifecycle == "pair" and option("lifecycle", "pair")
        )
        if self.start and self.lifecycle == "pair":
            raise ValueError(
                phrase('{start=} and {lifecycle="pair"} both give the starts: leave out one')
            )
        if own and (self.durations or self.mark or self.mark_kind == "category"):
            raise ValueError(own + " gives real marks: leave out durations, mark and mark_kind")
        if self.mark_kind and self.mark is None and not own and not self.durations:
            raise ValueError("mark_kind was given without mark, the column that holds the marks")

    def case_columns(self) -> tuple[str, ...]:
        """The columns of which each case has one value."""
        return (*self.attributes, *[self.unfinished] * isinstance(self.unfinished, str))

    def column_names(self) -> list[str]:
        """All the columns that the options name."""
        named = (self.case, self.symbol, self.time, self.sequence, self.count, self.endings)
        single = (self.mark, self.start, self.lifecycle_column)
        lists = (*named, self.milestones, self.case_columns(), self.event_attributes, single)
        return [name for names in lists for name in names or () if name]

    def needs_times(self) -> bool:
        """Whether times that cannot be read are an error. Otherwise they are ignored."""
        is_asked = self.time or self.time_format or self.timezone or self.timed_option()
        return bool(is_asked) or self.order == "time"

    def timed_option(self) -> str | None:
        """An option that cannot work without times, as a message spells it."""
        asked = {
            "{durations=True}": self.durations,
            "{gap=}": self.gap,
            "{start=}": self.start,
            "{window=}": isinstance(self.window, Span),
            '{ties="sorted"}': self.ties == "sorted",
            '{lifecycle="pair"}': self.lifecycle == "pair",
            "{cutoff=}": self.cutoff is not None,
        }
        return next((phrase(name) for name, given in asked.items() if given), None)


class ReadOptions(TableOptions):
    """Those, and the options that only a file has."""

    format = Option(None, FORMATS, "by default, told from name and content", FORMATS)
    collapse = Option(False, values.as_switch, "hold repeated traces once, with a count", FORMATS)
    encoding = Option(None, values.as_text, "such as windows-1252 (default: UTF-8)", FORMATS)
    labels = Option(
        None, values.as_switch, "whether Abbadingo lines start with a label", ("abbadingo",)
    )
    label = Option(
        None,
        values.as_column,
        'keep the Abbadingo traces of this label, or "all"',
        ("abbadingo",),
        metavar="LABEL",
    )
    per_file = Option(False, values.as_switch, "each file is one trace, named as it is", FORMATS)
    comment = Option(
        None,
        values.as_prefix,
        "skip the lines that start with this, and blank ones",
        _COMMENTED,
        metavar="TEXT",
    )
    quotes = Option(
        None, values.as_switch, "whether quotes enclose CSV cells, or are text", ("csv",)
    )
    sheet = Option(
        (),
        values.as_columns,
        "a workbook's sheet, or several that continue each other",
        ("xlsx",),
        metavar="NAME",
    )
    pattern = Option(
        None,
        values.as_regex,
        "for a raw log: syslog, apache, strace, or a regex whose named groups are columns",
        ("log",),
    )
    max_line_bytes = Option(2**26, values.as_limit, "the longest line (default: 64 MiB)", FORMATS)
    max_xml_depth = Option(100, values.as_limit, "the deepest nesting (default: 100)", FORMATS)
    max_unpacked_bytes = Option(
        None,
        values.as_limit,
        "what a packed file may unpack to (default: 512 MiB + 250 × its size)",
        FORMATS,
    )

    def check_together(self) -> None:
        """Refuse options that contradict each other, whatever the format."""
        if self.collapse and (self.attributes or self.event_attributes):
            raise ValueError(
                phrase(
                    "{collapse=True} merges cases, and so cannot keep their attributes or "
                    "event_attributes"
                )
            )
        for name in ("case", "case_pattern", "count", "endings") if self.per_file else ():
            if getattr(self, name):
                cause = "with {per_file=True}, each file is one trace: leave out {}"
                raise ValueError(phrase(cause, option(name)))
