"""JSON as people save it: any layout, nested lists, spans and transcripts."""

import gzip
import json
import random

import pandas as pd
import polars as pl
import pytest
from pdfalearn import FormatError, LimitError, Sample, learn, read

EVENTS = [
    {"case": "p", "activity": "wäsh", "time": "2024-05-01 10:00"},
    {"case": "q", "activity": "wäsh", "time": "2024-05-01 10:01"},
    {"case": "p", "activity": 'dry "😀"', "time": "2024-05-01 10:02"},
]
TRACES = [("wäsh", 'dry "😀"'), ("wäsh",)]
RUNS = [
    {
        "reward": 1.0,
        "traj": [
            {"role": "user", "content": "hi"},
            {
                "role": "assistant",
                "tool_calls": [{"function": {"name": n}} for n in ("look", "edit")],
            },
        ],
    },
    {"reward": 0.0, "traj": [{"role": "assistant", "tool_calls": None}]},
    {
        "reward": 0.5,
        "traj": [{"role": "assistant", "tool_calls": [{"function": {"name": "look"}}]}],
    },
]
CALLS = [("look", "edit"), (), ("look",)]
BY_CALL = {"sequence": "traj.tool_calls", "symbol": "function.name"}


def lines(documents, **options):
    return "".join(json.dumps(own, **options) + "\n" for own in documents)


LAYOUTS = {
    "lines": lines(EVENTS),
    "lines, unescaped": lines(EVENTS, ensure_ascii=False),
    "lines with CRLF, a mark and blanks": "\ufeff" + lines(EVENTS).replace("\n", "\r\n\r\n"),
    "array": json.dumps(EVENTS),
    "indented array": json.dumps(EVENTS, indent="\t", sort_keys=True),
    "an item a line": "[" + ",\n".join(map(json.dumps, EVENTS)) + "]\n",
    "indented documents": lines(EVENTS, indent=2),
    "documents end to end": "".join(map(json.dumps, EVENTS)),
    "arrays one after another": lines([EVENTS[:1], EVENTS[1:]], indent=1),
    "pages": json.dumps([EVENTS[:2], EVENTS[2:]]),
    "pages on lines": lines([EVENTS[:2], EVENTS[2:]]),
    "wrapped": json.dumps({"count": 3, "result": {"items": EVENTS}, "errors": []}),
    "UTF-16": json.dumps(EVENTS, indent=1).encode("utf-16"),
    "gzipped": gzip.compress(json.dumps(EVENTS).encode()),
    "NaN": lines({**event, "x": float("nan"), "y": -float("inf")} for event in EVENTS),
    "half a character": lines({**event, "text": "cut \ud83d"} for event in EVENTS),
}


@pytest.mark.parametrize("name", ["log.json", "log.jsonl", "log"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_under_every_name(table, layout, name):
    assert list(table(LAYOUTS[layout], name)) == TRACES


def random_value(rng, steps):
    """Objects and lists around `steps`, with keys in any order and some left out."""
    if rng.random() < 0.5:
        return [random_object(rng, steps) for _ in range(rng.randrange(4))]
    return random_object(rng, steps) if rng.random() < 0.9 else None


def random_object(rng, steps):
    members = [(f"at{len(steps)}", rng.randrange(1, 4)), ("junk", {"symb": [[1], {"a": "]"}]})]
    members += (
        [(steps[0], random_value(rng, steps[1:]))] if steps else [("symb", rng.choice("xyz"))]
    )
    return dict(rng.sample(members, len(members)))


def rows_at(value, steps, around=()):
    """Each object at `steps`, after the objects around it."""
    for own in value if isinstance(value, list) else [value] * (value is not None):
        if steps:
            yield from rows_at(own[steps[0]], steps[1:], (*around, own))
        else:
            yield *around, own


@pytest.mark.parametrize("seed", range(6))
def test_paths_against_plain_loops(table, seed):
    # The last seed's lines fill several blocks.
    rng, steps = random.Random(seed), ["a", "b", "c"]
    documents = [random_object(rng, steps) for _ in range(3000 if seed == 5 else 30)]
    text = json.dumps(documents, indent=1) if seed % 2 == 0 else lines(documents)
    kept = ["at3", "at2", "a.b.at1", "at0"]
    rows = table(text, "log.json", records="a.b.c", case=False, event_attributes=kept)
    expected = list(rows_at(documents, steps))
    assert list(rows[0]) == [row[-1]["symb"] for row in expected]
    for depth, name in enumerate(kept):
        assert list(rows.event_attributes[name]) == [
            row[depth][f"at{3 - depth}"] for row in expected
        ]
    traces = table(text, "log.json", records="a", sequence="b.c", attributes="at3")
    outer = list(rows_at(documents, ["a"]))
    assert list(traces) == [tuple(r[-1]["symb"] for r in rows_at(a, steps[1:])) for _, a in outer]
    assert list(traces.attributes["at3"]) == [document["at3"] for document, _ in outer]


def test_a_row_never_borrows_a_field_that_other_rows_have(table):
    text = lines([{"id": 1, "name": "Ann", "blocks": [{"name": "look"}, {"text": "hi"}]}])
    options = {"records": "blocks", "case": "id", "symbol": "name"}
    with pytest.raises(FormatError, match="line 1: the event has no symbol in 'name'"):
        table(text, "log.jsonl", **options)
    assert table(text, "log.jsonl", **options | {"symbol": "root.name"})[0] == ("Ann", "Ann")


@pytest.mark.parametrize("kind", ["file", "polars", "pandas", "parquet"])
def test_tool_calls(saved, tmp_path, kind):
    frame = pl.read_json(json.dumps(RUNS).encode())
    frame.write_parquet(tmp_path / "runs.parquet")
    source = {"file": saved(json.dumps(RUNS), "runs.json"), "parquet": tmp_path / "runs.parquet"}
    frames = {"polars": frame, "pandas": pd.DataFrame(RUNS)}
    reader, data = (read, source[kind]) if kind in source else (Sample.from_frame, frames[kind])
    sample = reader(data, attributes="reward", **BY_CALL)
    assert (list(sample), list(sample.attributes["reward"])) == (CALLS, [1, 0, 0.5])
    assert list(reader(data, sequence="traj.tool_calls.function.name")) == CALLS
    assert reader(data, **BY_CALL | {"symbol": ["role", "function.name"]})[2] == ("assistant+look",)
    assert list(reader(data, like=learn(sample))) == CALLS


def test_a_run_whose_items_are_all_skipped_is_an_empty_trace(table):
    text = lines([{"m": [{"x": 1}, {"name": "a"}]}, {"m": [{"x": 1}]}])
    with pytest.warns(UserWarning, match="skipped 2 rows"):
        sample = table(text, "runs.jsonl", sequence="m", symbol="name", skip_incomplete=True)
    assert list(sample) == [("a",), ()]


def test_a_file_for_each_run(saved):
    for number, run in zip((1, 2, 10), RUNS, strict=True):
        path = saved(json.dumps(run, indent=1), f"runs/{number}.traj")
    sample = read(path.parent, per_file=True, attributes="reward", **BY_CALL)
    assert (list(sample), list(sample.ids)) == (CALLS, ["1.traj", "2.traj", "10.traj"])
    assert list(sample.attributes["reward"]) == [1, 0, 0.5]
    for number, run in enumerate(RUNS):
        path = saved(lines(run["traj"]), f"chats/{number}.jsonl")
    for rows in ("records", "sequence"):
        assert (
            list(read(path.parent, per_file=True, symbol="function.name", **{rows: "tool_calls"}))
            == CALLS
        )


def span(name, start, end, **more):
    times = {"startTimeUnixNano": start, "endTimeUnixNano": end}
    attributes = [{"key": "http.status", "value": {"intValue": str(200 + start)}}]
    times = {key: str(1_714_557_600 * 10**9 + time) for key, time in times.items()}
    return {"traceId": "t", "spanId": name, "name": name, **times, "attributes": attributes, **more}


def test_opentelemetry(table):
    def batch(service, *spans):
        resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
        scopes = [{"scope": {"name": "library"}, "spans": spans}]
        return {"resourceSpans": [{"scopeSpans": scopes, "resource": resource}]}

    child = span("query", 0, 3, events=[{"name": "retry", "timeUnixNano": "1"}])
    text = lines([batch("db", child), batch("web", span("render", 5, 6), span("request", 0, 9))])
    sample = table(text, "spans.json", durations=True)
    assert (sample[0], sample.marks) == (("request", "query", "render"), ((None, 0, 5e-9),))
    service = "resource.attributes.service.name"
    options = {"symbol": [service, "name"], "mark": "attributes.http.status"}
    sample = table(text, "spans.json", records="resourceSpans[].scopeSpans[].spans[]", **options)
    assert table(text, "spans.json", symbol=service)[0] == ("web", "db", "web")
    assert (sample[0][1], sample.marks) == ("db+query", ((200, 200, 205),))


def test_the_arguments_of_calls_are_neither_spans_nor_times(table):
    given = [{"parent_id": 1, "start": "2024-05-20", "end": "2024-05-21"}, {"start": "2024-05-13"}]
    calls = [{"symb": "abcde"[n], "input": own} for n, own in enumerate([*given, {}, {}, {}])]
    text = lines([{"case": 1, "count": 5, "calls": calls}])
    for rows in ("records", "sequence"):
        assert table(text, "log.jsonl", **{rows: "calls"})[0] == tuple("abcde")


def test_zipkin(table):
    child = {
        "traceId": "t",
        "id": "2",
        "parentId": "1",
        "name": "query",
        "timestamp": 5,
        "duration": 1,
    }
    parent = {"traceId": "t", "id": "1", "name": "request", "timestamp": 5, "duration": 7}
    for document in ([child, parent], [[child, parent]]):
        assert list(table(json.dumps(document), "spans.json")) == [("request", "query")]


def test_objects_whose_keys_are_ids(table):
    text = json.dumps({"p": ["a", "b"], "q.1": [], "r": ["a"]})
    sample = table(text, "log.json", records="*", case="key", sequence="value")
    assert dict(zip(sample.ids, sample, strict=True)) == {"p": ("a", "b"), "q.1": (), "r": ("a",)}
    text = json.dumps({"nodes": {"n1": {"role": "user"}, "n2": {"role": "tool"}}})
    assert table(text, "log.json", sequence="nodes.*", symbol="value.role")[0] == ("user", "tool")


def test_lists_of_lists(table):
    text = json.dumps({"traces": [["a", 1], [], ["b"]]})
    assert list(table(text, "log.json", records="traces")) == [("a", "1"), (), ("b",)]
    assert list(table('["a", "b"]', "log.json")) == [("a", "b")]
    with pytest.raises(FormatError, match="records="):
        table(text, "log.json")


def test_a_key_with_points_is_the_same_as_nesting(table):
    text = lines([{"case": 1, "event.action": "a"}, {"case": 1, "event": {"action": "b"}}])
    assert table(text, "log.jsonl", symbol="event.action")[0] == ("a", "b")


def test_a_key_that_first_comes_late(table):
    text = lines([{"case": 1, "text": "x" * 1000}] * 600 + [{"case": 1, "activity": "a"}])
    with pytest.warns(UserWarning, match="skipped 600 rows"):
        assert list(table(text, "log.jsonl", skip_incomplete=True)) == [("a",)]


def test_newest_first_never_reverses_a_list(table):
    text = lines(
        {"case": 1, "time": 9 - n, "calls": [{"symb": f"a{n}"}, {"symb": "b"}]} for n in range(2)
    )
    assert table(text, "log.jsonl", records="calls")[0] == ("a1", "b", "a0", "b")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('[\n{"case": 1,\n "symb": "a",}\n]', {}, "line 3: it is not JSON.*trailing comma"),
        ('[\n{"case": 1, "symb": "a"},\n{"case"', {}, "line 3: .*cut short"),
        ("{'case': 1}", {}, "line 1: it is not JSON, from character 2"),
        ('[{"case": 1, "symb": "a"},\n\n {"case": 1}]', {}, "line 3: the event has no symbol"),
        ('{"case": 1, "symb": "a", "symb": "b"}', {}, 'is both "a" and "b"'),
        ('{"case": 1, "symb": "a\\ud83d"}', {}, "half a character"),
        ('{"case": 1, "e": [{"n": "a"}, {"n": "b"}]}', {"symbol": "e.n"}, "both.*records="),
        ('{"case": 1, "e": ["a"]}', {"symbol": "e"}, "holds lists.*sequence="),
        ('{"data": [{"n": 1}]}', {"records": "date"}, "'date'.*absent. The lists are 'data'"),
        ('{"case": {"0": 1, "1": 1}, "symb": {"0": "a", "1": "b"}}', {}, "orient='records'"),
        ('// made by me\n[{"case": 1}]', {}, 'comment="//"'),
        ("[]", {}, "no objects"),
        ('{"format": "pdfalearn"}', {}, "saved model"),
    ],
)
def test_faults(table, text, options, message):
    with pytest.raises(FormatError, match=message):
        table(text, "log.json", **options)


def test_faulty_lines_are_named_or_counted(table):
    text = lines(EVENTS) + '{"case": "p", "activity": "fo'
    with pytest.raises(FormatError, match=r"line 4: .*cut short"):
        table(text, "log.jsonl")
    with pytest.warns(UserWarning, match="skipped 1 line of faulty JSON"):
        assert list(table(text, "log.jsonl", skip_incomplete=True)) == TRACES


def test_limits(table):
    with pytest.raises(LimitError, match="nests over 200 deep"):
        table('{"a":\n' * 100_000, "log.json")
    many = {f"k{number}": ["a"] for number in range(10_001)}
    with pytest.raises(LimitError, match=r'10,000 keys.*records="\*"'):
        table(json.dumps(many), "log.json")
    assert len(table(json.dumps(many), "log.json", records="*", sequence="value")) == 10_001
    assert list(table(json.dumps({"files": many, "case": 1, "symb": "a"}), "log.json")) == [("a",)]
    assert list(table(json.dumps(EVENTS), "log.json", max_line_bytes=20)) == TRACES


def test_agents(data):
    runs = read(data / "agents" / "tau_airline.json.gz", attributes="reward", **BY_CALL)
    assert (len(runs), len(runs.codes)) == (200, 1164)
    assert read(data / "agents" / "intercode_sql.csv.gz", sequence="steps").total == 10_338
