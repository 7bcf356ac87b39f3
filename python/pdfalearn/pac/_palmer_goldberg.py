"""Palmer and Goldberg's learner, whose guarantee is in L1."""

import math
from decimal import Decimal, localcontext
from typing import NamedTuple

from .._model.model import PDFA
from .._model.report import Report
from .._native.pac import Growth
from .._util import checks
from .._util.job import job
from . import _arguments
from ._arguments import ARITHMETIC, capped, decimal
from ._generators import Generator
from ._source import Source, spell


def _checked(n: int, s: int, mu: float, eps: float, name: str, delta: float) -> list[Decimal]:
    """The most edges, `n * s`, and then `mu`, `eps` and `delta`."""
    edges = checks.integer("n", n, 1) * checks.integer("s", s, 1)
    reals = _arguments.mu(mu), checks.fraction("eps", eps), checks.fraction(name, delta)
    return [Decimal(edges), *map(decimal, reals)]


def compute_m0(n: int, s: int, mu: float, eps: float, delta_1: float) -> int:
    """The traces that a candidate needs to be decided, for `n` states and `s` symbols."""
    edges, gap, _, delta = _checked(n, s, mu, eps, "delta_1", delta_1)
    with localcontext(ARITHMETIC):
        bits = (16 * edges / (delta * gap)).ln() / Decimal(2).ln() + edges
        return math.ceil((16 / gap) ** 2 * bits)


def sample_size_1(n: int, s: int, mu: float, eps: float, delta_1: float) -> int:
    """The traces that `learn_pdfa` needs for the graph, for `n` states and `s` symbols."""
    edges, _, error, delta = _checked(n, s, mu, eps, "delta_1", delta_1)
    with localcontext(ARITHMETIC):
        to_notice = 8 * (edges / error) ** 2 * (edges * Decimal(2).ln() + (edges / delta).ln())
        to_decide = 4 * compute_m0(n, s, mu, eps, delta_1) * edges / error
        return math.ceil(max(to_notice, to_decide))


def sample_size_2(n: int, s: int, mu: float, eps: float, delta_2: float) -> int:
    """The traces that `learn_pdfa` needs for the probabilities, for `n` states and `s` symbols."""
    edges, _, error, delta = _checked(n, s, mu, eps, "delta_2", delta_2)
    with localcontext(ARITHMETIC):
        risks = 2 * edges / delta
        visits = (64 * edges / (error * delta)) ** 2
        return math.ceil(risks * visits * (32 * edges / error) * risks.ln())


class _Sizes(NamedTuple):
    m0: int
    n1: int
    n2: int


def learn_pdfa(
    *,
    sample_generator: Generator,
    alphabet_size: int,
    epsilon: float,
    delta_1: float,
    delta_2: float,
    mu: float,
    n: int,
    n1_max_debug: float | None = None,
    n2_max_debug: float | None = None,
    m0_max_debug: float | None = None,
    progress: bool | None = None,
) -> PDFA:
    """Learn a model within `epsilon` of the target in L1, by Palmer and Goldberg's algorithm.

    That holds with probability `1 - delta_1 - delta_2`, if the target is a PDFA that `n` and `mu`
    describe and no cap bites. `report.guaranteed` is false if one does.

    Args:
        sample_generator: The source of traces.
        alphabet_size: The number of symbols.
        epsilon: The error allowed.
        delta_1: The risk of a wrong graph.
        delta_2: The risk of wrong probabilities.
        mu: At most the target's `distinguishability`.
        n: At least the target's number of states, without the final one.
        n1_max_debug: A cap on the traces drawn for the graph.
        n2_max_debug: A cap on the traces drawn for the probabilities.
        m0_max_debug: A cap on the traces that a candidate needs to be decided.
        progress: Whether to show a bar; by default, on a terminal or in a notebook.

    Raises:
        ValueError: The graph outgrows `n`, or the caps are so low that it cannot end.
        LimitError: The generator cannot supply so many traces.
    """
    source = Source(sample_generator, alphabet_size, progress)
    s, n, mu = len(source.symbols), checks.integer("n", n, 1), _arguments.mu(mu)
    epsilon = checks.fraction("epsilon", epsilon)
    delta_1, delta_2 = checks.fraction("delta_1", delta_1), checks.fraction("delta_2", delta_2)
    given = {
        "m0_max_debug": m0_max_debug,
        "n1_max_debug": n1_max_debug,
        "n2_max_debug": n2_max_debug,
    }
    caps = {name: _arguments.cap(name, value) for name, value in given.items()}

    def plan(s: int) -> tuple[_Sizes, _Sizes]:
        """The theorem's sizes, and those that the caps leave."""
        needed = _Sizes(
            compute_m0(n, s, mu, epsilon, delta_1),
            sample_size_1(n, s, mu, epsilon, delta_1),
            sample_size_2(n, s, mu, epsilon, delta_2),
        )
        sizes = _Sizes(*map(capped, needed, caps.values()))
        source.ensure_can_draw(
            sizes.n1 + sizes.n2,
            f"n1_max_debug (the graph takes {spell(sizes.n1)}), n2_max_debug (the probabilities "
            f"take {spell(sizes.n2)}) and m0_max_debug",
        )
        return needed, sizes

    def grow(sizes: _Sizes) -> Growth:
        growth = Growth(mu, min(sizes.m0, sizes.n1 + 1), n, counts_final=False)
        growth.grow(source.draw(sizes.n1), None, job("finding states", progress=progress))
        return growth

    needed, sizes = plan(s)
    growth = grow(sizes)
    if growth.has_stops():
        # Only now is it known that the end is one more symbol, which calls for larger samples.
        before, (needed, sizes) = sizes, plan(s + 1)
        if sizes.n1 > before.n1:
            growth = grow(sizes)
        else:
            sizes = before._replace(n2=sizes.n2)
    if not growth.can_end():
        capped_graph = sizes.n1 < needed.n1
        advice = (
            "raise n1_max_debug, or lower m0_max_debug" if capped_graph else "raise n, or lower mu"
        )
        raise ValueError(
            f"the learned graph cannot end: too few of the {sizes.n1:,} traces reach its missing "
            f"edges, which need {sizes.m0:,} each: {advice}"
        )
    found = growth.estimate(
        source.draw(sizes.n2), source.symbols, job("estimating", progress=progress)
    )
    if found is None:
        raise ValueError(
            f"the learned model cannot end: none of the {sizes.n2:,} traces drawn for its "
            "probabilities stays in the graph: raise n2_max_debug"
        )
    core, lost = found["model"], found["left_graph"]
    settings = {"alphabet_size": s, "epsilon": epsilon, "delta_1": delta_1, "delta_2": delta_2}
    report = Report(
        "palmer_goldberg",
        {**settings, "mu": mu, "n": n, **caps},
        core.nb_states(),
        source.words_drawn,
        guaranteed=sizes == needed,
        details={**sizes._asdict(), "simulated": source.simulated, "left_graph": lost / sizes.n2},
    )
    return PDFA._wrap(core, report)
