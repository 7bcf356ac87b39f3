"""The public surface: every name, with its parameters spelt as in a signature, or `None`.

`python -m tests.support.surface` adds to the record whatever the manual now shows, unless
something in the record is broken.
"""

import dataclasses
import inspect
import json
import re
import sys
from pathlib import Path

import pdfalearn
from pdfalearn._cli import _parser
from pdfalearn._formats.options import TableOptions

ROOT = Path(__file__).parents[2]
RECORD = ROOT / "tests" / "fixtures" / "surface.json"
# Users get these from calls, and never make one.
RESULTS = {
    *("Alarm", "Band", "Bounds", "Certificate", "Change", "ChangePoints", "Comparison", "Decision"),
    *("Detection", "Difference", "Discrepancy", "Distance", "Edge", "Evaluation", "Event"),
    *("Explanation", "MarkedEvent", "Misfit", "Mixture", "NextEvent", "Report", "Strategy"),
    *("AttributeRanking", "Breakdown", "StepEvidence", "Verdict"),
    *("Summary", "TimeTo", "Uniform"),
}
OPERATORS = {"__add__", "__getitem__", "__iter__", "__len__"}


def parameters(call):
    spelt = []
    for parameter in inspect.signature(call).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in spelt:
            spelt.append("*")
        if parameter.name != "self" and not parameter.name.startswith("_"):
            spelt.append(str(parameter.replace(annotation=parameter.empty)))
    return spelt


def members(kind):
    if issubclass(kind, Exception):
        return {f" is a {base.__name__}": None for base in kind.__mro__[1:-2]}
    if issubclass(kind, tuple):
        return {f" unpacks as {', '.join(kind._fields)}": None}
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    found = {}
    for name in {*dir(kind), *(field.name for field in fields)}:
        if name in OPERATORS:
            found[f".{name}"] = None
        elif not name.startswith("_"):
            value = getattr(kind, name, None)
            found[f".{name}"] = (
                parameters(value) if inspect.isroutine(value) and callable(value) else None
            )
    return found


def python_surface():
    options = [f"{name}={option.default!r}" for name, option in TableOptions.declared.items()]
    found, classes = {"table options": ["*", *options]}, []
    for module in pdfalearn, pdfalearn.pac, pdfalearn.dask, pdfalearn.sklearn:
        for name in module.__all__:
            value = getattr(module, name)
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            is_called = callable(value) and not is_error and name not in RESULTS
            takes = parameters(value) if is_called else None
            found[f"{module.__name__}.{name}"] = takes
            classes += [value] * inspect.isclass(value)
    for kind in classes:
        found |= {kind.__name__ + name: takes for name, takes in members(kind).items()}
    return found


def command_surface(parser):
    """A command's files are its positional parameters, and its flags are its keywords."""
    found, files, flags = {}, [], []
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                found |= command_surface(command)
            continue
        default = "" if action.required else f"={action.default!r}"
        files += [] if action.option_strings else [f"file {len(files) + 1}{default}"]
        for flag in action.option_strings:
            flags.append(flag + default)
            values = action.choices or ["" if action.nargs == 0 else "VALUE"]
            found |= {f"{parser.prog} {flag} {value}".strip(): None for value in values}
    return found | {parser.prog: [*files, "*", *flags]}


def current():
    return python_surface() | command_surface(_parser())


def recorded():
    return json.loads(RECORD.read_text(encoding="utf-8"))


def split(spelt):
    """The names that may be given by position, and every name's default, or "" for none."""
    pairs = [parameter.partition("=")[::2] for parameter in spelt]
    names = [name for name, _ in pairs]
    positions = next((i for i, name in enumerate(names) if name[0] == "*"), len(names))
    return names[:positions], {name: default for name, default in pairs if name != "*"}


def accepts_the_same_calls(old, new):
    if old is None or new is None:
        return old is new
    (old_order, old), (new_order, new) = split(old), split(new)
    return (
        new_order[: len(old_order)] == old_order
        and all(name in new and default in ("", new[name]) for name, default in old.items())
        and all(name in old or default or name[0] == "*" for name, default in new.items())
    )


def breaks(old, new):
    return [
        f"{name}: was {old[name]}, is {new.get(name, 'gone')}"
        for name in old
        if name not in new or not accepts_the_same_calls(old[name], new[name])
    ]


def shown(surface, code):
    """The part of a surface that the manual's code, inline or in blocks, mentions by name."""
    names = {*re.findall(r"\w+", code), *re.findall(r"(?<![\w-])--?[a-z][\w-]*", code), *OPERATORS}
    # The manual lists the options of `read`, and says that each is also a flag.
    names |= split(surface["pdfalearn inspect"])[1].keys()

    def is_shown(entry):
        flag = re.fullmatch(r"pdfalearn (?:\w+ )?(-\S+).*", entry)
        return flag[1] in names if flag else " " in entry or entry.split(".")[-1] in names

    def shown_parameters(spelt):
        positional = split(spelt)[0]
        kept = {*positional, *names}
        return [each for each in spelt if each[0] == "*" or each.partition("=")[0] in kept]

    return {
        entry: spelt and shown_parameters(spelt)
        for entry, spelt in surface.items()
        if is_shown(entry)
    }


def manual_code(root):
    pages = [root / "README.md", *(root / "docs").rglob("*.md")]
    texts = (page.read_text(encoding="utf-8") for page in pages)
    return " ".join(code for text in texts for code in re.findall(r"(?s)```.*?```|`.+?`", text))


def record(surface):
    lines = (f"{json.dumps(name)}: {json.dumps(surface[name])}" for name in sorted(surface))
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    if broken := breaks(recorded(), current()):
        sys.exit("\n".join(broken))
    # What an earlier manual showed stays in the record.
    record(shown(current(), manual_code(ROOT) + RECORD.read_text(encoding="utf-8")))
