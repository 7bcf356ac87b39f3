"""Made-up processes with times, their exports at a date, and the times that a log shows."""

import numpy as np
import polars as pl
from pdfalearn import Sample

DAY = 86_400.0
FIRST_DAY = np.datetime64("2020-01-01", "us")


def on_day(days):
    return FIRST_DAY + np.round(np.asarray(days) * DAY * 1e6).astype("timedelta64[us]")


def events_of(case, n, span=1000, seed=0):
    """A table of `n` cases that start over `span` days. `case(rng)` yields symbols and waits."""
    rng, rows = np.random.default_rng(seed), []
    for number, day in enumerate(np.sort(rng.uniform(0, span, n))):
        for symbol, wait in case(rng):
            day += wait
            rows.append((number, symbol, day))
    cases, symbols, days = zip(*rows, strict=True)
    return pl.DataFrame({"case": cases, "activity": symbols, "time": on_day(days)})


def collection(rng):
    """Half of the fines are paid within weeks, and the others go to collection much later."""
    yield "fine", 0
    yield "send", rng.uniform(1, 10)
    if rng.random() < 0.5:
        yield "pay", rng.uniform(1, 60)
    else:
        yield "collect", rng.uniform(300, 500)


def quick_or_slow(rng):
    """70% of the cases are quick in every step, and the others slow."""
    seconds = 60 if rng.random() < 0.7 else 30_000
    yield "a", 0
    for symbol in "bcd":
        yield symbol, seconds * rng.lognormal(0, 0.3) / DAY


def sixty_days(rng):
    """Every case takes exactly 60 days, however they are shared among its steps."""
    yield "a", 0
    yield from zip("bcd", 60 * rng.dirichlet(np.ones(3)), strict=True)


def appeals(rng):
    """A ruling comes only if the appeal was forwarded within 60 days."""
    wait = rng.uniform(0, 120)
    yield "appeal", 0
    yield "forward", wait
    yield "ruling" if wait <= 60 else "lapse", rng.uniform(5, 15)


def wild_steps(rng):
    """Five steps, each of which may take a thousand times as long as usual."""
    yield "a", 0
    yield from zip("bcdef", 0.01 * rng.lognormal(0, 2, 5), strict=True)


def wild_cases(rng):
    """Cases of any number of steps, each at a pace of its own with a Pareto tail."""
    pace = 0.01 * rng.pareto(1.2)
    yield "a", 0
    for _ in range(rng.geometric(0.2)):
        yield rng.choice(["b", "c", "d"]), pace * rng.lognormal(0, 0.5)
    yield "e", pace * rng.lognormal(0, 0.5)


def wild_lengths(rng):
    """A few cases have very many steps."""
    yield "a", 0
    for _ in range(int(rng.lognormal(1.2, 1))):
        yield rng.choice(["b", "c"]), 0.01 * rng.lognormal(0, 1.5)
    yield "d", 0.01 * rng.lognormal(0, 1.5)


def wild_branches(rng):
    """Short cases on several paths, of very different speeds."""
    yield "a", 0
    path = rng.choice(4, p=[0.5, 0.25, 0.15, 0.1])
    yield f"b{path}", 0.01 * rng.lognormal(0, 2)
    yield f"c{path}", 0.001 * 5.0**path * rng.lognormal(0, 2)


HEAVY_TAILED = [wild_steps, wild_cases, wild_lengths, wild_branches]


def exported(events, moment, **options):
    """The sample that an export at `moment` gives."""
    return Sample.from_frame(events.filter(pl.col("time") <= moment), cutoff=moment, **options)


def start_of_share(events, share):
    """The moment at which this share of the cases has started."""
    starts = events.group_by("case").agg(pl.col("time").min())["time"].to_numpy()
    return np.sort(starts)[int(share * len(starts))]


def started_by(events, moment):
    """All the events of the cases that have started by `moment`."""
    return events.filter(pl.col("time").min().over("case") <= moment)


def first_times(sample):
    """For each symbol, the sums of the marks up to its first occurrence in each trace, sorted."""
    events = sample.to_frame().with_columns(pl.col("mark").fill_null(0).cum_sum().over("case"))
    firsts = events.unique(["case", "symbol"], keep="first", maintain_order=True)
    return {key[0]: np.sort(own["mark"].to_numpy()) for key, own in firsts.group_by("symbol")}


def empirical_cdf(times):
    return lambda t: times.searchsorted(t, "right") / len(times)


def time_error(cdf, times):
    """The Kolmogorov-Smirnov distance of `cdf` from sorted `times`, forgiving 5% in time."""
    seen, below = empirical_cdf(times), np.nextafter(times, -np.inf)
    return max(np.max(seen(times) - cdf(1.05 * times)), np.max(cdf(below / 1.05) - seen(below)), 0)
