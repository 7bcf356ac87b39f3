"""Finds the templates of masked messages: which words vary, and which tell messages apart.

Messages of one length and first word are split by the position that takes the fewest values, again
and again. A position becomes a wildcard only if it takes many values. So an outcome, such as
"failed" beside "succeeded", is never one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..._data.templates import OFTEN, RARE, WILDCARD

# So many values are many: after words that announce a name, after words that may do so, elsewhere
# if some of the values are rare, elsewhere in any case, and for a message's first word.
_MANY_NAMES, _MANY_AFTER_HINT, _MANY_IF_RARE, _MANY, _MANY_FIRST = 3, 6, 11, 25, 1000
_NOUNS = "r?(user|host)(_?name)?|logname|account"
_ANNOUNCES_NAME = re.compile(rf"\b(({_NOUNS})(=|: )|(for|by|from|as|invalid) ({_NOUNS}) )$", re.I)
_MAY_ANNOUNCE_NAME = re.compile(rf"\b({_NOUNS}|for|by|from|name|id)[=: ] ?$", re.I)
_WORD = re.compile(r"(\S*=)?\W*[\w-]+[.,:;!)\]\"']*")
_KEY = re.compile(r"[A-Za-z_][\w.-]{0,30}=(?=[^=])")


class _Message(NamedTuple):
    words: list[str]
    lines: int


class _Group(NamedTuple):
    """Messages of one length. `keys` has `key=` for each word of the form `key=value`.

    `suspects` are the positions that took many values in a larger group of similar messages.
    """

    messages: list[_Message]
    keys: Sequence[str]
    suspects: frozenset[int] = frozenset()

    def split(self, position: int, kept: Iterable[str] | None = None) -> Iterator["_Group"]:
        """A group for each word at `position`, or for each `kept` one and for all the others."""
        parts, kept = defaultdict(list), None if kept is None else set(kept)
        for message in self.messages:
            word = message.words[position]
            parts[word if kept is None or word in kept else None].append(message)
        return (self._replace(messages=part) for part in parts.values())

    def before(self, position: int) -> str:
        """The few words that lead up to the value at `position`."""
        words = self.messages[0].words[max(position - 2, 0) : position]
        return " ".join([*words, self.keys[position]])


def mine(lines: Mapping[str, int]) -> Iterator[str]:
    """The templates of messages, given the number of lines of each. Their order does not matter."""
    shapes = defaultdict(list)
    for text in sorted(lines):
        words = text.split()
        keys = tuple(map(_key, words)) if "=" in text else ("",) * len(words)
        shapes[keys].append(_Message(words, lines[text]))
    groups = [_Group(messages, keys) for keys, messages in shapes.items()]
    while groups:
        group = groups.pop()
        values = _varying(group)
        if parts := _parts(group, values):
            groups += parts
            continue
        wild = {*values, *(i for i in group.suspects if _is_thin(_values(group, i)))}
        first = enumerate(group.messages[0].words)
        yield " ".join(group.keys[i] + WILDCARD if i in wild else word for i, word in first)


def _key(word: str) -> str:
    found = _KEY.match(word)
    return found[0] if found else ""


def _values(group: _Group, position: int) -> Counter[str]:
    counts = Counter[str]()
    for words, lines in group.messages:
        counts[words[position]] += lines
    return counts


def _varying(group: _Group) -> dict[int, Counter[str]]:
    """For each position that takes several values, the lines that have each."""
    columns = enumerate(zip(*(message.words for message in group.messages), strict=True))
    return {i: _values(group, i) for i, words in columns if words.count(words[0]) < len(words)}


def _parts(group: _Group, values: Mapping[int, Counter[str]]) -> list[_Group]:
    """What `group` falls into. Nothing, if every position that varies is a wildcard."""
    if 0 in values and not group.keys[0] and len(values[0]) < _MANY_FIRST:
        return [*group.split(0)]
    many = {i for i, counts in values.items() if _is_many(counts, group.before(i))}
    fixed = len(group.keys) - len(values) + sum(bool(group.keys[i]) for i in values)
    is_family = 2 * fixed >= len(group.keys)
    if is_family:
        group = group._replace(suspects=group.suspects | many)

    def fewest(positions: Iterable[int]) -> int:
        return min(positions, key=lambda i: (i in group.suspects, len(values[i]), i))

    few = [i for i in values if i not in many and not (i in group.suspects and _is_thin(values[i]))]
    if few:
        return [*group.split(fewest(few))]
    # Messages with little in common are of different kinds, unless hardly any comes twice.
    repeats = Counter({" ".join(words): lines for words, lines in group.messages})
    if values and not is_family and not (len(repeats) >= 2 * _MANY and _is_thin(repeats)):
        return [*group.split(fewest(values))]
    for position, counts in values.items():
        # One usual outcome may stand beside many unusual ones.
        least = max(OFTEN, counts.total() / 3)
        usual = [word for word, lines in counts.items() if lines >= least]
        if usual and not (
            _are_addresses(counts) or _MAY_ANNOUNCE_NAME.search(group.before(position))
        ):
            return [*group.split(position, usual)]
    return []


def _are_addresses(counts: Counter[str]) -> bool:
    """Whether a mask has made one value of many addresses, and the others are those it missed."""
    return any("<address>" in word for word in counts) and not any(map(_WORD.fullmatch, counts))


def _is_many(counts: Counter[str], before: str) -> bool:
    if _are_addresses(counts):
        return True
    if _ANNOUNCES_NAME.search(before):
        return len(counts) >= _MANY_NAMES
    # After "user" may also come what happened to the user, such as "created" or "locked".
    are_verbs = 2 * sum(word.endswith("ed") for word in counts) > len(counts)
    if _MAY_ANNOUNCE_NAME.search(before) and not are_verbs:
        return len(counts) >= _MANY_AFTER_HINT
    rare = sum(lines < RARE for lines in counts.values())
    return len(counts) >= (_MANY_IF_RARE if 4 * rare >= len(counts) else _MANY)


def _is_thin(counts: Counter[str]) -> bool:
    """Whether most lines have a value that is rare, so that more lines would bring new values."""
    return 2 * sum(lines for lines in counts.values() if lines < RARE) > counts.total()
