"""What the user states about a sample's open cases: the options `cutoff`, `final`, `unfinished`."""

import numbers
from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._data.endings import with_stated_endings
from ..._data.times import Moment, microseconds
from ..option_values import NANOSECONDS, SERIAL_OF_1970, is_serial_date
from ..options import TableOptions


def in_utc(name: str, moment: Moment, zone: str | None, unit: str | None) -> Moment:
    """The argument `name`, which is in `unit` if it is a number, or in `zone` if it states none."""
    if isinstance(moment, numbers.Real):
        origin = SERIAL_OF_1970 if unit == "d" and is_serial_date(moment) else 0
        return moment if unit is None else (float(moment) - origin) * NANOSECONDS[unit] / 1e9
    if zone is None:
        return moment
    return np.datetime64(microseconds(name, moment, ZoneInfo(zone)), "us")


def with_endings(
    core: _native.Sample,
    attributes: Mapping[str, NDArray[Any]],
    options: TableOptions,
    is_part: bool = False,
) -> _native.Sample:
    """`core` with its open rows. A sample that `is_part` of the data may lack a final symbol."""
    final = options.final
    if final is not None and (is_part or not len(core)):
        final = set(final) & set(map(str, core.symbols()))
    return with_stated_endings(core, attributes, options.unfinished, final)
