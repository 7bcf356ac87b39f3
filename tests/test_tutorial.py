"""The manual's sessions run, and print what their pages show."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = next(path for path in Path(__file__).parents if (path / "docs").is_dir())


@pytest.mark.parametrize("name", ["tutorial.md", "questions.md", "open-cases.md"])
def test_a_page_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    text = re.sub(r"^```.*", "", page, flags=re.MULTILINE)
    session = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert attempted
    assert not failed
