"""Messages in a shell's terms: a file comes before its fault, and an option is its flag."""

import argparse
import json
import shlex

from .._util.messages import Message, OptionName, message_of


def describe(error: BaseException, arguments: argparse.Namespace) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if not isinstance(error, ImportError | OSError | RuntimeError | TypeError | ValueError):
        return repr(error)
    return with_flags(message_of(error), arguments)


def with_flags(message: str, arguments: argparse.Namespace) -> str:
    """`message`, in which each option that the command has is spelled as its flag."""
    return Message.of(message).spelled(lambda option: _spelled(option, arguments))


def _spelled(option: OptionName, arguments: argparse.Namespace) -> str:
    flag = _flag_for(option.name, arguments)
    if flag is None:
        return str(option)
    if option.value in (None, "", "True"):
        return flag
    if option.value == "False":
        return "--no-" + flag.removeprefix("--")
    value = json.loads(str(option.value))
    texts = (
        str(item).replace("\t", "\\t") for item in (value if isinstance(value, list) else [value])
    )
    return " ".join(flag + ("=" if text[:1] == "-" else " ") + shlex.quote(text) for text in texts)


def _flag_for(parameter: str, arguments: argparse.Namespace) -> str | None:
    """The flag that is named as the parameter is, or whose value is, as in `--alergia ALPHA`."""
    flags = [action for action in arguments.command._actions if action.option_strings]
    given = [action for action in flags if getattr(arguments, action.dest, None) is not None]
    found = [action for action in flags if action.dest in (parameter, parameter.removeprefix("n_"))]
    found += [action for action in given if action.metavar == parameter.upper()]
    names = found[0].option_strings if found else [None]
    return next((name for name in names if name and name.startswith("--")), names[0])
