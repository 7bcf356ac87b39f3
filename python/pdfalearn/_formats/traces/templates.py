"""Makes symbols of free text: masks what varies, mines templates, and matches messages to them.

The miner is Drain (He, Zhu, Zheng and Lyu, ICWS 2017), from the package Drain3. Matching needs no
miner, and is the same for the file that gave the templates as for any later one.
"""

from collections import defaultdict
from collections.abc import Iterable

from ..._data.templates import MASKS, WILDCARD, Templates
from ..._native import LimitError
from ..._util import polars as pl
from ..._util.messages import phrase
from ..._util.text import counted
from ..columns.coded import Coded
from ..events.events import Events
from ..options import TableOptions

# The share of its words that a message must have in common with a template to join it.
SIMILARITY = 0.75
# Drain compares a message with every template that has its length and first word.
MAX_TEMPLATES = 5_000


def symbols_of(events: Events, options: TableOptions) -> tuple[Events, Coded, Templates | None]:
    """Each row's symbol. Templates are of the last column, so that a level may stand before it."""
    columns, templates = dict(events.symbols), None
    if options.templates:
        name, known = [*columns][-1], None if options.templates is True else options.templates
        columns[name], templates, unseen = with_templates(columns[name], known)
        note = f"the symbols are {counted(len(templates.texts), 'template')}"
        events = events.noting(note + f", and {counted(unseen, 'line')} fit none" * bool(unseen))
    return events, Coded.joined(columns, events.place, "symbol"), templates


def with_templates(messages: Coded, known: Templates | None) -> tuple[Coded, Templates, int]:
    """The symbols, their templates, and how many messages fit none and so stay, masked."""
    masked = messages.renamed(_masked(messages.names, known.masks if known else MASKS))
    texts = [str(text) for text in masked.names]
    match = Matcher(known.texts if known else _mine(texts))
    found = [match(text) for text in texts]
    symbols = masked.renamed([own or text for own, text in zip(found, texts, strict=True)])
    unseen = [code for code, own in enumerate(found) if own is None]
    count = int(pl.Series(masked.codes).is_in(unseen).sum()) if unseen else 0
    return symbols, known or Templates(tuple(sorted(map(str, symbols.names)))), count


def _masked(messages: Iterable[object], masks: Iterable[tuple[str, str]]) -> list[str]:
    text = pl.Series([str(message) for message in messages], dtype=pl.String)
    try:
        for pattern, replacement in masks:
            text = text.str.replace_all(pattern, replacement)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"the saved templates have a faulty mask: {error}") from None
    return [" ".join(message.split()) or WILDCARD for message in text]


def _mine(messages: Iterable[str]) -> list[str]:
    try:
        from drain3.drain import Drain
    except ImportError as error:
        raise ImportError(
            phrase("{templates=True} needs the extra pdfalearn[logs]: {}", error)
        ) from error
    miner = Drain(sim_th=SIMILARITY, param_str=WILDCARD)
    # In sorted order, the templates do not depend on that of the lines.
    for message in sorted(messages):
        miner.add_log_message(message)
        if miner.clusters_counter > MAX_TEMPLATES:
            raise LimitError(
                phrase(
                    "the messages have over {} templates: with {pattern=}, leave the parts of a "
                    "line that vary out of the symbol's column",
                    MAX_TEMPLATES,
                )
            )
    return [cluster.get_template() for cluster in miner.clusters]


class Matcher:
    """Gives the template that fits a masked message with the fewest wildcards, if any fits."""

    def __init__(self, templates: Iterable[str]) -> None:
        # By length, then by the positions of the fixed words, then by those words.
        self._shapes: dict[int, dict[tuple[int, ...], dict[tuple[str, ...], str]]] = defaultdict(
            dict
        )
        for text in sorted(templates, key=lambda text: (text.split().count(WILDCARD), text)):
            words = text.split()
            fixed = tuple(index for index, word in enumerate(words) if word != WILDCARD)
            self._shapes[len(words)].setdefault(fixed, {})[tuple(words[i] for i in fixed)] = text

    def __call__(self, message: str) -> str | None:
        words = message.split()
        for fixed, templates in self._shapes.get(len(words), {}).items():
            if found := templates.get(tuple(words[index] for index in fixed)):
                return found
        return None
