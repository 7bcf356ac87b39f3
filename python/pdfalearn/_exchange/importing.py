"""Tells which tool wrote a file, and reads it."""

import re
from collections.abc import Callable
from pathlib import Path

from .._model.model import PDFA
from . import flexfringe, openfst, pautomac, sdfa

# Each format's name, a pattern that its text starts with, and its reader.
_FORMATS: tuple[tuple[str, str, Callable[[str, Path], PDFA]], ...] = (
    ("a PAutomaC model", r"\s*I\s*:", pautomac.read),
    ("OpenFst text", r"\s*[0-9]+(\s|$)", openfst.read),
    ("FlexFringe's JSON", r'\s*\{.*"nodes"\s*:\s*\[', flexfringe.read),
    ("Ebi's .sdfa", r'\s*\{.*?"(transitions|initialState)"\s*:', sdfa.read),
)


def read(text: str, path: Path) -> PDFA | None:
    """The model in another tool's file, or `None` if it looks like none of theirs."""
    for name, pattern, reader in _FORMATS:
        if re.match(pattern, text, re.DOTALL):
            try:
                return reader(text, path)
            except ValueError as error:
                cause = f"not a saved pdfalearn model, so read as {name}: {error}"
                raise ValueError(cause) from None
    if re.search(r"^endmodule\b", text, re.MULTILINE):
        raise ValueError("PRISM's language is only written, and cannot be loaded")
    return None
