"""The files that a path, a list of paths or a folder stands for."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..._util.messages import Place, fault

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class File(NamedTuple):
    """`constants` are the columns that `key=value` folders above the file give all its rows."""

    path: Path
    constants: dict[str, str]


def files(paths: Paths) -> list[File]:
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    found: list[File] = []
    for path in map(Path, paths if several else [paths]):  # type: ignore[arg-type]
        found += _parquet_parts(path) if path.is_dir() else [File(path, {})]
    if not found:
        raise ValueError("the list of files is empty")
    return found


def _parquet_parts(folder: Path) -> list[File]:
    from urllib.parse import unquote

    def naturally(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", str(path))]

    parts = []
    for path in sorted(folder.rglob("*"), key=naturally):
        steps = path.relative_to(folder).parts
        # Spark and Hive keep markers and unfinished parts under such names.
        if path.is_file() and not any(s[0] in "._" and "=" not in s for s in steps):
            with path.open("rb") as file:
                is_parquet = file.read(4) == b"PAR1" or ".parquet" in path.suffixes
            pairs = (unquote(step).partition("=") for step in steps[:-1] if "=" in step)
            values = {key: v.replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, v in pairs}
            parts += [File(path, values)] * is_parquet
    if not parts:
        raise fault(
            Place(str(folder)), "this folder holds no Parquet file. Give a list of its files"
        )
    return parts
