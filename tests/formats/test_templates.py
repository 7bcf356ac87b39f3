"""Templates keep outcomes, mask what varies, and keep one-off lines out of what is passed on."""

import json
import pickle
import random
import string
from pathlib import Path

import polars as pl
import pytest
from pdfalearn import (
    Detector,
    FormatError,
    Monitor,
    OnlineLearner,
    Predictor,
    Sample,
    learn,
    load,
    read,
    to_html,
)

from tests.support.pictures import needs_dot

pytestmark = pytest.mark.filterwarnings("ignore:.*a case alone")

RNG = random.Random(0)
NAMES = ["".join(RNG.choices(string.ascii_lowercase, k=7)) for _ in range(2000)]
SECRET = "login with password hunter and token QwErTy"


def symbols(messages, like=None):
    frame = pl.DataFrame({"case": range(len(messages)), "event": messages})
    sample = Sample.from_frame(frame, templates=like or True)
    return sample, [symbol for (symbol,) in sample]


def test_a_word_that_differs_in_a_few_lines_is_kept():
    path = Path(__file__).with_name("cases") / "one_word_differs.log"
    found = read(path, pattern="syslog", templates=True).symbols
    assert sorted(symbol.split()[-1] for symbol in found) == ["begun", "failed", "succeeded"]


@pytest.mark.parametrize(
    ("form", "usual", "odd", "new"),
    [
        ("payment for order {n} {}", "succeeded", "declined", "crashed"),
        ("payment of {name} for order {other} has {}", "succeeded", "declined", "crashed"),
        ("user={name} token={other} result={}", "ok", "denied", "locked"),
        ("job {n} ended with exit status {}", "0", "137", "1"),
        ("call of {name}{n} returned {} after {n} ms", "1", "-1", "0xC0000005"),
    ],
)
def test_outcomes_stay_apart_and_alarm(form, usual, odd, new, tmp_path):
    def lines(outcomes, start):
        rows = enumerate(outcomes, start)
        return [form.format(o, n=n, name=NAMES[n % 997], other=NAMES[-n]) for n, o in rows]

    normal, found = symbols(lines([usual] * 1000 + [odd], 0))
    assert (len(set(found)), usual in found[0], odd in found[-1]) == (2, True, True)
    Detector.fit(normal, seed=0).save(tmp_path / "detector.json")
    detector = load(tmp_path / "detector.json")
    later, named = symbols(lines([usual, odd, new] * 50, 1500), detector)
    assert len(set(named[:3])) == 3
    assert detector.predict(later).tolist() == [False, True, True] * 50


def test_a_usual_outcome_stays_beside_many_unusual_ones():
    _, found = symbols(
        ["the nightly job has succeeded"] * 100 + [f"the nightly job has {n}" for n in NAMES[:40]]
    )
    assert set(found) == {"the nightly job has succeeded", "the nightly job has <*>"}


def test_first_words_are_not_merged():
    _, found = symbols([f"{name} of the service is done" for name in NAMES[:150]])
    assert len(set(found)) == 150


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["wrote 0"] * 19 + ["wrote 1"], "wrote <number>"),
        (["wrote 0"] * 50 + [f"wrote {n}" for n in range(30)], "wrote <number>"),
        (["took 3 ms"] * 50, "took <number> ms"),
        (["child pid 412 on 2025-01-06"] * 50, "child pid <number> on <time>"),
        (["worker 0", "worker 1", "worker 2"] * 30, "worker <number>"),
        (["wrote 0"] * 20, "wrote 0"),
    ],
)
def test_a_number_is_kept_only_if_it_has_few_values_and_one_often(values, expected):
    assert set(symbols(values)[1]) == {expected}


def test_an_access_log_keeps_its_status(saved):
    line = '::1 - - [10/Oct/2000:13:55:36 -0700] "GET /item/{} HTTP/1.0" {} 9\n'
    path = saved("".join(line.format(n, 500 if n == 7 else 200) for n in range(9)))
    found = read(path, pattern="apache", templates=True).symbols
    assert found == ("200+GET /item/<number>", "500+GET /item/<number>")


@pytest.fixture
def log(saved):
    lines = [(n, text) for n in range(300) for text in (f"session {n} opened", "closed")]
    lines.insert(9, (4, SECRET))
    return saved("".join(f"Mar  9 10:00:00 box sshd[{pid}]: {text}\n" for pid, text in lines))


def kept_online(sample):
    learner = OnlineLearner()
    learner.update(sample)
    return learner


FITS = {
    "model": lambda sample: learn(sample, explain=True),
    "detector": lambda sample: Detector.fit(sample, seed=1),
    "monitor": lambda sample: Monitor(Detector.fit(sample, seed=1)),
    "predictor": Predictor.fit,
    "online learner": kept_online,
}


@pytest.mark.parametrize("columns", [None, ["host", "message"]])
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_a_one_off_line_is_saved_as_a_digest_and_still_known(log, fit, columns, tmp_path):
    sample = read(log, pattern="syslog", templates=True, symbol=columns)
    fitted, path = fit(sample), tmp_path / "saved.json"
    fitted.save(path)
    assert [word for word in ("hunter", "QwErTy") if word in path.read_text()] == []
    loaded = load(path)
    again = read(log, like=loaded)
    assert again[4][1].endswith("sshd: rare message 1")
    assert read(log, like=pickle.loads(pickle.dumps(fitted))) == sample

    def model(saved):
        return saved.model() if isinstance(saved, OnlineLearner) else getattr(saved, "model", saved)

    expected = pytest.approx(model(fitted).log_probability(sample))
    assert model(loaded).log_probability(again) == expected
    assert model(loaded).log_probability(sample) == expected


def test_a_one_off_line_of_a_later_file_is_hidden_too(tmp_path):
    first, _ = symbols(["closed"] * 9)
    second, _ = symbols(["closed", SECRET], first)
    learn(first + second).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").symbols == ("closed", "rare message 1")


@needs_dot
def test_the_explorer_hides_one_off_lines(log):
    sample = read(log, pattern="syslog", templates=True)
    for model in learn(sample), learn(sample[5:]):
        assert "hunter" not in to_html(model, sample=sample[:100], other=sample[100:]).html
    assert "hunter" in to_html(learn(sample), sample=sample, ids=True).html


@pytest.mark.parametrize(
    "change", [{"kept": {"a": [0]}}, {"hidden": [["a"]]}, {"number": 1}, {"texts": "a"}, {"x": 1}]
)
def test_faulty_saved_templates_are_refused(change, tmp_path):
    learn(symbols(["a"] * 9)[0]).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    path.write_text(json.dumps({**content, "templates": content["templates"] | change}))
    with pytest.raises(FormatError, match="templates are not valid"):
        load(path)


def test_the_first_file_with_digests_and_options_is_read(saved):
    model = load(Path(__file__).parents[1] / "fixtures" / "v3" / "templates_hidden.json")
    texts = "job 7 for user di started", "token swordfish refused", "exit status 137"
    sample = read(saved("".join(f"Mar  9 10:00:00 a cron[1]: {t}\n" for t in texts)), like=model)
    assert sample[0] == ("job <number> for user <*> started", "cron: rare message 1", texts[2])
