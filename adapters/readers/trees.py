"""Read trees from Newick text, a Newick or NEXUS file, or a file of Cactus, PAML or PHAST."""

import logging
import re
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from .files import read_text
from .newick import NOT_A_TREE, Parsed, Scanner, parse_tree
from .nexus import parse_nexus
from .nodes import Rules

_COMMENT_LINES = re.compile(r"(?:\s*#[^\r\n]*)*")
# Cactus: `name path`, with a * before an outgroup's name.
_GENOME_LINE = re.compile(r"\s*\*?([^\s(),:;\[\]'\"]+)[ \t]+[^\s;(][^\r\n;]*(?![^\r\n])")
# PAML and PHYLIP: the number of trees, after that of the tips or alone.
_TREE_COUNT = re.compile(r"\s*(?:\d+[ \t]+)?(\d{1,9})[ \t]*[\r\n](?=\s*[(\[])")
_PAML_REMARKS = re.compile(r"(?:\s*/[^\r\n]*)*")
# What ms and its kin print before the first tree, and between trees. Each // opens a replicate.
_MS_HEADER = re.compile(r"(?:[^(\[;]*[\r\n])?[ \t]*(?://[^\r\n(\[]*|NEWICK_TREE:)(?=\s*[(\[])")
_MS_REMARKS = re.compile(r"[^(\[]*")
_PHAST_MODEL = re.compile(r"[^(]*(?<!\S)TREE:(?=\s*\()")

_log = logging.getLogger("evolstm")


def is_newick_text(source: Path | str) -> bool:
    """Whether a string is a tree itself, and not the name of a file."""
    text = source.strip() if isinstance(source, str) else ""
    return text.endswith(";") or (text.startswith("(") and any(mark in text for mark in ",:)"))


def read_trees(
    source: Path | str, *, require_lengths: bool = True, negative_as_zero: bool = False
) -> list[Tree]:
    """Every tree in a file or in Newick text; at least one.

    Every node is named, and a stem becomes an edge below a new root. Without `require_lengths`,
    a missing or negative length is 0, and marks that would only change a simulation are dropped.
    """
    return [each.tree for each in parse_source(source, Rules(require_lengths, negative_as_zero))]


def parse_source(source: Path | str, rules: Rules, name_of_text: str = "the tree") -> list[Parsed]:
    if is_newick_text(source):
        scanner = Scanner(str(source), name_of_text)
    else:
        scanner = Scanner(read_text(Path(source)), str(source))
    if not (trees := _parse(scanner, rules)):
        raise InputError(f"{scanner.source}: holds no tree")
    return trees


def _parse(scanner: Scanner, rules: Rules) -> list[Parsed]:
    if scanner.text.lstrip()[:6].upper() == "#NEXUS":
        return parse_nexus(scanner, rules)
    scanner.skip(_COMMENT_LINES)
    if scanner.skip(_PHAST_MODEL):
        trees = _parse_some(scanner, rules, 1)
        if rules.require_lengths:
            _log.warning("Only the tree of %s is used; --model decides the rates.", scanner.source)
        return trees
    if header := scanner.skip(_TREE_COUNT):
        trees = _parse_some(scanner, rules, int(header[1]))
        if scanner.text.find("(", scanner.offset) >= 0:
            message = "The first line of %s sets the number of trees to %d; the rest is not read."
            _log.warning(message, scanner.source, len(trees))
        return trees
    return _parse_ms(scanner, rules) if scanner.skip(_MS_HEADER) else _parse_all(scanner, rules)


def _parse_ms(scanner: Scanner, rules: Rules) -> list[Parsed]:
    trees: list[Parsed] = []
    while (remarks := scanner.skip(_MS_REMARKS)) and (tree := parse_tree(scanner, rules)):
        trees.append(tree._replace(opens_locus="//" in remarks[0]))
    return trees


def _parse_some(scanner: Scanner, rules: Rules, count: int) -> list[Parsed]:
    trees: list[Parsed] = []
    while len(trees) < count and (tree := parse_tree(scanner, rules)):
        trees.append(tree)
        scanner.skip(_PAML_REMARKS)
    return trees


def _parse_all(scanner: Scanner, rules: Rules) -> list[Parsed]:
    """Newick trees, or one among the genomes of a Cactus seqFile."""
    trees: list[Parsed] = []
    genomes: list[re.Match[str]] = []
    while True:
        scanner.skip(_COMMENT_LINES)
        if genome := scanner.skip(_GENOME_LINE):
            genomes.append(genome)
        elif tree := parse_tree(scanner, rules):
            if trees and rules.allow_spans and (tree.span is None) != (trees[0].span is None):
                scanner.fail(scanner.offset - 1, "either all trees have a span, or none")
            trees.append(tree)
        else:
            break
    names = {genome[1] for genome in genomes}
    if genomes and trees and (len(trees) > 1 or names.isdisjoint(trees[0].tree.names)):
        scanner.fail(genomes[0].start(1), NOT_A_TREE)
    return trees
