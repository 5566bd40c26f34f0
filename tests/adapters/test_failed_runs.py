"""A run that fails leaves earlier results whole, and nothing that looks finished."""

import ctypes
import errno
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numba
import pytest
from numba.extending import overload
from written_files import COMMAND, TREE, contents, evolstm

from evolstm_adapters import InputError, score, simulate_to_folder
from evolstm_adapters.running.executors import open_executor
from evolstm_adapters.running.outputs import staged_file, staged_folder, write_record
from evolstm_adapters.simulating.limits import Room

JOB = {"tree": TREE, "model": "jc69", "seed": 1, "length": 200}
FLAGS = [f"--{key}={value}" for key, value in JOB.items()]


@pytest.fixture
def earlier(tmp_path):
    simulate_to_folder(**JOB, replicates=2, out=tmp_path)
    (tmp_path / "rep002" / "notes.txt").write_text("mine")
    return contents(tmp_path)


@contextmanager
def long_run(out):
    flags = [*FLAGS, "--replicates=50000", "--threads=2", "--overwrite", f"--out={out}"]
    with subprocess.Popen(
        [*COMMAND, "simulate", *flags],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not (out / ".unfinished/files/new/rep003").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def test_an_existing_output_is_kept(tmp_path, earlier):
    with pytest.raises(InputError, match="--overwrite"):
        simulate_to_folder(**JOB, out=tmp_path)
    assert contents(tmp_path) == earlier


def test_overwriting_removes_only_what_we_wrote(tmp_path, earlier):
    simulate_to_folder(**JOB, out=tmp_path, overwrite=True, format="maf")
    assert set(contents(tmp_path)) == {"run.yaml", "tree.nwk", "true.maf", "rep002/notes.txt"}
    assert not (tmp_path / "rep001").exists()


def test_overwriting_never_replaces_a_users_file(tmp_path, earlier):
    (tmp_path / "true.fa").write_text("mine")
    with pytest.raises(InputError, match=r"true\.fa: was not written by an earlier run"):
        simulate_to_folder(**JOB, out=tmp_path, overwrite=True)
    assert contents(tmp_path) == earlier | {"true.fa": b"mine"}


def test_overwriting_never_removes_the_root(tmp_path, earlier):
    job = JOB | {"length": None, "root": tmp_path / "rep001" / ".." / "rep002" / "sequences.fa"}
    with pytest.raises(InputError, match=r"sequences\.fa: is an input"):
        simulate_to_folder(**job, out=tmp_path, overwrite=True)
    assert contents(tmp_path) == earlier
    (tmp_path / "mine.fa").write_text(">r\nACGT\n")
    simulate_to_folder(**job | {"root": tmp_path / "mine.fa"}, out=tmp_path, overwrite=True)
    assert (tmp_path / "mine.fa").exists()


def test_a_score_never_replaces_the_tree(tmp_path, earlier):
    truth, tree = tmp_path / "rep001" / "true.maf", tmp_path / "tree.nwk"
    for options in ({"tree": tree, "xml": tree}, {"xml": truth.with_name("tree.nwk")}):
        with pytest.raises(InputError, match="is an input"):
            score(truth, truth, overwrite=True, **options)
    assert contents(tmp_path) == earlier


def test_a_record_cannot_point_outside_its_folder(tmp_path):
    out, other = tmp_path / "out", tmp_path / "other"
    out.mkdir()
    other.write_text("mine")
    (out / "link").symlink_to(tmp_path)
    (out / "run.yaml").write_text(f"outputs: {{../other: x, link/other: x, {other}: x}}")
    simulate_to_folder(**JOB, out=out, overwrite=True)
    assert other.read_text() == "mine"


def test_a_failure_while_moving_files_puts_the_old_ones_back(tmp_path, earlier):
    (tmp_path / "z").write_text("a file where a folder must go")
    with pytest.raises(InputError), staged_folder(tmp_path, overwrite=True) as stage:
        (stage / "z").mkdir()
        (stage / "z" / "file").touch()
        (stage / "tree.nwk").touch()
        write_record(stage, {})
    (tmp_path / "z").unlink()
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_cleans_up(tmp_path, earlier, number):
    with long_run(tmp_path) as process:
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert "Traceback" not in process.stderr.read()
    assert contents(tmp_path) == earlier


def test_ctrl_c_inside_a_kernel_is_still_ctrl_c(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()


def in_a_callback(action):
    ctypes.CFUNCTYPE(None)(action)()


def in_a_destructor(action):
    type("Doomed", (), {"__del__": lambda _: action()})()


def behind_another_error(action):
    try:
        action()
    finally:
        raise RuntimeError("no compiled object yet")


def behind_a_handler(action):
    with suppress(BaseException):
        action()


@pytest.fixture(params=[(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def stop(request):
    """A function that sends a signal, and what that should raise."""
    number, raised = request.param
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(number), raised
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("hide", [in_a_callback, in_a_destructor])
def test_a_stop_that_python_drops_comes_again(tmp_path, stop, hide):
    send, raised = stop
    went_on = False
    with pytest.raises(raised), staged_folder(tmp_path):
        hide(send)
        time.sleep(30)
        went_on = True
    assert not went_on


@pytest.mark.parametrize("hide", [in_a_callback, behind_another_error, behind_a_handler])
def test_a_stopped_run_never_publishes(tmp_path, earlier, stop, hide):
    send, raised = stop
    with pytest.raises(raised), staged_folder(tmp_path, overwrite=True) as stage:
        write_record(stage, {})
        hide(send)
    with pytest.raises(raised), staged_file(tmp_path / "tree.nwk", overwrite=True) as file:
        file.touch()
        hide(send)
    assert contents(tmp_path) == earlier


def test_a_stop_does_not_wait_for_another_thread_to_compile():
    compiling = threading.Event()

    def hold(): ...

    @overload(hold)
    def wait_until_the_pool_is_left():
        compiling.set()
        waiting_cancelled.wait(60)
        return lambda: None

    waiting_cancelled, compiled = threading.Event(), numba.njit(lambda: hold())
    with pytest.raises(SystemExit), open_executor(1) as (pool, _):
        running = pool.submit(compiled)
        pool.submit(hold).add_done_callback(lambda _: waiting_cancelled.set())
        assert compiling.wait(60)
        raise SystemExit
    assert isinstance(running.exception(), KeyboardInterrupt)
    assert compiled() is None


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def no_locks(request, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(request.param, "no locks")))


@pytest.mark.usefixtures("no_locks")
def test_without_locks_one_run_writes_and_a_second_is_refused(tmp_path):
    with staged_folder(tmp_path) as stage:
        (stage / "mine").touch()
        with pytest.raises(InputError, match="another run"):
            simulate_to_folder(**JOB, out=tmp_path)
        write_record(stage, {})
    assert set(contents(tmp_path)) == {"mine", "run.yaml"}
    simulate_to_folder(**JOB, out=tmp_path, format="maf", overwrite=True)
    assert set(contents(tmp_path)) == {"run.yaml", "tree.nwk", "true.maf"}


@pytest.mark.usefixtures("no_locks")
def test_without_locks_only_this_machine_can_tell_that_a_run_was_killed(tmp_path, monkeypatch):
    (tmp_path / ".unfinished").mkdir()
    with subprocess.Popen(["true"]) as dead:
        (tmp_path / ".unfinished" / "lock").write_text(f"0 {dead.pid} node7\n")
    with pytest.raises(InputError, match=r"on node7.*remove .*\.unfinished"):
        simulate_to_folder(**JOB, out=tmp_path)
    (tmp_path / ".unfinished" / "lock").write_text(f"0 {dead.pid} node7\n")
    monkeypatch.setattr("socket.gethostname", lambda: "node7")
    simulate_to_folder(**JOB, out=tmp_path, format="maf")
    assert set(contents(tmp_path)) == {"run.yaml", "tree.nwk", "true.maf"}


def test_a_second_run_is_refused_until_the_first_is_killed(tmp_path):
    with long_run(tmp_path), pytest.raises(InputError, match="another run"):
        simulate_to_folder(**JOB, out=tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == [".unfinished"]
    simulate_to_folder(**JOB, out=tmp_path, format="maf")
    assert set(contents(tmp_path)) == {"run.yaml", "tree.nwk", "true.maf"}


def test_a_write_that_fails_midway_leaves_earlier_results(tmp_path, earlier):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    flags = [*FLAGS, "--length=2e6", "--overwrite", f"--out={tmp_path}"]
    done = evolstm("simulate", *flags, preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert done.stderr == f"evolstm: error: {tmp_path}: cannot be written: File too large\n"
    assert contents(tmp_path) == earlier


def test_gaps_count_against_the_free_space(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=3_000_000))
    star = "(" + ",".join(f"t{tip}:0.5" for tip in range(500)) + ");"
    job = JOB | {"tree": star, "length": 1000}
    with pytest.raises(InputError, match="needs at least"):
        simulate_to_folder(**job, format="fasta", out=tmp_path)
    simulate_to_folder(**job, format="sequences", out=tmp_path)


def test_too_little_room_is_told_in_fitting_units(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=900))
    with pytest.raises(InputError, match=r"at least [1-9]\.\d\d kB, but .* has 900 bytes;"):
        simulate_to_folder(**JOB, out=tmp_path)
    with pytest.raises(InputError, match=r"at least 3\.00 TB, but memory has 1\.50 MB;"):
        Room(1_500_000, "memory").check(3e12, 0, 0, 1)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_an_unwritable_folder_is_named(tmp_path):
    tmp_path.chmod(0o555)
    with pytest.raises(InputError, match="out: cannot be written: Permission denied"):
        simulate_to_folder(**JOB, out=tmp_path / "out")


def test_a_folder_below_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        simulate_to_folder(**JOB, out=tmp_path / "file" / "out")


def test_a_single_file_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "model.npz"
    with staged_file(path) as temporary:
        temporary.write_text("first")
        assert not path.exists()
        with pytest.raises(InputError, match="another run"), staged_file(path):
            pass
    with pytest.raises(InputError, match="--overwrite"), staged_file(path):
        pass
    with pytest.raises(KeyboardInterrupt), staged_file(path, overwrite=True) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "first"


def test_a_closed_pipe_is_no_crash(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "models"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def unread_stderr():
    reading, writing = os.pipe()
    os.dup2(writing, 2)
    os.close(reading)


@pytest.mark.parametrize("spoil", [lambda: os.close(2), unread_stderr], ids=["closed", "unread"])
def test_commands_run_without_stderr(tmp_path, earlier, spoil):
    out = tmp_path / "new"
    done = evolstm("simulate", *FLAGS, "--replicates=2", f"--out={out}", preexec_fn=spoil)
    assert (done.returncode, done.stdout) == (0, "")
    assert contents(out).items() < earlier.items()
    done = evolstm("models", "no-such-model", preexec_fn=spoil)
    assert (done.returncode, done.stdout) == (1, "")


def test_help_and_simulating_import_only_what_they_use(tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.split("|")[-1].strip() for line in lines.splitlines()}

    assert not imported("simulate", "--help") & {"numpy", "numba", "yaml"}
    used = imported("simulate", *FLAGS, f"--out={tmp_path}")
    assert "numba" in used
    assert not used & {"tensorflow", "keras", "Bio", "pysam", "dask", "rich.progress", "matplotlib"}
