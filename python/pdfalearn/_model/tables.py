"""A model's edges and states as data frames, with a sample's own figures if one is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data.case_table import case_frame, end_times
from .._data.open_cases import open_cases
from .._data.sample import Sample
from .._data.times import seconds, times_of
from .._native import LimitError, marked, questions, walk
from .._util import polars as pl
from .._util.job import job
from .._util.text import symbol_name
from .flow import seldom_marked
from .report import Report
from .transitions import Graph
from .walk import step_counts

# The standard score of a 95% interval.
_Z = 1.959963984540054
# Wilson's lower limit is too high for up to three hits. These are exact for a Poisson count.
_FEW_HITS = np.array([0.0, 0.0253, 0.2422, 0.6187, np.inf])
# The learner sends an edge to the state that its traces happen to fit, so a state's counts are
# worth less than fresh ones. The variance grows by up to this many times itself, and by half as
# much if each edge into the state has so many traces.
_EXCESS_VARIANCE, _HALF_SURE = 2.5, 300
# A state's name has at most this many symbols.
_NAMED = 3
# The most symbols in the examples of all states together.
_MAX_EXAMPLES = 10**8

_EDGE = {"state": pl.Int64, "index": pl.Int64, "next_state": pl.Int64, "probability": pl.Float64}
_MARKS = ["median", "mean", "total"]
_ACTIVITY = ["working", "waiting"]


def edge_frame(
    graph: Graph, marks: _native.Model | None, sample: Sample | None, report: Report | None
) -> pl.DataFrame:
    """`marks` has any real marks, and `report` says how the model was made."""
    taken = None if sample is None else _count(graph, sample)
    edges, counts = [], []
    for state in range(graph.nb_states):
        for edge in graph.observed(state):
            if edge.index is not None:
                edges.append((state, edge.index, edge.next, edge.probability))
                counts.append(edge.count)
    # The sample may also take steps that only smoothing allows.
    for state, index in (taken or {}).keys() - {edge[:2] for edge in edges}:
        if index is not None and (step := graph.core.step(state, index)):
            edges.append((state, index, step.next, step.probability))
            counts.append(0)

    frame = pl.DataFrame(edges, schema=_EDGE, orient="row")
    steps = [edge[:2] for edge in edges]
    states, probabilities = frame["state"].to_numpy(), frame["probability"].to_numpy()
    limits = intervals(graph, report, [(state, index, p) for state, index, _, p in edges])
    columns = dict(zip(("low", "high"), limits or [np.full(len(edges), np.nan)] * 2, strict=True))
    if sample is not None and taken is not None:
        counts = [taken[step] for step in steps]
        columns["visits"] = np.array(counts, dtype=float) / sample.total
        if marks is not None or sample.mark_kind == "real":
            columns |= _observed_marks(graph, sample._elapsed(), steps)
    else:
        visits = np.array(graph.core.expected_visits(job("summing")))
        columns["visits"] = visits[states] * probabilities
        if marks is not None:
            # Of the visits to the initial state, the first may have no mark.
            visits[0] = max(visits[0] - marks.first_unmarked(), 0.0)
            typical = marked.typical_marks(marks, steps, job("summing"))
            median, mean = typical["medians"], typical["means"]
            unmarked = seldom_marked(graph, marks)
            borrowed = [state == 0 and index in unmarked for state, index in steps]
            median[borrowed] = mean[borrowed] = np.nan
            columns |= zip(
                _MARKS, (median, mean, mean * visits[states] * probabilities), strict=True
            )
    columns |= _activities(marks or graph.core, sample, steps)

    frame = frame.with_columns(
        *(pl.Series(name, values, nan_to_null=True) for name, values in columns.items()),
        symbol=graph.symbol_column().gather(frame["index"]),
        count=_counts(counts if graph.learned or sample is not None else [None] * len(edges)),
    )
    first = ["state", "symbol", "next_state", "probability", "low", "high", "count", "visits"]
    return frame.sort("state", "index").select(
        *first, *(n for n in _MARKS + _ACTIVITY if n in columns)
    )


def intervals(
    graph: Graph, report: Report | None, steps: Sequence[tuple[int, int | None, float]]
) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """The ends of a 95% interval for each `(state, index, probability)`, if counts gave those."""
    if not graph.learned or (report and report.method == "adjust"):
        return None
    stored = [
        {edge.index: edge.count for edge in graph.core.stored(q)}
        for q in range(graph.nb_states + 1)
    ]
    visits = [sum(counts.values()) for counts in stored]
    hits = np.array([stored[state].get(index, 0) for state, index, _ in steps], dtype=float)
    trials = np.array([visits[state] for state, _, _ in steps], dtype=float)
    # Copies of a trace are counted, but they are no further evidence.
    training, share = graph.training, 1.0
    if training is not None and training["originals"]:
        share = training["originals"] / max(training["traces"], training["originals"])
    worth = np.full(len(stored), share)
    if not (report and report.method == "refit"):
        worth /= 1 + _EXCESS_VARIANCE * _doubtful_visits(graph, share) / np.maximum(
            np.array(visits, float), 1
        )
    worth = worth[[state for state, _, _ in steps]]
    low, high = _lower(hits, trials, worth), 1 - _lower(trials - hits, trials, worth)
    probabilities = [probability for _, _, probability in steps]
    return np.minimum(low, probabilities), np.maximum(high, probabilities)


def _doubtful_visits(graph: Graph, share: float) -> NDArray[np.float64]:
    """For each state, about how many of its visits come by edges that might lead elsewhere."""
    doubtful = np.zeros(graph.nb_states + 1)
    for state in range(graph.nb_states):
        for edge in graph.core.stored(state):
            doubtful[edge.next] += edge.count * _HALF_SURE / (share * edge.count + _HALF_SURE)
    return doubtful


def state_frame(graph: Graph, sample: Sample | None) -> pl.DataFrame:
    states = range(graph.nb_states)
    stops = [graph.core.step(state, None) for state in states]
    visits = graph.core.expected_visits(job("summing"))
    examples = _examples(graph)
    names = state_names(graph, examples)
    counts: Sequence[int | None] = [None] * graph.nb_states
    ends = counts
    if sample is not None:
        taken, entered = _count(graph, sample), [0] * (graph.nb_states + 1)
        for (state, _), count in taken.items():
            entered[state] += count
        counts, ends = entered[:-1], [taken[state, None] for state in states]
        visits = [count / sample.total for count in entered[:-1]]
    elif graph.learned:
        counts = [sum(edge.count for edge in graph.core.stored(state)) for state in states]
        ends = [stop.count if stop else 0 for stop in stops]
    symbols = graph.symbol_column()
    values = symbols.to_list()
    words = [None if word is None else [values[index] for index in word] for word in examples]
    return pl.DataFrame(
        {
            "state": states,
            "name": names,
            "example": pl.Series(words, dtype=pl.List(symbols.dtype)),
            "visits": visits,
            "stop": [stop.probability if stop else 0.0 for stop in stops],
            "count": _counts(counts),
            "stop_count": _counts(ends),
        }
    )


def model_case_frame(model: _native.Model, sample: Sample, threads: int | None) -> pl.DataFrame:
    work, times, ends = job("scoring", threads), times_of(sample._core), end_times(sample._core)
    waited = np.full(len(sample), np.nan)
    if times is not None and ends is not None:
        waited = seconds(times.cutoffs - ends)
    more = {
        "state": pl.Series(walk.last_states(model, sample._core, work), dtype=pl.Int64),
        "log_probability": pl.Series(model.log_probabilities(sample._core, True, work)),
        "p_open": pl.Series(model.open_probabilities(sample._core, work)),
        "waited": pl.Series(waited, nan_to_null=True),
    }
    return case_frame(sample._core, sample._columns, more)


def state_names(graph: Graph, examples: Sequence[Sequence[int] | None] = ()) -> list[str]:
    """Distinct names: the fewest last symbols of each state's example that no busier state has."""
    examples, visits = examples or _examples(graph), graph.core.expected_visits(job("summing"))
    symbols = [symbol_name(symbol) for symbol in graph.symbols]
    names, used = ["start"] * graph.nb_states, {"start"}
    for state in sorted(range(1, graph.nb_states), key=lambda state: -visits[state]):
        last = [symbols[index] for index in (examples[state] or ())[-_NAMED:]]
        runs = (", ".join(last[-length:]) for length in range(1, len(last) + 1))
        name = next((run for run in runs if run not in used), last[-1] if last else "unreachable")
        while name in used:
            name += f" #{state}"
        names[state] = name
        used.add(name)
    return names


def _examples(graph: Graph) -> list[list[int] | None]:
    """Each state's likeliest prefix, or `None` if it cannot be reached."""
    entries = questions.likeliest_entries(graph.core, job("searching"))
    following: list[list[tuple[int, int]]] = [[] for _ in entries]
    for state, entry in enumerate(entries):
        if entry is not None:
            following[entry[0]].append((entry[1], state))
    examples: list[list[int] | None] = [None] * len(entries)
    pending: list[tuple[int, list[int]]] = [(0, [])]
    size = 0
    while pending:
        state, word = pending.pop()
        examples[state], size = word, size + len(word)
        if size > _MAX_EXAMPLES:
            raise LimitError(f"the states' likeliest prefixes have over {_MAX_EXAMPLES:,} symbols")
        pending += [(to, [*word, index]) for index, to in following[state]]
    return examples


def _count(graph: Graph, sample: Sample) -> Counter[tuple[int, int | None]]:
    """How often `sample` takes each step. One that the model cannot take is an error."""
    if not len(sample):
        raise ValueError("the sample is empty")
    return step_counts(graph, open_cases(sample).sample)


def _counts(counts: Sequence[int | None]) -> pl.Series:
    """The PAC learners' counts can pass 64 bits."""
    huge = any(count is not None and count >= 2**63 for count in counts)
    return pl.Series(counts, dtype=pl.Int128 if huge else pl.Int64)


def _observed_marks(
    graph: Graph, sample: Sample, steps: list[tuple[int, int]]
) -> dict[str, NDArray[np.float64]]:
    is_real = sample.mark_kind == "real"
    found = walk.mark_summaries(graph.core, sample._core, job("collecting")) if is_real else {}
    summaries = [found.get(step) for step in steps]
    rows = [
        (s["median"], s["mean"], s["sum"] / sample.total) if s else (np.nan,) * 3 for s in summaries
    ]
    return dict(zip(_MARKS, np.reshape(rows, (-1, 3)).T, strict=True))


def _activities(
    model: _native.Model, sample: Sample | None, steps: list[tuple[int, int]]
) -> dict[str, NDArray[np.float64]]:
    """The columns `working` and `waiting`, if the events have a start and an end."""
    found = marked.activities(model, None if sample is None else sample._core, job("collecting"))
    times = {(own["state"], own["symbol"]): (own["working"], own["waiting"]) for own in found}
    rows = [times.get(step, (np.nan, np.nan)) for step in steps]
    return dict(zip(_ACTIVITY, np.reshape(rows, (-1, 2)).T, strict=True)) if times else {}


def _lower(
    hits: NDArray[np.float64], trials: NDArray[np.float64], worth: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The lower end of Wilson's interval, as Brown, Cai and DasGupta (2001) modify it.

    Each trial counts as `worth` independent ones.
    """
    share, size = hits / np.maximum(trials, 1), worth * trials
    radius = _Z * np.sqrt(size * share * (1 - share) + _Z**2 / 4)
    wilson = (size * share + _Z**2 / 2 - radius) / (size + _Z**2)
    poisson = _FEW_HITS[np.minimum(hits, len(_FEW_HITS) - 1).astype(int)] / np.maximum(trials, 1)
    return np.asarray(np.clip(wilson, 0, poisson))
