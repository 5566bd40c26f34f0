"""The true alignment in the conventions of Evolver's pairwise files and of mafJoin."""

from collections.abc import Iterator
from functools import lru_cache

from tree_sim.accelerate import brief_kernel
from tree_sim.arrays import Bytes
from tree_sim.bases import GAP
from tree_sim.tree import Tree

from ..results import Result
from ..writers.destination import Piece
from ..writers.maf import maf_pieces
from ..writers.newick import newick_text

_PLACEHOLDER_LENGTH = 0.1


def pairwise_pieces(result: Result, node: int) -> Iterator[Piece]:
    """A node and then its parent. As in Evolver's files, every block has both."""

    def blocks(_: str, held: list[int], columns: Bytes) -> list[tuple[str, list[int]]]:
        if len(held) < 2:
            return []
        return [(f"score=0 pctid={_percent_identity(columns[0], columns[1]):.1f}", held)]

    return maf_pieces(result, [node, result.tree.parents[node]], blocks)


@brief_kernel
def _percent_identity(first: Bytes, second: Bytes) -> float:
    same = pairs = 0
    for column in range(len(first)):
        pairs += (first[column] != GAP) & (second[column] != GAP)
        same += first[column] == second[column]
    return 100 * same / max(pairs, 1)


def joined_pieces(result: Result) -> Iterator[Piece]:
    """Every node, in post-order, with a tree of exactly the rows that each block has."""
    tree, order = result.tree, result.tree.postorder
    line_of = {node: line for line, node in enumerate(order)}

    @lru_cache(maxsize=16)
    def described(contig: str, held: tuple[int, ...]) -> list[tuple[str, list[int]]]:
        # Where the root has no base, the rows may be unrelated insertions: one block for each.
        blocks = []
        for nodes, parents in tree.induced(order[line] for line in held):
            names = tuple(f"{tree.names[node]}.{contig}" for node in nodes)
            newick = newick_text(Tree(names, tuple(parents), (_PLACEHOLDER_LENGTH,) * len(nodes)))
            blocks.append(
                (f'score=0.000000 tree="{newick}"', sorted(map(line_of.__getitem__, nodes)))
            )
        return blocks

    return maf_pieces(result, order, lambda contig, held, _: described(contig, tuple(held)))
