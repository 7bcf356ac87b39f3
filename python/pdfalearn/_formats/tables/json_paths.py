"""The paths of some JSON, and the columns that the rows at one of them have."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..._native.formats import _JsonPath

# The key under which the core shows a list that is a document, or an item of another list.
LIST = "1"
# Stands before a field of the document that a row's own field hides.
ROOT = "root"


@dataclass(eq=False)
class Path:
    """One path. A list adds no step, so its items are counted here.

    Attributes:
        name: Its steps, with points between them.
        values: The first of its `scalars`, as text.
        is_crowded: Whether it has more keys than were recorded.
    """

    index: int
    parent: Path | None
    key: str
    name: str
    objects: int
    scalars: int
    is_list: bool
    values: list[str]
    is_crowded: bool
    children: list[Path] = field(default_factory=list)

    def lineage(self) -> list[Path]:
        """The paths from the root to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def within(self, outer: Path) -> str:
        """Its name as seen from `outer`."""
        return self.name[len(outer.name) + 1 :] if outer.parent else self.name

    def fields(self, skipped: Path | None = None) -> Iterator[Path]:
        """The values and the lists in its objects, and in those within them that are in no list."""
        for child in self.children:
            if child is not skipped and (child.is_list or child.scalars or not child.children):
                yield child
            if child is not skipped and not child.is_list:
                yield from child.fields(skipped)

    def unwrapped(self) -> Path:
        """The objects in its lists, if it is a list of lists of them."""
        if [child.key for child in self.children] == [LIST] and self.children[0].is_list:
            return self.children[0].unwrapped() if self.children[0].objects else self
        return self


def plain_path(dotted: str) -> str:
    """`dotted` without what jq and JSONPath would add, as in `$.data[*].spans[]`."""
    return re.sub(r"^\$?\.|\[\*?\]", "", dotted)


class Paths:
    """All the paths, each after its parent. The first is the root."""

    def __init__(self, found: list[_JsonPath]) -> None:
        self.all: list[Path] = []
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for index, own in enumerate(found):
            parent = self.all[own["parent"]] if index else None
            name = f"{parent.name}.{own['key']}" if parent and parent.parent else own["key"]
            facts = own["objects"], own["scalars"], own["is_list"], own["values"], own["is_crowded"]
            self.all.append(path := Path(index, parent, own["key"], name, *facts))
            if parent:
                parent.children.append(path)
                self._by_name[name].append(path)
        self.root = self.all[0]

    def find(self, name: str, outer: Path | None = None) -> list[Path]:
        """The paths of that name within `outer`. A key may hold points, so there may be several."""
        outer = outer or self.root
        full = f"{outer.name}.{name}" if outer.parent else name
        found = self._by_name.get(full) or [
            path
            for path in self.all[outer.index + 1 :]
            if LIST in path.name and f".{path.name}".replace(f".{LIST}.", ".") == f".{full}"
        ]
        return [path for path in found if outer in path.lineage()]

    def lists(self) -> list[Path]:
        return [path for path in self.all if path.is_list and path.objects + path.scalars]


def columns_of(rows: Path) -> tuple[dict[str, list[Path]], int]:
    """The columns of `rows` by name, and how many of them, at the start, are the rows' own.

    The others are fields of the objects around the rows. Each is named from the list item or the
    document that it is in. If an inner field has that name too, it has its whole path.
    """
    columns: dict[str, list[Path]] = {rows.key: [rows]} if rows.parent and not rows.objects else {}
    for path in rows.fields():
        columns.setdefault(path.within(rows), []).append(path)
    own, inner = len(columns), rows
    for outer in reversed([p for p in rows.lineage()[:-1] if p.is_list or not p.parent]):
        taken = set(columns)
        for path in outer.fields(skipped=inner):
            if path.scalars and not path.is_list:
                name = path.within(outer)
                name = f"{outer.name or ROOT}.{name}" if name in taken else name
                columns.setdefault(name, []).append(path)
        inner = outer
    return columns, own
