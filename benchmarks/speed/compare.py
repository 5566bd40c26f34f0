"""Time EvoLSTM beside the installed peers, whole process, each writing aligned FASTA.

Peers: `pip install msasim`, Debian's `indelible`, and AliSim from `pip install piqtree`. If that
is in another environment, name its interpreter in ALISIM_PYTHON.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from peer import DELETIONS, INSERTIONS, MEAN_LENGTH
from timing import median_costs

HERE = Path(__file__).resolve().parent
EVOLSTM = str(Path(sys.executable).with_name("evolstm"))
MODELS = ("evolstm", "jc69")
JOBS = {  # the root's length, and the replicates
    "primates": (50_000_000, 1),
    "mammals": (30_000_000, 1),
    "wide": (5_000, 1),
    "family": (10_000, 200),
}
PEERS_INDELS = [
    f"--model-option=insertion_rate={INSERTIONS}",
    f"--model-option=deletion_rate={DELETIONS}",
    f"--model-option=insertion_lengths=geometric:{MEAN_LENGTH}",
    f"--model-option=deletion_lengths=geometric:{MEAN_LENGTH}",
]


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
    median_costs(tiny, runs=1, limit=600)  # fills the cache of compiled kernels
    start_up = {m: cost.wall for m, cost in median_costs(tiny, options.runs, 600).items() if cost}
    notes = [f"Start-up, as a 1 kb job: {model} {wall:.2f} s" for model, wall in start_up.items()]

    print("| job | program | wall s | CPU s | peak MB | speed ÷ msasim's | memory ÷ msasim's |")
    print("|---|---|---|---|---|---|---|")
    for job in options.jobs:
        tree, size = HERE / "trees" / f"{job}.nwk", JOBS[job]
        commands = {
            f"{model}, {threads} thread{'s' * (threads > 1)}": our_command(
                model, threads, tree, *size
            )
            for model in MODELS
            for threads in dict.fromkeys((os.cpu_count() or 1, 1))
        }
        for name, python in peers.items():
            commands[name] = [python, str(HERE / "peer.py"), name, str(tree), *map(str, size)]
        costs = median_costs(commands, options.runs, options.limit)
        peer = costs.get("msasim")
        for name, cost in costs.items():
            cells = [f"over {options.limit:g}", "", "", "", ""]
            if cost:
                cells[:3] = f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}"
            if cost and peer:
                cells[3:] = f"{peer.wall / cost.wall:.2f}", f"{cost.megabytes / peer.megabytes:.2f}"
            print(f"| {job} | {name} | {' | '.join(cells)} |", flush=True)
        for model in MODELS:
            walls = [
                c.wall - start_up[model] for n, c in costs.items() if c and n.startswith(model)
            ]
            if len(walls) == 2:
                notes.append(
                    f"All cores ÷ one, start-up aside: {job}, {model} {walls[1] / walls[0]:.2f}"
                )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
