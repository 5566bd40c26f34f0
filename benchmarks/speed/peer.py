"""Run one peer in the current folder: peer.py NAME TREES LENGTH REPLICATES.

Each does JC69 with 0.04 insertions and 0.06 deletions a substitution, of geometric length with
mean 3, and writes its true alignments as FASTA. ZOMBI2 also rearranges the genome, and writes the
tips' genomes unaligned.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

INSERTIONS, DELETIONS, MEAN_LENGTH = 0.04, 0.06, 3
JC69_OPTIONS = {
    "insertion_rate": INSERTIONS,
    "deletion_rate": DELETIONS,
    "insertion_lengths": f"geometric:{MEAN_LENGTH}",
    "deletion_lengths": f"geometric:{MEAN_LENGTH}",
}
REARRANGEMENTS = {"inversion": 4e-6, "transposition": 1.4e-5, "duplication": 3.4e-5}
REARRANGED_LENGTH = 3000


def msasim_simulators(trees: list[str], length: int) -> Iterator[Any]:
    import msasim
    from msasim.distributions import GeometricDistribution

    lengths = GeometricDistribution(1 / MEAN_LENGTH, 50)
    model = msasim.ReplacementModelSpec(msasim.MODEL_CODES.NUCJC, msasim.ALPHABET_CODES.DNA)
    for seed, tree in enumerate(trees, 1):
        indels = msasim.SimProtocol(
            tree, length, DELETIONS, INSERTIONS, lengths, lengths, seed=seed
        )
        yield msasim.Simulator(indels, model)


def msasim(trees: str, length: int, replicates: int) -> None:
    for number, simulator in enumerate(msasim_simulators(trees.split(), length)):
        simulator.simulate(Path(f"true{number}.fasta"), times=replicates)


def alisim(tree: str, length: int, replicates: int) -> None:
    from _piqtree import iq_simulate_alignment

    lengths = f"GEO{{{MEAN_LENGTH}}}"
    for seed in range(1, replicates + 1):
        indels = (INSERTIONS, DELETIONS, "", 1, lengths, lengths)
        iq_simulate_alignment(tree, "JC", seed, "", "", length, *indels, -1)


def indelible(tree: str, length: int, replicates: int) -> None:
    control = [
        "[TYPE] NUCLEOTIDE 1",
        "[SETTINGS] [output] FASTA [randomseed] 1",
        f"[MODEL] jc [submodel] JC [indelmodel] NB {1 - 1 / MEAN_LENGTH} 1",
        f"[insertrate] {INSERTIONS} [deleterate] {DELETIONS}",
        f"[TREE] tree {tree}",
        f"[PARTITIONS] all [tree jc {length}]",
        f"[EVOLVE] all {replicates} true",
    ]
    Path("control.txt").write_text("\n".join(control) + "\n")
    os.execvp("indelible", ["indelible"])


def zombi2(tree: str, length: int, replicates: int) -> None:
    from zombi2.genomes import simulate_genomes_nucleotide
    from zombi2.sequences import simulate_sequences
    from zombi2.sequences.substitution_models import jc69
    from zombi2.tree import read_newick

    tips = dict.fromkeys(re.findall(r"[(,]\s*([^(),:\s]+)", tree), "extant")
    species, names = read_newick(tree, tip_fates=tips)
    events = {}
    for kind, rate in ({"insertion": INSERTIONS, "deletion": DELETIONS} | REARRANGEMENTS).items():
        events[kind] = rate * length  # Its rates are per genome, not per site.
        events[f"{kind}_extent"] = REARRANGED_LENGTH if kind in REARRANGEMENTS else MEAN_LENGTH
    for seed in range(1, replicates + 1):
        layout = simulate_genomes_nucleotide(
            species, root_length=length, topology="linear", seed=seed, **events
        )
        # With no genes it is all spacer, which by default evolves three times as fast.
        genomes = simulate_sequences(layout, model=jc69(), intergene_speed=1, seed=seed).genomes
        with Path(f"genomes_{seed}.fasta").open("w") as out:
            for node, chromosomes in genomes.items():
                out.write(f">{names[int(node[1:])]}\n{''.join(chromosomes.values())}\n")


if __name__ == "__main__":
    name, tree_file, length, replicates = sys.argv[1:]
    run = {"msasim": msasim, "alisim": alisim, "indelible": indelible, "zombi2": zombi2}[name]
    run(Path(tree_file).read_text().strip(), int(length), int(replicates))
