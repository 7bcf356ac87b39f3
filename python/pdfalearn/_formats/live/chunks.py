"""Cuts a stream of bytes into chunks of whole lines, and follows a pipe."""

from __future__ import annotations

import io
import os
import select
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

from ..._util.messages import phrase, warn

# Enough that the fixed cost of reading a batch does not count.
BLOCK_BYTES = 1 << 22


class Chunk(NamedTuple):
    """Whole lines of a file. If it `is_last`, nothing follows, and a last line needs no end."""

    name: str
    first_line: int
    data: bytes
    is_last: bool


# Reads a chunk, and returns how many of its bytes it used. The rest come again, with what follows.
Consumer: TypeAlias = Callable[[Chunk], int]


class Input(Protocol):
    """A growing file or a pipe. `has_ended` says that no more will come."""

    has_ended: bool

    def poll(self, consume: Consumer, patience: float) -> Iterator[None]:
        """Hands on what is new, and yields after each chunk. It may wait `patience` seconds."""

    def close(self) -> None: ...


def count_lines(data: bytes, end: int | None = None) -> int:
    return data.count(b"\n", 0, end) or data.count(b"\r", 0, end)


@dataclass
class LineCounter:
    """How many lines of a stream have been used, and whether it is within one that is too long."""

    lines: int = 0
    skipping: bool = False

    def feed(self, name: str, data: bytes, is_last: bool, limit: int, consume: Consumer) -> int:
        """Hands on the whole lines of `data`, which comes next. Returns the bytes that are used."""
        # A file that is truncated under its writer starts with zeros.
        start = len(data) - len(data.lstrip(b"\0"))
        if self.skipping:
            start = data.find(b"\n") + 1 or data.find(b"\r") + 1
            if not start:
                return len(data)
            self.lines, self.skipping = self.lines + 1, False
        end = len(data) if is_last else data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        if end > start:
            lines = data[start:end]
            used = consume(Chunk(name, self.lines + 1, lines, is_last))
            self.lines += count_lines(lines, used)
            return start + used
        if len(data) - start <= limit:
            return start
        cause = "{}, line {}: skipped, as it has over {} bytes ({max_line_bytes})"
        warn(phrase(cause, name, self.lines + 1, f"{limit:,}"))
        self.skipping = True
        return len(data)


class Pipe:
    """It is read until it is closed."""

    def __init__(self, name: str, stream: io.BufferedIOBase, max_line_bytes: int) -> None:
        self._name, self._stream, self._limit = name, stream, max_line_bytes
        self._counter, self._pending, self.has_ended = LineCounter(), b"", False

    def poll(self, consume: Consumer, patience: float) -> Iterator[None]:
        if self._is_ready(patience) is False:
            return
        blocks = [self._stream.read1(BLOCK_BYTES)]
        # A pipe holds little, so a fast writer's bytes are gathered into one chunk.
        while blocks[-1] and len(blocks) < 64 and self._is_ready(0.001):
            blocks.append(self._stream.read1(BLOCK_BYTES))
        data, self.has_ended = b"".join([self._pending, *blocks]), not blocks[-1]
        used = self._counter.feed(self._name, data, self.has_ended, self._limit, consume)
        self._pending = data[used:]
        yield

    def _is_ready(self, patience: float) -> bool | None:
        """`None` where that cannot be asked: on Windows, and of a stream in memory."""
        with suppress(io.UnsupportedOperation):
            if os.name != "nt":
                return bool(select.select([self._stream], [], [], patience)[0])
        return None

    def close(self) -> None:
        if self._pending and self._counter.lines and not self.has_ended:
            warn(f"{self._name}: its last line was half written, and is lost")
        if self._name != "standard input":
            self._stream.close()
