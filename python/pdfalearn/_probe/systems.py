"""The kinds of system that can be probed, behind one interface."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeAlias

from .._data.symbols import Symbol
from .._util import checks
from .program import Program, check_lines

DEFAULT_TIMEOUT = 60.0


class System(Protocol):
    """Something that can be put back in its initial state, and answers inputs."""

    def reset(self) -> object: ...

    def step(self, input: Any, /) -> Symbol: ...


class SUL(Protocol):
    """AALpy's system under learning."""

    def pre(self) -> object: ...

    def post(self) -> object: ...

    def step(self, input: Any, /) -> object: ...


Command: TypeAlias = Sequence[str | os.PathLike[str]]


class _FromSUL:
    """Calls `pre` before each run and `post` after it. Its outputs may be any values."""

    def __init__(self, sul: SUL) -> None:
        self._sul, self._is_running = sul, False

    def reset(self) -> None:
        self.__exit__()
        self._sul.pre()
        self._is_running = True

    def step(self, input: Symbol) -> Symbol:
        output = self._sul.step(input)
        return output if type(output) is int else str(output)

    def __enter__(self) -> _FromSUL:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_running:
            self._is_running = False
            self._sul.post()


def connect(
    system: Any, inputs: Sequence[Symbol], reset: str | None, timeout: float | None
) -> AbstractContextManager[System]:
    """`system` as a `System`, for the length of a `with`. Nothing is started yet."""
    if isinstance(system, list | tuple):
        return _program(system, inputs, reset, timeout)
    if isinstance(system, type):
        raise TypeError(f"system must be an instance, such as {system.__name__}(), not the class")
    is_sul = _has(system, "pre", "post", "step")
    if not is_sul and not _has(system, "reset", "step"):
        raise TypeError(
            "system must have the methods reset() and step(input), or be an AALpy SUL, or a "
            f'command as a list such as ["python", "adapter.py"], not {type(system).__name__}'
        )
    for name, value in ("reset", reset), ("timeout", timeout):
        if value is not None:
            raise ValueError(checks.about(name, "applies only to a system that is a command"))
    return _FromSUL(system) if is_sul else nullcontext(system)


def _has(system: object, *methods: str) -> bool:
    return all(callable(getattr(system, method, None)) for method in methods)


def _program(
    command: Command, inputs: Sequence[Symbol], reset: str | None, timeout: float | None
) -> Program:
    if not command:
        raise ValueError("the command is empty")
    reset = "reset" if reset is None else checks.instance("reset", reset, str)
    timeout = DEFAULT_TIMEOUT if timeout is None else checks.real("timeout", timeout)
    if not timeout > 0:
        raise ValueError(checks.about("timeout", f"must be above 0 seconds, not {timeout:g}"))
    check_lines(inputs, reset)
    words = [os.fspath(word) for word in command]
    return Program(words, reset, min(timeout, threading.TIMEOUT_MAX))
