"""The command `predict`."""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import Any

import pdfalearn

from .._util import checks
from .._util.text import counted
from . import inputs, output

SUMMARY = "say what comes next in each open case, how it will end, and when"
_FIT_OPTIONS = ("outcome", "final", "unfinished", "with_open", "cutoff", "workload", "max_states")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The predictions are CSV, with a row for each open case. Times are in seconds."
    parser.add_argument("history", help="past cases to fit a predictor to, or a saved predictor")
    inputs.add_files(parser, "open", "the running cases, unless it only fits", "*")
    add = parser.add_argument
    add("--now", metavar="TIME", help="the present: in ISO form, or a number as the times are")
    add("--level", type=float, help="the share of times that intervals hold (default: 0.8)")
    add("--csv", metavar="FILE", help="where to write the predictions (default: standard output)")
    add("--json", action="store_true", help="print JSON")
    add("--rules", action="store_true", help="print the guards in words")
    add(
        "--evaluate", action="store_true", help="the second file's cases are finished: test on them"
    )
    add = parser.add_argument_group("fitting").add_argument
    add("-o", "--output", metavar="FILE", help="where to save the predictor")
    add(
        "--outcome",
        metavar="SYMBOL",
        action="append",
        help="predict whether this is still to come: give it once for each",
    )
    add(
        "--with-open",
        action="store_true",
        default=None,
        help="learn from the open cases too, as unfinished ones",
    )
    add("--workload", action="store_true", default=None, help="let guards count the open cases")
    add("--max-states", metavar="N", type=int, help="the most states to use")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from .._model.likeness import refuse_unlike

    _check(arguments)
    predictor = _load(arguments) if inputs.is_saved(arguments.history) else None
    history = sample = finished = None
    if predictor is None:
        history = _read(arguments.history, arguments, {"durations": True})
    else:
        inputs.read_like(predictor, arguments)
    if arguments.open is not None:
        timed = history.mark_kind == "real" if history is not None else None
        sample = _read(arguments.open, arguments, _needs(predictor, timed))
    if predictor is None:
        assert history is not None
        predictor, finished = _fit(history, sample, arguments)
    if arguments.output is not None:
        output.write_text(predictor._to_json(), arguments.output)

    options = inputs.given(arguments, "level", "threads")
    options["finished"] = finished
    if sample is not None and predictor._options is None:
        refuse_unlike(predictor, sample, predictor._lacking(sample))
    if sample is not None and arguments.evaluate:
        evaluation = predictor.evaluate(sample, **options)
        output.write_json(vars(evaluation)) if arguments.json else print(evaluation)
    elif sample is not None:
        frame = predictor.predict(sample, now=inputs.moment("now", sample, arguments), **options)
        if arguments.json:
            output.write_json(frame.to_dicts())
        if arguments.csv is not None or not arguments.json:
            output.write_csv(frame.columns, frame.iter_rows(), arguments.csv)
    if arguments.rules or (sample is None and arguments.output != "-"):
        _show(predictor, arguments)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    """Refuse, before any work, options that contradict each other."""
    if arguments.level is not None:
        checks.fraction("level", arguments.level)
    if arguments.open is None and (arguments.evaluate or inputs.given(arguments, "level")):
        raise ValueError("--evaluate and --level need a second file")
    predicts = arguments.open is not None and not arguments.evaluate
    if not predicts and inputs.given(arguments, "now", "csv", "with_open"):
        raise ValueError(
            "--now, --csv and --with-open need a file of open cases, and no --evaluate"
        )
    result = arguments.open is not None and (arguments.csv is None or arguments.json)
    if [result, arguments.csv == "-", arguments.rules, arguments.output == "-"].count(True) > 1:
        raise ValueError(
            "only one of the result, --rules and --output can use standard output: "
            "--csv FILE puts predictions elsewhere"
        )
    sources = [path for path in (arguments.history, arguments.open) if path is not None]
    output.check_table(arguments.csv)
    output.check_targets(sources, arguments.output, arguments.csv)


def _load(arguments: argparse.Namespace) -> pdfalearn.Predictor:
    for name in inputs.given(arguments, *_FIT_OPTIONS):
        raise ValueError(f"{inputs.flag(name)} is for fitting, not for a saved predictor")
    predictor = pdfalearn.load(arguments.history)
    if not isinstance(predictor, pdfalearn.Predictor):
        raise ValueError(
            f"{arguments.history} holds a {type(predictor).__name__}, not a Predictor: "
            "make one with `pdfalearn predict HISTORY -o predictor.json`"
        )
    return predictor


def _needs(predictor: pdfalearn.Predictor | None, timed: bool | None) -> dict[str, Any]:
    """The options of `read` that give what a saved predictor, or one with `timed` cases, asks."""
    if predictor is None:
        return {"durations": timed}
    saved = predictor._options.values if predictor._options else {}
    needs = {"durations": predictor.model.mark_kind == "real", **predictor._kept()}
    return {name: need for name, need in needs.items() if name not in saved}


def _read(path: str, arguments: argparse.Namespace, needs: dict[str, Any]) -> pdfalearn.Sample:
    """A file's cases. Those `needs` that the file can meet take no flags."""
    lacking = {name: need for name, need in needs.items() if need and not getattr(arguments, name)}
    # `fit` takes the cut-off and the final symbols, and only the history has stated endings.
    for_fitting = ("final", "cutoff", *["unfinished"] * (path != arguments.history))
    own = argparse.Namespace(**vars(arguments) | dict.fromkeys(for_fitting))
    # A pipe can be read only once.
    if lacking and Path(path).exists() and not Path(path).is_fifo() and path != "-":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            first = inputs.read_quietly(path, own)
        columns = first.summary().available
        if lacking.pop("durations", None) and first.mark_kind is None:
            own.durations = first.start_times is not None and first.start_times.dtype.kind == "M"
        for option, names in lacking.items():
            setattr(own, option, [n for n in names if n in columns or f"case:{n}" in columns])
    sample = inputs.read_sample(path, own)
    # Later files get this one's templates, and know whether standard input is used.
    vars(arguments).update({k: v for k, v in vars(own).items() if k not in (*needs, *for_fitting)})
    return sample


def _fit(
    history: pdfalearn.Sample, running: pdfalearn.Sample | None, arguments: argparse.Namespace
) -> tuple[pdfalearn.Predictor, pdfalearn.Sample | None]:
    """Also gives the finished cases, if the predictor counts the workload among them."""
    from .._predict.cases import open_rows

    if not len(history):
        raise ValueError(f"{arguments.history}: it holds no traces")
    cutoff = inputs.moment("cutoff", history, arguments)
    history = pdfalearn.Sample(history, final=arguments.final, cutoff=cutoff)
    if running is not None and not arguments.evaluate:
        history = _with_running(history, running, arguments)
    options = inputs.given(arguments, "workload", "max_states", "threads")
    predictor = pdfalearn.Predictor.fit(history, outcomes=arguments.outcome or (), **options)
    if not arguments.workload:
        return predictor, None
    return predictor, history[~open_rows(history, arguments.threads)]


def _with_running(
    history: pdfalearn.Sample, running: pdfalearn.Sample, arguments: argparse.Namespace
) -> pdfalearn.Sample:
    """`history`, in which those of the `running` cases that it holds, or is to hold, are open."""
    import numpy as np

    from .._predict.cases import open_rows_given

    shared = np.array(_shared(history, running) or [False] * len(history))
    if not shared.any() and not arguments.with_open:
        return history
    is_open = history.unfinished
    if is_open is None:
        is_open = open_rows_given(history, shared, arguments.threads)
    history = pdfalearn.Sample(history, unfinished=is_open)
    if not arguments.with_open:
        return history
    # The running cases were watched for at least as long as the history was.
    is_later = running.times is not None and history.times is not None
    is_later = is_later and len(running) > 0 and history.cutoff > running.cutoff
    cutoff = history.cutoff if is_later else None
    all_open = np.ones(len(running), bool)
    return history[~shared] + pdfalearn.Sample(running, unfinished=all_open, cutoff=cutoff)


def _shared(history: pdfalearn.Sample, running: pdfalearn.Sample) -> list[bool]:
    """For each past case, whether a running one has its id, its start and its events."""
    from .._predict.times import starts

    def keys(sample: pdfalearn.Sample) -> list[object]:
        if sample.ids is None or sample.start_times is None:
            return []
        return list(zip(map(str, sample.ids), starts(sample).tolist(), sample, strict=True))

    known = set(keys(running))
    return [key in known for key in keys(history)]


def _show(predictor: pdfalearn.Predictor, arguments: argparse.Namespace) -> None:
    rules = predictor.rules()
    if arguments.json and arguments.open is None:
        output.write_json(rules.to_dicts())
    elif arguments.rules:
        print("\n".join(rules["rule"]) or "no guard changes a prediction much")
    else:
        print(f"{repr(predictor)[1:-1]}, {counted(len(rules), 'rule')} (--rules prints them)")
