"""Time small jobs, each format, and jobs ten times as long, as wide or as fragmented."""

import random
import sys
import tempfile
from pathlib import Path

from compare import EVOLSTM, HERE
from random_trees import joined_at_random
from timing import median_costs

PRIMATES = f"--tree={HERE / 'trees/primates.nwk'}"
DEMO = HERE.parents[1] / "examples/demo.yaml"


def simulate(*arguments: str) -> list[str]:
    return [EVOLSTM, "simulate", "--seed=1", "--out=out", *arguments]


def random_tree(path: Path, tips: int, length: float) -> str:
    path.write_text(joined_at_random(tips, lambda: length, random.Random(1)))
    return f"--tree={path}"


def fragmented_root(path: Path, contigs: int) -> str:
    rng = random.Random(1)
    records = (f">c{index}\n{''.join(rng.choices('ACGT', k=1000))}\n" for index in range(contigs))
    path.write_text("".join(records))
    return f"--root={path}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_python = f"import evolstm_adapters as e; e.simulate({str(DEMO)!r}).to_biopython()"
        commands = {
            "`--help`": [EVOLSTM, "--help"],
            "10 tips, 1 kb": simulate(random_tree(folder / "10", 10, 0.05), "--length=1000"),
            "the demo": simulate(str(DEMO)),
            "the demo from Python, to Biopython": [sys.executable, "-c", in_python],
        }
        for form in ("maf", "fasta", "sequences", "phylip", "events", "vcf", "bam"):
            commands[f"primates, 25 Mb, `{form}`"] = simulate(
                PRIMATES, "--length=25e6", f"--format={form}"
            )
        commands["primates, 250 Mb, `maf`"] = simulate(PRIMATES, "--length=250e6", "--format=maf")
        for count in (2_000, 20_000):
            tree = random_tree(folder / f"tree{count}", count, 0.005)
            commands[f"{count:,} tips, 5 kb, `sequences`"] = simulate(
                tree, "--length=5000", "--format=sequences"
            )
            root = fragmented_root(folder / f"root{count}", count)
            commands[f"primates, {count:,} contigs of 1 kb, `maf`"] = simulate(
                PRIMATES, root, "--format=maf"
            )
        print("| job | wall s | CPU s | peak MB |\n|---|---|---|---|")
        for job, cost in sorted(median_costs(commands, runs=3, limit=300).items()):
            cells = (
                f"{cost.wall:.2f} | {cost.cpu:.2f} | {cost.megabytes:.0f}"
                if cost
                else "over 300 | |"
            )
            print(f"| {job} | {cells} |")


if __name__ == "__main__":
    main()
