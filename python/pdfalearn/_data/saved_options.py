"""The options that gave a sample its meaning, as plain data that is saved with a model."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

# The options that say where the marks come from, but for `lifecycle="pair"`.
MARK_OPTIONS = ("durations", "mark", "mark_kind", "start")


@dataclass(frozen=True)
class SavedOptions:
    """How data was read, so that later data can be read in the same way.

    Attributes:
        values: Options of `read`, in JSON's types.
        format: That of the file, or `None` for a data frame.
        required: The options whose columns no column of a usual name can stand in for.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    format: str | None = None
    required: tuple[str, ...] = ()

    def without(self, *names: str) -> SavedOptions:
        return replace(self, values={k: v for k, v in self.values.items() if k not in names})

    @classmethod
    def from_json(cls, text: str) -> SavedOptions:
        """The values themselves are checked when they are used."""
        try:
            fields = json.loads(text)
        except RecursionError:
            fields = None
        match fields:
            case {"values": dict(values), "format": str() | None as format, "required": [*names]}:
                return cls(values, format, tuple(map(str, names)))
        raise ValueError("its options of reading are not valid")
