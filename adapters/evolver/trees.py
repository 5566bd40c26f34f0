"""Trees as evolverSimControl and Cactus want them."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from ..writers.newick import newick_text

RESERVED_NAMES = ("parameters", "burnin")


def rooted_at(tree: Tree, root_name: str) -> Tree:
    """The root genome is the top node or, if that has a length, the node above its stem."""
    names = (root_name, *tree.names[1:])
    if root_name in tree.names[1:]:
        raise InputError(f"the tree has a node named {root_name!r}; choose another --rootName")
    if taken := set(names).intersection(RESERVED_NAMES):
        raise InputError(f"Evolver's layout keeps the name {min(taken)!r}, so no node may have it")
    return replace(tree, names=names)


def resolved(tree: Tree) -> Tree:
    """Each polytomy as a ladder of new nodes on branches of length 0."""
    taken = {name.casefold() for name in tree.names}
    fresh = (f"anc{number}" for number in count(1) if f"anc{number}" not in taken)
    nodes: list[tuple[str, int, float]] = []
    attach_to = {-1: -1}
    for node, parent in enumerate(tree.parents):
        if node and node != parent + 1 and node != tree.children[parent][-1]:
            nodes.append((next(fresh), attach_to[parent], 0.0))
            attach_to[parent] = len(nodes) - 1
        nodes.append((tree.names[node], attach_to[parent], tree.lengths[node]))
        attach_to[node] = len(nodes) - 1
    return Tree(*zip(*nodes, strict=True))


def induced(tree: Tree, kept: Collection[int]) -> list[tuple[list[int], list[int]]]:
    """The trees that some nodes form: each as its nodes in pre-order, and their parents in it."""
    trees: list[tuple[list[int], list[int]]] = []
    places: dict[int, int] = {}
    for node in sorted(kept):
        above = tree.parents[node]
        while above >= 0 and above not in places:
            above = tree.parents[above]
        if above < 0:
            trees.append(([], []))
        nodes, parents = trees[-1]
        places[node] = len(nodes)
        nodes.append(node)
        parents.append(places.get(above, -1))
    return trees


def cactus_newick(tree: Tree) -> str:
    """Without the stem and other one-child nodes, which no aligner can place."""
    forks = [node for node, below in enumerate(tree.children) if len(below) != 1]
    ((nodes, parents),) = induced(tree, forks)
    lengths = [0.0]
    for node, parent in zip(nodes[1:], parents[1:], strict=True):
        lengths.append(round(tree.depths[node] - tree.depths[nodes[parent]], 12))
    return newick_text(Tree(tuple(tree.names[n] for n in nodes), tuple(parents), tuple(lengths)))


def input_newick(tree: Tree) -> str:
    """As --inputNewick would give it: the root genome has no label, and a stem is a length."""
    text = newick_text(tree)
    inside = text[1 : text.rindex(")")]
    return f"{inside};" if len(tree.children[0]) == 1 else f"({inside});"
