"""The raw logs that are known by name: their patterns, and what their lines mean beyond those.

Each function takes and gives the groups of the lines that fit, with their numbers in `LINE`.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..._util import polars as pl
from ..source.source import Source

LINE = "#"
# The copies that lines such as "message repeated 5 times" may ask for, in one file.
MAX_REPEATS = 10**7

_SYSLOG_TIME = r"[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT\S+"
_QUOTED = r'(?:[^"\\]|\\.)*'
# Each has several forms, and the one that fits most of the first lines is taken.
PATTERNS = {
    "syslog": (
        # RFC 3164, and what rsyslog and journalctl write.
        rf"^(?:<\d+>)?(?P<time>{_SYSLOG_TIME}) (?P<host>\S+)(?: +|$)"
        r"(?:(?P<process>(?P<program>[^\s:\[][^:\[]{0,47})(?:\[(?P<pid>\d+)\])?):(?: +|$))?"
        r"(?P<message>.*)",
        # RFC 5424.
        r"^<\d+>1 (?P<time>\S+) (?P<host>\S+) (?P<process>(?P<program>\S+) (?P<pid>\S+)) "
        rf'(?P<msgid>\S+) (?:-|(?:\[(?:[^\]"]|"{_QUOTED}")*\])+) ?\ufeff?(?P<message>.*)',
    ),
    "apache": (
        # The common and the combined format of access logs, perhaps after a virtual host.
        r"^(?:\S+:\d+ (?=[^\s-]\S* - ))?(?P<client>\S+) (?:- |\S+ (?=\S+ \[))(?P<user>.{1,200}?) "
        r'\[(?P<time>[^\]]+)\] "(?P<request>(?P<message>(?P<method>(?:[^\s"\\]|\\.)*)(?=[\s"]) ?'
        rf'(?P<path>(?:[^\s"?\\]|\\.)*))(?=[\s"?]){_QUOTED})" (?P<status>\d{{3}}|-) (?P<bytes>\S+)'
        rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})")?',
        # Error logs.
        r"^\[(?P<time>[^\]]+)\] \[(?P<level>[^\]]+)\] (?:\[pid (?P<pid>\d+)[^\]]*\] )?"
        r"(?:\[client (?P<client>\[[^\]]+\](?::\d+)?|[^\]]+)\] )?(?P<message>.*)",
    ),
    "strace": (
        r"^(?:(?:\[pid +)?(?P<pid>\d+)(?:<[^>]*>)?\]? +)?"
        r"(?:(?P<time>\d\d:\d\d:\d\d(?:\.\d+)?|\d{9,11}\.\d+) | *\d+\.\d+ )?(?:\[[ \w?]+\] )*"
        r"(?P<rest>(?P<call>\w+)\(.*|(?:<\.\.\. |\+\+\+ |--- |strace: |\[ Process ).*"
        r"|[ ,)].*(?: = |<unfinished).*)",
    ),
}


def _with_repeats(lines: pl.DataFrame, source: Source) -> pl.DataFrame:
    """With the lines that a logger left out since they were repeats."""
    if not lines["message"].str.contains("message repeated", literal=True).any():
        return lines
    # rsyslog quotes the message, and other loggers mean the host's last line.
    quoted, message = r"^message repeated ([0-9]+) times: \[ ?(.*?) ?\]$", lines["message"]
    last = message.str.extract(r"^(?:--- )?last message repeated ([0-9]+) times?(?: ---)?$")
    own = pl.int_range(len(lines), eager=True)
    rows = pl.DataFrame({"row": own.set(last.is_not_null(), None), "host": lines["host"]})
    origins = rows.select(pl.col("row").forward_fill().over("host")).to_series()
    stated = last.set(origins.is_null(), None).fill_null(message.str.extract(quoted))
    copies = stated.cast(pl.Float64).fill_null(1).to_numpy()
    if copies.sum() > len(lines) + MAX_REPEATS:
        cause = f"messages are repeated over {MAX_REPEATS:,} times"
        raise source.fault(cause, lines[LINE][int(copies.argmax())], is_limit=True)
    lines = lines[origins.fill_null(own)].with_columns(lines[LINE], lines["time"])
    lines = lines.with_columns(pl.col("message").str.replace(quoted, "${2}"))
    return lines[np.repeat(np.arange(len(lines)), copies.astype(np.intp))]


def _syslog(lines: pl.DataFrame, source: Source) -> pl.DataFrame:
    message, process, time = pl.col("message"), pl.col("process"), pl.col("time")
    lines = _with_repeats(lines, source)
    # A line without a time stays after the one above it.
    known = pl.when(time != "-").then(time).forward_fill().backward_fill()
    kind = pl.col("msgid") if "msgid" in lines.columns else pl.lit("-")
    lines = lines.with_columns(
        time=known,
        message=pl.when(message != "").then(message).otherwise(kind),
        # A line of the logger itself names no process.
        process=process.fill_null(pl.col("host")),
    )
    return lines if lines["time"].count() or not len(lines) else lines.drop("time")


def _apache(lines: pl.DataFrame, _: Source) -> pl.DataFrame:
    if "level" not in lines.columns:
        return lines.with_columns(pl.col("message", "request", "method").replace("", "-"))
    # From version 2.4 on, the level follows its module, and a port follows every client.
    client = pl.col("client")
    has_port = pl.col("level").str.contains(":") | client.str.contains(r"^[^:]*:\d+$|^\[")
    bare = pl.when(has_port).then(client.str.replace(r":\d+$", "")).otherwise(client)
    lines = lines.with_columns(client=bare.str.strip_chars("[]"))
    # Only some lines of an error log name a client or a process.
    return lines.drop(column.name for column in lines.select("pid", "client") if not column.count())


def _strace(lines: pl.DataFrame, source: Source) -> pl.DataFrame:
    rest, pid, call = pl.col("rest"), pl.col("pid"), pl.col("call")
    outcome = r"^.*\) += (\S+)(?: (E[A-Z0-9_]+))?"
    lines = lines.with_columns(result=rest.str.extract(outcome), error=rest.str.extract(outcome, 2))
    # On standard error, the first process has a number only while another one runs.
    started = pl.when(rest.str.contains(r"^(<\.\.\. )?(clone3?|v?fork)\b")).then("result")
    children = lines.select(pl.coalesce(rest.str.extract(r"Process (\d+) attached"), started))
    others = lines["pid"].drop_nulls()
    first = others.filter(~others.is_in(children.to_series().drop_nulls().implode()))
    lines = lines.with_columns(pid.fill_null(first[0] if len(first) else source.id))
    lines = lines.filter(~rest.str.starts_with("strace: "))
    # A call that another interrupted has its result on a later line of its process.
    is_resumed = pl.col("result").is_null() & call.shift(-1).is_null()
    results = (pl.col(name) for name in ("result", "error"))
    # A number may be given again once its process has gone.
    lives = rest.str.contains(r"^\+\+\+ (exited|killed)").cum_sum().over("pid") + 1
    lines = lines.with_columns(
        *(
            pl.when(is_resumed).then(own.shift(-1)).otherwise(own).over("pid").name.keep()
            for own in results
        ),
        pid=pl.when(lives > 1).then(pl.format("{}#{}", pid, lives)).otherwise(pid),
    )
    lines = lines.filter(call.is_not_null()).drop("rest")
    if not lines["time"].count():
        return lines.drop("time")
    return lines.with_columns(time=_strace_times(lines["time"]))


def _strace_times(text: pl.Series) -> pl.Series:
    """Seconds since 1970, or else times of day, whose days are then counted from 1970."""
    if text.str.contains(":").any():
        clocks = text.str.to_time("%T%.f", strict=False).cast(pl.Int64) // 1000
        day = 86_400 * 10**6
        micros = (
            clocks + day * (clocks.diff() < -day // 2).fill_null(False).cast(pl.Int64).cum_sum()
        )
    else:
        micros = (text.cast(pl.Float64, strict=False) * 1e6).round().cast(pl.Int64)
    return micros.cast(pl.Datetime("us"))


MEANINGS: dict[str, Callable[[pl.DataFrame, Source], pl.DataFrame]] = {
    "syslog": _syslog,
    "apache": _apache,
    "strace": _strace,
}
