"""Learns on a local Dask cluster from Parquet files that are larger than its workers' memory."""

import resource
import sys
import tempfile
import time
import uuid
from argparse import ArgumentParser
from pathlib import Path

import dask
import dask.dataframe
import numpy as np
import pdfalearn.dask
import polars as pl
import pyarrow.parquet
from distributed import Client, LocalCluster
from pdfalearn import PDFA, Sample, learn

from benches.support.common import (
    print_table,
    scaled,
)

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


def write_log(folder: Path, files: int) -> tuple[Sample, int]:
    """Writes cases that each span two files. Returns their traces, and the size in Arrow."""
    rng, traces, waiting, size = np.random.default_rng(0), Sample([]), None, 0
    for number in range(files):
        sample = TARGET.sample(CASES_PER_FILE, seed=number)
        traces += sample
        ids = pl.Series([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(len(sample))])
        events = sample.to_frame()
        times = pl.Series("time", np.arange(len(events))).cast(pl.Datetime("ms"))
        events = events.with_columns(times, case=ids.gather(events["case"]))
        table = events if waiting is None else pl.concat([waiting, events])
        if number < files - 1:
            waiting, table = events.gather_every(2, 1), table[: -len(events)]
            table = pl.concat([table, events.gather_every(2)])
        arrow = table.to_arrow()
        size += arrow.nbytes
        path = folder / f"{number:04}.parquet"
        pyarrow.parquet.write_table(arrow, path, compression="none", use_dictionary=False)
    return traces, size


def peak_bytes() -> int:
    # Linux's other measure, `ru_maxrss`, starts from the peak of the parent process.
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def learning(files: int, memory_budget: int) -> None:
    dask.config.set(SMALL_WORKERS)
    with tempfile.TemporaryDirectory() as folder:
        traces, in_memory = write_log(Path(folder), files)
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
            frame = dask.dataframe.read_parquet(folder)
            model = pdfalearn.dask.learn(frame, memory_budget=memory_budget, seed=0)
            elapsed, peaks = time.perf_counter() - start, client.run(peak_bytes)
    rows = {
        "events": f"{len(traces.codes):,}",
        "Parquet on disk, uncompressed": f"{on_disk / 1e6:,.0f} MB",
        "the same in memory": f"{in_memory / 1e6:,.0f} MB",
        "workers' memory limit": f"{WORKERS} × {WORKER_BYTES / 1e6:.0f} MB",
        "largest worker's peak": f"{max(peaks.values()) / 1e6:.0f} MB",
        "workers restarted": len(workers - set(peaks)),
        "seconds": f"{elapsed:.0f}",
        "events a second and worker": f"{len(traces.codes) / elapsed / WORKERS:,.0f}",
        "structure from": model.report.details["structure_from"],
        "equals the model of one machine": model == learn(traces),
    }
    print_table(["Learning on a cluster", ""], rows.items())


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--files", type=int, default=scaled(300, 2))
    parser.add_argument("--memory-budget", type=int, default=2**27)


PARTS = [learning]
