"""Time each feature through the command line and Python, small and ten times as large."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from compare import EVOLSTM, HERE
from random_trees import random_trees
from timing import median_costs

_IN_PYTHON = "import evolstm_adapters as e; all(r.genomes() for r in e.simulate_many({!r}))"
_SENSE = [a + b + c for a in "ACG" for b in "ACGT" for c in "ACGT"]


def with_genes(folder: Path, genes: int) -> dict[str, str]:
    """Each is 900 bases, after 600 of other DNA."""
    rng, root, gff = random.Random(1), folder / "root.fa", folder / "genes.gff3"
    loci = (
        f"{''.join(rng.choices('ACGT', k=600))}ATG{''.join(rng.choices(_SENSE, k=298))}TAA"
        for _ in range(genes)
    )
    root.write_text(f">c\n{''.join(loci)}\n")
    line = "c\t.\tCDS\t{}\t{}\t.\t+\t0\tID=g{}\n"
    gff.write_text("".join(line.format(1500 * n + 601, 1500 * n + 1500, n) for n in range(genes)))
    return {"root": str(root), "annotations": str(gff)}


def jobs(folder: Path, size: int) -> Iterator[tuple[str, dict[str, object]]]:
    rng, count = random.Random(1), 1000 * size
    many, spans = folder / "many.nwk", folder / "spans.nwk"
    many.write_text(random_trees(count, 20, 0.05, seed=2))
    spans.write_text("".join(f"[1000]{tree}\n" for tree in random_trees(count, 20, 0.005).split()))
    mammals = {"tree": str(HERE / "trees/mammals.nwk"), "length": 1_500_000 * size}
    yield "mammals, 1.5 Mb", mammals
    yield "with `indels=false`", mammals | {"model-options": {"indels": False}}
    yield "with `--gamma-shape 0.5`", mammals | {"gamma-shape": 0.5}
    yield "with `--structure primate`", mammals | {"structure": "primate"}
    yield "with 1,000 genes", {"tree": mammals["tree"], **with_genes(folder, count)}
    yield (
        "`gtr`, with borrowed regional rates",
        mammals | {"model": "gtr", "regional-rates": "evolstm"},
    )
    yield "1,000 trees of 500 bases", {"tree": str(many), "length": 500}
    own = {
        "length": [rng.randint(100, 900) for _ in range(count)],
        "gamma-shape": [round(rng.uniform(0.3, 3), 3) for _ in range(count)],
    }
    yield "each with its own length and gamma shape", {"tree": str(many), **own}
    yield "1,000 spans of 1 kb, 20 tips", {"tree": str(spans)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1)
    runs, rows = parser.parse_args().runs, dict[str, list[str]]()
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            for job, settings in jobs(Path(name), size):
                config = Path(name, "job.yaml")
                config.write_text(json.dumps(settings | {"seed": 1, "format": "maf"}))
                commands = {
                    "command": [EVOLSTM, "simulate", str(config), "--out=out"],
                    "Python": [sys.executable, "-c", _IN_PYTHON.format(str(config))],
                }
                if size == 1:  # to fill the cache of compiled kernels
                    median_costs({"": commands["command"]}, 1, 600)
                for cost in median_costs(commands, runs, 600).values():
                    cell = f"{cost.wall:.1f} s, {cost.megabytes:.0f} MB" if cost else "over 600 s"
                    rows.setdefault(job, []).append(cell)
                print(job, *rows[job], sep="; ", file=sys.stderr)
    print("| job | command | Python | ten times: command | Python |\n|---|---|---|---|---|")
    for job, cells in rows.items():
        print(f"| {job} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
