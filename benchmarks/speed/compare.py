"""Time EvoLSTM beside the installed peers, whole process, each writing aligned FASTA.

Peers: `pip install msasim`, Debian's `indelible`, and AliSim from `pip install piqtree`. If that
is in another environment, name its interpreter in ALISIM_PYTHON.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from peer import JC69_OPTIONS
from random_trees import ladder, random_trees
from timing import median_costs

HERE = Path(__file__).resolve().parent
EVOLSTM = str(Path(sys.executable).with_name("evolstm"))
MODELS = ("evolstm", "jc69")
JOBS = {  # the root's length, and the replicates
    "primates": (50_000_000, 1),
    "mammals": (30_000_000, 1),
    "wide": (5_000, 1),
    "family": (10_000, 200),
    "many": (500, 1),
    "many-in-python": (500, 1),
    "deep": (500_000, 1),
    "short": (1_000_000, 1),
    "ladder": (200_000, 1),
}
# The others are in trees/. Nothing was tuned to the last three.
DRAWN_TREES = {
    "many": lambda: random_trees(10_000, 20, 0.05),
    "many-in-python": lambda: random_trees(10_000, 20, 0.05),
    "deep": lambda: random_trees(1, 64, 0.25),
    "short": lambda: random_trees(1, 300, 0.0005),
    "ladder": lambda: ladder(400, 0.004),
}
PEERS_INDELS = [f"--model-option={name}={value}" for name, value in JC69_OPTIONS.items()]


def installed_peers() -> dict[str, str]:
    """Each one's interpreter."""
    peers = {}
    alisim_python = os.environ.get("ALISIM_PYTHON", sys.executable)
    for name, python, module in (
        ("msasim", sys.executable, "msasim"),
        ("alisim", alisim_python, "_piqtree"),
    ):
        if not subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode:
            peers[name] = python
    return peers | ({"indelible": sys.executable} if shutil.which("indelible") else {})


def our_command(model: str, threads: int, tree: Path, length: int, replicates: int) -> list[str]:
    job = [f"--tree={tree}", f"--length={length}", f"--replicates={replicates}", f"--model={model}"]
    how = ["--seed=1", "--format=fasta", "--out=out", f"--threads={threads}"]
    return [EVOLSTM, "simulate", *job, *how, *(PEERS_INDELS if model == "jc69" else [])]


def commands_of(job: str, tree: Path, peers: dict[str, str]) -> dict[str, list[str]]:
    size, commands = JOBS[job], {}
    in_python = [sys.executable, str(HERE / "in_python.py")]
    for model in MODELS:
        for threads in dict.fromkeys((os.cpu_count() or 1, 1)):
            name, arguments = (
                f"{model}, {threads} thread{'s' * (threads > 1)}",
                [str(tree), str(size[0])],
            )
            commands[name] = our_command(model, threads, tree, *size)
            if job == "many-in-python":
                commands[name] = [*in_python, "many", *arguments, model, str(threads)]
        if job == "many-in-python":
            commands[f"{model}, in a loop"] = [*in_python, "loop", *arguments, model, "1"]
    for name, python in peers.items():
        if name == "msasim" and job == "many-in-python":
            commands[name] = [*in_python, name, *arguments]
        elif name == "msasim" or not job.startswith("many"):
            commands[name] = [python, str(HERE / "peer.py"), name, str(tree), *map(str, size)]
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="*", help="default: all that are installed")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=float, default=60, help="seconds before giving up on a run")
    options = parser.parse_args()
    peers = {
        n: p for n, p in installed_peers().items() if options.peers is None or n in options.peers
    }
    tiny = {model: our_command(model, 1, HERE / "trees/primates.nwk", 1000, 1) for model in MODELS}
    for replicates, length in ((1, 10**5), (100, 1000)):  # to fill the cache of compiled kernels
        warming = {
            m: our_command(m, 1, HERE / "trees/primates.nwk", length, replicates) for m in MODELS
        }
        median_costs(warming, runs=1, limit=600)
    start_up = {m: cost.wall for m, cost in median_costs(tiny, options.runs, 600).items() if cost}
    notes = [f"Start-up, as a 1 kb job: {model} {wall:.2f} s" for model, wall in start_up.items()]

    print("| job | program | wall s | CPU s | peak MB | speed ÷ msasim's | memory ÷ msasim's |")
    print("|---|---|---|---|---|---|---|")
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as folder:
            tree = Path(folder if job in DRAWN_TREES else HERE / "trees", f"{job}.nwk")
            if job in DRAWN_TREES:
                tree.write_text(DRAWN_TREES[job]())
            costs = median_costs(commands_of(job, tree, peers), options.runs, options.limit)
        peer = costs.get("msasim")
        for name, cost in costs.items():
            cells = [f"over {options.limit:g}", "", "", "", ""]
            if cost:
                cells[:3] = f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}"
            if cost and peer:
                cells[3:] = f"{peer.wall / cost.wall:.2f}", f"{cost.megabytes / peer.megabytes:.2f}"
            print(f"| {job} | {name} | {' | '.join(cells)} |", flush=True)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
