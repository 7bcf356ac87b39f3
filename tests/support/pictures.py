"""What a rendered picture and an explorer's page hold."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from pdfalearn import to_graphviz

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
SVG = "{http://www.w3.org/2000/svg}"


class Picture:
    """The lines of text and the shapes of each node and edge, by names such as "3" and "3->4"."""

    def __init__(self, model, **options):
        root = ElementTree.fromstring(to_graphviz(model, **options).pipe(format="svg"))
        groups = [g for g in root.iter(f"{SVG}g") if g.get("class") in ("node", "edge")]
        self.groups = {group.findtext(f"{SVG}title"): group for group in groups}
        self.states = {name for name in self.groups if name.isdigit()}
        self.arrows = {name for name in self.groups if "->" in name} - {"start->0"}
        self.caption = " ".join(_lines(root.findall(f"{SVG}g/{SVG}text")))
        self.swatches = {shape.get("fill") for shape in root.findall(f"{SVG}g/{SVG}polygon")}

    def text(self, name):
        return _lines(self.groups[name].iter(f"{SVG}text"))

    def borders(self, name):
        return len(list(self.groups[name].iter(f"{SVG}path")))

    def width(self, name):
        return float(self.groups[name].find(f"{SVG}path").get("stroke-width", 1))

    def colour(self, name):
        return self.groups[name].find(f"{SVG}path").get("stroke")


def _lines(texts):
    """Pieces of text in several fonts make one line if they are about level."""
    lines, level = [], float("inf")
    for text in texts:
        if abs(float(text.get("y")) - level) > 5:
            lines.append("")
        lines[-1] += (text.text or "").replace("\xa0", " ")
        level = float(text.get("y"))
    return [line.strip() for line in lines if line.strip()]


def page_data(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])
