"""What commands write. Users' text stays text in a spreadsheet, in JSON and on a terminal."""

import argparse
import io
import math
import numbers
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pdfalearn

from .. import _native
from .._util.files import is_plain_text, refuse_other_packing
from .._util.text import printable

_DOT_TEXT = ("dot", "gv")
_PICTURES = ("svg", "png", "pdf", "jpg", "jpeg", "eps", *_DOT_TEXT)
PICTURE_HELP = "the picture to write: .svg, .png, .pdf, .jpg, .eps, or .dot for DOT text"
# A spreadsheet runs a cell that starts with one of these, and it may trim white space first.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?", re.ASCII)


def check_targets(sources: list[str], *targets: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or would spoil another file."""
    given = [target for target in targets if target is not None]
    if given.count("-") > 1:
        raise ValueError("only one output can go to standard output: give the others a file")
    paths = [path for own in sources for path in (own if isinstance(own, list) else [own])]
    paths += [
        str(file)
        for path in paths
        if path and Path(path).is_dir()
        for file in Path(path).rglob("*")
    ]
    used = {os.path.realpath(path) for path in paths if path != "-"} - {os.devnull}
    for target in (target for target in given if target != "-"):
        path = os.path.realpath(target)
        if path in used:
            raise ValueError(f"{target}: this command also uses that file; write to another")
        _check_writable(target, Path(path))
        used |= {path} - {os.devnull}


def _check_writable(target: str, path: Path) -> None:
    import tempfile

    if not target:
        raise ValueError("the name of an output is empty: give a file, or - for standard output")
    if path.is_dir() or str(target).endswith(("/", os.sep)):
        raise ValueError(f"{target}: this is a folder; give the name of a file")
    refuse_other_packing(target)
    # A device or a pipe is written to directly, and any other file is made beside its place.
    if Path(target).exists() and not Path(target).is_file():
        if not os.access(target, os.W_OK):
            raise ValueError(f"{target}: there is no permission to write to it")
    elif not path.parent.is_dir():
        raise ValueError(f"{target}: there is no folder {path.parent}")
    else:
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise ValueError(f"{target}: its folder takes no new file: {error.strerror}") from None


def write_text(text: str, path: str | None = None) -> None:
    """Write to standard output for `None` or "-", and otherwise replace a file in one step.

    A name in `.gz` is compressed.
    """
    if path is None or path == "-":
        sys.stdout.write(text)
    else:
        _native.write_atomically(path, text.encode())


def suffix(path: str) -> str:
    """What names the format: `csv` for both `a.csv` and `a.CSV.gz`."""
    return Path(path.lower().removesuffix(".gz")).suffix[1:]


def picture(path: str) -> str:
    if path != "-" and suffix(path) not in _PICTURES:
        endings = ", ".join(f".{ending}" for ending in _PICTURES)
        raise argparse.ArgumentTypeError(f"{path!r} must end in one of {endings}")
    return path


def write_picture(
    model: "pdfalearn.Model | pdfalearn.MDP", path: str | None, **options: Any
) -> None:
    graph = pdfalearn.to_graphviz(model, **options)
    if path is None or path == "-" or suffix(path) in _DOT_TEXT:
        write_text(graph.source, path)
    else:
        _native.write_atomically(path, graph.pipe(format=suffix(path)))


def trace_columns(sample: "pdfalearn.Sample", counts: bool) -> dict[str, Iterable[object]]:
    """The columns that start a table with a row for each trace."""
    return {
        "trace": range(len(sample)) if sample.ids is None else sample.ids.tolist(),
        "length": (sample.offsets[1:] - sample.offsets[:-1]).tolist(),
        **({"count": sample.counts.tolist()} if counts else {}),
    }


def check_table(path: str | None) -> None:
    """Refuse a name for `write_csv` that promises another format."""
    kind = suffix(os.fspath(path or ""))
    if kind not in ("csv", "tsv", "parquet") and not is_plain_text(f".{kind}"):
        raise ValueError(f"{path}: no .{kind} table is written: name it .csv, .tsv or .parquet")


def write_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], path: str | None = None
) -> None:
    """Write a table: as CSV, unless the file is named `.tsv` or `.parquet`.

    Text that a spreadsheet would run gets an apostrophe in front. Numbers are written in full, and
    `None` is an empty cell.
    """
    import csv

    check_table(path)
    kind = suffix(os.fspath(path or ""))
    if path is not None and kind == "parquet":
        _native.write_atomically(path, _parquet(header, rows))
        return
    on_terminal = path in (None, "-") and sys.stdout.isatty()

    def cell(value: object) -> object:
        if isinstance(value, float):
            return float(value)
        if value is None or isinstance(value, int | numbers.Real):
            return value
        text = printable(value) if on_terminal else str(value)
        return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text

    buffer, separator = io.StringIO(), "\t" if kind == "tsv" else ","
    writer = partial(csv.writer, buffer, delimiter=separator, lineterminator="\n")
    writer().writerow(map(cell, header))
    # Quoted text stays in one cell even where a spreadsheet splits at semicolons or tabs.
    writer(quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
    write_text(buffer.getvalue(), path)


def _parquet(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    from .._util import polars as pl

    def cell(value: object) -> object:
        return value if value is None or isinstance(value, numbers.Real) else str(value)

    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    cells = {name: list(map(cell, own)) for name, own in zip(header, columns, strict=True)}
    pl.DataFrame(cells, strict=False).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def write_json(value: object, path: str | None = None) -> None:
    """Write strict JSON, in ASCII. NaN and the infinities, which it lacks, become `null`."""
    import json

    write_text(json.dumps(_plain(value), indent=2, allow_nan=False) + "\n", path)


def _plain(value: Any) -> object:
    """`value` in JSON's types. Times, `END` and the like become their text."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [_plain(item) for item in sorted(value, key=str)]
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    if hasattr(value, "dtype") and value.dtype.kind != "M":
        return _plain(value.item())
    return None if str(value) == "NaT" else str(value)
