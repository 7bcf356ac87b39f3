"""A partition with its text coded, and the shuffle that brings each case to one such shard.

Dask's shuffle sorts and copies every row several times. So the rows travel as a few parcels, one
from each partition to each shard, which Dask takes as single values.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import delayed
from numpy.typing import NDArray

from .._data.summary import Reading
from .._formats.columns.coded import Coded, Rows, stacked
from .._formats.tables.frames import FrameTable, frame_table
from .._formats.tables.table import Fetched
from .._util import polars as pl
from .positions import POSITION, place

# A coded event takes so much less room that a shard can hold those of this many partitions. There
# are then fewer parcels, whose number is that of the partitions times that of the shards.
_PARTITIONS_PER_SHARD = 4
# Up to this many shards, keeping a cluster busy matters more.
_FEW_SHARDS = 32


@dataclass(frozen=True)
class Layout:
    """The columns that name the case, all those that are coded, and those needed as they are."""

    case: tuple[str, ...]
    coded: frozenset[str]
    plain: frozenset[str]


@dataclass(frozen=True)
class Shard:
    """Rows of the table, in its order. Each column is in `coded`, if it is text, or in `plain`."""

    coded: dict[str, Coded]
    plain: pl.DataFrame

    @classmethod
    def of(cls, partition: Any, layout: Layout) -> Shard:
        table = frame_table(partition, partial(place, partition[POSITION].to_numpy()))
        others = {
            i for i, name in enumerate(table.names) if name not in layout.coded - layout.plain
        }
        found = table.fetch({*range(len(table.names))} - others, others)
        coded, plain = {}, {}
        for index, column in found.plain.items():
            if index in found.coded and column.values.dtype == pl.String:
                coded[column.name] = found.coded[index]
            else:
                plain[column.name] = column.values
        return cls(coded, pl.DataFrame(plain))

    @classmethod
    def joined(cls, parts: Sequence[Shard]) -> Shard:
        """A column of Python objects may be text in only some of the parts."""
        names = [name for name in parts[0].coded if all(name in part.coded for part in parts)]
        frames = [
            part.plain if len(part.coded) == len(names) else part._but(names) for part in parts
        ]
        coded = {name: stacked([part.coded[name] for part in parts]) for name in names}
        return cls(coded, pl.concat(frames, how="diagonal_relaxed", rechunk=True))

    def _but(self, names: list[str]) -> pl.DataFrame:
        return self.plain.hstack([self.values(n).alias(n) for n in self.coded if n not in names])

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill to disk."""
        coded = sum(own.codes.nbytes + own.texts().nbytes for own in self.coded.values())
        return coded + int(self.plain.estimated_size())

    def values(self, name: str, rows: int | None = None) -> pl.Series:
        """A column, or its first rows."""
        if name not in self.coded:
            return self.plain.get_column(name).slice(0, rows)
        return self.coded[name].used(np.arange(len(self.plain))[:rows]).series()

    def take(self, rows: Rows) -> Shard:
        return Shard({name: own.used(rows) for name, own in self.coded.items()}, self.plain[rows])


class ShardTable(FrameTable):
    """A shard as the readers take it."""

    def __init__(self, shard: Shard) -> None:
        self._coded, names = list(shard.coded.values()), [*shard.coded, *shard.plain.columns]
        super().__init__(
            Reading("the table", "pandas"),
            names,
            lambda indices, rows: [shard.values(names[index], rows) for index in indices],
            partial(place, shard.plain[POSITION].to_numpy()),
        )

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        ready = {index: own for index, own in enumerate(self._coded) if index in coded}
        found = super().fetch(coded - ready.keys(), plain)
        return found._replace(coded=found.coded | ready)


def as_shards(events: Any, layout: Layout) -> list[Any]:
    """A delayed `Shard` for each partition of a Dask data frame."""
    shared = delayed(layout, traverse=False)
    return [delayed(Shard.of)(partition, shared) for partition in events.to_delayed()]


def by_case(events: Any, layout: Layout) -> list[Any]:
    """Delayed shards, such that all the rows of a case are in one."""
    partitions = events.npartitions
    shards = max(min(partitions, _FEW_SHARDS), partitions // _PARTITIONS_PER_SHARD)
    if shards == 1:
        return as_shards(events, layout)
    parcels = events.map_partitions(_parcels, layout, shards, meta=_frame([]))
    arrived = parcels.set_index("shard", divisions=list(range(shards + 1))).to_delayed()
    empty = delayed(Shard.of)(events._meta, delayed(layout, traverse=False))
    return [delayed(_unpacked)(partition, empty) for partition in arrived]


def _parcels(partition: Any, layout: Layout, shards: int) -> Any:
    shard = Shard.of(partition, layout)
    targets = sum(_targets(shard, name, shards) for name in layout.case) % shards
    # NumPy sorts 16 bits by radix.
    order = np.argsort(np.asarray(targets, np.min_scalar_type(shards)), kind="stable")
    ends = np.append(0, np.cumsum(np.bincount(targets, minlength=shards))).tolist()
    plain = shard.plain[order]

    def parcels() -> Iterator[tuple[int, int, bytes]]:
        first = plain.select(pl.col(POSITION).min()).item()
        for target, (start, end) in enumerate(pairwise(ends)):
            if start < end:
                coded = {name: own.used(order[start:end]) for name, own in shard.coded.items()}
                part = Shard(coded, plain.slice(start, end - start))
                yield target, first, pickle.dumps(part, pickle.HIGHEST_PROTOCOL)

    return _frame(list(parcels()))


def _targets(shard: Shard, name: str, shards: int) -> NDArray[np.uint32]:
    """Each row's shard, by a spelling of its value that no other row has a say in."""
    if name in shard.coded:
        column = shard.coded[name]
    elif (values := shard.values(name)).dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        column = Coded.of(whole.cast(pl.String).zip_with(whole == values, values.cast(pl.String)))
    else:
        # A list names no case, which the reader will say.
        column = Coded.of(values.is_null() if values.dtype.is_nested() else values)
    return np.append(column.texts().spread(shards), np.uint32(0)).take(column.codes, mode="clip")


def _frame(parcels: list[tuple[int, int, bytes]]) -> Any:
    shards, positions, contents = zip(*parcels, strict=True) if parcels else ((), (), ())
    content = pd.arrays.ArrowExtensionArray(pa.array(contents, pa.large_binary()))
    numbers = {"shard": np.array(shards, np.int64), "position": np.array(positions, np.int64)}
    return pd.DataFrame({**numbers, "content": content})


def _unpacked(parcels: Any, empty: Shard) -> Shard:
    contents = pa.array(parcels["content"])
    order = np.argsort(parcels["position"].to_numpy()).tolist()
    return Shard.joined([pickle.loads(contents[row].as_buffer()) for row in order] or [empty])
