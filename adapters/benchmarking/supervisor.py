"""A script that runs commands, measures them, and stops them when time is up or its input closes.

It is a process of its own because a child's peak memory starts from its parent's, and because it
outlives a killed benchmark long enough to stop the aligner. It reads one line of JSON, and
prints one. To stay small, it imports nothing of ours.
"""

import json
import os
import select
import signal
import sys
import time

_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def supervise(steps: list[tuple[str, list[str]]], timeout: float) -> dict[str, object]:
    """Run each (folder, command) until one fails. Files `stdout` and `stderr` get its output."""
    began, cpu_seconds, peak, done, code, stopped = time.monotonic(), 0.0, 0, 0, 0, False
    for folder, command in steps:
        os.chdir(folder)
        try:
            child = os.posix_spawnp(
                command[0],
                command,
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_OPEN, 1, "stdout", _WRITE, 0o666),
                    (os.POSIX_SPAWN_OPEN, 2, "stderr", _WRITE, 0o666),
                ],
                setpgroup=0,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
        except OSError as error:
            return {"done": done, "cannot_start": error.strerror}
        while not (ended := os.wait4(child, os.WNOHANG))[0]:
            elapsed = time.monotonic() - began
            abandoned = select.select([0], [], [], min(0.0005 + elapsed / 200, 0.05))[0]
            if abandoned or elapsed > timeout:
                stopped = True
                _kill_group(child)
        _kill_group(child)  # whatever it left running
        _, status, usage = ended
        code = os.waitstatus_to_exitcode(status)
        cpu_seconds += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss * _PEAK_UNIT)
        if code or stopped:
            break
        done += 1
    return {
        "done": done,
        "code": code,
        "stopped": stopped,
        "wall_seconds": time.monotonic() - began,
        "cpu_seconds": cpu_seconds,
        "peak_memory_mb": peak / 1e6,
    }


def _kill_group(leader: int) -> None:
    try:  # noqa: SIM105 (contextlib would add to every aligner's measured memory)
        os.killpg(leader, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass


if __name__ == "__main__":
    print(json.dumps(supervise(**json.loads(sys.stdin.readline()))))
