"""Tells a file's format from its name and its first lines. It asks where two readings remain."""

import json
import re
from pathlib import Path

from .._util.messages import option, phrase
from .options import TRACE_FILES
from .source.foreign import refuse_foreign
from .source.source import Source
from .tables.header import COUNTED_HEADER, find_header, refuse_comments

_SUFFIXES = {f".{name}": name for name in (*TRACE_FILES, "csv", "parquet", "xes", "jsonl")} | {
    **dict.fromkeys((".fasta", ".fa", ".fna", ".faa"), "fasta"),
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".spice": "abbadingo",
    ".tsv": "csv",
    ".xlsx": "xlsx",
}
_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|([\w.-]+:)?log[\s/])|\s*<([\w.-]+:)?log>\s*<")
_JSON = re.compile(
    rb'[\s\[]*\{\s*"[^"]*"\s*:|\s*\[\s*[\r\n]\s*"[^"]*",?\s*[\r\n]|\s*\[\s*\[\s*("[^"]*"|\d+)\s*[,\]]'
)
_JSON_LINE = re.compile(rb'\s*(\{\s*".*\}|\[\s*"[^"]*"\s*(,.*)?\]|\[\d+(, ?\d+)+\])\s*')
_SAVED = re.compile(rb'\s*\{\s*"format"\s*:\s*"pdfalearn"')
_FASTA = re.compile(rb"\s*(;.*\s+)*>\S.*[\r\n]+[A-Za-z*-]+\s*?([\r\n]|$)")
# A time of day, or a date, near the start of a line that goes on with words.
_LOGGED = re.compile(
    rb".{0,80}?(\d\d?:\d\d:\d\d|\d{4}[-/.]\d\d[-/.]\d\d|^\d{6} \d{6} ).*[A-Za-z]{2}"
)
_CALL = re.compile(rb"[\[pid\d\]\s:.]*(?:\w+\(|<\.\.\. ).*(?:\) +=|<unfinished)")
_AS_TABLE = phrase(
    '{format="csv"} reads a table, with {case=} and {symbol=} if a row is an event, '
    "{sequence=} if it is a trace, and {header=False} if no row names the columns"
)
_LINES_SEEN = 50
# No one gives a symbol a name this long and then puts it alone on its line.
_LONGEST_NAME = 64


def format_by_name(path: Path) -> str | None:
    """The format that a name such as `log.xes.gz` or `1.pautomac.train` states."""
    return _SUFFIXES.get(telling_suffix(path))


def telling_suffix(path: Path) -> str:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    while suffixes and suffixes[-1] in (".gz", ".train", ".test"):
        suffixes.pop()
    return suffixes[-1] if suffixes else ""


def detect(source: Source) -> str:
    """The format of the file."""
    head, options = source.head, source.options
    if source.is_parquet or source.workbook is not None:
        return "parquet" if source.is_parquet else "xlsx"
    if options.pattern is not None:
        return "log"
    named = format_by_name(source.path)
    refuse_foreign(source, named)
    asked = options.case, options.symbol, options.separator, options.sequence, options.milestones
    is_table = any(asked) or options.header is not None
    if as_json := _json_format(source, named):
        return as_json
    if options.split is not None and named in (None, "csv") and not is_table:
        refuse_comments(source)
        return "lines"
    if named:
        return named
    if _XML.match(head):
        return "xes"
    lines = source.lines
    if _FASTA.match(head):
        return "fasta"
    if stated := _counted_format(source):
        return stated
    if (options.templates or options.case_pattern) and not find_header(source):
        return "log"
    if is_table or find_header(source):
        return "csv"
    seen = source.whole_lines[:_LINES_SEEN]
    if seen and all(re.fullmatch(rb"\s*\[('.*')?\]\s*", line) for line in seen):
        raise source.fault(
            phrase(
                'each line is a list: {header=False}, {separator="|"}, {sequence="1"} reads those,'
                ' and {format="lines"} takes each word as a symbol'
            )
        )
    if _is_traced(source):
        raise source.fault(
            phrase(
                'these seem to be system calls: {pattern="strace"} reads a trace for each process,'
                ' and {format="lines"} takes each word as a symbol'
            )
        )
    if _is_rectangular(seen, source.whole_lines) and not _is_logged(seen):
        raise source.fault(
            phrase(
                'this may be a table, or have a trace on each line. {}; {split=","} cuts lines at '
                'commas, and {format="lines"} at white space',
                _AS_TABLE,
            )
        )
    if _is_logged(seen):
        raise source.fault(
            phrase(
                "its lines hold times, so this seems to be a raw log. {} makes columns of them, "
                "and {templates=True} makes symbols of the messages. Otherwise {}; and "
                '{format="lines"} takes each word as a symbol',
                _as_log(source),
                _AS_TABLE,
            )
        )
    refuse_comments(source)
    if spaced := [line for line in lines if len(line.split(None, 1)) > 1]:
        if all(re.search(rb"[,;]\s+\S", line) for line in spaced[:_LINES_SEEN]):
            mark = "," if b"," in spaced[0] else ";"
            raise source.fault(
                phrase(
                    'its lines hold {}: {} cuts them there, and {format="lines"} only at white '
                    "space",
                    "commas" if mark == "," else "semicolons",
                    option("split", mark),
                )
            )
        if all(re.search(rb"\S\t+\S", line) for line in seen) and any(
            re.search(rb"\S +\S", line) for line in seen
        ):
            raise source.fault(
                phrase(
                    'its lines have both tabs and spaces: {format="lines"} cuts at both, '
                    '{split="\\t"} only at tabs, and {}',
                    _AS_TABLE,
                )
            )
        return "lines"
    longest = max((len(line.strip().decode(errors="replace")) for line in lines), default=0)
    if longest <= 1:
        return "lines"
    choice = phrase(
        'no line has a space. {format="chars"} takes each character as a symbol, and '
        '{format="lines"} takes each line as a trace of one symbol'
    )
    marks = [
        m
        for m in (",", ";", "->", ">", "|", "-")
        if 2 * sum(m.encode() in line for line in lines) > len(lines)
    ]
    if options.per_file and not marks and longest <= _LONGEST_NAME:
        return "lines"
    if longest <= _LONGEST_NAME or marks:
        raise source.fault(
            phrase(
                "{}. {} cuts the lines there. If each line is an event of one trace, give "
                '{format="csv"}, {header=False}, {case=False}, {symbol="1"}',
                choice,
                option("split", [*marks, ","][0]),
            )
        )
    source.warn(choice + '. The lines are long, so it was read as "chars"')
    return "chars"


def _json_format(source: Source, named: str | None) -> str | None:
    """`"jsonl"` if a document ends with the first line, or `"json"`, or `None` for other text."""
    is_named = named == "jsonl" or telling_suffix(source.path) == ".json"
    first = source.lines[0].strip() if source.lines else b""
    if named not in (None, "jsonl") or not (
        is_named or _JSON.match(source.head) or _JSON_LINE.fullmatch(first)
    ):
        return None
    if found := re.match(rb"//|#|```", first):
        cause = "it is not JSON: {} skips the lines that start so"
        raise source.fault(phrase(cause, option("comment", found[0].decode())), 1)
    if _SAVED.match(source.head):
        raise source.fault("this is a saved model, which opens with load, and not a file of traces")
    if len(source.lines) < 2 and (first.startswith(b"[") or not source.complete):
        return named or "json"
    try:
        json.loads(first.decode(errors="replace") or "{}", parse_int=str)
    except json.JSONDecodeError as error:
        # Unless the document goes on in the next line, or another follows it, the line is faulty.
        is_open = error.pos >= len(error.doc) or error.msg == "Extra data"
        return "json" if is_open or not named else "jsonl"
    except RecursionError:
        pass  # The reader states the limit.
    return "jsonl"


def _is_traced(source: Source) -> bool:
    """Whether most lines are calls with their results, as strace writes them."""
    seen = source.whole_lines[:_LINES_SEEN]
    return 2 * sum(1 for line in seen if _CALL.match(line[:4000])) > len(seen)


def _is_rectangular(lines: list[bytes], all_lines: list[bytes]) -> bool:
    """Whether every line has as many commas or semicolons, or tabs with dates or with a header."""
    commas, semicolons, tabs = (
        {line.count(mark) for line in lines} for mark in (b",", b";", b"\t")
    )
    if len(lines) <= 2:
        return False
    dated = all(re.search(rb"\t\d+[-/.]\d+[-/.]\d+", b"\t" + line) for line in lines[1:])
    cells = [cell for line in all_lines[1:] for cell in line.split(b"\t")]
    headed = len(set(cells)) < len(cells) and set(lines[0].split(b"\t")).isdisjoint(cells)
    even = (commas, semicolons, *[tabs] * headed)
    return dated or any(len(seen) == 1 and 0 not in seen for seen in even)


def _is_logged(lines: list[bytes]) -> bool:
    """Whether most lines have a time near their start, and several words."""
    stamped = [line for line in lines if line.count(b" ") > 2 and _LOGGED.match(line[:400])]
    return 2 * len(stamped) > len(lines)


def _as_log(source: Source) -> str:
    from .tables.known_logs import PATTERNS
    from .tables.logs import fitting_form

    known = (
        phrase("{}", option("pattern", name))
        for name in PATTERNS
        if fitting_form(source, name)[1] > 0.5
    )
    return next(
        known, phrase("{pattern=} (a regular expression with named groups, such as message)")
    )


def _fits(line: bytes, labels: bool) -> bool:
    """Whether the line's stated length is that of the rest, if it does or does not have a label."""
    tokens = line.split()[labels:]
    return bool(tokens) and re.split(rb"[:/]", tokens[0])[0] == b"%d" % (len(tokens) - 1)


def _counted_format(source: Source) -> str | None:
    """The format of a file with a header and stated lengths, if it is one."""
    header = COUNTED_HEADER.fullmatch(source.lines[0]) if source.lines else None
    if header is None:
        return None
    declared, body, complete = int(header[1]), source.whole_lines[1:], source.complete
    seen = body[:_LINES_SEEN]
    plain, labelled = (sum(_fits(line, labels) for line in seen) for labels in (False, True))
    agrees = declared == len(body) if complete else declared > len(body)
    fitting = max(plain, labelled)
    # A few faulty lines must end in an error about them, and not in another reading.
    if fitting < len(seen) * (0.5 if agrees else 0.8) or (complete and not (agrees or seen)):
        return None
    if not agrees and fitting < 3:
        raise source.fault(
            phrase(
                'the first line may be a header ({format="abbadingo"} or "pautomac") or a trace '
                '({format="lines"})'
            )
        )
    size = int(header[3])
    numbered = all(
        symbol.isdigit() and len(symbol) < 19 and int(symbol) < size
        for line in seen
        for symbol in line.split()[1:]
    )
    pautomac = plain > labelled and numbered and telling_suffix(source.path) != ".dat"
    return "pautomac" if pautomac else "abbadingo"


def has_labels(source: Source) -> bool:
    """Whether the lines of an Abbadingo file start with a label."""
    lines, body = source.lines[1:], source.whole_lines[1:]
    for line in body:
        plain, labelled = _fits(line, False), _fits(line, True)
        if plain != labelled:
            return labelled
    if not body and lines:
        # The first trace is longer than the head, so its length is the larger of the two numbers.
        first, second, *_ = [*lines[0].split(None, 2), b""]
        return second.isdigit() and len(second) > len(first)
    suffix = telling_suffix(source.path)
    if suffix in (".abbadingo", ".spice") or not body or not _fits(body[0], False):
        return suffix != ".spice"
    raise source.fault(
        phrase(
            "each line reads both as `label length symbol…` and as `length symbol…`: {labels=True}"
            " or {labels=False} decides"
        )
    )
