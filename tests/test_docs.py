"""The manual's Python blocks run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pdfalearn
import pytest

ROOT = Path(__file__).parents[1]
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *DOCS]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def label(page):
    return page.relative_to(ROOT).as_posix()


def script(page):
    """The page's Python blocks, each on the lines that it has in the page."""
    text, code = page.read_text(encoding="utf-8"), ""
    for block in FENCED.finditer(text):
        if block[1] == "python":
            code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n")) + block[2]
    return code


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(script, PAGES)), ids=label)
def test_python_blocks_run(page, tmp_path):
    (tmp_path / "page.py").write_text(script(page), encoding="utf-8")
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"}
    subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, check=True, timeout=300
    )


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_relative_links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_manual_mentions_every_public_name():
    names = {*pdfalearn.__all__, *pdfalearn.pac.__all__}
    assert names - set(re.findall(r"[`.](\w+)", "".join(map(prose, PAGES)))) == set()


def test_the_site_lists_every_page():
    listed = re.findall(r"- (\S+\.md)", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
    assert {ROOT / "docs" / name for name in listed} == set(DOCS)
