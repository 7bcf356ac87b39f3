"""Ron, Singer and Tishby's learner of acyclic automata."""

from .. import _native
from .._data.sample import Words, as_sample
from .._model.model import PDFA
from .._model.report import Report
from .._util import checks
from .._util.job import job
from . import _arguments


def ron_singer_tishby(
    sample: Words,
    *,
    mu: float,
    m0: float,
    gamma_min: float,
    threads: int | None = None,
    progress: bool | None = None,
) -> PDFA:
    """Learn an acyclic model, in which each state belongs to one position in the trace.

    A trace longer than the sample's longest has probability 0. Marks are ignored. No sample size is
    checked against a theorem, so `report.guaranteed` is false.

    Args:
        sample: The traces.
        mu: Two prefixes of one length share a state if what follows them is less than `mu / 2`
            apart in prefix L∞.
        m0: The traces that a prefix needs to be compared. The rarer ones of a length share a state.
        gamma_min: The least probability of any symbol, and of the end. 0 leaves plain frequencies.
    """
    sample = as_sample(sample)
    mu, m0 = _arguments.mu(mu), _arguments.words("m0", m0)
    gamma_min = checks.real("gamma_min", gamma_min)
    core = _native.pac.ron_singer_tishby(
        sample._core, mu, min(m0, sample.total + 1), gamma_min, job("folding", threads, progress)
    )
    settings = {"mu": mu, "m0": m0, "gamma_min": gamma_min}
    return PDFA._wrap(core, Report("ron_singer_tishby", settings, core.nb_states(), sample.total))
