"""JSON as a table: the values at one path are the rows, and their fields are the columns."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..._data.summary import Reading
from ..._native import Job
from ..._native.formats import Json, Lines
from ..._util import polars as pl
from ..._util.messages import Place, fault, listing, option, phrase, quote, warn
from ..._util.text import counted
from ..columns.coded import Coded, Locator, Rows
from ..columns.column import Column, native_cells, plain_form
from ..options import ReadOptions, TableOptions
from ..source.source import Source
from .json_paths import LIST, Path, Paths, columns_of, plain_path
from .names import WEAK_CASES, Header, key
from .table import PREVIEW_ROWS, Fetched, Items, Table

if TYPE_CHECKING:
    from ..._native.formats import _JsonLevel, _JsonPicked

_FAULTY = "lines that are not JSON"
# The lists that are looked at for events, unless an option names one.
MAX_LISTS = 200


class Documents:
    """The JSON of some files. They are read as one, since a key may be absent from any of them.

    Attributes:
        sources, ids: What messages call each file, and its id as a trace.
        are_rows: Whether each line stands for a row of a data frame.
    """

    def __init__(self, first: Source, format: str) -> None:
        self.options, self.job, self.reading = first.options, first.job, Reading(first.name, format)
        self.native, self._reject, self.is_piece = Json(), first.reject, first.is_piece
        self.sources: list[str] = []
        self.ids: list[str] = []
        self.are_rows = False
        self.add(first, format)

    def add(self, source: Source, format: str) -> None:
        self.native.add(source.stream, format == "jsonl", self.job)
        self.sources.append(source.name)
        self.ids.append(source.id)

    def survey(self) -> JsonTable:
        """The table of the documents themselves."""
        options = self.options
        records = [plain_path(options.records)] if options.records else []
        dotted = records + [".".join([*records, plain_path(name)]) for name in options.sequence]
        found = self.native.survey(dotted, options.skip_incomplete or self.is_piece, self.job)
        self.paths, faults = Paths(found["paths"]), found["faults"]
        if self.is_piece or self.paths.root.objects <= len(faults):
            for error in faults:
                self._reject(error)
        elif faults:
            warn(f"skipped {counted(len(faults), 'line')} of faulty JSON, such as {faults[0]}")
            self.reading = replace(self.reading, skipped={_FAULTY: len(faults)})
        return JsonTable(self, self.paths.root)

    def table(self) -> JsonTable:
        """The table of the rows that the options name, or else of the only ones that are events."""
        documents, options = self.survey(), self.options
        if not documents.rows.objects and not self.is_piece:
            raise documents.refusal("it has no objects, and no lists of symbols")
        if options.records is None:
            table = _only_events(documents, options)
        else:
            table = documents.records(options.records)
        for path in table.rows.lineage():
            if path.is_crowded:
                each = f"{path.name}.*".removeprefix(".")
                cause = "there are over 10,000 keys. If they are ids, {} makes a row of each"
                place = Place(self.sources[0])
                raise fault(place, phrase(cause, option("records", each)), is_limit=True)
        return table


def json_table(source: Source, format: str) -> JsonTable:
    return Documents(source, format).table()


def rows_as_json(lines: bytes, reading: Reading, options: TableOptions, work: Job) -> JsonTable:
    """The table of a data frame with nested columns, given a line of JSON for each of its rows."""
    own = ReadOptions({"max_line_bytes": len(lines) + 1})
    own = own.but(**{**vars(options), **vars(own)})
    documents = Documents(Source(str(reading.source), io.BytesIO(lines), own, work), "jsonl")
    documents.reading, documents.are_rows = reading, True
    return documents.table()


class JsonTable(Table):
    """The values at the path `rows`. Unlike other tables, it may be fetched from more than once."""

    def __init__(self, documents: Documents, rows: Path) -> None:
        self.documents, self.rows, self.reading = documents, rows, documents.reading
        self._columns, own = columns_of(rows)
        self.outer = range(own, len(self._columns))
        # Any other path is a column too, but only if an option names it.
        for name in documents.options.column_names():
            if name not in self._columns and (found := self._resolved(plain_path(name))):
                self._columns[name] = found
        self.names = list(self._columns)

    def _resolved(self, name: str) -> list[Path]:
        found = (self.documents.paths.find(name, outer) for outer in self.rows.lineage()[::-1])
        return next(filter(None, found), [])

    def records(self, dotted: str) -> JsonTable:
        """The table of the values at a path. A piece of a growing file may have none."""
        documents, paths = self.documents, self.documents.paths
        found = [p for p in paths.find(plain_path(dotted)) if p.objects + p.scalars or p.is_list]
        if not found and documents.is_piece:
            return self.with_names([])
        if len(found) != 1:
            cause = "is spelled both with points in keys and with nesting" if found else "is absent"
            lists = listing(path.name for path in paths.lists())
            cause = phrase("the path {}, which {records=} names, {}", quote(dotted), cause)
            raise self.refusal(cause + f". The lists are {lists}")
        return JsonTable(
            documents, found[0] if documents.options.sequence else found[0].unwrapped()
        )

    def with_names(self, names: list[str]) -> JsonTable:
        table = JsonTable(self.documents, self.rows)
        table._columns, table.names = {n: self._columns.get(n, []) for n in names}, names
        table.outer = [
            i for i, n in enumerate(names) if n in map(self.names.__getitem__, self.outer)
        ]
        return table

    def paths_of(self, index: int) -> list[Path]:
        return self._columns[self.names[index]]

    def preview(self, index: int) -> pl.Series:
        values = [value or None for path in self.paths_of(index) for value in path.values]
        return pl.Series(values[:PREVIEW_ROWS], dtype=pl.String)

    def holds_lists(self, index: int) -> bool:
        inner = (path.lineage() for path in self.paths_of(index) if self.rows in path.lineage())
        return any(step.is_list for steps in inner for step in steps[steps.index(self.rows) + 1 :])

    def holds_items(self, index: int) -> bool:
        return self.holds_lists(index)

    def inner(self, index: int) -> JsonTable:
        """The table of what a column's lists hold."""
        return JsonTable(self.documents, self.paths_of(index)[0])

    def items(self, index: int) -> Items:
        table = self.inner(index)
        path, levels = table.rows, table.rows.lineage()
        for level in levels[levels.index(self.rows) + 1 :]:
            is_way = level is not path and level.objects
            if is_way and any(value.startswith(('[{"', '{"')) for value in level.values):
                cause = f"{quote(level.name)} holds objects in some rows, and their JSON as text in"
                raise self.refusal(cause + " others: save them all as objects")
        picked = self._pick([{"path": level.index, "columns": []} for level in levels])
        depth = levels.index(self.rows)
        owners = _owners(picked, depth)
        symbol = None if path.objects else path.key
        return Items(len(picked[depth]["owners"]), owners.astype(np.intp), table, symbol)

    def _pick(self, levels: list[_JsonLevel]) -> list[_JsonPicked]:
        return self.documents.native.pick(levels, self.documents.job)

    def fetch(self, coded: set[int], plain: set[int]) -> Fetched:
        lineage = self.rows.lineage()
        levels: list[_JsonLevel] = [{"path": path.index, "columns": []} for path in lineage]
        wanted = [(index, "coded") for index in coded]
        wanted += [(index, plain_form(self.preview(index).drop_nulls())) for index in plain]
        positions = []
        for index, form in wanted:
            paths = self.paths_of(index)
            if any(path.is_list and path is not self.rows for path in paths):
                cause = "{} holds lists, not one value: {sequence=} reads a trace from each list"
                raise self.refusal(phrase(cause, quote(self.names[index])))
            depth = min((len({*lineage} & {*path.lineage()}) for path in paths), default=1) - 1
            positions.append((depth, len(levels[depth]["columns"])))
            levels[depth]["columns"].append(([path.index for path in paths], form))
        picked, documents = self._pick(levels), self.documents
        lines, files = picked[-1]["table"]["lines"], _owners(picked, -1)

        place = _locator(documents.sources, files, lines, documents.are_rows)
        several = len(documents.ids) > 1
        found = Fetched(place, {}, {}, Coded(documents.ids, files) if several else None)
        for (index, form), (depth, position) in zip(wanted, positions, strict=True):
            cells = picked[depth]["table"]["columns"][position]
            rows = _owners(picked, depth) if depth < len(levels) - 1 else None
            if form == "coded":
                codes = Coded(**cells) if rows is None else Coded(**cells).used(rows)
                found.coded[index] = codes.without_lookalikes()
            else:
                values = native_cells(cells, form)
                values = values if rows is None else values.gather(rows)
                found.plain[index] = Column(self.names[index], values, place, untyped=True)
        return found


def _locator(sources: list[str], files: Rows, lines: Lines, are_rows: bool) -> Locator:
    """This outlives the table, and so must not keep its text."""
    if are_rows:
        return lambda row: Place(sources[0], lines[row] - 1, "row", 0)
    return lambda row: Place(sources[files[row]], lines[row])


def _owners(levels: list[_JsonPicked], depth: int) -> NDArray[np.uint32]:
    """For each row of the last level, its row at `depth`, or at -1 its file."""
    rows = levels[-1]["owners"]
    for level in reversed(levels[depth + 1 : -1]):
        rows = level["owners"][rows]
    return rows


def _only_events(documents: JsonTable, options: TableOptions) -> JsonTable:
    """The one list whose objects have a case and a symbol, if the `documents` are no such table."""

    def has(table: JsonTable, role: str) -> bool:
        """A symbol that an option names may be a field of an outer object, but a case may not."""
        given = getattr(options, role)
        own = list(range(len(table.names)))
        if role == "case" or not given:
            own = [i for i in own if table.rows in table.paths_of(i)[0].lineage()]
        single = [index for index in own if not table.holds_lists(index)]
        if given:
            return {*map(key, given)} <= {key(table.names[index]) for index in single}
        # A list in the usual column of symbols is a trace.
        own = single if role == "case" else own
        found = [own[i] for i in Header([table.names[index] for index in own]).matching(role)]
        if found and role == "case" and key(table.names[found[0]]) in WEAK_CASES:
            return table is documents or table.preview(found[0]).is_duplicated().any()
        return bool(found)

    if options.sequence or options.milestones or options.case is False:
        return documents
    if has(documents, "symbol") or (has(documents, "case") and not options.case):
        return documents
    paths = [path for path in documents.documents.paths.lists() if path.objects]
    tables = (JsonTable(documents.documents, path) for path in paths[:MAX_LISTS])
    found = [table for table in tables if has(table, "symbol") and has(table, "case")]
    if len(found) != 1:
        return documents
    if found[0].rows.name != LIST:
        note = phrase("the rows are those of {}", option("records", found[0].rows.name))
        found[0].reading = replace(found[0].reading, notes=(note,))
    return found[0]
