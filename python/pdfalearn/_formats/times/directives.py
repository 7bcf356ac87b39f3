"""Makes a `time_format` mean to polars what it means to `strptime`.

`strptime` itself takes some microseconds for each value, and drops nanoseconds.
"""

import re
from typing import NamedTuple

from ..._util import polars as pl
from ..._util.checks import about
from ..._util.messages import phrase, quote
from ..columns.column import Column
from ..options import TableOptions

_DIRECTIVE = re.compile(r"%[-_0#:]*\.?\d?.|.", re.DOTALL)
# Those of `strptime`, and those that polars adds.
_LETTERS = "aAbBcdfGHIjmMpSuUVwWxXyYzZ%" + "CDeFghklnPqrRstTv+"
# The text of a directive, closely enough to find what follows it.
_TEXTS = {
    **dict.fromkeys("mdeyHIMSkl", r"\s*[0-9]{1,2}"),
    **dict.fromkeys("aAbBhpP", r"\p{L}+"),
    "Y": "[0-9]{4}",
    "j": "[0-9]{1,3}",
    "T": "[0-9]+:[0-9]+:[0-9]{1,2}",
    "s": "[0-9]+",
    "%": "%",
}
# For each field that `strptime` would fill in: the directives that give it, and its default.
_DEFAULTS = (
    ("YyGgFDxcv+s", "%Y", "2000"),
    ("mbBhjUWVFDxcv+s", "%m", "1"),
    ("dejUWVFDxcv+s", "%d", "1"),
)


class Prepared(NamedTuple):
    """Text and a format for polars, and the zones' names if the format has `%Z`."""

    text: pl.Series
    format: str | None
    zones: pl.Series | None = None


def _pattern(tokens: list[str]) -> str:
    def own(token: str) -> str:
        if len(token) > 1:
            return _TEXTS.get(token[-1], ".+?")
        return r"\s*" if token.isspace() else pl.escape_regex(token)

    return "".join(map(own, tokens))


def prepare(column: Column, options: TableOptions) -> Prepared:
    text, format = column.values, options.time_format
    if format is None:
        return Prepared(text, None)
    tokens, zones = _DIRECTIVE.findall(format), None
    letters = {token[-1] for token in tokens if len(token) > 1}
    if unknown := sorted(letters - set(_LETTERS)):
        raise ValueError(
            about("time_format", f"{quote(format)} cannot be used: there is no %{unknown[0]}")
        )
    if letters.isdisjoint(_DEFAULTS[0][0]) and options.order == "time":
        raise ValueError(
            phrase(
                '{time_format} must be that of a date with its year, not {}, unless {order="file"} '
                "says that the events are in order",
                quote(format),
            )
        )
    if "%Z" in tokens and "z" not in letters:
        zones = text.str.extract(rf"^{_pattern(tokens[: tokens.index('%Z')])}([A-Za-z]+)")
    # A bare `%f` is a fraction of a second. polars reads one of any length only after a point.
    index = next((i for i, token in enumerate(tokens) if token in ("%f", "%3f")), None)
    if index is not None and tokens[index - 1 : index + 1] == [".", "%f"]:
        tokens[index - 1 : index + 1] = ["%.f"]
    elif index is not None:
        before = f"^({_pattern(tokens[:index])})"
        if tokens[index] == "%f":
            text, tokens[index] = text.str.replace(before + "([0-9])", "${1}.${2}"), "%.f"
        else:
            # `%3f` counts milliseconds, which some loggers write without zeros in front.
            for _ in range(2):
                text = text.str.replace(before + "([0-9]{1,2}(?:[^0-9]|$))", "${1}0${2}")
    # `%#z` also takes `Z`.
    tokens = ["%#z" if token in ("%z", "%:z") else token for token in tokens]
    lacking = [(own, value) for given, own, value in _DEFAULTS if letters.isdisjoint(given)]
    if letters & set("HIkl") and "M" not in letters:
        lacking.append(("%M", "0"))
    if letters & set("MS") and letters.isdisjoint("HIkl"):
        lacking.append(("%H", "0"))
    if letters & set("Il") and letters.isdisjoint("pP"):
        lacking.append(("%p", "AM"))
    if lacking:
        text = text + "".join(f" |{value}" for _, value in lacking)
    return Prepared(text, "".join(tokens) + "".join(f" |{own}" for own, _ in lacking), zones)
