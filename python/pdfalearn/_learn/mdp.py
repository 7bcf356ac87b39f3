"""The default learner, on systems that take inputs."""

from .. import _native
from .._model.mdp.process import MDP
from .._model.mdp.runs import Runs, as_runs
from .._model.report import Report
from .._util import checks
from .._util.job import job


def learn_mdp(
    runs: Runs, *, pooling: bool = True, threads: int | None = None, progress: bool | None = None
) -> MDP:
    """Learn an `MDP` from runs that all start in the same state.

    Only the outputs are evidence, given the inputs. So the inputs, and where each run ends, may be
    chosen in any way that looks at no more than the run so far. `report.details["untried"]` counts
    the inputs that were never tried in some state; `MDP` says what is done with those. Where
    the tester withheld an input more than chance explains, that place gets a state of its own, so
    that the model does not invent what the input does there.

    Args:
        runs: Lists of `(input, output)`, or a `Sample` of inputs whose categorical marks are the
            outputs.
        pooling: Let states that answer an input alike share their tries. Without it the model holds
            plain frequencies, and `reach` overstates what can be had in seldom visited states.
    """
    sample, pooling = as_runs(runs), checks.flag("pooling", pooling)
    core = _native.mdp.learn(sample._core, pooling, None, job("learning", threads, progress))
    states = [core.stored(state) for state in range(core.nb_states())]
    details = {
        "untried": len(core.untried()),
        "support": [sum(edge["count"] for edge in edges) for edges in states],
    }
    report = Report("evidence", {"pooling": pooling}, len(states), sample.total, details=details)
    return MDP._wrap(core, report)
