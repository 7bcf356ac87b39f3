"""Files with a trace on each line, and FASTA."""

import re
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from ... import _native
from ..._data.columns import Columns, objects
from ..._data.sample import Sample
from ..._data.summary import Reading
from ..._util.messages import Place, fault, listing, phrase, quote
from ..._util.text import counted
from ..columns.splitting import cut, merged_lookalikes, piece_ids, split_at, window_starts
from ..detect import format_by_name, has_labels
from ..options import ReadOptions
from ..source.source import Source
from .doubts import doubt_lines
from .stated import with_endings


def read_traces(source: Source, format: str) -> Sample:
    options = source.options
    sample = _fasta(source) if format == "fasta" else _parsed(source, format)
    if format == "lines" and (options.mark or options.mark_kind):
        sample = _as_runs(sample, source)
    if options.per_file:
        return _as_one(sample, source.id)
    return _without_blanks(sample, source) if format in ("lines", "chars") else sample


def _parsed(source: Source, format: str) -> Sample:
    options, stream = source.options, source.stream
    # Whatever else is done to the rows is done before repeats are counted.
    is_masked = isinstance(options.unfinished, np.ndarray)
    is_reshaped = options.window or options.per_file or (format == "lines" and options.mark)
    has_blanks = format in ("lines", "chars") and options.format is None and source.complete
    collapse = options.collapse and not (is_masked or is_reshaped or has_blanks)
    if options.split is not None:
        traces = (split_at(line, options.split) for _, line in source.numbered_lines())
        sample = Sample._wrap(_native.Sample.from_words(traces, None, None))
        merged = merged_lookalikes(sample.symbols)
        return sample.map(dict(zip(sample.symbols, merged, strict=True))) if merged else sample
    labels = options.labels
    labels = format == "abbadingo" and has_labels(source) if labels is None else labels
    categorical = None if options.mark_kind is None else options.mark_kind == "category"
    mark = _mark_field(options.mark) if format == "abbadingo" else None
    found = stream.read_traces(format, labels, mark, categorical, collapse, source.job)
    core, declared, attributes = found["sample"], found["declared"], {}
    if found["label_names"] is not None:
        attributes["label"] = objects(found["label_names"])[found["label_codes"]]
    if declared not in (None, core.total()):
        source.warn(f"the header says {declared} traces, but the file has {core.total()}")
    return Sample._wrap(core, Columns(attributes=attributes))


def _without_blanks(sample: Sample, source: Source) -> Sample:
    """Where only the last traces are empty, an editor has more likely left them than a system."""
    empty = np.diff(sample.offsets) == 0
    if source.options.comment is not None:
        return _filled(sample)
    count = int(empty.sum())
    if not 0 < count < len(empty) or not empty[-count:].all() or sample._core.counts() is not None:
        return sample
    lines = counted(count, "blank line")
    if source.options.format or format_by_name(source.path) in ("lines", "chars"):
        source.warn(f"it ends in {lines}, and each is an empty trace")
        return sample
    source.warn(phrase("skipped {} at its end: with {format=}, each is an empty trace", lines))
    return _filled(sample)


def _filled(sample: Sample) -> Sample:
    filled: Sample = sample[np.flatnonzero(np.diff(sample.offsets))]
    return filled


def _as_one(sample: Sample, id: str) -> Sample:
    offsets = np.array([0, len(sample.codes)])
    return Sample._wrap(_with_offsets(sample, offsets), Columns(ids=objects([id])))


def _with_offsets(sample: Sample, offsets: NDArray[np.intp]) -> _native.Sample:
    """The same events and marks, cut elsewhere."""
    core = _native.Sample.from_arrays(sample.symbols, sample.codes, offsets.astype(np.uintp))
    marks = sample._core.mark_values()
    return core if marks is None else core.with_marks(marks, sample._core.categories(), False)


def _as_runs(sample: Sample, source: Source) -> Sample:
    """Lines on which each input is followed by its output. AALpy puts the first output in front."""
    if source.options.mark != "output" or source.options.mark_kind == "real":
        cause = 'in lines, only {mark="output"} applies: it takes every other word as a category'
        raise source.fault(phrase(cause))
    lengths = np.diff(sample.offsets)
    lines = np.flatnonzero(lengths)
    leading = int(lengths[lines[0]] % 2) if len(lines) else 0
    if len(odd := lines[lengths[lines] % 2 != leading]):
        raise source.fault("its inputs and outputs do not pair up as those above do", odd[0] + 1)
    firsts = sample.codes[sample.offsets[lines]]
    if leading and len(odd := lines[firsts != firsts[0]]):
        raise source.fault("it starts with another output than the runs above it", odd[0] + 1)
    paired = np.delete(sample.codes, sample.offsets[lines]) if leading else sample.codes
    (inputs, codes), (outputs, marks) = (
        np.unique(paired[start::2], return_inverse=True) for start in (0, 1)
    )
    names, offsets = objects(sample.symbols), np.append(0, np.cumsum(lengths // 2))
    core = _native.Sample.from_arrays(
        names[inputs], codes.astype(np.uint32), offsets.astype(np.uintp)
    )
    return Sample._wrap(core.with_marks(marks.astype(float), names[outputs], False))


def to_whole(samples: list[Sample], reading: Reading, options: ReadOptions) -> Sample:
    """The traces of all the files, selected, cut and counted as `options` say."""
    is_one = len(samples) == 1
    # In pairs, so that many small files take little more time than one large one.
    while len(samples) > 1:
        samples = [reduce(add, samples[at : at + 2]) for at in range(0, len(samples), 2)]
    (sample,), name = samples, str(reading.source)
    if reading.format == "lines" and options.format is None and options.split is None:
        doubt_lines(sample, name)
    if options.label not in (None, "all"):
        labels = sample.attributes.get("label", objects([]))
        if not (is_kept := labels == options.label).any():
            cause = "no trace has the label {}, which {label=} names. The labels are {}"
            raise fault(
                Place(name), phrase(cause, quote(options.label), listing(sorted({*labels})))
            )
        others = int(sample.counts[~is_kept].sum())
        sample = sample[is_kept]
        reading = replace(reading, skipped={"traces of other labels": others} if others else {})
    if options.window is not None:
        sample = in_windows(sample, options.window)
    sample = Sample._wrap(with_endings(sample._core, sample.attributes, options), sample._columns)
    is_counted = sample._core.counts() is not None and (is_one or sample.attributes)
    if options.collapse and not is_counted:
        sample = sample._collapsed()
    reading = replace(reading, order="as in the file")
    return Sample._wrap(sample._core, replace(sample._columns, reading=reading))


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
    core = _with_offsets(sample, offsets)
    # The size tells the traces of one file from those of another, should the samples be joined.
    core = core.with_cases((parents + 1 + (len(sample.codes) << 32)).astype(np.uint64))
    ids = None if sample.ids is None else objects(piece_ids(sample.ids, parents))
    return Sample._wrap(core, replace(sample._columns.select(parents, sample.offsets), ids=ids))
