"""What the page opens with: what was read, what the model is, and how well it fits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from .._certify.certificate import rounded
from .._certify.certify import certify
from .._certify.misfit import quick_misfit
from .._data.sample import Sample
from .._model.model import Model
from .._model.walk import Walk
from .._util.text import counted, printable
from .._viz.flow import Flow, Step, totals
from .._viz.labels import percent


class Fact(NamedTuple):
    """A heading, a line or two that are always shown, and the rest, which is shown on request."""

    heading: str
    lines: list[str]
    more: list[str]


def facts(
    model: Model, expected: Flow, flow: Flow, samples: Sequence[Sample], walk: Walk | None
) -> Iterator[Fact]:
    for name, sample in zip("ab", samples, strict=False):
        yield _read(f"Sample {name}" if len(samples) > 1 else "Read", sample)
    edges = sum(step.symbol is not None for step in expected.steps)
    sizes = f"{counted(model.nb_states, 'state')}, {counted(edges, 'edge')}"
    report = model.report
    origin = f"learned from {counted(report.words_drawn, 'trace')}" if report else "built by hand"
    if report and report.open_cases:
        origin += f", {report.open_cases:,} of them taken as still open"
    if report and report.method == "adjust":
        origin = "a what-if model"
    yield Fact("Model", [sizes, origin], str(report).splitlines() if report else [])
    if len(samples) == 1:
        yield _error(model, samples[0])
    if walk is None:
        yield Fact("Fit", ["not measured", "the page was made without a sample"], [])
    else:
        yield _fit(model, expected, flow, walk)


def file_name(sample: Sample) -> str | None:
    """The name of the sample's file, without the folders, which may name people or customers."""
    source = sample._columns.reading and sample._columns.reading.source
    return PurePath(source).name if source else None


def _read(heading: str, sample: Sample) -> Fact:
    # The page is passed on, so it does not name the columns that were not used.
    summary = replace(sample.summary(), source=file_name(sample), available=())
    sizes = ((summary.traces, "trace"), (summary.events, "event"), (summary.symbols, "symbol"))
    lines = [", ".join(counted(*size) for size in sizes)]
    if summary.source:
        lines.append(printable(f"{summary.source} as {summary.format}"))
    return Fact(heading, lines, str(summary).splitlines())


def _error(model: Model, sample: Sample) -> Fact:
    """The bounds that hold whether or not the model was learned from `sample`."""
    try:
        found = certify(model, sample, fresh=False, seed=0, progress=False)
    except ValueError as refusal:
        return Fact("Error", ["not proved"], [f"Nothing is proved, because {refusal}."])
    bounds = {"how traces start": found.prefix_linf}
    if found.marks:
        bounds["how long steps take" if model.seconds else "steps' marks"] = found.marks
    if found.duration:
        bounds["how long traces take" if model.seconds else "traces' sums"] = found.duration
    first, *others = (f"{rounded(own.high, up=True)} on {what}" for what, own in bounds.items())
    cut = ["against the log as it was cut off"] * bool(model.report and model.report.open_cases)
    lines = [f"at most {first}", ", ".join([*others, *cut, "with 95% confidence"])]
    return Fact("Error", lines, str(found).splitlines())


def _fit(model: Model, expected: Flow, flow: Flow, walk: Walk) -> Fact:
    """All is measured on the traces that the model can take, with the end as an event."""
    guesses: dict[int, Step] = {}
    for step in sorted(expected.steps, key=lambda step: step.probability):
        guesses[step.state] = step
    guessed = {step[:2] for step in guesses.values()}
    events = flow.length + 1
    right = sum(step.traffic for step in flow.steps if step[:2] in guessed) / events
    shares = [n / events for n in totals((s.symbol, s.traffic) for s in flow.steps).values() if n]
    blind = 0.0 - sum(share * math.log2(share) for share in shares)
    bits = model.bits_per_symbol(walk.sample)

    own = all(
        walk.count(step) == getattr(model._graph.core.step(step.state, step.symbol), "count", 0)
        for step in flow.steps
        if step.state < model.nb_states
    )
    where = "on the traces that it was learned from" if own else "on this sample"
    lines = [f"guesses {percent(right)} of next events", where]
    more = [
        f"The likeliest edge is the one taken {percent(right)} of the time. Always guessing the "
        f"commonest event would be right {percent(max(shares))} of the time.",
        f"It needs {bits:.3g} bits an event. The events' frequencies alone need {blind:.3g}.",
        f"The mean length of a trace is {expected.length:.3g} in the model, and "
        f"{flow.length:.3g} in the sample.",
    ]
    if own:
        more.append("New traces will fit less well: pdfalearn certify proves more from fresh ones.")
    if walk.refused:
        lines.append(f"but for {counted(walk.refused, 'trace')} that it cannot take")
    if misfit := quick_misfit(model, walk.sample, None):
        lines.append("open this for a pattern that it misses")
        more.append(f"What it misses most plainly: {misfit}.")
    return Fact("Fit", [lines[0], "; ".join(lines[1:])], more)
