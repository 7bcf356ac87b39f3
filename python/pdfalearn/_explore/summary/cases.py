"""The sections on whole cases: what was read, their endings, durations and variants."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from ..._data.times import readable_times
from ..._stats.follow_up import Outcome
from ..._stats.measure import measure, measured
from ..._util.text import counted, printable
from ..._viz import dot
from ..._viz.busiest import MAIN_ENDING
from ..._viz.caption import closing_symbols
from ..._viz.flow import Flow
from ..._viz.labels import percent
from ..examples import variants_of
from ..facts import file_name
from .log import LEVEL, Line, Log, Places, Section, say

# The rows of a table, and the outcomes that are named.
_ROWS, _OUTCOMES = 5, 4
# A long variant keeps this many runs of one symbol at each end.
_KEPT = 4


def what_was_read(log: Log, called: str = "The log") -> Line:
    sample, source = log.sample, file_name(log.given)
    events, kinds = int(sample.counts @ np.diff(sample.offsets)), len(np.unique(sample.codes))
    text = called + f" ({printable(source)})" * bool(source)
    text += f" has {counted(sample.total, 'case')}, "
    text += f"with {counted(events, 'event')} of {counted(kinds, 'kind')}"
    if sample.times is not None and sample.times.dtype.kind == "M":
        times = sample.times[~np.isnat(sample.times)].astype("datetime64[D]")
        text += (
            ", from {} to {}".format(*readable_times([times.min(), times.max()]))
            if len(times)
            else ""
        )
    if not log.open_cases:
        return say(f"{text}.")
    how = "" if log.given.unfinished is not None else ", to judge by how long they had been silent"
    return say(f"{text}. Of those cases, {log.open_cases:,} were still open at its end{how}.")


def endings(log: Log, flow: Flow, places: Places) -> Section:
    sample, cases = log.sample, log.cases
    counts = np.zeros(len(sample.symbols) + 1, np.int64)
    np.add.at(counts, log.last_codes[~log.is_open], sample.counts[~log.is_open])
    rows: list[Line] = []
    shares: list[str] = []
    for place in np.argsort(-counts, kind="stable")[
        : min(_ROWS, np.count_nonzero(counts))
    ].tolist():
        code = place if place < len(sample.symbols) else -1
        is_other = (cases.outcomes == Outcome.REACHED) & (log.last_codes[cases.rows] != code)
        outcomes = np.where(is_other, Outcome.MISSED, cases.outcomes).astype(np.uint8)
        found = measured(replace(cases, outcomes=outcomes, is_certain=False), LEVEL)
        steps = places.of_symbol(sample.symbols[code], last=True) if code >= 0 else []
        cells = (
            log.name(code),
            f"{counts[code]:,}",
            percent(found.probability),
            log.time(found.median),
        )
        rows.append(Line(cells, steps, bar=found.probability))
        if not shares or found.probability >= MAIN_ENDING:
            shares.append(f"{percent(found.probability)} with {log.name(code)}")
    if others := int(counts.sum() - np.sort(counts)[-_ROWS:].sum()):
        rest = max(1 - sum(row.bar or 0.0 for row in rows) - found.unresolved, 0.0)
        rows.append(Line(["any other", f"{others:,}", percent(rest), ""], bar=rest))
    if log.open_cases:
        rows.append(Line(["still open", f"{log.open_cases:,}", "", ""]))
    lead = [say(f"Cases end: {', '.join(shares[:3])}.", rows[0].steps)] if shares else []
    note = "Shares and medians allow for the open cases. The counts are the log's own."
    headings = (
        "Last event",
        "Cases",
        "Share",
        "Median " + ("duration" if log.is_timed else "length"),
    )
    sentences = [*lead, *_outcomes(log, flow, places)]
    return Section("How cases end", sentences, headings, rows, note * bool(log.open_cases))


def _outcomes(log: Log, flow: Flow, places: Places) -> list[Line]:
    """How many cases get each symbol that comes near the end, and is seldom the last."""
    lines: list[Line] = []
    for index, often in closing_symbols(flow).items():
        symbol = str(flow.symbols[index])
        last = sum(share for (_, own), share in (flow.endings or {}).items() if own == index)
        if last < 0.9 * often and len(lines) < _OUTCOMES:
            found = measure(log.sample, symbol, threads=log.threads)
            when = f", after a median of {log.time(found.median)}" * log.is_timed
            seen = counted(found.reached, "case") + " so far" * bool(log.open_cases)
            text = f"On their way, {percent(found.probability)} get to {dot.name(symbol)}"
            text += f" ({seen}){when}."
            lines.append(say(text, places.of_symbol(symbol)))
    return lines


def duration(log: Log, called: str = "the cases") -> list[Line]:
    if not len(log.cases.rows):
        return []
    found = measured(log.cases, LEVEL)
    verb, unit = ("take", "") if log.is_timed else ("have", " events")
    median, slow = (found._format_estimate(found.quantile(level)) for level in (0.5, 0.9))
    lines = [say(f"Half of {called} {verb} at most {median}{unit}, and 90% at most {slow}.")]
    if found.is_lower_bound:
        lines.append(say("The log is too short to show the longest waits, so these may be low."))
    return lines


def variants(log: Log, places: Places) -> Section:
    finished = log.cases.select(log.cases.outcomes == Outcome.REACHED)
    sample = log.sample[finished.rows]
    found = variants_of(sample)
    if not len(sample) or found.counts[0] == 1:
        return Section("", [])
    rows = []
    for row, count in zip(found.rows[:_ROWS].tolist(), found.counts.tolist(), strict=False):
        median = measured(finished.select(found.firsts == row), LEVEL).median
        cells = [_spelled(sample[row]), f"{count:,}", percent(count / sample.total)]
        cells += [log.time(median)] * log.is_timed
        rows.append(Line(cells, places.of_trace(sample[row]), bar=count / sample.total))
    which = "finished " * bool(log.open_cases)
    text = (
        f"The {counted(sample.total, which + 'case')} follow {counted(len(found.rows), 'variant')}."
    )
    if len(found.rows) > _ROWS:
        text += (
            f" These {_ROWS} cover {percent(found.counts[:_ROWS].sum() / sample.total)} of them."
        )
    headings = ["Variant", "Cases", "Share", *["Median duration"] * log.is_timed]
    return Section("The commonest variants", [say(text)], headings, rows)


def _spelled(trace: tuple[object, ...]) -> str:
    runs = [(dot.name(symbol), len([*same])) for symbol, same in itertools.groupby(trace)]
    names = [name + f" ×{size}" * (size > 1) for name, size in runs]
    if len(names) > 2 * _KEPT + 1:
        names[_KEPT:-_KEPT] = [f"({sum(size for _, size in runs[_KEPT:-_KEPT])} more)"]
    return " → ".join(names) or "no event"
