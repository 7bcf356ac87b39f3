"""A CSV file as a table."""

from typing import TYPE_CHECKING

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import phrase, quote
from ..columns.coded import Coded
from ..columns.column import Column, by_line, native_cells, plain_form
from ..source.source import Source
from .header import Row, find_top, first_rows, refuse_comments
from .table import PREVIEW_ROWS, Fetched, Table

if TYPE_CHECKING:
    from ..._native.formats import _CsvShape


class CsvTable(Table):
    """`top` is the header, if it is known already.

    Attributes:
        ends_in_quotes: Whether `fetch` failed at a quoted cell that has no end, or none yet.
    """

    ends_in_quotes = False

    def __init__(self, source: Source, top: Row | None = None) -> None:
        self._source, self.top = source, top or find_top(source)
        self.names, separator = self.top.cells, self.top.separator
        self._rows = first_rows(source, self.top, PREVIEW_ROWS)
        above = 0 if self.top.is_stated or source.options.header is False else self.top.line - 1
        refuse_comments(source, self.top)
        is_usual = separator == "," or len(self.names) == 1
        self.reading = Reading(
            source.name,
            "csv",
            skipped={"lines above the header": above} if above else {},
            notes=() if is_usual else (f"cells are parted by {quote(separator)}",),
        )

    def preview(self, index: int) -> pl.Series:
        cells = [row[index] or None for row in self._rows if index < len(row)]
        return pl.Series(cells, dtype=pl.String)

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        source, top, options = self._source, self.top, self._source.options
        forms = {index: self._form(index) for index in plain}
        wanted = [*((index, "coded") for index in coded), *forms.items()]
        shape: _CsvShape = {
            "header": top.cells,
            "first_line": source.first_line + top.next_line - 1,
            "separator": top.separator,
            "has_header": options.header is not False,
            "open_ended": any(name.endswith(":") for name in options.sequence),
            "quotes": options.quotes,
        }
        rows = source.stream.read_csv(shape, wanted, source.job)
        place = by_line(source.name, rows["table"]["lines"])
        if (line := rows["unclosed_line"]) is not None:
            cause = "a quote opens a cell, and none closes it: {quotes=False} takes quotes as text"
            self.ends_in_quotes = True
            raise source.fault(phrase(cause), line)
        found = dict(zip(wanted, rows["table"]["columns"], strict=True))

        def column(index: int, form: str) -> Column:
            cells = native_cells(found[index, form], form)
            return Column(self.names[index], cells, place, True, top.separator == ";")

        return Fetched(
            place,
            {index: Coded(**found[index, "coded"]).without_lookalikes() for index in coded},
            {index: column(index, form) for index, form in forms.items()},
        )

    def _form(self, index: int) -> str:
        return plain_form(row[index] for row in self._rows if index < len(row))
