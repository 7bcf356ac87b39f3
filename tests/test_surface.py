"""The names, parameters and flags that a release's manual showed are still there."""

import argparse

import pytest

from tests.support.surface import breaks, command_surface, current, parameters, recorded, shown


def test_nothing_that_a_manual_showed_has_gone_or_changed():
    assert breaks(recorded(), current()) == []


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, True),
        (lambda a, b=1, d=3, *, c=2: 0, True),
        (lambda a=0, b=1, c=2, **more: 0, True),
        (lambda a, b=1: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=0, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_the_guard_tells_additions_to_a_call_from_breaks(new, compatible):
    old = parameters(lambda a, b=1, *, c=2: 0)
    assert (not breaks({"f": old}, {"f": parameters(new), "g": None})) == compatible


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ({"path": {}, "--as": {"choices": "abc"}, "--new": {}}, True),
        ({"file": {}, "more": {"nargs": "?"}, "--as": {"choices": "ab"}}, True),
        ({"file": {}}, False),
        ({"file": {}, "--as": {"choices": "a"}}, False),
        ({"file": {}, "--as": {"action": "store_true", "default": None}}, False),
        ({"file": {}, "--as": {"choices": "ab", "default": "a"}}, False),
        ({"file": {}, "more": {}, "--as": {"choices": "ab"}}, False),
    ],
)
def test_the_guard_tells_additions_to_a_command_from_breaks(new, compatible):
    def surface(arguments):
        parser = argparse.ArgumentParser("command")
        for name, settings in arguments.items():
            parser.add_argument(name, **settings)
        return command_surface(parser)

    old = surface({"file": {}, "--as": {"choices": "ab"}})
    assert (not breaks(old, surface(new))) == compatible


def test_only_what_the_manual_shows_is_recorded():
    surface = {
        "pdfalearn.f": ["a", "*", "b=1", "c=2"],
        "pdfalearn.g": [],
        "pdfalearn inspect": ["file 1", "*", "--case=None"],
        "pdfalearn run": ["*", "--case=None", "--fast=False", "--top=10"],
        "pdfalearn run --fast": None,
        "pdfalearn run --top VALUE": None,
    }
    assert shown(surface, "f(x, b=3) pdfalearn run --fast") == {
        "pdfalearn.f": ["a", "*", "b=1"],
        "pdfalearn inspect": ["file 1", "*", "--case=None"],
        "pdfalearn run": ["*", "--case=None", "--fast=False"],
        "pdfalearn run --fast": None,
    }
