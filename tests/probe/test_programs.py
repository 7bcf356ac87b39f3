"""Probing a program through its standard input and output."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from pdfalearn import load, probe
from pdfalearn._cli import main

SWITCH = """
import sys
is_on = False
for line in map(str.strip, sys.stdin):
    {}
    is_on = line != sys.argv[1] and is_on != (line == "flip")
    print("light" if is_on else "dark", flush=True)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(fault="pass", *flags, reset="reset"):
    command = [sys.executable, "-S", "-c", SWITCH.format(fault), reset]
    options = ["--inputs", "flip", "look", "-o", "model.json", "--max-steps", "400", "--seed", "0"]
    return main(["probe", *options, *flags, "--", *command])


def test_the_command_learns_a_program_without_a_shell(capsys):
    reset = "start; $HOME > 'x'"
    flags = ["--reset", reset, "--goals", "light", "--runs", "runs.jsonl"]
    assert run("pass", *flags, reset=reset) == 0
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "runs.jsonl"]
    assert load("model.json").nb_states == 2
    assert "Highest probability of light: 1 (between 1 and 1)" in capsys.readouterr().out
    assert main(["learn", "runs.jsonl", "--input", "input", "-o", "again.json"]) == 0
    assert load("again.json") == load("model.json")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit(3)", "exited with status 3 when it was given 'look'"),
        ("print('a\\nb', flush=True); continue", "wrote the extra line 'b' after its answer to"),
        ("print(flush=True); continue", "answered 'look' with an empty line"),
        ("sys.stdout.buffer.write(b'\\xff')", "bytes that are not UTF-8"),
        ("print('x' * 10**6)", "wrote a line of over 65,536 bytes"),
        ("[print('y') for _ in iter(int, 1)]", "wrote the extra line 'y'"),
    ],
)
def test_a_faulty_program_gets_a_clear_error_and_its_fault_is_not_kept(fault, message, capsys):
    assert run(f"if line == 'look': {fault}", "--runs", "runs.jsonl") == 2
    assert message in capsys.readouterr().err
    assert Path("runs.jsonl").read_text() == '{"case":1,"input":"flip","output":"light"}\n'


def test_a_program_that_hangs_is_stopped(capsys):
    assert run("import time; time.sleep(600)", "--timeout", "0.2") == 2
    error = capsys.readouterr().err
    assert "did not answer 'reset' within 0.2 seconds" in error
    assert "raise --timeout" in error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--inputs reset -o m.json -- absent", "choose another --reset"),
        ("--inputs a -o m.json -- ./absent", "absent"),
        ("--inputs a -o m.json --runs m.json -- absent", "also uses that file"),
        ("--inputs a -o m.json --timeout 0 -- absent", "--timeout must be above 0"),
        ("--inputs a -o m.json --tolerance 0.1 -- absent", "--tolerance needs goals"),
    ],
)
def test_faulty_flags_are_refused(flags, message, capsys):
    assert main(["probe", *flags.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.fixture
def redis_port():
    if not shutil.which("redis-server") and not (os.environ.get("CI") and sys.platform == "linux"):
        pytest.skip("redis-server is not installed")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            # If another program took the port meanwhile, the server exits and nothing is probed.
            assert any("ready to accept connections" in line.lower() for line in server.stdout)
            yield port
        finally:
            server.kill()


def test_the_model_of_redis_agrees_with_its_documentation(redis_port):
    adapter = Path(__file__).parents[2] / "examples" / "redis_adapter.py"
    flags = "--inputs MULTI EXEC WATCH DISCARD SET TYPO --max-steps 20000 --seed 0 -o redis.json"
    assert main(["probe", *flags.split(), "--", sys.executable, str(adapter), redis_port]) == 0
    model = load("redis.json")

    def answers(commands):
        """The outputs of the last command, after the likeliest outputs of the others."""
        run = []
        for command in commands.split():
            outputs = model.next_outputs(run, command)
            run.append((command, next(iter(outputs))))
        return {output: p for output, p in outputs.items() if p > 0.05}

    sure = {
        "EXEC": "ERR",
        "DISCARD": "ERR",
        "MULTI MULTI": "ERR",
        "MULTI WATCH": "ERR",
        "MULTI SET": "QUEUED",
        "MULTI SET DISCARD SET": "OK",
        # Without WATCH, the other client cannot spoil a transaction.
        "MULTI SET EXEC": "committed",
        # A command that cannot be queued spoils it.
        "MULTI TYPO SET EXEC": "EXECABORT",
        # A client's own write to a watched key counts, unless it is within the transaction.
        "WATCH SET MULTI EXEC": "aborted",
        # EXEC and DISCARD end the watch.
        "WATCH SET MULTI EXEC MULTI EXEC": "committed",
        "WATCH SET MULTI DISCARD MULTI EXEC": "committed",
    }
    assert {commands: [*answers(commands)] for commands in sure} == {
        commands: [output] for commands, output in sure.items()
    }
    raced = answers("WATCH MULTI SET EXEC")
    assert raced == pytest.approx({"committed": 0.7, "aborted": 0.3}, abs=0.12)


def test_steps_that_a_stray_line_has_shifted_leave_the_runs(tmp_path):
    echo = (
        "import sys, time\n"
        "for number, line in enumerate(sys.stdin):\n"
        "    if number == 30: print('retrying', flush=True)\n"
        "    time.sleep(0.01); print(line.strip(), flush=True)"
    )
    runs = tmp_path / "runs.jsonl"
    with pytest.raises(RuntimeError, match=r"extra line.*suspect"):
        probe([sys.executable, "-c", echo], ["a", "b"], max_steps=100, runs=runs, seed=0)
    kept, aside = (
        [step["input"] == step["output"] for step in map(json.loads, path.read_text().splitlines())]
        for path in (runs, tmp_path / "runs.jsonl.suspect")
    )
    assert all(kept)
    assert not all(aside)
