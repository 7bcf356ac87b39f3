"""Learns on a local Dask cluster from Parquet files that are larger than its workers' memory."""

import resource
import sys
import tempfile
import time
import uuid
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import dask
import dask.dataframe
import numpy as np
import pdfalearn.dask
import polars as pl
import pyarrow.parquet
from distributed import Client, LocalCluster
from pdfalearn import PDFA

from benches.support.common import (
    print_table,
    scaled,
)
from tests.support.processes import DAY, on_day

WORKERS = 2
WORKER_BYTES = 10**9
CASES_PER_FILE = scaled(20_000, 100)
# A shuffle's own buffers are sized for workers of several gigabytes.
SMALL_WORKERS = {"distributed.p2p.storage.buffer": "16MiB", "distributed.p2p.comm.buffer": "16MiB"}
STEPS = {
    0: {"receive order": (1, 1.0)},
    1: {"check stock": (2, 0.8), "amend order": (1, 0.2)},
    2: {"send reminder": (2, 0.5), "amend order": (1, 0.2), "take payment": (3, 0.3)},
    3: {"ship a parcel": (3, 0.6), "close the order": (4, 0.4)},
}
TARGET = PDFA(4, 7, STEPS, symbols=sorted({name for row in STEPS.values() for name in row}))


def write_log(folder: Path, files: int) -> dict[str, float]:
    """Writes a year's export of cases that each span two files. A tenth or so are still open.

    Returns its sizes, and the mean time that its cases really took.
    """
    rng, waiting, totals = np.random.default_rng(0), None, Counter[str]()
    for number in range(files):
        sample = TARGET.sample(CASES_PER_FILE, seed=number)
        ids = pl.Series([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(len(sample))])
        events, lengths = sample.to_frame(), np.diff(sample.offsets)
        # Each case has a pace of its own, so the model needs its clock.
        days = np.repeat(rng.lognormal(1, 0.5, len(sample)), lengths) * rng.gamma(
            4, 0.25, len(events)
        )
        days[sample.offsets[:-1]] = 0
        totals["days"] += days.sum()
        days[sample.offsets[:-1]] = rng.uniform(0, 365, len(sample))
        days = np.cumsum(days) - np.repeat((np.cumsum(days) - days)[sample.offsets[:-1]], lengths)
        events = events.with_columns(time=on_day(days), case=ids.gather(events["case"]))
        events = events.filter(days <= 365)
        totals["open"] += len(sample) - (events["symbol"] == "close the order").sum()
        table = events if waiting is None else pl.concat([waiting, events])
        if number < files - 1:
            waiting, table = events.gather_every(2, 1), table[: -len(events)]
            table = pl.concat([table, events.gather_every(2)])
        arrow = table.to_arrow()
        totals.update(bytes=arrow.nbytes, events=len(events))
        path = folder / f"{number:04}.parquet"
        pyarrow.parquet.write_table(arrow, path, compression="none", use_dictionary=False)
    return {**totals, "days": totals["days"] / (files * CASES_PER_FILE)}


def peak_bytes() -> int:
    # Linux's other measure, `ru_maxrss`, starts from the peak of the parent process.
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def learning(files: int, memory_budget: int) -> None:
    dask.config.set(SMALL_WORKERS)
    with tempfile.TemporaryDirectory() as folder:
        truth = write_log(Path(folder), files)
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir())
        cluster = LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
        )
        with cluster, Client(cluster) as client:
            workers, start = set(client.nthreads()), time.perf_counter()
            before = sum(client.run(time.process_time).values()), time.process_time()
            frame = dask.dataframe.read_parquet(folder)
            model = pdfalearn.dask.learn(frame, durations=True, memory_budget=memory_budget, seed=0)
            elapsed, peaks = time.perf_counter() - start, client.run(peak_bytes)
            on_workers = sum(client.run(time.process_time).values()) - before[0]
            here = time.process_time() - before[1]
    rows = {
        "events": f"{truth['events']:,}",
        "Parquet on disk, uncompressed": f"{on_disk / 1e6:,.0f} MB",
        "the same in memory": f"{truth['bytes'] / 1e6:,.0f} MB",
        "workers' memory limit": f"{WORKERS} × {WORKER_BYTES / 1e6:.0f} MB",
        "largest worker's peak": f"{max(peaks.values()) / 1e6:.0f} MB",
        "workers restarted": len(workers - set(peaks)),
        "seconds": f"{elapsed:.0f}",
        "events a second and worker": f"{truth['events'] / elapsed / WORKERS:,.0f}",
        "events a CPU second of the workers": f"{truth['events'] / on_workers:,.0f}",
        "CPU seconds of the calling process": f"{here:.1f}",
        "structure from": model.report.details["structure_from"],
        "open cases: found, truth": f"{model.report.open_cases:,}, {truth['open']:,}",
        "mean days: model, truth": f"{model.time_to().mean / DAY:.2f}, {truth['days']:.2f}",
    }
    print_table(["Learning on a cluster", ""], rows.items())


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--files", type=int, default=scaled(300, 2))
    parser.add_argument("--memory-budget", type=int, default=2**27)


PARTS = [learning]
