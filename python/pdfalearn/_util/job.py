"""The threads and the progress bar of one call into the core."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from .. import _native
from . import checks

_MAX_THREADS = 1024
# A bar that nobody asked for appears only after this many seconds.
_PATIENCE = 1.0


class Bar:
    """A progress bar that costs nothing, not even an import, until the call has taken a while."""

    def __init__(self, label: str, delay: float) -> None:
        self._label = label
        self._due = time.monotonic() + delay
        self._bar: Any = None

    def show(self, done: int, total: int, note: Callable[[], str] | None = None) -> None:
        """`note` gives text for the end of the bar."""
        if self._bar is None:
            if time.monotonic() < self._due:
                return
            # The text bar works in notebooks too, and needs no widgets.
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {elapsed}{postfix}"
            self._bar = tqdm(desc=self._label, total=1.0, leave=False, bar_format=layout)
        self._bar.n = min(done / total, 1.0) if total else 0.0
        if note is not None:
            self._bar.set_postfix_str(note(), refresh=False)
        self._bar.update(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def bar(label: str, progress: bool | None) -> Bar | None:
    """The bar that `progress` asks for: with `None`, one on a terminal or in a notebook."""
    if progress is None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return Bar(label, _PATIENCE) if watched else None
    return Bar(label, 0.0) if checks.flag("progress", progress) else None


def job(label: str, threads: int | None = None, progress: bool | None = None) -> _native.Job:
    """What every heavy native call takes as its last argument."""
    if threads is not None:
        threads = checks.integer("threads", threads, 1, _MAX_THREADS)
    return _native.Job(threads, bar(label, progress))


Advance: TypeAlias = Callable[[int, int], None]


@contextmanager
def stages(label: str, progress: bool | None) -> Iterator[Advance]:
    """One bar for work of many calls. It gives a function of the stages done and their total."""
    shown = bar(label, progress)
    try:
        yield shown.show if shown else lambda done, total: None
    finally:
        if shown:
            shown.close()
