"""Files that are read whole. `write_atomically` compresses by the name, and this undoes that."""

import os

from .._native import Job, formats


def unpacked(path: str | os.PathLike[str]) -> formats.Source:
    """A file's content, without gzip and without a byte-order mark. Its lines have no limit."""
    return formats.Source(path, None, 2**63 - 1, 1, None, 1)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    return unpacked(path).read_bytes(Job(1, None))
