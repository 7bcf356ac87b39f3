"""Files with a trace on each line, and FASTA."""

import re
from dataclasses import replace

import numpy as np

from ... import _native
from ..._data.columns import Columns, objects
from ..._data.sample import Sample
from ..._util.messages import phrase, quote
from ..._util.text import counted
from ..columns.splitting import cut, merged_lookalikes, piece_ids, split_at, window_starts
from ..detect import has_labels
from ..source.source import Source


def read_traces(source: Source, format: str) -> Sample:
    options, stream = source.options, source.stream
    if format == "fasta":
        return _fasta(source)
    # Windows are cut, and a mask of open rows is applied, before repeats are counted.
    is_masked = isinstance(options.unfinished, np.ndarray)
    collapse = options.collapse and options.window is None and not is_masked
    declared, attributes = None, {}
    if options.split is not None:
        traces = (split_at(line, options.split) for _, line in source.numbered_lines())
        core = _native.Sample.from_words(traces, None, None)
    else:
        labels = options.labels
        labels = format == "abbadingo" and has_labels(source) if labels is None else labels
        categorical = None if options.mark_kind is None else options.mark_kind == "category"
        mark = _mark_field(options.mark)
        found = stream.read_traces(format, labels, mark, categorical, collapse, source.job)
        core, declared = found["sample"], found["declared"]
        if found["label_names"] is not None:
            attributes["label"] = objects(found["label_names"])[found["label_codes"]]
    if declared not in (None, core.total()):
        source.warn(f"the header says {declared} traces, but the file has {core.total()}")
    if declared is None and not collapse:
        # Where only the last traces are empty, an editor has more likely left them than a system.
        empty = np.diff(core.offsets()) == 0
        if 0 < (count := int(empty.sum())) < len(empty) and empty[-count:].all():
            source.warn(f"it ends in {counted(count, 'blank line')}, and each is an empty trace")
    sample = Sample._wrap(core, Columns(attributes=attributes))
    if options.split is not None and (merged := merged_lookalikes(sample.symbols)):
        return sample.map(dict(zip(sample.symbols, merged, strict=True)))
    return sample


def _mark_field(mark: str | None) -> int | None:
    """The index of the number that is the mark, or -1 for the output."""
    if mark is None or mark == "output":
        return None if mark is None else -1
    if not (mark.isdecimal() and len(mark) < 9):
        raise ValueError(f'here mark must be "output" or the index of a number, not {mark!r}')
    return int(mark)


def _fasta(source: Source) -> Sample:
    """A trace of characters for each record, whose id is the first word of its title."""
    ids: list[str] = []
    records: list[list[str]] = []
    for number, text in source.numbered_lines():
        line = text.strip()
        if line.startswith(">"):
            ids += line[1:].split()[:1] or [""]
            records.append([])
        elif line and not line.startswith(";"):
            if not records or not re.fullmatch(r"[A-Za-z*.\-? \t]+", line):
                expected = "letters" if records else "a title that starts with >"
                raise source.fault(f"expected {expected}, found {quote(line)}", number)
            records[-1] += line.split()
    letters = np.frombuffer("".join(map("".join, records)).encode(), np.uint8)
    used = np.flatnonzero(np.bincount(letters))
    offsets = np.cumsum([0, *(sum(map(len, record)) for record in records)]).astype(np.uintp)
    codes = np.searchsorted(used, np.arange(256)).astype(np.uint32)[letters]
    core = _native.Sample.from_arrays(map(chr, used), codes, offsets)
    return Sample._wrap(core, Columns(ids=objects(ids)))


def in_windows(sample: Sample, size: object) -> Sample:
    """Each trace in pieces of `size` events. The last may be shorter."""
    if not isinstance(size, int):
        raise ValueError(phrase("these traces have no times, so {window=} is a number of events"))
    offsets, parents = cut(sample.offsets, window_starts(sample.offsets, size))
    core = _native.Sample.from_arrays(sample.symbols, sample.codes, offsets.astype(np.uintp))
    if (marks := sample._core.mark_values()) is not None:
        core = core.with_marks(marks, sample._core.categories(), False)
    # The size tells the traces of one file from those of another, should the samples be joined.
    core = core.with_cases((parents + 1 + (len(sample.codes) << 32)).astype(np.uint64))
    ids = None if sample.ids is None else objects(piece_ids(sample.ids, parents))
    return Sample._wrap(core, replace(sample._columns.select(parents, sample.offsets), ids=ids))
