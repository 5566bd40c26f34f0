"""Count the pairs of some lines in many subsets of the bases, in one walk."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tree_sim.accelerate import inlined, kernel
from tree_sim.arrays import Ints
from tree_sim.intervals import Intervals

from .diagonals import Diagonals

MOST_SUBSETS = 60


class Subset(NamedTuple):
    """The pairs that have both bases in a union of intervals, or anywhere; and that run so."""

    bases: Intervals | None = None
    upright: bool = True
    inverted: bool = True


class _Track(NamedTuple):
    """From each edge on, the subsets that hold a base, a bit for each."""

    edges: Ints
    masks: Ints
    first_edges: Ints  # by a position's high bits, the last edge before it
    shift: int


class Subsets:
    def __init__(self, subsets: Mapping[str, Subset], end: int) -> None:
        self.names, whole = list(subsets), Intervals.of([(0, end)])
        spans = [each.bases or whole for each in subsets.values()]
        edges = np.concatenate([[0, end + 1], *(ends for each in spans for ends in each)])
        bits = np.repeat(
            [0, *(1 << np.arange(len(spans)))], [2, *(2 * len(s.starts) for s in spans)]
        )
        order, shift = np.argsort(edges, kind="stable"), (end // len(edges)).bit_length()
        edges, masks = edges[order], np.bitwise_xor.accumulate(bits[order])
        firsts = edges.searchsorted(np.arange(0, end + 1, 1 << shift), "right") - 1
        self._track = _Track(edges, masks, firsts, shift)
        ways = np.array([(each.upright, each.inverted) for each in subsets.values()])
        self._ways = (1 << np.arange(len(spans))) @ ways

    def count(self, lines: Diagonals, groups: Ints, group_count: int) -> Ints:
        """[group, subset], where each line has a group."""
        sums = np.zeros((group_count, len(self.names)), np.int64)
        _count(self._track, self._ways, lines.firsts, lines.seconds, lines.lengths, groups, sums)
        return sums


@inlined
def _edge_at(track: _Track, position: int) -> int:
    edge = int(track.first_edges[position >> track.shift])
    while track.edges[edge + 1] <= position:
        edge += 1
    return edge


@kernel
def _count(
    track: _Track, ways: Ints, firsts: Ints, seconds: Ints, lengths: Ints, groups: Ints, sums: Ints
) -> None:
    edges, masks = track.edges, track.masks
    for line in range(len(firsts)):
        first, second, left = firsts[line], abs(seconds[line]), lengths[line]
        step, way = (1, ways[0]) if seconds[line] > 0 else (-1, ways[1])
        edge, other = _edge_at(track, first), _edge_at(track, second)
        while left:
            room = edges[other + 1] - second if step > 0 else second - edges[other] + 1
            count, mask = min(left, edges[edge + 1] - first, room), masks[edge] & masks[other] & way
            for bit in range(sums.shape[1]):
                sums[groups[line], bit] += count * (mask >> bit & 1)
            first, second, left = first + count, second + step * count, left - count
            edge, other = edge + (first == edges[edge + 1]), other + step * (count == room)
