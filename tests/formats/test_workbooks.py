"""A workbook gives its visible data, in order, or a refusal."""

from datetime import date, time

import pytest
from pdfalearn import FormatError, read

xlsxwriter = pytest.importorskip("xlsxwriter")
pytest.importorskip("fastexcel")

HEADER = ["case", "activity"]


@pytest.fixture
def workbook(tmp_path):
    def write(hidden=(), **sheets):
        """A float is a length of time in days, and a pair is a formula with its result."""
        with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
            formats = {date: "yyyy-mm-dd", time: "hh:mm", float: "[h]:mm:ss"}
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                sheet.hide() if name in hidden else sheet.activate()
                for y, row in enumerate(rows):
                    for x, cell in enumerate(row, 1):
                        style = book.add_format({"num_format": formats.get(type(cell), "General")})
                        if isinstance(cell, tuple):
                            sheet.write_formula(y, x, cell[0], style, cell[1])
                        else:
                            sheet.write(y, x, cell, style)
        return tmp_path / "log.xlsx"

    return write


def test_a_hidden_sheet_is_read_only_by_name(workbook):
    path = workbook(["old"], old=[HEADER, [1, "x"]], new=[HEADER, [1, "a"]])
    assert (read(path)[0], read(path, sheet="old")[0]) == (("a",), ("x",))


@pytest.mark.parametrize("top", [[], [HEADER]])
def test_a_sheet_that_continues_another(workbook, top):
    path = workbook(one=[HEADER, [1, "a"]], two=[*top, [1, "b"], [2, "a"]], notes=[["by", "me"]])
    with pytest.raises(FormatError, match=r'sheet=\["one", "two"\]'):
        read(path)
    assert list(read(path, sheet=["one", "two"])) == [("a", "b"), ("a",)]


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_that_were_never_calculated(workbook, result):
    rows = [[("=1+1", result), "a", ("=1", 1)], [("=2+1", result), "b", ("=0", 0)]]
    path = workbook(log=[[*HEADER, "other"], *rows])
    with pytest.raises(FormatError, match="row 2: the formulas in 'case' were never calculated"):
        read(path)
    assert list(read(path, case="other").ids) == ["1", "0"]


@pytest.mark.parametrize("day", ["day", "date", "Datum"])
def test_day_and_time_apart(workbook, day):
    rows = [[1, "b", date(2024, 5, 2), time(8)], [1, "a", date(2024, 5, 1), time(23, 30)]]
    sample = read(workbook(log=[[*HEADER, day, "time"], *rows]), durations=True)
    assert (sample[0], sample.marks) == (("a", "b"), ((None, 8.5 * 3600),))


def test_cells_of_durations_are_seconds(workbook):
    path = workbook(log=[[*HEADER, "took"], [1, "a", 5 / 1440], [1, "b", 1.25], [1, "c", 70.5]])
    assert read(path, mark="took").marks == ((300, 30 * 3600, 70.5 * 86_400),)
