"""How a learned model was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import _native
from .._data.symbols import Symbol
from .._util.text import Readable, counted, symbol_name

# The details that have properties of their own, and are not printed as they are.
_LISTS = ("support", "decisions", "open_cases")


@dataclass(frozen=True)
class Decision(Readable):
    """One decision of the learner. States are known by prefixes, as their numbers change.

    Attributes:
        action: `"merged"`, `"refused"` by the merge test, `"vetoed"` on a second look,
            `"outranked"` by another state or a new one, `"promoted"` to a state, or, once the graph
            was complete, `"redirected"` or `"split"`.
        prefix: The prefix that was judged.
        state: A prefix of the state that it was compared with; `None` for a promotion.
        words: How many traces, or visits, it was judged on.
        evidence: The nats for the two being one state, and negative if against.
    """

    action: str
    prefix: tuple[Symbol, ...]
    state: tuple[Symbol, ...] | None
    words: int
    evidence: float | None

    def __str__(self) -> str:
        def spell(prefix: tuple[Symbol, ...]) -> str:
            return f"[{', '.join(map(symbol_name, prefix))}]"

        other = "" if self.state is None else f" beside {spell(self.state)}"
        evidence = "" if self.evidence is None else f", {self.evidence:+.1f} nats"
        seen = counted(self.words, "time")
        return f"{self.action}: {spell(self.prefix)}{other} (seen {seen}{evidence})"


@dataclass(frozen=True)
class Report(Readable):
    """How a learned model was made. It is saved with the model.

    Attributes:
        method: The learner.
        settings: The arguments that it was given.
        nb_states: The model's states.
        words_drawn: How many traces it learned from.
        guaranteed: Whether the sample sizes of the learner's theorem were really drawn, or its
            certificate reached epsilon.
        details: What else the learner found or chose.
    """

    method: str
    settings: Mapping[str, Any]
    nb_states: int
    words_drawn: int
    guaranteed: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def support(self) -> tuple[int, ...] | None:
        """For each state, the visits that its probabilities rest on; `None` if not recorded."""
        return tuple(self.details["support"]) if "support" in self.details else None

    @property
    def open_cases(self) -> int:
        """How many of the traces were taken as still open."""
        return int(self.details.get("open_cases", 0))

    @property
    def decisions(self) -> tuple[Decision, ...] | None:
        """The learner's decisions in order, if it was run with `explain=True`."""
        if "decisions" not in self.details:
            return None
        decisions = []
        for own in self.details["decisions"]:
            prefix, state = (
                tuple(own["prefix"]),
                None if own["state"] is None else tuple(own["state"]),
            )
            decisions.append(Decision(own["action"], prefix, state, own["words"], own["evidence"]))
        return tuple(decisions)

    def __str__(self) -> str:
        guarantee = ", with its guarantee" if self.guaranteed else ""
        states, words = counted(self.nb_states, "state"), counted(self.words_drawn, "trace")
        still_open = f", {self.open_cases:,} of them taken as still open" * bool(self.open_cases)
        lines = [f"{self.method}: {states} from {words}{still_open}{guarantee}"]
        details = {key: value for key, value in self.details.items() if key not in _LISTS}
        for title, values in (("settings", self.settings), ("details", details)):
            if values:
                lines.append(f"  {title}: " + ", ".join(f"{k}={v}" for k, v in values.items()))
        if support := sorted(visits for visits in self.support or () if visits):
            least, median, most = support[0], support[len(support) // 2], support[-1]
            lines.append(f"  support: {least:,} to {most:,} visits a state, median {median:,}")
        return "\n".join(lines)


def open_details(core: _native.Model) -> dict[str, int]:
    """What a report says of the open cases that `core` was fitted to."""
    training = core.training()
    return {"open_cases": training["open"]} if training and training["open"] else {}
