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

    def _to_json(self) -> str:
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
        return self._from_json, (self._to_json(),)
