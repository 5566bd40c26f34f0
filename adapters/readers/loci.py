"""All the trees that a simulation is given: in files, as text or as other libraries' objects."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tree_sim.errors import InputError, some
from tree_sim.tree import Tree

from .newick import Parsed
from .nodes import NodeError, Nodes, Rules, build_tree
from .trees import parse_source


class Locus(NamedTuple):
    """What gives one alignment: a tree, or trees that each hold for a span of so many bases."""

    trees: list[Tree]
    spans: list[float]  # empty for one tree without


def is_tree_object(value: object) -> bool:
    """Ours, Bio.Phylo's or tskit's. Neither library is imported to tell."""
    return isinstance(value, Tree) or any(
        hasattr(value, name) for name in ("find_clades", "as_newick", "aslist")
    )


def read_loci(given: Any, negative_as_zero: bool) -> list[Locus]:
    """From one source or a tuple of them."""
    rules, loci = Rules(True, negative_as_zero, allow_spans=True), list[Locus]()
    for number, source in enumerate(given if isinstance(given, tuple) else [given], 1):
        name = f"tree {number}" if isinstance(given, tuple) else "the tree"
        goes_on = False
        for tree, span, opens_locus in _parsed(source, rules, name):
            if span is not None and goes_on and not opens_locus:
                _check_tips(loci[-1], tree, str(source) if isinstance(source, Path) else name)
                loci[-1].trees.append(tree)
                loci[-1].spans.append(span)
            else:
                loci.append(Locus([tree], [] if span is None else [span]))
            goes_on = span is not None
    return loci


def _parsed(source: Any, rules: Rules, name: str) -> Iterator[Parsed]:
    if isinstance(source, Tree):
        yield Parsed(source)
    elif isinstance(source, str | Path):
        yield from parse_source(source, rules, name)
    elif hasattr(source, "find_clades"):
        try:
            yield Parsed(build_tree(_clades(source.root), rules, {}))
        except NodeError as error:
            raise InputError(f"{name}: {error}") from None
    elif hasattr(source, "as_newick"):
        if source.num_roots != 1:
            raise InputError(f"{name}: has {source.num_roots} roots; recapitate it to give it one")
        yield from parse_source(source.as_newick(), rules, name)
    else:
        for each in source.trees():
            yield from (one._replace(span=float(each.span)) for one in _parsed(each, rules, name))


def _clades(root: Any) -> Nodes:
    nodes, waiting = Nodes([], [], []), [(root, -1)]
    while waiting:
        clade, parent = waiting.pop()
        waiting += [(child, len(nodes.parents)) for child in reversed(clade.clades)]
        nodes.parents.append(parent)
        nodes.labels.append("" if clade.name is None else str(clade.name))
        nodes.lengths.append(
            float(math.nan if clade.branch_length is None else clade.branch_length)
        )
    return nodes


def _check_tips(locus: Locus, tree: Tree, source: str) -> None:
    if differing := sorted(set(locus.trees[0].tip_names) ^ set(tree.tip_names)):
        raise InputError(
            f"{source}: all spans need the same tips, but the first and number "
            f"{len(locus.trees) + 1} differ in {some(differing, 3, ' and {:,} more')}"
        )
