"""Distances between models."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from .._native import distance as _core
from .._util import checks
from .._util.job import job
from .._util.text import Readable
from .gpdfa import GPDFA
from .model import PDFA, Model

Metric: TypeAlias = Literal["kl", "l1", "tv", "l2", "hellinger", "linf", "prefix_linf"]


@dataclass(frozen=True)
class Distance(Readable):
    """A distance between two models, with `low <= value <= high`.

    Attributes:
        metric: What was measured.
        value: The best figure.
        low: The true distance is at least this.
        high: The true distance is at most this.
        method: `"exact"` if the bounds meet, `"bounds"` if they are certain but leave room, and
            `"estimate"` if they come from drawn traces.
        confidence: The probability that the bounds hold: 1, except for an estimate.
    """

    metric: Metric
    value: float
    low: float
    high: float
    method: Literal["exact", "bounds", "estimate"]
    confidence: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if self.method == "exact":
            return f"{self.metric} = {self.value:.6g}"
        sure = "certainly" if self.method == "bounds" else f"with {self.confidence:.1%} confidence"
        return f"{self.metric} ≈ {self.value:.6g}, {sure} from {self.low:.6g} to {self.high:.6g}"


def distance(
    a: Model,
    b: Model,
    metric: Metric,
    *,
    tolerance: float = 0.002,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Distance:
    """How far apart the distributions of two models are. Symbols match by their text.

    Args:
        a: A model. KL is the mean of `log(a(x) / b(x))` over its traces.
        b: Another of the same kind. With marks, only `"kl"` is defined.
        metric: `"kl"` (in nats), `"l1"`, `"tv"` (half of L1), `"l2"`, `"hellinger"` (from 0 to 1),
            `"linf"` or `"prefix_linf"`.
        tolerance: For `"l1"` and `"tv"`, half the width of the interval to aim for.
        seed: For the traces that `"l1"` and `"tv"` draw where certain bounds are wider than that.

    Raises:
        LimitError: A model has more than 40 million transitions, those of its smoothing included.
            Or two models with marks reach more than a million pairs of states.
    """
    checks.choice("metric", metric, get_args(Metric))
    tolerance, seed = checks.fraction("tolerance", tolerance), checks.seed(seed)
    work = job("measuring", threads, progress)
    if isinstance(a, GPDFA) and isinstance(b, GPDFA):
        if metric != "kl":
            raise ValueError(
                f'{metric!r} is not defined for models with marks: use "kl", or compare a.pdfa '
                "with b.pdfa"
            )
        found = _core.marked_kl(a._core, b._core, work)
    elif isinstance(a, PDFA) and isinstance(b, PDFA):
        found = _core.distance(a._core, b._core, metric, tolerance, seed, work)
    else:
        raise TypeError(
            f"a and b must be two PDFA or two GPDFA, not {type(a).__name__} and "
            f"{type(b).__name__}; a GPDFA without its marks is its .pdfa"
        )
    confidence = found["confidence"]
    method: Any = "estimate" if confidence < 1 else "exact" if found["exact"] else "bounds"
    return Distance(metric, found["value"], found["low"], found["high"], method, confidence)


def distinguishability(model: Model, *, prefixes: bool = False) -> float:
    """The least L∞ distance between the suffixes of two states of a `PDFA`, the final one too.

    It is the `mu` that the PAC learners ask for. It depends on the distribution alone: equivalent
    states count as one, and those that no trace reaches do not count. With no two states it is 1.

    Args:
        model: The model.
        prefixes: Measure over prefixes too. That is never less, and is the `mu` of `certify`.

    Raises:
        LimitError: The states are too many or too alike to find the nearest two.
    """
    core = checks.instance("model", model, PDFA)._core
    return _core.distinguishability(core, checks.flag("prefixes", prefixes), job("measuring"))
