"""Generates the manual's API page from the public names. mkdocs.yml loads this file."""

import importlib
import inspect
from pkgutil import iter_modules

import griffe
import pdfalearn

PLACEHOLDER = "<!-- public names -->"


def public_modules():
    """The package, and its modules whose names have no leading underscore."""
    names = (found.name for found in iter_modules(pdfalearn.__path__) if found.name[0] != "_")
    return [pdfalearn, *(importlib.import_module(f"pdfalearn.{name}") for name in names)]


def sections():
    for module in public_modules():
        yield f"## {module.__name__}\n\n{module.__doc__}"
        for name in sorted(module.__all__, key=str.lower):
            if not inspect.ismodule(getattr(module, name)):
                yield f"::: {module.__name__}.{name}"


def on_page_markdown(markdown, **_):
    """The MkDocs hook that puts an mkdocstrings block for each name in place of the placeholder."""
    if PLACEHOLDER not in markdown:
        return markdown
    return markdown.replace(PLACEHOLDER, "\n\n".join(sections()))


class AsUsersSeeIt(griffe.Extension):
    """Corrects what Griffe reads from the source."""

    def on_class_members(self, *, cls, **_):
        """Hides a constructor that only raises, which takes `*_`, as that of `Detector` does."""
        constructor = cls.members.get("__init__")
        if constructor and "_" in constructor.parameters:
            cls.del_member("__init__")

    def on_package(self, *, loader, **_):
        """Uses the docstrings that `help` shows, since some are completed at import."""
        for module in public_modules():
            for name in module.__all__:
                value = getattr(module, name)
                if value.__doc__ and not inspect.ismodule(value):
                    target = loader.modules_collection[f"{module.__name__}.{name}"]
                    target = target.final_target if target.is_alias else target
                    target.docstring = griffe.Docstring(value.__doc__, parent=target)
