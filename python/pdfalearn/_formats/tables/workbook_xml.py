"""What the library for workbooks does not tell, and an `.xlsx` file's own XML does."""

import io
import re
import zipfile
import zlib
from html import unescape

from ..source.source import Source

# A sheet is held as a full rectangle, however few of its cells are filled.
MAX_CELLS = 5 * 10**7
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^>]* )?r=["']([A-Za-z]+)(\d{1,20})[^>/]*>""")
_FORMULA = re.compile(
    _FILLED_CELL.pattern
    + rb"\s*<(?:\w+:)?f\b[^<]*(?:</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:9][::-1]))


def check_size(source: Source, content: bytes) -> None:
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
            width = _column_number(last)
            if width * height > MAX_CELLS:
                raise source.fault(
                    f"a sheet reaches to {last.decode()}{height}, and the limit is "
                    f"{MAX_CELLS:,} cells: delete what lies far from the table, or save it as CSV",
                    is_limit=True,
                )


def uncalculated_formulas(source: Source, name: str) -> dict[int, int]:
    """The columns of a sheet whose formulas have no results, each with the first such row.

    A program that writes a workbook does not calculate. It leaves each result out, or else writes
    0 and asks for all to be calculated on opening. Columns count from the first that is filled.
    """
    assert source.workbook is not None
    if not source.workbook.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(source.workbook)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        book, links = map(archive.read, ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
        ids = {own.get("name"): own.get("id") for own in _elements(book, "sheet")}
        targets = {own.get("Id"): own.get("Target", "") for own in _elements(links, "Relationship")}
        target = targets.get(ids.get(name), "")
        path = target[1:] if target.startswith("/") else f"xl/{target}"
        sheet = archive.read(path) if path in archive.namelist() else b""
    rows: dict[int, int] = {}
    calculated, lacking = set(), set()
    for found in _FORMULA.finditer(sheet):
        column, result = _column_number(found[1]), found[3]
        is_text = b't="str"' in found[0].partition(b">")[0]
        if not result and not is_text and column not in lacking:
            lacking.add(column)
            rows[column] = int(found[2])
        elif result not in (b"0", None) or is_text:
            calculated.add(column)
        rows.setdefault(column, int(found[2]))
    if re.search(rb"fullCalcOnLoad=.(1|true)", book):
        lacking |= rows.keys() - calculated
    if not lacking:
        return {}
    first = min(map(_column_number, {cell[1] for cell in _FILLED_CELL.finditer(sheet)}))
    return {column - first: rows[column] for column in lacking}


def _elements(xml: bytes, tag: str) -> list[dict[str, str]]:
    """The attributes of each element of that name, without their prefixes."""
    found = re.findall(rf"<(?:\w+:)?{tag}\s[^>]*>", xml.decode(errors="replace"))
    pairs = (re.findall(r"""(\w+)=(["'])(.*?)\2""", element) for element in found)
    return [{name: unescape(value) for name, _, value in own} for own in pairs]
