"""Bounds on the distance from a model to the source of fresh traces."""

from __future__ import annotations

from collections.abc import Iterator

from .._data.sample import Words
from .._data.symbols import END
from .._model.model import Model
from .._native import certify as _core
from .._stats.event import Event
from .._util import checks
from .._util.job import job
from .._util.messages import warn
from .._util.text import counted
from .certificate import Bounds, Certificate, rounded
from .misfit import from_native, missing_edge

# Bounds further apart than this are said to tell nothing.
_TOO_WIDE = 0.5
# Above this share of traces that occur once, the note on repeats is given.
_FEW_REPEATS = 0.1
_NOT_FRESH = (
    "these traces take every edge exactly as often as those that the model was learned from: if "
    "they are the same, the bounds do not hold, so certify on traces that it has not seen"
)


def certify(
    model: Model,
    sample: Words,
    *,
    delta: float = 0.05,
    mu: float | None = None,
    structure: bool = True,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Certificate:
    """Prove how near `model` is to the source of `sample`, and test its graph.

    The model may come from anywhere, and the source need be no automaton. The traces must be
    independent and *fresh*: they played no part in learning or choosing the model. Only symbols are
    covered, not marks.

    Args:
        model: A `PDFA` or a `GPDFA`.
        sample: The fresh traces.
        delta: The probability that any of the bounds is false.
        mu: Assume also that the source is a PDFA whose states are equivalent or at least this far
            apart in prefix L∞. Total variation can then be small although no trace repeats.
        structure: Whether to test the graph.
        seed: For the random splits behind the lower bounds and the test. No upper bound depends
            on it.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a PDFA or a GPDFA, not {type(model).__name__}")
    sample = model._as_sample(sample)
    delta, mu = checks.fraction("delta", delta), None if mu is None else checks.real("mu", mu)
    seed, work = checks.seed(seed), job("certifying", threads, progress)
    found = _core.certify(
        model.pdfa._core, sample._core, delta, mu, checks.flag("structure", structure), seed, work
    )

    low, (any_source, with_mu) = found["tv_low"], found["tv_high"]
    # A bound under the lower one shows that the assumption behind it is false.
    high = with_mu[0] if with_mu and low <= with_mu[0] < any_source else any_source
    # Other bounds cross only when one of them has failed, and which is unknown.
    tv, prefix_linf = Bounds(*sorted((low, high))), Bounds(*sorted(found["prefix_linf"]))
    assumptions = [
        "the traces are independent draws from one source",
        "they played no part in learning or choosing the model",
    ]
    if high < any_source:
        assumptions.append(
            f"the source is a PDFA whose states are at least mu = {mu:g} apart; without that, the "
            f"total variation is at most {rounded(any_source, up=True)}"
        )
    notes = list(_notes(found, tv, prefix_linf, sample.total))
    if model.mark_kind or sample.mark_kind:
        notes.append("Only the symbols are covered. Nothing is proved about the marks.")
    if found["learned_from"]:
        warn(_NOT_FRESH)
        notes.insert(0, f"Warning: {_NOT_FRESH}.")

    misfits = [missing_edge(*edge, sample.total) for edge in found["missing_edges"] if structure]
    pvalue = 0.0 if misfits else min((each[-1] for each in found["misfits"]), default=1.0)
    misfits += [from_native(each) for each in found["misfits"] if each[-1] <= delta]
    prefix, *witness_shares = found["witness"]
    return Certificate(
        tv=tv,
        prefix_linf=prefix_linf,
        witness=Event("prefix", tuple(END if symbol is None else symbol for symbol in prefix)),
        witness_shares=(witness_shares[0], witness_shares[1]),
        structure_pvalue=pvalue if structure else None,
        misfits=tuple(misfits),
        assumptions=tuple(assumptions),
        notes=tuple(notes),
        tv_any_source=max(any_source, tv.high),
        size=sample.total,
        delta=delta,
        mu=mu,
    )


def _notes(found: _core._Found, tv: Bounds, prefix_linf: Bounds, size: int) -> Iterator[str]:
    """Why the bounds are as wide as they are, and what would narrow them."""
    any_source, with_mu = found["tv_high"]
    if prefix_linf.high - prefix_linf.low > _TOO_WIDE:
        yield "The bounds are too wide to tell anything: there are too few traces."
        return
    if tv.high - tv.low > _TOO_WIDE:
        yield "The bounds on total variation are too wide to tell anything. Go by the prefixes."
    once = found["singletons"] / size
    if tv.high >= any_source and once > _FEW_REPEATS:
        remedy = "more traces" if with_mu else "more traces, or mu if the source is a PDFA"
        yield f"{once:.0%} of the traces occur once, which widens total variation: try {remedy}."
    if with_mu and with_mu[0] < found["tv_low"]:
        yield "The traces contradict mu, so it was not used."
    elif with_mu and with_mu[0] >= any_source:
        _, edges, outside = with_mu
        yield (
            f"mu did not help: {counted(edges, 'edge')} could be confirmed, and {outside:.0%} of "
            "the traces take others."
        )
