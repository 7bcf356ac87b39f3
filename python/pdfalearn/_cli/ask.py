"""The command `ask`."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pdfalearn

from .._formats.option_values import as_span
from .._util.messages import warn
from .._util.text import printable
from . import inputs, output

if TYPE_CHECKING:
    from polars import DataFrame

SUMMARY = "ask a model what comes, how often and when"

# What is printed as JSON, and the same as a sentence or a table.
_Answer = tuple[object, "str | DataFrame"]


def _time(text: str) -> float:
    """A number, or the seconds of a span such as `30d`."""
    try:
        return float(text)
    except ValueError:
        return as_span("within", text).seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no question, it gives the time to the end. Answers are no causal claims."
    parser.add_argument("model", help="a saved model")
    parser.add_argument(
        "--json", action="store_true", help="print JSON, with a key for each question"
    )
    parser.add_argument(
        "--data", metavar="FILE", help="also measure --reach and --time-to in these traces"
    )
    symbols: dict[str, Any] = {"metavar": "SYMBOL", "nargs": "+", "action": "extend"}
    goals: dict[str, Any] = symbols | {"nargs": "*"}
    add = parser.add_argument_group("questions").add_argument
    add("--reach", help="the probability that one of these comes; with none, the end", **goals)
    add("--expected-count", "--count", help="how often these come, on average", **symbols)
    add("--time-to", help="the time until one of these comes; with none, the end", **goals)
    add("--attribution", help="each other symbol's removal effect on these", **symbols)
    add("--guards", action="store_true", help="where the time elapsed changes what comes next")
    add("--edges", action="store_true", help="a table of the edges")
    add("--states", action="store_true", help="a table of the states")
    add = parser.add_argument_group("conditions").add_argument
    add("--after", help="the prefix that has happened", **symbols)
    add("--since", help="count from the first of these, wherever it comes", **symbols)
    add("--elapsed", metavar="TIME", help="for --time-to: how long --after took, such as 60d")
    add("--value", type=float, help="for --attribution: a total to share out")
    add("--avoid", help="for --reach: what may not come first", **symbols)
    add("--quantile", metavar="LEVEL", nargs="+", action="extend", type=float, help="for --time-to")
    add("--within", metavar="TIME", type=_time, help="for --time-to: the chance of at most this")
    add("--seed", type=int, default=0, help="for simulated quantiles (default: 0)")
    add = parser.add_argument_group("what if").add_argument
    add("--adjust", metavar="SYMBOL", help="ask a model in which this symbol is changed")
    add("--odds", metavar="X", type=float, help="multiplies its odds")
    add("--time-factor", metavar="X", type=float, help="multiplies its durations")
    add("--skip", action="store_true", default=None, help="go on as if it had happened")
    add("--state", metavar="N", type=int, help="only in this state (default: in all)")
    inputs.add_read_options(parser, count="--data-count")


def run(arguments: argparse.Namespace) -> int:
    asked = [name for name in _QUESTIONS if getattr(arguments, name) not in (None, False)]
    asked = asked or ["time_to"]
    for option, users in _CONDITIONS.items():
        if getattr(arguments, option) is not None and not {*users} & {*asked}:
            raise ValueError(f"{inputs.flag(option)} is for {' or '.join(map(inputs.flag, users))}")
    if arguments.after and (whole := {"attribution", "guards", "edges", "states"} & {*asked}):
        raise ValueError(f"--after does not apply to --{min(whole)}: ask for that apart")
    data = _data(arguments)
    model = _model(arguments)
    with warnings.catch_warnings(record=True) as remarks:
        answers = {name: _QUESTIONS[name](model, arguments) for name in asked}
        measured = {
            name: _measure(data, name, arguments)
            for name in asked
            if data is not None and name in _CONDITIONS["data"]
        }
    messages = [str(remark.message) for remark in remarks]
    for message in messages:
        warn(message)
    if arguments.json:
        records = {name: record for name, (record, _) in answers.items()}
        if measured:
            records["data"] = {name: record for name, (record, _) in measured.items()}
        output.write_json({"after": arguments.after or [], **records, "warnings": messages})
        return 0
    for name, (_, shown) in answers.items():
        if isinstance(shown, str):
            if name in measured:
                shown += f"\nIn the data: {measured[name][1]}"
            output.write_text("".join(f"{printable(line)}\n" for line in shown.split("\n")))
        else:
            output.write_csv(shown.columns, shown.iter_rows())
    return 0


def _model(arguments: argparse.Namespace) -> pdfalearn.Model:
    model = inputs.load_model(arguments.model)
    changes = inputs.given(arguments, "odds", "time_factor", "skip", "state")
    if (arguments.adjust is None and changes) or (
        arguments.adjust is not None and not changes.keys() - {"state"}
    ):
        raise ValueError("a what-if takes --adjust SYMBOL, with --odds, --time-factor or --skip")
    return model.adjust(arguments.adjust, **changes) if changes else model


def _data(arguments: argparse.Namespace) -> pdfalearn.Sample | None:
    if arguments.data is None:
        if options := inputs.given_for_reading(arguments):
            name = "data_count" if "count" in options else next(iter(options))
            raise ValueError(f"{inputs.flag(name)} says how to read --data FILE, so it needs that")
        return None
    for name in inputs.given(arguments, "adjust", "elapsed"):
        raise ValueError(f"{inputs.flag(name)} cannot be measured in the data: leave out --data")
    inputs.read_like(inputs.load_model(arguments.model), arguments)
    return inputs.read_some(arguments.data, arguments)


def _measure(data: pdfalearn.Sample, question: str, arguments: argparse.Namespace) -> _Answer:
    names = ["after", "since", "threads", *["avoid"] * (question == "reach")]
    goal = getattr(arguments, question) or pdfalearn.END
    found = pdfalearn.measure(data, goal, **inputs.given(arguments, *names))
    fields = ("probability", "low", "high", "cases", "open_cases", "method", "is_lower_bound")
    record = {name: getattr(found, name) for name in fields}
    if question == "reach":
        chance = f"{found.probability:.6g} ({found.low:.3g} to {found.high:.3g})"
        return record, "\n  ".join([chance, *found._remarks()])

    def limits(estimate: pdfalearn.Estimate) -> dict[str, float]:
        return {"value": estimate.value, **vars(estimate)}

    record |= {"unit": found.unit, "median": limits(found.median)}
    lines = [str(found)]
    for level in arguments.quantile or ():
        time = found.quantile(level)
        record.setdefault("quantiles", {})[level] = limits(time)
        lines.append(f"  quantile {level:g}: {found._format_estimate(time)}")
    if arguments.within is not None:
        share = found.cdf(arguments.within)
        record["within"] = limits(share)
        lines.append(
            f"  probability of at most {found._format(arguments.within)}: {share:.3g} "
            f"({share.low:.3g} to {share.high:.3g})"
        )
    return record, "\n".join(lines)


def _reach(model: pdfalearn.Model, arguments: argparse.Namespace) -> _Answer:
    goal = arguments.reach or pdfalearn.END
    chance = model.reach(goal, **inputs.given(arguments, "after", "since", "avoid"))
    without = f" with no {_either(arguments.avoid)} before it" if arguments.avoid else ""
    return chance, f"Probability of {_either(arguments.reach) or 'the end'}{without}: {chance:.6g}"


def _expected_count(model: pdfalearn.Model, arguments: argparse.Namespace) -> _Answer:
    conditions = inputs.given(arguments, "after", "since")
    count = model.expected_count(arguments.expected_count, **conditions)
    return count, f"Expected count of {_either(arguments.expected_count)}: {count:.6g}"


def _time_to(model: pdfalearn.Model, arguments: argparse.Namespace) -> _Answer:
    goal = arguments.time_to or pdfalearn.END
    conditions = inputs.given(arguments, "after", "since", "elapsed", "seed")
    with suppress(KeyError, ValueError):
        conditions["elapsed"] = float(conditions["elapsed"])
    time = model.time_to(goal, **conditions)
    record = {
        name: getattr(time, name) for name in ("probability", "unit", "mean", "is_lower_bound")
    }
    lines = [str(time)]
    try:
        record |= {name: getattr(time, name) for name in ("median", "error")}
    except pdfalearn.LimitError as error:
        warn(str(error))
    if arguments.quantile:
        quantiles = record["quantiles"] = {
            level: time.quantile(level) for level in arguments.quantile
        }
        lines += [f"  quantile {level:g}: {time._format(t)}" for level, t in quantiles.items()]
    if arguments.within is not None:
        chance = record["within"] = time.cdf(arguments.within)
        lines.append(f"  probability of at most {time._format(arguments.within)}: {chance:.3g}")
    return record, "\n".join(lines)


def _attribution(model: pdfalearn.Model, arguments: argparse.Namespace) -> _Answer:
    goal, value = arguments.attribution, arguments.value
    return _table(model.attribution(goal, value, threads=arguments.threads))


def _guards(model: pdfalearn.Model, _: argparse.Namespace) -> _Answer:
    guards = model.guards if isinstance(model, pdfalearn.GPDFA) else ()
    records = [
        vars(guard) | ({"symbol": None} if guard.symbol is pdfalearn.END else {})
        for guard in guards
    ]
    return records, "\n".join(map(str, guards)) or "The time elapsed changes no step clearly."


def _table(frame: DataFrame) -> _Answer:
    return frame.iter_rows(named=True), frame


def _states(model: pdfalearn.Model, _: argparse.Namespace) -> _Answer:
    from .._util import polars as pl

    frame = model.state_frame()
    example = pl.col("example").cast(pl.List(pl.String)).list.join(" > ")
    return frame.iter_rows(named=True), frame.with_columns(example)


def _either(symbols: list[str]) -> str:
    return " or ".join(map(printable, symbols))


_QUESTIONS: dict[str, Callable[[pdfalearn.Model, argparse.Namespace], _Answer]] = {
    "reach": _reach,
    "expected_count": _expected_count,
    "time_to": _time_to,
    "attribution": _attribution,
    "guards": _guards,
    "edges": lambda model, _: _table(model.to_frame()),
    "states": _states,
}
# The options that only some questions take.
_CONDITIONS = {
    "data": ["reach", "time_to"],
    "since": ["reach", "expected_count", "time_to"],
    "avoid": ["reach"],
    "elapsed": ["time_to"],
    "quantile": ["time_to"],
    "within": ["time_to"],
    "value": ["attribution"],
}
