import os
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, TypeAlias, TypedDict, final, overload, type_check_only

import numpy as np
from numpy.typing import NDArray

from . import FormatError, Job, LimitError, Sample

__all__ = [
    "INTEGER",
    "OVERFLOW",
    "Json",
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

@type_check_only
class _Coded(TypedDict):
    names: Names
    codes: _Codes

@type_check_only
class _CodedIntegers(TypedDict):
    names: NDArray[np.int64]
    codes: _Codes

@type_check_only
class _Table(TypedDict):
    # Each has `names` and `codes`, or `days` and `numbers`, or `chunks`, as its form says.
    columns: list[Any]
    lines: Lines

@type_check_only
class _Traces(TypedDict):
    sample: Sample
    declared: int | None
    label_names: tuple[str, ...] | None
    label_codes: _Codes | None

@type_check_only
class _CsvShape(TypedDict):
    header: list[str]
    first_line: int
    separator: str
    has_header: bool
    open_ended: bool
    quotes: bool | None

@type_check_only
class _CsvRows(TypedDict):
    table: _Table
    unclosed_line: int | None

@type_check_only
class _Scope(TypedDict):
    table: _Table
    types: list[set[str]]
    keys_seen: set[str]

@type_check_only
class _XesLog(TypedDict):
    traces: _Scope
    events: _Scope
    owners: _Codes

@type_check_only
class _JsonPath(TypedDict):
    parent: int
    key: str
    objects: int
    scalars: int
    is_list: bool
    values: list[str]
    is_crowded: bool

@type_check_only
class _JsonSurvey(TypedDict):
    paths: list[_JsonPath]
    faults: list[FormatError | LimitError]

@type_check_only
class _JsonLevel(TypedDict):
    path: int
    columns: list[tuple[list[int], str]]

@type_check_only
class _JsonPicked(TypedDict):
    table: _Table
    owners: _Codes

@type_check_only
class _Probes(TypedDict):
    texts: list[str]
    clocks: list[int]

@type_check_only
class _Steps(TypedDict):
    rises: int
    ties: int
    falls: int

@type_check_only
class _Cases(TypedDict):
    cases: _Codes
    rows: _Codes
    offsets: NDArray[np.uintp]
    ties: int

@final
class Json:
    def __new__(cls) -> Json: ...
    def add(self, source: Source, by_line: bool, job: Job) -> None: ...
    def survey(self, dotted: list[str], is_tolerant: bool, job: Job) -> _JsonSurvey: ...
    def pick(self, levels: list[_JsonLevel], job: Job) -> list[_JsonPicked]: ...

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
        first_line: int,
    ) -> Source: ...
    def decode_as(self, label: str) -> bool: ...
    def skip_comments(self, prefix: str) -> None: ...
    def is_gzipped(self) -> bool: ...
    def ends_in_line_end(self) -> bool: ...
    def read_bytes(self, job: Job) -> bytes: ...
    def read_lines(self) -> str | None: ...
    def head(self) -> bytes: ...
    def is_exhausted(self) -> bool: ...
    def read_traces(
        self,
        format: str,
        labels: bool,
        mark: int | None,
        categorical: bool | None,
        collapse: bool,
        job: Job,
    ) -> _Traces: ...
    def read_csv(self, shape: _CsvShape, columns: list[tuple[int, str]], job: Job) -> _CsvRows: ...
    def read_xes(
        self, trace_keys: list[tuple[str, str]], event_keys: list[tuple[str, str]], job: Job
    ) -> _XesLog: ...

def encode_texts(chunks: Iterable[tuple[str, _Codes]]) -> _Coded: ...
def encode_integers(values: NDArray[np.int64] | _Codes) -> _CodedIntegers: ...
def merge_names(parts: Sequence[Names]) -> _Coded: ...
def join_stamps(days: Names, codes: _Codes, numbers: NDArray[np.int64]) -> str: ...
def probe_stamps(days: Names) -> _Probes: ...
def group_cases(
    owners: _Codes, nb_cases: int, times: NDArray[np.int64] | None, job: Job
) -> _Cases: ...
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
def time_steps(owners: NDArray[np.uint32], nb_cases: int, times: NDArray[np.int64]) -> _Steps: ...
def write_traces(
    sample: Sample, path: str | os.PathLike[str], format: str, labels: list[str] | None, job: Job
) -> None: ...
