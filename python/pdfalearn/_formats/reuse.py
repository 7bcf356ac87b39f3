"""Records the options with which data was read, and reads later data with them.

Later data may come in another format, or with other columns. So a saved option is left out where
it cannot apply. If that leaves a detector without its marks, the detector refuses the sample.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .._data.sample import Sample
from .._data.saved_options import MARK_OPTIONS, SavedOptions
from .._data.summary import Reading
from .._util.checks import about
from .option_values import Span
from .options import FORMATS, ReadOptions, TableOptions
from .tables.names import Header, key

_Options = TypeVar("_Options", bound=TableOptions)

# These are about one file or one run, and not about what the data means.
_NOT_SAVED = (
    *("encoding", "separator", "quotes", "sheet", "label", "labels", "skip_incomplete"),
    *("collapse", "cutoff", "final", "unfinished", "attributes", "event_attributes", "templates"),
    *("max_line_bytes", "max_xml_depth", "max_unpacked_bytes"),
)
# The options that name columns, and those that are left out with each.
_COLUMNS = {
    "case": (),
    "symbol": (),
    "time": (),
    "mark": ("mark_kind",),
    "start": ("mark_kind",),
    "count": (),
    "sequence": ("split", "endings"),
    "endings": (),
    "milestones": (),
    "lifecycle_column": (),
}
_KEPT = ("attributes", "event_attributes")
_TIMED = ("durations", "start", "ties", "timezone", "time_format")
# These hold in every format. The others say how one format spells its data.
_GENERAL = (
    *(*_COLUMNS, *_KEPT, *MARK_OPTIONS, "split", "templates", "lifecycle", "case_pattern"),
    *(
        "per_file",
        "gap",
        "window",
        "order",
        "ties",
        "timezone",
        "time_unit",
        "ambiguous",
        "calendar_dates",
    ),
)
_JSON = {"json", "jsonl"}
_REGEX_FLAGS = {"a": re.A, "i": re.I, "m": re.M, "s": re.S, "x": re.X}


def recorded(sample: Sample, options: TableOptions) -> Sample:
    """`sample`, which has just been read with `options`, with a record of them."""
    reading = sample._columns.reading or Reading()
    saved = record(options, reading.available, reading.format)
    if options.mark is not None:
        saved = replace(saved, values={**saved.values, "mark_kind": sample.mark_kind})
    return Sample._wrap(sample._core, replace(sample._columns, options=saved))


def record(options: TableOptions, names: Sequence[str], format: str | None) -> SavedOptions:
    """The options of a table with columns of these `names`."""
    values = {
        name: _plain(getattr(options, name))
        for name, declared in options.declared.items()
        if name not in _NOT_SAVED and getattr(options, name) != declared.default
    }
    # A column that was chosen over one with a usual name has a meaning of its own.
    header, required = Header(names, is_log=format == "log"), []
    for role in ("case", "symbol"):
        chosen, usual = values.get(role) or [], [names[i] for i in header.matching(role)]
        if chosen[1:] or (chosen and usual and not Header(usual).has(role, chosen[0])):
            required.append(role)
    return SavedOptions(values, format if format in FORMATS else None, (*required,))


def _plain(value: object) -> Any:
    if isinstance(value, Span):
        return value.seconds if value.bare else f"{value.seconds:.9f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, re.Pattern):
        added = value.flags & ~re.compile(value.pattern).flags
        flags = "".join(letter for letter, flag in _REGEX_FLAGS.items() if added & flag)
        return f"(?{flags})" * bool(flags) + value.pattern
    return list(value) if isinstance(value, tuple) else value


def saved_options(like: Any) -> SavedOptions:
    """Those of a sample or of something learned from one, with its templates."""
    if like is None or like is False:
        return SavedOptions()
    if not hasattr(like, "_options"):
        kinds = "a sample, a model, a detector or a predictor"
        raise TypeError(about("like", f"must be {kinds}, not {type(like).__name__}"))
    saved: SavedOptions = like._options or SavedOptions()
    templates = {"templates": like._templates} if like._templates else {}
    return replace(saved, values={**saved.values, **templates})


def with_saved(options: _Options, saved: SavedOptions, format: str | None) -> _Options:
    """`options`, and those `saved` that they leave open and that apply to a file in `format`."""
    given = vars(options).keys()
    if given & {"durations", "mark", "start"} or options.lifecycle == "pair":
        saved = saved.without(*MARK_OPTIONS)
    if "sequence" in given:
        saved = saved.without("symbol", "time", "lifecycle", "gap", *MARK_OPTIONS)
    if "symbol" in given:
        saved = saved.without("sequence", "split", "endings", "milestones")
    if "case" in given:
        saved = saved.without("per_file")
    if format == "lines" != saved.format:
        # There, `mark` says that inputs and outputs alternate.
        saved = saved.without("mark", "mark_kind")
    if unknown := saved.values.keys() - ReadOptions.declared.keys():
        raise ValueError(f"the saved option {min(unknown)!r} is unknown: upgrade pdfalearn")
    values = {
        name: value
        for name, value in saved.values.items()
        if name in options.declared
        and name not in given
        and (format == saved.format or {format, saved.format} == _JSON or name in _GENERAL)
        and (format or "csv") in options.declared[name].formats
    }
    if format == "xes" != saved.format:
        # Its keys are not known before it is read, but the standard has some for these roles.
        usual = {"case", "symbol", "time"} - set(saved.required)
        values = {name: value for name, value in values.items() if name not in usual}
    checked = vars(type(options)(values))
    return options.but(**checked, optional=frozenset(checked) - set(saved.required))


def for_columns(options: _Options, header: Header) -> _Options:
    """`options` without the saved ones that need a column which `header` lacks."""
    if not options.optional:
        return options

    def leave_out(*names: str) -> _Options:
        optional = options.optional.intersection(names)
        return options.but(**{name: options.declared[name].default for name in optional})

    is_nested = options.symbol and options.sequence
    if is_nested and (header.has("sequence", options.sequence[0]) or not header.matching("symbol")):
        # The columns of the events are then those of a list's items, which `header` does not show.
        return options
    for role, others in _COLUMNS.items():
        value = getattr(options, role)
        named = [value] if isinstance(value, str) else value or ()
        if role not in options.optional or all(header.has(role, name) for name in named):
            continue
        if role == "time" and (end := header.span_end(next(iter(named)))):
            # The usual time of a span is its start, which gives another order.
            if key(end) != "duration":
                options = options.but(time=(end,))
        else:
            options = leave_out(role, *others)
    for role in options.optional.intersection(_KEPT):
        present = (name for name in getattr(options, role) if header.has(role, name))
        options = options.but(**{role: tuple(present)})
    if not options.lifecycle_column and not header.matching("lifecycle"):
        options = leave_out("lifecycle")
    is_found = options.time is None and (header.matching("time") or header.time_turns_on_values())
    return options if options.time or options.milestones or is_found else leave_out(*_TIMED)
