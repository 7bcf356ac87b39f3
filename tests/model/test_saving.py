import copy
import json
import os
import pickle
import random
import subprocess
import sys

import pytest
from pdfalearn import PDFA, FormatError, Sample, learn, load

from tests.support.automata import REBER, TWO_STATE, random_pdfa
from tests.support.marked_automata import TIMED, TRANSDUCER, random_gpdfa

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
ODD = ["", '"', "\\", "\n", "\0", "é🙂", "null", 5, -(2**63)]
MODELS = {
    "two states": lambda: TWO_STATE,
    "random": lambda: random_pdfa(0, 40, 5),
    "odd symbols": lambda: learn([ODD, ODD[::-1]]),
    "smoothed": lambda: learn(REBER.sample(300, seed=0)),
    "huge counts": lambda: learn(Sample(["a" * 9, "b"], counts=[2**58 + 1, 2**57])),
    "timed": lambda: TIMED,
    "transducer": lambda: TRANSDUCER,
    "learned reals": lambda: learn(random_gpdfa(0, 4, "zeros and two modes").sample(500, seed=0)),
    "learned categories": lambda: learn(TRANSDUCER.sample(500, seed=0)),
}
# Files of each kind as version 1 wrote them. Every release must read them.
FIRST_PDFA = """{"symbols": ["a", 7], "states": [{"edges": [[0, 0, 0.625, 3]],
    "backoff": {"row": 2, "weight": 0.5}}],
    "backoffs": [{"edges": [[0, 0, 0.25, 0], [1, 0, 0.25, 0], [null, 1, 0.5, 0]]}]}"""
FIRST_GPDFA = f"""{{"pdfa": {FIRST_PDFA}, "categories": null, "seconds": true,
    "first_unmarked": false, "laws": [
    [null, 1, {{"real": {{"zero": 0.5, "components": [[0.5, ["Exponential", [0.25]]]]}}}}],
    [0, 0, {{"real": {{"zero": 0.0, "components": [[1.0, ["Uniform", [1.0, 5.0]]]]}}}}]]}}"""


def envelope(kind, model):
    return f'{{"format": "pdfalearn", "version": 1, "kind": "{kind}", "model": {model}}}'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", MODELS)
def test_round_trips_are_exact(name, path):
    model = MODELS[name]()
    model.save(path)
    text = path.read_bytes()
    for twin in (load(str(path)), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (type(twin), twin, hash(twin)) == (type(model), model, hash(model))
        assert (twin.report, twin.symbols) == (model.report, model.symbols)
        twin.save(path)
        assert path.read_bytes() == text


def test_the_first_version_is_read(path):
    path.write_text(envelope("pdfa", FIRST_PDFA))
    assert load(path).get_probability(["a", 7]) == 0.625 * 0.125 * 0.25
    path.write_text(envelope("gpdfa", FIRST_GPDFA))
    assert load(path).remaining_time([]) == pytest.approx(4 * (0.625 * 3 + 0.125 * 2))


def test_a_fault_at_the_very_end_is_not_taken_for_a_cut(path):
    path.write_text(envelope("gpdfa", FIRST_GPDFA)[:-1] + ",}")
    with pytest.raises(FormatError, match="not a valid pdfalearn model: trailing comma"):
        load(path)


def test_every_truncation_is_refused(path):
    text = envelope("gpdfa", FIRST_GPDFA)
    for length in range(len(text)):
        path.write_text(text[:length])
        with pytest.raises(FormatError, match=r"model\.json: the model file is cut short"):
            load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "version 99.*upgrade"),
        ('"version": 1', '"version": 0', "not a pdfalearn model"),
        ('"pdfalearn"', '"other"', "not a pdfalearn model"),
        ('"gpdfa"', '"future"', "unknown kind of model 'future'"),
        ('"kind"', '"report": {"method": 1}, "kind"', "report is not valid"),
        ("0.625", "0.7", "state 0: the probabilities sum to 1.075"),
        ("0.625", "NaN", "line 1"),
        ("[0, 0, 0.625", "[0, 9, 0.625", 'state 0, symbol "a": the next state is 9'),
        ("[0, 0, 0.625", "[5, 0, 0.625", "the alphabet has only 2 symbols"),
        ('"row": 2', '"row": 0', "loop"),
        ('"row": 2', '"row": 3', "backs off to row 3"),
        ('["a", 7]', '["7", 7]', "listed twice"),
        ('"seconds"', '"minutes"', "unknown field"),
        ("[0.25]", "[-1]", "symbol 7: rate must be positive"),
        ("Uniform", "Cauchy", "no family of marks"),
        ("[0, 0, {", "[5, 0, {", "no such transition"),
        ("[0, 0, {", "[null, 1, {", "two mark laws"),
        ('"categories": null', '"categories": ["x"]', "kind of marks"),
    ],
)
def test_a_bad_file_is_refused(old, new, message, path):
    path.write_text(envelope("gpdfa", FIRST_GPDFA).replace(old, new))
    with pytest.raises(FormatError, match=message):
        load(path)


@pytest.mark.parametrize("content", [b"\xff\xfe\0", b"a b c\n", b"[]", b"{}", b"[" * 100_000])
def test_another_kind_of_file_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(FormatError, match=r"model\.json"):
        load(path)


@pytest.mark.parametrize("name", ["smoothed", "learned reals", "learned categories"])
def test_a_changed_number_gives_an_error_or_a_working_model(name, path):
    MODELS[name]().save(path)
    original, rng, refused = path.read_text(), random.Random(0), 0
    for _ in range(150):
        saved = json.loads(original)
        parent, key = saved, "model"
        while isinstance(parent[key], list | dict) and parent[key]:
            parent = parent[key]
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = rng.choice([0, 1, 2, -1, 0.5, 2**32 - 1, 1e308, None, []])
        path.write_text(json.dumps(saved))
        try:
            model = load(path)
        except FormatError:
            refused += 1
        else:
            assert len(model.log_probability(model.sample(5, seed=0))) == 5
    assert 0 < refused < 150


def test_missing_files_and_folders(path):
    with pytest.raises(FileNotFoundError):
        load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        TWO_STATE.save(path.parent / "absent" / "model.json")
    with pytest.raises((IsADirectoryError, PermissionError)):
        TWO_STATE.save(path.parent)


@posix
def test_a_failed_save_leaves_the_old_file_whole(path):
    TWO_STATE.save(path)
    script = """
import resource, sys
from pdfalearn import PDFA
model = PDFA(500, 1, {state: {0: (state + 1, 1)} for state in range(500)})
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
model.save(sys.argv[1])
"""
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "File too large" in result.stderr
    assert load(path) == TWO_STATE
    assert list(path.parent.iterdir()) == [path]


@posix
def test_saving_keeps_links_and_permissions(path):
    TWO_STATE.save(path)
    path.chmod(0o640)
    link = path.with_name("link.json")
    link.symlink_to(path)
    REBER.save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, load(path)) == (True, 0o640, REBER)


def test_models_that_differ_are_not_equal():
    assert PDFA(1, 1, {}, stop=[1]) not in (PDFA(1, 2, {}, stop=[1]), TWO_STATE, TIMED, None)
