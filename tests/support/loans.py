"""An invented log of loan applications, whose rules are known.

- `check` takes a day for the channel `web`, and five days for the others.
- After it, a `score` up to 30 is rejected nine times in ten, and a higher one never.
- An offer is cancelled 70% of the time if `amount` exceeds 20,000, and otherwise 10%.
- The answer to an offer takes a day 70% of the time, and otherwise ten days.
"""

import numpy as np
import polars as pl
from pdfalearn import Sample

HOUR, DAY = 3600, 86400
OPENING = 1_700_000_000
FINAL = ["reject", "cancel", "pay"]


def loans(cases, seed=0):
    """A row for each event, with its `time` in seconds. A case starts every hour."""
    rng, rows = np.random.default_rng(seed), []
    for case in range(cases):
        amount, score = 1000 * int(rng.integers(1, 41)), int(rng.integers(1, 101))
        channel = ["web", "branch", "phone"][rng.integers(3)]
        steps = [("apply", 0), ("check", DAY if channel == "web" else 5 * DAY)]
        if score <= 30 and rng.random() < 0.9:
            steps += [("reject", HOUR)]
        else:
            wait = DAY if rng.random() < 0.7 else 10 * DAY
            cancels = rng.random() < (0.7 if amount > 20_000 else 0.1)
            steps += [("offer", HOUR)]
            steps += [("cancel", wait)] if cancels else [("accept", wait), ("pay", HOUR)]
        time = OPENING + HOUR * case
        for step, (activity, seconds) in enumerate(steps):
            time += round(seconds * rng.lognormal(0, 0.1))
            own = score if activity == "check" else None
            rows.append((case, step, activity, time, amount, channel, own))
    names = ["case", "step", "activity", "time", "amount", "channel", "score"]
    return pl.DataFrame(rows, schema=names, orient="row")


def as_cases(frame, attributes=("amount", "channel"), event_attributes=("score",)):
    return Sample.from_frame(
        frame.with_columns(time=pl.from_epoch("time")),
        case="case",
        symbol="activity",
        time="time",
        durations=True,
        attributes=list(attributes),
        event_attributes=list(event_attributes),
    )


def until(frame, activity):
    """The cases that have `activity`, each cut off just after it."""
    step = pl.col("step").filter(pl.col("activity") == activity).first().over("case")
    return frame.filter(pl.col("step") <= step)
