"""What commands take in: shared flags, traces read with the options of `read`, and models."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pdfalearn

from .._formats.option_values import as_moment
from .._formats.options import ReadOptions
from .._util.files import unpacked
from .._util.messages import listing, warn
from . import output
from .errors import with_flags

if TYPE_CHECKING:
    from .._data.summary import Reading
    from .._model.saved import Saved

_Reading = TypeVar("_Reading", bound="Reading")
_OPTIONS = ReadOptions.declared
# How `save` begins a file, even after a tool has indented it.
_SAVED = re.compile(rb'\s*\{\s*"format"\s*:\s*"pdfalearn"')
# A tool may also have sorted its keys.
_SAVED_KEY = re.compile(rb'"format"\s*:\s*"pdfalearn"')


class _Append(argparse.Action):
    """As argparse's own, but it also follows a flag such as `--no-time`."""

    def __call__(self, _: Any, namespace: Any, value: Any, *__: Any) -> None:
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) or ()), value])


class Files(list[str]):
    """Several paths, which print as a message names them."""

    def __str__(self) -> str:
        return f"{self[0]} and {len(self) - 1:,} more"


class _StoreFiles(argparse.Action):
    def __call__(self, _: Any, namespace: Any, paths: Any, *__: Any) -> None:
        setattr(namespace, self.dest, Files(paths) if paths[1:] else next(iter(paths), None))


def add_files(parser: argparse.ArgumentParser, name: str, help: str, nargs: str = "+") -> None:
    """A last argument that is read as one sample. It gives a path, `Files`, or `None` for none."""
    help += ": files, or a folder"
    action = parser.add_argument(name, nargs=nargs, action=_StoreFiles, help=help)
    action.required = nargs == "+"


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", metavar="N", type=int, help="default: all cores")


def add_read_options(parser: argparse.ArgumentParser, **flags: str) -> None:
    """Give a command the options that say how its files are read, and `--threads`.

    `flags` spells those whose usual flag the command uses for something else.
    """
    add_threads(parser)
    add = parser.add_argument_group("reading files").add_argument
    for name, option in _OPTIONS.items():
        settings = dict(option.flag)
        if settings.get("action") == "append":
            settings["help"] += ": give it once for each"
            settings["action"] = _Append
        elif settings.get("action") == "store_true" and option.default is None:
            settings["action"] = argparse.BooleanOptionalAction
        add(flags.get(name, flag(name)), dest=name, default=None, **settings)
    add("--no-time", dest="time", action="store_false", default=None, help="ignore the times")
    add("--no-count", dest="count", action="store_false", default=None, help="a row counts once")
    add("--no-case", dest="case", action="store_false", default=None, help="one stream of events")
    add(
        "--no-unfinished",
        dest="unfinished",
        action="store_false",
        default=None,
        help="no case is still open",
    )
    add(
        "--no-saved-options",
        dest="like",
        action="store_false",
        default=None,
        help="do not read as the data of a saved model, detector or predictor was read",
    )


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user gave. The others keep their defaults in the call."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def given_for_reading(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, *_OPTIONS)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_quietly(paths: str | list[str], arguments: argparse.Namespace) -> pdfalearn.Sample:
    """The sample in some files, read as the command's options say."""
    return pdfalearn.read(paths, **given(arguments, "like", "threads", *_OPTIONS))


def notes_with_flags(reading: _Reading, arguments: argparse.Namespace) -> _Reading:
    from dataclasses import replace

    return replace(reading, notes=tuple(with_flags(note, arguments) for note in reading.notes))


def read_sample(path: str, arguments: argparse.Namespace) -> pdfalearn.Sample:
    """Like `read_quietly`, with a line on standard error that says what was read."""
    if path == "-" and "input_is_used" in arguments:
        raise ValueError("standard input can be read only once: give one of the files by name")
    sample = read_quietly(path, arguments)
    if path == "-":
        arguments.input_is_used = True
    if sample._templates:
        arguments.templates = sample
    if reading := sample._columns.reading:
        headline = notes_with_flags(reading, arguments).headline(sample._core)
        print(f"pdfalearn: read {headline}", file=sys.stderr)
    return sample


def read_like(owner: Saved, arguments: argparse.Namespace) -> None:
    """The command reads its files as the data of `owner` was read, unless flags say otherwise."""
    if arguments.like is not False:
        arguments.like = owner
    if owner._templates or arguments.templates:
        arguments.templates = owner


def moment(name: str, sample: pdfalearn.Sample, arguments: argparse.Namespace) -> Any:
    """The flag `name`, which is in the zone or the unit that the times of `sample` were in."""
    from .._formats.traces.stated import in_utc

    if (value := getattr(arguments, name)) is None:
        return None
    zone = getattr(sample._columns.reading, "timezone", None)
    unit = sample._options.values.get("time_unit") if sample._options else None
    return in_utc(name, as_moment(name, value), zone, unit)


def read_some(path: str, arguments: argparse.Namespace) -> pdfalearn.Sample:
    """Like `read_sample`, for a command that has no answer without traces."""
    sample = read_sample(path, arguments)
    if not len(sample):
        raise ValueError(f"{path}: it holds no traces")
    return sample


def read_one_class(path: str, arguments: argparse.Namespace) -> pdfalearn.Sample:
    """Like `read_some`, for a command that would take negative examples for positive ones."""
    sample = read_some(path, arguments)
    is_labelled = getattr(sample._columns.reading, "format", None) == "abbadingo"
    labels = sorted(set(sample.attributes.get("label", ()))) if is_labelled else []
    if len(labels) > 1 and arguments.label is None:
        raise ValueError(
            f"{path}: its traces have the labels {listing(labels)}, and a model is of one class: "
            f"--label {shlex.quote(labels[-1])} keeps that one, and --label all keeps every trace. "
            "To learn what tells the labels apart, use pdfalearn classify"
        )
    return sample


def is_saved(path: str) -> bool:
    """Whether a file that may also hold traces is one that `save` wrote."""
    # A pipe can be read only once, so it is left for the reader of traces.
    if not Path(path).is_file():
        return False
    head = unpacked(path).head()
    return bool(_SAVED.match(head) or (output.suffix(path) == "json" and _SAVED_KEY.search(head)))


def load_any_model(path: str) -> pdfalearn.Model | pdfalearn.MDP:
    """The model in a saved file, which may be a detector's."""
    saved = pdfalearn.load(path)
    if hasattr(saved, "classes"):
        raise ValueError(f"{path}: it holds a classifier, which the command classify takes")
    model: pdfalearn.Model | pdfalearn.MDP = getattr(saved, "model", saved)
    return model


def load_model(path: str) -> pdfalearn.Model:
    """The same, for a command that has no use for inputs."""
    model = load_any_model(path)
    if not isinstance(model, pdfalearn.Model):
        raise ValueError(f"{path}: it holds an MDP, which only draw, export and Python can use")
    return model


def warn_of_unused_marks(model: pdfalearn.Model, sample: pdfalearn.Sample) -> None:
    """Marks count only if the model and the traces both have them."""

    if model.mark_kind and sample.mark_kind is None:
        option = "--durations" if model.seconds else "--mark"
        warn(f"the model has marks, but without {option} none is scored")
    elif not model.mark_kind and sample.mark_kind is not None:
        warn("the model was made without marks, so none is scored")
