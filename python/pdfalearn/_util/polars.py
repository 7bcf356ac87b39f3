"""polars, for every module of the package: `from .._util import polars as pl`.

It is imported when one of its names is first used. A forked child lacks the threads that polars
started in its parent, and would wait for them for ever. There, using a name raises an error.
"""

import os
import sys
import threading
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from . import FIRST_PROCESS

# The seconds that a forked child gives polars for a task of under a millisecond.
_PATIENCE = 5.0


@cache
def _would_hang(polars: ModuleType, process: int) -> bool:
    """Tries both of polars' engines, if the process may be a forked one."""
    multiprocessing = sys.modules.get("multiprocessing")
    if process == FIRST_PROCESS and not (multiprocessing and multiprocessing.parent_process()):
        return False

    def work() -> None:
        frame = polars.LazyFrame({"number": range(1000)}).sort("number", descending=True)
        frame.collect(engine="in-memory")
        frame.collect(engine="streaming")

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    return thread.is_alive()


if TYPE_CHECKING:
    from polars import *  # noqa: F403
else:

    def __getattr__(name):
        if name.startswith("__"):
            raise AttributeError(name)
        import polars

        if _would_hang(polars, os.getpid()):
            raise RuntimeError(
                "this process was forked from one that had used polars, which would hang here: "
                'start workers with "spawn", as in multiprocessing.get_context("spawn")'
            )
        return getattr(polars, name)
