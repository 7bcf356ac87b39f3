"""Opens saved files of every kind, and the models of other tools."""

import io
import os
import re
from pathlib import Path
from typing import Any

import pdfalearn

from . import _native
from ._util import files

# The public class of each kind of saved file. Only the one that is needed is imported.
_CLASSES = {
    "pdfa": "PDFA",
    "gpdfa": "GPDFA",
    "classifier": "Classifier",
    "detector": "Detector",
    "mdp": "MDP",
    "monitor": "Monitor",
    "online_learner": "OnlineLearner",
    "predictor": "Predictor",
}

_OURS = re.compile(r'"format"\s*:\s*"pdfalearn"')
_COMPILED_FST = (2125659606).to_bytes(4, "little")


def load(path: str | os.PathLike[str]) -> Any:
    """What was saved at `path`, such as a `PDFA`, or the `PDFA` in another tool's file.

    Those are FlexFringe's JSON, OpenFst text, Ebi's `.sdfa` and PAutomaC's model format. The
    content tells which. FlexFringe's sinks and a symbol table are read too, if they lie beside it.

    Raises:
        FormatError: The file is cut short, is not valid, or comes from a newer release. Or its
            model is not deterministic, or not normalised.
    """
    content = files.read_bytes(path)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        if not _OURS.search(text):
            from ._exchange import importing

            if (model := importing.read(text, Path(path))) is not None:
                return model
        kind = _native.read_header(text)["kind"]
        if kind not in _CLASSES:
            raise ValueError(f"unknown kind of model {kind!r}: upgrade pdfalearn")
        return getattr(pdfalearn, _CLASSES[kind])._from_json(text)
    except UnicodeDecodeError as error:
        if error.object.startswith(_COMPILED_FST):
            raise _native.FormatError(f"{path}: it is a compiled FST: load its fstprint") from None
        raise _native.FormatError(f"{path}: not a pdfalearn model: {error}") from None
    except ValueError as error:
        raise _native.FormatError(f"{path}: {error}") from None
