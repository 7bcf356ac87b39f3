"""The files of a log that is rotated: their names, their order, and what tells one from another."""

from __future__ import annotations

import bz2
import gzip
import hashlib
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def _unzip(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    if len(names := archive.namelist()) != 1:
        raise OSError("the archive does not hold just one file")
    return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _unzip,
    ".zst": zstd.open,
}
UNPACKING_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zstd.ZstdError,
)
_PACKED = r"(\.(?:gz|bz2|xz|zst|lz4|zip|Z))?"
_DATE = r"[-._]\d{4}[-._\dT:]*"
_OLD = "(?:old|bak|backup|prev|previous|rotated)"
_ARCHIVE = re.compile(rf"{_OLD}|.*(old[-_]?(dir|logs?)|backup|archiv|rotat).*|.*logs?[-_.](old|d)")
_HEAD_BYTES, _HEAD_LINES = 1 << 16, 32
# A signature covers this many bytes at each end of what has been read.
SIGNATURE_BYTES = 1024


class Entry(NamedTuple):
    """A file in the log's folder. Unless it `is_rotated`, its name only starts like the log's."""

    path: Path
    stat: os.stat_result
    is_rotated: bool

    @property
    def version(self) -> tuple[object, ...]:
        """It changes whenever the file does."""
        return self.path, self.stat.st_ino, self.stat.st_size, self.stat.st_mtime_ns


def neighbours(log: Path, last_inode: int, inodes: Collection[int]) -> list[Entry]:
    """The files beside `log`, or in its archive, that may hold its earlier lines, oldest first.

    `last_inode` was the log's at the last look, and `inodes` are those of the files that were read.
    """
    name, stem, suffix = map(re.escape, (log.name, log.stem, log.suffix))
    # As in app.log.1, app.1.log, app.log-20250106 and app.2025-01-06.log.
    numbered = re.compile(rf"(?:{name}[-._](\d{{1,3}})|{stem}\.(\d{{1,3}}){suffix}){_PACKED}")
    dated = re.compile(rf"(?:{name}{_DATE}|{stem}{_DATE}{suffix}){_PACKED}")
    # A backup or another log may have such a name too, so only the inode shows a rotation.
    renamed = re.compile(rf"{name}(?:~|[-._]{_OLD})|{stem}[-._](?:\d+|{_OLD}){suffix}")
    paths: dict[str, Path] = {}
    stats: dict[str, os.stat_result] = {}
    for item in _items(log.parent):
        if item.name != log.name and (item.name.startswith(log.stem) or item.inode() in inodes):
            with suppress(FileNotFoundError):
                if item.is_file():
                    paths[item.name], stats[item.name] = Path(item), Path(item).stat()
    # A packed file that still has its plain twin may be half written.
    names = [item for item in stats if not (_is_packed(item) and Path(item).stem in stats)]
    numbers = {m[0]: int(m[1] or m[2]) for m in filter(None, map(numbered.fullmatch, names))}
    by_number = sorted(numbers, key=numbers.__getitem__)
    # Most programs give the oldest file the highest number. Packing may have changed a file's time.
    times = [stats[item].st_mtime_ns for item in by_number if not _is_packed(item)]
    if len(times) < 2 or any(earlier >= later for earlier, later in pairwise(times)):
        by_number.reverse()
    by_date = sorted(filter(dated.fullmatch, names), key=_numbers_in)
    rotated = [*by_date, *(item for item in by_number if item not in by_date)]
    rotated += [
        item
        for item in filter(renamed.fullmatch, names)
        if stats[item].st_ino == last_inode and item not in rotated
    ]
    others = sorted(set(names) - set(rotated), key=lambda item: stats[item].st_mtime_ns)
    return [Entry(paths[item], stats[item], item in rotated) for item in (*others, *rotated)]


def _items(folder: Path) -> Iterator[os.DirEntry[str]]:
    """What the folder holds, after what those within it hold that rotated files are moved to."""
    items = list(os.scandir(folder))
    for item in items:
        if _ARCHIVE.fullmatch(item.name):
            with suppress(OSError):
                yield from list(os.scandir(item))
    yield from items


def _is_packed(name: str) -> bool:
    return Path(name).suffix != "" and bool(re.fullmatch(_PACKED, Path(name).suffix))


def _numbers_in(name: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", name)))


def signature(first: bytes, last: bytes) -> str:
    return hashlib.sha256(first + last).hexdigest()


class LogFile:
    """An open file of the log, unpacked if its name says so.

    Attributes:
        head: A checksum of each of its first lines.
        digest: That of its first bytes, which recognizes a file that no longer grows.
    """

    def __init__(self, path: Path, raw: IO[bytes], is_rotated: bool, is_live: bool = False) -> None:
        self.name, self.is_rotated, self.is_live = str(path), is_rotated, is_live
        self.inode = os.fstat(raw.fileno()).st_ino
        self.is_packed = not is_live and _is_packed(path.name)
        if self.is_packed and path.suffix not in _UNPACKERS:
            raise OSError("only gzip, bzip2, xz, zip and zstd are unpacked")
        self._file: IO[bytes] = _UNPACKERS[path.suffix](raw) if self.is_packed else raw
        self.start = self.read(0, _HEAD_BYTES)
        lines = self.start.split(b"\n", _HEAD_LINES)[:-1]
        self.head, self.digest = list(map(zlib.crc32, lines)), signature(self.start, b"")

    def read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def ends(self, offset: int) -> tuple[bytes, bytes]:
        """The first and the last bytes before `offset`. The last are fewer if it is shorter."""
        size = min(offset, SIGNATURE_BYTES)
        return self.start[:size], self.read(offset - size, size)

    def was_cut(self, offset: int = 0, before: bytes = b"") -> bool:
        """Whether it no longer has its start, or no longer the bytes `before` an `offset`."""
        return self.is_live and (
            self.read(0, len(self.start)) != self.start
            or self.read(offset - len(before), len(before)) != before
        )

    def starts_like(self, head: list[int]) -> bool:
        """Whether it agrees with `head` on all the lines that both have."""
        is_blank = not self.head and len(self.start) < _HEAD_BYTES
        shared = min(len(head), len(self.head))
        return is_blank or (shared > 0 and head[:shared] == self.head[:shared])
