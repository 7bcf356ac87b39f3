"""What symbols, traces and marks are."""

import enum
from collections.abc import Iterable, Sequence
from typing import Final, TypeAlias

from .._util.messages import listing, quote

Symbol: TypeAlias = str | int
Word: TypeAlias = Iterable[Symbol]
Mark: TypeAlias = float | str | None


class End(enum.Enum):
    """The type of `END`, which stands for stopping wherever a symbol could stand."""

    END = enum.auto()

    def __repr__(self) -> str:
        return "END"

    __str__ = __repr__


END: Final = End.END


def symbol_indices(
    name: str, symbols: Symbol | Iterable[Symbol], alphabet: Sequence[Symbol]
) -> list[int]:
    """The argument `name`, which is a symbol or several, as distinct indices into `alphabet`."""
    known = {str(symbol): index for index, symbol in enumerate(alphabet)}
    many = [symbols] if isinstance(symbols, str) or not isinstance(symbols, Iterable) else symbols
    # A set has no order of its own, and the result must not change from run to run.
    texts = sorted(map(str, many)) if isinstance(many, set | frozenset) else list(map(str, many))
    for text in texts:
        if text not in known:
            raise ValueError(
                f"{name}: symbol {quote(text)} is not in the sample, which has {listing(known)}"
            )
    return [known[text] for text in dict.fromkeys(texts)]
