"""The picture of a model."""

from typing import Literal

import graphviz

from .._data.sample import Words
from .._util import checks
from .._viz import mdp
from .._viz.diagram import draw
from .flow import sample_flow
from .mdp.process import MDP
from .model import Model
from .walk import Walk


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"model must be a PDFA or a GPDFA, not {type(model).__name__}")


def to_graphviz(
    model: Model | MDP,
    *,
    sample: Words | None = None,
    color: Literal["time", "count"] | None = None,
    max_states: int = 40,
    max_edges: int | None = None,
    direction: Literal["right", "down"] | None = None,
) -> graphviz.Digraph:
    """A picture of a model. Its `source` is DOT text; only rendering needs the `dot` program.

    Traces start in the green state and end in those with a double border. Parallel edges are joined
    in one arrow, whose width shows its traffic. What only smoothing allows is left out. A large
    model shows its main ways through to its main endings, and a caption says what is missing.

    Args:
        model: A `PDFA`, an `MDP`, or a `GPDFA`, whose edges also sum up their marks.
        sample: Traces whose own counts and median marks are shown, in place of the model's
            probabilities and fitted medians. The caption counts those that the model cannot take.
        color: Colour the arrows by their share of the `"time"`, or by their `"count"`.
        max_states: The most states to show, besides the final one.
        max_edges: The most arrows to show. By default 80, or for a learned model or a sample up to
            60, as long as they add much.
        direction: Which way traces run. By default a small model runs right, and a large one down.

    Raises:
        ValueError: There are no real marks for `color="time"`, or the model can take no trace of
            the sample.
    """
    if not isinstance(model, Model | MDP):
        raise TypeError(f"model must be a PDFA, a GPDFA or an MDP, not {type(model).__name__}")
    checks.choice("color", color, (None, "time", "count"))
    checks.choice("direction", direction, (None, "right", "down"))
    max_states = checks.integer("max_states", max_states, 1)
    max_edges = checks.optional_integer("max_edges", max_edges, 1)
    if isinstance(model, MDP):
        if sample is not None or color is not None:
            raise ValueError("an MDP is drawn without a sample and without colours")
        return mdp.draw(model.nb_states, model.edges(), max_states, max_edges, direction)
    flow = model._flow()
    if sample is not None:
        flow = sample_flow(flow, Walk(model._graph, model._as_sample(sample)))
    if color == "time" and flow.times is None:
        lacks = "the model has" if sample is None else "the sample has"
        raise ValueError(
            f"there is no time to colour by: {lacks} no durations. Read the log with the option "
            "durations (--durations)"
        )
    return draw(flow, max_states, max_edges, direction, color)
