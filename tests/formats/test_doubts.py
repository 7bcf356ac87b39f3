"""Where the right reading can be known it is used, and otherwise the table is refused."""

import random

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pdfalearn import FormatError, Sample, learn, read
from pdfalearn._dask.parts import parts

STEPS = ("order", "pay", "ship")


def orders(cases=12, **columns):
    """Each further column is a function of the case's number and the step's."""
    columns = {"case": lambda c, _: f"c{c}", "activity": lambda _, s: STEPS[s]} | columns
    cells = [(case, step) for case in range(cases) for step in range(3)]
    return pd.DataFrame({n: [f(*cell) for cell in cells] for n, f in columns.items() if f})


def moment(case, step):
    return f"2024-05-{13 + case} 10:0{step}"


def on_dask(frame, **options):
    lazy = parts(dd.from_pandas(frame.reset_index(drop=True), npartitions=3), options)
    return [trace for part in dask.compute(*lazy, scheduler="sync") for trace in part.sample]


def on_one_machine(frame, **options):
    return list(Sample.from_frame(frame, **options))


@pytest.fixture(params=[on_one_machine, on_dask])
def traces(request):
    return request.param


MISREAD = {
    "rounded ids": (orders(case=lambda c, _: f"1.2345{c % 3}E+15"), "rounded number", None),
    "float ids": (orders(case=lambda c, _: 2.0**60 + c), "float too large", None),
    "row numbers": (
        orders(case=None, id=lambda c, s: 3 * c + s, order=lambda c, _: c),
        "a value of its own in 'id'",
        {"case": "order"},
    ),
    "positions": (
        orders(case=None, sequence=lambda _, s: s + 1, order=lambda c, _: c),
        "seems to number the events",
        {"case": "order"},
    ),
    "lengths as times": (
        orders(time=lambda c, s: (c % 3 + 4, 9, 2)[s]),
        "how long",
        {"time": False},
    ),
    "shuffled": (
        orders(created_at=moment).sample(frac=1, random_state=0),
        'time="created_at" sorts',
        {"time": "created_at"},
    ),
    "shuffled, in seconds": (
        orders(createdAt=lambda c, s: 1_700_000_000 + 9 * c + s).sample(frac=1, random_state=0),
        'time="createdAt" sorts',
        {"time": "createdAt"},
    ),
    "no session": (
        orders(case=lambda c, _: -1 if c < 4 else c, user=lambda c, _: c),
        "no case",
        {"case": "user"},
    ),
    "ids as symbols": (
        orders(activity=None, event_id=lambda c, s: 3 * c + s, name=lambda _, s: STEPS[s]),
        "only once",
        {"symbol": "name"},
    ),
}


@pytest.mark.parametrize("kind", MISREAD)
def test_a_misreading_is_refused_and_its_option_mends_it(traces, kind):
    frame, message, options = MISREAD[kind]
    with pytest.raises(FormatError, match=message):
        traces(frame)
    assert options is None or traces(frame, **options) == [STEPS] * 12


@pytest.mark.parametrize(
    "frame",
    [
        orders(case=lambda c, _: f"{c + 1}e+05"),
        orders(case=lambda c, _: 2.0**50 + c),
        orders(case=lambda c, _: c - 3),
        orders(case=lambda c, _: c or "NA").astype(str),
        orders(time=lambda _, s: s),
        orders(timestamp=lambda c, s: f"2024-05-{13 + c + (c == 4 and s == 2)}")[::-1],
        orders(timestamp=lambda c, _: f"2024-05-{13 + c}")[::-1],
        orders(timestamp=lambda c, _: f"2024-05-{13 + c}"),
        orders(timestamp=lambda c, _: f"2024-05-{28 - c} 10:{c:02}"),
    ],
)
def test_what_only_looks_doubtful_is_read_rightly(traces, frame):
    assert traces(frame) == [STEPS] * 12


def test_other_dates_beside_those_that_show_the_order():
    frame = orders(logged=moment, due=lambda c, s: moment(c, 5 - s))
    with pytest.warns(UserWarning, match="stay in file order"):
        assert on_one_machine(frame) == [STEPS] * 12
    with pytest.raises(FormatError, match='time="begun_start"'):
        on_one_machine(frame.rename(columns={"due": "begun_start"}))


@pytest.mark.filterwarnings("ignore:skipped 12 rows")
def test_rows_of_no_case_can_be_dropped(traces):
    assert traces(MISREAD["no session"][0], skip_incomplete=True) == [STEPS] * 8


def test_milestones_and_endings_on_any_table(traces):
    days = pd.to_datetime(["2024-05-01", "2024-05-02", "2024-05-01", "2024-05-03"])
    shipped = pd.to_datetime(["2024-05-01", None, "2024-05-01", "2024-05-02"])
    frame = pd.DataFrame({"id": [*"pqpr"], "paid": days, "sent": shipped})
    found = traces(frame, milestones=["paid", "sent"])
    assert sorted(found) == [("paid",), ("paid", "sent"), ("sent", "paid")]
    frame = pd.DataFrame(
        {"id": [*"pqr"], "path": ["a > b", "", "a"], "won": [1, 2, 0], "lost": [0, 0, 3]}
    )
    found = traces(frame, sequence="path", endings=["won", "lost"])
    assert found == [("a", "b", "won"), ("won",), ("a", "lost")]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("seed", range(3))
def test_exports_that_overlap_give_each_event_once(saved, seed, suffix):
    rng = random.Random(seed)
    rows = sorted((rng.randrange(12), rng.choice("pq"), rng.choice("ab")) for _ in range(60))
    frame = pd.DataFrame(rows, columns=["time", "case", "activity"])

    def export(part, name):
        text = part.to_csv() if suffix == "csv" else part.to_json(orient="records", lines=True)
        return saved(text, f"{name}.{suffix}")

    periods = [frame[frame.time.between(*span)] for span in ((0, 6), (4, 9), (5, 11))]
    sample = read([export(part, number) for number, part in enumerate(periods)])
    assert sample == read(export(frame, "whole"))
    assert [*sample.summary().skipped.values()] == [sum(map(len, periods)) - 60]


def test_xes_logs_that_overlap_keep_the_longer_trace(tmp_path):
    frame = orders(3, timestamp=moment)
    for name, part in (("early", frame[:5]), ("late", frame[3:])):
        Sample.from_frame(part, durations=True).write(tmp_path / f"{name}.xes")
    assert list(read(tmp_path)) == [STEPS] * 3


def test_the_parts_of_a_parquet_folder_do_not_overlap(tmp_path):
    for name in "ab":
        orders(1, timestamp=moment).to_parquet(tmp_path / f"{name}.parquet")
    assert len(read(tmp_path).codes) == 6


def test_folders(saved):
    for name in ("log", "log.1", "deep/log", ".DS_Store"):
        folder = saved("a b\n", f"all/{name}").parents[name.count("/")]
    ids = {str(folder / "deep/log"), str(folder / "log"), "log.1"}
    assert set(read(folder, per_file=True).ids) == ids
    saved("About these", "all/README.md")
    with pytest.raises(FormatError, match=r"kinds '\.md', 'no suffix': give a list"):
        read(folder)
    with pytest.raises(ValueError, match="each file is one trace: leave out case="):
        read(folder, per_file=True, case="id")


def test_rotated_and_packed_logs_are_of_one_kind(saved):
    for name in ("a.log", "a.log.1", "a.log-20240501.gz", "a" + "-1" * 60 + ".log"):
        path = saved("a b\n", f"all/{name}")
    assert len(read(path.parent)) == 4


def test_comments(saved, table):
    text = (
        "# made by\r\n" * 150 + "case,activity\r\n1,a\r\n# note, and more, and more\r\n\r\n1,\r\n"
    )
    with pytest.raises(FormatError, match="line 155: the event has no symbol"):
        table(text, comment="#")
    with pytest.raises(FormatError, match=r'line 3: .*comment="#"'):
        table("path,n\na > b,1\n# note\nb,1\n", sequence="path")
    assert list(table("case,activity\n#1,a\n#1,b\n").ids) == ["#1"]
    assert list(read(saved("# a b #\n# c #\n"))) == [("#", "a", "b", "#"), ("#", "c", "#")]
    assert list(read(saved("// x\nab\n\nc\n"), format="chars", comment="//")) == [
        ("a", "b"),
        ("c",),
    ]
    text = "#Fields: date time c-ip cs-method\n2024-05-13 10:00:00 ::1 GET\n#Remark: x\n"
    assert list(table(text, "u.log", case="c-ip", symbol="cs-method")) == [("GET",)]


def test_labels(saved):
    path = saved("3 2\n1 2 a b\n0 1 b\n1 2 a b\n", "both.dat")
    assert list(read(path, label=1)) == [("a", "b")] * 2
    assert read(path, label="0", collapse=True).summary().skipped == {"traces of other labels": 2}
    assert read(path, label="all") == read(path)
    with pytest.raises(FormatError, match="The labels are '0', '1'"):
        read(path, label="yes")


@pytest.mark.parametrize("arrow", [" > ", " -> ", "->", "→", " => "])
@pytest.mark.parametrize("container", [list, iter, pd.Series, np.array])
def test_paths_are_not_taken_for_letters(arrow, container):
    paths = [arrow.join(STEPS), "order", arrow.join(STEPS[:2])]
    with pytest.raises(TypeError, match="sequence="):
        learn(container(paths))
    assert list(Sample(container(["<a>", "+->", "ab"])))[1] == ("+", "-", ">")
