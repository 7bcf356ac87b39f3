"""What everything that can be saved has in common."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any, TypeVar

from .. import _native
from .._data.sample import Sample
from .._data.saved_options import SavedOptions
from .._data.templates import Templates
from .report import Report

_S = TypeVar("_S", bound="Saved")
# The fields of a saved file, its report included, that hold lists of symbols.
_SYMBOL_FIELDS = ("symbols", "names", "inputs", "outputs", "prefix", "state")


class Saved(ABC):
    """An immutable value with one JSON form, which both saving and pickling use."""

    __slots__ = ("_core", "_report", "_saved_options", "_saved_templates")
    # The core's class for this kind. `_core` is one of them, and `_report` is saved beside it.
    _CORE: Any
    _core: Any
    _report: Report | None

    @abstractmethod
    def _adopt(self, core: Any, report: Report | None) -> None:
        """Set `_core`, `_report`, and whatever is derived from them."""

    @classmethod
    def _wrap(cls: type[_S], core: Any, report: Report | None = None) -> _S:
        value = cls.__new__(cls)
        value._adopt(core, report)
        return value

    @property
    def _templates(self) -> Templates | None:
        """What turned the messages of a log into the symbols, if anything did."""
        return getattr(self, "_saved_templates", None)

    @property
    def _options(self) -> SavedOptions | None:
        """How its data was read. Releases before 0.3.0 did not record that."""
        return getattr(self, "_saved_options", None)

    def _parts(self) -> Iterable["Saved"]:
        """The values within this one that a user can take out and save, such as its model."""
        return ()

    def _read_like(self: _S, owner: "Sample | Saved") -> _S:
        """Completes a new value with how the data of `owner` was read, and returns it."""
        options = owner._options or (SavedOptions() if isinstance(owner, Sample) else None)
        return self._with_templates(owner._templates)._with_options(options)

    def _with_templates(self: _S, templates: Templates | None) -> _S:
        self._saved_templates = templates
        for part in self._parts():
            part._with_templates(templates)
        return self

    def _with_options(self: _S, options: SavedOptions | None) -> _S:
        self._saved_options = options
        for part in self._parts():
            part._with_options(options)
        return self

    def _fields(self) -> dict[str, Any]:
        """What is saved beside the core."""
        fields = {"report": self._report and asdict(self._report)}
        optional = {"templates": self._templates, "reading": self._options}
        return fields | {name: asdict(value) for name, value in optional.items() if value}

    def _in_own_names(self, sample: Sample) -> Sample:
        """`sample`, with the rare templates under the names that they were saved with."""
        names = self._templates and sample._templates and self._templates.names_of(sample.symbols)
        if not names:
            return sample
        renamed = sample._core.renamed([names.get(str(own), own) for own in sample.symbols])
        return Sample._wrap(renamed, sample._columns)

    def _hiding(self: _S, templates: Templates | None) -> _S:
        """This value without the text of the rare ones among `templates`, which become its own."""
        if templates is None or not templates.rare:
            return self
        templates, saved = templates.hiding(), json.loads(self._whole_json())
        _rename_symbols(saved, templates)
        return self._from_json(json.dumps(saved))._with_templates(templates)

    def _to_json(self) -> str:
        """What a file holds. A rare message may have a password in it, so its text is left out."""
        return self._hiding(self._templates)._whole_json()

    def _whole_json(self) -> str:
        fields = json.dumps(self._fields(), allow_nan=False)
        return _native.with_fields(self._core.to_json(None), fields)

    @classmethod
    def _from_json(cls: type[_S], text: str) -> _S:
        return cls._from_parts(_native.read_header(text), cls._CORE.from_json(text))

    @classmethod
    def _from_parts(cls: type[_S], header: "_native._Header", core: Any) -> _S:
        try:
            report = None if header["report"] is None else Report(**json.loads(header["report"]))
            str(report)
        except (AttributeError, RecursionError, TypeError, ValueError) as error:
            raise ValueError(f"its report is not valid: {error}") from error
        value, templates, options = cls._wrap(core, report), header["templates"], header["reading"]
        value._with_templates(None if templates is None else Templates.from_json(templates))
        return value._with_options(None if options is None else SavedOptions.from_json(options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `load` reads back exactly.

        If saving fails, a file that was at `path` stays as it was.
        """
        _native.write_atomically(path, self._to_json().encode())

    def __reduce__(self) -> tuple[Callable[[str], object], tuple[str]]:
        return self._from_json, (self._whole_json(),)


def _rename_symbols(saved: Any, templates: Templates) -> None:
    """Gives the symbols in the JSON of a saved file the names that `templates` hide them under."""
    for key, value in saved.items() if isinstance(saved, dict) else enumerate(saved):
        if key in _SYMBOL_FIELDS and isinstance(value, list):
            names = templates.names_of(own for own in value if isinstance(own, str))
            saved[key] = [names.get(own, own) if isinstance(own, str) else own for own in value]
        if isinstance(saved[key], dict | list):
            _rename_symbols(saved[key], templates)
