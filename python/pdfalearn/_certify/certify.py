"""Bounds on the distance from a model to the source of some traces."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from .._data.sample import Sample, Words
from .._data.symbols import END
from .._model.model import Model
from .._native import certify as _core
from .._stats.event import Event
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from .._util.text import counted
from .certificate import Bounds, Certificate, Gap, rounded
from .holdout import check_independent, followed_to_the_end, one_piece_of_each_case
from .misfit import graph_misfits
from .variation import WIDE, PerfectModel, contradicts_mu, refuse_own_mu, usable_bound

# Bounds further apart than this are said to tell nothing.
_TOO_WIDE = 0.5
# Above this share of traces that occur once, the note on repeats is given.
_FEW_REPEATS = 0.1
_MANY_EQUAL = 100
_NOT_FRESH = (
    "these seem to be the traces that the model was learned from, so only the bounds that need no "
    "hold-out are given: for the others, certify on traces that it has not seen"
)


def certify(
    model: Model,
    sample: Words,
    *,
    delta: float = 0.05,
    mu: float | None = None,
    depth: int | None = None,
    fresh: bool = True,
    structure: bool = True,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Certificate:
    """Prove how near `model` is to the source of `sample`, and test its graph.

    The model may come from anywhere, and the source need be no automaton. The traces must be
    independent, and should be *fresh*: they played no part in learning or choosing the model.

    Args:
        model: A `PDFA` or a `GPDFA`.
        sample: The traces. Cases that were still open count as ended where they stand.
        delta: The probability that any of the bounds is false.
        mu: Assume also that the source is a PDFA whose states are equivalent or at least this far
            apart in prefix L∞. Total variation can then be small although no trace repeats.
        depth: Bound the total variation of each trace's first events, so many at most.
        fresh: `False` if the model may have seen any of the traces. Only the upper bounds that need
            no hold-out are then given. They are also all that the training sample itself gets.
        structure: Whether to test the graph.
        seed: For random splits, and for the traces that are drawn from the model.

    Raises:
        ValueError: The traces look copied or were cut from a few long cases, or `mu` is a learned
            model's own.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a PDFA or a GPDFA, not {type(model).__name__}")
    sample = model._as_sample(sample)
    if mu is not None:
        refuse_own_mu(model.pdfa, mu := checks.real("mu", mu))
    check_independent(sample, threads)
    fresh, work = checks.flag("fresh", fresh), job("checking", threads, False)
    # A source of one trace gives equal samples. So many equal traces leave no choice to overfit.
    is_own = fresh and _core.is_learned_from(model._core, sample._core, work)
    if is_own and (sample.total < _MANY_EQUAL or len(sample._collapsed()) > 1):
        warn(_NOT_FRESH)
        fresh = False
    return prove(model, sample, fresh, delta, mu, depth, structure, seed, threads, progress)


def prove(
    model: Model,
    sample: Sample,
    fresh: bool,
    delta: float = 0.05,
    mu: float | None = None,
    depth: int | None = None,
    structure: bool = True,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Certificate:
    """`certify` for a caller that has checked the traces, and knows whether they are fresh."""
    delta, depth = checks.fraction("delta", delta), checks.optional_integer("depth", depth, 1)
    structure, seed = checks.flag("structure", structure), checks.seed(seed)
    pieces, sample = sample.total, one_piece_of_each_case(sample, seed)
    work = job("certifying", threads, progress)
    found = _core.certify(model._core, sample._core, delta, mu, depth, fresh, seed, work)

    ceiling, low = found["tv_high"], found["tv_low"]
    high = usable_bound(ceiling, low)
    # Bounds cross only when one of them has failed, and which is unknown.
    tv, used_mu = Bounds(*sorted((low, high))), mu if high < ceiling["any_source"] else None
    witness = _gap(found["prefix_linf"], model)
    assert witness is not None
    perfect = PerfectModel(model.pdfa, sample, found["risk"], seed ^ 1, threads) if fresh else None
    certificate = Certificate(
        tv=tv,
        prefix_linf=_bounds(found["prefix_linf"]),
        witness=witness.event,
        witness_shares=(witness.share, witness.probability),
        structure_pvalue=None,
        misfits=(),
        assumptions=tuple(_assumptions(fresh, pieces, sample.total, used_mu, ceiling)),
        notes=(),
        tv_any_source=max(ceiling["any_source"], tv.high),
        size=sample.total,
        delta=delta,
        mu=mu,
        marks=found["marks"] and _bounds(found["marks"]),
        duration=found["duration"] and _bounds(found["duration"]),
        tv_floor=perfect.floor(used_mu, depth) if perfect else math.nan,
        depth=depth,
        fresh=fresh,
        _marks_gap=found["marks"] and _gap(found["marks"], model),
        _duration_gap=found["duration"] and _gap(found["duration"], model),
        _seconds=model.seconds,
    )
    finished, open_cases = followed_to_the_end(sample, threads)
    if structure and fresh and len(finished):
        pvalue, misfits = graph_misfits(model, finished, delta, seed, threads)
        certificate = replace(certificate, structure_pvalue=pvalue, misfits=misfits)
    notes = [
        *_notes_on_cutoff(open_cases, finished.total if structure and fresh else None),
        *_notes_on_width(certificate, found, perfect),
        *_notes_on_marks(certificate, model, sample),
    ]
    return replace(certificate, notes=tuple(notes), open_cases=open_cases)


def _bounds(found: _core._Bounds) -> Bounds:
    return Bounds(*sorted((found["low"], found["high"])))


def _gap(found: _core._Bounds, model: Model) -> Gap | None:
    if (witness := found["witness"]) is None:
        return None
    symbols = tuple(END if symbol is None else symbol for symbol in witness["symbols"])
    categories = witness["categories"]
    marks = witness["at_most"] if categories is None else frozenset(categories)
    event = Event("prefix", symbols, marks, model.seconds)
    return Gap(event, witness["share"], witness["probability"])


def _assumptions(
    fresh: bool, pieces: int, size: int, mu: float | None, ceiling: _core._Ceiling
) -> Iterator[str]:
    if pieces > size:
        yield (
            f"the {counted(size, 'case')} are independent draws from one source. Their {pieces:,} "
            "pieces are not, so the bounds are about a random piece of a random case"
        )
    else:
        yield "the traces are independent draws from one source"
    if fresh:
        yield "they played no part in learning or choosing the model"
    if mu is not None:
        yield (
            f"the source is a PDFA whose states are at least mu = {mu:g} apart; without that, the "
            f"total variation is at most {rounded(ceiling['any_source'], up=True)}"
        )


def _notes_on_cutoff(open_cases: int, tested: int | None) -> Iterator[str]:
    if not open_cases:
        return
    yield (
        f"{open_cases:,} of the cases look still open. The bounds describe the log as it was cut, "
        "in which those end where they stand, and not the process behind it."
    )
    if tested:
        yield f"The graph was tested on {counted(tested, 'older case')}, which had time to finish."
    elif tested == 0:
        yield "The graph was not tested, since the cut-off would pass for a fault in it."


def _notes_on_width(
    certificate: Certificate, found: _core._Certificate, perfect: PerfectModel | None
) -> Iterator[str]:
    """Why the bounds are as wide as they are, and what would narrow them."""
    tv, prefix_linf, with_mu = certificate.tv, certificate.prefix_linf, found["tv_high"]["with_mu"]
    if contradicts_mu(found["tv_high"], found["tv_low"]):
        yield "The traces contradict mu, so it was not used."
        with_mu = None
    if prefix_linf.high - prefix_linf.low > _TOO_WIDE and certificate.fresh:
        yield "The bounds are too wide to tell anything: there are too few traces."
        return
    if perfect is None:
        yield "Total variation, lower bounds and the test of the graph need fresh traces."
        return
    if tv.high - tv.low > _TOO_WIDE:
        yield "The bounds on total variation are too wide to tell anything. Go by the prefixes."
    once = found["singletons"] / certificate.size
    if tv.high >= certificate.tv_any_source and once > _FEW_REPEATS:
        remedy = "more traces" + ", or mu if the source is a PDFA" * (certificate.mu is None)
        yield f"{once:.0%} of the traces occur once, which widens total variation: try {remedy}."
    if certificate.tv_floor > WIDE and (depth := perfect.useful_depth()):
        yield f"For a narrower bound on just the first {depth} events, give a depth of {depth}."
    if with_mu and with_mu["bound"] >= found["tv_high"]["any_source"]:
        yield (
            f"mu did not help: {counted(with_mu['edges'], 'edge')} could be confirmed, and "
            f"{with_mu['outside']:.0%} of the traces take others."
        )


def _notes_on_marks(certificate: Certificate, model: Model, sample: Sample) -> Iterator[str]:
    if certificate.marks is None and (model.mark_kind or sample.mark_kind):
        yield "Nothing is proved about the marks: model and traces do not have the same kind."
    if model._core.has_clock():
        yield (
            "The bounds on marks and durations are about the model as it simulates, with its "
            "clock. The others are about its graph, which gives the probabilities of symbols alone."
        )
