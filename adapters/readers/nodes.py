"""From a tree's nodes as they were given, in text or in memory, to a checked and named Tree."""

import math
import re
from collections.abc import Mapping
from functools import cache
from itertools import filterfalse
from sys import intern
from typing import NamedTuple

from tree_sim.tree import Tree, tips_of

from .tree_marks import NUMBER

#: An ancestor's label that is no name: 95, 0.98/100 or, from ASTRAL, '[q1=0.9;q2=0.1]'.
_SUPPORT = re.compile(rf"/?{NUMBER}%?(?:/(?:{NUMBER}|NA)?)*|\[.*\]")
# A length that is a difference of two heights can fall below 0 by this share of the longest.
_ROUNDING = 1e-10
_NEGATIVE_ADVICE = (
    "summary trees from BEAST and neighbour-joining trees can have such lengths. "
    "To take them as 0, pass --negative-as-zero"
)


class Rules(NamedTuple):
    """Without `require_lengths`, only the shape and the names of a tree matter."""

    require_lengths: bool
    negative_as_zero: bool
    allow_spans: bool = False


class Nodes(NamedTuple):
    """In pre-order. A missing length is NaN."""

    parents: list[int]
    labels: list[str]
    lengths: list[float]


class NodeError(Exception):
    """Whoever read the nodes knows how to name the place."""

    def __init__(self, node: int, message: str) -> None:
        super().__init__(message)
        self.node = max(node, 0)


def build_tree(nodes: Nodes, rules: Rules, translation: Mapping[str, str]) -> Tree:
    """A stem becomes an edge below a new root."""
    parents, labels, lengths = nodes
    lengths[0] = 0.0 if math.isnan(lengths[0]) else lengths[0] or 0.0
    are_sound = math.isfinite(sum(lengths)) and lengths[0] >= 0 < min(lengths[1:], default=1)
    if not are_sound:
        _zero_unusable_lengths(lengths, rules)
    if added := int(lengths[0] != 0 or len(parents) == 1):
        parents = [-1, *(parent + 1 for parent in parents)]
        labels, lengths = ["", *labels], [0.0, *lengths]
    tips = tips_of(parents)
    names = _names(labels, tips, translation, added)
    for node, length in () if are_sound else enumerate(lengths):
        if math.isnan(length):
            tip = next(tip for tip in tips if tip >= node)
            what = "" if tip == node else "the clade that starts with "
            raise NodeError(node - added, f"the branch above {what}{names[tip]!r} has no length")
        if not 0 <= length < math.inf:
            advice = "a length must be finite" if length > 0 else _NEGATIVE_ADVICE
            message = f"the branch above {names[node]!r} has length {length:g}; {advice}"
            raise NodeError(node - added, message)
    return Tree(tuple(map(intern, names)), tuple(parents), tuple(lengths))


def _zero_unusable_lengths(lengths: list[float], rules: Rules) -> None:
    """Those that the rules forgive, and those that are negative only by rounding."""
    rounding = _ROUNDING * max([1, *filter(math.isfinite, lengths)])
    for node, length in enumerate(lengths):
        is_forgiven = length <= 0 and (rules.negative_as_zero or -length <= rounding)
        if is_forgiven or not (rules.require_lengths or 0 <= length < math.inf):
            lengths[node] = 0.0


def _names(
    labels: list[str], tips: tuple[int, ...], translation: Mapping[str, str], added: int
) -> list[str]:
    """Tips must be distinct. Ancestors with no label or a repeated one are named in pre-order."""
    names = [""] * len(labels)
    for tip in tips:
        names[tip] = translation.get(labels[tip], labels[tip]) if translation else labels[tip]
    if len(taken := set(names) - {""}) < len(tips) or any(map(str.isspace, taken)):
        _refuse_tip_names(names, tips, added)
    for node, label in enumerate(labels) if labels.count("") + len(tips) < len(labels) else ():
        if label and not (names[node] or label in taken or _SUPPORT.fullmatch(label)):
            names[node] = label
            taken.add(label)
    if not names[0] and "root" not in taken:
        names[0] = "root"
    fresh = filterfalse(taken.__contains__, _ancestor_names(len(names).bit_length()))
    return [name or next(fresh) for name in names]


@cache
def _ancestor_names(power: int) -> list[str]:
    return [f"anc{number}" for number in range(1, 2**power + 1)]


def _refuse_tip_names(names: list[str], tips: tuple[int, ...], added: int) -> None:
    taken = set()
    for tip in tips:
        if not names[tip].strip():
            raise NodeError(tip - added, "a tip has no name")
        if names[tip] in taken:
            raise NodeError(tip - added, f"a second tip is named {names[tip]!r}")
        taken.add(names[tip])
