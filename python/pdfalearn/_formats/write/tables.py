"""A sample as CSV, Parquet or XES, under the names of XES, which other tools look for too."""

import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import are_gaps
from ..._data.sample import Sample
from ..._util import polars as pl
from ..._util.messages import quote, warn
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
_PARTIAL_TIME = "pdfalearn:time"
# Text is made for so many rows at a time.
_PIECE_ROWS = 2**14
_XES_HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<log xes.version="1849-2016" '
    'xmlns="http://www.xes-standard.org/">\n<extension name="Concept" prefix="concept" '
    'uri="http://www.xes-standard.org/concept.xesext"/>\n<extension name="Time" prefix="time" '
    'uri="http://www.xes-standard.org/time.xesext"/>\n'
)
_LAST_SECOND = 253_402_300_799


def table_pieces(sample: Sample, format: str, separator: str) -> Iterable[bytes]:
    """The file's content. What the format cannot hold is refused before the first piece is made."""
    frame, cases = event_rows(sample, times=True)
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
    frame = (
        _with_times(frame, sample, format)
        if "time" in frame.columns
        else _with_gaps(frame, cases, sample)
    )
    if (
        (is_open := sample.unfinished) is not None
        and is_open.any()
        and "case:unfinished" not in frame.columns
    ):
        frame = frame.with_columns(
            pl.Series("case:unfinished", np.repeat(is_open, sample.counts)[cases])
        )
    if format == "xes":
        return _xes(frame, cases)
    if frame[_SYMBOL].has_nulls():
        frame = frame.with_columns(pl.when(pl.col(_SYMBOL).is_null()).then(True).alias(EMPTY))
    if format == "csv":
        return _csv(_guarded(frame), separator)
    frame.write_parquet(file := io.BytesIO())
    return [file.getvalue()]


def _csv(frame: pl.DataFrame, separator: str) -> Iterator[bytes]:
    dated = [name for name, dtype in frame.schema.items() if dtype == pl.Datetime]
    for start in range(0, max(len(frame), 1), _PIECE_ROWS):
        rows, file = frame.slice(start, _PIECE_ROWS), io.BytesIO()
        rows = rows.with_columns(_moments(rows[name]) for name in dated)
        rows.write_csv(
            file, include_header=not start, separator=separator, quote_style="non_numeric"
        )
        yield file.getvalue()


def _moments(column: pl.Series) -> pl.Series:
    """In ISO 8601, with an offset only if they have a zone."""
    is_zoned = getattr(column.dtype, "time_zone", None) is not None
    clocks = column.dt.replace_time_zone(None) if is_zoned else column
    return clocks.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "+00:00" * is_zoned)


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


def _with_times(frame: pl.DataFrame, sample: Sample, format: str) -> pl.DataFrame:
    """With the column `time` under the name that readers look for, and in its zone."""
    times, name = frame["time"], _TIME
    firsts = frame.filter(pl.col(_CASE).is_first_distinct())
    if firsts["case:start_time"].equals(firsts["time"]):
        frame = frame.drop("case:start_time")
    if times.dtype.is_temporal():
        # Microseconds suit every reader. Nanoseconds are for times that were measured in them.
        coarse = times.dt.cast_time_unit("us")
        times = coarse if (coarse.cast(times.dtype) == times).all() else times
        times = times.dt.replace_time_zone(None if sample._columns.has_local_times else "UTC")
    elif format == "xes":
        # There, the usual key is for dates alone.
        name = "time"
    if times.null_count() > frame[_SYMBOL].null_count():
        # Under the usual name, a reader would refuse the events that have none.
        name = _PARTIAL_TIME
    return frame.drop("time").insert_column(2, times.alias(name))


def _with_gaps(frame: pl.DataFrame, cases: NDArray[np.intp], sample: Sample) -> pl.DataFrame:
    """With made-up times, if the marks are the seconds between events.

    A case with no start time starts in 1970.
    """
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


def _attribute(column: pl.Series, is_blank: bool) -> pl.Series:
    """An element for each value, and no text for a missing one, unless the key `is_blank`."""
    dtype, key = column.dtype, column.name.removeprefix("case:")
    if key == column.name and is_blank:
        # A key that no event has could not be read back. pm4py writes a missing value so.
        kind, text = "float", pl.repeat("NaN", len(column), dtype=pl.String, eager=True)
    elif dtype in (pl.Datetime, pl.Date):
        kind, text = (
            "date",
            _moments(column.cast(pl.Datetime("us")) if dtype == pl.Date else column),
        )
    else:
        kinds = {
            "boolean": dtype == pl.Boolean,
            "int": dtype.is_integer(),
            "float": dtype.is_float(),
        }
        kind = next((name for name, fits in kinds.items() if fits and key != _SYMBOL), "string")
        text = column.cast(pl.String)
        if kind == "string":
            text = text.str.replace_many(_ESCAPES)
            text = text.str.replace_all(_LOST["xes"][0].removeprefix("^$|"), "\ufffd")
    key = re.sub("|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], key)
    return (f'<{kind} key="{key}" value="' + text + '"/>').fill_null("").alias(column.name)


def _xes(frame: pl.DataFrame, cases: NDArray[np.intp]) -> Iterator[bytes]:
    if "case:given_id" in frame.columns:
        # Traces may share a name.
        frame = frame.with_columns(
            pl.coalesce(pl.col("case:given_id").cast(pl.String), _CASE).alias(_CASE)
        )
        frame = frame.drop("case:given_id")

    def element(rows: pl.DataFrame, start: str, end: str, of_case: bool) -> pl.Series:
        columns = (c for c in rows.get_columns() if c.name.startswith("case:") == of_case)
        texts = [_attribute(column, not frame[column.name].count()) for column in columns]
        return pl.select(pl.concat_str(pl.lit(start), *texts, pl.lit(end))).to_series()

    yield _XES_HEAD.encode()
    is_first = np.diff(cases, prepend=-1) > 0
    for start in range(0, len(frame), _PIECE_ROWS):
        rows = frame.slice(start, _PIECE_ROWS)
        lines = element(rows, "  <event>", "</event>\n", False).set(rows[_SYMBOL].is_null(), "")
        if len(firsts := np.flatnonzero(is_first[start : start + _PIECE_ROWS])):
            openings = element(rows[firsts], "</trace><trace>", "\n", True)
            lines.scatter(firsts, openings + lines.gather(firsts))
        text: str = lines.str.join("").item()
        yield (text if start else text.removeprefix("</trace>")).encode()
    yield b"</trace>\n" * bool(len(frame)) + b"</log>\n"
