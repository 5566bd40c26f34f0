"""Read trees from Newick text, a Newick or NEXUS file, or a Cactus seqFile."""

import re
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from .files import read_text
from .newick import Scanner, parse_tree
from .nexus import parse_nexus

_LEADING_COMMENTS = re.compile(r"(?:\s*#[^\r\n]*)*")


def is_newick_text(source: Path | str) -> bool:
    """Whether a string is a tree itself, and not the name of a file."""
    return isinstance(source, str) and bool(re.search(r"^\s*\(.*[,:)]\s*|;\s*$", source, re.S))


def read_trees(source: Path | str, *, require_lengths: bool = True) -> list[Tree]:
    """Every tree in a file or in Newick text; at least one.

    Every node is named, and a stem becomes an edge below a new root. Without `require_lengths`,
    a missing length is 0.
    """
    if is_newick_text(source):
        scanner = Scanner(str(source), "the tree")
    else:
        scanner = Scanner(read_text(Path(source)), str(source))
    if scanner.text.lstrip()[:6].upper() == "#NEXUS":
        trees = parse_nexus(scanner, require_lengths)
    else:
        trees = _parse_newick(scanner, require_lengths)
    if not trees:
        raise InputError(f"{scanner.source}: holds no tree")
    return trees


def _parse_newick(scanner: Scanner, require_lengths: bool) -> list[Tree]:
    trees: list[Tree] = []
    while True:
        if comments := _LEADING_COMMENTS.match(scanner.text, scanner.offset):
            scanner.offset = comments.end()
        if len(trees) == 1 and _is_genome_table(scanner.text[scanner.offset :], trees[0]):
            return trees
        if (tree := parse_tree(scanner, require_lengths)) is None:
            return trees
        trees.append(tree)


def _is_genome_table(text: str, tree: Tree) -> bool:
    """Whether all that is left is the `name path` lines of a Cactus seqFile."""
    rows = (line.split() for line in text.splitlines())
    names = set(tree.names)
    return all(
        row[0].startswith("#") or (len(row) == 2 and row[0].lstrip("*") in names)
        for row in rows
        if row
    )
