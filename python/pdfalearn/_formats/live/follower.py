"""Follows a log file through rotations, copies and restarts, so that each line is read once.

A file is known by its content, and not by its name or its inode. Each file from which events were
read has a `Cursor`, which fits whichever file has the same bytes up to its offset. That may be the
live file, a longer copy of it, or what rotation made of it, packed or not. A rotated file that no
cursor fits, and that was not there from the start, has not been read. The same rules serve while
the log is followed and between two runs.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ..._util.messages import warn
from .chunks import BLOCK_BYTES, Consumer, LineCounter
from .rotation import SIGNATURE_BYTES, UNPACKING_ERRORS, Entry, LogFile, neighbours, signature

# A file may be out of sight while it is renamed, so this many records outlive their files.
_SPARE_RECORDS = 20


@dataclass
class Cursor(LineCounter):
    """How far a file has been read.

    Attributes:
        signature: Of the first and the last bytes before `offset`.
        head: The file's `LogFile.head`, which recognizes a copy that is shorter than `offset`.
        inode: That of the live file, when this one was it.
        is_live: Whether the live file may still be this one.
    """

    offset: int = 0
    signature: str = signature(b"", b"")
    head: list[int] = field(default_factory=list)
    inode: int = 0
    is_live: bool = True


@dataclass
class Progress:
    """How far a log has been read. It is saved between runs.

    Attributes:
        finished: The digests of the rotated files that need no more reading.
        has_started: Whether the files that were there from the start are among those.
        inode: That of the live file, at the last look.
        carried: In hexadecimal, half a line that rotation by copying cut from its other half.
    """

    cursors: list[Cursor] = field(default_factory=list)
    finished: list[str] = field(default_factory=list)
    has_started: bool = False
    inode: int = 0
    carried: str = ""


class Follower:
    """A log file, with the files that rotation makes of it.

    Args:
        follow: Whether to wait for more at the end.
        is_complete: Whether nothing more will be written, so that a last line needs no end.
        is_header: Whether a line names the columns, and so starts a file afresh.
    """

    def __init__(
        self,
        path: Path,
        progress: Progress,
        max_line_bytes: int,
        follow: bool,
        is_complete: bool,
        is_header: Callable[[bytes], bool],
    ) -> None:
        self._path, self._progress, self._limit = path, progress, max_line_bytes
        self._follow, self._is_complete, self.has_ended = follow, is_complete, False
        self._is_header = is_header
        # The live file and the one before it stay open, in case they are moved out of sight.
        self._held: list[IO[bytes]] = []
        # The versions of the files at the last look, and those of the finished files.
        self._seen: list[object] = []
        self._passed: set[object] = set()
        if not progress.has_started:
            path.stat()

    def poll(self, consume: Consumer, patience: float) -> Iterator[None]:
        entries = self._look()
        versions = self._versions(entries)
        if versions == self._seen:
            time.sleep(patience)
            return
        with ExitStack() as stack:
            files = self._open(entries, stack)
            if self._has_rotated(entries) or not (
                yield from self._read_all(files, entries, consume)
            ):
                return
        self._seen, self.has_ended = versions, not self._follow

    def close(self) -> None:
        for file in self._held:
            file.close()

    def _look(self) -> list[Entry]:
        """The neighbours, and then the live file if there is one."""
        progress = self._progress
        entries = neighbours(self._path, progress.inode, {c.inode for c in progress.cursors})
        with suppress(FileNotFoundError):
            live = Entry(self._path, self._path.stat(), False)
            if self._path.is_symlink():
                entries = [e for e in entries if not os.path.samestat(e.stat, live.stat)]
            entries.append(live)
        return entries

    def _versions(self, entries: list[Entry]) -> list[object]:
        sizes = (os.fstat(file.fileno()).st_size for file in self._held)
        return [self._path, *(entry.version for entry in entries), *sizes]

    def _has_rotated(self, entries: list[Entry]) -> bool:
        """Whether a file of the log has come, gone or been renamed since `entries` were listed."""
        before, now = (
            [(e.path, e.stat.st_ino) for e in listing if e.is_rotated or e.path == self._path]
            for listing in (entries, self._look())
        )
        return before != now

    def _open(self, entries: list[Entry], stack: ExitStack) -> list[LogFile]:
        """The files that may have new lines, in the order in which they were written."""
        files, live = [], []
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.path == self._path:
                    live = [LogFile(self._path, self._hold(), False, is_live=True)]
                elif entry.version not in self._passed:
                    files += self._open_neighbour(entry, stack)
        listed = {entry.stat.st_ino for entry in entries} | {file.inode for file in live}
        files, next_place = [*files, *live], 0
        for held in self._held:
            if os.fstat(held.fileno()).st_ino not in listed:
                moved = LogFile(self._path, held, True)
                # If it was packed or replaced, the files before its copy are older than it.
                copies = (i for i, file in enumerate(files) if _is_copy(file, moved))
                place = max(next(copies, 0), next_place)
                files.insert(place, moved)
                next_place = place + 1
        return files

    def _open_neighbour(self, entry: Entry, stack: ExitStack) -> list[LogFile]:
        try:
            raw = stack.enter_context(entry.path.open("rb"))
            file = LogFile(entry.path, raw, entry.is_rotated)
        except FileNotFoundError:
            raise
        except UNPACKING_ERRORS as error:
            self._passed.add(entry.version)
            if entry.is_rotated and self._progress.has_started:
                warn(f"{entry.path}: any new lines in it are lost, as it cannot be read: {error}")
            return []
        if file.is_packed and file.digest in self._progress.finished:
            self._passed.add(entry.version)
        return [file]

    def _hold(self) -> IO[bytes]:
        file = self._path.open("rb", buffering=0)
        if self._held and os.path.sameopenfile(file.fileno(), self._held[-1].fileno()):
            file.close()
        else:
            self._held.append(file)
        while len(self._held) > 2:
            self._held.pop(0).close()
        return self._held[-1]

    def _read_all(
        self, files: list[LogFile], entries: list[Entry], consume: Consumer
    ) -> Generator[None, None, bool]:
        """Returns whether it got to the end, which a rotation meanwhile prevents."""
        progress = self._progress
        if not progress.has_started:
            self._pass_over_history(files)
        # The cursors that fit a rotated file.
        rotated: list[Cursor] = []
        heads = [file.head for file in files if not file.is_live]
        for index, file in enumerate(files):
            if not file.is_live:
                cursor, end = self._neighbour_cursor(file), None
                rotated += [cursor] if cursor and file.is_rotated else []
            elif self._has_rotated(entries):
                return False
            else:
                # What came since the listing may follow lines that an older file got since, too.
                cursor, end = self._live_cursor(file, rotated, heads), entries[-1].stat.st_size
                if not rotated and all(c.inode != progress.inode for c in progress.cursors):
                    self._warn_if_out_of_sight(files, file)
                progress.inode = file.inode
            later = files[index + 1 :]
            if file.was_cut() or (
                cursor and not (yield from self._read(file, cursor, end, later, consume))
            ):
                return False
        room = len(entries) + _SPARE_RECORDS
        progress.cursors, progress.finished = progress.cursors[-room:], progress.finished[-room:]
        return True

    def _warn_if_out_of_sight(self, files: list[LogFile], live: LogFile) -> None:
        """A file that had no event at the last look has no cursor, so only its inode tells."""
        before = self._progress.inode
        if before and not any(file.inode == before or file.is_rotated for file in files):
            warn(
                f"{live.name} was replaced before it had an event. If it was rotated to another "
                "folder, any lines that it got are lost: link that folder beside it as old"
            )

    def _pass_over_history(self, files: list[LogFile]) -> None:
        """The log starts with the live file, or with the one that release 0.2.0 was reading."""
        progress = self._progress
        fitting = [
            i for i, file in enumerate(files) if any(_fits(c, file) for c in progress.cursors)
        ]
        history = files[: fitting[-1]] if fitting else files
        progress.finished = [file.digest for file in history if file.is_rotated]
        progress.has_started = True

    def _neighbour_cursor(self, file: LogFile) -> Cursor | None:
        """Where to read on in a file other than the live one, if at all."""
        progress = self._progress
        is_finished = file.digest in progress.finished
        cursors = [c for c in reversed(progress.cursors) if c.is_live or not is_finished]
        if found := next((cursor for cursor in cursors if _fits(cursor, file)), None):
            return found
        if not file.is_rotated:
            return None
        # A rotated file may start as an older one did. One that the live file replaced is no other.
        was_live = file.name == str(self._path)
        if is_finished or any(
            (c.is_live or was_live) and _is_earlier_copy(file, c) for c in cursors
        ):
            self._finish(file)
            return None
        return Cursor(inode=progress.inode)

    def _live_cursor(
        self, file: LogFile, rotated: list[Cursor], heads: list[list[int]]
    ) -> Cursor | None:
        """Where to read on in the live file. `None` waits for a copy that is being written."""
        cursors = [cursor for cursor in reversed(self._progress.cursors) if cursor.is_live]
        found = next((cursor for cursor in cursors if _fits(cursor, file)), None)
        missing = [] if found else [cursor for cursor in cursors if cursor not in rotated]
        may_grow = len(file.head) > 1 or not self._is_complete
        if file.was_cut() or (may_grow and any(_is_earlier_copy(file, c) for c in missing)):
            return None
        for cursor in missing:
            if not any(head and head[:2] == cursor.head[:2] for head in heads):
                warn(
                    f"{file.name} was cut or replaced after line {cursor.lines:,}, and no copy of "
                    "it lies beside it, so any later lines of it are lost"
                )
        for cursor in cursors:
            cursor.is_live = cursor is found
        found = found or Cursor()
        found.inode = file.inode
        return found

    def _read(
        self,
        file: LogFile,
        cursor: Cursor,
        end: int | None,
        later: list[LogFile],
        consume: Consumer,
    ) -> Generator[None, None, bool]:
        """Reads on to `end`, or to that of the file. Returns `False` if it was cut meanwhile."""
        progress = self._progress
        successor = next(
            (f for f in later if (f.is_rotated or f.is_live) and _follows(f, file)), None
        )
        # Rotation by copying keeps the writer's file, in which a half-written line goes on.
        goes_on = (
            successor is not None
            and later[-1].inode == cursor.inode
            and not self._is_header(successor.start.partition(b"\n")[0])
        )
        is_over = not goes_on and (successor is not None or self._is_complete)
        carried = b"" if cursor.offset else bytes.fromhex(progress.carried)
        (first, last), pending, offset = file.ends(cursor.offset), carried, cursor.offset
        while True:
            try:
                block = file.read(
                    offset, BLOCK_BYTES if end is None else min(max(end - offset, 0), BLOCK_BYTES)
                )
            except UNPACKING_ERRORS as error:
                if not file.is_packed:
                    raise
                warn(f"{file.name}: its lines after line {cursor.lines:,} are lost: {error}")
                block = b""
            if file.was_cut(cursor.offset, last):
                return False
            pending, offset = pending + block, offset + len(block)
            if not block and not (is_over and pending):
                break
            used = cursor.feed(file.name, pending, not block, self._limit, consume)
            if used > len(carried):
                new = memoryview(pending)[len(carried) : used]
                first = (first + new[:SIGNATURE_BYTES])[:SIGNATURE_BYTES]
                last = (last + new[-SIGNATURE_BYTES:])[-SIGNATURE_BYTES:]
                self._advance(cursor, len(new), signature(first, last), file)
            if carried:
                carried = carried[used:]
                progress.carried = carried.hex()
            pending = pending[used:]
            yield
            if not block:
                break
        if goes_on and pending:
            progress.carried, pending = pending.hex(), b""
            if cursor.offset:
                self._advance(cursor, offset - cursor.offset, signature(*file.ends(offset)), file)
        if file.is_rotated and not pending and (file.is_packed or (goes_on and not cursor.offset)):
            self._finish(file)
        return True

    def _advance(self, cursor: Cursor, size: int, digest: str, file: LogFile) -> None:
        cursor.offset, cursor.signature, cursor.head = cursor.offset + size, digest, file.head
        others = [other for other in self._progress.cursors if other is not cursor]
        self._progress.cursors = [*others, cursor]

    def _finish(self, file: LogFile) -> None:
        others = [digest for digest in self._progress.finished if digest != file.digest]
        self._progress.finished = [*others, file.digest]


def _fits(cursor: Cursor, file: LogFile) -> bool:
    if cursor.head and not file.starts_like(cursor.head):
        return False
    with suppress(*UNPACKING_ERRORS):
        return signature(*file.ends(cursor.offset)) == cursor.signature
    return False


def _is_copy(file: LogFile, original: LogFile) -> bool:
    """Whether `file` has all the first lines of `original`."""
    return bool(original.head) and file.head[: len(original.head)] == original.head


def _is_earlier_copy(file: LogFile, cursor: Cursor) -> bool:
    """Whether `file` starts as the cursor's file did, and ends before its offset."""
    with suppress(*UNPACKING_ERRORS):
        return file.starts_like(cursor.head) and not file.read(cursor.offset - 1, 1)
    return False


def _follows(later: LogFile, file: LogFile) -> bool:
    """Whether the writer has moved on to `later`. A copy, or only the same header, is no sign."""
    return bool(later.head) and not (file.head and later.starts_like(file.head))
