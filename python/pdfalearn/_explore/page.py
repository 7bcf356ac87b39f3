"""Puts the page together: its markup, style and script, and the data that they show."""

from __future__ import annotations

import html
import json
import re
from importlib import resources
from string import Template
from typing import Any

# The script's modules, each after those that it imports.
_MODULES = (
    *("dom", "format", "model", "typing", "camera", "shapes", "graph", "keys", "panel"),
    *("tables", "details", "walk", "search", "overview", "controls", "summary", "main"),
)
# Joined in one script, the modules share a scope, and have nothing to import or export.
_IMPORT_OR_EXPORT = re.compile(r'^import \{[^}]*\} from "\./\w+\.js";\n|^export ', re.MULTILINE)


class Page:
    """The explorer, which a notebook shows inline. `html` is its text."""

    def __init__(self, title: str, data: dict[str, Any]) -> None:
        script = "\n".join(_IMPORT_OR_EXPORT.sub("", _asset(f"{name}.js")) for name in _MODULES)
        # Without a "<", nothing in the data can end its element or start a comment.
        text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        style = _asset("page.css") + _asset("summary.css")
        self.html = Template(_asset("page.html")).substitute(
            title=html.escape(title), style=style, data=text, script=script
        )

    def __repr__(self) -> str:
        return f"<explorer page: {len(self.html) / 1e6:.2g} MB of HTML>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's script and style from the notebook's, and the other way round.
        return (
            '<div><iframe title="pdfalearn explorer" sandbox="allow-scripts" '
            'style="width: 100%; height: 760px; border: 1px solid #ccd" '
            f'srcdoc="{html.escape(self.html)}"></iframe></div>'
        )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "web" / name).read_text(encoding="utf-8")
