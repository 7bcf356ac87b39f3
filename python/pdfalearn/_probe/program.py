"""A system that is another program, which answers each line of input with a line of output."""

from __future__ import annotations

import contextlib
import queue
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import IO

from .._data.symbols import Symbol
from .._util.messages import phrase, quote

_MAX_LINE = 1 << 16
# Seconds to listen for a second line after the first reply of all, and after the first to each
# input. A line too many would shift every later answer to the wrong input.
_FIRST_PAUSE, _PAUSE = 0.25, 0.01
# At a reset it listens again, for twice as long as a reply has taken, if that costs under this
# share of the time. A slow program that is one line ahead shows it in no other way.
_LISTENING_SHARE = 0.05
# Seconds that a program gets to exit, once its input is closed and again once it is told to.
_EXIT_PATIENCE = 1.0


def check_lines(inputs: Sequence[Symbol], reset: str) -> None:
    """Refuse what a program could not tell apart, or would not read as one line."""
    for text in (*map(str, inputs), reset):
        if "\n" in text or "\r" in text or len(text.encode()) > 4000:
            raise ValueError(f"{quote(text)} must be one line of at most 4,000 bytes")
    if reset in map(str, inputs):
        raise ValueError(
            phrase("{} is an input and also starts a run: choose another {reset=}", quote(reset))
        )


class ExtraLineError(RuntimeError):
    """A program wrote a line too many. The answers to its last `suspect_steps` may be shifted."""

    suspect_steps = 0


class Program:
    """Runs a command without a shell. It starts at the first `reset`, and ends with the `with`."""

    def __init__(self, command: Sequence[str], reset: str, timeout: float) -> None:
        self._command, self._reset, self._timeout = command, reset, timeout
        self._process: subprocess.Popen[bytes] | None = None
        # Whole lines, and then a piece with no line end: empty at the end of the output.
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._sent: set[str] = set()
        # When the program was last known to be in step, and the steps and the slowest reply since.
        self._checked, self._unchecked_steps, self._slowest = time.monotonic(), 0, 0.0

    def reset(self) -> None:
        if self._process and self._pause() < _LISTENING_SHARE * (time.monotonic() - self._checked):
            self._check_in_step(self._pause(), "at the end of a run")
        self._exchange(self._reset)

    def _pause(self) -> float:
        return max(2 * self._slowest, _PAUSE)

    def _check_in_step(self, seconds: float, when: str) -> None:
        self._expect_silence(seconds, when)
        self._checked, self._unchecked_steps, self._slowest = time.monotonic(), 0, 0.0

    def step(self, input: Symbol) -> str:
        line = self._exchange(str(input))
        try:
            output = line.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            problem = f"answered {quote(input)} with bytes that are not UTF-8: {line[:40]!r}"
            raise self._error(problem) from None
        if not output:
            raise self._error(f"answered {quote(input)} with an empty line: give silence a name")
        return output

    def _exchange(self, text: str) -> bytes:
        process = self._process = self._process or self._start()
        asked = time.monotonic()
        assert process.stdin is not None
        # If the program has died, its last words and its status say more than the broken pipe.
        with contextlib.suppress(OSError):
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
        try:
            line = self._lines.get(timeout=self._timeout)
        except queue.Empty:
            raise TimeoutError(
                phrase(
                    "{} did not answer {} within {} seconds: it must write a whole line and flush "
                    "it; if it is just slow, raise {timeout=}",
                    quote(self._command[0]),
                    quote(text),
                    f"{self._timeout:g}",
                )
            ) from None
        if not line.endswith(b"\n"):
            raise self._error(f"{self._breakdown(process, line)} when it was given {quote(text)}")
        # The first reply also waits for the program to start.
        self._slowest = max(self._slowest, (time.monotonic() - asked) * bool(self._sent))
        pause = 0 if text in self._sent else _PAUSE if self._sent else _FIRST_PAUSE
        self._sent.add(text)
        when = f"after its answer to {quote(text)}"
        if pause >= self._pause():
            self._check_in_step(pause, when)
        else:
            self._expect_silence(pause, when)
            self._unchecked_steps += text != self._reset
        return line

    def _expect_silence(self, seconds: float, when: str) -> None:
        try:
            extra = self._lines.get(timeout=seconds)
        except queue.Empty:
            return
        if not extra:
            self._lines.put(extra)
            return
        line = quote(extra.decode(errors="replace").strip())
        error = ExtraLineError(
            f"{quote(self._command[0])} wrote the extra line {line} {when}, so answers may have "
            "been taken for the wrong inputs: it must write one line for each that it reads, and "
            "send all else to standard error"
        )
        error.suspect_steps = self._unchecked_steps
        raise error

    def _breakdown(self, process: subprocess.Popen[bytes], piece: bytes) -> str:
        if len(piece) >= _MAX_LINE:
            return f"wrote a line of over {_MAX_LINE:,} bytes"
        try:
            status = process.wait(_EXIT_PATIENCE)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def _error(self, problem: str) -> RuntimeError:
        return RuntimeError(f"{quote(self._command[0])} {problem}")

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # A pipe has no time limit on every platform, but a queue has.
        threading.Thread(target=self._listen, args=[process.stdout], daemon=True).start()
        return process

    def _listen(self, output: IO[bytes]) -> None:
        with output:
            # A few waiting lines are proof of a fault, and a flood must not fill the memory.
            while self._lines.qsize() < 1000:
                self._lines.put(line := output.readline(_MAX_LINE))
                if not line.endswith(b"\n"):
                    break

    def __enter__(self) -> Program:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if (process := self._process) is None:
            return
        assert process.stdin is not None
        try:
            if error is None:
                self._check_in_step(max(_FIRST_PAUSE, self._pause()), "after its last answer")
        finally:
            for stop in process.stdin.close, process.terminate, process.kill:
                with contextlib.suppress(OSError):
                    stop()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_EXIT_PATIENCE)
