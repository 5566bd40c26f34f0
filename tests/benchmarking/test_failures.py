"""Aligners that fail, and benchmarks that are stopped and resumed."""

import fcntl
import os
import signal
import subprocess
import sys
import time

import pytest

from evolstm_adapters import InputError, benchmark
from evolstm_adapters.cli.main import main

# Starts a child that holds a lock, as wrappers start the real aligner. Both then hang.
HANG = """
import fcntl, os, time
if os.fork() == 0:
    fcntl.flock(lock := open({0!r}, "w"), fcntl.LOCK_EX)
    print("held", file=lock, flush=True)
time.sleep(60)
"""


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_free(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_failing_aligner_becomes_a_marked_row(space, no_figures):
    lock = space.folder / "lock"
    aligners = [
        {"name": "absent", "command": "no-such-aligner {input}"},
        space.script("fails", "import sys; sys.exit('out of cheese')"),
        space.script("dies", "import os; os.kill(os.getpid(), 9)"),
        space.script("hangs", HANG.format(str(lock))),
        space.script("babbles", "print('hello')"),
        space.script("silent", "pass"),
        space.pad,
    ]
    runs = benchmark(space.config(aligners=aligners, replicates=1, timeout=2))
    statuses = ["missing", "crashed", "crashed", "timeout", "bad-output", "bad-output", "ok"]
    assert [run.status for run in runs] == [row["status"] for row in space.table] == statuses
    assert [run.f1 is not None for run in runs] == [False] * 6 + [True]
    assert "out of cheese" in runs[1].message
    wait_until(lambda: is_free(lock))


def test_the_command_fails_if_no_aligner_works(space, capsys):
    config = space.config(aligners=[{"name": "absent", "command": "no-such-aligner {input}"}])
    with pytest.raises(SystemExit, match="1"):
        main(["benchmark", str(config)])
    assert "absent: 2 missing: cannot run no-such-aligner" in capsys.readouterr().err
    assert "Runs that failed" in (space.out / "report.html").read_text()


def test_a_benchmark_is_extended_but_not_replaced_unasked(space, no_figures):
    first = benchmark(space.config())
    assert benchmark(space.config()) == first and space.calls == 2
    assert benchmark(space.config(replicates=3, scales=[1, 2]))[:2] == first and space.calls == 6
    table = space.table
    for change in ({"seed": 2}, {"length": 400}, {"replicates": 1}, {"tree": "(a:0.1,b:0.1);"}):
        with pytest.raises(InputError, match="pass --overwrite"):
            benchmark(space.config(**{"replicates": 3, "scales": [1, 2]} | change))
    assert space.table == table
    (space.out / "notes.txt").write_text("mine")
    assert len(benchmark(space.config(seed=2), overwrite=True)) == len(space.table) == 2
    assert (space.out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("part", ["script", "program on the path", "version"])
def test_an_upgraded_aligner_is_noticed(space, no_figures, monkeypatch, part):
    program = space.folder / "wrapper"
    program.write_text('#!/bin/sh\nexec "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(space.folder), prepend=os.pathsep)
    monkeypatch.setenv("RELEASE", "1")
    command = ["wrapper", *space.pad["command"]]
    aligners = [{"name": "pad", "command": command, "version": "printenv RELEASE"}]
    first = benchmark(space.config(aligners=aligners))
    program.touch()
    assert benchmark(space.config(aligners=aligners)) == first
    if part == "version":
        monkeypatch.setenv("RELEASE", "2")
    else:
        with (space.folder / "pad.py" if part == "script" else program).open("a") as file:
            file.write("# improved\n")
    with pytest.raises(InputError, match="another version of pad"):
        benchmark(space.config(aligners=aligners, replicates=3))
    assert space.calls == len(space.table) == 2
    assert len(benchmark(space.config(aligners=aligners, replicates=3), overwrite=True)) == 3


def test_a_slow_aligner_can_take_fewer_replicates(space, no_figures):
    aligners = [space.pad, space.pad | {"name": "slow", "replicates": 1}]
    assert [run.aligner for run in benchmark(space.config(aligners=aligners))] == [
        *("pad", "slow", "pad")
    ]


def test_a_missing_aligner_is_tried_again(space, no_figures):
    command = ["./python", *space.pad["command"][1:]]
    config = space.config(aligners=[{"name": "late", "command": command}], replicates=1)
    assert benchmark(config)[0].status == "missing"
    (space.folder / "python").symlink_to(sys.executable)
    assert benchmark(config)[0].status == "ok"


def test_other_peoples_files_are_kept(space):
    space.out.mkdir()
    (space.out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not empty"):
        benchmark(space.config())
    (space.out / "results.tsv").write_text("mine")
    with pytest.raises(InputError, match="so it is kept"):
        benchmark(space.config(), overwrite=True)
    assert (space.out / "results.tsv").read_text() == "mine" and space.calls == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_benchmark_stops_its_aligners_and_resumes(space, no_figures, monkeypatch, number):
    lock, journal = space.folder / "lock", space.out / ".finished-runs.jsonl"
    config = space.config(aligners=[space.pad, space.script("hangs", HANG.format(str(lock)))])
    start = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from evolstm_adapters.cli.main import main; main()"
    )
    monkeypatch.setenv("TMPDIR", str(space.folder))
    command = [sys.executable, "-c", start, "benchmark", config, "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_until(lambda: journal.exists() and lock.exists() and lock.read_text())
        with pytest.raises(InputError, match="another run"):
            benchmark(config)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    wait_until(lambda: is_free(lock))
    assert not (space.out / "results.tsv").exists()
    with journal.open("a") as file:
        file.write('\n["cut short')
    assert [run.status for run in benchmark(space.config())] == ["ok", "ok"]
    assert space.calls == 2
