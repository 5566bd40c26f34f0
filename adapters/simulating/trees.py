"""Check each locus that was given, and name and scale it as it will be simulated."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from tree_sim.errors import InputError, unknown
from tree_sim.simulation import Span
from tree_sim.tree import Tree

from ..readers.loci import Locus
from ..writers.formats import FORMATS
from ..writers.names import safe_names
from ..writers.newick import newick_text
from .limits import check_lengths
from .settings import Settings, UsageError


class InputTree(NamedTuple):
    """With spans, its two trees only join the tips to a root."""

    given: Tree
    tree: Tree  # scaled, and with names that every format can hold
    clades: list[int]  # the node of each clade model
    reference: int
    locus: Locus  # as given
    span_trees: Sequence[Tree] = ()  # like `tree`

    def text(self, as_given: bool = False) -> str:
        """A line for each tree, after its span."""
        trees = self.locus.trees if as_given else self.span_trees or [self.tree]
        if not self.locus.spans:
            return f"{newick_text(trees[0])}\n"
        pairs = zip(self.locus.spans, trees, strict=True)
        return "".join(f"[{span:.17g}]{newick_text(tree)}\n" for span, tree in pairs)

    def spans(self, length: int) -> list[Span]:
        """Over a root of this length. Those that hold no whole base are left out."""
        if not self.locus.spans:
            return []
        ends = list(accumulate(self.locus.spans))
        stops = [0, *(round(end / ends[-1] * length) for end in ends)]
        spans = zip(stops, stops[1:], self.span_trees, strict=False)
        return [Span(stop, tree) for start, stop, tree in spans if start < stop]


def checked_tree(locus: Locus, settings: Settings) -> InputTree:
    given = _joining_tips(locus) if locus.spans else locus.trees[0]
    tree, span_trees = _as_simulated(given, safe_names(given.names), settings), []
    if locus.spans:
        _check_settings_with_spans(settings)
        written = dict(zip(given.names[1:], tree.names[1:], strict=True))
        for each in locus.trees:
            names = safe_names(each.names, reserved=tree.names[1:])
            for tip in each.tips:
                names[tip] = written[each.names[tip]]
            span_trees.append(_as_simulated(each, names, settings))
    for each in span_trees or [tree]:
        scaled = settings.scale is not None
        check_lengths(each, settings.raw_lengths, settings.allow_long_branches, scaled)

    def node_named(name: str, setting: str) -> int:
        """By its name in the tree as given, or as written."""
        for names in (given.names, tree.names):
            if name in names:
                return names.index(name)
        raise InputError(f"{setting}: {unknown('node', name, given.names)}")

    clades: list[int] = []
    for entry in settings.clade_models:
        node = tree.common_ancestor([node_named(name, "clade-models") for name in entry.clade])
        if node in clades:
            raise InputError(f"clade-models: two entries name the clade {tree.names[node]!r}")
        clades.append(node)
    reference = node_named(settings.reference, "reference") if settings.reference else 0
    return InputTree(given, tree, clades, reference, locus, span_trees)


def _as_simulated(given: Tree, names: Sequence[str], settings: Settings) -> Tree:
    tree = given if settings.factor == 1 else given.scaled(settings.factor)
    return tree if tuple(names) == given.names else replace(tree, names=tuple(names))


def _joining_tips(locus: Locus) -> Tree:
    first = locus.trees[0]
    root = safe_names(["root"], reserved=first.tip_names)[0]
    tips = sorted(first.tips, key=lambda tip: (len(first.names[tip]), first.names[tip]))
    names, depths = [first.names[tip] for tip in tips], [first.depths[tip] for tip in tips]
    return Tree((root, *names), (-1, *[0] * len(tips)), (0.0, *depths))


def _check_settings_with_spans(settings: Settings) -> None:
    for what, is_asked in (
        ("ancestors", settings.ancestors),
        ("clade-models", settings.clade_models),
        ("a structure", settings.structure),
        ("the format events", any(FORMATS[name].needs_events for name in settings.formats)),
    ):
        if is_asked:
            raise UsageError(f"trees with spans share only their tips, so they rule out {what}")


def length_of_spans(locus: Locus, length: int | None) -> int:
    """The root's: the spans are its bases, or else shares of it that add up to 1."""
    total = sum(locus.spans)
    are_shares = abs(total - 1) < 1e-3
    if length is None and (are_shares or total < 1):
        raise UsageError(f"the spans add up to {total:g}, so pass --length N or --root FASTA")
    if length is not None and not are_shares and abs(total - length) >= 1:
        raise InputError(f"the spans add up to {total:,.10g} bases, but the root has {length:,}")
    return length or round(total)
