"""Where each event stood before the shuffle: its partition, above its row there."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.messages import Place

POSITION = "__pdfalearn_position__"
_ROW_BITS = 40


def numbered(partition: Any, partition_info: Mapping[str, Any] | None = None) -> Any:
    first = (partition_info["number"] if partition_info else 0) << _ROW_BITS
    return partition.assign(**{POSITION: first + np.arange(len(partition), dtype=np.int64)})


def place(positions: Any, row: int) -> Place:
    partition, index = divmod(int(positions[row]), 1 << _ROW_BITS)
    return Place(f"partition {partition}", index, "row", 0)


def table_order(place: Place) -> tuple[int, str, int | None]:
    """Sorts places as their rows stand in the table. A longer name has a larger number."""
    return len(place.source), place.source, place.number
