"""syslog, Apache's logs and strace, as their own documents describe them."""

import pytest
from pdfalearn import LimitError, read


@pytest.fixture
def cases(saved):
    def by_id(pattern, *texts, **options):
        paths = [saved(text, f"{number}.log") for number, text in enumerate(texts)]
        sample = read(paths, pattern=pattern, **{"symbol": "message"} | options)
        return dict(zip(sample.ids, map(" ".join, sample), strict=True))

    return by_id


def test_one_pid_on_two_hosts(cases):
    one, two = (f"Mar  9 10:00:00 {host} door[1]: open\n" for host in ("one", "two"))
    expected = {"one door[1]": "open", "two door[1]": "open"}
    assert cases("syslog", one + two) == cases("syslog", one, two) == expected
    assert cases("syslog", one) == {"door[1]": "open"}


@pytest.mark.parametrize("step", [1, -1])
def test_two_files_across_new_year(saved, step):
    texts = ["Dec 31 23:59:58 box door[1]: open\n", "Jan  1 00:00:01 box door[1]: shut\n"]
    paths = [saved(text, f"{number}.log") for number, text in enumerate(texts)]
    sample = read(paths[::step], pattern="syslog", durations=True)
    assert (sample[0], sample.marks) == (("open", "shut"), ((None, 3),))


def test_repeated_messages(cases):
    lines = [
        "a door[1]: jam",
        "a door[1]: message repeated 2 times: [ jam]",
        "b bell[2]: ring",
        "a last message repeated 1 time",
        "b last message repeated 2 times",
    ]
    text = "".join(f"Mar  9 10:00:0{second} {line}\n" for second, line in enumerate(lines))
    assert cases("syslog", text) == {"a door[1]": "jam jam jam jam", "b bell[2]": "ring ring ring"}
    with pytest.raises(LimitError, match="line 2: messages are repeated"):
        cases("syslog", text.replace("2 times: [", "99999999999999999999 times: ["))


def test_rfc_5424(cases):
    text = (
        '<34>1 2003-10-11T22:14:15.003Z box su 7 ID47 [a@1 b="x\\]\\""][c d="]"] \ufeffopen\n'
        "<34>1 - box su 7 - - open\n"
        '<34>1 2003-10-11T22:14:16Z box su 7 ID48 [a@1 b="y"]\n'
        "<34>1 2003-10-11T22:14:17Z box su 7 - -\n"
    )
    assert cases("syslog", text) == {"su 7": "open open ID48 -"}
    assert cases("syslog", "<34>1 - box su 7 - - open\n") == {"su 7": "open"}


def test_access_logs(cases, saved):
    at = "[10/Oct/2000:13:55:36 -0700]"
    text = (
        f'2001:db8::1 - - {at} "GET /a\\"b?q HTTP/1.1" 200 5 "-" "Bot \\"x\\" 1"\n'
        f'2001:db8::2 - Ann Lee {at} "" 400 0 "-" "-"\n'
        f'::1 - - {at} "-" 408 - "-" "-"\n'
        f'example.org:80 ::1 - - {at} "\\x16\\x03" 400 - "-" "-"\n'
    )
    expected = {"2001:db8::1": 'GET /a\\"b', "2001:db8::2": "-", "::1": "- \\x16\\x03"}
    assert cases("apache", text) == expected
    assert read(saved(text), pattern="apache", symbol="agent")[0] == ('Bot \\"x\\" 1',)


@pytest.mark.parametrize(("level", "port"), [("[error]", ""), ("[core:error] [pid 3]", ":5012")])
def test_clients_in_error_logs(cases, level, port):
    clients = ["2001:db8::1", "2001:db8::2", "10.0.0.1"]
    text = "".join(f"[Wed Oct 11 14:32:52 2000] {level} [client {c}{port}] no\n" for c in clients)
    assert cases("apache", text, case="client") == dict.fromkeys(clients, "no")


def test_strace_to_a_file(cases, saved):
    text = """\
10    23:59:59.5 read(3,  <unfinished ...>
11    23:59:59.6 openat(AT_FDCWD, "a) = 1", O_RDONLY) = -1 ENOENT (No such file or directory)
10    00:00:00.1 <... read resumed>"", 8) = 0
11    00:00:00.2 exit_group(0)           = ?
11    00:00:00.3 +++ exited with 0 +++
10    00:00:00.4 --- SIGCHLD {si_signo=SIGCHLD} ---
10    00:00:00.5 close(3)                = 0 <0.000010>
11    00:00:00.6 brk(NULL)               = 0x55
"""
    expected = {"10": "read+0 close+0", "11": "openat+-1 exit_group+?", "11#2": "brk+0x55"}
    assert cases("strace", text, symbol=["call", "result"]) == expected
    sample = read(saved(text), pattern="strace", durations=True, event_attributes="error")
    assert (sample.marks[0], sample.event_attributes["error"][2]) == ((None, 1), "ENOENT")


def test_strace_to_standard_error(cases):
    text = """\
execve("/bin/sh", ["sh"], 0x7ffd /* 9 vars */) = 0
clone(child_stack=NULL, flags=SIGCHLDstrace: Process 11 attached
, child_tidptr=0x7f) = 11
[pid    11] write(1, "x", 1) = 1
[pid    10] wait4(-1,  <unfinished ...>
[pid    11] +++ exited with 0 +++
<... wait4 resumed>[0], 0, NULL) = 11
exit_group(0) = ?
"""
    assert cases("strace", text, symbol=None) == {
        "10": "execve clone wait4 exit_group",
        "11": "write",
    }
    alone = "1700000000.000001 brk(NULL) = 0\n"
    assert cases("strace", alone, alone, symbol=None) == {"0.log": "brk", "1.log": "brk"}
