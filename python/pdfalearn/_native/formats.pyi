import os
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from . import Job, Sample

__all__ = [
    "INTEGER",
    "OVERFLOW",
    "Lines",
    "Names",
    "Source",
    "encode_integers",
    "encode_texts",
    "gather_sample",
    "group_cases",
    "join_stamps",
    "merge_names",
    "probe_stamps",
    "time_gaps",
    "time_steps",
    "with_durations",
    "write_traces",
]

INTEGER: str
OVERFLOW: str

_Codes: TypeAlias = NDArray[np.uint32]
# A sample, the number of traces in its header, and its labels with each row's index into them.
_Traces: TypeAlias = tuple[Sample, int | None, tuple[tuple[str, ...], NDArray[np.uint32]] | None]
# Each column as names and codes, as those and numbers, or as chunks of text; and each row's line.
_Table: TypeAlias = tuple[list[Any], Lines]
# A table, each column's XES types, and the keys that were seen.
_Scope: TypeAlias = tuple[_Table, list[set[str]], set[str]]

@final
class Lines:
    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> int: ...

@final
class Names:
    def __new__(cls, values: Iterable[object]) -> Names: ...
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int, /) -> str: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.intp], /) -> Names: ...
    def __iter__(self) -> Iterator[str]: ...
    @property
    def nbytes(self) -> int: ...
    def spread(self, parts: int) -> _Codes: ...
    def isascii(self) -> bool: ...

@final
class Source:
    def __new__(
        cls,
        path: str | os.PathLike[str],
        file: IO[bytes] | None,
        max_line_bytes: int,
        max_xml_depth: int,
        max_unpacked_bytes: int | None,
    ) -> Source: ...
    def decode_as(self, encoding: str) -> None: ...
    def is_gzipped(self) -> bool: ...
    def ends_in_line_end(self) -> bool: ...
    def read_bytes(self, job: Job) -> bytes: ...
    def read_lines(self) -> str | None: ...
    def head(self) -> bytes: ...
    def is_exhausted(self) -> bool: ...
    def read_words(self, format: str, collapse: bool, job: Job) -> _Traces: ...
    def read_abbadingo(
        self, labels: bool, mark: int | None, categorical: bool | None, collapse: bool, job: Job
    ) -> _Traces: ...
    def read_csv(
        self,
        header: list[str],
        first_line: int,
        dialect: tuple[int, bool, bool, bool | None],
        columns: list[tuple[int, str]],
        job: Job,
    ) -> _Table: ...
    def read_xes(
        self, trace_keys: list[tuple[str, str]], event_keys: list[tuple[str, str]], job: Job
    ) -> tuple[_Scope, _Scope, NDArray[np.uint32]]: ...

def encode_texts(chunks: Iterable[tuple[str, _Codes]]) -> tuple[Names, _Codes]: ...
def encode_integers(values: NDArray[np.int64] | _Codes) -> tuple[NDArray[np.int64], _Codes]: ...
def merge_names(parts: Sequence[Names]) -> tuple[Names, _Codes]: ...
def join_stamps(days: Names, codes: _Codes, numbers: NDArray[np.int64]) -> str: ...
def probe_stamps(days: Names) -> tuple[list[str], list[int]]: ...
def group_cases(
    owners: _Codes, nb_cases: int, times: NDArray[np.int64] | None, job: Job
) -> tuple[_Codes, _Codes, NDArray[np.uintp], int]: ...
def gather_sample(
    symbols: Iterable[str | int], codes: _Codes, rows: _Codes, offsets: NDArray[np.uintp], job: Job
) -> Sample: ...
def time_gaps(
    times: NDArray[Any], rows: _Codes, scale: tuple[float, float], job: Job
) -> NDArray[np.float64]: ...
def with_durations(
    sample: Sample,
    times: NDArray[Any],
    rows: _Codes,
    scale: tuple[float, float],
    seconds: bool,
    job: Job,
) -> Sample: ...
def time_steps(
    owners: NDArray[np.uint32], nb_cases: int, times: NDArray[np.int64]
) -> list[int]: ...
def write_traces(
    sample: Sample, path: str | os.PathLike[str], format: str, labels: list[str] | None, job: Job
) -> None: ...
