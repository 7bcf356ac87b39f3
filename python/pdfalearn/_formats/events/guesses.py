"""Guesses the options for a table that cannot be read without any. A guess is only ever advice."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from ..._util import polars as pl
from ..options import TableOptions
from ..tables.json_paths import LIST, Path
from ..tables.json_table import MAX_LISTS, JsonTable
from ..tables.names import WEAK_CASES, Header, key
from ..tables.table import Table
from ..times.dates import spelling, tidy

Guess = dict[str, Any]
# A guess, after what sorts it among others.
_Ranked = tuple[tuple[int, ...], Guess]

COLUMNS_SEEN = 200
# Words in the name of a column or a list that suit it for a role, the best first.
_RUN_WORDS = "case trace session conversation thread dialog dialogue chat run episode trajectory"
_CASE_WORDS = f"""{_RUN_WORDS} visit order ticket request transaction job process user customer
    visitor client patient device tid pid"""
_SYMBOL_WORDS = """activity tool function operation name action event step call command page url
    role type kind status state"""
_LIST_WORDS = "spans calls trajectory traj steps events entries content messages history"
_TIME_NAME = re.compile(r"(?i:time|date|stamp|created|start|begin|^ts$|[_ .]at$)|[a-z]At$")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(u?u?id|key|no|nr|number))$|[a-z]I[dD]$")
_OPAQUE = re.compile(r"(?i)[\d\s:.,+-]+|.*([0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f]{4}).*")
_MAX_SYMBOL_LENGTH = 80
# Numbers below this are not the seconds since 1970 of any log.
EPOCH_LIKE = 10**8


def has_dates(values: pl.Series) -> bool:
    """Whether the first of `values` is a date."""
    first = values.drop_nulls().head(1)
    if first.dtype != pl.String:
        return first.dtype in (pl.Datetime, pl.Date)
    if not any(len(text) < 64 and re.search(r"\d.*\d.*\d", text) for text in first):
        return False
    return any(text and not text.isdigit() and spelling(text) for text in tidy(first))


def holds_times(table: Table, index: int, as_dates: bool = False) -> bool:
    """Whether a column has dates or, unless `as_dates`, a time's name and numbers that fit it."""
    values = table.preview(index).drop_nulls()
    if table.holds_lists(index) or values.dtype.is_nested():
        return False
    if (is_dated := has_dates(values)) or as_dates or not _TIME_NAME.search(table.names[index]):
        return is_dated
    texts = map(str, values)
    return bool(len(values)) and all(re.fullmatch(r"[1-9]\d{8,18}(\.\d*)?", t) for t in texts)


def _rank(name: str, words: str) -> int | None:
    """The place among `words` of the best one that `name` holds."""
    own = {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
    return next((n for n, word in enumerate(words.split()) if word.removesuffix("s") in own), None)


def _best(ranked: Iterable[tuple[Any, str]]) -> str | None:
    return min(ranked, key=lambda pair: pair[0], default=(0, None))[1]


def _cells(table: Table) -> dict[int, list[str]]:
    indices = (i for i in range(min(len(table.names), COLUMNS_SEEN)) if not table.holds_lists(i))
    cells = {i: list(map(str, table.preview(i).drop_nulls())) for i in indices}
    return {i: own for i, own in cells.items() if own and not holds_times(table, i)}


def _repeat(values: list[str]) -> bool:
    return len(set(values)) < len(values)


def _case(table: Table, cells: dict[int, list[str]]) -> str | None:
    """A column with a name that a case may have. One whose values repeat is better."""
    ranked, symbols = [], Header(table.names, outer=table.outer).matching("symbol")
    for index, values in cells.items():
        name, repeats = table.names[index], _repeat(values) or index in table.outer
        if index in symbols:
            continue
        last = name.rpartition(".")[2]
        is_id, rank = bool(_ID_NAME.search(name)), _rank(name, _CASE_WORDS)
        is_named = rank is not None and (is_id or key(last) in _CASE_WORDS.split())
        # Such an id repeats, but only to link a few rows.
        is_link = _rank(name, "call use parent") is not None or (
            key(last) in WEAK_CASES and name != last
        )
        if is_named or (is_id and repeats and index not in table.outer and not is_link):
            ranked.append(((not repeats, not is_named, rank or 0), name))
    return _best(ranked)


def guess_case(table: Table) -> str | None:
    return _case(table, _cells(table))


def _symbol(table: Table, cells: dict[int, list[str]], case: str | None) -> tuple[int, str] | None:
    """A column of short names, with how little its own name suits it."""
    ranked, unranked = [], len(_SYMBOL_WORDS.split())
    for index, values in cells.items():
        name = table.names[index]
        are_names = 2 * sum(
            len(v) < _MAX_SYMBOL_LENGTH and not _OPAQUE.fullmatch(v) for v in values
        )
        if (
            index in table.outer
            or name == case
            or _ID_NAME.search(name)
            or are_names <= len(values)
        ):
            continue
        # Only the last step tells, so that `function.arguments` is no name.
        rank, distinct = _rank(name.rpartition(".")[2], _SYMBOL_WORDS), len(set(values))
        if rank is not None or 1 < distinct < len(values):
            is_constant = distinct == 1 and len(values) > 9 and _rank(name, "name") is None
            rank = unranked if rank is None or is_constant else rank
            ranked.append(((rank, name.count(".")), name))
    best = min(ranked, key=lambda pair: pair[0], default=None)
    return best and (best[0][0], best[1])


def event_guess(
    table: Table, options: TableOptions, doubted: Collection[str] = ()
) -> tuple[int, Guess] | None:
    """Options that read each row as an event, with how little the symbol's name suits it.

    There is no `case` among them if the table needs none, and it is `None` if none is found. The
    usual column is passed over for the roles that are `doubted`.
    """
    header, cells, guess = Header(table.names, outer=table.outer), _cells(table), Guess()
    usual = header.matching("case")
    is_weak = not usual or key(table.names[usual[0]]) in WEAK_CASES or "case" in doubted
    if options.case is None and is_weak and not getattr(options, "per_file", False):
        guess["case"] = _case(table, {i: own for i, own in cells.items() if i not in usual})
    rank = 0
    if not options.symbol:
        found = [] if "symbol" in doubted else header.matching("symbol")
        found = [
            i for i in found if not _ID_NAME.search(table.names[i]) or _repeat(cells.get(i, []))
        ]
        symbol = (0, table.names[found[0]]) if found else _symbol(table, cells, guess.get("case"))
        if symbol is None:
            return None
        rank, guess["symbol"] = symbol
    elif not header.has("symbol", options.symbol[0]):
        return None
    if options.time is None and not header.matching("time"):
        indices = range(min(len(table.names), COLUMNS_SEEN))
        timed = (table.names[i] for i in indices if i not in table.outer and holds_times(table, i))
        if time := _best((("." in n, not re.search("(?i)start|creat", n)), n) for n in timed):
            guess["time"] = time
    return rank, guess


def guesses(table: Table, options: TableOptions, doubted: Collection[str] = ()) -> list[Guess]:
    """Options to add to `options`, each set of which may read the table. The likeliest is first."""
    if is_by_column(table):
        return []
    ranked: list[_Ranked] = []
    if len(options.sequence) == 1 and options.sequence[0] in table.names:
        if not table.holds_items(index := table.names.index(options.sequence[0])):
            return []
        table, options = table.items(index).table, options.but(case=False, time=False)
    elif isinstance(table, JsonTable) and table.rows.parent is None:
        ranked += _list_guesses(table, options)
    if found := event_guess(table, options, doubted):
        guess = _with_skipping(table, found[1], options)
        if guess.get("case", True):
            ranked.append(((found[0], -1), guess))
        elif isinstance(table, JsonTable) and table.documents.ids[1:]:
            ranked.append(((found[0], -1), _per_file(guess)))
    ranked.sort(key=lambda pair: pair[0])
    return [guess for _, guess in ranked if guess]


def is_by_column(table: Table) -> bool:
    """Whether it is JSON as pandas writes it by default, or with `orient="split"`."""
    fields = table.rows.children if isinstance(table, JsonTable) and table.rows.objects == 1 else []
    are_indexed = all({"0", "1"} <= {own.key for own in field.children} for field in fields)
    return bool(fields) and (are_indexed or {"columns", "data"} <= {own.key for own in fields})


def _per_file(guess: Guess) -> Guess:
    return {"per_file": True, **{name: value for name, value in guess.items() if name != "case"}}


def _with_skipping(table: Table, guess: Guess, options: TableOptions) -> Guess:
    """`guess`, which drops the rows of JSON that lack its symbol if there are any."""
    symbol = guess.get("symbol") or next(iter(options.symbol), None)
    if isinstance(table, JsonTable) and symbol in table.names and not options.skip_incomplete:
        index = table.names.index(symbol)
        present = sum(path.scalars for path in table.paths_of(index))
        if index not in table.outer and present < table.rows.objects + table.rows.scalars:
            return {**guess, "skip_incomplete": True}
    return guess


def _list_guesses(documents: JsonTable, options: TableOptions) -> list[_Ranked]:
    """For each list, the options that take its items for events."""
    paths, ranked = documents.documents.paths, list[_Ranked]()
    for path in paths.lists()[:MAX_LISTS]:
        if not path.objects and path.key != LIST:
            continue
        table = JsonTable(documents.documents, path)
        found = event_guess(table, options) if path.objects else (0, Guess())
        if found is None:
            continue
        rank, guess = found
        listed = _rank(path.key, _LIST_WORDS)
        order = rank + 3 * (listed is None), listed or 0, -path.objects
        if path.objects and (options.case or _spans_lists(table, guess)):
            guess = {"records": path.name, **guess}
        else:
            guess = {**_as_sequence(path), **{k: v for k, v in guess.items() if k == "symbol"}}
        if "sequence" in guess and 1 < len(documents.documents.ids) < paths.root.objects:
            # Each line may be a run, or each file may be one whose lines are its messages.
            are_messages = any(child.key == "role" for child in paths.root.children)
            place = -1 if are_messages else 1
            ranked.append(((*order, place), _with_skipping(table, _per_file(guess), options)))
        ranked.append(((*order, 0), _with_skipping(table, guess, options)))
    return _by_key(paths.root, ranked) if _keyed_guesses(paths.root) else ranked


def _by_key(root: Path, ranked: list[_Ranked]) -> list[_Ranked]:
    """In one document whose keys are ids, a guess for the first key's list holds for every key."""
    ((order, keyed),), first = _keyed_guesses(root), root.children[0].key + "."
    lists = [own for own in ranked if own[1].get("sequence", "").startswith(first)]
    if not lists or len(root.children) < 5:
        return [*ranked, (order, keyed)]
    return [
        (rank, keyed | guess | {"sequence": "value." + guess["sequence"].removeprefix(first)})
        for rank, guess in lists
    ]


def _spans_lists(table: JsonTable, guess: Guess) -> bool:
    """Whether the items name their own case, or the lists of several documents share one."""
    usual = [table.names[index] for index in Header(table.names).matching("case")]
    name = guess.get("case", usual[0] if usual else None)
    if name is None or (index := table.names.index(name)) not in table.outer:
        return name is not None and ("." not in name or _rank(name, _RUN_WORDS) is not None)
    return _rank(name, _RUN_WORDS) is not None and table.preview(index).is_duplicated().any()


def _as_sequence(path: Path) -> Guess:
    """A trace for each document or, if there is only one, for each item of its outermost list."""
    root, *steps, _ = path.lineage()
    outer = next((step for step in steps if step.is_list), None)
    if root.objects > 1 or outer is None or _rank(outer.key, _LIST_WORDS) is not None:
        return {"sequence": path.name}
    return {"records": outer.name, "sequence": path.within(outer)}


def _keyed_guesses(root: Path) -> list[_Ranked]:
    """For one document whose keys are ids, and whose values are all alike."""
    shapes = {(child.is_list, bool(child.objects)) for child in root.children}
    keys = [{own.key for own in child.children} for child in root.children]
    if root.objects != 1 or len(keys) < 2 or len(shapes) > 1 or shapes == {(False, False)}:
        return []
    are_columns = Header([child.key for child in root.children]).matching("symbol")
    if are_columns or (keys[0] and not set.intersection(*keys)):
        return []
    guess = {"records": "*", "case": "key"}
    return [((-1,), {**guess, "sequence": "value"} if root.children[0].is_list else guess)]
