"""Files that are read whole. `write_atomically` compresses by the name, and this undoes that."""

import os
from pathlib import Path

from .._native import Job, formats

_PLAIN_TEXT = (
    ".txt",
    ".text",
    ".dat",
    ".data",
    ".log",
    ".out",
    ".seq",
    ".tmp",
    ".traces",
    ".words",
)
_OTHER_PACKINGS = (
    ".7z",
    ".br",
    ".bz2",
    ".lz4",
    ".lzma",
    ".rar",
    ".tar",
    ".tgz",
    ".xz",
    ".zip",
    ".zst",
)


def unpacked(path: str | os.PathLike[str]) -> formats.Source:
    """A file's content, without gzip and without a byte-order mark. Its lines have no limit."""
    return formats.Source(path, None, 2**63 - 1, 1, None, 1)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    return unpacked(path).read_bytes(Job(1, None))


def is_plain_text(suffix: str) -> bool:
    """Whether a suffix, such as `.txt` or `.2`, promises no format of its own."""
    return suffix.lower() in _PLAIN_TEXT or not suffix[1:2].isalpha()


def refuse_other_packing(path: str | os.PathLike[str]) -> None:
    """Refuse to write a file whose name says that it is compressed, unless that is by gzip."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_PACKINGS:
        raise ValueError(f"{path}: no {suffix} file is written: only a name in .gz is compressed")
