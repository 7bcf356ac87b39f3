"""A sheet of a workbook as a table."""

import io
import re
import zipfile
import zlib
from typing import Any

import numpy as np

from ..._data.summary import Reading
from ..._util import polars as pl
from ..._util.messages import listing, phrase, quote
from ..columns.column import by_line
from ..source.source import Source
from .header import LINES_SEARCHED
from .names import Header
from .table import TextTable

# A sheet is held as a full rectangle, however few of its cells are filled.
MAX_CELLS = 5 * 10**7
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^>]* )?r=["']([A-Za-z]+)(\d{1,20})[^>/]*>""")


def workbook_table(source: Source) -> TextTable:
    """The sheet that `sheet` names, or the one with an event table's header, or else the first."""
    sheets, options = _sheets(source), source.options
    tops = {name: _header_row(cells, source) for name, cells in sheets.items()}
    fitting = [name for name, top in tops.items() if top is not None]
    if len(fitting) > 1:
        raise source.fault(
            phrase("each of the sheets {} could be read: {sheet=} decides", listing(fitting))
        )
    name = next(iter(fitting or sheets))
    cells, top = sheets[name], tops[name]
    filled = np.sum([column.is_not_null().to_numpy() for column in cells], axis=0)
    names, kept = [str(index + 1) for index in range(cells.width)], filled > 0
    skipped = {}
    if options.header is not False:
        # A title fills fewer cells than a header does.
        top = int(np.argmax(2 * filled > filled.max())) if top is None else top
        names = [cell or "" for cell in cells.row(top)]
        same = [column.fill_null("") == own for column, own in zip(cells, names, strict=True)]
        skipped = {"rows above the header": top} if top else {}
        kept &= ~np.all([own.to_numpy() for own in same], axis=0) & (np.arange(len(kept)) > top)
    rows = np.flatnonzero(kept)
    note = f"the sheet is {quote(name)}" + f", of {listing(sheets)}" * (len(sheets) > 1)
    reading = Reading(source.name, "xlsx", skipped=skipped, notes=(note,))
    place = by_line(f"{source.name}, sheet {quote(name)}", rows + 1, "row")
    return TextTable(reading, names, cells[rows].to_series, place)


def _sheets(source: Source) -> dict[str, pl.DataFrame]:
    """The sheets that are not empty, with every cell as text."""
    try:
        import fastexcel
    except ImportError as error:
        raise ImportError(f"a workbook needs the extra pdfalearn[excel]: {error}") from error
    if source.workbook is None:
        raise source.fault("it is not a workbook")
    _check_size(source, source.workbook)
    wanted, sheets = source.options.sheet, {}
    try:
        book = fastexcel.read_excel(source.workbook)
        if wanted is not None and wanted not in book.sheet_names:
            cause = phrase("there is no sheet {}, which {sheet=} names", quote(wanted))
            raise source.fault(cause + f". The sheets are {listing(book.sheet_names)}")
        for name in book.sheet_names if wanted is None else [wanted]:
            if not (cells := _cells(book, name)).is_empty():
                sheets[name] = cells
    except BaseException as error:
        # The class of a Rust extension's panics cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, fastexcel.FastExcelError | RuntimeError):
            raise
        raise source.fault(f"it cannot be read as a workbook: {error}") from None
    if not sheets:
        raise source.fault("it has no cells")
    return sheets


def _cells(book: Any, name: str) -> pl.DataFrame:
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )

    def exact(text: pl.Series, number: pl.Series) -> pl.Series:
        # As text, a number is rounded to nine decimals.
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        return text.zip_with(~rounded, number.cast(pl.String)).str.strip_chars().replace("", None)

    return pl.DataFrame(list(map(exact, texts.cast(pl.String), numbers.cast(pl.Float64))))


def _check_size(source: Source, content: bytes) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in (
            name for name in archive.namelist() if re.search("sheets/|(?i:strings)", name)
        ):
            try:
                sheet = archive.read(name)
            except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
                raise source.fault(f"it cannot be read as a workbook: {error}") from None
            # Room is made for as many texts as are declared.
            declared = re.search(rb"uniqueCount=.(\d{1,30})", sheet)
            if declared and int(declared[1]) > MAX_CELLS:
                raise source.fault(f"it declares over {MAX_CELLS:,} texts", is_limit=True)
            letters, height = {b"A"}, 0
            for cell in _FILLED_CELL.finditer(sheet):
                letters.add(cell[1].upper())
                height = max(height, int(cell[2]))
            last = max(letters, key=lambda own: (len(own), own))[:9]
            width = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            if width * height > MAX_CELLS:
                raise source.fault(
                    f"a sheet reaches to {last.decode()}{height}, and the limit is "
                    f"{MAX_CELLS:,} cells: delete what lies far from the table, or save it as CSV",
                    is_limit=True,
                )


def _header_row(cells: pl.DataFrame, source: Source) -> int | None:
    rows = enumerate(cells.head(LINES_SEARCHED * (source.options.header is not False)).iter_rows())
    headers = ((index, Header([cell or "" for cell in row])) for index, row in rows)
    return next((i for i, header in headers if header.has_case_and_symbol(source.options)), None)
