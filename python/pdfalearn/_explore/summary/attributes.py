"""The sections on groups of cases: the attributes that explain the most, and the kinds of case."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from ..._breakdown.breakdown import breakdown
from ..._breakdown.result import Breakdown
from ..._classify.classifier import Classifier
from ..._model.model import Model
from ..._viz import dot
from ..._viz.labels import percent
from ..groups import class_name, group_name
from .log import Line, Log, Section, say

# The attributes that are named, and the groups that are listed.
_ATTRIBUTES, _GROUPS = 3, 6
# A smaller group is not listed, since its name may be that of a person.
_LEAST_CASES = 10


def attributes(log: Log, model: Model, by: str | NDArray[Any] | None) -> Section:
    """`by` is the attribute, or the labels, whose groups to list. By default it is the best."""
    title, sentences = "What explains the differences", []
    if not len(log.cases.rows) or (by is None and not log.sample.attributes):
        return Section(title, [])
    options: dict[str, Any] = {"model": model, "threads": log.threads}
    ranked = breakdown(log.sample, **options).breakdowns if log.sample.attributes else {}
    what = "how long cases take" if log.is_timed else "the length of cases"
    found = [(name, own) for name, own in ranked.items() if own.pvalue <= own.alpha][:_ATTRIBUTES]
    if found:
        parts = [f"{dot.name(name)} ({percent(own.explained)})" for name, own in found]
        sentences.append(say(f"The attributes that explain most of {what}: {', '.join(parts)}."))
    elif ranked:
        sentences.append(say(f"None of the attributes that were read explains {what}."))
    if by is None and not found:
        return Section(title, sentences)
    chosen = found[0][1] if by is None else breakdown(log.sample, by, **options)
    sentences += [say(text, group=name) for name, text in _findings(chosen)]
    if not sentences:
        sentences.append(say(f"The groups do not differ clearly in {what}."))
    heading = "Group" if chosen.by is None else dot.name(chosen.by)
    headings = heading, "Cases", "Median (95% interval)"
    note = "Medians allow for the open cases." * bool(log.open_cases)
    return Section(title, sentences, headings, _rows(chosen), note)


def _findings(found: Breakdown) -> list[tuple[str, str]]:
    """The name and the sentence of the two groups that stand out most."""
    large = [group for group in found._differing if found.measurements[group].cases >= _LEAST_CASES]
    lead = "" if found.by is None else f"{dot.name(found.by)} = "
    # Of two groups, each one's finding is the other's turned round.
    shown = large[: 2 if len(found.groups) > 2 else 1]
    return [(group_name(found.groups[group]), lead + found._finding(group)) for group in shown]


def _rows(found: Breakdown) -> list[Line]:
    """The groups that stand out, and then the largest, from the slowest to the quickest."""
    groups = list(zip(found.groups, found.measurements, strict=True))
    by_size = sorted(range(len(groups)), key=lambda group: -groups[group][1].cases)
    ranked = (groups[group] for group in dict.fromkeys(found._differing[: _GROUPS // 2] + by_size))
    listed = [group for group in ranked if group[1].cases >= _LEAST_CASES][:_GROUPS]
    return [
        Line(
            [group_name(name), f"{own.cases:,}", own._format_estimate(own.median)],
            group=group_name(name),
        )
        for name, own in sorted(listed, key=lambda group: -group[1].median)
    ]


def kinds(classifier: Classifier) -> Section:
    described = classifier.to_frame().select("class", "share", "description").head(_GROUPS)
    sentences = [
        say(f"{class_name(label)} ({percent(share)}): {text}", group=class_name(label))
        for label, share, text in described.iter_rows()
    ]
    return Section("The kinds of case", sentences)
