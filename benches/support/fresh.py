"""A made-up event log of a kind that nothing was tuned on."""

import numpy as np
import polars as pl

from tests.support.processes import DAY

FRESH_ATTRIBUTES = ["amount", "region"]


def fresh_events(size: int, seed: int = 0) -> pl.DataFrame:
    """About so many events of a process of 30 states, with 600 symbols of Zipf frequencies.

    One event in twenty is noise. A case's amount slows it, and its region favours some symbols.
    """
    rng, process = np.random.default_rng(0), np.random.default_rng(seed + 1)
    zipf = 1 / np.arange(1, 601) / np.sum(1 / np.arange(1, 601))
    menus, targets = rng.choice(600, (30, 40), p=zipf), rng.integers(30, size=(30, 600))
    cases = size // 20
    amounts, regions = process.lognormal(5, 1, cases), process.integers(12, size=cases)
    alive, states, steps = np.arange(cases), np.zeros(cases, int), []
    times = 1.7e9 + np.sort(process.uniform(0, 365 * DAY, cases))
    while n := len(alive):
        choices = np.where(process.random(n) < 0.1, regions[alive], process.zipf(1.5, n) % 40)
        is_noise = process.random(n) < 0.05
        symbols = np.where(is_noise, process.choice(600, n, p=zipf), menus[states, choices])
        times = times + process.lognormal(4 + symbols % 5, 1) * np.sqrt(amounts[alive]) / 12
        steps.append(pl.DataFrame({"case": alive, "activity": symbols, "time": times}))
        goes_on = process.random(n) > 0.025 * (1 + states % 3)
        states = np.where(is_noise, states, targets[states, symbols])
        alive, states, times = alive[goes_on], states[goes_on], times[goes_on]
    events = pl.concat(steps).sort("case", "time")
    return events.with_columns(
        time=pl.from_epoch((1000 * pl.col("time")).cast(pl.Int64), "ms"),
        amount=amounts[events["case"]],
        region=pl.Series(regions[events["case"]]).cast(pl.String) + "r",
    )
