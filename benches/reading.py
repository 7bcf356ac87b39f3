"""Reading files, beside pm4py and polars: XES, large tables, and a hundred million events."""

import sys
import tempfile
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from pdfalearn import PDFA, read

from benches.support.common import (
    best_times,
    measure,
    print_table,
    scaled,
    seconds,
)


def peak(path: Path, options: str = "") -> str:
    code = f"import pdfalearn, sys; pdfalearn.read(sys.argv[1], {options})"
    return f"{measure([sys.executable, '-c', code, path])[1]:.0f}"


def xes_row(path: Path) -> list[str]:
    from pm4py.objects.log.importer.xes import importer

    def peer() -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importer.apply(str(path), {"show_progress_bar": False}, importer.Variants.ITERPARSE)

    (ours,), theirs = best_times(lambda: read(path), rounds=3), seconds(peer)
    ratio = f"{theirs / ours:.1f} × faster"
    return [path.name, f"{ours:.2f}", peak(path), "pm4py, iterparse", f"{theirs:.2f}", ratio]


def event_tables(events: int) -> dict[str, pl.DataFrame]:
    """One log with cases of about ten events, in three orders."""
    rng = np.random.default_rng(0)
    cases = np.sort(rng.integers(events // 10, size=events))
    activities = pl.Series([f"activity {number}" for number in range(20)])
    times = pl.Series(1_700_000_000_000 + 1000 * (30 * cases + rng.integers(10**5, size=events)))
    columns = {"case": cases, "activity": activities.gather(rng.integers(20, size=events))}
    frame = pl.DataFrame({**columns, "time": times.cast(pl.Datetime("ms"))})
    return {
        "by case": frame.sort("case", "time"),
        "by time": frame.sort("time"),
        "shuffled": frame.sample(fraction=1, shuffle=True, seed=0),
    }


def by_hand(path: Path) -> pl.DataFrame:
    """What `read` does, in polars: code the symbols, sort, and take each case's differences."""
    events = pl.read_parquet(path).with_columns(pl.col("activity").cast(pl.Categorical))
    goes_on = pl.col("case") == pl.col("case").shift()
    return events.sort("case", "time").with_columns(gap=pl.when(goes_on).then(pl.col.time.diff()))


PEERS = {
    ".csv": (pl.read_csv, "polars.read_csv"),
    ".jsonl": (pl.read_ndjson, "polars.read_ndjson"),
    ".parquet": (by_hand, "polars by hand"),
}


def table_row(order: str, path: Path) -> list[str]:
    peer, name = PEERS[path.suffix]
    ours, theirs = best_times(lambda: read(path, durations=True), lambda: peer(path), rounds=3)
    memory = peak(path, "durations=True")
    if path.suffix != ".parquet":
        memory += f", {1e6 * float(memory) / path.stat().st_size:.2f} × the file"
    ratio = f"{ours / theirs:.2f} × the time"
    return [f"{path.name}, {order}", f"{ours:.2f}", memory, name, f"{theirs:.2f}", ratio]


def tables(name: str, events: int, text_ids: bool) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        for order, frame in event_tables(events).items():
            named = frame.with_columns(case=pl.format("order-{}", "case")) if text_ids else frame
            if path.suffix == ".csv":
                named.write_csv(path, datetime_format="%F %T")
            elif path.suffix == ".jsonl":
                named.write_ndjson(path)
            else:
                named.write_parquet(path)
            yield table_row(order, path)


def lines_rows(path: Path) -> list[list[str]]:
    model = PDFA(1, 20, {0: dict.fromkeys(range(20), (0, 0.0475))}, stop=[0.05])
    (model.sample(scaled(526_316, 100), seed=0) + [[0]]).write(path)  # noqa: RUF005 - these are samples
    path.write_bytes(path.read_bytes() * 10)
    times = best_times(lambda: read(path), lambda: read(path, collapse=True), rounds=2)
    name = "10⁸ events as lines"
    return [
        [name, f"{times[0]:.2f}", peak(path), "", "", ""],
        [f"{name}, collapsed", f"{times[1]:.2f}", peak(path, "collapse=True"), "", "", ""],
    ]


HEADER = ["File", "Seconds", "Peak MB", "Against", "Seconds", "Ratio"]


def xes(data: Path) -> None:
    print_table(HEADER, [xes_row(data / "logs" / "road_fines.xes.gz")])


def csv(events: int, text_ids: bool) -> None:
    print_table(HEADER, tables("events.csv", events, text_ids))


def json(events: int, text_ids: bool) -> None:
    print_table(HEADER, tables("events.jsonl", events, text_ids))


def parquet(events: int, text_ids: bool) -> None:
    print_table(HEADER, tables("events.parquet", events, text_ids))


def lines() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(HEADER, lines_rows(Path(folder, "traces.txt")))


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--events", type=int, default=scaled(5 * 10**6, 1000), help="in each table")
    parser.add_argument("--text-ids", action="store_true", help="cases such as order-17, not 17")


PARTS = [xes, csv, json, parquet, lines]
