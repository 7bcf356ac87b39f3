"""The files that a path, a list of paths or a folder stands for."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..._util.messages import Place, fault, listing

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class File(NamedTuple):
    """A file to read.

    Attributes:
        constants: The columns that `key=value` folders above the file give all its rows.
        id: Its name, or its path if another of the files has that name too.
        is_part: Whether it is one of a folder of Parquet, which holds one table.
    """

    path: Path
    constants: dict[str, str]
    id: str = ""
    is_part: bool = False


def files(paths: Paths) -> list[File]:
    if isinstance(paths, io.IOBase):
        raise TypeError("expected a path or a list of paths, not an open file")
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    found: list[File] = []
    for path in map(Path, paths if several else [paths]):  # type: ignore[arg-type]
        found += _in_folder(path) if path.is_dir() else [File(path, {})]
    if not found:
        raise ValueError("the list of files is empty")
    names = Counter(file.path.name for file in found)
    return [f._replace(id=f.path.name if names[f.path.name] == 1 else str(f.path)) for f in found]


def _in_folder(folder: Path) -> list[File]:
    """Its Parquet files or, if it has none, all its files, which must then be of one kind."""
    from urllib.parse import unquote

    def naturally(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", str(path))]

    found = []
    for path in sorted(folder.rglob("*"), key=naturally):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(map(_is_hidden, steps)):
            pairs = (unquote(step).partition("=") for step in steps[:-1] if "=" in step)
            values = {key: v.replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, v in pairs}
            found.append(File(path, values))
    if parts := [file._replace(is_part=True) for file in found if _is_parquet(file.path)]:
        # Spark and Hive keep unfinished parts under names that start with an underscore.
        steps_of = {file.path: file.path.relative_to(folder).parts for file in parts}
        found = [
            f for f in parts if not any(s[0] == "_" and "=" not in s for s in steps_of[f.path])
        ]
    elif len(kinds := {_kind(file.path) for file in found}) > 1:
        cause = f"this folder holds files of the kinds {listing(sorted(kinds))}"
        raise fault(Place(str(folder)), cause + ": give a list of those to read")
    if not found:
        raise fault(Place(str(folder)), "this folder holds no file")
    return found


def _is_hidden(name: str) -> bool:
    """Whether a system or a program made it for its own use."""
    return bool(re.fullmatch(r"\.[^=]*|~\$.*|_SUCCESS|__MACOSX|Thumbs\.db|desktop\.ini", name))


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or ".parquet" in path.suffixes


def _kind(path: Path) -> str:
    """Its suffix, without what packing and the rotation of logs add."""
    return Path(re.sub(r"([.-][\d._-]*)?(\.gz)?$", "", path.name.lower())).suffix or "no suffix"
