"""Templates keep an outcome that shares a word with a name, or looks like a worker's number."""

import random

import pytest
from pdfalearn import read


@pytest.mark.parametrize(
    ("message", "usual", "odd"),
    [
        ("login user={name},result={outcome}", ["ok"], "denied"),
        ("AUDIT |{name}|login|{outcome}", ["OK"], "DENIED"),
        ('{{"user":"{name}","result":"{outcome}"}}', ["ok"], "failed"),
        ("upstream responded {outcome}", ["200", "201", "202"], "503"),
        ("user {outcome}", ["created", "updated", "deleted", "viewed", "listed", "synced"], "gone"),
    ],
)
def test_an_odd_outcome_is_a_new_symbol(message, usual, odd, tmp_path):
    rng = random.Random(0)

    def log(outcomes, **options):
        names = ("".join(rng.choices("ghklmnopqrs", k=8)) for _ in outcomes)
        texts = (message.format(name=n, outcome=o) for n, o in zip(names, outcomes, strict=True))
        lines = "".join(f"Mar  9 10:00:00 box app[1]: {text}\n" for text in texts)
        (tmp_path / "app.log").write_text(lines)
        return read(tmp_path / "app.log", pattern="syslog", **options)

    normal = log(usual * 200, templates=True)
    assert len(normal.symbols) == len(usual)
    later = log([usual[0], odd], templates=normal)
    assert [symbol in normal.symbols for symbol in later[0]] == [True, False]
