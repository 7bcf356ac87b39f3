"""Writes a sample in any format that can be written, such that reading gives it back."""

import os
import re
from pathlib import Path

import numpy as np

from ... import _native
from ..._data.sample import Sample
from ..._native.formats import write_traces
from ..._util import checks
from ..._util.files import is_plain_text, refuse_other_packing
from ..._util.job import job
from ..._util.messages import option, phrase, quote, warn
from ..detect import format_by_name, telling_suffix
from ..options import TRACE_FILES, WRITTEN


def write(sample: Sample, path: str | os.PathLike[str], format: str | None) -> None:
    path = Path(path)
    format = checks.choice("format", format or _format_of(path), WRITTEN)
    refuse_other_packing(path)
    if format in TRACE_FILES:
        _write_traces(sample, path, format)
        return
    from .tables import table_pieces

    try:
        content = table_pieces(sample, format, "\t" if telling_suffix(path) == ".tsv" else ",")
    except ValueError as error:
        raise type(error)(f"{path}: {error}") from None
    _native.write_atomically(path, content)


def _format_of(path: Path) -> str:
    named = format_by_name(path) or ("lines" if is_plain_text(telling_suffix(path)) else None)
    if named not in WRITTEN:
        refuse_other_packing(path)
        cause = "{}: no {} file is written: name it .txt, .csv, .parquet or .xes, or give {format=}"
        raise ValueError(phrase(cause, path, telling_suffix(path)))
    return str(named)


def _write_traces(sample: Sample, path: Path, format: str) -> None:
    labels = None
    if format == "abbadingo" and telling_suffix(path) != ".spice":
        given = sample.attributes.get("label", [None] * len(sample))
        labels = ["1" if label is None else str(label) for label in given]
    write_traces(sample._core, path, format, labels, job("writing"))
    if sample.mark_kind is not None and format != "abbadingo":
        warn(
            phrase(
                '{}: the marks were left out, as {} holds none; "csv" does',
                path,
                option("format", format),
            )
        )
    elif labels is not None and (fault := _past_flexfringe(sample, labels)):
        warn(f"{path}: it reads back here, but FlexFringe cannot parse {fault}")


def _past_flexfringe(sample: Sample, labels: list[str]) -> str | None:
    """What its grammar has no room for."""
    marks, categories = sample._core.mark_values(), sample._core.categories()
    symbols = [sample.symbols[code] for code in np.flatnonzero(np.bincount(sample.codes))]
    for what, names in (("symbol", symbols), ("label", set(labels)), ("category", categories)):
        for name in names or ():
            if not re.fullmatch(r"\w+", str(name), re.ASCII):
                return f"the {what} {quote(name)}: it takes only ASCII letters, digits and _"
    if marks is not None and categories is None:
        single = np.finfo(np.float32)
        if (marks < 0).any():
            return "negative marks"
        if ((marks > single.max) | ((marks > 0) & (marks < single.tiny))).any():
            return "marks outside the range of a 32-bit float"
    return None
