"""The tree that ancestors are inferred on, and the branches of it that can be used."""

from collections.abc import Sequence
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from ..readers.maf import read_maf
from ..readers.trees import read_trees
from .blocks import Census
from .lost_indels import Relatives

_FEWEST_TIPS = 3


def read_clade(
    source: Path | str, paths: Sequence[Path], branches: Sequence[str]
) -> tuple[Tree, list[str]]:
    """The tree without the tips that no MAF has a row of, and the names of those."""
    trees = read_trees(source, require_lengths=False)
    if len(trees) > 1:
        raise InputError(f"{source}: holds {len(trees)} trees, but ancestors are inferred on one")
    tree = trees[0]
    if len(tree.tips) < _FEWEST_TIPS:
        raise InputError(f"{source}: inferring an ancestor takes three tips: two, and an outgroup")
    absent = _absent(tree.tip_names, paths)
    for name in branches:
        if name in absent:
            raise InputError(f"cannot use the branch to {name!r}: no row belongs to it")
    if absent:  # its lengths are not needed
        left_out = set(absent)
        tree = tree.joining(tip for tip in tree.tips if tree.names[tip] not in left_out).scaled(0)
    return tree, absent


def _absent(tips: Sequence[str], paths: Sequence[Path]) -> list[str]:
    if not all(path.is_file() for path in paths):  # a pipe cannot be read twice
        return []
    census = Census(tips)
    for path in paths:
        for rows in read_maf(path):
            census.name(rows)
            if len(census.found) == len(tips):
                return []
    census.require(paths, _FEWEST_TIPS)
    return [name for name in tips if name not in census.found]


def relatives_of_tips(tree: Tree) -> dict[str, Relatives]:
    """The tips that have a sister and an outgroup, with those as places among the tips."""
    place = {tip: index for index, tip in enumerate(tree.tips)}
    relatives: dict[str, Relatives] = {}
    for tip in tree.tips:
        groups, node = [], tip
        while node:
            parent = tree.parents[node]
            groups += [
                [place[below] for below in tree.clade(child) if below in place]
                for child in tree.children[parent]
                if child != node
            ]
            node = parent
        if len(tree.children[tree.parents[tip]]) > 1 and len(groups) > 1:
            relatives[tree.names[tip]] = groups[0], [row for group in groups[1:] for row in group]
    return relatives
