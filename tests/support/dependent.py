"""Made-up samples whose rows are not independent and whole: exports, copies and sessions."""

import numpy as np
import polars as pl
from pdfalearn import Sample

from tests.support.processes import exported, on_day


def fines(n, seed, collected=(0.5, 0.5), pay_days=(60, 60), change_day=500):
    """The events of fines that start over 1,000 days. Each pair holds before and after the change.

    A fine is sent within 10 days. Then it is paid, or goes to collection after 300 to 500 days.
    """
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.uniform(0, 1000, n))
    period = (starts >= change_day).astype(int)
    is_collected = rng.random(n) < np.array(collected)[period]
    sent = starts + rng.uniform(1, 10, n)
    paying = rng.uniform(1, np.array(pay_days)[period])
    ends = sent + np.where(is_collected, rng.uniform(300, 500, n), paying)
    symbols = np.c_[["fine"] * n, ["send"] * n, np.where(is_collected, "collect", "pay")]
    days = np.c_[starts, sent, ends]
    return pl.DataFrame(
        {"case": np.repeat(range(n), 3), "activity": symbols.ravel(), "time": on_day(days.ravel())}
    )


def fines_export(n, seed, options=(), **changes):
    """Those fines as they stand on day 1,000, read with these `options`."""
    return exported(fines(n, seed, **changes), on_day(1000), **dict(options))


def copied(sample, times, seed=0):
    """Each row `times` times in a row. With 1.8, a random 80% of them come twice."""
    lots = np.random.default_rng(seed).random(len(sample))
    return sample[np.repeat(range(len(sample)), (times + lots).astype(int))]


def visits(users, seed, mean_sessions=20, stay=1.0, new_from=2.0):
    """The events of users who each have favourite pages, in sessions that lie hours apart.

    A user is active for the share `stay` of 1,000 days. From the share `new_from` of that time on,
    three sessions in ten end on a new page.
    """
    rng = np.random.default_rng(seed)
    counts = 1 + rng.poisson(mean_sessions * rng.lognormal(-0.32, 0.8, users))
    owners = np.repeat(range(users), counts)
    arrivals = rng.uniform(0, 1 - stay, users)
    moments = arrivals[owners] + stay * rng.random(len(owners))
    lengths = 1 + rng.geometric(rng.uniform(0.15, 0.6, users)[owners])
    session = np.repeat(range(len(owners)), lengths)
    tastes = rng.dirichlet(3 / np.arange(1, 13), users).cumsum(axis=1)
    pages = (rng.random(len(session))[:, None] > tastes[owners[session]]).sum(axis=1)
    is_new = (moments >= new_from) & (rng.random(len(owners)) < 0.3)
    pages[(lengths.cumsum() - 1)[is_new]] = 99
    steps = np.arange(len(session)) - (lengths.cumsum() - lengths)[session]
    times = on_day(1000 * moments[session] + steps / 86_400)
    events = pl.DataFrame({"case": owners[session], "activity": pages, "time": times})
    return events.sort("time")


def sessions(events):
    return Sample.from_frame(events, gap="1min")


def halves_by_user(events):
    """The sessions of the users with even numbers, and those of the others."""
    return tuple(sessions(events.filter(pl.col("case") % 2 == side)) for side in (0, 1))


def stream(length, seed, window=20):
    """The windows of one long trace, whose share of "x" wanders slowly about a half."""
    rng = np.random.default_rng(seed)
    shares = np.repeat(rng.beta(2, 2, length // 100 + 1), 100)[:length]
    symbols = np.where(rng.random(length) < shares, "x", "y")
    return Sample.from_frame(pl.DataFrame({"case": 0, "activity": symbols}), window=window)
