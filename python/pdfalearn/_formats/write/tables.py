"""A sample as CSV, Parquet or XES, under the names of XES, which other tools look for too."""

import io
import re

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import are_gaps
from ..._data.sample import Sample
from ..._util import polars as pl
from ..._util.messages import phrase, quote, warn
from ..columns.splitting import merged_lookalikes
from ..tables.names import EMPTY, GUARDED, written_name
from .frame import event_rows

_CASE, _SYMBOL, _TIME = "case:concept:name", "concept:name", "time:timestamp"
# What a spreadsheet would run, also after apostrophes of its own. A negative number is harmless.
_FORMULA, _NEGATIVE = r"^'*\s*[=+\-@＝＋－＠]", r"^-[0-9]+(\.[0-9]+)?$"
_LOST = {
    "csv": (r"^$|^\s|\s$|[\x00\r]|(^|\n)\u{feff}", "white space around it, or a control character"),
    "parquet": ("^$", ""),
    "xes": (r"^$|[\x00-\x08\x0b\x0c\x0e-\x1f\u{fffe}\u{ffff}]", "a control character"),
}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    c: f"&#{ord(c)};" for c in "\t\n\r\x85\u2028\ufeff"
}
_MOMENT = "%Y-%m-%dT%H:%M:%S%.f+00:00"
_XES_HEAD = phrase(
    '<?xml version="1.0" {encoding="UTF-8"}?>\n<log xes.version="1849-2016" '
    'xmlns="http://www.xes-standard.org/">\n<extension name="Concept" prefix="concept" '
    'uri="http://www.xes-standard.org/concept.xesext"/>\n<extension name="Time" prefix="time" '
    'uri="http://www.xes-standard.org/time.xesext"/>\n'
)
_LAST_SECOND = 253_402_300_799


def table_bytes(sample: Sample, format: str, separator: str) -> bytes:
    frame, cases = event_rows(sample)
    frame = frame.rename({"case": _CASE, "symbol": _SYMBOL})
    frame = frame.with_columns(pl.col(_CASE).cast(pl.String))
    if sample.mark_kind == "category" and format == "xes":
        frame = frame.with_columns(pl.col("mark").cast(pl.String))
    _refuse_lost_text(frame, format)
    if format != "parquet":
        frame = frame.with_columns(pl.col(pl.Duration).dt.total_seconds(fractional=True))
        for name in sample.event_attributes:
            _warn_of_lost_text(frame[written_name(name)], name, format)
    if "case:end_mark" in frame.columns:
        warn("the end marks are written as the attribute 'end_mark', and do not read back as marks")
    frame = _with_times(frame, cases, sample)
    if format == "xes":
        return _xes(frame, cases)
    if frame[_SYMBOL].has_nulls():
        frame = frame.with_columns(pl.when(pl.col(_SYMBOL).is_null()).then(True).alias(EMPTY))
    file = io.BytesIO()
    if format == "parquet":
        frame.write_parquet(file)
    else:
        _guarded(frame).write_csv(
            file, separator=separator, quote_style="non_numeric", datetime_format=_MOMENT
        )
    return file.getvalue()


def _refuse_lost_text(frame: pl.DataFrame, format: str) -> None:
    pattern, cause = _LOST[format]
    for name, what in ((_SYMBOL, "symbol"), (_CASE, "id"), ("mark", "category")):
        if name in frame.columns and frame[name].dtype == pl.String:
            values = frame[name].unique()
            if format == "csv" and merged_lookalikes(values.drop_nulls().to_list()):
                raise ValueError(
                    f"in {quote(name)}, two values look alike and would be read as one"
                )
            for text in values.filter(values.str.contains(pattern)).sort().head(1):
                why = f"it has {cause}" if text else "it is empty"
                raise ValueError(f"the format cannot hold the {what} {quote(text)}: {why}")


def _warn_of_lost_text(values: pl.Series, name: str, format: str) -> None:
    """Unlike a symbol that changes, such a value leaves the traces as they are."""
    pattern, cause = _LOST[format]
    if values.dtype == pl.String:
        for text in values.filter(values.str.contains(pattern)).head(1):
            why = f"it has {cause}" if text else "it is empty"
            warn(f"{quote(text)} in {quote(name)} will not read back as it is: {why}")


def _with_times(frame: pl.DataFrame, cases: NDArray[np.intp], sample: Sample) -> pl.DataFrame:
    """With each event's time, if the marks are the seconds between events. A case with no start
    time starts in 1970."""
    marks = sample._core.mark_values()
    if marks is None or not sample._core.marks_are_seconds() or sample._core.has_end_marks():
        return frame
    if not are_gaps(marks, sample.offsets) or (marks < 0).any():
        return frame
    starts = frame.get_column("case:start_time", default=pl.Series([None] * len(frame)))
    if not starts.dtype.is_temporal():
        starts = (
            (starts.cast(pl.Float64) * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        )
    gaps = frame["mark"].fill_null(0).to_numpy()
    ends = starts.dt.epoch("s").fill_null(0).to_numpy() + np.bincount(cases, gaps)[cases]
    if ends.max(initial=0) > _LAST_SECOND:
        warn("the durations run past the year 9999, so they are written without timestamps")
        return frame
    # Microseconds suit every reader. Nanoseconds are for marks that were measured in them.
    is_exact = {per: np.array_equal(np.round(gaps * per) / per, gaps) for per in (1e6, 1e9)}
    in_nanos = is_exact[1e9] and not is_exact[1e6] and np.abs(ends).max() < 9e9
    unit, per_second = (
        (pl.Datetime("ns", "UTC"), 1e9) if in_nanos else (pl.Datetime("us", "UTC"), 1e6)
    )
    steps = pl.DataFrame({"case": cases, "step": np.round(gaps * per_second).astype(np.int64)})
    elapsed = steps.select(pl.col("step").cum_sum().over("case")).to_series()
    times = (starts.dt.epoch(unit.time_unit).fill_null(0) + elapsed).cast(unit)
    return frame.drop("case:start_time", strict=False).insert_column(2, times.alias(_TIME))


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run gets an apostrophe, and a column then tells `read` so."""
    changed = []
    for column in frame.get_columns():
        if column.dtype == pl.String:
            risky = column.str.contains(_FORMULA) & ~column.str.contains(_NEGATIVE)
            if risky.any():
                changed.append(column.zip_with(~risky, "'" + column).alias(column.name))
    return frame.with_columns(*changed, pl.lit(True).alias(GUARDED)) if changed else frame


def _attribute(column: pl.Series) -> pl.Series:
    """An element for each value, and no text for a missing one."""
    dtype, key = column.dtype, column.name.removeprefix("case:")
    if key == column.name and not column.count():
        # A key that no event has could not be read back. pm4py writes a missing value so.
        kind, text = "float", pl.repeat("NaN", len(column), dtype=pl.String, eager=True)
    elif dtype in (pl.Datetime, pl.Date):
        kind, text = "date", column.cast(pl.Datetime("us")) if dtype == pl.Date else column
        text = text.dt.to_string(_MOMENT)
    else:
        kinds = {
            "boolean": dtype == pl.Boolean,
            "int": dtype.is_integer(),
            "float": dtype.is_float(),
        }
        kind = next((name for name, fits in kinds.items() if fits and key != _SYMBOL), "string")
        text = column.cast(pl.String).str.replace_many(_ESCAPES)
        text = text.str.replace_all(_LOST["xes"][0].removeprefix("^$|"), "\ufffd")
    key = re.sub("|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], key)
    return (f'<{kind} key="{key}" value="' + text + '"/>').fill_null("")


def _xes(frame: pl.DataFrame, cases: NDArray[np.intp]) -> bytes:
    def elements(rows: pl.DataFrame, of_case: bool) -> pl.Series:
        columns = (c for c in rows.get_columns() if c.name.startswith("case:") == of_case)
        return sum(map(_attribute, columns), start=pl.repeat("", len(rows), eager=True))

    if "case:given_id" in frame.columns:
        # Traces may share a name.
        frame = frame.with_columns(
            pl.coalesce(pl.col("case:given_id").cast(pl.String), _CASE).alias(_CASE)
        )
        frame = frame.drop("case:given_id")
    firsts = np.flatnonzero(np.diff(cases, prepend=-1))
    events = ("  <event>" + elements(frame, False) + "</event>\n").set(frame[_SYMBOL].is_null(), "")
    lines = events.to_list()
    for row, own in zip(firsts.tolist(), elements(frame[firsts], True), strict=True):
        lines[row] = f"{'</trace>' * bool(row)}<trace>{own}\n{lines[row]}"
    return "".join([_XES_HEAD, *lines, "</trace>\n" * bool(lines), "</log>\n"]).encode()
