"""Time `evolstm score` on a few long genomes and on many rows, as whole processes.

The prediction is the truth with a third of its gaps moved by a column.
Usage: python benchmarks/aligner_study/score_speed.py
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EVOLSTM = str(Path(sys.executable).with_name("evolstm"))
MAMMALS = Path(__file__).parents[2] / "examples" / "aligner-benchmark" / "mammals.nwk"
GAP = ord("-")


def random_tree(tips: int) -> str:
    rng, clades = random.Random(1), [f"t{number}" for number in range(tips)]
    while len(clades) > 1:
        rng.shuffle(clades)
        pair = (f"{clades.pop()}:{rng.expovariate(100):.5f}" for _ in range(2))
        clades.append(f"({','.join(pair)})")
    return clades[0] + ";"


def move_gaps(truth: Path, prediction: Path) -> None:
    rng = np.random.default_rng(1)
    with truth.open("rb") as lines, prediction.open("wb") as out:
        for line in lines:
            row = np.frombuffer(line, np.uint8).copy()
            before = np.flatnonzero((row[1:] == GAP) & (row[:-1] != GAP))
            before = before[rng.random(len(before)) < 1 / 3]
            row[before + 1], row[before] = row[before], GAP
            out.write(row)


def run(*arguments: object) -> str:
    began = time.monotonic()
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawn(
        EVOLSTM, [EVOLSTM, *map(str, arguments)], os.environ, file_actions=silence
    )
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"evolstm {arguments[0]} failed")
    wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    return f"{wall:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB"


for name, tree, length in [
    ("5 mammals, 1 Mb", MAMMALS, 10**6),
    ("5 mammals, 10 Mb", MAMMALS, 10**7),
    ("1,000 rows, 10 kb", random_tree(1000), 10**4),
]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "sim")
        simulation = ["--tree", tree, "--length", length, "--model", "jc69", "--seed", 1]
        run("simulate", *simulation, "--out", out, "--quiet")
        move_gaps(out / "true.fa", out / "moved.fa")
        print(f"{name}: {run('score', out / 'true.maf', out / 'moved.fa')}")
