"""Trees as evolverSimControl and Cactus want them."""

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


def input_newick(tree: Tree) -> str:
    """As --inputNewick would give it: the root genome has no label, and a stem is a length."""
    text = newick_text(tree)
    inside = text[1 : text.rindex(")")]
    return f"{inside};" if len(tree.children[0]) == 1 else f"({inside});"
