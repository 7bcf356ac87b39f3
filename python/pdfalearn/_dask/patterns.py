"""`case_pattern`, which must find the cases before the events are shuffled by them."""

import re
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import delayed

from .._formats.options import TableOptions
from .._formats.traces.selection import NO_CASE, Remarks, Skipped, found_cases
from .._util.messages import Place, fault
from .positions import POSITION, place
from .shards import Shard

_CASE = "__pdfalearn_case__"
# A partition's first row with no case stays, to carry the number of such rows. Others have 0.
_UNMATCHED = "__pdfalearn_unmatched__"


def with_cases(events: Any, options: TableOptions) -> tuple[Any, TableOptions]:
    """A copy of each event for each of its cases, and the options that read those."""
    # Whole floats are spelled as integers, if all in their column are whole.
    floats = [name for name in options.case if events.dtypes[name].kind == "f"]
    whole = [(events[name].dropna() % 1 == 0).all() for name in floats]
    meta = _found(events._meta, options.case, options.case_pattern, [])
    found = events.map_partitions(
        _found, options.case, options.case_pattern, floats, *whole, meta=meta
    )
    # A pattern also makes one trace of the rows of a case, and refuses counts, so one is left.
    return found, options.but(case=(_CASE,), case_pattern=re.compile(".+", re.DOTALL))


def _found(
    partition: Any, columns: tuple[str, ...], pattern: Any, floats: list[str], *whole: bool
) -> Any:
    integers = {name: "Int64" for name, is_whole in zip(floats, whole, strict=True) if is_whole}
    cells = partition[list(columns)].astype(integers).astype("string").fillna("")
    rows = cells.itertuples(index=False)
    cases = [found_cases("+".join(row), pattern) if all(row) else [] for row in rows]
    counts = np.zeros(len(cases), np.int64)
    if unmatched := [row for row, own in enumerate(cases) if not own]:
        cases[unmatched[0]], counts[unmatched[0]] = [""], len(unmatched)
    copies = np.repeat(np.arange(len(cases)), np.array([*map(len, cases)], int))
    names = pd.array([case for own in cases for case in own], "string")
    return partition.take(copies).assign(**{_CASE: names, _UNMATCHED: counts[copies]})


def matched(shards: list[Any]) -> tuple[list[Any], Any]:
    """The delayed shards with only the rows that have a case, and remarks about the rest."""
    remarks = delayed(_unmatched)([delayed(_tally)(shard) for shard in shards])
    return [delayed(_matched)(shard) for shard in shards], remarks


def _matched(shard: Shard) -> Shard:
    return shard.take(np.flatnonzero(shard.plain[_UNMATCHED].to_numpy() == 0))


def _tally(shard: Shard) -> tuple[int, int, list[int]]:
    """How many rows have a case, how many have none, and where some of those stood."""
    counts, positions = (shard.plain[name].to_numpy() for name in (_UNMATCHED, POSITION))
    return int((counts == 0).sum()), int(counts.sum()), positions[counts > 0].tolist()


def _unmatched(tallies: list[tuple[int, int, list[int]]]) -> Remarks:
    found, unmatched, positions = zip(*tallies, strict=True)
    if not sum(unmatched):
        return Remarks()
    if not sum(found):
        raise fault(Place("the table"), NO_CASE + " in any row")
    first = place([min(position for part in positions for position in part)], 0)
    return Remarks(Skipped(sum(unmatched), (fault(first, NO_CASE),)))
