"""What every learner and every kind of saved file must do. `kinds.py` lists them."""

import copy
import pickle
from functools import cache

import pdfalearn
import pytest
from pdfalearn import Sample, load

from tests.contract.kinds import KINDS, durations, reals

TRACES = 2000
CASES = [(name, data) for name, kind in KINDS.items() for data in kind.data]
each_case = pytest.mark.parametrize(("name", "data"), CASES)


def each_kind_that_takes(data):
    return pytest.mark.parametrize("name", [name for name in KINDS if data in KINDS[name].data])


@cache
def sample_of(data):
    return data(TRACES)


@cache
def made(name, data):
    return KINDS[name].make(sample_of(data), threads=1)


def saved(value, path):
    value.save(path)
    return path.read_bytes()


def assert_same(name, data, twin, path):
    original, ask, some = made(name, data), KINDS[name].ask, sample_of(data)[:50]
    assert type(twin) is type(original)
    assert saved(twin, path) == saved(original, path)
    assert ask(twin, some) == ask(original, some)
    # A monitor or an online learner changes as it is used, and is equal only to itself.
    if type(original).__eq__ is not object.__eq__:
        assert (twin, hash(twin)) == (original, hash(original))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json"


@each_case
def test_saving_and_loading_change_nothing(name, data, path):
    made(name, data).save(path)
    assert_same(name, data, load(path), path)


@each_case
def test_pickling_and_copying_change_nothing(name, data, path):
    assert_same(name, data, pickle.loads(pickle.dumps(made(name, data))), path)
    assert_same(name, data, copy.deepcopy(made(name, data)), path)


@each_case
def test_the_number_of_threads_changes_nothing(name, data, path):
    assert_same(name, data, KINDS[name].make(sample_of(data), threads=3), path)


@each_case
def test_an_empty_sample_is_refused_with_the_cause(name, data):
    with pytest.raises(ValueError, match=r"is empty|\bno (traces|steps|finished case)|\b0\b"):
        KINDS[name].make(sample_of(data)[:0], threads=1)


def answers_with_first_mark(name, data, mark):
    some = sample_of(data)[:50]
    changed = Sample(some, marks=[[mark, *marks[1:]] for marks in some.marks])
    return KINDS[name].ask(made(name, data), changed)


@each_kind_that_takes(durations)
def test_a_first_mark_is_ignored_if_training_had_none(name):
    with_none, with_one = (answers_with_first_mark(name, durations, m) for m in (None, 500.0))
    assert with_none == with_one


@each_kind_that_takes(reals)
def test_a_first_mark_is_scored_if_training_had_them(name):
    usual, odd = (answers_with_first_mark(name, reals, mark) for mark in (1.0, 500.0))
    assert usual != odd


def test_every_class_that_can_be_saved_is_listed():
    public = (getattr(pdfalearn, name) for name in pdfalearn.__all__)
    savable = {kind for kind in public if hasattr(kind, "save")}
    assert savable <= {kind for case in CASES for kind in type(made(*case)).__mro__}
