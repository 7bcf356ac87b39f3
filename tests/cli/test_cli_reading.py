"""What commands say about reading, `inspect`, and a raw log from end to end."""

import json
import re
import shlex
from pathlib import Path

import pytest
from pdfalearn import load, read
from pdfalearn._cli import main

CASES = Path(__file__).parents[1] / "formats" / "cases"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main([word.replace("cases/", f"{CASES}/") for word in line.split()]) == status
        return capsys.readouterr()

    return command


def test_a_command_says_in_one_line_what_it_read(run):
    (line,) = run("learn cases/newest_first_ties.csv -o model.json").err.splitlines()
    assert "as csv: 2 traces, 7 events, 4 symbols; case 'case'; symbol 'activity'" in line
    assert "newest first" in line


@pytest.mark.parametrize(
    ("flags", "traces"),
    [
        ("two_case_columns.csv --case Watch --case Bird", 3),
        ("no_case_stream.csv --no-case --window 3", 2),
        ("no_case_stream.csv --no-case --gap 10s", 3),
        ("comma_lines_with_id.csv --no-header --case 1 --sequence 2:", 3),
        ("paths_with_counts.csv --sequence path --count wins --count losses", 11),
        ("dash_lines.txt cases/dash_lines.txt --split=-", 6),
    ],
)
def test_inspect_takes_every_option(run, flags, traces):
    assert json.loads(run(f"inspect cases/{flags} --json").out)["traces"] == traces


def test_inspect_shows_the_columns_and_the_options_to_try(run):
    shown = run("inspect cases/wide.csv", 2).out
    assert "grow | wilt | grow" in shown
    assert "--sequence m1:m3" in shown
    shown = run("inspect cases/raw.log", 2).out
    assert "badge 7000" in shown
    assert "--pattern syslog" in shown


def test_a_raw_log_to_a_picture_and_to_alarms(run):
    run("learn cases/raw.log --pattern syslog --templates --draw model.dot -o model.json")
    assert "opened for" in Path("model.dot").read_text(encoding="utf-8")
    run("detect cases/raw.log --pattern syslog --templates --false-alarm-rate 0.1 -o detector.json")
    normal = "".join((CASES / "raw.log").read_text().splitlines(keepends=True)[:3]).replace(
        "7000", "5"
    )
    Path("new.log").write_text(normal)
    assert "inf" not in run("score model.json new.log --pattern syslog").out
    run("detect detector.json new.log --pattern syslog")
    Path("new.log").write_text(normal.replace("closed", "forced 2 times"))
    assert "forced <number> times" in run("detect detector.json new.log --pattern syslog", 1).out


@pytest.mark.parametrize("name", ["out.xes", "out.parquet"])
def test_drawn_traces_are_written_as_a_log(run, name):
    run("learn cases/lifecycle.csv --durations --no-smoothing -o model.json")
    run(f"sample model.json -n 5 --seed 1 -o {name}")
    assert len(read(name, mark="mark")) == 5


def spans(traces):
    """As the collector's file exporter writes them, with each child before its parent."""
    steps = (("query", 1, 2), ("request", 0, 3))
    found = [
        {"traceId": f"t{n}", "spanId": name, "name": name}
        | {"startTimeUnixNano": str(start), "endTimeUnixNano": str(end)}
        for n in range(traces)
        for name, start, end in steps
    ]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": found}]}]})


CHAT = [
    {"conversation_id": f"c{n // 3}", "uuid": f"0000000{n}-aaaa-4bbb-8ccc-000000000000"}
    | {"role": ("user", "assistant", "tool")[n % 3], "text": f"Thank you, and item {n} too."}
    for n in range(6)
]
RUN = {
    "user_id": "ann",
    "messages": [{"role": "ai", "tool_calls": [{"function": {"name": "look"}}]}],
}
MADE = {
    "otel.json": spans(2),
    "chat.jsonl": "\n".join(map(json.dumps, CHAT)),
    "chat.csv": "\n".join(
        ",".join(f'"{c}"' for c in row) for row in [CHAT[0], *map(dict.values, CHAT)]
    ),
    "runs.json": json.dumps([RUN, RUN]),
    "nested.json": json.dumps({"results": [RUN, RUN]}),
    "keyed.json": json.dumps({"p": [{"tool": "look"}], "q": [{"tool": "look"}]}),
}


@pytest.mark.parametrize(
    ("flags", "commonest"),
    [
        ("otel.json", [["request", "query"], 2]),
        ("chat.jsonl", [["user", "assistant", "tool"], 2]),
        ("chat.csv", [["user", "assistant", "tool"], 2]),
        ("runs.json", [["look"], 2]),
        ("nested.json", [["look"], 2]),
        ("keyed.json", [["look"], 2]),
        ("cases/spans_document.json", [["request", "lookup"], 1]),
        ("cases/chat_with_blocks.jsonl", [["look", "edit"], 1]),
        ("cases/sessions.jsonl", [["wash", "dry"], 1]),
        ("cases/session_minus_one.csv", [["join", "pay"], 3]),
        ("cases/event_id_beside_name.csv", [["play", "pause"], 3]),
        ("cases/milestones.csv", [["opened_at", "resolved_at", "closed_at"], 2]),
        ("cases/variants_with_frequency.csv", [["wash", "dry"], 990]),
        ("cases/comments_and_bars.txt", [["swim", "dive", "swim"], 1]),
        ("cases/calls.log", [["openat", "read", "close"] * 4, 1]),
        ("cases/wide.csv", [["sow", "grow", "reap"], 1]),
        ("cases/time_is_seconds_taken.csv", [["order", "pay", "ship"], 60]),
        ("cases/colon_millis.csv", [["wake", "step"], 1]),
    ],
)
def test_the_command_that_inspect_offers_gives_the_right_traces(run, capsys, flags, commonest):
    for name, text in MADE.items():
        Path(name).write_text(text)
    shown = run(f"inspect {flags}", 0 if flags == "otel.json" else 2).out
    assert "--no-case" not in shown or "chat" not in flags
    assert "--sequence uuid" not in shown
    command = shown.partition("Try:\n  pdfalearn ")[2].splitlines()[0]
    assert main([*shlex.split(command), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["commonest"][0] == commonest


def test_inspect_offers_a_trace_for_each_file_that_names_no_case(run):
    Path("logs").mkdir()
    for name in "pq":
        payloads = [{"name": "look", "call_id": name}, {"call_id": name}]
        Path(f"logs/{name}.jsonl").write_text("\n".join(json.dumps({"p": p}) for p in payloads))
    command = run("inspect logs", 2).out.partition("Try:\n  pdfalearn ")[2].splitlines()[0]
    assert "2 × look\n" in run(command).out
    assert "--per-file" in command


def test_inspect_shows_the_lists_of_json(run):
    shown = run("inspect cases/spans_document.json", 2).out
    assert "data.spans (2 objects)\n      traceID, operationName, startTime, duration" in shown


def test_advice_on_lifecycles_works_when_followed(run):
    flags = re.search(r"--lifecycle-column .*complete", run("inspect cases/status_column.csv").out)
    assert "1 × shape, fire\n" in run(f"inspect cases/status_column.csv {flags[0]}").out
    Path("log.csv").write_text("case,activity,lifecycle\n1,a,schedule\n1,a,start\n")
    assert "--lifecycle" not in run("inspect log.csv").out


def test_commands_take_several_files_or_a_folder(run):
    files = "cases/nights/one.txt cases/nights/two.txt --per-file"
    assert "2 traces, 7 events" in run(f"learn {files} -o model.json").err
    assert "two.txt" in run("score model.json cases/nights").out
    assert "also uses that file" in run("learn cases/nights -o cases/nights/one.txt", 2).err
    Path("spans.json").write_text(spans(300))
    assert "300 traces" in run("detect spans.json spans.json spans.json").err


def test_learn_takes_one_class_of_a_labelled_file(run):
    Path("both.dat").write_text("3 2\n1 2 a b\n0 1 b\n1 2 a b\n")
    assert "--label 1 keeps" in run("learn both.dat -o model.json", 2).err
    assert "2 traces" in run("learn both.dat --label 1 -o model.json").err
    assert "3 traces" in run("learn both.dat --label all -o model.json").err


def test_runs_of_inputs_and_outputs_on_lines(run):
    run("learn cases/runs_in_out.txt --split , --mdp -o mdp.json")
    mdp = load("mdp.json")
    assert (set(mdp.inputs), set(mdp.outputs)) == ({"coin", "push"}, {"ok", "tea", "none"})
