"""Raw logs: patterns, templates, and their life in a saved model."""

import json
import pickle
from pathlib import Path

import pytest
from pdfalearn import Detector, FormatError, learn, load, read

USERS = ["ann", "bob", "cy"]
OPENED = "session opened for user <*> from <address> port <number>"


def syslog(users, last="closed"):
    return "".join(
        f"Mar  9 10:00:00 box sshd[{pid}]: session opened for user {user} "
        f"from 10.0.0.{pid} port 22\n"
        f"Mar  9 10:00:05 box sshd[{pid}]: {last}\n"
        for pid, user in enumerate(users)
    )


@pytest.mark.parametrize("fit", [learn, lambda s: Detector.fit(s, false_alarm_rate=0.1, seed=0)])
@pytest.mark.parametrize("durations", [False, True])
def test_tomorrows_file_gets_todays_symbols(saved, tmp_path, fit, durations):
    today = read(saved(syslog(USERS * 10)), pattern="syslog", templates=True, durations=durations)
    assert set(today) == {(OPENED, "closed")}
    fit(today).save(tmp_path / "saved.json")
    content = json.loads((tmp_path / "saved.json").read_text())
    assert (content["version"], content["templates"]["texts"]) == (3, ["closed", OPENED])
    loaded = load(tmp_path / "saved.json")
    path = saved(syslog(["dee"], "killed by signal 9"))
    for known in (
        today[:1],
        loaded,
        pickle.loads(pickle.dumps(loaded)),
        getattr(loaded, "model", loaded),
    ):
        tomorrow = read(path, pattern="syslog", templates=known)
        assert list(tomorrow) == [(OPENED, "killed by signal <number>")]
        assert "1 line fit none" in str(tomorrow.summary())


def test_a_model_without_templates_saves_none(tmp_path):
    learn(["ab"]).save(tmp_path / "saved.json")
    content = json.loads((tmp_path / "saved.json").read_text())
    assert "templates" not in content


def test_the_first_file_with_templates_is_read(saved):
    model = load(Path(__file__).parents[1] / "fixtures" / "v2" / "templates.json")
    sample = read(saved(syslog(["dee"])), pattern="syslog", templates=model)
    assert list(sample) == [(OPENED, "closed")]
    assert model.log_probability(sample).tolist() == [0]


def test_templates_do_not_depend_on_the_order_of_the_lines(saved):
    lines = syslog(USERS).splitlines(keepends=True)
    first, second = (
        read(saved("".join(lines[::n])), pattern="syslog", templates=True) for n in (1, -1)
    )
    assert first.symbols == second.symbols


@pytest.mark.parametrize(
    ("pattern", "line", "case", "symbol"),
    [
        ("syslog", "Jan  1 00:00:0{} box kernel: up", "kernel", "up"),
        ("syslog", "2024-01-01T00:00:0{}.5+01:00 box cron[7]: up", "cron[7]", "up"),
        ("syslog", '<34>1 2024-01-01T00:00:0{}Z box su 7 ID1 [a b="c"] up', "su 7", "up"),
        (
            "apache",
            '::1 - - [10/Oct/2000:13:55:3{} -0700] "GET /a?b HTTP/1.0" 200 9',
            "::1",
            "GET /a",
        ),
        (
            "apache",
            "[Wed Oct 11 14:32:5{}.1 2000] [a:error] [pid 3:tid 4] [client ::1:80] no",
            "3",
            "no",
        ),
    ],
)
def test_named_patterns(saved, pattern, line, case, symbol):
    sample = read(saved(f"{line.format(0)}\n{line.format(2)}\n"), pattern=pattern, durations=True)
    assert (list(sample.ids), list(sample), sample.marks) == ([case], [(symbol,) * 2], ((None, 2),))


def test_the_year_turns_in_syslog(saved):
    path = saved("Dec 31 23:59:59 box a[1]: old\nJan  1 00:00:01 box a[1]: new\n")
    assert read(path, pattern="syslog", durations=True).marks == ((None, 2),)


def test_lines_that_do_not_fit_are_named_or_counted(saved):
    path = saved(syslog(["ann"]) + "Traceback:\n  in main\n")
    with pytest.raises(FormatError, match=r"line 3: 'Traceback:' .*skip_incomplete=True"):
        read(path, pattern="syslog")
    with pytest.warns(UserWarning, match="skipped 2 lines"):
        sample = read(path, pattern="syslog", templates=True, skip_incomplete=True)
    assert [*sample.summary().skipped.values()] == [2]


def test_cases_in_the_text_of_whole_lines(saved):
    path = saved("got blk_1\ngot blk_-2\nstarted\nmoved blk_1 to blk_-2\n")
    with pytest.warns(UserWarning, match="skipped 1 row .*line 3"):
        sample = read(path, templates=True, case_pattern=r"blk_-?\d+")
    assert list(sample.ids) == ["blk_1", "blk_-2"]
    assert set(sample) == {("got blk_<number>", "moved blk_<number> to blk_<number>")}


def test_a_model_made_from_another_keeps_its_templates(saved):
    today = read(saved(syslog(USERS * 10)), pattern="syslog", templates=True)
    path = saved(syslog(["dee"]))
    for model in (learn(today).refit(today), learn(today).adjust("closed", odds=0.5)):
        assert list(read(path, pattern="syslog", templates=model)) == [(OPENED, "closed")]


@pytest.mark.parametrize("regex", ["a{99999999999999999999}", "(" * 2000 + ")" * 2000])
@pytest.mark.parametrize("option", ["pattern", "case_pattern"])
def test_a_regular_expression_past_pythons_limits_is_refused(saved, option, regex):
    with pytest.raises(ValueError, match=f"{option} must be a regular expression"):
        read(saved("a b\n"), **{option: regex})
