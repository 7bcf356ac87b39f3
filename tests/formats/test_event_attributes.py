"""Values that stay with their events, through reading, reshaping and writing."""

import json
import pickle
import random
import re
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from pdfalearn import FormatError, Sample, read

KEPT = ["row", "cost", "who"]
pytestmark = pytest.mark.filterwarnings("ignore:skipped")


def listed(values):
    return [None if value != value else value for value in values.tolist()]


def traces(sample, names=KEPT):
    """Each trace as a list of `(symbol, *attributes)`."""
    columns = [listed(sample.event_attributes[name]) for name in names]
    events = list(zip([symbol for word in sample for symbol in word], *columns, strict=True))
    return [events[start:end] for start, end in pairwise(sample.offsets)]


def random_log(rng):
    rows = [
        {
            "case": rng.choice(["k1", "k2", "k3", "k1 k2", "x"]),
            "symbol": rng.choice([*"aabbcc", None]),
            "time": rng.randrange(20),
            "lifecycle": rng.choice(["start", "complete", "complete"]),
            "row": row,
            "cost": rng.choice([None, 0.5, -2.25]),
            "who": rng.choice([None, "Ann", "=Bo", "007"]),
        }
        for row in range(60)
    ]
    return sorted(rows, key=lambda row: -row["time"]) if rng.random() < 0.4 else rows


def reference(rows, options):
    """The traces by id, an event at a time."""
    cases = {}
    for row in rows:
        if row["symbol"] and options["lifecycle"] in (None, row["lifecycle"]):
            pattern = options["case_pattern"] or ".+"
            for case in re.findall(pattern, row["case"]):
                cases.setdefault(case, []).append(row)
    newest_first = all(a["time"] >= b["time"] for a, b in pairwise(rows))
    found = {}
    for case, own in cases.items():
        if options["order"] == "time":
            by_name = options["ties"] == "sorted"
            own = own[::-1] if newest_first else own
            own = sorted(own, key=lambda row: (row["time"], row["symbol"] * by_name))
        pieces = [[own[0]]]
        for before, row in pairwise(own):
            is_pause = abs(row["time"] - before["time"]) > (options["gap"] or 99)
            if is_pause or len(pieces[-1]) == options["window"]:
                pieces.append([])
            pieces[-1].append(row)
        for number, piece in enumerate(pieces, 1):
            name = f"{case}#{number}" if options["gap"] or options["window"] else case
            found[name] = [(row["symbol"], *map(row.get, KEPT)) for row in piece]
    return found


def read_as(format, rows, folder, options):
    frame = pl.DataFrame(rows)
    if format == "frame":
        return Sample.from_frame(frame, **options)
    paths = [folder / f"{number}.{format}" for number in range(2)]
    for path, part in zip(paths, (frame[:25], frame[25:]), strict=True):
        getattr(part, "write_" + format.replace("jsonl", "ndjson"))(path)
    return read(paths, **options)


@pytest.mark.parametrize("seed", range(48))
def test_values_stay_with_their_events(tmp_path, seed):
    rng = random.Random(seed)
    rows = random_log(rng)
    options = {
        "order": rng.choice(["time", "time", "file"]),
        "ties": rng.choice(["file", "sorted"]),
        "lifecycle": rng.choice([None, "complete"]),
        "case_pattern": rng.choice([None, r"k\d"]),
        "gap": rng.choice([None, 2]),
        "window": rng.choice([None, 3]),
    }
    asked = options | {"event_attributes": KEPT, "skip_incomplete": True, "time": "time"}
    sample = read_as(["frame", "csv", "parquet", "jsonl"][seed % 4], rows, tmp_path, asked)
    expected = traces(sample)
    assert dict(zip(sample.ids, expected, strict=True)) == reference(rows, options)

    chosen = rng.choices(range(len(sample)), k=5)
    mask = np.arange(len(sample)) % 2 == 0
    sample = sample[chosen] + sample[::-2] + sample[:0] + sample[mask] + [["a", "b"]]
    expected = [expected[row] for row in chosen] + expected[::-2] + expected[::2]
    expected.append([("a", None, None, None), ("b", None, None, None)])
    assert traces(sample) == expected

    sample = pickle.loads(pickle.dumps(sample.map({"a": None})))
    expected = [[event for event in trace if event[0] != "a"] for trace in expected]
    assert traces(sample) == expected
    assert not sample.event_attributes["row"].flags.writeable

    frame = sample[np.diff(sample.offsets) > 0].to_frame()
    assert frame.select("symbol", *KEPT).rows() == [event for own in expected for event in own]
    path = tmp_path / f"out.{['csv', 'parquet', 'xes'][seed % 3]}"
    Sample(sample, counts=[2] * len(sample)).write(path)
    assert traces(read(path, event_attributes=KEPT)) == [t for t in expected for _ in range(2)]


@pytest.mark.parametrize("format", ["csv", "parquet", "xes"])
@pytest.mark.parametrize("durations", [False, True])
def test_any_name_reads_back(tmp_path, format, durations):
    names = ["time:timestamp", "date", "mark", "concept:name", "case:x", "=1", "^t$", "activity"]
    columns = {name: [f"z{number}", "a"] for number, name in enumerate(names)}
    columns |= {"none": [None, None], "big": [2**60 + 1, None]}
    frame = pl.DataFrame({"c": [1, 1], "s": ["x", "y"], "t": [1, 2], **columns})
    roles = {"case": "c", "symbol": "s", "time": "t", "time_unit": "s", "durations": durations}
    sample = Sample.from_frame(frame, event_attributes=columns, **roles)
    sample.write(path := tmp_path / f"log.{format}")
    back = read(path, event_attributes=columns, durations=durations)
    assert back == sample
    assert {name: listed(values) for name, values in back.event_attributes.items()} == columns
    again = Sample.from_frame(sample.to_frame(), event_attributes=columns, order="file")
    assert traces(again, columns) == traces(sample, columns)


def test_types_are_those_of_case_attributes(tmp_path):
    columns = {
        "n": [1, 2],
        "gaps": [1, None],
        "ok": [True, None],
        "due": [datetime(2024, 1, 2), None],
        "wait": [timedelta(seconds=1.5), None],
    }
    frame = pl.DataFrame({"case": [1, 2], "symbol": ["a", "a"], **columns})
    sample = Sample.from_frame(frame, attributes=columns, event_attributes=columns, time=False)
    for name, values in sample.event_attributes.items():
        assert (values.dtype, listed(values)) == (sample.attributes[name].dtype, columns[name])
    assert listed((sample + Sample([["a"]])).event_attributes["wait"]) == [*columns["wait"], None]
    sample.write(path := tmp_path / "log.xes")
    back = read(path, event_attributes=columns).event_attributes
    assert (listed(back["ok"]), listed(back["wait"])) == ([True, None], [1.5, None])
    assert back["due"][0] == np.datetime64("2024-01-02")
    assert sample._collapsed().event_attributes == {}


def test_records_and_raw_logs(table):
    records = [{"type": "a", "cost": 1.5}, {"type": "b", "cost": None}]
    options = {"sequence": "events", "symbol": "type", "event_attributes": "cost"}
    expected = [[("a", 1.5), ("b", None)]]
    text = json.dumps({"events": records}) + "\n"
    assert traces(table(text, "log.jsonl", **options), ["cost"]) == expected
    frame = pl.DataFrame({"events": [records]})
    assert traces(Sample.from_frame(frame, **options), ["cost"]) == expected
    text = "Mar  9 10:00:02 two door[1]: shut\nMar  9 10:00:00 one door[1]: open\n"
    sample = table(text, "door.log", pattern="syslog", event_attributes="host", case="pid")
    assert traces(sample, ["host"]) == [[("open", "one"), ("shut", "two")]]


def test_a_workbook(tmp_path):
    pytest.importorskip("fastexcel")
    pytest.importorskip("xlsxwriter")
    frame = pl.DataFrame({"case": [1, 1], "symbol": ["b", "a"], "time": [2, 1], "n": [7, 8]})
    frame.write_excel(path := tmp_path / "log.xlsx")
    assert traces(read(path, event_attributes="n"), ["n"]) == [[("a", 8), ("b", 7)]]


def test_where_it_cannot_apply(table):
    text = "case,symbol,n\n1,a b,2\n"
    with pytest.raises(ValueError, match="event_attributes= does not apply to a file"):
        table("a b\n", "traces.txt", event_attributes="n")
    with pytest.raises(FormatError, match="a row is a trace, so event_attributes="):
        table(text, sequence="symbol", event_attributes="n")
    with pytest.raises(FormatError, match="no column 'm', which event_attributes= names"):
        table(text, event_attributes="m")
    with pytest.raises(ValueError, match="collapse=True"):
        table(text, event_attributes="n", collapse=True)


def test_text_that_would_change_is_a_warning(tmp_path):
    frame = pl.DataFrame({"case": [1], "symbol": ["a"], "note": [" x"]})
    with pytest.warns(UserWarning, match="' x' in 'note' will not read back"):
        Sample.from_frame(frame, event_attributes="note").write(tmp_path / "log.csv")
