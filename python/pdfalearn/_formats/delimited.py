"""A CSV file as a table."""

import re

from .._data.summary import Reading
from .._util import polars as pl
from .._util.messages import quote
from .coded import Coded
from .column import Column, Stamps, by_line, text_series
from .header import find_top, first_rows
from .source import Source
from .table import PREVIEW_ROWS, Fetched, Table

# What may be a time, and then takes less room as `Stamps`. They hold any other text too.
_STAMP = re.compile(r"[0-9]+|.*[0-9](:[0-9]{2}|[-/.][0-9A-Za-z]+[-/.][0-9]).*")


class CsvTable(Table):
    def __init__(self, source: Source) -> None:
        self._source, self._top = source, find_top(source)
        self.names = self._top.cells
        self._rows = first_rows(source, self._top, PREVIEW_ROWS)
        above = self._top.line - 1
        skipped = (
            {"lines above the header": above}
            if above and source.options.header is not False
            else {}
        )
        notes = (
            ()
            if self._top.separator == "," or len(self.names) == 1
            else (f"cells are parted by {quote(self._top.separator)}",)
        )
        self.reading = Reading(source.name, "csv", skipped=skipped, notes=notes)

    def preview(self, index: int) -> pl.Series:
        cells = [row[index] or None for row in self._rows if index < len(row)]
        return pl.Series(cells, dtype=pl.String)

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        source, top, options = self._source, self._top, self._source.options
        forms = {index: self._form(index) for index in plain}
        wanted = [*((index, "coded") for index in coded), *forms.items()]
        open_ended = any(name.endswith(":") for name in options.sequence)
        dialect = ord(top.separator), options.header is not False, open_ended, options.quotes
        found, lines = source.stream.read_csv(top.cells, top.next_line, dialect, wanted, source.job)
        columns, place = dict(zip(wanted, found, strict=True)), by_line(source.name, lines)

        def column(index: int, form: str) -> Column:
            own = columns[index, form]
            cells = Stamps(Coded(*own[0]), own[1]) if form == "stamps" else text_series(own)
            return Column(self.names[index], cells, place, True, top.separator == ";")

        return Fetched(
            place,
            {index: Coded(*columns[index, "coded"]).without_lookalikes() for index in coded},
            {index: column(index, form) for index, form in forms.items()},
        )

    def _form(self, index: int) -> str:
        cells = [row[index] for row in self._rows if index < len(row) and row[index]]
        are_stamps = cells and all(len(cell) <= 64 and _STAMP.fullmatch(cell) for cell in cells)
        return "stamps" if are_stamps else "text"
