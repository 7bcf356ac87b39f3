"""An open file, with all that a reader of any format needs to know."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO

from ..._native import FormatError, Job, LimitError, formats
from ..._util.checks import about
from ..._util.messages import Place, fault, listing, phrase, warn
from ..options import ReadOptions
from .files import File

# As for gzip in the core: an archive may unpack to this, and so much more for each of its bytes.
_FREE_BYTES, _MAX_RATIO = 2**29, 250
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# Python's names of encodings that the WHATWG standard has under others.
_ENCODINGS = {
    "latin-1": "latin1",
    "utf-8-sig": "utf-8",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "mac-roman": "macintosh",
    "cp932": "shift-jis",
    "cp936": "gbk",
    "cp949": "euc-kr",
    "cp950": "big5",
}


def _raise(error: ValueError) -> None:
    raise error


class Source:
    """A file that is being read, or a piece of one.

    Attributes:
        name: What messages call it. `path` has the suffixes that tell its format.
        id: Its name as a trace.
        constants: Further columns, with one value for all its rows.
        stream: Its text, unpacked and decoded by the core. It can be parsed once.
        head: The start of that text, and `complete` if it is all of it.
        workbook: Its bytes, if it is a workbook.
        reject: Takes the error of a line that the lines after it do not depend on. By default it
            is raised.
    """

    def __init__(
        self,
        name: str,
        content: IO[bytes] | None,
        options: ReadOptions,
        work: Job,
        first_line: int = 1,
    ) -> None:
        """Without a `content`, the file `name` is opened."""
        self.name, self.path, self.options, self.job = name, Path(name), options, work
        self.id, self.first_line = self.path.name, first_line
        self.constants: dict[str, str] = {}
        self.workbook: bytes | None = None
        self.reject: Callable[[FormatError | LimitError], None] = _raise
        self._open(content)
        self.is_plain_file = not content and self.path.is_file() and not self.stream.is_gzipped()

    @classmethod
    def open(cls, file: File, options: ReadOptions, work: Job) -> Source:
        """A whole file, or standard input for `-`, or the one file in a zip archive."""
        if str(file.path) != "-":
            source = cls(str(file.path), None, options, work)
        elif sys.stdin is None:
            raise fault(Place("standard input"), "it is closed")
        else:
            source = cls("standard input", sys.stdin.buffer, options, work)
        source.constants, source.id = file.constants, file.id
        if source.head.startswith(b"PK\3\4"):
            source._unzip()
        elif source.head.startswith(b"\xd0\xcf\x11\xe0"):
            source.workbook = source.stream.read_bytes(work)
        if not source.is_parquet and source.workbook is None:
            source.decode()
        return source

    def _open(self, content: IO[bytes] | None) -> None:
        options = self.options
        limits = options.max_line_bytes, options.max_xml_depth, options.max_unpacked_bytes
        self.stream = formats.Source(self.name, content, *limits, self.first_line)
        self.head, self.complete = self.stream.head(), self.stream.is_exhausted()
        self.is_parquet = self.head.startswith(b"PAR1") and b"\0" in self.head

    @property
    def is_piece(self) -> bool:
        """Whether it is a piece of a growing file, whose faulty lines are rejected one by one."""
        return self.reject is not _raise

    def decode(self) -> None:
        """Applies the options `encoding` and `comment`."""
        self._set_encoding()
        if (comment := self.options.comment) is not None:
            self.stream.skip_comments(comment)
            self.head = re.sub(
                rb"(?<![^\r\n])%b[^\r\n]*" % re.escape(comment.encode()), b" ", self.head
            )

    def _set_encoding(self) -> None:
        """Applies the option `encoding`, or else the encoding that XML declares."""
        given = self.options.encoding
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        declared = re.match(rb"<\?xml[^>]*\sencoding\s*=\s*[\"'](?!(?i:utf))([\w.:-]+)", self.head)
        if given is None and declared is None:
            return
        name = declared[1].decode() if declared and given is None else given
        label = name.lower().replace("_", "-")
        if not (self.stream.decode_as(name) or self.stream.decode_as(_ENCODINGS.get(label, label))):
            if given is None:
                cause = "it declares the unknown encoding {}: {encoding=} overrides it"
                raise self.fault(phrase(cause, name))
            examples = '"utf-8", "windows-1252" or "shift_jis"'
            raise ValueError(about("encoding", f"must be a name such as {examples}, not {name!r}"))
        self.head = self.stream.head()

    @cached_property
    def lines(self) -> list[bytes]:
        """The head's lines that are not blank."""
        return list(filter(bytes.strip, self.head.splitlines()))

    @property
    def whole_lines(self) -> list[bytes]:
        """Those, without one that may be cut short."""
        return self.lines if self.complete else self.lines[:-1]

    def _unzip(self) -> None:
        import zipfile

        content, self.is_plain_file = self.stream.read_bytes(self.job), False
        try:
            archive = zipfile.ZipFile(io.BytesIO(content))
            # macOS adds hidden files of its own.
            members = [m for m in archive.infolist() if not re.search(r"(^|/)(\.|$)", m.filename)]
            names = [member.filename for member in members]
            is_workbook = bool(_WORKBOOK_PARTS & set(names))
            file = None if is_workbook or len(members) != 1 else archive.open(members[0])
        except (zipfile.BadZipFile, OverflowError, RuntimeError, ValueError) as error:
            raise self.fault(f"it cannot be unpacked as a zip archive: {error}") from None
        limit = self.options.max_unpacked_bytes or _FREE_BYTES + _MAX_RATIO * len(content)
        if sum(member.file_size for member in members) > limit:
            cause = "the file unpacks to more than {} bytes; {max_unpacked_bytes} raises the limit"
            raise self.fault(phrase(cause, limit), is_limit=True)
        if is_workbook:
            self.workbook = content
        elif file is None:
            raise self.fault(f"an archive must hold one file, and this holds {listing(names)}")
        else:
            self.path = Path(names[0])
            self._open(file)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Every line, with its number. This uses up the stream."""

        def lines() -> Iterator[str]:
            while (block := self.stream.read_lines()) is not None:
                yield from block.removesuffix("\n").split("\n")

        return enumerate(lines(), self.first_line)

    def fault(
        self, cause: str, line: int | None = None, is_limit: bool = False
    ) -> FormatError | LimitError:
        return fault(Place(self.name, line), cause, is_limit)

    def warn(self, message: str) -> None:
        warn(f"{self.name}: " + message)
