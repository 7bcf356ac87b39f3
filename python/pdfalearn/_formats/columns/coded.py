"""A column whose values repeat, as its distinct values and a number for each row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._data.columns import spread
from ..._data.symbols import Symbol
from ..._native.formats import Names, encode_integers, encode_texts, merge_names
from ..._util import polars as pl
from ..._util.messages import Place, fault, listing, quote
from .splitting import merged_lookalikes

MISSING: Final = 2**32 - 1
# The cells converted in one call: few enough for the cache.
BATCH_CELLS = 2**16

# From a row's index to where it stands, such as "log.csv, line 7".
Locator: TypeAlias = Callable[[int], Place]
Rows: TypeAlias = NDArray[np.integer[Any]]


class Coded(NamedTuple):
    """A column as its distinct values as they first appear, and each row's index or MISSING."""

    names: Sequence[Symbol] | Names
    codes: NDArray[np.uint32]

    @classmethod
    def of(cls, values: pl.Series) -> Coded:
        """Integers stay integers. The rest is text."""
        values = values.dt.to_string() if values.dtype == pl.Duration else as_names(values)
        if not values.dtype.is_integer():
            return cls(**encode_texts(_end_to_end(values.cast(pl.String))))
        numbers = values.cast(pl.Int64, strict=False)
        if numbers.null_count() > values.null_count():
            texts, codes = cls.of(values.cast(pl.String))
            return cls(list(map(int, texts)), codes)
        found = encode_integers(numbers.drop_nulls().to_numpy())
        distinct, codes = found["names"], found["codes"]
        if numbers.has_nulls():
            present, codes = codes, np.full(len(values), MISSING, np.uint32)
            codes[numbers.is_not_null().to_numpy()] = present
        return cls(distinct.tolist(), codes)

    @classmethod
    def joined(cls, columns: dict[str, Coded], place: Locator, role: str) -> Coded:
        """Several columns as one, with `+` between their values, as XES joins classifiers."""
        joined, *others = columns.values()
        for column in others:
            width, lacking = len(column.names), np.maximum(joined.codes, column.codes) == MISSING
            numbers = np.where(lacking, -1, joined.codes.astype(np.int64) * width + column.codes)
            pairs = cls.of(pl.Series(numbers).replace(-1, None))
            halves = (divmod(int(pair), width) for pair in pairs.names)
            joined = cls([f"{joined.names[a]}+{column.names[b]}" for a, b in halves], pairs.codes)
            repeated = pl.Series(joined.names, dtype=pl.String).is_duplicated()
            if repeated.any():
                code = repeated.arg_true()[-1]
                raise fault(
                    place(int(np.argmax(joined.codes == code))),
                    f"different values of {listing(columns)} join to the one {role} "
                    f"{quote(joined.names[code])}",
                )
        return joined

    def as_text(self) -> Coded:
        return Coded(self.texts(), self.codes)

    def texts(self) -> Names:
        return self.names if isinstance(self.names, Names) else Names(self.names)

    def renamed(self, names: Sequence[Symbol | None]) -> Coded:
        """With a new name for each old one. Equal names merge, and `None` is missing."""
        numbers = {
            name: n for n, name in enumerate(dict.fromkeys(n for n in names if n is not None))
        }
        table = np.array(
            [*(MISSING if n is None else numbers[n] for n in names), MISSING], np.uint32
        )
        return Coded(list(numbers), table[np.minimum(self.codes, len(names))])

    def without_lookalikes(self) -> Coded:
        merged = merged_lookalikes(self.names)
        return self if merged is None else self.renamed(merged)

    def take(self, rows: Rows) -> Coded:
        return Coded(self.names, self.codes[rows])

    def used(self, rows: Rows) -> Coded:
        """The values of `rows`, without the names that only other rows have."""
        found = encode_integers(self.codes[rows])
        distinct, codes = found["names"], found["codes"]
        if (lacking := distinct == MISSING).any():
            numbers = np.where(lacking, MISSING, np.cumsum(~lacking) - 1).astype(np.uint32)
            distinct, codes = distinct[~lacking], numbers[codes]
        if isinstance(self.names, Names):
            return Coded(self.names[distinct], codes)
        return Coded([self.names[code] for code in distinct.tolist()], codes)

    def series(self) -> pl.Series:
        """Each row's value as text."""
        names = pl.Series([*map(str, self.names), None], dtype=pl.String)
        return names.gather(np.minimum(self.codes, len(self.names)))

    def is_complete(self) -> bool:
        return bool(self.codes.max(initial=0) != MISSING)


def _end_to_end(text: pl.Series) -> Iterator[tuple[str, NDArray[np.uint32]]]:
    """A few cells at a time as one text, and their lengths: the core cannot see polars' memory."""
    for start in range(0, len(text), BATCH_CELLS):
        part = text.slice(start, BATCH_CELLS)
        yield part.str.join("").item(), part.str.len_bytes().fill_null(0).to_numpy()


def one_stream(size: int) -> Coded:
    return Coded(["1"] * bool(size), np.zeros(size, np.uint32))


def is_whole(floats: pl.Series) -> bool:
    return floats.cast(pl.Int64, strict=False).cast(floats.dtype).equals(floats)


def as_names(values: pl.Series) -> pl.Series:
    """Integers are integers again, where gaps have made them floats."""
    if not values.dtype.is_float():
        return values
    values = values.fill_nan(None)
    return values.cast(pl.Int64) if is_whole(values) else values


def stacked(columns: Sequence[Coded], merge: bool = True) -> Coded:
    """The columns end to end. With `merge`, equal names are one."""
    sizes = [len(column.names) for column in columns]
    if merge and any(isinstance(name, str) for column in columns for name in column.names[:1]):
        whole = Coded(**merge_names([column.texts() for column in columns]))
    else:
        names = [name for column in columns for name in column.names]
        whole = Coded(names, np.arange(len(names), dtype=np.uint32))
        whole = whole.renamed(names) if merge else whole
    tables = (np.append(own, np.uint32(MISSING)) for own in np.split(whole.codes, np.cumsum(sizes)))
    parts = zip(tables, columns, strict=False)
    return Coded(whole.names, np.concatenate([t.take(c.codes, mode="clip") for t, c in parts]))


def exploded(cells: Coded, items: Sequence[Sequence[Symbol]]) -> tuple[NDArray[np.intp], Coded]:
    """Given the items of each distinct cell: for every item of every row, its row, and the item."""
    flat = [item for own in items for item in own]
    sizes = np.array([*map(len, items), 0], np.intp)
    which = np.minimum(cells.codes, len(items))
    positions = spread(sizes[which], (np.cumsum(sizes) - sizes)[which]).astype(np.uint32)
    return np.repeat(np.arange(len(which)), sizes[which]), Coded(flat, positions).renamed(flat)
