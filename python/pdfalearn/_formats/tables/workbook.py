"""A sheet of a workbook as a table."""

from typing import Any, NamedTuple

import numpy as np

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import Place, fault, listing, option, phrase, quote
from ..columns.column import by_line, stacked_places
from ..source.source import Source
from .header import LINES_SEARCHED
from .names import Header
from .table import Fetched, TextTable
from .workbook_xml import check_size, uncalculated_formulas


class _Sheet(NamedTuple):
    """`spans` has the cells that are times of day or lengths of time, as such."""

    cells: pl.DataFrame
    spans: pl.DataFrame


class _SheetTable(TextTable):
    """`uncalculated` has the first cell of each column whose formula has no result."""

    uncalculated: dict[int, Place]

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        for index in sorted((coded | plain) & self.uncalculated.keys()):
            cause = (
                f"the formulas in {quote(self.names[index])} were never calculated: open the "
                "workbook in a spreadsheet program, and save it there"
            )
            raise fault(self.uncalculated[index], cause)
        return super().fetch(coded, plain)


def workbook_table(source: Source) -> TextTable:
    """The sheets that `sheet` names, or the visible one with a table's header, or the first."""
    sheets, options = _sheets(source), source.options
    tops = {name: _header_row(sheet.cells, source) for name, sheet in sheets.items()}
    chosen = list(sheets) if options.sheet else [_only_sheet(sheets, tops, source)]
    names: list[str] = []
    uncalculated: dict[int, Place] = {}
    parts, places, above = [], [], 0
    for name in chosen:
        (cells, spans), top = sheets[name], tops[name]
        filled = np.sum([column.is_not_null().to_numpy() for column in cells], axis=0)
        kept, origin = filled > 0, f"{source.name}, sheet {quote(name)}"
        if options.header is False:
            names = names or [str(index + 1) for index in range(cells.width)]
        elif not names:
            # A title fills fewer cells than a header does.
            top = above = int(np.argmax(2 * filled > filled.max())) if top is None else top
            names = [cell or "" for cell in cells.row(top)]
        header = names if top is None else [cell or "" for cell in cells.row(top)]
        if cells.width != len(names) or header != names:
            raise source.fault(f"the sheets {listing([chosen[0], name])} have different columns")
        if options.header is not False:
            same = [column.fill_null("") == own for column, own in zip(cells, names, strict=True)]
            kept &= ~np.all([own.to_numpy() for own in same], axis=0)
            kept[: top or 0] = False
        rows = np.flatnonzero(kept)
        parts.append(_Sheet(cells[rows], spans[rows]))
        places.append(by_line(origin, rows + 1, "row"))
        for index, row in uncalculated_formulas(source, name).items():
            uncalculated.setdefault(index, Place(origin, row, "row"))
    cells, spans = (pl.concat(frames) for frames in zip(*parts, strict=True))

    def column(index: int) -> pl.Series:
        text: pl.Series = cells.to_series(index)
        lengths: pl.Series = spans.to_series(index)
        return lengths if lengths.count() == text.count() > 0 else text

    note = f"the sheet is {listing(chosen)}" + f", of {listing(sheets)}" * (
        len(sheets) > len(chosen)
    )
    skipped = {"rows above the header": above} if above else {}
    reading = Reading(source.name, "xlsx", skipped=skipped, notes=(note,))
    table = _SheetTable(
        reading, names, column, stacked_places(places, [len(p.cells) for p in parts])
    )
    table.uncalculated = uncalculated
    return table


def _only_sheet(sheets: dict[str, _Sheet], tops: dict[str, int | None], source: Source) -> str:
    """The one to read, if no other may hold rows of the same table."""
    fitting = [name for name, top in tops.items() if top is not None] or [*sheets][:1]
    cells = sheets[fitting[0]].cells

    def continues(other: pl.DataFrame) -> bool:
        """Whether it is as wide, and its first row has a value of the rows before."""
        pairs = zip(other.row(0), cells[(tops[fitting[0]] or 0) + 1 :], strict=False)
        return other.width == cells.width and any(own and own in column for own, column in pairs)

    found = [n for n, sheet in sheets.items() if n in fitting or continues(sheet.cells)]
    if len(found) > 1:
        cause = "each of the sheets {} could be read: {sheet=} takes one, and {} all as one table"
        raise source.fault(phrase(cause, listing(found), option("sheet", found)))
    return fitting[0]


def _sheets(source: Source) -> dict[str, _Sheet]:
    """The sheets that are not empty, and are named or else visible."""
    try:
        import fastexcel
    except ImportError as error:
        raise ImportError(f"a workbook needs the extra pdfalearn[excel]: {error}") from error
    if source.workbook is None:
        raise source.fault("it is not a workbook")
    check_size(source, source.workbook)
    wanted, sheets = source.options.sheet, {}
    try:
        book = fastexcel.read_excel(source.workbook)
        for name in wanted or book.sheet_names:
            if name not in book.sheet_names:
                cause = phrase("there is no sheet {}, which {sheet=} names", quote(name))
                raise source.fault(cause + f". The sheets are {listing(book.sheet_names)}")
            is_used = wanted or book.load_sheet(name, n_rows=0).visible == "visible"
            if is_used and not (sheet := _cells(book, name)).cells.is_empty():
                sheets[name] = sheet
    except BaseException as error:
        # The class of a Rust extension's panics cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, fastexcel.FastExcelError | RuntimeError):
            raise
        raise source.fault(f"it cannot be read as a workbook: {error}") from None
    if not sheets:
        raise source.fault(phrase("its visible sheets have no cells: {sheet=} names a hidden one"))
    return sheets


def _cells(book: Any, name: str) -> _Sheet:
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )

    def exact(text: pl.Series, number: pl.Series) -> pl.Series:
        # As text, a number is rounded to nine decimals.
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        return text.zip_with(~rounded, number.cast(pl.String)).str.strip_chars().replace("", None)

    cells = pl.DataFrame(list(map(exact, texts.cast(pl.String), numbers.cast(pl.Float64))))
    # Such a cell is shown as a date just after the workbook's day 0.
    is_span = pl.all().str.contains(r"^(1899-12-3.|190\d-..-..) ..:..:")
    spans = pl.DataFrame(schema=dict.fromkeys(cells.columns, pl.Duration("ms"))).clear(len(cells))
    if any(cells.select(is_span.any()).row(0) if cells.width else ()):
        lengths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration").to_polars()
        pairs = zip(lengths, cells.select(is_span.not_().fill_null(True)), strict=True)
        spans = pl.DataFrame([own.cast(pl.Duration("ms")).set(other, None) for own, other in pairs])
    return _Sheet(cells, spans)


def _header_row(cells: pl.DataFrame, source: Source) -> int | None:
    rows = enumerate(cells.head(LINES_SEARCHED * (source.options.header is not False)).iter_rows())
    headers = ((index, Header([cell or "" for cell in row])) for index, row in rows)
    return next((i for i, header in headers if header.has_case_and_symbol(source.options)), None)
