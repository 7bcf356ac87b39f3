"""The command `detect`."""

from __future__ import annotations

import argparse
from typing import Any

import pdfalearn

from .._util import checks
from .._util.messages import warn
from . import inputs, output

SUMMARY = "find the traces that are unlike normal ones, and say why"
_FIT_OPTIONS = ("false_alarm_rate", "max_states", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if any trace alarms, 0 if none does, and 2 for an error."
    parser.add_argument("normal", help="normal traces to fit a detector to, or a saved detector")
    inputs.add_files(parser, "file", "the traces to check, unless it only fits", "*")
    parser.add_argument("--running", action="store_true", help="its traces have not ended yet")
    parser.add_argument("--json", action="store_true", help="print JSON, with every alarm")
    parser.add_argument("--csv", metavar="FILE", help="write a table with a row for every trace")
    parser.add_argument(
        "--top", metavar="N", type=int, default=10, help="alarms in the summary (default: 10)"
    )
    fitting = parser.add_argument_group("fitting")
    fitting.add_argument("-o", "--output", metavar="FILE", help="where to save the detector")
    fitting.add_argument(
        "--false-alarm-rate",
        metavar="RATE",
        type=float,
        help="the share of normal traces that may alarm (default: 0.01)",
    )
    fitting.add_argument("--max-states", metavar="N", type=int, help="the most states to use")
    fitting.add_argument("--seed", type=int, help="decides which traces are held out (default: 0)")
    inputs.add_read_options(parser)


def run(arguments: argparse.Namespace) -> int:
    checks.integer("--top", arguments.top)
    if arguments.file is None and (arguments.csv or arguments.running):
        raise ValueError("--csv and --running need a file of traces to check")
    if [arguments.json, arguments.csv == "-", arguments.output == "-"].count(True) > 1:
        raise ValueError("only one of --json, --csv and --output can use standard output")
    sources = [path for path in (arguments.normal, arguments.file) if path is not None]
    output.check_table(arguments.csv)
    output.check_targets(sources, arguments.output, arguments.csv)

    saved = inputs.is_saved(arguments.normal)
    detector = _load(arguments) if saved else _fit(arguments)
    if arguments.output is not None:
        output.write_text(detector._to_json(), arguments.output)
    elif arguments.file is None and not saved:
        warn("nothing was saved or checked: give -o or a second file")

    detection = None if arguments.file is None else _check(detector, arguments)
    if detection is not None and arguments.csv is not None:
        _write_csv(detection, arguments.csv)
    if arguments.json:
        output.write_json(_as_json(detector, detection))
    elif "-" not in (arguments.csv, arguments.output):
        print(detector if detection is None else detection._summary(arguments.top))
    return int(detection is not None and detection.alarms.any())


def _load(arguments: argparse.Namespace) -> pdfalearn.Detector:
    for name in inputs.given(arguments, *_FIT_OPTIONS):
        raise ValueError(f"{inputs.flag(name)} is for fitting, not for a saved detector")
    return load_detector(arguments.normal)


def load_detector(path: str) -> pdfalearn.Detector:
    """The detector in a saved file, which may be a monitor's."""
    saved = pdfalearn.load(path)
    detector = getattr(saved, "detector", saved)
    if not isinstance(detector, pdfalearn.Detector):
        raise ValueError(
            f"{path} holds a model, not a detector: "
            "make one with `pdfalearn detect NORMAL -o detector.json`"
        )
    return detector


def _fit(arguments: argparse.Namespace) -> pdfalearn.Detector:
    # A script that acts on the exit status should get the same one from the same files.
    options: dict[str, Any] = {"seed": 0} | inputs.given(arguments, "threads", *_FIT_OPTIONS)
    normal = inputs.read_one_class(arguments.normal, arguments)
    return pdfalearn.Detector.fit(normal, **options)


def _check(detector: pdfalearn.Detector, arguments: argparse.Namespace) -> pdfalearn.Detection:
    inputs.read_like(detector, arguments)
    sample = inputs.read_some(arguments.file, arguments)
    if not detector.model.mark_kind:
        inputs.warn_of_unused_marks(detector.model, sample)
    return detector.detect(sample, not arguments.running, threads=arguments.threads)


def _write_csv(detection: pdfalearn.Detection, path: str) -> None:
    sample = detection._sample
    why = {row: (e.reason, e.position, e.detail) for row, e in detection._oddest()}
    columns = output.trace_columns(sample, sample.total > len(sample)) | {
        "pvalue": detection.pvalues.tolist(),
        "alarm": detection.alarms.astype(int).tolist(),
    }
    cells = enumerate(zip(*columns.values(), strict=True))
    rows = ((*first, *why.get(row, (None, None, None))) for row, first in cells)
    output.write_csv([*columns, "reason", "position", "detail"], rows, path)


def _as_json(
    detector: pdfalearn.Detector, detection: pdfalearn.Detection | None
) -> dict[str, object]:
    def symbol(value: object) -> object:
        return None if value is pdfalearn.END else value

    summary: dict[str, object] = {
        "false_alarm_rate": detector.false_alarm_rate,
        "nb_states": detector.model.nb_states,
        "held_out": [vars(band) for band in detector.bands],
    }
    if detection is None:
        return summary
    sample, bands = detection._sample, detection.bands
    alarms = [
        {
            "row": row,
            "id": None if sample.ids is None else sample.ids[row],
            "count": sample.counts[row],
            "pvalue": found.pvalue,
            "reason": found.reason,
            "position": found.position,
            "observed": symbol(found.observed),
            "expected": [symbol(expected) for expected in found.expected],
            "mark": found.mark,
            "detail": found.detail,
        }
        for row, found in detection._oddest()
    ]
    return summary | {
        "complete": detection.complete,
        "nb_traces": sample.total,
        "nb_alarms": sum(band.alarms for band in bands),
        "bands": [vars(band) for band in bands],
        "alarms": alarms,
    }
