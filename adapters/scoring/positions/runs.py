"""An alignment as gapless runs, so that its cost follows its gaps and not its pairs of bases."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tree_sim.accelerate import kernel
from tree_sim.arrays import Flags, Ints
from tree_sim.intervals import Intervals, clip, union

WORKING_RUNS = 2**17
_MOST_WINDOWS = 32


def plus_strand_spans(positions: Ints, lengths: Ints) -> Intervals:
    """The bases of runs that start at signed positions. A negative one is on the minus strand."""
    starts = np.where(positions > 0, positions, 1 - positions - lengths)
    return Intervals(starts, starts + lengths)


@dataclass(frozen=True)
class Runs:
    """Base `positions[run] + k` is in column `columns[run] + k`, for k below `lengths[run]`."""

    positions: Ints
    columns: Ints
    lengths: Ints

    def __getitem__(self, chosen: Ints | Flags | slice) -> "Runs":
        return Runs(self.positions[chosen], self.columns[chosen], self.lengths[chosen])

    @property
    def column_spans(self) -> Intervals:
        return Intervals(self.columns, self.columns + self.lengths)

    @property
    def base_spans(self) -> Intervals:
        return plus_strand_spans(self.positions, self.lengths)

    @cached_property
    def repeats_a_base(self) -> bool:
        """Of tidied runs."""
        starts, stops = self.base_spans
        return bool((starts[1:] < stops[:-1]).any())

    def cut(self, index: Ints, bases: Intervals) -> "Runs":
        """From each indexed run, the part that holds those bases."""
        positions = np.where(self.positions[index] > 0, bases.starts, 1 - bases.stops)
        columns = self.columns[index] + positions - self.positions[index]
        return Runs(positions, columns, bases.lengths)

    def within(self, bases: Intervals | None) -> "Runs":
        """The parts that hold some bases, given as a union of intervals. None is all."""
        if bases is None:
            return self
        index, _, shared = clip(self.base_spans, bases)
        return self.cut(index, shared)

    def in_columns(self, columns: Intervals) -> "Runs":
        index, _, shared = clip(self.column_spans, columns)
        positions = (self.positions - self.columns)[index] + shared.starts
        return Runs(positions, shared.starts, shared.lengths)

    def slices(self) -> Iterator["Runs"]:
        for start in range(0, len(self.lengths) + 1, WORKING_RUNS):
            yield self[start : start + WORKING_RUNS]

    def windows(self) -> Iterator["Runs"]:
        """The alignment a range of columns at a time, which bounds the memory for work on it."""
        count = min(len(self.lengths) // WORKING_RUNS + 1, _MOST_WINDOWS)
        starts, stops = self.column_spans
        edges = np.linspace(0, stops.max(initial=1), count + 1).astype(np.int64)
        for low, high in pairwise(np.unique(edges)):
            window = Intervals(np.array([low]), np.array([high]))
            yield self[np.flatnonzero((starts < high) & (stops > low))].in_columns(window)

    def tidied(self) -> "Runs":
        """In order of bases, and joined where one run continues another."""
        order = np.argsort(self.base_spans.starts, kind="stable")
        return Runs(*_joined(self.positions, self.columns, self.lengths, order))

    def without_empty_columns(self) -> "Runs":
        filled = union(self.column_spans)
        skipped = filled.stops - np.cumsum(filled.lengths)
        columns = self.columns - skipped[np.searchsorted(filled.stops, self.columns, side="right")]
        return Runs(self.positions, columns, self.lengths)


@kernel
def _joined(positions: Ints, columns: Ints, lengths: Ints, order: Ints) -> tuple[Ints, Ints, Ints]:
    runs = np.empty((3, len(order)), np.int64)
    last = -1
    for run in order:
        steps = (positions[run] - runs[0, last], columns[run] - runs[1, last])
        if last >= 0 and steps[0] == steps[1] == runs[2, last]:
            runs[2, last] += lengths[run]
        elif last >= 0 and steps[0] == steps[1] == -lengths[run]:  # on the minus strand
            runs[0, last], runs[1, last] = positions[run], columns[run]
            runs[2, last] += lengths[run]
        else:
            last += 1
            runs[0, last], runs[1, last], runs[2, last] = positions[run], columns[run], lengths[run]
    return runs[0, : last + 1], runs[1, : last + 1], runs[2, : last + 1]
