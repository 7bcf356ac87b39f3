"""Makes symbols of free text: masks what varies, mines templates, and matches messages to them.

Matching is the same for the file that gave the templates as for any later one.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from ..._data.templates import MINUS, NUMBER, RARE, WILDCARD, Templates, digest
from ..._native import LimitError
from ..._util import polars as pl
from ..._util.messages import phrase
from ..._util.text import counted
from ..columns.coded import MISSING, Coded
from ..events.events import Events
from ..options import TableOptions
from .mining import mine
from .numbers import Numbers

MAX_TEMPLATES = 5_000
# A process as syslog names it, such as sshd[24200].
_PROCESS = re.compile(r"([\w./()-]+)\[\d+\]")


def symbols_of(events: Events, options: TableOptions) -> tuple[Events, Coded, Templates | None]:
    """Each row's symbol. Templates are of the last column, so that a level may stand before it."""
    columns, templates = dict(events.symbols), None
    if options.templates:
        name, known = [*columns][-1], None if options.templates is True else options.templates
        cases = events.cases if events.reading.format == "log" else None
        columns[name], templates, unseen = with_templates(columns[name], known, cases)
        note = f"the symbols are {counted((known or templates).size, 'template')}"
        events = events.noting(note + f", and {counted(unseen, 'line')} fit none" * bool(unseen))
    return events, Coded.joined(columns, events.place, "symbol"), templates


def with_templates(
    messages: Coded, known: Templates | None, cases: Coded | None = None
) -> tuple[Coded, Templates, int]:
    """The symbols, their templates, and how many lines fit no `known` one and so stay, masked."""
    templates = Templates(()) if known is None else known
    masked, found = _masked(messages.names, templates)
    lines = np.bincount(messages.codes[messages.codes != MISSING], minlength=len(messages.names))
    totals = np.bincount(masked.codes, lines, len(masked.names)).astype(int).tolist()
    counts = dict(zip(map(str, masked.names), totals, strict=True))
    match = Matcher(templates if known is not None else Templates(_mined(counts)))
    fitting = [match(text) for text in counts]
    texts = [own or text for own, text in zip(fitting, counts, strict=True)]
    new = Counter[str]()
    for text, own, total in zip(texts, fitting, totals, strict=True):
        if known is None or own is None:
            new[text] += total
    numbers = Numbers(found, masked, texts)
    if known is None:
        salt = hashlib.sha256("\n".join(sorted(counts)).encode()).hexdigest()[:32]
        templates = replace(templates, kept=numbers.slots_to_keep(lines), salt=salt)
    symbols = messages.renamed(numbers.filled(templates.kept))
    rare = _programs(_rare(new, templates), symbols, cases)
    templates = replace(
        templates, texts=(*templates.texts, *sorted(new)), rare={**templates.rare, **rare}
    )
    return symbols, templates, 0 if known is None else new.total()


def _masked(messages: Iterable[object], templates: Templates) -> tuple[Coded, pl.Series]:
    """The masked messages, and the list of each one's numbers."""
    text = pl.Series([str(message) for message in messages], dtype=pl.String)
    try:
        for pattern, replacement in templates.masks:
            text = text.str.replace_all(pattern, replacement)
        numbers = text.str.extract_all(templates.number or MINUS)
        if templates.number is not None:
            text = text.str.replace_all(templates.number, NUMBER)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"the saved templates have a faulty mask: {error}") from None
    coded = Coded.of(text)
    return coded.renamed([" ".join(str(own).split()) or WILDCARD for own in coded.names]), numbers


def _mined(lines: Mapping[str, int]) -> tuple[str, ...]:
    texts = tuple(islice(mine(lines), MAX_TEMPLATES + 1))
    if len(texts) > MAX_TEMPLATES:
        raise LimitError(
            phrase(
                "the messages have over {} templates: with {pattern=}, leave the parts of a "
                "line that vary out of the symbol's column",
                MAX_TEMPLATES,
            )
        )
    return texts


def _rare(lines: Counter[str], known: Templates) -> list[str]:
    """The templates of very few lines that have a word which no common one has."""
    rare = [text for text, count in lines.items() if count < RARE]
    if not rare:
        return []
    common = {*known.texts, *lines} - {*known.rare, *rare}
    words = {word for text in common for word in text.split()} | {WILDCARD, NUMBER}
    return sorted(text for text in rare if not words.issuperset(text.split()))


def _programs(texts: list[str], symbols: Coded, cases: Coded | None) -> dict[str, str]:
    """For each of `texts`, the program that logged it, if the cases are processes."""
    programs = dict.fromkeys(texts, "")
    codes = [code for code, name in enumerate(symbols.names) if name in programs]
    if cases is not None and codes:
        rows = np.flatnonzero(np.isin(symbols.codes, codes) & (cases.codes != MISSING))
        for text, case in zip(symbols.take(rows).series(), cases.take(rows).series(), strict=True):
            if process := _PROCESS.fullmatch(case):
                programs[text] = process[1]
    return programs


class Matcher:
    """Gives the template that fits a masked message with the fewest wildcards, if any fits.

    For a hidden template, it gives the name.
    """

    def __init__(self, templates: Templates) -> None:
        self._texts = set(templates.texts)
        self._names = {hidden.digest: hidden.name for hidden in templates.hidden}
        # By length, then by the wildcards and their positions: the salts of hidden templates.
        self._shapes: dict[int, dict[tuple[tuple[int, str], ...], set[str]]] = defaultdict(dict)
        shapes = [(text, "") for text in templates.texts]
        shapes += [(hidden.shape, hidden.salt) for hidden in templates.hidden]
        for shape, salt in sorted(shapes, key=lambda own: (own[0].count(WILDCARD), own[0])):
            words = shape.split()
            wild = tuple((i, word) for i, word in enumerate(words) if word.endswith(WILDCARD))
            self._shapes[len(words)].setdefault(wild, set()).update([salt] * bool(salt))

    def __call__(self, message: str) -> str | None:
        words = message.split()
        for wild, salts in self._shapes.get(len(words), {}).items():
            if all(words[i].startswith(word.removesuffix(WILDCARD)) for i, word in wild):
                filled = words.copy()
                for position, word in wild:
                    filled[position] = word
                if (text := " ".join(filled)) in self._texts:
                    return text
                for salt in salts:
                    if name := self._names.get(digest(salt, text)):
                        return name
        return None
