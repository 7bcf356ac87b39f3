"""Spans and runs that come again, or from another exporter than a detector's own."""

import json

import pytest
from pdfalearn import FormatError, read


def saved(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def spans(start, end, scale):
    return [
        {"traceId": "t", "spanId": name, "name": name}
        | {start: (1_700_000_000 + first) * scale, end: (1_700_000_000 + last) * scale}
        for name, first, last in [("request", 0, 9), ("query", 2, 5)]
    ]


NANOS = spans("startTimeUnixNano", "endTimeUnixNano", 10**9)
MICROS = spans("start_time", "end_time", 10**6)


def test_a_span_that_was_sent_again_counts_once(tmp_path):
    twin = NANOS[1] | {"spanId": "twin"}
    sample = read(saved(tmp_path / "a.jsonl", [*NANOS, *NANOS, twin]))
    assert sample[0] == ("request", "query", "query")


def test_a_saved_unit_yields_to_a_name_that_states_one(tmp_path):
    first = read(saved(tmp_path / "a.jsonl", MICROS), durations=True, time_unit="us")
    assert read(saved(tmp_path / "b.jsonl", NANOS), like=first) == first


def test_saved_ends_stay_ends_under_another_name(tmp_path):
    first = read(saved(tmp_path / "a.jsonl", NANOS), time="endTimeUnixNano")
    assert read(saved(tmp_path / "b.jsonl", MICROS), like=first)[0] == ("query", "request")


def test_a_list_that_some_rows_hold_as_text_is_refused(tmp_path):
    messages = [{"calls": [{"name": "search"}]}]
    path = saved(tmp_path / "a.jsonl", [{"messages": messages}, {"messages": json.dumps(messages)}])
    with pytest.raises(FormatError, match="as text"):
        read(path, sequence="messages.calls", symbol="name")
