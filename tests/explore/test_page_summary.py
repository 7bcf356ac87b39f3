"""Each figure of the report's summary, against a computation from the table of events."""

import base64
import json
import re

import numpy as np
import polars as pl
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from pdfalearn import Sample, change_points, cluster, learn, plot_cases, to_html
from pdfalearn._cli import main

from tests.support.pictures import needs_dot
from tests.support.processes import DAY, collection, events_of, exported, on_day

pytestmark = needs_dot

EVENTS = events_of(collection, 2000).with_columns(
    office=pl.when((pl.col("activity") == "pay").any().over("case") & (pl.col("case") % 4 > 0))
    .then(pl.lit("north"))
    .otherwise(pl.lit("south")),
    clerk=pl.format("clerk{}@example.org", pl.col("case")),
)
CASES = EVENTS.group_by("case", maintain_order=True).agg(
    pl.col("office").first(),
    last=pl.col("activity").last(),
    end=pl.col("time").max(),
    days=(pl.col("time").max() - pl.col("time").min()).dt.total_seconds() / DAY,
)
CUT = on_day(1000)


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def summary(sample, **options):
    data = data_of(to_html(learn(sample), sample=sample, **options).html)
    return data, {section["title"]: section for section in data["summary"]}


def text(section):
    return " ".join(line["cells"][0] for line in section["sentences"])


def table(section):
    """The first number in each cell, by the row's name."""
    return {
        name: [float(re.match(r"[\d.]*", cell.replace(",", ""))[0] or "nan") for cell in cells]
        for name, *cells in (row["cells"] for row in section["rows"])
    }


@pytest.fixture(scope="module")
def whole():
    return summary(Sample.from_frame(EVENTS, durations=True, attributes=["office"]), by="office")


@pytest.fixture(scope="module")
def export():
    return summary(exported(EVENTS, CUT, durations=True))


def test_endings_variants_and_durations_are_the_logs(whole):
    _, sections = whole
    assert "2,000 cases, with 6,000 events of 4 kinds, from 2020-01" in text(
        sections["What was read"]
    )
    endings, variants = table(sections["How cases end"]), table(sections["The commonest variants"])
    for (last,), own in CASES.group_by("last"):
        expected = pytest.approx([len(own), len(own) / 20, own["days"].median()], rel=0.011)
        assert endings[last] == expected
        assert variants[f"fine → send → {last}"] == expected
    slow = float(re.search(r"90% at most (\d+) d", text(sections["How long they take"]))[1])
    assert slow == pytest.approx(CASES["days"].quantile(0.9), abs=1)


def test_the_time_of_each_step_is_the_logs_and_leads_to_its_edges(whole):
    data, sections = whole
    waits = EVENTS.with_columns(days=pl.col("time").diff().over("case").dt.total_seconds() / DAY)
    own = waits.filter(activity="collect")["days"]
    expected = [len(own), 100 * own.sum() / waits["days"].sum(), own.median(), own.mean()]
    section = sections["Where the time goes"]
    assert table(section)["send → collect"] == pytest.approx(expected, rel=0.01)
    steps = [data["steps"][number] for number in section["rows"][0]["steps"]]
    assert {data["symbols"][step[1]] for step in steps} == {"collect"}


def test_groups_have_their_own_medians_and_counts_on_one_layout(whole):
    data, sections = whole
    groups, view = table(sections["What explains the differences"]), data["views"][data["opening"]]
    for number, office in enumerate(data["groups"]):
        own = CASES.filter(office=office)
        assert groups[office] == pytest.approx([len(own), own["days"].median()], rel=0.01)
        labels = [arrow["linesBy"][f"group {number}"] for arrow in view["arrows"]]
        paid = [label for label in labels if label[:1] == ["pay"]]
        assert paid[0][1].startswith(f"{len(own.filter(last='pay')):,}× · ")


def test_counts_keep_open_cases_apart_and_shares_allow_for_them(export):
    data, sections = export
    endings, finished = table(sections["How cases end"]), CASES.filter(pl.col("end") <= CUT)
    assert endings["still open"][0] == pytest.approx(len(CASES) - len(finished), abs=3)
    for last in "pay", "collect":
        assert endings[last][0] == len(finished.filter(last=last))
        assert endings[last][1] == pytest.approx(len(CASES.filter(last=last)) / 20, abs=2)
    assert "allow for the open cases" in sections["How cases end"]["note"]
    assert data["observed"]["open"] == endings["still open"][0]
    assert "No change was found" in text(sections["When the process changed"])


def test_sections_with_nothing_to_say_are_left_out():
    assert set(summary(Sample(["ab", "ba", "abc"]))[1]) == {
        "What was read",
        "How cases end",
        "How long they are",
        "How far the model is proved",
    }
    assert data_of(to_html(learn(["ab"])).html)["summary"] == []


def test_kinds_of_trace_are_groups_too():
    sample = Sample(["a" * n + "b" for n in range(1, 6)] * 40 + ["x" * n for n in range(1, 6)] * 30)
    data, sections = summary(sample, by=(kinds := cluster(sample, 2)))
    assert data["groups"] == ["Kind 0", "Kind 1"]
    assert f"Kind 0 ({kinds.shares[0]:.0%})" in text(sections["The kinds of case"])


def test_batches_are_named_and_are_lines_in_the_chart():
    year = pl.col("time").dt.truncate("1y").dt.offset_by("1y")
    events = EVENTS.with_columns(
        time=pl.when(pl.col("activity") == "collect").then(year).otherwise("time")
    )
    sample, dates = Sample.from_frame(events), events.filter(activity="collect")["time"].n_unique()
    section = summary(sample)[1]["When the process changed"]
    assert f"on only {dates} dates" in text(section)
    chart = section["chart"]
    cells = np.frombuffer(base64.b64decode(chart["cells"]), np.uint8).reshape(chart["size"][::-1])
    assert chart["legend"][0] == ["collect", "#000000"]
    assert (cells == 1).any(axis=0).sum() == dates
    dots = plot_cases(sample, Figure().subplots()).collections[0].get_offsets()
    assert len(np.unique(dots[:, 0])) == dates
    with pytest.raises(ValueError, match="needs events at different times"):
        plot_cases(Sample(["ab"]))


def test_the_command_needs_no_flag_and_names_other_columns_only_in_the_terminal(tmp_path, capsys):
    EVENTS.write_csv(log := tmp_path / "log.csv")
    assert main(["report", str(log), "-o", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert data_of(page)["marks"]["fitted"] == {"seconds": True}
    assert not re.search("office|clerk|north", page)
    assert "'office'" in capsys.readouterr().err.splitlines()[-1]
    flags = ["--by", "office", "--attributes", "clerk", "-o", str(tmp_path / "page.html")]
    assert main(["report", str(log), *flags]) == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert sorted(data_of(page)["groups"]) == ["north", "south"]
    assert "example.org" not in page


def test_the_drift_plot_has_dates_on_its_axis():
    sample = Sample.from_frame(
        EVENTS.filter((pl.col("case") < 1000) | (pl.col("activity") != "send"))
    )
    ax = change_points(sample).plot(Figure().subplots())
    assert ax.get_xlim() == pytest.approx(date2num(sample.start_times[[0, -1]]))
    ax.figure.draw_without_rendering()
