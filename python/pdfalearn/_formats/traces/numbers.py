"""Keeps those numbers of a template that tell outcomes apart, such as an exit status."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..._data.templates import MINUS, NUMBER, OFTEN, WILDCARD
from ..._util import polars as pl
from ..columns.coded import Coded

# The most values that a kept number takes, and that all those of one template take together.
_FEW, _MAX_VARIANTS = 16, 64
# What may be a code: a short whole number. Others are masked even in a place that is kept.
_CODE = rf"^{MINUS}?(\d{{1,6}}|0[xX][0-9a-fA-F]{{1,8}})$"
# A measure or an identifier that has few values today has others tomorrow.
_BEFORE_IDENTIFIER = re.compile(r"\b((p?p|t|e?[ug])?id|thread|port|size|line|slot)[=: #]*$", re.I)
_BEFORE_OUTCOME = re.compile(r"(status|state|code|exit|err|ret|result|rc\b|signal|level)", re.I)
_UNIT = re.compile(
    r" ?(%|([mnuµ]?s|(micro|milli)?sec(ond)?s?|min(ute)?s?|[kmg]i?b|bytes?)\b)", re.I
)


class Numbers:
    """The numbers of distinct messages, each with the template and the slot that it stands in.

    Args:
        found: For each message, the list of its numbers.
        masked: The messages with those masked.
        templates: For each distinct masked message, its template.
    """

    def __init__(self, found: pl.Series, masked: Coded, templates: Sequence[str]) -> None:
        self._found, self._masked, self._templates = found, masked, templates

    def _in_slots(self, slots: Mapping[str, Sequence[int]]) -> pl.DataFrame:
        """A row for each number in these `slots`: its message, template, slot and value."""
        places = []
        for code, (text, template) in enumerate(
            zip(self._masked.names, self._templates, strict=True)
        ):
            if template in slots:
                indices = _indices(str(text), template)
                places += [(code, template, slot, indices[slot]) for slot in slots[template]]
        schema = {"masked": pl.UInt32, "template": pl.String, "slot": pl.Int64, "index": pl.Int64}
        messages = pl.DataFrame({"masked": self._masked.codes, "found": self._found})
        value = pl.col("found").list.get(pl.col("index"), null_on_oob=True)
        return (
            messages.with_row_index("message")
            .join(pl.DataFrame(places, schema, orient="row"), on="masked")
            .select("message", "template", "slot", value=value)
        )

    def slots_to_keep(self, lines: NDArray[np.int64]) -> dict[str, tuple[int, ...]]:
        """The slots of each template that take few values, one of them often."""
        table = self._in_slots({text: _candidates(text) for text in set(self._templates)})
        table = table.with_columns(lines=pl.Series(lines).gather(table["message"]))
        counts = table.group_by("template", "slot", "value").agg(pl.col("lines").sum())
        commonest = pl.col("lines").filter(pl.col("value").str.contains(_CODE)).max()
        whole = pl.col("value").cast(pl.Int32, strict=False)
        is_run = (whole.max() - whole.min() + 1 == pl.len()) & (pl.len() > 2)
        # Protocols number their replies from 100 up.
        is_run &= whole.min() < 100
        is_even_run = is_run & (2 * commonest < pl.col("lines").sum())
        slots = counts.group_by("template", "slot").agg(
            values=pl.len(), commonest=commonest, is_index=is_even_run
        )
        slots = slots.filter(pl.col("values") <= _FEW, pl.col("commonest") >= OFTEN)
        kept: dict[str, tuple[int, ...]] = {}
        variants: dict[str, int] = {}
        # An outcome has one usual value, so the slots that are most like that come first.
        for template, slot, values, _, is_index in slots.sort(-pl.col("commonest"), "slot").rows():
            # Consecutive numbers that come about equally often name workers, queues and the like.
            if is_index and not _BEFORE_OUTCOME.search(template.split(NUMBER)[slot]):
                continue
            if (product := variants.get(template, 1) * values) <= _MAX_VARIANTS:
                variants[template] = product
                kept[template] = tuple(sorted((*kept.get(template, ()), slot)))
        return dict(sorted(kept.items()))

    def filled(self, slots: Mapping[str, Sequence[int]]) -> list[str]:
        """For each message, its template with its own numbers in these `slots`."""
        symbols = pl.Series(self._templates, dtype=pl.String).gather(self._masked.codes)
        if not slots.keys().isdisjoint(self._templates):
            value = pl.col("value")
            code = pl.when(value.str.contains(_CODE)).then(value).otherwise(pl.lit(NUMBER))
            table = self._in_slots(slots).sort("message", "slot")
            table = table.group_by("message", "template").agg(code.alias("values"))
            table = table.with_columns(pl.col("values").list.join(" "))
            for (template, values), rows in table.group_by("template", "values"):
                given = dict(zip(slots[str(template)], str(values).split(), strict=True))
                symbols.scatter(rows["message"].sort(), _fill(str(template), given))
        return symbols.to_list()


def _indices(message: str, template: str) -> list[int]:
    """For each slot of `template`, which number of the masked `message` stands in it."""
    indices, seen = list[int](), 0
    for word, pattern in zip(message.split(), template.split(), strict=True):
        if not pattern.endswith(WILDCARD):
            indices += range(seen, seen + word.count(NUMBER))
        seen += word.count(NUMBER)
    return indices


def _candidates(template: str) -> list[int]:
    pieces = template.split(NUMBER)
    return [
        slot
        for slot in range(len(pieces) - 1)
        if not _BEFORE_IDENTIFIER.search(pieces[slot][-16:]) and not _UNIT.match(pieces[slot + 1])
    ]


def _fill(template: str, values: Mapping[int, str]) -> str:
    first, *pieces = template.split(NUMBER)
    filled = (values.get(slot, NUMBER).replace(MINUS, "-") + own for slot, own in enumerate(pieces))
    return first + "".join(filled)
