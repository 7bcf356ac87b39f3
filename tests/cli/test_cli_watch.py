"""The command `watch`, on files that grow, break, rotate and outlive it."""

import json
import signal
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from pdfalearn import Detector, Monitor, load, read
from pdfalearn._cli import main

from tests.support.orders import USUAL, orders

HEADER = "case,activity,timestamp\n"
START = datetime(2024, 12, 31, 23, 59, 55)
GAPS = [0, 1, 10, 1, 1, 1, 1]


def rows(case, word, start=0, gaps=GAPS):
    seconds = (start + np.cumsum(gaps)).tolist()
    return [(case, s, START + timedelta(seconds=t)) for s, t in zip(word, seconds, strict=False)]


def csv_lines(events):
    return "".join(f"{case},{symbol},{moment.isoformat()}\n" for case, symbol, moment in events)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path, normal = tmp_path_factory.mktemp("watch") / "normal.csv", orders(1000, 0, "real")
    cases = enumerate(zip(normal, normal.marks, strict=True))
    path.write_text(HEADER + "".join(csv_lines(rows(n, w, n, marks)) for n, (w, marks) in cases))
    return Detector.fit(read(path, durations=True), seed=0)


@pytest.fixture(autouse=True)
def folder(detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detector.save("d.json")


@pytest.fixture
def watch(capsys):
    def run(*options, file="log.csv", status=None):
        found = main(["watch", "d.json", file, "--once", "--end", "close", *options])
        out, run.errors = capsys.readouterr()
        alarms = [json.loads(line) for line in out.splitlines()]
        assert found == (bool(alarms) if status is None else status), run.errors
        return [(alarm["case"], alarm["reason"]) for alarm in alarms]

    return run


def append(text, path="log.csv"):
    with Path(path).open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


EVENTS = sorted(
    rows("fine", USUAL) + rows("stuck", USUAL[:4]) + rows("late", ["order", "pick"], 60),
    key=lambda event: event[2],
)
FOUND = [("stuck", "overdue"), ("late", "unexpected event")]


@pytest.mark.parametrize(
    ("file", "top", "line", "options"),
    [
        ("log.csv", HEADER, "{0},{1},{2:%FT%T}\n", []),
        ("log", '\ufeffReport\r\n\r\nTime;"Activity";Case ID\r\n', '{2:%F %T};"{1}";{0}\r\n', []),
        ("log.csv", HEADER, "{0},{1},{2:%d/%m/%Y %T}\n", []),
        (
            "log.tsv",
            "",
            "{1}\t{0}\t{2:%s}\n",
            ["--no-header", "--case=2", "--symbol=1", "--time=3"],
        ),
        (
            "log",
            "",
            '{{"ts": "{2:%FT%T}Z", "at": {{"id": "{0}"}}, "event": "{1}"}}\n',
            ["--case=at.id"],
        ),
        ("log", "", "{2:%b %d %T} shop {0}: {1}\n", ["--pattern=syslog"]),
        (
            "app.log",
            "",
            "{2:%F %T} {1} for <{0}>\n",
            [
                r"--pattern=(?P<time>\S+ \S+) (?P<symbol>\w+)(?P<message>.*)",
                "--case=message",
                r"--case-pattern=<(\w+)>",
            ],
        ),
    ],
)
def test_formats(watch, file, top, line, options):
    append(top + "".join(line.format(*event) for event in EVENTS), file)
    assert watch(*options, file=file) == FOUND
    assert "13 events in 3 cases, 2 open, 2 alarms" in watch.errors


def test_templates_are_the_detectors(watch):
    lines = [
        f"Jan  6 08:00:00 h app[{n}]: {text} {n}\n" for n in range(300) for text in ("got", "did")
    ]
    append("".join(lines), "normal.log")
    Detector.fit(read("normal.log", pattern="syslog", templates=True), seed=0).save("d.json")
    append("".join(lines[:2] + lines[3:4]), "app.log")
    assert watch("--pattern=syslog", file="app.log") == [("app[1]", "missing event")]


def test_records_in_json_lines(watch):
    append('{"summary": "no events"}\n', "log.jsonl")
    assert watch("--records=body.steps", "--state=s.json", file="log.jsonl") == []
    for case, symbol, moment in EVENTS:
        step = {"activity": symbol, "timestamp": moment.isoformat()}
        append(json.dumps({"body": {"steps": [step]}, "case": case}) + "\n", "log.jsonl")
    assert watch("--records=body.steps", "--state=s.json", file="log.jsonl") == FOUND


def test_spans_are_watched_by_their_ends(watch):
    for case, symbol, moment in EVENTS:
        times = {"start_time": START.isoformat(), "end_time": moment.isoformat()}
        span = {"trace_id": case, "span_id": 1, "name": symbol, **times}
        append(json.dumps(span) + "\n", "log.jsonl")
    watch(file="log.jsonl", status=2)
    assert "--time naming their ends" in watch.errors
    assert watch("--time=end_time", file="log.jsonl") == FOUND


def test_one_pid_on_two_hosts_is_two_cases(watch):
    append("Jan  6 08:00:00 one app[1]: order\nJan  6 08:00:00 two app[1]: order\n", "app.log")
    watch("--pattern=syslog", "--state=s.json", file="app.log")
    assert load("s.json").open_cases == ["app[1]", "two app[1]"]


def test_bad_lines_are_named_and_spoil_no_other(watch):
    good = csv_lines(EVENTS).encode().splitlines(keepends=True)
    bad = [b"x,order,7\n", b"x,order\n", b"x,\xff,2025-01-01\n", b",order,2025-01-01\n"]
    bad += [b'x,"order,2025-01-01\n', b"x,order,never\n", b"x" * 999 + b"\n", HEADER.encode()]
    append(HEADER.encode() + good[0] + b"".join(b + g for b, g in zip(bad, good[1:], strict=False)))
    append(b"".join(good[len(bad) + 1 :]))
    assert watch("--max-line-bytes=500") == FOUND
    assert all(f"log.csv, line {number}:" in watch.errors for number in range(3, 17, 2))
    assert "13 events in 3 cases" in watch.errors


@pytest.mark.parametrize("stamp", ["2025-01-01T02:00:00", "2026-01-01T00:00:00", "2999-01-01"])
def test_one_line_does_not_move_the_clock(watch, stamp):
    events = rows("a", USUAL)
    append(HEADER + csv_lines(events[:2]) + f"b,order,{stamp}\n")
    assert watch("--state=s.json") == []
    append(csv_lines(events[2:] + rows("c", USUAL, 20)))
    assert watch("--state=s.json") == []


def test_a_run_at_any_byte_goes_on_where_the_last_stopped(watch):
    text, found = HEADER + csv_lines(EVENTS), []
    for start in range(0, len(text), 47):
        append(text[start : start + 47])
        found += watch("--state=s.json")
        assert "skipped" not in watch.errors
    assert (found, watch("--state=s.json")) == (FOUND, [])
    assert load("s.json").open_cases == ["stuck", "late"]
    assert watch("--state=s.json", "--idle=1h") == []
    assert load("s.json").idle == 3600


@pytest.mark.parametrize("how", ["renamed", "twice", "copied", "lost"])
def test_rotation_between_runs(watch, how):
    log = Path("log.csv")
    append(HEADER + csv_lines(EVENTS[:3]))
    assert watch("--state=s.json") == []
    if how != "lost":
        append(csv_lines(EVENTS[3:6]))
        Path("log.csv.2").write_bytes(log.read_bytes()) if how == "copied" else log.rename(
            "log.csv.2"
        )
    if how == "twice":
        time.sleep(0.02)
        append(HEADER + csv_lines(EVENTS[6:8]), "log.csv.1")
    rest = EVENTS[{"twice": 8, "lost": 3}.get(how, 6) :]
    log.write_text("activity,case,timestamp\n" + csv_lines((s, c, t) for c, s, t in rest))
    assert watch("--state=s.json") == FOUND
    assert ("cut or replaced" in watch.errors, "13 events" in watch.errors) == (how == "lost", True)


def start(*options, **pipes):
    command = [sys.executable, "-m", "pdfalearn", "watch", "d.json", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **pipes)


def next_case(process):
    return json.loads(process.stdout.readline())["case"]


@pytest.mark.skipif(sys.platform == "win32", reason="it renames an open file")
def test_following_through_rotation_truncation_and_a_kill():
    def faulty(case):
        return csv_lines(rows(case, ["hack"]))

    append(HEADER + csv_lines(rows("open", USUAL[:1])) + faulty("a") + faulty("b")[:5])
    options = "log.csv", "--state=s.json", "--grace=1h"
    with start(*options) as process:
        try:
            assert next_case(process) == "a"
            append(faulty("b")[5:])
            Path("log.csv").rename("old")
            append(faulty("c"), "old")
            append(HEADER + faulty("d"))
            assert [next_case(process) for _ in "bcd"] == [*"bcd"]
            Path("log.csv").write_text(faulty("e"))
            assert next_case(process) == "e"
        finally:
            process.kill()
    append(faulty("f") + csv_lines(rows("open", ["order"])))
    with start(*options) as process:
        try:
            # An alarm that was printed just before the kill may come again.
            while next_case(process) != "f":
                pass
            assert next_case(process) == "open"
        finally:
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, load("s.json").open_cases[0]) == (1, "open")


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe cannot be polled")
def test_a_silent_pipe_still_makes_a_case_overdue():
    with start("-", "--grace=0", stdin=subprocess.PIPE) as process:
        events = rows("stuck", USUAL[:1]) + rows("other", USUAL[:1], 3.5)
        process.stdin.write((HEADER + csv_lines(events)).encode())
        process.stdin.flush()
        alarm = json.loads(process.stdout.readline())
    assert (alarm["case"], alarm["reason"], process.returncode) == ("stuck", "overdue", 1)
    assert alarm["time"].endswith("+00:00")


def test_finish_ends_the_open_cases_and_takes_a_last_line_without_an_end(watch):
    append(HEADER + csv_lines(rows("cut", USUAL[:2])).rstrip())
    assert watch("--finish") == [("cut", "early end")]
    assert "2 events" in watch.errors


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,2\n", [], "give --case and --symbol"),
        (HEADER + "a\n", [], "no line could be read as an event"),
        (b"\x1f\x8b\0\n", [], "it is compressed"),
        (HEADER + "a,order,01/02/2025 08:00\n", [], "--dayfirst or --no-dayfirst"),
        (HEADER + "a,order,1\n", ["--time=when"], "no column 'when'"),
        (HEADER + "a,order,1\n", ["--case-pattern=z"], "line 2: --case-pattern finds no case"),
        (HEADER, ["--window=5"], "--window does not apply"),
        (HEADER, ["--format=xes"], "does not have an event on each line"),
        (HEADER, ["--state=log.csv"], "also uses that file"),
        (HEADER, ["--state=other.json"], "another detector"),
        (HEADER, ["--state=cut.json"], "cut.json: the model file is cut short"),
    ],
)
def test_an_error_is_status_2(watch, content, options, message):
    Monitor(Detector.fit(["ab"] * 200)).save("other.json")
    append(Path("other.json").read_text()[:99], "cut.json")
    append(content)
    watch(*options, status=2)
    assert message in watch.errors
