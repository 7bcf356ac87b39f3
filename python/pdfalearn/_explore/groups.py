"""The groups of cases for which the page can show the graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._breakdown.groups import groups_of
from .._classify.classifier import Classifier
from .._data.sample import Sample
from .._model.walk import Walk
from .._viz import dot

# The graph is shown for this many of the largest groups.
_MAX_GROUPS = 8


class Group(NamedTuple):
    """Some of the cases, and what the page calls them."""

    name: str
    walk: Walk


def labels_by(classifier: Classifier, sample: Sample) -> NDArray[Any]:
    """The name of each row's class."""
    classes, which = np.unique(classifier.predict(sample, progress=False), return_inverse=True)
    return np.array([class_name(label) for label in classes.tolist()])[which]


def class_name(label: object) -> str:
    return f"Kind {label}" if isinstance(label, int) else dot.name(label)


def largest_groups(walk: Walk, by: str | NDArray[Any]) -> list[Group]:
    """`by` is an attribute's name, or a label for each row of the sample that was walked."""
    sample, by = walk.sample, by if isinstance(by, str) else by[walk.rows]
    names, codes = groups_of(sample, by, np.arange(len(sample)))
    largest = np.argsort(-np.bincount(codes, sample.counts), kind="stable")[:_MAX_GROUPS]
    return [
        Group(group_name(names[code]), Walk(walk.graph, sample[codes == code])) for code in largest
    ]


def group_name(label: object) -> str:
    return "no value" if label is None else dot.name(label)
