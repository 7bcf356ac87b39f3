"""Grouping accuracy of `templates=True` on Loghub's raw logs, with one setting for all.

It is the share of lines whose symbol is on exactly the lines of their true template.
"""

import gzip
import tempfile
from pathlib import Path

import polars as pl
from pdfalearn import read

from benches.support.common import (
    print_table,
)
from benches.support.logs import RAW_LOG_PATTERNS


def accuracy(symbols: tuple[object, ...], truth: pl.Series) -> float:
    lines = pl.DataFrame({"ours": symbols, "true": truth})
    both = pl.len().over("ours", "true")
    return lines.select(
        ((both == pl.len().over("ours")) & (both == pl.len().over("true"))).mean()
    ).item()


def score(folder: Path, name: str) -> tuple[int, int, float]:
    """The templates found, the true ones, and the accuracy."""
    with gzip.open(folder / f"{name}_2k.log_structured.csv.gz") as file:
        truth = pl.read_csv(file.read(), infer_schema=False)["EventId"]
    text = gzip.decompress((folder / f"{name}_2k.log.gz").read_bytes())
    # The truth has one label for each line, so a line must not stand for several events.
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "lines.log")
        log.write_bytes(text.replace(b"message repeated", b"message recurred"))
        sample = read(log, pattern=RAW_LOG_PATTERNS[name], templates=True, case=False, time=False)
    return len(sample.symbols), truth.n_unique(), accuracy(sample[0], truth)


def loghub(data: Path) -> None:
    folder = data / "raw_logs"
    found = {name: score(folder, name) for name in RAW_LOG_PATTERNS}
    rows = [[name, ours, true, f"{share:.3f}"] for name, (ours, true, share) in found.items()]
    mean = sum(share for *_, share in found.values()) / len(found)
    print_table(["Log", "Templates", "True", "Accuracy"], [*rows, ["mean", "", "", f"{mean:.3f}"]])


PARTS = [loghub]
