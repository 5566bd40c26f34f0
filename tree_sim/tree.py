"""A rooted tree as flat arrays, so that no walk of it recurses."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from .errors import InputError


def tips_of(parents: Sequence[int]) -> tuple[int, ...]:
    """In pre-order, any other node is the next one's parent."""
    last = len(parents) - 1
    return (*[node for node in range(last) if parents[node + 1] != node], last)


@dataclass(frozen=True)
class Tree:
    """Nodes in pre-order. Node 0 carries the root sequence; its parent is -1, its length 0.

    `lengths[node]` is the edge above the node, in expected substitutions per site. A stem is an
    ordinary edge below a root that has one child.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    lengths: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            twin = next(name for name, count in Counter(self.names).items() if count > 1)
            raise InputError(f"the tree has more than one node named {twin!r}")
        are_sound = math.isfinite(sum(self.lengths)) and min(self.lengths) >= 0
        for name, length in () if are_sound else zip(self.names, self.lengths, strict=True):
            if not math.isfinite(length) or length < 0:
                raise InputError(f"the branch above {name!r} has length {length}; it must be >= 0")

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for node in range(1, len(self)):
            children[self.parents[node]].append(node)
        return children

    @cached_property
    def tips(self) -> tuple[int, ...]:
        return tips_of(self.parents)

    @cached_property
    def tip_names(self) -> list[str]:
        return [self.names[tip] for tip in self.tips]

    @cached_property
    def depths(self) -> list[float]:
        """Each node's distance from the root."""
        depths = [0.0]
        for parent, length in zip(self.parents[1:], self.lengths[1:], strict=True):
            depths.append(depths[parent] + length)
        return depths

    @cached_property
    def postorder(self) -> tuple[int, ...]:
        order, waiting = [], [0]
        while waiting:
            order.append(waiting.pop())
            waiting.extend(self.children[order[-1]])
        return tuple(reversed(order))

    def clade(self, node: int) -> range:
        """The node and all its descendants."""
        last = node
        while self.children[last]:
            last = self.children[last][-1]
        return range(node, last + 1)

    def common_ancestor(self, nodes: Sequence[int]) -> int:
        # In pre-order, that is the last node's first ancestor that is not past the first node.
        ancestor, first = max(nodes), min(nodes)
        while ancestor > first:
            ancestor = self.parents[ancestor]
        return ancestor

    def joining(self, tips: Iterable[int]) -> "Tree":
        """The tree of just these tips, with no stem and no node that has one child."""
        kept = set(tips)
        kept.update(self.common_ancestor(pair) for pair in pairwise(sorted(kept)))
        nodes = sorted(kept)
        places, parents = {node: place for place, node in enumerate(nodes)}, [-1]
        for node in nodes[1:]:
            above = self.parents[node]
            while above not in places:
                above = self.parents[above]
            parents.append(places[above])
        edges = zip(nodes[1:], parents[1:], strict=True)
        lengths = (round(self.depths[node] - self.depths[nodes[up]], 12) for node, up in edges)
        return Tree(tuple(self.names[node] for node in nodes), tuple(parents), (0.0, *lengths))

    def scaled(self, factor: float) -> "Tree":
        return replace(self, lengths=tuple(length * factor for length in self.lengths))
