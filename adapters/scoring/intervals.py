"""Arithmetic on many half-open intervals of integers at once."""

from typing import NamedTuple

import numpy as np

from tree_sim.arrays import Ints


class Intervals(NamedTuple):
    """None is empty. They may overlap and come in any order."""

    starts: Ints
    stops: Ints

    @property
    def lengths(self) -> Ints:
        return self.stops - self.starts


def union(intervals: Intervals) -> Intervals:
    """The same integers as sorted intervals that do not touch."""
    starts, stops = np.sort(intervals.starts), np.sort(intervals.stops)
    opens = np.ones(len(starts), np.bool_)
    opens[1:] = starts[1:] > stops[:-1]
    return Intervals(starts[opens], stops[np.roll(opens, -1)])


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


def members(intervals: Intervals) -> tuple[Ints, Ints]:
    """Every integer of every interval, after the index of that interval."""
    return _expand(*intervals)


def _expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    counts = stops - starts
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(counts))[owners]


def depth_profile(intervals: Intervals) -> tuple[Intervals, Ints]:
    """The sorted stretches over which the same number of intervals lie, and those numbers."""
    events = np.concatenate([np.sort(intervals.starts), np.sort(intervals.stops)])
    order = np.argsort(events, kind="stable")
    places = events[order]
    depths = np.cumsum(np.where(order < len(intervals.starts), 1, -1))[:-1]
    kept = (places[1:] > places[:-1]) & (depths > 0)
    return Intervals(places[:-1][kept], places[1:][kept]), depths[kept]


def stacked_pairs(intervals: Intervals) -> int:
    """The sum of n(n - 1)/2 over all integers, where n intervals lie over an integer."""
    stretches, depths = depth_profile(intervals)
    return int(stretches.lengths @ (depths * (depths - 1) // 2))
