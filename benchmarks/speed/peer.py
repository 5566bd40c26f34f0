"""Run one peer in the current folder: peer.py NAME TREE LENGTH REPLICATES.

Each does JC69 with 0.04 insertions and 0.06 deletions a substitution, of geometric length with
mean 3, and writes its true alignments as FASTA.
"""

import os
import sys
from pathlib import Path

INSERTIONS, DELETIONS, MEAN_LENGTH = 0.04, 0.06, 3


def msasim(tree: str, length: int, replicates: int) -> None:
    import msasim
    from msasim.distributions import GeometricDistribution

    lengths = GeometricDistribution(1 / MEAN_LENGTH, 50)
    indels = msasim.SimProtocol(tree, length, DELETIONS, INSERTIONS, lengths, lengths, seed=1)
    model = msasim.ReplacementModelSpec(msasim.MODEL_CODES.NUCJC, msasim.ALPHABET_CODES.DNA)
    msasim.Simulator(indels, model).simulate(Path("true.fasta"), times=replicates)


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


if __name__ == "__main__":
    name, tree_file, length, replicates = sys.argv[1:]
    run = {"msasim": msasim, "alisim": alisim, "indelible": indelible}[name]
    run(Path(tree_file).read_text().strip(), int(length), int(replicates))
