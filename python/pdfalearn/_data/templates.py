"""The templates of a log's messages, as plain data that is saved with a model."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, product
from typing import Any, NamedTuple

WILDCARD, NUMBER = "<*>", "<number>"
# Stands for a hyphen that is a number's sign, once the masks have told the two apart.
MINUS = "\N{MINUS SIGN}"
# What fewer lines than `RARE` have is rare, and what `OFTEN` lines have is usual.
RARE, OFTEN = 3, 20
# A regular expression and what replaces it, in turn. They run in polars, in linear time.
MASKS = (
    (r"\b[a-z][a-z0-9+.-]*://[^\s\]\[)(\"',]+", "<url>"),
    (
        r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?"
        r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? +\d\d:\d\d:\d\d(?: \d{4})?",
        "<time>",
    ),
    (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<id>"),
    (r"\b[0-9a-fA-F]{1,4}(?:::?[0-9a-fA-F]{1,4}){4,7}\b", "<address>"),
    (r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "<address>"),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b", "<address>"),
    (r"\b(?:[a-zA-Z0-9-]+\.){2,}(?:com|net|org|edu|gov|[a-z]{2})(?::\d+)?\b", "<address>"),
    (r"(^|[\s=(])(?:/[^\s/]+){3,}/[^\s/]*\d[^\s]*", "${1}<path>"),
    (r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d[\d:.,]*(?:Z|[-+]\d\d:?\d\d)?)?", "<time>"),
    # Fields that only punctuation parts become words, so that a name does not hide an outcome.
    (r'([;|]|":)([^\s;|])', "${1} ${2}"),
    (r"([^\d\s],)([^\s,])|(\d,)([^\d\s,])", "${1}${3} ${2}${4}"),
    (r"(^|[^\w>]|_)\+(\d)", "${1}${2}"),
    (r"(^|[^\w>]|_)-(\d)", "${1}" + MINUS + "${2}"),
)
NUMBERS = MINUS + r"?(?:\b0[xX][0-9a-fA-F]+\b|\b[0-9a-f]{8,}\b|\b[0-9A-F]{8,}\b|\d+(?:[.,:]\d+)*)"


def digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}\n{text}".encode()).hexdigest()[:32]


class Hidden(NamedTuple):
    """A rare template as it is saved. Its `shape` has `_` for each word that is no wildcard."""

    name: str
    shape: str
    salt: str
    digest: str


@dataclass(frozen=True)
class Templates:
    """A message is masked, and its symbol is then the template that it fits.

    Attributes:
        texts: Words between single spaces. `WILDCARD` stands for any word, or for its end.
        masks: Saved too, so that a later release makes the same symbols for this model.
        number: What is masked last, as `NUMBER`. Release 0.2.0 had that among the masks.
        kept: For some templates, which of their numbers stay in the symbol.
        rare: The templates whose text must not be saved, each with its program or `""`.
        hidden: Those that were so once, and are now known only by their digests.
        salt: Of the digests to come. It is a digest of all the messages, so a log has one salt.
    """

    texts: tuple[str, ...]
    masks: tuple[tuple[str, str], ...] = MASKS
    number: str | None = NUMBERS
    kept: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    rare: Mapping[str, str] = field(default_factory=dict)
    hidden: tuple[Hidden, ...] = ()
    salt: str = ""

    @property
    def size(self) -> int:
        return len(self.texts) + len(self.hidden)

    @staticmethod
    def union(first: Templates | None, second: Templates | None) -> Templates | None:
        if first is None or second is None or first is second:
            return first or second
        common = {text for own in (first, second) for text in own.texts if text not in own.rare}
        return replace(
            first,
            texts=tuple(dict.fromkeys(first.texts + second.texts)),
            kept={**second.kept, **first.kept},
            rare={k: v for k, v in {**second.rare, **first.rare}.items() if k not in common},
            hidden=tuple(dict.fromkeys(first.hidden + second.hidden)),
        )

    def restricted(self, known: Callable[[list[str]], Iterable[str]]) -> Templates:
        """Those that may still be symbols. `known` picks the symbols among some texts."""
        names = {*known([*self.texts, *(own.name for own in self.hidden)]), *self.kept}
        return replace(
            self,
            texts=tuple(text for text in self.texts if text in names),
            rare={text: program for text, program in self.rare.items() if text in names},
            hidden=tuple(own for own in self.hidden if own.name in names),
        )

    def hiding(self) -> Templates:
        """These with a digest and a name in place of each rare one."""
        salt, hidden = self.salt or digest("", "\n".join(self.texts)), list(self.hidden)
        taken, known = {own.name for own in hidden}, self.names_of(self.rare)
        numbers = count(len(hidden) + 1)
        for text, program in self.rare.items():
            if text not in known:
                names = (f"{program}: " * bool(program) + f"rare message {n}" for n in numbers)
                shape = " ".join(word if word.endswith(WILDCARD) else "_" for word in text.split())
                name = next(name for name in names if name not in taken)
                hidden.append(Hidden(name, shape, salt, digest(salt, text)))
        texts = tuple(text for text in self.texts if text not in self.rare)
        return replace(self, texts=texts, rare={}, hidden=tuple(hidden))

    def names_of(self, symbols: Iterable[object]) -> dict[str, str]:
        """The new name of each symbol that is a hidden template, or has one after a `+`."""
        names, salts = {own.digest: own.name for own in self.hidden}, {h.salt for h in self.hidden}
        found = {}
        for symbol in map(str, symbols) if names else ():
            starts = [0, *(plus.end() for plus in re.finditer(r"\+", symbol))]
            for start, salt in product(reversed(starts), salts):
                if name := names.get(digest(salt, symbol[start:])):
                    found[symbol] = symbol[:start] + name
        return found

    @classmethod
    def from_json(cls, text: str) -> Templates:
        try:
            fields: dict[str, Any] = {"number": None, **json.loads(text)}
            loaded = cls(**fields)
            templates = replace(
                loaded,
                texts=_texts(loaded.texts),
                masks=tuple((pattern, name) for pattern, name in map(_texts, fields["masks"])),
                kept={text: tuple(slots) for text, slots in loaded.kept.items()},
                hidden=tuple(Hidden(*_texts(own)) for own in loaded.hidden),
            )
            _texts([loaded.number or "", loaded.salt, *loaded.rare.values()])
            slots = ((slot, text) for text, own in templates.kept.items() for slot in own)
            if all(type(slot) is int and 0 <= slot < text.count(NUMBER) for slot, text in slots):
                return templates
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            pass
        raise ValueError("its templates are not valid")


def _texts(values: object) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError("expected a list of texts")
    return tuple(values)
