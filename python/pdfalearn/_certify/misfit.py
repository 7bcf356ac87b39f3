"""The places where a model's graph is wrong, in words."""

from __future__ import annotations

from dataclasses import dataclass

from .._data.sample import Sample
from .._model.model import Model
from .._native import certify as _core
from .._util.job import job
from .._util.text import Readable, counted, shares, symbol_name
from .holdout import followed_to_the_end

# What each kind of fact about the past is called where it holds, and where it does not.
_PASTS = {
    "seen": ("after {symbol}", "before any {symbol}"),
    "back": ("with {symbol} {number} steps back", "otherwise"),
    "recent": ("right after {symbol}", "otherwise"),
    "start": ("at the start", "elsewhere"),
    "whole": ("after just {symbol}", "elsewhere"),
    "entered": ("right after {symbol} from state {number}", "otherwise"),
    "began": ("in traces that began with {symbol}", "in others"),
    "position": ("after exactly {symbols}", "elsewhere"),
    "odd": ("after an odd number of {symbol}", "after an even number"),
    "times": ("right after occurrence {number} of {symbol}", "otherwise"),
}
_FUTURES = {
    "next": "goes on with {symbol}",
    "stop": "stops",
    "ahead": "has {symbol} {number} steps ahead",
    "within": "ends within {symbols}",
    "last": "leads to a last symbol of {symbol}",
}
# The quick check speaks only below this p-value, so that it is quiet about right graphs.
_QUICK_LEVEL = 1e-5


@dataclass(frozen=True)
class Misfit(Readable):
    """A state whose future depends on its past, or which lacks an edge that traces take.

    Attributes:
        state: The state.
        future: What it does, such as "stops".
        pasts: The two kinds of visit that it does so differently at, such as "after open_1" and
            "after open_2". For a missing edge, `None`.
        shares: How often it does so at each. For a missing edge, the share of all traces that it
            is the first obstacle of, and the model's 0.
        sizes: The visits of each kind that were tested, or the traces twice.
        pvalue: It allows for all the places that were tried. For a missing edge it is 0.
    """

    state: int
    future: str
    pasts: tuple[str, str] | None
    shares: tuple[float, float]
    sizes: tuple[int, int]
    pvalue: float

    def __str__(self) -> str:
        first, second = shares(*self.shares)
        if self.pasts is None:
            traces = counted(round(self.shares[0] * self.sizes[0]), "trace")
            return f"state {self.state} {self.future} in {traces}, which the model rules out"
        here, there = self.pasts
        return f"{here}, state {self.state} {self.future} in {first}; {there}, in {second}"


def _fill(template: str, fact: _core._Fact) -> str:
    names, number = ", ".join(f"`{symbol_name(s)}`" for s in fact["symbols"]), fact["number"]
    return template.format(symbol=names, number=number, symbols=counted(number, "symbol"))


def _future(fact: _core._Fact) -> str:
    return _fill(_FUTURES[fact["kind"]], fact)


def _from_native(found: _core._Misfit) -> Misfit:
    past, other, sizes, hits = found["past"], found["other"], found["sizes"], found["hits"]
    holds, fails = (_fill(template, past) for template in _PASTS[past["kind"]])
    pasts = holds, fails if other is None else _fill(_PASTS[other["kind"]][0], other)
    rates = hits[0] / sizes[0], hits[1] / sizes[1]
    future = _future(found["future"])
    return Misfit(found["state"], future, pasts, rates, (sizes[0], sizes[1]), found["pvalue"])


def _clear(found: _core._GraphTest, level: float) -> list[Misfit]:
    """For each state, its first misfit with a p-value of at most `level`. The clearest is first."""
    clear = [each for each in found["misfits"] if each["pvalue"] <= level]
    by_state = {each["state"]: each for each in reversed(clear)}
    misfits = (_from_native(each) for each in clear if by_state[each["state"]] is each)
    return sorted(misfits, key=lambda misfit: misfit.pvalue)


def graph_misfits(
    model: Model, sample: Sample, level: float, seed: int, threads: int | None
) -> tuple[float, tuple[Misfit, ...]]:
    """The p-value of the graph on fresh, whole traces, and its misfits at `level`."""
    found = _core.test_graph(model._core, sample._core, False, seed, job("testing", threads))
    size = sample.total
    missing = [
        Misfit(e["state"], _future(e["step"]), None, (e["count"] / size, 0.0), (size, size), 0.0)
        for e in found["missing_edges"]
    ]
    pvalue = 0.0 if missing else min((each["pvalue"] for each in found["misfits"]), default=1.0)
    return pvalue, (*missing, *_clear(found, level))


def quick_misfit(model: Model, sample: Sample, threads: int | None) -> Misfit | None:
    """The plainest fault of the graph in a bounded part of `sample`, which may be its own data.

    Copies of traces and a cut-off would pass for faults, so they are left out.
    """
    sample = followed_to_the_end(sample._without_copies(threads), threads)[0]
    found = _core.test_graph(model._core, sample._core, True, 0, job("checking", threads))
    return next(iter(_clear(found, _QUICK_LEVEL)), None)
