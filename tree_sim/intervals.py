"""Arithmetic on many half-open intervals of integers at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .accelerate import kernel
from .arrays import Flags, Ints


class Intervals(NamedTuple):
    """None is empty. They may overlap and come in any order."""

    starts: Ints
    stops: Ints

    @property
    def lengths(self) -> Ints:
        return self.stops - self.starts

    @classmethod
    def of(cls, spans: Iterable[tuple[int, ...]]) -> "Intervals":
        return cls(*np.array(list(spans), np.int64).reshape(-1, 2).T.copy())

    def overlapping(self, start: int, stop: int) -> Ints:
        return np.flatnonzero((self.starts < stop) & (self.stops > start))


def _sorted(ends: Ints) -> Ints:
    """The stable sort makes use of order that is already there, and most ends have much."""
    return np.sort(ends, kind="stable")


def union(intervals: Intervals, *more: Intervals) -> Intervals:
    """The same integers as sorted intervals that do not touch."""
    starts, stops = map(_sorted, np.hstack([intervals, *more]) if more else intervals)
    breaks = np.ones(len(starts) + 1, np.bool_)
    breaks[1:-1] = starts[1:] > stops[:-1]
    return Intervals(starts[breaks[:-1]], stops[breaks[1:]])


def contains(apart: Intervals, places: Ints) -> Flags:
    """Which places lie in a set that is sorted, and none of which overlaps."""
    return apart.starts.searchsorted(places, "right") > apart.stops.searchsorted(places, "right")


def meets(apart: Intervals, others: Intervals) -> Flags:
    """Which others overlap such a set."""
    return apart.starts.searchsorted(others.stops) > apart.stops.searchsorted(
        others.starts, "right"
    )


def cover(edges: list[int], start: int, stop: int) -> Intervals | None:
    """Add to a growing union, held as its starts and stops in turn. Returns what is overlapped."""
    low, high = bisect_right(edges, start), bisect_left(edges, stop)
    overlapped = edges[low - low % 2 : high + high % 2]
    low, high = bisect_left(edges, start), bisect_right(edges, stop)
    edges[low:high] = [edge for edge, place in ((start, low), (stop, high)) if place % 2 == 0]
    return Intervals(np.array(overlapped[::2]), np.array(overlapped[1::2])) if overlapped else None


def overlaps(first: Intervals, second: Intervals) -> tuple[Ints, Ints, Intervals]:
    """For every two intervals that overlap: their index in each set, and what they share."""
    order, other_order = (np.argsort(each.starts, kind="stable") for each in (first, second))
    starts, other_starts = first.starts[order], second.starts[other_order]
    # Of two intervals that overlap, one starts inside the other.
    holder, held = _expand(
        np.searchsorted(other_starts, starts), np.searchsorted(other_starts, first.stops[order])
    )
    other_holder, other_held = _expand(
        np.searchsorted(starts, other_starts, side="right"),
        np.searchsorted(starts, second.stops[other_order]),
    )
    index = order[np.concatenate([holder, other_held])]
    other_index = other_order[np.concatenate([held, other_holder])]
    shared = Intervals(
        np.concatenate([other_starts[held], starts[other_held]]),
        np.minimum(first.stops[index], second.stops[other_index]),
    )
    return index, other_index, shared


def clip(intervals: Intervals, apart: Intervals) -> tuple[Ints, Ints, Intervals]:
    """As `overlaps`, but quicker, where the second set is sorted and none of it overlaps."""
    firsts = np.searchsorted(apart.stops, intervals.starts, side="right")
    stops = np.searchsorted(apart.starts, intervals.stops)
    index, other_index = _expand(firsts, np.maximum(stops, firsts))  # both may hold an empty one
    shared = Intervals(
        np.maximum(intervals.starts[index], apart.starts[other_index]),
        np.minimum(intervals.stops[index], apart.stops[other_index]),
    )
    return index, other_index, shared


def members(intervals: Intervals) -> tuple[Ints, Ints]:
    """Every integer of every interval, after the index of that interval."""
    return _expand(*intervals)


def _expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    counts = stops - starts
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(counts))[owners]


def depth_profile(intervals: Intervals) -> tuple[Intervals, Ints]:
    """The sorted stretches over which the same number of intervals lie, and those numbers."""
    starts, stops, depths = _sweep(*map(_sorted, intervals))
    return Intervals(starts, stops), depths


@kernel
def _sweep(starts: Ints, stops: Ints) -> tuple[Ints, Ints, Ints]:
    found = np.empty((3, 2 * len(starts)), np.int64)
    count = opened = closed = place = 0
    while closed < len(stops):
        opens = opened < len(starts) and starts[opened] <= stops[closed]
        following = starts[opened] if opens else stops[closed]
        if following > place and opened > closed:
            found[0, count], found[1, count], found[2, count] = place, following, opened - closed
            count += 1
        place = following
        opened += opens
        closed += not opens
    return found[0, :count].copy(), found[1, :count].copy(), found[2, :count].copy()


def stacked_pairs(intervals: Intervals) -> int:
    """The sum of n(n - 1)/2 over all integers, where n intervals lie over an integer."""
    stretches, depths = depth_profile(intervals)
    return int(stretches.lengths @ (depths * (depths - 1) // 2))
