"""`watch` reads each event once, whatever happens to the log or to the watcher."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from pdfalearn import Detector, Monitor, Sample, load, read
from pdfalearn._cli import main
from pdfalearn._formats.live.follower import Follower, Progress
from pdfalearn._formats.live.reader import LiveReader
from pdfalearn._formats.live.rotation import zstd

HEADER = "case,activity,timestamp,note\n"
START = datetime(2025, 1, 6)
USUAL = ["order", "pay", "ship"]
LOG = Path("app.csv")
LOGROTATE = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
posix = pytest.mark.skipif(os.name != "posix", reason="it renames an open file")


@pytest.fixture(scope="module")
def detector():
    return Detector.fit(Sample([USUAL], counts=[1000]), seed=0)


@pytest.fixture(autouse=True)
def folder(detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detector.save("d.json")


COMMAND = ["watch", "d.json", str(LOG), "--end=ship", "--state=s.json", "--no-drift"]


@pytest.fixture
def watch(capsys):
    """Runs to the end of the log, and returns the alarms by their numbers."""

    def run(*options, status=None):
        found = main([*COMMAND, "--once", *options])
        out, run.errors = capsys.readouterr()
        alarms = numbered(out)
        assert found == (bool(alarms) if status is None else status), run.errors
        return alarms

    return run


def numbered(output):
    alarms = map(json.loads, output.splitlines())
    return {a["number"]: (a["case"], a["reason"], a["position"]) for a in alarms}


def random_rows(rng, cases):
    """Interleaved cases, of which a third are faulty. Some notes span lines."""
    traces = [rng.choice([USUAL, USUAL, rng.sample(USUAL, 2)]) for _ in range(cases)]
    steps = sorted(
        (case + 2 * step, case, symbol)
        for case, trace in enumerate(traces)
        for step, symbol in enumerate(trace)
    )
    notes = ["", "", "é", '"two\nlines"']
    return [
        f"c{case},{symbol},{START + timedelta(seconds=second)},{rng.choice(notes)}\n".encode()
        for second, (_, case, symbol) in enumerate(steps)
    ]


def expected(detector, rows):
    """The alarms of a monitor that is given all the events, as `read` finds them."""
    Path("whole.csv").write_bytes(HEADER.encode() + b"".join(rows))
    events = read("whole.csv").to_frame(times=True).sort("time")
    monitor, alarms = Monitor(detector, drift_rate=None), []
    for case, symbol in events["case", "symbol"].rows():
        alarms += monitor.push(case, symbol) + (monitor.end(case) if symbol == "ship" else [])
    for case in monitor.open_cases:
        alarms += monitor.end(case)
    return {alarm.number: (alarm.case, alarm.reason, alarm.position) for alarm in alarms}


class Application:
    """Writes its rows a few bytes at a time, and reopens the log when it is told to."""

    def __init__(self, rows, repeats_header):
        self.rows, self.repeats_header, self.rest = list(rows), repeats_header, HEADER.encode()
        self.file = LOG.open("ab", buffering=0)

    def write(self, size):
        while self.rows and len(self.rest) < size:
            self.rest += self.rows.pop(0)
        self.file.write(self.rest[:size])
        self.rest = self.rest[size:]

    def end_row(self):
        self.write(len(self.rest))

    def reopen(self):
        self.end_row()
        self.file.close()
        self.file, self.rest = LOG.open("ab", buffering=0), HEADER.encode() * self.repeats_header


def rotate_by_hand(copies):
    """As logrotate does it, but a file may be packed at any later time."""
    for old in sorted(Path().glob("app.csv.*"), key=lambda path: -int(path.suffixes[1][1:])):
        old.rename(f"app.csv.{int(old.suffixes[1][1:]) + 1}{''.join(old.suffixes[2:])}")
    if copies:
        shutil.copy(LOG, "app.csv.1")
        os.truncate(LOG, 0)
    else:
        LOG.rename("app.csv.1")
        LOG.touch()


def rotate_with_logrotate(copies):
    how = "copytruncate" if copies else "create"
    packing = "compress" if copies else "compress\ndelaycompress"
    Path("rules").write_text(f'"{LOG.resolve()}" {{\nrotate 99\n{how}\n{packing}\n}}\n')
    Path("rules").chmod(0o644)
    subprocess.run([LOGROTATE, "--force", "--state", "rotated", "rules"], check=True)


def pack(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def disturb(rng, application, rotate, copies, look):
    """Writes all the rows, with rotations, replacements and calls of `look` among the writes."""
    while application.rows:
        application.write(rng.randrange(1, 300))
        action = rng.choice(["look", "look", "rotate", "replace", "pack", "write"])
        if action == "look":
            look()
        elif action == "rotate":
            rotate(copies)
            if rng.random() < 0.5:
                look()
            if not copies:
                # It writes on to the old file, until it hears of the rotation.
                application.write(rng.randrange(100))
                application.reopen()
        elif action == "replace" and not copies:
            application.end_row()
            shutil.copy(LOG, ".copy")
            Path(".copy").replace(LOG)
            application.file.close()
            application.file = LOG.open("ab", buffering=0)
        elif action == "pack" and rotate is rotate_by_hand:
            for path in Path().glob("app.csv.*[0-9]"):
                pack(path)
    application.end_row()
    application.file.close()


ROTATIONS = [
    *((rotate_by_hand, seed) for seed in range(int(os.environ.get("SEEDS", "12")))),
    *((rotate_with_logrotate, seed) for seed in range(4)),
]


@posix
@pytest.mark.parametrize(("rotate", "seed"), ROTATIONS)
def test_runs_among_random_writes_and_rotations(watch, detector, rotate, seed):
    if rotate is rotate_with_logrotate and LOGROTATE is None:
        pytest.skip("logrotate is not installed")
    rng = random.Random(seed)
    rows, state = random_rows(rng, 40), Path("s.json")
    application, found = Application(rows, repeats_header=seed % 4 == 0), watch()

    def look():
        saved, alarms = state.read_bytes(), watch()
        # An empty log that is replaced by a copy looks like one that was rotated out of sight.
        assert watch.errors.count("warning") == watch.errors.count("before it had an event")
        assert all(found.setdefault(number, alarm) == alarm for number, alarm in alarms.items())
        if rng.random() < 0.2:
            # As if it had been killed before it saved.
            state.write_bytes(saved)

    disturb(rng, application, rotate, seed % 2, look)
    found |= watch("--finish")
    assert found == expected(detector, rows)
    assert load(state).counts["events"] == len(rows)


@posix
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "12")) // 6))
def test_following_among_rotations_and_kills(watch, detector, seed):
    rng, copies = random.Random(seed), seed % 2
    rows, command = random_rows(rng, 60), [sys.executable, "-m", "pdfalearn", *COMMAND]
    application, found = Application(rows, repeats_header=False), watch()
    with Path("out").open("a") as out:
        processes = [subprocess.Popen(command, stdout=out)]

        def look():
            """Waits a little for the next save. Now and then, it kills the watcher."""
            saved = Path("s.json").stat().st_ino
            for _ in range(100):
                with pytest.raises(subprocess.TimeoutExpired):
                    processes[-1].wait(0.02)
                if Path("s.json").stat().st_ino != saved:
                    break
            if len(processes) < 3 and rng.random() < 0.15:
                processes[-1].kill()
                processes[-1].wait()
                processes.append(subprocess.Popen(command, stdout=out))

        try:
            disturb(rng, application, rotate_by_hand, copies, look)
        finally:
            processes[-1].kill()
            processes[-1].wait()
    followed = numbered(Path("out").read_text())
    assert followed
    assert found | followed | watch("--finish") == expected(detector, rows)


def faulty(*cases):
    return "".join(f"{case},pay,{START},\n" for case in cases)


def cases_of(alarms):
    return "".join(case for case, *_ in alarms.values())


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.mark.parametrize("seen", ["", HEADER])
def test_a_daily_run_after_a_daily_rotation(watch, seen):
    Path("app.csv-20250105").write_text(HEADER + faulty("x"))
    LOG.write_text(seen)
    assert not watch()
    for day, cases in (6, "ab"), (7, "cd"):
        LOG.write_text(HEADER + faulty(*cases))
        pack(LOG.rename(f"app.csv-2025010{day}"))
        LOG.write_text(seen)
        assert cases_of(watch()) == cases


@posix
@pytest.mark.parametrize("seen", ["", HEADER + faulty("a")])
@pytest.mark.parametrize(
    "name",
    [
        "app.csv.old",
        "app-1.csv",
        "app_20250106.csv",
        "old/app.csv.1",
        "app.csv.1.zip",
        "app.csv.1.zst",
    ],
)
def test_other_ways_to_rotate(watch, seen, name):
    LOG.write_text(seen)
    found = watch()
    append(LOG, faulty("b") if seen else HEADER + faulty("a", "b"))
    Path("old").mkdir()
    if name.endswith(".zip"):
        shutil.make_archive("app.csv.1", "zip", base_dir=LOG.name)
        LOG.unlink()
    elif name.endswith(".zst"):
        Path(name).write_bytes(zstd.compress(LOG.read_bytes()))
        LOG.unlink()
    else:
        LOG.rename(name)
    LOG.write_text(HEADER + faulty("c"))
    assert cases_of(found | watch() | watch()) == "abc"


@posix
def test_another_log_with_a_like_name_is_left_alone(watch):
    LOG.write_text("")
    watch()
    Path("app-2.csv").write_text(HEADER + faulty("x"))
    assert not watch()


@posix
def test_a_link_may_move_to_the_next_file(watch):
    Path("monday").write_text(HEADER + faulty("a"))
    LOG.symlink_to("monday")
    assert cases_of(watch()) == "a"
    append("monday", faulty("b"))
    Path("tuesday").write_text(HEADER + faulty("c"))
    LOG.unlink()
    LOG.symlink_to("tuesday")
    assert cases_of(watch()) == "bc"


@pytest.mark.parametrize("time", [b"never%d", b"2025-13-06 00:00:00.%d", b"\xff%d"])
def test_many_faulty_lines_are_skipped_in_one_pass(watch, monkeypatch, time):
    passes, read_batch = [], LiveReader._read_batch
    monkeypatch.setattr(
        LiveReader, "_read_batch", lambda *own: passes.append(1) or read_batch(*own)
    )
    rows = (b"x,order,%s,\n" % (time % n) + faulty(n).encode() for n in range(200))
    LOG.write_bytes(HEADER.encode() + faulty("a").encode() + b"".join(rows))
    assert len(watch()) == 201
    assert ("200 lines skipped" in watch.errors, len(passes)) == (True, 1)


def test_a_line_of_two_cases_does_not_move_the_clock(watch):
    rows = [f"c1,order,{START},", "c8 c9,order,2052-01-06 00:00:00,"]
    rows += [f"c1,{symbol},{START + timedelta(seconds=n)}," for n, symbol in enumerate(USUAL[1:])]
    LOG.write_text(HEADER + "\n".join(rows) + "\n")
    assert not watch("--idle=1h", r"--case-pattern=c\d")


def test_the_old_file_may_grow_after_the_new_one(watch):
    LOG.write_text(HEADER + faulty("a"))
    assert cases_of(watch()) == "a"
    LOG.rename("app.csv.1")
    LOG.write_text(HEADER + faulty("b"))
    assert cases_of(watch()) == "b"
    append("app.csv.1", faulty("c"))
    assert cases_of(watch()) == "c"


def test_a_copy_that_is_still_being_written_is_waited_for(watch):
    LOG.write_text(HEADER + faulty(*"abc"))
    assert cases_of(watch()) == "abc"
    LOG.write_text(HEADER + faulty("a"))
    assert not watch()
    append(LOG, faulty(*"bcd"))
    assert cases_of(watch()) == "d"


def test_finish_takes_a_last_line_without_an_end(watch):
    LOG.write_text(HEADER + "".join(f"a,{symbol},{START},\n" for symbol in USUAL).rstrip())
    assert not watch()
    assert not watch("--finish")
    assert load("s.json").counts["events"] == 3


def test_a_log_that_is_mostly_unreadable_is_an_error_and_is_read_again(watch):
    LOG.write_text(HEADER + f"a,order,{START},\n" * 10 + "a,order\n" * 5990)
    watch(status=2)
    assert "5,990 lines could not be read" in watch.errors
    assert cases_of(watch("--skip-incomplete")) == "a"


def test_a_second_watcher_refuses(watch):
    LOG.write_text(HEADER + faulty("a"))
    command = [sys.executable, "-m", "pdfalearn", *COMMAND]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
        try:
            first.stdout.readline()
            watch(status=2)
        finally:
            first.kill()
    assert "another watch is using it" in watch.errors


def test_a_state_of_release_0_2_0_goes_on(watch):
    fixtures = Path(__file__).parents[1] / "fixtures" / "v2"
    load(shutil.copy(fixtures / "watch.state", "s.json")).detector.save("d.json")
    Path("app.csv.2").write_text(HEADER + faulty("x"))
    Path("app.csv.1").write_text(HEADER + faulty(*"abc"))
    LOG.write_text(HEADER + faulty("d"))
    assert cases_of(watch()) == "cd"


@posix
@pytest.mark.parametrize("move", ["replace", "pack"])
def test_late_lines_of_the_old_file_come_before_a_live_file_that_has_gone(move):
    LOG.write_text("1\n")
    follower, lines = Follower(LOG, Progress(), 100, True, False, lambda _: False), []

    def look():
        def consume(chunk):
            lines.extend(bytes(chunk.data).split())
            return len(chunk.data)

        list(follower.poll(consume, 0))

    look()
    rotate_by_hand(copies=False)
    look()
    append("app.csv.1", "2\n")
    append(LOG, "3\n")
    if move == "replace":
        shutil.copy(LOG, ".copy")
        Path(".copy").replace(LOG)
    else:
        rotate_by_hand(copies=False)
        pack(Path("app.csv.1"))
    append(LOG, "4\n")
    look()
    follower.close()
    assert lines == [b"1", b"2", b"3", b"4"]


@posix
@pytest.mark.parametrize(("archive", "is_found"), [("rotated_logs", True), ("elsewhere", False)])
def test_an_empty_log_that_moves_to_a_folder_is_read_or_warned_of(watch, archive, is_found):
    LOG.write_text(HEADER)
    watch()
    append(LOG, faulty("a"))
    Path(archive).mkdir()
    LOG.rename(Path(archive, "app.csv.1"))
    LOG.write_text(HEADER)
    assert cases_of(watch("--finish")) == "a" * is_found
    assert ("are lost" in watch.errors) != is_found
