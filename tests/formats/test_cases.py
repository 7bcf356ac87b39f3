"""Small made-up files, each after a kind that is common, and what each must give."""

import re
import warnings
from pathlib import Path

import pytest
from pdfalearn import FormatError, read

CASES = Path(__file__).with_name("cases")
SHOPPING = "home find cart pay; home find; home cart pay"
PATHS = "paid_ad mail shop; mail shop; paid_ad"
DOOR = "badge_<number>_read_at_gate_<number> opened_for_<number>_seconds closed"


def times(number, trace):
    return "; ".join([trace] * number)


def spelled(sample):
    return "; ".join(" ".join(symbol.replace(" ", "_") for symbol in trace) for trace in sample)


# The file, its options, and its traces.
RIGHT = [
    ("newest_first_ties.csv", {}, "enter browse leave; enter browse borrow leave"),
    ("compact_date_and_time.csv", {"time_format": "%y%m%d %H%M%S"}, times(2, "start finish")),
    ("compact_date_and_time_8.csv", {}, "start finish"),
    ("sequence_is_position.csv", {"case": "Learner"}, "read quiz; watch read quiz"),
    ("two_case_columns.csv", {"case": ["Watch", "Bird"]}, "peck fly; sing; sing"),
    ("two_exports_joined.csv", {}, "wash dry; wash"),
    ("stray_quotes.tsv", {"quotes": False}, "cut; cut; cut glue"),
    ("zone_names.csv", {"time_format": "%Y-%m-%d %H:%M:%S %Z", "timezone": "CET"}, "wash dry"),
    ("row_number_as_event_id.csv", {"symbol": "step"}, times(60, "order pay ship")),
    ("time_is_seconds_taken.csv", {"time": False}, times(60, "order pay ship")),
    (
        "tab_table.txt",
        {"format": "csv", "case": "user", "symbol": "page"},
        times(60, "home cart pay"),
    ),
    ("missing_as_nan.xes", {"mark": "org:resource"}, "wash dry"),
    (
        "ocel_table.csv",
        {"case": "ocel:type:shirt", "case_pattern": r"s\d+"},
        "wash iron fold; wash fold",
    ),
    ("lifecycle.csv", {"lifecycle": "complete"}, "wash dry"),
    ("lifecycle.xes", {"lifecycle": "complete"}, "wash dry"),
    ("lifecycle.csv", {}, "wash wash dry dry"),
    ("start_and_end.csv", {"start": "start time"}, "wash dry"),
    ("start_end_names.csv", {}, "wash dry"),
    ("usual_names_missing.csv", {}, "knead bake"),
    ("tie_column.csv", {"time": ["time", "sorting"]}, "knead bake sell"),
    ("tie_column.csv", {"ties": "sorted"}, "bake knead sell"),
    (
        "no_header.csv",
        {"header": False, "case": "1", "symbol": "2", "time": "3"},
        "cut glue; cut paint",
    ),
    ("sessions_by_gap.csv", {"case": "user_id", "gap": "30min"}, "home cart; home"),
    ("no_case_stream.csv", {"case": False, "gap": "1h"}, "E1 E2; E1 E3"),
    ("no_case_stream.csv", {"case": False, "window": 2}, "E1 E2; E1 E3"),
    ("no_case_stream.csv", {"case": False, "window": "1h"}, "E1 E2; E1 E3"),
    ("case_inside_text.csv", {"case": "Content", "case_pattern": r"box_\d+"}, "E1 E2; E1"),
    ("syslog_no_year.csv", {"order": "file"}, "hello bye"),
    ("syslog_no_year.csv", {"time": ["Date", "Day", "Time"]}, "hello bye"),
    ("colon_millis.csv", {"time_format": "%Y%m%d-%H:%M:%S:%3f"}, "wake step"),
    ("colon_dot_time.csv", {"time_format": "%d-%m-%Y:%H.%M"}, "wash dry"),
    ("compact_iso.csv", {}, "wash dry"),
    *(
        (name, {}, "wash dry; wash")
        for name in ("binary_text.parquet", "log.xlsx", "one_log.zip", "events.jsonl")
    ),
    ("wide.csv", {"sequence": "m1:m3"}, "sow grow reap; sow wilt; sow grow"),
    ("wide.csv", {"sequence": ["m1", "m2"]}, "sow grow; sow wilt; sow grow"),
    ("paths_with_counts.csv", {"sequence": "path", "count": ["wins", "losses"]}, PATHS),
    (
        "paths_with_counts.csv",
        {"sequence": "path", "count": "wins"},
        "paid_ad mail shop; mail shop",
    ),
    ("list_column.csv", {"sequence": "events"}, "up run down; up down; up run run"),
    ("list_column.parquet", {}, "up run down; up down"),
    ("spaced_column.csv", {"sequence": "Sequence"}, "3 1 4 1; 3 1 5; 3 1 4 1"),
    (
        "id_then_symbols.txt",
        {"format": "csv", "header": False, "case": "1", "sequence": "2"},
        "7 7 2 9; 7 2 9; 7 2 2 9",
    ),
    ("paths.txt", {"split": ">"}, f"{PATHS} shop"),
    ("comma_lines.txt", {"split": ","}, SHOPPING),
    ("dash_lines.txt", {"split": "-"}, "sow grow reap; sow wilt; sow grow grow reap"),
    ("comma_lines_with_id.csv", {"header": False, "case": "1", "sequence": "2:"}, SHOPPING),
    (
        "state_per_line.txt",
        {"format": "csv", "header": False, "case": False, "symbol": "1"},
        "sun sun rain sun fog rain",
    ),
    ("sessions.jsonl", {"sequence": "events", "symbol": "type"}, "wash dry; wash"),
    ("abbadingo_named_csv.csv", {"format": "abbadingo"}, "0 1 2; 0 2"),
    ("trace_output.dat", {}, "a b; a"),
    ("reads.fasta", {}, "A C G T A C G G T; T T G A C A"),
    ("raw.log", {"pattern": "syslog", "templates": True}, times(30, DOOR)),
    (
        "raw.log",
        {"pattern": r"\[(?P<case>\d+)\]: (?P<message>.*)", "templates": True},
        times(30, DOOR),
    ),
    ("one_long_a.txt", {"window": 4}, times(50, "x y x y")),
    ("hash_fields.log", {"case": "door", "symbol": "state"}, "open shut; open jam"),
    (
        "comments_and_bars.txt",
        {"split": "|", "comment": "#"},
        "swim dive swim; graze honk; swim preen",
    ),
    ("calls.log", {"pattern": "strace"}, " ".join(["openat read close"] * 4)),
    ("session_minus_one.csv", {"case": "user_id"}, times(3, "join pay")),
    *(
        (name, options, times(2, "request lookup query render"))
        for name in ("spans.jsonl", "spans_indented.jsonl")
        for options in ({}, {"case": "context.trace_id", "symbol": "name"})
    ),
    ("event_id_beside_name.csv", {"case": "distinct_id", "symbol": "name"}, times(3, "play pause")),
    ("spaces_in_values.jsonl", {}, times(2, "wash dry")),
    ("status_column.csv", {"lifecycle_column": "status", "lifecycle": "complete"}, "shape fire"),
    (
        "nights",
        {"format": "csv", "header": False, "symbol": "1", "per_file": True},
        "W N N R; W W N",
    ),
    ("nights", {"per_file": True}, "W N N R; W W N"),
    (
        "milestones.csv",
        {"case": "ticket", "milestones": "opened_at:closed_at"},
        "opened_at resolved_at closed_at; opened_at; opened_at resolved_at closed_at",
    ),
    ("lifecycle_end.csv", {"lifecycle": "complete"}, "shape fire"),
    ("lifecycle_pairs.csv", {"lifecycle": "pair"}, "shape fire"),
    ("array_of_events.json", {}, "wash dry; wash"),
    (
        "spans_document.json",
        {
            "records": "data.spans",
            "case": "traceID",
            "symbol": "operationName",
            "time": "startTime",
            "time_unit": "us",
        },
        "request lookup",
    ),
    (
        "chat_with_blocks.jsonl",
        {
            "records": "message.content",
            "case": "sessionId",
            "symbol": "name",
            "skip_incomplete": True,
        },
        "look edit",
    ),
]

# The file, and what the message that it gets without options must name.
MESSAGES = {
    "compact_date_and_time.csv": ['time_format="%y%m%d %H%M%S"'],
    "sequence_is_position.csv": ["number the events", "case="],
    "stray_quotes.tsv": ["line 2", "quotes=False"],
    "zone_names.csv": ['time_format="%Y-%m-%d %H:%M:%S %Z"'],
    "cut_inside_a_date.csv": ["line 3", "cut short"],
    "ids_rounded_by_a_spreadsheet.csv": ["rounded", "case="],
    "row_number_as_event_id.csv": ["only once", "symbol="],
    "time_is_seconds_taken.csv": ["time=False"],
    "tab_table.txt": ['format="csv"', "case=", "symbol="],
    "ocel_table.csv": ["case=", "case_pattern="],
    "no_header.csv": ["header=False"],
    "unnamed_first_column.csv": ["The columns are '', 'When', 'Who', 'What'"],
    "semicolons_in_notes.csv": [
        "The columns are 'Clave', 'Estado', 'Nota', 'Nota', 'Equipo', 'Creada'"
    ],
    "sessions_by_gap.csv": ["case=", "gap="],
    "no_case_stream.csv": ["case=False", "gap=", "window="],
    "case_inside_text.csv": ["case_pattern="],
    "syslog_no_year.csv": ['order="file"'],
    "colon_millis.csv": ['time_format="%Y%m%d-%H:%M:%S:%3f"'],
    "colon_dot_time.csv": ['time_format="%d-%m-%Y:%H.%M"'],
    "zero_date.csv": ["line 3", "skip_incomplete=True"],
    "wide.csv": ['sequence="m1:m3"'],
    "paths_with_counts.csv": ['sequence="path"', "count="],
    "list_column.csv": ['sequence="events"'],
    "spaced_column.csv": ['sequence="Sequence"'],
    "id_then_symbols.txt": ['format="csv"', "header=False", "case=", "sequence="],
    "paths.txt": ['split=">"'],
    "comma_lines.txt": ['split=","'],
    "dash_lines.txt": ['split="-"'],
    "comma_lines_with_id.csv": ["header=False", "sequence="],
    "state_per_line.txt": ['format="csv", header=False, case=False, symbol="1"'],
    "sessions.jsonl": ["symbol=", "sequence="],
    "abbadingo_named_csv.csv": ['format="abbadingo"'],
    "comments_and_bars.txt": ['comment="#"'],
    "calls.log": ['pattern="strace"'],
    "session_minus_one.csv": ["'-1'", "no session", "case="],
    "spans_document.json": ['records="data.spans"', 'symbol="operationName"'],
    "chat_with_blocks.jsonl": [
        'records="message.content"',
        'symbol="name"',
        "skip_incomplete=True",
    ],
    "milestones.csv": ['milestones=["opened_at", "resolved_at", "closed_at"]'],
    "raw.log": ['pattern="syslog"', "templates=True"],
}


@pytest.mark.parametrize(("name", "options", "traces"), RIGHT, ids=[row[0] for row in RIGHT])
@pytest.mark.filterwarnings("ignore:skipped 1 row")
def test_the_right_result(name, options, traces):
    assert spelled(read(CASES / name, **options)) == traces


@pytest.mark.parametrize("name", MESSAGES)
def test_without_options_a_message_names_them(name):
    with pytest.raises((FormatError, UserWarning)) as caught, warnings.catch_warnings():  # noqa: PT012
        warnings.simplefilter("error")
        read(CASES / name)
    assert [part for part in MESSAGES[name] if part not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("spmf.txt", "SPMF.*Remove"),
        ("language.slang", "slang.*Convert"),
        ("log.mxml", "MXML.*Convert"),
        ("log_no_declaration.mxml", "MXML.*Convert"),
        ("objects.xmlocel", "OCEL.*Flatten"),
        ("objects.jsonocel", "OCEL.*Flatten"),
    ],
)
def test_other_formats_are_refused_by_name(name, what):
    with pytest.raises(FormatError, match=f"{re.escape(name)}: this is .*{what}"):
        read(CASES / name)


def test_marks_counts_and_ids():
    assert read(CASES / "missing_as_nan.xes", mark="org:resource").marks == (("r1", None),)
    assert read(CASES / "start_and_end.csv", start="start time").marks == ((600, 300),)
    paths = read(CASES / "paths_with_counts.csv", sequence="path", count=["wins", "losses"])
    assert (list(paths.counts), paths.ids) == ([4, 2, 5], None)
    jobs = read(CASES / "id_then_symbols.txt", header=False, case="1", sequence="2")
    assert list(jobs.ids) == ["job-a", "job-b", "job-c"]
    assert list(read(CASES / "sessions_by_gap.csv", case="user_id", gap=1800).ids) == [
        "u1#1",
        "u1#2",
    ]
    assert list(read(CASES / "reads.fasta").ids) == ["r1", "r2"]
    labelled = read(CASES / "list_column.csv", sequence="events", attributes="label")
    assert list(labelled.attributes["label"]) == ["ok", "ok", "bad"]


def test_a_date_of_zeros_is_missing():
    with pytest.warns(UserWarning, match="skipped 1 row"):
        assert spelled(read(CASES / "zero_date.csv", skip_incomplete=True)) == "wash fold"


def test_names_of_zones_are_never_ignored():
    with pytest.raises(FormatError, match=r"line 3: .*timezone="):
        read(CASES / "zone_names.csv", time_format="%Y-%m-%d %H:%M:%S %Z")


@pytest.mark.parametrize("name", ["lifecycle.csv", "lifecycle.xes"])
def test_the_summary_tells_of_lifecycles(name):
    summary = read(CASES / name).summary()
    assert summary.lifecycle == {"start": 2, "complete": 2}
    assert 'lifecycle="complete"' in str(summary)
    assert [*read(CASES / name, lifecycle="start").summary().skipped.values()] == [2]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("comments_and_bars.txt", {"split": "|"}, 'line 1: .*comment="#"'),
        ("spans.jsonl", {"start": "start_time"}, 'different orders.*time="end_time"'),
        ("session_minus_one.csv", {"case": "session_id"}, "no session"),
        ("event_id_beside_name.csv", {"case": "distinct_id"}, "only once in 'event_id': symbol="),
        ("variants_with_frequency.csv", {"sequence": "steps"}, 'count="frequency"'),
    ],
)
def test_options_that_leave_a_doubt(name, options, message):
    with pytest.raises(FormatError, match=message):
        read(CASES / name, **options)


def test_counts_that_are_asked_for_or_declined():
    path = CASES / "variants_with_frequency.csv"
    totals = [read(path, sequence="steps", count=count).total for count in ("frequency", False)]
    assert totals == [1000, 2]


def test_endings():
    sample = read(CASES / "paths_with_outcomes.csv", sequence="path", endings=["wins", "losses"])
    assert list(sample[:2]) == [("ad", "mail", "wins"), ("ad", "mail", "losses")]
    assert list(sample.counts) == [30, 70, 10, 190, 20, 30]


def test_a_row_of_totals_among_endings(table):
    with pytest.raises(FormatError, match="line 5: this row is the total"):
        table("path,w,l\na > b,2,0\nb,3,1\na,1,1\nSum,6,2\n", sequence="path", endings=["w", "l"])


def test_times_of_milestones_pairs_and_serial_dates():
    steps = read(CASES / "milestones.csv", case="ticket", milestones="opened_at:", durations=True)
    assert steps.marks == ((None, 7200, 79_200), (None,), (None, 3600, 7200))
    assert list(steps.ids) == ["T1", "T2", "T3"]
    assert read(CASES / "lifecycle_pairs.csv", lifecycle="pair").marks == ((600, 1500),)
    days = read(CASES / "serial_dates.csv", time_unit="d", cutoff=45_423)
    assert list(days.times.astype("datetime64[m]").astype(str)) == [
        "2024-05-10T09:00",
        "2024-05-10T12:00",
    ]
    assert str(days.cutoff).startswith("2024-05-11")


def test_inputs_and_outputs_that_alternate(saved):
    runs = read(CASES / "runs_in_out.txt", split=",", mark="output")
    assert list(runs) == [("coin", "push"), ("push",)] * 3
    assert runs.marks == (("ok", "tea"), ("none",)) * 3
    assert read(saved("coin ok push tea\npush none\n"), mark="output") == runs[:2]
    with pytest.raises(FormatError, match="line 2: its inputs and outputs do not pair up"):
        read(saved("idle coin ok\nidle push\n"), mark="output")
    with pytest.raises(FormatError, match="line 2: it starts with another output"):
        read(saved("idle coin ok\nbusy push tea\n"), mark="output")
