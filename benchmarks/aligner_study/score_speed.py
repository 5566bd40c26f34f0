"""Time `evolstm score` on a few long genomes and on many rows, as whole processes.

The prediction is the truth with a third of its gaps moved by a column. With the word `human`, it
is instead the run's own PAF of a pair of 3 Gb, which needs 20 GB of disk.
Usage: python benchmarks/aligner_study/score_speed.py [human]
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
            head, space, text = line.rpartition(b" ")
            row = np.frombuffer(text, np.uint8).copy()
            before = np.flatnonzero((row[1:] == GAP) & (row[:-1] != GAP))
            before = before[rng.random(len(before)) < 1 / 3]
            row[before + 1], row[before] = row[before], GAP
            out.write(head + space + row.tobytes())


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


STRUCTURE = ["--structure", "primate"]
JOBS = [  # the tree, the root's length, the file that the prediction is made of, and more flags
    ("5 mammals, 1 Mb", MAMMALS, 10**6, "true.fa", []),
    ("5 mammals, 10 Mb", MAMMALS, 10**7, "true.fa", []),
    ("5 mammals, 1 Mb, with structure", MAMMALS, 10**6, "true.maf", STRUCTURE),
    ("5 mammals, 10 Mb, with structure", MAMMALS, 10**7, "true.maf", STRUCTURE),
    ("1,000 rows, 10 kb", random_tree(1000), 10**4, "true.fa", []),
]
if sys.argv[1:] == ["human"]:
    flags = [*STRUCTURE, "--format", "maf,paf", "--reference", "a"]
    JOBS = [("a pair of 3 Gb, with structure", "(a:0.006,b:0.006);", 3 * 10**9, "paf/b.paf", flags)]

for name, tree, length, source, flags in JOBS:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "sim")
        simulation = ["--tree", tree, "--length", length, "--model", "jc69", "--seed", 1, *flags]
        run("simulate", *simulation, "--out", out, "--quiet")
        if (prediction := out / source).parent == out:
            move_gaps(out / source, prediction := out / "moved")
        print(f"{name}: {run('score', out / 'true.maf', prediction)}")
