"""Formats that are not read. Each is refused by name, since it would make nonsense as lines."""

import re

from ..._util.messages import phrase
from .source import Source

_PROLOG = rb"\s*(?:<[?!][^>]*>\s*)*"
_OCEL = phrase(
    "an object-centric event log (OCEL), whose events have no one case. Flatten it with "
    "pm4py's ocel_flattening, or export it as CSV and give {case=} with {case_pattern=}"
)
# What the start of such a file looks like, and what to say.
_FOREIGN = {
    rb"BZh[1-9]1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd": (
        "packed with bzip2, xz or zstd. Unpack it, or use gzip"
    ),
    rb"SQLite format 3\0": "an SQLite database. Query it into a data frame, for Sample.from_frame",
    rb"(?i)\s*(?:%.*\s+)*@relation\s": "an ARFF table of Weka. Save it as CSV",
    _PROLOG + rb"<WorkflowLog[\s>]": "an MXML log. Convert it to XES, with ProM or Disco",
    _PROLOG
    + rb"<log[\s>](?s:(?!<trace).){0,4000}?<(?:object-types|event-types|events|objects)\b": _OCEL,
    rb'\s*\{\s*"(?:ocel:(?:global-\w+|events|objects)|objectTypes|eventTypes)"': _OCEL,
    rb"\s*(?:#.*\s+)*finite (?:stochastic )?language\s*[\r\n]": (
        "a language file such as .slang. Convert its log to XES, or give it to Sample with counts="
    ),
}
_SPMF_LINE = re.compile(rb".*\s-1\s+-2\s*")
_OTHER_XML = re.compile(_PROLOG + rb"<(?![\w.-]+:log[\s>/]|log[\s>/])([A-Za-z][\w:.-]*)[^<]*>\s*<")


def refuse_foreign(source: Source, named: str | None) -> None:
    """`named` is the format that the file's name states."""
    start = source.head[:8192]
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, start):
            raise source.fault("this is " + what)
    if named is not None:
        return
    lines = [line for line in source.whole_lines[:50] if not line.startswith((b"@", b"#", b"%"))]
    if lines and all(_SPMF_LINE.fullmatch(line) for line in lines):
        raise source.fault(
            phrase(
                "this is a sequence database of SPMF, where -1 ends an itemset and -2 a sequence. "
                'Remove those, or give {format="lines"} and then sample.map({"-1": None, "-2": '
                "None})"
            )
        )
    found = _OTHER_XML.match(start)
    if found and (source.path.suffix.lower() == ".xml" or b"xmlns" in found[0]):
        raise source.fault(f"this is XML with the root <{found[1].decode()}>. Convert it to XES")
