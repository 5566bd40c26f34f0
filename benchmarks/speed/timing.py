"""Time whole processes."""

import os
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

# An installed package has its bytecode.
_AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def run_once(command: list[str], limit: float) -> Cost | None:
    """Run in a new, empty folder. None if the command takes longer than `limit` seconds."""
    folder = Path(tempfile.mkdtemp())
    try:
        with tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=_AS_INSTALLED,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            timer = threading.Timer(limit, process.kill)
            timer.start()
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
            timer.cancel()
            if wall >= limit:
                return None
            if status:
                log.seek(0)
                raise SystemExit(f"{command} failed:\n{log.read()[-2000:].decode()}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    finally:
        shutil.rmtree(folder)


def median_costs(commands: dict[str, list[str]], runs: int, limit: float) -> dict[str, Cost | None]:
    """The commands take turns, so that a slow spell of the machine hits them all."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for round_ in range(runs):
        for name, command in commands.items():
            if len(costs[name]) == round_ and (cost := run_once(command, limit)):
                costs[name].append(cost)
    return {
        name: Cost(*map(statistics.median, zip(*each, strict=True))) if len(each) == runs else None
        for name, each in costs.items()
    }
